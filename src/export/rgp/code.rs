//! The code that a dispatch ran, as an `.rgp` file holds it.

use std::collections::{BTreeMap, BTreeSet};

use crate::code::{CodeObject, short_name};
use crate::diagnostic::Severity;
use crate::error::Result;
use crate::input::rgp::{Supplement, layout};
use crate::input::{Bytes, CodeFile, CodeFormat};
use crate::lean::Collect;
use crate::pipeline::RawTrace;

/// A record of the code object database.
pub(super) struct Object {
    pub elf: Bytes,
    pub hash: [u64; 2],
    /// Where the code object was loaded.
    pub addresses: Vec<u64>,
    /// The pipelines that it is part of: the hash with which markers bind each, and its name.
    pub pipelines: Vec<(u64, String)>,
}

/// The objects in which the dispatch's waves started or ran, and all else that it takes to decode
/// them again. A process may have loaded thousands more.
pub(super) fn gather(trace: &RawTrace<'_>) -> Result<(Vec<Object>, Supplement)> {
    let entries = trace.kernels.iter().filter_map(|kernel| kernel.entry);
    let functions = trace.program().functions().iter().map(|function| function.start);
    let places = entries.chain(functions).into_set();
    let mut supplement = facts(trace, &places.iter().map(|pc| pc.code_object).into_set());

    let mut objects = Vec::new();
    let mut listings: Vec<&CodeFile> = Vec::new();
    for pc in places {
        let mut candidates = trace.library.objects(pc.code_object);
        let Some((file, object)) = candidates.find(|c| c.1.holds(trace.family(), pc.address))
        else {
            continue;
        };
        if file.input().format == CodeFormat::Listing {
            if !listings.iter().any(|&known| std::ptr::eq(known, file)) {
                listings.push(file);
            }
        } else if supplement.code_object_ids.last() != Some(&pc.code_object) {
            supplement.code_object_ids.push(pc.code_object);
            objects.push(Object::new(pc.code_object, elf(file, object)?, &supplement));
        }
    }
    for file in listings {
        let text = file.input().blob.open()?;
        supplement.listings.push(String::from_utf8_lossy(&text.text()).into_owned());
    }
    Ok((objects, supplement))
}

/// What the capture says of the dispatch and of the code objects `ids`.
fn facts(trace: &RawTrace<'_>, ids: &BTreeSet<u64>) -> Supplement {
    let announced = trace.engines.iter().map(|engine| &engine.prescan.from_start);
    let loads = announced.chain(trace.loads.iter().copied()).flat_map(|map| map.loads());
    let mut sizes = BTreeMap::new();
    for load in loads.filter(|load| ids.contains(&load.id)) {
        sizes.entry((load.id, load.address)).or_insert(load.size);
    }
    let symbols = trace.kernels.iter().filter_map(|kernel| {
        Some((kernel.entry?.code_object, kernel.entry?.address, kernel.symbol.clone()?))
    });
    let pipelines = trace.dispatch.owner().input.pipelines.iter();
    let pipelines = pipelines.filter(|(_, p)| p.code_objects.iter().any(|id| ids.contains(id)));
    let input = trace.dispatch.input;
    let losses = trace.diagnostics.iter().filter(|found| found.severity == Severity::Loss);
    Supplement {
        agent: input.agent,
        dispatch: input.id,
        gpu: trace.gpu().map(|gpu| gpu.to_string()),
        kernel: input.kernel.clone(),
        grid: trace.grid(),
        workgroup_size: trace.workgroup_size(),
        counter_names: input.counter_names.clone(),
        loads: sizes.into_iter().map(|((id, address), size)| (id, address, size)).collect(),
        symbols: symbols.collect(),
        pipelines: pipelines
            .map(|(&h, p)| (h, (p.name.clone(), p.code_objects.clone())))
            .into_map(),
        losses: losses.map(|loss| (loss.code.into(), loss.message.clone(), loss.engine)).collect(),
        ..Supplement::default()
    }
}

impl Object {
    fn new(id: u64, elf: Bytes, facts: &Supplement) -> Self {
        let hash = layout::code_hash(elf.clone());
        let addresses = facts.loads.iter().filter(|load| load.0 == id).map(|load| load.1).collect();
        let stated = facts.pipelines.iter().filter(|(_, (_, ids))| ids.contains(&id));
        let mut pipelines = Vec::from_iter(stated.map(|(&hash, (name, _))| (hash, name.clone())));
        if pipelines.is_empty() {
            // This is the hash that tinygrad's markers use. ROCm's streams bind no pipeline.
            let kernel = facts.symbols.iter().find(|symbol| symbol.0 == id);
            pipelines
                .push((hash[0], kernel.map(|symbol| short_name(&symbol.2)).unwrap_or_default()));
        }
        Self { elf, hash, addresses, pipelines }
    }
}

fn elf(file: &CodeFile, object: &dyn CodeObject) -> Result<Bytes> {
    match (object.elf(), &file.input().format) {
        (None, CodeFormat::MachineCode { address, .. }) => {
            Ok(Bytes::new(minimal_elf(&file.input().blob.open()?, *address)))
        }
        (elf, _) => elf.cloned().map_or_else(|| file.input().blob.open(), Ok),
    }
}

/// Bare instructions in the form that tinygrad gives them: a header that names no machine, and one
/// executable section.
fn minimal_elf(code: &[u8], address: u64) -> Vec<u8> {
    const HEADER_BYTES: u64 = 64;
    const PROGBITS: u64 = 1;
    const ALLOCATED_AND_EXECUTABLE: u64 = 6;
    let padded = code.len().next_multiple_of(8);

    let mut elf = b"\x7fELF\x02\x01\x01".to_vec();
    elf.resize(40, 0);
    elf.extend((HEADER_BYTES + padded as u64).to_le_bytes());
    // No flags and no program headers, and then the size and the count of the section headers.
    elf.extend([0, 0, 64, 0, 0, 64, 1, 0].into_iter().flat_map(u16::to_le_bytes));
    elf.extend(code);
    elf.resize(HEADER_BYTES as usize + padded, 0);
    let size = code.len() as u64;
    let section = [PROGBITS << 32, ALLOCATED_AND_EXECUTABLE, address, HEADER_BYTES, size, 0, 4, 0];
    elf.extend(section.into_iter().flat_map(u64::to_le_bytes));
    elf
}
