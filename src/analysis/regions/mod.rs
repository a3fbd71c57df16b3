//! The time in the scopes that `s_ttracedata` markers name.
//!
//! ```
//! let capture = sqtt::Capture::open(&["fixtures/gfx942"], &Default::default())?;
//! let report = capture.regions(&sqtt::Selection::default())?;
//! for region in report.dispatches[0].found.kernels.iter().flat_map(|kernel| &kernel.regions) {
//!     println!("{}: {} cycles", region.name, region.cycles);
//! }
//! # Ok::<(), sqtt::Error>(())
//! ```

pub(crate) mod sums;

use std::cmp::Reverse;

use serde::Serialize;

use self::sums::RegionSums;
use super::describe::{Describe, View};
use super::markers::Markers;
use super::pass::Analysis;
use super::scopes::ScopeTracker;
use super::wording::{self, mean, number, per, percent, percent_of};
use crate::diagnostic::counted;
use crate::document::{Cell, Document, Table, Tone, row};
use crate::error::Result;
use crate::lean::Order;
use crate::model::Batch;
use crate::pipeline::{Answer, Coverage, Trace};

pub use sums::{KernelRegions, Region};

const SHOWN_REGIONS: usize = 25;

/// Which regions to find.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[non_exhaustive]
pub struct Options {
    /// Keep only this many of the costliest regions of each kernel.
    #[cfg_attr(feature = "cli", arg(skip))]
    pub top: Option<usize>,
}

impl Analysis for Options {
    type Shared<'t> = Markers<'t>;
    type Engine<'s> = (ScopeTracker<'s>, RegionSums);
    type Partial = RegionSums;
    type Answer = Regions;

    fn fit_to(&mut self, view: &View) {
        self.top = Some(view.most(SHOWN_REGIONS));
    }

    fn abridged(&self, whole: &Regions) -> Option<Regions> {
        let (most, mut found) = (self.top?, whole.clone());
        found.kernels.iter_mut().for_each(|kernel| kernel.abridge(most));
        Some(found)
    }

    fn prepare<'t>(&self, trace: &'t Trace<'t>) -> Result<Markers<'t>> {
        Markers::of(trace)
    }

    fn begin<'s>(&self, markers: &'s Markers<'_>, engine: u32) -> Self::Engine<'s> {
        (markers.tracker(engine), RegionSums::default())
    }

    fn add(&self, _: &Markers<'_>, (tracker, sums): &mut Self::Engine<'_>, batch: &Batch) {
        tracker.add(&batch.records, |sender, marked| sums.add(sender, marked));
        sums.words += batch.records.shader_data.len() as u64;
    }

    fn end(&self, (tracker, mut sums): Self::Engine<'_>) -> RegionSums {
        tracker.finish(|sender, marked| sums.add(sender, marked));
        sums
    }

    fn finish(&self, markers: Markers<'_>, engines: Vec<RegionSums>, _: &Coverage) -> Regions {
        let mut sums = RegionSums::default();
        engines.into_iter().for_each(|engine| sums.merge(engine));
        let kernels = markers.trace.kernels();
        let mut kernels: Vec<_> =
            kernels.filter_map(|k| sums.of(k.entry?, k.symbol.clone(), &markers.table)).collect();
        kernels.order_by_key(|kernel| Reverse(kernel.wave_cycles));
        kernels.iter_mut().for_each(|kernel| kernel.abridge(self.top.unwrap_or(usize::MAX)));
        Regions { words: sums.words, kernels }
    }
}

/// The marker scopes of one dispatch.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Regions {
    /// The words that `s_ttracedata` sent, markers or not.
    pub words: u64,
    /// The selected kernels that sent markers, costliest first.
    pub kernels: Vec<KernelRegions>,
}

impl Describe for Regions {
    fn weight(&self) -> (u64, u64) {
        (self.kernels.first().map_or(0, |kernel| kernel.wave_cycles), 0)
    }

    fn describe(Answer { coverage, found }: &Answer<Self>, document: &mut Document, _: &View) {
        if found.kernels.is_empty() {
            let text = match found.words {
            0 => "No wave sent a marker. A kernel sends them with s_ttracedata, and names them in \
                  its .sqtt_funcmap section."
                .into(),
            words => format!(
                "s_ttracedata sent {}, but none is a marker of a selected kernel's wave whose \
                 launch is in the trace.",
                counted(words, "word")
            ),
        };
            document.remark(Tone::Plain, &text);
        }
        for kernel in &found.kernels {
            if coverage.kernel_names.len() > 1 {
                document.heading(&wording::kernel_name(kernel.name.as_deref()));
            }
            write_kernel(document, kernel);
        }
    }
}

pub(crate) fn write_kernel(document: &mut Document, kernel: &KernelRegions) {
    let KernelRegions { waves, wave_cycles, outside_cycles, .. } = *kernel;
    let each = per(wave_cycles, waves);
    let text = format!("{} sent markers, and ran for {each} cycles each.", counted(waves, "wave"));
    document.remark(Tone::Plain, &text);
    if !kernel.has_funcmap {
        let text = "The code has no .sqtt_funcmap, so these words may not be markers at all.";
        document.remark(Tone::Caution, text);
    }

    let mut table = Table::new(
        "<region|>share|>self|>times per wave|>cycles each|>min|>median|>90%|>max|>unclosed|<source",
    );
    for region in &kernel.regions {
        let Region { depth, count, cycles, self_cycles, spread, cut, .. } = *region;
        let timed = |text: String| if region.is_point { String::new() } else { text };
        let kind = if region.is_point { " (point)" } else { "" };
        let innermost = region.source.as_deref().and_then(|chain| chain.split(" -> ").next());
        table.push(row![
            wording::cut(&format!("{}{}{kind}", "  ".repeat(depth.min(12)), region.name), 48),
            timed(percent(region.share)),
            timed(percent_of(self_cycles, wave_cycles)),
            per(count, waves),
            timed(spread.map_or_else(|| per(cycles, count), |spread| mean(spread.mean))),
            spread.map(|spread| mean(spread.min)).unwrap_or_default(),
            region.percentiles.map(|lengths| number(lengths.median)).unwrap_or_default(),
            region.percentiles.map(|lengths| number(lengths.p90)).unwrap_or_default(),
            spread.map(|spread| mean(spread.max)).unwrap_or_default(),
            Cell::new(Tone::Caution, if cut > 0 { number(cut) } else { String::new() }),
            Cell::new(Tone::Muted, wording::source(innermost)),
        ]);
    }
    let outside = percent_of(outside_cycles, wave_cycles);
    table.push(row![Cell::new(Tone::Muted, "(in no scope)"), &outside, &outside]);
    document.gap().table(table);
    document.left_out(kernel.regions_omitted, "cheaper region");
    if kernel.markers_dropped > 0 {
        let dropped = counted(kernel.markers_dropped, "marker");
        document
            .note(&format!("There are too many different regions, so {dropped} did not count."));
    }
}
