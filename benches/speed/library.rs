//! The rows about the API, whose peer is MLIR through melior.

use oxlir::prelude::*;

use crate::measure::{self, Cost, Threads, own_memory, seconds};
use crate::table::{Side, Table};
use crate::{Result, workloads};

/// The IR of these rows is functions that are each one chain of additions.
pub const FUNCTIONS: usize = 200;
pub const CHAIN: usize = 1000;
const OPS: usize = FUNCTIONS * CHAIN;
/// How often the small job is done for one measurement.
const SMALL_JOBS: usize = 100;
/// The ops of the one function whose memory is measured.
const MEMORY_OPS: usize = 1_000_000;

/// What each side does. All but the last two give the seconds that the work took.
pub struct Api {
    pub build: fn(Threads) -> f64,
    pub walk: fn(Threads) -> f64,
    /// Replaces each addition by its first operand, and erases it.
    pub replace: fn(Threads) -> f64,
    pub verify: fn(Threads) -> f64,
    /// Makes a context, reads the text, runs LICM, and drops it all.
    pub small_job: fn(&str, Threads),
    /// Builds one chain of this many additions, and calls the closure before and after.
    pub hold: fn(usize, &mut dyn FnMut()),
}

#[cfg(feature = "mlir")]
const PEER: Option<Api> = Some(crate::melior::API);
#[cfg(not(feature = "mlir"))]
const PEER: Option<Api> = None;
const NO_PEER: &str = "needs --features mlir";

fn chains() -> Module {
    workloads::chains(&oxlir::context(), FUNCTIONS, CHAIN)
}

const OURS: Api = Api {
    build: |_| {
        let cx = oxlir::context();
        seconds(|| workloads::chains(&cx, FUNCTIONS, CHAIN))
    },
    walk: |_| {
        let module = chains();
        seconds(|| assert!(module.walk(WalkOrder::Pre).map(std::hint::black_box).count() > OPS))
    },
    replace: |_| {
        let mut module = chains();
        let functions: Vec<Op> = module.top().ops(module.block()).collect();
        let in_function = |function| {
            let body = module.top_mut().inner_mut(function).expect("a function has a body");
            let additions: Vec<Op> = body.region_ops(body.roots()[0]).take(CHAIN).collect();
            seconds(|| additions.iter().for_each(|&op| body.replace_op(op, &[body.operands(op)[0]])))
        };
        functions.into_iter().map(in_function).sum()
    },
    verify: |_| {
        let module = chains();
        seconds(|| module.verify().expect("the chains are valid"))
    },
    small_job: |text, _| {
        let mut module = Module::parse(&oxlir::context(), text).expect("the text is valid");
        module.run(passes::licm::pass()).expect("the pass succeeds");
    },
    hold: |ops, gauge| {
        let cx = oxlir::context();
        gauge();
        let _module = workloads::chains(&cx, 1, ops);
        gauge();
    },
};

pub fn memory_probe(side: &str) -> Result<()> {
    let (api, mut readings) = (if side == "ours" { OURS } else { PEER.ok_or(NO_PEER)? }, Vec::new());
    (api.hold)(MEMORY_OPS, &mut || readings.push(own_memory("RssAnon")));
    println!("{}", (readings[1] - readings[0]) / MEMORY_OPS as f64);
    Ok(())
}

pub fn rows(table: &mut Table) -> Result<()> {
    let text = workloads::nests(1, 3).to_string();
    let small_jobs = |api: &Api, threads| seconds(|| (0..SMALL_JOBS).for_each(|_| (api.small_job)(&text, threads)));
    type Work<'a> = &'a (dyn Fn(&Api, Threads) -> f64 + Sync);
    let rows: [(&str, &str, f64, usize, Work<'_>); _] = [
        ("api/build", "Build an op", 4.0, OPS, &|api, threads| (api.build)(threads)),
        ("api/walk", "Walk an op", 2.0, OPS, &|api, threads| (api.walk)(threads)),
        ("api/replace", "Replace uses and erase", 2.0, OPS, &|api, threads| (api.replace)(threads)),
        ("api/verify", "Verify an op", 8.0, OPS, &|api, threads| (api.verify)(threads)),
        ("api/small-job", "Context, parse and pass on 20 ops", 20.0, SMALL_JOBS, &small_jobs),
    ];
    for (name, label, goal, count, work) in rows {
        if table.wants(name) {
            let side =
                |api: &Api, threads: Threads| Ok(Cost::time(threads.install(|| work(api, threads)) / count as f64));
            let peer = PEER.map(|api| move |threads| side(&api, threads));
            let ratios = table.row(
                name,
                &|threads| side(&OURS, threads),
                peer.as_ref().map(|peer| peer as Side<'_>).ok_or(NO_PEER),
            )?;
            table.summary(label, goal, ratios.as_slice());
        }
    }
    if table.wants("api/memory") {
        let bytes = |side| measure::probe(&["memory", side]).map(|figures| format!("{:.0} bytes", figures[0]));
        let peer = PEER.map_or(Ok(format!("skipped: {NO_PEER}")), |_| bytes("peer"))?;
        table.note("api/memory", &format!("{} for a binary op (goal 100); peer {peer}", bytes("ours")?));
    }
    Ok(())
}
