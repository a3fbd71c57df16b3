//! Finding the code of kernels that no marker or file places.
//!
//! Objects are loaded at page boundaries, so few functions can lie at a kernel's address. Each is
//! tried on the kernel's waves, and is believed only if it alone fits them all exactly.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use super::capture::RawDispatch;
use super::engines::{self, EngineTrace};
use super::trace::Preferred;
use crate::code::{CodeObject, Program};
use crate::diagnostic::{Code, Diagnostic};
use crate::input::{CodeFile, CodeFormat, Library};
use crate::lean::Collect;
use crate::stitch::Stitcher;
use crate::target::Family;
use crate::units::Pc;
use crate::wave::{AddressMap, Decoder, Ending, Track};

const PAGE_BYTES: u64 = 4096;
/// With preloaded arguments, a gfx9 wave starts after a prologue of this size.
pub(crate) const PRELOAD_BYTES: u64 = 256;

/// What was found out for one process.
#[derive(Debug, Default)]
pub(crate) struct Inference {
    pub loads: AddressMap,
    /// As in [`Library::adopted`].
    pub adopted: Vec<(u64, Arc<CodeFile>, Arc<dyn CodeObject>)>,
    verdicts: BTreeMap<Pc, Diagnostic>,
    /// The same with [`Preferred::Listings`], once a dispatch needs it.
    from_listings: OnceLock<Box<Self>>,
}

/// A guess at which function a kernel's entry lies in.
#[derive(Debug)]
struct Candidate {
    file: Arc<CodeFile>,
    object: Arc<dyn CodeObject>,
    id: Option<u64>,
    /// What to subtract from the entry to get an ELF address.
    load_address: u64,
    fits: bool,
}

/// One entry without code.
#[derive(Debug, Default)]
struct Question {
    candidates: Vec<Candidate>,
    waves_tried: u64,
}

impl Inference {
    /// The entries of traced waves that have no code, but might find some.
    pub fn needed_for(
        engines: &[EngineTrace<'_>],
        loads: &[&AddressMap],
        library: &Library,
    ) -> BTreeSet<Pc> {
        let nameless = |file: &Arc<CodeFile>| {
            file.input().format != CodeFormat::Listing && file.input().id.is_none()
        };
        let might_find = |pc: &Pc| match pc.is_absolute() {
            true => !library.files.is_empty() && library.symbol_at(*pc).is_none(),
            false => library.files.iter().any(nameless) && library.symbol_at(*pc).is_none(),
        };
        let entries = engines.iter().flat_map(|engine| {
            let traced = engine.prescan.entries.iter().filter(|entry| entry.traced > 0);
            traced.filter_map(|entry| Some(engine.place(entry.pc?, loads)))
        });
        entries.into_set().into_iter().filter(might_find).collect()
    }

    /// Made from all dispatches of the process, so that selecting some changes nothing.
    pub fn of(dispatch: RawDispatch<'_>, preferred: Preferred) -> &Self {
        let cell = &dispatch.owner().inference;
        // Not `get_or_init`: rayon may run another dispatch of this process on the waiting thread.
        let first = cell.get().unwrap_or_else(|| {
            let inference = Self::new(dispatch, Preferred::CodeObjects);
            cell.get_or_init(|| inference)
        });
        if preferred == Preferred::CodeObjects {
            return first;
        }
        first.from_listings.get().unwrap_or_else(|| {
            let inference = Box::new(Self::new(dispatch, preferred));
            first.from_listings.get_or_init(|| inference)
        })
    }

    pub fn verdict(&self, entry: Pc) -> Option<Diagnostic> {
        self.verdicts.get(&entry).cloned()
    }

    fn new(dispatch: RawDispatch<'_>, preferred: Preferred) -> Self {
        let mut placed = dispatch.owner().loads.code_objects().into_set();
        let mut questions: BTreeMap<Pc, Question> = BTreeMap::new();
        let mut highest_id = 0;
        for sibling in dispatch.siblings() {
            let (engines, library) =
                (engines::open_all(sibling).0, sibling.library_preferring(preferred));
            let loads = sibling.stated_loads(&engines);
            for prescan in engines.iter().map(|engine| &engine.prescan) {
                placed.extend(prescan.from_start.code_objects());
                placed
                    .extend(prescan.entries.iter().filter_map(|entry| Some(entry.pc?.code_object)));
            }
            for entry in Self::needed_for(&engines, &loads, &library) {
                let family = engines[0].family();
                let question = questions.entry(entry).or_default();
                if question.candidates.is_empty() {
                    question.candidates = candidates(family, entry, &library, &placed);
                }
                engines.iter().for_each(|engine| question.try_on(entry, engine, &loads));
            }
            let ids = library.files.iter().filter_map(|file| file.input().id);
            highest_id = ids.chain(placed.last().copied()).fold(highest_id, u64::max);
        }
        Self::conclude(&questions, highest_id)
    }

    fn conclude(questions: &BTreeMap<Pc, Question>, mut highest_id: u64) -> Self {
        let winners: Vec<(Pc, &Candidate)> = questions
            .iter()
            .filter_map(|(&entry, question)| Some((entry, question.winner()?)))
            .collect();
        let mut inference = Self::default();
        for (&entry, question) in questions {
            let contested = |winner: &Candidate| {
                let rivals = winners.iter().filter(|rival| rival.0.is_absolute());
                entry.is_absolute() && { rivals }.any(|rival| winner.contradicts(rival.1))
            };
            let Some(winner) = question.winner().filter(|winner| !contested(winner)) else {
                inference.verdicts.insert(entry, question.give_up(entry));
                continue;
            };
            let known =
                inference.adopted.iter().find(|known| Arc::ptr_eq(&known.2, &winner.object));
            let id = match (winner.id, known) {
                _ if !entry.is_absolute() => entry.code_object,
                (Some(id), _) | (None, Some(&(id, ..))) => id,
                (None, None) => {
                    highest_id = highest_id.saturating_add(1);
                    highest_id
                }
            };
            if winner.id.is_none() {
                inference.adopted.push((id, Arc::clone(&winner.file), Arc::clone(&winner.object)));
            }
            let mut message = format!("this is taken to be code object {id}");
            if entry.is_absolute() {
                inference.loads.insert(id, winner.load_address, winner.size());
                message += &format!(", loaded at {:#x}", winner.load_address);
            }
            message += "; that is inferred, since no other code fits the waves";
            let note = Diagnostic::new(Code::LoadAddressInferred, message);
            inference.verdicts.insert(entry, note.in_file(&winner.file.input().blob.name));
        }
        inference
    }
}

fn candidates(
    family: Family,
    entry: Pc,
    library: &Library,
    placed: &BTreeSet<u64>,
) -> Vec<Candidate> {
    let prologues: &[u64] =
        if family.target().preloads_arguments { &[0, PRELOAD_BYTES] } else { &[0] };
    let mut found: Vec<Candidate> = Vec::new();
    for file in &library.files {
        for (id, object) in file.members() {
            let free = id.is_none_or(|id| entry.is_absolute() && !placed.contains(&id));
            if !free || object.gpu().is_some_and(|gpu| gpu.family() != Some(family)) {
                continue;
            }
            let starts = object.symbols().iter().flat_map(|symbol| {
                let inside = prologues.iter().filter(|&&skip| skip < symbol.size);
                inside.filter_map(|skip| symbol.address.checked_add(*skip))
            });
            for load_address in starts.filter_map(|start| entry.address.checked_sub(start)) {
                let aligned =
                    if entry.is_absolute() { load_address % PAGE_BYTES } else { load_address };
                let (file, object) = (Arc::clone(file), Arc::clone(object));
                let candidate = Candidate { file, object, id: *id, load_address, fits: true };
                let is_same =
                    |c: &Candidate| c.is_same_object(&candidate) && c.load_address == load_address;
                if aligned == 0 && !found.iter().any(is_same) {
                    found.push(candidate);
                }
            }
        }
    }
    found
}

impl Question {
    fn try_on(&mut self, entry: Pc, engine: &EngineTrace<'_>, loads: &[&AddressMap]) {
        let family = engine.family();
        let destinations = engine.prescan.destinations.iter().map(|&pc| engine.place(pc, loads));
        let roots: Vec<Pc> = std::iter::once(entry).chain(destinations).collect();
        let mut alive: Vec<_> = self.candidates.iter_mut().filter(|c| c.fits).collect();
        let programs: Vec<Program> =
            alive.iter().map(|c| c.program(family, entry, &roots)).collect();
        let stitchers: Vec<_> = programs.iter().map(Stitcher::new).collect();

        let tracks =
            Decoder::new(&engine.buffer(), &engine.prescan, loads).flat_map(|batch| batch.tracks);
        for track in tracks.filter(|track| track.entry == Some(entry) && !track.records.is_empty())
        {
            self.waves_tried += 1;
            for (candidate, stitcher) in alive.iter_mut().zip(&stitchers) {
                candidate.fits = candidate.fits && fits_exactly(stitcher, track.clone());
            }
            if alive.iter().all(|candidate| !candidate.fits) {
                return;
            }
        }
    }

    fn winner(&self) -> Option<&Candidate> {
        let mut fitting = self.candidates.iter().filter(|candidate| candidate.fits);
        fitting.next().filter(|_| fitting.next().is_none() && self.waves_tried > 0)
    }

    fn give_up(&self, entry: Pc) -> Diagnostic {
        const MOST_NAMED: usize = 6;
        let fitting: Vec<_> = self.candidates.iter().filter(|candidate| candidate.fits).collect();
        let (problem, named) = match (self.waves_tried, fitting.is_empty()) {
            (_, true) => ("no code fits its waves", self.candidates.iter().collect()),
            (0, _) => ("no traced wave has instructions to confirm its code with", fitting),
            _ => ("the choice of its code is ambiguous", fitting),
        };
        let describe =
            |c: &&Candidate| format!("{} at {:#x}", c.file.input().blob.name, c.load_address);
        let mut names: Vec<String> = named.iter().take(MOST_NAMED).map(describe).collect();
        names.extend(
            (named.len() > MOST_NAMED).then(|| format!("{} more", named.len() - MOST_NAMED)),
        );
        let names = if names.is_empty() { "none".into() } else { names.join(", ") };
        let message = match entry.is_absolute() {
            true => format!(
                "nothing says which code was loaded at {:#x}, and {problem} (candidates: {names}). \
                 Give load addresses in a *_results.json (rocprofv3 --output-format json)",
                entry.address
            ),
            false => format!(
                "no file is named as code object {0}, and {problem} (candidates: {names}). Name \
                 the right file *_code_object_id_{0}.out",
                entry.code_object
            ),
        };
        Diagnostic::new(Code::LoadAddressUnknown, message)
    }
}

pub(crate) fn fits_exactly(stitcher: &Stitcher<'_>, mut track: Track) -> bool {
    let (_, fit) = stitcher.stitch(&mut track);
    let ends_right = fit.reached_end || track.ending != Ending::Finished;
    fit.matched > 0 && fit.misses == 0 && !fit.went_out_of_step && ends_right
}

impl Candidate {
    /// The object's code at the addresses that the waves know it by.
    fn program(&self, family: Family, entry: Pc, roots: &[Pc]) -> Program {
        Program::reachable_from(family, roots, |pc| {
            let address = pc.address.checked_sub(self.load_address);
            let address = address.filter(|_| pc.code_object == entry.code_object)?;
            let mut function = self.object.function_at(family, address)?;
            for instruction in &mut function.instructions {
                instruction.address = instruction.address.wrapping_add(self.load_address);
            }
            Some(function)
        })
    }

    fn size(&self) -> u64 {
        let ends = self.object.symbols().iter().map(|s| s.address.saturating_add(s.size));
        ends.max().unwrap_or(0)
    }

    fn is_same_object(&self, other: &Self) -> bool {
        (self.id.is_some() && self.id == other.id) || Arc::ptr_eq(&self.object, &other.object)
    }

    /// One object at two addresses, or two objects in one place.
    fn contradicts(&self, other: &Self) -> bool {
        if self.is_same_object(other) {
            return self.load_address != other.load_address;
        }
        let reaches = |a: &Self, b: &Self| a.load_address.saturating_add(a.size()) > b.load_address;
        reaches(self, other) && reaches(other, self)
    }
}
