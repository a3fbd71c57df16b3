//! `explain` on kernels whose story is known, and what leads to it.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use sqtt::analysis::explain::CAUSES;
use sqtt::document::Document;
use tempfile::TempDir;

use crate::common::{blessing, complete_capture, files_under, fixture, real_capture, repository};
use crate::{ask, exported, first, run};

/// A capture's traces, and the option that names its listing if that lies apart from them.
pub fn study(name: &str) -> Option<(PathBuf, String)> {
    let folder = real_capture(name)?;
    let listings =
        [folder.join("input"), folder.join("expected")].into_iter().flat_map(walkdir::WalkDir::new);
    let listing = listings.flatten().find(|entry| entry.file_name() == "code.json")?;
    Some((folder.join("input"), format!("--code {}", listing.path().display())))
}

/// A copy of a capture's traces alone.
pub fn without_code(input: &Path) -> TempDir {
    let copy = TempDir::new().unwrap();
    for name in files_under(input).iter().filter(|name| name.ends_with(".att")) {
        fs::copy(input.join(name), copy.path().join(name)).unwrap();
    }
    copy
}

fn explained(name: &str) -> Option<Value> {
    let (input, code) = study(name)?;
    Some(first(&format!("explain {code}"), input)["kernels"][0].take())
}

/// The findings apart from the tail, best first.
fn findings(kernel: &Value) -> Vec<&Value> {
    kernel["findings"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|finding| finding["cause"] != "tail")
        .collect()
}

fn causes(kernel: &Value) -> Vec<&str> {
    findings(kernel).iter().map(|finding| finding["cause"].as_str().unwrap()).collect()
}

#[test]
fn the_first_finding_is_the_authors_own_diagnosis() {
    for (name, cause) in [
        ("gemm32-late-loads", "late-loads"),
        ("gemm32-hoisted", "too-little-in-flight"),
        ("gfx950-triton-before", "strict-wait"),
    ] {
        let Some(kernel) = explained(name) else { return };
        assert_eq!(
            (causes(&kernel)[0], &kernel["bound"]),
            (cause, &json!("memory-latency")),
            "{name}"
        );
        let first = findings(&kernel)[0];
        let [low, expected, high] =
            ["low", "expected", "high"].map(|key| first["gain"][key].as_f64().unwrap());
        assert!(low <= expected && expected <= high && expected > 0.05, "{first}");
        assert!(first["remedy"].as_str().unwrap().contains("In Triton"));
    }
}

#[test]
fn the_needless_wait_is_named_and_then_gone() {
    let Some((before, after)) =
        explained("gfx950-triton-before").zip(explained("gfx950-triton-after"))
    else {
        return;
    };
    assert_eq!(findings(&before)[0]["addresses"][0], 0x2230);
    assert!(!causes(&after).contains(&"strict-wait"));
    assert!(
        before["findings"].as_array().unwrap().iter().any(|finding| finding["cause"] == "tail")
    );
}

#[test]
fn waves_in_phase_are_named_and_then_gone_with_no_false_lead_to_lds() {
    let Some((before, after)) = explained("gfx950-triton-gemm").zip(explained("gemm128-pingpong"))
    else {
        return;
    };
    assert!(causes(&before).iter().take(2).any(|&cause| cause == "waves-in-phase"), "{before:#}");
    assert!(!causes(&after).contains(&"waves-in-phase"));
    for finding in findings(&after) {
        let texts = finding["instructions"]
            .as_array()
            .unwrap()
            .iter()
            .map(|site| site["text"].as_str().unwrap());
        let is_lds =
            texts.into_iter().any(|text| text.starts_with("ds_") || text.contains("lgkmcnt"));
        assert!(!is_lds || finding["gain"]["expected"].as_f64().unwrap() <= 0.05, "{finding:#}");
    }
}

#[test]
fn spills_are_named_and_a_kernel_at_its_floor_is_left_alone() {
    let Some(spilling) = complete_capture("kittens-spills") else { return };
    let Some(at_floor) = complete_capture("kittens-matrix-bound") else { return };
    assert!(
        causes(&first("explain", spilling)["kernels"][0])
            .iter()
            .take(2)
            .any(|&cause| cause == "spills")
    );
    let kernel = &first("explain", &at_floor)["kernels"][0];
    assert_eq!((&kernel["bound"], causes(kernel)), (&json!("matrix"), vec![]));
    assert!(run("explain", &[&at_floor]).stdout.contains("At its matrix floor; little to gain"));
}

#[test]
fn a_full_valu_bounds_its_kernel_whatever_the_waves_stall_on() {
    let Some(kernel) = explained("gfx950-pytorch") else { return };
    assert_eq!((&kernel["bound"], &kernel["is_at_floor"]), (&json!("valu"), &json!(true)));
}

#[test]
fn rdna_kernels_are_explained_too() {
    for name in ["gfx1100-matmul", "gfx1201-matmul"] {
        let Some(kernel) = explained(name) else { return };
        assert_eq!(causes(&kernel), ["too-little-in-flight"], "{name}");
    }
}

#[test]
fn a_findings_command_repeats_its_gain() {
    let Some((input, code)) = study("gfx950-triton-before") else { return };
    let kernel = first(&format!("explain {code}"), &input)["kernels"][0].take();
    for finding in kernel["findings"].as_array().unwrap() {
        let words = Vec::from_iter(
            finding["whatif"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()),
        );
        let elapsed =
            &first(&format!("whatif {code} {}", words.join(" ")), &input)["kernels"][0]["elapsed"];
        let gain =
            1.0 - elapsed["expected"].as_f64().unwrap() / elapsed["measured"].as_f64().unwrap();
        assert!((gain - finding["gain"]["expected"].as_f64().unwrap()).abs() < 1e-6, "{finding}");
    }
}

#[test]
fn an_export_has_the_findings_of_its_raw_trace() {
    let Some(folder) = real_capture("gemm32-late-loads") else { return };
    let raw = folder.join("input");
    let [of_raw, of_export] =
        [&*raw, exported(&raw).path()].map(|path| first("explain", path)["kernels"][0].take());
    assert_eq!((causes(&of_export), &of_export["bound"]), (causes(&of_raw), &of_raw["bound"]));
    assert_eq!(findings(&of_export)[0]["addresses"], findings(&of_raw)[0]["addresses"]);
}

#[test]
fn without_code_timing_alone_gives_the_tail_and_says_what_is_missing() {
    let Some(folder) = real_capture("gfx950-triton-before") else { return };
    let kernel = &first("explain", without_code(&folder.join("input")))["kernels"][0];
    assert_eq!(
        (&kernel["bound"], &kernel["findings"][0]["cause"]),
        (&json!("waits"), &json!("tail"))
    );
    assert!(kernel["findings"][0]["gain"].is_null());
    assert!(kernel["notes"][0].as_str().unwrap().contains("--code"));
}

#[test]
fn the_summary_leads_with_the_findings_and_diff_says_which_went() {
    let Some(((before, code), (after, _))) =
        study("gfx950-triton-before").zip(study("gfx950-triton-after"))
    else {
        return;
    };
    let text = run(&format!("summary {code}"), &[&before]).stdout;
    let costs = text.split("Largest costs").nth(1).unwrap();
    assert!(
        costs.contains("[strict-wait]")
            && costs.contains("0x2230")
            && costs.contains("sqtt explain"),
        "{costs}"
    );

    // Each side needs its own listing, so the first goes through a baseline.
    let folder = TempDir::new().unwrap();
    let baseline = folder.path().join("baseline.json");
    fs::write(&baseline, ask(&format!("summary {code}"), &before).to_string()).unwrap();
    let words = format!("diff --json {}", study("gfx950-triton-after").unwrap().1);
    let changes = &run(&words, &[&baseline, &after]).json()["kernels"][0]["changes"];
    assert_eq!(changes["findings_gone"][0]["cause"], "strict-wait");
    assert_eq!(changes["findings_new"][0]["cause"], "memory-saturated");
    assert_eq!(changes["bytes"], json!([]));
}

#[test]
fn diff_shows_changes_of_resources_instructions_bytes_and_floors() {
    let Some((before, after)) = real_capture("gemm32-late-loads").zip(real_capture("gemm32-wide"))
    else {
        return;
    };
    let changes = &run("diff --json", &[&before.join("input"), &after.join("input")]).json()["kernels"]
        [0]["changes"];
    let figure = |kind: &str, name: &str| {
        let figure =
            changes[kind].as_array().unwrap().iter().find(|figure| figure["name"] == name).unwrap();
        ["before", "after"].map(|side| figure[side].as_f64().unwrap().round())
    };
    assert_eq!(figure("instructions", "matrix"), [8.0, 16.0]);
    assert_eq!(figure("floors", "matrix unit"), [128.0, 256.0]);
    assert_eq!(figure("bytes", "loaded"), [6144.0, 10240.0]);
    assert!(figure("resources", "VGPRs")[1] > 120.0);
}

#[test]
fn answers_do_not_depend_on_the_threads() {
    let Some((input, code)) = study("gfx950-triton-gemm") else { return };
    let [one, four] = [1, 4].map(|jobs| ask(&format!("explain {code} --jobs {jobs}"), &input));
    assert_eq!(one, four);
    let kernel = &one["dispatches"][0]["kernels"][0];
    assert!(kernel["sampled_waves"].as_u64() < kernel["waves"].as_u64());
}

#[test]
fn a_causes_text_needs_no_capture() {
    assert!(run("explain --cause spills", &[]).exits(0).stdout.contains("__launch_bounds__"));
    assert!(run("explain --cause nothing", &[]).exits(2).stderr.contains("strict-wait"));
    assert_eq!(run("explain --cause tail --json", &[]).exits(0).json()["id"], "tail");
    run("explain", &[]).exits(2);
    for gpu in ["gfx942", "gfx1100"] {
        assert!(run("explain", &[&fixture(gpu)]).exits(0).stdout.contains("Bound"));
    }
}

#[test]
fn the_reference_page_has_each_causes_text() {
    const MARK: &str =
        "<!-- The rest is generated from the causes' files: SQTT_BLESS=1 cargo test. -->\n\n";
    let path = repository().join("docs/reference/causes.md");
    let page = fs::read_to_string(&path).unwrap();
    let mut document = Document::default();
    CAUSES.iter().for_each(|cause| cause.describe(&mut document));
    let expected = format!("{}{MARK}{}", page.split(MARK).next().unwrap(), document.to_markdown());
    if blessing() {
        fs::write(&path, &expected).unwrap();
    } else {
        assert!(page == expected, "{} is out of date", path.display());
    }
}

#[test]
fn a_needless_wait_is_found_in_unrolled_code() {
    let Some(kernel) = explained("gfx950-counters") else { return };
    assert_eq!(
        (causes(&kernel)[0], &findings(&kernel)[0]["addresses"][0]),
        ("strict-wait", &json!(0x19dc))
    );
}
