//! Pieces and skimming against decoding in order, on random traces.

use std::cell::Cell;

use proptest::prelude::*;

use super::gfx9::phase_setting;
use super::{Decoder, Prescan};
use crate::limits::TOKENS_PER_CYCLE;
use crate::target::Family::{self, *};
use crate::threads::Threads;
use crate::token::Field::{self, *};
use crate::token::{Buffer, Encoder, Framing, Header};
use crate::units::Cycle;

const FAMILIES: [Family; 5] = [Gfx9, Gfx10, Gfx11, Gfx12, Gfx1250];
const STEPS: u64 = 70_000;
/// Each is half as busy as the one before, so the last ones sleep through a whole warm-up.
const WAVES: usize = 14;

thread_local! {
    static RANDOM: Cell<u64> = const { Cell::new(1) };
}

fn below(limit: u64) -> u64 {
    RANDOM.set(RANDOM.get().wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407));
    (RANDOM.get() >> 32) % limit
}

fn one_of<T: Copy>(values: &[T]) -> T {
    values[below(values.len() as u64) as usize]
}

/// With these, all pieces are decoded ahead.
const HELPERS_FIRST: Threads = Threads(|first, second| _ = (second(), first()));
const ANY_ORDER: Threads = Threads(|first, second| match below(5) {
    0 => Threads::ONE.0(first, second),
    1 => std::thread::scope(|scope| _ = (scope.spawn(first), second())),
    _ => HELPERS_FIRST.0(first, second),
});

#[derive(Clone, Copy, Default)]
struct Wave {
    is_open: bool,
    /// gfx9's issues that lack their INST token.
    pending: u32,
    open_jumps: u32,
}

struct Writer {
    family: Family,
    encoder: Encoder,
    time: Cycle,
}

impl Writer {
    fn push(&mut self, name: &str, fields: &[&[(Field, u64)]]) {
        let steps = if below(5000) == 0 { 300 } else { below(3) + u64::from(name == "VALU") };
        self.time += steps as Cycle * if self.family == Gfx9 { 4 } else { 1 };
        self.encoder.push_at(self.time, name, &fields.concat());
    }

    fn place(&self, index: u64) -> [(Field, u64); 2] {
        match self.family {
            Gfx9 => [(Simd, index % 4), (Slot, index / 4)],
            _ => [(Simd, 0), (Slot, index)],
        }
    }

    fn set_program(&mut self) {
        let write = [(Register, 12), (Value, 1 + below(9))];
        match self.family {
            Gfx9 => self.push("REG_CS", &[&write, &[(Me, 1)]]),
            _ => self.push("REG", &[&write, &[(Compute, 1)]]),
        }
    }

    fn arrive(&mut self, index: u64) {
        let name = if self.family == Gfx9 { "INST_PC" } else { "NEW_PC" };
        self.push(name, &[&self.place(index), &[(Address, 1 + below(99))]]);
    }

    fn step(&mut self, index: u64, wave: &mut Wave) {
        let place = self.place(index);
        match below(1000) {
            _ if !wave.is_open => {
                self.push("WAVE_START", &[&place]);
                *wave = Wave { is_open: true, ..Wave::default() };
            }
            0 => {
                self.push("WAVE_END", &[&place]);
                wave.is_open = false;
                (0..wave.open_jumps).for_each(|_| self.arrive(index));
            }
            1 => self.set_program(),
            2..5 => self.push(one_of(&["WAVE_START", "WAVE_END"]), &[&place, &[(Cu, 1)]]),
            5 if self.family != Gfx9 => self.push("MISC", &[&[(Rinse, below(2))]]),
            5..200 if wave.open_jumps > 0 => {
                self.arrive(index);
                wave.open_jumps -= 1;
            }
            _ if self.family == Gfx9 => self.gfx9_instruction(index, wave),
            _ => self.rdna_instruction(index, wave),
        }
    }

    fn gfx9_instruction(&mut self, index: u64, wave: &mut Wave) {
        loop {
            if u64::from(wave.pending) > below(3) {
                let opcode = if below(50) == 0 { 7 } else { one_of(&[0, 1, 2, 5, 5, 6, 12, 15]) };
                self.push("INST", &[&self.place(index), &[(Opcode, opcode)]]);
                wave.pending -= 1;
                wave.open_jumps += u32::from(opcode == 7);
            } else {
                let status = one_of(&[1, 2, 2, 2, 3]);
                self.push("ISSUE", &[&[(Simd, index % 4), (Status, status << (index / 4 * 2))]]);
                wave.pending += u32::from(status == 2);
            }
            // Only the busiest waves leave their INST tokens for later.
            if wave.pending == 0 || index < 4 {
                return;
            }
        }
    }

    fn rdna_instruction(&mut self, index: u64, wave: &mut Wave) {
        let scale_load = if self.family == Gfx1250 { 183 } else { 0 };
        let usual = one_of(&[0, 10, 11, 19, 33, 41, 80, scale_load]);
        let opcode = if below(50) == 0 { 5 } else { usual };
        match below(8) {
            0 | 1 if self.family == Gfx1250 => self.push("VALU", &[&[(Recent, below(3))]]),
            0 | 1 => self.push("VALU", &[&[(Slot, index)]]),
            2 => self.push("IMM_ONE", &[&[(Slot, index)]]),
            3 => self.push("IMM_MASK", &[&[(Slots, 1 << index | below(4))]]),
            4 => self.push("WAVE_READY", &[&[(Slots, 1 << index | below(4))]]),
            _ => {
                self.push("INST", &[&[(Slot, index), (Opcode, opcode)]]);
                wave.open_jumps += u32::from(opcode == 5);
            }
        }
    }

    /// Something that is rare, or that no hardware does.
    fn oddity(&mut self) {
        let (index, gfx9) = (below(WAVES as u64 + 1), self.family == Gfx9);
        let place = self.place(index);
        // Traps, returns, replays and exports. gfx9's replays are of opcodes that the waves use.
        let opcodes: &[u64] = if gfx9 { &[29, 7, 19, 21, 21, 9] } else { &[6, 117, 79] };
        match below(12) {
            0..4 => {
                if gfx9 {
                    self.push("ISSUE", &[&[(Simd, index % 4), (Status, 2 << (index / 4 * 2))]]);
                }
                self.push("INST", &[&place, &[(Opcode, one_of(opcodes))]]);
            }
            4 | 5 => self.push("WAVE_START", &[&place, &[(Count, one_of(&[0, 66, 68, 76]))]]),
            6 => self.push("WAVE_END", &[&place]),
            7 | 8 => self.arrive(index),
            9 => self.push("MISC", &[&[if gfx9 { (Event, one_of(&[2, 6])) } else { (Save, 1) }]]),
            10 if gfx9 => self.push("REG", &[&phase_setting(below(4) as u8)]),
            _ if gfx9 => self.push("ISSUE", &[&[(Simd, below(4)), (Status, below(1 << 8))]]),
            _ => self.encoder.push("HEADER", &[(Simd, below(2))]),
        }
    }
}

fn trace(family: Family, oddities: u64) -> Vec<u8> {
    let mut writer = Writer { family, encoder: Encoder::new(family, 0), time: 0 };
    let mut waves = [Wave::default(); WAVES];
    for _ in 0..STEPS {
        let index = (below(1 << 20) | 1 << (WAVES - 1)).trailing_zeros();
        writer.step(index.into(), &mut waves[index as usize]);
        if below(STEPS) < oddities {
            writer.oddity();
        }
    }
    writer.encoder.finish()
}

/// Cuts after the blocks whose bit is set. Returns the share of the bytes that was joined.
fn assert_same_as_in_order(bytes: &[u8], cuts: u64, threads: Threads, timelines: bool) -> f64 {
    let buffer = Buffer { header: Header::read(bytes, Framing::Header, true).unwrap(), bytes };
    let family = buffer.header.family;
    let prescan = Prescan::with_cuts(&buffer, 0, Some(threads), &|at| cuts >> (at % 64) & 1 == 1);
    let new = || {
        let decoder = Decoder::new(&buffer, &prescan, &[]).in_small_batches();
        if timelines { decoder } else { decoder.without_timelines() }
    };
    let (mut in_order, mut helped) = (new(), new());
    let mut waves = 0;
    while let (Some(batches), ()) = helped.next_with_help(threads, 1 + below(4) as usize, || ()) {
        for batch in batches {
            waves += batch.tracks.iter().filter(|track| track.has_detail()).count() as u64;
            assert!(Some(batch) == in_order.next(), "{family}: a batch differs");
        }
    }
    assert!(in_order.next().is_none(), "{family}: a batch is missing");
    assert_eq!(helped.totals(), in_order.totals(), "{family}");
    assert_eq!(Decoder::count_waves(new), (waves, in_order.totals()), "{family}");
    helped.bytes_joined() as f64 / bytes.len() as f64
}

#[test]
fn most_of_a_sound_trace_is_decoded_ahead() {
    for family in FAMILIES {
        let bytes = trace(family, 0);
        for timelines in [false, true] {
            let joined = assert_same_as_in_order(&bytes, u64::MAX, HELPERS_FIRST, timelines);
            assert!(joined > 0.5, "{family}: {joined}");
        }
    }
}

/// Writes token lines 12 cycles apart, or after `and` in the same cycle. 40 KiB of padding separate
/// the sections, and the only cut lies in the last padding, with all of its warm-up.
fn assert_guess_is_refused(family: Family, sections: &[&[&str]]) {
    let (mut encoder, mut time) = (Encoder::new(family, 0), 0);
    for (index, lines) in sections.iter().enumerate() {
        (0..index.min(1) * 80 * 1024).for_each(|_| encoder.push_nibble(0));
        for line in *lines {
            if let Some(line) = line.strip_prefix("and ") {
                encoder.push_line(line);
            } else {
                time += 12;
                encoder.push_line(&format!("{time} {line}"));
            }
        }
    }
    let cut = 1 << (sections.len() - 1);
    assert_eq!(assert_same_as_in_order(&encoder.finish(), cut, HELPERS_FIRST, true), 0.0);
}

#[test]
fn a_gfx9_wave_in_a_trap_at_the_cut_outlives_its_end() {
    let before = ["WAVE_START", "ISSUE status=2", "INST opcode=29"];
    let after = ["WAVE_END", "WAVE_START", "ISSUE status=2", "INST opcode=5", "WAVE_END"];
    assert_guess_is_refused(Gfx9, &[&before, &after]);
}

#[test]
fn a_gfx9_refusal_before_the_cut_outlasts_a_head_of_immediates() {
    let after = [&["ISSUE status=3"; 6][..], &["ISSUE status=2", "INST opcode=5", "WAVE_END"]];
    assert_guess_is_refused(Gfx9, &[&["WAVE_START", "ISSUE status=1"], &after.concat()]);
}

#[test]
fn a_gfx1250_replay_before_the_cut_hides_a_wave_ready_after_the_head() {
    let before = ["WAVE_START", "INST opcode=33", "INST opcode=79"];
    let after = [&["IMM_ONE"; 6][..], &["WAVE_READY slots=1", "INST", "WAVE_END"]];
    assert_guess_is_refused(Gfx1250, &[&before, &after.concat()]);
}

#[test]
fn a_segment_from_before_the_cut_outlasts_a_head_within_one_cycle() {
    let after = [&["INST"][..], &["and INST"; 5], &["INST", "WAVE_END"]];
    assert_guess_is_refused(Gfx12, &[&["WAVE_START", "INST"], &after.concat()]);
}

#[test]
fn a_token_held_at_the_guess_is_not_taken_for_the_one_held_at_the_cut() {
    let same_cycle = ["and INST opcode=10"; TOKENS_PER_CYCLE];
    assert_guess_is_refused(Gfx11, &[&["WAVE_START", "INST"], &same_cycle, &["WAVE_END"]]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 30,
        max_shrink_iters: 0,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_cut_and_no_order_of_work_changes_a_batch(
        family in proptest::sample::select(&[Gfx9, Gfx9, Gfx9, Gfx10, Gfx11, Gfx12, Gfx1250][..]),
        seed: u64,
        cuts: [u64; 2],
        oddities in 0..6_u64,
        damages in 0..4,
        timelines: bool,
    ) {
        RANDOM.set(seed);
        let mut bytes = trace(family, oddities);
        for _ in 0..damages {
            let at = bytes.len() / 8 + below(bytes.len() as u64 * 7 / 8) as usize;
            match below(8) {
                0 => bytes.truncate(at + 1),
                1 | 2 => _ = bytes.drain(at..bytes.len().min(at + 2 + 2 * below(200) as usize)),
                _ => bytes[at] ^= 1 << below(8),
            }
        }
        assert_same_as_in_order(&bytes, cuts[0] | cuts[1], ANY_ORDER, timelines);
    }
}
