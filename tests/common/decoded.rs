//! A capture as plain values, to compare with another.

use std::path::Path;
use std::sync::Mutex;

use sqtt::{Capture, OpenOptions};

/// Each wave's engine, and the text, time and stall of what it executed.
pub type Waves = Vec<(u32, Vec<(String, i64, i64)>)>;

/// Each dispatch's kernels and waves. Every record must find its instruction.
pub fn decode(folder: &Path) -> Vec<(String, Waves)> {
    let capture = Capture::open(&[folder], &OpenOptions::default()).unwrap();
    assert_eq!(capture.diagnostics(), []);
    let decode = |dispatch: sqtt::Dispatch<'_>| {
        let (trace, waves) = (dispatch.trace().unwrap(), Mutex::new(Vec::new()));
        let text = |id| trace.program()[id].text().to_owned();
        let keep = |wave: &sqtt::Wave| {
            let steps = wave.executions().map(|e| (text(e.instruction.unwrap()), e.time, e.stall));
            waves.lock().unwrap().push((wave.engine(), steps.collect()));
        };
        trace.for_each_wave(keep).unwrap();
        let mut waves = waves.into_inner().unwrap();
        assert!(!waves.is_empty());
        waves.sort();
        (trace.kernel_names().join(" "), waves)
    };
    capture.dispatches().map(decode).collect()
}
