//! The parser of ops, regions and files. [`Reader`] lies below it, for tokens, types and attributes.

mod file;
mod format;
mod functions;
mod generic;
mod operation;
mod outline;
mod parsed_op;
mod region;
mod runs;
mod scope;

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use self::file::parse;

use self::operation::OpKind;
pub use self::parsed_op::ParsedOp;
use self::runs::Plan;
use self::scope::Scope;
use crate::text::Reader;
use crate::{Attribute, Block, Body, Location, NamedAttr, Region, Result, Type};

/// With room for this many ops from the start, a small input is read without growing an arena.
const FIRST_FUNCTION_OPS: usize = 64;

/// How to read text.
#[derive(Clone, Copy, Debug, Default)]
pub struct ParseOptions {
    /// Remember the names of values and blocks.
    pub keep_names: bool,
}

/// A use of a value as the text has it, `%name` or `%name#1`, before it is looked up.
#[derive(Clone, Copy, Debug)]
pub struct OperandName<'a> {
    /// The name, without `%`.
    pub name: &'a [u8],
    /// The number after `#`, or zero.
    pub number: u32,
    /// Where it stands.
    pub offset: u32,
    /// For `%N` and `%argN`, a small number that stands for the name.
    serial: Option<u32>,
}

/// An entry block's argument that an op's syntax declares before the region.
#[derive(Clone, Copy, Debug)]
pub struct Argument<'a> {
    /// Its name.
    pub name: OperandName<'a>,
    /// Its type.
    pub ty: Type,
    /// Its location.
    pub location: Location,
}

/// An index into `Parser::kinds`, and for a name without a dot, the default dialect under which it holds.
type Meaning = (Option<&'static str>, usize);

/// What syntax hooks read with. It derefs to [`Reader`], for tokens, types and attributes.
pub struct Parser<'a> {
    reader: Reader<'a>,
    options: ParseOptions,
    /// The body that ops go into: the top, or a function's.
    body: Box<Body>,
    scope: Box<Scope<'a>>,
    /// In a function, those of the top level. Otherwise those of the last function, kept for their memory.
    spare_body: Box<Body>,
    spare_scope: Box<Scope<'a>>,
    region: Option<Region>,
    depth: usize,
    default_dialect: &'static str,
    /// By the text of the name, quotes included.
    kinds_by_name: FxHashMap<&'a [u8], SmallVec<[Meaning; 1]>>,
    kinds: Vec<OpKind<'a>>,
    /// Kept for their memory.
    #[expect(clippy::vec_box, reason = "they are taken and returned for every op, and are large")]
    spare_ops: Vec<Box<ParsedOp<'a>>>,
    /// How to read in parallel. `None` reads in order.
    plan: Option<Arc<Plan>>,
    /// Whether it reads runs of the plan for another parser.
    is_job: bool,
    /// How many of the plan's stretches of aliases it has met.
    aliases_passed: usize,
    /// Each `loc(#alias)` whose alias is defined further down: its stand-in location and the alias.
    late_locations: Vec<(Location, usize, &'a [u8])>,
}

impl<'a> Deref for Parser<'a> {
    type Target = Reader<'a>;

    #[inline]
    fn deref(&self) -> &Reader<'a> {
        &self.reader
    }
}

impl DerefMut for Parser<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.reader
    }
}

impl<'a> Reader<'a> {
    /// `%name` or `%name#1`.
    #[inline(always)]
    pub fn operand(&mut self) -> Result<OperandName<'a>> {
        let name = self.definition_name()?;
        let number = if self.peek() == b'#' { self.result_number(name.offset as usize)? } else { 0 };
        Ok(OperandName { number, ..name })
    }

    fn result_number(&mut self, name_offset: usize) -> Result<u32> {
        if !self.text().get(self.offset() + 1).is_some_and(u8::is_ascii_digit) {
            return Ok(0);
        }
        let number = str::from_utf8(self.sigil_name(b'#')?).ok().and_then(|digits| digits.parse().ok());
        number.ok_or_else(|| self.error_at(name_offset, "invalid SSA value result number"))
    }

    /// `%name`, where a value is defined.
    #[inline(always)]
    pub fn definition_name(&mut self) -> Result<OperandName<'a>> {
        if self.peek() != b'%' {
            return Err(self.expected("SSA operand"));
        }
        let (text, offset) = (self.text(), self.offset());
        let (serial, name) = match scope::serial_name(&text[offset + 1..]) {
            Some((serial, length)) => {
                self.seek(offset + 1 + length);
                (Some(serial), &text[offset + 1..][..length])
            }
            None => (None, self.sigil_name(b'%')?),
        };
        Ok(OperandName { offset: offset as u32, name, number: 0, serial })
    }
}

impl<'a> Parser<'a> {
    fn new(reader: Reader<'a>, options: ParseOptions, body: Body) -> Self {
        let mut spare_body = Box::new(Body::new(reader.cx()));
        spare_body.reserve(FIRST_FUNCTION_OPS);
        Self {
            scope: Box::default(),
            spare_body,
            spare_scope: Box::default(),
            reader,
            options,
            body: Box::new(body),
            region: None,
            depth: 0,
            default_dialect: "builtin",
            kinds_by_name: FxHashMap::default(),
            kinds: Vec::new(),
            spare_ops: Vec::new(),
            plan: None,
            is_job: false,
            aliases_passed: 0,
            late_locations: Vec::new(),
        }
    }

    /// Any number of operands, separated by commas.
    #[inline]
    pub fn operands(&mut self, into: &mut Vec<OperandName<'a>>) -> Result<()> {
        if self.peek() != b'%' {
            return Ok(());
        }
        self.separated(|p| p.operand().map(|operand| into.push(operand)))
    }

    /// One or more items, separated by commas.
    #[inline]
    pub fn separated(&mut self, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        loop {
            item(self)?;
            if !self.eat(b',') {
                return Ok(());
            }
        }
    }

    /// Any number of items, separated by commas, between two brackets such as `*b"()"`.
    #[inline]
    pub fn delimited(&mut self, [open, close]: [u8; 2], item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.expect(open)?;
        if self.peek() != close {
            self.separated(item)?;
        }
        self.expect(close)
    }

    /// `%name`, as an argument of the given type, and its `loc(...)` if it has one.
    pub fn argument(&mut self, ty: Type) -> Result<Argument<'a>> {
        let name = self.definition_name()?;
        self.finish_argument(name, ty)
    }

    /// `%name: type`, and its `loc(...)` if it has one.
    pub fn typed_argument(&mut self) -> Result<Argument<'a>> {
        let name = self.definition_name()?;
        self.expect(b':')?;
        let ty = self.ty()?;
        self.finish_argument(name, ty)
    }

    /// Makes an argument of a name and a type that were just read, and reads its `loc(...)` if it has one.
    pub fn finish_argument(&mut self, name: OperandName<'a>, ty: Type) -> Result<Argument<'a>> {
        let location = self.trailing_location()?.unwrap_or_else(|| self.location_at(name.offset as usize));
        Ok(Argument { name, ty, location })
    }

    /// `(%argument = %operand, ...)`. The arguments have the type `none` until the caller sets it.
    pub fn assignments(
        &mut self,
        arguments: &mut impl Extend<Argument<'a>>,
        operands: &mut Vec<OperandName<'a>>,
    ) -> Result<()> {
        self.delimited(*b"()", |p| {
            arguments.extend([p.argument(Type::NONE)?]);
            p.expect(b'=')?;
            p.operand().map(|operand| operands.push(operand))
        })
    }

    /// `-> type` or `-> (types)`, if there is an arrow.
    pub fn arrow_types(&mut self, into: &mut Vec<Type>) -> Result<()> {
        if self.eat_str("->") { self.result_types(into) } else { Ok(()) }
    }

    /// `(inputs) -> outputs`, or an alias of such a type.
    #[inline]
    pub fn functional_type(&mut self, inputs: &mut Vec<Type>, outputs: &mut Vec<Type>) -> Result<()> {
        if self.peek() == b'(' {
            self.paren_types(inputs)?;
            self.expect_str("->")?;
            return self.result_types(outputs);
        }
        let offset = self.offset();
        let function =
            self.ty()?.as_function(self.cx()).ok_or_else(|| self.error_at(offset, "expected function type"))?;
        inputs.extend_from_slice(&function.inputs);
        outputs.extend_from_slice(&function.results);
        Ok(())
    }

    /// `{...}`, if it is there. Entries that name a property of the op set that property.
    #[inline]
    pub fn attr_dict(&mut self, op: &mut ParsedOp<'a>) -> Result<()> {
        if self.peek() == b'{' { self.dictionary_entries(&mut op.attributes) } else { Ok(()) }
    }

    /// `attributes {...}`, if it is there.
    pub fn attr_dict_with_keyword(&mut self, op: &mut ParsedOp<'a>) -> Result<()> {
        if self.eat_keyword("attributes") { self.dictionary_entries(&mut op.attributes) } else { Ok(()) }
    }

    /// `{...}` as one attribute, if it is there and not empty.
    pub fn optional_dictionary(&mut self) -> Result<Option<Attribute>> {
        let mut entries = Vec::<NamedAttr>::new();
        if self.peek() == b'{' {
            self.dictionary_entries(&mut entries)?;
        }
        Ok((!entries.is_empty()).then(|| Attribute::dictionary(self.cx(), entries)))
    }

    /// `^name`.
    pub fn successor(&mut self) -> Result<Block> {
        if self.peek() != b'^' {
            return Err(self.expected("block name"));
        }
        let (offset, name) = (self.offset(), self.sigil_name(b'^')?);
        Ok(self.scope.label(&mut self.body, name, offset).block)
    }

    /// `loc(...)`, if it is there.
    #[inline]
    pub fn trailing_location(&mut self) -> Result<Option<Location>> {
        if self.peek() == b'l' && self.eat_keyword("loc") { self.location_in_parentheses().map(Some) } else { Ok(None) }
    }

    fn location_in_parentheses(&mut self) -> Result<Location> {
        self.expect(b'(')?;
        let offset = self.offset();
        let alias = if self.peek() == b'#' { Some(self.sigil_name(b'#')?) } else { None };
        let location = match alias.filter(|name| !name.contains(&b'.') && self.peek() == b')') {
            Some(name)
                if let Some(attr) = self.attr_alias(name).filter(|attr| attr.as_location(self.cx()).is_some()) =>
            {
                Location::from_attr(attr)
            }
            Some(name) => {
                let stand_in = self.location_at(offset);
                self.late_locations.push((stand_in, offset, name));
                stand_in
            }
            None => {
                self.seek(offset);
                Location::from_attr(self.location_body()?)
            }
        };
        self.expect(b')').map(|()| location)
    }
}
