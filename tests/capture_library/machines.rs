//! Machines that lack something, and GPUs that cannot be profiled.

use sqtt::capture::{Agent, CounterProfile, Event, TraceOptions, TraceProfile};

use crate::device::{GFX942, Machine, agent, assert_fails, queue, tell};

#[test]
fn rocr_is_loaded_when_the_program_has_none() {
    Machine { links_rocr: false, ..GFX942 }.run(|| {
        let agents = Agent::all().unwrap();
        let facts = Vec::from_iter(agents.iter().map(|gpu| (gpu.name(), gpu.shader_engines())));
        assert_eq!(facts, [("gfx942", 4)]);
    });
}

#[test]
fn no_rocr() {
    // SAFETY: ROCr's initialisers have no preconditions.
    let loads = |name: &str| unsafe { libloading::Library::new(name) }.is_ok();
    if loads("libhsa-runtime64.so.1") || loads("/opt/rocm/lib/libhsa-runtime64.so.1") {
        return crate::common::skip("this machine has ROCr installed");
    }
    Machine { links_rocr: false, environment: &[("ROCM_PATH", "nowhere")], ..GFX942 }.run(|| {
        assert_fails!(Agent::all(), Unavailable, "nowhere/lib/libhsa-runtime64.so.1");
    });
}

#[test]
fn no_gpu() {
    GFX942.run(|| {
        tell("no-gpu", "");
        assert_fails!(Agent::all(), Unavailable, "no AMD GPU");
    });
}

#[test]
fn no_aqlprofile() {
    Machine { has_aqlprofile: false, ..GFX942 }.run(|| {
        let profile = TraceProfile::new(&queue(), &TraceOptions::default());
        assert_fails!(profile, Unavailable, "libhsa-amd-aqlprofile64.so");
    });
}

#[test]
fn gfx8_is_refused_by_name() {
    Machine { gpu: 80003, ..GFX942 }.run(|| {
        assert_eq!(agent().name(), "gfx803");
        let (queue, words) = (queue(), "gfx803 takes only gfx8's legacy PM4 packets");
        assert_fails!(TraceProfile::new(&queue, &TraceOptions::default()), Unsupported, words);
        let events = [Event::new("SQ", 0, 4).unwrap()];
        assert_fails!(CounterProfile::new(&queue, &events), Unsupported, words);
    });
}

#[test]
fn read_packets_turned_off() {
    Machine { environment: &[("AQLPROFILE_READ_API", "0")], ..GFX942 }.run(|| {
        let profile = CounterProfile::new(&queue(), &[Event::new("SQ", 0, 4).unwrap()]);
        assert_fails!(profile, Unsupported, "AQLPROFILE_READ_API=0");
    });
}
