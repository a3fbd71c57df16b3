//! What a kernel needs of the GPU, from the metadata note or from its kernel descriptor.

use std::collections::{BTreeMap, HashMap};

use object::read::elf::SectionHeader;
use object::{LittleEndian as LE, Object, ObjectSection, ObjectSymbol};
use serde::Deserialize;

use super::elf::File;
use crate::target::{Gpu, Target};

const NT_AMDGPU_METADATA: u32 = 32;
const DESCRIPTOR_BYTES: u64 = 64;

/// What a kernel needs of the GPU.
///
/// The compiler's note counts the registers that are used. Without a note the counts come from
/// the kernel descriptor, where they are rounded up to the blocks that are allocated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KernelMetadata {
    /// Vector registers of each lane, **including** `agprs` where both share one register file
    /// (gfx90a and later). On gfx908 it is the larger of the two counts. Either way, this is the
    /// number that limits occupancy.
    pub vgprs: u32,
    /// Accumulation registers of each lane.
    pub agprs: u32,
    /// Scalar registers of each wave. From gfx10 on, a kernel descriptor does not say.
    pub sgprs: Option<u32>,
    /// LDS of each workgroup, without what a launch adds.
    pub lds_bytes: u32,
    /// Scratch memory of each lane, without a stack that grows at run time.
    pub scratch_bytes: u32,
    /// Lanes of each wave: 32 or 64.
    pub wave_size: u32,
    /// The most lanes that a workgroup may have. A kernel descriptor does not say.
    pub max_workgroup_size: Option<u32>,
    /// Vector registers that the compiler spilled, if it says.
    pub spilled_vgprs: Option<u32>,
    /// Scalar registers that the compiler spilled, if it says.
    pub spilled_sgprs: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Note {
    #[serde(rename = "amdhsa.target")]
    target: String,
    #[serde(rename = "amdhsa.kernels")]
    kernels: Vec<NotedKernel>,
    #[serde(rename = "amdpal.pipelines")]
    pipelines: Vec<Pipeline>,
}

#[derive(Deserialize)]
struct Pipeline {
    #[serde(rename = ".hardware_stages", default)]
    stages: BTreeMap<String, NotedKernel>,
}

/// The aliases are what graphics drivers call the same things.
#[derive(Default, Deserialize)]
#[serde(default)]
struct NotedKernel {
    #[serde(rename = ".symbol", alias = ".entry_point")]
    symbol: String,
    #[serde(rename = ".vgpr_count")]
    vgprs: Option<u32>,
    #[serde(rename = ".agpr_count")]
    agprs: u32,
    #[serde(rename = ".sgpr_count")]
    sgprs: Option<u32>,
    #[serde(rename = ".group_segment_fixed_size", alias = ".lds_size")]
    lds_bytes: u32,
    #[serde(rename = ".private_segment_fixed_size", alias = ".scratch_memory_size")]
    scratch_bytes: u32,
    #[serde(rename = ".wavefront_size")]
    wave_size: Option<u32>,
    #[serde(rename = ".max_flat_workgroup_size")]
    max_workgroup_size: Option<u32>,
    #[serde(rename = ".vgpr_spill_count")]
    spilled_vgprs: Option<u32>,
    #[serde(rename = ".sgpr_spill_count")]
    spilled_sgprs: Option<u32>,
}

impl NotedKernel {
    fn into_entry(self) -> Option<(String, KernelMetadata)> {
        let metadata = KernelMetadata {
            vgprs: self.vgprs?,
            agprs: self.agprs,
            sgprs: self.sgprs,
            lds_bytes: self.lds_bytes,
            scratch_bytes: self.scratch_bytes,
            wave_size: self.wave_size.filter(|size| matches!(size, 32 | 64))?,
            max_workgroup_size: self.max_workgroup_size,
            spilled_vgprs: self.spilled_vgprs,
            spilled_sgprs: self.spilled_sgprs,
        };
        Some((self.symbol.strip_suffix(".kd").unwrap_or(&self.symbol).into(), metadata))
    }
}

/// The notes that can be read. An object that was linked from several has one for each.
fn notes(file: &File<'_>) -> impl Iterator<Item = Note> {
    let sections = file.elf_section_table().iter();
    let notes = sections.filter_map(|section| section.notes(LE, file.data()).ok()?);
    notes.flat_map(|notes| notes.map_while(Result::ok)).filter_map(|note| {
        if note.name() != b"AMDGPU" || note.n_type(LE).0 != NT_AMDGPU_METADATA {
            return None;
        }
        let mut reader = rmp_serde::Deserializer::from_read_ref(note.desc());
        // Real notes are six deep, and each level takes stack.
        reader.set_max_depth(32);
        Note::deserialize(&mut reader).ok()
    })
}

/// The GPU in a target such as `amdgcn-amd-amdhsa--gfx942:xnack-`.
pub(super) fn noted_gpu(file: &File<'_>) -> Option<Gpu> {
    notes(file).find_map(|note| note.target.split_once("--")?.1.parse().ok())
}

/// The metadata of every kernel, by its symbol.
pub(super) fn read_kernels(file: &File<'_>, gpu: Option<Gpu>) -> HashMap<String, KernelMetadata> {
    let described = file.symbols().chain(file.dynamic_symbols()).filter_map(|symbol| {
        let name = symbol.name().ok()?.strip_suffix(".kd")?;
        let section = file.section_by_index(symbol.section_index()?).ok()?;
        let descriptor = section.data_range(symbol.address(), DESCRIPTOR_BYTES).ok()??;
        Some((name.to_owned(), from_descriptor(descriptor, gpu?)?))
    });
    let noted = notes(file).flat_map(|note| {
        let stages = note.pipelines.into_iter().flat_map(|pipeline| pipeline.stages.into_values());
        note.kernels.into_iter().chain(stages).filter_map(NotedKernel::into_entry)
    });
    described.chain(noted).collect()
}

fn from_descriptor(descriptor: &[u8], gpu: Gpu) -> Option<KernelMetadata> {
    let word = |at: usize| Some(u32::from_le_bytes(*descriptor.get(at..)?.first_chunk()?));
    let (rsrc3, rsrc1, properties) = (word(44)?, word(48)?, word(56)?);
    let target = Target::of(gpu.family()?, Some(gpu));
    let wave_size = target.wave_size(properties >> 10 & 1 == 1);
    let block = target.encoded_vgpr_granule? / target.vgpr_width(wave_size);
    let vgprs = ((rsrc1 & 63) + 1) * block;
    let first_agpr = if target.has_unified_agprs { ((rsrc3 & 63) + 1) * 4 } else { vgprs };
    Some(KernelMetadata {
        vgprs,
        agprs: vgprs.saturating_sub(first_agpr),
        sgprs: target.sgprs_per_simd.map(|_| ((rsrc1 >> 6 & 15) + 1) * 8),
        lds_bytes: word(0)?,
        scratch_bytes: word(4)?,
        wave_size,
        ..KernelMetadata::default()
    })
}
