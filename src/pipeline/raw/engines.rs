//! Opening and prescanning the traces of one dispatch.

use std::collections::HashMap;

use sqtt_decode::Threads;

use super::capture::RawDispatch;
use crate::diagnostic::{Code, Diagnostic};
use crate::input::{Bytes, Load, StreamInput};
use crate::lean::Collect;
use crate::parallel;
use crate::target::Family;
use crate::token::{Buffer, Header, find_damage, find_restart};
use crate::units::Pc;
use crate::wave::{AddressMap, Prescan};

/// Lends the current rayon pool to the decoder.
pub(crate) const RAYON: Threads = Threads(|first, second| _ = rayon::join(first, second));

/// One shader engine's trace, mapped and prescanned.
#[derive(Clone, Debug)]
pub struct EngineTrace<'c> {
    pub input: &'c StreamInput,
    /// Where its waves start and jump to.
    pub prescan: Prescan,
    header: Header,
    bytes: Bytes,
}

impl<'c> EngineTrace<'c> {
    /// Opens one trace. Whatever is wrong with it goes to `report`.
    fn open(
        input: &'c StreamInput,
        loads: &[Load],
        assume_trace: bool,
        has_help: bool,
        report: &mut Vec<Diagnostic>,
    ) -> Option<Self> {
        let mut report = |diagnostic| report.push(input.locate(diagnostic));
        let unreadable = |reason| Diagnostic::new(Code::UnreadableFile, reason);
        let (bytes, damage) =
            input.blob.salvage().map_err(|e| report(unreadable(e.reason()))).ok()?;
        if let Some(reason) = damage {
            report(
                unreadable(format!("{reason}; the trace is decoded up to there")).at(bytes.len()),
            );
        }
        if bytes.is_empty() && !input.blob.is_part() {
            report(unreadable("the file is empty; copy it again, or capture again".into()).at(0));
            return None;
        }
        let header = Header::read(&bytes, input.framing, assume_trace).map_err(&mut report).ok()?;
        let damage = (!assume_trace).then(|| find_damage(&Buffer { header, bytes: &bytes }, RAYON));
        let bytes = match damage.flatten() {
            Some(damage) => {
                report(damage.diagnostic);
                bytes.part(0..damage.sound_bytes).filter(|sound| !sound.is_empty())?
            }
            None => bytes,
        };
        let buffer = Buffer { header, bytes: &bytes };
        if let Some(restart) = find_restart(&buffer, RAYON).filter(|_| !assume_trace) {
            report(restart);
        }
        let helpers = has_help.then_some(RAYON);
        let mut prescan = Prescan::new(&buffer, 0, helpers);
        if let Some(high_half) = untraced_high_half(&prescan, loads) {
            prescan = Prescan::new(&buffer, high_half, helpers);
        }
        Some(Self { input, prescan, header, bytes })
    }

    /// Its tokens' bytes.
    pub fn buffer(&self) -> Buffer<'_> {
        Buffer { header: self.header, bytes: &self.bytes }
    }

    pub(crate) fn family(&self) -> Family {
        self.header.family
    }

    /// Places a PC of its prescan as the decoder will, given the same `loads`.
    pub(crate) fn place(&self, pc: Pc, loads: &[&AddressMap]) -> Pc {
        AddressMap::place_by_first(loads, self.prescan.from_start.place(pc))
    }
}

/// Mesa sets the high half of its program addresses once, before the trace begins. Returns the only
/// high half with which such addresses lie in loaded code.
fn untraced_high_half(prescan: &Prescan, loads: &[Load]) -> Option<u32> {
    const LOW_BITS: u32 = 40;
    let entries = prescan.entries.iter().filter_map(|entry| entry.pc);
    let programs = entries.chain(prescan.stages.programs()).filter(|pc| pc.is_absolute());
    let addresses = programs.map(|pc| pc.address).into_set();
    let holds_low_half = |load: &&Load| {
        let start = load.address % (1 << LOW_BITS);
        addresses.range(start..start.saturating_add(load.size).min(1 << LOW_BITS)).next().is_some()
    };
    let mut halves = loads.iter().filter(holds_low_half).map(|load| load.address >> LOW_BITS);
    let half = halves.next().filter(|&first| first != 0 && halves.all(|half| half == first))?;
    u32::try_from(half).ok()
}

/// The dispatch's traces that can be decoded, all of one family, and what is wrong with the rest.
pub(crate) fn open_all(dispatch: RawDispatch<'_>) -> (Vec<EngineTrace<'_>>, Vec<Diagnostic>) {
    let assume_trace = dispatch.capture.options.assume_trace;
    // Finding tokens for another thread moves them between caches, so only idle threads do that.
    let has_help = dispatch.input.streams.len() < rayon::current_num_threads();
    let loads = &dispatch.owner().input.loads;
    let open = |input| {
        let mut diagnostics = Vec::new();
        (EngineTrace::open(input, loads, assume_trace, has_help, &mut diagnostics), diagnostics)
    };
    let (engines, reports): (Vec<_>, Vec<_>) =
        parallel::map(&dispatch.input.streams, open).into_iter().unzip();
    let mut engines: Vec<_> = engines.into_iter().flatten().collect();
    let mut diagnostics = [dispatch.input.diagnostics.clone(), reports.concat()].concat();

    let families = || engines.iter().map(EngineTrace::family);
    let family = families().rev().max_by_key(|&family| families().filter(|&f| f == family).count());
    for odd in engines.extract_if(.., |engine| Some(engine.family()) != family) {
        let message = format!(
            "the header says {}, unlike the other engines' headers, so this engine is left out",
            odd.family()
        );
        diagnostics.push(odd.input.locate(Diagnostic::new(Code::InvalidHeader, message).at(0)));
    }
    diagnostics.extend(copied_engines(&engines));
    (engines, diagnostics)
}

/// Reports the files that hold another engine's waves. Two engines never write the same long run
/// of timed tokens, so the length and the end tell, and no large trace is read for this.
fn copied_engines(engines: &[EngineTrace<'_>]) -> Vec<Diagnostic> {
    const COMPARED_BYTES: usize = 4096;
    let mut originals = HashMap::new();
    let with_waves = engines.iter().filter(|engine| {
        !engine.input.blob.is_part() && engine.prescan.entries.iter().any(|e| e.launched > 0)
    });
    let copies = with_waves.filter_map(|EngineTrace { input, bytes, .. }| {
        let end = &bytes[bytes.len().saturating_sub(COMPARED_BYTES)..];
        let original = *originals.entry((bytes.len(), end)).or_insert(input.engine);
        let message = format!(
            "it has the same trace as engine {original}, so those waves count twice and another \
             engine's are missing; copy the capture again"
        );
        (original != input.engine)
            .then(|| input.locate(Diagnostic::new(Code::EngineCopied, message)))
    });
    copies.collect()
}
