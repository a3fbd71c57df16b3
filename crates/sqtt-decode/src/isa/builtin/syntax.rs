//! The language in which the tables describe operands and modifiers.

use super::field::Field;
use super::line::{Line, put};
use super::operand::Operand;
use super::special::{self, Printer};

/// What follows a mnemonic: items, each with whether a comma comes before it.
#[derive(Debug)]
pub(super) struct Syntax(Vec<(bool, Item)>);

impl Syntax {
    pub(super) fn parse(text: &'static str) -> Option<Self> {
        let mut items = Vec::new();
        let mut after_comma = false;
        for word in text.split_ascii_whitespace() {
            items.push((after_comma, Item::parse(word.trim_end_matches(','))?));
            after_comma = word.ends_with(',');
        }
        Some(Self(items))
    }

    pub(super) fn print(&self, line: &mut Line<'_>) -> Option<()> {
        let is_high = |item: &Item| matches!(&item.0, Kind::Operand(o) if o.is_high_half(line));
        line.names_halves = self.0.iter().any(|(_, item)| is_high(item));
        self.0.iter().try_for_each(|(after_comma, item)| item.print(*after_comma, line))
    }
}

/// One operand or modifier.
#[derive(Clone, Debug)]
pub struct Item(Kind);

#[derive(Clone, Debug)]
enum Kind {
    /// `"vcc"`: fixed text.
    Text(&'static str),
    /// `src0:f16`: registers or a constant.
    Operand(Operand),
    /// `simm16:hex`: a field as a number.
    Number(Field, Radix),
    /// `glc`: the field's name if it is set, or the name of its value.
    Flag(Field),
    /// `offset=dec`: `offset:16`. With `==`, also when it is 0.
    Setting { field: Field, radix: Radix, always: bool },
    /// `op_sel[0,1,3]`: the listed bits of the field, `_` being a 0. Left out when all are 0, or
    /// with `=1` when all are 1.
    List { field: Field, bits: Vec<Option<u32>>, default: bool },
    /// `waitcnt()`: a printer of its own, and its arguments.
    Special(Printer, &'static str),
}

impl Item {
    /// From one word of a table.
    pub fn parse(text: &'static str) -> Option<Self> {
        let kind = if let Some(text) = text.strip_prefix('"') {
            Kind::Text(text.strip_suffix('"')?)
        } else if let Some((name, rest)) = text.split_once('[') {
            let (bits, default) = rest.split_once(']')?;
            let bits = bits.split(',').map(|bit| bit.parse().ok()).collect();
            Kind::List { field: Field::named(name)?, bits, default: default == "=1" }
        } else if let Some((name, rest)) = text.split_once(':') {
            match Radix::named(rest) {
                Some(radix) => Kind::Number(Field::named(name)?, radix),
                None => Kind::Operand(Operand::parse(text)?),
            }
        } else if let Some((name, arguments)) = text.split_once('(') {
            Kind::Special(special::named(name)?, arguments.strip_suffix(')')?)
        } else if let Some((name, rest)) = text.split_once('=') {
            let (field, radix) = (Field::named(name)?, Radix::named(rest.trim_start_matches('='))?);
            Kind::Setting { field, radix, always: rest.starts_with('=') }
        } else {
            Kind::Flag(Field::named(text)?)
        };
        Some(Self(kind))
    }

    /// Prints the item. The comma is left out if nothing comes before it or after it.
    pub fn print(&self, after_comma: bool, line: &mut Line<'_>) -> Option<()> {
        let before = line.text.len();
        if after_comma && line.has_operand {
            line.text.push(',');
        }
        let start = line.text.len();
        self.0.print(line)?;
        if line.text.len() == start {
            line.text.truncate(before);
        } else {
            line.has_operand = true;
        }
        Some(())
    }
}

impl Kind {
    fn print(&self, line: &mut Line<'_>) -> Option<()> {
        match *self {
            Self::Text(text) => put!(line, " {text}"),
            Self::Operand(ref operand) => operand.print(line),
            Self::Number(field, radix) => {
                line.text.push(' ');
                radix.print(field, line)
            }
            Self::Flag(field) => flag(field, line),
            Self::Setting { field, radix, always } if always || line.is_set(field) => {
                put!(line, " {}:", field.name())?;
                radix.print(field, line)
            }
            Self::Setting { .. } => Some(()),
            Self::List { field, ref bits, default } => {
                let value = line.get(field);
                let entries = bits.iter().map(|bit| bit.map_or(0, |bit| value >> bit & 1));
                if entries.clone().all(|entry| entry == u32::from(default)) {
                    return Some(());
                }
                put!(line, " {}:", field.name())?;
                line.list(entries)
            }
            Self::Special(printer, arguments) => printer(line, arguments),
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Radix {
    Decimal,
    Signed,
    Hex,
    SignedHex,
    /// Decimal up to this value, and hexadecimal above.
    DecimalUpTo(u32),
}

impl Radix {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "dec" => Self::Decimal,
            "signed" => Self::Signed,
            "hex" => Self::Hex,
            "signed_hex" => Self::SignedHex,
            _ => Self::DecimalUpTo(name.strip_prefix("hex>")?.parse().ok()?),
        })
    }

    fn print(self, field: Field, line: &mut Line<'_>) -> Option<()> {
        let (value, signed) = (line.get(field), line.signed(field));
        match self {
            Self::Decimal => put!(line, "{value}"),
            Self::Signed => put!(line, "{signed}"),
            Self::DecimalUpTo(limit) if value <= limit => put!(line, "{value}"),
            Self::SignedHex if signed < 0 => put!(line, "-{:#x}", signed.unsigned_abs()),
            Self::Hex | Self::SignedHex | Self::DecimalUpTo(_) => put!(line, "{value:#x}"),
        }
    }
}

fn flag(field: Field, line: &mut Line<'_>) -> Option<()> {
    let (name, value) = (field.name(), line.get(field));
    match value_names(field) {
        None if value == 0 => Some(()),
        None => put!(line, " {name}"),
        Some((prefix, names)) => match *names.get(value as usize)? {
            "" => Some(()),
            whole if field == Field::omod => put!(line, " {whole}"),
            rest => put!(line, " {name}:{prefix}{rest}"),
        },
    }
}

/// The names of a field's values, less their common prefix. An empty one is not printed.
fn value_names(field: Field) -> Option<(&'static str, &'static [&'static str])> {
    Some(match field {
        Field::omod => ("", &["", "mul:2", "mul:4", "div:2"]),
        Field::dst_sel | Field::src0_sel | Field::src1_sel => {
            ("", &["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"])
        }
        Field::dst_unused => ("UNUSED_", &["PAD", "SEXT", "PRESERVE"]),
        Field::scope => ("SCOPE_", &["", "SE", "DEV", "SYS"]),
        Field::dim => (
            "SQ_RSRC_IMG_",
            &["1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY", "2D_MSAA", "2D_MSAA_ARRAY"],
        ),
        Field::matrix_a_fmt | Field::matrix_b_fmt => {
            ("MATRIX_FMT_", &["", "BF8", "FP6", "BF6", "FP4"])
        }
        Field::matrix_a_scale | Field::matrix_b_scale => ("MATRIX_SCALE_", &["", "ROW1"]),
        Field::matrix_a_scale_fmt | Field::matrix_b_scale_fmt => {
            ("", &["", "MATRIX_SCALE_FMT_E5M3", "MATRIX_SCALE_FMT_E4M3", "3"])
        }
        _ => return None,
    })
}
