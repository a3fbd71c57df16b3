//! The `capture` module, against the real ROCr on a simulated device.
//!
//! `SQTT_ROCR` names the folder that holds ROCr's `include` and `lib`. `SQTT_AQLPROFILE` may name
//! a real `libhsa-amd-aqlprofile64.so`, to take the stand-in's place.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]
#![allow(unsafe_code)] // The tests play a program that calls HSA.

#[path = "../common/mod.rs"]
mod common;

mod counters;
mod device;
mod layouts;
mod machines;
mod pool;
mod recorder;
mod sampling;
mod traces;
