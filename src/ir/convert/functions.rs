//! Converting both levels of a module: the body of each function, and then the headers with the rest.

use rayon::prelude::*;

use super::Conversion;
use crate::pass::Pass;
use crate::{Body, Module, Op, OpDef, Region, Result, WalkOrder, parallel};

/// A function whose body is away from its header.
struct Function {
    header: Op,
    def: &'static OpDef,
    body: Box<Body>,
}

/// The sum, or the first error. Every result is computed, so that headers and bodies still agree after a failure.
fn total(results: impl IntoIterator<Item = Result<usize>>) -> Result<usize> {
    results.into_iter().collect::<Vec<_>>().into_iter().sum()
}

impl Conversion<'_> {
    /// Converts all within the module, and returns how many ops changed.
    ///
    /// # Errors
    /// If an op stays that may not. What was converted stays converted, with casts where it meets the rest.
    pub fn apply(&mut self, module: &mut Module) -> Result<usize> {
        let regions = module.root().regions().1.to_vec();
        self.apply_within(module.top_mut(), &regions)
    }

    /// Like [`Conversion::apply`], for the ops within `regions`. The arguments of `regions` keep their types, so on a
    /// function's own regions leave out the signatures of functions and returns.
    pub fn apply_within(&mut self, body: &mut Body, regions: &[Region]) -> Result<usize> {
        self.apply_after(body, regions, Self::apply_to_each)
    }

    fn apply_after(
        &mut self,
        body: &mut Body,
        regions: &[Region],
        convert_functions: impl FnOnce(&mut Self, &mut [Function]) -> Result<usize>,
    ) -> Result<usize> {
        let headers: Vec<_> =
            body.walk_regions(regions, WalkOrder::Pre).filter(|&op| body.inner(op).is_some()).collect();
        let take = |header| Some(Function { header, def: body.def(header), body: body.take_inner(header)? });
        let mut functions: Vec<_> = headers.into_iter().filter_map(take).collect();
        let within = convert_functions(self, &mut functions);
        functions.into_iter().for_each(|function| body.set_inner(function.header, function.body));
        total([within, self.apply_in(body, regions, None)])
    }

    fn apply_to_each(&mut self, functions: &mut [Function]) -> Result<usize> {
        total(functions.iter_mut().map(|Function { def, body, .. }| {
            let roots = body.roots().to_vec();
            self.apply_in(body, &roots, Some(def))
        }))
    }
}

impl Pass {
    /// A module pass that runs a [`Conversion`], and counts the ops that it has `converted`. Functions are converted in
    /// parallel, so each job gets a conversion of its own from `conversion`.
    pub fn conversion(
        name: &'static str,
        conversion: impl Fn() -> Conversion<'static> + Send + Sync + 'static,
    ) -> Self {
        Self::module(name, move |module, cx| {
            let converted = conversion().apply_after(module.top_mut(), cx.regions(), |own, functions| {
                let jobs = parallel::split(functions, |function| function.body.ops_created() + 4);
                if !parallel::pays(jobs.len()) {
                    return total(jobs.into_iter().map(|job| own.apply_to_each(job)));
                }
                total(jobs.into_par_iter().map(|job| conversion().apply_to_each(job)).collect::<Vec<_>>())
            })?;
            cx.count("converted", converted);
            cx.set_changed(converted > 0);
            Ok(())
        })
    }
}
