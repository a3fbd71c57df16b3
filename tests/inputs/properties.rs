//! Seeded properties of every container: round trips, a cut at every byte, and flipped bytes.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use sqtt::{Family, OpenOptions, RawBuffer, Severity};

use crate::builders::archive::{gzip, tar, zip};
use crate::builders::code::{ENTRY, Kernel};
use crate::builders::mesa::{Area, buffer};
use crate::builders::rgp::{Frame, Pipeline, compressed, rdf};
use crate::builders::trace::Tracer;
use crate::builders::{BASE, att, out, pickle, results, rocprof_capture, saxpy};
use crate::common::{fixture, repository};
use crate::scratch::{Files, Reading, Scratch, files_in};

const FAMILIES: &[Family] = &[Family::Gfx9, Family::Gfx11, Family::Gfx12];

fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(4);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

/// One file of each kind, with its fuzz target and its name in a capture of process 7.
fn samples(family: Family) -> Vec<(&'static str, String, Vec<u8>)> {
    let (kernel, frame) = (saxpy(family), crate::rgp::frame(family));
    let files = rocprof_capture(kernel);
    let whole = |target, bytes| (target, "capture".to_owned(), bytes);
    vec![
        whole("pickle", pickle::profile(&crate::tinygrad::events(kernel))),
        whole("rgp", frame.classic()),
        whole("rgp", rdf(frame.chunks())),
        whole("rgp", rdf(frame.chunks().into_iter().map(compressed).collect())),
        whole("packing", tar(&files)),
        whole("packing", gzip(&tar(&files))),
        whole("packing", zip(&files)),
        ("trace", att(0, 1), files[&att(0, 1)].clone()),
        ("code", out(1), kernel.code_object()),
        ("companion", "7_results.json".into(), results::json(kernel).into()),
        ("companion", "7_results.db".into(), results::database(kernel, "")),
        ("companion", "7_kernel_trace.csv".into(), results::kernel_trace(kernel).into()),
        ("companion", "7_kernel.txt".into(), results::kernel_text(kernel).into()),
    ]
}

/// Reads a container by itself, and any other file as a part of a whole capture.
fn reader(family: Family, name: &str) -> impl Fn(&[u8]) -> Reading {
    let scratch = Scratch::holding(&rocprof_capture(saxpy(family)));
    move |bytes| {
        let path = scratch.write(format!("in/{name}"), bytes);
        Reading::of(if name == "capture" { path } else { scratch.path("in") })
    }
}

#[test]
fn a_trace_cut_at_any_byte_gives_the_front_of_its_waves() {
    for &family in FAMILIES {
        let (name, trace) = (att(0, 1), &rocprof_capture(saxpy(family))[&att(0, 1)]);
        let read = reader(family, &name);
        let whole = read(trace).whole();
        for length in 0..trace.len() {
            let cut = read(&trace[..length]);
            assert_eq!(cut.on_engine(1), whole.on_engine(1));
            assert!(cut.on_engine(0).len() <= 2);
            for (wave, original) in cut.on_engine(0).iter().zip(whole.on_engine(0)) {
                // The cut can come between the tokens of the last instruction.
                let front = &wave.executions[..wave.executions.len().saturating_sub(1)];
                assert!(original.executions.starts_with(front), "{family} {length}");
                let is_reported = cut.problems().contains(&"unfinished-waves");
                assert!(*wave == original || !wave.is_finished && is_reported, "{family} {length}");
            }
        }
    }
}

#[test]
fn a_container_cut_at_any_byte_is_never_taken_for_whole() {
    let family = Family::Gfx11;
    for (_, name, bytes) in samples(family).iter().filter(|sample| sample.1 == "capture") {
        let read = reader(family, name);
        let whole = read(bytes).whole();
        for length in 0..bytes.len() {
            let cut = read(&bytes[..length]);
            let is_reported = cut.diagnostics.iter().any(|d| d.severity == Severity::Loss);
            // A classic `.rgp` file has no end mark, so a cut between two chunks cannot be seen.
            let is_between_engines =
                bytes.starts_with(b"B00P") && bytes[length..].starts_with(&[1, 1]);
            let is_refused = cut.waves.is_empty() && !cut.problems().is_empty();
            assert!(
                is_reported || is_refused || is_between_engines || cut.waves == whole.waves,
                "{:?} at {length}",
                &bytes[..4]
            );
            assert!(cut.waves.len() <= whole.waves.len());
        }
    }
}

/// The same traces in every container that can hold them with their code.
fn containers(kernel: Kernel, traces: &[Vec<u8>]) -> [Vec<u8>; 5] {
    let numbered = || (0..).zip(traces.iter().cloned());
    let mut files: Files = numbered().map(|(engine, trace)| (att(engine, 1), trace)).collect();
    files.insert(out(1), kernel.code_object());
    let program = pickle::program("AMD", kernel.name, &kernel.code_object(), BASE, 1);
    let events = numbered().map(|(engine, trace)| pickle::trace("AMD", 1, 1, engine as u8, &trace));
    let pipeline = Pipeline { kernel, name: "", api_hash: 1, address: BASE + ENTRY };
    let frame = Frame { pipelines: vec![pipeline], traces: numbered().collect() };
    let profile = pickle::profile(&Vec::from_iter([program].into_iter().chain(events)));
    [zip(&files), gzip(&tar(&files)), profile, frame.classic(), rdf(frame.chunks())]
}

fn flipped(bytes: &[u8], flips: &[(Index, u8)]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    flips.iter().for_each(|(place, mask)| *place.get_mut(&mut bytes) ^= mask);
    bytes
}

fn flips() -> impl Strategy<Value = Vec<(Index, u8)>> {
    prop::collection::vec((any::<Index>(), 1..=255_u8), 1..4)
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn every_container_gives_back_the_waves_that_were_put_in(
        family in select(FAMILIES),
        body in prop::collection::vec(select(&['v', 's'][..]), 1..40),
        waves in prop::collection::vec(1..6_usize, 1..5),
    ) {
        let kernel = Kernel { family, name: "k", body: String::from_iter(&body).leak() };
        // Two engines with the same bytes are a loss.
        let trace = |(&waves, engine): (&usize, u64)| {
            let tracer = Tracer::new(family).launch(BASE + ENTRY, kernel, waves);
            tracer.program(BASE + ENTRY + 256 * engine).finish()
        };
        let traces: Vec<_> = waves.iter().zip(0..).map(trace).collect();
        let readings = containers(kernel, &traces).map(|file| Reading::of_bytes(&file).whole());
        prop_assert_eq!(readings[0].waves.len(), waves.iter().sum::<usize>());
        for wave in &readings[0].waves {
            let initials = wave.executions.iter().flat_map(|e| e.1.as_deref()?.chars().next());
            prop_assert!(Vec::from_iter(initials).starts_with(&body));
        }
        prop_assert!(readings.iter().all(|reading| reading.waves == readings[0].waves));
    }

    #[test]
    fn flipped_bytes_in_one_engine_do_not_reach_the_other(
        gpu in select(&["gfx942", "gfx1030", "gfx1100", "gfx1201", "gfx1250"][..]),
        flips in flips(),
    ) {
        let (mut files, name) = (files_in(fixture(gpu)), "demo_1_shader_engine_1_1.att");
        files.insert(name.into(), flipped(&files[name], &flips));
        let scratch = Scratch::holding(&files);
        let (damaged, whole) = (Reading::of(scratch.path("in")), Reading::of(fixture(gpu)));
        prop_assert!(damaged.on_engine(0) == whole.on_engine(0));
        scratch.export("in");
    }
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn flipped_bytes_cause_no_panic_and_no_silent_emptiness(
        family in select(FAMILIES),
        flips in flips(),
    ) {
        for (target, name, bytes) in samples(family) {
            let reading = reader(family, &name)(&flipped(&bytes, &flips));
            prop_assert!(!reading.waves.is_empty() || !reading.problems().is_empty(), "{target}");
            // Markers place the code here, so a file that only describes the trace cannot harm it.
            prop_assert!(target != "companion" || reading.waves.len() == 4);
        }
    }

    #[test]
    fn any_info_records_stay_within_a_mesa_buffer(
        family in select(FAMILIES),
        write_pointer in prop_oneof![0..200_u32, any::<u32>()],
        counter: u32,
    ) {
        let whole = Area::complete(&rocprof_capture(saxpy(family))[&att(0, 1)]);
        let odd = Area { write_pointer, counter, ..whole.clone() };
        let (mut options, mut geometry) = (OpenOptions::default(), RawBuffer::new(2));
        geometry.target_cu = 0;
        (options.gpu, options.raw_buffer) = (saxpy(family).gpu().0.parse().ok(), Some(geometry));
        let scratch = Scratch::new();
        let reading = Reading::with(scratch.write("b", buffer(&[odd, whole], 4096)), &options);
        prop_assert_eq!(reading.on_engine(1).len(), 2);
    }
}

#[test]
#[ignore = "writes the seeds of the fuzz targets into fuzz/corpus"]
fn write_fuzz_seeds() {
    let mut seeds = Vec::new();
    for &family in FAMILIES {
        seeds.extend(samples(family).into_iter().map(|(target, _, bytes)| (target, bytes)));
        let area = Area::complete(&rocprof_capture(saxpy(family))[&att(0, 1)]);
        seeds.push(("packing", buffer(&[area.clone(), area], 4096)));
    }
    for (name, bytes) in files_in(fixture("")) {
        match name.rsplit('.').next() {
            Some("att") => seeds.push(("trace", bytes[..3000].into())),
            Some("out") => seeds.push(("code", bytes)),
            _ => {}
        }
    }
    let scratch = Scratch::holding(&rocprof_capture(saxpy(Family::Gfx9)));
    scratch.export("in");
    let listing = scratch.path("out/ui_output_agent_1_dispatch_1/code.json");
    seeds.push(("code", std::fs::read(listing).unwrap()));
    for (number, (target, bytes)) in seeds.iter().enumerate() {
        let folder = repository().join("fuzz/corpus").join(target);
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join(format!("seed-{number}")), bytes).unwrap();
    }
}
