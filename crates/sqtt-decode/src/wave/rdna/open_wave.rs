//! RDNA: one wave's records and timeline, as its tokens arrive.

use std::hint::select_unpredictable;

use super::opcodes::Effect;
use crate::units::{Category, Cycle, WaveState};
use crate::wave::rules::{OpenWave, SlotState};
use crate::wave::timeline::Segment;
use crate::wave::track::{Ending, Record, Track};

#[derive(Clone, Copy)]
pub(in crate::wave) enum Action {
    BecomeReady,
    IssueValu,
    FinishImmediate,
    /// An INST token.
    Apply(Effect),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::wave) struct State {
    /// In a trap handler or saved. Its instructions are then not the kernel's.
    pub(super) suspended: bool,
    /// gfx1250: a scale load awaits its WMMA.
    scale_loaded: bool,
    /// gfx1250: after a replay, WAVE_READY is ignored up to this time.
    ignores_ready_until: Cycle,
}

impl SlotState for State {
    type Action = Action;

    const AT_LAUNCH: Self =
        Self { suspended: false, scale_loaded: false, ignores_ready_until: Cycle::MIN };
    const OPENS_WAVES: bool = false;
    const READS_WRITER: bool = true;

    #[inline(always)]
    fn act(wave: &mut OpenWave<Self>, time: Cycle, action: Action, _: &mut u8) {
        match action {
            Action::BecomeReady => wave.become_ready(time),
            Action::Apply(effect) => wave.apply(time, effect),
            _ if wave.state.suspended => {}
            Action::IssueValu => _ = wave.issue(time, Category::Valu, 1),
            Action::FinishImmediate => wave.finish_immediate(time),
        }
    }

    #[inline(always)]
    fn is_routine(action: Action) -> bool {
        use Effect::{Replay, ReturnFromException, Trap};
        !matches!(action, Action::Apply(Trap | ReturnFromException | Replay))
    }

    fn is_running(&self) -> bool {
        !self.suspended
    }

    fn records_in_reach(&self) -> usize {
        1
    }

    fn agrees_with(&self, other: &Self) -> bool {
        self == other
    }

    fn follow(&mut self, [_, to]: [&Self; 2], _: usize) {
        *self = *to;
    }
}

impl OpenWave<State> {
    #[inline(always)]
    fn apply(&mut self, time: Cycle, effect: Effect) {
        match effect {
            Effect::Issue(category, cycles) if !self.state.suspended => {
                self.issue_inst(time, category, cycles.into());
            }
            Effect::Trap => self.suspend(time),
            Effect::ReturnFromException => self.resume(time),
            _ if self.state.suspended => {}
            Effect::IndirectJump => {
                self.issue_inst(time, Category::Salu, 1);
                self.track.expect_destination();
            }
            Effect::Immediate => {
                self.state.scale_loaded = false;
                self.finish_immediate(time);
            }
            Effect::Nothing => self.state.scale_loaded = false,
            Effect::ScaleLoad => self.state.scale_loaded = true,
            Effect::Replay => self.replay(),
            Effect::Issue(..) | Effect::OtherSimd(..) => {}
        }
    }

    #[inline(always)]
    fn enter(&mut self, state: WaveState, time: Cycle) {
        self.writer.enter(state, time, &mut self.track.timeline);
    }

    #[inline(always)]
    fn become_ready(&mut self, time: Cycle) {
        if time > self.state.ignores_ready_until {
            self.enter(WaveState::Stall, time);
        }
    }

    /// Returns the instruction's stall.
    #[inline(always)]
    fn issue(&mut self, time: Cycle, category: Category, cycles: Cycle) -> Cycle {
        let start = select_unpredictable(
            self.writer.state == WaveState::Stall,
            self.writer.mark.min(time),
            time,
        );
        let stall = time - start;
        self.track.push_record(Record::new(category, start, stall, stall + cycles));
        self.enter(WaveState::Exec, time);
        stall
    }

    /// As [`Self::issue`], with the rules that gfx1250 has for INST tokens alone.
    #[inline(always)]
    fn issue_inst(&mut self, time: Cycle, category: Category, cycles: Cycle) {
        let scale = Cycle::from(std::mem::take(&mut self.state.scale_loaded));
        let stall = self.issue(time - scale, category, cycles + scale);
        if self.state.ignores_ready_until == Cycle::MAX && stall > 0 {
            self.state.ignores_ready_until = time - scale;
        }
    }

    /// An immediate is charged with all the time since the instruction before it.
    #[inline(always)]
    fn finish_immediate(&mut self, time: Cycle) {
        let start = self.track.records.last().map_or(time, |last| last.end().min(time));
        self.track.push_record(Record::new(Category::Immed, start, time - start, time - start + 1));
        self.enter(WaveState::Wait, start);
        self.enter(WaveState::Exec, time + 1);
    }

    pub(super) fn suspend(&mut self, time: Cycle) {
        self.track.push_record(Record::new(Category::Context, time, 0, 1));
        (self.state.suspended, self.state.scale_loaded) = (true, false);
    }

    /// Makes a trap's or save's record last until `time`.
    pub(super) fn stay_away_until(&mut self, time: Cycle) {
        if let Some(last) = self.track.records.last_mut().filter(|r| r.is(Category::Context)) {
            last.duration = last.duration.max(time + 1 - last.time);
        }
    }

    fn resume(&mut self, time: Cycle) {
        self.stay_away_until(time);
        self.state.suspended = false;
        self.track.expect_destination();
    }

    /// gfx1250: takes back the last memory instruction, and the waits after it.
    fn replay(&mut self) {
        let Track { records, timeline, begin, .. } = &mut self.track;
        self.writer.flush(timeline);
        while records.pop_if(|last| last.is(Category::Immed)).is_some() {}
        if let Some(last) = records.last() {
            let cut = last.time - 1;
            while let Some(segment) = timeline.pop() {
                self.writer.mark -= segment.cycles();
                if self.writer.mark <= cut {
                    timeline.push(Segment::new(segment.state(), cut - self.writer.mark));
                    break;
                }
            }
            self.writer.mark = if timeline.is_empty() { *begin } else { cut };
            records.pop_if(|r| {
                matches!(r.category(), Category::Vmem | Category::Lds | Category::Smem)
            });
        }
        self.writer.state = WaveState::Stall;
        self.writer.resume(&mut self.track.timeline);
        self.state.ignores_ready_until = Cycle::MAX;
    }

    /// `s_endpgm` leaves no token, so a record is made for it from the time that remains.
    pub(super) fn close(mut self, time: Cycle) -> Track {
        self.enter(self.writer.state, time);
        self.writer.flush(&mut self.track.timeline);
        if let Some(start) = self.track.records.last().map(Record::end)
            && start < time
            && !self.state.suspended
        {
            self.track.push_record(Record::new(Category::Message, start, 0, time - start));
        }
        Track { end: time, ending: Ending::Finished, ..self.track }
    }
}
