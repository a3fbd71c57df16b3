//! What each loop costs, ranked over all dispatches.
//!
//! ```
//! let capture = sqtt::Capture::open(&["fixtures/gfx942"], &Default::default())?;
//! let report = capture.loops(&sqtt::Selection::default())?;
//! let main = &report.loops[0].profile;
//! println!("{:.0} cycles for each iteration at {:#x}", main.cycles_per_iteration, main.header);
//! # Ok::<(), sqtt::Error>(())
//! ```

pub(crate) mod cover;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use self::cover::{LoopCover, LoopCycles};
use super::cycle_classes::ratio;
use super::describe::{Describe, View, dispatch_heading, launch_groups_of, shown_launches};
use super::launch_groups::LaunchGroup;
use super::loop_profile::LoopProfile;
use super::measure::percentiles;
use super::pass::Analysis;
use super::profile::{KernelProfiles, Profile};
use super::wording::{self, efficiency, mean, number, per, percent};
use crate::diagnostic::counted;
use crate::document::{Document, Tone};
use crate::error::Result;
use crate::lean::{Collect, Order};
use crate::model::Batch;
use crate::pipeline::{Answer, Coverage, Report, Takes, Trace};
use crate::units::Pc;

/// Which loops to find.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[non_exhaustive]
pub struct Options {
    /// Keep only this many of the costliest loops of all dispatches.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub top: Option<usize>,
}

impl Analysis for Options {
    type Shared<'t> = KernelProfiles<'t>;
    type Engine<'s> = LoopCover<'s>;
    type Partial = LoopCycles;
    type Answer = Loops;

    const TAKES: Takes = Takes::TOTALS;

    fn fit_to(&mut self, view: &View) {
        self.top = Some(view.most(SHOWN_LOOPS));
    }

    fn abridged(&self, whole: &Loops) -> Option<Loops> {
        Some(Loops { top: self.top, ..whole.clone() })
    }

    fn prepare<'t>(&self, trace: &'t Trace<'t>) -> Result<KernelProfiles<'t>> {
        Ok(KernelProfiles::new(trace))
    }

    fn begin<'s>(&self, profiles: &'s KernelProfiles<'_>, _: u32) -> LoopCover<'s> {
        LoopCover::new(&profiles.profiler)
    }

    fn add(&self, profiles: &KernelProfiles<'_>, cover: &mut LoopCover<'_>, batch: &Batch) {
        profiles.add(batch);
        cover.add(batch);
    }

    fn end(&self, cover: LoopCover<'_>) -> LoopCycles {
        cover.finish()
    }

    fn finish(
        &self,
        profiles: KernelProfiles<'_>,
        engines: Vec<LoopCycles>,
        _: &Coverage,
    ) -> Loops {
        let profiles = profiles.profiles();
        let rows = rows(profiles.iter().map(|kernel| (kernel.0, &kernel.1.profile)), &engines);
        let wave_cycles = profiles.iter().map(|kernel| kernel.1.profile.wave_cycles).sum();
        Loops { loop_count: rows.len() as u64, wave_cycles, rows, top: self.top }
    }
}

/// The costliest loops of some dispatches, by their part of the elapsed time. Each dispatch is given
/// by its position, with the launches that it stands for.
fn ranked(report: &Report<Loops>, dispatches: &BTreeMap<usize, usize>) -> Vec<LoopRow> {
    let mut ranked = Vec::new();
    for (&dispatch_index, &launches) in dispatches {
        let Answer { coverage, found } = &report.dispatches[dispatch_index];
        for row in &found.rows {
            let share = ratio(row.profile.wave_cycles, found.wave_cycles);
            let elapsed = coverage.elapsed_cycles.unwrap_or(0) as f64 * share * launches as f64;
            ranked.push((elapsed, LoopRow { dispatch_index, ..row.clone() }));
        }
    }
    ranked.order_by(|a, b| {
        b.0.total_cmp(&a.0).then(b.1.profile.wave_cycles.cmp(&a.1.profile.wave_cycles))
    });
    let top = report.dispatches.first().and_then(|answer| answer.found.top);
    ranked.into_iter().take(top.unwrap_or(usize::MAX)).map(|entry| entry.1).collect()
}

impl From<Report<Loops>> for LoopsReport {
    fn from(report: Report<Loops>) -> Self {
        let each = (0..report.dispatches.len()).map(|position| (position, 1)).into_map();
        Self { loops: ranked(&report, &each), report }
    }
}

/// The loops of a capture.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct LoopsReport {
    /// What they rest on.
    #[serde(flatten)]
    pub report: Report<Loops>,
    /// The loops that repeated, by their part of their dispatch's elapsed time, largest first.
    pub loops: Vec<LoopRow>,
}

/// The loops of one dispatch.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Loops {
    /// How many it has.
    pub loop_count: u64,
    /// The sum of the lifetimes of its traced waves.
    pub wave_cycles: u64,
    /// Its loops, costliest first. The JSON has them in one ranking with those of other dispatches.
    #[serde(skip)]
    pub rows: Vec<LoopRow>,
    #[serde(skip)]
    top: Option<usize>,
}

/// One loop of one kernel in one dispatch.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct LoopRow {
    /// The position of its dispatch in `dispatches`.
    pub dispatch_index: usize,
    /// Its kernel's symbol.
    pub kernel: Option<String>,
    /// Its figures.
    #[serde(flatten)]
    pub profile: LoopProfile,
    /// The cycles in which a SIMD had at least one wave in it, summed over SIMDs. Null with only
    /// totals.
    pub simd_cycles: Option<u64>,
    /// `matrix_cycles` over `simd_cycles`: how busy all waves keep the matrix unit, from 0 to 1.
    pub simd_matrix_efficiency: Option<f64>,
}

/// The loops of some kernels, each given with its entry, costliest first.
pub(crate) fn rows<'a>(
    kernels: impl Iterator<Item = (Option<Pc>, &'a Profile)>,
    engines: &[LoopCycles],
) -> Vec<LoopRow> {
    let mut rows = Vec::new();
    for (entry, kernel) in kernels {
        for profile in &kernel.loops {
            let covered = |engine: &LoopCycles| engine.get(&(entry, profile.pc())).copied();
            let simd_cycles = engines.iter().filter_map(covered).sum();
            let simd_cycles = profile.entries.and(Some(simd_cycles));
            rows.push(LoopRow {
                dispatch_index: 0,
                kernel: kernel.name.clone(),
                simd_cycles,
                simd_matrix_efficiency: profile
                    .matrix_cycles
                    .zip(simd_cycles)
                    .map(|(busy, all)| ratio(busy, all).min(1.0)),
                profile: profile.clone(),
            });
        }
    }
    rows.order_by_key(|row| Reverse(row.profile.wave_cycles));
    rows
}

impl Describe for Loops {
    fn describe(Answer { coverage, found }: &Answer<Self>, document: &mut Document, _: &View) {
        found.rows.iter().for_each(|row| describe(document, row, coverage.kernel_names.len() > 1));
    }

    fn describe_all(report: &Report<Self>, document: &mut Document, view: &View) {
        let groups = launch_groups_of(report);
        write(document, report, &shown_launches(&groups, usize::MAX, view.all).into_map(), view);
    }
}

const SHOWN_LOOPS: usize = 6;

fn write(
    document: &mut Document,
    report: &Report<Loops>,
    shown: &BTreeMap<usize, &LaunchGroup>,
    view: &View,
) {
    let stands_for = |group: &LaunchGroup| if view.all { 1 } else { group.launches.len() };
    let loops =
        ranked(report, &shown.iter().map(|(&at, &group)| (at, stands_for(group))).into_map());
    let count: usize = shown.keys().map(|&at| report.dispatches[at].found.rows.len()).sum();
    // Dispatches come in the order of their costliest loops.
    let mut dispatches: Vec<usize> = Vec::new();
    for row in &loops {
        if !dispatches.contains(&row.dispatch_index) {
            dispatches.push(row.dispatch_index);
        }
    }
    for index in dispatches {
        let coverage = &report.dispatches[index].coverage;
        dispatch_heading(document, coverage);
        shown[&index].describe(index).iter().for_each(|text| document.note(&format!("{text}.")));
        for row in loops.iter().filter(|row| row.dispatch_index == index) {
            describe(document, row, coverage.kernel_names.len() > 1);
        }
    }
    if count == 0 {
        let has_code = report.dispatches.iter().any(|answer| answer.coverage.stitched > 0);
        let has_only_totals =
            report.dispatches.iter().any(|answer| answer.coverage.has_only_totals());
        let text = match has_code {
            true if has_only_totals => {
                "No loop can be measured from these totals; loops may need waves."
            }
            true => "No traced wave repeated a loop.",
            false => "No loop can be found, since no instruction was matched to code.",
        };
        document.line(Tone::Plain, text);
    } else if count > loops.len() {
        document.gap().left_out((count - loops.len()) as u64, "cheaper loop");
    }
}

pub(crate) fn describe(document: &mut Document, row: &LoopRow, name_kernel: bool) {
    let LoopProfile { header, iterations, waves, entries, addresses: [low, high], .. } =
        row.profile;
    let profile = &row.profile;
    let mut title = format!("Loop at {header:#x}");
    title.extend(profile.parent.map(|parent| format!(", inside {parent:#x}")));
    title.extend(
        name_kernel.then(|| format!(" of {}", wording::kernel_name(row.kernel.as_deref()))),
    );
    title.extend(
        profile.source.as_deref().map(|line| format!(" ({})", wording::source(Some(line)))),
    );
    document.heading(&title);

    let mut text = format!("{} in it", percent(profile.share));
    if let Some((before, after)) = profile.prologue_share.zip(profile.epilogue_share) {
        text += &format!(", {} prologue, {} epilogue", percent(before), percent(after));
    }
    document.fact("Wave time", Tone::Plain, &text);
    let mut text = format!("{} in {}", number(iterations), counted(waves, "wave"));
    text += &match entries {
        None => format!(", {} each on average", per(iterations, waves)),
        Some(entries) if entries == waves => format!(", {} each", per(iterations, waves)),
        Some(entries) => {
            format!(", {} for each of {} entries", per(iterations, entries), number(entries))
        }
    };
    document.fact("Iterations", Tone::Plain, &text);

    let mut text = format!("{} per iteration", mean(profile.cycles_per_iteration));
    if let Some(spread) = profile.spread.filter(|_| waves > 1) {
        text += &format!(", {} between waves", wording::plus_minus(&spread));
    }
    let phases = [profile.first_iteration, profile.steady_iteration, profile.last_iteration];
    text.extend(entries.map(|_| format!("; {}", wording::phases(phases))));
    document.fact("Cycles", Tone::Plain, &text);
    profile
        .iteration
        .iter()
        .for_each(|each| document.fact("Each", Tone::Plain, &percentiles(each)));
    document.fact(
        "Spent on",
        Tone::Plain,
        &wording::largest_classes(&profile.cycles, iterations, 6),
    );

    let mut text = format!(
        "{} from {low:#x} to {high:#x}",
        wording::amount(per(profile.instructions, iterations), "instruction")
    );
    if profile.matrix_instructions > 0 {
        text += &format!(", {} of them matrix", per(profile.matrix_instructions, iterations));
        text.extend(profile.matrix_cycles.map(|n| format!(" ({} cycles)", per(n, iterations))));
    }
    document.fact("Body", Tone::Plain, &text);
    if profile.matrix_cycles != Some(0) {
        let text = match (profile.matrix_efficiency, row.simd_cycles) {
            (None, _) => {
                "efficiency unknown: an opcode has no nominal cycles for this GPU (see --gpu)"
                    .into()
            }
            (per_wave, None) => format!(
                "efficiency {} per wave; that of a SIMD needs the waves",
                efficiency(per_wave)
            ),
            (per_wave, Some(simd_cycles)) => format!(
                "efficiency {} per wave, {} per SIMD ({:.1} waves of a SIMD are in the loop at once)",
                efficiency(per_wave),
                efficiency(row.simd_matrix_efficiency),
                ratio(profile.wave_cycles, simd_cycles),
            ),
        };
        document.fact("Matrix", Tone::Plain, &text);
    }
}
