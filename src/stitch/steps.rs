//! The program as the walk sees it: a few bytes for each instruction.

use std::cmp::Reverse;
use std::ops::Index;

use crate::code::{InstructionId, Program};
use crate::isa::{Class, Role};
use crate::target::Family;
use crate::units::Category;
use crate::wave::Record;

#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    /// What is expected after a match. Instructions that leave no record are passed over.
    pub next: Option<InstructionId>,
    /// What is expected instead if the record is a taken branch.
    pub taken: Option<InstructionId>,
    /// A bit for each category that matches with nothing more to do.
    plain: u16,
    pub class: Class,
    pub role: Role,
}

impl Step {
    #[inline(always)]
    pub fn matches_plainly(&self, record: &Record) -> bool {
        self.plain >> record.category_code() & 1 != 0
    }

    /// Whether this instruction can have left `record`.
    pub fn fits(&self, record: &Record) -> bool {
        categories_of(self.class) >> record.category_code() & 1 != 0
    }

    /// From gfx10, an instruction that is executed illegally leaves an immediate instead.
    pub fn substitutes(&self, record: &Record) -> bool {
        use Class::*;
        record.is(Category::Immed) && matches!(self.class, Valu | Vmem | Flat | Lds | Smem)
    }

    #[inline(always)]
    pub fn after(&self, record: &Record) -> Option<InstructionId> {
        if record.is(Category::Jump) { self.taken } else { self.next }
    }
}

fn categories_of(class: Class) -> u16 {
    use Category as C;
    let categories: &[C] = match class {
        Class::Smem => &[C::Smem],
        Class::Salu | Class::Transfer => &[C::Salu],
        Class::Vmem => &[C::Vmem, C::Flat],
        Class::Flat => &[C::Flat],
        Class::Lds => &[C::Lds],
        Class::Valu | Class::ScaledMfma | Class::Mov64 => &[C::Valu],
        Class::Immed | Class::Barrier => &[C::Immed, C::Message],
        Class::Bvh => &[C::Bvh],
        Class::Branch => &[C::Jump, C::Next],
        // Hardware executes some words that its manual lacks, and reports each like any other.
        Class::Undecodable => {
            &[C::Smem, C::Salu, C::Vmem, C::Flat, C::Lds, C::Valu, C::Immed, C::Message, C::Bvh]
        }
        Class::Silent => &[],
    };
    categories.iter().fold(0, |mask, &category| mask | 1 << category as u8)
}

#[derive(Debug)]
pub(super) struct Steps {
    steps: Vec<Step>,
    /// For each instruction, the first one from there on that leaves a record.
    recorded: Vec<Option<InstructionId>>,
    pub has_scaled_mfma: bool,
}

impl Steps {
    pub fn new(program: &Program) -> Self {
        let mut recorded = vec![None; program.instructions().len()];
        let mut last_first: Vec<_> = program.ids().collect();
        last_first.sort_by_cached_key(|&id| Reverse(program.pc(id)));
        for id in last_first {
            recorded[id.index()] = match program[id].facts.class {
                Class::Silent => program.successor(id).and_then(|next| recorded[next.index()]),
                _ => Some(id),
            };
        }

        let land = |id: Option<InstructionId>| recorded[id?.index()];
        let step = |id| {
            let (class, role) = (program[id].facts.class, program[id].facts.role);
            let taken = land(program.target(id));
            let next = match (class, role) {
                (Class::Transfer, _) => taken,
                (_, Role::End) => None,
                _ => land(program.successor(id)),
            };
            let plain = match (class, role) {
                (Class::Barrier, _) => 1 << Category::Immed as u8,
                (Class::Mov64, _) => 0,
                (_, Role::BarrierWait) if program.family() == Family::Gfx12 => 0,
                _ => categories_of(class),
            };
            Step { next, taken, plain, class, role }
        };
        let steps: Vec<Step> = program.ids().map(step).collect();
        let has_scaled_mfma = steps.iter().any(|step| step.class == Class::ScaledMfma);
        Self { steps, recorded, has_scaled_mfma }
    }

    /// The instruction that leaves the first record when a wave arrives at `id`.
    pub fn arriving_at(&self, id: InstructionId) -> Option<InstructionId> {
        self.recorded[id.index()]
    }
}

impl Index<InstructionId> for Steps {
    type Output = Step;

    #[inline(always)]
    fn index(&self, id: InstructionId) -> &Step {
        &self.steps[id.index()]
    }
}
