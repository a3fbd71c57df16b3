//! The built-in disassembler, against LLVM 22 and against the manuals.
//!
//! The tests that take every opcode need an optimised build, and are ignored by default:
//!
//! ```text
//! cargo test --config profile.dev.package.sqtt.opt-level=2 --test disassembler -- --ignored
//! ```

#[macro_use]
extern crate sqtt_testing as common;

// Asking LLVM about variations of an opcode.
mod limits;
mod oracle;
mod probe;
mod values;

// Making the tables.
mod describe;
mod generate;
mod vocabulary;

// Checking them.
mod compare;
mod noise;
mod real_code;
mod registers;
mod routes;
mod words;

common::main!();
