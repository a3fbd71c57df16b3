//! Inline constants and literals.

use super::line::{Line, put};
use crate::target::Family;

const LITERAL: u32 = 255;
/// On gfx1250 alone.
const LITERAL64: u32 = 254;
const FIRST_FLOAT: u32 = 240;

/// The inline floats in the order of their codes: text, then bits as f16, bf16, f32 and f64.
const FLOATS: [(&str, u16, u16, u32, u64); 9] = [
    ("0.5", 0x3800, 0x3f00, 0x3f00_0000, 0x3fe0 << 48),
    ("-0.5", 0xb800, 0xbf00, 0xbf00_0000, 0xbfe0 << 48),
    ("1.0", 0x3c00, 0x3f80, 0x3f80_0000, 0x3ff0 << 48),
    ("-1.0", 0xbc00, 0xbf80, 0xbf80_0000, 0xbff0 << 48),
    ("2.0", 0x4000, 0x4000, 0x4000_0000, 0x4000 << 48),
    ("-2.0", 0xc000, 0xc000, 0xc000_0000, 0xc000 << 48),
    ("4.0", 0x4400, 0x4080, 0x4080_0000, 0x4010 << 48),
    ("-4.0", 0xc400, 0xc080, 0xc080_0000, 0xc010 << 48),
    ("0.15915494", 0x3118, 0x3e22, 0x3e22_f983, 0x3fc4_5f30_6dc9_c882),
];

/// The types of source that differ in how their constants print.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Type {
    /// Any of 32 bits, and packed 16-bit integers.
    B32,
    B64,
    F64,
    I16,
    F16,
    Bf16,
    PackedF16,
    PackedBf16,
    /// Two f16, for which an inline constant fills both halves.
    SplatF16,
    /// Two f16 that take no inline floats, which therefore print as bits.
    Plain,
    /// LLVM prints the operand code of a constant in `v_fmac_*_e64_dpp`, not its value.
    Code,
}

/// A value for which there is an inline constant.
enum Inline {
    Integer(i64),
    Float(usize),
}

impl Type {
    pub(super) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "b32" => Self::B32,
            "b64" => Self::B64,
            "f64" => Self::F64,
            "i16" => Self::I16,
            "f16" => Self::F16,
            "bf16" => Self::Bf16,
            "pk_f16" => Self::PackedF16,
            "pk_bf16" => Self::PackedBf16,
            "splat_f16" => Self::SplatF16,
            "plain" => Self::Plain,
            "code" => Self::Code,
            _ => return None,
        })
    }

    pub(super) fn registers(self) -> u32 {
        if matches!(self, Self::B64 | Self::F64) { 2 } else { 1 }
    }

    fn inline(self, value: u64) -> Option<Inline> {
        let (integer, bits) = match self {
            Self::B64 | Self::F64 => (value.cast_signed(), value),
            Self::F16 | Self::Bf16 => (i64::from(value as i16), value & 0xffff),
            _ => (i64::from(value as i32), value & 0xffff_ffff),
        };
        if (-16..=64).contains(&integer) {
            return Some(Inline::Integer(integer));
        }
        let is_it = |&(_, f16, bf16, f32, f64): &(&str, u16, u16, u32, u64)| match self {
            Self::B64 | Self::F64 => bits == f64,
            Self::B32 | Self::I16 => bits == u64::from(f32),
            Self::F16 | Self::PackedF16 => bits == u64::from(f16),
            Self::Bf16 | Self::PackedBf16 => bits == u64::from(bf16),
            Self::Plain | Self::Code => false,
            Self::SplatF16 => bits == u64::from(f16) * 0x1_0001,
        };
        FLOATS.iter().position(is_it).map(Inline::Float)
    }

    /// Whether a 32-bit literal prints as `lit(…)`, lest an assembler make it an inline constant.
    fn needs_marking(self, literal: u64) -> bool {
        !matches!(self, Self::F64 | Self::Plain) && self.inline(literal).is_some()
    }
}

/// These print no space first.
impl Line<'_> {
    /// A source whose operand code is below the vector registers.
    pub(super) fn scalar_or_constant(&mut self, code: u32, count: u32, kind: Type) -> Option<()> {
        match code {
            128..=208 | FIRST_FLOAT..=248 if kind == Type::Code => put!(self, "{code:#x}"),
            128..=192 => put!(self, "{}", code - 128),
            193..=208 => put!(self, "-{}", code - 192),
            FIRST_FLOAT..=248 => {
                let index = (code - FIRST_FLOAT) as usize;
                match kind {
                    Type::I16 => put!(self, "{:#x}", FLOATS[index].1),
                    Type::Plain => put!(self, "{:#x}", FLOATS[index].3),
                    _ => self.float(index, kind),
                }
            }
            LITERAL => match self.literal(4)? {
                value if kind.needs_marking(value) => put!(self, "lit({value:#x})"),
                value if kind == Type::F64 => self.number(value << 32, kind),
                value => self.number(value, kind),
            },
            LITERAL64 if self.family() == Family::Gfx1250 => self.literal64(kind),
            _ => self.scalar(code, count),
        }
    }

    pub(super) fn literal64(&mut self, kind: Type) -> Option<()> {
        match self.literal(8)? {
            value if value >> 32 == 0 => put!(self, "lit64({value:#x})"),
            value => self.number(value, kind),
        }
    }

    /// Whether the source with operand code `code` prints as a number and nothing else.
    pub(super) fn is_bare_number(&mut self, code: u32, kind: Type) -> bool {
        match code {
            128..=208 | FIRST_FLOAT..=248 => true,
            LITERAL => self.literal(4).is_some_and(|value| !kind.needs_marking(value)),
            LITERAL64 if self.family() == Family::Gfx1250 => {
                self.literal(8).is_some_and(|value| value >> 32 != 0)
            }
            _ => false,
        }
    }

    pub(super) fn number(&mut self, value: u64, kind: Type) -> Option<()> {
        match (kind.inline(value), kind) {
            (Some(Inline::Integer(integer)), _) => put!(self, "{integer}"),
            (Some(Inline::Float(index)), _) => self.float(index, kind),
            // A 32-bit literal is the high half of a double.
            (None, Type::F64) if value as u32 == 0 => put!(self, "{:#x}", value >> 32),
            (None, Type::B64 | Type::F64) => put!(self, "{value:#x}"),
            (None, Type::I16 | Type::F16) => put!(self, "{:#x}", value as u16),
            (None, _) => put!(self, "{:#x}", value as u32),
        }
    }

    fn float(&mut self, index: usize, kind: Type) -> Option<()> {
        match FLOATS[index].0 {
            "0.15915494" if kind.registers() == 2 => put!(self, "0.15915494309189532"),
            text => put!(self, "{text}"),
        }
    }
}
