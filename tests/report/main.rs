//! The HTML pages of `sqtt report` and `sqtt diff`: as files, and in a browser.

#[macro_use]
extern crate sqtt_testing as common;

mod browsers;
mod files;

common::main!();
