//! What `diff` judges, how sure it says that it is, and which kernels it compares.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;
use tempfile::{TempDir, tempdir};

use crate::common::{fixture, real_capture, repository};
use crate::diff::{diff, version};
use crate::sketch::Sketch;
use crate::{columns, run};

const CHECK: &str = " --max-regression 5";

fn inputs<const N: usize>(names: [&str; N]) -> Option<[PathBuf; N]> {
    let found: Option<Vec<_>> = names.iter().map(|name| real_capture(name)).collect();
    found?.try_into().ok()
}

#[test]
fn a_kernel_with_shorter_waves_that_takes_longer_fails() {
    let Some([wide, late]) = inputs(["gemm32-wide", "gemm32-late-loads"]) else { return };
    let found = diff(CHECK, &wide, &late, 3);
    let regression = columns(&found["regressions"], "figure before after is_significant");
    assert_eq!(regression, json!([["elapsed", 231_804.0, 296_920.0, true]]));
    assert_eq!(columns(&found["kernels"][0]["differences"], "what"), json!([["grid"]]));

    let text = run("diff --max-regression 5", &[&late, &wide]).exits(0).stdout;
    assert!(text.lines().nth(1).unwrap().contains("Elapsed    296,920 → 231,804"), "{text}");
}

#[test]
fn engines_of_one_capture_pass_against_each_other() {
    let Some([capture]) = inputs(["gfx950-triton-after"]) else { return };
    let engine = |number: u32| {
        let files = fs::read_dir(capture.join("input")).unwrap().map(|file| file.unwrap().path());
        let name = format!("shader_engine_{number}_");
        { files }.find(|file| file.to_str().unwrap().contains(&name)).unwrap()
    };
    for (before, after) in [(0, 2), (2, 0)] {
        let found = diff(CHECK, &engine(before), &engine(after), 0);
        assert_eq!(found["kernels"][0]["elapsed"]["is_significant"], false);
        assert_eq!(columns(&found["kernels"][0]["differences"], "what"), json!([["engines"]]));
    }
    let fewer = run("diff", &[&capture, &engine(0)]).exits(0).stderr;
    assert!(fewer.contains("lacks engines"), "{fewer}");
}

#[test]
fn a_change_that_gained_nothing_is_within_the_noise() {
    let Some([before, after]) = inputs(["gemm128-pingpong", "gemm128-lds-prefetch"]) else {
        return;
    };
    assert_eq!(diff("", &before, &after, 0)["kernels"][0]["elapsed"]["is_significant"], false);
}

#[test]
fn one_workgroup_shows_no_noise() {
    let workgroup = |wait: u32| {
        let mut sketch = Sketch::new(&["s_waitcnt vmcnt(0)", "s_endpgm"]);
        for simd in 0..4 {
            sketch.simd = simd;
            sketch.wave(0, 100, &format!("0:{} 1", wait + 4 * u32::from(simd)));
        }
        sketch.capture()
    };
    let (before, after) = (workgroup(4000), workgroup(4100));
    let kernel = &diff("", before.path(), after.path(), 0)["kernels"][0];
    for figure in ["elapsed", "wave_time"] {
        let change = json!([kernel[figure]]);
        assert_eq!(columns(&change, "noise_source is_significant"), json!([[null, false]]));
    }
    let text = run("diff", &[before.path(), after.path()]).exits(0).stdout;
    assert!(text.contains("noise is unknown") && !text.contains('±'), "{text}");
}

/// One launch for each of `waits`.
pub fn launches(waits: &[u32]) -> TempDir {
    let capture = tempdir().unwrap();
    for (id, &wait) in (1..).zip(waits) {
        let (one, export) = (version(1, wait, 4), format!("ui_output_agent_1_dispatch_{id}"));
        let trace = capture.path().join(format!("run_1_shader_engine_0_{id}.att"));
        fs::rename(one.path().join("run_1_shader_engine_0_1.att"), trace).unwrap();
        fs::rename(one.path().join("ui_output_agent_1_dispatch_1"), capture.path().join(export))
            .unwrap();
    }
    capture
}

#[test]
fn repeated_launches_give_the_noise_and_are_judged_together() {
    let before = launches(&[1000, 1100, 900, 1000]);
    // Its third launch is 22% slower than the third before, but all four take as long as before.
    let shuffled = diff(CHECK, before.path(), launches(&[1000, 900, 1100, 1000]).path(), 0);
    let kernel = &shuffled["kernels"][0];
    assert_eq!(
        [&kernel["launches"], &kernel["elapsed"]["noise_source"]],
        [&json!(4), &json!("launches")]
    );

    let slower = diff(CHECK, before.path(), launches(&[1400, 1500, 1300, 1400]).path(), 3);
    assert_eq!(columns(&slower["regressions"], "is_significant"), json!([[true]]));
}

#[test]
fn unrelated_kernels_are_compared_only_on_the_users_word() {
    let Some([gemm, grid]) = inputs(["gfx950-triton-before", "gfx950-grid"]) else { return };
    let refusal = run("diff --max-regression 5", &[&gemm, &grid]).exits(1).stderr;
    let flag = refusal.split('\'').nth(1).unwrap();
    assert!(flag.starts_with("_gemm_afp4_wfp4_kernel="), "{refusal}");
    run(&format!("diff --renamed {flag}"), &[&gemm, &grid]).exits(0);
    run("diff --renamed a=b", &[&gemm, &grid]).exits(2);
}

fn rewrite(file: &Path, old: &str, new: &str) {
    fs::write(file, fs::read_to_string(file).unwrap().replace(old, new)).unwrap();
}

#[test]
fn a_new_name_for_similar_code_is_a_rename_and_for_other_code_decides_nothing() {
    let (before, after) = (launches(&[1000, 1000]), launches(&[1000, 1200]));
    let listing = |side: &TempDir| side.path().join("ui_output_agent_1_dispatch_2/code.json");
    rewrite(&listing(&before), "sketch", "old");
    rewrite(&listing(&after), "sketch", "new");
    diff(CHECK, before.path(), after.path(), 3);

    rewrite(&listing(&after), "global_load_dword", "global_load_ubyte");
    let found = diff(CHECK, before.path(), after.path(), 1);
    assert_eq!(columns(&found["unchecked"], "name reason"), json!([["old", "may_be_renamed"]]));
    diff(&format!("{CHECK} --renamed old=new"), before.path(), after.path(), 3);
}

#[test]
fn a_released_baseline_is_checked_by_its_elapsed_time() {
    let stored = repository().join("tests/analysis/stored/baseline-1.json");
    let found = diff(CHECK, &stored, &fixture("gfx942"), 0);
    assert_eq!(found["kernels"][0]["elapsed"]["percent"], 0.0);
}

#[test]
fn another_gpu_is_named() {
    let found = diff(" --renamed gemm=gemm", &fixture("gfx942"), &fixture("gfx1100"), 0);
    assert_eq!(
        found["kernels"][0]["differences"][0],
        json!({"what": "gpu", "before": "gfx942", "after": "gfx1100"})
    );
}

#[test]
fn a_dispatch_that_both_sides_lost_fails_the_check() {
    let (whole, lossy) = (launches(&[1000]), launches(&[1000, 1000]));
    fs::write(lossy.path().join("run_1_shader_engine_0_2.att"), "").unwrap();
    for (before, after) in [(&lossy, &lossy), (&lossy, &whole)] {
        let found = diff(CHECK, before.path(), after.path(), 1);
        assert_eq!(found["unassigned_losses"], json!(["unreadable-file"]));
        diff(&format!("{CHECK} --dispatch 1"), before.path(), after.path(), 0);
    }
}

#[test]
fn kernels_without_names_are_not_said_to_be_renamed() {
    let Some([one, other]) = inputs(["gfx1100-opcodes", "gfx1100-opcodes2"]) else { return };
    let refusal = run("diff", &[&one, &other]).exits(1).stderr;
    assert!(refusal.contains("--code-before") && !refusal.contains("note:"), "{refusal}");
}

#[test]
fn one_of_a_thing_is_singular() {
    let once = version(1, 100, 2);
    let text = run("diff", &[once.path(), once.path()]).exits(0).stdout;
    assert!(text.contains(", 1 traced wave\n"), "{text}");
}

#[test]
fn a_cu_is_called_disabled_only_where_its_neighbours_ran_waves() {
    let Some([few, full]) = inputs(["gfx950-counters", "gfx950-grid"]) else { return };
    let [few, full] = [few, full].map(|capture| {
        Vec::from_iter(run("summary", &[&capture]).stdout.split_whitespace()).join(" ")
    });
    assert!(few.contains("Aim 30 engines ran no wave") && !few.contains("disabled"), "{few}");
    assert!(few.contains("would have traced 9 engines"), "{few}");
    assert!(full.contains("engines 1, 3 ran no wave on CU 0, which may be disabled"), "{full}");
    assert!(full.contains("4 waves on CU 0, of 128"), "{full}");
}
