//! A whole unit of IR.

use std::fmt;

use crate::text::{self, FileMetadata, ParseOptions, PrintOptions};
use crate::{
    Block, Body, Builder, Context, Diagnostic, InsertPoint, Location, NewOp, Op, OpRef, Result, Source, TypedOp, Walk,
    WalkOrder, builtin, verify,
};

/// A `builtin.module` op with all that it holds.
#[derive(Clone)]
pub struct Module {
    pub(crate) top: Body,
    pub(crate) root: Op,
    pub(crate) metadata: FileMetadata,
}

impl Module {
    /// An empty module.
    pub fn new(cx: &Context) -> Self {
        let mut top = Body::new_top(cx);
        let mut new = NewOp::new(cx, builtin::ModuleOp::DEF);
        new.regions.push(top.create_region(None));
        top.append_block(new.regions[0], &[], Location::UNKNOWN);
        Self { root: top.create(&new), top, metadata: FileMetadata::default() }
    }

    /// Builds a module with `scope`, and verifies it.
    pub fn build<R>(cx: &Context, scope: impl FnOnce(&Builder<'_>) -> R) -> Result<Self> {
        Self::try_build(cx, |m| Ok(scope(m)))
    }

    /// Like [`Module::build`], for a front end that has errors of its own.
    pub fn try_build<R, E: From<Diagnostic>>(
        cx: &Context,
        scope: impl FnOnce(&Builder<'_>) -> Result<R, E>,
    ) -> Result<Self, E> {
        let mut module = Self::new(cx);
        scope(&module.builder())?;
        module.verify()?;
        Ok(module)
    }

    /// Reads and verifies MLIR text, in either syntax.
    pub fn parse(cx: &Context, text: impl AsRef<[u8]>) -> Result<Self> {
        Self::parse_source(cx, Source::new("<string>", text.as_ref().to_vec()), ParseOptions::default())
    }

    /// Reads and verifies a named source, without copying its text.
    pub fn parse_source(cx: &Context, source: Source, options: ParseOptions) -> Result<Self> {
        let module = text::parse(cx, cx.add_source(source), options)?;
        module.verify()?;
        Ok(module)
    }

    /// Checks every rule of the IR, and returns the first error.
    pub fn verify(&self) -> Result<()> {
        verify::verify(self.root())
    }

    /// Checks that each syntax reads back as a module that is written the same. Custom syntax is not held to the generic
    /// form: it has no place for some locations, leaves out defaults and merges the repeated operands of affine maps.
    pub fn verify_round_trip(&self) -> Result<()> {
        for (syntax, generic) in [("generic", true), ("custom", false)] {
            let failure = |problem: &str| {
                self.root().error(format_args!("does not survive a round trip in {syntax} syntax: {problem}"))
            };
            let written = PrintOptions { generic, debug_info: generic, ..PrintOptions::default() };
            let before = self.to_text(written);
            let source = Source::new("<round trip>", before.clone().into()).allowing_unregistered();
            let copy =
                Module::parse_source(&Context::new(self.cx().registry().clone()), source, ParseOptions::default());
            let after = copy.map_err(|error| failure(&error.to_string()))?.to_text(written);
            if before != after {
                let (old, new) = before.lines().zip(after.lines()).find(|(old, new)| old != new).unwrap_or_default();
                return Err(failure(&format!("\n{old}\nbecomes\n{new}")));
            }
        }
        Ok(())
    }

    /// Writes the module as text. Custom syntax needs a module that verifies.
    pub fn write(&self, out: &mut dyn std::io::Write, options: PrintOptions) -> std::io::Result<()> {
        text::write(self.root(), Some(&self.metadata), out, options)
    }

    /// The module as text. Custom syntax needs a module that verifies.
    pub fn to_text(&self, options: PrintOptions) -> String {
        text::to_string(self.root(), Some(&self.metadata), options)
    }

    /// The context.
    pub fn cx(&self) -> &Context {
        self.top.cx()
    }

    /// The `builtin.module` op.
    pub fn root(&self) -> OpRef<'_> {
        self.top.at(self.root)
    }

    /// The block that holds the module's ops.
    pub fn block(&self) -> Block {
        self.top.blocks(self.top.regions(self.root)[0])[0]
    }

    /// The top level: modules, globals and function headers.
    pub fn top(&self) -> &Body {
        &self.top
    }

    /// The top level, for changing.
    pub fn top_mut(&mut self) -> &mut Body {
        &mut self.top
    }

    /// The resources of the module's file.
    pub fn metadata(&self) -> &FileMetadata {
        &self.metadata
    }

    /// The resources, for changing.
    pub fn metadata_mut(&mut self) -> &mut FileMetadata {
        &mut self.metadata
    }

    /// A builder that appends to the module.
    pub fn builder(&mut self) -> Builder<'_> {
        let end = InsertPoint::End(self.block());
        Builder::new(&mut self.top, end)
    }

    /// Every op, the module's own included.
    pub fn walk(&self, order: WalkOrder) -> Walk<'_> {
        self.root().walk(order)
    }

    /// The op directly in the module that defines the symbol `name`. For many look-ups use a
    /// [`SymbolTable`](crate::SymbolTable).
    pub fn lookup(&self, name: &str) -> Option<OpRef<'_>> {
        self.root().children().find(|op| op.symbol_name().and_then(|own| own.as_str(self.cx())) == Some(name))
    }

    /// The body of the function called `name`, for changing.
    pub fn function_mut(&mut self, name: &str) -> Option<&mut Body> {
        self.top.inner_mut(self.lookup(name)?.id)
    }
}

/// Custom syntax, or generic syntax if the module does not verify.
impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.to_text(PrintOptions { generic: self.verify().is_err(), ..PrintOptions::default() }))
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
