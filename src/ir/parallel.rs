//! How a large block is cut into jobs for threads.

use std::mem::MaybeUninit;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use crate::{Block, Body, Op};

/// About how many ops make a job worth handing to another thread.
const JOB_WEIGHT: usize = 1024;
/// Deeper blocks are never cut, which keeps the cost of looking linear.
const MAX_DEPTH: usize = 2;

/// Consecutive ops of one block.
#[derive(Clone, Copy)]
pub(crate) struct Run {
    first: Op,
    len: usize,
    /// A single function so large that its own blocks should be cut.
    pub heavy: bool,
}

impl Run {
    pub fn ops(self, body: &Body) -> impl Iterator<Item = Op> + '_ {
        std::iter::successors(Some(self.first), |&op| body.next_op(op)).take(self.len)
    }
}

/// Cuts `block` into runs of similar weight, or returns `None` if threads would not pay.
#[inline]
pub(crate) fn cut(body: &Body, block: Block) -> Option<Vec<Run>> {
    let large = body.is_top() || body.ops_created() > 16 * JOB_WEIGHT;
    let limit = if body.is_top() { MAX_DEPTH } else { 0 };
    if !large || body.depth(body.block_region(block)?) > limit {
        return None;
    }
    let (mut runs, mut filled) = (Vec::<Run>::new(), JOB_WEIGHT);
    for op in body.ops(block) {
        let weight = match body.inner(op) {
            Some(inner) => inner.ops_created() + 4,
            None if body.is_top() || !body.regions(op).is_empty() => 16,
            None => 1,
        };
        let heavy = weight > 16 * JOB_WEIGHT;
        match runs.last_mut() {
            Some(run) if filled < JOB_WEIGHT && !heavy => (run.len, filled) = (run.len + 1, filled + weight),
            _ => {
                runs.push(Run { first: op, len: 1, heavy });
                filled = weight;
            }
        }
    }
    pays(runs.len()).then_some(runs)
}

/// Whether this many jobs are worth threads. Few jobs do not start the pool.
pub(crate) fn pays(jobs: usize) -> bool {
    jobs > 3 && rayon::current_num_threads() > 1
}

/// Cuts `items` into jobs, given about how many ops each stands for.
pub(crate) fn split<T>(items: &mut [T], weight: impl Fn(&T) -> usize) -> Vec<&mut [T]> {
    let mut filled = 0;
    let ends_job = |item: &T| {
        filled = if filled < JOB_WEIGHT { filled } else { 0 } + weight(item);
        filled >= JOB_WEIGHT
    };
    items.split_inclusive_mut(ends_job).collect()
}

/// Takes the page faults of a large, fresh vector on all threads, to spare the one thread that will fill it.
#[inline]
pub(crate) fn touch_spare<T: Send>(vector: &mut Vec<T>) {
    const PAGE: usize = 4 << 10;
    const HUGE_PAGE: usize = 2 << 20;
    let spare = vector.spare_capacity_mut();
    if size_of_val(spare) >= 2 * HUGE_PAGE {
        spare.par_chunks_mut(HUGE_PAGE / size_of::<T>()).for_each(|piece| {
            piece.iter_mut().step_by(PAGE / size_of::<T>()).for_each(|slot| *slot = MaybeUninit::zeroed());
        });
    }
}

/// Scratch state that jobs hand on, so that there is one for each thread and not one for each job.
pub(crate) struct Pool<T>(Mutex<Vec<T>>);

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Pool<T> {
    pub fn take(&self) -> Option<T> {
        self.0.lock().ok()?.pop()
    }

    pub fn give(&self, idle: T) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(idle);
    }
}
