//! Recurrence descriptors, and unrolling, which rests on them.

mod descriptors;
mod toy;
mod unrolling;

/// The forms of loop that carry `%acc`.
#[derive(Clone, Copy, Debug)]
enum Form {
    For,
    Affine,
    TestFirst,
    TestLast,
}

const FORMS: [Form; 4] = [Form::For, Form::Affine, Form::TestFirst, Form::TestLast];

/// A function `f` whose loop carries `%acc` of type `ty` from `%start`, for `%i` below `%n`. `ops` make `%next` of it,
/// with `%x` from the buffer `%in`, the invariant `%k`, and `%odd`, which says whether `%i` is.
fn in_loop(form: Form, ty: &str, ops: &str) -> String {
    let trip = format!(
        "%x = memref.load %in[%i] : memref<?x{ty}>
         %odd = arith.index_cast %i : index to i1
         {ops}"
    );
    let signature = format!("({ty}, index) -> ({ty}, index)");
    let repeated = match form {
        Form::For => format!(
            "%r = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %start) -> {ty} {{ {trip} scf.yield %next : {ty} }}"
        ),
        Form::Affine => {
            format!(
                "%r = affine.for %i = 0 to %n iter_args(%acc = %start) -> {ty} {{ {trip} affine.yield %next : {ty} }}"
            )
        }
        Form::TestFirst => format!(
            "%last, %r = scf.while (%first = %start, %j = %c0) : ({ty}, index) -> (index, {ty}) {{
               %more = arith.cmpi slt, %j, %n : index
               scf.condition(%more) %j, %first : index, {ty}
             }} do {{
             ^bb0(%i: index, %acc: {ty}):
               {trip}
               %i1 = arith.addi %i, %c1 : index
               scf.yield %next, %i1 : {ty}, index
             }}"
        ),
        Form::TestLast => format!(
            "%r, %last = scf.while (%acc = %start, %i = %c0) : {signature} {{
               {trip}
               %i1 = arith.addi %i, %c1 : index
               %more = arith.cmpi slt, %i1, %n : index
               scf.condition(%more) %next, %i1 : {ty}, index
             }} do {{
             ^bb0(%a: {ty}, %j: index):
               scf.yield %a, %j : {ty}, index
             }}"
        ),
    };
    format!(
        "func.func @f(%n: index, %start: {ty}, %k: {ty}, %in: memref<?x{ty}>, %out: memref<?x{ty}>) -> {ty} {{
           %c0 = arith.constant 0 : index
           %c1 = arith.constant 1 : index
           {repeated}
           return %r : {ty}
         }}"
    )
}
