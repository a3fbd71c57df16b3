//! The files of an export that are not about single waves, read back into records.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use serde::de::{Error as _, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::code::Program;
use crate::error::Result;
use crate::input::Library;
use crate::limits::LATEST_CYCLE;
use crate::pipeline::raw::trace::Kernel;
use crate::units::{Category, Cycle, Pc};
use crate::wave::{Event, EventType, Launch, Location, OtherSimd, RealtimeSample, ShaderData};

/// The first `N` numbers of a row. Later versions of the format add columns.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Row<const N: usize>(pub [i64; N]);

impl<'de, const N: usize> Deserialize<'de> for Row<N> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self([0; N]))
    }
}

impl<'de, const N: usize> Visitor<'de> for Row<N> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a row of {N} numbers")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut row: A) -> Result<Self, A::Error> {
        for column in 0..N {
            let number =
                row.next_element()?.ok_or_else(|| A::Error::invalid_length(column, &self))?;
            if !(-LATEST_CYCLE..=LATEST_CYCLE).contains(&number) {
                return Err(A::Error::custom(format!("{number} is out of range")));
            }
            self.0[column] = number;
        }
        while row.next_element::<IgnoredAny>()?.is_some() {}
        Ok(self)
    }
}

pub(crate) fn category(code: i64) -> Category {
    Category::ALL.get(code as usize).copied().unwrap_or(Category::None)
}

/// A wave's start or end. There can be millions.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(from = "Row<6>")]
pub(crate) struct OccupancyRow {
    pub time: Cycle,
    pub location: Location,
    pub start: bool,
    pub kernel: u32,
}

impl From<Row<6>> for OccupancyRow {
    fn from(Row([time, cu, simd, slot, start, kernel]): Row<6>) -> Self {
        let location = Location::new(cu as u8, simd as u8, slot as u8);
        Self { time, location, start: start != 0, kernel: kernel as u32 }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum EventKind {
    Dispatch,
    #[default]
    #[serde(other)]
    Other,
}

/// The keys of a launch or an event that are read.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct EventRow {
    kind: EventKind,
    time: Cycle,
    #[serde(rename = "type")]
    event_type: u8,
    kernel_id: u32,
    vgprs: Option<u32>,
    sgprs: Option<u32>,
    lds_size: Option<u32>,
    wave_size: Option<u32>,
    thread_dim_x: u32,
    thread_dim_y: u32,
    thread_dim_z: u32,
}

impl EventRow {
    pub fn launch(&self, entries: &HashMap<u32, Pc>) -> Option<Launch> {
        (self.kind == EventKind::Dispatch).then(|| Launch {
            time: self.time,
            entry: entries.get(&self.kernel_id).copied(),
            vgprs: self.vgprs,
            sgprs: self.sgprs,
            lds_bytes: self.lds_size,
            workgroup_size: [self.thread_dim_x, self.thread_dim_y, self.thread_dim_z],
            wave_size: self.wave_size,
            ..Launch::default()
        })
    }

    pub fn packet_loss(&self) -> Option<Event> {
        let (time, event_type) = (self.time, EventType::PacketLoss);
        let event = Event { time, event_type, me: 0, pipe: 0, flags: 0, payload: 0, offset: 0 };
        (self.event_type == event_type as u8).then_some(event)
    }
}

/// One engine's launches and packet losses. Its other events can be millions, and none is needed.
#[derive(Debug, Default)]
pub(crate) struct Events(pub Vec<EventRow>);

impl<'de> Deserialize<'de> for Events {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'de> Visitor<'de> for Events {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of events")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut rows: A) -> Result<Self, A::Error> {
        while let Some(row) = rows.next_element::<EventRow>()? {
            if row.kind == EventKind::Dispatch || row.packet_loss().is_some() {
                self.0.push(row);
            }
        }
        Ok(self)
    }
}

/// `occupancy.json`.
#[derive(Debug, Default)]
pub(crate) struct OccupancyFile {
    /// In order of time.
    pub engines: BTreeMap<u32, Vec<OccupancyRow>>,
    pub events: BTreeMap<u32, Events>,
    /// By kernel id.
    names: BTreeMap<u32, String>,
}

impl<'de> Deserialize<'de> for OccupancyFile {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for OccupancyFile {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object with the rows of each shader engine")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut keys: A) -> Result<Self, A::Error> {
        while let Some(key) = keys.next_key::<String>()? {
            match (key.parse(), key.as_str()) {
                (Ok(engine), _) => {
                    self.engines
                        .insert(engine, keys.next_value::<Option<_>>()?.unwrap_or_default());
                }
                (_, "dispatches") => {
                    self.names = keys.next_value::<Option<_>>()?.unwrap_or_default()
                }
                (_, "events") => self.events = keys.next_value::<Option<_>>()?.unwrap_or_default(),
                _ => drop(keys.next_value::<IgnoredAny>()?),
            }
        }
        Ok(self)
    }
}

/// The kernels that launched waves, and the entry of each kernel id.
///
/// The file names a kernel by its symbol or by its place. One that is not in the listing gets its
/// id as a made-up address. Without any launch, the listing's functions stand for the kernels.
pub(crate) fn kernels(
    file: &OccupancyFile,
    program: &Program,
    library: &Library,
) -> (Vec<Kernel>, HashMap<u32, Pc>) {
    let mut launched: BTreeMap<u32, u64> = BTreeMap::new();
    for row in file.engines.values().flatten().filter(|row| row.start && row.kernel != 0) {
        *launched.entry(row.kernel).or_default() += 1;
    }
    let functions = program.functions().iter();
    let starts: HashMap<_, _> = functions.map(|f| (f.symbol.as_deref(), f.start)).collect();
    let (mut kernels, mut entries) = (BTreeMap::new(), HashMap::new());
    for (id, launched) in launched {
        let name = file.names.get(&id).map(String::as_str);
        let place = name.and_then(|name| {
            let (object, address) = name.split_once(" / 0x")?;
            Some(Pc {
                code_object: object.parse().ok()?,
                address: u64::from_str_radix(address, 16).ok()?,
            })
        });
        let symbol = match place {
            Some(pc) => library.symbol_at(pc).map(|found| found.1.name.clone()),
            None => name.map(str::to_owned),
        };
        let entry = place.or_else(|| starts.get(&Some(name?)).copied());
        let entry = entry.unwrap_or(Pc { code_object: 0, address: id.into() });
        entries.insert(id, entry);
        let kernel = Kernel { entry: Some(entry), symbol, launched: 0, traced: 0 };
        kernels.entry(entry).or_insert(kernel).launched += launched;
    }
    if file.engines.is_empty() {
        for function in program.functions() {
            // Code without a symbol is listed under its place.
            let symbol = function.symbol.clone().filter(|name| *name != function.start.to_string());
            let entry = Some(function.start);
            kernels.insert(function.start, Kernel { entry, symbol, launched: 0, traced: 1 });
        }
    }
    (kernels.into_values().collect(), entries)
}

/// `realtime.json`.
#[derive(Debug, Default, Deserialize)]
pub(crate) struct RealtimeFile {
    metadata: Option<RealtimeMetadata>,
    #[serde(flatten)]
    engines: HashMap<String, serde_json::Value>,
}

#[derive(Debug, Deserialize)]
struct RealtimeMetadata {
    frequency: Option<u64>,
}

impl RealtimeFile {
    pub fn frequency(&self) -> Option<u64> {
        self.metadata.as_ref()?.frequency.filter(|&hertz| hertz != 0)
    }

    pub fn samples(&self, engine: u32) -> Vec<RealtimeSample> {
        let rows = self.engines.get(&format!("SE{engine}")).and_then(|rows| rows.as_array());
        let sample = |row: &serde_json::Value| {
            Some(RealtimeSample { time: row[0].as_i64()?, ticks: row[1].as_u64()? })
        };
        rows.into_iter().flatten().filter_map(sample).collect()
    }
}

/// `shaderdata_*.json` or `other_simd_*.json`.
#[derive(Debug, Deserialize)]
pub(crate) struct SeriesFile {
    records: Option<Vec<Row<6>>>,
    instructions: Option<Vec<Row<3>>>,
}

impl SeriesFile {
    pub fn shader_data(self) -> Vec<ShaderData> {
        let record = |Row([time, value, cu, simd, slot, flags])| {
            let location = Location::new(cu as u8, simd as u8, slot as u8);
            ShaderData { time, value: value as u32, location, flags: flags as u8 }
        };
        self.records.into_iter().flatten().map(record).collect()
    }

    pub fn other_simd(self) -> Vec<OtherSimd> {
        let record = |Row([time, cycles, code])| OtherSimd {
            time,
            cycles: cycles as u16,
            wgp: 0,
            category: category(code),
        };
        self.instructions.into_iter().flatten().map(record).collect()
    }
}
