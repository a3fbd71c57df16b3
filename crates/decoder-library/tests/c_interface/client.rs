//! A client of the C interface that turns the records into lines of text.

use std::collections::HashMap;
use std::ffi::{c_char, c_void};

use rocprof_trace_decoder::abi::{self, Pc, Record, Status, status};
use rocprof_trace_decoder::rocprof_trace_decoder_parse_data;

#[derive(Default)]
pub struct Client {
    pub buffers: Vec<Vec<u8>>,
    /// The text and size of each instruction.
    pub code: HashMap<Pc, (String, u64)>,
    /// What the record callback answers.
    pub answer: Status,
    pub lines: Vec<String>,
    pub given: usize,
}

impl Client {
    pub fn parse(&mut self) -> Status {
        let user = std::ptr::from_mut(self).cast();
        // SAFETY: the callbacks keep to the interface, and `user` is the client that they expect.
        unsafe { rocprof_trace_decoder_parse_data(Some(data), Some(records), Some(isa), user) }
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
    let Client { lines, answer, .. } = unsafe { &mut *user.cast::<Client>() };
    match kind {
        abi::GFXIP => line!(lines, "gfxip", items.addr()),
        abi::Wave::TYPE => all::<abi::Wave>(items, count).iter().for_each(|w| {
            line!(lines, "wave", w.cu, w.simd, w.slot, w.begin, w.end, w.contexts);
            for i in all::<abi::Instruction>(w.instructions, w.instruction_count) {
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
            for s in all::<abi::State>(w.states, w.state_count) {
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
        abi::Event::TYPE => line!(lines, "event", all::<abi::Event>(items, count)[0].event_type),
        abi::Dispatch::TYPE => line!(lines, "dispatch", all::<abi::Dispatch>(items, count)[0].time),
        _ => line!(lines, "unknown", kind),
    }
    *answer
}
