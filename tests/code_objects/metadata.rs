//! The GPU that an object is for, and what its kernels need.

use sqtt_decode::code::CodeObject;

use crate::workshop::*;

#[test]
fn every_gpu_that_llvm_knows_is_told_from_the_header() {
    let Some(shop) = Workshop::with_llvm() else { return };
    let help = std::process::Command::new("llvm-mc-22")
        .args(["-triple=amdgcn", "-mcpu=help", "/dev/null"])
        .output();
    let help = String::from_utf8(help.unwrap().stderr).unwrap();
    let processors = help.lines().filter(|line| line.ends_with("processor."));
    let names: Vec<_> = processors
        .filter_map(|line| line.split_whitespace().next())
        .filter(|name| name.starts_with("gfx"))
        .collect();
    assert!(names.len() > 45, "{help}");
    shop.write("k.s", "s_endpgm");
    for name in names {
        let line = format!("-triple=amdgcn-amd-amdhsa -mcpu={name} -filetype=obj k.s -o k.o");
        shop.tool("llvm-mc", &line, &[]);
        let object = shop.object("k.o");
        let decoded_as = object.instruction_set().unwrap().to_string();
        match name.strip_suffix("-generic") {
            Some(family) => {
                assert!(decoded_as.starts_with(&family.replace('-', "")), "{name} {decoded_as}");
                assert_eq!(object.gpu(), None);
            }
            None => assert_eq!((&*decoded_as, object.gpu()), (name, object.instruction_set())),
        }
    }
}

#[test]
fn the_note_and_the_descriptor_agree_with_the_compilers_remarks() {
    let Some(shop) = Workshop::with_llvm() else { return };
    for (gpu, flags, wave_size, block) in [
        ("gfx908", "", 64, 4),
        ("gfx942", "", 64, 8),
        ("gfx1030", "-mwavefrontsize64", 64, 4),
        ("gfx1100", "", 32, 8),
        ("gfx1250", "", 32, 16),
    ] {
        shop.compile(gpu, &format!("{flags} -save-temps"));
        shop.tool("llvm-objcopy", "--remove-section=.note k.o bare.o", &[]);
        let assembly = String::from_utf8(shop.read("inlining.s")).unwrap();
        for kernel in ["two_sites", "_Z5callsPfPKfi"] {
            let remarks = assembly.split_once(&format!(".amdhsa_kernel {kernel}")).unwrap().1;
            let remark = |name: &str| -> u32 {
                let rest = remarks.split_once(&format!("; {name}: ")).unwrap().1;
                rest.split_whitespace().next().unwrap().parse().unwrap()
            };
            let noted = shop.object("k.hsaco").kernel_metadata(kernel).unwrap();
            let described = shop.object("bare.o").kernel_metadata(kernel).unwrap();
            let sizes = (remark("LDSByteSize"), remark("ScratchSize"), wave_size);
            assert!(sizes.0 + sizes.1 > 0);
            for found in [noted, described] {
                assert_eq!((found.lds_bytes, found.scratch_bytes, found.wave_size), sizes, "{gpu}");
            }
            assert_eq!(
                (noted.vgprs, noted.sgprs),
                (remark("NumVgprs"), Some(remark("TotalNumSgprs")))
            );
            assert_eq!(
                described.vgprs,
                remark("NumVGPRsForWavesPerEU").next_multiple_of(block),
                "{gpu}"
            );
            assert_eq!(
                (noted.max_workgroup_size, described.max_workgroup_size),
                (Some(1024), None)
            );
        }
        assert_eq!(shop.object("k.hsaco").kernel_metadata("_Z6polishPKff"), None);
    }
}

#[test]
fn vector_registers_include_the_accumulators() {
    let Some(shop) = Workshop::with_llvm() else { return };
    let text = "
        k: s_endpgm
        .rodata
        .amdhsa_kernel k
        .amdhsa_next_free_vgpr 96
        .amdhsa_accum_offset 64
        .amdhsa_next_free_sgpr 10
        .end_amdhsa_kernel";
    shop.assemble("gfx942", text);
    let found = shop.object("k.o").kernel_metadata("k").unwrap();
    assert_eq!((found.vgprs, found.agprs, found.sgprs), (96, 32, Some(16)));
}

#[test]
fn a_graphics_drivers_note_is_read_too() {
    let Some(shop) = Workshop::with_llvm() else { return };
    let text = "
_amdgpu_cs_main: s_endpgm
.amdgpu_pal_metadata
amdpal.pipelines:
  - .hardware_stages:
      .cs: {.entry_point: _amdgpu_cs_main, .vgpr_count: 24, .sgpr_count: 128, .lds_size: 512, .wavefront_size: 64}
.end_amdgpu_pal_metadata
";
    shop.write("k.s", text);
    shop.tool("llvm-mc", "-triple=amdgcn-amd-amdpal -mcpu=gfx1030 -filetype=obj k.s -o k.o", &[]);
    let found = shop.object("k.o").kernel_metadata("_amdgpu_cs_main").unwrap();
    assert_eq!(
        (found.vgprs, found.sgprs, found.lds_bytes, found.wave_size),
        (24, Some(128), 512, 64)
    );
    // Mesa writes gfx1030 for all of RDNA 2, so that names no exact GPU.
    assert_eq!(sqtt_decode::code::CodeObject::gpu(&shop.object("k.o")), None);
}
