//! What a kernel's workgroups were waiting for: the critical path by class, instruction and line.
//!
//! ```
//! let capture = sqtt::Capture::open(&["fixtures/gfx942"], &Default::default())?;
//! let report = capture.critical(&sqtt::Selection::default())?;
//! let kernel = &report.dispatches[0].found.kernels[0];
//! assert_eq!(kernel.cycles.total(), kernel.path_cycles);
//! # Ok::<(), sqtt::Error>(())
//! ```

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::cycle_classes::ratio;
use super::describe::{Describe, View};
use super::distribution::Percentiles;
use super::measure::{
    ByWorkgroup, ExecutionSums, PathSums, WaveFilter, WaveTimer, kernel_heading, kernel_sections,
    percentiles,
};
use super::site::source_line;
use super::summary::pass::{Found, analysis_by_workgroup};
use super::wording::{self, class_name, per, percent_of};
use super::{Cycles, Site};
use crate::diagnostic::counted;
use crate::document::{Cell, Document, Table, Tone, row};
use crate::lean::Order;
use crate::pipeline::Answer;

const SHOWN_ROWS: usize = 6;

/// Which waves and iterations to measure.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[non_exhaustive]
pub struct Options {
    /// Which waves and iterations count.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub filter: WaveFilter,
}

/// The critical paths of one dispatch.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct CriticalPaths {
    /// The kernels that have selected waves, longest first.
    pub kernels: Vec<KernelPath>,
}

/// The critical paths of one kernel's workgroups, summed.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct KernelPath {
    /// The kernel's symbol, if its code is known.
    pub name: Option<String>,
    /// Its workgroups that were traced.
    pub workgroups: u64,
    /// The usual number of traced waves in one.
    pub waves_per_workgroup: u64,
    /// The cycles from each workgroup's first launch to its last end, or the selected part.
    pub workgroup_time: Option<Percentiles>,
    /// Whether only some waves or iterations count.
    pub is_filtered: bool,
    /// The sum of those times.
    pub path_cycles: u64,
    /// `path_cycles` by class.
    pub cycles: Cycles,
    /// For comparison, the sum of the waves' lifetimes.
    pub wave_cycles: u64,
    /// `wave_cycles` by class.
    pub wave_cycles_by_class: Cycles,
    /// The instructions on the path, costliest first.
    pub instructions: Vec<PathInstruction>,
    /// The source lines on the path, costliest first.
    pub sources: Vec<PathSource>,
}

/// An instruction on the critical path.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct PathInstruction {
    /// Which.
    #[serde(flatten)]
    pub site: Site,
    /// Its cycles on the path.
    pub cycles: u64,
    /// Its cycles in all waves.
    pub wave_cycles: u64,
}

/// A source line on the critical path.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct PathSource {
    /// The innermost line, as `path:line`.
    pub source: String,
    /// The cycles of its instructions on the path.
    pub cycles: u64,
    /// Their cycles in all waves.
    pub wave_cycles: u64,
}

analysis_by_workgroup!(ByWorkgroup<(PathSums, ExecutionSums)> => CriticalPaths, Takes::WAVES);

impl Options {
    fn filter(&self) -> WaveFilter {
        self.filter.clone()
    }

    fn answer(&self, found: Found<'_, ByWorkgroup<(PathSums, ExecutionSums)>>) -> CriticalPaths {
        let kernels = found.kernels().map(|(kernel, (path, totals))| {
            KernelPath::new(&found.timer, kernel.profile.name.clone(), path, totals)
        });
        CriticalPaths { kernels: kernels.collect() }
    }
}

impl Describe for CriticalPaths {
    const NEEDS_CODE: bool = false;

    fn describe(Answer { coverage, found }: &Answer<Self>, document: &mut Document, view: &View) {
        kernel_sections(document, (coverage, view), &found.kernels, |document, kernel| {
            kernel_heading(document, kernel.name.as_deref(), found.kernels.len());
            kernel.describe(document, view.most(SHOWN_ROWS));
        });
    }
}

impl KernelPath {
    fn new(
        timer: &WaveTimer<'_>,
        name: Option<String>,
        path: &PathSums,
        totals: &ExecutionSums,
    ) -> Self {
        let program = timer.program;
        let (mut instructions, mut sources) = (Vec::new(), BTreeMap::new());
        for (id, row) in totals.instructions.iter() {
            let cycles = path.instructions.get(id).map_or(0, Cycles::total);
            let wave_cycles = row.cycles.total();
            instructions.push(PathInstruction {
                site: Site::new(program, id),
                cycles,
                wave_cycles,
            });
            if let Some(source) = source_line(program, id) {
                let sums: &mut (u64, u64) = sources.entry(source).or_default();
                *sums = (sums.0 + cycles, sums.1 + wave_cycles);
            }
        }
        let source = |(source, (cycles, wave_cycles))| PathSource { source, cycles, wave_cycles };
        let mut sources: Vec<_> = sources.into_iter().map(source).collect();
        instructions.retain(|row| row.cycles > 0);
        instructions.order_by_key(|row| Reverse(row.cycles));
        sources.retain(|row| row.cycles > 0);
        sources.order_by_key(|row| Reverse(row.cycles));
        Self {
            name,
            workgroups: totals.workgroups,
            waves_per_workgroup: path.usual_size() as u64,
            workgroup_time: path.lengths.percentiles(),
            is_filtered: timer.filter != WaveFilter::default(),
            path_cycles: path.cycles.total(),
            cycles: path.cycles,
            wave_cycles: totals.cycles.total(),
            wave_cycles_by_class: totals.cycles,
            instructions,
            sources,
        }
    }

    fn describe(&self, document: &mut Document, most: usize) {
        let size = counted(self.waves_per_workgroup, "traced wave");
        document.fact(
            "Workgroups",
            Tone::Plain,
            &format!("{}, of {size} each", wording::number(self.workgroups)),
        );
        let part = if self.is_filtered { " (only the selected part)" } else { "" };
        if let Some(time) = &self.workgroup_time {
            document.fact("Each path", Tone::Plain, &format!("{}{part}", percentiles(time)));
        }

        let shares =
            |path, waves| [percent_of(path, self.path_cycles), percent_of(waves, self.wave_cycles)];
        let mut table = Table::new("<class|>per workgroup|>of the path|>of wave time|<");
        for (class, cycles) in self.cycles.ranked() {
            let [path, waves] = shares(cycles, self.wave_cycles_by_class[class]);
            let bar = Cell::new(Tone::Accent, wording::bar(ratio(cycles, self.path_cycles), 20));
            table.push(row![class_name(class), per(cycles, self.workgroups), path, waves, bar]);
        }
        document.gap().table(table);

        let mut table = Table::new(">of the path|>of wave time|>address|<instruction|<source");
        for PathInstruction { site, cycles, wave_cycles } in self.instructions.iter().take(most) {
            let [path, waves] = shares(*cycles, *wave_cycles);
            table.push([row![path, waves], wording::site_cells(site)].concat());
        }
        document.gap().table(table);
        document.left_out(self.instructions.len().saturating_sub(most) as u64, "instruction");

        let mut table = Table::new(">of the path|>of wave time|<source");
        for PathSource { source, cycles, wave_cycles } in self.sources.iter().take(most) {
            let [path, waves] = shares(*cycles, *wave_cycles);
            table.push(row![path, waves, wording::source(Some(source))]);
        }
        if !self.sources.is_empty() {
            document.gap().table(table);
            document.left_out(self.sources.len().saturating_sub(most) as u64, "source line");
        }
    }
}
