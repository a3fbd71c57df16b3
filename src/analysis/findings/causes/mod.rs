//! One file for each cause: its reference text, its detection and its wording.

use super::cause::Cause;

macro_rules! causes {
    ($($module:ident)*) => {
        $(mod $module;)*

        /// Every cause. A blocked wait belongs to the first that claims it, so the specific
        /// causes come before the general ones.
        pub const CAUSES: &[Cause] = &[$($module::CAUSE),*];
    };
}

causes! {
    spills
    atomics
    flat_accesses
    strict_wait
    dependent_loads
    memory_saturated
    late_loads
    low_occupancy
    too_little_in_flight
    lane_shuffles
    bank_conflicts
    exposed_lds_reads
    narrow_accesses
    waves_in_phase
    barrier_imbalance
    agpr_moves
    hazard_nops
    waterfall_loop
    divergence
    costly_arithmetic
    instruction_misses
    draining_stores
    tail
}
