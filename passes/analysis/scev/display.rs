//! Expressions as text, in LLVM's notation.

use std::fmt;

use oxlir_ir::{Body, Value};
use pretty::RcDoc;

use super::{Expr, ExprKind, LoopId, ScalarEvolution};

/// The line width of an expression that is displayed without one.
const DEFAULT_WIDTH: usize = 100;

impl ScalarEvolution {
    /// `expr` as a document for the `pretty` crate, such as `{(1 + %n),+,4}<%i>`. `name` gives a value's text. A loop
    /// goes by its [label](Self::loop_label).
    pub fn to_doc(&self, body: &Body, expr: Expr, name: &dyn Fn(Value) -> String) -> RcDoc<'static> {
        let operands = self.exprs.operands(expr);
        let list = |open: &'static str, separator: RcDoc<'static>, close: String| {
            let parts = RcDoc::intersperse(operands.iter().map(|&operand| self.to_doc(body, operand, name)), separator);
            RcDoc::text(open).append(parts.nest(1)).append(close).group()
        };
        let cast = |keyword: &str| {
            let [from, to] = [operands[0], expr].map(|expr| self.exprs.ty(expr).display(body.cx()).to_string());
            let input = self.to_doc(body, operands[0], name).nest(1);
            RcDoc::text(format!("({keyword} {from} ")).append(input).append(format!(" to {to})"))
        };
        let infix = |operator: &'static str| list("(", RcDoc::text(operator).append(RcDoc::line()), ")".into());
        match self.exprs.kind(expr) {
            ExprKind::Constant(_) | ExprKind::WideConstant(_) => {
                RcDoc::concat(self.exprs.number(expr, true).map(RcDoc::as_string))
            }
            ExprKind::Unknown(value) => RcDoc::text(name(value)),
            ExprKind::Truncate => cast("trunc"),
            ExprKind::ZeroExtend => cast("zext"),
            ExprKind::SignExtend => cast("sext"),
            ExprKind::Add => infix(" +"),
            ExprKind::Mul => infix(" *"),
            ExprKind::UnsignedDiv => infix(" /u"),
            ExprKind::Min { signed } => infix(if signed { " smin" } else { " umin" }),
            ExprKind::Max { signed } => infix(if signed { " smax" } else { " umax" }),
            ExprKind::Recurrence(id) => {
                list("{", RcDoc::text(",+,").append(RcDoc::line_()), format!("}}<{}>", self.loop_label(id, name)))
            }
        }
    }

    /// The name of the loop's counter, or else of its first carried value, or else of the condition that it tests.
    pub fn loop_label(&self, id: LoopId, name: &dyn Fn(Value) -> String) -> String {
        let header = self.loops.header(id);
        header.values().chain(header.condition).next().map_or_else(|| "?".into(), name)
    }

    /// `expr` as text, broken into lines at the format's width, as in `{:60}`, or else at 100 columns. A value that
    /// has no [name](Body::value_name) goes by its [index](Body::index), as in `%v7`.
    pub fn display<'a>(&'a self, body: &'a Body, expr: Expr) -> impl fmt::Display + 'a {
        let name = |value| {
            body.value_name(value)
                .map_or_else(|| format!("%v{}", body.index(value)), |name| format!("%{}", name.escape_debug()))
        };
        fmt::from_fn(move |f| self.to_doc(body, expr, &name).render_fmt(f.width().unwrap_or(DEFAULT_WIDTH), f))
    }
}
