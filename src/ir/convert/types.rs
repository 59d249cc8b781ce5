//! How types change, and how a value crosses between its old type and its new one.

use crate::{Builder, Context, Type, Value, with_stack};

type Rule = Box<dyn Fn(&Context, Type) -> Option<Type>>;
type Materialisation = Box<dyn Fn(&Builder<'_>, Value, Type) -> Option<Value>>;

/// Gives each type one new type. Rules and materialisations are tried in the order in which they were added.
#[derive(Default)]
pub struct TypeConverter {
    rules: Vec<Rule>,
    to_source: Vec<Materialisation>,
    to_target: Vec<Materialisation>,
}

/// Which way a cast goes.
#[derive(Clone, Copy)]
pub(super) enum Direction {
    /// From a converted value to an op that has not been converted.
    ToSource,
    /// From a value that has not been converted to an op that has.
    ToTarget,
}

impl TypeConverter {
    /// A converter that leaves every type as it is.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a rule, which gives `None` for the types that it does not know. What it gives must need no conversion.
    #[must_use]
    pub fn with(mut self, rule: impl Fn(&Context, Type) -> Option<Type> + 'static) -> Self {
        self.rules.push(Box::new(rule));
        self
    }

    /// Adds a way to turn a converted value back into its old type, for an op that stays and still wants that.
    #[must_use]
    pub fn with_source_materialisation(
        mut self,
        build: impl Fn(&Builder<'_>, Value, Type) -> Option<Value> + 'static,
    ) -> Self {
        self.to_source.push(Box::new(build));
        self
    }

    /// Adds a way to give a converted op its operand in the new type, when the value itself keeps the old one.
    #[must_use]
    pub fn with_target_materialisation(
        mut self,
        build: impl Fn(&Builder<'_>, Value, Type) -> Option<Value> + 'static,
    ) -> Self {
        self.to_target.push(Box::new(build));
        self
    }

    /// The new type for `ty`. Where no rule applies, a function type is converted part by part, and any other stays.
    pub fn convert(&self, cx: &Context, ty: Type) -> Type {
        let by_parts = || {
            let function = ty.as_function(cx).filter(|_| !self.rules.is_empty())?;
            let all = |types: &[Type]| types.iter().map(|&ty| self.convert(cx, ty)).collect::<Vec<_>>();
            Some(with_stack(|| Type::function(cx, &all(&function.inputs), &all(&function.results))))
        };
        self.rules.iter().find_map(|rule| rule(cx, ty)).or_else(by_parts).unwrap_or(ty)
    }

    #[track_caller]
    pub(super) fn materialise(&self, b: &Builder<'_>, direction: Direction, value: Value, ty: Type) -> Option<Value> {
        let ways = match direction {
            Direction::ToSource => &self.to_source,
            Direction::ToTarget => &self.to_target,
        };
        let built = ways.iter().find_map(|build| build(b, value, ty))?;
        assert!(b.ty(built) == ty, "a materialisation must give a value of the type that it is asked for");
        Some(built)
    }
}
