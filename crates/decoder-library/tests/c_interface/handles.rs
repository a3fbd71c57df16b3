//! Handles, their code objects and their filters.

use std::ffi::c_void;
use std::{fs, ptr, thread};

use rocprof_trace_decoder::abi::{self, Pc, Record, RecordRequest, Status, status};
use rocprof_trace_decoder::*;

use crate::client::{Client, Decoder};
use crate::interface::{ONE_WAVE, client, trace};

/// A fixture's first trace, and its code object, whose id is 1.
pub fn fixture(gpu: &str) -> [Vec<u8>; 2] {
    ["demo_1_shader_engine_0_1.att".into(), format!("demo_{gpu}_code_object_id_1.out")]
        .map(|name| fs::read(common::fixture(gpu).join(name)).unwrap())
}

fn loaded(gpu: &str) -> (Decoder, Vec<u8>) {
    let ([trace, elf], decoder) = (fixture(gpu), Decoder::new());
    assert_eq!(decoder.load(1, 0, 1, &elf), status::SUCCESS);
    (decoder, trace)
}

fn is_stitched(client: &Client) -> bool {
    assert!(!client.waves.is_empty());
    client.waves.iter().flat_map(|wave| &wave.instructions).all(|i| i.3 != Pc::default())
}

#[test]
fn the_version_is_that_of_the_interface() {
    let mut version = abi::Version::default();
    assert_eq!(rocprof_trace_decoder_get_version(Some(&mut version)), status::SUCCESS);
    assert_eq!(version, abi::Version { size: 24, major: 0, minor: 2, patch: 2 });
    assert_eq!(rocprof_trace_decoder_get_version(None), status::INVALID_ARGUMENT);
}

#[test]
fn a_destroyed_handle_is_refused() {
    let (decoder, trace) = loaded("gfx1201");
    assert_eq!(rocprof_trace_decoder_destroy_handle(decoder.0), status::SUCCESS);
    let _later = Decoder::new();
    let results = [
        rocprof_trace_decoder_create_handle(None),
        rocprof_trace_decoder_destroy_handle(decoder.0),
        rocprof_trace_decoder_codeobj_unload(decoder.0, 1),
        decoder.load(1, 0, 1, b"code"),
        decoder.filter(&[]),
        decoder.parse(&trace).0,
        decoder.scan(0, &trace).0,
        decoder.cut(0, &trace, 0, 100).unwrap_err(),
    ];
    assert_eq!(results, [status::INVALID_ARGUMENT; 8]);
}

#[test]
fn waves_need_code_and_other_records_do_not() {
    let (decoder, trace) = loaded("gfx942");
    assert!(is_stitched(&decoder.parse(&trace).1));
    let unload = || rocprof_trace_decoder_codeobj_unload(decoder.0, 1);
    assert_eq!([unload(), unload()], [status::SUCCESS, status::ERROR]);
    assert_eq!(decoder.parse(&trace).0, status::NOT_IMPLEMENTED);

    assert_eq!(decoder.filter(&[(abi::Occupancy::TYPE, 0)]), status::SUCCESS);
    let (result, client) = decoder.parse(&trace);
    assert_eq!(result, status::SUCCESS);
    assert!(matches!(client.calls[..], [(abi::Occupancy::TYPE, 2..)]), "{:?}", client.calls);
}

#[test]
fn a_load_replaces_its_id_and_a_bad_one_changes_nothing() {
    let (decoder, trace) = loaded("gfx942");
    let [_, other] = fixture("gfx1201");
    assert_eq!(decoder.load(1, 0, 1, b"not an ELF file"), status::ERROR);
    assert_eq!(decoder.load(1, 0, 1, &other[..other.len() / 2]), status::ERROR);
    let wrong_arguments = [
        decoder.load(1, 0, 0, &other),
        decoder.load(1, u64::MAX, 2, &other),
        decoder.load(1, 0, 1, &[]),
    ];
    assert_eq!(wrong_arguments, [status::INVALID_ARGUMENT; 3]);
    assert!(is_stitched(&decoder.parse(&trace).1));

    assert_eq!(decoder.load(1, 0, 1, &other), status::SUCCESS);
    let (result, client) = decoder.parse(&trace);
    assert_eq!((result, is_stitched(&client)), (status::SUCCESS, false));
    assert!(client.lines.contains(&"info 2".into()));
}

#[test]
fn an_address_without_a_marker_is_found_by_the_latest_load_there() {
    let (decoder, whole) = loaded("gfx1201");
    let entry = decoder.parse(&whole).1.waves[0].instructions[0].3.address;
    let base = 0x10_0000;
    let start = format!("REG compute=1 register=0xc value={}", (base + entry) >> 8);
    let trace = trace(&[&start, "1 WAVE_START", "2 IMM_ONE", "3 INST opcode=1"]);
    let first_pc = || decoder.parse(&trace).1.waves[0].instructions[0].3;
    assert_eq!(first_pc(), Pc::default());

    assert_eq!(decoder.load(2, base, 0x1_0000, &fixture("gfx942")[1]), status::SUCCESS);
    assert_eq!(decoder.load(3, base, 0x1_0000, &fixture("gfx1201")[1]), status::SUCCESS);
    assert_eq!(first_pc(), Pc { address: base + entry, code_object: 0 });
}

#[test]
fn callbacks_replace_the_code_and_the_buffer_until_they_are_taken_back() {
    let (decoder, fixture) = loaded("gfx1201");
    let mut source = client(vec![trace(ONE_WAVE); 2], &[("v_nop", 4), ("s_endpgm", 4)]);
    let (result, from_callbacks) = decoder.parse_from(&mut source);
    assert_eq!((result, from_callbacks.waves.len()), (status::SUCCESS, 2));
    assert!(is_stitched(&from_callbacks));
    assert!(!is_stitched(&decoder.parse_from(&mut client(vec![fixture.clone()], &[])).1));
    assert!(is_stitched(&decoder.parse(&fixture).1));
    assert_eq!(decoder.parse(b"not a trace").0, status::INVALID_SHADER_DATA);
    assert_eq!(decoder.parse(&[]).0, status::SUCCESS);
}

#[test]
fn a_filter_lets_through_just_its_types() {
    let (decoder, trace) = loaded("gfx1100");
    let all = decoder.parse(&trace).1;
    let types = ["gfxip", "occupancy", "counters", "wave inst state", "info", "event"];
    let later_types = ["shaderdata", "realtime", "frequency", "other_simd", "dispatch"];
    for (names, record_type) in types.iter().chain(&later_types).zip(0..) {
        assert_eq!(decoder.filter(&[(record_type, 0)]), status::SUCCESS);
        let is_named = |line: &&String| names.split(' ').any(|name| line.starts_with(name));
        let expected = Vec::from_iter(all.lines.iter().filter(is_named).cloned());
        assert_eq!(decoder.parse(&trace).1.lines, expected, "{names}");
    }
    decoder.filter(&[]);
    assert_eq!((decoder.parse(&trace).1.calls, decoder.scan(0, &trace).1.calls), (vec![], vec![]));
    // SAFETY: null is allowed.
    unsafe { rocprof_trace_decoder_set_record_filter(decoder.0, ptr::null()) };
    assert_eq!(decoder.parse(&trace).1.lines, all.lines);
}

#[test]
fn immediate_records_come_singly_and_early() {
    let (decoder, trace) = loaded("gfx1100");
    let [usual, immediate] = [0, RecordRequest::IMMEDIATE].map(|flags| {
        decoder.filter(&[(abi::Wave::TYPE, 0), (abi::Occupancy::TYPE, flags)]);
        decoder.parse(&trace).1
    });
    assert!(immediate.calls.iter().all(|call| call.1 == 1));
    assert_eq!([usual.calls[0].0, immediate.calls[0].0], [abi::Wave::TYPE, abi::Occupancy::TYPE]);
    let [usual, immediate] = [usual, immediate].map(|mut client| {
        client.lines.sort_by_key(|line| line.starts_with("occupancy"));
        client.lines
    });
    assert_eq!(usual, immediate);
}

#[test]
fn a_refused_filter_leaves_the_earlier_one() {
    let (decoder, trace) = loaded("gfx1100");
    decoder.filter(&[(abi::GFXIP, 0)]);
    for requests in [&[(3, 0), (3, 0)][..], &[(12, 0)], &[(3, 1)], &[(1, 2)]] {
        assert_eq!(decoder.filter(requests), status::INVALID_ARGUMENT, "{requests:?}");
    }
    assert_eq!(decoder.filter(&[(abi::MARKER, 1)]), status::NOT_IMPLEMENTED);
    let set = |size, words: &[u64], count| {
        let requests = words.first().map_or(ptr::null(), |_| words.as_ptr().cast());
        let filter = abi::RecordFilter { size, requests, count };
        // SAFETY: no size that the library may accept is larger than its memory.
        unsafe { rocprof_trace_decoder_set_record_filter(decoder.0, &filter) }
    };
    let malformed =
        [set(23, &[], 0), set(24, &[], 1), set(24, &[8], 1), set(24, &[u64::MAX, 1], 1)];
    assert_eq!(malformed, [status::INVALID_ARGUMENT; 4]);
    assert_eq!(decoder.parse(&trace).1.lines, ["gfxip 11"]);

    // The requests of a later release may be longer.
    assert_eq!(set(24, &[24, abi::Info::TYPE.into(), u64::MAX, 16, 0], 2), status::SUCCESS);
    assert_eq!(decoder.parse(&trace).1.lines, ["gfxip 11"]);
}

#[test]
fn threads_parse_with_one_handle_while_its_code_is_replaced() {
    let (decoder, trace) = loaded("gfx942");
    let (expected, [_, elf]) = (decoder.parse(&trace).1.waves, fixture("gfx942"));
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                for id in 1..4 {
                    assert_eq!(decoder.load(id, 0, 1, &elf), status::SUCCESS);
                    assert!(decoder.parse(&trace).1.waves == expected);
                }
            });
        }
    });
}

#[test]
fn a_callback_may_destroy_its_own_handle() {
    unsafe extern "C" fn destroy(_: u32, _: *mut c_void, _: u64, user: *mut c_void) -> Status {
        rocprof_trace_decoder_destroy_handle(abi::Handle { id: user.addr() as u64 });
        status::SUCCESS
    }
    let (decoder, trace) = loaded("gfx1201");
    let (start, length) = (trace.as_ptr().cast(), trace.len() as u64);
    let user = ptr::without_provenance_mut(decoder.0.id as usize);
    // SAFETY: they are a slice's, and the callback reads nothing.
    let parse =
        || unsafe { rocprof_trace_decoder_parse(decoder.0, start, length, Some(destroy), user) };
    assert_eq!([parse(), parse()], [status::SUCCESS, status::INVALID_ARGUMENT]);
}
