//! Damaged and disappointing traces, most of them after public reports against other decoders.

use serde_json::{Value, json};
use sqtt::{Family, OpenOptions};

use crate::builders::code::{ENTRY, Kernel};
use crate::builders::trace::Tracer;
use crate::builders::{BASE, att, noise, out, reduce, rocprof_capture, saxpy};
use crate::common::{fixture, read_json, real_capture, sqtt};
use crate::scratch::{Files, Reading, Scratch, assert_fails, files_in};

const FAMILIES: [Family; 3] = [Family::Gfx9, Family::Gfx11, Family::Gfx12];
const FIXTURES: [&str; 5] = ["gfx942", "gfx1030", "gfx1100", "gfx1201", "gfx1250"];
const DIRECTORY: &str = "out/ui_output_agent_1_dispatch_1";

fn tracer(family: Family) -> Tracer {
    Tracer::new(family).load(1, BASE).program(BASE + ENTRY)
}

/// A capture whose engine 1 is whole.
fn with_engine_0(family: Family, trace: Vec<u8>) -> Files {
    let mut files = rocprof_capture(saxpy(family));
    files.insert(att(0, 1), trace);
    files
}

fn codes(diagnostics: &Value) -> Vec<&str> {
    diagnostics.as_array().unwrap().iter().map(|d| d["code"].as_str().unwrap()).collect()
}

/// <https://github.com/ROCm/rocm-systems/issues/6218>
#[test]
fn an_engine_of_zeros_is_named_and_the_others_are_exported() {
    let header = Tracer::new(Family::Gfx11).finish();
    for (front, code) in [(&[][..], "invalid-header"), (&header, "zero-filled")] {
        let zeros = [front, &vec![0; 16 << 20]].concat();
        let scratch = Scratch::holding(&with_engine_0(Family::Gfx11, zeros));
        let dispatch = &scratch.export("in")["dispatches"][0];
        assert_eq!((&dispatch["waves"], codes(&dispatch["diagnostics"])), (&json!(2), vec![code]));
        assert_eq!(dispatch["diagnostics"][0]["file"], att(0, 1));
        scratch.run("export in -o out --strict").exits(3);

        let alone = scratch.run(&format!("export in/{} -o alone", att(0, 1)));
        assert_fails(alone, "--att-shader-engine-mask");
        assert!(!scratch.path("alone").exists());
    }
}

#[test]
fn an_empty_file_is_a_loss() {
    for family in FAMILIES {
        let scratch = Scratch::holding(&with_engine_0(family, Vec::new()));
        let run = scratch.run("export in -o out --strict").exits(3);
        assert!(run.stderr.contains("the file is empty"), "{}", run.stderr);
    }
}

#[test]
fn a_cut_shows_in_waves_that_are_not_traced() {
    for family in FAMILIES {
        let running = || tracer(family).on_cu(3).start();
        Reading::of_files(&with_engine_0(family, running().retire().finish())).whole();
        let reading = Reading::of_files(&with_engine_0(family, running().finish()));
        assert_eq!(reading.says("ends-early", "the end of 1 wave").engine, Some(0));
        assert_eq!(reading.problems(), ["ends-early"]);
    }
}

#[test]
fn a_gpu_that_the_capture_contradicts_is_warned_of() {
    let gpu = |name| sqtt(&[&"summary", &fixture("gfx942"), &"--gpu", &name]).exits(0).stderr;
    assert!(gpu("gfx950").contains("from a gfx942, but is read as from a gfx950"));
    assert!(!gpu("gfx942").contains("gpu-mismatch"));
}

#[test]
fn a_ruined_dispatch_does_not_affect_the_others() {
    let scratch = Scratch::holding(&rocprof_capture(saxpy(Family::Gfx9)));
    let clean = scratch.export("in");
    (0..2).for_each(|engine| _ = scratch.write(format!("in/{}", att(engine, 2)), noise(1, 1000)));
    let manifest = scratch.export("in");
    assert_eq!(manifest["dispatches"], clean["dispatches"]);
    assert_eq!(codes(&manifest["diagnostics"]), ["invalid-header"; 2]);
    scratch.run("export in -o out --strict").exits(3);
    scratch.run("export in -o out --strict --dispatch 1").exits(0);
}

/// <https://github.com/ROCm/rocm-systems/issues/7969>
#[test]
fn records_around_lost_packets_are_kept_and_the_loss_is_in_the_output() {
    for family in FAMILIES {
        let send = |tracer: Tracer, value| {
            let token = format!("SHADER_DATA value={value}");
            tracer.either(&token, &token)
        };
        let before = (0..400).fold(tracer(family).start(), send);
        let trace = (400..1000).fold(before.lose_packets(), send).end().finish();
        let scratch = Scratch::holding(&with_engine_0(family, trace.clone()));
        let manifest = scratch.export("in");
        let reports = manifest["dispatches"][0]["diagnostics"].as_array().unwrap();
        let loss = reports.iter().find(|report| report["code"] == "packet-loss").unwrap();
        let message = loss["message"].as_str().unwrap();
        assert!(message.contains("first at cycle 33") && message.contains("lower bounds"));
        assert_eq!((&loss["engine"], &loss["file"]), (&json!(0), &json!(att(0, 1))));
        assert_eq!(loss["offset"].as_u64().unwrap() * 10 / trace.len() as u64, 4);

        let index = read_json(scratch.path(DIRECTORY).join("filenames.json"));
        let name = index["shaderdata_filenames"]["0"][0][0].as_str().unwrap();
        let records = read_json(scratch.path(DIRECTORY).join(name))["records"].take();
        assert_eq!(records.as_array().unwrap().len(), 1000);
    }
}

#[test]
fn a_cut_token_is_a_loss_only_if_waves_are_left_open() {
    for family in FAMILIES {
        let cut_within_a_token = |tracer: Tracer| {
            let mut trace = tracer.user_data(&[u32::MAX.into()]).finish();
            trace.truncate(trace.iter().rposition(|&byte| byte == 0xff).unwrap());
            Reading::of_files(&with_engine_0(family, trace))
        };
        let wave = || tracer(family).start();
        cut_within_a_token(wave().execute("svvsv").end()).whole().says("cut-token", "");

        let reading = cut_within_a_token(wave().execute("svv"));
        assert_eq!(reading.says("unfinished-waves", "--att-buffer-size").engine, Some(0));
        // It is not given an `s_endpgm` that it never reached.
        let cut = &reading.waves[0];
        assert!(!cut.is_finished && cut.is_stitched() && cut.executions.len() == 3, "{cut:?}");
    }
}

/// <https://github.com/ROCm/rocm-systems/pull/6848>
#[test]
fn a_slot_never_holds_two_waves_or_fewer_than_none() {
    for family in FAMILIES {
        let trace = tracer(family).retire().start().execute("sv").lose_packets();
        let trace = trace.start().execute("svvsv").end().finish();
        let scratch = Scratch::holding(&with_engine_0(family, trace));
        scratch.export("in");
        let rows = read_json(scratch.path(DIRECTORY).join("occupancy.json"))["0"].take();
        let mut waves = 0;
        for row in rows.as_array().unwrap() {
            waves += if row[4] == 1 { 1 } else { -1 };
            assert!(waves == 0 || waves == 1, "{family}: {rows}");
        }
        assert!(rows[1].is_array() && waves == 0, "{family}: {rows}");
    }
}

#[test]
fn a_word_that_is_no_known_instruction_costs_no_other() {
    let kernel = Kernel { body: "s?vsv", ..saxpy(Family::Gfx11) };
    let reading = Reading::of_files(&rocprof_capture(kernel));
    assert_eq!(reading.problems(), ["unknown-instruction"]);
    let texts = reading.waves[0].executions.iter().map(|e| e.1.as_deref().unwrap());
    assert!(texts.skip(1).take(2).eq([".long 0xa4ea6a6a", "v_mov_b32_e32 v0, 0"]));
}

/// <https://github.com/ROCm/rocm-systems/pull/1061>
#[test]
fn an_engine_without_the_markers_signature_is_stitched_too() {
    let kernel = saxpy(Family::Gfx9);
    let trace = Tracer::new(kernel.family).unsigned().load(1, BASE).launch(BASE + ENTRY, kernel, 2);
    let reading = Reading::of_files(&with_engine_0(kernel.family, trace.finish())).whole();
    assert_eq!(reading.says("marker-signature-missing", "").engine, Some(0));
    assert_eq!((reading.waves.len(), reading.diagnostics.len()), (4, 1));
}

/// <https://github.com/ROCm/rocprof-trace-decoder/issues/1>
#[test]
fn nothing_has_to_be_installed() {
    let scratch = Scratch::holding(&files_in(fixture("gfx1100")));
    let mut command = scratch.command("export in -o out --strict");
    crate::common::Run::of(command.env_clear()).exits(0);
    let manifest = read_json(scratch.path("out/manifest.json"));
    let disassembler = manifest["dispatches"][0]["disassemblers"][0].as_str().unwrap();
    assert!(disassembler.starts_with("builtin"), "{disassembler}");
}

/// <https://github.com/ROCm/rocm-systems/pull/4049>
#[test]
fn an_immediate_in_place_of_a_scalar_load_costs_only_that_instruction() {
    let trace = tracer(Family::Gfx11).start().either("", "IMM_ONE").execute("v").end().finish();
    let row = |text: &str, address: u64| json!([text, 0, 0, "", 1, ENTRY + address, 0, 0]);
    let code =
        [row("s_load_b32 s0, s[0:1], 0x0", 0), row("v_mov_b32 v0, 0", 8), row("s_endpgm", 12)];
    let listing = json!({"code": code}).to_string().into_bytes();
    let files = [(att(0, 1), trace), ("ui_output_agent_1_dispatch_1/code.json".into(), listing)];
    let reading = Reading::of_files(&files.into());
    reading.says("substituted-instructions", "1 instruction");
    assert_eq!(reading.waves[0].executions[1].1.as_deref(), Some("v_mov_b32 v0, 0"));
}

/// <https://github.com/ROCm/rocm-systems/pull/774>
#[test]
fn each_wave_of_consecutive_kernels_gets_its_own_code() {
    for family in FAMILIES {
        let (first, second) = (saxpy(family), reduce(family));
        let trace = tracer(family).load(2, BASE + 0x8000).launch(BASE + ENTRY, first, 1);
        let trace = trace.launch(BASE + 0x8000 + ENTRY, second, 1).launch(BASE + ENTRY, first, 1);
        let mut files = with_engine_0(family, trace.finish());
        files.insert(out(2), second.code_object());
        let reading = Reading::of_files(&files).whole();
        assert_eq!(
            (reading.on_engine(0).len(), reading.kernels.join(" ")),
            (3, "saxpy reduce".into())
        );
    }
}

#[test]
fn a_cu_that_ran_nothing_is_explained_and_a_busy_one_suggested() {
    for family in FAMILIES {
        let trace = Tracer::aimed_at(family, 1).program(BASE + ENTRY);
        let trace = [0, 2, 2].into_iter().fold(trace, |trace, cu| trace.on_cu(cu).start().retire());
        let scratch = Scratch::holding(&[(att(0, 1), trace.finish())].into());
        let run = scratch.run("export in -o out").exits(0);
        assert!(
            run.stderr.contains("in dispatch 1, 3 waves ran")
                && run.stderr.contains("--att-target-cu 2")
        );
        assert_eq!(read_json(scratch.path(DIRECTORY).join("code.json"))["code"], json!([]));
        let occupancy = read_json(scratch.path(DIRECTORY).join("occupancy.json"));
        assert_eq!(occupancy["0"].as_array().unwrap().len(), 6);
    }
}

#[test]
fn missing_wrong_or_damaged_code_keeps_the_times_and_tells_the_truth() {
    let kernel = saxpy(Family::Gfx11);
    let expected = Reading::of_files(&rocprof_capture(kernel)).without_code();
    let cases = [
        (None, "no-code"),
        (Some(kernel.code_object()[..200].to_vec()), "unreadable-file"),
        (Some(Kernel { body: "sv", ..kernel }.code_object()), "out-of-step"),
        (Some(saxpy(Family::Gfx9).code_object()), "no-code"),
    ];
    for (code, problem) in cases {
        let mut files = rocprof_capture(kernel);
        files.remove(&out(1));
        files.extend(code.map(|code| (out(1), code)));
        let scratch = Scratch::holding(&files);
        let reading = Reading::of(scratch.path("in"));
        reading.says(problem, "");
        assert_eq!(reading.without_code(), expected);

        scratch.run("export in -o out --strict").exits(3);
        let wave = read_json(scratch.path(DIRECTORY).join("se0_sm0_sl0_wv0.json"));
        let matched = reading.waves[0].executions.iter().filter(|e| e.1.is_some()).count();
        assert!(matched < 6);
        assert_eq!((&wave["num_insts"], &wave["num_stitched"]), (&json!(6), &json!(matched)));
    }
}

fn first_trace(gpu: &str) -> Vec<u8> {
    std::fs::read(fixture(gpu).join("demo_1_shader_engine_0_1.att")).unwrap()
}

#[test]
fn a_bad_tail_adds_no_wave_and_costs_none() {
    for (seed, gpu) in (0..).zip(FIXTURES) {
        let trace = first_trace(gpu);
        let expected = Reading::of_bytes(&trace).waves;
        let tails = [
            (vec![0; 4096], "zero-filled"),
            (vec![0xff; 4096], "zero-filled"),
            (noise(seed, 4096), "garbage"),
            (noise(seed, 400_000), "garbage"),
        ];
        for (tail, code) in tails {
            let reading = Reading::of_bytes(&[&trace[..], &tail].concat());
            let offset = reading.says(code, "are left out").offset.unwrap() as usize;
            assert!(offset.abs_diff(trace.len()) < 300, "{gpu}: {offset} of {}", trace.len());
            assert!(reading.waves == expected, "{gpu} {code}");
        }
    }
}

#[test]
fn garbage_behind_a_good_header_yields_no_waves() {
    for gpu in FIXTURES {
        // On gfx9 the first tokens belong to the header's proof.
        for (seed, front) in (0..20).zip([8, 18].into_iter().cycle()) {
            let bytes = [&first_trace(gpu)[..front], &noise(seed, 500 << (seed % 5))].concat();
            let reading = Reading::of_bytes(&bytes);
            assert_eq!(reading.waves, [], "{gpu} {seed}");
            assert!(matches!(reading.problems()[..], ["garbage" | "stale-buffer"]), "{gpu} {seed}");
        }
    }
}

#[test]
fn the_check_for_garbage_can_be_switched_off() {
    let kernel = saxpy(Family::Gfx11);
    let launch = tracer(kernel.family).launch(BASE + ENTRY, kernel, 1).finish();
    let scratch = Scratch::new();
    let path = scratch.write("gap.att", [&launch[..], &[0; 512], &launch].concat());
    let mut options = OpenOptions::default();
    options.assume_trace = true;
    assert_eq!(
        (Reading::of(&path).waves.len(), Reading::with(&path, &options).waves.len()),
        (1, 2)
    );
}

#[test]
fn real_garbage_yields_no_waves() {
    let Some(capture) = real_capture("gfx9-v2-garbage") else { return };
    let scratch = Scratch::holding(&files_in(capture.join("input")));
    assert_fails(
        scratch.run("export in -o out"),
        "_se1.att, engine 1, byte 8: the buffer holds old",
    );
    assert!(!scratch.path("out").exists());
}
