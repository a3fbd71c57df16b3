//! Source lines and inline chains from DWARF.

mod checksums;
mod sections;

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use addr2line::Context;
pub use checksums::source_checksums;
use sections::Section;

use super::{Instruction, Source, SourceFrame, demangle, elf};
use crate::bytes::Bytes;

/// addr2line takes stack for each level of inlining.
const DEEPEST_INLINING: usize = 500;

/// The debug information of one code object. A unit's lines and a function's inline tree are read
/// when an address first leads into them, and are then kept.
pub(super) struct DebugInfo(Mutex<Reader>);

struct Reader {
    context: Context<Section>,
    /// What is wrong with the first damaged unit. addr2line passes over some without a word.
    damage: Option<gimli::Error>,
    paths: HashSet<Arc<str>>,
    /// From the name in the file to the demangled name.
    functions: HashMap<String, Arc<str>>,
}

impl DebugInfo {
    /// `None` if the ELF file has none.
    pub fn read(bytes: &Bytes) -> Result<Option<Self>, String> {
        let Some(dwarf) = sections::load(bytes, &elf::parse(bytes)?)? else { return Ok(None) };
        let (mut units, mut damage) = (dwarf.units(), None);
        while let Ok(Some(header)) = units.next() {
            match dwarf.unit(header).and_then(|unit| inlines_too_deeply(&unit)) {
                Ok(true) => return Err(format!("it nests over {DEEPEST_INLINING} inlined calls")),
                Ok(false) => {}
                Err(error) => damage = damage.or(Some(error)),
            }
        }
        let context = Context::from_dwarf(dwarf).map_err(|error| error.to_string())?;
        let reader = Reader { context, damage, paths: HashSet::new(), functions: HashMap::new() };
        Ok(Some(Self(Mutex::new(reader))))
    }

    /// Gives each instruction the source that can be read, and fails if some could not.
    pub fn add_sources(&self, instructions: &mut [Instruction]) -> Result<(), String> {
        let mut reader = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut frames, mut previous, mut result) = (Vec::new(), Source::default(), Ok(()));
        for instruction in instructions {
            frames.clear();
            result = result.and(reader.read_frames(instruction.address, &mut frames));
            if *previous.0 != *frames {
                previous = Source(frames.as_slice().into());
            }
            instruction.source = previous.clone();
        }
        result.map_err(|error| error.to_string())
    }
}

/// Skips from entry to entry without reading what any of them says.
fn inlines_too_deeply(unit: &gimli::Unit<Section>) -> gimli::Result<bool> {
    let mut entries = unit.entries_raw(None)?;
    let mut open_calls = Vec::new();
    while !entries.is_empty() && open_calls.len() <= DEEPEST_INLINING {
        let depth = entries.next_depth();
        open_calls.truncate(open_calls.partition_point(|&call| call < depth));
        if let Some(entry) = entries.read_abbreviation()? {
            open_calls.extend((entry.tag() == gimli::DW_TAG_inlined_subroutine).then_some(depth));
            entries.skip_attributes(entry.attributes())?;
        }
    }
    Ok(open_calls.len() > DEEPEST_INLINING)
}

impl Reader {
    fn read_frames(&mut self, address: u64, frames: &mut Vec<SourceFrame>) -> gimli::Result<()> {
        let mut chain = self.context.find_frames(address).skip_all_loads()?;
        while let Some(frame) = chain.next()? {
            // Call sites mean nothing without the line that they lead to.
            let Some((path, line)) = frame.location.and_then(|at| Some((at.file?, at.line))) else {
                break;
            };
            let path = self.paths.get(path).cloned().unwrap_or_else(|| {
                let path = Arc::<str>::from(path);
                self.paths.insert(Arc::clone(&path));
                path
            });
            let name = frame.function.as_ref().map(|name| name.raw_name()).transpose()?;
            let function = name.map(|name| {
                self.functions.get(&*name).cloned().unwrap_or_else(|| {
                    let shown = Arc::from(demangle(&name).as_deref().unwrap_or(&name));
                    self.functions.insert(name.into_owned(), Arc::clone(&shown));
                    shown
                })
            });
            frames.push(SourceFrame { path, line: line.filter(|&line| line != 0), function });
        }
        self.damage.filter(|_| frames.is_empty()).map_or(Ok(()), Err)
    }
}

impl fmt::Debug for DebugInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("DebugInfo")
    }
}
