//! The `occupancy.json` of rocprofv2, and of rocprofv3 before ROCm 7, whose rows are integers.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::records::{OccupancyFile, OccupancyRow};
use crate::units::Cycle;

/// A packed row gives its time in units of this many cycles, rounded down.
pub const PACKED_TICK: Cycle = 8;

/// Reads the file, unless it has no packed row or is damaged.
pub fn unpack(mut file: Map<String, Value>) -> Option<OccupancyFile> {
    let engines = file.iter_mut().filter(|(key, _)| key.parse::<u32>().is_ok());
    let mut is_packed = false;
    for row in engines.filter_map(|(_, rows)| rows.as_array_mut()).flatten() {
        let word = row.as_u64()?;
        let field = |low: u32, bits: u32| (word >> low & ((1 << bits) - 1)) as i64;
        let (kernel, simd, slot) = (field(0, 12), field(12, 2), field(14, 4));
        let (start, cu, ticks) = (field(18, 1), field(19, 4), field(23, 41));
        (*row, is_packed) = (json!([ticks * PACKED_TICK, cu, simd, slot, start, kernel]), true);
    }
    serde_json::from_value(file.into()).ok().filter(|_| is_packed)
}

/// The CU on which most of `waves` start and end, since rocprofv2's wave files name no CU. Each
/// wave is a SIMD, a slot, and its begin and end.
pub fn traced_cu(
    rows: &[OccupancyRow],
    waves: impl Iterator<Item = (u32, u32, [Cycle; 2])>,
) -> Option<u8> {
    let mut matches: BTreeMap<u8, u64> = BTreeMap::new();
    for (simd, slot, times) in waves {
        for (time, start) in times.into_iter().zip([true, false]) {
            for OccupancyRow { location, .. } in rows_at(rows, time, PACKED_TICK, start) {
                if (location.simd.into(), location.slot.into()) == (simd, slot) {
                    *matches.entry(location.cu).or_default() += 1;
                }
            }
        }
    }
    matches.into_iter().max_by_key(|&(_, count)| count).map(|(cu, _)| cu)
}

/// The starts or the ends at `time`, among rows whose times are multiples of `tick`.
pub fn rows_at(
    rows: &[OccupancyRow],
    time: Cycle,
    tick: Cycle,
    start: bool,
) -> impl Iterator<Item = &OccupancyRow> {
    let time = time - time % tick;
    let from = &rows[rows.partition_point(|row| row.time < time)..];
    from.iter().take_while(move |row| row.time == time).filter(move |row| row.start == start)
}
