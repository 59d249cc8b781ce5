//! The branch with many ways.

use std::fmt::Write;

use oxlir_ir::classes::AnyType;
use oxlir_ir::text::{MAX_ELEMENT_WIDTH, ParsedOp, Parser, Printer};
use oxlir_ir::{
    Attribute, Block, Body, Branch, Builder, Context, Directive, ElementsAttr, Field, I32ArrayAttr, Op, Result, Type,
    TypedOp, Value, Values, op, type_classes,
};

type_classes! {
    pub SwitchFlag = "integer", |ty, cx| ty.int_width(cx).is_some();
}

/// Goes to the block of the first case that equals the flag, or else to the default.
///
/// ```mlir
/// func.func @example(%flag: i32, %a: f32) {
///   cf.switch %flag : i32, [
///     default: ^other,
///     7: ^known(%a : f32),
///     -1: ^other
///   ]
/// ^known(%x: f32):
///   return
/// ^other:
///   return
/// }
/// ```
#[op(
    "cf.switch",
    format = "$flag `:` type($flag) `,`
              custom<CASES>($default_dest, $default_operands, type($default_operands), $case_values, $case_dests,
                            $case_operands, type($case_operands), $case_operand_segments) attr-dict",
    builder = false,
    traits(NoMemoryEffect, Terminator),
    implements(Branch = SwitchBranch)
)]
pub struct Switch {
    flag: Operand<SwitchFlag>,
    default_dest: Successor,
    default_operands: Operands<AnyType>,
    case_dests: Successors,
    /// The operands of all cases in a row. [`Switch::cases`] takes them apart.
    case_operands: Operands<AnyType>,
    /// Dense elements with one number for each case. It is absent if there are no cases.
    case_values: OptionalProp<ElementsAttr>,
    /// How many operands each case has.
    case_operand_segments: Prop<I32ArrayAttr>,
}

/// One way out of a [`Switch`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Case<'a> {
    /// The integer that selects it.
    pub value: Attribute,
    /// Where it leads.
    pub dest: Block,
    /// The values for the arguments of `dest`.
    pub operands: &'a [Value],
}

impl Switch {
    /// The cases in order, without the default.
    pub fn cases(self, body: &Body) -> impl Iterator<Item = Case<'_>> {
        let (cx, mut rest) = (body.cx(), self.case_operands(body));
        let values = self.case_values(body).and_then(|values| values.as_dense(cx));
        let ways = self.case_dests(body).iter().zip(self.case_operand_segments(body));
        ways.enumerate().map_while(move |(index, (&dest, &size))| {
            Some(Case { value: values?.get(cx, index)?, dest, operands: rest.split_off(..size as usize)? })
        })
    }
}

/// Builds [`cf.switch`](Switch). Each case is its number, its block and its operands.
///
/// # Panics
/// If there are cases and `flag` is no integer.
#[track_caller]
pub fn switch(
    b: &Builder<'_>,
    flag: Value,
    default_dest: Block,
    default_operands: &[Value],
    cases: &[(i64, Block, &[Value])],
) -> Switch {
    let (cx, ty) = (b.cx(), b.ty(flag));
    let values: Vec<_> = cases.iter().map(|&(value, ..)| Attribute::int(cx, ty, value)).collect();
    let dests: Vec<_> = cases.iter().map(|&(_, dest, _)| dest).collect();
    let operands: Vec<_> = cases.iter().flat_map(|&(.., operands)| operands).copied().collect();
    let sizes: Vec<_> = cases.iter().map(|(.., operands)| operands.len() as i32).collect();
    let op = Switch::build(b, flag, default_dest, default_operands, &dests, &operands, &sizes);
    case_vector(cx, ty, &values).map_or(op, |values| op.with_case_values(b, values))
}

fn case_vector(cx: &Context, ty: Type, values: &[Attribute]) -> Option<Attribute> {
    (!values.is_empty()).then(|| Attribute::dense(cx, Type::vector(cx, &[values.len() as i64], ty), values))
}

struct SwitchBranch;

impl Branch for SwitchBranch {
    fn forwarded<'a>(&self, body: &'a Body, op: Op, successor: usize) -> &'a [Value] {
        let op = Switch::from_op_unchecked(op);
        let Some(case) = successor.checked_sub(1) else { return op.default_operands(body) };
        let sizes = op.case_operand_segments(body);
        if sizes[case] == 0 {
            return &[];
        }
        &op.case_operands(body)[sizes[..case].iter().sum::<i32>() as usize..][..sizes[case] as usize]
    }

    fn can_set_forwarded(&self) -> bool {
        true
    }

    fn set_forwarded(&self, body: &mut Body, op: Op, successor: usize, values: &[Value]) {
        self.set_each_forwarded(body, op, &[(successor, values.into())]);
    }

    fn set_each_forwarded(&self, body: &mut Body, op: Op, changes: &[(usize, Values)]) {
        let (switch, default_group, case_group) = (Switch::from_op_unchecked(op), 1, 2);
        let cases = switch.cases(body).map(|case| case.operands);
        let mut ways: Vec<&[Value]> = [switch.default_operands(body)].into_iter().chain(cases).collect();
        changes.iter().for_each(|(successor, values)| ways[*successor] = values);
        let sizes: Vec<_> = ways[1..].iter().map(|values| values.len() as i32).collect();
        let (default, all) = (ways[0].to_vec(), ways[1..].concat());
        switch.set_case_operand_segments(body, &sizes);
        body.set_operand_group(op, default_group, &default);
        body.set_operand_group(op, case_group, &all);
    }

    fn check(&self, body: &Body, op: Op) -> Result<()> {
        let (cx, op) = (body.cx(), Switch::from_op_unchecked(op));
        let (sizes, dests) = (op.case_operand_segments(body), op.case_dests(body).len());
        let total: Option<usize> = sizes.iter().map(|&size| usize::try_from(size).ok()).sum();
        let fits = sizes.len() >= dests && total == Some(op.case_operands(body).len());
        body.require(op, fits, "'case_operand_segments' must share out the case operands among the cases")?;
        let mut count = Some(0);
        if let Some(values) = op.case_values(body) {
            let dense = values.as_dense(cx).ok_or_else(|| body.error(op, "'case_values' must be dense integers"))?;
            let (flag, case) = (body.ty(op.flag(body)), dense.ty().element_or_self(cx));
            let (flag_text, case_text) = (flag.display(cx), case.display(cx));
            let message = format_args!("'flag' type ('{flag_text}') should match case value type ('{case_text}')");
            body.require(op, flag == case, message)?;
            count = dense.ty().element_count(cx);
        }
        let message = format_args!("number of case values should match number of case destinations ({dests})");
        body.require(op, count == Some(dests as u64), message)
    }
}

/// `[default: ^a, 1: ^b(%x : i32)]`, with a line for each way.
const CASES: Directive = Directive { parse: parse_cases, print: print_cases };

fn parse_cases<'a>(p: &mut Parser<'a>, op: &mut ParsedOp<'a>, _: &[Field]) -> Result<()> {
    let (cx, ty) = (p.cx(), op.types(Switch::FLAG)[0]);
    let Some(width) = ty.int_width(cx) else {
        return Err(p.error_at(op.offset(), format_args!("expected an integer flag, but found '{}'", ty.display(cx))));
    };
    p.expect(b'[')?;
    p.expect_keyword("default")?;
    parse_way(p, op, Switch::DEFAULT_OPERANDS)?;
    let (mut values, mut sizes) = (Vec::new(), Vec::new());
    while p.eat(b',') {
        if width > MAX_ELEMENT_WIDTH {
            return Err(p.error(format_args!("case values may be at most {MAX_ELEMENT_WIDTH} bits wide")));
        }
        let start = p.offset();
        values.push(match p.integer() {
            Ok(value) => Attribute::int(cx, ty, value),
            Err(error) => {
                p.seek(start);
                if width >= 64 && p.at_number() { p.attribute_of_type(ty)? } else { return Err(error) }
            }
        });
        sizes.push(parse_way(p, op, Switch::CASE_OPERANDS)? as i32);
    }
    if let Some(values) = case_vector(cx, ty, &values) {
        op.set(Switch::CASE_VALUES, values);
    }
    op.set(Switch::CASE_OPERAND_SEGMENTS, Attribute::i32_array(cx, &sizes));
    p.expect(b']')
}

/// Reads `: ^block` or `: ^block(operands : types)`, and gives the number of operands.
fn parse_way<'a>(p: &mut Parser<'a>, op: &mut ParsedOp<'a>, field: Field) -> Result<usize> {
    p.expect(b':')?;
    op.add_successor(p.successor()?);
    let (start, earlier) = (p.offset(), op.operands(field).len());
    if p.eat(b'(') {
        p.operands(op.operands(field))?;
        p.expect(b':')?;
        p.type_list(op.types(field))?;
        p.expect(b')')?;
    }
    if op.operands(field).len() != op.types(field).len() {
        return Err(p.error_at(start, "number of operands and types do not match"));
    }
    Ok(op.operands(field).len() - earlier)
}

fn print_cases(op: Op, body: &Body, p: &mut Printer<'_>, _: &[Field]) {
    let (cx, op) = (body.cx(), Switch::from_op_unchecked(op));
    // MLIR writes cases unsigned. From 64 bits on it could not read a negative one back, so there we keep the sign.
    let narrow_width = body.ty(op.flag(body)).int_width(cx).filter(|&width| width < 64);
    p.byte(b'[');
    p.newline();
    p.str("  default");
    print_way(p, op.default_dest(body), op.default_operands(body));
    for case in op.cases(body) {
        p.byte(b',');
        p.newline();
        p.str("  ");
        match (narrow_width, case.value.as_int(cx), case.value.as_wide_int(cx)) {
            (Some(width), Some(value), _) => p.int(value & !(-1 << width)),
            (.., value) => value.into_iter().for_each(|value| _ = write!(p, "{value}")),
        }
        print_way(p, case.dest, case.operands);
    }
    if op.case_values(body).is_some() {
        p.newline();
    }
    p.byte(b']');
}

fn print_way(p: &mut Printer<'_>, dest: Block, operands: &[Value]) {
    p.str(": ");
    p.successor(dest);
    if !operands.is_empty() {
        p.byte(b'(');
        p.values(operands);
        p.str(" : ");
        p.types_of(operands);
        p.byte(b')');
    }
}
