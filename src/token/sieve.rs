//! The fast way through a trace: only the tokens that a stage wants, each with its time.
//!
//! Finding a token needs the length of the one before, so a plain reader waits for two loads per
//! token, and then mispredicts on its kind. Here a table steps over up to four tokens at once
//! without a branch, and several lanes of a block are walked in turn so that their loads overlap.
//!
//! A lane starts at a guess, because streams have no sync points. Framing corrects itself within a
//! few tokens, so the guess is nearly always a true boundary. A lane is used only if the reader
//! arrives exactly at its start, and is read plainly if not: a wrong guess costs only time.

use std::collections::VecDeque;

use super::clock::Clock;
use super::lanes::{self, BLOCK_NIBBLES, Block, LANES, Lane, WARM_UP_NIBBLES};
use super::layout::Token;
use super::reader::Reader;
use super::scout::{Errand, Scout, Scouted};
use super::steps::Wanted;
use crate::units::Cycle;

/// Receives the tokens that pass a [`Sieve`].
pub trait Visitor {
    /// A token that reports on a traced wave's instruction. These are nearly all, so this should
    /// be inlined. The token's position is not kept.
    fn instruction(&mut self, time: Cycle, token: Token);

    /// Any other token.
    fn other(&mut self, time: Cycle, token: &Token);
}

/// The wanted tokens of one buffer.
pub struct Sieve<'a> {
    /// Stands after the tokens that were visited.
    pub clock: Clock<'a>,
    scout: Scout<'a>,
    /// Blocks that other threads have walked, in order.
    scouted: VecDeque<Scouted>,
    /// The first block that no errand has had.
    unscouted: usize,
    spare: Vec<Scouted>,
}

impl<'a> Sieve<'a> {
    /// Starts where `reader` stands, at time 0.
    pub fn new(reader: Reader<'a>, wanted: Wanted) -> Self {
        let scout = Scout { format: reader.format(), bytes: reader.bytes(), wanted };
        let (scouted, spare) = Default::default();
        Self { clock: Clock::new(reader), scout, scouted, unscouted: 0, spare }
    }

    fn next_block(&self) -> usize {
        self.clock.reader.position().saturating_sub(WARM_UP_NIBBLES) / BLOCK_NIBBLES
    }

    /// Visits the wanted tokens of the next 32 KiB or so. Returns whether the stream goes on.
    pub fn visit_block(&mut self, visitor: &mut impl Visitor) -> bool {
        let (index, Scout { format, wanted, .. }) = (self.next_block(), self.scout);
        let (clock, base) = (&mut self.clock, index * BLOCK_NIBBLES);
        let Some(block) = self.scout.block(index) else {
            return visit_plainly(clock, wanted, usize::MAX, visitor).is_some();
        };
        let mut visit = |lanes: [Lane<'_>; LANES]| {
            for lane in lanes {
                visit_plainly(clock, wanted, base + lane.start, visitor)?;
                if clock.reader.position() == base + lane.start {
                    visit_lane(clock, wanted, (block, base), lane, visitor)?;
                }
            }
            visit_plainly(clock, wanted, base + WARM_UP_NIBBLES + BLOCK_NIBBLES, visitor)
        };
        let passed = self.scouted.partition_point(|scouted| scouted.block < index);
        self.spare.extend(self.scouted.drain(..passed));
        match self.scouted.front().filter(|scouted| scouted.block == index) {
            Some(scouted) => visit(scouted.lanes()).is_some(),
            None => lanes::walk(format, wanted, block, visit).is_some(),
        }
    }

    /// The blocks that follow the next `bytes`, as far again, for another thread to walk while
    /// those bytes are visited. Whether that happens changes no result.
    pub fn errand(&mut self, bytes: usize) -> Errand<'a> {
        let (next, count) = (self.next_block(), (2 * bytes).div_ceil(BLOCK_NIBBLES));
        let first = if self.unscouted > next { self.unscouted } else { next + count };
        self.unscouted = first.max(next + 2 * count);
        let indices = (first..self.unscouted).filter(|&index| self.scout.block(index).is_some());
        let blocks = indices.map(|index| self.spare.pop().unwrap_or_default().for_block(index));
        Errand { scout: self.scout, blocks: blocks.collect() }
    }

    /// Takes the result of the last errand.
    pub fn accept(&mut self, scouted: Vec<Scouted>) {
        self.scouted.extend(scouted);
    }

    /// Visits all that is left, while rayon's other threads find the tokens.
    pub fn visit_all_in_parallel(&mut self, visitor: &mut (impl Visitor + Send)) {
        const STRETCH_BLOCKS: usize = 64;
        loop {
            let errand = self.errand(STRETCH_BLOCKS * BLOCK_NIBBLES / 2);
            let visit = || (0..STRETCH_BLOCKS).all(|_| self.visit_block(visitor));
            match rayon::join(visit, || errand.run()) {
                (true, scouted) => self.accept(scouted),
                (false, _) => return,
            }
        }
    }
}

/// Reads up to the position `end`. Returns `None` if the stream ends first.
#[inline(never)]
fn visit_plainly(
    clock: &mut Clock<'_>,
    wanted: Wanted,
    end: usize,
    visitor: &mut impl Visitor,
) -> Option<()> {
    while clock.reader.position() < end {
        match clock.next()? {
            (_, token) if !wanted.includes(&token) => {}
            (time, token) if token.kind().is_instruction() => visitor.instruction(time, token),
            (time, token) => visitor.other(time, &token),
        }
    }
    Some(())
}

/// `base` is the position of the block. Returns `None` if the stream ends in this lane.
#[inline(never)]
fn visit_lane(
    clock: &mut Clock<'_>,
    wanted: Wanted,
    (block, base): (&Block, usize),
    lane: Lane<'_>,
    visitor: &mut impl Visitor,
) -> Option<()> {
    let (format, mut origin) = (clock.reader.format(), clock.now());
    for place in lane.finds {
        let time = origin + place.cycles();
        if place.found_instruction() {
            visitor.instruction(
                time,
                format.instruction_in(block, place.found_at(), place.found_kind()),
            );
        } else {
            visit_rare(clock, wanted, (base + place.found_at(), time), visitor)?;
            origin += clock.now() - time;
        }
    }
    clock.skip_to(base + lane.end.nibbles(), origin + lane.end.cycles());
    Some(())
}

/// The token is made and used here, since returning it would stall on stores of mixed sizes.
#[inline(never)]
fn visit_rare(
    clock: &mut Clock<'_>,
    wanted: Wanted,
    (position, time): (usize, Cycle),
    visitor: &mut impl Visitor,
) -> Option<()> {
    let token = clock.revisit(position, time)?;
    if wanted.includes(&token) {
        visitor.other(clock.now(), &token);
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::target::Family::*;
    use crate::token::{Field, Format, Kind};

    const BLOCK_BYTES: usize = size_of::<Block>();

    /// Each token's time, its text, and unless it is an instruction's its position.
    #[derive(Default, PartialEq)]
    struct Seen(Vec<(Cycle, String, Option<usize>)>);

    impl Visitor for Seen {
        fn instruction(&mut self, time: Cycle, token: Token) {
            self.0.push((time, token.to_string(), None));
        }

        fn other(&mut self, time: Cycle, token: &Token) {
            self.0.push((time, token.to_string(), Some(token.position)));
        }
    }

    /// Returns how many tokens make records.
    fn assert_agrees_with_the_plain_reader(format: &'static Format, bytes: &[u8]) -> usize {
        let count = |wanted| {
            let [mut plain, mut sieve, mut helped] =
                [(); 3].map(|()| Sieve::new(Reader::new(format, bytes, 0), wanted));
            let [mut expected, mut seen, mut seen_with_help] = [(); 3].map(|()| Seen::default());
            visit_plainly(&mut plain.clock, wanted, usize::MAX, &mut expected);
            while sieve.visit_block(&mut seen) {}
            while {
                let errand = helped.errand(1);
                helped.accept(errand.run());
                helped.visit_block(&mut seen_with_help)
            } {}
            assert!(seen == expected && seen_with_help == expected, "{} {wanted:?}", format.family);
            assert_eq!(sieve.clock.reader.diagnostics(), plain.clock.reader.diagnostics());
            seen.0.len()
        };
        [Wanted::Addresses, Wanted::Records].map(count)[1]
    }

    /// Random tokens, without those that would soon end the stream.
    fn noise(format: &'static Format, seed: u64) -> Vec<u8> {
        let (mut nibbles, mut state) = (Vec::new(), seed | 1);
        while nibbles.len() < 7 * BLOCK_BYTES {
            state ^= state << 13;
            state ^= state >> 7;
            state ^= state << 17;
            let mut bytes = u128::from(state & u64::MAX >> (state % 61)).to_le_bytes();
            let Some(token) = Reader::new(format, &bytes, 0).next() else { continue };
            if format.family == Gfx9 && token.kind() == Kind::Timestamp {
                bytes[2..10].copy_from_slice(&(nibbles.len() as u64).to_le_bytes());
            }
            // Some unassigned patterns turn into a TIMESTAMP, depending on the nibble after them.
            let stable = token.kind() != Kind::Unassigned || token.bits & 15 == 7;
            if stable && token.get(Field::Value) < 1 << 36 {
                let of_token = bytes.iter().flat_map(|byte| [byte & 15, byte >> 4]);
                nibbles.extend(of_token.take(token.layout.nibbles.into()));
                // An extension byte, NOPs, and a token that ends the extension.
                if token.kind() == Kind::WaveStartExt {
                    nibbles.extend([1, 1, 0, 0, 0xe, 1]);
                }
            }
        }
        nibbles.chunks_exact(2).map(|pair| pair[0] | pair[1] << 4).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2,
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn random_tokens_and_damage_come_out_as_from_the_plain_reader(seed: u64, flip in 0..2 * BLOCK_BYTES) {
            for format in [Gfx9, Gfx10, Gfx11, Gfx12, Gfx1250].map(Format::of) {
                let mut bytes = noise(format, seed);
                prop_assert!(assert_agrees_with_the_plain_reader(format, &bytes) > 5000);
                bytes[flip..flip + 4].copy_from_slice(&[0xea, 0x01, 0xea, 0x01]); // slot 15 on gfx9
                assert_agrees_with_the_plain_reader(format, &bytes);
            }
        }
    }

    #[test]
    fn a_stream_that_holds_a_wrong_phase_for_ever_is_still_read_right() {
        // Every nibble starts a VALU token, and the true ones are out of step with most guesses.
        let bytes = [&[0x30][..], &[0x33; 3 * BLOCK_BYTES]].concat();
        assert_eq!(assert_agrees_with_the_plain_reader(Format::of(Gfx12), &bytes), 2 * BLOCK_BYTES);
    }
}
