//! How each kernel's workgroups were spread over the units, from the starts and ends of all waves.

use std::collections::BTreeMap;

use sqtt_decode::units::{Cycle, Pc};
use sqtt_decode::wave::{Launch, Occupancy, Records};

/// One kernel on the traced shader engines. A unit is a CU, or a WGP from gfx10.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Grid {
    pub waves: u64,
    pub units: u64,
    /// The most waves that one unit held at once.
    pub peak_waves: u32,
    /// How often the kernel was launched, if the trace says.
    pub launches: u64,
    /// The registers of a launch, if the trace has them.
    pub launch: Option<Launch>,
    /// From the first launch to the last end, on the engine where that took longest.
    pub elapsed: Cycle,
    /// How much of `elapsed` that engine's average unit stood empty at the end of a launch.
    pub tail: f64,
    /// The sums of the times of all waves that ended, and of their squares.
    ended: u64,
    wave_cycles: f64,
    squares: f64,
}

impl Grid {
    /// The standard deviation of the waves' times, as a part of their mean.
    pub fn scatter(&self) -> f64 {
        let mean_square = self.squares * self.ended as f64 / self.wave_cycles.powi(2).max(1.0);
        (mean_square - 1.0).max(0.0).sqrt()
    }

    /// Adds another engine.
    pub fn add(&mut self, other: &Self) {
        self.waves += other.waves;
        self.units += other.units;
        self.ended += other.ended;
        self.wave_cycles += other.wave_cycles;
        self.squares += other.squares;
        self.peak_waves = self.peak_waves.max(other.peak_waves);
        self.launches = self.launches.max(other.launches);
        self.launch = self.launch.or(other.launch);
        if other.elapsed > self.elapsed {
            (self.elapsed, self.tail) = (other.elapsed, other.tail);
        }
    }
}

#[derive(Clone, Debug, Default)]
struct Unit {
    /// When the wave in each slot began.
    begins: Vec<Option<Cycle>>,
    waves: u64,
    resident: u32,
    /// The last end in the current launch.
    last_end: Option<Cycle>,
}

#[derive(Debug, Default)]
struct Kernel {
    grid: Grid,
    first_start: Option<Cycle>,
    /// By the unit's number.
    units: Vec<Unit>,
}

/// Follows the kernels of one shader engine.
#[derive(Debug, Default)]
pub(crate) struct GridFollower(BTreeMap<Option<Pc>, Kernel>);

impl GridFollower {
    pub fn add(&mut self, records: &Records) {
        let mut rows = &records.occupancy[..];
        for launch in &records.launches {
            let earlier = rows.iter().take_while(|row| row.time < launch.time).count();
            self.add_rows(&rows[..earlier]);
            rows = &rows[earlier..];
            let kernel = self.0.entry(launch.entry).or_default();
            kernel.end_launch();
            kernel.grid.launches += 1;
            kernel.grid.launch = Some(*launch);
        }
        self.add_rows(rows);
    }

    fn add_rows(&mut self, rows: &[Occupancy]) {
        for run in rows.chunk_by(|a, b| a.entry == b.entry) {
            let kernel = self.0.entry(run[0].entry).or_default();
            run.iter().for_each(|row| kernel.add(row));
        }
    }

    pub fn finish(self) -> impl Iterator<Item = (Option<Pc>, Grid)> {
        self.0.into_iter().map(|(entry, mut kernel)| {
            kernel.end_launch();
            let waves = kernel.units.iter().map(|unit| unit.waves);
            let grid = Grid {
                waves: waves.clone().sum(),
                units: waves.filter(|&waves| waves > 0).count() as u64,
                ..kernel.grid
            };
            (entry, grid)
        })
    }
}

impl Kernel {
    fn add(&mut self, row: &Occupancy) {
        let number = usize::from(row.location.cu);
        if self.units.len() <= number {
            self.units.resize(number + 1, Unit::default());
        }
        let unit = &mut self.units[number];
        let slot = 4 * usize::from(row.location.slot) + usize::from(row.location.simd % 4);
        unit.begins.resize(unit.begins.len().max(slot + 1), None);
        let begin = std::mem::replace(&mut unit.begins[slot], row.start.then_some(row.time));
        if let Some(cycles) = begin.map(|begin| (row.time - begin) as f64) {
            self.grid.ended += 1;
            self.grid.wave_cycles += cycles;
            self.grid.squares += cycles * cycles;
        }
        if row.start {
            unit.waves += 1;
            unit.resident += 1;
            self.grid.peak_waves = self.grid.peak_waves.max(unit.resident);
            self.first_start.get_or_insert(row.time);
        } else {
            unit.resident = unit.resident.saturating_sub(1);
            unit.last_end = Some(row.time);
        }
        self.grid.elapsed = self.grid.elapsed.max(row.time - self.first_start.unwrap_or(row.time));
    }

    fn end_launch(&mut self) {
        // A launch that overlaps the next launch has no tail.
        let is_over = self.units.iter().all(|unit| unit.resident == 0);
        let ends: Vec<Cycle> = self.units.iter_mut().filter_map(|u| u.last_end.take()).collect();
        if let Some(last) = ends.iter().max().filter(|_| is_over) {
            let empty: f64 = ends.iter().map(|end| (last - end) as f64).sum();
            self.grid.tail += empty / ends.len() as f64;
        }
    }
}
