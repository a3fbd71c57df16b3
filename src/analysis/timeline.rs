//! One typical iteration of one workgroup as text, with a row for each wave.
//!
//! ```
//! let capture = sqtt::Capture::open(&["fixtures/gfx942"], &Default::default())?;
//! let report = capture.timeline(&sqtt::Selection::default())?;
//! for wave in &report.dispatches[0].found.kernels[0].waves {
//!     println!("SIMD {} slot {}: {}", wave.simd, wave.slot, wave.row);
//! }
//! # Ok::<(), sqtt::Error>(())
//! ```

use std::ops::Range;

use serde::Serialize;

use super::CycleClass::{self, *};
use super::Cycles;
use super::cycle_classes::ratio;
use super::describe::{Describe, View};
use super::findings::Kernel;
use super::measure::{EngineSample, Group, TimedWave, WaveFilter, kernel_sections, waves};
use super::summary::pass::{Found, analysis_by_workgroup};
use super::wording::{self, mean, number};
use crate::document::{Cell, Document, Tone};
use crate::lean::Order;
use crate::pipeline::Answer;
use crate::units::Cycle;

/// The character for each kind of time, what it stands for, its classes and its tone.
const SYMBOLS: &[(char, &str, &[CycleClass], Tone)] = &[
    ('M', "matrix", &[IssueMatrix, StallMatrix], Tone::Good),
    ('G', "vector memory", &[IssueVmem, StallVmem], Tone::Accent),
    ('L', "LDS", &[IssueLds, StallLds], Tone::Plain),
    ('v', "VALU", &[IssueValu, StallValu], Tone::Plain),
    ('s', "scalar", &[IssueScalar, StallScalar], Tone::Plain),
    ('_', "wait for memory", &[WaitVmem, WaitSmem], Tone::Bad),
    ('-', "wait for LDS", &[WaitLds], Tone::Caution),
    ('?', "other wait", &[WaitOther], Tone::Caution),
    ('|', "barrier", &[Barrier], Tone::Muted),
    ('.', "nop or idle", &[Nop, Idle], Tone::Muted),
    ('~', "launch or exit", &[Launch, Exit], Tone::Muted),
];
/// Matrix and vector-memory instructions issue briefly but define a wave's phases, so their cycles
/// weigh this much more when a column is given its character.
const PHASE_SYMBOLS: usize = 2;
const PHASE_WEIGHT: u64 = 4;

/// With the labels, this many fill a line of 100 characters.
const COLUMNS: u16 = 84;

/// What to show.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[non_exhaustive]
pub struct Options {
    /// How many columns the time is divided into [default: 84]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub width: Option<u16>,

    /// Which waves and iterations count.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub filter: WaveFilter,
}

/// The timelines of one dispatch.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Timelines {
    /// The kernels that have selected waves, longest first.
    pub kernels: Vec<KernelTimeline>,
}

/// What the waves of one workgroup did during a stretch of time.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct KernelTimeline {
    /// The kernel's symbol, if its code is known.
    pub name: Option<String>,
    /// The header of its main loop. If null, the stretch is the workgroup's whole life.
    #[serde(rename = "loop")]
    pub in_loop: Option<u64>,
    /// The first and the last of that loop's iterations that are shown, numbered from 0.
    pub iterations: Option<[usize; 2]>,
    /// The shader engine that ran the workgroup.
    pub engine: u32,
    /// When the stretch begins, on that engine's clock.
    pub begin: Cycle,
    /// The stretch's length.
    pub cycles: u64,
    /// The workgroup's selected waves, by SIMD and slot.
    pub waves: Vec<TimelineRow>,
}

/// One wave of a timeline.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TimelineRow {
    /// Its SIMD.
    pub simd: u8,
    /// Its slot.
    pub slot: u8,
    /// Its number in that slot.
    pub wave: u32,
    /// A character for each equal part of the stretch, or a space where the wave did not run.
    pub row: String,
}

/// A stretch that could be shown.
struct Candidate<'g> {
    group: &'g Group,
    iterations: Option<[usize; 2]>,
    time: Range<Cycle>,
}

analysis_by_workgroup!(EngineSample => Timelines, Takes::WAVES);

impl Options {
    fn filter(&self) -> WaveFilter {
        self.filter.clone()
    }

    fn answer(&self, found: Found<'_, EngineSample>) -> Timelines {
        let kernels = found
            .summary
            .kernels
            .iter()
            .map(|whole| Kernel::new(&found.timer, whole, &found.collected));
        let columns = self.width.unwrap_or(COLUMNS).into();
        Timelines {
            kernels: kernels.filter_map(|kernel| KernelTimeline::new(&kernel, columns)).collect(),
        }
    }
}

impl Describe for Timelines {
    const NEEDS_CODE: bool = false;

    fn describe(Answer { coverage, found }: &Answer<Self>, document: &mut Document, view: &View) {
        kernel_sections(document, (coverage, view), &found.kernels, |document, kernel| {
            kernel.describe(document)
        });
    }
}

impl KernelTimeline {
    /// Shows the stretch of median length, in this many columns. None if no wave is selected.
    fn new(kernel: &Kernel<'_>, columns: usize) -> Option<Self> {
        let flow = kernel.timer.flow();
        let main = kernel.totals.main_loop(flow);
        let is_chosen = kernel.timer.filter.iterations.is_some();
        let mut all: Vec<_> =
            kernel.sample.iter().flat_map(|group| candidates(group, main, is_chosen)).collect();
        all.order_by_key(|candidate| candidate.time.end - candidate.time.start);
        let Candidate { group, iterations, time } = all.get(all.len() / 2)?;

        let mut members: Vec<_> =
            group.members.iter().filter(|member| member.data.is_selected()).collect();
        members.order_by_key(|member| member.location);
        let cycles = (time.end - time.start).max(1) as u64;
        let columns = columns.clamp(1, cycles.try_into().unwrap_or(usize::MAX));
        let rows = members.iter().map(|member| TimelineRow {
            simd: member.location.simd,
            slot: member.location.slot,
            wave: member.data.number,
            row: row_of(&member.data, time, columns),
        });
        Some(Self {
            name: kernel.whole.profile.name.clone(),
            in_loop: main.map(|number| kernel.address(flow.loops[number].header)),
            iterations: *iterations,
            engine: members.first()?.data.engine,
            begin: time.start,
            cycles,
            waves: rows.collect(),
        })
    }

    fn describe(&self, document: &mut Document) {
        let what = match (self.in_loop, self.iterations) {
            (Some(at), Some([first, last])) if first == last => {
                format!("iteration {first} of the loop at {at:#x}")
            }
            (Some(at), Some([first, last])) => {
                format!("iterations {first} to {last} of the loop at {at:#x}")
            }
            _ => "one workgroup from launch to end".into(),
        };
        let (name, cycles) = (wording::kernel_name(self.name.as_deref()), number(self.cycles));
        document.heading(&format!("{name}: {what}, {cycles} cycles"));
        let columns = self.waves.first().map_or(1, |wave| wave.row.chars().count() as u64);
        let each = mean(ratio(self.cycles, columns));
        let title = format!(
            "  SIMD  slot  {each} cycles in a column, from cycle {} of shader engine {}",
            self.begin, self.engine
        );
        let rows = self.waves.iter().map(|TimelineRow { simd, slot, row, .. }| {
            let runs = row.trim_end().as_bytes().chunk_by(|a, b| a == b).map(|run| {
                let tone = SYMBOLS.iter().find(|symbol| symbol.0 == char::from(run[0]));
                Cell::new(tone.map_or(Tone::Plain, |symbol| symbol.3), String::from_utf8_lossy(run))
            });
            std::iter::once(format!("  {simd:4}  {slot:4}  ").into()).chain(runs).collect()
        });
        document
            .listing(std::iter::once(vec![Cell::new(Tone::Muted, title)]).chain(rows).collect());
        let shown = SYMBOLS
            .iter()
            .filter(|symbol| self.waves.iter().any(|wave| wave.row.contains(symbol.0)));
        let legend: Vec<_> = shown.map(|(symbol, name, ..)| format!("{symbol}={name}")).collect();
        document.note(&legend.join(", "));
    }
}

/// The steady iterations of a workgroup's first selected wave, or all that `is_chosen` together.
fn candidates(group: &Group, main: Option<usize>, is_chosen: bool) -> Vec<Candidate<'_>> {
    let Some(wave) = waves(group).find(|wave| wave.is_selected()) else { return Vec::new() };
    let Some(main) = main else {
        let (begins, ends) =
            (waves(group).map(|wave| wave.begin), waves(group).map(|wave| wave.end));
        let time = begins.fold(wave.begin, Cycle::min)..ends.fold(wave.end, Cycle::max);
        return vec![Candidate { group, iterations: None, time }];
    };
    let passes = wave.passes.iter().filter(|pass| pass.of_loop == main).enumerate();
    let mut passes: Vec<_> =
        passes.filter(|(_, pass)| wave.selected.contains(&pass.steps.start)).collect();
    if !is_chosen && passes.iter().any(|(_, pass)| !pass.is_first && !pass.is_last) {
        passes.retain(|(_, pass)| !pass.is_first && !pass.is_last);
    }
    let stretches = passes.chunks(if is_chosen { usize::MAX } else { 1 }).map(|run| {
        let ((first, from), (last, to)) = (run[0], run[run.len() - 1]);
        let time = wave.time_of(from.steps.start)..wave.time_of(to.steps.end);
        Candidate { group, iterations: Some([first, last]), time }
    });
    stretches.collect()
}

fn row_of(wave: &TimedWave, time: &Range<Cycle>, columns: usize) -> String {
    let length = i128::from(time.end - time.start);
    let edge = |column: usize| time.start + (length * column as i128 / columns as i128) as Cycle;
    let character = |column: usize| {
        let (from, to) = (edge(column), edge(column + 1));
        let first = wave.steps.partition_point(|step| step.begin <= from).saturating_sub(1);
        let steps = (first..wave.steps.len()).take_while(|&index| wave.steps[index].begin < to);
        let mut cycles = Cycles::default();
        for (class, at) in steps
            .flat_map(|index| wave.phases(index))
            .chain([(Launch, wave.begin..wave.time_of(0))])
        {
            cycles[class] += (at.end.min(to) - at.start.max(from)).max(0) as u64;
        }
        let weights = SYMBOLS.iter().enumerate().map(|(position, &(symbol, _, classes, _))| {
            (
                cycles.of(classes).saturating_mul(if position < PHASE_SYMBOLS {
                    PHASE_WEIGHT
                } else {
                    1
                }),
                symbol,
            )
        });
        weights.fold((0, ' '), |best, next| if next.0 > best.0 { next } else { best }).1
    };
    (0..columns).map(character).collect()
}
