//! Puts what the analyses found beside the instructions that it concerns.

use std::collections::{BTreeMap, BTreeSet};

use super::cards::caption;
use super::content::{Function, Latency, Line, LineCost, Listing, Loop, Row, WaitArrow};
use super::dispatch::Measured;
use crate::analysis::hotspots::ranking::{Figures, Hotspot};
use crate::analysis::loops::LoopRow;
use crate::analysis::measure::Latencies;
use crate::analysis::site::Site;
use crate::analysis::survey::SurveyedKernel;
use crate::analysis::waits::WaitRow;
use crate::code::{InstructionId, Program, SourceFrame, readable};
use crate::isa::{Access, Operation};
use crate::lean::Collect;
use crate::units::Pc;

/// A histogram has at most this many bars, and at least half as many.
const MOST_BARS: u64 = 24;
/// gfx9 counts time in turns of 4 cycles, so narrower bars would leave gaps.
const LEAST_BAR_CYCLES: u64 = 4;

/// The paths of the source lines of the instructions that ran.
pub(super) fn source_paths<'p>(program: &'p Program, measured: &Measured) -> BTreeSet<&'p str> {
    let ran = measured.instructions.iter().filter_map(|spot| find(program, &spot.costliest));
    let frames = ran.flat_map(|id| program[id].source()).filter(|frame| frame.line.is_some());
    frames.map(|frame| &*frame.path).into_set()
}

fn find(program: &Program, &Site { code_object, address, .. }: &Site) -> Option<InstructionId> {
    program.find(Pc { code_object, address })
}

fn arrows(program: &Program, wait: &WaitRow) -> impl Iterator<Item = WaitArrow> {
    wait.blocks_on.iter().filter_map(|load| {
        Some(WaitArrow {
            wait: find(program, &wait.site)?.index(),
            load: find(program, &load.site)?.index(),
            cycles: load.charged_cycles,
            lead: load.cycles_earlier,
        })
    })
}

fn latency(
    row: usize,
    Latencies { exact, at_most, .. }: &Latencies,
    is_of_sample: bool,
) -> Latency {
    let both = [exact, at_most];
    let measured = || both.into_iter().filter(|times| times.count() > 0);
    let least = measured().map(|times| times.percentile(0)).min().unwrap_or(0);
    let most = measured().map(|times| times.percentile(99)).max().unwrap_or(0);
    let step = ((most - least) / (MOST_BARS - 2) + 1).next_power_of_two().max(LEAST_BAR_CYCLES);
    let from = least - least % step;
    let bars = ((most - from) / step + 2).max(MOST_BARS / 2) as usize;
    Latency {
        row,
        is_of_sample,
        from,
        step,
        counts: both.map(|times| times.histogram(from, step, bars)),
        medians: both.map(|times| times.percentile(50)),
        p90: exact.percentile(90),
    }
}

fn latencies(program: &Program, kernel: &SurveyedKernel) -> impl Iterator<Item = Latency> {
    let is_of_sample = kernel.explanation.sampled_waves < kernel.explanation.waves;
    let loads = kernel.latencies.0.iter().filter(move |&(id, _)| {
        Access::from_text(program[id].text()).is_some_and(|a| a.operation != Operation::Store)
    });
    loads.map(move |(id, times)| latency(id.index(), times, is_of_sample))
}

/// `files` are the positions of [`source_paths`].
pub(super) fn listing(
    program: &Program,
    measured: &Measured,
    files: &BTreeMap<&str, usize>,
) -> Listing {
    let line =
        |frame: &SourceFrame| -> Option<Line> { files.get(&*frame.path).copied().zip(frame.line) };
    let mut rows: Vec<Row> = (program.instructions().iter().enumerate())
        .map(|(row, instruction)| Row {
            address: format!("{:#x}", instruction.address()),
            text: instruction.text().into(),
            source: instruction.source().iter().filter_map(line).collect(),
            figures: Figures::default(),
            classes: measured.colours[row],
            lane_bytes: measured.lane_bytes[row],
        })
        .collect();
    for spot in &measured.instructions {
        if let Some(id) = find(program, &spot.costliest) {
            rows[id.index()].figures = spot.figures;
        }
    }

    let functions = program.functions().iter().map(|function| Function {
        name: match function.symbol.as_deref() {
            Some(symbol) => readable(symbol),
            None => format!("code object {}", function.start.code_object),
        },
        code_object: function.start.code_object.to_string(),
        first: function.instructions.start,
    });
    let place_loop = |LoopRow { profile, .. }: &LoopRow| {
        let row = |address| Some(program.find(Pc { address, ..profile.pc() })?.index());
        let (low, high) = (row(profile.addresses[0])?, row(profile.addresses[1])?);
        let (first, last) = (low.min(high), low.max(high));
        let median = profile.iteration.map_or(0, |cycles| cycles.median);
        Some(Loop { header: row(profile.header)?, first, last, caption: caption(profile), median })
    };
    let line_cost = |spot: &Hotspot| {
        let mut frames = program[find(program, &spot.costliest)?].source().iter();
        let frame = frames.find(|frame| spot.name == Some(frame.to_string()))?;
        Some(LineCost { line: line(frame)?, cycles: spot.figures.total, inclusive: spot.inclusive })
    };
    Listing {
        functions: functions.collect(),
        rows,
        total: measured.total,
        loops: measured.loops.iter().filter_map(place_loop).collect(),
        arrows: measured.waits.iter().flat_map(|wait| arrows(program, wait)).collect(),
        lines: measured.lines.iter().filter_map(line_cost).collect(),
        latencies: measured.kernels.iter().flat_map(|kernel| latencies(program, kernel)).collect(),
    }
}
