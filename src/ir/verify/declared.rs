//! The checks that follow from an op's descriptor alone.

use crate::body::Parts;
use crate::{
    Arity, BlockCount, Body, Branch, DYNAMIC, Field, Op, OpDef, OpRef, Result, Traits, Type, TypeRule, Value, ValueDef,
};

/// Whether [`structure`] has anything to check.
#[inline]
pub(super) fn has_structure(parts: &Parts<'_>) -> bool {
    let def = parts.def;
    !parts.is_leaf
        || def.traits.intersects(Traits::TERMINATOR.with(Traits::SYMBOL))
        || def.regions.len() + def.successors.len() + def.parents.len() > 0
}

/// Checks the op's regions, successors and place. Its [`signature`] is right.
pub(super) fn structure(at: OpRef<'_>) -> Result<()> {
    let (body, op, def) = (at.body, at.id, at.def());
    let (successors, regions) = (body.successors(op), at.regions().1);
    if body.next_op(op).is_some() && (!successors.is_empty() || def.traits.contains(Traits::TERMINATOR)) {
        // xDSL's test terminator is an unknown op to MLIR, which lets it stand anywhere.
        let excused = successors.is_empty() && def.traits.contains(Traits::UNCONSTRAINED);
        body.require(op, excused, "must be the last operation in the parent block")?;
    }
    if def.traits.contains(Traits::UNCONSTRAINED) {
        return Ok(());
    }
    if regions.len() + def.regions.len() + successors.len() + def.successors.len() > 0 {
        count(at, "region", def.regions.iter().map(|region| region.arity), regions.len())?;
        count(at, "successor", def.successors.iter().copied(), successors.len())?;
        blocks(at)?;
    }
    parent(at)?;
    if def.traits.contains(Traits::SYMBOL) {
        symbol(at)?;
    }
    if !successors.is_empty() {
        branch(body, op)?;
    }
    Ok(())
}

/// Checks the op's properties, and the number and types of its operands and results.
pub(super) fn signature(at: OpRef<'_>) -> Result<()> {
    let (body, op, def) = (at.body, at.id, at.def());
    properties(at)?;
    let sizes = if def.segment_slot.is_some() { Some(segments(at)?) } else { None };
    let first = values(at, "operand", def.operands, at.operands(), sizes)?;
    let second = values(at, "result", def.results, at.results(), None)?;
    // Most ops have values of one type, and then no rule that asks for equal types can fail.
    let uniform = first.is_some() && first == second;
    for rule in def.type_rules {
        if !uniform || rule.derive.is_some() || matches!(rule.source, Field::Property(_)) {
            type_rule(body, op, rule)?;
        }
    }
    if def.traits.contains(Traits::ELEMENTWISE) && !uniform {
        elementwise(at)?;
    }
    Ok(())
}

#[inline]
fn parent(at: OpRef<'_>) -> Result<()> {
    let def = at.def();
    if !def.parents.is_empty() && !at.parent().is_some_and(|parent| def.parents.contains(&parent.def().name)) {
        let choice = if def.parents.len() > 1 { "to be one of " } else { "" };
        return Err(at.error(format_args!("expects parent op {choice}'{}'", def.parents.join(", "))));
    }
    Ok(())
}

/// How many entries each field of variable length gets, if `found` entries fit the fields at all.
#[inline]
fn count(at: OpRef<'_>, what: &str, arities: impl Iterator<Item = Arity>, found: usize) -> Result<usize> {
    let (fixed, variable) =
        arities.fold((0, 0), |(n, m), arity| if arity == Arity::One { (n + 1, m) } else { (n, m + 1) });
    match (found.checked_sub(fixed), variable) {
        (Some(0), _) => Ok(0),
        (Some(spare), 1) => Ok(spare),
        (Some(spare), 2..) if spare % variable == 0 => Ok(spare / variable),
        (Some(_), 2..) => Err(at.error(format_args!("requires {what} groups of equal size"))),
        _ => {
            let (more, plural) =
                (if variable > 0 { " or more" } else { "" }, if fixed == 1 && variable == 0 { "" } else { "s" });
            Err(at.error(format_args!("requires {fixed}{more} {what}{plural}, but found {found}")))
        }
    }
}

fn blocks(at: OpRef<'_>) -> Result<()> {
    let ((body, regions), def) = (at.regions(), at.def());
    for (index, &region) in regions.iter().enumerate() {
        let field = &def.regions[index.min(def.regions.len() - 1)];
        let wrong = |problem: &dyn std::fmt::Display| {
            Err(at.error(format_args!("region #{index} ('{}') {problem}", field.name)))
        };
        match (field.blocks, body.blocks(region).len()) {
            (BlockCount::One, 0 | 2..) => return wrong(&"must have exactly 1 block"),
            (BlockCount::AtMostOne, 2..) => return wrong(&"must have 0 or 1 blocks"),
            _ => {}
        }
        let Some(entry) = body.entry(region) else { continue };
        if def.traits.contains(Traits::NO_REGION_ARGUMENTS) && !body.arguments(entry).is_empty() {
            return wrong(&"should have no arguments");
        }
        let last = body.last_op(entry);
        if field.blocks != BlockCount::Any && last.is_none() && !def.traits.contains(Traits::NO_TERMINATOR) {
            return wrong(&"expects a non-empty block");
        }
    }
    Ok(())
}

/// Checks that each region ends in the op's implicit terminator.
pub(super) fn terminators(at: OpRef<'_>, terminator: &OpDef) -> Result<()> {
    let (body, regions) = at.regions();
    let mut ends = regions.iter().filter_map(|&region| body.last_op(body.entry(region)?));
    let Some(last) = ends.find(|&last| !std::ptr::eq(body.def(last), terminator)) else { return Ok(()) };
    parent(at.child(last))?;
    Err(at.error(format_args!("expects regions to end with '{}', found '{}'", terminator.name, body.name(last))))
}

#[inline]
fn properties(at: OpRef<'_>) -> Result<()> {
    for (field, value) in at.def().properties.iter().zip(at.body.properties(at.id)) {
        match *value {
            None if !field.optional => return Err(at.error(format_args!("requires attribute '{}'", field.name))),
            Some(value) if !(field.class.accepts)(at.cx(), value) => {
                let (name, wanted) = (field.name, field.class.description);
                return Err(at.error(format_args!("attribute '{name}' failed to satisfy constraint: {wanted}")));
            }
            _ => {}
        }
    }
    Ok(())
}

fn segments(at: OpRef<'_>) -> Result<&[i32]> {
    let (sizes, fields) = (at.body.segment_sizes(at.id).unwrap_or_default(), at.def().operands.len());
    let fits = sizes.len() == fields
        && sizes.iter().all(|&size| size >= 0)
        && sizes.iter().map(|&size| size as usize).sum::<usize>() == at.operands().len();
    let message = format_args!("'operandSegmentSizes' must be {fields} sizes that add up to the number of operands");
    at.body.require(at.id, fits, message).map(|()| sizes)
}

/// Checks the number and types of operands or results, and returns their type if they all have the same one.
#[inline]
fn values(
    at: OpRef<'_>,
    what: &str,
    fields: &[ValueDef],
    values: &[Value],
    sizes: Option<&[i32]>,
) -> Result<Option<Type>> {
    let each = if sizes.is_some() { 0 } else { count(at, what, fields.iter().map(|field| field.arity), values.len())? };
    let (mut position, mut common) = (0, values.first().map(|&value| at.body.ty(value)));
    for (index, field) in fields.iter().enumerate() {
        let len = sizes.map_or(if field.arity == Arity::One { 1 } else { each }, |sizes| sizes[index] as usize);
        if len > 1 && field.arity != Arity::Variadic || len == 0 && field.arity == Arity::One {
            return Err(at.error(format_args!("{what} '{}' cannot be {len} values", field.name)));
        }
        for ty in at.body.types(&values[position..position + len]) {
            if !(field.class.accepts)(at.cx(), ty) {
                let (wanted, found) = (field.class.description, ty.display(at.cx()));
                return Err(at.error(format_args!("{what} #{position} must be {wanted}, but got '{found}'")));
            }
            common = common.filter(|&common| common == ty);
            position += 1;
        }
    }
    Ok(common)
}

fn type_rule(body: &Body, op: Op, rule: &TypeRule) -> Result<()> {
    let (cx, def) = (body.cx(), body.def(op));
    let source = match rule.source {
        Field::Property(slot) => body.properties(op)[slot].and_then(|value| value.ty(cx)),
        field => body.types(body.field(op, field)).next(),
    };
    let Some(source) = source else { return Ok(()) };
    let wanted = rule.apply(cx, source);
    let Some(found) = body.types(body.field(op, rule.target)).find(|&ty| Some(ty) != wanted) else { return Ok(()) };
    let (target, origin) = (def.field_name(rule.target), def.field_name(rule.source));
    let (found, source) = (found.display(cx), source.display(cx));
    Err(match rule.derive {
        None => body.error(
            op,
            format_args!("requires the same type for '{target}' and '{origin}', not '{found}' and '{source}'"),
        ),
        Some(_) => {
            body.error(op, format_args!("type '{found}' of '{target}' does not match type '{source}' of '{origin}'"))
        }
    })
}

/// Whether two shapes have one rank, and agree wherever both are static.
pub fn compatible_shapes(a: &[i64], b: &[i64]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(&a, &b)| a == b || a == DYNAMIC || b == DYNAMIC)
}

fn elementwise(at: OpRef<'_>) -> Result<()> {
    let (body, cx) = (at.body, at.cx());
    let is_container = |ty: &Type| ty.is_vector(cx) || ty.is_tensor(cx);
    let (operands, results) = (body.types(at.operands()), body.types(at.results()));
    let Some(first) = operands.clone().find(is_container) else {
        let message = "if a result is non-scalar, then at least one operand must be non-scalar";
        return body.require(at.id, !results.clone().any(|ty| is_container(&ty)), message);
    };
    let message = "if an operand is non-scalar, then all results must be non-scalar";
    body.require(at.id, results.clone().all(|ty| is_container(&ty)), message)?;
    let agrees = |ty: Type| match (first.shape(cx), ty.shape(cx)) {
        _ if first.is_vector(cx) => first.with_element(cx, Type::I1) == ty.with_element(cx, Type::I1),
        (Some(a), Some(b)) => ty.is_tensor(cx) && compatible_shapes(a, b),
        (a, b) => ty.is_tensor(cx) && a.is_none() && b.is_none(),
    };
    let message = "all non-scalar operands/results must have the same shape and base type";
    body.require(at.id, operands.chain(results).filter(is_container).all(agrees), message)
}

fn symbol(at: OpRef<'_>) -> Result<()> {
    if at.symbol_name().is_none() {
        return Ok(());
    }
    let visibility = at.attribute("sym_visibility").map(|visibility| visibility.as_str(at.cx()));
    let known = visibility.is_none_or(|word| matches!(word, Some("public" | "private" | "nested")));
    at.body.require(at.id, known, "visibility expected to be one of [\"public\", \"private\", \"nested\"]")?;
    let may_hold = |parent: OpRef<'_>| parent.def().traits.intersects(Traits::SYMBOL_TABLE.with(Traits::UNCONSTRAINED));
    at.body.require(at.id, at.parent().is_none_or(may_hold), "symbol's parent must have the SymbolTable trait")
}

fn branch(body: &Body, op: Op) -> Result<()> {
    let Some(model) = body.interface::<dyn Branch>(op) else { return Ok(()) };
    model.check(body, op)?;
    for (index, &successor) in body.successors(op).iter().enumerate() {
        let (passed, wanted) = (body.types(model.forwarded(body, op, index)), body.types(body.arguments(successor)));
        body.require_types(op, ("successor operand", passed), ("target block argument", wanted))?;
    }
    Ok(())
}
