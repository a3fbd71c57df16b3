//! The checksums by which we know our own output, and its capture, again.
//!
//! All are CRC-32, which processors compute far faster than a file is written. They are meant to
//! tell an edit, not a forgery.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;

use flate2::{Crc, CrcWriter};

use crate::input::{Library, StreamInput, length_and_ends};
use crate::lean::{Collect, Order};
use crate::parallel;
use crate::pipeline::{RawDispatch, RawTrace};

/// How much of a file is read at once.
const BLOCK_BYTES: usize = 64 << 10;

pub(super) fn of_bytes(bytes: &[u8]) -> u32 {
    let mut crc = Crc::new();
    crc.update(bytes);
    crc.sum()
}

pub(super) fn of_file(path: &Path) -> io::Result<u32> {
    let mut sum = CrcWriter::new(io::sink());
    io::copy(&mut BufReader::with_capacity(BLOCK_BYTES, File::open(path)?), &mut sum)?;
    Ok(sum.crc().sum())
}

/// As [`of_dispatch`], without unpacking again what is open and whole.
pub(super) fn of_trace(trace: &RawTrace<'_>) -> u32 {
    // A diagnostic may mean that an engine holds only the sound part of its file.
    let whole = |stream: &StreamInput| {
        let is_cut = trace.diagnostics.iter().any(|found| found.engine == Some(stream.engine));
        let engine = trace.engines.iter().find(|engine| engine.input.engine == stream.engine);
        engine.filter(|_| !is_cut).map(|engine| of_bytes(engine.buffer().bytes))
    };
    combine(trace.dispatch, |stream| whole(stream).unwrap_or_else(|| of_stream(stream)))
}

/// Of its traces, however they are packed. Without any, of its samples' and counters' values.
pub(super) fn of_dispatch(dispatch: RawDispatch<'_>) -> u32 {
    combine(dispatch, of_stream)
}

/// Of each code object that holds a function of the trace's program, by rising id.
pub(super) fn of_used_code(trace: &RawTrace<'_>) -> Vec<(u64, u32)> {
    let ids = trace.program().functions().iter().map(|f| f.start.code_object).into_set();
    ids.into_iter().filter_map(|id| Some((id, of_code(&trace.library, id)?))).collect()
}

/// Of a code object's length, start and end, since thousands of dispatches can share a large one.
pub(super) fn of_code(library: &Library, id: u64) -> Option<u32> {
    let elf = library.objects(id).find_map(|(_, object)| object.elf())?;
    Some(of_bytes(&length_and_ends(elf)))
}

fn of_stream(stream: &StreamInput) -> u32 {
    stream.blob.salvage().map_or(0, |(bytes, _)| of_bytes(&bytes))
}

fn combine(
    dispatch: RawDispatch<'_>,
    of_stream: impl Fn(&StreamInput) -> u32 + Sync + Send,
) -> u32 {
    let (streams, measured) = (&dispatch.input.streams, &dispatch.input.measured);
    let mut parts: Vec<u64> =
        parallel::map(streams, |s| u64::from(s.engine) << 32 | u64::from(of_stream(s)));
    if streams.is_empty() {
        parts.extend(measured.samples.iter().map(|alike| alike.count));
        parts.extend(measured.counters.iter().map(|(_, value)| value.to_bits()));
        parts.order_by(Ord::cmp);
    }
    of_bytes(&Vec::from_iter(parts.into_iter().flat_map(u64::to_le_bytes)))
}
