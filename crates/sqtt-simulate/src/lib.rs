//! The simulator of [sqtt](https://docs.rs/sqtt): it predicts from a thread trace what a change to
//! a kernel would gain. `docs/reference/whatif.md` describes the model.
//!
//! A [`Sampler`] gathers workgroups from each engine's batches. [`Model::fit`] measures their
//! costs, fits a memory system, and checks that simulating them gives the trace back.
//! [`Model::predict`] then simulates them with some [`Edit`]s.
//!
//! It opens no file and starts no thread. Use it through `sqtt`: what that crate does not
//! re-export may change in any release.

#![warn(missing_docs)]

mod error;
mod hardware;
mod statistics;

// The sample.
mod grid;
mod sample;

// A kernel, and its simulation.
mod code;
mod listing;
mod memory;
mod path;
mod simulation;
mod times;

// Fitting the model to the sample.
mod accesses;
mod costs;
mod memory_fit;
mod model;
mod observed;
mod pipes;

// Edits, and what they would gain.
mod addresses;
mod assembly;
mod counterparts;
mod dependences;
mod edit;
mod new_code;
mod prediction;
mod reorder;
mod rewrite;
mod variant;
mod walk;

pub use edit::{Addresses, Edit, NewCode, Resource, Waves, parse_number};
pub use error::{Declined, Refused};
pub use model::{Fit, Model, Parameters};
pub use prediction::{Estimate, Gain, Named, Prediction, Shift};
pub use sample::{Sampler, Samples};
