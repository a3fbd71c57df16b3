//! What this repository's tests and tools need beyond the API. It may change in any release.

pub use crate::input::take_bus_errors_first;
pub use crate::input::{Blob, CodeFile, CodeFormat, CodeInput, Llvm, LlvmDisassembler, given_code};
use crate::pipeline::Trace;

use crate::units::Pc;

/// A copy of each engine's bytes.
pub fn buffers(trace: &Trace<'_>) -> Vec<Vec<u8>> {
    trace
        .raw()
        .iter()
        .flat_map(|raw| &raw.engines)
        .map(|engine| engine.buffer().bytes.to_vec())
        .collect()
}

/// Each instruction's text and size, by its place in its code object and by its GPU address.
pub fn listing<'t>(trace: &'t Trace<'_>) -> impl Iterator<Item = (Pc, &'t str, u32)> {
    let program = trace.program();
    program.ids().flat_map(move |id| {
        let (pc, instruction) = (program.pc(id), &program[id]);
        let start = trace
            .raw()
            .and_then(|raw| raw.loads.iter().find_map(|map| map.start_of(pc.code_object)));
        let absolute = start.map(|start| Pc { code_object: 0, address: start + pc.address });
        std::iter::once(pc).chain(absolute).map(|pc| (pc, instruction.text(), instruction.size))
    })
}
