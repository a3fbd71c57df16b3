//! A quick pass over one trace for what must be known before its first wave is stitched.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::address_map::AddressMap;
use super::location::{Location, Start, TracedUnit};
use super::markers::Marker;
use super::piece::{Cut, blocks_in_a_piece};
use super::registers::{Registers, Written};
use super::stages::{StagedWave, Stages};
use crate::target::Family;
use crate::threads::Threads;
use crate::token::{Buffer, Kind, Token, TokenFilter, Visitor, Wanted};
use crate::units::{Cycle, Pc};

/// A kernel's entry, and how many waves started there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    /// `None` for waves whose program address is not in the trace.
    pub pc: Option<Pc>,
    /// Waves anywhere in the shader engine.
    pub launched: u64,
    /// The waves among them that ran on the traced unit.
    pub traced: u64,
}

/// Where the waves of one trace start and jump to. PCs are placed by its markers alone.
#[derive(Clone, Debug, Default)]
pub struct Prescan {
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
    /// The waves whose entry depends on their graphics stage. Until [`Self::settle`] they have
    /// none.
    pub stages: Stages,
    /// Taken for the high half of a program address that the trace gives only the low half of.
    pub(super) high_half: u32,
    /// The position of the last marker that gives the counters' interval.
    pub(super) last_interval: Option<usize>,
    /// Where the trace can be split among threads.
    pub(super) cuts: Vec<Cut>,
}

impl Prescan {
    /// As [`Self::new`], on this thread alone and for a trace that has its program addresses whole.
    pub fn of(buffer: &Buffer<'_>) -> Self {
        Self::new(buffer, 0, None)
    }

    /// Looks only at registers, launches and jumps. Program addresses may lack this high half.
    pub fn new(buffer: &Buffer<'_>, high_half: u32, helpers: Option<Threads>) -> Self {
        let blocks = blocks_in_a_piece(buffer.header.family);
        let scan = || Self::with_cuts(buffer, high_half, helpers, &|at| at % blocks == 0);
        let prepare_decoder = || TokenFilter::new(buffer.tokens(), Wanted::Records).prepare();
        helpers.map_or_else(scan, |threads| threads.join(scan, prepare_decoder).0)
    }

    /// Gives each of the staged waves its entry, if it has one.
    pub fn settle(&mut self, entries: &[Option<Pc>]) {
        let mut indices: HashMap<_, _> = self.entries.iter().map(|e| e.pc).zip(0..).collect();
        for (wave, &pc) in self.stages.waves.iter_mut().zip(entries) {
            let before = entry_at(&mut self.entries, &mut indices, wave.entry);
            before.launched -= 1;
            before.traced -= u64::from(wave.traced);
            let after = entry_at(&mut self.entries, &mut indices, pc);
            after.launched += 1;
            after.traced += u64::from(wave.traced);
            wave.entry = pc;
        }
        self.entries.retain(|entry| entry.pc.is_some() || entry.launched > 0);
    }

    /// `is_cut` tells whether to cut after so many blocks.
    pub(super) fn with_cuts(
        buffer: &Buffer<'_>,
        high_half: u32,
        helpers: Option<Threads>,
        is_cut: &(dyn Fn(usize) -> bool + Sync),
    ) -> Self {
        let mut prescanner = Prescanner {
            prescan: Self { stages: Stages::new(high_half), high_half, ..Self::default() },
            family: buffer.header.family,
            registers: Registers::new(buffer.header.family, high_half, Vec::new()),
            unit: TracedUnit::at_start_of(buffer),
            entry_indices: HashMap::new(),
        };
        let (mut blocks, mut cuts) = (0, Vec::new());
        let mut tokens = TokenFilter::new(buffer.tokens(), Wanted::Addresses);
        tokens.visit_all(helpers, &mut prescanner, &mut |tokens| {
            blocks += 1;
            cuts.extend(is_cut(blocks).then(|| Cut::at(tokens, buffer.header.family)));
        });
        let Prescanner { prescan, registers, unit, .. } = prescanner;
        Self { from_start: registers.markers.from_start, traced_cu: unit.cu, cuts, ..prescan }
    }
}

struct Prescanner {
    prescan: Prescan,
    family: Family,
    registers: Registers<'static>,
    unit: TracedUnit,
    entry_indices: HashMap<Option<Pc>, usize>,
}

fn entry_at<'e>(
    entries: &'e mut Vec<Entry>,
    indices: &mut HashMap<Option<Pc>, usize>,
    pc: Option<Pc>,
) -> &'e mut Entry {
    let index = *indices.entry(pc).or_insert_with(|| {
        entries.push(Entry { pc, launched: 0, traced: 0 });
        entries.len() - 1
    });
    &mut entries[index]
}

impl Prescanner {
    fn entry(&mut self, pc: Option<Pc>) -> &mut Entry {
        entry_at(&mut self.prescan.entries, &mut self.entry_indices, pc)
    }

    fn launch_wave(&mut self, time: Cycle, token: &Token, traced: bool) {
        let (location, mut pc) = (Location::of(self.family, token), self.registers.entry(token));
        let stages = &mut self.prescan.stages;
        if stages.has_graphics() {
            stages.waves.push(StagedWave {
                time,
                location,
                traced,
                dispatcher: token.dispatcher(),
                compute_entry: pc.take(),
                programs_set: stages.programs_set(),
                entry: None,
                position: token.position,
            });
        }
        let entry = self.entry(pc);
        entry.launched += 1;
        entry.traced += u64::from(traced);
        *self.prescan.launches_by_cu.entry(location.cu).or_default() += 1;
    }
}

impl Visitor for Prescanner {
    fn instruction(&mut self, _: Cycle, _: Token) {}

    fn other(&mut self, time: Cycle, token: &Token) {
        match token.kind() {
            _ if token.starts_dispatch() => _ = self.entry(self.registers.entry(token)),
            Kind::Reg | Kind::RegCs => {
                self.prescan.stages.write(self.family, token);
                if let Some(Written::Marker(Marker::CounterInterval(_))) =
                    self.registers.write(token)
                {
                    self.prescan.last_interval = Some(token.position);
                }
            }
            Kind::WaveStart | Kind::WaveStartExt => {
                let traced = self.unit.holds(token);
                if Start::of(self.family, token, traced) == Start::Launch {
                    self.launch_wave(time, token, traced);
                }
            }
            Kind::NewPc => self.prescan.destinations.extend(self.registers.place(token.address())),
            Kind::Header => self.unit = TracedUnit::named_by(token),
            _ => {}
        }
    }
}
