//! A `ui_output_*` directory, rocprofv3's or ours, as a source of waves.

pub(crate) mod code;
pub(crate) mod files;
pub(crate) mod packed_occupancy;
pub(crate) mod records;
pub(crate) mod rocprofv2_listing;
mod stream;
pub(crate) mod totals;
mod wave_file;

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;

use self::code::{Listing, lines};
use self::files::{ExportFolder, INDEX};
use self::packed_occupancy::{PACKED_TICK, rows_at};
use self::records::OccupancyFile;
use super::options::OpenOptions;
use super::raw::trace::{Kernel, UNKNOWN_GPU};
use super::sampled::Sampled;
use crate::code::{InstructionId, Program};
use crate::diagnostic::{Code, Diagnostic};
use crate::error::{Error, Result};
use crate::input::Library;
use crate::instruction_sums::{Samples, Totals};
use crate::isa::telltale_gpu;
use crate::lean::{Collect, Order};
use crate::limits::SHADER_ENGINES;
use crate::manifest::Provenance;
use crate::target::{Family, Gpu};
use crate::units::{Cycle, Pc};

const OCCUPANCY: &str = "occupancy.json";
/// rocprofv2's export does not say where its kernel was.
const ROCPROFV2_ENTRY: Pc = Pc { code_object: 1, address: 0 };

/// A file that the index lists: its name, and the times that it covers.
pub(crate) type Listed = (String, Cycle, Cycle);

type ByNumber<T> = BTreeMap<u32, T>;

#[derive(Default, Deserialize)]
struct Index {
    gfxip: Option<u8>,
    /// `vega` or `navi`, which is all that rocprofv2 says of the GPU.
    gfxv: Option<String>,
    counter_names: Option<Vec<String>>,
    gpu: Option<String>,
    thread_trace: Option<bool>,
    provenance: Option<Provenance>,
    /// By engine, SIMD, slot and number.
    wave_filenames: Option<ByNumber<ByNumber<ByNumber<ByNumber<Listed>>>>>,
    shaderdata_filenames: Option<ByNumber<Vec<Listed>>>,
    other_simd_filenames: Option<ByNumber<Vec<Listed>>>,
}

/// The files of one shader engine.
#[derive(Debug, Default)]
pub(crate) struct EngineFiles {
    /// In the order in which the waves ended.
    pub waves: Vec<Listed>,
    /// For waves whose files name no CU.
    pub traced_cu: u8,
    pub shader_data: Vec<Listed>,
    pub other_simd: Vec<Listed>,
}

/// One dispatch of an export, ready to be streamed. It holds no wave.
#[derive(Debug)]
pub(crate) struct Exported<'a> {
    pub folder: &'a ExportFolder,
    pub gpu: Option<Gpu>,
    /// The export holds samples that came without any word of their GPU.
    pub lacks_family: bool,
    pub library: Library,
    pub program: Program,
    pub samples: Samples,
    pub kernels: Vec<Kernel>,
    /// The instruction that a wave file means by a line number.
    pub lines: Vec<Option<InstructionId>>,
    pub engines: ByNumber<EngineFiles>,
    /// Only if it has no wave file.
    pub totals: Option<Totals>,
    pub counter_names: Vec<String>,
    pub is_from_rocprofv2: bool,
    pub occupancy: OccupancyFile,
    /// The times in `occupancy` are rounded down to a multiple of this many cycles.
    pub occupancy_tick: Cycle,
    /// The entry that each kernel id of `occupancy` stands for.
    pub entries: HashMap<u32, Pc>,
    pub diagnostics: Vec<Diagnostic>,
}

impl ExportFolder {
    /// Whether the export was made from a thread trace, and not from samples alone.
    pub fn is_of_a_trace(&self) -> bool {
        self.lone_listing.is_none()
            && self.read(INDEX).is_ok_and(|index: Index| index.thread_trace != Some(false))
    }

    pub fn open(&self, options: &OpenOptions) -> Result<Exported<'_>> {
        let mut diagnostics = self.losses.clone();
        let (mut index, mut code, mut listing) = match &self.lone_listing {
            Some(file) => {
                let code = totals::as_listing(file)?;
                (Index::default(), code.clone(), code.json::<Listing>()?)
            }
            None => {
                let index: Index = self.read(INDEX)?;
                let listing = self.read_or_report("code.json", &mut diagnostics);
                (index, self.blob("code.json"), listing.unwrap_or_default())
            }
        };
        let is_from_rocprofv2 = listing.is_from_rocprofv2();
        if is_from_rocprofv2 {
            let waves = Vec::from_iter(index.waves().map(|wave| self.blob(&wave.3.0)));
            if let Some(laid_out) = rocprofv2_listing::lay_out(&code, &waves, ROCPROFV2_ENTRY) {
                diagnostics.push(rocprofv2_listing::note(&code));
                (listing, code) = (laid_out.json()?, laid_out);
            }
        }

        let stated: Option<Gpu> = index.gpu.as_deref().and_then(|name| name.parse().ok());
        let family = index.family(options.gpu.or(stated), &listing);
        let family = family.map_err(|reason| Error::invalid(&self.blob(INDEX).name, reason))?;
        if let Some(gpu) = options.gpu.filter(|gpu| gpu.family() != Some(family)) {
            let message = format!("the export is from a {family} GPU, so {gpu} is ignored");
            diagnostics.push(Diagnostic::new(Code::GpuMismatch, message));
        }

        let listing_name = code.name.clone();
        let library = listing.library(code, family, options, &mut diagnostics)?;
        let rows = listing.instruction_rows();
        let roots: Vec<Pc> = rows.iter().map(|row| row.1).collect();
        let mut program =
            Program::reachable_from(family, &roots, |pc| Some(library.function_at(family, pc)?.1));
        let samples =
            Sampled::from_iter(&listing.samples()).place(&mut program, &library, |_| None);
        let objects = roots.first().into_iter().flat_map(|pc| library.objects(pc.code_object));
        let mut gpus = (options.gpu.into_iter().chain(stated))
            .chain(objects.filter_map(|(_, object)| object.gpu()));
        let gpu = gpus.find(|gpu| gpu.family() == Some(family)).or_else(|| {
            program.instructions().iter().filter_map(|i| telltale_gpu(family, i.mnemonic())).max()
        });
        drop(gpus);

        let (occupancy, tick) = self.occupancy(&index, &mut diagnostics);
        let (kernels, entries) = records::kernels(&occupancy, &program, &library);
        let is_whole =
            index.thread_trace == Some(false) || index.waves().any(|wave| self.has(&wave.3.0));
        let totals = (!is_whole).then(|| totals::read(&listing, &listing_name, &program, &kernels));
        let totals = totals.transpose()?.flatten();
        if let Some(totals) = &totals {
            diagnostics.push(totals::loss(totals, family, &listing_name));
            index.wave_filenames = None;
        } else if self.lone_listing.is_some() && samples.overall.is_empty() {
            let reason =
                "it counts no executed instruction, and has no trace and no waves beside it";
            return Err(Error::invalid(&listing_name, reason));
        }
        let lacks_family = index.gpu.as_deref() == Some(UNKNOWN_GPU);
        let counter_names = index.counter_names.clone().unwrap_or_default();
        let engines = self.engine_files(index, &occupancy, tick);
        if engines.len() > SHADER_ENGINES as usize {
            return Err(Error::invalid(
                &self.name,
                "it lists more shader engines than any GPU has",
            ));
        }
        Ok(Exported {
            folder: self,
            gpu,
            lacks_family,
            lines: lines(&rows, &program),
            library,
            program,
            samples,
            kernels,
            engines,
            totals,
            counter_names,
            is_from_rocprofv2,
            occupancy,
            occupancy_tick: tick,
            entries,
            diagnostics,
        })
    }

    /// The starts and ends of all waves, and the cycles to which their times are rounded down.
    fn occupancy(&self, index: &Index, found: &mut Vec<Diagnostic>) -> (OccupancyFile, Cycle) {
        let mut errors = Vec::new();
        let is_traced = index.thread_trace != Some(false) && self.lone_listing.is_none();
        let plain = is_traced.then(|| self.read_or_report(OCCUPANCY, &mut errors));
        if let Some(file) = plain.unwrap_or_else(|| Some(OccupancyFile::default())) {
            return (file, 1);
        }
        // The first releases of rocprofv2 packed other fields, which then fit no wave.
        let fits = |file: &OccupancyFile| {
            index.waves().next().is_none()
                || file.engines.keys().any(|&engine| index.traced_cu(engine, file).is_some())
        };
        match self.read(OCCUPANCY).ok().and_then(packed_occupancy::unpack).filter(fits) {
            Some(file) => (file, PACKED_TICK),
            None => {
                found.append(&mut errors);
                (OccupancyFile::default(), 1)
            }
        }
    }

    fn engine_files(
        &self,
        index: Index,
        occupancy: &OccupancyFile,
        tick: Cycle,
    ) -> ByNumber<EngineFiles> {
        // No index lists the files of counters.
        let with_counters = (0..SHADER_ENGINES)
            .filter(|&engine| self.lone_listing.is_none() && self.has(&counter_file(engine)));
        let traced = index.provenance.iter().flat_map(|provenance| &provenance.engines);
        let numbers = occupancy.engines.keys().chain(traced).copied().chain(with_counters);
        let mut engines = numbers.map(|n| (n, EngineFiles::default())).into_map();
        let mut waves = Vec::from_iter(index.waves());
        // Of waves that end in one cycle, only the occupancy has the order that the trace had.
        waves.order_by_cached_key(|&(engine, simd, slot, &(_, _, end))| {
            let rows = occupancy.engines.get(&engine).map_or(&[][..], Vec::as_slice);
            let mut ends = rows_at(rows, end, tick, false).map(|row| row.location);
            (end, ends.position(|at| (u32::from(at.simd), u32::from(at.slot)) == (simd, slot)))
        });
        for (engine, .., wave) in waves {
            engines.entry(engine).or_default().waves.push(wave.clone());
        }
        for (&engine, files) in &mut engines {
            if tick == PACKED_TICK {
                files.traced_cu = index.traced_cu(engine, occupancy).unwrap_or(0);
            }
        }
        for (engine, files) in index.shaderdata_filenames.unwrap_or_default() {
            engines.entry(engine).or_default().shader_data = files;
        }
        for (engine, files) in index.other_simd_filenames.unwrap_or_default() {
            engines.entry(engine).or_default().other_simd = files;
        }
        engines
    }
}

pub(crate) fn counter_file(engine: u32) -> String {
    format!("se{engine}_perfcounter.json")
}

impl Index {
    /// Each wave's engine, SIMD, slot and file.
    fn waves(&self) -> impl Iterator<Item = (u32, u32, u32, &Listed)> {
        self.wave_filenames.iter().flatten().flat_map(|(&engine, simds)| {
            simds.iter().flat_map(move |(&simd, slots)| {
                slots.iter().flat_map(move |(&slot, waves)| {
                    waves.values().map(move |wave| (engine, simd, slot, wave))
                })
            })
        })
    }

    fn traced_cu(&self, engine: u32, packed: &OccupancyFile) -> Option<u8> {
        let waves = self.waves().filter(|wave| wave.0 == engine);
        let waves = waves.map(|(_, simd, slot, wave)| (simd, slot, [wave.1, wave.2]));
        packed_occupancy::traced_cu(packed.engines.get(&engine)?, waves)
    }

    fn family(&self, named: Option<Gpu>, listing: &Listing) -> Result<Family, String> {
        let named = named.and_then(Gpu::family);
        Ok(match (self.gfxip, self.gfxv.as_deref()) {
            (Some(9), _) | (None, Some("vega")) => Family::Gfx9,
            (Some(10), _) => Family::Gfx10,
            (Some(11), _) => Family::Gfx11,
            (Some(12), _) if named.or(listing.family()) == Some(Family::Gfx1250) => Family::Gfx1250,
            (Some(12), _) => Family::Gfx12,
            (Some(other), _) => return Err(format!("unknown gfxip {other}")),
            (None, Some(_)) => named.or(listing.family()).unwrap_or(Family::Gfx10),
            (None, None) => named.or(listing.family()).unwrap_or(Family::Gfx9),
        })
    }
}
