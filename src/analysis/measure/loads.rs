//! How long each memory instruction took, as far as the waits show.
//!
//! A wait that blocked ends when the last operation that it needs is done, which gives that
//! operation's latency. Every other operation that a wait retires was done by then at the latest.

use super::by_instruction::ByInstruction;
use super::by_workgroup::{Group, Measurement, waves};
use super::timed_wave::WaveTimer;
use crate::analysis::distribution::Distribution;

/// The sums for one memory instruction.
#[derive(Clone, Debug, Default)]
pub struct Latencies {
    pub exact: Distribution,
    pub at_most: Distribution,
    /// The cycles of the waits that ended on it.
    pub waited: u64,
}

/// The sums over one kernel.
#[derive(Clone, Debug, Default)]
pub struct LoadSums(pub ByInstruction<Latencies>);

impl Measurement for LoadSums {
    fn add(&mut self, _: &WaveTimer<'_>, group: &Group) {
        for wave in waves(group) {
            for retirement in &wave.retirements {
                let wait = &wave.steps[retirement.wait];
                for &index in wave.retired_by(retirement) {
                    let operation = &wave.steps[index];
                    let Some(id) = operation.id.filter(|_| wave.selected.contains(&index)) else {
                        continue;
                    };
                    let (row, cycles) = (self.0.row(id), (wait.done() - operation.issued()) as u64);
                    if index == retirement.last && wait.blocked() {
                        row.exact.add(cycles);
                        row.waited += u64::from(wait.busy);
                    } else {
                        row.at_most.add(cycles);
                    }
                }
            }
        }
    }

    fn merge(&mut self, other: &Self) {
        self.0.merge(&other.0, |row, other| {
            row.exact.merge(&other.exact);
            row.at_most.merge(&other.at_most);
            row.waited += other.waited;
        });
    }
}
