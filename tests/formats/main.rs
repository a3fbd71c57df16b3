//! The Perfetto, Parquet and RGP exports. Each is compared with the viewer's export of the same
//! capture, the first two through their formats' own readers.

#[macro_use]
extern crate sqtt_testing as common;

mod bench;
mod guarantees;
mod in_memory;
mod parquet;
mod perfetto;
mod rgp;
mod tables;

common::main!();
