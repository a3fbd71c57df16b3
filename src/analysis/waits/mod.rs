//! What the waits cost, and which loads and source lines that is charged to.
//!
//! ```
//! let capture = sqtt::Capture::open(&["fixtures/gfx942"], &Default::default())?;
//! let report = capture.waits(&sqtt::Selection::default())?;
//! let costliest = &report.dispatches[0].found.waits[0];
//! println!("{} blocks on {}", costliest.site.text, costliest.blocks_on[0].site.text);
//! # Ok::<(), sqtt::Error>(())
//! ```

pub(crate) mod sums;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use self::sums::{SourceSums, Tally, Wait, WaitSums, WaitTracer};
use super::cycle_classes::ratio;
use super::describe::{Describe, View};
use super::pass::Analysis;
use super::site::Site;
use super::thread_sums::ThreadSums;
use super::wording::{self, address, mean, number, per, percent, percent_of};
use crate::code::InstructionId;
use crate::diagnostic::counted;
use crate::document::{Cell, Document, Table, Tone, row};
use crate::error::Result;
use crate::lean::Order;
use crate::model::Batch;
use crate::pipeline::{Answer, Coverage, Trace};

/// Which waits to find.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[non_exhaustive]
pub struct Options {
    /// Keep only this many of the costliest waits, loads and lines.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub top: Option<usize>,
}

impl Analysis for Options {
    type Shared<'t> = (&'t Trace<'t>, WaitTracer<'t>, ThreadSums<WaitSums>);
    type Engine<'s> = ();
    type Partial = ();
    type Answer = Waits;

    fn fit_to(&mut self, view: &View) {
        self.top = Some(view.most(SHOWN_WAITS));
    }

    fn abridged(&self, whole: &Waits) -> Option<Waits> {
        let (most, mut found) = (self.top?, whole.clone());
        found.waits_omitted += keep(&mut found.waits, most, |wait| wait.cycles);
        found.loads_omitted += keep(&mut found.loads, most, |load| load.charged_cycles);
        found.lines_omitted += keep(&mut found.lines, most, |line| line.charged_cycles);
        Some(found)
    }

    fn prepare<'t>(&self, trace: &'t Trace<'t>) -> Result<Self::Shared<'t>> {
        Ok((trace, WaitTracer::new(trace.program()), ThreadSums::default()))
    }

    fn begin(&self, _: &Self::Shared<'_>, _: u32) {}

    fn add(&self, (trace, tracer, sums): &Self::Shared<'_>, (): &mut (), batch: &Batch) {
        sums.add(&batch.waves, |sums, wave| {
            if trace.selects(wave.entry()) {
                tracer.add_wave(sums, wave);
            }
        });
    }

    fn end(&self, (): ()) {}

    fn finish(&self, (_, tracer, sums): Self::Shared<'_>, _: Vec<()>, _: &Coverage) -> Waits {
        tracer.waits(&sums.merged(WaitSums::merge), self.top.unwrap_or(usize::MAX))
    }
}

/// The waits of one dispatch.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Waits {
    /// The sum of the lifetimes of the selected kernels' traced waves.
    pub wave_cycles: u64,
    /// The cycles of all their waits.
    pub wait_cycles: u64,
    /// The part of those in waits that retired nothing, which is charged to no load.
    pub uncharged_cycles: u64,
    /// The waits, costliest first.
    pub waits: Vec<WaitRow>,
    /// How many were left out.
    pub waits_omitted: u64,
    /// The memory instructions that waits are charged to, costliest first.
    pub loads: Vec<ChargedLoad>,
    /// How many were left out.
    pub loads_omitted: u64,
    /// The source lines of all those instructions, costliest first.
    pub lines: Vec<ChargedLine>,
    /// How many were left out.
    pub lines_omitted: u64,
}

/// One wait instruction.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct WaitRow {
    /// Which.
    #[serde(flatten)]
    pub site: Site,
    /// The header of the innermost loop around it, if that repeated.
    #[serde(rename = "loop")]
    pub in_loop: Option<u64>,
    /// Its executions.
    pub hits: u64,
    /// Their cycles.
    pub cycles: u64,
    /// `cycles` as a part of `wave_cycles`, from 0 to 1.
    pub share: f64,
    /// The cycles of the longest execution.
    pub longest: u64,
    /// The median of its executions' cycles.
    pub median: u64,
    /// Their 90th percentile.
    pub p90: u64,
    /// Its mean cycles in the first iteration after its loop was entered.
    pub first_iteration: Option<f64>,
    /// Its mean cycles in iterations that are neither first nor last.
    pub steady_iteration: Option<f64>,
    /// Its mean cycles in the last of several iterations.
    pub last_iteration: Option<f64>,
    /// The memory instructions that it retired, by what they are charged and then latest first.
    pub blocks_on: Vec<Blocker>,
}

/// A memory instruction that one wait retired.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Blocker {
    /// Which.
    #[serde(flatten)]
    pub site: Site,
    /// How often the wait retired it.
    pub links: u64,
    /// The mean cycles from its issue to the start of the wait.
    pub cycles_earlier: f64,
    /// The mean number of iterations of the wait's loop that began in between.
    pub iterations_earlier: Option<f64>,
    /// The wait's cycles that are charged to it.
    pub charged_cycles: u64,
}

/// A memory instruction, and what all waits charge to it.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct ChargedLoad {
    /// Which.
    #[serde(flatten)]
    pub site: Site,
    /// The executions of waits that are charged to it.
    pub charges: u64,
    /// Their cycles.
    pub charged_cycles: u64,
}

/// A source line, and what all waits charge to its memory instructions.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct ChargedLine {
    /// `path:line`.
    pub source: String,
    /// The cycles.
    pub charged_cycles: u64,
}

/// Ranks `rows`, keeps the `most` costliest and returns how many that left out.
fn keep<T>(rows: &mut Vec<T>, most: usize, cycles: impl Fn(&T) -> u64) -> u64 {
    rows.order_by_key(|row| Reverse(cycles(row)));
    rows.drain(most.min(rows.len())..).count() as u64
}

fn sum(cycles: impl Iterator<Item = u64>) -> u64 {
    cycles.fold(0, u64::saturating_add)
}

impl WaitTracer<'_> {
    /// The `most` costliest waits, loads and lines.
    pub fn waits(&self, sums: &WaitSums, most: usize) -> Waits {
        let mut charges: BTreeMap<InstructionId, Tally> = BTreeMap::new();
        for (&id, source) in sums.waits.values().flat_map(|wait| &wait.sources) {
            charges.entry(id).or_default().merge(source.charged);
        }
        let load = |(id, Tally { count, sum })| ChargedLoad {
            site: Site::new(self.program, id),
            charges: count,
            charged_cycles: sum,
        };
        let mut loads: Vec<_> = charges.into_iter().filter(|c| c.1.count > 0).map(load).collect();

        let mut by_line: BTreeMap<String, u64> = BTreeMap::new();
        for (line, load) in loads.iter().filter_map(|load| Some((load.site.source.clone()?, load)))
        {
            let cycles = by_line.entry(line).or_default();
            *cycles = cycles.saturating_add(load.charged_cycles);
        }
        let line = |(source, charged_cycles)| ChargedLine { source, charged_cycles };
        let mut lines: Vec<_> = by_line.into_iter().map(line).collect();

        let row = |(&id, wait)| self.row(id, wait, sums.wave_cycles);
        let mut waits: Vec<_> = sums.waits.iter().map(row).collect();
        let wait_cycles = sum(waits.iter().map(|wait| wait.cycles));
        Waits {
            wave_cycles: sums.wave_cycles,
            wait_cycles,
            uncharged_cycles: wait_cycles - sum(loads.iter().map(|load| load.charged_cycles)),
            waits_omitted: keep(&mut waits, most, |wait| wait.cycles),
            loads_omitted: keep(&mut loads, most, |load| load.charged_cycles),
            lines_omitted: keep(&mut lines, most, |line| line.charged_cycles),
            waits,
            loads,
            lines,
        }
    }

    fn row(&self, id: InstructionId, wait: &Wait, wave_cycles: u64) -> WaitRow {
        let (program, flow) = (self.program, &self.walker.flow);
        let mut all = Tally::default();
        wait.phases.iter().for_each(|&phase| all.merge(phase));
        let repeated = wait.phases[1].count + wait.phases[2].count > 0;
        let mean_in = |phase: usize| {
            let Tally { count, sum } = wait.phases[phase];
            (repeated && count > 0).then(|| ratio(sum, count))
        };
        let blocker = |(&id, source): (&InstructionId, &SourceSums)| Blocker {
            site: Site::new(program, id),
            links: source.lead.count,
            cycles_earlier: ratio(source.lead.sum, source.lead.count),
            iterations_earlier: repeated.then(|| ratio(source.iterations, source.lead.count)),
            charged_cycles: source.charged.sum,
        };
        let mut blocks_on: Vec<_> = wait.sources.iter().map(blocker).collect();
        blocks_on
            .order_by_key(|source| (Reverse(source.charged_cycles), source.cycles_earlier as u64));
        let in_loop = flow.innermost(id).filter(|_| repeated);
        WaitRow {
            site: Site::new(program, id),
            in_loop: in_loop.map(|number| program[flow.loops[number].header].address()),
            hits: all.count,
            cycles: all.sum,
            share: ratio(all.sum, wave_cycles),
            longest: wait.cycles.percentiles().map_or(0, |all| all.max),
            median: wait.cycles.percentile(50),
            p90: wait.cycles.percentile(90),
            first_iteration: mean_in(0),
            steady_iteration: mean_in(1),
            last_iteration: mean_in(2),
            blocks_on,
        }
    }
}

impl Describe for Waits {
    fn describe(answer: &Answer<Self>, document: &mut Document, view: &View) {
        write(document, &answer.found, if view.all { usize::MAX } else { SHOWN_BLOCKERS });
    }

    fn weight(&self) -> (u64, u64) {
        (self.wait_cycles, 0)
    }
}

const SHOWN_WAITS: usize = 5;
const SHOWN_BLOCKERS: usize = 3;

fn write(document: &mut Document, found: &Waits, blockers: usize) {
    let count = found.waits.len() as u64 + found.waits_omitted;
    if count == 0 {
        return document.remark(Tone::Plain, "No wait was matched to code.");
    }
    let share = |cycles| percent_of(cycles, found.wave_cycles);
    let text = format!(
        "{} of wave time is spent in {}.",
        share(found.wait_cycles),
        counted(count, "wait")
    );
    document.remark(Tone::Plain, &text);
    found.waits.iter().for_each(|wait| write_wait(document, wait, blockers));
    document.gap().left_out(found.waits_omitted, "cheaper wait");
    if found.loads.is_empty() {
        return;
    }

    document.heading("Charged to the last operation that each wait needed");
    let mut table = Table::new(">wave time|>each|<address|<instruction|<source");
    for load in &found.loads {
        let mut cells = row![share(load.charged_cycles), per(load.charged_cycles, load.charges)];
        cells.extend(wording::site_cells(&load.site));
        table.push(cells);
    }
    document.table(table);
    document.left_out(found.loads_omitted, "instruction");
    let mut table = Table::new(">wave time|<source line");
    for line in &found.lines {
        table.push(row![share(line.charged_cycles), wording::source(Some(&line.source))]);
    }
    document.gap().table(table);
    document.left_out(found.lines_omitted, "line");
}

fn write_wait(document: &mut Document, wait: &WaitRow, blockers: usize) {
    let title = format!("{}: {} of wave time", wording::site(&wait.site), percent(wait.share));
    document.heading(&title);
    let mut text = format!(
        "{} of {} (median {}, 90th percentile {}), {} at most",
        counted(wait.hits, "run"),
        wording::amount(per(wait.cycles, wait.hits), "cycle"),
        number(wait.median),
        number(wait.p90),
        number(wait.longest)
    );
    if let Some(header) = wait.in_loop {
        let phases = [wait.first_iteration, wait.steady_iteration, wait.last_iteration];
        text += &format!("; in the loop at {}: {}", address(header), wording::phases(phases));
    }
    document.remark(Tone::Plain, &text);

    let mut table = Table::new(">charged|>cycles earlier|>iterations|<address|<blocks on|<source");
    for source in wait.blocks_on.iter().take(blockers) {
        let mut cells = row![
            Cell::new(
                if source.charged_cycles > 0 { Tone::Plain } else { Tone::Muted },
                percent_of(source.charged_cycles, wait.cycles)
            ),
            mean(source.cycles_earlier),
            source.iterations_earlier.map(mean).unwrap_or_default(),
        ];
        cells.extend(wording::site_cells(&source.site));
        table.push(cells);
    }
    document.table(table);
    match wait.blocks_on.len() {
        0 => document.note("It retires nothing: an earlier wait had already done so."),
        count if count > blockers => {
            document.note(&format!("and {} more (--all)", count - blockers))
        }
        _ => {}
    }
}
