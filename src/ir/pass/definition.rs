//! A pass: a function with a name and options.

use std::fmt;
use std::sync::Arc;

use super::{OptionField, OptionInfo, Options, PassContext};
use crate::rewrite::{Greedy, Patterns};
use crate::{Body, Module, Result, suggest};

/// A named transformation with its options. Clones are cheap.
#[derive(Clone)]
pub struct Pass {
    name: &'static str,
    title: &'static str,
    summary: &'static str,
    aliases: Vec<&'static str>,
    is_module_pass: bool,
    action: Arc<dyn Action>,
}

/// What a pass changes.
pub(super) enum Target<'a> {
    Body(&'a mut Body),
    Module(&'a mut Module),
}

/// A function and its options, with their types erased.
trait Action: Send + Sync {
    fn run(&self, target: Target<'_>, cx: &mut PassContext<'_>) -> Result<()>;
    fn options(&self) -> Vec<OptionInfo>;
    fn with_option(&self, name: &str, text: &str) -> Result<Arc<dyn Action>, String>;
}

struct Configured<O, F> {
    options: O,
    function: Arc<F>,
}

impl<O, F> Action for Configured<O, F>
where
    O: Options,
    F: Fn(Target<'_>, &mut PassContext<'_>, &O) -> Result<()> + Send + Sync + 'static,
{
    fn run(&self, target: Target<'_>, cx: &mut PassContext<'_>) -> Result<()> {
        (self.function)(target, cx, &self.options)
    }

    fn options(&self) -> Vec<OptionInfo> {
        self.options.clone().fields().iter().map(OptionField::info).collect()
    }

    fn with_option(&self, name: &str, text: &str) -> Result<Arc<dyn Action>, String> {
        let mut options = self.options.clone();
        set_field(options.fields(), name, text)?;
        Ok(Arc::new(Self { options, function: self.function.clone() }))
    }
}

fn set_field(mut fields: Vec<OptionField<'_>>, name: &str, text: &str) -> Result<(), String> {
    let Some(field) = fields.iter_mut().find(|field| field.name == name) else {
        let hint = suggest::hint(name, fields.iter().map(|field| field.name));
        return Err(format!("has no option '{}'{hint}", name.escape_debug()));
    };
    field.value.set(text).map_err(|expected| format!("expects {expected} for '{name}', not '{}'", text.escape_debug()))
}

impl Pass {
    /// A pass that changes the ops within [`PassContext::regions`]. On a module it runs once for each function, and
    /// then once for the top level, which holds the headers and all ops outside functions.
    pub fn function(
        name: &'static str,
        run: impl Fn(&mut Body, &mut PassContext<'_>) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self::function_with(name, (), move |body, cx, ()| run(body, cx))
    }

    /// Like [`Pass::function`], with options that start as `options`.
    pub fn function_with<O: Options>(
        name: &'static str,
        options: O,
        run: impl Fn(&mut Body, &mut PassContext<'_>, &O) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self::new(name, false, options, move |target, cx, options| match target {
            Target::Body(body) => run(body, cx, options),
            Target::Module(_) => unreachable!("a function pass is given a body"),
        })
    }

    /// A function pass that applies patterns [greedily](Patterns::apply_greedily), and counts its `rewrites`. Functions
    /// run in parallel, so each gets a set of its own from `patterns`.
    pub fn patterns(name: &'static str, patterns: impl Fn() -> Patterns<'static> + Send + Sync + 'static) -> Self {
        Self::function(name, move |body, cx| {
            let outcome = patterns().apply_greedily(body, cx.regions(), &mut (), Greedy::default());
            cx.count("rewrites", outcome.rewrites);
            cx.set_changed(outcome.changed());
            Ok(())
        })
    }

    /// A pass that may change anything within the `builtin.module` op [`PassContext::anchor`].
    pub fn module(
        name: &'static str,
        run: impl Fn(&mut Module, &mut PassContext<'_>) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self::module_with(name, (), move |module, cx, ()| run(module, cx))
    }

    /// Like [`Pass::module`], with options that start as `options`.
    pub fn module_with<O: Options>(
        name: &'static str,
        options: O,
        run: impl Fn(&mut Module, &mut PassContext<'_>, &O) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self::new(name, true, options, move |target, cx, options| match target {
            Target::Module(module) => run(module, cx, options),
            Target::Body(_) => unreachable!("a module pass is given a module"),
        })
    }

    fn new<O: Options>(
        name: &'static str,
        is_module_pass: bool,
        options: O,
        function: impl Fn(Target<'_>, &mut PassContext<'_>, &O) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        let action = Arc::new(Configured { options, function: Arc::new(function) });
        Self { name, title: name, summary: "", aliases: Vec::new(), is_module_pass, action }
    }

    /// Sets the name that reports and the banners of IR dumps show, such as `CSE`.
    #[must_use]
    pub fn with_title(self, title: &'static str) -> Self {
        Self { title, ..self }
    }

    /// Sets the line that describes the pass in lists.
    #[must_use]
    pub fn with_summary(self, summary: &'static str) -> Self {
        Self { summary, ..self }
    }

    /// Adds another name for flags and pipelines.
    #[must_use]
    pub fn with_alias(mut self, alias: &'static str) -> Self {
        self.aliases.push(alias);
        self
    }

    /// Sets one option from text.
    pub fn with_option(self, name: &str, text: &str) -> Result<Self> {
        let refused = |problem| crate::Diagnostic::unlocated(format_args!("pass '{}' {problem}", self.name));
        Ok(Self { action: self.action.with_option(name, text).map_err(refused)?, ..self })
    }

    /// The name that flags and pipelines use.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The name, and then the aliases.
    pub fn names(&self) -> impl Iterator<Item = &'static str> + '_ {
        std::iter::once(self.name).chain(self.aliases.iter().copied())
    }

    /// The name that reports show.
    pub fn title(&self) -> &'static str {
        self.title
    }

    /// One line on what the pass does.
    pub fn summary(&self) -> &'static str {
        self.summary
    }

    /// The options, as they are now set.
    pub fn options(&self) -> Vec<OptionInfo> {
        self.action.options()
    }

    /// Whether it needs a whole module.
    pub fn is_module_pass(&self) -> bool {
        self.is_module_pass
    }

    pub(super) fn run(&self, target: Target<'_>, cx: &mut PassContext<'_>) -> Result<()> {
        self.action.run(target, cx)
    }
}

/// The pass as a pipeline spells it.
impl fmt::Display for Pass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spell = |OptionInfo { name, value, .. }| {
            let plain = !value.contains(|c: char| c.is_whitespace() || "{}\"'".contains(c));
            let quote = if plain { "" } else { ["\"", "'"][usize::from(value.contains('"'))] };
            format!("{name}={quote}{value}{quote}")
        };
        let options: Vec<String> = self.options().into_iter().map(spell).collect();
        if options.is_empty() { f.write_str(self.name) } else { write!(f, "{}{{{}}}", self.name, options.join(" ")) }
    }
}

impl fmt::Debug for Pass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
