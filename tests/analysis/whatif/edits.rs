//! Each edit on a kernel whose answer is plain arithmetic, and each refusal.

use serde_json::json;
use sqtt::analysis::whatif::{Addresses, Edit, Options, Resource};

use super::{
    ITERATION, LOOP, assert_expected, assert_refused, loop_steps, notes, number, one_wave, predict,
    whatif,
};
use crate::common::{fixture, sqtt};
use crate::sketch::Sketch;

#[test]
fn with_no_edit_the_limits_are_ranked() {
    let kernel = predict(one_wave(), "");
    assert!(number(&kernel, "/fit").abs() < 0.01 && number(&kernel, "/class_fit") < 0.01);
    assert_eq!(kernel["iteration"]["measured"], ITERATION);
    assert_eq!(
        [&kernel["limits"][0]["resource"], &kernel["limits"][1]["resource"]],
        ["latency", "valu"]
    );
    assert!((number(&kernel, "/limits/0/gain/expected") - 400.0 / ITERATION).abs() < 0.02);
    assert_eq!(kernel["limits"][0]["arguments"], json!(["--scale", "latency=0.5"]));
}

#[test]
fn each_edit_changes_an_iteration_as_arithmetic_says() {
    let capture = one_wave();
    for (edit, cycles) in [
        ("--remove 0x10c", 812.0),
        ("--remove 0x108-0x10c", 808.0),
        ("--cost 0x10c=0.5", 1012.0),
        ("--replace 0x10c=s_nop 3", 828.0),
        ("--scale valu=2", 1010.0),
        ("--scale latency=0.5", 812.0),
        ("--scale latency=2", 2012.0),
        ("--scale matrix=2 --scale lds-latency=0.5", ITERATION),
        // The other work now runs while the load is in flight.
        ("--move 0x10c --after 0x100", 812.0),
        // With two loads in flight, two iterations take as long as one did.
        ("--earlier 0x100=1", ITERATION / 2.0),
        ("--wait 0x104=vmcnt(1)", ITERATION / 2.0),
        ("--wait 0x104=1", ITERATION / 2.0),
        // Only the work is left.
        ("--earlier 0x100=3 --iterations 0x100=400", 416.0),
        ("--scale latency=0.5 --remove 0x10c", 412.0),
    ] {
        assert_expected(&predict(&capture, edit), "iteration", cycles);
    }
    assert_expected(&predict(&capture, "--iterations 0x108=10"), "wave_time", 10.0 * ITERATION);
}

#[test]
fn time_that_is_removed_moves_to_the_next_wait() {
    let listing = [LOOP[0], LOOP[3], LOOP[1], LOOP[2], LOOP[4], LOOP[5]];
    let steps = "0 1:400 2:400 3 4 ".repeat(40) + "5";
    let kernel = predict(Sketch::new(&listing).wave(0, 100, &steps).capture(), "--remove 0x104");
    assert!(number(&kernel, "/gain/expected").abs() < 0.01);
    assert_eq!(kernel["instructions"][0]["address"], 0x108);
    let longer =
        number(&kernel, "/instructions/0/after") - number(&kernel, "/instructions/0/before");
    assert!((longer / (40.0 * 400.0) - 1.0).abs() < 0.01, "{longer}");
}

#[test]
fn a_removed_load_leaves_the_other_loads_their_waits() {
    let second = "global_load_dword v6, v[2:3], off";
    let listing = [LOOP[0], second, "s_waitcnt vmcnt(1)", LOOP[2], LOOP[1], LOOP[4], LOOP[5]];
    let steps = "0 1 2:800 3:400 4 5 ".repeat(40) + "6";
    let kernel = predict(Sketch::new(&listing).wave(0, 100, &steps).capture(), "--remove 0x104");
    assert_expected(&kernel, "iteration", ITERATION);
    assert_eq!(notes(&kernel), "");
}

#[test]
fn broken_dependences_are_named() {
    let capture = one_wave();
    let early = "`v_add_f32_e32 v1, v0, v1` at 0x108 reads v0 before any wait has retired \
                 `global_load_dword v0, v[2:3], off` at 0x100";
    for edit in ["--remove 0x104", "--wait 0x104=vmcnt(1)", "--move 0x108 --after 0x100"] {
        assert!(notes(&predict(&capture, edit)).contains(early), "{edit}");
    }
    let removed = notes(&predict(&capture, "--remove 0x100"));
    assert!(
        removed.contains("0x108 would read v0 from the launch, not from `global_load"),
        "{removed}"
    );
    assert_eq!(notes(&predict(&capture, "--move 0x10c --after 0x100")), "");
}

#[test]
fn elapsed_time_follows_the_rounds_of_workgroups() {
    // CU 0 runs four workgroups, one after another, and CU 1 runs three.
    let (mut sketch, round) = (Sketch::new(&LOOP), 12_200);
    for start in (0..4).map(|number| 100 + number * round) {
        sketch.wave(0, start, &loop_steps(10));
    }
    sketch.cu = 1;
    for start in (0..3).map(|number| 100 + number * round) {
        sketch.resident(0, start, start + 12_124);
    }
    let capture = sketch.capture();
    for (edit, rounds) in [
        ("--grid 8", 4.0),
        ("--grid 9", 5.0),
        ("--grid 6", 3.0),
        ("--grid 2000", 1000.0),
        ("--no-tail", 3.5),
        ("--workgroups-per-cu 2", 2.0),
        ("--workgroups-per-cu 3", 2.0),
        ("--workgroups-per-cu 3 --grid 6", 1.0),
    ] {
        assert_expected(&predict(&capture, edit), "elapsed", rounds * round as f64);
    }
}

#[test]
fn a_launch_of_one_round_does_not_show_how_many_workgroups_fit() {
    let mut sketch = Sketch::new(&LOOP);
    sketch.wave(0, 100, &loop_steps(10)).simd = 1;
    let capture = sketch.wave(0, 100, &loop_steps(10)).capture();
    assert_refused(&capture, "--grid 8", "say so with `--workgroups-per-cu`");
    assert_expected(
        &predict(&capture, "--grid 8 --workgroups-per-cu 4"),
        "elapsed",
        20.0 * ITERATION,
    );
}

#[test]
fn a_wait_keeps_the_counts_that_are_not_named() {
    let listing = [LOOP[0], "s_waitcnt vmcnt(0) lgkmcnt(0)", LOOP[2], LOOP[3], LOOP[4], LOOP[5]];
    let capture = Sketch::new(&listing).wave(0, 100, &loop_steps(40)).capture();
    let kernel = predict(&capture, "--wait 0x104=lgkmcnt(3)");
    assert!(notes(&kernel).contains("now waits for `vmcnt(0) lgkmcnt(3)`"), "{kernel}");
    assert_expected(&kernel, "iteration", ITERATION);
}

#[test]
fn staggered_waves_use_two_pipes_at_once() {
    let phase = |text| [vec![text; 50], vec!["s_barrier"]].concat();
    let listing = [phase(LOOP[3]), phase("s_add_u32 s0, s0, 1"), vec![LOOP[4], LOOP[5]]].concat();
    // The older wave has each pipe first, and then waits for the younger.
    let steps = |stall: u32, at_barrier: u32| {
        let phase = |first: usize| {
            let rest: String = (first + 1..first + 50).map(|number| format!("{number} ")).collect();
            format!("{first}:{stall} {rest}{}:{at_barrier} ", first + 50)
        };
        (phase(0) + &phase(51) + "102 ").repeat(40) + "103"
    };
    let mut sketch = Sketch::new(&listing);
    let capture = sketch.wave(0, 100, &steps(4, 208)).wave(1, 100, &steps(204, 8)).capture();
    let kernel = predict(&capture, "--stagger");
    assert_eq!(kernel["iteration"]["measured"], 820.0);
    assert_expected(&kernel, "iteration", 420.0);
}

#[test]
fn an_edit_that_cannot_be_made_is_refused_with_the_reason() {
    let capture = one_wave();
    for (edit, reason) in [
        ("--remove 0x102", "its neighbours are 0x100 and 0x104"),
        ("--remove 104", "for hexadecimal, write 0x104"),
        ("--remove 0x400", "outside the kernel, which runs from 0x100 to 0x114"),
        ("--remove 0x10c-0x100", "rising range"),
        ("--remove 0x10c-0x110", "at 0x110 steers the waves"),
        ("--wait 0x108=vmcnt(1)", "is no wait"),
        ("--wait 0x104=lgkmcnt(1)", "which has `vmcnt(N)`"),
        ("--wait 0x104=vmcnt(64)", "up to 63"),
        ("--remove 0x104 --wait 0x104=1", "both removed and changed"),
        ("--replace 0x108=v_ad_f32 v0, v1, v2", "no instruction of the traced GPU"),
        ("--grid 2", "how many CUs there are"),
        ("--wait 0x104", "needs `=`"),
        ("--replace 0x108=add v0", "is no instruction"),
        ("--replace 0x108=s_wait_loadcnt 0", "for a later GPU"),
        ("--replace 0x108=s_branch 1", "only `--with`"),
        ("--move 0x108", "--after"),
        ("--move 0x108 --move 0x10c --after 0x100", "each --move needs one --after"),
        ("--move 0x108 --after 0x108", "after itself"),
        ("--move 0x108 --after 0x110", "name the instruction before it"),
        ("--earlier 0x108=1", "is no load"),
        ("--earlier 0x100=0", "1 to 64 iterations"),
        ("--scale speed=2", "none of latency, bandwidth"),
        ("--scale latency=0", "between 0.001 and 1000"),
        ("--cost 0x108=nan", "between 0.001 and 1000"),
        ("--stagger", "two waves on one SIMD"),
        ("--grid 0", "at least one workgroup"),
        ("--workgroups-per-cu 99", "wave slots"),
        ("--iterations 0x114=2", "is in no loop"),
        ("--iterations 0x100=0", "at least once"),
        ("--taken 0x100=all", "is no conditional branch"),
        ("--taken 0x110=3", "are 0 to 0"),
        ("--taken 0x110=all", "make that loop end sooner"),
    ] {
        assert_refused(&capture, edit, reason);
    }
    let listing =
        [LOOP[0], "s_cbranch_scc0 to 3", LOOP[2], LOOP[3], "s_cbranch_scc1 to 3", LOOP[5]];
    let capture = Sketch::new(&listing).wave(0, 100, "0 1 3 4 3 4 5").capture();
    assert_refused(&capture, "--remove 0x108", "no sampled wave executed 0x108");
    assert_refused(&capture, "--move 0x100 --after 0x10c", "not in the same loop");
    assert_refused(&capture, "--earlier 0x100=1", "is in no loop");
}

#[test]
fn edits_apply_to_the_dispatches_that_have_their_addresses() {
    let (long, short) =
        (one_wave(), Sketch::new(&[LOOP[3], LOOP[5]]).wave(0, 100, "0 1").capture());
    let rename = |from: &str, to: &str| {
        std::fs::rename(short.path().join(from), long.path().join(to)).unwrap()
    };
    rename("run_1_shader_engine_0_1.att", "run_1_shader_engine_0_2.att");
    rename("ui_output_agent_1_dispatch_1", "ui_output_agent_1_dispatch_2");
    let text = whatif(&long, "--remove 0x10c").exits(0).stdout;
    assert!(
        text.contains("≈812") && text.contains("Left out: 1 dispatch that the edits"),
        "{text}"
    );
    assert_refused(&long, "--remove 0x400", "the edits fit no kernel");
}

#[test]
fn a_kernel_that_the_model_cannot_reproduce_gets_no_prediction() {
    // Each wave is slow in turn, for no reason that the trace shows, and the other waits for it.
    let listing = [LOOP[3], "s_barrier", LOOP[4], LOOP[5]];
    let [slow, fast] = ["0:404 1:8 2 ", "0 1:408 2 "];
    let mut sketch = Sketch::new(&listing);
    sketch.wave(0, 100, &([slow, fast].concat().repeat(10) + "3")).simd = 1;
    let capture = sketch.wave(0, 100, &([fast, slow].concat().repeat(10) + "3")).capture();
    let kernel = predict(&capture, "--scale valu=2");
    assert!(
        number(&kernel, "/fit") < -0.4
            && kernel["wave_time"].is_null()
            && kernel["elapsed"].is_null()
    );
    assert!(
        whatif(&capture, "").exits(0).stdout.contains("No prediction: the model cannot reproduce")
    );
}

#[test]
fn the_model_needs_code_and_a_whole_wave() {
    let declined = |kernel: serde_json::Value| kernel["declined"].as_str().unwrap().to_owned();
    let capture = one_wave();
    std::fs::remove_dir_all(capture.path().join("ui_output_agent_1_dispatch_1")).unwrap();
    assert!(declined(predict(&capture, "")).contains("needs the code"));
    let cut_off = Sketch::new(&LOOP).wave(0, 100, "0 1:800 2 3").capture();
    assert!(declined(predict(cut_off, "")).contains("from its launch to its end"));
}

#[test]
fn a_wave_that_is_too_long_to_simulate_is_extrapolated() {
    let capture = Sketch::new(&LOOP).wave(0, 100, &loop_steps(8000)).capture();
    let kernel = predict(&capture, "--remove 0x10c");
    assert_eq!(kernel["is_extrapolated"], true);
    assert_expected(&kernel, "elapsed", 8000.0 * 812.0);
    assert_expected(&predict(&capture, "--iterations 0x100=4000"), "wave_time", 4000.0 * ITERATION);
}

#[test]
fn predictions_are_marked_as_such() {
    let text = whatif(one_wave(), "--remove 0x10c").exits(0).stdout;
    let row = text.lines().find(|line| line.trim_start().starts_with("iteration")).unwrap();
    assert_eq!(
        row.split_whitespace().collect::<Vec<_>>()[..5],
        ["iteration", "1,212", "≈812", "≈", "-33%"]
    );
}

#[test]
fn every_family_gets_the_same_answer_from_any_threads_and_from_an_export() {
    // The made-up timing of the gfx1100 fixture is declined.
    for name in ["gfx942", "gfx1030", "gfx1201", "gfx1250"] {
        let [one, many] = [1, 5].map(|jobs| predict(fixture(name), &format!("--jobs {jobs}")));
        assert!(one == many && one["limits"][0].is_object(), "{name}: {one}");
        let out = tempfile::tempdir().unwrap();
        sqtt(&[&"export", &fixture(name), &"-o", &out.path()]).exits(0);
        assert_eq!(predict(&out, "")["wave_time"], one["wave_time"], "{name}");
    }
}

#[test]
fn the_arguments_of_an_edit_repeat_the_librarys_prediction() {
    let edits = [
        Edit::Move { addresses: Addresses::range(0x108, 0x10c), after: 0x100 },
        Edit::Earlier { addresses: Addresses::from_iter([0x100]), iterations: 2 },
        Edit::Cost { addresses: Addresses::from_iter([0x108, 0x10c]), factor: 0.3 },
        Edit::Scale { resource: Resource::Bandwidth, factor: 4.0 / 3.0 },
    ];
    let (folder, arguments) =
        (one_wave(), edits.iter().flat_map(Edit::arguments).collect::<Vec<_>>());
    let capture = sqtt::Capture::open(&[folder.path()], &Default::default()).unwrap();
    let report = capture.analyse(&Options::new(edits), &Default::default()).unwrap();
    let expected = report.dispatches[0].found.kernels[0].elapsed.unwrap().expected;
    let repeated = number(&predict(&folder, &arguments.join(" ")), "/elapsed/expected");
    assert!((repeated - expected).abs() < 1e-6 && expected < 20.0 * ITERATION);
}
