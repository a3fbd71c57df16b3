//! The decoder of [sqtt](https://docs.rs/sqtt): from the bytes of AMD GPU thread traces and code
//! objects to waves whose records know their instructions.
//!
//! It opens no file and starts no thread. Use it through `sqtt`: what that crate does not
//! re-export may change in any release.

#![warn(missing_docs)]

// In the order in which data flows. A stage uses only the stages before it.
mod bytes;
mod threads;

pub mod diagnostic;
pub mod error;
pub mod lean;
pub mod limits;
pub mod stall_reason;
pub mod target;
pub mod units;

pub mod token;
pub mod wave;

pub mod code;
pub mod isa;

pub mod stitch;

pub mod model;

pub mod activity;
pub mod control_flow;
pub mod critical_path;
pub mod cycle_classes;
pub mod iterations;
pub mod matrix;
pub mod workgroups;

pub use bytes::Bytes;
pub use threads::Threads;
