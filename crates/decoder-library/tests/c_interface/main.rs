//! The library, as a C program calls it.

#![allow(unsafe_code)] // The tests play a C program.

#[macro_use]
extern crate sqtt_testing as common;

mod client;
mod conventions;
mod handles;
mod interface;
mod pieces;
mod records;

common::main!(common::for_each_real_capture(|case| {
    records::check(case);
    pieces::check(case);
}));
