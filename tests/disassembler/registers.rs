//! Compares the registers that we read from an instruction's text with LLVM's operand descriptions.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use rayon::prelude::*;
use sqtt::Family;
use sqtt_decode::isa::Registers;
use sqtt_decode::isa::builtin::IsaVariant;

use crate::common::{lacks, repository};
use crate::limits;
use crate::oracle::{Oracle, Reference, library};
use crate::values::Random;

#[test]
#[ignore = "takes every opcode"]
fn every_opcode_has_llvms_registers() {
    compare(1);
}

#[test]
fn a_sample_of_opcodes_has_llvms_registers() {
    compare(23);
}

/// Takes one opcode in `step` of every target, with varied operands.
fn compare(step: usize) {
    let (Some(library), folder) = (library(), tempfile::tempdir().unwrap()) else { return };
    let program = folder.path().join("operands");
    if build(&program).is_none() {
        return lacks("clang++-22 and LLVM 22's headers are not installed");
    }
    let failures = IsaVariant::all().into_par_iter().flat_map(|target| {
        let (set, llvm) = (target.instruction_set(), &Reference::new(library, target.gpu()));
        let (mut words, random) = (String::new(), &mut Random(1));
        for (index, (encoding, table)) in set.opcodes().iter().enumerate() {
            let oracle = Oracle { llvm, family: target.family, set, index };
            let rows =
                table.rows().filter(|_| !limits::lacks_encoding(target.family, encoding.name));
            for mut probe in rows.step_by(step).filter_map(|(opcode, _)| oracle.find(opcode)) {
                probe.wander(24, random);
                for sample in probe.samples.iter().rev().take(3) {
                    words.extend(sample.bytes.iter().map(|byte| format!("{byte:02x}")));
                    words.push('\n');
                }
            }
        }
        let (gpu, input) = (target.gpu().to_string(), folder.path().join(target.name));
        fs::write(&input, words).unwrap();
        let output = Command::new(&program).arg(&gpu).stdin(File::open(input).unwrap()).output();
        let described = String::from_utf8(output.unwrap().stdout).unwrap();
        let count = described.lines().filter(|line| line.contains(" |")).count();
        assert!(count > 4000 / step, "LLVM described only {count} words of {gpu}");
        let differences = described.lines().filter_map(|line| difference(target.family, line));
        differences.map(|how| format!("{gpu}: {how}")).collect::<Vec<_>>()
    });
    let failures: Vec<String> = failures.collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// LLVM's C interface does not describe operands, so a small C++ program asks for them.
fn build(program: &Path) -> Option<()> {
    let config = |arguments: &[&str]| {
        String::from_utf8(Command::new("llvm-config-22").args(arguments).output().ok()?.stdout).ok()
    };
    Path::new(config(&["--includedir"])?.trim()).join("llvm/MC").exists().then_some(())?;
    let mut compiler = Command::new("clang++-22");
    compiler.arg(repository().join("tests/disassembler/operands.cpp")).arg("-o").arg(program);
    let flags = config(&["--cxxflags", "--ldflags", "--libs"])?;
    assert!(compiler.args(flags.split_whitespace()).status().ok()?.success());
    Some(())
}

/// The names, as we print them, of the registers in LLVM's list, such as `VGPR0_VGPR1 VCC`.
fn names(list: &str) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for register in list.split_whitespace() {
        let numbered = register.split('_').filter_map(|part| {
            let (file, number) = part.split_at(part.find(|c: char| c.is_ascii_digit())?);
            let files = [("VGPR", "v"), ("AGPR", "a"), ("SGPR", "s"), ("TTMP", "ttmp"), ("M", "m")];
            Some(format!("{}{number}", files.iter().find(|row| row.0 == file)?.1))
        });
        let named: &[&str] = match register {
            "VCC" => &["vcc_lo", "vcc_hi"],
            "VCC_LO" => &["vcc_lo"],
            "VCC_HI" => &["vcc_hi"],
            "EXEC" => &["exec_lo", "exec_hi"],
            "EXEC_LO" => &["exec_lo"],
            "EXEC_HI" => &["exec_hi"],
            "SCC" | "SRC_SCC" => &["scc"],
            _ => &[],
        };
        names.extend(numbered.chain(named.iter().map(|&name| name.to_owned())));
    }
    names
}

/// Instructions that LLVM describes otherwise than the manuals do, or with operands that their text lacks.
const UNLIKE: &[&str] = &[
    // M0 chooses the destination, so LLVM lists the one that is named as a source.
    "s_movreld",
    "v_movreld",
    "v_movrelsd",
    "v_swaprel",
    // Not used by compute kernels.
    "exp",
    "v_interp",
    "s_subvector_loop",
    "s_setvskip",
    "s_set_gpr_idx",
    "tensor_s",
    "image_bvh",
    // LLVM has one opcode for the forms that do and do not return a value.
    "image_atomic",
];

/// Whether a difference in one register is meant. `is_ours` says which side has the register.
fn is_meant(
    text: &str,
    is_written: bool,
    is_ours: bool,
    register: &str,
    written: &BTreeSet<String>,
) -> bool {
    let has = |parts: &[&str]| parts.iter().any(|part| text.contains(part));
    match (is_written, is_ours) {
        // LLVM's disassembler leaves out the old value of a destination that is partly kept.
        (false, true) if written.contains(register) => has(&[
            "_d16",
            ".l",
            ".h",
            "UNUSED_PRESERVE",
            "s_bitset",
            "s_cmov",
            "v_cvt_",
            "fmac",
            "dot2acc",
        ]),
        // M0 has the base of GDS, and has not limited LDS since gfx8.
        (false, _) if register == "m0" => text.starts_with("ds_"),
        // For an odd destination of the second operation, LLVM reads the even register below.
        (false, false) if register.starts_with('v') && has(&["::"]) => has(&["fmac", "dot2acc"]),
        (false, false) => register == "scc" && has(&["s_barrier_signal_isfirst"]),
        // LLVM lists VCC beside the destination that the text names.
        (true, false) => {
            register.starts_with("vcc") && text.starts_with("v_cmp") && has(&["_sdwa"])
        }
        _ => false,
    }
}

/// How our registers differ from those on a line of LLVM's.
fn difference(family: Family, line: &str) -> Option<String> {
    let mut parts = line.rsplitn(3, " |");
    let (read, written, text) = (parts.next()?, parts.next()?, parts.next()?.trim());
    if text.contains("/*") || UNLIKE.iter().any(|prefix| text.starts_with(prefix)) {
        return None;
    }
    let ours = Registers::from_text(family, text);
    let mut differences = Vec::new();
    for (is_written, ours, theirs) in [(true, ours.writes, written), (false, ours.reads, read)] {
        let (ours, theirs) =
            (ours.iter().map(ToString::to_string).collect::<BTreeSet<_>>(), names(theirs));
        for register in ours.symmetric_difference(&theirs) {
            // LLVM's descriptions have 64 lanes, whatever the size of the wave.
            let is_high_half = family > Family::Gfx9 && register.ends_with("_hi");
            let is_ours = ours.contains(register);
            if !is_high_half && !is_meant(text, is_written, is_ours, register, &names(written)) {
                differences.push(format!("{}{register}", if is_ours { '+' } else { '-' }));
            }
        }
    }
    (!differences.is_empty()).then(|| format!("{} in {line}", differences.join(" ")))
}
