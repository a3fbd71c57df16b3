//! For how long each SIMD's vector ALU was at work.
//!
//! The sum of issue cycles would be too much, since gfx950 issues for two waves in one turn. In a
//! long trace, only the start is followed, and gives the ratio of busy cycles to that sum.

use std::collections::BTreeMap;

use crate::analysis::cycle_classes::{CycleClass, Cycles, ratio};
use crate::code::{InstructionId, Program};
use crate::matrix::is_matrix;
use crate::model::{Batch, Wave};
use crate::parallel;
use crate::units::{Category, Cycle, Pc};

/// A SIMD is followed until the end of the wave that brings it to this many executions.
const FOLLOWED_EXECUTIONS: usize = 1 << 16;
const PAGE_CYCLES: Cycle = 4096;
/// An issue that seems to take longer than a word has bits was held up by something else.
const LONGEST_ISSUE: Cycle = 63;

/// A bit for each cycle, and a last word for what reaches into the next page.
type Page = [u64; PAGE_CYCLES as usize / 64 + 1];

/// By [`InstructionId::slot`], whether the matrix unit executes an instruction.
#[derive(Debug)]
pub struct MatrixInstructions(Vec<bool>);

impl MatrixInstructions {
    pub fn new(program: &Program) -> Self {
        let matrix = program.instructions().iter().map(|i| is_matrix(i.mnemonic()));
        Self(std::iter::once(false).chain(matrix).collect())
    }
}

#[derive(Debug, Default)]
struct BusyCycles {
    /// By the page's number.
    pages: BTreeMap<Cycle, Box<Page>>,
    /// Those of the pages that no later wave can touch.
    settled: u64,
    executions: usize,
    /// When following ends, once that is known.
    until: Option<Cycle>,
    /// Whether any execution came after that.
    is_partial: bool,
    /// The VALU issue cycles of what was followed, as the classes of cycles count them.
    issue_cycles: u64,
}

impl BusyCycles {
    fn add(&mut self, wave: &Wave, matrix: &MatrixInstructions) {
        let (mut held, mut page) = (Cycle::MIN, &mut [0; _]);
        let all = &wave.track.records;
        let followed =
            self.until.map_or(all.len(), |until| all.partition_point(|record| record.time < until));
        self.is_partial |= followed < all.len();
        self.executions += followed;
        self.until = self.until.or((self.executions >= FOLLOWED_EXECUTIONS).then(|| wave.end()));
        for (index, (record, &id)) in all[..followed].iter().zip(&wave.ids).enumerate() {
            let start = record.time + record.stall();
            let number = start.div_euclid(PAGE_CYCLES);
            if number != held {
                (held, page) =
                    (number, &mut **self.pages.entry(number).or_insert_with(|| Box::new([0; _])));
            }
            // Without a branch, which could not be predicted.
            let is_valu = record.is(Category::Valu) & !matrix.0[InstructionId::slot(id)];
            let cycles = (record.end() - start).clamp(0, LONGEST_ISSUE) * Cycle::from(is_valu);
            let owned =
                all.get(index + 1).map_or(cycles, |next| (next.time - start).clamp(0, cycles));
            self.issue_cycles += owned as u64;
            let (word, bit) = (start.rem_euclid(PAGE_CYCLES) as usize / 64, start.rem_euclid(64));
            let bits = u128::from((1_u64 << cycles) - 1) << bit;
            page[word] |= bits as u64;
            page[word + 1] |= (bits >> 64) as u64;
        }
    }

    fn settle(&mut self, horizon: Cycle) {
        let is_final = |number: Cycle| number < horizon.div_euclid(PAGE_CYCLES);
        while let Some(first) = self.pages.first_entry().filter(|page| is_final(*page.key())) {
            let (number, page) = first.remove_entry();
            let [words @ .., overflow] = *page;
            self.settled += words.iter().map(|word| u64::from(word.count_ones())).sum::<u64>();
            if overflow != 0 {
                self.pages.entry(number + 1).or_insert_with(|| Box::new([0; _]))[0] |= overflow;
            }
        }
    }
}

/// Follows the waves of one shader engine, by SIMD and kernel entry.
#[derive(Debug, Default)]
pub struct ValuTime([BTreeMap<Option<Pc>, BusyCycles>; 4]);

impl ValuTime {
    pub fn add(&mut self, batch: &Batch, matrix: &MatrixInstructions) {
        parallel::map(self.0.iter_mut().enumerate(), |(simd, kernels)| {
            for wave in batch.waves.iter().filter(|w| usize::from(w.location().simd % 4) == simd) {
                kernels.entry(wave.entry()).or_default().add(wave, matrix);
            }
            kernels.values_mut().for_each(|busy| busy.settle(batch.horizon));
        });
    }

    pub fn finish(&mut self) {
        self.0.iter_mut().flat_map(BTreeMap::values_mut).for_each(|busy| busy.settle(Cycle::MAX));
    }

    /// The cycles of the kernel at `entry`, summed over the SIMDs of `engines`.
    pub fn busy_cycles(engines: &[Self], entry: Option<Pc>, of_waves: &Cycles) -> u64 {
        let simds = || {
            engines.iter().flat_map(|engine| &engine.0).filter_map(|kernels| kernels.get(&entry))
        };
        let (busy, issued) =
            (simds().map(|simd| simd.settled).sum(), simds().map(|simd| simd.issue_cycles).sum());
        match simds().any(|simd| simd.is_partial) {
            true => (ratio(busy, issued) * of_waves[CycleClass::IssueValu] as f64) as u64,
            false => busy,
        }
    }
}
