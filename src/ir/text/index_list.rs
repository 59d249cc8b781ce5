//! Lists that mix numbers and values, such as `[0, %i, 4]`: a dense array holds the numbers, with [`DYNAMIC`] wherever
//! the next value of an operand field stands.

use smallvec::SmallVec;

use crate::text::{ParsedOp, Parser, Printer};
use crate::{Attribute, Body, DYNAMIC, Directive, Field, Op, Result, Value};

/// One entry of a mixed list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mixed {
    /// A number.
    Static(i64),
    /// A value.
    Dynamic(Value),
}

impl From<i64> for Mixed {
    fn from(number: i64) -> Self {
        Self::Static(number)
    }
}

impl From<Value> for Mixed {
    fn from(value: Value) -> Self {
        Self::Dynamic(value)
    }
}

impl From<Mixed> for crate::Bound {
    fn from(entry: Mixed) -> Self {
        match entry {
            Mixed::Static(number) => Self::Constant(number),
            Mixed::Dynamic(value) => Self::Value(value),
        }
    }
}

impl Mixed {
    /// Merges the two halves of a list.
    pub fn join<'a>(values: &'a [Value], numbers: &'a [i64]) -> impl Iterator<Item = Self> + 'a {
        let mut values = values.iter().copied().map(Self::Dynamic);
        numbers
            .iter()
            .filter_map(move |&number| if number == DYNAMIC { values.next() } else { Some(Self::Static(number)) })
    }

    /// The two halves of a list.
    pub fn split(list: &[Self]) -> (crate::Values, SmallVec<[i64; 4]>) {
        let values = list.iter().filter_map(|entry| if let Self::Dynamic(value) = *entry { Some(value) } else { None });
        let numbers = list.iter().map(|entry| if let Self::Static(number) = *entry { number } else { DYNAMIC });
        (values.collect(), numbers.collect())
    }
}

/// `custom<INDEX_LIST>($values, $numbers)`: a mixed list in square brackets.
pub const INDEX_LIST: Directive = Directive {
    parse: |p, op, fields| p.index_list(op, *b"[]", fields[0], fields[1]),
    print: |op, body, p, fields| p.index_list(*b"[]", body.index_list(op, fields[0], fields[1])),
};

impl Body {
    /// The mixed list that an operand field and a property hold.
    pub fn index_list(&self, op: impl Into<Op>, values: Field, numbers: Field) -> impl Iterator<Item = Mixed> + '_ {
        let op = op.into();
        Mixed::join(self.field(op, values), self.index_numbers(op, numbers))
    }

    fn index_numbers(&self, op: Op, numbers: Field) -> &[i64] {
        self.property(op, numbers).and_then(|array| array.as_i64_array(self.cx())).unwrap_or_default()
    }

    /// An error unless the mixed list, which is called `what`, has `len` entries and a value for each dynamic one.
    pub fn require_index_list(
        &self,
        op: impl Into<Op>,
        what: &str,
        values: Field,
        numbers: Field,
        len: usize,
    ) -> Result<()> {
        let op = op.into();
        let numbers = self.index_numbers(op, numbers);
        self.require(op, numbers.len() == len, format_args!("expected {len} {what} values, got {}", numbers.len()))?;
        let dynamic = numbers.iter().filter(|&&number| number == DYNAMIC).count();
        self.require(
            op,
            self.field(op, values).len() == dynamic,
            format_args!("expected {dynamic} dynamic {what} values"),
        )
    }
}

impl<'a> Parser<'a> {
    /// Reads a mixed list between `brackets` into an operand field and a property.
    pub fn index_list(
        &mut self,
        op: &mut ParsedOp<'a>,
        brackets: [u8; 2],
        values: Field,
        numbers: Field,
    ) -> Result<()> {
        let mut list = SmallVec::<[i64; 8]>::new();
        self.delimited(brackets, |p| {
            list.push(if p.peek() == b'%' {
                p.operand().map(|name| op.operands(values).push(name)).map(|()| DYNAMIC)?
            } else {
                p.integer()?
            });
            Ok(())
        })?;
        op.set(numbers, Attribute::i64_array(self.cx(), &list));
        Ok(())
    }
}

impl Printer<'_> {
    /// A mixed list between `brackets`.
    pub fn index_list(&mut self, [open, close]: [u8; 2], list: impl IntoIterator<Item = Mixed>) {
        self.byte(open);
        self.separated(list, |p, entry| match entry {
            Mixed::Static(number) => p.int(number),
            Mixed::Dynamic(value) => p.value(value),
        });
        self.byte(close);
    }
}
