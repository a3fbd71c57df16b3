//! For how many cycles a matrix instruction occupies its SIMD's matrix unit.
//!
//! A gfx9 trace shows only the 4 to 16 cycles that it takes to issue one, so this needs tables.

use crate::code::Instruction;
use crate::target::{Family, Gpu};

/// Cycles, and the instructions that take them, in the spelling of `key`.
type Table = &'static [(u16, &'static str)];

/// The passes, of 4 cycles each, in the opcode lists of AMD's CDNA 1 and CDNA 2 ISA manuals.
const CDNA2: Table = &[
    (8, "4x4x1f32 4x4x4f16 4x4x4i8 4x4x2bf16 4x4x4bf16_1k"),
    (16, "4x4x4f64"),
    (32, "16x16x1f32 16x16x4f32 16x16x4f16 16x16x16f16 16x16x4i8 16x16x16i8 16x16x4f64"),
    (32, "16x16x2bf16 16x16x8bf16 16x16x4bf16_1k 16x16x16bf16_1k"),
    (64, "32x32x1f32 32x32x2f32 32x32x4f16 32x32x8f16 32x32x4i8 32x32x8i8"),
    (64, "32x32x2bf16 32x32x4bf16 32x32x4bf16_1k 32x32x8bf16_1k"),
];

/// What the dense and sparse MFMA tables of the CDNA 3 and CDNA 4 ISA manuals agree on.
const CDNA3_AND_4: Table = &[
    (8, "4x4x1_16b_f32 4x4x4_16b_f16 4x4x4_16b_bf16 4x4x4_16b_i8"),
    (16, "16x16x16_f16 16x16x16_bf16 16x16x32_i8 16x16x32_fp8_fp8"),
    (32, "16x16x1_4b_f32 16x16x4_f32 16x16x4_4b_f16 16x16x4_4b_bf16 16x16x4_4b_i8"),
    (32, "32x32x8_f16 32x32x8_bf16 32x32x16_i8 32x32x16_fp8_fp8"),
    (64, "32x32x1_2b_f32 32x32x2_f32 32x32x4_2b_f16 32x32x4_2b_bf16 32x32x4_2b_i8"),
    (16, "s16x16x32_f16 s16x16x32_bf16 s16x16x64_i8 s16x16x64_fp8_fp8"),
    (32, "s32x32x16_f16 s32x32x16_bf16 s32x32x32_i8 s32x32x32_fp8_fp8"),
];

/// The rest of the CDNA 3 manual's tables.
const CDNA3: Table = &[(16, "16x16x8_xf32 4x4x4_4b_f64"), (32, "32x32x4_xf32 16x16x4_f64")];

/// The rest of the CDNA 4 manual's. The `f8f6f4` rows double if either matrix has 8-bit elements.
const CDNA4: Table = &[
    (16, "16x16x32_f16 16x16x32_bf16 16x16x64_i8 16x16x128_f8f6f4"),
    (32, "32x32x16_f16 32x32x16_bf16 32x32x32_i8 32x32x64_f8f6f4 4x4x4_4b_f64"),
    (64, "16x16x4_f64"),
    (16, "s16x16x64_f16 s16x16x64_bf16 s16x16x128_i8 s16x16x128_fp8_fp8"),
    (32, "s32x32x32_f16 s32x32x32_bf16 s32x32x64_i8 s32x32x64_fp8_fp8"),
];

/// From AMD's Matrix Instruction Calculator.
const RDNA3: Table = &[(16, "16x16x16_iu4"), (32, "16x16x16_f16 16x16x16_bf16 16x16x16_iu8")];

/// What gfx1201 reports in its own traces.
const RDNA4: Table = &[(8, "16x16x16_fp8_fp8"), (16, "16x16x16_f16 16x16x16_bf16")];

/// From LLVM 22's scheduling model, as `llvm-mca` prints it.
const GFX1250: Table = &[
    (8, "16x16x32_f16 16x16x32_bf16 16x16x64_fp8_fp8 16x16x128_fp8_fp8"),
    (16, "16x16x4_f32 16x16x64_iu8"),
];

/// Whether the matrix unit executes this.
pub fn is_matrix(mnemonic: &str) -> bool {
    ["v_mfma", "v_smfma", "v_wmma", "v_swmma"].iter().any(|prefix| mnemonic.starts_with(prefix))
}

/// The nominal cycles of a matrix instruction. Without the exact GPU, they are known only if all
/// GPUs of the family that have the instruction agree.
pub fn nominal_cycles(family: Family, gpu: Option<Gpu>, instruction: &Instruction) -> Option<u16> {
    let tables: &[Table] = match (family, gpu.map(|gpu| gpu.minor)) {
        (Family::Gfx9, Some(0)) => &[CDNA2],
        (Family::Gfx9, Some(4)) => &[CDNA3_AND_4, CDNA3],
        (Family::Gfx9, Some(5)) => &[CDNA3_AND_4, CDNA4],
        (Family::Gfx9, None) => &[CDNA2, CDNA3_AND_4, CDNA3, CDNA4],
        (Family::Gfx11, _) => &[RDNA3],
        (Family::Gfx12, _) => &[RDNA4],
        (Family::Gfx1250, _) => &[GFX1250],
        _ => &[],
    };
    let key = key(instruction.mnemonic())?;
    let rows = tables.iter().copied().flatten();
    let mut found = rows.filter(|row| row.1.split(' ').any(|name| name == key)).map(|row| row.0);
    let cycles = found.next().filter(|&first| found.all(|other| other == first))?;

    // Formats 0 and 1 are the 8-bit ones, and LLVM leaves a field out when it is 0.
    let is_narrow = |field| {
        let format = instruction.text().split(' ').find_map(|word| word.strip_prefix(field));
        !matches!(format, None | Some("0" | "1"))
    };
    let doubles = key.ends_with("f8f6f4") && !(is_narrow("cbsz:") && is_narrow("blgp:"));
    Some(if doubles { 2 * cycles } else { cycles })
}

/// The shape and the input types, after an `s` if sparse. The two 8-bit floats take the same time.
fn key(mnemonic: &str) -> Option<String> {
    let shape = ["_4x4x", "_16x16x", "_32x32x"].iter().find_map(|shape| mnemonic.find(shape))?;
    let sparse = if mnemonic.starts_with("v_s") { "s" } else { "" };
    let rest = mnemonic[shape + 1..].trim_end_matches("_e64").replace("bf8", "fp8");
    Some(format!("{sparse}{rest}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cycles(gpu: &str, text: &str) -> Option<u16> {
        let gpu: Option<Gpu> = gpu.parse().ok();
        let family = gpu.and_then(Gpu::family).unwrap_or(Family::Gfx9);
        nominal_cycles(family, gpu, &Instruction::from_text(family, 0, 8, text))
    }

    #[test]
    fn cycles_depend_on_the_gpu() {
        assert_eq!(cycles("gfx90a", "v_mfma_f32_16x16x16f16"), Some(32));
        assert_eq!(cycles("gfx942", "v_mfma_f32_16x16x16_f16"), Some(16));
        assert_eq!(cycles("gfx942", "v_smfmac_f32_32x32x32_bf8_fp8"), Some(32));
        assert_eq!(cycles("gfx942", "v_mfma_f64_16x16x4_f64"), Some(32));
        assert_eq!(cycles("gfx950", "v_mfma_f64_16x16x4_f64"), Some(64));
        assert_eq!(cycles("gfx1100", "v_wmma_f32_16x16x16_f16"), Some(32));
        assert_eq!(cycles("gfx1201", "v_wmma_f32_16x16x16_f16"), Some(16));
    }

    #[test]
    fn an_8_bit_matrix_doubles_the_mixed_formats() {
        let scaled =
            |fields| cycles("gfx950", &format!("v_mfma_scale_f32_16x16x128_f8f6f4 {fields}"));
        assert_eq!(scaled("v0 cbsz:4 blgp:2"), Some(16));
        assert_eq!(scaled("v0 cbsz:4 blgp:1"), Some(32));
        assert_eq!(scaled("v0 blgp:4"), Some(32));
    }

    #[test]
    fn what_is_not_certain_is_unknown() {
        assert_eq!(cycles("", "v_mfma_f32_16x16x16_f16"), Some(16));
        assert_eq!(cycles("", "v_mfma_f64_16x16x4_f64"), None);
        assert_eq!(cycles("gfx942", "v_mfma_f32_16x16x32_f16"), None);
        assert_eq!(cycles("gfx950", "v_mfma_f32_64x64x2_f3"), None);
    }
}
