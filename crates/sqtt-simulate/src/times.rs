//! Where the cycles of some waves went, measured or simulated.

use sqtt_decode::cycle_classes::CycleClass;

use crate::code::Code;

const CLASSES: usize = CycleClass::ALL.len();

/// The sums for one instruction.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SiteTimes {
    pub executions: u32,
    /// With the gap before the instruction.
    pub cycles: f64,
}

/// Sums over waves.
#[derive(Clone, Debug)]
pub(crate) struct Times {
    pub waves: usize,
    classes: [f64; CLASSES],
    pub sites: Vec<SiteTimes>,
    /// From the first launch to the last end.
    pub makespan: f64,
}

impl Times {
    pub fn new(sites: usize) -> Self {
        let sites = vec![SiteTimes::default(); sites];
        Self { waves: 0, classes: [0.0; CLASSES], sites, makespan: 0.0 }
    }

    #[inline]
    pub fn add_class(&mut self, class: CycleClass, cycles: f64) {
        self.classes[class as usize] += cycles;
    }

    #[inline]
    pub fn add_execution(&mut self, site: u32, gap: f64, parts: [(CycleClass, f64); 2]) {
        self.add_class(CycleClass::Idle, gap);
        parts.iter().for_each(|&(class, cycles)| self.add_class(class, cycles));
        let sums = &mut self.sites[site as usize];
        sums.executions += 1;
        sums.cycles += gap + parts[0].1 + parts[1].1;
    }

    pub fn of(&self, class: CycleClass) -> f64 {
        self.classes[class as usize]
    }

    pub fn total(&self) -> f64 {
        self.classes.iter().sum()
    }

    pub fn wave_time(&self) -> f64 {
        self.total() / self.waves.max(1) as f64
    }

    /// The cycles of each loop, inner loops included.
    pub fn by_loop(&self, code: &Code) -> Vec<f64> {
        let mut cycles = vec![0.0; code.loops.len()];
        for (site, sums) in self.sites.iter().enumerate().filter(|(_, sums)| sums.cycles > 0.0) {
            code.loops_around(site).for_each(|number| cycles[number] += sums.cycles);
        }
        cycles
    }

    /// The mean cycles of an iteration of a loop.
    pub fn iteration(&self, code: &Code, of_loop: Option<usize>) -> Option<f64> {
        // An edit may have removed the loop's header, but not the branch that ends an iteration.
        let number = of_loop?;
        let own = code
            .sites
            .iter()
            .zip(&self.sites)
            .filter(|(site, _)| site.innermost_loop == Some(number));
        let header = self.sites[code.loops[number].header].executions;
        let branches =
            own.filter(|(site, _)| site.target.is_some()).map(|(_, sums)| sums.executions);
        let iterations = branches.fold(header, u32::max);
        (iterations > 0).then(|| self.by_loop(code)[number] / f64::from(iterations))
    }

    /// The innermost loop that has more than half of the costliest loop's cycles.
    pub fn main_loop(&self, code: &Code) -> Option<usize> {
        let cycles = self.by_loop(code);
        let most = cycles.iter().copied().fold(0.0, f64::max);
        let costliest = cycles.iter().position(|&own| own == most && own > 0.0)?;
        let inner = |outer: &usize| {
            (0..cycles.len())
                .find(|&n| code.loops[n].parent == Some(*outer) && cycles[n] > most / 2.0)
        };
        std::iter::successors(Some(costliest), inner).last()
    }
}
