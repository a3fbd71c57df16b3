//! A quick pass over one trace for what must be known before its first wave is stitched.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::address_map::AddressMap;
use super::location::{Location, Start, TracedUnit};
use super::markers::Marker;
use super::registers::{Registers, Written};
use crate::target::Family;
use crate::token::{Buffer, Kind, Sieve, Token, Visitor, Wanted};
use crate::units::{Cycle, Pc};

/// A kernel's entry, and how many waves started there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    /// `None` for waves whose program address is not in the trace.
    pub pc: Option<Pc>,
    /// Waves anywhere in the shader engine.
    pub launched: u64,
    /// Those among them on the traced unit.
    pub traced: u64,
}

/// Where the waves of one trace start and jump to. PCs are placed by its markers alone.
#[derive(Clone, Debug, Default)]
pub struct Survey {
    /// The entries of waves and of dispatch records, in order of first appearance.
    pub entries: Vec<Entry>,
    /// The destinations of indirect jumps.
    pub destinations: BTreeSet<Pc>,
    /// The code objects that were loaded before the trace began. Their markers can follow the
    /// first waves.
    pub from_start: AddressMap,
    /// The CU whose instructions were traced, as in [`Location::cu`].
    pub traced_cu: u8,
    /// How many waves each CU launched.
    pub launches_by_cu: BTreeMap<u8, u64>,
    /// The position of the last marker that gives the counters' interval.
    pub(super) last_interval: Option<usize>,
}

impl Survey {
    /// As [`Self::in_parallel`], but on this thread alone.
    pub fn of(buffer: &Buffer<'_>) -> Self {
        Self::by(buffer, |sieve, surveyor| while sieve.visit_block(surveyor) {})
    }

    /// Looks only at registers, launches and jumps, on rayon's threads.
    pub fn in_parallel(buffer: &Buffer<'_>) -> Self {
        Self::by(buffer, |sieve, surveyor| sieve.visit_all_in_parallel(surveyor))
    }

    fn by(buffer: &Buffer<'_>, visit: impl FnOnce(&mut Sieve<'_>, &mut Surveyor)) -> Self {
        let mut surveyor = Surveyor {
            survey: Self::default(),
            family: buffer.header.family,
            registers: Registers::new(buffer.header.family, Vec::new()),
            unit: TracedUnit::at_start_of(buffer),
            entry_indices: HashMap::new(),
        };
        visit(&mut Sieve::new(buffer.tokens(), Wanted::Addresses), &mut surveyor);
        let Surveyor { survey, registers, unit, .. } = surveyor;
        Self { from_start: registers.markers.from_start, traced_cu: unit.cu, ..survey }
    }
}

struct Surveyor {
    survey: Survey,
    family: Family,
    registers: Registers<'static>,
    unit: TracedUnit,
    entry_indices: HashMap<Option<Pc>, usize>,
}

impl Surveyor {
    fn entry_of(&mut self, token: &Token) -> &mut Entry {
        let (pc, entries) = (self.registers.entry(token), &mut self.survey.entries);
        let index = *self.entry_indices.entry(pc).or_insert_with(|| {
            entries.push(Entry { pc, launched: 0, traced: 0 });
            entries.len() - 1
        });
        &mut entries[index]
    }
}

impl Visitor for Surveyor {
    fn instruction(&mut self, _: Cycle, _: Token) {}

    fn other(&mut self, _: Cycle, token: &Token) {
        match token.kind() {
            _ if token.starts_dispatch() => _ = self.entry_of(token),
            Kind::Reg | Kind::RegCs => {
                if let Some(Written::Marker(Marker::CounterInterval(_))) =
                    self.registers.write(token)
                {
                    self.survey.last_interval = Some(token.position);
                }
            }
            Kind::WaveStart | Kind::WaveStartExt => {
                let traced = self.unit.holds(token);
                if Start::of(self.family, token, traced) == Start::Launch {
                    let entry = self.entry_of(token);
                    entry.launched += 1;
                    entry.traced += u64::from(traced);
                    let cu = Location::of(self.family, token).cu;
                    *self.survey.launches_by_cu.entry(cu).or_default() += 1;
                }
            }
            Kind::NewPc => self.survey.destinations.extend(self.registers.place(token.address())),
            Kind::Header => self.unit = TracedUnit::named_by(token),
            _ => {}
        }
    }
}
