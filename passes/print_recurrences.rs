//! The report of what each carried value is.

use oxlir_ir::pass::{OptionField, Options, Pass};
use oxlir_ir::{Addressing, Body, Module, Op, Value, WalkOrder};
use pretty::RcDoc;

use crate::analysis::recurrences::{
    Combiner, FixedOrder, Identity, Induction, InductionKind, Predicate, Recurrence, Recurrences, Reduction, Step,
};
use crate::analysis::scev::{Expr, ScalarEvolution};
use crate::report::{self, Report};

/// The options of the report.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mode {
    /// Whether to include the inductions that depend on run-time predicates.
    pub predicated: bool,
}

impl Options for Mode {
    fn fields(&mut self) -> Vec<OptionField<'_>> {
        vec![OptionField::new("predicated", "Include inductions that hold if nothing overflows", &mut self.predicated)]
    }
}

/// The pass `print-recurrences`, which writes what [`render`] gives to standard error.
pub fn pass() -> Pass {
    report::pass_with("print-recurrences", Mode::default(), |module, &mode| render(module, mode))
        .with_title("PrintRecurrences")
        .with_summary("Report each loop's inductions, reductions and fixed-order recurrences")
}

/// One entry for each carried value of each loop of each function.
pub fn render(module: &Module, mode: Mode) -> String {
    report::render(module, |body, report| {
        let mut recurrences = if mode.predicated { Recurrences::predicated() } else { Recurrences::new() };
        let mut scev = ScalarEvolution::within(body, Some(report.header));
        for op in body.walk_regions(body.roots(), WalkOrder::Pre).filter(|&op| !body.regions(op).is_empty()) {
            for (carried, recurrence) in recurrences.of_loop(body, &mut scev, op) {
                let entry = Entry { body, scev: &scev, report, details: Vec::new() };
                report.entry(entry.finish(carried.argument, recurrence.as_ref()));
            }
        }
    })
}

type Doc = RcDoc<'static>;

/// The entry of one carried value, as it is being written.
struct Entry<'a> {
    body: &'a Body,
    scev: &'a ScalarEvolution,
    report: &'a Report<'a>,
    details: Vec<Doc>,
}

fn signedness(signed: bool) -> &'static str {
    if signed { "signed" } else { "unsigned" }
}

impl Entry<'_> {
    fn finish(mut self, argument: Value, recurrence: Option<&Recurrence>) -> Doc {
        let name = self.report.name(argument);
        let class = match recurrence {
            None => return Doc::text(format!("{name}: none")),
            Some(Recurrence::Induction(induction)) => self.induction(induction),
            Some(Recurrence::Reduction(reduction)) => self.reduction(reduction),
            Some(Recurrence::FixedOrder(delay)) => self.fixed_order(delay),
        };
        let details = Doc::intersperse(self.details, Doc::text(",").append(Doc::softline()));
        Doc::text(format!("{name}: {class} (")).append(details).append(")")
    }

    fn text(&mut self, text: String) {
        self.details.push(Doc::text(text));
    }

    fn value(&mut self, label: &str, value: Value) {
        self.text(format!("{label} {}", self.report.name(value)));
    }

    /// An op goes by its first result, or else by its name.
    fn ops(&mut self, label: &str, ops: &[Op]) {
        let name = |&op| self.body.results(op).first().map_or(self.body.name(op).into(), |&v| self.report.name(v));
        // A document is dropped recursively, so a long chain is broken into a balanced tree of parts.
        let gaps = std::iter::once(Doc::space()).chain(std::iter::repeat_with(Doc::softline));
        let mut parts: Vec<Doc> = gaps.zip(ops).map(|(gap, op)| gap.append(name(op))).collect();
        while parts.len() > 1 {
            parts = parts.chunks(2).map(|pair| Doc::concat(pair.iter().cloned())).collect();
        }
        self.details.extend(parts.pop().map(|list| Doc::text(label.to_owned()).append(list)));
    }

    fn expr(&self, expr: Expr) -> Doc {
        self.scev.to_doc(self.body, expr, &|value| self.report.name(value))
    }

    fn induction(&mut self, induction: &Induction) -> String {
        let cx = self.body.cx();
        self.value("start", induction.start);
        self.details.push(Doc::text("step ").append(match induction.step {
            Step::Integer { expr, .. } => self.expr(expr),
            Step::Float { constant: Some(number), .. } => Doc::text(format!("{number:?}")),
            Step::Float { value, is_subtracted, .. } => {
                Doc::text(if is_subtracted { "-" } else { "" }).append(self.report.name(value))
            }
        }));
        self.ops("update", induction.update.as_slice());
        induction.element_type.into_iter().for_each(|ty| self.text(format!("element {}", ty.display(cx))));
        self.ops("exact", induction.exact.as_slice());
        self.ops("casts", &induction.casts);
        for &predicate in &induction.predicates {
            let (subject, claim, ty, signed) = match predicate {
                Predicate::Fits { expr, ty, signed } => (self.expr(expr), "fits", ty, signed),
                Predicate::NoWrap { ty, signed } => (Doc::text("it"), "stays in", ty, signed),
            };
            let range = format!(" {claim} {} {}", signedness(signed), ty.display(cx));
            self.details.push(Doc::text("if ").append(subject).append(range));
        }
        match induction.kind {
            InductionKind::Integer => "induction int",
            InductionKind::Pointer => "induction ptr",
            InductionKind::Float => "induction fp",
        }
        .into()
    }

    fn reduction(&mut self, reduction: &Reduction) -> String {
        self.value("start", reduction.start);
        self.value("exit", reduction.exit);
        self.text(match &reduction.identity {
            Identity::Integer(number) => format!("identity {number}"),
            Identity::Float(number) => format!("identity {number:?}"),
            Identity::Start => format!("identity {}", self.report.name(reduction.start)),
        });
        self.text(format!("combine {}", reduction.combiner));
        self.ops("chain", &reduction.chain);
        if reduction.is_conditional {
            self.text("conditional".into());
        }
        match reduction.combiner {
            Combiner::Select => self.value("selects", reduction.inputs[0]),
            Combiner::Float(_) => self.text(format!("fastmath<{}>", reduction.flags)),
            Combiner::Integer(_) => {}
        }
        self.ops("exact", reduction.exact.as_slice());
        if let Some(narrowed) = &reduction.narrowed {
            self.text(format!("type {} {}", signedness(narrowed.signed), narrowed.ty.display(self.body.cx())));
            self.ops("casts", &narrowed.casts);
        }
        if let Some(store) = reduction.store {
            let model = self.body.interface::<dyn Addressing>(store).expect("a store has an address");
            self.value("stored to", model.access(self.body, store).base);
        }
        format!("reduction {}{}", reduction.kind, if reduction.is_ordered() { " ordered" } else { "" })
    }

    fn fixed_order(&mut self, delay: &FixedOrder) -> String {
        self.value("start", delay.start);
        self.value("previous", delay.previous);
        self.ops("sink", &delay.sink);
        format!("fixed-order {}", delay.order)
    }
}
