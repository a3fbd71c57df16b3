//! Each instruction's sums over all waves, where the waves themselves are not at hand.

use std::collections::HashMap;

use super::costs::{Cost, Costs};
use crate::code::{InstructionId, ListedFunction, Program};
use crate::control_flow::ControlFlow;
use crate::isa::{Class, Role};
use crate::units::Pc;

/// The totals of one dispatch.
#[derive(Debug)]
pub struct Totals {
    /// The kernels that ran.
    pub kernels: Vec<KernelTotals>,
    /// Whether they include stalls and idle cycles, which rocprofv3 gives only from ROCm 7.
    pub have_stalls: bool,
}

#[derive(Debug)]
pub struct KernelTotals {
    /// Where its waves started.
    pub entry: Pc,
    /// How many waves did.
    pub waves: u64,
    /// The cycles before their first instruction.
    pub(crate) launch: u64,
    /// The instructions that ran, by rising id.
    pub(crate) rows: Vec<TotalsRow>,
}

#[derive(Clone, Debug)]
pub struct TotalsRow {
    pub id: InstructionId,
    pub cost: Cost,
    /// The gaps after it. A join's gaps go to the most executed instruction that leads there.
    pub idle_after: u64,
    /// The instructions that ran and can lead to it, with their hits.
    pub predecessors: Vec<(InstructionId, u64)>,
}

impl Totals {
    /// `entry_of` tells where the waves of a function that is a kernel started.
    pub fn new(
        program: &Program,
        costs: &Costs,
        have_stalls: bool,
        entry_of: impl Fn(&ListedFunction) -> Pc,
    ) -> Self {
        let ran = |function: &ListedFunction| {
            Vec::from_iter(function.ids().filter(|&id| costs[id].hits > 0))
        };
        let functions = program.functions().iter().map(|function| (function, ran(function)));
        let ends =
            |ids: &[InstructionId]| ids.iter().any(|&id| program[id].facts.role == Role::End);
        let (mut kernels, others): (Vec<_>, Vec<_>) =
            functions.filter(|(_, ids)| !ids.is_empty()).partition(|(_, ids)| ends(ids));
        // Among several kernels, totals do not tell which one called a function.
        match &mut kernels[..] {
            [(_, ids)] => ids.extend(others.into_iter().flat_map(|(_, ids)| ids)),
            _ => kernels.extend(others),
        }
        let (flow, recorded) = (ControlFlow::new(program), program.next_recorded());
        let kernels = kernels.into_iter().map(|(function, mut ids)| {
            let first = ids[0];
            let ends = ids.iter().filter(|&&id| program[id].facts.role == Role::End);
            let waves = match flow.innermost(first) {
                None => costs[first].hits,
                Some(_) => ends.map(|&id| costs[id].hits).sum::<u64>().max(1),
            };
            ids.sort_unstable();
            let (rows, launch) = rows(program, &recorded, costs, &ids, first);
            KernelTotals { entry: entry_of(function), waves, launch, rows }
        });
        Self { kernels: kernels.collect(), have_stalls }
    }
}

impl KernelTotals {
    pub fn costs(&self) -> impl Iterator<Item = (InstructionId, Cost)> {
        self.rows.iter().map(|row| (row.id, row.cost))
    }
}

/// The rows of `ids`, and the gap before `first`.
fn rows(
    program: &Program,
    recorded: &[Option<InstructionId>],
    costs: &Costs,
    ids: &[InstructionId],
    first: InstructionId,
) -> (Vec<TotalsRow>, u64) {
    let mut predecessors: HashMap<InstructionId, Vec<_>> = HashMap::new();
    for &id in ids {
        let facts = &program[id].facts;
        let next = program.successor(id).filter(|_| facts.falls_through);
        let target = program.target(id).filter(|_| facts.class == Class::Branch);
        for to in [next, target].into_iter().filter_map(|to| recorded[to?.index()]) {
            predecessors.entry(to).or_default().push((id, costs[id].hits));
        }
    }
    let mut idle_after: HashMap<InstructionId, u64> = HashMap::new();
    for &id in ids.iter().filter(|&&id| id != first) {
        let busiest = predecessors.get(&id).and_then(|all| all.iter().max_by_key(|from| from.1));
        *idle_after.entry(busiest.map_or(id, |from| from.0)).or_default() += costs[id].idle;
    }
    let row = |&id: &InstructionId| TotalsRow {
        id,
        cost: costs[id],
        idle_after: idle_after.get(&id).copied().unwrap_or(0),
        predecessors: predecessors.remove(&id).unwrap_or_default(),
    };
    (ids.iter().map(row).collect(), costs[first].idle)
}
