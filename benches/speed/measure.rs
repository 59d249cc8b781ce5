//! Clocks and memory gauges.

use std::process::{Command, Stdio};
use std::time::Instant;

use crate::Result;

/// How many threads both sides may use.
#[derive(Clone, Copy, PartialEq)]
pub enum Threads {
    All,
    One,
}

impl Threads {
    /// Runs `work` with that many threads for oxlir.
    pub fn install<R: Send>(self, work: impl FnOnce() -> R + Send) -> R {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(usize::from(self == Self::One)).build();
        pool.expect("threads can be started").install(work)
    }

    /// The flag for `oxlir-opt` and `mlir-opt`.
    pub fn flag(self) -> Option<&'static str> {
        (self == Self::One).then_some("--mlir-disable-threading")
    }
}

/// What one run took.
#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    /// The peak, where it is known.
    pub bytes: Option<f64>,
}

impl Cost {
    pub fn time(seconds: f64) -> Self {
        Self { seconds, bytes: None }
    }
}

/// The seconds that `work` takes. Dropping its result is not timed.
pub fn seconds<R>(work: impl FnOnce() -> R) -> f64 {
    let start = Instant::now();
    let _result = std::hint::black_box(work());
    start.elapsed().as_secs_f64()
}

/// The processor time of this process so far, which other processes disturb less than they do wall time.
pub fn processor_seconds() -> f64 {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::ProcessCPUTime);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}

pub fn is_installed(tool: &str) -> bool {
    Command::new(tool).arg("--version").output().is_ok_and(|output| output.status.success())
}

/// Runs a command, and gives its standard error, which is also the error if it fails.
pub fn report_of(command: &mut Command) -> Result<String> {
    let output = command.stdout(Stdio::null()).output()?;
    let report = String::from_utf8_lossy(&output.stderr).into_owned();
    if output.status.success() { Ok(report) } else { Err(report.into()) }
}

/// The wall time of a whole process, and its peak memory if GNU `time` is installed.
pub fn process(words: &[&str]) -> Result<Cost> {
    const TIME: &str = "/usr/bin/time";
    let has_time = cfg!(target_os = "linux") && std::path::Path::new(TIME).exists();
    let words = [if has_time { &[TIME, "--format=%M"][..] } else { &[] }, words].concat();
    let start = Instant::now();
    let report = report_of(Command::new(words[0]).args(&words[1..]))?;
    let kilobytes = report.lines().last().and_then(|line| line.parse::<f64>().ok());
    Ok(Cost { seconds: start.elapsed().as_secs_f64(), bytes: kilobytes.map(|kilobytes| kilobytes * 1024.0) })
}

/// A field of `/proc/self/status`, in bytes. It is not a number where there is no such file.
pub fn own_memory(field: &str) -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kilobytes = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1)?.parse().ok());
    kilobytes.unwrap_or(f64::NAN) * 1024.0
}

/// The numbers that this program prints when it is started with `--probe` and `words`. What passes report is dropped.
pub fn probe(words: &[&str]) -> Result<Vec<f64>> {
    let output = Command::new(std::env::current_exe()?).arg("--probe").args(words).stderr(Stdio::null()).output()?;
    let text = String::from_utf8_lossy(&output.stdout);
    let numbers: Option<Vec<f64>> = text.split_whitespace().map(|word| word.parse().ok()).collect();
    Ok(numbers.filter(|_| output.status.success()).ok_or_else(|| format!("{} ({})", text.trim(), output.status))?)
}
