//! Giving each token its time.

use super::gfx9_misc::TIME_RESET;
use super::layout::{Field, Kind, Token};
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
    cycles_per_step: Cycle,
    /// gfx9: the absolute time at which the clock stood at 0, or 0 until that is known.
    origin: Cycle,
    /// gfx9: the position of the token that the last reset used up.
    claimed: Option<usize>,
}

impl Token {
    /// Whether an RDNA TIMESTAMP samples the realtime counter.
    pub fn samples_realtime(&self) -> bool {
        self.get(Field::Selector) == 2 || (self.is(Field::Realtime) && !self.is(Field::Loss))
    }

    /// Whether an RDNA TIMESTAMP's value is a delta.
    pub fn is_long_delta(&self) -> bool {
        match self.has(Field::Selector) {
            true => self.get(Field::Selector) == 1,
            false => !self.is(Field::Realtime),
        }
    }

    pub(super) fn is_reset(&self) -> bool {
        self.kind() == Kind::Misc && self.get(Field::Event) == TIME_RESET
    }
}

impl<'a> Clock<'a> {
    /// Starts at time 0.
    pub fn new(reader: Reader<'a>) -> Self {
        let gfx9 = reader.family() == Family::Gfx9;
        let cycles_per_step = if gfx9 { GFX9_CYCLES_PER_STEP } else { 1 };
        Self { reader, now: 0, cycles_per_step, origin: 0, claimed: None }
    }

    /// The time of the last token.
    pub fn now(&self) -> Cycle {
        self.now
    }

    /// Applies a TIMESTAMP or a reset, whose step has been taken. Fails on an impossible time.
    #[cold]
    fn correct(&mut self, token: &Token) -> Option<()> {
        if self.reader.family() != Family::Gfx9 {
            let delta = if token.is_long_delta() { token.get(Field::Value) as Cycle } else { 0 };
            if self.now + delta > LATEST_CYCLE {
                self.reader.stop_at(token.position, Stop::ImpossibleTime);
                return None;
            }
            self.now += delta;
        } else if self.claimed == Some(token.position) {
            self.now -= token.delta() as Cycle * self.cycles_per_step;
        } else if token.is_reset() {
            self.reset();
        }
        Some(())
    }

    /// The TIMESTAMP that follows a reset gives the time of the reset, not its own.
    fn reset(&mut self) {
        let found = self.reader.clone().find(|t| t.kind() == Kind::Timestamp || t.is_reset());
        self.claimed = found.map(|token| token.position);
        let Some(timestamp) = found.filter(|token| !token.is_reset()) else { return };
        let absolute = timestamp.get(Field::Value) as Cycle;
        if self.origin == 0 {
            self.origin = absolute - self.now + GFX9_CYCLES_PER_STEP;
        }
        if absolute > self.origin {
            self.now = (absolute - self.origin) & !(GFX9_CYCLES_PER_STEP - 1);
        }
    }
}

impl Iterator for Clock<'_> {
    type Item = (Cycle, Token);

    #[inline(always)]
    fn next(&mut self) -> Option<(Cycle, Token)> {
        let token = self.reader.next()?;
        self.now += token.delta() as Cycle * self.cycles_per_step;
        if token.kind() == Kind::Timestamp || token.is_reset() {
            self.correct(&token)?;
        }
        Some((self.now, token))
    }
}
