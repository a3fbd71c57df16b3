//! Code objects: their functions, metadata and source lines, and what an export makes of them.

#[macro_use]
extern crate sqtt_testing as common;

mod bundles;
mod damage;
mod disasm;
mod lines;
mod listing;
mod metadata;
mod sources;
mod vgpr_banks;
mod workshop;

common::main!();
