//! tinygrad's `profile.pkl`: a list of events, of which three kinds matter.

use std::collections::{BTreeMap, HashMap};

use super::elf::Image;
use super::pickle::{Fields, Pickle};
use super::{
    Blob, Bytes, DispatchInput, Framing, Load, ProcessInput, Profiler, StreamInput, names, role,
    unreadable,
};
use crate::diagnostic::Diagnostic;
use crate::lean::Order;
use crate::limits::{CONTAINER_ENTRIES, NAME_BYTES, SHADER_ENGINES};
use crate::target::Gpu;

const GFX9_HEADER_BYTES: usize = 8;

/// How a trace names its program. Older releases use the name, and the oldest nothing.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key<'a> {
    Tag(u64),
    Name(&'a [u8]),
}

/// A program's name, and where it was loaded.
type Program<'a> = (&'a [u8], Option<Load>);

struct Profile<'a> {
    file: &'a Blob,
    bytes: &'a Bytes,
    process: ProcessInput,
    /// The latest program of each GPU and key. Memory and names are reused as programs are freed.
    programs: HashMap<(u64, Key<'a>), Program<'a>>,
    /// By GPU and launch number.
    dispatches: BTreeMap<(u64, u64), DispatchInput>,
}

pub(super) fn read(
    file: &Blob,
    bytes: &Bytes,
    diagnostics: &mut Vec<Diagnostic>,
) -> (ProcessInput, Vec<DispatchInput>) {
    let pickle = Pickle::read(bytes);
    if let Some((damage, offset)) = pickle.damage {
        let message = format!("{damage}, so later events are lost. Copy it again, or profile less");
        diagnostics.push(unreadable(file, message).at(offset));
    }
    let (programs, dispatches) = Default::default();
    let mut profile =
        Profile { file, bytes, process: ProcessInput::default(), programs, dispatches };

    // A device is described when it shuts down, which is after its programs.
    let events =
        || pickle.objects().filter_map(|(class, event)| Some((class, gpu_index(event)?, event)));
    for (_, agent, event) in events() {
        let version = event.dictionary("props").and_then(|p| p.number("gfx_target_version"));
        profile.process.gpus.extend(version.and_then(Gpu::from_target_version).map(|g| (agent, g)));
    }
    let mut unusable = false;
    let wanted =
        events().filter(|event| matches!(event.0, b"ProfileProgramEvent" | b"ProfileSQTTEvent"));
    for (count, (class, agent, event)) in wanted.enumerate() {
        if count == CONTAINER_ENTRIES {
            let message =
                format!("only its first {count} traces and programs are read; profile less");
            diagnostics.push(unreadable(file, message));
            break;
        }
        match class {
            b"ProfileProgramEvent" => profile.add_program(agent, event),
            _ => unusable |= profile.add_trace(agent, event).is_none(),
        }
    }
    if unusable {
        let message = "some traces lack their data or engine, or come twice, and are left out";
        diagnostics.push(unreadable(file, message));
    }
    let mut dispatches: Vec<_> = profile.dispatches.into_values().collect();
    dispatches
        .iter_mut()
        .for_each(|dispatch| dispatch.streams.order_by_key(|stream| stream.engine));
    (profile.process, dispatches)
}

/// GPUs are `AMD`, `AMD:1` and so on. Other names are other vendors' devices, or copy queues.
fn gpu_index(event: Fields<'_, '_>) -> Option<u64> {
    match event.text("device")?.strip_prefix(b"AMD")? {
        [] => Some(0),
        [b':', number @ ..] if number.len() < 4 => str::from_utf8(number).ok()?.parse().ok(),
        _ => None,
    }
}

/// A name without its terminal colours.
fn plain(name: &[u8]) -> String {
    let name = names::as_text(name);
    let mut pieces = name.split("\x1b[");
    let first = pieces.next().unwrap_or_default();
    let uncoloured = pieces.map(|piece| piece.split_once('m').map_or(piece, |(_, text)| text));
    std::iter::once(first).chain(uncoloured).collect()
}

impl<'a> Profile<'a> {
    /// The offset in the file of bytes that the pickle reader has found there.
    fn offset_of(&self, part: &[u8]) -> usize {
        part.as_ptr().addr() - self.bytes.as_ptr().addr()
    }

    fn share(&self, part: &[u8]) -> Bytes {
        self.bytes.up_to(self.offset_of(part) as u64, part.len() as u64)
    }

    fn add_program(&mut self, agent: u64, event: Fields<'_, 'a>) {
        let name = event.text("name").unwrap_or_default();
        let name = &name[..name.len().min(NAME_BYTES)];
        let mut load = None;
        if let Some(lib) = event.bytes("lib") {
            let (image, id) = (Image::new(self.share(lib)), self.process.code.len() as u64 + 1);
            let gpu = self.process.gpus.get(&agent).copied();
            self.process.code.push(image.input(self.file, id, gpu, &plain(name)));
            let base = event.number("base");
            load = base.map(|base| image.load(id, base.wrapping_add(image.appended_code_offset())));
            self.process.loads.extend(load);
        }
        for key in event.number("tag").map(Key::Tag).into_iter().chain([Key::Name(name)]) {
            self.programs.insert((agent, key), (name, load));
        }
    }

    fn add_trace(&mut self, agent: u64, event: Fields<'_, 'a>) -> Option<()> {
        let engine = event.number("se").filter(|&se| se < SHADER_ENGINES.into())? as u32;
        let blob = event.bytes("blob")?;
        // tinygrad traces CU 0, but writes the engine over the header's field for the CU.
        let (blob, framing) = match role::gfx9_engine(blob) {
            Some(_) => (&blob[GFX9_HEADER_BYTES..], Framing::Gfx9 { target_cu: 0 }),
            None => (blob, Framing::Header),
        };
        let stream =
            StreamInput::within(self.file, self.offset_of(blob), self.share(blob), engine, framing);
        let stream = StreamInput { profiler: Profiler::Tinygrad, ..stream };
        let has_engine = |d: &DispatchInput| d.streams.iter().any(|stream| stream.engine == engine);

        // Without launch numbers, a launch ends when an engine comes round again.
        let id = event.number("exec_tag").unwrap_or_else(|| {
            let last = self.dispatches.range((agent, 0)..=(agent, u64::MAX)).next_back();
            last.map_or(1, |(_, last)| last.id.saturating_add(has_engine(last).into()))
        });
        let name = event.text("kern").filter(|name| name.len() <= NAME_BYTES);
        let key = event.number("kern").map(Key::Tag).or(name.map(Key::Name));
        let program = key.and_then(|key| self.programs.get(&(agent, key)));
        let dispatch = self.dispatches.entry((agent, id)).or_insert_with(|| DispatchInput {
            agent,
            id,
            loads: program.and_then(|program| program.1).into_iter().collect(),
            kernel: program.map(|program| program.0).or(name).map(plain).filter(|n| !n.is_empty()),
            ..DispatchInput::default()
        });
        (!has_engine(dispatch)).then(|| dispatch.streams.push(stream))
    }
}
