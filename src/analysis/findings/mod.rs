//! Why a kernel is slow: the causes, and what they are told about a kernel.

mod blocked_waits;
mod bound;
mod cause;
mod causes;
mod diagnosis;
mod finding;
mod kernel;

pub(crate) use bound::BOUNDING;
pub use bound::Bound;
pub use cause::Cause;
pub use causes::CAUSES;
pub(crate) use diagnosis::{Diagnosis, LEAST_EXPECTED_GAIN};
pub use finding::{Finding, Gain};
pub(crate) use kernel::Kernel;
