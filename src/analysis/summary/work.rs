//! What a kernel's waves do, apart from how long that takes. Baselines store it for `diff`.

use serde::{Deserialize, Serialize};

use crate::analysis::CycleClass;
use crate::analysis::cycle_classes::ratio;
use crate::analysis::findings::Kernel;
use crate::analysis::floors::LoopFloors;
use crate::analysis::measure::{ChainSums, Executed, Measurement};
use crate::analysis::memory::Bytes;
use crate::code::InstructionId;

/// The work of one iteration of a kernel's main loop or, without one, of one wave.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Work {
    /// The instructions.
    pub instructions: InstructionMix,
    /// The bytes that they move, if every lane is active.
    pub bytes: Bytes,
    /// The main loop's floors. If null, the figures are those of a wave.
    pub main_loop: Option<LoopFloors>,
}

/// Executions by the kind of instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct InstructionMix {
    /// Matrix instructions.
    pub matrix: f64,
    /// Other vector ALU instructions.
    pub valu: f64,
    /// Scalar instructions and branches.
    pub scalar: f64,
    /// Vector-memory instructions.
    pub vmem: f64,
    /// LDS instructions.
    pub lds: f64,
    /// Barriers.
    pub barriers: f64,
    /// Waits, nops and the rest.
    pub other: f64,
}

impl Work {
    /// None without code.
    pub(crate) fn of(kernel: &Kernel<'_>) -> Option<Self> {
        let (flow, totals) = (kernel.timer.flow(), &kernel.totals);
        let main = totals.main_loop(flow);
        let (rows, passes): (Vec<(InstructionId, &Executed)>, _) = match main {
            Some(main) => (totals.body(flow, main).collect(), totals.iterations(main)?.count()),
            None => (totals.instructions.iter().collect(), totals.waves),
        };
        let mut mix = InstructionMix::default();
        for (_, row) in &rows {
            let count = match row.kind {
                Some(CycleClass::IssueMatrix) => &mut mix.matrix,
                Some(CycleClass::IssueValu) => &mut mix.valu,
                Some(CycleClass::IssueScalar) => &mut mix.scalar,
                Some(CycleClass::IssueVmem) => &mut mix.vmem,
                Some(CycleClass::IssueLds) => &mut mix.lds,
                Some(CycleClass::Barrier) => &mut mix.barriers,
                _ => &mut mix.other,
            };
            *count += ratio(row.hits, passes);
        }
        let accesses = rows.iter().filter_map(|&(id, row)| Some((kernel.access(id)?, row.hits)));
        let floors = main.and_then(|main| {
            let chains = ChainSums::of(kernel.timer, kernel.sample.get(..1)?);
            LoopFloors::new(kernel.timer, kernel.whole, (totals, &chains), main)
        });
        let bytes = Bytes::of(accesses, &kernel.rates, passes);
        kernel.has_code().then_some(Self { instructions: mix, bytes, main_loop: floors })
    }
}

impl InstructionMix {
    /// Each kind with its name.
    pub(crate) fn named(&self) -> [(&'static str, f64); 7] {
        [
            ("matrix", self.matrix),
            ("VALU", self.valu),
            ("scalar", self.scalar),
            ("vector memory", self.vmem),
            ("LDS", self.lds),
            ("barriers", self.barriers),
            ("waits and nops", self.other),
        ]
    }
}
