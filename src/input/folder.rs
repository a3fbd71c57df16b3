//! Sorting the files of a capture into processes and dispatches.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use super::companions::{Companions, Owner};
use super::files::{self, Found};
use super::role::{Number, Role};
use super::{
    Blob, CodeFormat, CodeInput, DispatchInput, Framing, Inventory, ProcessInput, Profiler,
    StreamInput, copies, earlier_exports, names, rgp, starts_json, tinygrad, unreadable,
};
use crate::diagnostic::{Code, Diagnostic, counted};
use crate::error::Result;
use crate::lean::{Collect, Order};
use crate::limits::SHADER_ENGINES;

/// The traces of one process, by dispatch and by engine. Other tools than rocprofv3 give no number.
type Traces<'a> = BTreeMap<Option<Number>, BTreeMap<u32, &'a Found>>;

/// Takes stock of files, and of folders with all that is below them.
pub fn scan(paths: &[&Path]) -> Result<Inventory> {
    let (files, diagnostics) = files::find(paths)?;
    let mut inventory = Inventory { diagnostics, ..Inventory::default() };
    let traces = sort_traces(&files)?;
    let companions = Companions::new(&files, &traces.keys().copied().into_set());

    let mut folders = Vec::new();
    let mut add_process = |inventory: &mut Inventory, owner, is_renamed, mut dispatches| {
        let process =
            companions.process(owner, is_renamed, &mut dispatches, &mut inventory.diagnostics);
        if !dispatches.is_empty() {
            dispatches.order_by_key(|dispatch| (dispatch.agent, dispatch.id));
            inventory.push(process, dispatches);
            folders.push(owner.folder);
        }
    };
    let is_renamed = |traces: &Traces<'_>| traces.keys().all(Option::is_none);
    let mut unnumbered = 0;
    for (owner, traces) in &traces {
        let mut dispatches = Vec::new();
        for (number, engines) in traces {
            let Number { agent, dispatch: id } = number.unwrap_or_else(|| {
                unnumbered += 1;
                Number { agent: 0, dispatch: unnumbered }
            });
            let stream = |(&engine, file): (&u32, &&Found)| StreamInput {
                engine,
                blob: file.blob.clone(),
                file_offset: 0,
                framing: Framing::Header,
                profiler: match names::is_rocprofv2s(file.file_name()) {
                    true => Profiler::Rocprofv2,
                    false => Profiler::Rocprofv3,
                },
            };
            let streams = engines.iter().map(stream).collect();
            dispatches.push(DispatchInput { agent, id, streams, ..DispatchInput::default() });
        }
        add_process(&mut inventory, *owner, is_renamed(traces), dispatches);
    }
    for owner in companions.untraced(traces.iter().map(|(owner, own)| (*owner, is_renamed(own)))) {
        add_process(&mut inventory, owner, false, Vec::new());
    }
    report_missing_engines(&mut inventory.dispatches);
    copies::charge_to_dispatches(&mut inventory);
    for file in &files {
        add_container(file, &mut inventory);
        folders.resize(inventory.processes.len(), file.folder());
    }
    companions.add_unowned(&mut inventory, &folders);
    earlier_exports::consult(&files, &mut inventory, &folders);
    name_processes(&mut inventory.processes, &folders);
    // A file beside renamed traces is read for the traces, and again for its own process.
    inventory.diagnostics.dedup();
    Ok(inventory)
}

fn sort_traces(files: &[Found]) -> Result<BTreeMap<Owner<'_>, Traces<'_>>> {
    let mut traces: BTreeMap<_, Traces<'_>> = BTreeMap::new();
    for file in files {
        let Role::Trace { prefix, number, engine } = &file.role else { continue };
        let engine = engine.unwrap_or(0);
        if engine >= SHADER_ENGINES {
            return Err(file.blob.invalid(format!(
                "its name says shader engine {engine}, past the limit of {SHADER_ENGINES} \
                 engines; no GPU has so many, so check the files' names"
            )));
        }
        let dispatches = traces.entry(Owner { folder: file.folder(), prefix }).or_default();
        dispatches.entry(*number).or_default().insert(engine, file);
    }
    Ok(traces)
}

/// A profiler traces the same engines for all dispatches of one process on one GPU.
fn report_missing_engines(dispatches: &mut [DispatchInput]) {
    let engines = |d: &DispatchInput| d.streams.iter().map(|s| s.engine).into_set();
    let mut traced: HashMap<_, BTreeSet<u32>> = HashMap::new();
    for dispatch in dispatches.iter() {
        traced.entry((dispatch.process, dispatch.agent)).or_default().extend(engines(dispatch));
    }
    for dispatch in dispatches.iter_mut().filter(|dispatch| !dispatch.streams.is_empty()) {
        let missing = &traced[&(dispatch.process, dispatch.agent)] - &engines(dispatch);
        if !missing.is_empty() {
            let message = format!(
                "dispatch {} lacks {} that other dispatches have ({}), so it has fewer waves; \
                 copy the whole capture again",
                dispatch.id,
                counted(missing.len() as u64, "shader engine"),
                Vec::from_iter(missing.iter().map(u32::to_string)).join(", "),
            );
            dispatch.diagnostics.push(Diagnostic::new(Code::EnginesMissing, message));
        }
    }
}

/// Adds the process of a file that is a whole capture by itself.
fn add_container(file: &Found, inventory: &mut Inventory) {
    let read = match file.role {
        Role::Rgp => rgp::read,
        Role::Pickle => tinygrad::read,
        _ => return,
    };
    inventory.containers.extend(file.blob.path().map(Path::to_owned));
    let (bytes, damage) = match file.blob.salvage() {
        Ok(salvaged) => salvaged,
        Err(error) => return inventory.diagnostics.push(unreadable(&file.blob, error.reason())),
    };
    let mut diagnostics =
        Vec::from_iter(damage.map(|reason| unreadable(&file.blob, reason).at(bytes.len())));
    let (process, dispatches) = read(&file.blob, &bytes, &mut diagnostics);
    if let Err(error) = file.blob.check_unchanged() {
        return inventory.diagnostics.push(unreadable(&file.blob, error.reason()));
    }
    if !dispatches.is_empty() {
        let name = names::stem(file.file_name()).into();
        inventory.push(ProcessInput { name, ..process }, dispatches);
    } else if diagnostics.is_empty() && file.given {
        diagnostics.push(file.ignored(match file.role {
            Role::Pickle => "a pickle without thread traces; run tinygrad with PROFILE=1 SQTT=1",
            _ => "an RGP or RDF file without thread traces",
        }));
    }
    inventory.diagnostics.append(&mut diagnostics);
}

/// Makes the names safe and unique. A name that several have is put after its folder's.
fn name_processes(processes: &mut [ProcessInput], folders: &[&Path]) {
    let mut users: HashMap<String, usize> = HashMap::new();
    processes.iter().for_each(|process| *users.entry(process.name.clone()).or_default() += 1);
    // In lower case, since some file systems make no difference.
    let mut taken: HashMap<String, u32> = HashMap::new();
    for (process, folder) in processes.iter_mut().zip(folders) {
        if users[&process.name] > 1 {
            let folder = folder.file_name().unwrap_or_default().to_string_lossy();
            process.name = format!("{folder}_{}", process.name);
        }
        let safe = |c: char| if c.is_alphanumeric() || c == '-' { c } else { '_' };
        let name: String = process.name.chars().map(safe).take(60).collect();
        let name = if name.is_empty() { "process".into() } else { name };
        process.name.clone_from(&name);
        while taken.contains_key(&process.name.to_lowercase()) {
            let number = taken.entry(name.to_lowercase()).or_default();
            *number += 1;
            process.name = format!("{name}_{number}");
        }
        taken.insert(process.name.to_lowercase(), 1);
    }
}

/// A file given as code, told apart by its content, or else by its name.
pub fn given_code(path: &Path) -> Result<CodeInput> {
    let blob = Blob::given(path);
    let head = blob.head()?;
    let is_named_json = path.extension().is_some_and(|e| e.eq_ignore_ascii_case("json"));
    let is_json =
        starts_json(&head) || is_named_json && Role::of_content(&head, "", true) != Role::Code;
    let format = if is_json { CodeFormat::Listing } else { CodeFormat::Elf };
    let id = match names::role(&blob.name) {
        Some(Role::NumberedCode { id, .. }) => Some(id),
        _ => None,
    };
    Ok(CodeInput { blob, format, id })
}
