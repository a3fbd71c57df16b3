//! The classes into which a wave's lifetime is divided.

use crate::lean::Order;
use std::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};

macro_rules! classes {
    ($($variant:ident $key:ident $doc:literal,)*) => {
        /// What a wave was doing in one cycle.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
        #[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
        #[serde(rename_all = "snake_case")]
        pub enum CycleClass { $(#[doc = $doc] $variant,)* }

        impl CycleClass {
            /// Every class, in the order of [`Cycles`].
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// Its key in JSON, such as `wait_vmem`.
            pub fn key(self) -> &'static str {
                match self { $(Self::$variant => stringify!($key),)* }
            }
        }

        /// Cycles by class. Each cycle is in exactly one.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        #[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
        pub struct Cycles { $(#[doc = $doc] $key: u64,)* }

        impl Index<CycleClass> for Cycles {
            type Output = u64;

            fn index(&self, class: CycleClass) -> &u64 {
                match class { $(CycleClass::$variant => &self.$key,)* }
            }
        }

        impl IndexMut<CycleClass> for Cycles {
            fn index_mut(&mut self, class: CycleClass) -> &mut u64 {
                match class { $(CycleClass::$variant => &mut self.$key,)* }
            }
        }
    };
}

// Baselines store these keys. A class that is added needs `#[serde(default)]`.
classes! {
    IssueMatrix issue_matrix "Issuing matrix instructions.",
    IssueValu issue_valu "Issuing other vector ALU instructions.",
    IssueScalar issue_scalar "Issuing scalar instructions and branches.",
    IssueVmem issue_vmem "Issuing vector memory instructions.",
    IssueLds issue_lds "Issuing LDS instructions.",
    StallMatrix stall_matrix "A matrix instruction was held up.",
    StallValu stall_valu "Another vector ALU instruction was held up.",
    StallScalar stall_scalar "A scalar instruction or a branch was held up.",
    StallVmem stall_vmem "A vector memory instruction was held up.",
    StallLds stall_lds "An LDS instruction was held up.",
    WaitVmem wait_vmem "Waiting for vector memory.",
    WaitLds wait_lds "Waiting for LDS.",
    WaitSmem wait_smem "Waiting for scalar memory.",
    WaitOther wait_other "Any other wait, and waits, barriers and nops whose code is unknown.",
    Barrier barrier "At a barrier.",
    Nop nop "In `s_nop`, `s_sleep` and other instructions that only the sequencer sees.",
    Idle idle "Between the end of one instruction and the first attempt to issue the next.",
    Launch launch "Before the wave's first instruction.",
    Exit exit "From `s_endpgm` until the wave retired.",
}

impl Cycles {
    /// The sum of all classes.
    pub fn total(&self) -> u64 {
        self.of(CycleClass::ALL)
    }

    /// The sum of some classes.
    pub fn of(&self, classes: &[CycleClass]) -> u64 {
        classes.iter().fold(0, |sum, &class| sum.saturating_add(self[class]))
    }

    /// Adds another's cycles to these.
    pub fn add(&mut self, other: &Self) {
        for &class in CycleClass::ALL {
            self[class] = self[class].saturating_add(other[class]);
        }
    }

    /// The classes that have cycles, largest first.
    pub fn ranked(&self) -> Vec<(CycleClass, u64)> {
        let all = CycleClass::ALL.iter().map(|&class| (class, self[class]));
        let mut ranked: Vec<_> = all.filter(|entry| entry.1 > 0).collect();
        ranked.order_by_key(|entry| std::cmp::Reverse(entry.1));
        ranked
    }
}

impl CycleClass {
    /// Whether the wave makes progress in it.
    pub fn is_issue(self) -> bool {
        self <= Self::IssueLds
    }
}

/// `part / whole`, or 0 if there is no whole.
pub fn ratio(part: u64, whole: u64) -> f64 {
    if whole == 0 { 0.0 } else { part as f64 / whole as f64 }
}
