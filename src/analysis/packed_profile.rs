//! What abridging takes out of a profile, as one short string for a baseline.
//!
//! Instructions are paired by their order among all that ran, so a comparison needs them all. As
//! JSON rows they would make a summary ten times as long. Baselines store this format: base64 of a
//! zlib stream of [`Columns`] as JSON. It is part of the baseline's `schema_version`.

use std::collections::BTreeMap;
use std::io::Read;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::read::{ZlibDecoder, ZlibEncoder};
use serde::{Deserialize, Serialize};

use super::loop_profile::LoopProfile;
use super::profile::{InstructionProfile, KEPT_LOOPS, Profile};
use super::site::Site;

/// About a million instructions.
const MOST_JSON_BYTES: usize = 1 << 26;
/// Each instruction gets a copy of its source line, so one long line could fill any memory.
const MOST_SOURCE_BYTES: usize = 1 << 28;

#[derive(Default, Serialize, Deserialize)]
struct Columns {
    /// Those that follow the summary's own.
    loops: Vec<LoopProfile>,
    source_lines: Vec<String>,
    // The others have an entry for every instruction that ran.
    code_object: Vec<u64>,
    /// The address less the one before it.
    address_step: Vec<u64>,
    text: Vec<String>,
    /// A position in `source_lines`.
    source: Vec<Option<usize>>,
    in_loop: Vec<Option<u64>>,
    hits: Vec<u64>,
    cycles: Vec<u64>,
}

/// Abridges `profile`. Returns what [`unpack`] makes it whole with, if it lost anything and is
/// within the limits.
pub(crate) fn abridge_and_pack(profile: &mut Profile) -> Option<String> {
    let columns = Columns::of(profile);
    profile.abridge();
    if profile.instructions_omitted == 0 && profile.loops_omitted == 0 {
        return None;
    }
    let (json, mut packed) = (serde_json::to_vec(&columns).ok()?, Vec::new());
    if json.len() > MOST_JSON_BYTES || !columns.has_few_source_bytes() {
        return None;
    }
    ZlibEncoder::new(&json[..], Compression::default()).read_to_end(&mut packed).ok()?;
    Some(STANDARD.encode(packed))
}

/// None if `packed` is damaged, is beyond the limits, or is another profile's.
pub(crate) fn unpack(packed: &str, profile: &mut Profile) -> Option<()> {
    let (bytes, mut json) = (STANDARD.decode(packed).ok()?, Vec::new());
    ZlibDecoder::new(&bytes[..]).take(MOST_JSON_BYTES as u64).read_to_end(&mut json).ok()?;
    let columns: Columns = serde_json::from_slice(&json).ok()?;
    let added = columns.text.len().checked_sub(profile.instructions.len())?;
    let fits = added as u64 == profile.instructions_omitted
        && columns.loops.len() as u64 == profile.loops_omitted;
    if !fits || !columns.has_few_source_bytes() {
        return None;
    }
    profile.instructions = columns.instructions()?;
    profile.loops.extend(columns.loops);
    (profile.instructions_omitted, profile.loops_omitted) = (0, 0);
    Some(())
}

impl Columns {
    fn of(profile: &Profile) -> Self {
        let loops = profile.loops.iter().skip(KEPT_LOOPS).cloned().collect();
        let mut columns = Self { loops, ..Self::default() };
        let (mut lines, mut previous) = (BTreeMap::new(), 0);
        for InstructionProfile { site, in_loop, hits, cycles } in &profile.instructions {
            let source = site.source.as_ref().map(|line| {
                *lines.entry(line).or_insert_with(|| {
                    columns.source_lines.push(line.clone());
                    columns.source_lines.len() - 1
                })
            });
            columns.code_object.push(site.code_object);
            columns.address_step.push(site.address.wrapping_sub(previous));
            columns.text.push(site.text.clone());
            columns.source.push(source);
            columns.in_loop.push(*in_loop);
            columns.hits.push(*hits);
            columns.cycles.push(*cycles);
            previous = site.address;
        }
        columns
    }

    fn has_few_source_bytes(&self) -> bool {
        let lines = self.source.iter().flatten().filter_map(|&line| self.source_lines.get(line));
        lines.map(String::len).fold(0, usize::saturating_add) <= MOST_SOURCE_BYTES
    }

    fn instructions(&self) -> Option<Vec<InstructionProfile>> {
        let (mut rows, mut address) = (Vec::new(), 0_u64);
        for (at, text) in self.text.iter().enumerate() {
            address = address.wrapping_add(*self.address_step.get(at)?);
            let source = match *self.source.get(at)? {
                Some(line) => Some(self.source_lines.get(line)?.clone()),
                None => None,
            };
            let code_object = *self.code_object.get(at)?;
            rows.push(InstructionProfile {
                site: Site { code_object, address, text: text.clone(), source },
                in_loop: *self.in_loop.get(at)?,
                hits: *self.hits.get(at)?,
                cycles: *self.cycles.get(at)?,
            });
        }
        Some(rows)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::analysis::cycle_classes::Cycles;

    /// Unpacks `count` instructions that share a source line of `line_bytes`.
    fn unpacked(count: usize, line_bytes: usize) -> Option<Profile> {
        let columns = Columns {
            loops: Vec::new(),
            source_lines: vec!["a".repeat(line_bytes)],
            code_object: vec![1; count],
            address_step: vec![4; count],
            text: vec!["s_nop 0".into(); count],
            source: vec![Some(0); count],
            in_loop: vec![None; count],
            hits: vec![1; count],
            cycles: vec![4; count],
        };
        let (json, mut packed) = (serde_json::to_vec(&columns).unwrap(), Vec::new());
        ZlibEncoder::new(&json[..], Compression::fast()).read_to_end(&mut packed).unwrap();
        let abridged = json!({
            "waves": 1, "wave_cycles": 1, "cycles": Cycles::default(), "addresses": [0, 0],
            "loops": [], "instructions": [], "loops_omitted": 0, "instructions_omitted": count,
        });
        let mut profile = serde_json::from_value(abridged).unwrap();
        unpack(&STANDARD.encode(packed), &mut profile).map(|()| profile)
    }

    #[test]
    fn a_short_string_cannot_unpack_to_gigabytes_of_source_lines() {
        assert_eq!(unpacked(2000, 100).unwrap().instructions.len(), 2000);
        assert!(unpacked(2000, 1 << 20).is_none());
    }
}
