//! `sqtt disasm`.

use serde_json::json;

use crate::common::schema;
use crate::workshop::*;

#[test]
fn the_json_has_every_instruction_that_llvm_objdump_prints() {
    let Some(shop) = Workshop::with_llvm() else { return };
    shop.compile("gfx942", "-g");
    let rows = shop.sqtt("disasm k.hsaco --json").exits(0).json();
    schema::assert_valid("disasm", &rows);

    let dump = shop.tool("llvm-objdump", "-d k.hsaco", &[]);
    let mut expected = Vec::new();
    let mut between_functions = false;
    for (text, comment) in dump.lines().filter_map(|line| line.trim().split_once("//")) {
        let (address, words) = comment.trim().split_once(": ").unwrap();
        let size = 4 * words.split(' ').filter(|word| !word.starts_with('<')).count();
        let text = text.trim();
        between_functions &= text == "s_nop 0";
        if !between_functions {
            expected.push(json!([u64::from_str_radix(address, 16).unwrap(), size, text]));
        }
        between_functions |= text == "s_endpgm" || text.starts_with("s_setpc");
    }
    let rows = rows.as_array().unwrap().iter();
    let found: Vec<_> = rows.map(|row| json!([row["address"], row["size"], row["text"]])).collect();
    assert!(found.len() > 100);
    assert_eq!(found, expected);
}

#[test]
fn functions_are_chosen_by_either_name() {
    let Some(shop) = Workshop::with_llvm() else { return };
    shop.compile("gfx942", "-g");
    let chosen = |pattern: &str| shop.sqtt(&format!("disasm k.hsaco --function {pattern}"));
    let text = chosen("spread<40ul>").exits(0).stdout;
    assert_eq!(chosen("^_Z6spreadILm40E").stdout, text);
    let head = "; k.hsaco: gfx942, 1 function\n\n; void spread<40ul>(float*, float const*, int)\n_Z6spread";
    assert!(text.starts_with(head), "{text}");
    assert!(text.contains("; math.h:6 in fetch -> inlining.cpp:26 in "), "{text}");
    let kernel = chosen("two_sites").stdout;
    assert!(kernel.contains("; wave64, ") && kernel.contains("1,024 bytes of LDS"), "{kernel}");
    assert!(chosen("gemm").exits(1).stderr.contains("no function in k.hsaco matches `gemm`"));
    chosen("(").exits(2);
}

#[test]
fn the_text_shows_labels_and_where_branches_go() {
    let Some(shop) = Workshop::with_llvm() else { return };
    shop.assemble("gfx1100", &std::fs::read_to_string(kernel_source("handwritten.s")).unwrap());
    let expected = "\
; k.o: gfx1100, 2 functions

first:
       0  s_branch 2                       ; to c (set_up)
finish:
       4  v_mov_b32_e32 v1, v0
       8  s_endpgm
set_up:
       c  v_mov_b32_e32 v0, 0
      10  s_branch 65532                   ; to 4 (finish)

second:
     100  v_mov_b32_e32 v2, 2
     104  s_endpgm
";
    assert_eq!(shop.sqtt("disasm k.o").exits(0).stdout, expected);
}

#[test]
fn an_object_without_code_is_an_empty_array() {
    let Some(shop) = Workshop::with_llvm() else { return };
    shop.assemble("gfx1100", ".data\n.long 1");
    assert_eq!(shop.sqtt("disasm k.hsaco --json").exits(0).json(), json!([]));
}
