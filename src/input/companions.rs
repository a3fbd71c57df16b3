//! Giving code objects, results files and earlier exports to the traces that they belong to.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use serde::Deserialize;

use super::files::Found;
use super::results::recording::is_recording;
use super::results::{self, ResultsFormat, Wanted};
use super::role::Role;
use super::{CodeFormat, CodeInput, DispatchInput, Inventory, ProcessInput, unreadable};
use crate::diagnostic::{Code, Diagnostic, counted};
use crate::lean::{Collect, Order};

/// The files of one process lie in one folder and share a prefix.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Owner<'a> {
    pub folder: &'a Path,
    pub prefix: &'a str,
}

/// Files of one kind, by the process that their names point to.
#[derive(Default)]
struct Groups<'a> {
    owned: BTreeMap<Owner<'a>, Vec<&'a Found>>,
    /// No traces have their folder and prefix: one or the other was moved or renamed, or their
    /// process traced nothing.
    strays: BTreeMap<Owner<'a>, Vec<&'a Found>>,
}

impl<'a> Groups<'a> {
    /// The files of `owner`. Strays stand in only where nothing else can be meant.
    fn of(&self, owner: Owner<'a>, is_renamed: bool) -> Option<&[&'a Found]> {
        let only = |test: &dyn Fn(&Owner<'_>, &[&Found]) -> bool| {
            let mut found = self.strays.iter().filter(|(stray, files)| test(stray, files));
            found.next().filter(|_| found.next().is_none()).map(|(_, files)| files)
        };
        let found = (self.owned.get(&owner).or_else(|| self.strays.get(&owner)))
            .or_else(|| only(&|stray, _| stray.prefix == owner.prefix))
            .or_else(|| only(&|_, files| files.iter().all(|file| file.given)))
            .or_else(|| only(&|stray, _| is_renamed && stray.folder == owner.folder));
        found.map(Vec::as_slice)
    }
}

pub(super) struct Companions<'a> {
    files: &'a [Found],
    code: Groups<'a>,
    results: Groups<'a>,
    /// Code objects whose names give no id.
    nameless: Vec<&'a Found>,
}

fn code_input(file: &Found, id: Option<u64>) -> CodeInput {
    let format = if file.role == Role::Listing { CodeFormat::Listing } else { CodeFormat::Elf };
    CodeInput { blob: file.blob.clone(), format, id }
}

fn is_a_profilers(file: &Found) -> bool {
    let is_results = |head: Vec<u8>| Role::of_content(&head, "", false) != Role::Unknown;
    file.given || file.blob.head().is_ok_and(is_results) || is_rocprofs_database(file)
}

fn holds(bytes: &[u8], word: &[u8]) -> bool {
    bytes.windows(word.len()).any(|window| window == word)
}

fn is_rocprofs_database(file: &Found) -> bool {
    matches!(file.role, Role::Results { format: ResultsFormat::Database, .. })
        && file.blob.salvage().is_ok_and(|(bytes, _)| holds(&bytes, b"rocpd_"))
}

/// Whether a file that cannot be parsed held samples or counters, as far as that can be told.
fn holds_measurements(file: &Found, format: ResultsFormat, has_traces: bool) -> bool {
    match format {
        // Only a sample and a counter's value have these keys.
        ResultsFormat::Json => file.blob.salvage().map_or(true, |(bytes, damage)| {
            let text = bytes.text();
            let keys = [&b"\"code_object_offset\""[..], b"\"counter_id\""];
            keys.iter().any(|key| holds(&text, key)) || damage.is_some() && !has_traces
        }),
        ResultsFormat::SampleCsv | ResultsFormat::CounterCsv => true,
        ResultsFormat::Database => !has_traces,
        ResultsFormat::KernelCsv | ResultsFormat::KernelText => false,
    }
}

impl<'a> Companions<'a> {
    /// `owners` are the processes that have traces.
    pub fn new(files: &'a [Found], owners: &BTreeSet<Owner<'a>>) -> Self {
        let nameless = files.iter().filter(|file| file.role == Role::Code).collect();
        let mut all = Self { files, code: Groups::default(), results: Groups::default(), nameless };
        for file in files {
            let (groups, prefix) = match &file.role {
                Role::NumberedCode { prefix, .. } => (&mut all.code, prefix),
                Role::Results { prefix, .. } => (&mut all.results, prefix),
                _ => continue,
            };
            let owner = Owner { folder: file.folder(), prefix };
            let group =
                if owners.contains(&owner) { &mut groups.owned } else { &mut groups.strays };
            group.entry(owner).or_default().push(file);
        }
        all
    }

    /// Gathers what `owner`'s dispatches share, and adds to each what is known of it.
    ///
    /// The traces of a process that `is_renamed` do not have rocprofv3's names.
    pub fn process(
        &self,
        owner: Owner<'a>,
        is_renamed: bool,
        dispatches: &mut Vec<DispatchInput>,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> ProcessInput {
        let mut process = ProcessInput { name: owner.prefix.into(), ..ProcessInput::default() };
        let numbered = self.code.of(owner, is_renamed).unwrap_or_default();
        for file in numbered {
            if let Role::NumberedCode { id, .. } = file.role {
                process.code.push(code_input(file, Some(id)));
            }
        }
        let mut wanted = Wanted {
            pid: owner.prefix.parse().ok(),
            dispatches: BTreeSet::new(),
            code_at_hand: process.code.iter().filter_map(|code| code.id).into_set(),
        };
        let (mut ids_by_name, mut lost_samples) = (HashMap::new(), None);
        let has_traces = !dispatches.is_empty();
        let mut json_has_samples = false;
        for (format, file) in self.results_files(owner, is_renamed) {
            // The CSV repeats the JSON's samples, without their addresses.
            if format == ResultsFormat::SampleCsv && json_has_samples {
                continue;
            }
            wanted.dispatches.extend(dispatches.iter().filter(|_| !is_renamed).map(|d| d.id));
            match results::read(format, &file.blob, &wanted) {
                Ok(mut results) => {
                    process.results_files.push(file.blob.name.clone());
                    diagnostics
                        .extend(results.diagnostics.drain(..).map(|d| d.in_file(&file.blob.name)));
                    lost_samples = lost_samples
                        .or(results.lost_samples.take().map(|d| d.in_file(&file.blob.name)));
                    ids_by_name.extend(results.code_files.drain(..));
                    results.apply(&file.blob.name, &mut process, dispatches, is_renamed);
                    json_has_samples |= format == ResultsFormat::Json
                        && dispatches.iter().any(|dispatch| !dispatch.measured.samples.is_empty());
                }
                // Other programs write a `results.json` too.
                Err(_)
                    if matches!(
                        format,
                        ResultsFormat::Json | ResultsFormat::Database | ResultsFormat::KernelText
                    ) && !is_a_profilers(file)
                        && !self.results.owned.contains_key(&owner) => {}
                Err(error) if holds_measurements(file, format, has_traces) => {
                    let message = format!(
                        "{}. Its PC samples or counters are lost, unless another file repeats \
                         them; copy it again",
                        error.reason()
                    );
                    diagnostics.push(unreadable(&file.blob, message));
                }
                Err(error) if file.blob.head().is_ok_and(|head| is_recording(&head)) => {
                    let message = format!(
                        "{}. Only this file tells what the recording lost, so the traces may not \
                         be whole",
                        error.reason()
                    );
                    diagnostics.push(unreadable(&file.blob, message));
                }
                Err(error) => diagnostics.push(file.ignored(format!(
                    "{}. Kernel names and load addresses may be missing; copy it again",
                    error.reason()
                ))),
            }
        }

        for unassigned in dispatches.iter().filter(|dispatch| dispatch.is_unassigned_samples()) {
            let count = unassigned.measured.samples.iter().map(|some| some.count).sum();
            let message = format!(
                "the profiler names no dispatch for {}, which no kernel's figures include",
                counted(count, "PC sample")
            );
            diagnostics.push(Diagnostic::new(Code::UnassignedSamples, message));
        }

        // Nothing says which dispatches the dropped samples were of.
        let is_sampled = |dispatch: &&mut DispatchInput| !dispatch.measured.samples.is_empty();
        let mut sampled = dispatches.iter_mut().filter(is_sampled).peekable();
        diagnostics.extend(lost_samples.clone().filter(|_| sampled.peek().is_none()));
        sampled.for_each(|dispatch| dispatch.diagnostics.extend(lost_samples.clone()));

        // Whose the rest is and where it was loaded is left to inference.
        let is_taken = |file: &Found| numbered.first().is_some_and(|f| f.path == file.path);
        let strays = self.code.strays.values().filter(|files| !is_taken(files[0])).flatten();
        for file in strays.filter(|file| file.given || numbered.is_empty()).chain(&self.nameless) {
            process.code.push(code_input(file, ids_by_name.get(file.file_name()).copied()));
        }
        process
    }

    /// The processes that have no trace, but files that may hold samples or counters. `traced` are
    /// the others, each with whether it is renamed.
    pub fn untraced(&self, traced: impl Iterator<Item = (Owner<'a>, bool)>) -> Vec<Owner<'a>> {
        let numbered = traced.filter(|&(_, is_renamed)| !is_renamed);
        let taken = numbered.filter_map(|(owner, _)| self.results.of(owner, false)?.first());
        let taken = taken.map(|file| &*file.path).into_set();
        let may_measure = |owner| {
            self.results_files(owner, false).iter().any(|file| file.0 <= ResultsFormat::Database)
        };
        let strays =
            self.results.strays.iter().filter(|(_, files)| !taken.contains(&*files[0].path));
        strays.map(|(&owner, _)| owner).filter(|&owner| may_measure(owner)).collect()
    }

    /// The most informative first.
    fn results_files(&self, owner: Owner<'a>, is_renamed: bool) -> Vec<(ResultsFormat, &'a Found)> {
        let files = self.results.of(owner, is_renamed).unwrap_or_default().iter();
        let format = |&file: &&'a Found| match file.role {
            Role::Results { format, .. } => Some((format, file)),
            _ => None,
        };
        let mut files: Vec<_> = files.filter_map(format).collect();
        files.order_by_key(|file| file.0);
        files
    }

    /// Adds the listings that the user named to every process, and the listings of earlier exports
    /// to their dispatches. `folders` has each process's folder.
    pub fn add_unowned(&self, inventory: &mut Inventory, folders: &[&Path]) {
        let mut namesakes: HashMap<String, Vec<usize>> = HashMap::new();
        for (index, dispatch) in inventory.dispatches.iter().enumerate() {
            namesakes.entry(dispatch.directory_name()).or_default().push(index);
        }
        let mut earlier = Vec::new();
        for file in self.files {
            if file.given && file.role == Role::Listing {
                inventory.processes.iter_mut().for_each(|p| p.code.push(code_input(file, None)));
                continue;
            }
            if !matches!(file.role, Role::Listing | Role::ExportIndex) {
                continue;
            }
            let directory = file.folder().file_name().and_then(|name| name.to_str());
            let Some(namesakes) = directory.and_then(|name| namesakes.get(name)) else { continue };
            let nearness = |&index: &usize| {
                let process = inventory.dispatches[index].process;
                let shared = folders[process].iter().zip(file.folder()).take_while(|(a, b)| a == b);
                // Our own export keeps processes apart in folders of their names.
                let parent = file.folder().parent().and_then(Path::file_name);
                (
                    shared.count(),
                    parent.is_some_and(|name| *name == *inventory.processes[process].name),
                )
            };
            let best = namesakes.iter().map(nearness).max();
            let mut nearest = namesakes.iter().filter(|index| Some(nearness(index)) == best);
            if let (Some(&index), None) = (nearest.next(), nearest.next()) {
                earlier.push((best, file, index));
            }
        }
        // Of several exports, the one beside the traces is most likely the profiler's own.
        earlier.order_by_key(|(best, file, _)| {
            (Reverse(best.map(|nearness| nearness.0)), file.path.iter().count(), Reverse(*best))
        });
        for (_, file, index) in earlier {
            add_from_earlier_export(file, &mut inventory.dispatches[index]);
        }
    }
}

fn add_from_earlier_export(file: &Found, dispatch: &mut DispatchInput) {
    #[derive(Deserialize)]
    struct Index {
        counter_names: Vec<String>,
    }

    if file.role == Role::Listing {
        dispatch.listing.get_or_insert_with(|| code_input(file, None));
    } else if dispatch.counter_names.is_empty()
        && let Ok(index) = file.blob.json::<Index>()
    {
        dispatch.counter_names = index.counter_names;
    }
}
