//! The classic layout, which Mesa, tinygrad and AMD's older drivers write: a chain of chunks.

use std::collections::HashMap;
use std::mem;

use nom::Parser;
use nom::bytes::complete::take;
use nom::number::complete::{le_u8, le_u32, le_u64};

use super::layout::*;
use super::{Damage, Supplement, Tables, framing, hash, padded_text, records};
use crate::input::elf::{self, Image};
use crate::input::{Blob, Bytes, Framing, StreamInput};
use crate::limits::CONTAINER_ENTRIES;

struct Reader<'a> {
    file: &'a Blob,
    bytes: &'a Bytes,
    tables: &'a mut Tables,
    /// The engine and framing for the data chunk of each index.
    descriptions: HashMap<u8, (u32, Framing)>,
    omits_padding: bool,
}

fn word(bytes: &[u8], offset: usize) -> Result<u32, String> {
    let parsed = (take::<_, _, ()>(offset), le_u32).parse(bytes);
    parsed.map(|(_, (_, word))| word).map_err(|_| "a chunk is too short for its fields".into())
}

pub(super) fn read(file: &Blob, bytes: &Bytes, tables: &mut Tables) -> Result<(), Damage> {
    let cut = |offset: usize| {
        let message = "the file is cut or damaged, and what follows is lost; copy it again";
        (message.to_owned(), offset.min(bytes.len()))
    };
    let version = word(bytes, 4).map_err(|_| cut(4))?;
    if version != MAJOR_VERSION {
        return Err((format!("version {version} of the RGP format is not known, only 1"), 4));
    }
    let mut offset = word(bytes, 16).map_err(|_| cut(16))? as usize;
    let mut reader =
        Reader { file, bytes, tables, descriptions: HashMap::new(), omits_padding: false };
    let mut has_database = false;
    for _ in 0..CONTAINER_ENTRIES {
        // A description without its trace is the only sign of a cut between chunks.
        if offset == bytes.len() && reader.descriptions.is_empty() {
            return Ok(());
        }
        let rest = bytes.get(offset..).unwrap_or_default();
        let header = (le_u8::<_, ()>, le_u8, take(6_usize), le_u32).parse(rest);
        let (_, (kind, index, _, size)) = header.map_err(|_| cut(offset))?;
        let is_first_database = kind == CODE_OBJECTS && !mem::replace(&mut has_database, true);
        let unpadded = is_first_database.then(|| reader.unpadded_size(offset)).flatten();
        reader.omits_padding = unpadded.is_some();
        let size = unpadded.unwrap_or(size as usize);
        if size < CHUNK_HEADER_BYTES {
            return Err(cut(offset));
        }
        // What is left of a cut chunk is still read: it may be most of a trace.
        let chunk = bytes.up_to(offset as u64, size as u64);
        let result = reader.chunk(kind, index, &chunk);
        if chunk.len() < size {
            return Err(cut(bytes.len()));
        }
        if kind == SUPPLEMENT {
            let body = &chunk[CHUNK_HEADER_BYTES..];
            Supplement::read(body, reader.tables).map_err(|problem| (problem, offset))?;
        }
        reader.tables.skip_on_failure(result, offset);
        reader.tables.check_size().map_err(|problem| (problem, offset))?;
        offset += chunk.len();
    }
    Err((format!("the file has more than {CONTAINER_ENTRIES} chunks"), offset))
}

impl Reader<'_> {
    fn chunk(&mut self, kind: u8, index: u8, chunk: &Bytes) -> Result<(), String> {
        let table = chunk.get(TABLE_HEADER_BYTES..).unwrap_or_default();
        match kind {
            ASIC_INFO => self.tables.generation = generation(word(chunk, GFX_LEVEL_OFFSET)?),
            API_INFO => self.tables.concatenated = word(chunk, 16)? == API_HIP,
            SQTT_DESCRIPTION => {
                let framing = framing(word(chunk, 20)?, word(chunk, 28)?)?;
                self.descriptions.insert(index, (word(chunk, 16)?, framing));
            }
            SQTT_DATA => {
                let described = self.descriptions.remove(&index);
                let (engine, framing) = described.ok_or("a trace has no usable description")?;
                let (offset, size) = (word(chunk, 16)?, word(chunk, 20)?);
                let data = self.bytes.up_to(offset.into(), size.into());
                let is_whole = data.len() == size as usize;
                let stream = StreamInput::within(self.file, offset as usize, data, engine, framing);
                self.tables.add_stream(0, stream)?;
                if !is_whole {
                    return Err("a trace reaches past the end of the file".into());
                }
            }
            CODE_OBJECTS => self.code_objects(chunk)?,
            LOADER_EVENTS => {
                let event = (le_u32, le_u32, le_u64, hash);
                let events = records(table, word(chunk, 28)?, word(chunk, 24)? as usize, event)?;
                let loads = events.into_iter().filter(|event| event.0 == 0);
                self.tables.loads.extend(loads.map(|(_, _, address, hash)| (hash, address)));
            }
            PSO_CORRELATION => {
                let pipeline = (le_u64, hash, take(PIPELINE_NAME_BYTES).map(padded_text));
                let size = word(chunk, 24)? as usize;
                self.tables.pipelines.extend(records(table, word(chunk, 28)?, size, pipeline)?);
            }
            _ => {}
        }
        Ok(())
    }

    /// The records carry no hash, so it has to come from the code object itself.
    fn code_objects(&mut self, chunk: &Bytes) -> Result<(), String> {
        let mut offset = TABLE_HEADER_BYTES;
        for _ in 0..word(chunk, 28)? {
            let record = code_object_at(chunk, offset, self.omits_padding);
            let bytes = record.ok_or("a code object is longer than its chunk")?;
            offset += 4 + bytes.len();
            let image = Image::new(bytes);
            let stated = image.pipeline_hash().map(|hash| vec![hash]);
            let hashes = stated.unwrap_or_else(|| image.content_hashes().collect());
            self.tables.code.push((image, hashes));
            self.tables.check_size()?;
        }
        Ok(())
    }

    /// tinygrad's exporter counts each code object's padding without writing it. This is the true
    /// size of the database at `start` if so, as proved by the next chunk's note of its own offset.
    fn unpadded_size(&self, start: usize) -> Option<usize> {
        let rest = self.bytes.up_to(start as u64, u64::MAX);
        let mut size = TABLE_HEADER_BYTES;
        for _ in 0..word(&rest, 28).ok().filter(|&count| count as usize <= CONTAINER_ENTRIES)? {
            size += 4 + code_object_at(&rest, size, true)?.len();
        }
        (word(&rest, size + 16).ok()? as usize == start + size).then_some(size)
    }
}

fn code_object_at(chunk: &Bytes, offset: usize, omits_padding: bool) -> Option<Bytes> {
    let padded = word(chunk, offset).ok()? as usize;
    let start = offset + 4;
    let unpadded = elf::length(chunk.get(start..)?)
        .filter(|&length| omits_padding && length <= padded && padded - length < 4);
    chunk.part(start..start + unpadded.unwrap_or(padded))
}
