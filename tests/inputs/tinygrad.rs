//! tinygrad's `profile.pkl`.

use serde_json::json;
use sqtt::Family;

use crate::builders::code::{ENTRY, Kernel};
use crate::builders::pickle::{self, Value, bytes, device, event, number, profile, program, text};
use crate::builders::trace::Tracer;
use crate::builders::{BASE, reduce, rocprof_capture, saxpy};
use crate::scratch::{Reading, Scratch, assert_fails};

fn waves(kernel: Kernel, entry: u64) -> Vec<u8> {
    Tracer::new(kernel.family).launch(entry, kernel, 2).finish()
}

/// A program with tag 1, and one launch of it on two engines.
pub fn events(kernel: Kernel) -> Vec<Value> {
    let trace = |engine| pickle::trace("AMD", 1, 1, engine, &waves(kernel, BASE + ENTRY));
    let program = program("AMD", kernel.name, &kernel.code_object(), BASE, 1);
    vec![program, trace(0), trace(1), device("AMD", kernel)]
}

#[test]
fn a_profile_gives_what_its_traces_give_as_files() {
    for family in [Family::Gfx9, Family::Gfx11, Family::Gfx12] {
        let reading = Reading::of_bytes(&profile(&events(saxpy(family)))).whole();
        assert_eq!(reading.kernels, ["saxpy"]);
        // On gfx9, engine 1 would seem to trace CU 16.
        assert_eq!(reading.on_engine(1).len(), 2);
        let texts = |reading: &Reading| -> Vec<_> {
            reading.waves.iter().flat_map(|wave| &wave.executions).map(|e| e.1.clone()).collect()
        };
        assert_eq!(texts(&reading), texts(&Reading::of_files(&rocprof_capture(saxpy(family)))));
    }
}

#[test]
fn a_profile_is_found_in_a_folder_under_the_name_that_tinygrad_gives_it() {
    let scratch = Scratch::new();
    scratch.write("in/profile.pkl.me", profile(&events(saxpy(Family::Gfx11))));
    scratch.write("in/weights.pkl", profile(&[text("something else")]));
    assert_eq!(Reading::of(scratch.path("in")).whole().waves.len(), 4);
}

#[test]
fn hand_assembled_kernels_are_placed_after_their_data_and_named_without_colours() {
    let kernel = saxpy(Family::Gfx12);
    for has_magic in [true, false] {
        let lib = kernel.minimal_object(has_magic);
        let reading = Reading::of_bytes(&profile(&[
            program("AMD", "r_\x1b[34m4\x1b[0m", &lib, BASE, 1),
            pickle::trace("AMD", 1, 1, 0, &waves(kernel, BASE + 0x200)),
            device("AMD", kernel),
        ]));
        assert_eq!(reading.whole().kernels, ["r_4"]);
    }
}

#[test]
fn programs_that_reuse_an_address_keep_their_own_code() {
    let (first, second) = (saxpy(Family::Gfx11), reduce(Family::Gfx11));
    let mut events = events(first);
    events.push(program("AMD", second.name, &second.code_object(), BASE, 2));
    events.push(pickle::trace("AMD", 2, 2, 0, &waves(second, BASE + ENTRY)));
    assert_eq!(Reading::of_bytes(&profile(&events)).whole().kernels, ["saxpy", "reduce"]);
}

#[test]
fn each_gpu_is_an_agent_and_other_devices_are_passed_over() {
    let other = reduce(Family::Gfx12);
    let mut events = events(saxpy(Family::Gfx11));
    events.extend([
        program("AMD:1", other.name, &other.code_object(), BASE, 1),
        program("CPU", "host", b"not for a GPU", BASE, 1),
        pickle::trace("AMD:1", 1, 1, 0, &waves(other, BASE + ENTRY)),
        device("AMD:SDMA:0", other),
        device("AMD:1", other),
    ]);
    let scratch = Scratch::new();
    Reading::of(scratch.write("profile.pkl", profile(&events))).whole();
    let rows = scratch.list("profile.pkl");
    let row = |index: usize| json!(["agent", "gpu", "kernels"].map(|key| &rows[index][key]));
    assert_eq!(row(0), json!([0, "gfx1100", ["saxpy"]]));
    assert_eq!(row(1), json!([1, "gfx1201", ["reduce"]]));
}

#[test]
fn old_profiles_without_launch_numbers_are_split_where_an_engine_comes_again() {
    let kernel = saxpy(Family::Gfx11);
    let blob = bytes(&waves(kernel, BASE + ENTRY));
    let trace =
        |se| event("ProfileSQTTEvent", "AMD", &[("se", number(se)), ("blob", blob.clone())]);
    let program = program("AMD", kernel.name, &kernel.code_object(), BASE, 1);
    let reading = Reading::of_bytes(&profile(&[program, trace(0), trace(1), trace(0), trace(1)]));
    assert_eq!(reading.whole().kernels, ["saxpy", "saxpy"]);
}

#[test]
fn nothing_in_a_pickle_is_run() {
    let scratch = Scratch::new();
    let mut events = events(saxpy(Family::Gfx11));
    events.insert(0, pickle::call("os", "mkdir", "ran"));
    scratch.write("profile.pkl", profile(&events));
    assert_eq!(scratch.export("profile.pkl --strict")["dispatches"][0]["waves"], 4);
    assert!(!scratch.path("ran").exists());
}

#[test]
fn a_cut_profile_keeps_the_events_before_the_cut() {
    let events = events(saxpy(Family::Gfx11));
    let cut = profile(&events[..2]).len() + 20;
    let reading = Reading::of_bytes(&profile(&events)[..cut]);
    assert_eq!((reading.waves.len(), reading.problems()), (2, vec!["unreadable-file"]));
    let offset = reading.says("unreadable-file", "cut short").offset.unwrap() as usize;
    assert!((cut - 20..=cut).contains(&offset));
}

#[test]
fn a_profile_without_traces_says_how_to_get_them() {
    let scratch = Scratch::new();
    scratch.write("profile.pkl", profile(&[device("AMD", saxpy(Family::Gfx11))]));
    assert_fails(scratch.run("list profile.pkl"), "SQTT=1");
}
