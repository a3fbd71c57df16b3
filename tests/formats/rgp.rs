//! An `.rgp` export reads back to the same waves.

use std::fs;
use std::path::Path;

use crate::bench::{Bench, FIXTURES};
use crate::common::{fixture, read_json};

const FILE: &str = "agent_1_dispatch_1.rgp";
const SUPPLEMENT: u8 = 4;

/// Checks that the viewer's files are the same from `capture` and from its `.rgp` files.
#[track_caller]
fn assert_reads_back(bench: &Bench, capture: &Path, flags: &str) {
    let rgp = bench.export(capture, "rgp", &format!("--format rgp --replace {flags}"));
    bench.export(capture, "direct", "--no-sources --replace");
    bench.export(&rgp, "back", "--no-sources --replace");
    let [mut direct, mut back] = ["direct", "back"].map(|folder| bench.files(folder));
    for files in [&mut direct, &mut back] {
        files.remove("manifest.json");
        // A loss names the file that was read, so only its code can be the same.
        for (_, bytes) in files.iter_mut().filter(|file| file.0.ends_with("filenames.json")) {
            let mut index: serde_json::Value = serde_json::from_slice(bytes).unwrap();
            for loss in index["provenance"]["losses"].as_array_mut().unwrap() {
                *loss = loss["code"].take();
            }
            *bytes = index.to_string().into();
        }
    }
    assert_eq!(Vec::from_iter(direct.keys()), Vec::from_iter(back.keys()), "{capture:?}");
    assert!(direct.keys().any(|name| name.contains("_wv0")), "{capture:?} has no wave");
    assert_eq!(direct.iter().find(|(name, bytes)| back[*name] != **bytes).map(|f| f.0), None);
}

fn word(file: &[u8], offset: usize) -> usize {
    u32::from_le_bytes(file[offset..][..4].try_into().unwrap()) as usize
}

/// Each chunk's type and offset.
fn chunks(file: &[u8]) -> Vec<(u8, usize)> {
    let next = |&offset: &usize| Some(offset + word(file, offset + 8)).filter(|&n| n != file.len());
    std::iter::successors(Some(56), next).map(|offset| (file[offset], offset)).collect()
}

fn offset_of(file: &[u8], kind: u8) -> usize {
    chunks(file).into_iter().find(|chunk| chunk.0 == kind).unwrap().1
}

fn exported(bench: &Bench, name: &str) -> Vec<u8> {
    fs::read(bench.export(&fixture(name), "rgp", "--format rgp --replace").join(FILE)).unwrap()
}

#[test]
fn every_family_reads_back() {
    let bench = Bench::new();
    FIXTURES.iter().for_each(|name| assert_reads_back(&bench, &fixture(name), ""));
    assert_reads_back(&bench, &fixture("gfx1100"), "--gzip");
}

#[test]
fn real_captures_read_back() {
    let bench = Bench::new();
    for name in ["gfx942-loads-a", "gfx950-counters", "gfx1100-gemm", "gfx1201-lds-sync"] {
        let Some(capture) = bench.real(name) else { return };
        assert_reads_back(&bench, &capture, "");
    }
}

#[test]
fn a_listing_travels_in_place_of_the_code_objects() {
    let bench = Bench::new();
    let capture = bench.export(&fixture("gfx1100"), "listed", "");
    for engine in 0..2 {
        let name = format!("demo_1_shader_engine_{engine}_1.att");
        fs::copy(fixture("gfx1100").join(&name), capture.join(name)).unwrap();
    }
    assert_reads_back(&bench, &capture, "--strict");
}

#[test]
fn a_cut_trace_keeps_the_chunks_aligned() {
    let bench = Bench::new();
    let name = "demo_1_shader_engine_0_1.att";
    let trace = fs::read(fixture("gfx1100").join(name)).unwrap();
    bench.write(&format!("cut/{name}"), &trace[..trace.len() / 8 * 4 + 1]);
    bench.write("cut/demo_1_shader_engine_5_1.att", &trace);
    assert_reads_back(&bench, &bench.path("cut"), "");
    assert!(chunks(&bench.files("rgp")[FILE]).iter().all(|chunk| chunk.1 % 4 == 0));
}

#[test]
fn the_standard_chunks_say_what_other_readers_need() {
    let bench = Bench::new();
    for (name, level, version, header) in [("gfx942", 5, 6, 8), ("gfx1201", 16, 12, 0)] {
        let file = exported(&bench, name);
        let kinds: Vec<u8> = chunks(&file).iter().map(|chunk| chunk.0).collect();
        assert_eq!(kinds, [7, 0, 3, SUPPLEMENT, 9, 10, 11, 1, 2, 1, 2]);
        assert_eq!(word(&file, offset_of(&file, 0) + 96), level);
        assert_eq!(word(&file, offset_of(&file, 1) + 20), version);

        let read = |file: &str| fs::read(fixture(name).join(file)).unwrap();
        let data = offset_of(&file, 2);
        let stream = &file[word(&file, data + 16)..][..word(&file, data + 20)];
        assert!(stream == &read("demo_1_shader_engine_0_1.att")[header..]);

        let elf = read(&format!("demo_{name}_code_object_id_1.out"));
        assert!(file[offset_of(&file, 9) + 36..].starts_with(&elf));
        let hash = md5::compute(&elf)[..8].repeat(2);
        let (load, pipeline) = (offset_of(&file, 10) + 32, offset_of(&file, 11) + 32);
        assert_eq!([&file[load + 16..][..16], &file[pipeline + 8..][..16]], [&hash, &hash]);
        assert!(file[pipeline + 24..].starts_with(b"gemm"));
    }
}

#[test]
fn the_loader_events_alone_place_the_code() {
    let bench = Bench::new();
    let mut file = exported(&bench, "gfx1100");
    // Without our chunk and ROCm's markers, this is what a driver would have written.
    let supplement = offset_of(&file, SUPPLEMENT);
    file[supplement] = 99;
    file.truncate(offset_of(&file, 1));
    let address =
        word(&file, offset_of(&file, 10) + 40) | word(&file, offset_of(&file, 10) + 44) << 32;
    let code = read_json(
        bench
            .export(&fixture("gfx1100"), "direct", "")
            .join("ui_output_agent_1_dispatch_1/code.json"),
    );
    let entry = address as u64 + code["code"][1][5].as_u64().unwrap();
    let tokens = format!(
        "REG compute=1 register=0xc value={}\nREG compute=1 register=0xd value={}\n20 WAVE_START\n40 VALU\n60 WAVE_END",
        entry >> 8 & 0xffff_ffff,
        entry >> 40
    );
    let made = bench.trace(sqtt::Family::Gfx11, 0, &tokens);
    let stream = fs::read(made.join("7_1_shader_engine_0_1.att")).unwrap();
    let (start, length) = (file.len() as u32 + 56, stream.len() as u32);
    let headers = [1, 2, 32, 0, 0, 11, 1, 0, 2, 0, 24 + length, 0, start, length];
    file.extend(headers.into_iter().flat_map(u32::to_le_bytes).chain(stream));

    let out = bench.export(&bench.write("bare.rgp", file), "out", "");
    let dispatch = &read_json(out.join("manifest.json"))["dispatches"][0];
    assert_eq!(dispatch["kernels"][0], code["code"][0][0].as_str().unwrap()[2..]);
    assert!(!dispatch["diagnostics"].to_string().contains("load-address"), "{dispatch}");
}

#[test]
fn a_later_version_and_a_damaged_supplement_are_refused() {
    let bench = Bench::new();
    let file = exported(&bench, "gfx1100");
    for (offset, message) in [(20, "version 2 of its format"), (24, "own chunk is damaged")] {
        let mut changed = file.clone();
        changed[offset_of(&file, SUPPLEMENT) + offset] = 2;
        let run = bench.try_export(&bench.write("changed.rgp", changed), "out", "").exits(1);
        assert!(run.stderr.contains(message), "{}", run.stderr);
    }
}

#[test]
fn a_loss_travels_with_the_file() {
    let bench = Bench::new();
    let name = |engine| format!("demo_1_shader_engine_{engine}_1.att");
    bench.write(&format!("in/{}", name(0)), fs::read(fixture("gfx942").join(name(0))).unwrap());
    bench.write(&format!("in/{}", name(1)), [0xff; 4000]);
    let rgp = bench.export(&bench.path("in"), "rgp", "--format rgp");
    let manifest = read_json(bench.export(&rgp, "back", "").join("manifest.json"));
    let loss = &manifest["dispatches"][0]["diagnostics"][0];
    assert_eq!((&loss["code"], &loss["engine"]), (&"invalid-header".into(), &1.into()));
}
