//! Trace profiles.

use std::fs;
use std::time::Duration;

use sqtt::capture::{EngineTrace, Queue, TraceMemory, TraceOptions, TraceProfile};

use crate::device::*;

pub fn options(change: impl FnOnce(&mut TraceOptions)) -> TraceOptions {
    let mut options = TraceOptions::default();
    options.buffer_size = 1 << 20;
    change(&mut options);
    options
}

/// Has the GPU replay the fixture's two engines, and returns them as `.att` files.
pub fn replay_fixture() -> Vec<Vec<u8>> {
    let header = if agent().name() == "gfx942" { 8 } else { 0 };
    let mut traces = vec![fixture_trace(0), fixture_trace(1)];
    // The fixture's header has version 4, and a real gfx942's has 5.
    traces.iter_mut().filter(|_| header > 0).for_each(|trace| trace[1] |= 0x20);
    (0..2).for_each(|engine| tell(&format!("engine-{engine}"), &traces[engine][header..]));
    traces
}

pub fn trace_one_kernel(queue: &Queue, options: &TraceOptions) -> Vec<EngineTrace> {
    let mut profile = TraceProfile::new(queue, options).unwrap();
    profile.start().unwrap();
    dispatch(queue);
    profile.stop().unwrap()
}

fn bytes(traces: Vec<EngineTrace>) -> Vec<Vec<u8>> {
    assert!(traces.iter().all(|trace| !trace.is_truncated));
    traces.into_iter().map(|trace| trace.bytes).collect()
}

fn comes_back_from_either_memory() {
    let (queue, expected) = (queue(), replay_fixture());
    for memory in [TraceMemory::Device, TraceMemory::Host] {
        let options = options(|o| (o.engine_mask, o.memory) = (0b11, memory));
        assert!(bytes(trace_one_kernel(&queue, &options)) == expected, "{memory:?}");
    }
}

#[test]
fn a_gfx9_trace_comes_back_byte_for_byte_with_its_header() {
    GFX942.run(comes_back_from_either_memory);
}

#[test]
fn an_rdna_trace_comes_back_byte_for_byte() {
    GFX1100.run(comes_back_from_either_memory);
}

#[test]
fn engines_keep_their_numbers_and_the_header_has_the_options() {
    GFX942.run(|| {
        tell("engine-3", [7; 64]);
        let options = options(|o| (o.engine_mask, o.target_cu, o.simd_select) = (0xfa, 9, 3));
        let traces = trace_one_kernel(&queue(), &options);
        assert_eq!(Vec::from_iter(traces.iter().map(|trace| trace.engine)), [1, 3]);
        assert_eq!(traces[0].bytes, [0x11, 0xa0, 0x93, 1 << 2, 0, 0, 0, 0]);
        assert_eq!(
            traces[1].bytes,
            [&[0x11, 0xa0, 0x93, 3 << 2, 0, 0, 0, 0][..], &[7; 64]].concat()
        );
    });
}

#[test]
fn options_become_parameters_and_pools() {
    GFX942.run(|| {
        let sent = |options: &TraceOptions| {
            TraceProfile::new(&queue(), options).unwrap();
            has_stand_in().then(|| fs::read_to_string("parameters").unwrap())
        };
        let expect = |text: &str| has_stand_in().then(|| text.to_owned());
        assert_eq!(sent(&TraceOptions::default()), expect("device 0=1 5=1 8=15"));
        let all = options(|o| {
            (o.memory, o.occupancy_only) = (TraceMemory::Host, true);
            (o.sq_counters, o.sq_counter_period) = (vec![4, 26], 32);
        });
        assert_eq!(sent(&all), expect("host 0=1 5=1 8=15 9=1 242=4 242=26 241=31"));
    });
}

#[test]
fn a_full_buffer_is_marked_and_kept() {
    GFX942.run(|| {
        let share = ((1 << 20) - 61 * 4096) / 3 / 4096 * 4096;
        for (engine, size) in [(0, 2 * share), (1, share - 32), (2, share - 64)] {
            tell(&format!("engine-{engine}"), vec![engine; size]);
        }
        let traces = trace_one_kernel(&queue(), &options(|o| o.engine_mask = 0b111));
        let found = Vec::from_iter(traces.iter().map(|t| (t.bytes.len() - 8, t.is_truncated)));
        assert_eq!(found, [(share, true), (share - 32, true), (share - 64, false)]);
    });
}

#[test]
fn an_aqlprofile_that_sets_no_pages_aside_gives_larger_shares() {
    Machine { environment: &[("STAND_IN_RESERVES_NOTHING", "1")], ..GFX942 }.run(|| {
        if !has_stand_in() {
            return;
        }
        let share = 1 << 19;
        tell("engine-1", vec![1; share - 64]);
        tell("engine-3", vec![3; 2 * share]);
        let traces = trace_one_kernel(&queue(), &options(|o| o.engine_mask = 0b1010));
        let found = Vec::from_iter(traces.iter().map(|t| (t.bytes.len() - 8, t.is_truncated)));
        assert_eq!(found, [(share - 64, false), (share, true)]);
    });
}

#[test]
fn a_profile_is_reused_while_the_programs_own_queue_wraps() {
    GFX942.run(|| {
        let queue = program_queue();
        let mut profile = TraceProfile::new(&queue, &options(|_| {})).unwrap();
        for round in 0..40 {
            tell("engine-0", [round; 32]);
            profile.start().unwrap();
            (0..round % 3).for_each(|_| dispatch(&queue));
            assert_eq!(
                profile.stop().unwrap()[0].bytes[8..],
                vec![round; usize::from(round % 3) * 32]
            );
        }
    });
}

#[test]
fn a_timeout_loses_nothing() {
    GFX942.run(|| {
        let queue = program_queue();
        let mut profile = TraceProfile::new(&queue, &options(|_| {})).unwrap();
        tell("engine-0", [1; 32]);
        for (kernels, obstacle) in [(1, "the stop packet"), (64, "room in the queue")] {
            profile.start().unwrap();
            tell("hang", "");
            (0..kernels).for_each(|_| dispatch(&queue));
            queue.set_timeout(Duration::from_millis(20));
            assert_fails!(profile.stop(), Timeout, obstacle);
            fs::remove_file("hang").unwrap();
            queue.set_timeout(Duration::MAX);
            assert_eq!(profile.stop().unwrap()[0].bytes.len(), 8 + 32 * kernels);
        }
    });
}

#[test]
fn buffers_outlive_a_profile_that_could_not_be_stopped() {
    GFX942.run(|| {
        let (queue, options) = (queue(), options(|o| o.memory = TraceMemory::Host));
        replay_fixture();
        let mut profile = TraceProfile::new(&queue, &options).unwrap();
        profile.start().unwrap();
        packets();
        tell("hang", "");
        dispatch(&queue);
        queue.set_timeout(Duration::from_millis(20));
        drop(profile);
        assert_fails!(TraceProfile::new(&queue, &options).unwrap().start(), Busy, "a trace runs");

        // The GPU now writes the trace and runs the stop packet, and would fault on freed memory.
        fs::remove_file("hang").unwrap();
        queue.set_timeout(Duration::MAX);
        crate::counters::profile(&queue).start().unwrap();
        assert_eq!(packets().len(), 4);
    });
}

#[test]
fn one_trace_at_a_time_and_dropping_stops_it() {
    GFX942.run(|| {
        let profile = || TraceProfile::new(&queue(), &options(|_| {})).unwrap();
        let (mut first, mut second) = (profile(), profile());
        assert_fails!(first.stop(), OutOfOrder, "not running");
        first.start().unwrap();
        assert_fails!(first.start(), OutOfOrder, "started already");
        assert_fails!(second.start(), Busy, "a trace cannot start while a trace runs on gfx942");
        packets();
        drop(first);
        assert_eq!(packets().len(), 1);
        second.start().unwrap();
    });
}

#[test]
fn data_outside_the_buffer_is_not_read() {
    GFX1100.run(|| {
        tell("overrun", "");
        let mut profile = TraceProfile::new(&queue(), &options(|_| {})).unwrap();
        profile.start().unwrap();
        assert_fails!(profile.stop(), BadResult, "outside its buffer");
    });
}

fn assert_refused(change: fn(&mut TraceOptions), words: &str) {
    assert_fails!(TraceProfile::new(&queue(), &options(change)), InvalidOption, words);
}

#[test]
fn options_that_cannot_work_on_gfx9() {
    GFX942.run(|| {
        assert_refused(|o| o.target_cu = 16, "target_cu is 16");
        assert_refused(|o| o.engine_mask = 0x10, "none of the 4 engines");
        assert_refused(|o| o.simd_select = 0, "gfx942 takes 1 to 15");
        assert_refused(|o| o.sq_counters = vec![1; 9], "at most 8");
        assert_refused(|o| o.sq_counter_period = 0, "not 1 to 32");
        assert_refused(|o| o.buffer_size = 0, "needs 389120");
        assert_refused(|o| o.buffer_size = 389119, "needs 389120");
        TraceProfile::new(&queue(), &options(|o| o.buffer_size = 389120)).unwrap();
    });
}

#[test]
fn options_that_cannot_work_on_gfx11() {
    GFX1100.run(|| {
        assert_refused(|o| o.sq_counters = vec![4], "need gfx9");
        assert_refused(|o| o.buffer_size = 1 << 30, "at most 537124864");
        TraceProfile::new(&queue(), &options(|o| o.simd_select = 0)).unwrap();
    });
}
