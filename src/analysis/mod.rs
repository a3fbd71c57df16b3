//! Questions about a capture. Each has a module with its options, its result and its text.
//!
//! [`Capture`] has a method for each, and [`Capture::analyse`] runs any set of them in one pass.

// What several analyses or exporters share.
pub(crate) mod breakdown;
pub(crate) mod clock_alignment;
pub(crate) mod describe;
pub(crate) mod distribution;
pub(crate) mod findings;
pub(crate) mod in_flight;
pub(crate) mod launch_groups;
pub(crate) mod loop_profile;
pub(crate) mod marker_table;
pub(crate) mod markers;
pub(crate) mod measure;
#[cfg(feature = "cli")]
mod medians;
pub(crate) mod packed_profile;
pub(crate) mod pass;
pub(crate) mod phases;
pub(crate) mod profile;
pub(crate) mod registry;
pub(crate) mod scopes;
pub(crate) mod site;
pub(crate) mod spread;
pub(crate) mod state_counts;
pub(crate) mod survey;
pub(crate) mod thread_sums;
pub(crate) mod time_series;
pub(crate) mod wait_links;
pub(crate) mod wording;

// Questions that are not about the waves of one capture.
pub mod diff;
pub mod list;

pub use cycle_classes::{CycleClass, Cycles};
pub use describe::{Describe, View};
pub use distribution::Percentiles;
pub use loop_profile::LoopProfile;
pub use measure::{Pipe, WaveFilter};
pub use pass::Analysis;
pub use profile::{InstructionProfile, Profile, SlowestWave};
pub use site::Site;
pub use spread::Spread;
pub(crate) use sqtt_decode::{activity, cycle_classes};

use crate::document::Document;
use crate::error::Result;
pub use crate::instruction_sums::SampleCounts;
pub use crate::pipeline::{Answer, Coverage, Report};
use crate::pipeline::{Capture, Selection, Trace};

// The module, and the type behind its `--json`. With `, card` before the semicolon, the HTML page
// shows its text too. The page has views of its own for those from `summary` to `regions`.
registry::analyses! {
    /// Say whether a capture can be trusted, and where each kernel's cycles go
    summary => Report<summary::Summary>;
    /// Say why each kernel is slow, what to change, and what that would gain
    explain => Report<explain::Explanations>;
    /// Rank instructions, opcodes, source lines, functions or blocks by their cycles or PC samples
    hotspots => Report<hotspots::Hotspots>;
    /// Show which loads each costly wait blocks on, and how much earlier they were issued
    waits => Report<waits::Waits>;
    /// Measure each loop: iterations, cycles per iteration and matrix efficiency
    loops => loops::LoopsReport;
    /// Measure the time in the scopes that s_ttracedata markers name
    regions => Report<regions::Regions>;
    /// List the main loop with each instruction's cycles, source lines and findings
    annotate => Report<annotate::Listings>;
    /// Draw one typical iteration of one workgroup as text, with a row for each wave
    timeline => Report<timeline::Timelines>;
    /// Show which wave each barrier waits for, and what that wave was doing
    barriers => Report<barriers::Barriers>;
    /// Divide the workgroups' critical paths by class, instruction and source line
    critical => Report<critical::CriticalPaths>;
    /// Compare each hot loop with the cycles that each pipe alone would need
    floors => Report<floors::Floors>;
    /// Measure each load's latency, and the bytes moved and in flight
    memory => Report<memory::Memory>;
    /// Show how busy the CUs are, and how full the last round of workgroups is
    tail => Report<tail::Tails>;
    /// Predict what a change would gain. With no edit, show what limits each kernel
    whatif => Report<whatif::WhatIf>;
}
