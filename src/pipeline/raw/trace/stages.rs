//! Settling which program each wave ran, in a trace that has graphics work.
//!
//! Each traced wave is tried on the latest programs of every stage, and gets the program that
//! alone fits it exactly. A dispatcher launches its waves in order, so traced waves also settle
//! the waves between them.

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::code::Program;
use crate::diagnostic::{Code, Diagnostic, counted};
use crate::input::Library;
use crate::lean::Collect;
use crate::pipeline::raw::engines::EngineTrace;
use crate::pipeline::raw::inference::fits_exactly;
use crate::stitch::Stitcher;
use crate::units::Pc;
use crate::wave::{AddressMap, Anchor, Decoder, STAGES, Stages, Track};

/// How many of a stage's latest programs a wave may belong to: one for each hardware context.
const PROGRAMS_IN_FLIGHT: u32 = 8;

/// A stage, and the index of one of its programs.
type Binding = (usize, u32);

/// Gives the engine's staged waves their entries, and reports the waves that get no entry.
pub(crate) fn settle(
    engine: &mut EngineTrace<'_>,
    loads: &[&AddressMap],
    library: &Library,
) -> Option<Diagnostic> {
    let stages = &engine.prescan.stages;
    if stages.waves.is_empty() {
        return None;
    }
    let fits = try_traced_waves(engine, loads, library);
    let mut by_dispatcher: BTreeMap<u8, Vec<usize>> = BTreeMap::new();
    for (index, wave) in stages.waves.iter().enumerate() {
        by_dispatcher.entry(wave.dispatcher).or_default().push(index);
    }
    let mut entries = vec![None; stages.waves.len()];
    for waves in by_dispatcher.values() {
        let settled = settle_dispatcher(stages, waves, &fits);
        waves.iter().zip(settled).for_each(|(&wave, entry)| entries[wave] = entry);
    }
    engine.prescan.settle(&entries);

    let unsettled = engine.prescan.stages.waves.iter().filter(|wave| wave.entry.is_none());
    let (count, traced) = (unsettled.clone().count(), unsettled.filter(|w| w.traced).count());
    let message = format!(
        "the trace has graphics work, and does not settle the shader of {} ({traced} traced in \
         detail), so no shader's figures include them. Only a wave with instruction timing can be \
         matched to a shader, and only if no other shader that was bound fits it too",
        counted(count as u64, "wave")
    );
    (count > 0).then(|| engine.input.locate(Diagnostic::new(Code::UnknownStage, message)))
}

/// For each staged wave that has instructions, by its index, the programs that fit it.
fn try_traced_waves(
    engine: &EngineTrace<'_>,
    loads: &[&AddressMap],
    library: &Library,
) -> HashMap<usize, Vec<Binding>> {
    let (family, stages) = (engine.family(), &engine.prescan.stages);
    let roots = stages.programs().chain(engine.prescan.destinations.iter().copied());
    let roots = Vec::from_iter(roots.map(|pc| engine.place(pc, loads)).into_set());
    let program =
        Program::reachable_from(family, &roots, |pc| Some(library.function_at(family, pc)?.1));
    let stitcher = Stitcher::new(&program);

    let traced = stages.waves.iter().enumerate().filter(|(_, wave)| wave.traced);
    let indices: HashMap<_, _> =
        traced.map(|(index, wave)| ((wave.time, wave.location), index)).collect();
    // Most waves of a draw take the same path.
    let mut verdicts: HashMap<(u64, Pc), bool> = HashMap::new();
    let try_wave = |track: Track| {
        let index = *indices.get(&(track.begin, track.location))?;
        let (programs_set, path) = (stages.waves[index].programs_set, path_of(&track));
        let latest = |stage: usize| {
            let set = programs_set[stage];
            (set.saturating_sub(PROGRAMS_IN_FLIGHT)..set).map(move |program| (stage, program))
        };
        let fitting = (0..STAGES).flat_map(latest).filter(|&(stage, program)| {
            let entry = engine.place(stages.program(stage, program), loads);
            *verdicts.entry((path, entry)).or_insert_with(|| {
                let mut track = Track { entry: Some(entry), ..track.clone() };
                track.anchors.insert(0, Anchor { index: 0, pc: Some(entry) });
                fits_exactly(&stitcher, track)
            })
        });
        Some((index, fitting.collect()))
    };
    let tracks = Decoder::new(&engine.buffer(), &engine.prescan, loads).flat_map(|b| b.tracks);
    tracks.filter(|track| !track.records.is_empty()).filter_map(try_wave).collect()
}

/// A hash of all that decides whether a wave fits some code.
fn path_of(track: &Track) -> u64 {
    let mut hasher = DefaultHasher::new();
    track.records.iter().for_each(|record| hasher.write_u8(record.category_code()));
    track.anchors.iter().for_each(|anchor| (anchor.index, anchor.pc).hash(&mut hasher));
    hasher.write_u8(track.ending as u8);
    hasher.finish()
}

/// The value that all items have, if there are any.
fn sole<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Option<T> {
    let mut items = items.into_iter();
    items.next().filter(|first| items.all(|item| item == *first))
}

/// The entries of one dispatcher's waves, which are given by their indices in order of launch.
fn settle_dispatcher(
    stages: &Stages,
    waves: &[usize],
    fits: &HashMap<usize, Vec<Binding>>,
) -> Vec<Option<Pc>> {
    let address = |(stage, program): Binding| stages.program(stage, program);
    let (mut entries, mut bindings) = (Vec::new(), Vec::new());
    let mut oldest = [0; STAGES];
    for wave in waves {
        let fitting = fits.get(wave).into_iter().flatten().copied();
        let fitting: Vec<_> = fitting.filter(|&(stage, index)| index >= oldest[stage]).collect();
        entries.push(sole(fitting.iter().copied().map(address)));
        bindings.push(sole(fitting).inspect(|&(stage, index)| oldest[stage] = index));
    }

    // A compute wave always runs its queue's latest program.
    let compute_entries = waves.iter().map(|&wave| stages.waves[wave].compute_entry);
    let pairs = entries.iter().zip(compute_entries.clone()).filter(|pair| pair.0.is_some());
    if sole(pairs.map(|(&entry, compute_entry)| entry == compute_entry)) == Some(true) {
        return compute_entries.collect();
    }

    let Some(stage) = sole(bindings.iter().flatten().map(|binding| binding.0)) else {
        return entries;
    };
    // A wave's program is no older than an earlier wave's, and no newer than a later wave's.
    let mut newest = u32::MAX;
    let mut newest_of_each = vec![0; waves.len()];
    for (binding, bound) in bindings.iter().zip(&mut newest_of_each).rev() {
        newest = binding.map_or(newest, |binding| binding.1);
        *bound = newest;
    }
    let mut oldest = 0;
    for (place, wave) in waves.iter().enumerate() {
        oldest = bindings[place].map_or(oldest, |binding| binding.1);
        let latest_set = stages.waves[*wave].programs_set[stage].checked_sub(1);
        let is_only_choice = latest_set.map(|set| set.min(newest_of_each[place])) == Some(oldest);
        if is_only_choice && fits.get(wave).is_none_or(|fits| fits.contains(&(stage, oldest))) {
            entries[place] = Some(address((stage, oldest)));
        }
    }
    entries
}
