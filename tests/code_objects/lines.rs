//! Source lines and inline chains.

use std::collections::BTreeSet;

use serde_json::Value;
use sqtt_decode::code::{demangle, file_name, short_name};

use crate::workshop::*;

/// Compares every instruction of `file` with what llvm-symbolizer says about it.
#[track_caller]
fn assert_agrees_with_llvm(shop: &Workshop, file: &str) {
    let functions = functions(&shop.object(file));
    assert!(functions.iter().all(|function| function.diagnostics.is_empty()));
    let instructions: Vec<_> = functions.iter().flat_map(|f| &f.instructions).collect();
    let addresses: Vec<_> = instructions.iter().map(|i| i.address().to_string()).collect();
    let line =
        format!("--inlines --no-demangle --output-style=JSON -e {file} {}", addresses.join(" "));
    let answers: Vec<Value> =
        serde_json::from_str(&shop.tool("llvm-symbolizer", &line, &[])).unwrap();
    let rows = shop.sqtt(&format!("disasm {file} --json")).exits(0).json();
    assert_eq!([answers.len(), column(&rows, "source").len()], [instructions.len(); 2]);

    for ((instruction, answer), source) in
        instructions.iter().zip(&answers).zip(column(&rows, "source"))
    {
        let frames = answer["Symbol"].as_array().unwrap().iter().filter(|f| f["FileName"] != "");
        let (places, names): (Vec<_>, Vec<_>) = frames
            .map(|frame| {
                let line = frame["Line"].as_u64().filter(|&line| line != 0);
                let line = line.map_or("?".into(), |line| line.to_string());
                let name = frame["FunctionName"].as_str().unwrap();
                let place = format!("{}:{line}", frame["FileName"].as_str().unwrap());
                (place, demangle(name).unwrap_or(name.into()))
            })
            .unzip();
        let ours: Vec<_> =
            instruction.source().iter().filter_map(|f| f.function.as_deref()).collect();
        assert_eq!(source, places.join(" -> "), "{file} at {:#x}", instruction.address());
        assert_eq!(ours, names, "{file} at {:#x}", instruction.address());
    }
    assert!(instructions.iter().any(|instruction| instruction.source().len() >= 3));
}

#[test]
fn every_address_agrees_with_llvm_symbolizer() {
    let Some(shop) = Workshop::with_llvm() else { return };
    for gpu in ["gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201", "gfx1250"] {
        for version in [4, 5] {
            shop.compile(gpu, &format!("-g -gdwarf-{version}"));
            assert_agrees_with_llvm(&shop, "k.hsaco");
        }
    }
}

#[test]
fn compressed_sections_agree_with_llvm_symbolizer() {
    let Some(shop) = Workshop::with_llvm() else { return };
    for version in [4, 5] {
        shop.compile("gfx950", &format!("-g -gdwarf-{version}"));
        for format in ["zlib", "zstd"] {
            let line = format!("-shared k.o --compress-debug-sections={format} -o {format}.hsaco");
            shop.tool("ld.lld", &line, &[]);
            let file = format!("{format}.hsaco");
            let size = |file| section_range(&shop.read(file), ".debug_info").len();
            assert!(size(&file) < size("k.hsaco"));
            assert_agrees_with_llvm(&shop, &file);
        }
    }
}

#[test]
fn relative_paths_agree_with_llvm_symbolizer() {
    let Some(shop) = Workshop::with_llvm() else { return };
    for name in ["inlining.cpp", "math.h"] {
        shop.write(&format!("src/{name}"), std::fs::read(kernel_source(name)).unwrap());
    }
    for version in [4, 5] {
        for folder in [".", "/build/../here", "build"] {
            let line = format!(
                "--target=amdgcn-amd-amdhsa -mcpu=gfx942 -nogpulib -O2 -g -gdwarf-{version} -c \
                 -fdebug-compilation-dir={folder} src/inlining.cpp -o k.o"
            );
            shop.tool("clang", &line, &[]);
            shop.tool("ld.lld", "-shared k.o -o k.hsaco", &[]);
            assert_agrees_with_llvm(&shop, "k.hsaco");
        }
    }
}

/// Its templates have sections of their own, and all its DWARF waits for relocations.
#[test]
fn an_unlinked_object_has_the_lines_of_the_linked_one() {
    let Some(shop) = Workshop::with_llvm() else { return };
    let chains = |file| {
        let functions = functions(&shop.object(file)).into_iter();
        let chains = functions
            .map(|f| (f.symbol, f.instructions.iter().map(|i| i.source().to_vec()).collect()));
        chains.collect::<BTreeSet<(_, Vec<_>)>>()
    };
    for flags in ["-g -gdwarf-4", "-g -gdwarf-5 -gz=zlib"] {
        shop.compile("gfx942", flags);
        let linked = chains("k.hsaco");
        assert_eq!(linked.len(), 5);
        assert!(linked.iter().all(|(_, chains)| !chains[0].is_empty()));
        assert!(chains("k.o") == linked, "{flags}");
    }
}

#[test]
fn two_call_sites_of_one_function_are_kept_apart() {
    let Some(shop) = Workshop::with_llvm() else { return };
    shop.compile("gfx942", "-g");
    let functions = functions(&shop.object("k.hsaco"));
    let kernel = functions.iter().find(|f| f.symbol.as_deref() == Some("two_sites")).unwrap();
    let loads = kernel.instructions.iter().filter(|i| {
        i.mnemonic().starts_with("global_load") || i.mnemonic().starts_with("flat_load")
    });
    let describe = |frame: &sqtt::SourceFrame| {
        let function = short_name(frame.function.as_deref().unwrap());
        format!("{function} {}:{}", file_name(&frame.path), frame.line.unwrap())
    };
    let chains: BTreeSet<String> = loads
        .map(|load| load.source().iter().map(describe).collect::<Vec<_>>().join(", "))
        .collect();
    assert_eq!(
        Vec::from_iter(chains),
        [
            "fetch math.h:6, blend math.h:10, two_sites inlining.cpp:11",
            "fetch math.h:6, blend math.h:10, two_sites inlining.cpp:13",
            "fetch math.h:6, blend math.h:12, two_sites inlining.cpp:11",
            "fetch math.h:6, blend math.h:12, two_sites inlining.cpp:13",
        ]
    );
}

/// A kernel of `count` instructions, each inlined from line 1 at a line of its own. If `nested`,
/// each inlined range lies within the one before it.
fn many_inlined_ranges(count: usize, nested: bool) -> String {
    let (children, ends) = if nested { (1, count + 2) } else { (0, 2) };
    format!(
        r#"
        .file 1 "/nowhere/big.cl"
        .text
        .globl big
        .type big, @function
        .p2align 8
        big:
        .loc 1 1
        .rept {count}
        v_mov_b32 v0, 0
        .endr
        s_endpgm
        .Lend:
        .size big, .Lend - big

        .section .debug_abbrev
        .byte 1, 0x11, 1, 0x10, 0x17, 0x11, 1, 0x12, 6, 0, 0 // unit: lines, start, size
        .byte 2, 0x2e, 1, 0x11, 1, 0x12, 6, 0, 0 // function: start, size
        .byte 3, 0x1d, {children}, 0x11, 1, 0x12, 6, 0x58, 0xb, 0x59, 6, 0, 0, 0 // inlined: and call site

        .section .debug_info
        .long .Llast - .Lfirst
        .Lfirst:
        .short 4
        .long 0
        .byte 8, 1
        .long 0
        .quad big
        .long .Lend - big
        .byte 2
        .quad big
        .long .Lend - big
        .set index, 0
        .rept {count}
        .byte 3
        .quad big + 4 * index
        .long 4 + {children} * 4 * ({count} - index)
        .byte 1
        .long 10 + index
        .set index, index + 1
        .endr
        .zero {ends}
        .Llast:
        "#
    )
}

#[test]
fn only_the_object_that_ran_is_read_however_much_it_inlines() {
    let Some(shop) = Workshop::with_llvm() else { return };
    shop.assemble("gfx1100", &many_inlined_ranges(50_000, false));
    shop.capture(&["VALU"; 50_000]);
    // Reading any of these would be reported.
    for id in 2..=200 {
        shop.write(&format!("capture/7_gfx1100_code_object_id_{id}.out"), &shop.read("k.o")[..200]);
    }
    let dispatch = shop.export("--no-sources");
    assert_eq!(codes(&dispatch), [""; 0]);
    let code = &shop.exported("code.json")["code"];
    for (index, source) in column(code, 3)[1..=50_000].iter().enumerate() {
        assert_eq!(*source, format!("/nowhere/big.cl:1 -> /nowhere/big.cl:{}", 10 + index));
    }
}

#[test]
fn endlessly_nested_inlining_is_refused() {
    let Some(shop) = Workshop::with_llvm() else { return };
    shop.assemble("gfx1100", &many_inlined_ranges(500, true));
    assert_eq!(functions(&shop.object("k.hsaco"))[0].instructions[499].source().len(), 501);

    shop.assemble("gfx1100", &many_inlined_ranges(20_000, true));
    let run = shop.sqtt("disasm k.hsaco --json").exits(0);
    assert!(run.stderr.contains("[bad-debug-info]"), "{}", run.stderr);
    assert_eq!(column(&run.json(), "text").len(), 20_001);
}

#[test]
fn broken_dwarf_costs_source_lines_and_nothing_else() {
    let Some(shop) = Workshop::with_llvm() else { return };
    shop.assemble("gfx1100", &many_inlined_ranges(1, false));
    shop.capture(ONE_VALU);
    shop.export("--no-sources");
    let whole = shop.exported("code.json");
    assert_ne!(column(&whole["code"], 3)[1], "");

    for section in [".debug_info", ".debug_abbrev", ".debug_line"] {
        let mut bytes = shop.read("k.hsaco");
        let range = section_range(&bytes, section);
        bytes[range].fill(0x7f);
        shop.write(OBJECT, bytes);
        let dispatch = shop.export("--strict");
        assert_eq!(codes(&dispatch), ["bad-debug-info"], "{section}");
        let mut expected = whole.clone();
        expected["code"].as_array_mut().unwrap().iter_mut().for_each(|row| row[3] = "".into());
        assert_eq!(shop.exported("code.json"), expected);
    }
}
