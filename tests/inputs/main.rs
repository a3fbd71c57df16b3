//! Every kind of input, whole and damaged, and what an export may do to the folder that it is given.

#[macro_use]
extern crate sqtt_testing as common;

mod builders;
mod scratch;

mod advice;
mod archives;
mod damage;
mod destination;
mod inference;
mod limits;
mod list;
mod mesa;
mod names;
mod parts;
mod properties;
mod renamed;
mod results;
mod rgp;
mod rocprof;
mod surroundings;
mod tinygrad;

common::main!();
