//! Tokens to bytes, from the same tables that the reader uses.
//!
//! It makes the fixtures, and the traces for what no public capture holds. Misuse panics.

use super::clock::GFX9_CYCLES_PER_STEP;
use super::gfx9_misc;
use super::layout::{Field, Format, Layout};
use crate::target::Family;
use crate::units::Cycle;

/// Writes one shader engine's trace, as an `.att` file holds it.
#[derive(Clone, Debug)]
pub struct Encoder {
    format: &'static Format,
    bytes: Vec<u8>,
    half_byte: bool,
    now: Cycle,
}

/// The absolute clock at gfx9's first TIMESTAMP.
const GFX9_EPOCH: u64 = 1_000_000;

impl Encoder {
    /// A trace of SIMD 0 of `target_cu` (on gfx9, of all its SIMDs), opened as hardware opens it.
    pub fn new(family: Family, target_cu: u8) -> Self {
        let mut encoder =
            Self { format: Format::of(family), bytes: Vec::new(), half_byte: false, now: 0 };
        let version = match family {
            Family::Gfx9 => {
                let header = 0x000f_8011 | u64::from(target_cu) << 20;
                encoder.bytes.extend(header.to_le_bytes());
                encoder.push("MISC", &[(Field::Event, gfx9_misc::TIME_RESET)]);
                encoder.push("TIMESTAMP", &[(Field::Value, GFX9_EPOCH)]);
                return encoder;
            }
            Family::Gfx10 => 2,
            Family::Gfx11 => 3,
            Family::Gfx12 => 4,
            Family::Gfx1250 => 5,
        };
        encoder.push("HEADER", &[(Field::Version, version), (Field::Cu, target_cu.into())]);
        encoder
    }

    /// Appends a token so that it has the given time, after time tokens if its delta cannot reach.
    pub fn push_at(&mut self, time: Cycle, name: &str, fields: &[(Field, u64)]) {
        let layout = self.layout(name);
        let step = if self.format.family == Family::Gfx9 { GFX9_CYCLES_PER_STEP } else { 1 };
        let gap = time - self.now;
        assert!(gap >= 0 && gap % step == 0, "{name} cannot be at {time} after {}", self.now);
        let steps = ((gap / step) as u64).checked_sub(layout.delta_bias.into());
        let steps = steps.unwrap_or_else(|| panic!("{name} needs a later time than {time}"));
        let delta = steps.min(layout.spans[Field::Delta as usize].mask);
        self.wait(steps - delta);
        self.push(name, &[fields, &[(Field::Delta, delta)]].concat());
        self.now = time;
    }

    /// Appends a token as given. Its effect on the clock is the caller's concern.
    pub fn push(&mut self, name: &str, fields: &[(Field, u64)]) {
        let layout = self.layout(name);
        let mut bits = u128::from(layout.pattern);
        for &(field, value) in fields {
            let span = layout.spans[field as usize];
            assert!(value <= span.mask, "{name} has no room for {field:?} = {value}");
            bits |= u128::from(value) << span.low;
        }
        for index in 0..layout.nibbles {
            self.push_nibble((bits >> (4 * index)) as u8 & 0xf);
        }
    }

    /// Appends four bits, for streams that are damaged on purpose.
    pub fn push_nibble(&mut self, nibble: u8) {
        match self.bytes.last_mut() {
            Some(last) if self.half_byte => *last |= nibble << 4,
            _ => self.bytes.push(nibble),
        }
        self.half_byte = !self.half_byte;
    }

    /// Appends a line such as `12 INST slot=0 opcode=11`. Without the time it is as [`Self::push`].
    pub fn push_line(&mut self, line: &str) {
        let mut words = line.split_whitespace().peekable();
        let time = words.next_if(|word| word.parse::<Cycle>().is_ok());
        let name = words.next().unwrap_or_else(|| panic!("no token in `{line}`"));
        let field = |word: &str| {
            let (name, value) = word.split_once('=')?;
            let field = Field::NAMED.iter().find(|field| field.1 == name)?.0;
            let hex = value.strip_prefix("0x");
            Some((field, u64::from_str_radix(hex.unwrap_or(value), hex.map_or(10, |_| 16)).ok()?))
        };
        let fields: Vec<_> =
            words.map(|word| field(word).unwrap_or_else(|| panic!("bad field `{word}`"))).collect();
        match time.and_then(|time| time.parse().ok()) {
            Some(time) => self.push_at(time, name, &fields),
            None => self.push(name, &fields),
        }
    }

    /// The trace. A last half byte is filled with a NOP.
    pub fn finish(self) -> Vec<u8> {
        self.bytes
    }

    fn wait(&mut self, steps: u64) {
        match self.format.family {
            _ if steps == 0 => {}
            Family::Gfx9 if steps <= 255 => self.push("MISC", &[(Field::Delta, steps)]),
            Family::Gfx9 => {
                // The first TIMESTAMP put the origin one step after the epoch.
                let time = self.now as u64 + (steps + 1) * GFX9_CYCLES_PER_STEP as u64;
                self.push("MISC", &[(Field::Event, gfx9_misc::TIME_RESET)]);
                self.push("TIMESTAMP", &[(Field::Value, GFX9_EPOCH + time)]);
            }
            Family::Gfx1250 if steps <= 255 => self.push("MEDIUM_TIME", &[(Field::Delta, steps)]),
            _ if steps < 4 => self.push("ALU_EXEC", &[(Field::Delta, steps)]),
            _ if steps < 20 => self.push("TIME", &[(Field::Delta, steps - 4)]),
            Family::Gfx10 => self.push("TIMESTAMP", &[(Field::Selector, 1), (Field::Value, steps)]),
            _ => self.push("TIMESTAMP", &[(Field::Value, steps)]),
        }
    }

    fn layout(&self, name: &str) -> &'static Layout {
        let layout = self.format.layouts.iter().find(|layout| layout.name == name);
        layout.unwrap_or_else(|| panic!("{} has no token {name}", self.format.family))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::token::Framing;
    use crate::token::{Buffer, Clock, Header, Kind};

    const FAMILIES: [Family; 5] =
        [Family::Gfx9, Family::Gfx10, Family::Gfx11, Family::Gfx12, Family::Gfx1250];

    fn timed(bytes: &[u8]) -> Vec<(Cycle, String)> {
        let header = Header::read(bytes, Framing::Header, false).unwrap();
        let tokens = Buffer { header, bytes }.tokens();
        Clock::new(tokens).map(|(time, token)| (time, token.to_string())).collect()
    }

    #[test]
    fn every_first_byte_has_a_token() {
        for family in FAMILIES {
            assert!(Format::of(family).nibbles.iter().all(|&nibbles| nibbles > 0), "{family}");
        }
    }

    /// These bytes were not made by our tables.
    #[test]
    fn a_known_stream_decodes_on_both_generations() {
        let gfx11 =
            b"\x91\x01\0\x10\0\0\0\0\x2c\0\0\x02\x0b\x40\x17\0\x20\x04\x16\x68\x2d\x50\x0b\0";
        let gfx12 =
            b"\x11\x02\0\x10\0\0\0\0\x2c\0\0\x02\x0b\x40\x17\0\x20\x02\x0b\x68\x2d\x50\x0b\0";
        let expected = [
            (1, "WAVE_START cu=0 simd=0 slot=0 pipe=0 count=1"),
            (2, "VALU slot=0"),
            (5, "WAVE_READY slots=0x1"),
            (9, "INST slot=0 opcode=11"),
            (19, "TIME"),
            (21, "IMM_ONE slot=0"),
            (26, "WAVE_END cu=0 simd=0 slot=0"),
        ];
        for bytes in [gfx11, gfx12] {
            assert_eq!(timed(bytes)[1..], expected.map(|(time, text)| (time, text.to_owned())));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        /// A token's dump, fed to the encoder at any later time, gives that token at that time.
        #[test]
        fn dumps_round_trip(
            family in proptest::sample::select(&FAMILIES[..]),
            noise: [u8; 9],
            steps in prop_oneof![1..300_i64, 1..1_i64 << 34],
        ) {
            let mut reader = crate::token::reader::Reader::new(Format::of(family), &noise, 0);
            let Some(token) = reader.next() else { return Ok(()) };
            let text = token.to_string();
            let moves_clock = matches!(token.kind(), Kind::Time | Kind::Timestamp | Kind::Unassigned);
            if moves_clock || text.starts_with("OLD_") || text.contains("event=1") {
                return Ok(());
            }
            let mut encoder = Encoder::new(family, 0);
            encoder.push_line(&format!("{} {text}", steps * 4));
            let decoded = timed(&encoder.finish());
            prop_assert_eq!(decoded.iter().rfind(|t| t.1 != "NOP"), Some(&(steps * 4, text)));
        }
    }
}
