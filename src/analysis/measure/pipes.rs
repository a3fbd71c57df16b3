//! The pipes that waves share, and the least time for which an access holds one.

use serde::{Deserialize, Serialize};

use super::totals::Executed;
use crate::analysis::CycleClass;
use crate::isa::{Access, Space};
use crate::target::Target;

/// A unit that executes instructions, and that several waves share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Pipe {
    /// A SIMD's matrix unit.
    Matrix,
    /// A SIMD's vector ALU.
    Valu,
    /// A SIMD's turns at the scalar unit.
    Scalar,
    /// A CU's local data share.
    Lds,
    /// A CU's path to its vector cache.
    Vmem,
}

impl Pipe {
    pub(crate) const ALL: [Self; 5] =
        [Self::Matrix, Self::Valu, Self::Scalar, Self::Lds, Self::Vmem];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Matrix => "matrix unit",
            Self::Valu => "VALU",
            Self::Scalar => "scalar unit",
            Self::Lds => "LDS",
            Self::Vmem => "vector-memory pipe",
        }
    }

    /// Whether the SIMDs of a CU share it.
    pub(crate) fn is_per_cu(self) -> bool {
        self >= Self::Lds
    }
}

/// How many waves of a kernel ran side by side on the traced unit, while any did.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Sharing {
    pub waves_per_simd: f64,
    /// On a CU, which from gfx10 is half a WGP.
    pub waves_per_cu: f64,
}

impl Sharing {
    pub fn waves_on(self, pipe: Pipe) -> f64 {
        if pipe.is_per_cu() { self.waves_per_cu } else { self.waves_per_simd }
    }
}

/// The peak rates of a CU's memory pipes, for waves of one size.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PipeRates {
    pub lanes: u32,
    target: &'static Target,
}

impl PipeRates {
    pub fn new(target: &'static Target, wave_size: Option<u32>) -> Self {
        Self { lanes: wave_size.unwrap_or(target.wave_sizes[0]), target }
    }

    /// The bytes that `access` moves if every lane is active.
    pub fn bytes(&self, access: Access) -> u64 {
        u64::from(access.bytes) * if access.space == Space::Scalar { 1 } else { self.lanes.into() }
    }

    /// The memory pipe that `access` holds, and for how many cycles at least.
    pub fn least_cycles(&self, access: Access) -> Option<(Pipe, u64)> {
        let Target { lds_bytes_per_cycle, vector_bytes_per_cycle, .. } = *self.target;
        let (pipe, bytes) = match access.space {
            Space::Scalar => return None,
            Space::Lds => (Pipe::Lds, lds_bytes_per_cycle),
            _ => (Pipe::Vmem, vector_bytes_per_cycle),
        };
        // A lane takes a word's place in the pipe, however few bytes it moves.
        let words = Access { bytes: access.bytes.max(4), ..access };
        Some((pipe, self.bytes(words).div_ceil(bytes.into())))
    }

    /// The pipe that an instruction with this `access` holds, and for how long in all.
    pub fn work(&self, access: Option<Access>, row: &Executed) -> Option<(Pipe, u64)> {
        if let Some((pipe, each)) = access.and_then(|access| self.least_cycles(access)) {
            return Some((pipe, each * row.hits));
        }
        let pipe = match row.kind? {
            CycleClass::IssueMatrix => Pipe::Matrix,
            CycleClass::IssueValu => Pipe::Valu,
            CycleClass::IssueScalar => Pipe::Scalar,
            _ => return None,
        };
        Some((pipe, row.pipe_cycles))
    }
}
