//! Which register dependences an edit breaks, found by following one wave before and after it.

use std::collections::{BTreeMap, HashMap};

use sqtt_decode::isa::{Register, Registers, loads_into_lds};
use sqtt_decode::target::Family;

use crate::code::{Code, Kind};
use crate::path::Path;

/// A wave's first steps hold every dependence of its loops.
const MOST_STEPS: u32 = 20_000;
const MOST_NOTES: usize = 5;

/// An execution that wrote a register, or that is about to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Writer {
    origin: u32,
    site: u32,
}

/// What one execution found in one register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Read {
    register: Register,
    writer: Option<Writer>,
    /// The writer is a load that no wait has retired.
    is_early: bool,
}

/// Says what is broken. `is_exempt` names the sites that are known to need other registers.
pub(crate) fn broken(
    family: Family,
    [(old_code, old_path), (code, path)]: [(&Code, &Path); 2],
    is_exempt: impl Fn(usize) -> bool,
) -> Vec<String> {
    let mut before: Vec<Vec<Read>> = vec![Vec::new(); MOST_STEPS as usize];
    follow(family, old_code, old_path, |reader, read| before[reader.origin as usize].push(read));
    let mut notes = BTreeMap::new();
    follow(family, code, path, |reader, read| {
        let old = before[reader.origin as usize].iter().find(|old| old.register == read.register);
        let Some(old) = old.filter(|&&old| old != read) else { return };
        let involved = [Some(reader), old.writer, read.writer];
        if involved.iter().flatten().any(|writer| is_exempt(writer.site as usize)) {
            return;
        }
        let name = |writer: Writer| code.sites[writer.site as usize].name();
        let source = |writer: Option<Writer>| writer.map_or("the launch".into(), name);
        let key = (reader.site, old.writer.map(|writer| writer.site));
        match read.writer {
            _ if notes.contains_key(&key) => None,
            Some(load) if read.writer == old.writer => {
                read.is_early.then(|| early_read(code, reader, read.register, load))
            }
            _ => Some(format!(
                "{} would read {} from {}, not from {}.",
                name(reader),
                read.register,
                source(read.writer),
                source(old.writer)
            )),
        }
        .map(|note| notes.insert(key, format!("Broken dependence: {note}")));
    });
    let more = notes.len().saturating_sub(MOST_NOTES);
    let mut notes: Vec<String> = notes.into_values().take(MOST_NOTES).collect();
    notes.extend((more > 0).then(|| format!("Broken dependences not listed: {more}.")));
    notes.extend(later_lds_load(old_code, old_path, code, path).filter(|&site| !is_exempt(site)).map(|site| {
        format!(
            "{} is now retired by a later wait. It loads into LDS, so registers cannot show whether \
             its data is read before then.",
            code.sites[site].name()
        )
    }));
    notes
}

/// Names a register that new code reads before its load is retired. If the traced code seems to do
/// so too, it has some other way to wait.
pub(crate) fn unawaited(family: Family, sides: [(&Code, &Path); 2]) -> Option<String> {
    let [traced, new] = sides.map(|(code, path)| {
        let mut first = None;
        follow(family, code, path, |reader, read| {
            first = first.or(read
                .writer
                .filter(|_| read.is_early)
                .map(|load| (reader, read.register, load)));
        });
        first.map(|(reader, register, load)| early_read(code, reader, register, load))
    });
    new.filter(|_| traced.is_none()).map(|note| format!("Broken dependence: {note}"))
}

fn early_read(code: &Code, reader: Writer, register: Register, load: Writer) -> String {
    let [reader, load] = [reader, load].map(|execution| code.sites[execution.site as usize].name());
    format!("{reader} reads {register} before any wait has retired {load}.")
}

/// Calls `visit` for each register that each of a wave's first steps reads.
fn follow(family: Family, code: &Code, path: &Path, mut visit: impl FnMut(Writer, Read)) {
    let mut registers: HashMap<u32, Registers> = HashMap::new();
    let mut writers: Vec<Option<Writer>> = vec![None; Register::COUNT];
    let mut is_outstanding = vec![false; MOST_STEPS as usize];
    let mut waits = path.waits(code).peekable();
    for (position, step) in
        path.steps.iter().enumerate().filter(|(_, step)| step.origin < MOST_STEPS)
    {
        let site = &code.sites[step.site as usize];
        while let Some((_, _, retired)) = waits.next_if(|wait| wait.0 <= position) {
            let origins = retired.iter().map(|&access| path.access(access).origin);
            origins
                .filter(|&origin| origin < MOST_STEPS)
                .for_each(|o| is_outstanding[o as usize] = false);
        }
        let own =
            registers.entry(step.site).or_insert_with(|| Registers::from_text(family, &site.text));
        let execution = Writer { origin: step.origin, site: step.site };
        for &register in &own.reads {
            let writer = writers[register.index()];
            let is_early = writer.is_some_and(|writer| is_outstanding[writer.origin as usize]);
            visit(execution, Read { register, writer, is_early });
        }
        own.writes.iter().for_each(|register| writers[register.index()] = Some(execution));
        is_outstanding[step.origin as usize] |= matches!(site.kind, Kind::Access(..));
    }
}

/// The site of a load into LDS that is retired later than it was.
fn later_lds_load(old_code: &Code, old_path: &Path, code: &Code, path: &Path) -> Option<usize> {
    let origins = old_path.steps.len();
    let (was_due, due) = (old_path.due(old_code, origins), path.due(code, origins));
    let loads = (0..path.accesses.len() as u32).map(|access| path.access(access));
    let mut later = loads.filter(|step| due[step.origin as usize] > was_due[step.origin as usize]);
    later
        .find(|step| loads_into_lds(&code.sites[step.site as usize].text))
        .map(|step| step.site as usize)
}
