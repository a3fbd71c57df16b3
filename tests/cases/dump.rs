//! Decodes and stitches a case's trace, and prints the result a fact to a line.

use std::collections::BTreeMap;
use std::fmt::Debug;

use sqtt::WaitLinker;
use sqtt::{Diagnostic, Family, Pc, Program, Wave};
use sqtt_decode::stitch::{Stitcher, Tally};
use sqtt_decode::token::Framing;
use sqtt_decode::token::{Buffer, Clock, Header};
use sqtt_decode::wave::{Decoder, Ending, Launcher, Location, Prescan, Records};

use crate::case::Case;
use crate::script;

/// All that one trace comes to.
pub struct Decoded {
    pub program: Program,
    pub waves: Vec<Wave>,
    pub records: Records,
    pub diagnostics: Vec<Diagnostic>,
    frequency: Option<u64>,
}

pub fn decode(case: &Case<'_>, bytes: &[u8]) -> Result<Decoded, Diagnostic> {
    let header = Header::read(bytes, Framing::Header, false)?;
    let (family, buffer) = (header.family, Buffer { header, bytes });
    let prescan = Prescan::of(&buffer);
    let entries = prescan.entries.iter().filter(|entry| entry.traced > 0).filter_map(|e| e.pc);
    let roots = entries.chain(prescan.destinations.iter().copied());
    let roots = Vec::from_iter(roots.map(|pc| prescan.from_start.place(pc)));
    let program = Program::reachable_from(family, &roots, |pc| case.function_at(family, pc));
    let stitcher = Stitcher::new(&program);
    let mut decoder = Decoder::new(&buffer, &prescan, &[]);
    let batch = decoder.next().expect("every trace has a batch");
    assert!(decoder.next().is_none(), "a case must fit in one batch");
    let waves: Vec<Wave> =
        batch.tracks.into_iter().map(|track| Wave::stitch(0, track, &stitcher)).collect();

    let totals = decoder.totals();
    let (mut diagnostics, frequency) = (totals.diagnostics, totals.realtime_frequency);
    if case.has_code() {
        let mut tally = Tally::default();
        waves.iter().for_each(|wave| tally.add(&wave.track, &wave.fit));
        diagnostics.extend(tally.diagnostics());
    }
    let mut records = batch.records;
    records.occupancy.splice(..0, records.missed_starts.drain(..).rev());
    Ok(Decoded { program, waves, records, diagnostics, frequency })
}

pub fn dump(case: &Case<'_>, family: Family) -> Vec<String> {
    let bytes = script::trace(case, family);
    let report = |found: &Diagnostic| {
        let offset = found.offset.filter(|_| case.shows("offsets"));
        format!("diagnostic {}{}", found.code, labelled(" at byte ", offset))
    };
    let decoded = match decode(case, &bytes) {
        Ok(decoded) => decoded,
        Err(refusal) => return vec![report(&refusal)],
    };
    if case.shows("tokens") {
        return tokens(family, &bytes);
    }
    let mut lines = Vec::new();
    for wave in &decoded.waves {
        lines.push(heading(case, wave));
        lines.extend(details(case, &decoded.program, wave).iter().map(|line| format!("  {line}")));
    }
    lines.extend(other_records(case, &decoded.records));
    lines.extend(decoded.frequency.map(|hertz| format!("frequency {hertz}")));
    lines.extend(decoded.diagnostics.iter().map(report));
    if case.shows("cuts") {
        lines.push(cuts(case, &bytes));
    }
    lines
}

/// Every token but those with which the encoder opens a trace, and NOPs.
fn tokens(family: Family, bytes: &[u8]) -> Vec<String> {
    let header = Header::read(bytes, Framing::Header, false).unwrap();
    let timed = Clock::new(Buffer { header, bytes }.tokens());
    let own = timed.skip(if family == Family::Gfx9 { 2 } else { 1 });
    own.map(|(time, token)| format!("{time} {token}")).filter(|t| !t.ends_with(" NOP")).collect()
}

fn heading(case: &Case<'_>, wave: &Wave) -> String {
    let track = &wave.track;
    let span = case.shows("times").then(|| format!("{}..{}", wave.begin(), wave.end()));
    let ending = match track.ending {
        Ending::Finished => "",
        Ending::Cut => " unfinished",
        Ending::Interrupted => " interrupted",
    };
    let (place, span) = (location(wave.location()), labelled(" ", span));
    let contexts = unless_zero("contexts", track.contexts.into());
    format!("wave {place}{span}{ending}{contexts}{}", launcher(track.launcher))
}

fn details(case: &Case<'_>, program: &Program, wave: &Wave) -> Vec<String> {
    let mut lines = Vec::new();
    let mut totals: BTreeMap<String, (u64, i64)> = BTreeMap::new();
    for execution in wave.executions() {
        let named = match execution.instruction {
            Some(id) => format!(" {} {}", pc(program.pc(id)), program[id].mnemonic()),
            None => if case.has_code() { " ?" } else { "" }.into(),
        };
        let (time, stall, duration) = (execution.time, execution.stall, execution.duration);
        if case.shows("totals") {
            let total = totals.entry(named).or_default();
            *total = (total.0 + 1, total.1 + duration);
        } else {
            let times = case.shows("times").then(|| format!("{time} {stall} {duration}"));
            lines.push(format!("{}{}{named}", upper(execution.category), labelled(" ", times)));
        }
    }
    let total = |(named, (hits, cycles))| format!("total{named}: {hits} x, {cycles} cycles");
    lines.extend(totals.into_iter().map(total));
    if case.shows("timeline") {
        let segments =
            wave.timeline().iter().map(|s| format!(" {} {}", upper(s.state()), s.cycles()));
        lines.push(format!("timeline{}", segments.collect::<Vec<_>>().join(",")));
    }
    lines.extend(links(program, wave).iter().map(|(counter, link)| format!("{counter} {link}")));

    let fit = &wave.fit;
    lines.extend((fit.misses > 0).then(|| format!("misses {}", fit.misses)));
    lines.extend((fit.substitutions > 0).then(|| format!("substitutions {}", fit.substitutions)));
    lines.extend(fit.failure.filter(|_| case.has_code()).map(|failure| {
        let near = labelled(" near ", failure.pc.map(pc));
        format!("{:?} at record {}{near}", failure.reason, failure.record + 1)
    }));
    lines
}

/// Each wait link's counter, and its records as in `4 <- 1 2`, counted from 1.
pub fn links(program: &Program, wave: &Wave) -> Vec<(&'static str, String)> {
    let mut links = Vec::new();
    WaitLinker::new(program).for_each(wave, |link| {
        let sources: Vec<_> = link.sources.iter().map(|source| (source + 1).to_string()).collect();
        links.push((link.counter.name(), format!("{} <- {}", link.wait + 1, sources.join(" "))));
    });
    links
}

fn other_records(case: &Case<'_>, records: &Records) -> Vec<String> {
    let mut lines = Vec::new();
    lines.extend(records.occupancy.iter().filter(|_| case.shows("occupancy")).map(|r| {
        let (edge, entry) = (if r.start { "start" } else { "end" }, labelled(" ", r.entry.map(pc)));
        format!("{edge} {} {}{entry}{}", r.time, location(r.location), launcher(r.launcher))
    }));
    lines.extend(
        records
            .counters
            .iter()
            .map(|r| format!("counters {} cu={} bank={} {:?}", r.time, r.cu, r.bank, r.counts)),
    );
    lines.extend(records.realtime.iter().map(|r| format!("realtime {} {:#x}", r.time, r.ticks)));
    lines.extend(records.shader_data.iter().map(|r| {
        let flags = unless_zero("flags", r.flags.into());
        format!("data {} {} {:#x}{flags}", r.time, location(r.location), r.value)
    }));
    lines.extend(records.other_simd.iter().map(|r| {
        format!("other-simd {} {} {} wgp={}", upper(r.category), r.time, r.cycles, r.wgp)
    }));
    lines.extend(records.events.iter().filter(|_| case.shows("events")).map(|r| {
        let fields = [("me", r.me.into()), ("pipe", r.pipe.into()), ("flags", r.flags.into())];
        let fields = fields.map(|(name, value)| unless_zero(name, value)).concat();
        let (kind, payload) = (r.event_type, unless_zero("payload", r.payload));
        format!("event {} {} {kind:?}{fields}{payload}", r.time, kind as u8)
    }));
    for r in &records.launches {
        let entry = labelled(" ", r.entry.map(pc));
        lines.push(format!(
            "launch {}{entry} me={} pipe={} flags={}",
            r.time, r.me, r.pipe, r.flags
        ));
        let [vgprs, sgprs, lds, wave] = [r.vgprs, r.sgprs, r.lds_bytes, r.wave_size]
            .map(|size| size.map_or("?".into(), |size| size.to_string()));
        lines.push(format!(
            "  user_sgprs={} vgprs={vgprs} sgprs={sgprs} lds={lds} workgroup={:?} wave={wave}",
            r.user_sgprs, r.workgroup_size
        ));
    }
    lines
}

/// Decodes the trace cut at every byte, and tells the range of waves that any slot ever holds.
fn cuts(case: &Case<'_>, bytes: &[u8]) -> String {
    let (mut fewest, mut most) = (0, 0);
    for decoded in (0..=bytes.len()).filter_map(|length| decode(case, &bytes[..length]).ok()) {
        let mut waves: BTreeMap<Location, i32> = BTreeMap::new();
        for record in decoded.records.occupancy {
            let count = waves.entry(record.location).or_default();
            *count += if record.start { 1 } else { -1 };
            (fewest, most) = (fewest.min(*count), most.max(*count));
        }
    }
    format!("cut anywhere, a slot holds {fewest} to {most} waves")
}

pub fn upper(name: impl Debug) -> String {
    format!("{name:?}").to_uppercase()
}

fn labelled(label: &str, value: Option<impl ToString>) -> String {
    value.map_or_else(String::new, |value| label.to_owned() + &value.to_string())
}

fn unless_zero(name: &str, value: u64) -> String {
    labelled(&format!(" {name}="), (value != 0).then_some(value))
}

fn location(place: Location) -> String {
    format!("{}.{}.{}", place.cu, place.simd, place.slot)
}

fn launcher(Launcher { me, pipe, workgroup, cluster }: Launcher) -> String {
    let queue = unless_zero("me", me.into()) + &unless_zero("pipe", pipe.into());
    queue + &labelled(" workgroup=", workgroup) + &unless_zero("cluster", cluster.into())
}

fn pc(pc: Pc) -> String {
    match pc.code_object {
        0 => format!("{:#x}", pc.address),
        id => format!("{id}/{:#x}", pc.address),
    }
}
