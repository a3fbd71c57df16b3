//! Questions about waves, each a pure function of the model.

mod costs;
mod state_counts;
mod wait_links;

pub use costs::{Cost, Costs};
pub use state_counts::{Run, StateCounts};
pub use wait_links::{WaitLink, WaitLinker};
