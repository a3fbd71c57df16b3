//! Predictions against what real changes to real kernels gained.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde_json::{Value, json};

use super::{assert_refused, notes, number, predict, whatif};
use crate::common::{
    complete_capture, files_under, folders_in, read_json, real_capture, real_captures,
};

/// Versions of a kernel that were traced with the same grid.
const VERSIONS: [&[&str]; 2] = [
    &["gemm32-late-loads", "gemm32-hoisted", "gfx950-triton-before", "gfx950-triton-after"],
    &["gfx950-triton-gemm", "gemm128-pingpong", "gemm128-lds-prefetch"],
];

fn input(name: &str) -> Option<PathBuf> {
    Some(real_capture(name)?.join("input"))
}

/// Saves a capture's instructions without their counts. Also returns the options that settle the
/// two branches by which the later half of a workgroup falls a barrier behind and catches up.
fn bare_code(capture: &Path, path: &Path) -> String {
    let listing =
        files_under(capture).into_iter().find(|file| file.ends_with("code.json")).unwrap();
    let rows = read_json(capture.join(listing))["code"].as_array().unwrap().clone();
    let bare: Vec<Value> =
        rows.iter().map(|row| json!([row[0], 0, 0, "", row[4], row[5], 0, 0])).collect();
    std::fs::write(path, json!({ "code": bare }).to_string()).unwrap();
    let branches =
        rows.iter().filter(|row| row[0].as_str().unwrap().starts_with("s_cbranch_execz"));
    branches
        .zip(["0-3", "4-7"])
        .map(|(row, waves)| format!(" --taken {}={waves}", row[5]))
        .collect()
}

#[test]
fn each_version_of_a_kernel_is_predicted_from_each_other() {
    let Some(_) = real_captures() else { return };
    let (folder, mut pairs) = (tempfile::tempdir().unwrap(), Vec::new());
    for names in VERSIONS {
        let versions = names.iter().map(|&name| {
            let (capture, code) = (input(name).unwrap(), folder.path().join(name));
            let truth = number(&predict(&capture, "--no-tail"), "/wave_time/measured");
            (name, bare_code(&capture, &code), capture, code, truth)
        });
        let versions: Vec<_> = versions.collect();
        for (from, own_branches, capture, ..) in &versions {
            for (to, branches, _, code, truth) in versions.iter().filter(|to| to.0 != *from) {
                let mut options = format!("--with {}", code.display());
                if own_branches.is_empty() && !branches.is_empty() {
                    assert_refused(capture, &options, "does not say which way these branches go");
                    options += branches;
                }
                pairs.push((format!("{from} to {to}"), capture.clone(), options, *truth));
            }
        }
    }
    let compare = |(name, capture, options, truth): &(String, PathBuf, String, f64)| {
        let kernel = predict(capture, options);
        let [low, expected, high] =
            ["low", "expected", "high"].map(|end| number(&kernel, &format!("/wave_time/{end}")));
        assert!(low >= 0.85 * expected && high <= 1.15 * expected, "{name}: {low} to {high}");
        ((expected / truth - 1.0).abs(), (low..=high).contains(truth))
    };
    let mut errors: Vec<(f64, bool)> = pairs.par_iter().map(compare).collect();
    errors.sort_by(|a, b| a.0.total_cmp(&b.0));
    assert_eq!(errors.len(), 18);
    // The aim is 4%, which the model misses by 0.04 points. This keeps it from getting worse.
    assert!(errors[8].0.midpoint(errors[9].0) <= 0.041 && errors[17].0 <= 0.2, "{errors:?}");
    assert!(errors.iter().filter(|error| error.1).count() >= 16, "{errors:?}");
}

#[test]
fn the_ranges_of_edits_hold_their_real_gains() {
    let loads = "0x2220,0x2244,0x22f0,0x2304,0x231c,0x2334";
    for (name, edit, real) in [
        ("gfx950-triton-before", "--remove 0x2230", 0.147),
        ("gemm32-late-loads", &format!("--move {loads} --after 0x217c"), 0.127),
        ("gemm32-hoisted", "--earlier 0x2108-0x2188=1", 0.153),
        ("gemm128-pingpong", "--earlier 0x21a0-0x25f0=1", 0.021),
    ] {
        let Some(capture) = input(name) else { return };
        let kernel = predict(capture, edit);
        let [low, high] = ["/gain/low", "/gain/high"].map(|end| number(&kernel, end));
        assert!((low..high).contains(&real) && high - low < 0.2, "{name}: {low} to {high}");
    }
}

#[test]
fn the_first_finding_on_late_loads_holds_the_real_gain_and_its_command_repeats_it() {
    let Some(capture) = input("gemm32-late-loads") else { return };
    let explained = crate::first("explain", &capture);
    let findings = explained["kernels"][0]["findings"].as_array().unwrap();
    let finding = findings.iter().find(|finding| finding["cause"] != "tail").unwrap();
    assert!(
        (number(finding, "/gain/low")..number(finding, "/gain/high")).contains(&0.127),
        "{finding}"
    );
    let words = finding["whatif"].as_array().unwrap().iter().map(|word| word.as_str().unwrap());
    assert_eq!(predict(&capture, &words.collect::<Vec<_>>().join(" "))["gain"], finding["gain"]);
}

#[test]
fn deleting_a_line_of_the_plain_listing_is_like_removing_the_instruction() {
    let Some(capture) = input("gfx950-triton-before") else { return };
    let listing = crate::run("annotate --plain", &[&capture]).exits(0).stdout;
    let kept: Vec<&str> = listing.lines().filter(|line| !line.contains("// 0x2230")).collect();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, kept.join("\n")).unwrap();
    let edits = [&format!("--with {}", file.path().display()), "--remove 0x2230"];
    let [edited, removed] = edits.map(|edit| predict(&capture, edit));
    for end in ["/gain/low", "/gain/expected", "/gain/high"] {
        assert!((number(&edited, end) - number(&removed, end)).abs() < 0.01, "{end}");
    }
    assert!(number(&removed, "/gain/expected") > 0.05 && notes(&edited).contains("loads into LDS"));
}

#[test]
fn wider_tiles_need_their_grid_and_are_then_predicted() {
    let Some((capture, wide)) = input("gfx950-triton-before").zip(input("gemm32-wide")) else {
        return;
    };
    let file = tempfile::NamedTempFile::new().unwrap();
    bare_code(&wide, file.path());
    let with = format!("--with {}", file.path().display());
    assert_refused(&capture, &with, "`--grid 52` does the same matrix work");
    let kernel = predict(&capture, &format!("{with} --grid 52"));
    let real = number(&predict(&wide, "--no-tail"), "/elapsed/measured");
    assert!((number(&kernel, "/elapsed/expected") / real - 1.0).abs() < 0.09, "{kernel}");
}

#[test]
fn more_workgroups_are_told_what_they_need() {
    let Some(capture) = input("gfx950-triton-before") else { return };
    let needs = notes(&predict(capture, "--workgroups-per-cu 2"));
    assert!(
        needs.contains("room for 1 workgroup; this many need at most 81,920 bytes of LDS"),
        "{needs}"
    );
}

/// How many of the kernels that have code the model reproduces, and the captures of the others.
fn fitted(captures: Vec<PathBuf>) -> (usize, Vec<PathBuf>) {
    let of_capture = |capture: &PathBuf| {
        // Any edit will do, and this one needs no further simulation.
        let run = whatif(capture, "--json --no-tail");
        let answer = if run.status == Some(0) { run.json() } else { json!({ "dispatches": [] }) };
        let kernels = answer["dispatches"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|d| d["kernels"].as_array().unwrap());
        let is_fitted = |kernel: &Value| {
            let is_close =
                number(kernel, "/fit").abs() <= 0.05 && number(kernel, "/class_fit") <= 0.1;
            assert_eq!(is_close, kernel["wave_time"].is_object(), "{kernel}");
            (capture.clone(), is_close)
        };
        kernels.filter(|kernel| kernel["fit"].is_number()).map(is_fitted).collect::<Vec<_>>()
    };
    let (close, others): (Vec<_>, Vec<_>) =
        captures.par_iter().flat_map(of_capture).partition(|kernel| kernel.1);
    (close.len(), others.into_iter().map(|kernel| kernel.0).collect())
}

#[test]
fn nine_in_ten_real_kernels_are_reproduced() {
    let Some(captures) = real_captures() else { return };
    let folders =
        [captures.with_file_name("studies"), captures].map(|folder| folders_in(&folder)).concat();
    let (close, others) = fitted(folders.iter().map(|folder| folder.join("input")).collect());
    assert!(close >= 8 && close >= 9 * others.len(), "{close} fit, and not {others:?}");
}

#[test]
fn nine_in_ten_real_kernels_are_reproduced_with_all_their_code() {
    let Some(captures) = complete_capture("") else { return };
    let (close, others) = fitted(folders_in(&captures));
    assert!(close >= 34 && close >= 9 * others.len(), "{close} fit, and not {others:?}");
}
