//! How many waves are in each state at each instant.
//!
//! That spans all waves, so each wave's timeline is kept as a compact run, about two bytes for a
//! segment, and the runs are merged a window of time after the other.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::model::Wave;
use crate::units::{Cycle, WaveState};

/// A segment is 16 bits: its state, and its cycles or this mark with 8 more bytes that hold them.
const LONG: u16 = u16::MAX >> 2;
const WINDOW_CYCLES: usize = 1 << 13;

fn state_bits(state: WaveState) -> u8 {
    state as u8 - 1
}

/// Where one wave's timeline lies among the encoded runs.
#[derive(Clone, Copy, Debug)]
pub struct EncodedTimeline {
    begin: Cycle,
    start: usize,
    end: usize,
    /// A bit for each state that occurs.
    states: u8,
}

impl EncodedTimeline {
    /// Appends the timeline of `wave` to `bytes`.
    pub fn encode(wave: &Wave, bytes: &mut Vec<u8>) -> Self {
        let (start, mut states) = (bytes.len(), 0);
        bytes.reserve(2 * wave.timeline().len());
        for segment in wave.timeline() {
            let (state, cycles) = (state_bits(segment.state()), segment.cycles());
            let short = cycles.min(LONG.into()) as u16;
            states |= 1 << state;
            bytes.extend_from_slice(&(short << 2 | u16::from(state)).to_le_bytes());
            if short == LONG {
                bytes.extend_from_slice(&cycles.to_le_bytes());
            }
        }
        Self { begin: wave.begin(), start, end: bytes.len(), states }
    }

    /// The same run, once `offset` bytes stand in front of those that it was encoded into.
    pub fn moved_by(self, offset: usize) -> Self {
        Self { start: self.start + offset, end: self.end + offset, ..self }
    }
}

/// A place in a run: the instant at which its next segment starts.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Cursor {
    time: Cycle,
    position: usize,
    end: usize,
    /// Whether the segment before has the state that is counted.
    inside: bool,
}

/// Each instant at which a wave enters or leaves one state, with the count after it.
pub struct StateCounts<'a> {
    bytes: &'a [u8],
    state: u16,
    cursors: BinaryHeap<Reverse<Cursor>>,
    count: i64,
    /// For each cycle of the window, the change in the count, and a bit if a segment of the state
    /// starts or ends there. Such an instant is reported even if the changes cancel.
    changes: Box<[i32; WINDOW_CYCLES]>,
    touched: [u64; WINDOW_CYCLES / 64],
    instants: Vec<(Cycle, i64)>,
}

impl<'a> StateCounts<'a> {
    /// `None` if no wave is ever in `state`. The order of `runs` makes no difference.
    pub fn new(state: WaveState, runs: &[EncodedTimeline], bytes: &'a [u8]) -> Option<Self> {
        let cursors: BinaryHeap<_> = (runs.iter())
            .filter(|run| run.states >> state_bits(state) & 1 != 0)
            .map(|run| {
                Reverse(Cursor {
                    time: run.begin,
                    position: run.start,
                    end: run.end,
                    inside: false,
                })
            })
            .collect();
        (!cursors.is_empty()).then(|| Self {
            bytes,
            state: state_bits(state).into(),
            cursors,
            count: 0,
            changes: Box::new([0; WINDOW_CYCLES]),
            touched: [0; WINDOW_CYCLES / 64],
            instants: Vec::new(),
        })
    }

    /// The next instants, by rising time. There may be none in a window.
    pub fn next_window(&mut self) -> Option<&[(Cycle, i64)]> {
        let start = self.cursors.peek()?.0.time;
        while self.cursors.peek().is_some_and(|next| next.0.time - start < WINDOW_CYCLES as Cycle) {
            let Reverse(cursor) = self.cursors.pop()?;
            let rest = self.scatter(cursor, start);
            self.cursors.extend(rest.map(Reverse));
        }
        self.instants.clear();
        for (word, bits) in self.touched.iter_mut().enumerate() {
            while *bits != 0 {
                let cycle = word * 64 + bits.trailing_zeros() as usize;
                *bits &= *bits - 1;
                self.count += i64::from(std::mem::take(&mut self.changes[cycle]));
                self.instants.push((start + cycle as Cycle, self.count));
            }
        }
        Some(&self.instants)
    }

    /// Adds a run's part of the window, and returns what is left of the run.
    fn scatter(&mut self, cursor: Cursor, start: Cycle) -> Option<Cursor> {
        let mut rest = &self.bytes[cursor.position..cursor.end];
        let (mut cycle, mut inside) = ((cursor.time - start) as usize, cursor.inside);
        while cycle < WINDOW_CYCLES {
            let next =
                rest.split_first_chunk().map(|(code, rest)| (u16::from_le_bytes(*code), rest));
            let entering = next.is_some_and(|(code, _)| code & 3 == self.state);
            self.changes[cycle] += i32::from(entering) - i32::from(inside);
            self.touched[cycle / 64] |= u64::from(entering | inside) << (cycle % 64);

            let (code, after) = next?;
            (inside, rest) = (entering, after);
            if code >> 2 == LONG {
                let (cycles, after) = rest.split_first_chunk()?;
                (cycle, rest) = (cycle + Cycle::from_le_bytes(*cycles) as usize, after);
            } else {
                cycle += usize::from(code >> 2);
            }
        }
        let time = start.saturating_add(cycle as Cycle);
        Some(Cursor { time, position: cursor.end - rest.len(), end: cursor.end, inside })
    }
}
