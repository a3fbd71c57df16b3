//! gfx9: one wave's records and timeline, as its tokens arrive.
//!
//! An ordinary instruction shows up twice: ISSUE says when it went out, and an INST token says,
//! a little later, what it was. An immediate shows up once, when it finishes.

use std::hint::select_unpredictable;

use crate::units::{Category, Cycle, WaveState};
use crate::wave::convention::Convention;
use crate::wave::rules::{OpenWave, SlotState};
use crate::wave::timeline::Segment;
use crate::wave::track::{Anchor, Ending, Record, Track, push_if};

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

#[derive(Clone, Copy)]
pub(in crate::wave) enum Action {
    /// The wave was ready, and its instruction was issued or refused.
    TryToIssue {
        issued: bool,
    },
    FinishImmediate,
    /// An INST token.
    Settle {
        opcode: u8,
    },
}

#[derive(Clone, Copy)]
pub(in crate::wave) struct State {
    pub(super) mode: Mode,
    /// A bit for each record that awaits its INST token, the newest record's lowest. Hardware is
    /// at most three behind, so a record that falls off the top has lost its token.
    pending: u64,
    /// When the wave was last refused since its last issue, and the last time before that.
    refusals: [Cycle; 2],
    /// By opcode, the index of its latest record, which a replay lengthens.
    latest: [usize; 32],
}

const NO_RECORD: usize = usize::MAX;
const NEVER: Cycle = Cycle::MAX;

/// A record that awaits its INST token. Until then it keeps, in place of its issue time, the time
/// of its last refusal.
#[inline(always)]
fn pending_record(issued: Cycle, refused: Cycle) -> Record {
    Record::new(Category::None, issued, refused.min(issued) - issued, 0)
}

/// It is rare, and behind a branch no INST token has to wait for the one before.
#[cold]
#[inline(never)]
fn advance(phase: &mut u8) {
    *phase = phase.wrapping_add(1);
}

#[inline(always)]
fn clip(record: &mut Record, end: Cycle) {
    if record.end() > end {
        record.duration = (end - record.time).max(TURN);
        if record.stall() > record.duration {
            record.set_stall(record.duration);
        }
    }
}

impl SlotState for State {
    type Action = Action;

    const AT_LAUNCH: Self =
        Self { mode: Mode::Running, pending: 0, refusals: [NEVER; 2], latest: [NO_RECORD; 32] };
    const OPENS_WAVES: bool = true;
    const READS_WRITER: bool = false;

    #[inline(always)]
    fn act(wave: &mut OpenWave<Self>, time: Cycle, action: Action, phase: &mut u8) {
        match action {
            Action::Settle { opcode } if !wave.state.is_running() => wave.resume(time, opcode),
            _ if !wave.state.is_running() => {}
            Action::TryToIssue { issued } => wave.try_to_issue(time, issued),
            Action::FinishImmediate => wave.finish_immediate(time),
            Action::Settle { opcode } => wave.settle(time, opcode, phase),
        }
    }

    #[inline(always)]
    fn is_routine(action: Action) -> bool {
        let Action::Settle { opcode } = action else { return true };
        !matches!(OPCODES[usize::from(opcode % 32)].0, Category::None | Category::Context)
    }

    #[inline(always)]
    fn is_running(&self) -> bool {
        self.mode == Mode::Running
    }

    /// Those from the oldest that awaits its INST token, and the two before.
    fn records_in_reach(&self) -> usize {
        (u64::BITS - self.pending.leading_zeros()) as usize + 2
    }

    fn agrees_with(&self, other: &Self) -> bool {
        (self.mode, self.pending, self.refusals) == (other.mode, other.pending, other.refusals)
    }

    fn follow(&mut self, [from, to]: [&Self; 2], shift: usize) {
        let latest = std::array::from_fn(|opcode| match to.latest[opcode] {
            index if index == from.latest[opcode] => self.latest[opcode],
            index => index.wrapping_add(shift),
        });
        *self = Self { latest, ..*to };
    }
}

// Which token comes next is close to random, so the hot methods select where they could branch.
impl OpenWave<State> {
    #[inline(always)]
    fn try_to_issue(&mut self, time: Cycle, issued: bool) {
        if self.uses_writer() {
            let state = select_unpredictable(issued, WaveState::Exec, WaveState::Stall);
            self.writer.enter(state, time, &mut self.track.timeline);
        }

        // A refusal in this very cycle counts for the next instruction.
        let [last, before_last] = self.state.refusals;
        let refused = select_unpredictable(last < time, last, before_last);
        let left_over = select_unpredictable(last < time, NEVER, last);
        self.state.refusals = [
            select_unpredictable(issued, left_over, time),
            select_unpredictable(issued, NEVER, refused),
        ];
        push_if(&mut self.track.records, pending_record(time, refused), issued);
        self.state.pending =
            select_unpredictable(issued, self.state.pending << 1 | 1, self.state.pending);
    }

    /// An immediate is charged with all the time since the instruction before it.
    #[inline(always)]
    fn finish_immediate(&mut self, time: Cycle) {
        let (start, waiting_since) = match self.track.records.last_mut() {
            Some(last) if !last.is(Category::None) => {
                clip(last, time);
                let start = last.end().min(time);
                let joins =
                    last.is(Category::Message) && self.track.convention == Convention::Amd016;
                (start, if joins { last.issue_time() } else { start })
            }
            _ => (time, time),
        };
        let end = time + TURN;
        self.push_settled(Record::new(Category::Immed, start, end - start, end - start));
        if self.uses_writer() {
            let timeline = &mut self.track.timeline;
            self.writer.enter(WaveState::Exec, waiting_since, timeline);
            self.writer.push(Segment::new(WaveState::Wait, end - waiting_since), timeline);
            self.writer.mark = end;
        }
    }

    #[inline(always)]
    fn push_settled(&mut self, record: Record) {
        self.track.push_record(record);
        self.state.pending <<= 1;
    }

    /// Applies an INST token to the oldest record that awaits one.
    #[inline(always)]
    fn settle(&mut self, time: Cycle, opcode: u8, phase: &mut u8) {
        let Some(age) = self.state.pending.checked_ilog2() else { return };
        self.state.pending ^= 1 << age;
        let records = &mut self.track.records[..];
        let index = records.len() - 1 - age as usize;
        let (issued, refused) = (records[index].time, records[index].issue_time());
        if let [.., last_but_one, _] = records
            && issued < last_but_one.end()
        {
            advance(phase);
        }
        let previous_end = index.checked_sub(1).map_or(Cycle::MIN, |previous| {
            clip(&mut records[previous], issued);
            records[previous].end()
        });

        let (category, lags) = &OPCODES[usize::from(opcode % 32)];
        if *category == Category::None {
            return self.withdraw(index, time, opcode);
        }
        let lag = lags[usize::from(phase.wrapping_add(self.track.location.simd) % 4)];
        let end = issued + TURN + (time - issued - Cycle::from(lag)).max(0);
        let start = select_unpredictable(refused < issued, refused.max(previous_end), issued);
        records[index] = Record::new(*category, start, issued - start, (end - start).max(TURN));
        self.state.latest[usize::from(opcode % 32)] = index;
        if (1_u32 << PC_WRITTEN | 1 << TRAP_ENTERED) >> (opcode % 32) & 1 != 0 {
            self.leave(index, opcode);
        }
    }

    #[cold]
    fn leave(&mut self, index: usize, opcode: u8) {
        if opcode == PC_WRITTEN {
            return self.track.anchors.push(Anchor { index: index + 1, pc: None });
        }
        self.state.mode = Mode::AwaitingPc;
        self.track.ending = Ending::Interrupted;
        let last = self.track.records.len() - 1;
        for anchor in self.anchors_from(last).filter(|anchor| anchor.index == last) {
            anchor.index += 1;
        }
    }

    /// The anchors that can point at the record `index` or beyond. They are the newest anchors.
    fn anchors_from(&mut self, index: usize) -> impl Iterator<Item = &mut Anchor> {
        let newest = self.track.anchors.iter_mut().rev().take(2 * u64::BITS as usize);
        newest.filter(move |anchor| anchor.index >= index)
    }

    /// Removes a record that turns out to be a replay or no instruction.
    #[cold]
    fn withdraw(&mut self, index: usize, time: Cycle, opcode: u8) {
        if let Some(&replayed) = REPLAYED.get(usize::from(opcode.wrapping_sub(FIRST_REPLAY))) {
            let original =
                std::mem::replace(&mut self.state.latest[usize::from(replayed)], NO_RECORD);
            if original < index.saturating_sub(1) {
                let record = &mut self.track.records[original];
                let growth = (time + TURN - record.end()).max(0);
                record.duration += growth;
                record.set_stall(record.stall() + growth);
            }
        }
        // Its refusal passes to the next instruction that has none of its own.
        let removed = self.track.records.remove(index);
        let refused =
            Some(removed.issue_time()).filter(|&refused| refused < removed.time).unwrap_or(NEVER);
        match self.track.records[index..].iter_mut().find(|next| next.is(Category::None)) {
            Some(next) if next.issue_time() == next.time => {
                *next = pending_record(next.time, refused)
            }
            Some(_) => {}
            None if self.state.refusals[0] == NEVER => self.state.refusals[0] = refused,
            None if self.state.refusals[1] == NEVER => self.state.refusals[1] = refused,
            None => {}
        }
        self.anchors_from(index + 1).for_each(|anchor| anchor.index -= 1);
    }

    #[cold]
    fn resume(&mut self, time: Cycle, opcode: u8) {
        if self.state.mode == Mode::AwaitingPc && opcode == PC_WRITTEN {
            self.state.mode = Mode::Running;
            self.track.expect_destination();
            if let Some(last) = self.track.records.last_mut().filter(|r| r.is(Category::Context)) {
                last.duration = (time + TURN - last.time).max(TURN);
            }
        }
    }

    pub(super) fn switch_context(&mut self, time: Cycle) {
        match self.state.mode {
            Mode::SaveRequested => {
                self.state.mode = Mode::Saved;
                self.track.contexts = self.track.contexts.saturating_add(1);
                self.track.ending = Ending::Interrupted;
                self.push_settled(Record::new(Category::Context, time, 0, TURN));
            }
            Mode::Saved => self.state.mode = Mode::AwaitingPc,
            Mode::Running | Mode::AwaitingPc => {}
        }
    }

    /// A last MESSAGE is `s_endpgm`. It absorbs the gap before it, unless it stalled.
    pub(super) fn close(mut self, time: Cycle) -> Track {
        self.writer.flush(&mut self.track.timeline);
        if self.track.convention == Convention::Amd02 {
            return self.close_with_plain_message(time + TURN);
        }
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
                *segment =
                    Segment::new(segment.state(), segment.cycles() - (self.writer.mark - start));
            }
            self.track.timeline.push(Segment::new(state, duration));
            (self.writer.mark, self.writer.state) = (issued + TURN, WaveState::Idle);
        }
        if time > self.writer.mark {
            self.track.timeline.push(Segment::new(self.writer.state, time - self.writer.mark));
        }
        Track { end: time.max(self.track.begin), ending: Ending::Finished, ..self.track }
    }

    fn close_with_plain_message(mut self, end: Cycle) -> Track {
        if !self.track.records.is_empty() && end > self.writer.mark {
            self.track.timeline.push(Segment::new(self.writer.state, end - self.writer.mark));
        }
        Track { end: end.max(self.track.begin), ending: Ending::Finished, ..self.track }
    }
}
