//! Walking the parts of a block in turn, so that their loads overlap.

use std::cell::Cell;

use super::layout::Format;
use super::reader::Reader;
use super::steps::{LONGEST_STEP, Step, Steps, Wanted};
use crate::target::Family;

pub(super) const PARTS: usize = 6;
/// Steps that each part takes between checks: few near a part's end or an extension, else many.
const ROUNDS: usize = 16;
const MOST_ROUNDS: usize = 96;
/// How much of a block the parts cover, after the first part's warm-up. Blocks are this far apart.
/// Batches end where blocks do, so another length would change what analyses sample.
pub(super) const BLOCK_NIBBLES: usize = 64_720;
/// A place counts nibbles in 16 bits, and the last part may overshoot by a short turn before it stops.
const _: () = assert!(WARM_UP_NIBBLES + BLOCK_NIBBLES + ROUNDS * LONGEST_STEP < 1 << 16);
const PART_NIBBLES: usize = BLOCK_NIBBLES / PARTS / 4 * 4;
/// A part's guess is walked this far before it is believed.
pub(super) const WARM_UP_NIBBLES: usize = 128;
/// Room for a part's finds. A power of two, so that indexing needs no check.
const MOST_FINDS: usize = (PART_NIBBLES + MOST_ROUNDS).next_power_of_two();

/// Every byte that a place can name, and room to read a word there.
pub(super) type Block = [u8; (1 << 15) + 8];
type Finds = [[Step; MOST_FINDS]; PARTS];

/// The walk through one part of a block. Its places count nibbles from the start of the block, and
/// cycles from the start of the part.
#[derive(Clone, Copy, Debug)]
pub(super) struct BlockPart<'a> {
    /// A guess at a token boundary. The rest is right if this is.
    pub start: usize,
    /// The place after each token that was found.
    pub finds: &'a [Step],
    /// A boundary a little before the start of the next part.
    pub end: Step,
}

#[derive(Clone, Copy, Debug)]
struct Walker {
    place: Step,
    found: usize,
}

/// With `WHOLE_BYTES`, no token starts in the middle of a byte, which saves a shift.
#[inline(always)]
fn step_at<const WHOLE_BYTES: bool>(block: &Block, table: &Steps, position: usize) -> Step {
    let word = block[position / 2..].first_chunk().map_or(0, |&word| u32::from_le_bytes(word));
    table[usize::from((word >> if WHOLE_BYTES { 0 } else { position % 2 * 4 }) as u16)]
}

impl Walker {
    #[inline(always)]
    fn take(&mut self, step: Step, finds: &mut [Step; MOST_FINDS]) {
        self.place = self.place.then(step);
        finds[self.found % MOST_FINDS] = self.place;
        self.found += usize::from(step.has_found());
    }

    /// A WAVE_START_EXT has no fixed length, so the table stops there and the reader takes it.
    /// Returns `None` if it reaches past `stop`.
    fn pass_extension(
        mut self,
        mut reader: Reader<'_>,
        stop: usize,
        finds: &mut [Step; MOST_FINDS],
    ) -> Option<Self> {
        reader.seek(self.place.nibbles());
        let token = reader.next().filter(|_| reader.position() <= stop)?;
        self.take(Step::finding(reader.format(), &token), finds);
        self.place = self.place.then(Step::over(reader.position() - self.place.nibbles()));
        Some(self)
    }
}

#[inline(never)]
fn take_turn<const WHOLE_BYTES: bool>(
    block: &Block,
    table: &Steps,
    finds: &mut Finds,
    mut walkers: [Walker; PARTS],
    rounds: usize,
) -> [Walker; PARTS] {
    for _ in 0..rounds {
        for (walker, finds) in walkers.iter_mut().zip(&mut *finds) {
            walker.take(step_at::<WHOLE_BYTES>(block, table, walker.place.nibbles()), finds);
        }
    }
    walkers
}

/// The same turn in half the instructions, if it finds nothing, as most of a prescan's do.
#[inline(never)]
fn skim_turn<const WHOLE_BYTES: bool>(
    block: &Block,
    table: &Steps,
    mut walkers: [Walker; PARTS],
    rounds: usize,
) -> Option<[Walker; PARTS]> {
    let mut all = Step::default();
    for _ in 0..rounds {
        for Walker { place, .. } in &mut walkers {
            let step = step_at::<WHOLE_BYTES>(block, table, place.nibbles());
            (*place, all) = (place.plus(step), all.or(step));
        }
    }
    (!all.has_found()).then_some(walkers)
}

/// Walks `block` and lends its parts to `then`.
pub(super) fn walk<T>(
    format: &'static Format,
    wanted: Wanted,
    block: &Block,
    then: impl FnOnce([BlockPart<'_>; PARTS]) -> T,
) -> T {
    thread_local! {
        static SCRATCH: Cell<Vec<Step>> = const { Cell::new(Vec::new()) };
    }
    let mut scratch = SCRATCH.take();
    scratch.resize(PARTS * MOST_FINDS, Step::default());
    let Some(finds) = scratch.as_chunks_mut().0.first_chunk_mut() else { unreachable!() };
    let result = then(walk_into(finds, format, Step::table(format, wanted), block));
    SCRATCH.set(scratch);
    result
}

fn walk_into<'a>(
    finds: &'a mut Finds,
    format: &'static Format,
    table: &Steps,
    block: &Block,
) -> [BlockPart<'a>; PARTS] {
    let reader = Reader::new(format, block, 0);
    let whole_bytes = matches!(format.family, Family::Gfx9 | Family::Gfx1250);
    let starts: [usize; PARTS] = std::array::from_fn(|index| {
        let mut position = index * PART_NIBBLES;
        while position < WARM_UP_NIBBLES + index * PART_NIBBLES {
            // Past a WAVE_START_EXT, any step will do for a guess.
            let step = step_at::<false>(block, table, position);
            position += step.nibbles().max(if whole_bytes { 2 } else { 1 });
        }
        position
    });
    let take_turn = if whole_bytes { take_turn::<true> } else { take_turn::<false> };
    let skim_turn = if whole_bytes { skim_turn::<true> } else { skim_turn::<false> };
    let mut walkers = starts.map(|start| Walker { place: Step::over(start), found: 0 });
    let (mut moving, mut was_quiet, mut was_extended) = ([true; PARTS], false, false);
    let stop_of = |index: usize| WARM_UP_NIBBLES + (index + 1) * PART_NIBBLES;
    while moving.contains(&true) {
        let room = |index: usize| stop_of(index) - walkers[index].place.nibbles();
        let least_room = (0..PARTS).filter(|&index| moving[index]).map(room).min().unwrap_or(0);
        let rounds = match std::mem::take(&mut was_extended) {
            true => ROUNDS,
            false => (least_room / LONGEST_STEP).clamp(ROUNDS, MOST_ROUNDS),
        };
        let skimmed = was_quiet.then(|| skim_turn(block, table, walkers, rounds)).flatten();
        let turn = skimmed.unwrap_or_else(|| take_turn(block, table, finds, walkers, rounds));
        was_quiet = turn.iter().zip(&walkers).all(|(next, last)| next.found == last.found);
        // A turn that passes the part's end is thrown away, which is cheaper than a check per step.
        for (index, mut next) in turn.into_iter().enumerate() {
            let stop = stop_of(index);
            moving[index] &= next.place.nibbles() <= stop;
            if moving[index] && step_at::<false>(block, table, next.place.nibbles()).nibbles() == 0
            {
                let passed = next.pass_extension(reader.clone(), stop, &mut finds[index]);
                (moving[index], next) = (passed.is_some(), passed.unwrap_or(next));
                was_extended = true;
            }
            if moving[index] {
                walkers[index] = next;
            }
        }
    }
    let finds = &*finds;
    std::array::from_fn(|index| {
        let Walker { place, found } = walkers[index];
        BlockPart { start: starts[index], finds: &finds[index][..found], end: place }
    })
}
