//! `filenames.json`: the index by which the viewer finds the other files.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};

use super::VERSION;
use super::engine::Written;
use super::series::{Part, SeriesFiles};
use super::wave_file::WaveFile;
use crate::diagnostic::Diagnostic;
use crate::error::Result;
use crate::export::folder::Folder;
use crate::input::WRITER;
use crate::lean::Collect;
use crate::manifest::{Provenance, losses};
use crate::pipeline::RawTrace;

#[derive(Serialize)]
struct Filenames<'a> {
    counter_names: Vec<String>,
    gfxip: u8,
    gfxv: &'static str,
    global_begin_time: u8,
    gpu: String,
    other_simd_filenames: BTreeMap<u32, &'a [Part]>,
    provenance: Provenance,
    shaderdata_filenames: BTreeMap<u32, &'a [Part]>,
    #[serde(flatten)]
    sampling: Option<Sampling>,
    version: &'static str,
    /// By engine, SIMD and slot.
    wave_filenames: BTreeMap<u32, BTreeMap<u8, BTreeMap<u8, Slot<'a>>>>,
    writer: &'static str,
}

/// The viewer reads these only together.
#[derive(Serialize)]
struct Sampling {
    pc_sampling: bool,
    is_pcs_stochastic: bool,
    thread_trace: bool,
}

/// The waves of one slot. There can be a million, so their names are made as they are written.
struct Slot<'a> {
    engine: u32,
    waves: Vec<&'a WaveFile>,
}

impl Serialize for Slot<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let entry =
            |wave: &&WaveFile| (wave.number, (wave.name(self.engine), wave.begin, wave.end));
        serializer.collect_map(self.waves.iter().map(entry))
    }
}

pub(super) fn write(
    trace: &RawTrace<'_>,
    engines: &[Written],
    diagnostics: &[Diagnostic],
    folder: &Folder,
) -> Result<()> {
    let parts = |select: fn(&SeriesFiles) -> &[Part]| {
        let all = engines.iter().map(|written| (written.engine, select(&written.series)));
        all.filter(|(_, parts)| !parts.is_empty()).into_map()
    };
    let samples = &trace.samples().overall;
    // The viewer shows only counters that have a name.
    let input = trace.dispatch.input;
    let counters = match input.counter_names.len() {
        0 => engines.iter().map(|written| written.series.counters).max().unwrap_or(0),
        named => named,
    };
    let mut file = Filenames {
        counter_names: (0..counters).map(|index| input.counter_name(index)).collect(),
        gfxip: trace.family().gfxip(),
        gfxv: trace.family().target().viewer_name,
        global_begin_time: 0,
        gpu: trace.gpu_name(),
        other_simd_filenames: parts(|series| &series.other_simd),
        provenance: Provenance {
            agent: trace.dispatch.agent(),
            dispatch: trace.dispatch.id(),
            engines: engines.iter().map(|written| written.engine).collect(),
            losses: losses(diagnostics).collect(),
        },
        shaderdata_filenames: parts(|series| &series.shader_data),
        sampling: (!samples.is_empty()).then(|| Sampling {
            pc_sampling: true,
            is_pcs_stochastic: samples.issued > 0 || samples.all_stalled() > 0,
            thread_trace: !engines.is_empty(),
        }),
        version: VERSION,
        wave_filenames: BTreeMap::new(),
        writer: WRITER,
    };
    for &Written { engine, ref waves, .. } in engines {
        for wave in waves {
            let simd = file.wave_filenames.entry(engine).or_default().entry(wave.simd).or_default();
            simd.entry(wave.slot).or_insert(Slot { engine, waves: Vec::new() }).waves.push(wave);
        }
    }
    folder.write_json("filenames.json", &file)
}
