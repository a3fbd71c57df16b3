//! Where instructions come from: the caller's callback, or the code objects that it has loaded.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use sqtt_decode::code::{Binary, CodeObject, Function, Instruction, Program};
use sqtt_decode::target::Family;
use sqtt_decode::units::Pc;
use sqtt_decode::wave::Track;
use sqtt_decode::{Bytes, isa};

use crate::abi::{self, IsaCallback, Status, status};
use crate::callbacks::Callback;
use crate::lock;

pub(crate) enum CodeSource {
    Callback(Callback<IsaCallback>),
    /// In the order of loading.
    Objects(Vec<Arc<LoadedObject>>),
}

impl CodeSource {
    pub const NONE: Self = Self::Objects(Vec::new());

    fn function_at(&self, family: Family, pc: Pc) -> Option<Function> {
        match self {
            // The caller knows no function bounds, so each instruction stands for a function.
            Self::Callback(callback) => {
                let (text, size) = callback.instruction(Some(pc).into())?;
                // Some callers give `s_endpgm` the size 0.
                let size = u32::try_from(size).ok()?.max(4);
                let instruction = Instruction::from_text(family, pc.address, size, &text);
                Some(Function { instructions: vec![instruction], ..Function::default() })
            }
            Self::Objects(objects) if pc.is_absolute() => {
                let object = objects.iter().rfind(|object| object.memory.contains(&pc.address))?;
                let base = object.memory.start;
                let mut function = object.function_at(family, pc.address - base)?;
                for instruction in &mut function.instructions {
                    instruction.address = instruction.address.wrapping_add(base);
                }
                Some(function)
            }
            Self::Objects(objects) => {
                let object = objects.iter().find(|object| object.id == pc.code_object)?;
                object.function_at(family, pc.address)
            }
        }
    }
}

pub(crate) struct LoadedObject {
    pub id: u64,
    /// The GPU addresses that it occupies.
    memory: Range<u64>,
    binary: Binary,
    /// By their first address. Every engine's trace needs the same ones.
    functions: Mutex<BTreeMap<u64, Function>>,
}

impl LoadedObject {
    pub fn new(id: u64, memory: Range<u64>, elf: &[u8]) -> Result<Self, Status> {
        let binaries = Binary::all_in("", &Bytes::new(elf.to_vec()), isa::Decoder::builtin);
        // Nothing says which member of a bundle was loaded.
        let Ok(Ok([binary])) = binaries.map(<[Binary; 1]>::try_from) else {
            return Err(status::ERROR);
        };
        binary.disassembler().map_err(|_| status::NOT_IMPLEMENTED)?;
        Ok(Self { id, memory, binary: binary.without_sources(), functions: Mutex::default() })
    }

    fn function_at(&self, family: Family, address: u64) -> Option<Function> {
        if !self.binary.holds(family, address) {
            return None;
        }
        let mut functions = lock(&self.functions);
        let before = functions.range(..=address).next_back().map(|(_, function)| function);
        let reaches = |f: &&Function| f.instructions.last().is_some_and(|i| address <= i.address);
        if let Some(function) = before.filter(reaches) {
            return Some(function.clone());
        }
        let function = self.binary.decode(address)?;
        functions.insert(function.instructions.first()?.address, function.clone());
        Some(function)
    }
}

/// The code that some waves can reach.
pub(crate) struct ReachableCode {
    /// By instruction id, after an entry for "none".
    pub pcs: Vec<abi::Pc>,
    pub program: Program,
    roots: BTreeSet<Pc>,
}

/// Only waves that executed something count, since a caller may know no other code.
fn anchors(tracks: &[Track]) -> impl Iterator<Item = Pc> {
    let executed = tracks.iter().filter(|track| !track.records.is_empty());
    executed.flat_map(|track| &track.anchors).filter_map(|anchor| anchor.pc)
}

impl ReachableCode {
    pub fn of(source: &CodeSource, family: Family, tracks: &[Track]) -> Self {
        let roots: BTreeSet<_> = anchors(tracks).collect();
        let sorted = Vec::from_iter(roots.iter().copied());
        let program = Program::reachable_from(family, &sorted, |pc| source.function_at(family, pc));
        let pcs = std::iter::once(None).chain(program.ids().map(|id| Some(program.pc(id))));
        Self { pcs: pcs.map(Into::into).collect(), program, roots }
    }

    pub fn covers(&self, tracks: &[Track]) -> bool {
        anchors(tracks).all(|pc| self.roots.contains(&pc) || self.program.find(pc).is_some())
    }
}
