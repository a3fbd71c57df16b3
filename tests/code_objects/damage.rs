//! Code objects that are damaged, or are not what the trace needs.

use sqtt_decode::code::CodeObject;

use crate::bundles::bundle_of_two;
use crate::workshop::*;

const KERNEL: &str = ".p2align 8\nk: v_mov_b32 v0, 0\ns_endpgm\n";
const E_FLAGS: usize = 48;

#[test]
fn a_file_that_is_no_code_object_says_why() {
    let shop = Workshop::new();
    for (bytes, reason) in [
        (&b""[..], "empty"),
        (b"s_endpgm\n", "neither an ELF file nor an offload bundle"),
        (b"\x7fELF\x01\x01\x01", "not 64-bit"),
        (b"\x7fELF\x02\x01\x01", "damaged or cut short"),
    ] {
        shop.write("k", bytes);
        let stderr = shop.sqtt("disasm k").exits(1).stderr;
        assert!(stderr.starts_with("error: k: ") && stderr.contains(reason), "{stderr}");
    }
    assert!(shop.sqtt("disasm absent").exits(1).stderr.contains("cannot read absent"));
}

#[test]
fn no_change_to_a_file_causes_a_panic() {
    let Some(shop) = Workshop::with_llvm() else { return };
    let bundle = bundle_of_two(&shop);
    shop.compile("gfx942", "-g");
    shop.tool("ld.lld", "-shared k.o --compress-debug-sections=zstd -o zstd.hsaco", &[]);
    let rounds = std::env::var("SQTT_ROUNDS").map_or(250, |rounds| rounds.parse().unwrap());
    let mut state = 1u64;
    let mut random = |below: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % below
    };
    for whole in [shop.read("k.hsaco"), shop.read("k.o"), shop.read("zstd.hsaco"), bundle] {
        let mut refused = 0;
        for round in 0..rounds {
            let mut bytes = whole.clone();
            for _ in 0..1 + random(12) {
                let (at, length) = (random(bytes.len() - 8), [1, 1, 4, 8][random(4)]);
                bytes[at..at + length].fill([0, 0xff, 0x80, random(256) as u8][random(4)]);
            }
            bytes.truncate(if round % 20 == 0 { random(whole.len()) } else { whole.len() });
            let objects = objects(bytes);
            refused += usize::from(objects.is_err());
            for object in objects.unwrap_or_default() {
                for function in functions(&object) {
                    assert!(function.instructions.is_sorted_by(|a, b| a.address() < b.address()));
                    object.kernel_metadata(&function.symbol.unwrap_or_default());
                }
            }
        }
        assert!(0 < refused && refused < rounds / 2, "{refused} were refused");
    }
}

#[test]
fn an_export_names_what_is_wrong_with_its_code() {
    let Some(shop) = Workshop::with_llvm() else { return };
    shop.assemble("gfx1100", KERNEL);
    shop.capture(ONE_VALU);
    let good = shop.read("k.hsaco");
    let with_machine = |number| [&good[..E_FLAGS], &[number], &good[E_FLAGS + 1..]].concat();
    for (bytes, code, words) in [
        (good[..good.len() / 2].to_vec(), "unreadable-file", "cut short"),
        (with_machine(0xee), "unknown-gpu", "ELF machine 0xee"),
        (with_machine(0x4c), "gpu-mismatch", "for gfx942, but the trace is from a gfx11 GPU"),
    ] {
        shop.write(OBJECT, bytes);
        let dispatch = shop.export("");
        assert_eq!(codes(&dispatch), [code, "no-code"]);
        let diagnostic = &dispatch["diagnostics"][0];
        assert!(diagnostic["message"].as_str().unwrap().contains(words), "{diagnostic}");
        assert!(OBJECT.ends_with(diagnostic["file"].as_str().unwrap()));
    }
}

#[test]
fn a_gpu_that_is_newer_than_our_list_is_named_from_the_note() {
    let Some(shop) = Workshop::with_llvm() else { return };
    shop.compile("gfx1201", "");
    let mut bytes = shop.read("k.hsaco");
    bytes[E_FLAGS] = 0xee;
    let name = bytes.windows(7).position(|window| window == b"gfx1201").unwrap();
    bytes[name..name + 7].copy_from_slice(b"gfx1900");
    shop.write("new.hsaco", bytes);
    assert!(shop.sqtt("disasm new.hsaco").exits(1).stderr.contains("gfx1900"));
}

#[test]
fn an_unknown_word_is_reported_and_later_addresses_stay_right() {
    let Some(shop) = Workshop::with_llvm() else { return };
    shop.assemble("gfx1100", &format!("{KERNEL}.long 0xffffffff\nv_mov_b32 v1, 1\ns_endpgm"));
    shop.capture(ONE_VALU);
    assert_eq!(codes(&shop.export("--strict")), ["unknown-instruction"]);
    let code = &shop.exported("code.json")["code"];
    assert_eq!(column(code, 0)[3..5], [".long 0xffffffff", "v_mov_b32_e32 v1, 1"]);
    assert_eq!(code[4][5], code[0][5].as_u64().unwrap() + 12);
}

#[test]
fn asking_for_an_llvm_that_is_not_there_fails() {
    let Some(shop) = Workshop::with_llvm() else { return };
    shop.assemble("gfx1100", KERNEL);
    shop.capture(ONE_VALU);
    let absent = shop.path("libLLVM.so");
    for command in ["export capture -o out", "disasm k.hsaco"] {
        let run = |flags| {
            shop.sqtt_with(&format!("{command} {flags}"), &[("SQTT_LLVM", absent.as_ref())])
        };
        let stderr = run("--disassembler llvm").exits(1).stderr;
        assert!(stderr.starts_with("error: ") && stderr.contains("libLLVM.so"), "{stderr}");
        assert_eq!(run("").exits(0).stderr, "");
    }
}

#[test]
fn a_small_file_cannot_stand_for_endless_names() {
    let Some(shop) = Workshop::with_llvm() else { return };
    let labels: String = (0..100).map(|index| format!("l{index}: s_nop 1\n")).collect();
    shop.assemble("gfx1100", &format!("{}: s_nop 1\n{labels}", "k".repeat(10_000)));
    let mut bytes = shop.read("k.o");
    assert!(objects(bytes.clone()).is_ok());
    let symbols = section_range(&bytes, ".symtab");
    let long_name = symbols.start + 24..symbols.start + 28;
    symbols.step_by(24).skip(1).for_each(|at| bytes.copy_within(long_name.clone(), at));
    assert!(objects(bytes).unwrap_err().contains("names or its sections overlap"));
}
