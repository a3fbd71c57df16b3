//! The small values that every stage shares.

use std::fmt;

/// A time or a length of time, in shader clock cycles.
///
/// Times count from the start of one shader engine's trace. Engines have unrelated origins.
pub type Cycle = i64;

/// A program counter: a place in a code object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pc {
    /// The code object's id within its process, or 0 if no known object holds the address.
    pub code_object: u64,
    /// The ELF virtual address, or the absolute GPU address when `code_object` is 0.
    pub address: u64,
}

#[doc(hidden)]
impl Pc {
    pub fn is_absolute(self) -> bool {
        self.code_object == 0
    }

    pub fn offset_by(self, bytes: i64) -> Self {
        Self { address: self.address.wrapping_add_signed(bytes), ..self }
    }
}

impl fmt::Display for Pc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} / {:#x}", self.code_object, self.address)
    }
}

/// What kind of instruction the hardware reported. The exports use the same numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
#[repr(u8)]
pub enum Category {
    /// Issued, but the trace ended before it said what.
    None = 0,
    /// Scalar memory.
    Smem = 1,
    /// Scalar ALU.
    Salu = 2,
    /// Vector memory.
    Vmem = 3,
    /// Flat memory, which on gfx9 includes `global_*`.
    Flat = 4,
    /// Local data share.
    Lds = 5,
    /// Vector ALU, matrix instructions included.
    Valu = 6,
    /// A branch that was taken.
    Jump = 7,
    /// A branch that was not taken.
    Next = 8,
    /// Handled inside the sequencer: waits, barriers and nops.
    Immed = 9,
    /// A trap or a context save.
    Context = 10,
    /// A message, `s_endpgm` included.
    Message = 11,
    /// Ray tracing.
    Bvh = 12,
}

#[doc(hidden)]
impl Category {
    /// In the order of their numbers.
    pub const ALL: [Self; 13] = {
        use Category::*;
        [None, Smem, Salu, Vmem, Flat, Lds, Valu, Jump, Next, Immed, Context, Message, Bvh]
    };

    /// The category's name in exports, such as `valu`.
    #[inline]
    pub fn name(self) -> &'static str {
        const NAMES: [&str; Category::ALL.len()] = [
            "none", "smem", "salu", "vmem", "flat", "lds", "valu", "jump", "next", "immed",
            "context", "message", "bvh",
        ];
        NAMES[self as usize]
    }
}

/// What a wave is doing during a stretch of its timeline. The exports use the same numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
#[repr(u8)]
pub enum WaveState {
    /// Launched but not yet active, or done but not yet retired.
    Idle = 1,
    /// Issuing instructions.
    Exec = 2,
    /// In a wait, a barrier or a nop.
    Wait = 3,
    /// Ready, but refused by a busy pipe.
    Stall = 4,
}

#[doc(hidden)]
impl WaveState {
    pub const ALL: [Self; 4] = [Self::Idle, Self::Exec, Self::Wait, Self::Stall];
}
