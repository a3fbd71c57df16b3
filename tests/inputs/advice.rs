//! Advice names the settings of the profiler that wrote the input.

use sqtt::Family;

use crate::builders::code::ENTRY;
use crate::builders::pickle::{self, profile};
use crate::builders::trace::Tracer;
use crate::builders::{BASE, att, saxpy};
use crate::scratch::Scratch;

const FAMILY: Family = Family::Gfx11;

/// What `sqtt summary` says of `trace` as rocprofv3, rocprofv2, tinygrad and Mesa store it.
fn said_of(trace: &[u8]) -> [String; 4] {
    let mut events = crate::tinygrad::events(saxpy(FAMILY));
    events.extend((0..2).map(|engine| pickle::trace("AMD", 2, 2, engine, trace)));
    let mut frame = crate::rgp::frame(FAMILY);
    frame.traces.iter_mut().for_each(|(_, own)| *own = trace.into());
    let files = [
        (att(0, 1), trace.to_vec()),
        ("saxpy_v0_se0.att".into(), trace.to_vec()),
        ("profile.pkl".into(), profile(&events)),
        ("frame.rgp".into(), frame.classic()),
    ];
    files.map(|file| {
        let run = Scratch::holding(&[file].into()).run("summary in");
        run.stdout + &run.stderr
    })
}

#[test]
fn each_profilers_users_are_told_its_own_settings() {
    let tracer = || Tracer::new(FAMILY).program(BASE + ENTRY);
    let cases = [
        (
            tracer().start().execute("sv").finish(),
            [
                "--att-buffer-size",
                "(BUFFER_SIZE",
                "SQTT_BUFFER_SIZE",
                "RADV_THREAD_TRACE_BUFFER_SIZE",
            ],
        ),
        (
            tracer().on_cu(3).start().retire().finish(),
            ["--att-target-cu 3", "TARGET_CU=3", "a larger grid", "a larger grid"],
        ),
        (
            tracer().finish(),
            ["--att-shader-engine-mask", "SE_MASK", "SQTT_ITRACE_SE_MASK", "other shader"],
        ),
        (
            vec![0; 64],
            ["--att-shader-engine-mask", "SE_MASK", "SQTT_ITRACE_SE_MASK", "other shader"],
        ),
    ];
    for (trace, settings) in cases {
        for (index, (said, setting)) in said_of(&trace).into_iter().zip(settings).enumerate() {
            assert!(said.contains(setting), "{setting}: {said}");
            assert_eq!(said.contains("--att-"), index == 0, "{said}");
        }
    }
}
