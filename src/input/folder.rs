//! Sorting the files of a capture into processes and dispatches.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use walkdir::WalkDir;

use super::names::Name;
use super::{
    Blob, CodeFormat, CodeInput, DispatchInput, Framing, Inventory, ProcessInput, StreamInput,
    results,
};
use crate::diagnostic::{Code, Diagnostic};
use crate::error::{Error, Result};

/// A file of the capture.
struct Found {
    blob: Blob,
    path: PathBuf,
    /// The user named it, so it is not ignored silently.
    given: bool,
}

impl Found {
    fn file_name(&self) -> &str {
        self.blob.name.rsplit('/').next().unwrap_or_default()
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    fn folder_is(&self, test: impl Fn(&str) -> bool) -> bool {
        self.folder().file_name().and_then(|name| name.to_str()).is_some_and(test)
    }
}

/// The files of one process lie in one folder and share a prefix.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Owner<'a> {
    folder: &'a Path,
    prefix: &'a str,
}

/// The traces of each process, by (agent, dispatch) and by engine.
type Traces<'a> = BTreeMap<Owner<'a>, BTreeMap<(u64, u64), BTreeMap<u32, &'a Found>>>;

/// Takes stock of files, and of folders with all that is below them.
pub fn scan(paths: &[&Path]) -> Result<Inventory> {
    let mut inventory = Inventory::default();
    let files = find_files(paths, &mut inventory.diagnostics)?;
    let traces = sort_traces(&files, &mut inventory.diagnostics);
    let owners: Vec<Owner<'_>> = traces.keys().copied().collect();

    for (process, (owner, dispatches)) in traces.iter().enumerate() {
        let name = process_name(*owner, &owners, &inventory.processes);
        inventory.processes.push(ProcessInput { name, ..ProcessInput::default() });
        for (&(agent, id), engines) in dispatches {
            let stream = |(&engine, file): (&u32, &&Found)| StreamInput {
                engine,
                blob: file.blob.clone(),
                file_offset: 0,
                framing: Framing::Header,
            };
            let streams = engines.iter().map(stream).collect();
            inventory.dispatches.push(DispatchInput {
                process,
                agent,
                id,
                streams,
                ..Default::default()
            });
        }
    }
    for file in &files {
        if let Err(error) = add_companion(file, &owners, &mut inventory.processes) {
            let diagnostic = Diagnostic::new(Code::IgnoredFile, error.reason());
            inventory.diagnostics.push(diagnostic.in_file(&file.blob.name));
        }
    }
    add_earlier_exports(&files, &owners, &mut inventory.dispatches);
    Ok(inventory)
}

fn find_files(paths: &[&Path], diagnostics: &mut Vec<Diagnostic>) -> Result<Vec<Found>> {
    let mut files = Vec::new();
    for &given in paths {
        // The real path, so that a file is the same however it is reached.
        let root = given.canonicalize().map_err(Error::reading(given))?;
        if !root.is_dir() {
            let folder =
                std::path::absolute(given).ok().and_then(|p| p.parent()?.canonicalize().ok());
            let path =
                folder.zip(given.file_name()).map_or(root, |(folder, name)| folder.join(name));
            files.push(Found { blob: Blob::given(given), path, given: true });
            continue;
        }
        root.read_dir().map_err(Error::reading(given))?;
        // With several roots, each one's own name tells its files apart.
        let base = root.parent().filter(|_| paths.len() > 1).unwrap_or(&root);
        let name_of = |path: &Path| {
            let parts = path.strip_prefix(base).unwrap_or(path).iter();
            parts.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
        };
        let entries = WalkDir::new(&root).follow_links(true).sort_by_file_name().into_iter();
        // Hidden files are unfinished exports, or the `._` twins that macOS puts in archives.
        let visible = |e: &walkdir::DirEntry| {
            e.depth() == 0 || !e.file_name().as_encoded_bytes().starts_with(b".")
        };
        for entry in entries.filter_entry(visible) {
            match entry {
                Ok(entry) if entry.file_type().is_file() => {
                    let blob = Blob::file(name_of(entry.path()), entry.path().to_owned());
                    files.push(Found { blob, path: entry.into_path(), given: false });
                }
                Ok(_) => {}
                Err(error) => diagnostics.extend(error.io_error().map(|cause| {
                    let name = error.path().map(name_of).unwrap_or_default();
                    Diagnostic::new(Code::UnreadableFile, cause.to_string()).in_file(&name)
                })),
            }
        }
    }
    files.sort_by(|a, b| a.path.cmp(&b.path));
    files.dedup_by(|a, b| a.path == b.path);
    Ok(files)
}

fn sort_traces<'a>(files: &'a [Found], diagnostics: &mut Vec<Diagnostic>) -> Traces<'a> {
    let mut traces = Traces::new();
    let mut numbers = BTreeMap::new();
    for file in files {
        let owner = |prefix| Owner { folder: file.folder(), prefix };
        let (owner, dispatch, engine) = match Name::parse(file.file_name()) {
            Name::Trace { prefix, agent, engine, dispatch } => {
                (owner(prefix), (agent, dispatch), engine)
            }
            Name::UnnumberedTrace { prefix, engine } => {
                let next = numbers.len() as u64 + 1;
                (
                    owner(prefix),
                    (0, *numbers.entry(owner(prefix)).or_insert(next)),
                    engine.unwrap_or(0),
                )
            }
            _ => continue,
        };
        let engines = traces.entry(owner).or_default().entry(dispatch).or_default();
        let first = *engines.entry(engine).or_insert(file);
        if first.path != file.path {
            let message = format!("{} is the same engine's trace, and is used", first.blob.name);
            diagnostics.push(Diagnostic::new(Code::IgnoredFile, message).in_file(&file.blob.name));
        }
    }
    traces
}

/// The prefix, after its folder's name if other folders use it too.
fn process_name(owner: Owner<'_>, owners: &[Owner<'_>], earlier: &[ProcessInput]) -> String {
    let mut name = owner.prefix.to_owned();
    if owners.iter().filter(|other| other.prefix == owner.prefix).count() > 1 {
        name = format!("{}_{name}", owner.folder.file_name().unwrap_or_default().to_string_lossy());
    }
    let safe = |c: char| if c.is_alphanumeric() || c == '-' { c } else { '_' };
    let name: String = name.chars().map(safe).take(60).collect();
    let name = if name.is_empty() { "process".into() } else { name };
    let taken: HashSet<&str> = earlier.iter().map(|process| process.name.as_str()).collect();
    let numbered = (2..).map(|number| format!("{name}_{number}"));
    std::iter::once(name.clone()).chain(numbered).find(|n| !taken.contains(&**n)).unwrap_or(name)
}

/// The processes that a file with `prefix` in `folder` belongs to. Files that were moved or
/// renamed are still matched where only one process can be meant.
fn owners_of(folder: &Path, prefix: &str, owners: &[Owner<'_>]) -> Option<usize> {
    let only = |test: &dyn Fn(&Owner<'_>) -> bool| {
        let mut found = (0..owners.len()).filter(|&index| test(&owners[index]));
        found.next().filter(|_| found.next().is_none())
    };
    only(&|owner| owner.folder == folder && owner.prefix == prefix)
        .or_else(|| only(&|owner| owner.prefix == prefix))
}

/// Gives a code object or a results file to the process that it belongs to.
fn add_companion(file: &Found, owners: &[Owner<'_>], processes: &mut [ProcessInput]) -> Result<()> {
    let code = |id| CodeInput { blob: file.blob.clone(), format: CodeFormat::Elf, id };
    let owner = |prefix| {
        let only_process = (file.given && owners.len() == 1).then_some(0);
        owners_of(file.folder(), prefix, owners).or(only_process)
    };
    match Name::parse(file.file_name()) {
        Name::Trace { .. } | Name::UnnumberedTrace { .. } => {}
        Name::CodeObject { prefix, id } if owner(prefix).is_some() => {
            owner(prefix).into_iter().for_each(|index| processes[index].code.push(code(Some(id))));
        }
        Name::Results { prefix } => {
            if let Some(index) = owner(prefix) {
                results::read_into(&mut processes[index], &file.blob, owners[index].prefix)?;
            }
        }
        Name::Listing if !file.given => {}
        Name::Listing => {
            let listing = CodeInput { format: CodeFormat::Listing, ..code(None) };
            processes.iter_mut().for_each(|process| process.code.push(listing.clone()));
        }
        _ if file.folder_is(|name| name.starts_with("ui_output_")) && !file.given => {}
        // Whose it is and where it was loaded is left to inference.
        _ if is_code_object(&file.blob.head()?) => {
            processes.iter_mut().for_each(|process| process.code.push(code(None)));
        }
        _ if file.given => {
            return Err(Error::invalid(
                &file.blob.name,
                "not a trace, code object or results file",
            ));
        }
        _ => {}
    }
    Ok(())
}

fn is_code_object(head: &[u8]) -> bool {
    const EM_AMDGPU: [u8; 2] = 224_u16.to_le_bytes();
    head.starts_with(b"\x7fELF") && head.get(18..20) == Some(&EM_AMDGPU)
}

/// Finds each dispatch's directory from an earlier export, for its listing and counter names.
fn add_earlier_exports(files: &[Found], owners: &[Owner<'_>], dispatches: &mut [DispatchInput]) {
    #[derive(Deserialize)]
    struct Filenames {
        counter_names: Vec<String>,
    }

    let listings = files.iter().filter(|file| Name::parse(file.file_name()) == Name::Listing);
    for listing in listings.filter(|listing| !listing.given) {
        // Of the dispatches that the directory is named after, the one whose traces lie nearest.
        let shared_depth = |dispatch: &DispatchInput| {
            let folder = owners[dispatch.process].folder;
            folder.iter().zip(listing.folder()).take_while(|(a, b)| a == b).count()
        };
        let mut namesakes: Vec<_> = dispatches
            .iter_mut()
            .filter(|dispatch| listing.folder_is(|name| name == dispatch.directory_name()))
            .map(|dispatch| (shared_depth(dispatch), dispatch))
            .collect();
        namesakes.sort_by_key(|namesake| namesake.0);
        let Some((depth, dispatch)) = namesakes.pop() else { continue };
        if namesakes.last().is_some_and(|other| other.0 == depth) || dispatch.listing.is_some() {
            continue;
        }
        let blob = listing.blob.clone();
        dispatch.listing = Some(CodeInput { blob, format: CodeFormat::Listing, id: None });
        let index = Blob::given(&listing.path.with_file_name("filenames.json")).open().ok();
        let index =
            index.and_then(|bytes| serde_json::from_slice::<Filenames>(bytes.without_bom()).ok());
        dispatch.counter_names = index.map(|index| index.counter_names).unwrap_or_default();
    }
}

/// A file given as code, told apart by its content.
pub fn given_code(path: &Path) -> Result<CodeInput> {
    let blob = Blob::given(path);
    let head = blob.head()?;
    let text = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&head).trim_ascii_start();
    let format = if text.starts_with(b"{") { CodeFormat::Listing } else { CodeFormat::Elf };
    let id = match Name::parse(&blob.name) {
        Name::CodeObject { id, .. } => Some(id),
        _ => None,
    };
    Ok(CodeInput { blob, format, id })
}
