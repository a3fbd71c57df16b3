//! How tokens are described. The reader, the encoder and the dump all work from these tables.

use std::fmt;

use crate::target::Family;

macro_rules! kinds {
    ($($(#[$doc:meta])* $variant:ident,)*) => {
        /// What a token means, whichever family's bits carry it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[allow(missing_docs)]
        pub enum Kind { $($(#[$doc])* $variant,)* }

        impl Kind {
            /// The reverse of `as u8`. It compiles to a range check.
            #[inline(always)]
            pub(super) fn from_code(code: u8) -> Self {
                match code {
                    $(_ if code == Self::$variant as u8 => Self::$variant,)*
                    _ => Self::Unassigned,
                }
            }
        }
    };
}

kinds! {
    /// Moves the clock and does nothing else.
    Time,
    Inst, Valu, Issue, ImmOne, ImmMask, WaveReady, NewPc,
    WaveStart, WaveEnd, ShaderData, ShaderDataShort, Perf,
    Misc, Timestamp, Header, Reg, RegCs, RegInit, Event,
    /// gfx12's, which extension bytes may follow.
    WaveStartExt,
    /// A pattern that no token has, which suggests lost framing.
    Unassigned,
}

impl Kind {
    /// Whether the token reports on an instruction of a traced wave.
    pub fn is_instruction(self) -> bool {
        matches!(
            self,
            Self::Inst | Self::Valu | Self::Issue | Self::ImmOne | Self::ImmMask | Self::WaveReady
        )
    }
}

macro_rules! fields {
    ($($variant:ident $name:literal,)*) => {
        /// A named run of bits. A token that lacks the field reads it as 0.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[allow(missing_docs)]
        pub enum Field { $($variant,)* }

        impl Field {
            /// Every field with its name in dumps and test cases, in the order of dumps.
            pub const NAMED: &[(Self, &str)] = &[$((Self::$variant, $name),)*];
        }
    };
}

fields! {
    Delta "delta",
    // Where
    Array "sa", Cu "cu", Simd "simd", Slot "slot", Slots "slots", Recent "recent", Older "older",
    Me "me", Pipe "pipe",
    // What
    Opcode "opcode", Status "status", Event "event", Count "count", Address "address",
    Compute "compute", Write "write", Register "register", Type "type", Value "value",
    Exec "exec", Source "source", BottomOfPipe "bottom_of_pipe",
    NotWorkgroup "not_workgroup", Workgroup "workgroup",
    Bank "bank", Count0 "count0", Count1 "count1", Count2 "count2", Count3 "count3",
    // TIMESTAMP and MISC flags
    Selector "selector", Realtime "realtime", Loss "loss", Spm "spm", Rinse "rinse", Save "save",
    StallBegin "stall_begin", StallEnd "stall_end", DidtBegin "didt_begin", DidtEnd "didt_end",
    ClusterFirst "cluster_first", ClusterLast "cluster_last", Cluster "cluster",
    // HEADER
    Version "version", WideCu "wide_cu", Rate "rate", Derate "derate",
    NoBarrierWait "no_barrier_wait", FastTranscendental "fast_transcendental",
}

/// Where a field lies in its token.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    pub low: u32,
    /// The field's largest value: 0 if the token lacks it.
    pub mask: u64,
}

/// One row of a family's token table.
#[derive(Debug)]
pub struct Layout {
    pub(super) name: &'static str,
    pub(super) kind: Kind,
    /// The first byte is this token's if `byte & pattern_mask == pattern`.
    pub(super) pattern: u8,
    pub(super) pattern_mask: u8,
    pub(super) nibbles: u8,
    /// Added to the delta field.
    pub(super) delta_bias: u8,
    pub(super) spans: [Span; Field::NAMED.len()],
}

/// A table row. `pattern` is the token's lowest bits, highest first, with `x` for either value;
/// each field is given with its highest and lowest bit.
pub(super) const fn token(
    name: &'static str,
    kind: Kind,
    pattern: &str,
    bits: u8,
    fields: &[(Field, u32, u32)],
) -> Layout {
    let mut layout = Layout {
        name,
        kind,
        pattern: 0,
        pattern_mask: 0,
        nibbles: bits / 4,
        delta_bias: 0,
        spans: [Span { low: 0, mask: 0 }; Field::NAMED.len()],
    };
    let mut index = 0;
    while index < pattern.len() {
        let digit = pattern.as_bytes()[index];
        layout.pattern = layout.pattern << 1 | (digit == b'1') as u8;
        layout.pattern_mask = layout.pattern_mask << 1 | (digit != b'x') as u8;
        index += 1;
    }
    layout.with(fields)
}

impl Layout {
    /// The same row with more fields.
    pub(super) const fn with(mut self, mut fields: &[(Field, u32, u32)]) -> Self {
        while let [(field, high, low), rest @ ..] = fields {
            assert!(*high < self.nibbles as u32 * 4, "a field lies outside its token");
            self.spans[*field as usize] =
                Span { low: *low, mask: u64::MAX >> (63 - (*high - *low)) };
            fields = rest;
        }
        self
    }

    /// The same row with a constant added to its delta.
    pub(super) const fn plus(mut self, delta_bias: u8) -> Self {
        self.delta_bias = delta_bias;
        self
    }
}

/// A family's token table, indexed by a token's first byte.
#[derive(Debug)]
pub struct Format {
    pub(super) family: Family,
    pub(super) layouts: [&'static Layout; 256],
    /// Apart from the layouts, so that finding the next token takes one load.
    pub(super) nibbles: [u8; 256],
}

impl Format {
    /// Where several rows fit a byte the last one wins, so a family lists only what it changes.
    pub(super) const fn new(family: Family, mut tables: &[&'static [Layout]]) -> Self {
        let mut format = Self { family, layouts: [&tables[0][0]; 256], nibbles: [0; 256] };
        while let [table, later @ ..] = tables {
            let mut index = 0;
            while index < table.len() * 256 {
                let (layout, byte) = (&table[index / 256], index % 256);
                if byte as u8 & layout.pattern_mask == layout.pattern {
                    format.layouts[byte] = layout;
                    format.nibbles[byte] = layout.nibbles;
                }
                index += 1;
            }
            tables = later;
        }
        format
    }
}

/// One token of a stream.
#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub(super) layout: &'static Layout,
    pub(super) kind: Kind,
    pub(super) bits: u64,
    /// Bits 64 to 71, which only the address of a NEW_PC reaches.
    pub(super) ninth_byte: u8,
    /// Where the token starts, in nibbles from the start of the buffer.
    pub position: usize,
}

impl Token {
    /// What the token means.
    #[inline(always)]
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// A field other than [`Field::Address`].
    #[inline(always)]
    pub fn get(&self, field: Field) -> u64 {
        let span = self.layout.spans[field as usize];
        (self.bits >> span.low) & span.mask
    }

    /// A field of at most 8 bits.
    #[inline(always)]
    pub fn byte(&self, field: Field) -> u8 {
        self.get(field) as u8
    }

    /// Whether a flag is set.
    #[inline(always)]
    pub fn is(&self, field: Field) -> bool {
        self.get(field) != 0
    }

    /// Whether this kind of token has the field at all.
    pub fn has(&self, field: Field) -> bool {
        self.layout.spans[field as usize].mask != 0
    }

    /// The byte address that a NEW_PC carries.
    pub fn address(&self) -> u64 {
        self.wide(Field::Address) * 4
    }

    /// The part of the GPU that launched a WAVE_START's wave: a compute pipe, whose number these
    /// bits begin with, or a graphics stage.
    pub fn dispatcher(&self) -> u8 {
        let (pipe, count) = (Field::Pipe as usize, Field::Count as usize);
        let (low, end) = (self.layout.spans[pipe].low, self.layout.spans[count].low);
        (self.bits >> low) as u8 & ((1 << (end - low).min(5)) - 1)
    }

    /// The offset of the byte in which it starts.
    pub fn offset(&self) -> usize {
        self.position / 2
    }

    #[inline(always)]
    pub(super) fn delta(&self) -> u64 {
        self.get(Field::Delta) + u64::from(self.layout.delta_bias)
    }

    fn wide(&self, field: Field) -> u64 {
        let span = self.layout.spans[field as usize];
        ((u128::from(self.ninth_byte) << 64 | u128::from(self.bits)) >> span.low) as u64 & span.mask
    }
}

/// The name and the fields, as the encoder reads them. Flags that are clear are left out.
impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.layout.name)?;
        for &(field, name) in Field::NAMED {
            let value = self.wide(field);
            match (field, self.layout.spans[field as usize].mask) {
                (Field::Delta, _) | (_, 0) => {}
                (_, 1) if value == 0 => {}
                (Field::Address | Field::Register | Field::Value, _)
                | (Field::Slots | Field::Status, _) => write!(f, " {name}={value:#x}")?,
                _ => write!(f, " {name}={value}")?,
            }
        }
        Ok(())
    }
}
