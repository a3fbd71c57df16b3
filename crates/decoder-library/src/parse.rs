//! One call of `parse` or `parse_data`: each buffer's records, in the order that AMD's library has.

use std::collections::HashSet;
use std::mem;

use sqtt_decode::Threads;
use sqtt_decode::diagnostic::{Code, Severity};
use sqtt_decode::stitch::Stitcher;
use sqtt_decode::token::{Buffer, Framing, Header, find_damage};
use sqtt_decode::wave::{
    Convention, Decoded, Decoder, Ending, Event, Launch, Prescan, Records, Track, TrackPool,
};

use crate::abi::{self, DataCallback, Record, Status, info, status};
use crate::callbacks::{Callback, Receiver};
use crate::code::{CodeSource, ReachableCode};
use crate::filter::Delivery;

/// Records other than waves are converted and delivered this many at a time.
const PIECE: usize = 4096;

/// What is delivered at most once in a call.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Once {
    Gfxip,
    Frequency,
    Notice(u32),
}

pub(crate) struct Parse {
    receiver: Receiver,
    source: CodeSource,
    convention: Convention,
    said: HashSet<Once>,
    /// The arrays of the wave being delivered.
    states: Vec<abi::State>,
    instructions: Vec<abi::Instruction>,
}

impl Parse {
    pub fn new(receiver: Receiver, source: CodeSource, convention: Convention) -> Self {
        let (said, states, instructions) = Default::default();
        Self { receiver, source, convention, said, states, instructions }
    }

    pub fn one(mut self, bytes: &[u8]) -> Result<(), Status> {
        self.buffer(bytes)?.then_some(()).ok_or(status::INVALID_SHADER_DATA)
    }

    /// A buffer that is no trace fails the call, but the buffers after it are still decoded.
    pub fn all(mut self, buffers: &Callback<DataCallback>) -> Result<(), Status> {
        let mut are_sound = true;
        while let Some(is_sound) = buffers.with_next_buffer(|bytes| self.buffer(bytes)) {
            are_sound &= is_sound?;
        }
        are_sound.then_some(()).ok_or(status::INVALID_SHADER_DATA)
    }

    /// Returns whether the buffer is sound.
    fn buffer(&mut self, bytes: &[u8]) -> Result<bool, Status> {
        let header = match Header::read(bytes, Framing::Header, false) {
            Ok(header) => header,
            Err(problem) => return Ok(problem.severity != Severity::Loss),
        };
        let damage = find_damage(&Buffer { header, bytes }, Threads::ONE);
        let sound_bytes = damage.map(|damage| damage.sound_bytes);
        let bytes = match sound_bytes {
            Some(0) => return Ok(false),
            Some(length) => &bytes[..length],
            None => bytes,
        };
        if self.said.insert(Once::Gfxip) {
            self.receiver.deliver_gfxip(header.family.gfxip())?;
        }
        let buffer = Buffer { header, bytes };
        let prescan = Prescan::of(&buffer);
        let pool = TrackPool::with_convention(self.convention);
        // rocprofv3 decodes with `parse_data`, and counts on events from a library that has handles.
        let decoder = Decoder::new(&buffer, &prescan, &[]).with_gfx9_events();
        let mut decoder = decoder.reusing(pool).in_small_batches();
        let wants_waves = self.receiver.filter.delivery(abi::Wave::TYPE) != Delivery::Never;
        if !wants_waves {
            decoder = decoder.without_timelines();
        }
        let next_batch = |decoder: &mut Decoder<'_>| {
            let mut batch = decoder.next()?;
            if !wants_waves {
                batch.tracks.drain(..).for_each(|track| decoder.recycle(track));
            }
            Some(batch)
        };
        let (mut kept, mut unfinished) = (Vec::new(), Vec::new());

        let mut batch = next_batch(&mut decoder);
        while let Some(first) = &batch {
            let code = ReachableCode::of(&self.source, header.family, &first.tracks);
            let stitcher = Stitcher::new(&code.program);
            while let Some(Decoded { tracks, mut records, .. }) =
                batch.take_if(|b| code.covers(&b.tracks))
            {
                self.deliver_early(&buffer, &mut records)?;
                kept.push(records);
                for mut track in tracks {
                    if track.ending == Ending::Finished {
                        self.deliver_wave(&mut track, &code, &stitcher)?;
                        decoder.recycle(track);
                    } else {
                        unfinished.push(track);
                    }
                }
                batch = next_batch(&mut decoder);
            }
        }

        let missed_starts = kept.iter().flat_map(|records| &records.missed_starts).rev();
        let occupancy = missed_starts.chain(kept.iter().flat_map(|records| &records.occupancy));
        self.deliver_all::<_, abi::Occupancy>(occupancy)?;
        self.deliver_all::<_, abi::Realtime>(kept.iter().flat_map(|records| &records.realtime))?;
        self.deliver_all::<_, abi::ShaderData>(
            kept.iter().flat_map(|records| &records.shader_data),
        )?;
        self.deliver_all::<_, abi::OtherSimd>(kept.iter().flat_map(|records| &records.other_simd))?;
        let code = ReachableCode::of(&self.source, header.family, &unfinished);
        let stitcher = Stitcher::new(&code.program);
        unfinished.iter_mut().try_for_each(|track| self.deliver_wave(track, &code, &stitcher))?;

        let totals = decoder.totals();
        let found = |code| totals.diagnostics.iter().any(|diagnostic| diagnostic.is(code));
        if found(Code::PacketLoss) || sound_bytes.is_some() {
            self.receiver.deliver(&mut [abi::Info(info::DATA_LOST)])?;
        }
        if let Some(hertz) = totals.realtime_frequency.filter(|_| self.said.insert(Once::Frequency))
        {
            self.receiver.deliver(&mut [abi::Frequency(hertz)])?;
        }
        self.deliver_all::<_, abi::Counters>(kept.iter().flat_map(|records| &records.counters))?;
        Ok(!found(Code::ImpossibleToken))
    }

    /// Takes out of a batch's records those that do not wait for the end of the buffer.
    fn deliver_early(&self, buffer: &Buffer<'_>, records: &mut Records) -> Result<(), Status> {
        // The caller's offsets count the header that ROCm adds on gfx9.
        let header_bytes = buffer.bytes.len() - buffer.hardware_bytes().len();
        let launches = mem::take(&mut records.launches).into_iter();
        let launches = launches.map(|l| Launch { offset: l.offset + header_bytes, ..l });
        deliver_in_order(&self.receiver, launches, mem::take(&mut records.events).into_iter())?;

        self.deliver_unless_usual::<_, abi::Occupancy>(&mut records.missed_starts)?;
        self.deliver_unless_usual::<_, abi::Occupancy>(&mut records.occupancy)?;
        self.deliver_unless_usual::<_, abi::Realtime>(&mut records.realtime)?;
        self.deliver_unless_usual::<_, abi::ShaderData>(&mut records.shader_data)?;
        self.deliver_unless_usual::<_, abi::OtherSimd>(&mut records.other_simd)?;
        self.deliver_unless_usual::<_, abi::Counters>(&mut records.counters)
    }

    /// A list that is filtered out is not kept either.
    fn deliver_unless_usual<T: Copy, R: Record + From<T>>(
        &self,
        records: &mut Vec<T>,
    ) -> Result<(), Status> {
        match self.receiver.filter.delivery(R::TYPE) {
            Delivery::Usual => Ok(()),
            _ => self.deliver_all::<T, R>(mem::take(records).iter()),
        }
    }

    fn deliver_all<'a, T: Copy + 'a, R: Record + From<T>>(
        &self,
        records: impl Iterator<Item = &'a T>,
    ) -> Result<(), Status> {
        let mut records = records.map(|&record| R::from(record)).peekable();
        while records.peek().is_some() {
            self.receiver.deliver(&mut records.by_ref().take(PIECE).collect::<Vec<_>>())?;
        }
        Ok(())
    }

    fn deliver_wave(
        &mut self,
        track: &mut Track,
        code: &ReachableCode,
        stitcher: &Stitcher<'_>,
    ) -> Result<(), Status> {
        let (ids, fit) = stitcher.stitch(track);
        let named_by_marker = track.entry.is_some_and(|entry| entry.code_object != 0);
        let notice = match track.ending {
            Ending::Cut => Some(info::WAVE_INCOMPLETE),
            _ => (fit.failure.is_some() && named_by_marker).then_some(info::STITCH_INCOMPLETE),
        };
        if let Some(notice) = notice.filter(|&notice| self.said.insert(Once::Notice(notice))) {
            self.receiver.deliver(&mut [abi::Info(notice)])?;
        }

        self.states.clear();
        self.states.extend(track.timeline.iter().map(|&segment| abi::State::from(segment)));
        self.instructions.clear();
        self.instructions.extend(track.records.iter().zip(ids).map(|(record, id)| {
            abi::Instruction::new(record, code.pcs[id.map_or(0, |id| id.index() + 1)])
        }));
        self.receiver.deliver(&mut [abi::Wave::new(
            track,
            &mut self.states,
            &mut self.instructions,
        )])
    }
}

/// Singly, and in the order of their tokens.
pub(crate) fn deliver_in_order(
    receiver: &Receiver,
    launches: impl Iterator<Item = Launch>,
    events: impl Iterator<Item = Event>,
) -> Result<(), Status> {
    let mut launches = launches.peekable();
    for event in events {
        while let Some(launch) = launches.next_if(|launch| launch.offset < event.offset) {
            receiver.deliver(&mut [abi::Dispatch::from(launch)])?;
        }
        receiver.deliver(&mut [abi::Event::from(event)])?;
    }
    launches.try_for_each(|launch| receiver.deliver(&mut [abi::Dispatch::from(launch)]))
}
