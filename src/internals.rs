//! The stages one by one, for this repository's own tests and tools. None of this is API.

macro_rules! expose {
    ($($stage:ident)*) => {$(
        pub mod $stage {
            pub use crate::$stage::*;
        }
    )*};
}

expose!(analysis code export input isa model pipeline stitch token wave);

use crate::code::{Function, Source};
use crate::isa::Facts;
use crate::stitch::{Fit, Stitcher};
use crate::token::Buffer;
use crate::wave::{Survey, Track};
use crate::{Family, Instruction, Pc, Program, Trace, Wave};

/// An instruction of which only the text is known.
pub fn instruction(family: Family, address: u64, size: u32, text: &str) -> Instruction {
    let facts = Facts::from_text(family, text);
    Instruction { address, size, facts, text: text.into(), source: Source::default() }
}

/// The program that the waves of `survey` can reach, with functions from `function_at`.
pub fn program(
    family: Family,
    survey: &Survey,
    function_at: impl FnMut(Pc) -> Option<Function>,
) -> Program {
    let entries = survey.entries.iter().filter(|entry| entry.traced > 0).filter_map(|e| e.pc);
    let roots = entries.chain(survey.destinations.iter().copied());
    let roots: Vec<Pc> = roots.map(|pc| survey.from_start.place(pc)).collect();
    program_from(family, &roots, function_at)
}

/// The program that can be reached from `roots`.
pub fn program_from(
    family: Family,
    roots: &[Pc],
    function_at: impl FnMut(Pc) -> Option<Function>,
) -> Program {
    Program::reachable_from(family, roots, function_at)
}

/// Where each instruction of `program` is, in the order of their ids.
pub fn pcs(program: &Program) -> impl Iterator<Item = Pc> {
    program.ids().map(|id| program.pc(id))
}

/// How many bytes of a buffer are sound, if the rest is zeros or garbage.
pub fn sound_bytes(buffer: &Buffer<'_>) -> Option<usize> {
    crate::pipeline::engines::soundness::find_damage(buffer).map(|damage| damage.sound_bytes)
}

/// Stitches one wave.
pub fn stitch(track: Track, stitcher: &Stitcher<'_>) -> Wave {
    Wave::stitch(0, track, stitcher)
}

/// What a wave holds beyond its public face.
pub fn parts(wave: &Wave) -> (&Track, &Fit) {
    (&wave.track, &wave.fit)
}

/// A copy of each engine's bytes.
pub fn buffers(trace: &Trace<'_>) -> Vec<Vec<u8>> {
    trace.engines.iter().map(|engine| engine.buffer().bytes.to_vec()).collect()
}

/// Each instruction's text and size, by its place in its code object and by its GPU address.
pub fn listing<'t>(trace: &'t Trace<'_>) -> impl Iterator<Item = (Pc, &'t str, u32)> {
    let program = trace.program();
    program.ids().flat_map(move |id| {
        let (pc, instruction) = (program.pc(id), &program[id]);
        let start = trace.loads.iter().find_map(|map| map.start_of(pc.code_object));
        let absolute = start.map(|start| Pc { code_object: 0, address: start + pc.address });
        std::iter::once(pc).chain(absolute).map(|pc| (pc, instruction.text(), instruction.size))
    })
}
