//! What abridging takes out of a profile, as one short string for a baseline.
//!
//! Instructions are paired by their order among all that ran, so a comparison needs them all. As
//! JSON rows they would make a summary ten times as long. Baselines store this format: base64 of a
//! zlib stream of [`Columns`] as JSON.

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

/// Several million instructions.
const MOST_UNPACKED_BYTES: u64 = 1 << 28;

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

/// Abridges `profile`. Returns what [`unpack`] makes it whole with, if it lost anything.
pub(crate) fn abridge_and_pack(profile: &mut Profile) -> Option<String> {
    let columns = Columns::of(profile);
    profile.abridge();
    if profile.instructions_omitted == 0 && profile.loops_omitted == 0 {
        return None;
    }
    let (json, mut packed) = (serde_json::to_vec(&columns).ok()?, Vec::new());
    ZlibEncoder::new(&json[..], Compression::default()).read_to_end(&mut packed).ok()?;
    Some(STANDARD.encode(packed))
}

/// None if `packed` is damaged, or is another profile's.
pub(crate) fn unpack(packed: &str, profile: &mut Profile) -> Option<()> {
    let (bytes, mut json) = (STANDARD.decode(packed).ok()?, Vec::new());
    ZlibDecoder::new(&bytes[..]).take(MOST_UNPACKED_BYTES).read_to_end(&mut json).ok()?;
    let columns: Columns = serde_json::from_slice(&json).ok()?;
    let instructions = columns.instructions()?;
    let added = instructions.len().checked_sub(profile.instructions.len())?;
    let fits = added as u64 == profile.instructions_omitted
        && columns.loops.len() as u64 == profile.loops_omitted;
    fits.then(|| {
        profile.instructions = instructions;
        profile.loops.extend(columns.loops);
        (profile.instructions_omitted, profile.loops_omitted) = (0, 0);
    })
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
