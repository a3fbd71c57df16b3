//! The fast way through a trace: only the tokens that a stage wants, each with its time.
//!
//! Finding a token needs the length of the one before, so a plain reader waits for two loads per
//! token, and then mispredicts on its kind. Here a table steps over up to four tokens at once
//! without a branch, and several parts of a block are walked in turn so that their loads overlap.
//!
//! A part starts at a guess, because streams have no sync points. Framing corrects itself within a
//! few tokens, so the guess is nearly always a true boundary. A part is used only if the reader
//! arrives exactly at its start, and is read plainly if not: a wrong guess costs only time.

use super::block_parts::{self, BLOCK_NIBBLES, Block, BlockPart, PARTS, WARM_UP_NIBBLES};
use super::clock::{Bookmark, Clock};
use super::layout::Token;
use super::reader::Reader;
use super::scan_ahead::{BlockScanner, ScannedBlock};
use super::steps::{Step, Wanted};
use crate::threads::Threads;
use crate::units::Cycle;

/// Receives the tokens that pass a [`TokenFilter`].
pub trait Visitor {
    /// Whether it is only used where no token starts in the middle of a byte, which saves a shift.
    const WHOLE_BYTES: bool = false;

    /// A token that reports on a traced wave's instruction. These are nearly all, so this should
    /// be inlined. The token's position is not kept.
    fn instruction(&mut self, time: Cycle, token: Token);

    /// Any other token.
    fn other(&mut self, time: Cycle, token: &Token);
}

/// The wanted tokens of one buffer.
pub struct TokenFilter<'a> {
    /// Stands after the tokens that were visited.
    pub clock: Clock<'a>,
    scanner: BlockScanner<'a>,
    /// Where each part of the latest block began.
    part_starts: [Bookmark; PARTS],
}

impl<'a> TokenFilter<'a> {
    /// Starts where `reader` stands, at time 0.
    pub fn new(reader: Reader<'a>, wanted: Wanted) -> Self {
        let scanner = BlockScanner { format: reader.format(), bytes: reader.bytes(), wanted };
        let clock = Clock::new(reader);
        Self { part_starts: std::array::from_fn(|_| clock.bookmark()), clock, scanner }
    }

    /// Spends the millisecond now that the process's first such filter takes to make its table.
    pub(crate) fn prepare(&self) {
        if self.scanner.block(0).is_some() {
            Step::table(self.scanner.format, self.scanner.wanted);
        }
    }

    fn next_block(&self) -> usize {
        self.clock.reader.position().saturating_sub(WARM_UP_NIBBLES) / BLOCK_NIBBLES
    }

    /// A place so many sixths of a block back, from which [`Self::visit_block`] leads to where the
    /// filter stands. Blocks end at the same places whichever tokens are wanted.
    pub(crate) fn parts_back(&self, parts: usize) -> &Bookmark {
        &self.part_starts[PARTS - parts]
    }

    /// Visits the wanted tokens of the next 32 KiB or so. Returns whether the stream goes on.
    pub fn visit_block(&mut self, visitor: &mut impl Visitor) -> bool {
        self.visit_scanned(&[], visitor)
    }

    /// As [`Self::visit_block`], which is faster if the block is among `scanned`.
    fn visit_scanned(&mut self, scanned: &[ScannedBlock], visitor: &mut impl Visitor) -> bool {
        let (index, BlockScanner { format, wanted, .. }) = (self.next_block(), self.scanner);
        let (clock, base) = (&mut self.clock, index * BLOCK_NIBBLES);
        let Some(block) = self.scanner.block(index) else {
            return visit_plainly(clock, wanted, usize::MAX, visitor).is_some();
        };
        let mut visit = |parts: [BlockPart<'_>; PARTS]| {
            for (part, start) in parts.into_iter().zip(&mut self.part_starts) {
                *start = clock.bookmark();
                visit_plainly(clock, wanted, base + part.start, visitor)?;
                if clock.reader.position() == base + part.start {
                    visit_part(clock, wanted, (block, base), part, visitor)?;
                }
            }
            visit_plainly(clock, wanted, base + WARM_UP_NIBBLES + BLOCK_NIBBLES, visitor)
        };
        match scanned.binary_search_by_key(&index, |scanned| scanned.block) {
            Ok(place) => visit(scanned[place].parts()).is_some(),
            Err(_) => block_parts::walk(format, wanted, block, visit).is_some(),
        }
    }

    /// Visits all that is left, and calls `between` between the blocks. With `helpers`, those find
    /// the tokens.
    pub fn visit_all(
        &mut self,
        helpers: Option<Threads>,
        visitor: &mut (impl Visitor + Send),
        between: &mut (dyn FnMut(&Self) + Send),
    ) {
        const STRETCH_BLOCKS: usize = 64;
        let (scanner, mut scanned, mut ahead) = (self.scanner, Vec::new(), Vec::new());
        let helpers = helpers.filter(|_| scanner.block(1).is_some());
        for end in (self.next_block()..).step_by(STRETCH_BLOCKS) {
            let mut visit = || {
                while self.next_block() < end {
                    self.visit_scanned(&scanned, visitor).then(|| between(self))?;
                }
                Some(())
            };
            let scan = |threads| scanner.scan(threads, end..end + STRETCH_BLOCKS, &mut ahead);
            let goes_on = match helpers {
                Some(threads) => threads.join(visit, || { scan }(threads)).0,
                None => visit(),
            };
            if goes_on.is_none() {
                return;
            }
            std::mem::swap(&mut scanned, &mut ahead);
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

/// `base` is the position of the block. Returns `None` if the stream ends in this part.
#[inline(never)]
fn visit_part<V: Visitor>(
    clock: &mut Clock<'_>,
    wanted: Wanted,
    (block, base): (&Block, usize),
    part: BlockPart<'_>,
    visitor: &mut V,
) -> Option<()> {
    let (format, mut origin) = (clock.reader.format(), clock.now());
    for place in part.finds {
        let time = origin + place.cycles();
        if place.found_instruction() {
            let position = place.found_at() & !usize::from(V::WHOLE_BYTES);
            visitor.instruction(time, format.instruction_in(block, position, place.found_kind()));
        } else {
            visit_rare(clock, wanted, (base + place.found_at(), time), visitor)?;
            origin += clock.now() - time;
        }
    }
    clock.skip_to(base + part.end.nibbles(), origin + part.end.cycles());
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
            let [mut plain, mut filter, mut helped] =
                [(); 3].map(|()| TokenFilter::new(Reader::new(format, bytes, 0), wanted));
            let [mut expected, mut seen, mut seen_with_help] = [(); 3].map(|()| Seen::default());
            visit_plainly(&mut plain.clock, wanted, usize::MAX, &mut expected);
            while filter.visit_block(&mut seen) {}
            helped.visit_all(Some(Threads::ONE), &mut seen_with_help, &mut |_| {});
            assert!(seen == expected && seen_with_help == expected, "{} {wanted:?}", format.family);
            assert_eq!(filter.clock.reader.diagnostics(), plain.clock.reader.diagnostics());
            seen.0.len()
        };
        [Wanted::Addresses, Wanted::Records].map(count)[1]
    }

    /// Random tokens, without the kinds that would soon end the stream.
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
        // Every nibble starts a VALU token, and the true tokens are out of step with most guesses.
        let bytes = [&[0x30][..], &[0x33; 3 * BLOCK_BYTES]].concat();
        assert_eq!(assert_agrees_with_the_plain_reader(Format::of(Gfx12), &bytes), 2 * BLOCK_BYTES);
    }
}
