//! rocprofv2's `code.json`, laid out as a listing with addresses.
//!
//! The file lists instructions in the order in which they first ran, without addresses and without
//! `s_endpgm`. Only the wave files beside it tell which instruction follows which. Instructions
//! get 4 bytes each here, and branches get the offsets that go with those addresses.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::records::{Row, category};
use super::wave_file::WaveFile;
use crate::diagnostic::{Code, Diagnostic};
use crate::input::{
    Blob, Bytes, CodeFile, CodeFormat, CodeInput, Disassembler, Library, Rocprofv2Ui,
};
use crate::isa::{Class, Facts, mnemonic_of};
use crate::lean::Order;
use crate::parallel;
use crate::pipeline::raw::trace::Kernel;
use crate::target::Family;
use crate::units::{Category, Pc};

const INSTRUCTION_BYTES: u64 = 4;
/// Longer than any instruction, so that no stretch of code falls through into the next.
const GAP_BYTES: u64 = 32;

#[derive(Deserialize)]
struct CodeJson {
    code: Vec<Vec<Value>>,
    /// Only rocprofv2 writes this key.
    #[serde(rename = "top_n")]
    _marker: IgnoredAny,
}

#[derive(Deserialize)]
struct WaveBody {
    instructions: Vec<Row<5>>,
}

struct Listed {
    row: Vec<Value>,
    /// The header of the function that starts here.
    header: Option<Value>,
    facts: Facts,
}

/// An instruction's position in the listing, and whether a wave left it by a taken branch.
type Exit = (usize, bool);
/// The instruction to which each exit led, or `None` if a wave ended there.
type Edges = HashMap<Exit, Option<usize>>;

/// The code for the raw traces beside `ui`, if one kernel ran and `library` lacks its code.
pub fn beside_traces(
    ui: &Rocprofv2Ui,
    kernels: &[Kernel],
    library: &Library,
) -> Option<Arc<CodeFile>> {
    let mut entries = kernels.iter().filter(|kernel| kernel.traced > 0).filter_map(|k| k.entry);
    let entry = entries.next().filter(|_| entries.next().is_none())?;
    if library.symbol_at(entry).is_some() {
        return None;
    }
    let blob = lay_out(&ui.code, &ui.waves, entry)?;
    let code = CodeInput { blob, format: CodeFormat::Listing, id: None };
    Some(Arc::new(CodeFile::new(code, Disassembler::default())))
}

/// Says what differs from the code that ran.
pub fn note(code: &Blob) -> Diagnostic {
    let message = "the code comes from rocprofv2's listing, which has no addresses; the addresses \
        and branch offsets shown are not the code object's";
    Diagnostic::new(Code::ListingUsed, message).in_file(&code.name)
}

/// `code` with its first instruction at `entry`, if rocprofv2 wrote it and it lists any.
pub fn lay_out(code: &Blob, waves: &[Blob], entry: Pc) -> Option<Blob> {
    let file: CodeJson = code.json().ok()?;
    let mut listed = instructions(file.code)?;
    let line_of = |instruction: &Listed| instruction.row[2].as_i64();
    let positions: HashMap<i64, usize> =
        listed.iter().zip(0..).filter_map(|(i, position)| Some((line_of(i)?, position))).collect();
    let last_line = *positions.keys().max()?;

    let of_waves = parallel::map(waves, |wave| edges_of(wave, &positions, &listed));
    let mut edges = Edges::new();
    for (exit, next) in of_waves.into_iter().flatten().flatten() {
        let known = edges.entry(exit).or_default();
        *known = known.or(next);
    }
    let mut edges = Vec::from_iter(edges);
    edges.order_by(Ord::cmp);
    let mut end = || {
        let line = last_line.saturating_add(listed.len() as i64);
        let row = Vec::from([json!("s_endpgm"), json!(0), json!(line), json!("")]);
        let row = [row, vec![json!(0); 4]].concat();
        listed.push(Listed { row, header: None, facts: facts_of("s_endpgm") });
        listed.len() - 1
    };
    let edges = edges.into_iter().map(|(exit, next)| (exit, next.unwrap_or_else(&mut end)));
    let edges: HashMap<Exit, usize> = edges.collect();

    let addresses = addresses(&listed, &edges, entry.address);
    let mut rows = Vec::new();
    for (position, Listed { mut row, header, facts }) in listed.into_iter().enumerate() {
        let Some(address) = addresses[position] else { continue };
        if facts.class == Class::Branch {
            let target = edges.get(&(position, true)).and_then(|&target| addresses[target]);
            let words = target.map(|target| target.wrapping_sub(address).cast_signed() / 4 - 1);
            let offset = words.and_then(|words| i16::try_from(words).ok());
            let operand = offset.map_or("unlisted".into(), |n| n.cast_unsigned().to_string());
            row[0] = format!("{} {operand}", mnemonic_of(row[0].as_str()?)).into();
        }
        (row[4], row[5]) = (entry.code_object.into(), address.into());
        rows.extend(header.map(|name| json!([name, 0, 0, "", entry.code_object, address])));
        rows.push(row.into());
    }
    let json = json!({"code": rows}).to_string();
    Some(Blob::bytes(code.name.clone(), Bytes::new(json)))
}

/// The families agree on which instructions branch, call and return.
fn facts_of(text: &str) -> Facts {
    Facts::from_text(Family::Gfx9, text)
}

fn instructions(rows: Vec<Vec<Value>>) -> Option<Vec<Listed>> {
    let (mut listed, mut header) = (Vec::new(), None);
    for row in rows {
        let text = row.first().filter(|_| row.len() >= 6)?.as_str()?.trim_start();
        match text {
            "; Begin ATT ASM" => {}
            _ if text.starts_with(';') => header = Some(text.into()),
            _ => listed.push(Listed { facts: facts_of(text), header: header.take(), row }),
        }
    }
    Some(listed)
}

fn edges_of(wave: &Blob, positions: &HashMap<i64, usize>, listed: &[Listed]) -> Option<Edges> {
    let WaveFile::<WaveBody> { wave } = wave.json().ok()?;
    let (mut edges, mut calls, mut previous) = (Edges::new(), Vec::new(), None);
    for Row([_, code, _, _, line]) in wave.instructions {
        let position = positions.get(&line).copied();
        edges.extend(previous.zip(position.map(Some)));
        previous = position.and_then(|position| match &listed[position].facts {
            Facts { class: Class::Transfer, falls_through: true, .. } => {
                calls.push((position, false));
                None
            }
            Facts { class: Class::Transfer, .. } => calls.pop(),
            Facts { class: Class::Branch, .. } => {
                Some((position, category(code) == Category::Jump))
            }
            facts => facts.falls_through.then_some((position, false)),
        });
    }
    previous.into_iter().for_each(|exit| _ = edges.entry(exit).or_default());
    Some(edges)
}

/// Puts each instruction right after the instruction that falls through to it.
fn addresses(listed: &[Listed], edges: &HashMap<Exit, usize>, start: u64) -> Vec<Option<u64>> {
    let (mut next, mut follows) = (vec![None; listed.len()], vec![false; listed.len()]);
    let seen = (0..listed.len()).filter_map(|from| Some((from, *edges.get(&(from, false))?)));
    // Where the wave files are missing, the order of the listing is all there is.
    let assumed = (1..listed.len()).map(|to| (to - 1, to)).filter(|&(from, to)| {
        let Facts { class, falls_through, .. } = listed[from].facts;
        falls_through && class != Class::Branch && listed[to].header.is_none()
    });
    for (from, to) in seen.chain(assumed) {
        if next[from].is_none() && !follows[to] && to != 0 {
            (next[from], follows[to]) = (Some(to), true);
        }
    }
    let (mut addresses, mut address) = (vec![None; listed.len()], start);
    for first in (0..listed.len()).filter(|&position| !follows[position]) {
        for position in std::iter::successors(Some(first), |&position| next[position]) {
            addresses[position] = Some(address);
            address = address.saturating_add(INSTRUCTION_BYTES);
        }
        address = address.saturating_add(GAP_BYTES);
    }
    addresses
}
