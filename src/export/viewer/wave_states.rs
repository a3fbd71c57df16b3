//! `wstates<K>.json`: how many waves are in state K, over time.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, PoisonError};

use crate::analysis::state_counts::{EncodedTimeline, StateCounts};
use crate::error::Result;
use crate::export::folder::Folder;
use crate::export::json_text::{JsonText, RisingNumbers};
use crate::input::Spool;
use crate::lean::Order;
use crate::model::Wave;
use crate::parallel;
use crate::units::WaveState;

/// The timelines of all waves so far, from all engines.
pub(super) struct WaveStates(Mutex<(Spool, Vec<EncodedTimeline>)>);

impl WaveStates {
    pub fn new(folder: &Folder) -> Self {
        Self(Mutex::new((Spool::in_folder(folder.path()), Vec::new())))
    }

    pub fn add(&self, waves: &[Arc<Wave>]) -> io::Result<()> {
        let mut bytes = Vec::new();
        let new_runs: Vec<EncodedTimeline> =
            waves.iter().map(|wave| EncodedTimeline::encode(wave, &mut bytes)).collect();
        let (spool, runs) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        runs.extend(new_runs.iter().map(|run| run.moved_by(spool.len() as usize)));
        spool.write_all(&bytes)
    }

    pub fn write(self, folder: &Folder) -> Result<()> {
        let (spool, runs) = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        let bytes = spool.finish().map_err(folder.failed())?;
        // Every other segment is EXEC, so it starts first.
        let mut states = WaveState::ALL;
        states.order_by_key(|&state| state != WaveState::Exec);
        let written = parallel::try_map(states, |state| {
            let Some(counts) = StateCounts::new(state, &runs, &bytes) else { return Ok(()) };
            let name = format!("wstates{}.json", state as u8);
            folder.write(&name, |file| write_state(&name, counts, folder, file))
        });
        written.map(drop)
    }
}

/// The two arrays come out of one merge, so the shorter waits in a spool.
fn write_state(
    name: &str,
    mut merge: StateCounts<'_>,
    folder: &Folder,
    file: &mut impl Write,
) -> io::Result<()> {
    let mut spool = Spool::in_folder(folder.path());
    let (mut times, mut counts) = (JsonText::new(&mut *file), JsonText::new(&mut spool));
    let mut rising = RisingNumbers::default();
    write!(times, r#"{{"name":"{name}","time":["#)?;
    while let Some(instants) = merge.next_window() {
        times.rows(instants, |row, instant| row.rising(&mut rising, instant.0))?;
        counts.rows(instants, |row, instant| row.number(instant.1))?;
    }
    times.close(r#"],"state":["#)?;
    times.finish()?;
    counts.close("]}")?;
    counts.finish()?;
    file.write_all(&spool.finish()?)
}
