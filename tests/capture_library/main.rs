//! The `capture` module, against the real ROCr on a simulated device.
//!
//! `SQTT_ROCR` names the folder that holds ROCr's `include` and `lib`. `SQTT_AQLPROFILE` may name
//! a real `libhsa-amd-aqlprofile64.so`, to take the stand-in's place.

#![allow(unsafe_code)] // The tests play a program that calls HSA.

#[macro_use]
extern crate sqtt_testing as common;

cfg_if::cfg_if! {
    if #[cfg(all(target_os = "linux", target_arch = "x86_64"))] {
        #[path = "../common/decoded.rs"]
        mod decoded;
        mod counters;
        mod device;
        mod layouts;
        mod machines;
        mod pool;
        mod recorder;
        mod sampling;
        mod traces;
    }
}

common::main!();
