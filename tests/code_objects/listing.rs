//! How code is divided into functions, and how an export lists them.

use std::fs;

use serde_json::json;
use sqtt::internals::{Blob, CodeFile, CodeFormat, CodeInput};
use sqtt::{Disassembler, Family};
use sqtt_decode::Bytes;
use sqtt_decode::code::{CodeObject, demangle};

use crate::common::{read_json, real_capture};
use crate::workshop::*;

/// Each function as its symbol, its address and its number of instructions.
fn outline(shop: &Workshop, file: &str) -> Vec<String> {
    let functions = functions(&shop.object(file)).into_iter();
    let describe = |symbol: Option<String>, instructions: &[sqtt::Instruction]| {
        format!(
            "{} {} {}",
            symbol.unwrap_or("-".into()),
            instructions[0].address(),
            instructions.len()
        )
    };
    functions.map(|function| describe(function.symbol, &function.instructions)).collect()
}

fn handwritten() -> Option<Workshop> {
    let shop = Workshop::with_llvm()?;
    shop.assemble("gfx1100", &fs::read_to_string(kernel_source("handwritten.s")).unwrap());
    shop.capture(&["INST opcode=3", "VALU", "INST opcode=3", "VALU"]);
    Some(shop)
}

#[test]
fn handwritten_assembly_is_listed_in_address_order_with_its_labels() {
    let Some(shop) = handwritten() else { return };
    let dispatch = shop.export("--strict");
    assert_eq!(dispatch["kernels"], json!(["first"]));
    let (code, wave) = (shop.exported("code.json"), shop.exported("se0_sm0_sl0_wv0.json"));
    let expected = [
        "; first",
        "s_branch 2",
        "; finish:",
        "v_mov_b32_e32 v1, v0",
        "s_endpgm",
        "; set_up:",
        "v_mov_b32_e32 v0, 0",
        "s_branch 65532",
    ];
    assert_eq!(column(&code["code"], 0), expected);
    let executed = wave["wave"]["instructions"].as_array().unwrap().iter();
    assert_eq!(executed.map(|row| &row[4]).take(4).collect::<Vec<_>>(), [1, 6, 7, 3]);
    let start = &code["code"][0][5];
    let markers = json!([[1, 0, "K", "first", "first.s:7", start], [1, 3, "U", "warm-up", "", 0]]);
    assert_eq!(code["sqtt_funcmap"], markers);
    assert!(column(&json!([dispatch["disassemblers"]]), 0)[0].starts_with("builtin"));

    // The export stands in for the code object.
    fs::remove_file(shop.path(OBJECT)).unwrap();
    shop.write("code.json", code.to_string());
    let dispatch = shop.export("--strict --code code.json");
    assert_eq!(
        [&dispatch["kernels"], &dispatch["disassemblers"]],
        [&json!(["first"]), &json!(["listing"])]
    );
    assert_eq!((shop.exported("code.json"), shop.exported("se0_sm0_sl0_wv0.json")), (code, wave));
}

/// As in the objects that Mesa writes.
#[test]
fn the_symbols_of_an_unlinked_object_are_offsets_into_its_text() {
    let Some(shop) = handwritten() else { return };
    assert_eq!(outline(&shop, "k.o"), ["first 0 5", "second 256 2"]);
}

#[test]
fn code_that_no_symbol_covers_is_found_and_padding_is_not() {
    let Some(shop) = Workshop::with_llvm() else { return };
    let text = "
        s_endpgm
        .p2align 8
        .type sized, @function
        .type alias, @function
        sized: alias: v_mov_b32 v0, 0
        inner: s_endpgm
        .size sized, 8
        sized_end:
        .p2align 8
        v_mov_b32 v0, 0x3f000000
        s_endpgm
        .p2align 8
        untyped: s_nop 0
        again: s_branch again
        .p2align 8";
    shop.assemble("gfx942", text);
    assert_eq!(outline(&shop, "k.o"), ["- 0 1", "sized 256 2", "- 512 2", "untyped 768 2"]);
    let object = shop.object("k.o");
    let labels: Vec<_> = object.labels().iter().map(|l| (&*l.name, l.in_sized_function)).collect();
    assert_eq!(labels, [("inner", true), ("again", false)]);
    assert!(object.function_at(Family::Gfx9, 2000).is_none());
    assert!(object.function_at(Family::Gfx11, 256).is_none());
}

#[test]
fn a_stripped_object_keeps_its_kernels() {
    let Some(shop) = Workshop::with_llvm() else { return };
    shop.compile("gfx942", "-fvisibility=default");
    shop.tool("ld.lld", "-shared --strip-all k.o -o stripped.hsaco", &[]);
    assert_eq!(outline(&shop, "stripped.hsaco"), outline(&shop, "k.hsaco"));
}

#[test]
fn bare_instructions_are_one_function() {
    let words = [0x7e00_0280u32, 0xbfb0_0000, 0xbf9f_0000, 0xbf9f_0000];
    let blob = Blob::bytes("bare".into(), Bytes::new(words.map(u32::to_le_bytes).concat()));
    let format = CodeFormat::MachineCode {
        gpu: "gfx1100".parse().unwrap(),
        address: 256,
        symbol: "k".into(),
    };
    let file = CodeFile::new(CodeInput { blob, format, id: Some(1) }, Disassembler::Builtin);
    let function = file.members()[0].1.function_at(Family::Gfx11, 260).unwrap();
    let rows: Vec<_> = function.instructions.iter().map(|i| (i.address(), i.text())).collect();
    assert_eq!(rows, [(256, "v_mov_b32_e32 v0, 0"), (260, "s_endpgm")]);
    assert_eq!(function.symbol.as_deref(), Some("k"));
}

#[test]
fn names_are_demangled_as_in_a_real_export() {
    let Some(capture) = real_capture("gfx950-pytorch") else { return };
    let mut compared = 0;
    for directory in fs::read_dir(capture.join("expected")).unwrap() {
        let path = directory.unwrap().path().join("code.json");
        let rows = if path.exists() { read_json(path)["code"].take() } else { continue };
        for (text, name) in column(&rows, 0).into_iter().zip(column(&rows, 3)) {
            if let Some(symbol) = text.strip_prefix("; ") {
                assert_eq!(demangle(symbol).unwrap_or_default(), name);
                compared += usize::from(!name.is_empty());
            }
        }
    }
    assert_eq!(compared, 2);
}
