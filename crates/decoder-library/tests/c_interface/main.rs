//! The library, as a C program calls it.

#![allow(unsafe_code)] // The tests play a C program.

#[macro_use]
extern crate sqtt_testing as common;

mod client;
mod interface;
mod records;

common::main!(common::for_each_real_capture(records::check));
