//! The layout of AMD's newer drivers: named chunks and an index, in the Radeon Data Format.

use nom::Parser;
use nom::bytes::complete::take;
use nom::number::complete::{le_u8, le_u16, le_u32, le_u64};
use ruzstd::decoding::StreamingDecoder;

use super::{Damage, Tables, framing, hash, padded_text, records};
use crate::input::blob::inflation_limit;
use crate::input::elf::Image;
use crate::input::{Blob, Bytes, StreamInput, skip};
use crate::limits::CONTAINER_ENTRIES;
use crate::target::Gpu;

pub(super) const MAGICS: [&[u8]; 2] = [b"AMD_RDF ", b"RTA_DATA"];

const VERSION: u32 = 3;
const ENTRY_BYTES: usize = 64;

/// The chunks that are read, each with the versions whose layout is known.
const CHUNKS: [(&str, Kind, &[u32]); 6] = [
    ("SqttData", Kind::Trace, &[4, 5]),
    ("CodeObject", Kind::CodeObject, &[2]),
    ("COLoadEvent", Kind::LoaderEvents, &[3]),
    ("PsoCorrelation", Kind::Pipelines, &[3]),
    ("COCorrelation", Kind::PipelineParts, &[4]),
    ("AsicInfo", Kind::Asic, &[3]),
];

#[derive(Clone, Copy)]
enum Kind {
    Trace,
    CodeObject,
    LoaderEvents,
    Pipelines,
    PipelineParts,
    Asic,
}

/// An offset in the file and a size.
type Span = (u64, u64);

struct Entry {
    name: String,
    compression: u8,
    version: u32,
    header: Span,
    data: Span,
}

struct Reader<'a> {
    file: &'a Blob,
    bytes: &'a Bytes,
    tables: &'a mut Tables,
    /// The bytes that chunks may still take. Entries can share their data, so it is for all of them.
    allowance: u64,
}

fn fields<'a, T>(
    bytes: &'a [u8],
    mut parser: impl Parser<&'a [u8], Output = T, Error = ()>,
) -> Result<T, String> {
    parser
        .parse(bytes)
        .map(|parsed| parsed.1)
        .map_err(|_| "a chunk is too short for its fields".into())
}

pub(super) fn read(file: &Blob, bytes: &Bytes, tables: &mut Tables) -> Result<(), Damage> {
    let cut =
        || ("the file is cut or damaged: its index is missing; copy it again".into(), bytes.len());
    let (_, version, _, start, size) =
        fields(bytes, (skip(8), le_u32, skip(4), le_u64, le_u64)).map_err(|_| cut())?;
    if version != VERSION {
        return Err((format!("version {version} of RDF is not known, only {VERSION}"), 8));
    }
    let index = bytes.up_to(start, size);
    if index.len() / ENTRY_BYTES > CONTAINER_ENTRIES {
        return Err((format!("the file has more than {CONTAINER_ENTRIES} chunks"), 24));
    }
    let mut reader = Reader { file, bytes, tables, allowance: inflation_limit(bytes.len() as u64) };
    for (number, slot) in index.chunks_exact(ENTRY_BYTES).enumerate() {
        let span = || (le_u64, le_u64);
        let entry = (take(16_usize).map(padded_text), le_u8, skip(3), le_u32, span(), span());
        let result =
            fields(slot, entry).and_then(|(name, compression, _, version, header, data)| {
                reader.chunk(&Entry { name, compression, version, header, data })
            });
        let offset = start as usize + number * ENTRY_BYTES;
        reader.tables.skip_on_failure(result, offset);
        reader.tables.check_size().map_err(|problem| (problem, offset))?;
        if reader.allowance == 0 {
            return Err(("its chunks are larger than the limit allows".into(), offset));
        }
    }
    if (index.len() as u64) < size { Err(cut()) } else { Ok(()) }
}

impl Reader<'_> {
    fn stored(&self, (offset, size): Span) -> Result<Bytes, String> {
        let part = Some(self.bytes.up_to(offset, size)).filter(|part| part.len() as u64 == size);
        part.ok_or_else(|| "a chunk reaches past the end of the file".into())
    }

    fn data(&mut self, entry: &Entry) -> Result<Bytes, String> {
        let stored = self.stored(entry.data)?;
        let (data, damage) = match entry.compression {
            0 => (stored.clone(), None),
            1 => {
                let mut decoder = StreamingDecoder::new(&*stored)
                    .map_err(|_| "a chunk's compressed data is damaged")?;
                let inflated = self.file.inflate(&mut decoder, self.allowance);
                inflated.inspect_err(|_| self.allowance = 0).map_err(|error| error.reason())?
            }
            other => return Err(format!("a chunk has the unknown compression {other}")),
        };
        self.allowance = self.allowance.saturating_sub(data.len().max(stored.len()) as u64);
        damage.map_or(Ok(data), Err)
    }

    fn chunk(&mut self, entry: &Entry) -> Result<(), String> {
        let Some((name, kind, versions)) = CHUNKS.iter().find(|chunk| chunk.0 == entry.name) else {
            return Ok(());
        };
        if !versions.contains(&entry.version) {
            // The code objects name the GPU too.
            return match kind {
                Kind::Asic => Ok(()),
                _ => Err(format!("version {} of the chunk {name} is not known", entry.version)),
            };
        }
        let (header, data) = (self.stored(entry.header)?, self.data(entry)?);
        let count = || fields(&header, le_u32);
        let tables = &mut *self.tables;
        match kind {
            Kind::Trace => {
                let (pci, engine, version, _, cu) =
                    fields(&header, (le_u32, le_u32, le_u32, skip(8), le_u32))?;
                let offset = if entry.compression == 0 { entry.data.0 as usize } else { 0 };
                let framing = framing(version, cu)?;
                tables.add_stream(
                    pci,
                    StreamInput::within(self.file, offset, data, engine, framing),
                )?;
            }
            Kind::CodeObject => {
                let (_, hash) = fields(&header, (skip(8), hash))?;
                tables.code.push((Image::new(data), vec![hash]));
            }
            Kind::LoaderEvents => {
                let events = records(&data, count()?, 40, (skip(4), le_u32, le_u64, hash))?;
                let loads = events.into_iter().filter(|event| event.1 == 0);
                tables.loads.extend(loads.map(|(_, _, address, hash)| (hash, address)));
            }
            Kind::Pipelines => {
                let pipeline = (skip(8), le_u64, hash, take(64_usize).map(padded_text));
                let pipelines = records(&data, count()?, 96, pipeline)?.into_iter();
                tables.pipelines.extend(pipelines.map(|(_, api, hash, name)| (api, hash, name)));
            }
            Kind::PipelineParts => {
                for (pipeline, part) in records(&data, count()?, 40, (hash, hash))? {
                    tables.parts.entry(pipeline).or_default().push(part);
                }
            }
            Kind::Asic => {
                let number = || le_u16.map(u64::from);
                let (pci, _, major, minor, stepping) =
                    fields(&data, (le_u32, skip(100), number(), number(), number()))?;
                let version = (minor < 100 && stepping < 100)
                    .then_some((major * 100 + minor) * 100 + stepping);
                tables
                    .gpus
                    .extend(version.and_then(Gpu::from_target_version).map(|gpu| (pci, gpu)));
            }
        }
        Ok(())
    }
}
