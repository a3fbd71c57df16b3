//! Offload bundles, alone and within a host's program.

use std::io::Write;

use flate2::write::ZlibEncoder;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use serde_json::json;

use crate::workshop::*;

/// Writes `gfx942.hsaco` and `gfx1100.hsaco`, and returns a bundle of both.
pub fn bundle_of_two(shop: &Workshop) -> Vec<u8> {
    let mut entries = vec![("host-x86_64-unknown-linux-gnu-".to_owned(), Vec::new())];
    for gpu in ["gfx942", "gfx1100"] {
        shop.assemble(gpu, &format!(".p2align 8\nfor_{gpu}: v_mov_b32 v0, 0\ns_endpgm"));
        shop.write(&format!("{gpu}.hsaco"), shop.read("k.hsaco"));
        entries.push((format!("hipv4-amdgcn-amd-amdhsa--{gpu}"), shop.read("k.hsaco")));
    }
    let number = |number: usize| (number as u64).to_le_bytes();
    let mut bundle = [&b"__CLANG_OFFLOAD_BUNDLE__"[..], &number(entries.len())].concat();
    let mut offset = bundle.len() + entries.iter().map(|entry| 24 + entry.0.len()).sum::<usize>();
    for (target, bytes) in &entries {
        bundle.extend([offset, bytes.len(), target.len()].map(number).concat());
        bundle.extend(target.bytes());
        offset += bytes.len();
    }
    bundle.extend(entries.into_iter().flat_map(|entry| entry.1));
    bundle
}

#[test]
fn a_bundle_gives_the_code_of_each_gpu() {
    let Some(shop) = Workshop::with_llvm() else { return };
    shop.write("k.hipfb", bundle_of_two(&shop));
    let text = shop.sqtt("disasm k.hipfb").exits(0).stdout;
    assert!(text.contains("for_gfx942:") && text.contains("for_gfx1100:"), "{text}");
    for gpu in ["gfx942", "gfx1100"] {
        let alone = shop.sqtt(&format!("disasm {gpu}.hsaco --json")).exits(0);
        assert_eq!(shop.sqtt(&format!("disasm k.hipfb --json --gpu {gpu}")).stdout, alone.stdout);
    }
    assert!(shop.sqtt("disasm k.hipfb --json").exits(2).stderr.contains("gfx1100, gfx942"));
    assert!(shop.sqtt("disasm k.hipfb --gpu gfx950").exits(1).stderr.contains("gfx1100, gfx942"));
}

#[test]
fn an_export_finds_its_kernel_in_a_hosts_program() {
    let Some(shop) = Workshop::with_llvm() else { return };
    let bundle = bundle_of_two(&shop);
    shop.trace(shop.object("gfx1100.hsaco").function_starts()[0], ONE_VALU);
    shop.write("k.hipfb", &bundle);
    for (name, copies) in [("one.o", 1), ("two.o", 2)] {
        let text = ".p2align 12\n.incbin \"k.hipfb\"\n".repeat(copies);
        shop.write("host.s", format!(".section .hip_fatbin, \"a\"\n{text}"));
        shop.tool("llvm-mc", &format!("-triple=x86_64-linux -filetype=obj host.s -o {name}"), &[]);
        assert_eq!(objects(shop.read(name)).unwrap().len(), 2 * copies);
    }
    let dispatch = shop.export("--strict --code one.o");
    assert_eq!(
        [&dispatch["kernels"], &dispatch["gpu"]],
        [&json!(["for_gfx1100"]), &json!("gfx1100")]
    );
}

#[test]
fn what_cannot_be_unbundled_says_why() {
    let Some(shop) = Workshop::with_llvm() else { return };
    let bundle = bundle_of_two(&shop);
    shop.write("host.s", "ret");
    shop.tool("llvm-mc", "-triple=x86_64-linux -filetype=obj host.s -o host.o", &[]);
    for (bytes, reason) in [
        (b"CCOB\x03\0\x01\0".to_vec(), "damaged or cut short"),
        (b"CCOB\x04\0\x01\0".to_vec(), "version 4, which sqtt does not know; unpack"),
        ([&b"CCOB\x03\0\x01\0"[..], &[0x7f; 24]].concat(), "past the limit"),
        (bundle[..bundle.len() - 1].to_vec(), "damaged or cut short"),
        ([&bundle[..24], &[0xff; 8], &bundle[32..]].concat(), "damaged or cut short"),
        ([&bundle[..24], &[0; 8]].concat(), "no code object for an AMD GPU"),
        (shop.read("host.o"), "not for an AMD GPU"),
    ] {
        let found = objects(bytes).unwrap_err();
        assert!(found.contains(reason), "{found}");
    }
}

/// `method` is 0 for zlib and 1 for Zstandard.
fn compress(bundle: &[u8], version: u8, method: u8) -> Vec<u8> {
    let stream = if method == 0 {
        let mut encoder = ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(bundle).unwrap();
        encoder.finish().unwrap()
    } else {
        compress_to_vec(bundle, CompressionLevel::Fastest)
    };
    let (width, count) = [(4, 1), (4, 2), (8, 2)][usize::from(version) - 1];
    let sizes = [16 + width * count + stream.len(), bundle.len()];
    let sizes =
        sizes[2 - count..].iter().flat_map(|size| size.to_le_bytes().into_iter().take(width));
    let head = [b'C', b'C', b'O', b'B', version, 0, method, 0].into_iter().chain(sizes);
    head.chain(md5::compute(bundle)[..8].to_vec()).chain(stream).collect()
}

#[test]
fn compressed_bundles_of_every_version_and_method_are_read() {
    let Some(shop) = Workshop::with_llvm() else { return };
    let bundle = bundle_of_two(&shop);
    for (version, method) in [1, 2, 3].into_iter().flat_map(|version| [(version, 0), (version, 1)])
    {
        let one = compress(&bundle, version, method);
        let several = [&one[..], &[0; 100], &bundle, &one, &one].concat();
        assert_eq!(objects(several).unwrap().len(), 8, "{version} {method}");

        let hash = one.windows(8).position(|bytes| *bytes == md5::compute(&bundle)[..8]).unwrap();
        let mut flipped = one.clone();
        flipped[hash] ^= 1;
        for damaged in [flipped, one[..one.len() - 20].to_vec()] {
            assert!(objects(damaged).unwrap_err().contains("damaged or cut short"));
        }
    }
}

#[test]
fn clangs_own_objects_are_read_for_each_host_and_compression() {
    let Some(shop) = Workshop::with_llvm() else { return };
    shop.write("k.hip", "__attribute__((global)) void fill(int *p) { *p = 1; }\nextern \"C\" int hipLaunchKernel(...);");
    let compile =
        "-x hip --offload-arch=gfx1100 -nogpulib -nogpuinc -fno-hip-new-launch-api -c k.hip";
    for host in ["x86_64-linux-gnu", "x86_64-pc-windows-msvc"] {
        for compression in ["--no-offload-compress", "--offload-compress"] {
            shop.tool("clang", &format!("{compile} --target={host} {compression} -o k.obj"), &[]);
            assert!(shop.sqtt("disasm k.obj").exits(0).stdout.contains("fill"), "{host}");
        }
    }
    shop.tool("lld-link", "/dll /noentry /force:unresolved k.obj /out:k.dll", &[]);
    assert!(shop.sqtt("disasm k.dll").exits(0).stdout.contains("fill"));

    // Named beside a capture, each is tried as its code.
    let entry = objects(shop.read("k.dll")).unwrap()[0].function_starts()[0];
    shop.trace(entry, ONE_VALU);
    for file in ["k.obj", "k.dll"] {
        let listed = shop.sqtt(&format!("list --json capture {file}")).exits(0).stdout;
        assert!(listed.contains(&format!("candidates: {file}")), "{listed}");
    }
}
