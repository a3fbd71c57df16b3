//! What changed between two profiles of a kernel.

use serde::Serialize;

use super::alignment::{Pair, align_instructions, align_loops};
use super::noise::{Change, Noise};
use crate::analysis::cycle_classes::{CycleClass, Cycles, ratio};
use crate::analysis::loop_profile::{LoopProfile, main_loop};
use crate::analysis::{InstructionProfile, Profile, Site, Spread};
use crate::lean::Order;

/// The cycles of one class, per wave or per iteration.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct ClassChange {
    /// The class.
    pub class: CycleClass,
    /// Its cycles before.
    pub before: f64,
    /// Its cycles after.
    pub after: f64,
}

/// One instruction of one version.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct InstructionCost {
    /// Which.
    #[serde(flatten)]
    pub site: Site,
    /// Its cycles per iteration of its loop, or else per wave.
    pub cycles: f64,
}

/// An instruction whose cost changed.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct InstructionChange {
    /// Null if it is new, or was too cheap for a baseline to keep.
    pub before: Option<InstructionCost>,
    /// Null if it is gone, or is too cheap for a baseline to keep.
    pub after: Option<InstructionCost>,
    /// The cycles after less those before. Positive is slower.
    pub change: f64,
}

/// One loop in both versions of a kernel, or in one.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct LoopDiff {
    /// Whether it is the main loop of either version.
    pub is_main: bool,
    /// Null if it is new.
    pub before: Option<LoopProfile>,
    /// Null if it is gone.
    pub after: Option<LoopProfile>,
    /// Null unless it is in both.
    pub cycles_per_iteration: Option<Change>,
    /// The classes that changed, per iteration, largest change first.
    pub classes: Vec<ClassChange>,
    /// Its instructions that changed, apart from those of inner loops, largest change first.
    pub instructions: Vec<InstructionChange>,
    /// The rest of those instructions.
    #[serde(skip)]
    pub unchanged: Vec<InstructionChange>,
}

/// What a run shows of how its workgroups vary.
#[derive(Clone, Copy, Debug)]
pub struct WorkgroupNoise {
    /// The noise of a workgroup's time, from the waves on all units.
    pub of_all: Option<Noise>,
    /// Whether the traced waves are of several workgroups. One workgroup's waves move together.
    pub traced_several: bool,
}

impl WorkgroupNoise {
    /// The noise of a figure that has this spread over the traced waves.
    pub fn with(self, traced: Option<Spread>) -> Option<Noise> {
        let traced = traced.filter(|_| self.traced_several);
        Noise::larger(self.of_all, traced.as_ref().and_then(Noise::between_workgroups))
    }
}

/// What changed in one kernel.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Comparison {
    /// The mean lifetime of the waves that finished. Null unless both sides have some.
    pub wave_time: Option<Change>,
    /// The classes that changed, per wave, largest change first.
    pub classes: Vec<ClassChange>,
    /// Its loops: the main one, and then the costliest.
    pub loops: Vec<LoopDiff>,
    /// The instructions that changed and are in no loop that both have, largest change first.
    pub instructions: Vec<InstructionChange>,
    /// The rest of the instructions outside those loops.
    #[serde(skip)]
    pub unchanged: Vec<InstructionChange>,
    /// Whether only one side has the code, so that no class, loop or instruction is compared.
    #[serde(skip)]
    pub(crate) lacks_code: bool,
}

impl Comparison {
    /// Compares a kernel's profiles from before and after. Without traced waves on both sides
    /// there is nothing to compare.
    pub(crate) fn new(kernels: [&Profile; 2], noises: [WorkgroupNoise; 2]) -> Self {
        if kernels.iter().any(|kernel| kernel.waves == 0) {
            return Self::default();
        }
        let lacks_code = kernels[0].instructions.is_empty() != kernels[1].instructions.is_empty();
        let mut loops: Vec<_> = (if lacks_code { Vec::new() } else { align_loops(kernels) })
            .into_iter()
            .map(|pair| LoopDiff::new(kernels, pair, noises))
            .collect();
        let share = |l: &LoopDiff| l.sides().iter().flatten().map(|side| side.share).sum::<f64>();
        loops.order_by(|a, b| b.is_main.cmp(&a.is_main).then(share(b).total_cmp(&share(a))));

        let rest = [0, 1].map(|side| {
            let paired = loops.iter().filter(|l| l.cycles_per_iteration.is_some());
            let headers: Vec<_> = paired.map(|l| l.sides()[side].map(|l| l.header)).collect();
            kernels[side]
                .instructions
                .iter()
                .filter(|row| !headers.contains(&row.in_loop))
                .collect()
        });
        let (waves, times) = (kernels.map(|k| k.waves), kernels.map(|k| k.wave_time));
        let (mut instructions, mut unchanged) =
            instructions(kernels, rest, kernels.map(|k| k.addresses), waves);
        let mut classes = classes(kernels.map(|kernel| &kernel.cycles), waves);
        // Only the code tells what a wait is for, so the classes would differ too.
        if lacks_code {
            unchanged.splice(..0, instructions.drain(..));
            classes.clear();
        }
        Self {
            wave_time: times[0].zip(times[1]).and_then(|(b, a)| {
                Change::new([b.mean, a.mean], [0, 1].map(|s| noises[s].with(times[s])))
            }),
            classes,
            lacks_code,
            instructions,
            unchanged,
            loops,
        }
    }

    /// The cycles per iteration of the main loop. There are two if it is another than before.
    pub fn main_loops(&self) -> impl Iterator<Item = Change> {
        self.loops.iter().filter(|l| l.is_main).filter_map(|l| l.cycles_per_iteration)
    }
}

impl LoopDiff {
    fn new(
        kernels: [&Profile; 2],
        pair: Pair<'_, LoopProfile>,
        noises: [WorkgroupNoise; 2],
    ) -> Self {
        let is_main =
            |side: usize| pair[side].is_some() && pair[side] == main_loop(&kernels[side].loops);
        let mut diff = Self {
            is_main: is_main(0) || is_main(1),
            before: pair[0].cloned(),
            after: pair[1].cloned(),
            cycles_per_iteration: None,
            classes: Vec::new(),
            instructions: Vec::new(),
            unchanged: Vec::new(),
        };
        let [Some(before), Some(after)] = pair else { return diff };
        let loops = [before, after];
        let bodies = [0, 1].map(|side| {
            let rows = kernels[side].instructions.iter();
            rows.filter(|row| row.in_loop == Some(loops[side].header)).collect()
        });
        let iterations = loops.map(|l| l.iterations);
        diff.cycles_per_iteration = Change::new(
            loops.map(|l| l.cycles_per_iteration),
            [0, 1].map(|s| noises[s].with(loops[s].spread)),
        );
        diff.classes = classes(loops.map(|l| &l.cycles), iterations);
        (diff.instructions, diff.unchanged) =
            instructions(kernels, bodies, loops.map(|l| l.addresses), iterations);
        diff
    }

    /// Before and after.
    pub fn sides(&self) -> [Option<&LoopProfile>; 2] {
        [self.before.as_ref(), self.after.as_ref()]
    }
}

fn classes(cycles: [&Cycles; 2], counts: [u64; 2]) -> Vec<ClassChange> {
    let change = |&class: &CycleClass| {
        let [before, after] = [0, 1].map(|side| ratio(cycles[side][class], counts[side]));
        (before != after).then_some(ClassChange { class, before, after })
    };
    let mut changes: Vec<_> = CycleClass::ALL.iter().filter_map(change).collect();
    changes.order_by(|a, b| (b.after - b.before).abs().total_cmp(&(a.after - a.before).abs()));
    changes
}

/// The changes among `rows`, which span `addresses`, in cycles per `counts`, and the other rows.
fn instructions(
    kernels: [&Profile; 2],
    rows: [Vec<&InstructionProfile>; 2],
    addresses: [[u64; 2]; 2],
    counts: [u64; 2],
) -> (Vec<InstructionChange>, Vec<InstructionChange>) {
    let mut unchanged = Vec::new();
    let are_whole = kernels.iter().all(|kernel| kernel.instructions_omitted == 0);
    let unseen = [0, 1].map(|side| ratio(kernels[side].costliest_omitted(), counts[side]));
    let change = |pair: Pair<'_, InstructionProfile>| {
        let cycles = [0, 1].map(|s| pair[s].map_or(0.0, |row| ratio(row.cycles, counts[s])));
        let change = cycles[1] - cycles[0];
        // What a baseline lacks may have cost something, so only a far greater cost is a change.
        let doubt =
            (0..2).find(|&side| pair[side].is_none()).map_or(0.0, |side| 2.0 * unseen[side]);
        let [before, after] = [0, 1].map(|side| {
            pair[side].map(|row| InstructionCost { site: row.site.clone(), cycles: cycles[side] })
        });
        let row = InstructionChange { before, after, change };
        if change.abs() > doubt {
            return Some(row);
        }
        unchanged.push(row);
        None
    };
    let pairs = align_instructions(rows, addresses, are_whole);
    let mut changes: Vec<_> = pairs.into_iter().filter_map(change).collect();
    changes.order_by(|a, b| b.change.abs().total_cmp(&a.change.abs()));
    (changes, unchanged)
}
