//! gfx9: one wave's records and timeline, as its tokens arrive.
//!
//! An ordinary instruction shows up twice: ISSUE says when it went out, and an INST token says,
//! a little later, what it was. An immediate shows up once, when it finishes.

use std::collections::VecDeque;

use crate::limits::PENDING_RECORDS;
use crate::units::{Category, Cycle, WaveState};
use crate::wave::track::{Anchor, Ending, Record, Segment, Track};

/// The shortest record: one turn of the sequencer.
const TURN: Cycle = 4;

const PC_WRITTEN: u8 = 7;
const TRAP_ENTERED: u8 = 29;
const FIRST_REPLAY: u8 = 19;
/// The opcode that each replay opcode repeats.
const REPLAYED: [u8; 6] = [0, 16, 2, 3, 4, 14];

/// By opcode: its category, and the delay of its INST token that is normal in each phase and is
/// not charged to the instruction. Opcodes that leave no record have no category.
const OPCODES: [(Category, [u8; 4]); 32] = {
    use Category::*;
    const SCALAR: [u8; 4] = [4, 4, 4, 8];
    const VECTOR: [u8; 4] = [0, 0, 4, 4];
    const LATE: [u8; 4] = [0, 0, 0, 4];
    const PROMPT: [u8; 4] = [0; 4];
    let mut table = [(None, PROMPT); 32];
    [table[0], table[16]] = [(Smem, SCALAR); 2];
    [table[1], table[17]] = [(Salu, SCALAR); 2];
    [table[2], table[3]] = [(Vmem, PROMPT); 2];
    [table[4], table[14]] = [(Flat, PROMPT); 2];
    [table[5], table[18], table[28]] = [(Valu, VECTOR); 3];
    table[6] = (Lds, LATE);
    table[12] = (Jump, LATE);
    table[13] = (Next, LATE);
    table[15] = (Message, LATE);
    table[PC_WRITTEN as usize] = (Salu, PROMPT);
    table[TRAP_ENTERED as usize] = (Context, PROMPT);
    table
};

/// Outside `Running`, a wave's timeline and queues are frozen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mode {
    Running,
    SaveRequested,
    Saved,
    AwaitingPc,
}

pub(super) struct OpenWave {
    pub track: Track,
    pub mode: Mode,
    state: WaveState,
    /// The time up to which the timeline is written.
    mark: Cycle,
    /// The indices of records that await their INST token.
    pending: VecDeque<usize>,
    /// When it was ready but refused.
    refusals: VecDeque<Cycle>,
    /// By opcode, the index of its latest record, which a replay lengthens.
    latest: [usize; 32],
}

const NO_RECORD: usize = usize::MAX;

#[inline(always)]
fn clip(record: &mut Record, end: Cycle) {
    if record.end() > end {
        record.duration = (end - record.time).max(TURN);
        if record.stall() > record.duration {
            record.set_stall(record.duration);
        }
    }
}

impl OpenWave {
    pub fn new(track: Track) -> Self {
        Self {
            mode: Mode::Running,
            state: WaveState::Idle,
            mark: track.begin,
            pending: VecDeque::new(),
            refusals: VecDeque::new(),
            latest: [NO_RECORD; 32],
            track,
        }
    }

    #[inline(always)]
    fn catch_up(&mut self, time: Cycle) {
        if time > self.mark {
            self.track.extend_timeline(self.state, time - self.mark);
            self.mark = time;
        }
    }

    #[inline(always)]
    pub fn refuse(&mut self, time: Cycle) {
        self.catch_up(time);
        self.state = WaveState::Stall;
        // Only the last refusal before an issue counts, so a long stall need not be kept whole.
        if self.refusals.len() > 2 && self.pending.is_empty() {
            self.refusals.pop_front();
        }
        self.refusals.push_back(time);
    }

    #[inline(always)]
    pub fn issue(&mut self, time: Cycle) {
        self.catch_up(time);
        self.state = WaveState::Exec;
        if self.pending.len() == PENDING_RECORDS {
            self.pending.pop_front();
        }
        self.pending.push_back(self.track.records.len());
        self.track.push_record(Record::new(Category::None, time, 0, 0));
    }

    /// An immediate is charged with all the time since the instruction before it.
    #[inline(always)]
    pub fn finish_immediate(&mut self, time: Cycle) {
        let (start, waiting_since) = match self.track.records.last_mut() {
            Some(last) if !last.is(Category::None) => {
                clip(last, time);
                let start = last.end().min(time);
                (start, if last.is(Category::Message) { last.issue_time() } else { start })
            }
            _ => (time, time),
        };
        let end = time + TURN;
        self.track.push_record(Record::new(Category::Immed, start, end - start, end - start));
        self.catch_up(waiting_since);
        self.track.push_segment(WaveState::Wait, end - waiting_since);
        self.mark = end;
        self.state = WaveState::Exec;
    }

    /// Applies an INST token to the oldest record that awaits one.
    #[inline(always)]
    pub fn settle(&mut self, time: Cycle, opcode: u8, phase: &mut u8) {
        if self.mode != Mode::Running {
            return self.resume(time, opcode);
        }
        let Some(index) = self.pending.pop_front() else { return };
        let records = &mut self.track.records[..];
        let issued = records[index].time;
        if let [.., last_but_one, _] = records {
            *phase = phase.wrapping_add((issued < last_but_one.end()).into());
        }
        let previous_end = index.checked_sub(1).map_or(Cycle::MIN, |previous| {
            clip(&mut records[previous], issued);
            records[previous].end()
        });

        let (category, lags) = OPCODES[usize::from(opcode % 32)];
        if category == Category::None {
            return self.withdraw(index, time, opcode);
        }
        let lag = lags[usize::from(phase.wrapping_add(self.track.location.simd) % 4)];
        let end = issued + TURN + (time - issued - Cycle::from(lag)).max(0);
        let mut start = issued;
        while let Some(&refused) = self.refusals.front().filter(|&&refused| refused < issued) {
            start = refused.max(previous_end);
            self.refusals.pop_front();
        }
        records[index] = Record::new(category, start, issued - start, (end - start).max(TURN));
        self.latest[usize::from(opcode % 32)] = index;
        if opcode == PC_WRITTEN || opcode == TRAP_ENTERED {
            self.leave(index, opcode);
        }
    }

    #[cold]
    fn leave(&mut self, index: usize, opcode: u8) {
        if opcode == PC_WRITTEN {
            return self.track.anchors.push(Anchor { index: index + 1, pc: None });
        }
        self.mode = Mode::AwaitingPc;
        self.track.ending = Ending::Interrupted;
        let last = self.track.records.len() - 1;
        for anchor in self.anchors_from(last).filter(|anchor| anchor.index == last) {
            anchor.index += 1;
        }
    }

    /// The anchors that can point at the record `index` or beyond. They are the newest ones.
    fn anchors_from(&mut self, index: usize) -> impl Iterator<Item = &mut Anchor> {
        let newest = self.track.anchors.iter_mut().rev().take(PENDING_RECORDS);
        newest.filter(move |anchor| anchor.index >= index)
    }

    /// Removes a record that turns out to be a replay or no instruction.
    #[cold]
    fn withdraw(&mut self, index: usize, time: Cycle, opcode: u8) {
        if let Some(&replayed) = REPLAYED.get(usize::from(opcode.wrapping_sub(FIRST_REPLAY))) {
            let original = std::mem::replace(&mut self.latest[usize::from(replayed)], NO_RECORD);
            if original < index.saturating_sub(1) {
                let record = &mut self.track.records[original];
                let growth = (time + TURN - record.end()).max(0);
                record.duration += growth;
                record.set_stall(record.stall() + growth);
            }
        }
        self.track.records.remove(index);
        self.pending.iter_mut().for_each(|later| *later -= 1);
        self.anchors_from(index + 1).for_each(|anchor| anchor.index -= 1);
    }

    #[cold]
    fn resume(&mut self, time: Cycle, opcode: u8) {
        if self.mode == Mode::AwaitingPc && opcode == PC_WRITTEN {
            self.mode = Mode::Running;
            self.track.expect_destination();
            if let Some(last) = self.track.records.last_mut().filter(|r| r.is(Category::Context)) {
                last.duration = (time + TURN - last.time).max(TURN);
            }
        }
    }

    pub fn switch_context(&mut self, time: Cycle) {
        match self.mode {
            Mode::SaveRequested => {
                self.mode = Mode::Saved;
                self.track.contexts = self.track.contexts.saturating_add(1);
                self.track.ending = Ending::Interrupted;
                self.track.push_record(Record::new(Category::Context, time, 0, TURN));
            }
            Mode::Saved => self.mode = Mode::AwaitingPc,
            Mode::Running | Mode::AwaitingPc => {}
        }
    }

    /// A last MESSAGE is `s_endpgm`. It absorbs the gap before it, unless it stalled.
    pub fn close(mut self, time: Cycle) -> Track {
        if let [earlier @ .., last] = &mut self.track.records[..]
            && last.is(Category::Message)
        {
            let (issued, stall) = (last.issue_time(), last.stall());
            let (start, state) = match earlier.last() {
                Some(previous) if stall == 0 => (last.time.min(previous.end()), WaveState::Wait),
                None if stall == 0 => (last.time, WaveState::Wait),
                _ => (last.time, WaveState::Stall),
            };
            let duration = (issued + TURN - start).max(0);
            *last = Record::new(Category::Message, start, stall, duration);
            if let Some(segment) = self.track.timeline.last_mut() {
                *segment = Segment::new(segment.state(), segment.cycles() - (self.mark - start));
            }
            self.track.push_segment(state, duration);
            (self.mark, self.state) = (issued + TURN, WaveState::Idle);
        }
        if time > self.mark {
            self.track.push_segment(self.state, time - self.mark);
        }
        Track { end: time.max(self.track.begin), ending: Ending::Finished, ..self.track }
    }
}
