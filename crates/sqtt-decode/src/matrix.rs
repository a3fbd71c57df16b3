//! For how many cycles a matrix instruction occupies its SIMD's matrix unit.
//!
//! A gfx9 trace shows only the 4 to 16 cycles that it takes to issue one, so the target has tables.

use crate::code::Instruction;
use crate::target::{Family, Gpu, Target};

/// Whether the matrix unit executes this.
pub fn is_matrix(mnemonic: &str) -> bool {
    ["v_mfma", "v_smfma", "v_wmma", "v_swmma"].iter().any(|prefix| mnemonic.starts_with(prefix))
}

/// The nominal cycles of a matrix instruction. Without the exact GPU, they are known only if all
/// GPUs of the family that have the instruction agree.
pub fn nominal_cycles(family: Family, gpu: Option<Gpu>, instruction: &Instruction) -> Option<u16> {
    let key = key(instruction.mnemonic())?;
    let rows = Target::of(family, gpu).matrix_cycles.iter().copied().flatten();
    let mut found = rows.filter(|row| row.1.split(' ').any(|name| name == key)).map(|row| row.0);
    let cycles = found.next().filter(|&first| found.all(|other| other == first))?;

    // Formats 0 and 1 are the 8-bit formats, and LLVM leaves a field out when it is 0.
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
