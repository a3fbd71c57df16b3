//! Each test runs a suite of `browser/` in one headless browser, which it starts once.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use crate::common::{Run, fixture, lacks, real_capture, repository};

/// What the suites call a browser, and the names of its program.
type Browser = (&'static str, &'static [&'static str]);

const CHROMIUM: Browser = ("CHROMIUM", &["chromium", "chromium-browser", "google-chrome"]);
const FIREFOX: Browser = ("FIREFOX", &["firefox-esr", "firefox"]);

fn on_path(names: &[&str]) -> Option<PathBuf> {
    let path = env::var_os("PATH")?;
    let places = |name| env::split_paths(&path).map(move |folder| folder.join(name));
    names.iter().flat_map(places).find(|program| program.is_file())
}

/// `captures` is the folder that holds those which the suite names.
#[track_caller]
fn browse((variable, programs): Browser, suite: &str, captures: PathBuf) {
    let here = repository().join("tests/report");
    let Some(node) = on_path(&["node"]) else { return lacks("Node.js is not installed") };
    let Some(browser) = on_path(programs) else {
        return lacks(&format!("{} is not installed", programs[0]));
    };
    if !here.join("node_modules/puppeteer-core").is_dir() {
        return lacks("puppeteer-core is not installed; run `npm ci` in tests/report");
    }
    let (folder, mut command) = (TempDir::new().unwrap(), Command::new(node));
    command.arg("--test-reporter=spec").arg(here.join(format!("browser/{suite}.js"))).arg(captures);
    command.env_remove(CHROMIUM.0).env_remove(FIREFOX.0).env(variable, browser);
    let run = Run::of(command.env("SQTT", env!("CARGO_BIN_EXE_sqtt")).current_dir(&folder));
    assert!(run.status == Some(0), "{}{}", run.stdout, run.stderr);
}

fn browse_real_captures(browser: Browser) {
    let Some(capture) = real_capture("gfx950-triton-before") else { return };
    browse(browser, "real_captures", capture.parent().unwrap().into());
}

#[test]
fn the_fixtures_in_chromium() {
    browse(CHROMIUM, "fixtures", fixture(""));
}

#[test]
fn the_fixtures_in_firefox() {
    browse(FIREFOX, "fixtures", fixture(""));
}

#[test]
fn real_captures_in_chromium() {
    browse_real_captures(CHROMIUM);
}

#[test]
fn real_captures_in_firefox() {
    browse_real_captures(FIREFOX);
}
