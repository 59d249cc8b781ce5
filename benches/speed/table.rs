//! The table of ratios.

use crate::Result;
use crate::chart::Bar;
use crate::measure::{Cost, Threads, median};

/// One side of a row.
pub type Side<'a> = &'a dyn Fn(Threads) -> Result<Cost>;

/// The medians of a row at one thread count.
#[derive(Clone, Copy)]
pub struct Ratios {
    pub time: f64,
    pub memory: Option<f64>,
}

pub struct Table {
    wanted: Vec<String>,
    runs: usize,
    bars: Vec<Bar>,
}

fn duration(seconds: f64) -> String {
    match seconds {
        ..1e-6 => format!("{:.1} ns", seconds * 1e9),
        ..1e-3 => format!("{:.1} µs", seconds * 1e6),
        _ => format!("{:.1} ms", seconds * 1e3),
    }
}

impl Table {
    pub fn new(wanted: &[&str], runs: usize) -> Self {
        println!("{:36}{:>33}{:>36}", "", "all threads", "one thread");
        let heads = format!("{:>11}{:>11}{:>11}   ", "oxlir", "peer", "ratio");
        println!("{:36}{heads}{heads}peak memory", "row");
        Self { wanted: wanted.iter().map(|&word| word.to_owned()).collect(), runs, bars: Vec::new() }
    }

    pub fn wants(&self, name: &str) -> bool {
        self.wanted.is_empty() || self.wanted.iter().any(|word| name.contains(word))
    }

    pub fn note(&self, name: &str, text: &str) {
        println!("{name:36}{text}");
    }

    /// Times two sides in turn, and prints the row. `peer` says what is missing if there is none.
    pub fn row(
        &self,
        name: &str,
        ours: Side<'_>,
        peer: std::result::Result<Side<'_>, &str>,
    ) -> Result<Option<[Ratios; 2]>> {
        let (mut line, mut memory, mut ratios) = (String::new(), String::new(), Vec::new());
        for threads in [Threads::All, Threads::One] {
            let turn = |_| Ok((peer.ok().map(|peer| peer(threads)).transpose()?, ours(threads)?));
            let turns: Vec<(Option<Cost>, Cost)> = (0..self.runs).map(turn).collect::<Result<_>>()?;
            let of = |figure: &dyn Fn(Option<Cost>, Cost) -> Option<f64>| {
                median(turns.iter().filter_map(|&(peer, ours)| figure(peer, ours)))
            };
            let times = [of(&|_, ours| Some(ours.seconds)), of(&|peer, _| Some(peer?.seconds))];
            let [own_time, peer_time] = times.map(|time| time.map(duration).unwrap_or_default());
            let ratio = of(&|peer, ours| Some(peer?.seconds / ours.seconds));
            let shown = ratio.map(|ratio| format!("{ratio:.1}x")).unwrap_or_default();
            line += &format!("{own_time:>11}{peer_time:>11}{shown:>11}   ");
            let peaks = of(&|_, ours| ours.bytes).zip(of(&|peer, _| peer?.bytes));
            if let Some((ours, peer)) = peaks.filter(|_| threads == Threads::All) {
                memory = format!("{:.0} and {:.0} MB", ours / 1048576.0, peer / 1048576.0);
            }
            ratios.extend(ratio.map(|time| Ratios { time, memory: peaks.map(|(ours, peer)| peer / ours) }));
        }
        self.note(name, &(line + &peer.map_or_else(|missing| format!("peer skipped: {missing}"), |_| memory)));
        Ok(ratios.try_into().ok())
    }

    /// Prints how a group of rows stands to its goal, and adds it to the chart.
    pub fn summary(&mut self, label: &str, goal: f64, rows: &[[Ratios; 2]]) {
        if rows.is_empty() {
            return;
        }
        let mean = |side: usize| (rows.iter().map(|row| row[side].time.ln()).sum::<f64>() / rows.len() as f64).exp();
        let (all_threads, one_thread) = (mean(0), mean(1));
        let mut text = format!("{label}: {all_threads:.1}x (goal {goal}x), {one_thread:.1}x on one thread");
        if rows.len() > 1 {
            text += &format!(", worst {:.1}x", rows.iter().map(|row| row[0].time).fold(f64::INFINITY, f64::min));
        }
        if let Some(memory) = rows.iter().filter_map(|row| row[0].memory).reduce(f64::min) {
            text += &format!(", at least {memory:.1}x less memory");
        }
        println!("  = {text}");
        self.bars.push(Bar { label: label.to_owned(), all_threads, one_thread, goal });
    }

    pub fn bars(&self) -> &[Bar] {
        &self.bars
    }
}
