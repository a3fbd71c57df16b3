//! A `ui_output_*` directory, rocprofv3's or ours, as a source of waves.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::Deserialize;

use super::exported_code::{Listing, lines};
use super::exported_files::{ExportFolder, INDEX};
use super::exported_records::{self, OccupancyFile};
use super::options::OpenOptions;
use super::sampled::Sampled;
use super::trace::{Kernel, UNKNOWN_GPU};
use crate::analysis::Samples;
use crate::code::{CodeFile, InstructionId, Library, Program};
use crate::diagnostic::{Code, Diagnostic};
use crate::error::{Error, Result};
use crate::input::{self, CodeFormat, CodeInput};
use crate::isa::telltale_gpu;
use crate::limits::SHADER_ENGINES;
use crate::target::{Family, Gpu};
use crate::units::{Cycle, Pc};

/// A file that the index lists: its name, and the times that it covers.
pub(super) type Listed = (String, Cycle, Cycle);

type ByNumber<T> = BTreeMap<u32, T>;

#[derive(Deserialize)]
struct Index {
    gfxip: Option<u8>,
    gpu: Option<String>,
    thread_trace: Option<bool>,
    /// By engine, SIMD, slot and number.
    wave_filenames: Option<ByNumber<ByNumber<ByNumber<ByNumber<Listed>>>>>,
    shaderdata_filenames: Option<ByNumber<Vec<Listed>>>,
    other_simd_filenames: Option<ByNumber<Vec<Listed>>>,
}

/// The files of one shader engine.
#[derive(Debug, Default)]
pub(super) struct EngineFiles {
    /// In the order in which the waves ended.
    pub waves: Vec<Listed>,
    pub shader_data: Vec<Listed>,
    pub other_simd: Vec<Listed>,
}

/// One dispatch of an export, ready to be streamed. It holds no wave.
#[derive(Debug)]
pub(super) struct Exported<'a> {
    pub folder: &'a ExportFolder,
    pub gpu: Option<Gpu>,
    /// It holds samples that came without any word of their GPU.
    pub lacks_family: bool,
    pub library: Library,
    pub program: Program,
    pub samples: Samples,
    pub kernels: Vec<Kernel>,
    /// The instruction that a wave file means by a line number.
    pub lines: Vec<Option<InstructionId>>,
    pub engines: ByNumber<EngineFiles>,
    pub occupancy: OccupancyFile,
    /// The entry that each kernel id of `occupancy` stands for.
    pub entries: HashMap<u32, Pc>,
    pub diagnostics: Vec<Diagnostic>,
}

impl ExportFolder {
    /// Whether it was made from a thread trace, and not from samples alone.
    pub fn is_of_a_trace(&self) -> bool {
        self.read(INDEX).is_ok_and(|index: Index| index.thread_trace != Some(false))
    }

    pub fn open(&self, options: &OpenOptions) -> Result<Exported<'_>> {
        let index: Index = self.read(INDEX)?;
        let stated: Option<Gpu> = index.gpu.as_deref().and_then(|name| name.parse().ok());
        let family = match index.gfxip.unwrap_or(9) {
            9 => Family::Gfx9,
            10 => Family::Gfx10,
            11 => Family::Gfx11,
            12 if options.gpu.or(stated).and_then(Gpu::family) == Some(Family::Gfx1250) => {
                Family::Gfx1250
            }
            12 => Family::Gfx12,
            other => {
                return Err(Error::invalid(
                    &self.blob(INDEX).name,
                    format!("unknown gfxip {other}"),
                ));
            }
        };
        let mut diagnostics = self.losses.clone();
        if let Some(gpu) = options.gpu.filter(|gpu| gpu.family() != Some(family)) {
            let message = format!("the export is from a {family} GPU, so {gpu} is ignored");
            diagnostics.push(Diagnostic::new(Code::GpuMismatch, message));
        }

        let library = self.library(options)?;
        let listing: Listing =
            self.read_or_report("code.json", &mut diagnostics).unwrap_or_default();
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

        let occupancy = (index.thread_trace != Some(false))
            .then(|| self.read_or_report("occupancy.json", &mut diagnostics));
        let occupancy: OccupancyFile = occupancy.flatten().unwrap_or_default();
        let (kernels, entries) = exported_records::kernels(&occupancy, &program, &library);
        let lacks_family = index.gpu.as_deref() == Some(UNKNOWN_GPU);
        let engines = engine_files(index, &occupancy);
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
            occupancy,
            entries,
            diagnostics,
        })
    }

    fn library(&self, options: &OpenOptions) -> Result<Library> {
        let file = |input| Arc::new(CodeFile::new(input, options.disassembler));
        let mut library = Library::default();
        for path in &options.code {
            let given = file(input::given_code(path)?);
            given.check()?;
            library.files.push(given);
        }
        let blob = self.blob("code.json");
        library.files.push(file(CodeInput { blob, format: CodeFormat::Listing, id: None }));
        Ok(library)
    }
}

fn engine_files(index: Index, occupancy: &OccupancyFile) -> ByNumber<EngineFiles> {
    let mut engines: ByNumber<EngineFiles> =
        occupancy.engines.keys().map(|&engine| (engine, EngineFiles::default())).collect();
    for (engine, simds) in index.wave_filenames.unwrap_or_default() {
        let waves = &mut engines.entry(engine).or_default().waves;
        waves.extend(
            simds.into_values().flat_map(ByNumber::into_values).flat_map(ByNumber::into_values),
        );
        waves.sort_by_key(|wave| wave.2);
    }
    for (engine, files) in index.shaderdata_filenames.unwrap_or_default() {
        engines.entry(engine).or_default().shader_data = files;
    }
    for (engine, files) in index.other_simd_filenames.unwrap_or_default() {
        engines.entry(engine).or_default().other_simd = files;
    }
    engines
}
