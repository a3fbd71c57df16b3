//! What the words that `s_ttracedata` sends mean, by a code object's `.sqtt_funcmap`.

use std::collections::{BTreeMap, HashMap};

use crate::code::funcmap_rows;
use crate::input::Library;
use crate::lean::Collect;
use crate::units::Pc;

/// What a funcmap calls a marker.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MarkerName {
    pub name: String,
    /// Its source position, if the funcmap has it.
    pub location: Option<String>,
}

/// Where a marker word holds the shader clock: bits `shift` and up of it, in its top `bits`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ClockField {
    pub bits: u32,
    pub shift: u32,
}

/// One word, read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Word {
    pub id: u32,
    pub closes: bool,
    pub opens: bool,
    /// How many of the wave's next words are data.
    pub payload: u32,
    /// The low bits of the shader clock when it was issued.
    pub clock: Option<(ClockField, u32)>,
}

/// One code object's funcmap.
#[derive(Clone, Debug, Default)]
pub(crate) struct Funcmap {
    names: HashMap<u32, MarkerName>,
    payloads: HashMap<u32, u32>,
    clock: Option<ClockField>,
}

impl Funcmap {
    fn parse(section: &str) -> Self {
        let mut map = Self::default();
        for row in funcmap_rows(section).filter(|row| row.kind != 'K') {
            let location = (!row.location.is_empty()).then(|| row.location.to_owned());
            map.names.insert(row.id, MarkerName { name: row.name.to_owned(), location });
        }
        for row in section.split(['\n', '\0']).map(str::trim_end) {
            if let Some((id, attributes)) = row.strip_prefix("R:").and_then(|r| r.split_once(':')) {
                map.payloads.extend(id.parse().ok().zip(number(attributes, "extra_payload_count")));
            } else if let Some(attributes) = row.strip_prefix("M:") {
                let bits = number(attributes, "shader_clock_bits");
                let field = bits.zip(number(attributes, "shader_clock_shift"));
                let fits = |&(bits, shift): &_| (1..=29).contains(&bits) && shift <= 32 - bits;
                map.clock = field.filter(fits).map(|(bits, shift)| ClockField { bits, shift });
            }
        }
        map
    }

    /// `may_hold_clock` is false for the 8-bit form.
    pub fn read(&self, value: u32, may_hold_clock: bool) -> Word {
        let (closes, opens) = (value & 1 != 0, value & 2 != 0);
        let packed = self.clock.filter(|_| may_hold_clock).and_then(|field| {
            let id = value << field.bits >> field.bits >> 2;
            let is_known = id == 0 && closes || self.names.contains_key(&id);
            is_known.then(|| (id, (field, value >> (32 - field.bits) << field.shift)))
        });
        let id = packed.map_or(value >> 2, |packed| packed.0);
        let payload = self.payloads.get(&id).copied().filter(|_| id != 0).unwrap_or(0);
        let clock = packed.map(|packed| packed.1).filter(|_| payload == 0);
        Word { id, closes, opens, payload, clock }
    }
}

fn number(attributes: &str, key: &str) -> Option<u32> {
    attributes.split(';').find_map(|pair| pair.strip_prefix(key)?.strip_prefix('=')?.parse().ok())
}

/// The funcmaps of a dispatch's kernels. A wave's markers are those of its entry's code object.
#[derive(Clone, Debug, Default)]
pub struct MarkerTable {
    by_object: BTreeMap<u64, Funcmap>,
    /// Without a funcmap, words are read as markers that have only numbers.
    nameless: Funcmap,
}

impl MarkerTable {
    /// Reads the funcmaps of the code objects that hold `entries`.
    pub fn new(library: &Library, entries: impl IntoIterator<Item = Pc>) -> Self {
        let section = |id| library.objects(id).find_map(|(_, object)| object.funcmap());
        let ids = entries.into_iter().map(|entry| entry.code_object);
        Self::of_sections(ids.filter_map(|id| Some((id, section(id)?))))
    }

    /// Reads the funcmaps of code objects, given by id.
    pub fn of_sections<'a>(sections: impl IntoIterator<Item = (u64, &'a str)>) -> Self {
        let sections = sections.into_map();
        let by_object = sections.into_iter().map(|(id, text)| (id, Funcmap::parse(text)));
        Self { by_object: by_object.into_map(), nameless: Funcmap::default() }
    }

    /// Whether the kernel at `entry` has a funcmap. If not, its words may be anything.
    pub fn covers(&self, entry: Pc) -> bool {
        self.by_object.contains_key(&entry.code_object)
    }

    /// What the kernel at `entry` calls a marker.
    pub fn name(&self, entry: Pc, id: u32) -> Option<&MarkerName> {
        self.funcmap(entry).names.get(&id)
    }

    /// That name, or else `marker 7`.
    pub fn label(&self, entry: Pc, id: u32) -> String {
        self.name(entry, id).map_or_else(|| format!("marker {id}"), |found| found.name.clone())
    }

    /// Whether any marker carries the clock, so that a second pass can time it better.
    pub fn has_clocks(&self) -> bool {
        self.by_object.values().any(|map| map.clock.is_some())
    }

    pub(crate) fn funcmap(&self, entry: Pc) -> &Funcmap {
        self.by_object.get(&entry.code_object).unwrap_or(&self.nameless)
    }
}
