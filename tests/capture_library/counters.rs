//! Counter profiles. Each simulated kernel adds event × (engine + 1) to a counter.

use std::collections::BTreeSet;
use std::fs;
use std::time::Duration;

use sqtt::capture::{CounterProfile, CounterValue, Event, Queue, TraceProfile};

use crate::device::*;
use crate::traces;

const VENDOR: u16 = 0x100;
const BARRIER: u16 = 0x103;
const KERNEL: u16 = 2;

fn sq(id: u32) -> Event {
    Event::new("sq", 0, id).unwrap()
}

pub fn profile(queue: &Queue) -> CounterProfile {
    CounterProfile::new(queue, &[sq(4), sq(26)]).unwrap()
}

#[track_caller]
fn assert_counted(values: Vec<CounterValue>, kernels: u64) {
    let found = Vec::from_iter(values.iter().map(|v| (v.event, v.counts.clone(), v.total())));
    let expected = [4, 26].map(|id| {
        let unit = u64::from(id) * kernels;
        (sq(id), vec![unit, 2 * unit, 3 * unit, 4 * unit], 10 * unit)
    });
    assert_eq!(found, expected);
}

fn headers(packets: &[Packet]) -> Vec<u16> {
    packets.iter().map(|packet| packet.header).collect()
}

#[test]
fn standalone_read_and_stop_have_a_signal_each() {
    GFX942.run(|| {
        let queue = queue();
        let mut profile = profile(&queue);
        packets();
        profile.start().unwrap();
        dispatch(&queue);
        assert_counted(profile.read().unwrap(), 1);
        dispatch(&queue);
        assert_counted(profile.stop().unwrap(), 2);

        let packets = packets();
        assert_eq!(headers(&packets), [VENDOR, KERNEL, VENDOR, KERNEL, VENDOR, VENDOR]);
        let signals = BTreeSet::from([0, packets[0].signal, packets[4].signal, packets[5].signal]);
        assert_eq!(signals.len(), 4);

        assert_fails!(profile.read(), OutOfOrder, "not running");
        assert_fails!(profile.stop(), OutOfOrder, "not running");
        profile.start().unwrap();
        assert_counted(profile.stop().unwrap(), 0);
    });
}

#[test]
fn concurrent_reads_enclose_the_kernel_with_barriers() {
    GFX942.run(|| {
        let queue = queue();
        let mut profile = profile(&queue);
        profile.start().unwrap();
        (0..3).for_each(|_| dispatch(&queue));
        profile.read().unwrap();
        packets();
        assert_counted(profile.measure(|signal| dispatch_with(&queue, signal)).unwrap(), 1);

        let packets = packets();
        assert_eq!(headers(&packets), [VENDOR, BARRIER, KERNEL, BARRIER, VENDOR]);
        assert_eq!(packets[1].dependency, packets[0].signal);
        assert_eq!(packets[3].dependency, packets[2].signal);
        assert_counted(profile.stop().unwrap(), 4);
    });
}

#[test]
fn a_measurement_that_timed_out_leaves_the_profile_usable() {
    GFX942.run(|| {
        let queue = queue();
        let mut profile = profile(&queue);
        profile.start().unwrap();
        let hung = profile.measure(|signal| {
            tell("hang", "");
            queue.set_timeout(Duration::from_millis(20));
            dispatch_with(&queue, signal);
        });
        assert_fails!(hung, Timeout, "the kernel's signal");
        fs::remove_file("hang").unwrap();
        queue.set_timeout(Duration::MAX);
        assert_counted(profile.measure(|signal| dispatch_with(&queue, signal)).unwrap(), 1);
        assert_counted(profile.stop().unwrap(), 2);
    });
}

#[test]
fn counters_run_beside_a_trace_unless_that_has_its_own() {
    GFX942.run(|| {
        let (queue, expected) = (queue(), traces::replay_fixture());
        let mut profile = profile(&queue);
        profile.start().unwrap();
        assert!(traces::trace_one_kernel(&queue, &traces::options(|_| {}))[0].bytes == expected[0]);
        let counting = TraceProfile::new(&queue, &traces::options(|o| o.sq_counters = vec![4]));
        assert_fails!(counting.unwrap().start(), Busy, "while counting runs");
        assert_counted(profile.stop().unwrap(), 1);
    });
}

#[test]
fn events_that_cannot_be_counted() {
    assert_fails!(Event::new("SQQ", 0, 4), InvalidOption, "`SQQ` is not one of the blocks CPC, ");
    GFX942.run(|| {
        let new = |events: &[Event]| CounterProfile::new(&queue(), events);
        assert_fails!(new(&[]), InvalidOption, "needs an event");
        assert_fails!(new(&[sq(4), sq(4)]), InvalidOption, "SQ[0]:4 is given twice");
        let absent = Event::new("TCC", 999, 1).unwrap();
        assert_fails!(new(&[absent]), Unsupported, "gfx942 cannot count TCC[999]:1");
        assert_fails!(
            new(&Vec::from_iter((1..20).map(sq))),
            Call,
            "out of block counter registers"
        );
    });
}
