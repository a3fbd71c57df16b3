//! The answers for real captures.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::common::{blessing, real_capture, real_captures, repository};
use crate::{ask, columns, run};

fn sum(cycles: &Value) -> u64 {
    cycles.as_object().unwrap().values().map(|cycles| cycles.as_u64().unwrap()).sum()
}

#[test]
fn a_triton_gemm_has_its_known_figures() {
    let Some(capture) = real_capture("gfx950-triton-gemm") else { return };
    for source in [capture.clone(), capture.join("expected")] {
        let summary = &ask("summary", &source)["dispatches"][0];
        assert_eq!(
            (sum(&summary["cycles"]), &summary["wave_cycles"]),
            (6_436_244, &json!(6_436_244))
        );

        let main = &ask("loops", &source)["loops"][0];
        assert_eq!([&main["header"], &main["iterations"]], [8000, 1488]);
        assert_eq!(main["cycles_per_iteration"].as_f64().unwrap().round(), 4099.0);
        assert_eq!((main["matrix_efficiency"].as_f64().unwrap() * 1000.0).round(), 125.0);
    }
}

/// rocprofv3's index gives each wave's begin and end, independently of us.
#[test]
fn the_classes_of_every_capture_add_up_to_the_lifetimes_that_rocprofv3_exported() {
    let Some(captures) = real_captures() else { return };
    let mut checked = 0;
    for capture in fs::read_dir(captures).unwrap().map(|entry| entry.unwrap().path()) {
        let Ok(expected) = fs::read_dir(capture.join("expected")) else { continue };
        let lifetimes: u64 = expected.map(|entry| lifetimes(&entry.unwrap().path())).sum();
        let summary = ask("summary", &capture);
        let dispatches = summary["dispatches"].as_array().unwrap();
        let cycles: u64 = dispatches.iter().map(|dispatch| sum(&dispatch["cycles"])).sum();
        assert_eq!(cycles, lifetimes, "{}", capture.display());
        checked += 1;
    }
    assert!(checked >= 20, "only {checked} captures have an export");
}

fn lifetimes(directory: &Path) -> u64 {
    fn below(value: &Value) -> u64 {
        match value {
            Value::Object(members) => members.values().map(below).sum(),
            Value::Array(wave) => wave[2].as_u64().unwrap() - wave[1].as_u64().unwrap(),
            _ => 0,
        }
    }
    let plain = fs::read(directory.join("filenames.json")).map(|b| serde_json::from_slice(&b));
    let gzipped = || {
        let file = fs::File::open(directory.join("filenames.json.gz")).ok()?;
        Some(serde_json::from_reader(flate2::read::GzDecoder::new(file)))
    };
    plain
        .ok()
        .or_else(gzipped)
        .map_or(0, |index: Result<Value, _>| below(&index.unwrap()["wave_filenames"]))
}

fn optimisation() -> Option<[PathBuf; 2]> {
    Some([real_capture("gfx950-triton-before")?, real_capture("gfx950-triton-after")?])
}

#[test]
fn a_real_optimisation_shows_in_its_loop_wait_and_barrier() {
    let Some([before, after]) = optimisation() else { return };
    let found = run("diff --json --max-regression 5", &[&before, &after]).exits(0).json();
    let main = &found["kernels"][0]["loops"][0];
    let cycles = |side| main["cycles_per_iteration"][side].as_f64().unwrap().round();
    assert_eq!([cycles("before"), cycles("after")], [1856.0, 1518.0]);
    let cheaper = main["instructions"].as_array().unwrap().iter();
    let cheaper = cheaper.filter(|row| row["change"].as_f64().unwrap() < -100.0);
    let cheaper = Value::from_iter(cheaper.map(|row| row["before"].clone()));
    assert_eq!(columns(&cheaper, "text"), json!([["s_waitcnt vmcnt(0)"], ["s_barrier"]]));

    run("diff --max-regression 5", &[&after, &before]).exits(3);
}

#[test]
fn of_two_earlier_exports_the_one_beside_the_traces_gives_the_code() {
    let Some([before, _]) = optimisation() else { return };
    let summary = &ask("summary", before)["dispatches"][0];
    assert_eq!(summary["with_source"], summary["instructions"]);
}

#[test]
fn a_baseline_of_a_real_kernel_is_small_and_finds_the_same() {
    let Some([before, after]) = optimisation() else { return };
    let folder = tempfile::tempdir().unwrap();
    let baseline = folder.path().join("baseline.json");
    let text = run("summary --json", &[&before]).exits(0).stdout;
    assert!(text.len() < 40 << 10, "{} bytes", text.len());
    fs::write(&baseline, text).unwrap();
    let [stored, whole] = [&baseline, &before].map(|side| {
        let kernel = run("diff --json", &[side, &after]).exits(0).json()["kernels"][0].take();
        let loops = kernel["loops"].as_array().unwrap().iter();
        Vec::from_iter(loops.chain([&kernel]).map(|part| part["instructions"].clone()))
    });
    assert!(stored == whole && whole.iter().all(|changes| changes[100].is_object()));
    let text = run("diff --max-regression 5", &[&baseline, &after]).exits(0).stdout;
    for part in ["1,856 → 1,518", "s_waitcnt vmcnt(0)", "s_barrier"] {
        assert!(text.contains(part), "{text}");
    }
    run("diff --max-regression 5", &[&after, &baseline]).exits(3);
}

#[test]
fn the_guide_shows_real_output() {
    assert_shows_real_output("docs/guide.md", 3);
}

#[test]
fn the_readme_shows_real_output() {
    assert_shows_real_output("README.md", 1);
}

/// Each `text` block of the page is a command and the first lines that it prints.
fn assert_shows_real_output(page: &str, least_commands: usize) {
    let Some([before, after]) = optimisation() else { return };
    let path = repository().join(page);
    let markdown = fs::read_to_string(&path).unwrap();
    let mut blocks: Vec<String> = markdown.split("```").map(String::from).collect();
    let mut commands = 0;
    for block in &mut blocks {
        let Some(session) = block.strip_prefix("text\n$ sqtt ") else { continue };
        let (command, shown) = session.split_once('\n').unwrap();
        let (captures, words): (Vec<_>, Vec<_>) =
            command.split(' ').partition(|word| ["before", "after"].contains(word));
        let captures =
            captures.iter().map(|&name| if name == "before" { &*before } else { &after });
        let text = run(&words.join(" "), &captures.collect::<Vec<_>>()).exits(0).stdout;
        let text = text.replace(before.to_str().unwrap(), "before");
        let lines: String = text.split_inclusive('\n').take(shown.lines().count()).collect();
        *block = format!("text\n$ sqtt {command}\n{lines}");
        commands += 1;
    }
    if blessing() {
        fs::write(&path, blocks.join("```")).unwrap();
    }
    assert!(commands >= least_commands);
    assert!(fs::read_to_string(path).unwrap() == blocks.join("```"), "run with SQTT_BLESS=1");
}

#[test]
fn a_loop_is_found_although_its_header_leaves_no_record() {
    let Some(capture) = real_capture("gfx1100-matmul") else { return };
    // The header is an `s_delay_alu`.
    let loops = &ask("loops", capture.join("expected"))["loops"];
    assert_eq!(columns(loops, "header waves iterations"), json!([[0x17c4, 2, 32]]));
}
