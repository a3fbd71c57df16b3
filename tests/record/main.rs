//! `sqtt record` and `sqtt doctor`, against the stand-in for rocprofiler-sdk in `stand_in/`.
//!
//! They need a C compiler, and some need Python.

#[macro_use]
extern crate sqtt_testing as common;

cfg_if::cfg_if! {
    if #[cfg(all(target_os = "linux", target_arch = "x86_64", target_env = "gnu"))] {
        #[path = "../common/decoded.rs"]
        mod decoded;
        mod choice;
        mod counters;
        mod doctor;
        mod failures;
        mod folder;
        mod inheritance;
        mod installations;
        mod libraries;
        mod machine;
        mod options;
        mod process;
        mod rocprofv3;
        mod samples;
        mod sources;
        mod target_cu;
        mod traces;
    }
}

common::main!();
