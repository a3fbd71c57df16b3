//! Reads one wave's file.
//!
//! Nearly all of it is three arrays of small integers, over which a general parser takes
//! longer than the decoder does over the trace. Where they are written without spaces, as sqtt and
//! rocprofv3 write them, they are read here, and the parser gets only the rest.

use std::fmt;

use memchr::{memchr, memchr2};
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::records::{Row, category};
use crate::units::Cycle;
use crate::wave::Record;

/// A number of up to this many digits is a time that is in range.
const MOST_DIGITS: usize = 15;

/// A wave's file, with what the reader wants of it.
#[derive(Deserialize)]
pub(super) struct WaveFile<T> {
    pub wave: T,
}

#[derive(Debug, PartialEq, Deserialize)]
pub(super) struct WaveBody {
    pub begin: Cycle,
    pub end: Cycle,
    pub cu: Option<u8>,
    pub simd: u8,
    pub slot: u8,
    pub instructions: Option<Columns>,
}

/// The same file, for its states. Reading these for every wave would double the time.
#[derive(Deserialize)]
pub(super) struct Timeline {
    pub timeline: Vec<Row<2>>,
}

/// The rows go straight into columns, since a wave can have millions.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Columns {
    pub records: Vec<Record>,
    pub lines: Vec<u32>,
}

impl Columns {
    #[inline(always)]
    fn push(&mut self, [time, code, stall, duration, line]: [i64; 5]) {
        self.records.push(Record::new(category(code), time, stall, duration.max(0)));
        self.lines.push(u32::try_from(line).unwrap_or(u32::MAX));
    }

    /// Reads an array of at least one row of five numbers.
    fn from_compact(array: &[u8]) -> Option<Self> {
        let (mut columns, mut rest) = (Self::default(), array.strip_prefix(b"[")?);
        loop {
            let mut row = [0; 5];
            for (number, before) in row.iter_mut().zip(b"[,,,,") {
                (*number, rest) = leading_number(rest.strip_prefix(&[*before])?)?;
            }
            columns.push(row);
            match rest {
                [b']', b',', next @ ..] => rest = next,
                b"]]" => return Some(columns),
                _ => return None,
            }
        }
    }
}

#[inline(always)]
fn leading_number(text: &[u8]) -> Option<(i64, &[u8])> {
    let mut number = 0;
    for (length, byte) in
        text.first_chunk::<{ MOST_DIGITS + 1 }>().map_or(text, |t| t).iter().enumerate()
    {
        match byte.wrapping_sub(b'0') {
            digit @ 0..=9 => number = 10 * number + i64::from(digit),
            _ => return (length > 0).then(|| (number, &text[length..])),
        }
    }
    None
}

impl<'de> Deserialize<'de> for Columns {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'de> Visitor<'de> for Columns {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("rows of instructions")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut rows: A) -> Result<Self, A::Error> {
        while let Some(Row(row)) = rows.next_element()? {
            self.push(row);
        }
        Ok(self)
    }
}

impl WaveBody {
    pub fn parse(text: &[u8]) -> serde_json::Result<Self> {
        Self::parse_compact(text).map_or_else(|| Self::parse_any(text), Ok)
    }

    fn parse_any(text: &[u8]) -> serde_json::Result<Self> {
        serde_json::from_slice(text).map(|WaveFile { wave }| wave)
    }

    fn parse_compact(mut text: &[u8]) -> Option<Self> {
        let (mut others, mut instructions) = (Vec::new(), None);
        while let Some(colon) = memchr(b':', text) {
            let (key, rest) = text.split_at(colon + 1);
            others.extend_from_slice(key);
            text = rest;
            let is = |name: &str| key.ends_with(name.as_bytes());
            // An array of numbers ends before the next key, or with its object.
            let value = &rest[..memchr2(b'"', b'}', rest)?];
            let array = value.strip_suffix(b",").unwrap_or(value);
            let is_read = match is(r#""instructions":"#) {
                true if instructions.is_some() => return None,
                true => {
                    instructions = Some(Columns::from_compact(array)?);
                    true
                }
                false => (is(r#""timeline":"#) || is(r#""waitcnt":"#)) && holds_only_numbers(array),
            };
            if is_read {
                others.extend_from_slice(b"[]");
                text = &rest[array.len()..];
            }
        }
        others.extend_from_slice(text);
        let body = Self::parse_any(&others).ok()?;
        (body.instructions == Some(Columns::default())).then_some(Self { instructions, ..body })
    }
}

/// Enough to find a block that was zeroed or replaced in an array that nothing reads.
fn holds_only_numbers(array: &[u8]) -> bool {
    let fits = |byte: u8| byte.is_ascii_digit() | (byte == b',') | (byte == b'[') | (byte == b']');
    array.starts_with(b"[") && array.iter().fold(true, |all, &byte| all & fits(byte))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const FILE: &str = r#"{"name":"SE0","wave":{"begin":7,"cu":1,"end":90,"instructions":[[8,6,0,4,1],[123456789012345,9,12,16,20]],"simd":2,"slot":3,"timeline":[[2,4]],"waitcnt":[[20,[[1,0]]]]}}"#;

    #[test]
    fn a_compact_file_needs_no_general_parser_and_gives_the_same() {
        let body = WaveBody::parse_compact(FILE.as_bytes()).unwrap();
        assert_eq!(body.instructions.as_ref().unwrap().lines, [1, 20]);
        assert_eq!(body, WaveBody::parse_any(FILE.as_bytes()).unwrap());
        assert_eq!(body, WaveBody::parse(FILE.replace(',', ", ").as_bytes()).unwrap());
    }

    #[test]
    fn a_cut_or_zeroed_file_is_refused() {
        for length in 0..FILE.len() {
            assert!(WaveBody::parse(&FILE.as_bytes()[..length]).is_err(), "cut at {length}");
            let mut zeroed = FILE.as_bytes().to_vec();
            zeroed[length] = 0;
            assert!(WaveBody::parse(&zeroed).is_err(), "zeroed at {length}");
        }
    }

    proptest! {
        #[test]
        fn an_edited_file_that_is_json_reads_as_json(at in 0..FILE.len(), text in r#"[-0-9,\[\]{}": .e]{0,3}"#, cut in 0..3_usize) {
            let edited = [&FILE[..at], &text, &FILE[(at + cut).min(FILE.len())..]].concat();
            if serde_json::from_str::<serde::de::IgnoredAny>(&edited).is_ok() {
                let [fast, general] = [WaveBody::parse, WaveBody::parse_any].map(|parse| parse(edited.as_bytes()).ok());
                prop_assert_eq!(fast, general);
            }
        }
    }
}
