//! `diff`, and baselines.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::common::{fixture, repository, schema};
use crate::sketch::Sketch;
use crate::{exported, run};

/// A loop whose wait takes `wait` cycles. `padding` moves its addresses and renames its registers.
pub fn version(padding: usize, wait: u32, iterations: usize) -> TempDir {
    let load = format!("global_load_dword v{padding}, v[0:1], off @ k.hip:5");
    let branch = format!("s_cbranch_scc1 to {padding}");
    let mut listing = vec!["s_nop 0"; padding];
    listing.extend([&*load, "s_waitcnt vmcnt(0) @ k.hip:6", &branch, "s_endpgm"]);
    let front: String = (0..padding).map(|number| format!("{number} ")).collect();
    let body = format!("{padding} {}:{wait} {} ", padding + 1, padding + 2).repeat(iterations);
    Sketch::new(&listing).wave(0, 100, &format!("{front}{body}{}", padding + 3)).capture()
}

pub fn diff(flags: &str, before: &Path, after: &Path, status: i32) -> Value {
    let found = run(&format!("diff --json{flags}"), &[before, after]).exits(status).json();
    schema::assert_valid("diff", &found);
    found
}

#[test]
fn instructions_are_paired_although_they_moved() {
    let found = diff("", version(1, 192, 4).path(), version(3, 92, 4).path(), 0);
    let main = &found["kernels"][0]["loops"][0];
    let change = &main["cycles_per_iteration"];
    assert_eq!([&change["before"], &change["after"], &change["percent"]], [200.0, 100.0, -50.0]);
    assert_eq!(main["classes"], json!([{"class": "wait_vmem", "before": 192.0, "after": 92.0}]));
    let [wait] = &main["instructions"].as_array().unwrap()[..] else { panic!("{main}") };
    assert_eq!([&wait["before"]["address"], &wait["after"]["address"]], [0x108, 0x110]);
    assert_eq!(wait["change"], -100.0);
}

#[test]
fn only_elapsed_time_can_be_a_regression() {
    let figures = |after: TempDir, status| {
        let found = diff(" --max-regression 5", version(1, 192, 8).path(), after.path(), status);
        crate::columns(&found["regressions"], "figure")
    };
    assert_eq!(figures(version(1, 200, 8), 0), json!([]));
    assert_eq!(figures(version(1, 192, 9), 3), json!([["elapsed"]]));
    assert_eq!(figures(version(1, 240, 4), 0), json!([]));
}

#[test]
fn a_baseline_stands_for_its_capture() {
    let (before, after, folder) = (version(1, 192, 4), version(3, 292, 4), tempdir().unwrap());
    let text = run("summary --json", &[before.path()]).exits(0).stdout;
    let expected = diff(" --max-regression 5", before.path(), after.path(), 3);

    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (name, bytes) in [("a.json", text.as_bytes()), ("b", windows.as_bytes()), ("c", &utf16)] {
        let baseline = folder.path().join(name);
        fs::write(&baseline, bytes).unwrap();
        let found = diff(" --max-regression 5", &baseline, after.path(), 3);
        assert_eq!(found["kernels"], expected["kernels"], "{name}");
        diff(" --max-regression 5", after.path(), &baseline, 0);
    }
}

/// `stored/` holds what released versions wrote. Those files never change.
#[test]
fn a_baseline_of_version_1_still_opens() {
    let stored = repository().join("tests/analysis/stored/baseline-1.json");
    let found = diff(" --max-regression 0", &stored, &stored, 0);
    assert_eq!(found["kernels"][0]["before"]["name"], "gemm");
    assert_eq!(found["kernels"][0]["loops"][0]["cycles_per_iteration"]["percent"], 0.0);
    assert_eq!(diff("", &stored, &fixture("gfx942"), 0)["only_before"], json!([]));
}

#[test]
fn a_side_without_code_has_lost_no_loop_or_instruction() {
    let (capture, traces) = (fixture("gfx1201"), tempdir().unwrap());
    for name in crate::common::files_under(&capture).iter().filter(|name| name.ends_with(".att")) {
        fs::copy(capture.join(name), traces.path().join(name)).unwrap();
    }
    for sides in [[&*capture, traces.path()], [traces.path(), &*capture]] {
        let kernel = &diff("", sides[0], sides[1], 0)["kernels"][0];
        assert_eq!(kernel["wave_time"]["percent"], 0.0);
        assert_eq!(["classes", "loops", "instructions"].map(|key| &kernel[key]), [&json!([]); 3]);
        let text = run("diff", &sides).exits(0).stdout;
        assert!(text.contains("Only one side has the code") && !text.contains("Main loop"));
    }
}

#[test]
fn a_stored_packed_profile_still_gives_every_instruction() {
    let stored = repository().join("tests/analysis/stored/baseline-1-packed.json");
    let text = run("diff", &[&stored, &stored]).exits(0).stdout;
    assert!(text.contains("Main loop") && !text.contains("lacks"), "{text}");
}

#[test]
fn a_baseline_that_lacks_instructions_says_so_and_a_damaged_one_is_refused() {
    let (capture, folder) = (fixture("gfx942"), tempdir().unwrap());
    let (mut stored, path) = (run("summary --json", &[&capture]).json(), folder.path().join("a"));
    let mut compare = |packed: &dyn Fn(&str) -> Value| {
        let field = &mut stored["dispatches"][0]["kernels"][0]["packed_profile"];
        *field = packed(field.as_str().unwrap());
        fs::write(&path, stored.to_string()).unwrap();
        run("diff", &[&path, &capture])
    };
    assert!(!compare(&|whole| json!(whole)).exits(0).stdout.contains("lacks"));
    let refusal = compare(&|whole| json!(whole[..100])).exits(1).stderr;
    assert!(refusal.contains("`packed_profile` of dispatch 1 is damaged"), "{refusal}");
    assert!(compare(&|_| Value::Null).exits(0).stdout.contains("the first side lacks"));
}

#[test]
fn what_is_no_baseline_is_refused_by_its_cause() {
    let folder = tempdir().unwrap();
    let cases = [
        (r#"{"schema_version": 2, "dispatches": 7}"#, "update sqtt"),
        (r#"{"code": []}"#, "no executed instruction"),
        (r#"{"kernels": []}"#, "not what `sqtt summary --json` prints"),
        (r#"{"schema_version": 1, "dispatches": [{"#, "EOF"),
        (r#"{"schema_version": 1, "dispatches": []}"#, "no traced wave"),
    ];
    for (text, cause) in cases {
        let path = folder.path().join("baseline.json");
        fs::write(&path, text).unwrap();
        let refusal = run("diff", &[&path, &fixture("gfx942")]).exits(1).stderr;
        assert!(refusal.contains(cause) && refusal.contains("baseline.json"), "{refusal}");
    }
}

#[test]
fn a_kernel_whose_waves_were_lost_fails_the_check() {
    let [before, after] = [(); 2].map(|()| version(1, 192, 4));
    let second = |capture: &TempDir| capture.path().join("demo_1_shader_engine_0_2.att");
    let trace = fs::read(fixture("gfx942").join("demo_1_shader_engine_0_1.att")).unwrap();
    fs::write(second(&before), &trace).unwrap();
    let found = diff(" --max-regression 5", before.path(), after.path(), 0);
    assert_eq!(found["only_before"][0]["dispatch"], 2);

    // Cut within its waves, before them, after the header, within that, and to nothing.
    for length in [trace.len() * 9 / 10, 2000, 40, 8, 4, 0] {
        fs::write(second(&after), &trace[..length]).unwrap();
        let (export, folder) = (exported(after.path()), tempdir().unwrap());
        let baseline = folder.path().join("baseline.json");
        fs::write(&baseline, run("summary --json", &[after.path()]).exits(0).stdout).unwrap();
        let rgp = folder.path().join("rgp");
        run("export -f rgp -o", &[&rgp, after.path()]).exits(0);
        diff(" --max-regression 5", before.path(), &rgp, 1);
        for after in [after.path(), export.path(), &baseline] {
            for flags in [" --max-regression 5", " --max-regression 5 --agent 1"] {
                let unchecked = &diff(flags, before.path(), after, 1)["unchecked"];
                assert_eq!(crate::columns(unchecked, "dispatch"), json!([[2]]), "{length}");
            }
            diff(" --max-regression 5 --dispatch 1", before.path(), after, 0);
            diff("", before.path(), after, 0);
        }
    }
}

#[test]
fn a_cut_run_neither_passes_nor_is_called_slower() {
    let (whole, cut) = (fixture("gfx942"), tempdir().unwrap());
    for name in ["demo_1_shader_engine_0_1.att", "demo_gfx942_code_object_id_1.out"] {
        let bytes = fs::read(whole.join(name)).unwrap();
        let kept = if name.ends_with(".att") { bytes.len() / 8 } else { bytes.len() };
        fs::write(cut.path().join(name), &bytes[..kept]).unwrap();
    }
    for (before, after) in [(cut.path(), &*whole), (&whole, cut.path()), (cut.path(), cut.path())] {
        let found = diff(" --max-regression 0", before, after, 1);
        assert_eq!(
            (&found["regressions"], &found["unchecked"][0]["name"]),
            (&json!([]), &json!("gemm"))
        );
    }
}

#[cfg(unix)]
#[test]
fn a_baseline_may_come_through_a_pipe_and_a_capture_may_not() {
    let piped = |words: &str| {
        let script = format!(r#""$0" summary --json "$1" | "$0" {words}"#);
        let mut shell = std::process::Command::new("sh");
        crate::Run::of(
            shell.args(["-c", &script, env!("CARGO_BIN_EXE_sqtt")]).arg(fixture("gfx942")),
        )
    };
    assert!(piped(r#"diff /dev/stdin "$1" --max-regression 0"#).exits(0).stdout.contains("Passed"));
    assert!(piped(r#"diff "$1" -"#).exits(0).stdout.contains("unchanged"));
    assert!(piped("summary /dev/stdin").exits(1).stderr.contains("not a regular file"));
}
