//! The callback that is given each engine's trace, in whichever shape the SDK calls it.
//!
//! | Shape | ROCm | Arguments |
//! |---|---|---|
//! | A | 7.0 to 7.2 | agent, engine, data, length, user |
//! | B | 7.13, 7.14 | agent, engine, data, length, flags, user |
//! | C | 10.0 | a struct by value, and so on the stack; user |
//!
//! The SDK's version does not tell them apart. So every `user` value bears a tag, and the register
//! in which that turns up names the shape.

use std::arch::naked_asm;
use std::ffi::c_void;

use crate::abi::{self, ShaderData};
use crate::protocol::{Event, TraceSource};
use crate::records::Handle;
use crate::{problem, while_recording};

/// No address, length, flags or agent has these top 16 bits.
const TAG: u64 = 0x5177 << 48;
const DISPATCH_BITS: u64 = (1 << 48) - 1;
/// The GPU's buffer or the CPU's.
const BUFFER_FULL: u32 = 0b110;
const MOST_ENGINES: u64 = 64;
const MOST_BYTES: usize = 16 << 30;

pub fn tagged(dispatch_id: u64) -> u64 {
    TAG | dispatch_id & DISPATCH_BITS
}

/// All the places where the System V convention can have put an argument.
#[repr(C)]
struct Arguments {
    registers: [u64; 6],
    stack: *const c_void,
}

/// Saves the arguments before any compiled code can take a view on which of them exist.
#[unsafe(naked)]
pub unsafe extern "C" fn entry() {
    // Seven words after the return address leave the stack aligned for a call.
    naked_asm!(
        "endbr64",
        "lea rax, [rsp + 8]",
        "push rax",
        "push r9",
        "push r8",
        "push rcx",
        "push rdx",
        "push rsi",
        "push rdi",
        "mov rdi, rsp",
        "call {receive}",
        "add rsp, 56",
        "ret",
        receive = sym receive,
    )
}

impl Arguments {
    /// Each test reads a register that every shape after it defines, so a tag left over from an
    /// earlier call cannot mislead.
    ///
    /// # Safety
    ///
    /// If the first register bears the tag, the stack must hold a [`ShaderData`].
    unsafe fn interpret(&self) -> Option<(ShaderData, u64)> {
        let is_user = |register: u64| register & !DISPATCH_BITS == TAG;
        let [first, engine, data, length, fifth, sixth] = self.registers;
        let in_registers = |flags| ShaderData {
            size: 0,
            data: data as *const u8,
            data_size: length as usize,
            shader_engine_id: engine,
            _chunk: 0,
            read_offset: 0,
            agent: Handle { handle: first },
            flags,
        };
        let (data, user) = match () {
            // SAFETY: as the caller promises.
            () if is_user(first) => (unsafe { abi::read_sized(self.stack) }, first),
            () if is_user(fifth) => (in_registers(0), fifth),
            () if is_user(sixth) => (in_registers(fifth as u32), sixth),
            () => return None,
        };
        let is_plausible = data.shader_engine_id < MOST_ENGINES
            && (data.read_offset..MOST_BYTES).contains(&data.data_size);
        is_plausible.then_some((data, user & DISPATCH_BITS))
    }
}

unsafe extern "C" fn receive(arguments: &Arguments) {
    while_recording(|tool, recording| {
        // SAFETY: only shape C passes the tag first.
        let known = unsafe { arguments.interpret() };
        let gpu = known.and_then(|(data, _)| recording.gpu(data.agent));
        let Some(((data, dispatch_id), gpu)) = known.zip(gpu) else {
            return Err(problem(
                "this rocprofiler-sdk hands over traces in a way that sqtt does not know; use a \
                 newer sqtt, or capture with rocprofv3 --att",
            ));
        };
        let (engine, is_full) = (data.shader_engine_id as u32, data.flags & BUFFER_FULL != 0);
        let source = TraceSource { agent: data.agent, engine, dispatch_id, is_full };
        // SAFETY: the SDK keeps the bytes until the callback returns.
        let bytes = unsafe { abi::items(data.data, data.data_size) };
        let bytes = bytes.get(data.read_offset..).unwrap_or_default().into();
        tool.link.send(&Event::Trace { source, bytes });
        gpu.pending.note_delivery(dispatch_id);
        Ok(())
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leftover_tags_do_not_mislead() {
        let (user, leftover) = (tagged(9), tagged(1));
        let stack: [u64; 8] = [64, 0x1000, 32, 3, 0, 0, 7, 2];
        for (registers, expected) in [
            ([7, 3, 0x1000, 32, user, leftover], Some(0)),
            ([7, 3, 0x1000, 32, 2, user], Some(2)),
            ([user, leftover, leftover, leftover, leftover, leftover], Some(2)),
            ([0x7000, user, 0, 0, 0, 0], None),
            ([0x7000, user, 0, 0, leftover, 0], None),
        ] {
            let arguments = Arguments { registers, stack: stack.as_ptr().cast() };
            // SAFETY: the stack holds the struct.
            let found = unsafe { arguments.interpret() }.map(|(data, dispatch)| {
                let place = (data.agent.handle, data.shader_engine_id, dispatch);
                assert_eq!((place, data.data as u64, data.data_size), ((7, 3, 9), 0x1000, 32));
                data.flags
            });
            assert_eq!(found, expected, "{registers:x?}");
        }
    }
}
