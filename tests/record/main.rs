//! `sqtt record` and `sqtt doctor`, against the stand-in for rocprofiler-sdk in `stand_in/`.
//!
//! They need only a C compiler. `hardware.rs` needs a GPU, and is ignored.

#![cfg(can_record)]

#[path = "../common/mod.rs"]
mod common;

mod choice;
mod counters;
mod doctor;
mod failures;
mod folder;
mod hardware;
mod inheritance;
mod machine;
mod options;
mod process;
mod samples;
mod traces;
