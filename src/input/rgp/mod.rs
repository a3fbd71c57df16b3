//! Radeon GPU Profiler files. Both of their layouts hold the same tables.

mod classic;
pub mod layout;
mod rdf;
mod supplement;

use std::collections::{BTreeMap, HashMap};

use nom::Parser;
use nom::number::complete::le_u64;
pub use supplement::Supplement;

use super::elf::Image;
use super::{
    Blob, Bytes, DispatchInput, Framing, Pipeline, ProcessInput, StreamInput, names, unreadable,
};
use crate::diagnostic::Diagnostic;
use crate::lean::Order;
use crate::limits::{CONTAINER_ENTRIES, SHADER_ENGINES};
use crate::target::Gpu;

type Hash = [u64; 2];

/// What is wrong with a file, and where.
type Damage = (String, usize);

#[derive(Default)]
struct Tables {
    /// By the PCI id of their GPU, which only RDF files give.
    streams: BTreeMap<u32, Vec<StreamInput>>,
    gpus: BTreeMap<u32, Gpu>,
    /// A GPU of the right generation, where the exact one is not known.
    generation: Option<Gpu>,
    /// Each code object, with the hashes that it may go by.
    code: Vec<(Image, Vec<Hash>)>,
    /// A code object's hash and address. Unloads say nothing, since their times are the CPU's.
    loads: Vec<(Hash, u64)>,
    /// The hash that markers use, the pipeline's own hash, and its name.
    pipelines: Vec<(u64, Hash, String)>,
    /// The code objects of pipelines that are not one code object of the same hash.
    parts: HashMap<Hash, Vec<Hash>>,
    /// The traces of several dispatches were put end to end.
    concatenated: bool,
    supplement: Option<Supplement>,
    damage: Vec<Damage>,
}

pub(super) fn is_rgp(head: &[u8]) -> bool {
    head.starts_with(layout::MAGIC) || rdf::MAGICS.iter().any(|magic| head.starts_with(magic))
}

pub(super) fn read(
    file: &Blob,
    bytes: &Bytes,
    diagnostics: &mut Vec<Diagnostic>,
) -> (ProcessInput, Vec<DispatchInput>) {
    const MOST_REPORTED: usize = 16;
    let mut tables = Tables::default();
    let read = if bytes.starts_with(layout::MAGIC) { classic::read } else { rdf::read };
    let failure = read(file, bytes, &mut tables).err();
    let damage = tables.damage.drain(..).take(MOST_REPORTED).chain(failure);
    diagnostics.extend(damage.map(|(message, offset)| unreadable(file, message).at(offset)));

    let mut process = tables.process(file);
    let mut dispatches = Vec::new();
    for (agent, (pci, mut streams)) in (0..).zip(tables.streams) {
        process.gpus.extend(tables.gpus.get(&pci).map(|&gpu| (agent, gpu)));
        streams.order_by_key(|stream| stream.engine);
        let concatenated = tables.concatenated && tables.supplement.is_none();
        let pieces = concatenated.then(|| split(&streams)).flatten();
        for (id, streams) in (1..).zip(pieces.unwrap_or_else(|| vec![streams])) {
            dispatches.push(DispatchInput { agent, id, streams, ..DispatchInput::default() });
        }
    }
    if let (Some(supplement), [dispatch]) = (tables.supplement, &mut dispatches[..]) {
        supplement.apply(file, &mut process, dispatch);
    }
    (process, dispatches)
}

/// The traces that tinygrad's exporter joined. Each starts with the same header on a 32-byte line.
fn split(streams: &[StreamInput]) -> Option<Vec<Vec<StreamInput>>> {
    const LINE_BYTES: usize = 32;
    let mut dispatches: Vec<Vec<StreamInput>> = Vec::new();
    for stream in streams {
        let bytes = stream.blob.open().ok()?;
        let header = bytes.get(..8).filter(|header| header[0] & 0x7f == 0x11)?;
        let lines = (0..bytes.len()).step_by(LINE_BYTES);
        let starts: Vec<_> = lines.filter(|&start| bytes[start..].starts_with(header)).collect();
        let same_count = dispatches.is_empty() || dispatches.len() == starts.len();
        if !same_count || starts.len() * streams.len() > CONTAINER_ENTRIES {
            return None;
        }
        dispatches.resize_with(starts.len(), Vec::new);
        for (index, &start) in starts.iter().enumerate() {
            let piece = bytes.part(start..starts.get(index + 1).copied().unwrap_or(bytes.len()))?;
            let (offset, engine) = (stream.file_offset + start, stream.engine);
            let piece = StreamInput::within(&stream.blob, offset, piece, engine, stream.framing);
            dispatches[index].push(piece);
        }
    }
    Some(dispatches)
}

fn hash(input: &[u8]) -> nom::IResult<&[u8], Hash, ()> {
    (le_u64, le_u64).map(Hash::from).parse(input)
}

/// The text of a field that is padded with zeros.
fn padded_text(field: &[u8]) -> String {
    names::as_text(field.split(|&byte| byte == 0).next().unwrap_or_default())
}

/// How a stream starts, by the version of its tokens.
fn framing(sqtt_version: u32, traced_cu: u32) -> Result<Framing, String> {
    match sqtt_version {
        ..=5 => Err("the trace is from gfx8 or earlier, and only gfx9 to gfx12 are decoded".into()),
        6 => Ok(Framing::Gfx9 { target_cu: traced_cu as u8 }),
        _ => Ok(Framing::Header),
    }
}

/// Parses `count` records of `size` bytes each. Later versions may append fields to a record.
fn records<'a, T>(
    table: &'a [u8],
    count: u32,
    size: usize,
    mut record: impl Parser<&'a [u8], Output = T, Error = ()>,
) -> Result<Vec<T>, String> {
    let slots = table.chunks_exact(size.max(1)).take((count as usize).min(CONTAINER_ENTRIES));
    let parsed: Vec<T> = slots.map_while(|slot| Some(record.parse(slot).ok()?.1)).collect();
    match parsed.len() == count as usize {
        true => Ok(parsed),
        false => Err(format!("a table claims {count} records, more than it holds or may hold")),
    }
}

impl Tables {
    fn add_stream(&mut self, pci: u32, stream: StreamInput) -> Result<(), String> {
        let (streams, engine) = (self.streams.entry(pci).or_default(), stream.engine);
        if engine >= SHADER_ENGINES || streams.iter().any(|other| other.engine == engine) {
            return Err(format!("a trace is of engine {engine}, which is impossible or has one"));
        }
        streams.push(stream);
        Ok(())
    }

    /// Notes damage that costs one chunk and no more.
    fn skip_on_failure(&mut self, result: Result<(), String>, offset: usize) {
        let message = |problem| format!("{problem}; that part of the file is left out");
        self.damage.extend(result.err().map(|problem| (message(problem), offset)));
    }

    fn check_size(&self) -> Result<(), String> {
        let sizes = [self.code.len(), self.loads.len(), self.pipelines.len(), self.parts.len()];
        match sizes.into_iter().all(|size| size <= CONTAINER_ENTRIES) {
            true => Ok(()),
            false => Err(format!("the file has more than {CONTAINER_ENTRIES} records of one kind")),
        }
    }

    fn process(&self, file: &Blob) -> ProcessInput {
        let mut ids: HashMap<Hash, u64> = HashMap::new();
        for (id, (_, hashes)) in (1..).zip(&self.code) {
            hashes.iter().for_each(|&hash| _ = ids.entry(hash).or_insert(id));
        }
        let mut process = ProcessInput::default();
        let mut names = HashMap::new();
        for (api_hash, hash, name) in &self.pipelines {
            // A pipeline has a code object for each of its few stages, or each of its libraries.
            let parts = self.parts.get(hash).into_iter().flatten().take(256).chain([hash]);
            let code_objects: Vec<u64> = parts.filter_map(|part| ids.get(part).copied()).collect();
            let name =
                if name.is_empty() { format!("pipeline_{api_hash:016x}") } else { name.clone() };
            code_objects.iter().for_each(|&id| _ = names.entry(id).or_insert_with(|| name.clone()));
            process.pipelines.insert(*api_hash, Pipeline { name, code_objects });
        }
        let gpu = self.gpus.values().next().copied().or(self.generation);
        for (id, (image, _)) in (1..).zip(&self.code) {
            let symbol = names.remove(&id).unwrap_or_else(|| format!("code_object_{id}"));
            process.code.push(image.input(file, id, gpu, &symbol));
        }
        for (hash, address) in &self.loads {
            let load = |&id: &u64| self.code[id as usize - 1].0.load(id, *address);
            process.loads.extend(ids.get(hash).map(load));
        }
        process
    }
}
