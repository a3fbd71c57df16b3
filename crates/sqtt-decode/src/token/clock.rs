//! Giving each token its time.

use super::gfx9_misc::{CONTEXT_SAVE, TIME_RESET};
use super::layout::{Field, Format, Kind, Token};
use super::reader::{Reader, Stop};
use crate::limits::LATEST_CYCLE;
use crate::target::Family;
use crate::units::Cycle;

/// A gfx9 time step is one round of the four SIMDs.
pub(super) const GFX9_CYCLES_PER_STEP: Cycle = 4;

/// The tokens of one buffer, each with its time.
#[derive(Clone, Debug)]
pub struct Clock<'a> {
    /// The tokens still to come.
    pub reader: Reader<'a>,
    now: Cycle,
    /// gfx9: the absolute time at which the clock stood at 0, or 0 until that is known.
    origin: Cycle,
    /// gfx9: the position of the token that the last reset used up.
    claimed: Option<usize>,
    /// gfx9: the absolute time of the last reset.
    absolute: Cycle,
}

/// Where a [`Clock`] stands, for a stream that goes on in another buffer.
#[derive(Clone, Copy, Debug, Default)]
pub struct ClockReading {
    /// The time of the last token.
    pub now: Cycle,
    /// gfx9: the absolute time at which the clock stood at 0, or 0 until that is known.
    pub origin: Cycle,
}

/// All that a [`Clock`] knows at one place of its buffer.
#[derive(Clone, Debug)]
pub(crate) struct Bookmark(Clock<'static>);

impl Format {
    /// How far a token's delta moves the clock.
    #[inline(always)]
    pub(super) fn cycles_of(&self, token: &Token) -> Cycle {
        token.delta() as Cycle * if self.family == Family::Gfx9 { GFX9_CYCLES_PER_STEP } else { 1 }
    }
}

impl Token {
    /// Whether an RDNA TIMESTAMP samples the realtime counter.
    pub fn samples_realtime(&self) -> bool {
        self.get(Field::Selector) == 2 || (self.is(Field::Realtime) && !self.is(Field::Loss))
    }

    /// Whether an RDNA TIMESTAMP's value is a delta.
    #[inline(always)]
    pub fn is_long_delta(&self) -> bool {
        match self.has(Field::Selector) {
            true => self.get(Field::Selector) == 1,
            false => !self.is(Field::Realtime),
        }
    }

    /// Whether every wave is asked to save its context.
    pub(crate) fn asks_to_save(&self) -> bool {
        self.kind() == Kind::Misc
            && (self.is(Field::Save) || self.get(Field::Event) == CONTEXT_SAVE)
    }

    /// Whether this is gfx9's reset, whose time the next TIMESTAMP gives.
    #[inline(always)]
    pub(crate) fn is_reset(&self) -> bool {
        self.kind() == Kind::Misc && self.get(Field::Event) == TIME_RESET
    }
}

impl<'a> Clock<'a> {
    /// Starts at time 0.
    pub fn new(reader: Reader<'a>) -> Self {
        Self { reader, now: 0, origin: 0, claimed: None, absolute: 0 }
    }

    /// The time of the last token.
    pub fn now(&self) -> Cycle {
        self.now
    }

    /// Where the clock stands.
    pub fn reading(&self) -> ClockReading {
        ClockReading { now: self.now, origin: self.origin }
    }

    /// Goes on from where another clock stood.
    pub fn set(&mut self, ClockReading { now, origin }: ClockReading) {
        (self.now, self.origin) = (now, origin);
    }

    /// Applies a reset of gfx9's at `time`, which the buffer before had without its TIMESTAMP.
    pub(crate) fn finish_reset(&mut self, time: Cycle) {
        let since = std::mem::replace(&mut self.now, time) - time;
        self.reset();
        self.now += since;
    }

    pub(crate) fn bookmark(&self) -> Bookmark {
        let Self { now, origin, claimed, absolute, .. } = *self;
        Bookmark(Clock { reader: self.reader.on(&[]), now, origin, claimed, absolute })
    }

    /// Goes to a bookmark of the same buffer.
    pub(crate) fn resume_at(&mut self, Bookmark(clock): &Bookmark) {
        *self = Self { reader: clock.reader.on(self.reader.bytes()), ..*clock };
    }

    /// Moves on to a token boundary that was found some other way, at the given time.
    pub(super) fn skip_to(&mut self, position: usize, now: Cycle) {
        self.reader.seek(position);
        self.now = now;
    }

    /// Reads the token at `position`, up to which the deltas add up to `time`.
    #[inline(always)]
    pub(super) fn revisit(&mut self, position: usize, time: Cycle) -> Option<Token> {
        self.skip_to(position, time);
        let token = self.reader.next()?;
        self.correct(&token).map(|()| token)
    }

    /// Applies a TIMESTAMP or a reset, whose step has been taken. Fails on an impossible time.
    #[inline(always)]
    fn correct(&mut self, token: &Token) -> Option<()> {
        if token.kind() != Kind::Timestamp && !token.is_reset() {
            return Some(());
        }
        if self.reader.family() != Family::Gfx9 {
            let delta = if token.is_long_delta() { token.get(Field::Value) as Cycle } else { 0 };
            if self.now + delta > LATEST_CYCLE {
                self.reader.stop_at(token.position, Stop::ImpossibleTime);
                return None;
            }
            self.now += delta;
        } else if self.claimed == Some(token.position) {
            self.now -= self.reader.format().cycles_of(token);
        } else {
            let earlier = self.absolute;
            let absolute = match token.is_reset() {
                true => self.reset(),
                false => token.get(Field::Value) as Cycle,
            };
            if absolute < earlier {
                self.reader.stop_at(token.position, Stop::TimeRunsBackwards);
                return None;
            }
        }
        Some(())
    }

    /// The TIMESTAMP that follows a reset gives the time of the reset, not its own. Returns the
    /// latest absolute time.
    fn reset(&mut self) -> Cycle {
        let found = self.reader.clone().find(|t| t.kind() == Kind::Timestamp || t.is_reset());
        self.claimed = found.map(|token| token.position);
        let Some(timestamp) = found.filter(|token| !token.is_reset()) else { return self.absolute };
        let absolute = timestamp.get(Field::Value) as Cycle;
        if absolute < self.absolute {
            return absolute;
        }
        self.absolute = absolute;
        if self.origin == 0 {
            self.origin = absolute - self.now + GFX9_CYCLES_PER_STEP;
        }
        if absolute > self.origin {
            self.now = (absolute - self.origin) & !(GFX9_CYCLES_PER_STEP - 1);
        }
        absolute
    }
}

impl Iterator for Clock<'_> {
    type Item = (Cycle, Token);

    #[inline(always)]
    fn next(&mut self) -> Option<(Cycle, Token)> {
        let token = self.reader.next()?;
        self.now += self.reader.format().cycles_of(&token);
        self.correct(&token)?;
        Some((self.now, token))
    }
}
