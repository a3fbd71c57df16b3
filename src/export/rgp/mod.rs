//! A classic Radeon GPU Profiler file of one dispatch: its streams as they are, and its code.

mod chunks;
mod code;
mod machine;

use std::io::{self, Write};

use chunks::{Chunks, padding, words};
use code::Object;

use super::Job;
use super::format::file_of;
use crate::error::Result;
use crate::input::rgp::layout::*;
use crate::pipeline::{Outcome, RawDispatch};

pub(super) fn name(dispatch: RawDispatch<'_>) -> String {
    file_of(dispatch, "rgp")
}

/// Writes the file, and then decodes `trace` for what the manifest says of it.
pub(super) fn write(job @ Job { trace, folder, .. }: Job<'_>) -> Result<Outcome> {
    let (objects, supplement) = code::gather(trace)?;
    folder.write(&name(trace.dispatch), |file| {
        let mut chunks = Chunks::new(file)?;
        chunks.push((CPU_INFO, 0, [0, 0]), &[machine::cpu_info().bytes()])?;
        chunks.push((ASIC_INFO, 0, [0, 5]), &[machine::asic_info(trace).bytes()])?;
        chunks.push((API_INFO, 0, [0, 2]), &[machine::api_info().bytes()])?;
        chunks.push((SUPPLEMENT, 0, [0, 0]), &[&supplement.to_bytes()?])?;
        write_code(&objects, &mut chunks)?;
        write_streams(job, &mut chunks)
    })?;
    trace.outcome()
}

fn write_code(objects: &[Object], chunks: &mut Chunks<impl Write>) -> io::Result<()> {
    let size = |object: &Object| (object.elf.len().next_multiple_of(4) as u32).to_le_bytes();
    let sizes: Vec<_> = objects.iter().map(size).collect();
    let records = objects.iter().zip(&sizes);
    let records =
        records.flat_map(|(Object { elf, .. }, size)| [&size[..], elf, padding(elf.len())]);
    chunks.push_table(
        (CODE_OBJECTS, 0, [0, 0]),
        (objects.len(), None),
        &Vec::from_iter(records),
    )?;

    let (mut loads, mut pipelines) = (Vec::new(), Vec::new());
    for Object { hash: [low, high], addresses, pipelines: bound, .. } in objects {
        // A load has the type 0, and its time is not known.
        let load = |&address| [0, address, *low, *high, 0].map(u64::to_le_bytes).concat();
        loads.extend(addresses.iter().map(load));
        for (api_hash, name) in bound {
            let mut record = [*api_hash, *low, *high].map(u64::to_le_bytes).concat();
            let size = record.len() + PIPELINE_NAME_BYTES;
            record.extend(name.bytes().filter(u8::is_ascii).take(PIPELINE_NAME_BYTES - 1));
            record.resize(size, 0);
            pipelines.push(record);
        }
    }
    let tables = [((LOADER_EVENTS, 0, [1, 0]), loads), ((PSO_CORRELATION, 0, [0, 0]), pipelines)];
    tables.into_iter().try_for_each(|(kind, records)| {
        let shape = (records.len(), records.first().map(Vec::len));
        chunks.push_table(kind, shape, &[&records.concat()])
    })
}

fn write_streams(
    Job { trace, progress, .. }: Job<'_>,
    chunks: &mut Chunks<impl Write>,
) -> io::Result<()> {
    const INSTRUMENTATION_VERSION: u32 = 1;
    let sqtt_version = trace.family().target().rgp_trace_version;
    for (index, engine) in trace.engines.iter().enumerate() {
        // The index only pairs a description with the data that follows it, so it may wrap.
        let (index, buffer) = (index as u8, engine.buffer());
        let unit = u32::from(engine.prescan.traced_cu & 0x7f);
        let description =
            words(&[engine.input.engine, sqtt_version, INSTRUMENTATION_VERSION, unit]);
        chunks.push((SQTT_DESCRIPTION, index, [0, 2]), &[&description])?;
        chunks.push_stream((SQTT_DATA, index, [0, 0]), buffer.hardware_bytes())?;
        progress.advance(buffer.bytes.len() as u64);
    }
    Ok(())
}
