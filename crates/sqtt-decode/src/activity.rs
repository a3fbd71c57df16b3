//! What an instruction spends a wave's time on.

use crate::code::Instruction;
use crate::isa::{Class, Counter, Role};
use crate::matrix::is_matrix;
use crate::units::Category;

/// The kinds of instruction whose cycles are kept apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Activity {
    Matrix,
    Valu,
    Scalar,
    Vmem,
    Lds,
    Wait,
    Barrier,
    Nop,
    Exit,
}

impl Activity {
    /// What an instruction does.
    pub fn of(instruction: &Instruction) -> Self {
        let (facts, mnemonic) = (&instruction.facts, instruction.mnemonic());
        match facts.class {
            _ if is_matrix(mnemonic) => Self::Matrix,
            _ if mnemonic.starts_with("s_barrier") => Self::Barrier,
            _ if mnemonic.starts_with("s_wait") => Self::Wait,
            _ if facts.role == Role::End => Self::Exit,
            Class::Valu | Class::Mov64 | Class::ScaledMfma => Self::Valu,
            Class::Salu | Class::Smem | Class::Branch | Class::Transfer => Self::Scalar,
            Class::Vmem | Class::Flat | Class::Bvh => Self::Vmem,
            Class::Lds => Self::Lds,
            _ => Self::Nop,
        }
    }

    /// The best guess for a record without code.
    pub fn of_category(category: Category) -> Self {
        match category {
            Category::Valu => Self::Valu,
            Category::Smem | Category::Salu | Category::Jump | Category::Next => Self::Scalar,
            Category::Vmem | Category::Flat | Category::Bvh => Self::Vmem,
            Category::Lds => Self::Lds,
            Category::Message => Self::Exit,
            _ => Self::Wait,
        }
    }
}

/// What a wait can block on, slowest first. One that retires several is put down to the slowest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Memory {
    Vector,
    Scalar,
    Lds,
    Other,
}

impl Memory {
    /// What an instruction that raises a counter accesses.
    #[inline]
    pub fn accessed_by(instruction: &Instruction) -> Self {
        match instruction.facts.class {
            Class::Vmem | Class::Flat | Class::Bvh => Self::Vector,
            Class::Smem => Self::Scalar,
            Class::Lds => Self::Lds,
            _ => Self::Other,
        }
    }

    /// What a counter counts. `lgkmcnt` counts scalar memory too.
    pub fn counted_by(counter: Counter) -> Self {
        match counter {
            Counter::Lgkm | Counter::Ds => Self::Lds,
            Counter::Km => Self::Scalar,
            Counter::Exp => Self::Other,
            _ => Self::Vector,
        }
    }
}
