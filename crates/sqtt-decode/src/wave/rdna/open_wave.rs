//! RDNA: one wave's records and timeline, as its tokens arrive.

use std::hint::select_unpredictable;

use crate::units::{Category, Cycle, WaveState};
use crate::wave::timeline::{Pen, Segment};
use crate::wave::track::{Ending, Record, Track};

pub(super) struct OpenWave {
    pub track: Track,
    /// In a trap handler or saved. Its instructions are then not the kernel's.
    pub suspended: bool,
    /// gfx1250: a scale load awaits its WMMA.
    pub scale_loaded: bool,
    pen: Pen,
    /// gfx1250: after a replay, WAVE_READY is ignored up to this time.
    deaf_until: Cycle,
}

impl OpenWave {
    pub fn new(track: Track) -> Self {
        Self {
            suspended: false,
            scale_loaded: false,
            pen: Pen::new(&track),
            deaf_until: Cycle::MIN,
            track,
        }
    }

    #[inline(always)]
    fn enter(&mut self, state: WaveState, time: Cycle) {
        self.pen.enter(state, time, &mut self.track.timeline);
    }

    #[inline(always)]
    pub fn become_ready(&mut self, time: Cycle) {
        if time > self.deaf_until {
            self.enter(WaveState::Stall, time);
        }
    }

    /// Returns the instruction's stall.
    #[inline(always)]
    pub fn issue(&mut self, time: Cycle, category: Category, cycles: Cycle) -> Cycle {
        let start =
            select_unpredictable(self.pen.state == WaveState::Stall, self.pen.mark.min(time), time);
        let stall = time - start;
        self.track.push_record(Record::new(category, start, stall, stall + cycles));
        self.enter(WaveState::Exec, time);
        stall
    }

    /// As [`Self::issue`], with the rules that gfx1250 has for INST tokens alone.
    #[inline(always)]
    pub fn issue_inst(&mut self, time: Cycle, category: Category, cycles: Cycle) {
        let scale = Cycle::from(std::mem::take(&mut self.scale_loaded));
        let stall = self.issue(time - scale, category, cycles + scale);
        if self.deaf_until == Cycle::MAX && stall > 0 {
            self.deaf_until = time - scale;
        }
    }

    /// An immediate is charged with all the time since the instruction before it.
    #[inline(always)]
    pub fn finish_immediate(&mut self, time: Cycle) {
        let start = self.track.records.last().map_or(time, |last| last.end().min(time));
        self.track.push_record(Record::new(Category::Immed, start, time - start, time - start + 1));
        self.enter(WaveState::Wait, start);
        self.enter(WaveState::Exec, time + 1);
    }

    pub fn suspend(&mut self, time: Cycle) {
        self.track.push_record(Record::new(Category::Context, time, 0, 1));
        (self.suspended, self.scale_loaded) = (true, false);
    }

    /// Makes a trap's or save's record last until `time`.
    pub fn stay_away_until(&mut self, time: Cycle) {
        if let Some(last) = self.track.records.last_mut().filter(|r| r.is(Category::Context)) {
            last.duration = last.duration.max(time + 1 - last.time);
        }
    }

    pub fn resume(&mut self, time: Cycle) {
        self.stay_away_until(time);
        self.suspended = false;
        self.track.expect_destination();
    }

    /// gfx1250: takes back the last memory instruction, and the waits after it.
    pub fn replay(&mut self) {
        let Track { records, timeline, begin, .. } = &mut self.track;
        self.pen.lift(timeline);
        while records.pop_if(|last| last.is(Category::Immed)).is_some() {}
        if let Some(last) = records.last() {
            let cut = last.time - 1;
            while let Some(segment) = timeline.pop() {
                self.pen.mark -= segment.cycles();
                if self.pen.mark <= cut {
                    timeline.push(Segment::new(segment.state(), cut - self.pen.mark));
                    break;
                }
            }
            self.pen.mark = if timeline.is_empty() { *begin } else { cut };
            records.pop_if(|r| {
                matches!(r.category(), Category::Vmem | Category::Lds | Category::Smem)
            });
        }
        self.pen.state = WaveState::Stall;
        self.pen.resume(&mut self.track.timeline);
        self.deaf_until = Cycle::MAX;
    }

    /// The wave as it stands, for when its end is not in the trace.
    pub fn cut(mut self) -> Track {
        self.pen.lift(&mut self.track.timeline);
        self.track
    }

    /// `s_endpgm` leaves no token, so a record is made for it from the time that remains.
    pub fn close(mut self, time: Cycle) -> Track {
        self.enter(self.pen.state, time);
        self.pen.lift(&mut self.track.timeline);
        if let Some(start) = self.track.records.last().map(Record::end)
            && start < time
            && !self.suspended
        {
            self.track.push_record(Record::new(Category::Message, start, 0, time - start));
        }
        Track { end: time, ending: Ending::Finished, ..self.track }
    }
}
