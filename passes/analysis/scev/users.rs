//! The map from each expression to those that have it as an operand.

use smallvec::SmallVec;

use super::{Expr, Expressions};

/// It catches up with the table when asked, so an analysis of IR that never changes does not pay for it.
#[derive(Default)]
pub(super) struct Users(Vec<SmallVec<[Expr; 4]>>);

impl Users {
    /// The users of `expr`, oldest first, each once.
    pub fn of(&mut self, exprs: &Expressions, expr: Expr) -> &[Expr] {
        for user in (self.0.len() as u32..exprs.count()).map(Expr) {
            self.0.push(SmallVec::new());
            for operand in exprs.operands(user) {
                let users = &mut self.0[operand.0 as usize];
                if users.last() != Some(&user) {
                    users.push(user);
                }
            }
        }
        &self.0[expr.0 as usize]
    }

    /// Checks that the map is exactly the inverse of [`Expressions::unique_operands`].
    pub fn check(&mut self, exprs: &Expressions) -> Result<(), String> {
        let mut expected = vec![Vec::new(); exprs.count() as usize];
        for user in (0..exprs.count()).map(Expr) {
            exprs.unique_operands(user).iter().for_each(|operand| expected[operand.0 as usize].push(user));
        }
        let wrong = (0..exprs.count()).map(Expr).find(|&expr| self.of(exprs, expr) != expected[expr.0 as usize]);
        wrong.map_or(Ok(()), |expr| Err(format!("the users of {expr:?} are not those that have it as an operand")))
    }
}
