//! Keeping the source files of a kernel, as they are when it is first chosen.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::Path;
use std::sync::Arc;

use sqtt_capture::store::{KeptSource, Store};
use sqtt_decode::Bytes;
use sqtt_decode::code::{Binary, CodeObject};
use sqtt_decode::isa::Decoder;

/// Gives a file's text, if it is one that may be passed on.
pub type ReadSource = fn(&Path) -> Option<Vec<u8>>;

/// For each process.
const MOST_BYTES: usize = 64 << 20;
const CALLS: [&str; 4] = ["s_call", "s_swap", "s_setpc", "s_set_pc"];

pub struct SourceKeeper {
    read: ReadSource,
    kernels: HashSet<u64>,
    /// The last code object, by its id. Kernels that follow each other often share one.
    code: Option<(u64, Binary)>,
    bytes: usize,
    /// Some files were left out for their size in all.
    pub is_full: bool,
}

impl SourceKeeper {
    pub fn new(read: ReadSource) -> Self {
        Self { read, kernels: HashSet::new(), code: None, bytes: 0, is_full: false }
    }

    /// Returns nothing if the kernel is known already, or its code is not at hand.
    pub fn add_kernel(&mut self, kernel_id: u64, store: &mut Store) -> Option<()> {
        let kernel = store.results.kernels.get(&kernel_id)?;
        self.kernels.insert(kernel_id).then_some(())?;
        let id = kernel.code_object_id;
        let (object, file) = (&store.results.code_objects.get(&id)?.0, store.code_file(id)?);
        if self.code.as_ref().is_none_or(|code| code.0 != id) {
            let bytes = Bytes::new(fs::read(&file).ok()?);
            self.code = Some((id, Binary::all_in("", &bytes, Decoder::builtin).ok()?.pop()?));
        }
        let entry = kernel.kernel_object.wrapping_add_signed(kernel.kernel_code_entry_byte_offset);
        let paths = paths(&self.code.as_ref()?.1, entry.wrapping_sub(object.load_delta as u64));

        let modified = |path: &Path| path.metadata().and_then(|found| found.modified()).ok();
        let (loaded, kept) = (modified(&file), &mut store.results.own.sources);
        for path in paths {
            let is_named = |source: &KeptSource| *source.path == *path;
            if kept.iter().any(|source| is_named(source) && source.code_objects.contains(&id)) {
                continue;
            }
            let Some(text) = (self.read)(Path::new(&*path)) else { continue };
            let same = kept.iter().position(|source| is_named(source) && source.text == text);
            if let Some(same) = same {
                kept[same].code_objects.push(id);
            } else if self.bytes + text.len() > MOST_BYTES {
                self.is_full = true;
            } else {
                self.bytes += text.len();
                let is_newer = modified(Path::new(&*path)) > loaded;
                let (path, code_objects) = (path.to_string(), vec![id]);
                kept.push(KeptSource { path, code_objects, is_newer, text });
            }
        }
        Some(())
    }
}

/// The files that the kernel at `entry` names. Only its trace could tell which functions it calls,
/// so if it calls any, all count.
fn paths(code: &Binary, entry: u64) -> BTreeSet<Arc<str>> {
    let instructions = |address| code.decode(address).into_iter().flat_map(|f| f.instructions);
    let mut all = Vec::from_iter(instructions(entry));
    if all.iter().any(|one| CALLS.iter().any(|call| one.mnemonic().starts_with(call))) {
        let functions = code.symbols().iter().filter(|f| code.kernel_metadata(&f.name).is_none());
        all.extend(functions.flat_map(|function| instructions(function.address)));
    }
    let mut paths = BTreeSet::new();
    paths.extend(all.iter().flat_map(|one| one.source()).map(|frame| Arc::clone(&frame.path)));
    paths
}
