//! What the page reads as JSON. `page/common/data.js` gives the same types to its code.
//!
//! Ids and addresses are strings, since JavaScript's numbers hold only 53 bits. A page carries
//! its own reader, so these types may change from one release to the next.

use std::collections::BTreeSet;

use serde::Serialize;

use super::scopes::ScopeFacts;
use crate::analysis::hotspots::ranking::Figures;
use crate::analysis::{CycleClass, Cycles, SlowestWave};
use crate::document::html::CardPart;
use crate::units::Cycle;

#[derive(Debug, Serialize)]
pub(super) struct Index<'a> {
    pub title: &'a str,
    pub generator: &'a str,
    pub classes: Vec<ClassName>,
    pub files: &'a [SourceFile],
    pub picker: &'a [PickerRow],
}

/// The launches of one kernel that do the same work, or their comparisons.
#[derive(Debug, Serialize)]
pub(super) struct PickerRow {
    pub label: String,
    /// `dispatch`, or `kernel` for comparisons.
    pub part: &'static str,
    /// The position of the launch that stands for all.
    pub typical: usize,
    pub launches: Vec<PickerLaunch>,
}

/// The page lacks its blob if it did not fit.
#[derive(Debug, Serialize)]
pub(super) struct PickerLaunch {
    pub position: usize,
    pub label: String,
    /// What shows it in that case.
    pub command: String,
}

#[derive(Debug, Serialize)]
pub(super) struct ClassName {
    pub key: CycleClass,
    pub name: &'static str,
}

#[derive(Debug, Serialize)]
pub(super) struct SourceFile {
    pub path: String,
    pub refusal: Option<String>,
    /// Its text may not be what was compiled.
    pub changed: bool,
}

#[derive(Debug, Serialize)]
pub(super) struct Dispatch {
    pub cards: Vec<Card>,
    pub clock_hz: Option<u64>,
    pub listing: Listing,
    pub kernels: Vec<String>,
    /// The lanes of a wave of each kernel, and then of a wave of none.
    pub lanes: Vec<u32>,
    /// What a CU is called.
    pub unit: &'static str,
    /// The blob of each engine's [`Unit`]s.
    pub units: String,
    /// The blob of the sampled critical paths, and how many there are.
    pub paths: (String, usize),
    pub engines: Vec<Engine>,
}

/// A titled part of the summary.
#[derive(Debug, Default, Serialize)]
pub struct Card {
    pub title: String,
    pub parts: Vec<CardPart>,
    /// Where the addresses in its text lie.
    pub code_object: Option<String>,
    pub breakdown: Option<Breakdown>,
    pub slowest_wave: Option<SlowestWave>,
    /// Whether only its title shows at first.
    pub folded: bool,
    /// Its title's class of the style sheet, if that is a verdict.
    pub verdict: Option<&'static str>,
    /// Whether it is about the use of all CUs.
    pub is_of_units: bool,
    pub floors: Option<Floors>,
    pub findings: Vec<FindingCard>,
    /// What follows the findings.
    pub notes: Vec<CardPart>,
}

/// The main loop's cycles per iteration, and its highest floors.
#[derive(Debug, Serialize)]
pub struct Floors {
    pub header: String,
    pub measured: f64,
    pub floors: Vec<(&'static str, f64)>,
}

#[derive(Debug, Serialize)]
pub struct FindingCard {
    pub cause: String,
    pub title: String,
    /// The first is always in sight, and the others once the finding is chosen.
    pub parts: Vec<CardPart>,
    pub code_object: Option<String>,
    /// The most telling first.
    pub addresses: Vec<String>,
    /// In a comparison, the side that has it.
    pub side: usize,
}

/// The cycles of some waves, in the order of [`CycleClass::ALL`].
#[derive(Debug, Serialize)]
pub struct Breakdown {
    waves: u64,
    cycles: Vec<u64>,
}

impl Breakdown {
    pub fn new(waves: u64, cycles: &Cycles) -> Self {
        Self { waves, cycles: CycleClass::ALL.iter().map(|&class| cycles[class]).collect() }
    }
}

/// One kernel before and after.
#[derive(Debug, Serialize)]
pub struct Comparison<'a> {
    pub cards: Vec<Card>,
    pub sides: [Side; 2],
    pub sections: Vec<Section<'a>>,
    /// Why the pairs may be wrong, if a side lacks instructions.
    pub omissions: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Side {
    pub title: String,
    pub breakdown: Breakdown,
    /// Its dispatch's position in the page. A baseline has none.
    pub dispatch: Option<usize>,
    /// Whether it has every instruction that ran.
    pub is_whole: bool,
}

/// The instructions of a loop, or the instructions outside all loops.
#[derive(Debug, Serialize)]
pub struct Section<'a> {
    pub title: String,
    /// What the cycles are divided by.
    pub unit: &'static str,
    /// Largest change first.
    pub pairs: Vec<[Option<Compared<'a>>; 2]>,
    /// How many of them are known to have changed.
    pub changed: usize,
    /// The least change that `sqtt diff` prints.
    pub least: f64,
}

#[derive(Debug, Serialize)]
pub struct Compared<'a> {
    pub code_object: String,
    pub address: String,
    pub text: &'a str,
    pub source: String,
    pub cycles: f64,
}

/// Instructions are named by their position in `rows`.
#[derive(Debug, Serialize)]
pub(super) struct Listing {
    pub functions: Vec<Function>,
    pub rows: Vec<Row>,
    pub total: u64,
    pub loops: Vec<Loop>,
    pub arrows: Vec<WaitArrow>,
    pub lines: Vec<LineCost>,
    pub latencies: Vec<Latency>,
}

#[derive(Debug, Serialize)]
pub(super) struct Function {
    pub name: String,
    pub code_object: String,
    pub first: usize,
}

/// A position in [`Index::files`], and a line from 1.
pub(super) type Line = (usize, u32);

#[derive(Debug, Serialize)]
pub(super) struct Row {
    pub address: String,
    pub text: String,
    pub source: Vec<Line>,
    pub figures: Figures,
    pub classes: [u8; 2],
    /// What each lane loads from vector memory.
    pub lane_bytes: u32,
}

/// How long one load took. Each pair has the executions on which a wait blocked, and then the upper
/// bounds of the others.
#[derive(Debug, Serialize)]
pub(super) struct Latency {
    pub row: usize,
    pub is_of_sample: bool,
    /// The counts are of equal steps of cycles. The last also takes all beyond it.
    pub from: u64,
    pub step: u64,
    pub counts: [Vec<u64>; 2],
    pub medians: [u64; 2],
    /// Of the executions on which a wait blocked.
    pub p90: u64,
}

#[derive(Debug, Serialize)]
pub(super) struct Loop {
    pub header: usize,
    pub first: usize,
    pub last: usize,
    pub caption: String,
    /// The median cycles of an iteration.
    pub median: u64,
}

#[derive(Debug, Serialize)]
pub(super) struct WaitArrow {
    pub wait: usize,
    pub load: usize,
    /// The wait's cycles that are charged to this load.
    pub cycles: u64,
    /// The mean cycles from the load's issue to the wait.
    pub lead: f64,
}

#[derive(Debug, Serialize)]
pub(super) struct LineCost {
    pub line: Line,
    pub cycles: u64,
    pub inclusive: u64,
}

#[derive(Debug, Serialize)]
pub(super) struct Engine {
    pub engine: u32,
    /// Where the timeline's 0 is on the engine's clock.
    pub origin: Cycle,
    pub end: Cycle,
    pub waves: usize,
    pub table: String,
    pub simds: Vec<Simd>,
    pub traced_unit: Option<u8>,
    /// The blob of its workgroups, and how many there are.
    pub workgroups: (String, usize),
    pub scopes: String,
    #[serde(flatten)]
    pub scope_facts: ScopeFacts,
    pub chunks: Vec<Chunk>,
    pub series: Vec<Series>,
}

#[derive(Debug, Serialize)]
pub(super) struct Simd {
    pub simd: u8,
    pub slots: BTreeSet<u8>,
    pub pipes: BTreeSet<usize>,
}

/// Consecutive waves of an engine's table. The page lacks the blob if it did not fit.
#[derive(Debug, Serialize)]
pub(super) struct Chunk {
    pub blob: String,
    pub first: usize,
    pub waves: usize,
}

/// One CU of an engine, traced or not.
#[derive(Debug, Serialize)]
pub(super) struct Unit {
    pub number: u8,
    pub waves: u64,
    /// Its first launch, and its last end.
    pub extent: [Cycle; 2],
    pub series: Series,
}

#[derive(Debug, Serialize)]
pub(super) struct Series {
    pub name: String,
    pub unit: &'static str,
    pub from: Cycle,
    pub step: Cycle,
    pub values: Vec<f64>,
}
