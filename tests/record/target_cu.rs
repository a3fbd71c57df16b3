//! Aiming at a CU that the chip has.

use crate::machine::*;

/// Each of the stand-in's four engines has room for `slots` CUs in each of its shader arrays. The
/// driver lists a cache for each CU that is not `disabled`.
fn chip(gpu: &str, arrays: u32, slots: u32, disabled: &[[u32; 2]]) -> Machine {
    const FIRST_ID: u32 = 0x8000_1000;
    let machine = Machine::new().gpus(gpu);
    let is_disabled = |id: &u32| disabled.contains(&[id / (arrays * slots), id % (arrays * slots)]);
    let cus = Vec::from_iter((0..4 * arrays * slots).filter(|id| !is_disabled(id)));
    let caches = cus.iter().map(|&id| (id, 1)).chain([(0, 2)]);
    for (index, (id, level)) in caches.enumerate() {
        let text = format!("processor_id_low {}\nlevel {level}\n", FIRST_ID + id);
        machine.write(&format!("{NODES}/1/caches/{index}/properties"), text);
    }
    let text = format!(
        "simd_count {}\nsimd_per_cu 4\nsimd_id_base {FIRST_ID}\nsimd_arrays_per_engine {arrays}\n\
         cu_per_simd_array {slots}\n",
        4 * cus.len()
    );
    machine.write(&format!("{NODES}/1/properties"), text);
    machine
}

fn cdna(disabled: &[[u32; 2]]) -> Machine {
    chip("gfx942", 1, 4, disabled)
}

#[test]
fn the_default_is_one_that_every_traced_engine_has() {
    for (mask, cu) in [("0x1", 1), ("0x3", 2), ("0xf", 3)] {
        let machine = cdna(&[[1, 1], [2, 2], [3, 0]]);
        let run = machine.record_kernels(&format!("--engine-mask {mask}"), "gemm").exits(0);
        run.prints(&format!(" 0={cu:#x} 1={mask} ")).never_says("warning");
        assert_eq!(machine.results()["sqtt"]["target_cus"]["0"], cu);
    }
}

#[test]
fn on_rdna_it_is_a_wgp_of_the_first_shader_array() {
    let machine = chip("gfx1100", 2, 8, &[[1, 2], [1, 3], [1, 12], [1, 13]]);
    machine.record("--engine-mask 3", "start load=gfx1100.out gemm").exits(0).prints(" 0=0x2 ");
}

#[test]
fn engines_without_the_traced_cu_are_named() {
    let run = cdna(&[[1, 0], [3, 0]]).record_kernels("--engine-mask 0xf --target-cu 0", "gemm");
    let run = run.exits(0).prints(" 0=0 ");
    run.says("has no CU 0 in engines 1, 3, so their traces hold no instruction; --target-cu 1");

    let machine = cdna(&[[0, 0], [1, 1], [2, 2], [3, 3]]);
    let run = machine.record_kernels("--engine-mask 0xf", "gemm").exits(0);
    run.says("has no CU 1 in engine 1").never_says("--target-cu");
}

#[test]
fn a_list_that_does_not_add_up_is_not_trusted() {
    let machine = cdna(&[]);
    std::fs::remove_dir_all(machine.path(&format!("{NODES}/1/caches/1"))).unwrap();
    machine.record_kernels("", "gemm").exits(0).prints(" 0=0x1 ").never_says("warning");
}
