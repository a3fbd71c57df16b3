//! `--disassembler llvm`.

use sqtt::Disassembler;
use sqtt_decode::isa::builtin::IsaVariant;
use sqtt_decode::isa::{Class, Decoder};

use crate::noise;
use crate::oracle::library;

/// LLVM crashes on some of these words if it is given them.
#[test]
fn llvms_text_changes_no_size_or_fact() {
    let Some(_) = library() else { return };
    for target in IsaVariant::all() {
        let (set, gpu) = (target.instruction_set(), target.gpu());
        let with_llvm = Disassembler::Llvm.decoder_for()(gpu).unwrap();
        for bytes in noise::words(set, 100) {
            let (ours, theirs) = (set.decode(&bytes), with_llvm.decode(&bytes));
            assert_eq!((ours.size, ours.facts), (theirs.size, theirs.facts), "{gpu} {bytes:02x?}");
        }
    }
}

#[test]
fn a_gpu_without_tables_is_sent_to_llvm() {
    let gpu = "gfx803".parse().unwrap();
    let message = Decoder::builtin(gpu).unwrap_err();
    assert!(message.contains("no tables for gfx803; use `--disassembler llvm`"), "{message}");

    let Some(_) = library() else { return };
    let decoder = Disassembler::Llvm.decoder_for()(gpu).unwrap();
    let branch = decoder.decode(&0xbf82_0002_u32.to_le_bytes());
    assert_eq!((branch.text.as_str(), branch.size), ("s_branch 2", 4));
    assert_eq!((branch.facts.class, branch.facts.target_offset), (Class::Branch, Some(12)));
}

/// LLVM aborts the process if it is simply asked for one.
#[test]
fn a_gpu_that_llvm_lacks_too_is_an_error() {
    let Some(_) = library() else { return };
    let message = Disassembler::Llvm.decoder_for()("gfx1900".parse().unwrap()).unwrap_err();
    assert!(message.contains("does not know gfx1900; set SQTT_LLVM"), "{message}");
}
