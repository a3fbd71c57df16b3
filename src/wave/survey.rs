//! A quick pass over one trace for what must be known before its first wave is stitched.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::address_map::AddressMap;
use super::location::{Location, Start, TracedUnit};
use super::markers::Marker;
use super::registers::{Registers, Written};
use crate::token::{Buffer, Kind};
use crate::units::Pc;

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
    /// Walks the tokens without a clock, and looks only at registers, launches and jumps.
    pub fn of(buffer: &Buffer<'_>) -> Self {
        let family = buffer.header.family;
        let mut survey = Self::default();
        let mut registers = Registers::new(family, Vec::new());
        let mut unit = TracedUnit::at_start_of(buffer);
        let mut indices = HashMap::new();
        let mut count = |entries: &mut Vec<Entry>, pc, launched, traced| {
            let index = *indices.entry(pc).or_insert_with(|| {
                entries.push(Entry { pc, launched: 0, traced: 0 });
                entries.len() - 1
            });
            entries[index].launched += launched;
            entries[index].traced += traced;
        };

        for token in buffer.tokens() {
            match token.kind() {
                Kind::Reg | Kind::RegCs => {
                    if let Some(Written::Marker(Marker::CounterInterval(_))) =
                        registers.write(&token)
                    {
                        survey.last_interval = Some(token.position);
                    }
                }
                Kind::WaveStart | Kind::WaveStartExt => {
                    let traced = unit.holds(&token);
                    if Start::of(family, &token, traced) == Start::Launch {
                        count(&mut survey.entries, registers.entry(&token), 1, traced.into());
                        let cu = Location::of(family, &token).cu;
                        *survey.launches_by_cu.entry(cu).or_default() += 1;
                    }
                }
                Kind::RegInit if token.starts_dispatch() => {
                    count(&mut survey.entries, registers.entry(&token), 0, 0);
                }
                Kind::NewPc => survey.destinations.extend(registers.place(token.address())),
                Kind::Header => unit = TracedUnit::named_by(&token),
                _ => {}
            }
        }
        Self { from_start: registers.markers.from_start, traced_cu: unit.cu, ..survey }
    }
}
