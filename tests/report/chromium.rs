//! Each test runs a script of `browser/`, which drives headless Chromium.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

use crate::common::{Run, files_under, fixture, lacks, real_capture, repository, sqtt};

const FIXTURES: [&str; 5] = ["gfx942", "gfx1030", "gfx1100", "gfx1201", "gfx1250"];

fn on_path(names: &[&str]) -> Option<PathBuf> {
    let path = env::var_os("PATH")?;
    let places = |name| env::split_paths(&path).map(move |folder| folder.join(name));
    names.iter().flat_map(places).find(|program| program.is_file())
}

#[track_caller]
fn browse(script: &str, args: &[impl AsRef<OsStr>]) {
    let here = repository().join("tests/report");
    let Some(node) = on_path(&["node"]) else { return lacks("Node.js is not installed") };
    let Some(chromium) = on_path(&["chromium", "chromium-browser", "google-chrome"]) else {
        return lacks("Chromium is not installed");
    };
    if !here.join("node_modules/playwright-core").is_dir() {
        return lacks("playwright-core is not installed; run `npm ci` in tests/report");
    }
    let (folder, mut command) = (TempDir::new().unwrap(), Command::new(node));
    command.arg(here.join(format!("browser/{script}.js"))).args(args).current_dir(&folder);
    Run::of(command.env("SQTT", env!("CARGO_BIN_EXE_sqtt")).env("CHROMIUM", chromium)).exits(0);
}

/// The `--source-map` that finds the fixtures' source in `folder`.
fn sources_in(folder: &Path) -> PathBuf {
    format!("./fixtures={}", folder.display()).into()
}

fn real(names: &[&str]) -> Option<Vec<PathBuf>> {
    names.iter().map(|name| real_capture(name)).collect()
}

#[test]
fn every_family_shows_the_numbers_of_the_commands() {
    browse("numbers", &FIXTURES.map(fixture));
}

#[test]
fn a_real_capture_shows_the_numbers_of_the_commands() {
    let Some(captures) = real(&["gfx950-triton-gemm"]) else { return };
    browse("numbers", &captures);
}

#[test]
fn the_views_zoom_and_share_a_selection_that_the_address_keeps() {
    // Dispatch 1 has only one of the engines of dispatch 2.
    let (capture, from) = (TempDir::new().unwrap(), fixture("gfx942"));
    for name in files_under(&from) {
        let copy = |to: &str| fs::copy(from.join(&name), capture.path().join(to)).unwrap();
        copy(&name.replace("_1.att", "_2.att"));
        if name.ends_with("engine_0_1.att") {
            copy(&name);
        }
    }
    browse("navigation", &[capture.path(), &sources_in(&fixture(""))]);
}

#[test]
fn a_capture_without_code_or_with_a_cut_trace_opens() {
    let trace = fs::read(fixture("gfx1100/demo_1_shader_engine_0_1.att")).unwrap();
    let folder = TempDir::new().unwrap();
    let write = |length: usize| {
        let path = folder.path().join(format!("{length}_1_shader_engine_0_1.att"));
        fs::write(&path, &trace[..length]).unwrap();
        path
    };
    browse("opens", &[trace.len(), trace.len() / 4].map(write));
}

#[test]
fn an_export_opens_as_a_capture_does() {
    let folder = TempDir::new().unwrap();
    sqtt(&[&"export", &fixture("gfx1201"), &"-o", &folder.path()]).exits(0);
    browse("opens", &[folder.path()]);
}

#[test]
fn real_captures_open() {
    let names = ["gfx950-counters", "gfx1100-empty", "gfx1200-gemm", "gfx9-v2-attention"];
    let Some(captures) = real(&names) else { return };
    browse("opens", &captures);
}

#[cfg(unix)]
#[test]
fn markup_in_names_and_sources_stays_text() {
    let (folder, from) = (TempDir::new().unwrap(), fixture("gfx942"));
    let capture = folder.path().join("<marquee>");
    fs::create_dir(&capture).unwrap();
    for name in files_under(&from) {
        let mut bytes = fs::read(from.join(&name)).unwrap();
        // The kernel, its source file and a marker, each with a name of the same length.
        for (old, new) in [("gemm", "<hr>"), ("stage tiles", "<img src=x>")] {
            while let Some(at) = bytes.windows(old.len()).position(|w| w == old.as_bytes()) {
                bytes[at..at + old.len()].copy_from_slice(new.as_bytes());
            }
        }
        fs::write(capture.join(name), bytes).unwrap();
    }
    let line = "</script><img src=x onerror=\"throw 1\"><!--\n";
    fs::write(folder.path().join("<hr>.c"), line.repeat(100)).unwrap();
    browse("hostile", &[capture, sources_in(folder.path())]);
}

#[test]
fn totals_cover_the_waves_whose_detail_is_left_out() {
    browse("totals", &[fixture("gfx942")]);
}

#[test]
fn the_colours_stay_apart_for_colour_blind_readers() {
    browse("colours", &[fixture("gfx942")]);
}

#[test]
fn a_diff_shows_both_sides() {
    browse("diff", &["gfx1100", "gfx1201"].map(fixture));
}

#[test]
fn a_diff_of_real_captures_shows_both_sides() {
    let Some(captures) = real(&["gfx950-triton-before", "gfx950-triton-after"]) else { return };
    browse("diff", &captures);
}

#[test]
fn only_the_pages_own_scripts_and_styles_apply() {
    browse("policy", &["gfx1100", "gfx1201"].map(fixture));
}
