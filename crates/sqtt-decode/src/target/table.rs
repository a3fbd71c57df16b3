//! The figures of every GPU. Register files and LDS are those of LLVM's AMDGPU backend.

use super::{Family, Target, VgprFile, wait_counters};

/// Within a series such as gfx110x, the first row also stands for GPUs that are not listed.
pub(super) const LISTED: &[Target] = &[
    Target { names: "900 902 909 90c", isa: Some("900"), ..VEGA },
    Target { names: "904", isa: Some("904"), ..VEGA },
    Target { names: "906", isa: Some("906"), ..VEGA },
    Target { names: "908", isa: Some("908"), ..VEGA },
    Target { names: "90a", isa: Some("90a"), own_mnemonics: "*bf16_1k", ..CDNA2 },
    // gfx940 and gfx941 were early MI300s, which LLVM has dropped.
    Target { names: "942 940 941", isa: Some("942"), own_mnemonics: "*_xf32", ..CDNA3 },
    Target { names: "950", isa: Some("950"), own_mnemonics: ONLY_IN_GFX950, ..CDNA4 },
    Target { names: "1010", isa: Some("1010"), ..RDNA1 },
    Target { names: "1011 1012", isa: Some("1011"), ..RDNA1 },
    Target { names: "1013", isa: Some("1013"), ..RDNA1 },
    Target { names: "1030 1031 1032 1033 1034 1035 1036", isa: Some("1030"), ..RDNA2 },
    Target { names: "1102 1103", isa: Some("1100"), vgprs: vgprs(1024, 16), ..GFX11 },
    Target { names: "1100 1101", isa: Some("1100"), vgprs: vgprs(1536, 24), ..GFX11 },
    Target { names: "1150 1152 1153", isa: Some("1150"), vgprs: vgprs(1024, 16), ..GFX11 },
    Target { names: "1151", isa: Some("1150"), vgprs: vgprs(1536, 24), ..GFX11 },
    Target { names: "1170", vgprs: vgprs(1024, 16), ..GFX11 },
    Target { names: "1200 1201", isa: Some("1200"), vgprs: vgprs(1536, 24), ..GFX12 },
    Target { names: "1250", isa: Some("1250"), vgprs: vgprs(1024, 16), ..GFX1250 },
    Target { names: "1251", isa: Some("1251"), vgprs: vgprs(1024, 16), ..GFX1250 },
];

const fn vgprs(count: u32, granule: u32) -> Option<VgprFile> {
    Some(VgprFile { count, granule })
}

pub(super) const GFX9: Target = Target {
    family: Family::Gfx9,
    names: "",
    isa: None,
    own_mnemonics: "",
    unit_name: "CU",
    cus_per_unit: 1,
    slots_per_simd: 8..=10,
    barriers_per_unit: 16,
    wave_sizes: &[64],
    vgprs: None,
    encoded_vgpr_granule: None,
    has_unified_agprs: false,
    sgprs_per_simd: Some(800),
    lds_kib: None,
    lds_granule: None,
    most_workgroup_lds_kib: 160,
    wait_counters: &wait_counters::GFX9,
    matrix_cycles: &[CDNA2_MATRIX, CDNA3_AND_4_MATRIX, CDNA3_MATRIX, CDNA4_MATRIX],
    preloads_arguments: true,
    issue_cycles: 4,
    vector_bytes_per_cycle: 64,
    lds_bytes_per_cycle: 128,
    traces_execution_time: false,
    nop_absorbs_barrier: false,
    // The SIMDs take turns.
    release_spread: 4,
    shortest_barrier: Some(8),
    traces_all_simds: true,
    traces_counters: true,
    largest_trace_bytes: 16 << 30,
    rocm_header_version: Some(4),
    needs_steady_clocks: false,
    samples_end_of_macro: false,
    viewer_name: "vega",
    rgp_trace_version: 6,
};

const VEGA: Target = Target {
    slots_per_simd: 10..=10,
    vgprs: vgprs(256, 4),
    encoded_vgpr_granule: Some(4),
    lds_kib: Some(64),
    lds_granule: Some(512),
    matrix_cycles: &[CDNA2_MATRIX],
    ..GFX9
};

const CDNA2: Target = Target {
    slots_per_simd: 8..=8,
    vgprs: vgprs(512, 8),
    encoded_vgpr_granule: Some(8),
    has_unified_agprs: true,
    ..VEGA
};

const CDNA3: Target = Target {
    matrix_cycles: &[CDNA3_AND_4_MATRIX, CDNA3_MATRIX],
    rocm_header_version: Some(5),
    ..CDNA2
};

const CDNA4: Target = Target {
    lds_kib: Some(160),
    lds_granule: Some(1280),
    lds_bytes_per_cycle: 256,
    matrix_cycles: &[CDNA3_AND_4_MATRIX, CDNA4_MATRIX],
    samples_end_of_macro: true,
    ..CDNA2
};

pub(super) const GFX10: Target = Target {
    family: Family::Gfx10,
    unit_name: "WGP",
    cus_per_unit: 2,
    slots_per_simd: 16..=20,
    barriers_per_unit: 32,
    wave_sizes: &[32, 64],
    encoded_vgpr_granule: Some(8),
    sgprs_per_simd: None,
    lds_kib: Some(128),
    lds_granule: Some(512),
    most_workgroup_lds_kib: 64,
    wait_counters: &wait_counters::GFX10,
    matrix_cycles: &[],
    preloads_arguments: false,
    issue_cycles: 1,
    vector_bytes_per_cycle: 128,
    traces_execution_time: true,
    nop_absorbs_barrier: true,
    // The waves of a SIMD resume one after another.
    release_spread: 16,
    shortest_barrier: None,
    traces_all_simds: false,
    traces_counters: false,
    rocm_header_version: None,
    needs_steady_clocks: true,
    viewer_name: "navi",
    rgp_trace_version: 7,
    ..GFX9
};

const RDNA1: Target = Target { slots_per_simd: 20..=20, vgprs: vgprs(1024, 8), ..GFX10 };
const RDNA2: Target = Target { slots_per_simd: 16..=16, vgprs: vgprs(1024, 16), ..GFX10 };

pub(super) const GFX11: Target = Target {
    family: Family::Gfx11,
    slots_per_simd: 16..=16,
    wait_counters: &wait_counters::GFX11,
    matrix_cycles: &[RDNA3_MATRIX],
    largest_trace_bytes: (512 << 20) - 4096,
    rgp_trace_version: 11,
    ..GFX10
};

pub(super) const GFX12: Target = Target {
    family: Family::Gfx12,
    wait_counters: &wait_counters::GFX12,
    matrix_cycles: &[RDNA4_MATRIX],
    nop_absorbs_barrier: false,
    largest_trace_bytes: 16 << 30,
    rgp_trace_version: 12,
    ..GFX11
};

pub(super) const GFX1250: Target = Target {
    family: Family::Gfx1250,
    wave_sizes: &[32],
    encoded_vgpr_granule: Some(16),
    lds_kib: Some(320),
    lds_granule: Some(1024),
    most_workgroup_lds_kib: 320,
    matrix_cycles: &[GFX1250_MATRIX],
    ..GFX12
};

const ONLY_IN_GFX950: &str = "\
    v_mfma_scale_* v_mfma_f32_16x16x128_f8f6f4 v_mfma_f32_32x32x64_f8f6f4 \
    v_mfma_f32_16x16x32_f16 v_mfma_f32_32x32x16_f16 v_mfma_f32_16x16x32_bf16 \
    v_mfma_f32_32x32x16_bf16 v_mfma_i32_16x16x64_i8 v_mfma_i32_32x32x32_i8 \
    v_cvt_scalef32_* v_cvt_pk_bf16_f32 v_cvt_pk_f16_f32 v_bitop3_* v_prng_b32* \
    v_permlane16_swap* v_permlane32_swap* ds_read_b64_tr_* ds_read_b96_tr_* \
    global_load_lds_dwordx3 global_load_lds_dwordx4";

/// Cycles, and the instructions that take them, each by its shape and input types, after an `s` if
/// it is sparse. `fp8` stands for `bf8` too.
pub(crate) type MatrixCycles = &'static [(u16, &'static str)];

/// The passes, of 4 cycles each, in the opcode lists of AMD's CDNA 1 and CDNA 2 ISA manuals.
const CDNA2_MATRIX: MatrixCycles = &[
    (8, "4x4x1f32 4x4x4f16 4x4x4i8 4x4x2bf16 4x4x4bf16_1k"),
    (16, "4x4x4f64"),
    (32, "16x16x1f32 16x16x4f32 16x16x4f16 16x16x16f16 16x16x4i8 16x16x16i8 16x16x4f64"),
    (32, "16x16x2bf16 16x16x8bf16 16x16x4bf16_1k 16x16x16bf16_1k"),
    (64, "32x32x1f32 32x32x2f32 32x32x4f16 32x32x8f16 32x32x4i8 32x32x8i8"),
    (64, "32x32x2bf16 32x32x4bf16 32x32x4bf16_1k 32x32x8bf16_1k"),
];

/// What the dense and sparse MFMA tables of the CDNA 3 and CDNA 4 ISA manuals agree on.
const CDNA3_AND_4_MATRIX: MatrixCycles = &[
    (8, "4x4x1_16b_f32 4x4x4_16b_f16 4x4x4_16b_bf16 4x4x4_16b_i8"),
    (16, "16x16x16_f16 16x16x16_bf16 16x16x32_i8 16x16x32_fp8_fp8"),
    (32, "16x16x1_4b_f32 16x16x4_f32 16x16x4_4b_f16 16x16x4_4b_bf16 16x16x4_4b_i8"),
    (32, "32x32x8_f16 32x32x8_bf16 32x32x16_i8 32x32x16_fp8_fp8"),
    (64, "32x32x1_2b_f32 32x32x2_f32 32x32x4_2b_f16 32x32x4_2b_bf16 32x32x4_2b_i8"),
    (16, "s16x16x32_f16 s16x16x32_bf16 s16x16x64_i8 s16x16x64_fp8_fp8"),
    (32, "s32x32x16_f16 s32x32x16_bf16 s32x32x32_i8 s32x32x32_fp8_fp8"),
];

/// The rest of the CDNA 3 manual's tables.
const CDNA3_MATRIX: MatrixCycles =
    &[(16, "16x16x8_xf32 4x4x4_4b_f64"), (32, "32x32x4_xf32 16x16x4_f64")];

/// The rest of the CDNA 4 manual's. The `f8f6f4` rows double if either matrix has 8-bit elements.
const CDNA4_MATRIX: MatrixCycles = &[
    (16, "16x16x32_f16 16x16x32_bf16 16x16x64_i8 16x16x128_f8f6f4"),
    (32, "32x32x16_f16 32x32x16_bf16 32x32x32_i8 32x32x64_f8f6f4 4x4x4_4b_f64"),
    (64, "16x16x4_f64"),
    (16, "s16x16x64_f16 s16x16x64_bf16 s16x16x128_i8 s16x16x128_fp8_fp8"),
    (32, "s32x32x32_f16 s32x32x32_bf16 s32x32x64_i8 s32x32x64_fp8_fp8"),
];

/// From AMD's Matrix Instruction Calculator.
const RDNA3_MATRIX: MatrixCycles =
    &[(16, "16x16x16_iu4"), (32, "16x16x16_f16 16x16x16_bf16 16x16x16_iu8")];

/// What gfx1201 reports in its own traces.
const RDNA4_MATRIX: MatrixCycles = &[(8, "16x16x16_fp8_fp8"), (16, "16x16x16_f16 16x16x16_bf16")];

/// From LLVM 22's scheduling model, as `llvm-mca` prints it.
const GFX1250_MATRIX: MatrixCycles = &[
    (8, "16x16x32_f16 16x16x32_bf16 16x16x64_fp8_fp8 16x16x128_fp8_fp8"),
    (16, "16x16x4_f32 16x16x64_iu8"),
];
