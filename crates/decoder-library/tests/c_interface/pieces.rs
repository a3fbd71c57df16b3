//! `quick_scan` and `build_standalone`, against a parse of the whole trace.

use std::collections::HashMap;
use std::ffi::c_void;
use std::ops::Range;
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;
use std::{fs, thread};

use rocprof_trace_decoder::abi::{self, Pc, Status, status};
use rocprof_trace_decoder::rocprof_trace_decoder_quick_scan;
use sqtt_decode::target::Family;
use sqtt_decode::token::{Buffer, Clock, Framing, Header, Token};

use crate::client::{Client, Decoder};
use crate::conventions::trace_of;
use crate::handles::fixture;
use crate::records::{read_listing, traces_in};

/// A trace, what its parse gives, and a handle that has scanned it in chunks.
struct Whole<'a> {
    bytes: &'a [u8],
    tokens: Vec<(i64, Token)>,
    parse: &'a dyn Fn(&[u8]) -> Client,
    parsed: Client,
    chunks: Vec<Range<usize>>,
    decoder: Decoder,
}

/// What a scan also tells of a dispatch.
fn resources(d: &abi::Dispatch) -> impl PartialEq + std::fmt::Debug + use<> {
    (d.me, d.pipe, d.entry, d.vgprs, d.sgprs, d.lds_bytes, d.workgroup_size, d.flags)
}

impl<'a> Whole<'a> {
    /// Chunks begin at the first suitable tokens from `seams` on.
    fn new(bytes: &'a [u8], seams: &[usize], parse: &'a dyn Fn(&[u8]) -> Client) -> Self {
        let header = Header::read(bytes, Framing::Header, false).unwrap();
        let tokens = Vec::from_iter(Clock::new(Buffer { header, bytes }.tokens()));
        let start_at = |&seam: &usize| {
            // Hardware's chunks end with a line of 32 bytes.
            let mut starts = tokens.iter().map(|(_, token)| token.position);
            Some(starts.find(|position| position / 2 >= seam && position % 64 == 0)? / 2)
        };
        let mut starts =
            [vec![0], seams.iter().filter_map(start_at).collect(), vec![bytes.len()]].concat();
        starts.dedup();
        let chunks = starts.windows(2).map(|pair| pair[0]..pair[1]).collect();
        let (parsed, decoder) = (parse(bytes), Decoder::new());
        let whole = Self { bytes, tokens, parse, parsed, chunks, decoder };
        whole.scan();
        whole
    }

    fn scan(&self) {
        let (mut dispatches, mut events) = (Vec::new(), Vec::new());
        for (chunk, index) in self.chunks.iter().zip(0..) {
            let (result, found) = self.decoder.scan(index, &self.bytes[chunk.clone()]);
            assert_eq!(result, status::SUCCESS);
            let start = chunk.start as u64;
            dispatches
                .extend(found.dispatches.iter().map(|d| (d.time, start + d.offset, resources(d))));
            events.extend(
                found.events.iter().map(|e| (e.time, start + e.offset, e.event_type, e.pipe)),
            );
        }
        let parsed = self.parsed.dispatches.iter().map(|d| (0, d.offset, resources(d)));
        assert_eq!(dispatches, Vec::from_iter(parsed));
        let of_queues = self.parsed.events.iter().filter(|e| [1, 2, 5, 11].contains(&e.event_type));
        assert_eq!(events, Vec::from_iter(of_queues.map(|e| (0, e.offset, e.event_type, e.pipe))));
    }

    /// Checks the waves that lie within a range of a chunk, and returns how many there are.
    fn check_cut(&self, index: usize, range: Range<usize>) -> usize {
        let chunk = &self.chunks[index];
        let [begin, end] = [range.start, range.end].map(|offset| (offset - chunk.start) as u64);
        let piece = self.decoder.cut(index as u64, &self.bytes[chunk.clone()], begin, end).unwrap();
        let piece = (self.parse)(&piece);
        assert!(!piece.lines.contains(&"info 1".into()), "{range:?} looks damaged");
        let launched =
            self.parsed.dispatches.iter().filter(|d| range.contains(&(d.offset as usize)));
        assert_eq!(
            Vec::from_iter(piece.dispatches.iter().map(resources)),
            Vec::from_iter(launched.map(resources))
        );

        let time_at = |offset| {
            let before = self.tokens.partition_point(|(_, token)| token.offset() < offset);
            self.tokens.get(before).map_or(i64::MAX, |token| token.0)
        };
        let (first, last) = (time_at(range.start), time_at(range.end));
        let inside = self.parsed.waves.iter().filter(|wave| first < wave.begin && wave.end < last);
        let inside = Vec::from_iter(inside);
        let Some(earliest) = inside.first() else { return 0 };

        let fits_at = |shift: i64| {
            inside.iter().all(|whole| {
                let place = (whole.simd_and_slot, whole.begin - shift, whole.end - shift);
                let mut waves = piece.waves.iter();
                let found = waves.find(|wave| (wave.simd_and_slot, wave.begin, wave.end) == place);
                found.is_some_and(|w| {
                    w.instructions == whole.instructions && w.states == whole.states
                })
            })
        };
        let mut shifts = piece.waves.iter().map(|wave| earliest.begin - wave.begin);
        assert!(shifts.any(fits_at), "the {} waves of {range:?} differ", inside.len());
        inside.len()
    }

    /// Cuts each chunk whole, from each dispatch on, and at arbitrary bytes.
    fn check_cuts(&self) -> usize {
        let mut waves = 0;
        for (index, Range { start, end }) in self.chunks.iter().cloned().enumerate() {
            let dispatches = self.parsed.dispatches.iter().map(|d| d.offset as usize..end);
            let arbitrary = start + (end - start) / 7..end - (end - start) / 11;
            for range in dispatches.chain([start..end, arbitrary]) {
                if range.start >= start && range.len() > 8 {
                    waves += self.check_cut(index, range);
                }
            }
        }
        waves
    }
}

fn parse_with(code: HashMap<Pc, (String, u64)>) -> impl Fn(&[u8]) -> Client {
    move |trace| {
        let mut source =
            Client { buffers: vec![trace.into()], code: code.clone(), ..Client::default() };
        let (result, client) = Decoder::new().parse_from(&mut source);
        assert_eq!(result, status::SUCCESS);
        client
    }
}

pub fn check(case: &Path) {
    let parse = parse_with(read_listing(&case.join("listing.tsv")));
    let mut waves = [0; 2];
    for trace in traces_in(&case.join("input")) {
        let bytes = fs::read(trace).unwrap();
        if case.ends_with("gfx9-v2-garbage") {
            return assert_eq!(Decoder::new().scan(0, &bytes).0, status::INVALID_SHADER_DATA);
        }
        let whole = Whole::new(&bytes, &[256], &parse);
        waves = [waves[0] + whole.parsed.waves.len(), waves[1] + whole.check_cuts()];
    }
    assert_eq!(waves[0] > 0, waves[1] > 0, "no piece held a whole wave");
}

#[test]
fn pieces_of_every_family_keep_their_code_objects() {
    for gpu in ["gfx942", "gfx1030", "gfx1100", "gfx1201", "gfx1250"] {
        let ([trace, elf], decoder) = (fixture(gpu), Decoder::new());
        decoder.load(1, 0, 1, &elf);
        let parse = |bytes: &[u8]| decoder.parse(bytes).1;
        for seams in [&[][..], &[trace.len() / 4]] {
            assert!(Whole::new(&trace, seams, &parse).check_cuts() > 0, "{gpu}");
        }
    }
}

/// Checks a cut from every byte of `lines`, and up to every byte.
fn check_every_cut(family: Family, lines: &[&str]) {
    let (trace, parse) = (trace_of(family, lines), parse_with(HashMap::new()));
    let whole = Whole::new(&trace, &[], &parse);
    let tails = (0..trace.len() - 8).map(|begin| begin..trace.len());
    let cuts = tails.chain((9..trace.len()).map(|end| 0..end));
    assert!(cuts.map(|range| whole.check_cut(0, range)).sum::<usize>() > trace.len() / 4);
}

#[test]
fn a_gfx9_piece_keeps_the_long_waits_of_its_waves() {
    let wave = ["WAVE_START delta=1", "ISSUE status=3", "MISC event=1", "ISSUE status=3"];
    let first = ["5000 MISC", "MISC event=1", "MISC delta=1", "TIMESTAMP delta=1 value=1009002"];
    let end = ["TIMESTAMP value=1020001", "MISC event=1", "WAVE_END", "MISC delta=2"];
    let last = ["MISC delta=1", "TIMESTAMP value=1030003", "MISC delta=1"];
    check_every_cut(Family::Gfx9, &[&first[..], &wave, &end, &last].concat());

    // The second chunk begins at the first TIMESTAMP, one token before it, and at its reset.
    for padding in [&["MISC delta=1"; 12][..], &["MISC delta=1"; 13], &["MISC delta=1"; 14]] {
        let lines = [&first[..1], padding, &first[1..], &wave, &end, &last].concat();
        let (trace, parse) = (trace_of(Family::Gfx9, &lines), parse_with(HashMap::new()));
        assert_eq!(Whole::new(&trace, &[64], &parse).check_cut(1, 64..trace.len()), 1);
    }
}

#[test]
fn a_piece_can_begin_in_the_middle_of_a_load() {
    let load = [0x204, 0xf00, 0x304, 0, 0x104, 0x1000, 0x404, 0, 4, 7 << 2];
    let wave = ["8 WAVE_START", "12 ISSUE status=3", "20 WAVE_END", "40 MISC"];
    for signature in [0x434f_5200, 0] {
        let write = |value| format!("REG pipe=2 write=1 register=0xc342 value={value}");
        let markers = Vec::from_iter([signature].iter().chain(&load).map(write));
        let lines = Vec::from_iter(markers.iter().map(String::as_str).chain(wave));
        let trace = trace_of(Family::Gfx9, &lines);
        let entry = Pc { address: 0x100, code_object: 7 };
        let parse = parse_with(HashMap::from([(entry, ("s_nop 0".into(), 4))]));
        let whole = Whole::new(&trace, &[], &parse);
        assert_eq!(whole.parsed.waves[0].instructions[0].3, entry);
        for begin in (24..112).step_by(8) {
            assert_eq!(whole.check_cut(0, begin..trace.len()), 1);
        }
    }
}

#[test]
fn a_gfx9_piece_keeps_the_phase_that_other_waves_set() {
    // Slot 1's instructions overlap. Each later VALU instruction therefore lasts 8 cycles, not 4.
    let start = ["8 WAVE_START slot=1", "12 ISSUE status=8", "16 MISC", "20 WAVE_START"];
    let overlap = ["24 INST slot=1 opcode=2", "24 ISSUE status=8", "24 INST slot=1 opcode=2"];
    let beside = ["28 WAVE_END slot=1", "40 ISSUE status=2", "44 INST opcode=5", "60 WAVE_END"];
    let later = ["WAVE_START delta=1", "ISSUE delta=1 status=2", "INST delta=1 opcode=5"];
    let gap = ["MISC delta=1"; 20];
    let lines = [&start[..], &overlap, &beside, &gap, &later, &["WAVE_END"], &gap[..2]].concat();
    check_every_cut(Family::Gfx9, &lines);

    let (trace, parse) = (trace_of(Family::Gfx9, &lines), parse_with(HashMap::new()));
    let in_chunks = Whole::new(&trace, &[80], &parse);
    assert_eq!(in_chunks.parsed.waves[2].instructions[0].2, 8);
    assert_eq!(in_chunks.check_cut(1, in_chunks.chunks[1].clone()), 1);
}

#[test]
fn a_piece_can_begin_and_end_in_the_middle_of_a_byte() {
    let first = ["1 WAVE_START slot=1", "2 VALU slot=1", "3 WAVE_END slot=1", "4 VALU"];
    let second =
        ["9 WAVE_START", "10 VALU", "11 VALU", "12 VALU", "20 WAVE_END", "30 VALU", "40 VALU"];
    check_every_cut(Family::Gfx12, &[&first[..], &second].concat());
}

#[test]
fn a_gfx1250_piece_knows_the_recent_slots() {
    let first = ["1 INST slot=3 opcode=10", "2 INST slot=4 opcode=10", "3 INST slot=5 opcode=10"];
    let second = [
        "4 VALU recent=1",
        "9 WAVE_START slot=3",
        "10 VALU recent=2",
        "11 VALU",
        "20 WAVE_END slot=3",
    ];
    check_every_cut(Family::Gfx1250, &[&first[..], &second, &["90 WAVE_ALLOC"]].concat());
}

#[test]
fn a_chunk_waits_for_the_one_before_but_not_for_ever() {
    let (trace, decoder) = (trace_of(Family::Gfx9, &["REG_CS me=1 value=1"]), Decoder::new());
    // rocprofv3's first chunk on gfx9 is the header alone.
    let (header, tokens) = trace.split_at(8);
    assert_eq!(decoder.cut(1, tokens, 0, 10), Err(status::INVALID_ARGUMENT));
    assert_eq!(decoder.scan(1, tokens).0, status::OUT_OF_RESOURCES);
    let found = thread::scope(|scope| {
        let second = scope.spawn(|| decoder.scan(1, tokens).1.dispatches);
        assert_eq!(decoder.scan(0, header).0, status::SUCCESS);
        second.join().unwrap()
    });
    assert_eq!(found[0].offset + 8, decoder.scan(0, &trace).1.dispatches[0].offset);
}

#[test]
fn callbacks_come_in_the_order_of_their_chunks() {
    static ORDER: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    unsafe extern "C" fn note(_: u32, _: *mut c_void, _: u64, chunk: *mut c_void) -> Status {
        if chunk.is_null() {
            thread::sleep(Duration::from_millis(50));
        }
        ORDER.lock().unwrap().push(chunk.addr());
        status::SUCCESS
    }
    let (trace, decoder) = (trace_of(Family::Gfx9, &["REG_CS me=1 value=1"]), Decoder::new());
    let scan = |index: u64, chunk: &[u8]| {
        let (start, length) = (chunk.as_ptr().cast(), chunk.len() as u64);
        let user = std::ptr::without_provenance_mut(index as usize);
        // SAFETY: they are a slice's, and the callback reads nothing.
        unsafe {
            rocprof_trace_decoder_quick_scan(decoder.0, index, start, length, Some(note), user)
        }
    };
    thread::scope(|scope| {
        scope.spawn(|| scan(1, &trace[8..]));
        scan(0, &trace);
    });
    assert_eq!(*ORDER.lock().unwrap(), [0, 1]);
}

#[test]
fn wrong_chunks_and_ranges_are_refused() {
    let ([trace, _], decoder) = (fixture("gfx1201"), Decoder::new());
    let length = trace.len() as u64;
    for (begin, end) in [(0, 8), (100, 50), (0, length + 1), (u64::MAX - 3, 100)] {
        assert_eq!(decoder.cut(0, &trace, begin, end), Err(status::INVALID_ARGUMENT));
    }
    assert_eq!(decoder.cut(0, b"this is not a trace", 0, 12), Err(status::INVALID_SHADER_DATA));
    assert_eq!(decoder.scan(0, b"this is not a trace").0, status::INVALID_SHADER_DATA);
    assert_eq!(decoder.scan(0, &trace[..7]).0, status::INVALID_ARGUMENT);
    assert_eq!(decoder.scan(0, &[]).0, status::SUCCESS);

    let (result, found) = decoder.scan(0, &[&trace[..], &[0; 4096], &trace[8..]].concat());
    assert_eq!((result, found.dispatches.len()), (status::SUCCESS, 1));
    assert_eq!(found.lines.last().unwrap(), "info 1");
}
