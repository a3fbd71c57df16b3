//! Decoding a piece of a trace before the part in front of it, and joining the two.
//!
//! A piece applies only the instruction tokens, each to a [`WavePart`]. It lists the other
//! tokens, and the join applies those by the usual rules. So registers, launches, ends, diagnostics
//! and batches never rest on a guess. `docs/internals/decoding.md` says why the rest is exact.

use super::batches::Batches;
use super::location::{Location, Start, TracedUnit};
use super::records::OtherSimd;
use super::rules::{Action, Rules, SLOTS, Sequencer, SlotState, Slots};
use super::track::TrackPool;
use super::wave_part::WavePart;
use crate::target::Family;
use crate::threads::Threads;
use crate::token::{Bookmark, Clock, Kind, Token, TokenFilter, Wanted};
use crate::units::{Category, Cycle};

/// About 190 KiB on gfx9. RDNA's instructions can take a quarter of the bytes, so at that length the
/// pieces of many threads would hold too many records.
pub(super) fn blocks_in_a_piece(family: Family) -> usize {
    if family == Family::Gfx9 { 6 } else { 3 }
}

/// A piece with more of either is given up, which bounds its memory. With so many launches or other
/// tokens, the join would be most of the work anyway.
const MOST_LAUNCHES: usize = 1 << 10;
const MOST_STEPS: usize = 1 << 14;
/// A piece ends early once it has so many records and actions of heads. A token can name 16 slots,
/// so the piece's length is no useful bound.
const MOST_ENTRIES: usize = 1 << 16;

/// A place between two blocks, where a piece can begin.
#[derive(Clone, Debug)]
pub(super) struct Cut {
    /// In nibbles.
    pub position: usize,
    /// Where the warm-up begins. The prescan has the true clock there.
    warm_up: Bookmark,
}

impl Cut {
    pub fn at(tokens: &TokenFilter<'_>, family: Family) -> Self {
        // In real traces gfx9's phase needs up to 16 KiB to fall into step, and mostly under 4.
        let warm_up = tokens.parts_back(if family == Family::Gfx9 { 2 } else { 1 }).clone();
        Self { position: tokens.clock.reader.position(), warm_up }
    }
}

/// The state somewhere before a piece, which stands in for the state where its warm-up begins.
pub(super) struct Guess<'a, R: Rules> {
    family: Family,
    clock: Clock<'a>,
    sequencer: R::Sequencer,
    unit: TracedUnit,
    pool: TrackPool,
}

impl<'a, R: Rules> Guess<'a, R> {
    pub fn new(batches: &Batches<'a>, sequencer: &R::Sequencer) -> Self {
        let (engine, clock) = (&batches.engine, batches.tokens.clock.clone());
        let (family, unit, pool) = (engine.family, engine.unit, engine.pool.clone());
        Self { family, clock, sequencer: sequencer.without_held_tokens(), unit, pool }
    }
}

/// What the join has to do, in order.
enum Step {
    Apply(Cycle, Token),
    /// The wave that was just launched into `slot` gets this part.
    Begin {
        slot: usize,
        part: usize,
    },
    EndBlock(Box<BlockEnd>),
}

struct BlockEnd {
    clock: Bookmark,
    goes_on: bool,
    held_since: Option<Cycle>,
    /// How many of these records the piece has up to here.
    other_simd: usize,
}

/// For a slot that is known to be empty.
const NO_PART: usize = usize::MAX;

pub(super) struct Piece<R: Rules> {
    family: Family,
    pool: TrackPool,
    unit: TracedUnit,
    /// One for each slot at the cut, and then one for each launch.
    parts: Vec<WavePart<R::State>>,
    /// By slot, the index of its part.
    current: [usize; SLOTS],
    /// A bit for each slot whose part is still in its head.
    in_head: u64,
    steps: Vec<Step>,
    other_simd: Vec<OtherSimd>,
    /// What was assumed at the cut, from the end of the warm-up on.
    at_cut: Option<(R::Sequencer, TracedUnit)>,
    /// The sequencer at the end, unless the piece was given up.
    at_end: Option<R::Sequencer>,
    /// Whether nothing has come that only the rules in order can take.
    is_routine: bool,
}

impl<R: Rules> Piece<R> {
    pub fn new(guess: &Guess<'_, R>) -> Box<Self> {
        let part = |slot| {
            let location = Location { simd: R::simd_of(slot), ..Location::default() };
            WavePart::new(guess.pool.blank(location))
        };
        Box::new(Self {
            family: guess.family,
            pool: guess.pool.clone(),
            unit: guess.unit,
            parts: (0..SLOTS).map(part).collect(),
            current: [NO_PART; SLOTS],
            in_head: 0,
            steps: Vec::new(),
            other_simd: Vec::new(),
            at_cut: None,
            at_end: None,
            is_routine: true,
        })
    }

    /// Decodes from the first of `cuts` to the second, or to the end if there is no second. It ends
    /// after an earlier block if it `should_stop`.
    pub fn decode(&mut self, guess: &Guess<'_, R>, cuts: &[Cut], should_stop: &dyn Fn() -> bool) {
        self.parts.truncate(SLOTS);
        self.parts.iter_mut().for_each(WavePart::clear);
        self.steps.clear();
        (self.unit, self.at_cut, self.at_end) = (guess.unit, None, None);
        (self.current, self.in_head) = (std::array::from_fn(|slot| slot), 0);

        let mut sequencer = guess.sequencer.clone();
        let mut tokens = TokenFilter::new(guess.clock.reader.clone(), Wanted::Records);
        tokens.clock.resume_at(&cuts[0].warm_up);
        let mut goes_on = sequencer.run(&mut tokens, &mut *self);
        self.parts.iter_mut().for_each(WavePart::reach_cut);
        self.other_simd.clear();
        self.is_routine = goes_on && tokens.clock.reader.position() == cuts[0].position;
        (self.at_cut, self.in_head) = (Some((sequencer.clone(), self.unit)), u64::MAX);

        let end = cuts.get(1).map_or(usize::MAX, |cut| cut.position);
        while self.is_routine && goes_on && tokens.clock.reader.position() < end {
            goes_on = sequencer.run(&mut tokens, &mut *self);
            self.steps.push(Step::EndBlock(Box::new(BlockEnd {
                clock: tokens.clock.bookmark(),
                goes_on,
                held_since: sequencer.held_since(),
                other_simd: self.other_simd.len(),
            })));
            if self.sum(WavePart::entries) >= MOST_ENTRIES || should_stop() {
                break;
            }
        }
        // A piece is reused, and each slot would keep the most memory that it ever needed.
        if self.sum(WavePart::capacity) > MOST_ENTRIES {
            self.parts[..SLOTS].iter_mut().for_each(WavePart::shrink_to_fit);
        }
        self.is_routine &= !self.parts[SLOTS..].iter().any(WavePart::has_early_destinations);
        self.at_end = self.is_routine.then_some(sequencer);
    }

    fn sum(&self, of_part: fn(&WavePart<R::State>) -> usize) -> usize {
        self.parts.iter().map(of_part).sum()
    }

    fn launch(&mut self, time: Cycle, token: &Token) {
        let slot = R::slot_of(token);
        match self.current[slot] {
            NO_PART => {}
            at_cut @ ..SLOTS => self.parts[at_cut].was_replaced = true,
            _ => self.is_routine = false,
        }
        self.current[slot] = self.parts.len();
        self.in_head &= !(1 << slot);
        self.steps.push(Step::Begin { slot, part: self.parts.len() });
        let track = self.pool.open(Location::of(self.family, token), time, None);
        self.parts.push(WavePart::new(track));
    }

    /// Continues a trace that is decoded up to the piece's cut, if the guess was right. If not, it
    /// changes nothing and returns `false`.
    pub fn join(
        &mut self,
        threads: Threads,
        (rules, sequencer): (&mut R, &mut R::Sequencer),
        batches: &mut Batches<'_>,
    ) -> bool {
        let Some(((assumed, unit), at_end)) = self.at_cut.take().zip(self.at_end.take()) else {
            return false;
        };
        let mut slots = self.parts.iter().zip(rules.waves().iter());
        if !assumed.agrees_with(sequencer)
            || unit != batches.engine.unit
            || !slots.all(|(part, wave)| part.fits(wave.as_ref()))
        {
            return false;
        }
        *sequencer = at_end;
        let slots = self.parts.iter_mut().zip(rules.waves());
        let slots = slots.filter(|(part, _)| part.has_actions());
        let mut running =
            Vec::from_iter(slots.filter_map(|(part, wave)| Some((part, wave.as_mut()?))));
        threads.for_each(&mut running, &|(part, wave)| part.continue_wave(wave));

        let (start, mut other_simd) = (batches.tokens.clock.reader.offset(), 0);
        for step in self.steps.drain(..) {
            match step {
                Step::Apply(time, token) => rules.other(&mut batches.engine, time, &token),
                Step::Begin { slot, part } => {
                    let wave = rules.waves()[slot].as_mut().expect("a launch opens a wave");
                    self.pool.recycle(self.parts[part].begin_wave(wave));
                }
                Step::EndBlock(end) => {
                    let records = &self.other_simd[other_simd..end.other_simd];
                    batches.engine.records.other_simd.extend_from_slice(records);
                    other_simd = end.other_simd;
                    batches.tokens.clock.resume_at(&end.clock);
                    batches.end_block(rules, end.goes_on, end.held_since);
                }
            }
        }
        batches.bytes_joined += batches.tokens.clock.reader.offset() - start;
        true
    }
}

impl<R: Rules> Slots<R::State> for &mut Piece<R> {
    #[inline(always)]
    fn act(&mut self, slot: usize, time: Cycle, action: Action<R>, phase: &mut u8) {
        if !R::State::is_routine(action) {
            return self.is_routine = false;
        }
        match self.parts.get_mut(self.current[slot % SLOTS]) {
            Some(part) if self.in_head >> (slot % SLOTS) & 1 == 0 => {
                SlotState::act(&mut part.wave, time, action, phase);
            }
            Some(part) => {
                self.in_head ^= u64::from(!part.act_in_head(time, action, phase)) << slot;
            }
            None => self.is_routine &= !R::State::OPENS_WAVES,
        }
    }

    #[inline(always)]
    fn other_simd(&mut self, time: Cycle, category: Category, cycles: u16) {
        self.other_simd.push(OtherSimd { time, cycles, wgp: self.unit.cu, category });
    }

    #[inline(never)]
    fn other(&mut self, time: Cycle, token: &Token) {
        match token.kind() {
            _ if R::only_moves_clock(token) => return,
            Kind::Header => self.unit = TracedUnit::named_by(token),
            Kind::WaveEnd if self.at_cut.is_none() && self.unit.holds(token) => {
                self.parts[R::slot_of(token)].clear();
            }
            _ => {}
        }
        self.is_routine &= self.steps.len() < MOST_STEPS
            && self.parts.len() < SLOTS + MOST_LAUNCHES
            && !token.asks_to_save();
        if self.at_cut.is_none() || !self.is_routine {
            return;
        }
        self.steps.push(Step::Apply(time, *token));
        match token.kind() {
            Kind::WaveStart | Kind::WaveStartExt if self.unit.holds(token) => {
                match Start::of(self.family, token, true) {
                    Start::Launch => self.launch(time, token),
                    Start::Nothing => {}
                    Start::Save | Start::Restore | Start::Switch => self.is_routine = false,
                }
            }
            Kind::WaveEnd if self.unit.holds(token) => self.current[R::slot_of(token)] = NO_PART,
            Kind::NewPc if token.address() != 0 => {
                let part = self.parts.get_mut(self.current[R::slot_of(token)]);
                part.into_iter().for_each(WavePart::note_destination);
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::token::{Buffer, Encoder, Field, Framing, Header};
    use crate::wave::Prescan;
    use crate::wave::rdna::{Rdna, RdnaSequencer};

    #[test]
    fn a_reused_piece_keeps_bounded_memory() {
        let family = Family::Gfx12;
        let mut encoder = Encoder::new(family, 0);
        // Long waves in one slot after another, and then waves that never leave their heads.
        for slot in 0..6 {
            (0..MOST_ENTRIES).for_each(|_| encoder.push("VALU", &[(Field::Slot, slot)]));
        }
        (0..MOST_ENTRIES).for_each(|_| encoder.push("WAVE_READY", &[(Field::Slots, 0xffff)]));
        let bytes = &encoder.finish();
        let buffer = Buffer { header: Header::read(bytes, Framing::Header, true).unwrap(), bytes };
        let guess = Guess::<Rdna> {
            family,
            clock: Clock::new(buffer.tokens()),
            sequencer: RdnaSequencer::new(family),
            unit: TracedUnit::at_start_of(&buffer),
            pool: TrackPool::default(),
        };
        let (cuts, mut piece) = (Prescan::of(&buffer).cuts, Piece::new(&guess));
        assert!(cuts.len() >= 7);
        for first in 0..cuts.len() {
            piece.decode(&guess, &cuts[first..], &|| false);
            assert!(piece.at_end.is_some(), "piece {first} was given up");
            assert!(piece.sum(WavePart::capacity) < 3 * MOST_ENTRIES, "piece {first}");
        }
    }
}
