//! Finding the launches and flushes of a trace that arrives in chunks, without making waves.

use std::collections::BTreeMap;

use super::gfx9::PhaseFollower;
use super::location::TracedUnit;
use super::markers::Marker;
use super::records::{Event, Launch};
use super::registers::{Registers, Written};
use super::{gfx9, rdna};
use crate::diagnostic::{Code, Diagnostic};
use crate::target::{Family, Target};
use crate::token::{
    Buffer, Clock, ClockReading, Field, Framing, Header, Kind, Token, TokenFilter, Visitor, Wanted,
};
use crate::units::Cycle;

pub(super) const HEADER_BYTES: usize = 8;
/// A launch reads no later compute register. Register 0 starts the launch, and keeps nothing.
const LAST_LAUNCH_REGISTER: u64 = 0x2d;

/// What a trace has set up when one of its chunks begins. A chunk is a whole number of tokens.
#[derive(Clone)]
pub struct QuickScan {
    pub(super) header_bytes: [u8; HEADER_BYTES],
    /// How to read the chunk.
    pub(super) header: Header,
    target: &'static Target,
    pub(super) is_first: bool,
    clock: ClockReading,
    /// gfx9: the time of a reset whose TIMESTAMP has not come yet.
    open_reset: Option<Cycle>,
    pub(super) registers: Registers<'static>,
    /// The latest value of each register that launches read, by the token's micro engine, pipe and
    /// register.
    pub(super) compute_writes: BTreeMap<[u8; 3], u32>,
    pub(super) counter_interval: Option<u32>,
    /// Only gfx9 has a phase.
    pub(super) phase: Option<PhaseFollower>,
    /// gfx1250: the slots that issued VALU instructions last, newest first.
    pub(super) recent_slots: [Option<u8>; 5],
}

/// What a chunk holds. Offsets count from the start of the chunk, header included.
#[derive(Debug, Default)]
pub struct Scanned {
    /// Kernel launches.
    pub launches: Vec<Launch>,
    /// The flushes and timestamps of compute queues.
    pub events: Vec<Event>,
    /// Whether an impossible token hid the rest of the chunk.
    pub is_damaged: bool,
}

impl QuickScan {
    /// The state before `first_chunk`, which may be no more than the header.
    pub fn before(first_chunk: &[u8]) -> Result<Self, Diagnostic> {
        let header = match first_chunk.len() {
            // A header that no token follows is otherwise refused as an empty trace.
            HEADER_BYTES => Header::read(&[first_chunk, &[0; 2]].concat(), Framing::Header, true),
            _ => Header::read(first_chunk, Framing::Header, false),
        }?;
        let unit = TracedUnit::at_start_of(&Buffer { header, bytes: first_chunk });
        Ok(Self {
            header_bytes: first_chunk.first_chunk().copied().unwrap_or_default(),
            header,
            target: Target::of(header.family, header.like_gpu),
            is_first: true,
            clock: ClockReading::default(),
            open_reset: None,
            registers: Registers::new(header.family, 0, Vec::new()),
            compute_writes: BTreeMap::new(),
            counter_interval: None,
            phase: (header.family == Family::Gfx9).then(|| PhaseFollower::new(unit)),
            recent_slots: [None; 5],
        })
    }

    /// The next chunk as a stream of tokens.
    pub fn buffer<'a>(&self, chunk: &'a [u8]) -> Buffer<'a> {
        Buffer { header: self.header, bytes: chunk }
    }

    /// Reads the next chunk, and becomes the state before the chunk after it.
    pub fn scan(&mut self, chunk: &[u8]) -> Scanned {
        let (clock, scanned) = self.read_up_to(self.clock_at_start(chunk), usize::MAX);
        if self.is_first && self.header.family == Family::Gfx9 {
            // Later chunks are bare tokens.
            let bare = Framing::Gfx9 { target_cu: self.header.target_cu };
            self.header = Header::read(&self.header_bytes, bare, true).unwrap_or(self.header);
        }
        (self.is_first, self.clock) = (false, clock.reading());
        scanned
    }

    pub(super) fn clock_at_start<'a>(&self, chunk: &'a [u8]) -> Clock<'a> {
        let mut clock = Clock::new(self.buffer(chunk).tokens());
        clock.set(self.clock);
        self.open_reset.into_iter().for_each(|time| clock.finish_reset(time));
        clock
    }

    /// Applies the tokens that start before the byte `end`, and moves the clock past them.
    pub(super) fn read_up_to<'a>(&mut self, clock: Clock<'a>, end: usize) -> (Clock<'a>, Scanned) {
        // Without its phase, gfx9 needs only register writes. Later families have EVENT tokens.
        let needs_little = self.header.family == Family::Gfx9 && self.phase.is_none();
        let wanted = if needs_little { Wanted::Addresses } else { Wanted::Records };
        let mut tokens = TokenFilter::new(clock.reader.clone(), wanted);
        tokens.clock = clock;
        let mut reader = ChunkReader { state: self, scanned: Scanned::default() };

        /// More than a filter reads at once.
        const BLOCK_BYTES: usize = 128 << 10;
        while tokens.clock.reader.offset() + BLOCK_BYTES < end && tokens.visit_block(&mut reader) {
            reader.state.phase.iter_mut().for_each(PhaseFollower::forget_old_records);
        }
        let mut clock = tokens.clock;
        while clock.reader.offset() < end
            && let Some((time, token)) = clock.next()
        {
            match token.kind().is_instruction() {
                true => reader.instruction(time, token),
                false => reader.other(time, &token),
            }
        }
        reader.state.phase.iter_mut().for_each(PhaseFollower::forget_old_records);
        let is_damaged = clock.reader.diagnostics().iter().any(|d| d.is(Code::ImpossibleToken));
        (clock, Scanned { is_damaged, ..reader.scanned })
    }

    fn write(&mut self, token: &Token) {
        let is_compute = token.kind() == Kind::RegCs || token.is(Field::Compute);
        if is_compute && (1..=LAST_LAUNCH_REGISTER).contains(&token.get(Field::Register)) {
            let [me, pipe, register] =
                [Field::Me, Field::Pipe, Field::Register].map(|f| token.byte(f));
            self.compute_writes.insert([me & 1, pipe, register], token.get(Field::Value) as u32);
        }
        if let Some(Written::Marker(Marker::CounterInterval(cycles))) = self.registers.write(token)
        {
            self.counter_interval = Some(cycles);
        }
    }

    fn note_recent_slot(&mut self, token: &Token) {
        let slots = &mut self.recent_slots;
        let position = match token.kind() {
            Kind::Valu => usize::from(token.byte(Field::Recent) + token.byte(Field::Older)),
            Kind::Inst if (10..=14).contains(&token.byte(Field::Opcode)) => {
                let slot = Some(token.byte(Field::Slot));
                let position = slots.iter().position(|&s| s == slot).unwrap_or(slots.len() - 1);
                slots[position] = slot;
                position
            }
            _ => return,
        };
        slots[..=position].rotate_right(1);
    }
}

struct ChunkReader<'s> {
    state: &'s mut QuickScan,
    scanned: Scanned,
}

impl Visitor for ChunkReader<'_> {
    #[inline(always)]
    fn instruction(&mut self, time: Cycle, token: Token) {
        if let Some(phase) = &mut self.state.phase {
            phase.instruction(time, token);
        } else if self.state.header.family == Family::Gfx1250 {
            self.state.note_recent_slot(&token);
        }
    }

    fn other(&mut self, time: Cycle, token: &Token) {
        let Self { state, scanned } = self;
        state.phase.iter_mut().for_each(|phase| phase.other(time, token));
        match token.kind() {
            _ if token.starts_dispatch() => {
                let mut launch = state.registers.launch(state.target, time, token);
                launch.forget_impossible_sizes(state.target);
                scanned.launches.push(launch);
            }
            Kind::Reg | Kind::RegCs => {
                state.write(token);
                scanned.events.extend(gfx9::events::partial_flush(time, token));
            }
            Kind::Misc if token.is_reset() => state.open_reset = Some(time),
            Kind::Timestamp => state.open_reset = None,
            Kind::Event => scanned.events.extend(rdna::events::pipe_event(time, token)),
            _ => {}
        }
    }
}
