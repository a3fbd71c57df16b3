//! Where AMD's releases report the same waves differently.

/// Whose records a decoder gives. `docs/reference/decoder-library.md` lists the differences.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Convention {
    /// Those of release 0.1.6 and of the real captures: one record for each instruction. Every
    /// analysis and export relies on that.
    #[default]
    Amd016,
    /// Those of release 0.2, for callers of its C interface.
    Amd02,
}
