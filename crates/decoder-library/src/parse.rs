//! One call of `parse_data`: each buffer's records, in the order that AMD's library has.

use std::collections::{BTreeSet, HashSet};

use sqtt_decode::Threads;
use sqtt_decode::code::{Function, Instruction, Program};
use sqtt_decode::diagnostic::{Code, Severity};
use sqtt_decode::stitch::Stitcher;
use sqtt_decode::target::Family;
use sqtt_decode::token::{Buffer, Framing, Header, find_damage};
use sqtt_decode::units::Pc;
use sqtt_decode::wave::{Decoded, Decoder, Ending, Prescan, Records, Track};

use crate::abi::{self, Record, Status, info, status};
use crate::client::Client;

/// Records other than waves are converted and delivered this many at a time.
const PIECE: usize = 4096;

/// A buffer that is no trace fails the call, but the buffers after it are still decoded.
pub(crate) fn parse(client: &Client) -> Status {
    let mut call =
        Call { client, said: HashSet::new(), states: Vec::new(), instructions: Vec::new() };
    let mut worst = status::SUCCESS;
    while let Some(result) = client.with_next_buffer(|bytes| call.buffer(bytes)) {
        match result {
            Ok(true) => {}
            Ok(false) => worst = status::INVALID_SHADER_DATA,
            Err(refusal) => return refusal,
        }
    }
    worst
}

/// What is delivered at most once in a call.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Once {
    Gfxip,
    Frequency,
    Notice(u32),
}

struct Call<'c> {
    client: &'c Client,
    said: HashSet<Once>,
    /// The arrays of the wave being delivered.
    states: Vec<abi::State>,
    instructions: Vec<abi::Instruction>,
}

/// The code that some waves can reach, as the caller has described it.
struct CallerCode {
    /// By instruction id, after an entry for "none".
    pcs: Vec<abi::Pc>,
    program: Program,
    roots: BTreeSet<Pc>,
}

impl Call<'_> {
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
            self.client.deliver_gfxip(header.family.gfxip())?;
        }
        let buffer = Buffer { header, bytes };
        let prescan = Prescan::of(&buffer);
        let mut decoder = Decoder::new(&buffer, &prescan, &[]).in_small_batches();
        let (mut kept, mut unfinished) = (Vec::new(), Vec::new());

        let mut batch = decoder.next();
        while let Some(first) = &batch {
            let code = CallerCode::of(self.client, header.family, &first.tracks);
            let stitcher = Stitcher::new(&code.program);
            while let Some(Decoded { tracks, mut records, .. }) =
                batch.take_if(|b| code.covers(&b.tracks))
            {
                // AMD's decoder 0.1.6 reports no launch on gfx9.
                if header.family == Family::Gfx9 {
                    records.launches.clear();
                }
                self.deliver_events(&mut records)?;
                kept.push(records);
                for mut track in tracks {
                    if track.ending == Ending::Finished {
                        self.deliver_wave(&mut track, &code, &stitcher)?;
                        decoder.recycle(track);
                    } else {
                        unfinished.push(track);
                    }
                }
                batch = decoder.next();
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
        let code = CallerCode::of(self.client, header.family, &unfinished);
        let stitcher = Stitcher::new(&code.program);
        unfinished.iter_mut().try_for_each(|track| self.deliver_wave(track, &code, &stitcher))?;

        let totals = decoder.totals();
        let found = |code| totals.diagnostics.iter().any(|diagnostic| diagnostic.is(code));
        if found(Code::PacketLoss) || sound_bytes.is_some() {
            self.client.deliver(&mut [abi::Info(info::DATA_LOST)])?;
        }
        if let Some(hertz) = totals.realtime_frequency.filter(|_| self.said.insert(Once::Frequency))
        {
            self.client.deliver(&mut [abi::Frequency(hertz)])?;
        }
        self.deliver_all::<_, abi::Counters>(kept.iter().flat_map(|records| &records.counters))?;
        Ok(!found(Code::ImpossibleToken))
    }

    /// Singly, and in the order of their tokens.
    fn deliver_events(&self, records: &mut Records) -> Result<(), Status> {
        let mut launches = std::mem::take(&mut records.launches).into_iter().peekable();
        for event in std::mem::take(&mut records.events) {
            while let Some(launch) = launches.next_if(|launch| launch.offset < event.offset) {
                self.client.deliver(&mut [abi::Dispatch::from(launch)])?;
            }
            self.client.deliver(&mut [abi::Event::from(event)])?;
        }
        launches.try_for_each(|launch| self.client.deliver(&mut [abi::Dispatch::from(launch)]))
    }

    fn deliver_all<'a, T: Copy + 'a, R: Record + From<T>>(
        &self,
        records: impl Iterator<Item = &'a T>,
    ) -> Result<(), Status> {
        let mut records = records.map(|&record| R::from(record)).peekable();
        while records.peek().is_some() {
            self.client.deliver(&mut records.by_ref().take(PIECE).collect::<Vec<_>>())?;
        }
        Ok(())
    }

    fn deliver_wave(
        &mut self,
        track: &mut Track,
        code: &CallerCode,
        stitcher: &Stitcher<'_>,
    ) -> Result<(), Status> {
        let (ids, fit) = stitcher.stitch(track);
        let named_by_marker = track.entry.is_some_and(|entry| entry.code_object != 0);
        let notice = match track.ending {
            Ending::Cut => Some(info::WAVE_INCOMPLETE),
            _ => (fit.failure.is_some() && named_by_marker).then_some(info::STITCH_INCOMPLETE),
        };
        if let Some(notice) = notice.filter(|&notice| self.said.insert(Once::Notice(notice))) {
            self.client.deliver(&mut [abi::Info(notice)])?;
        }

        self.states.clear();
        self.states.extend(track.timeline.iter().map(|&segment| abi::State::from(segment)));
        self.instructions.clear();
        self.instructions.extend(track.records.iter().zip(ids).map(|(record, id)| {
            abi::Instruction::new(record, code.pcs[id.map_or(0, |id| id.index() + 1)])
        }));
        self.client.deliver(&mut [abi::Wave::new(track, &mut self.states, &mut self.instructions)])
    }
}

/// Only waves that executed something count, since a caller may know no other code.
fn anchors(tracks: &[Track]) -> impl Iterator<Item = Pc> {
    let executed = tracks.iter().filter(|track| !track.records.is_empty());
    executed.flat_map(|track| &track.anchors).filter_map(|anchor| anchor.pc)
}

impl CallerCode {
    fn of(client: &Client, family: Family, tracks: &[Track]) -> Self {
        let roots: BTreeSet<_> = anchors(tracks).collect();
        let sorted = Vec::from_iter(roots.iter().copied());
        // The caller knows no function bounds, so each instruction stands for a function.
        let program = Program::reachable_from(family, &sorted, |pc| {
            let (text, size) = client.instruction(Some(pc).into())?;
            // Some callers give `s_endpgm` the size 0.
            let size = u32::try_from(size).ok()?.max(4);
            let instruction = Instruction::from_text(family, pc.address, size, &text);
            Some(Function { instructions: vec![instruction], ..Function::default() })
        });
        let pcs = std::iter::once(None).chain(program.ids().map(|id| Some(program.pc(id))));
        Self { pcs: pcs.map(Into::into).collect(), program, roots }
    }

    fn covers(&self, tracks: &[Track]) -> bool {
        anchors(tracks).all(|pc| self.roots.contains(&pc) || self.program.find(pc).is_some())
    }
}
