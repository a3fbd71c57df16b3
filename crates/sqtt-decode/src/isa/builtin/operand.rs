//! Operands that name registers or constants.

use super::constant::Type;
use super::field::Field;
use super::line::{Line, put};
use crate::target::Family;

/// The operand code of `v0`. Lower codes are scalar registers and constants.
pub(super) const FIRST_VGPR: u32 = 256;

/// What the value of an operand's field means.
#[derive(Clone, Copy, Debug)]
enum Space {
    /// `v2`: the number of a vector register.
    Vector,
    /// `s2`: the code of a scalar register.
    Scalar,
    /// `f32`: the code of any register, or of a constant of this type.
    Source(Type),
}

/// When vector registers are accumulation registers.
#[derive(Clone, Copy, Debug)]
enum Accumulator {
    Never,
    /// `@agpr`
    Always,
    /// `@acc_cd`
    If(Field),
}

/// When the 16-bit half of a vector register is named, as in `v1.l`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Half {
    Never,
    /// `.half`
    Always,
    /// `.high`: if any such operand is a high half. LLVM 22 refuses high halves from gfx12 on.
    IfAnyIsHigh,
}

/// A description such as `vdst:v4@acc_cd` or `-|src0:f16.half|`.
#[derive(Clone, Debug)]
pub(super) struct Operand {
    field: Field,
    space: Space,
    /// How many registers: the digits of `v4` and `s4`, the type's own, or as in `f32/4`.
    count: u32,
    accumulator: Accumulator,
    half: Half,
    /// `+tfe`: one register more if `tfe` is set.
    status: bool,
    /// `?returns` or `?!lds`: present only if the field is set, or clear.
    condition: Option<(Field, bool)>,
    /// `-x`, `|x|` and `sext(x)`: the source's bit of `neg`, `abs` or `sext` applies.
    neg: bool,
    abs: bool,
    sext: bool,
}

impl Operand {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let (text, sext) = unwrap(text, "sext(", ")");
        let (text, neg) = unwrap(text, "-", "");
        let (text, abs) = unwrap(text, "|", "|");
        let (text, condition) = split(text, '?');
        let (text, status) = unwrap(text, "", "+tfe");
        let (text, accumulator) = split(text, '@');
        let (text, half) = match split(text, '.') {
            (text, None) => (text, Half::Never),
            (text, Some("half")) => (text, Half::Always),
            (text, Some("high")) => (text, Half::IfAnyIsHigh),
            _ => return None,
        };
        let (text, count) = split(text, '/');
        let (field, kind) = text.split_once(':')?;
        let (space, own_count) = match (Type::named(kind), kind.split_at_checked(1)?) {
            (Some(kind), _) => (Space::Source(kind), kind.registers()),
            (None, ("v", count)) => (Space::Vector, count.parse().ok()?),
            (None, ("s", count)) => (Space::Scalar, count.parse().ok()?),
            _ => return None,
        };
        let accumulator = match accumulator {
            None => Accumulator::Never,
            Some("agpr") => Accumulator::Always,
            Some(field) => Accumulator::If(Field::named(field)?),
        };
        let condition = match condition.map(|condition| unwrap(condition, "!", "")) {
            Some((field, negated)) => Some((Field::named(field)?, !negated)),
            None => None,
        };
        let (field, count) = (Field::named(field)?, count.map_or(Ok(own_count), str::parse).ok()?);
        Some(Self { field, space, count, accumulator, half, status, condition, neg, abs, sext })
    }

    pub(super) fn print(&self, line: &mut Line<'_>) -> Option<()> {
        if self.condition.is_some_and(|(field, wanted)| line.is_set(field) != wanted) {
            return Some(());
        }
        let position = self.position();
        let abs = self.abs && line.bit(Field::abs, position);
        let neg = self.neg && line.bit(Field::neg, position);
        let sext = self.sext && line.bit(Field::sext, position);
        let (open, close) = match (neg, abs) {
            _ if sext => (" sext(", ")"),
            (true, true) => (" -|", "|"),
            (false, true) => (" |", "|"),
            // `-1` is another constant than 1 with its sign flipped.
            (true, false) if self.is_bare_number(line) => (" neg(", ")"),
            (true, false) => (" -", ""),
            (false, false) => (" ", ""),
        };
        line.text.push_str(open);
        let code = line.get(self.field);
        match self.space {
            Space::Vector => self.print_vector(line, code % FIRST_VGPR),
            Space::Source(_) if code >= FIRST_VGPR => self.print_vector(line, code - FIRST_VGPR),
            Space::Source(kind) => line.scalar_or_constant(code, self.count, kind),
            Space::Scalar => line.scalar(code, self.count),
        }?;
        line.text.push_str(close);
        Some(())
    }

    pub(super) fn is_high_half(&self, line: &Line<'_>) -> bool {
        let first = if matches!(self.space, Space::Source(_)) { FIRST_VGPR } else { 0 };
        self.half == Half::IfAnyIsHigh && line.get(self.field) >= first + 128
    }

    fn is_bare_number(&self, line: &mut Line<'_>) -> bool {
        let code = line.get(self.field);
        matches!(self.space, Space::Source(kind) if line.is_bare_number(code, kind))
    }

    /// Which bit of `neg`, `abs`, `sext` and `op_sel` is this operand's.
    fn position(&self) -> u32 {
        match self.field {
            Field::src0 | Field::vsrc0 => 0,
            Field::src1 | Field::vsrc1 => 1,
            Field::src2 | Field::vsrc2 => 2,
            _ => 3,
        }
    }

    fn print_vector(&self, line: &mut Line<'_>, number: u32) -> Option<()> {
        if self.half == Half::Always || self.half == Half::IfAnyIsHigh && line.names_halves {
            // Short encodings have no `op_sel`, and give up the upper 128 registers for it.
            let (number, high) = match line.has(Field::op_sel) {
                true => (number, line.bit(Field::op_sel, self.position())),
                false => (number % 128, number >= 128),
            };
            let half = if high { ".h" } else { ".l" };
            put!(line, "v{number}{half}")?;
            return line.name_bank(self.field, number, 1, half);
        }
        let accumulates = match self.accumulator {
            Accumulator::Never => false,
            Accumulator::Always => true,
            Accumulator::If(field) => line.is_set(field),
        };
        let count = self.count + u32::from(self.status && line.is_set(Field::tfe));
        line.registers(if accumulates { "a" } else { "v" }, number, count)?;
        line.name_bank(self.field, number, count, "")
    }
}

/// `text` less `open` and `close`, and whether it had them.
fn unwrap<'a>(text: &'a str, open: &str, close: &str) -> (&'a str, bool) {
    let inner = text.strip_prefix(open).and_then(|text| text.strip_suffix(close));
    (inner.unwrap_or(text), inner.is_some())
}

fn split(text: &str, mark: char) -> (&str, Option<&str>) {
    text.split_once(mark).map_or((text, None), |(head, tail)| (head, Some(tail)))
}

/// These print no space first.
impl Line<'_> {
    pub(super) fn registers(&mut self, file: &str, first: u32, count: u32) -> Option<()> {
        match count {
            1 => put!(self, "{file}{first}"),
            _ => put!(self, "{file}[{first}:{}]", first + count - 1),
        }
    }

    /// The `count` scalar registers that begin at operand code `code`.
    pub(super) fn scalar(&mut self, code: u32, count: u32) -> Option<()> {
        let gfx9 = self.family() == Family::Gfx9;
        // The hardware ignores the low bits of a misaligned number.
        let aligned = code - code % count.next_power_of_two().min(4);
        let pair = match code & !1 {
            _ if count > 16 => return None,
            102 if gfx9 => "flat_scratch",
            104 if gfx9 => "xnack_mask",
            0..=105 => return self.registers("s", aligned, count),
            106 => "vcc",
            108..=123 if count.is_power_of_two() => {
                return self.registers("ttmp", aligned - 108, count);
            }
            126 => "exec",
            _ => {
                let name = self.lone_scalar(code)?;
                return put!(self, "{name}");
            }
        };
        match (count, code % 2) {
            (1, 0) => put!(self, "{pair}_lo"),
            (1, _) => put!(self, "{pair}_hi"),
            _ => put!(self, "{pair}"),
        }
    }

    fn lone_scalar(&self, code: u32) -> Option<&'static str> {
        Some(match code {
            _ if code == self.null() => "null",
            124 | 125 => "m0",
            230 => "src_flat_scratch_base_lo",
            231 => "src_flat_scratch_base_hi",
            235 => "src_shared_base",
            236 => "src_shared_limit",
            237 => "src_private_base",
            238 => "src_private_limit",
            239 => "src_pops_exiting_wave_id",
            251 => "src_vccz",
            252 => "src_execz",
            253 => "src_scc",
            254 if self.family() != Family::Gfx1250 => "src_lds_direct",
            _ => return None,
        })
    }
}
