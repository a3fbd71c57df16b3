//! The program as the walk sees it: a few bytes for each instruction.

use std::ops::Index;

use crate::code::{Instruction, InstructionId, Program};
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
    /// The step's place in [`Steps::listed`], and the end of the straight code from there.
    straight: (u32, u32),
    pub class: Class,
    pub role: Role,
}

/// An instruction that leaves a record.
#[derive(Clone, Copy, Debug)]
pub(super) struct Listed {
    pub id: InstructionId,
    /// A bit for each category that matches with nothing more to do.
    plain: u32,
}

impl Listed {
    #[inline(always)]
    pub fn matches_plainly(&self, record: &Record) -> bool {
        self.plain >> record.category_code() & 1 != 0
    }
}

impl Step {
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
    /// The instructions that leave a record, in order.
    listed: Vec<Listed>,
    /// For each instruction, the first one from there on that leaves a record.
    recorded: Vec<Option<InstructionId>>,
    /// By [`InstructionId::slot`], whether the instruction is a scaled MFMA. `None` if there are
    /// none.
    pub scaled_mfmas: Option<Vec<bool>>,
    /// Likewise, whether it is the `s_barrier` of gfx10 and gfx11.
    pub rdna_barriers: Option<Vec<bool>>,
}

impl Steps {
    pub fn new(program: &Program) -> Self {
        let recorded = program.next_recorded();
        let land = |id: Option<InstructionId>| recorded[id?.index()];
        let step = |id| {
            let (class, role) = (program[id].facts.class, program[id].facts.role);
            let taken = land(program.target(id));
            let next = match (class, role) {
                (Class::Transfer, _) => taken,
                (_, Role::End) => None,
                _ => land(program.successor(id)),
            };
            Step { next, taken, straight: (0, 0), class, role }
        };
        let mut steps: Vec<Step> = program.ids().map(step).collect();

        let list = |(id, step): (InstructionId, &Step)| {
            let plain = match (step.class, step.role) {
                (Class::Silent, _) => return None,
                (Class::Barrier, _) => 1 << Category::Immed as u8,
                (Class::Mov64, _) => 0,
                (_, Role::BarrierWait) if program.family() == Family::Gfx12 => 0,
                (class, _) => categories_of(class),
            };
            Some(Listed { id, plain: plain.into() })
        };
        let listed: Vec<Listed> = program.ids().zip(&steps).filter_map(list).collect();
        let mut end = 0;
        for (place, Listed { id, .. }) in listed.iter().enumerate().rev() {
            let (step, following) = (&mut steps[id.index()], listed.get(place + 1));
            if step.class == Class::Branch || following.is_none_or(|f| step.next != Some(f.id)) {
                end = place + 1;
            }
            step.straight = (place as u32, end as u32);
        }
        let by_slot = |is_one: &dyn Fn(&Instruction) -> bool| {
            let flags = program.instructions().iter().map(is_one);
            Some(Vec::from_iter(std::iter::once(false).chain(flags))).filter(|f| f.contains(&true))
        };
        Self {
            steps,
            listed,
            recorded,
            scaled_mfmas: by_slot(&|i| i.facts.class == Class::ScaledMfma),
            rdna_barriers: by_slot(&|i| {
                i.facts.class == Class::Immed && i.mnemonic() == "s_barrier"
            }),
        }
    }

    /// The instructions that must follow one another from `id` on, that one included.
    #[inline(always)]
    pub fn straight_from(&self, id: InstructionId) -> &[Listed] {
        let (start, end) = self[id].straight;
        &self.listed[start as usize..end as usize]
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
