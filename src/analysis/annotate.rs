//! A listing with each instruction's costs and findings beside it.
//!
//! ```
//! let capture = sqtt::Capture::open(&["fixtures/gfx942"], &Default::default())?;
//! let report = capture.annotate(&sqtt::Selection::default())?;
//! for line in &report.dispatches[0].found.kernels[0].instructions {
//!     println!("{:8.1} {}", line.cycles, line.site.text);
//! }
//! # Ok::<(), sqtt::Error>(())
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use serde::Serialize;

use super::Site;
use super::cycle_classes::ratio;
use super::describe::{Describe, View, describe_longest, launch_groups_of};
use super::explain::{BothSamples, Explanation};
use super::findings::{Finding, Kernel};
use super::measure::{WaveFilter, kernel_sections, sample_note, waves};
use super::summary::pass::{Found, analysis_by_workgroup};
use super::wording::{self, mean, percent};
use crate::code::InstructionId;
use crate::diagnostic::counted;
use crate::document::{Cell, Document, Table, Tone, row};
use crate::isa::Class;
use crate::lean::Collect;
use crate::pipeline::{Answer, Report};

/// The parts of the critical path from which a line is marked as warm, and as hot.
const WARM: f64 = 0.01;
const HOT: f64 = 0.05;

/// What to list. The default is the main loop or, without one, all that ran.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[non_exhaustive]
pub struct Options {
    /// List these addresses, such as 0x2200-0x2300 [default: the main loop]
    #[cfg_attr(feature = "cli", arg(long, value_name = "FIRST-LAST", value_parser = super::measure::parse_range::<u64>))]
    pub range: Option<RangeInclusive<u64>>,

    /// List the whole kernel
    #[cfg_attr(feature = "cli", arg(long, conflicts_with = "range"))]
    pub whole: bool,

    /// Print only the whole kernel's assembly, with labels, to edit for `whatif --with`
    #[cfg_attr(feature = "cli", arg(long, conflicts_with = "range"))]
    pub plain: bool,

    /// Which waves and iterations count.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub filter: WaveFilter,
}

/// The listings of one dispatch.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Listings {
    /// The kernels that have selected waves, longest first.
    pub kernels: Vec<KernelListing>,
    #[serde(skip)]
    is_plain: bool,
}

/// The annotated listing of one kernel.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct KernelListing {
    /// The kernel's symbol, if its code is known.
    pub name: Option<String>,
    /// The header of the innermost loop that holds all listed instructions that ran. Cycles are
    /// per iteration of that loop, or per wave if this is null.
    #[serde(rename = "loop")]
    pub in_loop: Option<u64>,
    /// The iterations or the waves that the figures rest on.
    pub passes: u64,
    /// The instructions, by rising address.
    pub instructions: Vec<AnnotatedInstruction>,
    /// The kernel's findings, best first.
    pub findings: Vec<Finding>,
    #[serde(skip)]
    sample_note: Option<String>,
}

/// One line of a listing.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct AnnotatedInstruction {
    /// Which instruction.
    #[serde(flatten)]
    pub site: Site,
    /// Its executions.
    pub hits: u64,
    /// The cycles that it owns in each iteration or wave.
    pub cycles: f64,
    /// Its part of the critical path, from 0 to 1.
    pub path_share: f64,
    /// For a branch that ran, the part of its executions in which it was taken.
    pub taken: Option<f64>,
    /// For a direct branch, the address that it goes to.
    pub target: Option<u64>,
    /// For a wait that blocked, the instruction that it waited for longest.
    pub blocks_on: Option<Site>,
    /// The positions in `findings` of those that concern it.
    pub findings: Vec<usize>,
}

analysis_by_workgroup!(BothSamples => Listings, Takes::WAVES);

impl Options {
    fn filter(&self) -> WaveFilter {
        self.filter.clone()
    }

    fn answer(&self, found: Found<'_, BothSamples>) -> Listings {
        let range = if self.whole || self.plain { Some(0..=u64::MAX) } else { self.range.clone() };
        let (sample, for_model) = &found.collected;
        let kernels =
            found.summary.kernels.iter().map(|whole| Kernel::new(&found.timer, whole, sample));
        let listing = |kernel: Kernel<'_>| {
            // Findings are about all waves and iterations.
            let has_findings = !self.plain && self.filter == WaveFilter::default();
            let findings = has_findings.then(|| Explanation::new(&kernel, for_model).findings);
            KernelListing::new(&kernel, findings.unwrap_or_default(), range.as_ref())
        };
        let kernels = kernels.filter(Kernel::has_code).map(listing).collect();
        Listings { kernels, is_plain: self.plain }
    }
}

impl Describe for Listings {
    fn describe(Answer { coverage, found }: &Answer<Self>, document: &mut Document, view: &View) {
        kernel_sections(document, (coverage, view), &found.kernels, |document, kernel| {
            kernel.describe(document)
        });
    }

    /// Plain assembly is that of the kernel that is listed first, with nothing around it.
    fn describe_all(report: &Report<Self>, document: &mut Document, view: &View) {
        let groups = launch_groups_of(report);
        let mut medians = groups.iter().map(|group| &report.dispatches[group.median().position]);
        match medians.find(|one| one.found.is_plain && !one.found.kernels.is_empty()) {
            Some(longest) => document.listing(longest.found.kernels[0].assembly()),
            None => describe_longest(report, &groups, document, view),
        }
    }
}

impl KernelListing {
    /// Lists `addresses`, or else the main loop, or else all that ran.
    fn new(
        kernel: &Kernel<'_>,
        findings: Vec<Finding>,
        addresses: Option<&RangeInclusive<u64>>,
    ) -> Self {
        let (program, flow, totals) = (kernel.program, kernel.timer.flow(), &kernel.totals);
        let ran: Vec<InstructionId> = match (addresses, totals.main_loop(flow)) {
            (None, Some(main)) => totals.body(flow, main).map(|row| row.0).collect(),
            _ => kernel.executed(|id, _| {
                addresses.is_none_or(|range| range.contains(&kernel.address(id)))
            }),
        };
        let is_around =
            |number: &usize| ran.iter().all(|&id| flow.around(id).any(|n| n == *number));
        let mut around = ran.first().into_iter().flat_map(|&first| flow.around(first));
        let of_loop =
            around.find(|number| totals.iterations(*number).is_some() && is_around(number));
        let passes =
            of_loop.and_then(|n| totals.iterations(n)).map_or(totals.waves, |all| all.count());

        // What never ran is listed too, so that branches can be followed.
        let mut functions: Vec<_> = ran.iter().map(|&id| program.function_of(id)).collect();
        functions.dedup_by_key(|function| function.start);
        let is_listed = |id: &InstructionId| match addresses {
            Some(range) => range.contains(&kernel.address(*id)),
            None => ran.first() <= Some(id) && Some(id) <= ran.last(),
        };
        let blocking = blocking_operations(kernel);
        let mut marks: BTreeMap<u64, Vec<usize>> = BTreeMap::new();
        for (position, finding) in findings.iter().enumerate() {
            finding.addresses.iter().for_each(|&at| marks.entry(at).or_default().push(position));
        }
        let is_unfiltered = kernel.timer.filter == WaveFilter::default();
        let annotate = |id: InstructionId| {
            let row = totals.instructions.get(id).copied().unwrap_or_default();
            let is_branch = program[id].facts.class == Class::Branch;
            AnnotatedInstruction {
                site: kernel.site(id),
                hits: row.hits,
                cycles: ratio(row.cycles.total(), passes),
                path_share: kernel.path_share(kernel.on_path(id).total()),
                taken: (is_branch && row.hits > 0).then(|| ratio(row.taken, row.hits)),
                target: program.target(id).map(|target| kernel.address(target)),
                blocks_on: blocking.get(&id).map(|&operation| kernel.site(operation)),
                findings: marks.get(&kernel.address(id)).cloned().unwrap_or_default(),
            }
        };
        Self {
            name: kernel.whole.profile.name.clone(),
            in_loop: of_loop.map(|number| kernel.address(flow.loops[number].header)),
            passes,
            instructions: functions
                .iter()
                .flat_map(|f| f.ids())
                .filter(is_listed)
                .map(annotate)
                .collect(),
            findings,
            sample_note: sample_note(totals.waves, kernel.whole.profile.waves)
                .filter(|_| is_unfiltered),
        }
    }

    fn assembly(&self) -> Vec<Vec<Cell>> {
        let targets: BTreeSet<u64> =
            self.instructions.iter().filter_map(|line| line.target).into_set();
        let mut lines =
            vec![row![format!("// {}", self.name.as_deref().unwrap_or("unnamed kernel"))]];
        for AnnotatedInstruction { site, target, .. } in &self.instructions {
            lines.extend(
                targets.contains(&site.address).then(|| row![format!("L_{:x}:", site.address)]),
            );
            let text = match target.zip(site.text.trim_end().rsplit_once(' ')) {
                Some((target, (branch, _))) => format!("{branch} L_{target:x}"),
                None => site.text.clone(),
            };
            let comment =
                format!("// {:#x} {}", site.address, wording::source(site.source.as_deref()));
            lines.push(row![format!("    {text:60} "), Cell::new(Tone::Muted, comment.trim_end())]);
        }
        lines
    }

    fn describe(&self, document: &mut Document) {
        let name = wording::kernel_name(self.name.as_deref());
        let cycles = mean(self.instructions.iter().map(|line| line.cycles).sum());
        let title = match self.in_loop {
            _ if self.instructions.is_empty() => format!("{name}: no instruction to list"),
            Some(header) => format!(
                "{name}, loop at {header:#x}: these lines take {cycles} cycles per iteration, over {}",
                counted(self.passes, "iteration")
            ),
            None => {
                format!(
                    "{name}: these lines take {cycles} cycles per wave, over {}",
                    counted(self.passes, "wave")
                )
            }
        };
        document.heading(&title);
        let is_marked = |position: &usize| {
            self.instructions.iter().any(|line| line.findings.contains(position))
        };
        for position in (0..self.findings.len()).filter(is_marked) {
            let finding = &self.findings[position];
            let text = format!("{} [{}]: {}", finding.title, finding.cause, finding.worth());
            document.item(position + 1, &text);
        }

        let mut table = Table::new("<|>cycles|>path|>address|<instruction");
        let mut source = None;
        for line in &self.instructions {
            if line.site.source.is_some()
                && source.replace(&line.site.source) != Some(&line.site.source)
            {
                let text = format!("; {}", wording::source(line.site.source.as_deref()));
                table.push(row!["", "", "", "", Cell::new(Tone::Muted, text)]);
            }
            table.push(line.cells());
        }
        document.gap().table(table);
        self.sample_note.iter().for_each(|note| document.note(note));
    }
}

impl AnnotatedInstruction {
    fn cells(&self) -> Vec<Cell> {
        let style = match self.path_share {
            _ if self.hits == 0 => Tone::Muted,
            HOT.. => Tone::Bad,
            WARM.. => Tone::Caution,
            _ => Tone::Plain,
        };
        let marks: Vec<_> =
            self.findings.iter().map(|position| (position + 1).to_string()).collect();
        let mut text = self.site.text.clone();
        text.extend(self.target.map(|target| format!("  → {target:#x}")));
        text.extend(self.taken.map(|taken| format!(", taken {}", percent(taken))));
        text.extend(self.blocks_on.as_ref().map(|operation| {
            format!("  ← {:#x} {}", operation.address, crate::isa::mnemonic_of(&operation.text))
        }));
        let figure =
            |text: String| Cell::new(style, if self.hits > 0 { text } else { String::new() });
        row![
            Cell::new(Tone::Strong, marks.join(",")),
            figure(mean(self.cycles)),
            figure(percent(self.path_share)),
            Cell::new(Tone::Muted, wording::address(self.site.address)),
            Cell::new(style, text),
        ]
    }
}

/// By wait, the operation on which it blocked for the most cycles.
fn blocking_operations(kernel: &Kernel<'_>) -> BTreeMap<InstructionId, InstructionId> {
    let mut cycles: BTreeMap<InstructionId, BTreeMap<InstructionId, u64>> = BTreeMap::new();
    for wave in kernel.sample.iter().flat_map(waves) {
        for retirement in
            wave.retirements.iter().filter(|found| wave.selected.contains(&found.wait))
        {
            let (wait, last) = (&wave.steps[retirement.wait], &wave.steps[retirement.last]);
            if let Some((id, operation)) = wait.id.zip(last.id).filter(|_| wait.blocked()) {
                *cycles.entry(id).or_default().entry(operation).or_default() +=
                    u64::from(wait.busy);
            }
        }
    }
    let longest = |(id, by_operation): (_, BTreeMap<_, u64>)| {
        Some((id, by_operation.into_iter().max_by_key(|row| row.1)?.0))
    };
    cycles.into_iter().filter_map(longest).into_map()
}
