//! gfx1250's registers above 255.

use std::fs;

use crate::workshop::*;

#[test]
fn registers_above_255_are_named_as_llvm_names_them() {
    let Some(shop) = Workshop::with_llvm() else { return };
    shop.assemble("gfx1250", &fs::read_to_string(kernel_source("vgpr_banks.s")).unwrap());
    let dump = shop.tool("llvm-objdump", "-d k.hsaco", &[]);
    let theirs = dump.lines().filter_map(|line| Some(line.rsplit_once("// ")?.0.trim()));

    let object = shop.object("k.hsaco");
    let function = object.decode(object.function_starts()[0]).unwrap();
    let ours: Vec<_> = function.instructions.iter().map(|i| i.text()).collect();
    assert_eq!(ours[1], "v_fma_f32 v0 /*v256*/, -v1 /*v257*/, |v2 /*v514*/|, v3 /*v771*/");
    assert_eq!(ours, theirs.take(ours.len()).collect::<Vec<_>>());
}
