//! The traces that a GPU wrote: finding their code, and decoding them in parallel.

pub(crate) mod capture;
pub(crate) mod engines;
pub(crate) mod inference;
mod selected;
mod stream;
pub(crate) mod trace;
pub(crate) mod untraced;
