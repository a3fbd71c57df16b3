//! Saving a capture, and reading it again.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{fs, process};

use sqtt::capture::{Launch, Recorder};
use sqtt::internals::token::Encoder;
use sqtt::{Capture, Family, OpenOptions};

use crate::common::fixture;
use crate::device::*;
use crate::traces::{options, replay_fixture, trace_one_kernel};

fn traced_launch(engine_mask: u32) -> Launch {
    let mut launch = Launch::default();
    launch.traces = trace_one_kernel(&queue(), &options(|o| o.engine_mask = engine_mask));
    launch
}

fn saved(name: &str) -> PathBuf {
    format!("capture/{}{name}", process::id()).into()
}

/// For each dispatch, its kernels and what each wave executed when.
type Decoded = Vec<(String, Vec<Vec<(String, i64)>>)>;

fn decode(folder: &Path) -> Decoded {
    let capture = Capture::open(&[folder], &OpenOptions::default()).unwrap();
    assert_eq!(capture.diagnostics(), []);
    let decode = |dispatch: sqtt::Dispatch<'_>| {
        let (trace, waves) = (dispatch.trace().unwrap(), Mutex::new(Vec::new()));
        let text = |id| trace.program()[id].text().to_owned();
        let keep = |wave: &sqtt::Wave| {
            let steps = wave.executions().map(|e| (text(e.instruction.unwrap()), e.stall));
            waves.lock().unwrap().push(steps.collect());
        };
        trace.for_each_wave(keep).unwrap();
        let mut waves = waves.into_inner().unwrap();
        waves.sort();
        (trace.kernel_names().join(" "), waves)
    };
    capture.dispatches().map(decode).collect()
}

/// Has the GPU replay a gfx11 wave that starts at `entry`. Like a real one, it has no markers.
fn replay_wave_at(entry: u64) {
    let mut encoder = Encoder::new(Family::Gfx11, 0);
    encoder.push_line(&format!("REG compute=1 register=0xc value={}", (entry >> 8) as u32));
    encoder.push_line(&format!("REG compute=1 register=0xd value={}", entry >> 40));
    encoder.push_line("20 WAVE_START");
    encoder.push_line("40 WAVE_END");
    let mut bytes = encoder.finish();
    bytes.resize(bytes.len().next_multiple_of(32), 0);
    tell("engine-0", bytes);
}

fn kernels(folder: &str) -> Vec<String> {
    let capture = Capture::open(&[folder], &OpenOptions::default()).unwrap();
    capture.dispatches().map(|d| d.trace().unwrap().kernel_names().join(" ")).collect()
}

#[test]
fn a_replayed_trace_is_saved_under_rocprofv3s_names_and_decodes() {
    GFX942.run(|| {
        let (code, traces) = (fs::read(fixture_code_path()).unwrap(), replay_fixture());
        let _loaded = Executable::from_memory(&code);
        let mut recorder = Recorder::create(&agent(), "capture").unwrap();
        for id in 1..=2 {
            recorder.wait_for_room();
            assert_eq!(recorder.save(traced_launch(0b11)).unwrap(), id);
        }
        let recorded = recorder.finish().unwrap();
        assert_eq!((recorded.launches, recorded.missing_code.len()), (2, 0));

        assert_eq!(fs::read_dir("capture").unwrap().count(), 6);
        assert!(fs::read(saved("_gfx942_code_object_id_1.out")).unwrap() == code);
        assert!(fs::read(saved("_1_shader_engine_0_1.att")).unwrap() == traces[0]);
        assert!(fs::read(saved("_1_shader_engine_1_2.att")).unwrap() == traces[1]);
        let original = decode(&fixture("gfx942"));
        assert!(!original[0].1.is_empty());
        assert!(decode("capture".as_ref()) == [original.clone(), original].concat());
    });
}

#[test]
fn a_trace_without_markers_is_placed_by_the_saved_addresses() {
    GFX1100.run(|| {
        // Two kernels at the same offset, so that only the address tells them apart.
        let code = fs::read(fixture_code_path()).unwrap();
        let other = with_kernel_renamed(&code);
        let (_first, second) = (Executable::from_memory(&other), Executable::from_memory(&code));
        replay_wave_at(second.entry());
        Recorder::create(&agent(), "capture").unwrap().save(traced_launch(1)).unwrap();
        assert_eq!(kernels("capture"), ["gemm"]);
    });
}

/// Renames the function, and leaves its descriptor's name.
fn with_kernel_renamed(code: &[u8]) -> Vec<u8> {
    let mut code = code.to_vec();
    while let Some(at) = code.windows(6).position(|bytes| bytes == b"\0gemm\0") {
        code[at + 4] = b'v';
    }
    code
}

#[test]
fn code_that_reuses_an_address_begins_another_set_of_files() {
    GFX1100.run(|| {
        let mut code = fs::read(fixture_code_path()).unwrap();
        let mut recorder = Recorder::create(&agent(), "capture").unwrap();
        let mut entries = Vec::new();
        for _ in 0..2 {
            let loaded = Executable::from_memory(&code);
            entries.push(loaded.entry());
            replay_wave_at(loaded.entry());
            recorder.save(traced_launch(1)).unwrap();
            let renamed = with_kernel_renamed(&code);
            code.copy_from_slice(&renamed);
        }
        recorder.finish().unwrap();
        assert_eq!(entries[0], entries[1]);
        assert!(saved("-2_1_shader_engine_0_2.att").exists());
        assert_eq!(kernels("capture"), ["gemm", "gemv"]);
    });
}

#[test]
fn a_file_that_is_no_longer_mapped_is_read_from_the_disk() {
    GFX942.run(|| {
        fs::copy(fixture_code_path(), "my kernel.hsaco").unwrap();
        let _loaded = Executable::from_file("my kernel.hsaco".as_ref());
        Recorder::create(&agent(), "capture").unwrap().save(Launch::default()).unwrap();
        let code = fs::read(saved("_gfx942_code_object_id_1.out")).unwrap();
        assert!(code == fs::read(fixture_code_path()).unwrap());
    });
}

#[test]
fn memory_that_holds_other_code_by_now_is_not_saved() {
    GFX942.run(|| {
        let mut code = fs::read(fixture_code_path()).unwrap();
        let _loaded = Executable::from_memory(&code);
        code[0x600] ^= 1; // The first instruction.
        let mut recorder = Recorder::create(&agent(), "capture").unwrap();
        recorder.save(traced_launch(1)).unwrap();
        let missing = recorder.finish().unwrap().missing_code;
        assert!(matches!(&missing[..], [uri] if uri.starts_with("memory://")), "{missing:?}");
        assert!(!saved("_gfx942_code_object_id_1.out").exists());
        assert!(saved("_1_shader_engine_0_1.att").exists());
    });
}

#[test]
fn nothing_is_replaced_and_a_failure_costs_only_its_file() {
    GFX942.run(|| {
        tell("file", "");
        assert_fails!(Recorder::create(&agent(), "file/capture"), Write, "file/capture");

        let _first = Recorder::create(&agent(), "capture").unwrap();
        let mut second = Recorder::create(&agent(), "capture").unwrap();
        fs::write(saved("-2_1_shader_engine_0_1.att"), "mine").unwrap();
        let outcome = second.save(traced_launch(0b11)).and(second.finish());
        assert_fails!(outcome, Write, "-2_1_shader_engine_0_1.att");
        assert_eq!(fs::read(saved("-2_1_shader_engine_0_1.att")).unwrap(), b"mine");
        assert!(saved("-2_1_shader_engine_1_1.att").exists());
    });
}
