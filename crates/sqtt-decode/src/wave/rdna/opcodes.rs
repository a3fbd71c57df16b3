//! What each opcode of an INST token stands for. Each generation lists only what it changes.

use std::ops::RangeInclusive;

use crate::target::Family;
use crate::token::{Field, Token};
use crate::units::Category::{self, *};

/// What an INST token does to its wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::wave) enum Effect {
    Issue(Category, u32),
    /// An SALU instruction whose destination follows in a NEW_PC.
    IndirectJump,
    Immediate,
    /// Concerns the neighbouring SIMD, and no wave.
    OtherSimd(Category, u16),
    Trap,
    ReturnFromException,
    /// gfx1250: the first half of a scaled WMMA.
    ScaleLoad,
    /// gfx1250: a memory instruction is withdrawn, to be retried.
    Replay,
    Nothing,
}

/// Cycle counts that the HEADER token sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Rates {
    double_precision: u32,
    derate: u32,
    fast_transcendental: bool,
}

impl Rates {
    pub fn of(header: &Token) -> Self {
        Self {
            double_precision: 1 << header.get(Field::Rate).saturating_sub(1),
            derate: 1 << header.get(Field::Derate),
            fast_transcendental: header.is(Field::FastTranscendental),
        }
    }
}

#[derive(Clone)]
pub(super) struct Opcodes(pub [Effect; 512]);

impl Opcodes {
    pub const NONE: Self = Self([Effect::Nothing; 512]);

    pub fn new(family: Family, rates: Rates) -> Self {
        let mut table = Self::NONE;
        table.gfx10(rates);
        if family >= Family::Gfx11 {
            table.gfx11(rates);
        }
        if family >= Family::Gfx12 {
            table.gfx12(rates);
        }
        if family >= Family::Gfx1250 {
            table.gfx1250(rates);
        }
        table
    }

    /// Consecutive opcodes from `first`, with these cycle counts.
    fn issue(&mut self, first: usize, category: Category, cycles: impl IntoIterator<Item = u32>) {
        self.0[first..].iter_mut().zip(cycles).for_each(|(e, n)| *e = Effect::Issue(category, n));
    }

    fn other_simd(&mut self, first: usize, category: Category, cycles: RangeInclusive<u16>) {
        self.0[first..]
            .iter_mut()
            .zip(cycles)
            .for_each(|(e, n)| *e = Effect::OtherSimd(category, n));
    }

    fn remove(&mut self, opcodes: RangeInclusive<usize>) {
        self.0[opcodes].fill(Effect::Nothing);
    }

    fn gfx10(&mut self, Rates { double_precision: dp, .. }: Rates) {
        self.issue(0, Salu, [1]);
        self.issue(1, Smem, [1, 1]);
        self.issue(3, Jump, [1]);
        self.issue(4, Next, [1]);
        self.0[5] = Effect::IndirectJump;
        self.0[6] = Effect::Trap;
        self.issue(7, Salu, [1]);
        self.issue(8, Context, [1]); // fatal halt
        self.issue(9, Message, [1]);
        self.issue(10, Valu, [1, 4]); // plain, transcendental
        self.issue(12, Valu, [1, 2, 4, 16, 1, 1].map(|passes| dp * passes));
        self.issue(18, Valu, [1]); // interpolation
        self.0[19] = Effect::Immediate; // barrier
        self.issue(30, Flat, 1..=5);
        self.issue(35, Vmem, [1, 1, 2, 3, 4, 5]); // global and scratch
        self.issue(41, Lds, [1, 1, 2, 3, 4, 5]);
        self.issue(47, Vmem, 1..=2); // buffer read
        self.issue(49, Vmem, 1..=6); // buffer write
        self.issue(55, Vmem, 1..=12); // image sample
        self.issue(68, Vmem, 1..=4); // image read
        self.issue(72, Vmem, 2..=8); // image write
        self.issue(103, Bvh, [8, 9, 11, 12]);
        self.issue(110, Lds, [1, 1]); // direct and parameter load
        self.issue(112, Salu, [1, 1]); // subvector loop
        self.0[117] = Effect::ReturnFromException;
    }

    fn gfx11(&mut self, rates: Rates) {
        self.issue(10, Valu, [rates.double_precision]);
        self.issue(12, Valu, [1, 2, 4, 16, 1, 1]);
        self.issue(28, Flat, 2..=6);
        self.issue(33, Vmem, 1..=2); // global and scratch read
        self.issue(35, Vmem, 1..=6); // global and scratch write
        self.other_simd(80, Lds, 1..=5);
        self.other_simd(85, Flat, 2..=6);
        self.other_simd(90, Vmem, 1..=13);
        self.issue(114, Salu, [1]); // writes EXEC
        self.issue(115, Valu, 1..=2); // writes EXEC
        self.issue(118, Lds, [6]); // BVH stack
        self.other_simd(119, Lds, 6..=6);
    }

    fn gfx12(&mut self, Rates { double_precision: dp, derate, .. }: Rates) {
        self.issue(10, Valu, [1]);
        self.remove(16..=17);
        self.remove(90..=102);
        self.remove(112..=113);
        self.issue(118, Bvh, [6]);
        self.other_simd(120, Lds, 10..=10);
        self.issue(121, Bvh, [10]);
        self.issue(122, Message, [1]); // barrier signal
        self.issue(135, Salu, [1, 1, 1]); // dynamic VGPRs
        self.issue(138, Message, [1]); // barrier join
        self.issue(140, Valu, [8, 16, 32, 64]); // WMMA
        self.issue(146, Valu, [dp, dp * derate]);
        self.issue(150, Smem, [1, 1]); // prefetch
        self.issue(152, Salu, [3]); // floating point
        self.issue(153, Valu, [1]); // transcendental with a scalar result
        self.issue(155, Salu, [2, 5]);
        self.other_simd(188, Vmem, 1..=34);
        self.issue(222, Vmem, 1..=34); // block store
    }

    fn gfx1250(&mut self, rates: Rates) {
        self.issue(11, Valu, [if rates.fast_transcendental { 2 } else { 4 }]);
        self.issue(16, Valu, [32, 8]); // double precision
        self.issue(26, Flat, 1..=2);
        self.0[79] = Effect::Replay;
        for opcodes in [118..=118, 121..=121, 140..=143, 146..=147] {
            self.remove(opcodes);
        }
        self.issue(157, Vmem, [1, 1]); // multicast load
        self.issue(159, Vmem, [1, 2, 2, 3, 5]); // asynchronous load and store
        self.issue(169, Valu, [1]);
        self.issue(170, Vmem, [1, 1]); // prefetch, tensor data mover
        self.issue(173, Lds, [1]); // asynchronous barrier
        self.issue(174, Message, [1]); // cluster barrier signal
        self.issue(175, Valu, [16, 32, 16, 8, 16, 1, 4, 2]); // 177 to 179 are WMMA
        self.0[183] = Effect::ScaleLoad;
        self.issue(184, Valu, [4]); // WMMA
        self.issue(187, Valu, [32]); // double-precision multiply-accumulate
        self.issue(222, Vmem, 1..=290); // block store
    }
}
