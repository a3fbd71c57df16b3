//! Sums by instruction. Some inputs hold these in place of waves, and exports hold them beside.

mod costs;
mod samples;
mod totals;

pub(crate) use costs::{Cost, Costs};
pub use samples::SampleCounts;
pub(crate) use samples::Samples;
pub(crate) use totals::{KernelTotals, Totals, TotalsRow};
