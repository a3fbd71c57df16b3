//! What the SDK replays comes back byte for byte, and decodes.

use std::fs;

use serde_json::json;
use sqtt::Family;
use sqtt_decode::token::Encoder;

use crate::common::{Run, files_under, fixture, real_capture};
use crate::decoded::decode;
use crate::machine::*;

fn replay(rocm: &str, gpu: &str, flags: &str) {
    let machine = Machine::new().rocm(rocm).gpus(gpu);
    let flags = format!("--engine-mask 0x3 {flags}");
    let run = machine.record(&flags, &format!("start load={gpu}.out gemm")).exits(0);
    assert_eq!(run.stderr, "recorded: 1 traced dispatch in capture\n");

    assert_eq!(machine.files().len(), 4);
    machine.assert_holds("_4711_shader_engine_0_1.att", fixture_trace(gpu, 0));
    machine.assert_holds("_4711_shader_engine_1_1.att", fixture_trace(gpu, 1));
    machine.assert_holds(&format!("_{gpu}_code_object_id_1.out"), fixture_code(gpu));
    assert!(decode(&machine.path("capture")) == decode(&fixture(gpu)));
    assert_eq!(fs::read_dir(machine.path("tmp")).unwrap().count(), 0);
}

#[test]
fn in_each_callback_shape_and_mode() {
    for rocm in ["7.0", "7.1", "7.14", "10.0"] {
        replay(rocm, "gfx942", "");
        replay(rocm, "gfx942", "--consecutive 1");
    }
}

#[test]
fn on_each_rdna_family() {
    for gpu in ["gfx1030", "gfx1100", "gfx1201", "gfx1250"] {
        replay("7.0", gpu, "");
    }
}

#[test]
fn a_real_trace_comes_back() {
    let Some(real) = real_capture("gfx942-loads-a") else { return };
    let names = files_under(&real.join("input"));
    let trace = real.join("input").join(names.iter().find(|name| name.ends_with(".att")).unwrap());
    let machine = Machine::new();
    machine.link("gfx942-0.att", &trace);
    machine.record_kernels("", "gemm").exits(0);
    machine.assert_holds(".att", trace);
}

#[test]
fn each_version_of_gfx9s_header_decodes() {
    for version in 4..=6 {
        let (machine, mut trace) = (Machine::new(), fs::read(fixture_trace("gfx942", 0)).unwrap());
        trace[1] = version << 5;
        machine.write("gfx942-0.att", trace);
        machine.record_kernels("--engine-mask 3", "gemm").exits(0);
        assert!(decode(&machine.path("capture")) == decode(&fixture("gfx942")), "{version}");
    }
}

#[test]
fn waves_of_a_kernel_on_another_stream_are_reported() {
    let mut encoder = Encoder::new(Family::Gfx9, 1);
    // One wave of `gemm`, and two of `fill`.
    for (wave, entry) in [0x1600_u64, 0x3100, 0x3100].into_iter().enumerate() {
        let address = 0x7f3a_5c20_0000 + entry;
        let program = |register, value| format!("REG_CS me=1 register={register} value={value}");
        let tokens = [
            program(0xc, (address >> 8) as u32),
            program(0xd, (address >> 40) as u32),
            "WAVE_START cu=2 count=1".into(),
            "WAVE_END cu=2".into(),
        ];
        for (index, token) in tokens.iter().enumerate() {
            encoder.push_line(&format!("{} {token}", 32 * wave + 8 * index + 8));
        }
    }
    let machine = Machine::new();
    machine.write("gfx942-0.att", encoder.finish());
    let run = machine.record_kernels("", "gemm").exits(0);
    run.says("waves of other kernels are in the trace of dispatch 1").says("--serialize-all");
    machine.record_kernels("--replace --consecutive 2", "gemm fill").exits(0).never_says("warning");
}

#[test]
fn an_unknown_callback_shape_is_refused_and_the_program_goes_on() {
    let machine = Machine::new().rocm("future");
    let run = machine.record_kernels("", "gemm sync touch=survived").exits(1);
    run.says("nothing was captured: this rocprofiler-sdk hands over traces in a way");
    assert!(machine.path("survived").exists() && !machine.path("capture").exists());
}

#[test]
fn the_summary_follows_on_stderr() {
    let machine = Machine::new();
    let run = Run::of(&mut machine.sqtt(&format!("record -o capture -- ./program {START} gemm")));
    let run = run.exits(0).says("Dispatch 1 on gfx942").says("100% matched to code");
    assert_eq!(run.stdout, "GPU 0 traces each dispatch: 0=0x1 1=0x1 2=0x6000000 3=0xf\n");
}

#[test]
fn the_summary_needs_no_trace() {
    for (flags, words) in
        [("--pmc SQ_WAVES", "SQ_WAVES"), ("--pc-sampling stochastic", "waitcnt 46.0%")]
    {
        let machine = Machine::new();
        let command = format!("record -o capture {flags} -- ./program {START} gemm");
        Run::of(&mut machine.sqtt(&command)).exits(0).says(words).never_says("error");
    }
}

#[test]
fn the_results_have_rocprofv3s_keys_and_a_version() {
    let machine = Machine::new();
    machine.record_kernels("--kernel fill", "gemm fill").exits(0);
    let results = machine.results();
    let pid = &results["metadata"]["pid"];
    let base = 0x7f3a_5c20_0000_u64;
    for (pointer, expected) in [
        ("/sqtt/format_version", json!(1)),
        ("/sqtt/sdk_version", json!("1.0.0")),
        ("/sqtt/complete", json!(true)),
        ("/sqtt/finalized", json!(true)),
        ("/sqtt/trace/buffer_size", json!(96 << 20)),
        ("/metadata/command/0", json!("./program")),
        ("/agents/0/id/handle", json!(4711)),
        ("/agents/0/gfx_target_version", json!(90402)),
        ("/agents/0/product_name", json!("Stand-in")),
        ("/code_objects/0/load_size", json!(0)),
        ("/code_objects/1/load_base", json!(base)),
        ("/code_objects/1/load_delta", json!(base)),
        ("/code_objects/1/load_size", json!(0x4000)),
        ("/strings/att_filenames", json!([format!("{pid}_4711_shader_engine_0_2.att")])),
        (
            "/strings/code_object_snapshot_filenames",
            json!(["", format!("{pid}_gfx942_code_object_id_1.out")]),
        ),
        ("/kernel_symbols/1/formatted_kernel_name", json!("void fill<float>(float*)")),
        ("/kernel_symbols/1/kernel_address/handle", json!(base + 0x3100)),
        ("/buffer_records/kernel_dispatch/0/end_timestamp", json!(2_025_000)),
        ("/buffer_records/kernel_dispatch/0/dispatch_info/grid_size/y", json!(2)),
    ] {
        assert_eq!(results.pointer(pointer), Some(&expected), "{pointer}");
    }
}

#[test]
fn a_later_version_of_the_results_is_not_misread() {
    let machine = Machine::new();
    machine.record_kernels("", "gemm").exits(0);
    let text = fs::read_to_string(machine.file(".json")).unwrap();
    let later = text.replace(r#""format_version":1"#, r#""format_version":2"#);
    fs::write(machine.file(".json"), later).unwrap();
    Run::of(&mut machine.sqtt("summary capture")).says("a newer sqtt recorded it in format 2");
}

#[test]
fn code_in_a_file_is_cut_out_as_its_uri_says() {
    let (machine, code) = (Machine::new(), fs::read(fixture_code("gfx942")).unwrap());
    machine.write("my app", [&[7; 4096], &code[..], &[7; 100]].concat());
    let uri = format!("file://{}#offset=0x1000&size={}", machine.text_path("my%20app"), code.len());
    machine.record("", &format!("start load-uri={uri} gemm")).exits(0);
    machine.assert_holds(".out", fixture_code("gfx942"));
}

#[test]
fn code_that_cannot_be_read_costs_no_trace() {
    let machine = Machine::new();
    let run = machine.record("", "start load-uri=file:///gone#offset=0&size=9 gemm").exits(0);
    run.says("warning: code object 1 cannot be read from file:///gone");
    assert_eq!(machine.files(), ["4711_shader_engine_0_1.att", "results.json"]);
}

#[test]
fn code_that_is_loaded_at_a_freed_address_gets_a_file_of_its_own() {
    let machine = Machine::new();
    let other = [fs::read(fixture_code("gfx942")).unwrap(), vec![0; 8]].concat();
    machine.write("other.out", other);
    machine.record_kernels("", "gemm unload load=other.out gemm").exits(0);

    machine.assert_holds("_id_1.out", fixture_code("gfx942"));
    machine.assert_holds("_id_2.out", machine.path("other.out"));
    let objects = &machine.results()["code_objects"];
    assert_eq!(objects[1]["load_base"], objects[2]["load_base"]);
    assert_eq!(decode(&machine.path("capture")).len(), 2);
}

#[test]
fn several_gpus_and_threads() {
    let machine = Machine::new().gpus("gfx942 -gfx942 gfx1100");
    let steps = "threads device=2 load=gfx1100.out threads";
    machine.record_kernels("--launches all", steps).exits(0).says("40 traced dispatches");
    for dispatch in 1..=40 {
        let (agent, gpu) = if dispatch <= 20 { (4711, "gfx942") } else { (4713, "gfx1100") };
        let name = format!("_{agent}_shader_engine_0_{dispatch}.att");
        machine.assert_holds(&name, fixture_trace(gpu, 0));
    }
    machine.assert_holds("_gfx1100_code_object_id_2.out", fixture_code("gfx1100"));
}

#[test]
fn a_full_buffer_is_kept_and_a_size_is_named() {
    for rocm in ["7.0", "7.14", "10.0"] {
        let machine = Machine::new().rocm(rocm);
        let steps = "gemm sync fill-buffers gemm";
        let run = machine.record_kernels("--buffer-size 1M --launches all", steps).exits(0);
        run.says(
            "buffer full: the trace of dispatch 2 stops early; record again with --buffer-size 4M",
        );
        assert_eq!(machine.traced(), [1, 2]);
        let summary = |id| Run::of(&mut machine.sqtt(&format!("summary capture --dispatch {id}")));
        summary(1).exits(0).never_says("--buffer-size");
        summary(2).exits(0).says("--buffer-size 4M");
    }
}

/// The dispatches that the SDK saw submitted while a device trace ran.
fn in_windows(run: &Run) -> Vec<u64> {
    let id = |line: &str| line.strip_suffix(" is in a window")?.rsplit(' ').next()?.parse().ok();
    run.stdout.lines().filter_map(id).collect()
}

#[test]
fn consecutive_kernels_share_a_trace() {
    let machine = Machine::new();
    let steps = "fill gemm fill fill await-window fill gemm gemm fill fill await-window fill";
    let run =
        machine.record_kernels("--kernel gemm --launches all --consecutive 3", steps).exits(0);
    // The second `gemm` of the second window restarts the count.
    assert_eq!(in_windows(&run), [2, 3, 4, 6, 7, 8, 9]);
    assert_eq!(machine.traced(), [2, 6]);
    let dispatches = machine.results()["buffer_records"]["kernel_dispatch"].take();
    assert_eq!(dispatches.as_array().unwrap().len(), 7);
}

#[test]
fn a_window_that_is_open_at_the_exit_is_delivered() {
    let machine = Machine::new();
    machine.record_kernels("--consecutive 100", "gemm gemm").exits(0);
    machine.assert_holds(".att", fixture_trace("gfx942", 0));
}
