//! ROCm's marker channel: packets that the profiler writes to a user data register.

use std::collections::{HashMap, VecDeque};

use super::address_map::{AddressMap, Load};

/// The bytes 0, `R`, `O`, `C`. Other software writes to the register too, so nothing counts before.
const SIGNATURE: u32 = 0x434f_5200;

const CODE_OBJECT_OPCODE: u32 = 4;
const CLOCK_OPCODE: u32 = 6;

/// The packet heads of a complete load, without and with a 64-bit id.
const LOAD_SEQUENCES: [&[u32]; 2] =
    [&[0x204, 0x304, 0x104, 0x404, 0x4], &[0x204, 0x304, 0x104, 0x404, 0x504, 0x604, 0x4]];

/// What a write to the channel completed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Marker {
    Load(u64),
    Unload(u64),
    CounterInterval(u32),
}

/// Low and high halves of a code object's fields. They are never cleared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Staged {
    address: [u32; 2],
    size: [u32; 2],
    id: [u32; 2],
}

impl Staged {
    /// The heads and payloads that stage these values.
    fn packets(self) -> impl Iterator<Item = u32> {
        let payloads = [self.address, self.size, self.id].into_iter().flatten();
        LOAD_SEQUENCES[1].iter().zip(payloads).flat_map(|(&head, payload)| [head, payload])
    }
}

pub(super) fn join([low, high]: [u32; 2]) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

#[derive(Clone, Debug, Default)]
pub(super) struct MarkerChannel {
    pub enabled: bool,
    /// A load was accepted although the signature is missing.
    pub repaired: bool,
    /// The realtime counter's frequency in Hz, or 0.
    pub frequency: u64,
    /// What is loaded now.
    pub live: AddressMap,
    /// What was loaded before the trace began.
    pub from_start: AddressMap,
    load_addresses: HashMap<u64, u64>,
    staged: [Staged; 8],
    /// The subtype whose payload the next write is.
    due: Option<u32>,
    /// The latest writes while the channel is not enabled.
    unsigned: VecDeque<u32>,
}

impl MarkerChannel {
    pub fn write(&mut self, queue: usize, value: u32) -> Option<Marker> {
        if !self.enabled {
            self.enabled = value == SIGNATURE;
            return self.write_unsigned(queue, value);
        }
        if let Some(subtype) = self.due.take() {
            return self.payload(queue, subtype, value);
        }
        match (value & 0xff, value >> 8 & 0xf, value >> 12) {
            (CODE_OBJECT_OPCODE, subtype, 0) if subtype != 7 => self.due = Some(subtype),
            (CLOCK_OPCODE, 0, kilohertz) => self.frequency = u64::from(kilohertz) * 1000,
            (CLOCK_OPCODE, 1, cycles) => return Some(Marker::CounterInterval(cycles)),
            _ => {}
        }
        None
    }

    /// The writes that bring a fresh channel to this state, after they have loaded `others`. Each
    /// is a queue and a value.
    pub fn restoring_writes(&self, others: &[Load], interval: Option<u32>) -> Vec<(usize, u32)> {
        let mut values = Vec::new();
        if self.enabled {
            values.extend([SIGNATURE, ((self.frequency / 1000) as u32) << 12 | CLOCK_OPCODE]);
            values.extend(interval.map(|cycles| cycles << 12 | 1 << 8 | CLOCK_OPCODE));
        }
        for Load { id, address, size } in others.iter().copied().chain(self.live.loads()) {
            const FROM_START: u32 = 2;
            let [address, size, id] = [address, size, id].map(|v| [v as u32, (v >> 32) as u32]);
            values.extend(Staged { address, size, id }.packets());
            values.extend([CODE_OBJECT_OPCODE, FROM_START]);
        }
        // The rest is a load that is under way.
        if !self.enabled {
            return values.iter().chain(&self.unsigned).map(|&value| (0, value)).collect();
        }
        let mut writes = Vec::from_iter(values.into_iter().map(|value| (0, value)));
        for (queue, staged) in self.staged.iter().enumerate().filter(|s| *s.1 != Staged::default())
        {
            writes.extend(staged.packets().map(|value| (queue, value)));
        }
        writes.extend(self.due.map(|subtype| (0, subtype << 8 | CODE_OBJECT_OPCODE)));
        writes
    }

    /// Some ROCm releases leave the signature out on most engines. A whole load in the producer's
    /// order is too long to be chance, so it is accepted anyway.
    fn write_unsigned(&mut self, queue: usize, value: u32) -> Option<Marker> {
        if self.unsigned.len() == 2 * LOAD_SEQUENCES[1].len() {
            self.unsigned.pop_front();
        }
        self.unsigned.push_back(value);
        let writes = &*self.unsigned.make_contiguous();
        let packets = LOAD_SEQUENCES.iter().find_map(|heads| {
            let packets = &writes[writes.len().checked_sub(2 * heads.len())?..];
            (value & 1 == 0 && packets.iter().step_by(2).eq(*heads)).then(|| packets.to_vec())
        })?;
        self.repaired = true;
        packets.chunks(2).fold(None, |_, packet| self.payload(queue, packet[0] >> 8, packet[1]))
    }

    fn payload(&mut self, queue: usize, subtype: u32, value: u32) -> Option<Marker> {
        let staged = &mut self.staged[queue];
        match subtype {
            0 => return self.commit(queue, value),
            1 => staged.size[0] = value,
            2 => staged.address[0] = value,
            3 => staged.address[1] = value,
            4 => staged.size[1] = value,
            5 => staged.id[0] = value,
            6 => staged.id[1] = value,
            _ => {}
        }
        None
    }

    fn commit(&mut self, queue: usize, value: u32) -> Option<Marker> {
        let Staged { address, size, id } = self.staged[queue];
        let (unload, from_start, short_id) = (value & 1 != 0, value & 2 != 0, value >> 2);
        let id = if short_id == 0 { join(id) } else { short_id.into() };
        if unload {
            self.live.remove_holding(self.load_addresses.remove(&id)?);
            return Some(Marker::Unload(id));
        }
        if self.load_addresses.contains_key(&id) {
            return None;
        }
        // rocprofv2 sends the low half of the size as its high half too.
        let size = if size[0] == size[1] { size[0].into() } else { join(size) };
        self.load_addresses.insert(id, join(address));
        self.live.insert(id, join(address), size);
        if from_start {
            self.from_start.insert(id, join(address), size);
        }
        Some(Marker::Load(id))
    }
}
