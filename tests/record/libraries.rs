//! Where the libraries that are loaded into the program stay.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::common::{Run, folders_in};
use crate::doctor::healthy;
use crate::machine::*;

/// The folder of the tool that a recorded program is told to load.
fn folder(machine: &Machine) -> PathBuf {
    let steps = "gemm print=ROCP_TOOL_LIBRARIES";
    let run = machine.record_kernels("--append", steps).exits(0);
    let tool = run.stdout.lines().find_map(|line| line.strip_prefix("ROCP_TOOL_LIBRARIES="));
    Path::new(tool.unwrap()).parent().unwrap().into()
}

fn open_to_all(machine: &Machine, name: &str) {
    fs::create_dir_all(machine.path(name)).unwrap();
    fs::set_permissions(machine.path(name), Permissions::from_mode(0o777)).unwrap();
}

#[test]
fn a_child_may_start_a_runtime_after_the_recording_has_ended() {
    for machine in [Machine::new(), Machine::new().with("HOME", "")] {
        machine.record("", &format!("detach=ended {START} gemm sync touch=survived")).exits(1);
        machine.write("ended", "");
        wait_until(|| machine.path("survived").exists());
    }
}

#[test]
fn a_cache_that_others_could_change_or_that_cannot_be_made_is_not_used() {
    let spoilers: [fn(&Machine); 4] = [
        |machine| open_to_all(machine, ".cache"),
        |machine| open_to_all(machine, ".cache/sqtt"),
        |machine| machine.link(".cache/sqtt", machine.path("opt")),
        |machine| machine.write(".cache", ""),
    ];
    for spoil in spoilers {
        let machine = Machine::new();
        spoil(&machine);
        let folder = folder(&machine);
        assert!(folder.starts_with(machine.path("tmp")) && folder.exists(), "{folder:?}");
    }
}

#[test]
fn without_a_safe_place_they_go_with_the_recording_and_doctor_warns() {
    let machine = healthy();
    Run::of(&mut machine.sqtt("doctor")).exits(0).prints("/.cache/sqtt/");
    for name in [".cache", "tmp"] {
        open_to_all(&machine, name);
    }
    assert!(!folder(&machine).exists());
    Run::of(&mut machine.sqtt("doctor")).exits(0).prints("goes when `sqtt record` ends");
}

#[test]
fn a_damaged_library_is_replaced_and_only_the_last_builds_are_kept() {
    let machine = Machine::new();
    let own = folder(&machine);
    fs::write(own.join("libsqtt_tool.so"), "cut short").unwrap();
    let builds = own.parent().unwrap();
    let others = Vec::from_iter((0..10).map(|day| builds.join(format!("{day:016x}"))));
    let notes = builds.join("notes");
    for (day, folder) in (0..).zip([&own, &notes].into_iter().chain(&others)) {
        fs::create_dir_all(folder).unwrap();
        let used = SystemTime::UNIX_EPOCH + Duration::from_secs(day * 86_400);
        File::open(folder).unwrap().set_modified(used).unwrap();
    }
    assert_eq!(folder(&machine), own);
    let (mut kept, mut expected) = (folders_in(builds), [&others[3..], &[own, notes]].concat());
    kept.sort();
    expected.sort();
    assert_eq!(kept, expected);
}
