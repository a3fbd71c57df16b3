//! What a memory instruction accesses, and how many bytes for each lane, from its text.

use super::facts::fits;
use super::text::mnemonic_of;

/// Which memory an instruction addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Space {
    /// Global memory, by `global_*`, `buffer_*` or `image_*`.
    Global,
    /// Any space, decided for each lane by its address.
    Flat,
    /// A thread's private memory, by `scratch_*`.
    Scratch,
    /// The local data share.
    Lds,
    /// Global memory through the scalar cache, once for the whole wave.
    Scalar,
}

/// What an instruction does with the memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Operation {
    /// Reads.
    Load,
    /// Writes.
    Store,
    /// Reads, changes and writes.
    Atomic,
    /// Moves values between lanes through the LDS hardware, and touches no memory.
    Shuffle,
}

/// The memory access of one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    /// Which memory.
    pub space: Space,
    /// What the instruction does there.
    pub operation: Operation,
    /// The bytes for each lane, or for the wave if scalar. An image access counts as 4.
    pub bytes: u32,
}

const SPACES: &[(Space, &str)] = &[
    (Space::Global, "global_* buffer_* tbuffer_* image_* cluster_load_*"),
    (Space::Flat, "flat_*"),
    (Space::Scratch, "scratch_*"),
    (Space::Lds, "ds_*"),
    (Space::Scalar, "s_load_* s_buffer_load_* s_store_* s_buffer_store_*"),
];

/// The parts of a mnemonic that give a size, in the spellings of all families.
const SIZES: &[(u32, &str)] = &[
    (1, "byte ubyte sbyte b8 u8 i8"),
    (2, "short ushort sshort b16 u16 i16"),
    (8, "dwordx2 x2 xy b64 u64 i64 f64"),
    (12, "dwordx3 xyz b96"),
    (16, "dwordx4 xyzw b128"),
    (32, "dwordx8 b256"),
    (64, "dwordx16 b512"),
];

impl Access {
    /// The access of the instruction with this text, if it moves data.
    pub fn from_text(text: &str) -> Option<Self> {
        let mnemonic = mnemonic_of(text);
        let space = SPACES.iter().find(|row| fits(mnemonic, row.1))?.0;
        let has = |patterns| mnemonic.split('_').any(|part| fits(part, patterns));
        let operation = match space {
            _ if has("atomic") => Operation::Atomic,
            _ if has("load* read* sample gather4*") => Operation::Load,
            _ if has("store* write*") => Operation::Store,
            Space::Lds if has("permute bpermute swizzle") => Operation::Shuffle,
            Space::Lds if !has("nop gws") => Operation::Atomic,
            _ => return None,
        };
        let size_of = |part| SIZES.iter().find(|row| fits(part, row.1)).map(|row| row.0);
        let size = mnemonic.split('_').find_map(size_of).unwrap_or(4);
        let addresses = if has("read2* write2* wrxchg2* 2addr") { 2 } else { 1 };
        Some(Self { space, operation, bytes: size * addresses })
    }

    /// Whether the access goes through the vector-memory pipe.
    pub fn is_vector(self) -> bool {
        self.space <= Space::Scratch
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_in_the_spelling_of_each_family() {
        let bytes = |text| Access::from_text(text).map(|access| access.bytes);
        assert_eq!(bytes("buffer_load_dwordx4 v1, s[4:7], 0 offen lds"), Some(16));
        assert_eq!(bytes("global_store_short_d16_hi v[0:1], v2, off"), Some(2));
        assert_eq!(bytes("ds_read2st64_b64 v[0:3], v4"), Some(16));
        assert_eq!(bytes("ds_load_2addr_b32 v[0:1], v4"), Some(8));
        assert_eq!(bytes("ds_read_b64_tr_b16 v[0:1], v4"), Some(8));
        assert_eq!(bytes("global_atomic_add_x2 v0, v[2:3], s[0:1]"), Some(8));
        assert_eq!(bytes("buffer_wbl2 sc1"), None);
    }
}
