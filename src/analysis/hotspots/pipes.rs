//! When each pipe of one SIMD is busy, a window of time after the other.

use std::ops::Range;

use crate::units::Cycle;

/// The pipes, highest first.
pub(super) const MATRIX: usize = 0;
pub(super) const VALU: usize = 1;
pub(super) const MEMORY: usize = 2;
pub(super) const SCALAR: usize = 3;
pub(super) const PIPES: usize = 4;

/// A set of pipes is busy while any of them is. Each pipe's number is also the set of that pipe.
pub(super) const ARITHMETIC: usize = 4;
pub(super) const VECTOR: usize = 5;
pub(super) const ANY: usize = 6;
pub(super) const NO_PIPE: usize = 7;
/// By set, a bit for each of its pipes.
const MEMBERS: [usize; 8] = [0b0001, 0b0010, 0b0100, 0b1000, 0b0011, 0b0111, 0b1111, 0];

/// The longest window. Its table fits a core's nearest cache.
pub(super) const WINDOW: usize = 1 << 11;

/// By the pipes that are busy in a cycle, what that cycle adds to each set.
const BUSY_SETS: [[u16; 8]; 1 << PIPES] = {
    let mut table = [[0; 8]; 1 << PIPES];
    let mut entry = 0;
    while entry < 8 << PIPES {
        table[entry / 8][entry % 8] = ((entry / 8) & MEMBERS[entry % 8] != 0) as u16;
        entry += 1;
    }
    table
};

/// Work that arrives while its pipe is busy queues up behind the earlier work.
#[derive(Debug)]
pub(super) struct Pipes {
    free_at: [Cycle; PIPES],
    window: Range<Cycle>,
    /// By cycle of the window, a bit for each pipe that starts or stops there.
    changes: Vec<u8>,
    /// By cycle of the window, each set's busy cycles before it. Any overlap is then a subtraction.
    sums: Vec<[u16; 8]>,
}

impl Default for Pipes {
    fn default() -> Self {
        Self { free_at: [Cycle::MIN; PIPES], window: 0..0, changes: Vec::new(), sums: Vec::new() }
    }
}

impl Pipes {
    /// Begins a window of at most [`WINDOW`] cycles, in which the work that is queued goes on.
    pub fn open(&mut self, window: Range<Cycle>) {
        self.changes.clear();
        self.changes.resize((window.end - window.start) as usize + 8, 0);
        self.window = window;
        for pipe in 0..PIPES {
            self.mark(pipe, self.window.start..self.free_at[pipe]);
        }
    }

    /// Queues work, which must come in order of time. Returns when the pipe does it.
    #[inline(always)]
    pub fn queue(&mut self, pipe: usize, arrival: Cycle, cycles: Cycle) -> Range<Cycle> {
        let start = arrival.max(self.free_at[pipe]);
        self.free_at[pipe] = start + cycles;
        start..start + cycles
    }

    /// Queues work that arrives within the open window.
    #[inline(always)]
    pub fn add(&mut self, pipe: usize, arrival: Cycle, cycles: Cycle) {
        let time = self.queue(pipe, arrival, cycles);
        self.mark(pipe, time);
    }

    #[inline(always)]
    fn mark(&mut self, pipe: usize, time: Range<Cycle>) {
        for time in [time.start, time.end] {
            let cycle = time.max(self.window.start).min(self.window.end) - self.window.start;
            self.changes[cycle as usize] ^= 1 << pipe;
        }
    }

    /// Follows the window's last work. Gives a count of a set's busy cycles up to a time in it.
    pub fn close(&mut self) -> impl Fn(usize, Cycle) -> Cycle {
        let (mut busy, mut sums) = (0_u64, [0; 8]);
        self.sums.resize(WINDOW + 8, sums);
        // Eight cycles are unrolled, and their pipes are worked out in one word.
        let (rows, changes) = (self.sums.as_chunks_mut::<8>().0, self.changes.as_chunks().0);
        for (rows, &changes) in rows.iter_mut().zip(changes) {
            busy = u64::from_le_bytes(changes) ^ (busy >> 56);
            busy = [8, 16, 32].iter().fold(busy, |busy, shift| busy ^ (busy << shift));
            for (row, pipes) in rows.iter_mut().zip(busy.to_le_bytes()) {
                *row = sums;
                let added = BUSY_SETS[usize::from(pipes) % BUSY_SETS.len()];
                sums = std::array::from_fn(|set| sums[set] + added[set]);
            }
        }
        let (sums, start) = (&self.sums[..], self.window.start);
        move |set, time| sums[(time - start) as usize][set % 8].into()
    }

    /// Gives the same count for a stretch of any length from `start` on, in which no work arrives.
    pub fn draining(&self, start: Cycle) -> impl Fn(usize, Cycle) -> Cycle + use<> {
        let free_at = MEMBERS.map(|members| {
            let pipes = (0..PIPES).filter(|pipe| members >> pipe & 1 != 0);
            pipes.map(|pipe| self.free_at[pipe]).fold(start, Cycle::max)
        });
        move |set, time| time.min(free_at[set])
    }
}
