//! Ranks instructions, or groups of them, by what they cost.

use std::cmp::Reverse;
use std::collections::HashMap;

use serde::Serialize;

use super::hidden::HiddenCycles;
use super::{Grouping, Options, Ranking};
use crate::analysis::cycle_classes::ratio;
use crate::analysis::measure::PathSums;
use crate::analysis::site::Site;
use crate::code::{InstructionId, Program, short_name};
use crate::control_flow::ControlFlow;
use crate::instruction_sums::{Cost, Costs, SampleCounts, Samples};
use crate::lean::Order;

/// What is known besides each instruction's hits and latency.
#[derive(Clone, Copy, Debug)]
pub enum Known<'a> {
    /// The waves, and so which cycles other work hides, and the critical paths if asked for.
    Waves(&'a HiddenCycles, Option<&'a PathSums>),
    /// The totals of stalls and idle cycles.
    Totals,
    /// Nothing.
    Latencies,
}

/// Cycles, summed over executions and waves. A figure that totals without waves lack is null.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Figures {
    /// Executions of instructions.
    pub hits: u64,
    /// `latency` and `idle`.
    pub total: u64,
    /// From the first attempt to issue until issued (gfx9) or executed (later).
    pub latency: u64,
    /// The part of `latency` in which it was held up.
    pub stall: Option<u64>,
    /// The gaps before it.
    pub idle: Option<u64>,
    /// The part of `total` that overlaps useful work on the same SIMD.
    pub hidden: Option<u64>,
    /// Its part of the SIMDs' time. A cycle in which several waves wait is shared among them.
    pub exposed: Option<u64>,
    /// Its cycles on the critical paths. Absent unless hotspots are ranked by that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub critical: Option<u64>,
    /// The PC samples, from all CUs. Absent if there are none.
    #[serde(skip_serializing_if = "SampleCounts::is_empty")]
    pub samples: SampleCounts,
}

impl Default for Figures {
    fn default() -> Self {
        let [stall, idle, hidden, exposed] = [Some(0); 4];
        Self {
            hits: 0,
            total: 0,
            latency: 0,
            stall,
            idle,
            hidden,
            exposed,
            critical: None,
            samples: SampleCounts::default(),
        }
    }
}

impl Figures {
    fn add(&mut self, other: &Self) {
        let add = |sum: &mut u64, more: u64| *sum = sum.saturating_add(more);
        add(&mut self.hits, other.hits);
        add(&mut self.total, other.total);
        add(&mut self.latency, other.latency);
        let add_known =
            |sum: &mut Option<u64>, more| *sum = sum.zip(more).map(|(a, b)| a.saturating_add(b));
        add_known(&mut self.stall, other.stall);
        add_known(&mut self.idle, other.idle);
        add_known(&mut self.hidden, other.hidden);
        add_known(&mut self.exposed, other.exposed);
        self.critical = other.critical.map(|more| more.saturating_add(self.critical.unwrap_or(0)));
        self.samples.add(&other.samples);
    }
}

/// An instruction, or a group of them.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Hotspot {
    /// Its text, mnemonic, `path:line`, function or addresses. Null for code without a line or name.
    pub name: Option<String>,
    /// Its own cost, without that of code that was inlined there.
    #[serde(flatten)]
    pub figures: Figures,
    /// `total` as a part of that of all instructions, from 0 to 1. Without a trace, its part of
    /// the samples.
    pub share: f64,
    /// `total` with that of the code that was inlined there.
    pub inclusive: u64,
    /// How often it ran: `hits` for an opcode, and else those of its most executed instruction.
    pub executions: u64,
    /// `total` over `executions`.
    pub per_execution: f64,
    /// Its instruction that ranks highest, inlined ones included.
    pub costliest: Site,
    /// That one among its neighbours, if asked for.
    pub listing: Vec<ListedInstruction>,
}

/// One line of a listing.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct ListedInstruction {
    /// Which.
    #[serde(flatten)]
    pub site: Site,
    /// Its cost.
    #[serde(flatten)]
    pub figures: Figures,
}

/// The hotspots of one dispatch.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Hotspots {
    /// What one hotspot is.
    pub by: Grouping,
    /// What they are ranked by.
    pub sort: Ranking,
    /// The cost of all matched instructions of the selected kernels.
    pub overall: Figures,
    /// Whether `hidden` is too low, because a wave outlasted more others than memory is kept for.
    pub hidden_is_partial: bool,
    /// Highest first.
    pub hotspots: Vec<Hotspot>,
    /// How many were left out.
    pub hotspots_omitted: u64,
}

struct Group {
    name: Option<String>,
    own: Figures,
    inclusive: u64,
    most_hits: u64,
    costliest: (u64, InstructionId),
}

impl Ranking {
    fn of(self, figures: &Figures, inclusive: u64) -> u64 {
        match self {
            Self::Total => figures.total,
            Self::Exposed => figures.exposed.unwrap_or(0),
            Self::Critical => figures.critical.unwrap_or(0),
            Self::Inclusive => inclusive,
            Self::Stall => figures.stall.unwrap_or(0),
            Self::Latency => figures.latency,
            Self::Idle => figures.idle.unwrap_or(0),
            Self::Hits => figures.hits,
            Self::Samples => figures.samples.count,
        }
    }
}

/// What tells a group from others of its name, and that name.
type GroupKey = (usize, Option<String>);

/// The groups that an instruction is in: its own, and then those that it was inlined into.
fn groups_of(
    program: &Program,
    id: InstructionId,
    by: Grouping,
    flow: &ControlFlow,
) -> Vec<GroupKey> {
    let frames = program[id].source().iter();
    let mut names: Vec<String> = match by {
        Grouping::Instruction => return vec![(id.index(), Some(program[id].text().into()))],
        Grouping::Block => {
            let block = &flow.blocks[flow.blocks.partition_point(|b| b.end <= id.index())];
            let [first, last] =
                [block.start, block.end - 1].map(|index| program.instructions()[index].address());
            return vec![(block.start, Some(format!("{first:#x}-{last:#x}")))];
        }
        Grouping::Opcode => vec![program[id].mnemonic().into()],
        Grouping::Source => frames.filter(|f| f.line.is_some()).map(ToString::to_string).collect(),
        Grouping::Function => {
            frames.filter_map(|f| f.function.as_deref().map(Into::into)).collect()
        }
    };
    if by == Grouping::Function && names.is_empty() {
        names.extend(program.symbol(id).map(Into::into));
    }
    let mut keys: Vec<GroupKey> = Vec::new();
    for key in names.into_iter().map(|name| (0, Some(name))) {
        if !keys.contains(&key) {
            keys.push(key);
        }
    }
    if keys.is_empty() { vec![(0, None)] } else { keys }
}

impl Hotspots {
    /// Groups and ranks the instructions of `program` that ran or were sampled.
    pub(crate) fn new(
        program: &Program,
        costs: &Costs,
        known: Known<'_>,
        samples: &Samples,
        &Options { by, sort, top, context }: &Options,
    ) -> Self {
        let most = top.unwrap_or(usize::MAX);
        let figures = |id| {
            let Cost { hits, latency, stall, idle } = costs[id];
            let total = latency.saturating_add(idle);
            let (hidden, exposed) = match known {
                Known::Waves(cycles, _) => {
                    let (hidden, exposed) = cycles.of(id);
                    (Some(hidden.min(total)), Some(exposed.min(total.saturating_sub(hidden))))
                }
                Known::Totals | Known::Latencies => (None, None),
            };
            let [stall, idle] =
                [stall, idle].map(|cycles| (!matches!(known, Known::Latencies)).then_some(cycles));
            let critical = match known {
                Known::Waves(_, Some(path)) => {
                    Some(path.instructions.get(id).map_or(0, |on_path| on_path.total()))
                }
                _ => None,
            };
            let samples = samples.of(id);
            Figures { hits, total, latency, stall, idle, hidden, exposed, critical, samples }
        };
        let is_only_sampled =
            !samples.overall.is_empty() && program.ids().all(|id| costs[id].hits == 0);
        let sort = match sort {
            _ if is_only_sampled => Ranking::Samples,
            Ranking::Samples if samples.overall.is_empty() => Ranking::Total,
            Ranking::Exposed | Ranking::Critical if !matches!(known, Known::Waves(..)) => {
                Ranking::Total
            }
            Ranking::Stall | Ranking::Idle if matches!(known, Known::Latencies) => Ranking::Total,
            asked => asked,
        };
        let flow = ControlFlow::new(program);
        let (mut overall, mut groups) = (Figures::default(), Vec::new());
        let mut numbers = HashMap::new();
        let rows = program.ids().map(|id| (id, figures(id)));
        for (id, cost) in rows.filter(|(_, cost)| cost.hits > 0 || !cost.samples.is_empty()) {
            overall.add(&cost);
            let rank = sort.of(&cost, cost.total);
            for (depth, key) in groups_of(program, id, by, &flow).into_iter().enumerate() {
                let number = *numbers.entry(key).or_insert_with_key(|(_, name)| {
                    let (name, own) = (name.clone(), Figures::default());
                    groups.push(Group {
                        name,
                        own,
                        inclusive: 0,
                        most_hits: 0,
                        costliest: (0, id),
                    });
                    groups.len() - 1
                });
                let group = &mut groups[number];
                if depth == 0 {
                    group.own.add(&cost);
                }
                group.inclusive = group.inclusive.saturating_add(cost.total);
                group.most_hits = group.most_hits.max(cost.hits);
                if rank > group.costliest.0 {
                    group.costliest = (rank, id);
                }
            }
        }
        groups.order_by_key(|group| Reverse(sort.of(&group.own, group.inclusive)));

        let listing = |id: InstructionId, reach: usize| {
            let function = &program.function_of(id).instructions;
            let first = id.index().saturating_sub(reach).max(function.start);
            let last = id.index().saturating_add(reach).min(function.end - 1);
            let line =
                |id| ListedInstruction { site: Site::new(program, id), figures: figures(id) };
            (first..=last).map(InstructionId::from_index).map(line).collect()
        };
        let hotspot = |Group { name, own, inclusive, most_hits, costliest: (_, id) }| {
            let executions = if by == Grouping::Opcode { own.hits } else { most_hits };
            Hotspot {
                name: name.map(|n| if by == Grouping::Function { short_name(&n) } else { n }),
                figures: own,
                share: match is_only_sampled {
                    true => ratio(own.samples.count, overall.samples.count),
                    false => ratio(own.total, overall.total),
                },
                inclusive,
                executions,
                per_execution: ratio(own.total, executions),
                costliest: Site::new(program, id),
                listing: context.map(|reach| listing(id, reach)).unwrap_or_default(),
            }
        };
        Self {
            by,
            sort,
            overall,
            hidden_is_partial: matches!(known, Known::Waves(hidden, _) if hidden.is_partial),
            hotspots_omitted: groups.len().saturating_sub(most) as u64,
            hotspots: groups.into_iter().take(most).map(hotspot).collect(),
        }
    }
}
