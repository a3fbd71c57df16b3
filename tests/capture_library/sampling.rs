//! PC sampling sessions.

use std::fs;
use std::sync::mpsc::{self, Receiver};

use sqtt::StallReason;
use sqtt::capture::IntervalUnit::{Cycles, Microseconds};
use sqtt::capture::SamplingMethod::{HostTrap, Stochastic};
use sqtt::capture::{
    Activity, InstructionType, Sample, SampleTotals, SamplingConfiguration, SamplingOptions,
    SamplingSession,
};

use crate::device::*;

/// The first word of a snapshot.
pub const ISSUED_MATRIX: u32 = 1 | 1 << 1 | 1 << 3;
pub const STALLED_ON_WAITCNT: u32 = 1 | 2 << 7;

/// Has the sampler replay these addresses, each with the first two words of its snapshot.
pub fn replay(samples: impl IntoIterator<Item = (u64, [u32; 2])>) {
    let words = samples.into_iter().flat_map(|(pc, [state, more])| {
        let (wave_and_chiplet, hw_id) = (5 << 8 | 3, 0x2345);
        [
            pc as u32,
            (pc >> 32) as u32,
            0xff,
            1,
            7,
            8,
            9,
            wave_and_chiplet,
            hw_id,
            state,
            more,
            0,
            1000,
            0,
            42,
            2,
        ]
    });
    tell("samples", Vec::from_iter(words.flat_map(u32::to_le_bytes)));
}

pub fn stochastic() -> SamplingOptions {
    SamplingOptions::new(Stochastic, Cycles, 1 << 20)
}

fn host_trap(buffer_samples: usize) -> SamplingOptions {
    let mut options = SamplingOptions::new(HostTrap, Microseconds, 10);
    options.buffer_samples = buffer_samples;
    options
}

fn session(options: &SamplingOptions) -> (SamplingSession, Receiver<Sample>) {
    let (sender, receiver) = mpsc::channel();
    let consume = move |samples: &[Sample]| samples.iter().for_each(|&s| sender.send(s).unwrap());
    (SamplingSession::new(&agent(), options, consume).unwrap(), receiver)
}

pub fn collect(options: &SamplingOptions) -> (Vec<Sample>, [u64; 4]) {
    let (mut session, receiver) = session(options);
    session.start().unwrap();
    let totals = counts(session.finish().unwrap());
    (receiver.iter().collect(), totals)
}

fn counts(totals: SampleTotals) -> [u64; 4] {
    [totals.delivered, totals.invalid, totals.lost, totals.dropped]
}

#[test]
fn configurations_are_listed_and_enforced() {
    GFX942.run(|| {
        let offered = SamplingConfiguration::all(&agent()).unwrap();
        let list = "HostTrap every 1 to 1000 Microseconds; \
            Stochastic every 256 to 2147483648 Cycles, a power of two";
        assert_eq!(Vec::from_iter(offered.iter().map(ToString::to_string)).join("; "), list);

        let new = |options| SamplingSession::new(&agent(), &options, |_| {});
        for (method, unit, interval) in
            [(HostTrap, Cycles, 256), (Stochastic, Cycles, 300), (Stochastic, Cycles, 128)]
        {
            assert_fails!(new(SamplingOptions::new(method, unit, interval)), InvalidOption, list);
        }
        assert_fails!(new(host_trap(0)), InvalidOption, "buffer_samples is 0");
        tell("busy", "");
        assert_fails!(new(stochastic()), Busy, "another profiler");
        tell("no-sampling", "");
        assert_fails!(new(stochastic()), Unsupported, "gfx942 offers no PC sampling");
    });
}

#[test]
fn host_trap_samples_arrive_in_order_with_every_field() {
    GFX942.run(|| {
        replay((0..25).map(|i| (0x7000_0000_0000 + 4 * i, [!0, !0])));
        let (samples, totals) = collect(&host_trap(7));
        assert_eq!(totals, [25, 0, 3, 0]);
        assert!(samples.iter().map(|s| s.pc).eq((0..25).map(|i| 0x7000_0000_0000 + 4 * i)));
        let s = samples[0];
        assert_eq!(
            (s.exec_mask, s.workgroup, s.wave_in_group, s.chiplet),
            (0x1_0000_00ff, [7, 8, 9], 3, 5)
        );
        assert_eq!(
            (s.hw_id, s.timestamp, s.correlation_id, s.snapshot),
            (0x2345, 1000, 2 << 32 | 42, None)
        );
    });
}

#[test]
fn stochastic_samples_say_what_the_wave_did() {
    GFX942.run(|| {
        let busy = ISSUED_MATRIX | 1 << 2 | 0x40 << 10 | 0x81 << 18;
        let states = [busy, STALLED_ON_WAITCNT, 0, ISSUED_MATRIX | 1 << 26, 1, 1 | 7 << 7];
        replay(states.map(|state| (256, [state, 1 << 31 | 12])));
        let (samples, totals) = collect(&stochastic());
        assert_eq!((totals, samples[0].pc), ([4, 2, 3, 0], 256));
        let activities = Vec::from_iter(samples.iter().map(|s| s.snapshot.unwrap().activity));
        let stalls =
            [StallReason::Waitcnt, StallReason::NoInstructionAvailable, StallReason::OtherWait];
        assert_eq!(activities[0], Activity::Issued(InstructionType::Matrix));
        assert_eq!(activities[1..], stalls.map(Activity::Stalled));
        let s = samples[0].snapshot.unwrap();
        assert_eq!(
            (s.wave_count, s.dual_issue, s.issued_pipes, s.stalled_pipes),
            (12, true, 0x40, 0x81)
        );
    });
}

#[test]
fn a_session_restarts_flushes_and_ends_in_order_when_dropped() {
    GFX942.run(|| {
        replay([(4, [0, 0]); 5]);
        let (mut session, receiver) = session(&host_trap(100));
        assert_eq!(counts(session.flush().unwrap()), [0; 4]);
        (0..2).for_each(|_| session.start().unwrap());
        assert_eq!(counts(session.flush().unwrap()), [5, 0, 3, 0]);
        assert_eq!(receiver.try_iter().count(), 5);
        (0..2).for_each(|_| session.stop().unwrap());
        session.start().unwrap();
        drop(session);
        assert_eq!(receiver.iter().count(), 5);
    });
}

#[test]
fn a_session_is_made_from_the_drivers_id() {
    GFX942.run(|| {
        replay([(4, [0, 0])]);
        let mut options = host_trap(2);
        options.driver_id = Some(8);
        assert_fails!(SamplingSession::new(&agent(), &options, |_| {}), Call, "create_from_id");
        options.driver_id = Some(7);
        assert_eq!(collect(&options).1, [1, 0, 3, 0]);
    });
}

#[test]
fn a_stuck_consumer_costs_samples_and_never_the_runtimes_time() {
    GFX942.run(|| {
        replay([(4, [0, 0]); 1000]);
        let (release, released) = mpsc::channel::<()>();
        let stuck = move |_: &[Sample]| _ = released.recv();
        let mut session = SamplingSession::new(&agent(), &host_trap(10), stuck).unwrap();
        session.start().unwrap();
        session.stop().unwrap(); // This joins the runtime's thread.
        drop(release);
        assert_eq!(counts(session.finish().unwrap()), [160, 0, 3, 840]);
    });
}

#[test]
fn a_consumers_panic_is_reported() {
    GFX942.run(|| {
        replay([(4, [0, 0]); 100]);
        let mut session = SamplingSession::new(&agent(), &host_trap(10), |_| panic!()).unwrap();
        session.start().unwrap();
        assert_fails!(session.finish(), Consumer, "panicked");
        fs::remove_file("samples").unwrap();
        assert_eq!(collect(&stochastic()).1, [0; 4]);
    });
}

#[test]
fn counting_is_refused_beside_sampling() {
    GFX942.run(|| {
        let _session = session(&stochastic());
        let counting = crate::counters::profile(&queue()).start();
        assert_fails!(counting, Busy, "counting cannot start while PC sampling runs");
    });
}
