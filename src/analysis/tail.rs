//! How busy the CUs are over each kernel's elapsed time, and how full its last round is.
//!
//! ```
//! let capture = sqtt::Capture::open(&["fixtures/gfx942"], &Default::default())?;
//! let report = capture.tail(&sqtt::Selection::default())?;
//! let tail = report.dispatches[0].found.kernels[0].tail;
//! println!("CUs are busy for {:.0}% of {:.2} rounds", 100.0 * tail.busy, tail.rounds);
//! # Ok::<(), sqtt::Error>(())
//! ```

use std::cmp::Reverse;
use std::collections::HashMap;

use serde::Serialize;

use super::describe::{Describe, View};
use super::measure::{WaveFilter, kernel_heading};
use super::pass::Analysis;
use super::summary::Tail;
use super::summary::residency::Residency;
use super::wording::{number, percent};
use crate::diagnostic::counted;
use crate::document::{Document, Table, Tone, row};
use crate::error::{Error, Result};
use crate::lean::Order;
use crate::model::Batch;
use crate::pipeline::{Answer, Coverage, Takes, Trace};
use crate::wave::{Location, Occupancy, Records};

const SHOWN_ENGINES: usize = 8;

/// Which waves to count.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[non_exhaustive]
pub struct Options {
    /// It applies to every CU. Iterations cannot be chosen, since most CUs show none.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub filter: WaveFilter,
}

/// The tails of one dispatch.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Tails {
    /// The kernels whose launch is in the trace, longest first.
    pub kernels: Vec<KernelTail>,
}

/// One kernel on the traced shader engines.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct KernelTail {
    /// The kernel's symbol, if its code is known.
    pub name: Option<String>,
    /// Its figures over all those engines.
    #[serde(flatten)]
    pub tail: Tail,
    /// The engines that ran it, by rising number.
    pub engines: Vec<EngineTail>,
}

/// One kernel on one shader engine.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct EngineTail {
    /// The engine's number.
    pub engine: u32,
    /// From the first launch of a wave to the last end.
    pub elapsed_cycles: u64,
    /// The CUs (WGPs from gfx10) that ran a wave.
    pub units: u64,
    /// The waves that were launched.
    pub waves_launched: u64,
    /// Its figures on this engine.
    #[serde(flatten)]
    pub tail: Tail,
}

/// Follows the starts and ends on one engine.
#[derive(Debug, Default)]
#[doc(hidden)]
pub struct EngineStarts {
    engine: u32,
    residency: Residency,
    waves_in_slot: HashMap<Location, u32>,
}

impl Analysis for Options {
    type Shared<'t> = &'t Trace<'t>;
    type Engine<'s> = EngineStarts;
    type Partial = EngineStarts;
    type Answer = Tails;

    const TAKES: Takes = Takes::TOTALS;

    fn prepare<'t>(&self, trace: &'t Trace<'t>) -> Result<&'t Trace<'t>> {
        let reason = "the tail has no --iterations: it is about whole waves, on all CUs";
        self.filter
            .iterations
            .as_ref()
            .map_or(Ok(trace), |_| Err(Error::InvalidOption(reason.into())))
    }

    fn begin(&self, _: &&Trace<'_>, engine: u32) -> EngineStarts {
        EngineStarts { engine, ..EngineStarts::default() }
    }

    fn add(&self, _: &&Trace<'_>, starts: &mut EngineStarts, batch: &Batch) {
        let is_admitted = |row: &Occupancy| {
            let count = starts.waves_in_slot.entry(row.location).or_default();
            *count = count.saturating_add(row.start.into());
            self.filter.admits(row.location, count.saturating_sub(1))
        };
        let occupancy = batch.records.occupancy.iter().copied().filter(is_admitted).collect();
        let launches = batch.records.launches.clone();
        let records = Records { occupancy, launches, ..Records::default() };
        starts.residency.add(&Batch { waves: Vec::new(), records, ..*batch });
    }

    fn end(&self, starts: EngineStarts) -> EngineStarts {
        EngineStarts {
            engine: starts.engine,
            residency: starts.residency.finish(),
            ..Default::default()
        }
    }

    fn finish(&self, trace: &Trace<'_>, engines: Vec<EngineStarts>, _: &Coverage) -> Tails {
        let mut all = Residency::default();
        engines.iter().for_each(|starts| all.merge(starts.residency.clone()));
        let of_kernel = |entry, name| {
            let on_engine = |EngineStarts { engine, residency, .. }: &EngineStarts| {
                let (achieved, tail) = residency.achieved(entry).zip(residency.tail(entry))?;
                let (elapsed_cycles, waves_launched) =
                    (achieved.elapsed_cycles, achieved.waves_launched);
                Some(EngineTail {
                    engine: *engine,
                    elapsed_cycles,
                    units: achieved.units,
                    waves_launched,
                    tail,
                })
            };
            let engines = engines.iter().filter_map(on_engine).collect();
            Some(KernelTail { name, tail: all.tail(entry)?, engines })
        };
        let mut kernels: Vec<_> =
            trace.kernels().filter_map(|k| of_kernel(k.entry, k.symbol.clone())).collect();
        kernels
            .order_by_key(|kernel| Reverse(kernel.engines.iter().map(|e| e.elapsed_cycles).max()));
        Tails { kernels }
    }
}

impl Describe for Tails {
    const NEEDS_CODE: bool = false;

    fn describe(Answer { coverage, found }: &Answer<Self>, document: &mut Document, view: &View) {
        let unit = coverage.family.target().unit_name;
        for KernelTail { name, tail, engines } in &found.kernels {
            kernel_heading(document, name.as_deref(), found.kernels.len());
            describe_tail(document, tail, unit);
            let mut table = Table::new(&format!(
                ">engine|>elapsed|>{unit}s|>waves|>rounds|>busy|>empty at the end"
            ));
            for EngineTail { engine, elapsed_cycles, units, waves_launched, tail } in
                engines.iter().take(view.most(SHOWN_ENGINES))
            {
                let [elapsed, units, waves] =
                    [*elapsed_cycles, *units, *waves_launched].map(number);
                let (rounds, [busy, empty]) =
                    (format!("{:.2}", tail.rounds), [tail.busy, tail.empty_at_end].map(percent));
                table.push(row![engine.to_string(), elapsed, units, waves, rounds, busy, empty]);
            }
            document.gap().table(table);
            document
                .left_out(engines.len().saturating_sub(view.most(SHOWN_ENGINES)) as u64, "engine");
        }
        if found.kernels.is_empty() {
            let waves = counted(coverage.waves, "traced wave");
            document.remark(
                Tone::Plain,
                &format!("No launch of a selected wave is recorded, beside {waves}."),
            );
        }
    }
}

/// `unit` is what a CU is called.
pub(crate) fn describe_tail(document: &mut Document, tail: &Tail, unit: &str) {
    let [busy, empty, full] = [tail.busy, tail.empty_at_end, tail.fullness].map(percent);
    let text = format!(
        "a {unit} holds a wave for {busy} of the elapsed time, and stands empty for the \
                last {empty}; it is {full} full on average"
    );
    document.fact("Busy", Tone::Plain, &text);
    let text = match tail.rounds > 1.0 {
        true => format!("{:.2}; the last is {} full", tail.rounds, percent(tail.last_round_fill)),
        false => format!("one: all waves fit at once. A {unit} that ran none is not seen."),
    };
    document.fact("Rounds", Tone::Plain, &text);
}
