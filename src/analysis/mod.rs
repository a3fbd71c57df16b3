//! Questions about waves, each a pure function of the model.

mod activity;
mod alignment;
mod breakdown;
mod busy_time;
mod clock_alignment;
mod comparison;
mod control_flow;
mod costs;
mod cycle_classes;
mod hidden;
mod hotspots;
mod iterations;
mod loop_cover;
mod loops;
mod marker_table;
mod matrix;
mod occupancy_limit;
mod pairing;
mod phases;
mod profile;
mod regions;
mod residency;
mod scopes;
mod site;
mod spread;
mod state_counts;
mod time_series;
mod wait_links;
mod wait_sums;
mod waits;

pub use breakdown::lifetime;
pub use clock_alignment::{EngineClock, clock_origins};
pub use comparison::{
    Change, ClassChange, Comparison, InstructionChange, InstructionCost, LoopDiff, pair_kernels,
};
pub use costs::{Cost, Costs};
pub use cycle_classes::{CycleClass, Cycles, ratio};
pub use hidden::{HiddenCycles, Hiding, MatrixWork};
pub use hotspots::{Figures, Grouping, Hotspot, HotspotOptions, Hotspots, Ranking};
pub use loop_cover::{LoopCover, LoopCycles};
pub use loops::{LoopProfile, main_loop};
pub use marker_table::MarkerTable;
pub use occupancy_limit::{Limiter, Resources};
pub use phases::{PIPES, Phased, Phaser, WaveTotals};
pub use profile::{Finding, Profile, ProfileSums, Profiled, Profiler, SlowestWave};
pub use regions::{KernelRegions, Region, RegionSums};
pub use residency::{Achieved, Residency};
pub use scopes::{Lags, Marked, Scope, ScopeTracker, Sender};
pub use site::Site;
pub use spread::Spread;
pub use state_counts::{Run, StateCounts};
pub use time_series::{EngineSeries, TimeBins};
pub use wait_links::{WaitLink, WaitLinker};
pub use wait_sums::{WaitSums, WaitTracer};
pub use waits::{WaitRow, Waits};
