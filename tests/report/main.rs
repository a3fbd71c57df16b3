//! The HTML pages of `sqtt report` and `sqtt diff`: as files, and in a browser.

#[path = "../common/mod.rs"]
mod common;

mod chromium;
mod files;
