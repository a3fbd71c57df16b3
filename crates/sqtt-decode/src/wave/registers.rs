//! The register writes that matter: program addresses, launches, markers and realtime samples.

use super::address_map::AddressMap;
use super::launch::ComputeRegisters;
use super::markers::{Marker, MarkerChannel, join};
use super::realtime::RealtimeChannel;
use super::records::Launch;
use crate::target::{Family, Target};
use crate::token::{Field, Kind, Token};
use crate::units::{Cycle, Pc};

const INITIATOR: u64 = 0x00;
const PROGRAM_LOW: u64 = 0x0c;
const PROGRAM_HIGH: u64 = 0x0d;
pub(super) const USERDATA_2: u64 = 0xc342;
const USERDATA_3: u64 = 0xc343;

/// What a register write completed.
#[derive(Clone, Copy, Debug)]
pub(super) enum Written {
    Marker(Marker),
    /// gfx9's sample of the realtime counter.
    Realtime(u64),
}

#[derive(Clone, Debug)]
pub(super) struct Registers<'a> {
    family: Family,
    pub markers: MarkerChannel,
    /// Tried in order for an address that no live marker covers.
    fallbacks: Vec<&'a AddressMap>,
    /// The program address of each queue, as its low and high half.
    programs: [[u32; 2]; 8],
    has_program: [bool; 8],
    compute: [ComputeRegisters; 8],
    realtime: RealtimeChannel,
}

impl<'a> Registers<'a> {
    /// `high_half` stands for that of a program address until the trace gives it.
    pub fn new(family: Family, high_half: u32, fallbacks: Vec<&'a AddressMap>) -> Self {
        Self {
            family,
            markers: MarkerChannel::default(),
            fallbacks,
            programs: [[0, high_half]; 8],
            has_program: [false; 8],
            compute: [ComputeRegisters::UNWRITTEN; 8],
            realtime: RealtimeChannel::default(),
        }
    }

    /// Applies a REG or REG_CS token.
    pub fn write(&mut self, token: &Token) -> Option<Written> {
        let gfx9 = self.family == Family::Gfx9;
        let queue = self.queue_of(token);
        let (register, value) = (token.get(Field::Register), token.get(Field::Value) as u32);

        if token.kind() == Kind::RegCs || token.is(Field::Compute) {
            if let PROGRAM_LOW | PROGRAM_HIGH = register {
                self.programs[queue][(register - PROGRAM_LOW) as usize] = value;
                self.has_program[queue] |= register == PROGRAM_LOW;
            }
            self.compute[queue].write(register, value);
            if self.family != Family::Gfx10 {
                return None;
            }
        }
        match register {
            _ if gfx9 && !token.is(Field::Write) => None,
            USERDATA_2 => self.markers.write(queue, value).map(Written::Marker),
            USERDATA_3 if gfx9 && self.markers.enabled => {
                self.realtime.write(value).map(Written::Realtime)
            }
            _ => None,
        }
    }

    /// Where a wave or dispatch of the token's queue starts.
    pub fn entry(&self, token: &Token) -> Option<Pc> {
        let queue = self.queue_of(token);
        self.place(program_address(self.programs[queue])).filter(|_| self.has_program[queue])
    }

    /// The launch that a token starts, if [`Token::starts_dispatch`].
    pub fn launch(&self, target: &Target, time: Cycle, token: &Token) -> Launch {
        let (queue, initiator) = (self.queue_of(token), token.get(Field::Value) as u32);
        Launch {
            time,
            me: if self.family == Family::Gfx9 { queue as u8 >> 2 } else { token.byte(Field::Me) },
            pipe: token.byte(Field::Pipe),
            entry: self.entry(token),
            offset: token.offset(),
            ..self.compute[queue].resources(target, initiator)
        }
    }

    fn queue_of(&self, token: &Token) -> usize {
        // gfx9's register tokens give the micro engine's low bit inverted.
        let inverted = self.family == Family::Gfx9 && token.has(Field::Register);
        let me = (token.byte(Field::Me) & 1) ^ u8::from(inverted);
        usize::from(me << 2 | token.byte(Field::Pipe))
    }

    /// An address as a PC. Address 0 means that there is none.
    pub fn place(&self, address: u64) -> Option<Pc> {
        (address != 0).then(|| self.place_pc(Pc { code_object: 0, address }))
    }

    pub fn place_pc(&self, pc: Pc) -> Pc {
        AddressMap::place_by_first(&self.fallbacks, self.markers.live.place(pc))
    }
}

/// The address that a low and a high program register give.
pub(super) fn program_address(halves: [u32; 2]) -> u64 {
    join(halves) << 8 & ((1 << 48) - 1)
}

impl Token {
    /// Whether the token writes the initiator that starts a dispatch.
    pub(super) fn starts_dispatch(&self) -> bool {
        let is_initiator = match self.kind() {
            Kind::RegInit => self.get(Field::Type) == 2,
            Kind::RegCs => self.get(Field::Register) == INITIATOR,
            _ => false,
        };
        is_initiator && self.get(Field::Value) & 1 == 1
    }
}
