//! How a large block is cut into jobs for threads.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError, mpsc};

use crate::{Block, Body, Op, Region};

/// About how many ops make a job worth handing to another thread.
const JOB_WEIGHT: usize = 1024;
/// A function of more ops is cut too, unless it has more than `MOST_BLOCKS`.
const HEAVY_WEIGHT: usize = 16 * JOB_WEIGHT;
const MOST_BLOCKS: usize = 64;
/// Fewer jobs do not pay for starting threads.
const FEWEST_JOBS: usize = 4;
/// Deeper blocks are never cut, which keeps the cost of looking linear.
const MAX_DEPTH: usize = 2;

/// How many jobs for each thread may be started before their results are taken.
const JOBS_AHEAD: usize = 4;

/// Consecutive ops of one block.
#[derive(Clone, Copy)]
pub(crate) struct Run {
    first: Op,
    /// The op after the last.
    end: Option<Op>,
    /// A single function so large that its own blocks should be cut.
    pub heavy: bool,
}

impl Run {
    pub fn ops(self, body: &Body) -> impl Iterator<Item = Op> + '_ {
        std::iter::successors(Some(self.first), |&op| body.next_op(op)).take_while(move |&op| Some(op) != self.end)
    }
}

/// Cuts `block` into runs of similar weight, or returns `None` if threads would not pay.
#[inline]
pub(crate) fn cut(body: &Body, block: Block) -> Option<Vec<Run>> {
    if !body.is_top() && body.ops_created() <= HEAVY_WEIGHT {
        return None;
    }
    let region = body.block_region(block)?;
    body.ops(block).nth(FEWEST_JOBS - 1).filter(|_| body.depth(region) <= MAX_DEPTH)?;
    let mut runs = match body.is_top() {
        true => runs_by_weight(body, block),
        false if body.depth(region) == 0 && body.blocks(region).len() <= MOST_BLOCKS => {
            runs_by_samples(body, block, region)
        }
        false => return None,
    };
    (1..runs.len()).for_each(|index| runs[index - 1].end = Some(runs[index].first));
    pays(runs.len()).then_some(runs)
}

fn runs_by_weight(top: &Body, block: Block) -> Vec<Run> {
    let (mut runs, mut filled) = (Vec::new(), JOB_WEIGHT);
    for op in top.ops(block) {
        let weight = top.inner(op).map_or(16, |inner| inner.ops_created() + 4);
        let heavy = weight > HEAVY_WEIGHT;
        if filled >= JOB_WEIGHT || heavy {
            runs.push(Run { first: op, end: None, heavy });
            filled = 0;
        }
        filled += weight;
    }
    runs
}

/// Cuts around evenly spaced ops of a function's arena, which weighs nested ops too and spares a walk on one thread.
fn runs_by_samples(body: &Body, block: Block, region: Region) -> Vec<Run> {
    let samples =
        (0..body.ops_created()).step_by(JOB_WEIGHT).filter_map(|mark| body.live_op_among(mark..mark + JOB_WEIGHT));
    let around =
        samples.filter_map(|op| body.ancestor_in(op, region)).filter(|&op| body.parent_block(op) == Some(block));
    let mut firsts: Vec<Op> = around.chain(body.first_op(block)).collect();
    firsts.sort_by_cached_key(|&op| body.parts(op).order);
    firsts.dedup();
    firsts.into_iter().map(|first| Run { first, end: None, heavy: false }).collect()
}

/// Whether this many jobs are worth threads.
pub(crate) fn pays(jobs: usize) -> bool {
    jobs >= FEWEST_JOBS && rayon::current_num_threads() > 1
}

/// Whether work on each op of `body` is worth threads.
pub(crate) fn is_large(body: &Body) -> bool {
    pays(body.ops_created() / JOB_WEIGHT)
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

/// Does `work` for each job on the pool, and hands the results to `accept` on this thread, in order. Only a few jobs
/// are ahead at any time, so their results are still in the cache and their memory can be used again.
pub(crate) fn in_order<J: Sync, R: Send, E>(
    jobs: &[J],
    work: impl Fn(&J) -> R + Sync,
    mut accept: impl FnMut(R) -> Result<(), E>,
) -> Result<(), E> {
    let work = &work;
    rayon::in_place_scope_fifo(|scope| {
        let mut unstarted = jobs.iter().map(|job| {
            let (sender, receiver) = mpsc::sync_channel(1);
            scope.spawn_fifo(move |_| _ = sender.send(work(job)));
            receiver
        });
        let mut started: VecDeque<_> = unstarted.by_ref().take(JOBS_AHEAD * rayon::current_num_threads()).collect();
        while let Some(receiver) = started.pop_front() {
            let received = loop {
                match receiver.try_recv() {
                    Ok(result) => break Ok(result),
                    Err(_) if rayon::yield_now() == Some(rayon::Yield::Executed) => {}
                    Err(_) => break receiver.recv(),
                }
            };
            // A job that sends nothing has panicked, and the scope passes that on.
            let Ok(result) = received else { break };
            started.extend(unstarted.next());
            accept(result)?;
        }
        Ok(())
    })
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
