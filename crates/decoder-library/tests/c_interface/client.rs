//! A client of the C interface that turns the records into lines of text.

use std::collections::HashMap;
use std::ffi::{c_char, c_void};

use rocprof_trace_decoder::abi::{self, Pc, Record, Status, status};
use rocprof_trace_decoder::*;

#[derive(Default)]
pub struct Client {
    pub buffers: Vec<Vec<u8>>,
    /// The text and size of each instruction.
    pub code: HashMap<Pc, (String, u64)>,
    /// What the record callback answers.
    pub answer: Status,
    pub lines: Vec<String>,
    pub given: usize,
    /// The type and count of each call of the record callback.
    pub calls: Vec<(u32, u64)>,
    pub waves: Vec<Wave>,
    pub events: Vec<abi::Event>,
    pub dispatches: Vec<abi::Dispatch>,
}

/// Its time from its wave's begin, its category and stall, its duration and its PC.
pub type Instruction = (i64, u32, i32, Pc);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wave {
    pub simd_and_slot: [u8; 2],
    pub begin: i64,
    pub end: i64,
    pub instructions: Vec<Instruction>,
    pub states: Vec<(i32, i32)>,
}

impl Client {
    pub fn parse(&mut self) -> Status {
        let user = std::ptr::from_mut(self).cast();
        // SAFETY: the callbacks keep to the interface, and `user` is the client that they expect.
        unsafe { rocprof_trace_decoder_parse_data(Some(data), Some(records), Some(isa), user) }
    }
}

/// A handle, which is destroyed with this.
pub struct Decoder(pub abi::Handle);

impl Decoder {
    pub fn new() -> Self {
        let mut handle = abi::Handle::default();
        assert_eq!(rocprof_trace_decoder_create_handle(Some(&mut handle)), status::SUCCESS);
        Self(handle)
    }

    pub fn load(&self, id: u64, address: u64, size: u64, elf: &[u8]) -> Status {
        let (start, length) = (elf.as_ptr().cast(), elf.len() as u64);
        // SAFETY: they are a slice's.
        unsafe { rocprof_trace_decoder_codeobj_load(self.0, id, address, size, start, length) }
    }

    /// Each request is a type and its flags.
    pub fn filter(&self, requests: &[(u32, u32)]) -> Status {
        let request = |&(record_type, flags)| abi::RecordRequest { size: 16, record_type, flags };
        let requests = Vec::from_iter(requests.iter().map(request));
        let (requests, count) = (requests.as_ptr(), requests.len() as u64);
        let filter = abi::RecordFilter { size: 24, requests, count };
        // SAFETY: the sizes and the count are true.
        unsafe { rocprof_trace_decoder_set_record_filter(self.0, &filter) }
    }

    /// Parses with the handle's own settings.
    pub fn parse(&self, trace: &[u8]) -> (Status, Client) {
        let mut client = Client::default();
        let (start, user) = (trace.as_ptr().cast(), (&raw mut client).cast());
        // SAFETY: as in `Client::parse`.
        let result = unsafe {
            rocprof_trace_decoder_parse(self.0, start, trace.len() as u64, Some(records), user)
        };
        (result, client)
    }

    /// Parses the buffers of `source` with its code, and leaves the handle without callbacks.
    pub fn parse_from(&self, source: &mut Client) -> (Status, Client) {
        let user = std::ptr::from_mut(source).cast();
        // SAFETY: as in `Client::parse`.
        unsafe {
            rocprof_trace_decoder_set_isa_callback(self.0, Some(isa), user);
            rocprof_trace_decoder_set_se_data_callback(self.0, Some(data), user);
            let result = self.parse(&[]);
            rocprof_trace_decoder_set_isa_callback(self.0, None, user);
            rocprof_trace_decoder_set_se_data_callback(self.0, None, user);
            result
        }
    }

    pub fn scan(&self, index: u64, chunk: &[u8]) -> (Status, Client) {
        let mut client = Client::default();
        let (start, user) = (chunk.as_ptr().cast(), (&raw mut client).cast());
        let length = chunk.len() as u64;
        // SAFETY: as in `Client::parse`.
        let result = unsafe {
            rocprof_trace_decoder_quick_scan(self.0, index, start, length, Some(records), user)
        };
        (result, client)
    }

    /// Offers too little room first, and then what the library asks for.
    pub fn cut(&self, index: u64, chunk: &[u8], begin: u64, end: u64) -> Result<Vec<u8>, Status> {
        let (start, length, mut size) = (chunk.as_ptr().cast(), chunk.len() as u64, 1);
        loop {
            let mut piece = vec![0_u8; size as usize];
            let (out, room) = (piece.as_mut_ptr().cast(), Some(&mut size));
            // SAFETY: the lengths are those of `chunk` and `piece`.
            match unsafe {
                rocprof_trace_decoder_build_standalone(
                    self.0, index, start, length, begin, end, out, room,
                )
            } {
                status::SUCCESS if size == piece.len() as u64 => return Ok(piece),
                status::OUT_OF_RESOURCES if piece.len() == 1 => {}
                failure => return Err(failure),
            }
        }
    }
}

impl Drop for Decoder {
    fn drop(&mut self) {
        rocprof_trace_decoder_destroy_handle(self.0);
    }
}

unsafe extern "C" fn data(start: *mut *mut u8, length: *mut u64, user: *mut c_void) -> u64 {
    // SAFETY: the library passes valid pointers, and `user` as `parse` gave it.
    let (client, start, length) =
        unsafe { (&mut *user.cast::<Client>(), &mut *start, &mut *length) };
    let Some(buffer) = client.buffers.get_mut(client.given) else { return 0 };
    client.given += 1;
    (*start, *length) = (buffer.as_mut_ptr(), buffer.len() as u64);
    1
}

unsafe extern "C" fn isa(
    text: *mut c_char,
    size: *mut u64,
    length: *mut u64,
    pc: Pc,
    user: *mut c_void,
) -> Status {
    // SAFETY: as in `data`, and `text` has room for `length` bytes.
    unsafe {
        let Some((line, bytes)) = (*user.cast::<Client>()).code.get(&pc) else {
            return status::ERROR;
        };
        if length.replace(line.len() as u64) < line.len() as u64 {
            return status::OUT_OF_RESOURCES;
        }
        text.copy_from(line.as_ptr().cast(), line.len());
        *size = *bytes;
    }
    status::SUCCESS
}

macro_rules! line {
    ($lines:expr, $name:literal $(, $value:expr)*) => {
        $lines.push([$name.to_string() $(, $value.to_string())*].join(" "))
    };
}

unsafe extern "C" fn records(
    kind: u32,
    items: *mut c_void,
    count: u64,
    user: *mut c_void,
) -> Status {
    fn all<'a, T>(items: *mut impl Sized, count: u64) -> &'a [T] {
        // SAFETY: the library passes `count` records of the type that it names.
        unsafe { std::slice::from_raw_parts(items.cast(), count as usize) }
    }
    // SAFETY: `user` is as `parse` gave it.
    let Client { lines, answer, calls, waves, events, dispatches, .. } =
        unsafe { &mut *user.cast::<Client>() };
    calls.push((kind, count));
    match kind {
        abi::GFXIP => line!(lines, "gfxip", items.addr()),
        abi::Wave::TYPE => all::<abi::Wave>(items, count).iter().for_each(|w| {
            line!(lines, "wave", w.cu, w.simd, w.slot, w.begin, w.end, w.contexts);
            let instructions = all::<abi::Instruction>(w.instructions, w.instruction_count);
            let states = all::<abi::State>(w.states, w.state_count);
            let relative =
                |i: &abi::Instruction| (i.time - w.begin, i.category_and_stall, i.duration, i.pc);
            waves.push(Wave {
                simd_and_slot: [w.simd, w.slot],
                begin: w.begin,
                end: w.end,
                instructions: instructions.iter().map(relative).collect(),
                states: states.iter().map(|s| (s.state, s.cycles)).collect(),
            });
            for i in instructions {
                let (category, stall) = (i.category_and_stall & 255, i.category_and_stall >> 8);
                line!(
                    lines,
                    "inst",
                    i.time,
                    category,
                    stall,
                    i.duration,
                    i.pc.code_object,
                    i.pc.address
                );
            }
            for s in states {
                line!(lines, "state", s.state, s.cycles);
            }
        }),
        abi::Occupancy::TYPE => all::<abi::Occupancy>(items, count).iter().for_each(|o| {
            let start = o.flags & 1;
            line!(
                lines,
                "occupancy",
                o.time,
                o.cu,
                o.simd,
                o.slot,
                start,
                o.pc.code_object,
                o.pc.address
            );
        }),
        abi::Counters::TYPE => all::<abi::Counters>(items, count).iter().for_each(|c| {
            let [first, second, third, fourth] = c.counts;
            line!(lines, "counters", c.time, first, second, third, fourth, c.cu, c.bank);
        }),
        abi::ShaderData::TYPE => all::<abi::ShaderData>(items, count).iter().for_each(|d| {
            line!(lines, "shaderdata", d.time, d.value, d.cu, d.simd, d.slot, d.flags);
        }),
        abi::OtherSimd::TYPE => all::<abi::OtherSimd>(items, count).iter().for_each(|o| {
            line!(lines, "other_simd", o.time, o.cycles, o.wgp, o.category);
        }),
        abi::Realtime::TYPE => all::<abi::Realtime>(items, count).iter().for_each(|r| {
            line!(lines, "realtime", r.time, r.ticks);
        }),
        abi::Info::TYPE => line!(lines, "info", all::<u32>(items, count)[0]),
        abi::Frequency::TYPE => line!(lines, "frequency", all::<u64>(items, count)[0]),
        abi::Event::TYPE => all::<abi::Event>(items, count).iter().for_each(|event| {
            line!(lines, "event", event.event_type);
            events.push(*event);
        }),
        abi::Dispatch::TYPE => all::<abi::Dispatch>(items, count).iter().for_each(|dispatch| {
            line!(lines, "dispatch", dispatch.time);
            dispatches.push(*dispatch);
        }),
        _ => line!(lines, "unknown", kind),
    }
    *answer
}
