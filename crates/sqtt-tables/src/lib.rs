//! The tables of [sqtt](https://docs.rs/sqtt): waves become blocks of columns, and a block becomes
//! Arrow's buffers or Parquet's pages.
//!
//! It opens no file. Use it through `sqtt`: what that crate does not re-export may change in any
//! release.

#![warn(missing_docs)]

// In the order in which data flows. A stage uses only the stages before it.
mod schema;

mod block;

pub mod rows;

pub mod arrow;
#[cfg(feature = "parquet")]
pub mod parquet;

pub use block::{Block, Origin};
pub use schema::{Field, Kind, Table};
