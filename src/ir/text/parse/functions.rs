//! Function bodies, which are read into arenas of their own.

use super::{Argument, Parser};
use crate::{Body, Location, OpDef, Result};

impl<'a> Parser<'a> {
    /// Reads into a body that is kept for its memory, so that the function's own can be of about the right size.
    pub(super) fn function_body(
        &mut self,
        arguments: &[Argument<'a>],
        implicit: Option<(&'static OpDef, Location)>,
    ) -> Result<Box<Body>> {
        let outer_region = self.region.take();
        self.switch_bodies();
        let region = self.read_region(arguments, implicit)?;
        self.body.append_root(region);
        self.require_all_declared()?;
        self.switch_bodies();
        self.region = outer_region;
        Ok(self.spare_body.take_contents())
    }

    fn switch_bodies(&mut self) {
        std::mem::swap(&mut self.body, &mut self.spare_body);
        std::mem::swap(&mut self.scope, &mut self.spare_scope);
    }

    pub(super) fn require_all_declared(&mut self) -> Result<()> {
        let Some(used) = self.scope.first_undeclared() else { return Ok(()) };
        let (outside, name, offset) =
            (self.spare_scope.is_defined(&used), used.name.escape_ascii(), used.offset as usize);
        Err(match outside {
            true => self.error_at(
                offset,
                format_args!("using value defined outside the region: a function cannot see '%{name}'"),
            ),
            false => self.error_at(offset, format_args!("use of undeclared SSA value name '%{name}'")),
        })
    }
}
