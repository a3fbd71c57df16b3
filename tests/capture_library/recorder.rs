//! Saving a capture, and reading it again.

use std::path::PathBuf;
use std::{fs, process};

use serde_json::{Value, json};
use sqtt::capture::{Launch, Recorder};
use sqtt::{Capture, Family, OpenOptions};
use sqtt_decode::token::Encoder;

use crate::common::{fixture, read_json};
use crate::decoded::decode;
use crate::device::*;
use crate::sampling::{self, ISSUED_MATRIX, STALLED_ON_WAITCNT};
use crate::traces::{options, replay_fixture, trace_one_kernel};

fn traced_launch(engine_mask: u32) -> Launch {
    let mut launch = Launch::default();
    launch.traces = trace_one_kernel(&queue(), &options(|o| o.engine_mask = engine_mask));
    launch
}

fn saved(name: &str) -> PathBuf {
    format!("capture/{}{name}", process::id()).into()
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
    // By default ROCr takes addresses from `mmap`, where any thread may get the freed range first.
    Machine { environment: &[("HSA_RESERVE_SVM", "1")], ..GFX1100 }.run(|| {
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

fn results() -> Value {
    read_json(saved("_results.json"))["rocprofiler-sdk-tool"][0].take()
}

#[test]
fn counters_are_saved_in_rocprofv3s_columns() {
    GFX942.run(|| {
        let (queue, mut launch) = (queue(), Launch::default());
        let mut profile = crate::counters::profile(&queue);
        profile.start().unwrap();
        dispatch(&queue);
        (launch.kernel, launch.counters) = ("gemm".into(), profile.stop().unwrap());
        let mut recorder = Recorder::create(&agent(), "capture").unwrap();
        recorder.save(launch.clone()).unwrap();
        recorder.save(launch).unwrap();
        recorder.finish().unwrap();

        let table = fs::read_to_string(saved("_counter_collection.csv")).unwrap();
        let columns = |row: &str| [1, 8, 15, 16].map(|n| row.split(',').nth(n).unwrap()).join(" ");
        let expected = [
            r#""Dispatch_Id" "Kernel_Name" "Counter_Name" "Counter_Value""#,
            r#"1 "gemm" "SQ[0]:4" 40.0"#,
            r#"1 "gemm" "SQ[0]:26" 260.0"#,
            r#"2 "gemm" "SQ[0]:4" 40.0"#,
            r#"2 "gemm" "SQ[0]:26" 260.0"#,
        ];
        assert_eq!(Vec::from_iter(table.lines().map(columns)), expected);
        let results = results();
        assert_eq!(results["sqtt"]["format_version"], 1);
        assert_eq!(results["counters"].as_array().unwrap().len(), 2);
    });
}

#[test]
fn samples_are_saved_in_the_sdks_numbering() {
    GFX942.run(|| {
        let code = fs::read(fixture_code_path()).unwrap();
        let loaded = Executable::from_memory(&code);
        let busy = ISSUED_MATRIX | 1 << 2 | 0x40 << 10 | 0x09 << 18;
        sampling::replay([(loaded.entry() + 0x12c, [busy, 12]), (64, [STALLED_ON_WAITCNT, 1])]);
        let mut launch = Launch::default();
        launch.samples = sampling::collect(&sampling::stochastic()).0;
        Recorder::create(&agent(), "capture").unwrap().save(launch).unwrap();

        let results = results();
        let samples = &results["buffer_records"]["pc_sample_stochastic"];
        let (issued, stalled) = (&samples[0]["record"], &samples[1]["record"]);
        assert_eq!(issued["pc"], json!({"code_object_id": 1, "code_object_offset": 0x172c}));
        assert_eq!(issued["inst_type"], "ROCPROFILER_PC_SAMPLING_INSTRUCTION_TYPE_MATRIX");
        let place = ["chiplet", "wave_id", "pipe_id", "cu_or_wgp_id", "shader_engine_id"];
        assert_eq!(place.map(|field| issued["hw_id"][field].clone()), [5, 5, 1, 3, 1]);
        let flags = issued["snapshot"].as_object().unwrap().iter().filter(|flag| flag.1 == 1);
        let mut flags = Vec::from_iter(flags.map(|flag| flag.0.trim_start_matches("arb_state_")));
        flags.sort();
        assert_eq!(flags, ["dual_issue_valu", "issue_matrix", "stall_lds", "stall_misc"]);
        assert_eq!(stalled["pc"], json!({"code_object_id": 0, "code_object_offset": 64}));
        assert!(stalled["snapshot"]["stall_reason"].as_str().unwrap().ends_with("_WAITCNT"));
        let table = fs::read_to_string(saved("_pc_sampling_stochastic.csv")).unwrap();
        assert!(table.lines().nth(1).unwrap().contains("v_mfma_f32_16x16x16_f16 v[6:9]"));
    });
}

#[test]
fn a_full_buffer_is_saved_as_such() {
    GFX942.run(|| {
        tell("engine-0", vec![0; 1 << 20]);
        Recorder::create(&agent(), "capture").unwrap().save(traced_launch(1)).unwrap();
        let full = &results()["sqtt"]["full_buffers"][0];
        assert_eq!((&full["dispatch_id"], &full["engine"]), (&json!(1), &json!(0)));
    });
}
