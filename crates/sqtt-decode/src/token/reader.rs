//! Framing: where one token ends and the next begins.

use nom::{IResult, Needed};

use super::gfx9;
use super::layout::{Field, Format, Kind, Token};
use crate::diagnostic::{Code, Diagnostic, counted};
use crate::target::Family;

/// A buffer and a position in it, counted in nibbles, low nibble first.
type Nibbles<'a> = (&'a [u8], usize);

impl Format {
    /// Parses one token. `nom::bits` cannot: it reads the high bit first.
    #[inline(always)]
    fn token<'a>(&self, input: Nibbles<'a>) -> IResult<Nibbles<'a>, Token, ()> {
        let (bytes, position) = input;
        let token = self.token_of(window(input), position);
        let end = position + usize::from(self.nibbles[usize::from(token.bits as u8)]);
        if end > bytes.len() * 2 {
            return Err(nom::Err::Incomplete(Needed::new(end.div_ceil(2) - bytes.len())));
        }
        Ok(((bytes, end), token))
    }

    #[inline(always)]
    fn token_of(&self, window: u128, position: usize) -> Token {
        let layout = self.layouts[usize::from(window as u8)];
        Token {
            layout,
            kind: layout.kind,
            bits: window as u64,
            ninth_byte: (window >> 64) as u8,
            position,
        }
    }

    /// The instruction token at `position`. These are short, so one load will do.
    #[inline(always)]
    pub(super) fn instruction_in(&self, block: &[u8], position: usize, kind: u8) -> Token {
        let word = block[position / 2..].first_chunk().map_or(0, |&word| u64::from_le_bytes(word));
        Token {
            kind: Kind::from_code(kind),
            ..self.token_of((word >> (position % 2 * 4)).into(), 0)
        }
    }

    /// The token that starts `skipped` nibbles into `window`, if what is left of that tells its
    /// kind and its delta.
    pub(super) fn token_known_from(&self, window: u16, skipped: usize) -> Option<Token> {
        let known_bits = 16_usize.checked_sub(4 * skipped)?;
        let token = self.token_of(u128::from(window) >> (4 * skipped), 0);
        let delta = token.layout.spans[Field::Delta as usize];
        let needed = delta.mask << delta.low | u64::from(token.layout.pattern_mask);
        // A row can be overridden by a longer pattern, so only a NOP is known from one nibble.
        let identified = known_bits >= 8 || (known_bits == 4 && token.bits == 0);
        (identified && needed >> known_bits == 0).then_some(token)
    }

    /// Whether a token is more than its fields and its delta. Its first 16 bits decide.
    pub(super) fn needs_reader(&self, token: &Token) -> bool {
        matches!(token.kind(), Kind::Timestamp | Kind::WaveStartExt | Kind::Unassigned)
            || token.is_reset()
            || self.is_impossible(token)
    }

    #[inline(always)]
    fn is_impossible(&self, token: &Token) -> bool {
        self.family == Family::Gfx9 && token.get(Field::Slot) >= gfx9::SLOTS
    }
}

/// The bits from a position on, with zeros past the end of the buffer.
#[inline(always)]
fn window((bytes, position): Nibbles<'_>) -> u128 {
    #[cold]
    fn padded(rest: &[u8]) -> [u8; 16] {
        std::array::from_fn(|index| rest.get(index).copied().unwrap_or(0))
    }
    let rest = &bytes[position / 2..];
    let chunk = rest.first_chunk().copied().unwrap_or_else(|| padded(rest));
    u128::from_le_bytes(chunk) >> (position % 2 * 4)
}

/// The tokens of one buffer, up to its end or to damage that framing cannot get past.
#[derive(Clone, Debug)]
pub struct Reader<'a> {
    format: &'static Format,
    bytes: &'a [u8],
    position: usize,
    /// The first token that was not read, and why.
    stop: Option<(usize, Stop)>,
    /// The first unassigned pattern's position, and how many there were.
    unassigned: Option<(usize, u64)>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Stop {
    Cut,
    ImpossibleSlot,
    ImpossibleTime,
    TimeRunsBackwards,
}

impl<'a> Reader<'a> {
    pub(super) fn new(format: &'static Format, bytes: &'a [u8], offset: usize) -> Self {
        Self { format, bytes, position: offset * 2, stop: None, unassigned: None }
    }

    pub(super) fn family(&self) -> Family {
        self.format.family
    }

    pub(super) fn format(&self) -> &'static Format {
        self.format
    }

    pub(super) fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// The same reader on other bytes.
    pub(super) fn on<'b>(&self, bytes: &'b [u8]) -> Reader<'b> {
        let Self { format, position, stop, unassigned, .. } = *self;
        Reader { format, bytes, position, stop, unassigned }
    }

    /// How many nibbles have been read.
    pub(crate) fn position(&self) -> usize {
        self.position
    }

    /// `position` must be the start of a token.
    pub(super) fn seek(&mut self, position: usize) {
        self.position = position;
    }

    /// How many bytes have been read.
    pub fn offset(&self) -> usize {
        self.position / 2
    }

    /// Ends the stream before the token at `position`.
    #[cold]
    pub(super) fn stop_at(&mut self, position: usize, why: Stop) {
        if position < self.bytes.len() * 2 {
            self.stop = Some((position, why));
        }
        self.position = self.bytes.len() * 2;
    }

    /// On gfx12, bytes that begin with a set bit extend the WAVE_START_EXT before them.
    #[cold]
    fn skip_extension(&mut self) {
        while self.position < self.bytes.len() * 2 {
            let nibbles = match window((self.bytes, self.position)) & 0xf {
                0 => usize::from(self.format.nibbles[0]),
                nibble if nibble & 1 == 1 => 2,
                _ => return,
            };
            if self.position + nibbles > self.bytes.len() * 2 {
                return self.stop_at(self.position, Stop::Cut);
            }
            self.position += nibbles;
        }
    }

    /// What was wrong with the bytes read so far.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        let unassigned = self.unassigned.map(|(position, count)| {
            let message = format!(
                "found {} that no token has, the first here; the stream is damaged, and records \
                 after this point may be wrong. Capture again",
                counted(count, "bit pattern")
            );
            Diagnostic::new(Code::UnassignedToken, message).at(position / 2)
        });
        let stop = self.stop.map(|(position, why)| {
            let impossible = |what: &str| {
                let lost = counted((self.bytes.len() - position / 2) as u64, "byte");
                let message = format!(
                    "a token {what}, so the stream is damaged and its last {lost} cannot be \
                     decoded. Capture again"
                );
                Diagnostic::new(Code::ImpossibleToken, message)
            };
            let diagnostic = match why {
                Stop::Cut => Diagnostic::new(Code::CutToken, "the trace ends inside a token"),
                Stop::ImpossibleSlot => impossible("names a wave slot that gfx9 does not have"),
                Stop::ImpossibleTime => impossible("moves the clock by weeks"),
                Stop::TimeRunsBackwards => impossible(
                    "gives an earlier time than the one before, as when one trace is appended to \
                     another",
                ),
            };
            diagnostic.at(position / 2)
        });
        unassigned.into_iter().chain(stop).collect()
    }
}

impl Iterator for Reader<'_> {
    type Item = Token;

    #[inline(always)]
    fn next(&mut self) -> Option<Token> {
        let Ok(((_, end), token)) = self.format.token((self.bytes, self.position)) else {
            self.stop_at(self.position, Stop::Cut);
            return None;
        };
        if self.format.is_impossible(&token) {
            self.stop_at(self.position, Stop::ImpossibleSlot);
            return None;
        }
        self.position = end;
        match token.kind() {
            Kind::WaveStartExt => self.skip_extension(),
            Kind::Unassigned => self.unassigned.get_or_insert((token.position, 0)).1 += 1,
            _ => {}
        }
        Some(token)
    }
}
