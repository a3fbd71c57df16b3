//! The parts of the C interface that no real capture exercises.

use std::ffi::CStr;
use std::mem::offset_of;
use std::path::Path;
use std::process::{Command, Stdio};

use rocprof_trace_decoder::abi::{self, Pc, status};
use rocprof_trace_decoder::*;
use sqtt_decode::target::Family;
use sqtt_decode::token::Encoder;

use crate::client::Client;

/// A gfx12 trace whose kernel is at GPU address 0x1000.
pub fn trace(lines: &[&str]) -> Vec<u8> {
    let mut encoder = Encoder::new(Family::Gfx12, 0);
    encoder.push_line("REG compute=1 register=0xc value=0x10");
    lines.iter().for_each(|line| encoder.push_line(line));
    encoder.finish()
}

pub fn client(buffers: Vec<Vec<u8>>, code: &[(&str, u64)]) -> Client {
    let places = (0x1000..).step_by(4).map(|address| Pc { address, code_object: 0 });
    let code = places.zip(code).map(|(pc, &(text, size))| (pc, (text.to_owned(), size))).collect();
    Client { buffers, code, ..Client::default() }
}

pub const ONE_WAVE: &[&str] = &["1 WAVE_START", "2 VALU", "9 WAVE_END"];

#[test]
fn long_text_and_an_end_of_size_zero_are_understood() {
    let long = format!("v_mov_b32 v0, v1{}", " ".repeat(1000));
    let mut client = client(vec![trace(ONE_WAVE)], &[(&long, 4), ("s_endpgm", 0)]);
    assert_eq!(client.parse(), status::SUCCESS);
    assert_eq!(client.lines[2..4], ["inst 2 6 0 1 0 4096", "inst 3 11 0 6 0 4100"]);
}

#[test]
fn records_and_notices_come_in_order_and_once() {
    let lossy = trace(&[
        "REG register=0xc342 value=0x434f5200",
        "REG register=0xc342 value=0x186a0006",
        "1 WAVE_START slot=1",
        "REG_INIT type=2 value=0x8001",
        "TIMESTAMP loss=1",
        "2 SHADER_DATA_SHORT slot=1 value=5",
        "3 WAVE_END slot=2",
    ]);
    let mut client = client(vec![lossy.clone(), lossy], &[]);
    assert_eq!(client.parse(), status::SUCCESS);
    let each = [
        "dispatch 1",
        "event 6",
        "occupancy 0 0 0 2 1 0 0",
        "occupancy 1 0 0 1 1 0 4096",
        "occupancy 3 0 0 2 0 0 0",
        "shaderdata 2 5 0 0 1 1",
    ];
    let (wave, lost) = ("wave 0 0 1 1 1 0", "info 1");
    let first = ["info 3", wave, lost, "frequency 100000000"];
    assert_eq!(client.lines, [&["gfxip 12"][..], &each, &first, &each, &[wave, lost]].concat());
}

#[test]
fn a_long_wait_is_stored_as_the_largest_value() {
    let mut client = client(vec![trace(&["1 WAVE_START", "2 VALU", "5000000003 IMM_ONE"])], &[]);
    client.parse();
    assert!(
        client.lines.contains(&"inst 3 9 16777215 2147483647 0 0".to_owned()),
        "{:?}",
        client.lines
    );
    assert!(client.lines.contains(&"state 3 2147483647".to_owned()));
}

#[test]
fn a_bad_buffer_fails_the_call_but_spares_the_others() {
    let mut client = client(vec![b"not a trace".to_vec(), trace(ONE_WAVE)], &[]);
    assert_eq!(client.parse(), status::INVALID_SHADER_DATA);
    assert_eq!(client.lines[..2], ["gfxip 12", "wave 0 0 0 1 9 0"]);
}

#[test]
fn a_refusal_ends_the_call() {
    let mut client =
        Client { answer: status::OUT_OF_RESOURCES, ..client(vec![trace(ONE_WAVE); 2], &[]) };
    assert_eq!(client.parse(), status::OUT_OF_RESOURCES);
    assert_eq!((client.lines.len(), client.given), (1, 1));
}

#[test]
fn missing_callbacks_and_unknown_codes_are_harmless() {
    // SAFETY: no callback is given.
    let result =
        unsafe { rocprof_trace_decoder_parse_data(None, None, None, std::ptr::null_mut()) };
    assert_eq!(result, status::INVALID_ARGUMENT);
    let texts =
        [rocprof_trace_decoder_get_info_string(99), rocprof_trace_decoder_get_status_string(99)];
    assert_eq!(
        // SAFETY: the library returns static C strings.
        texts.map(|text| unsafe { CStr::from_ptr(text) }),
        [c"Unknown notice.", c"Unknown status."]
    );
}

#[test]
fn the_header_has_the_same_layouts() {
    macro_rules! layouts {
        ($($rust:ident $c:ident: $($field:ident)*;)*) => {[$(
            format!("_Static_assert(sizeof({}) == {}, \"\");\n", stringify!($c), size_of::<abi::$rust>()),
            $(format!(
                "_Static_assert(offsetof({}, {}) == {}, \"\");\n",
                stringify!($c), stringify!($field), offset_of!(abi::$rust, $field)
            ),)*
        )*]};
    }
    let checks = layouts! {
        Pc sqtt_pc: address code_object;
        Occupancy sqtt_occupancy: pc time cu simd slot;
        Counters sqtt_counters: time counts cu bank;
        State sqtt_state: state cycles;
        Instruction sqtt_instruction: duration time pc;
        Wave sqtt_wave: cu simd slot contexts dispatcher workgroup cluster begin end state_count
            instruction_count states instructions;
        Event sqtt_event: time me pipe flags payload;
        ShaderData sqtt_shader_data: time value cu simd slot flags;
        Realtime sqtt_realtime: time ticks;
        OtherSimd sqtt_other_simd: time cycles wgp category;
        Dispatch sqtt_dispatch: time me pipe user_sgprs flags vgprs sgprs lds_bytes workgroup_size entry;
        Handle sqtt_handle: id;
        Version sqtt_version: size major minor patch;
        RecordRequest sqtt_record_request: size flags;
        RecordFilter sqtt_record_filter: size requests count;
    };
    let source = format!("#include <stddef.h>\n#include \"sqtt_decoder.h\"\n{}", checks.concat());
    let mut compiler = Command::new("cc")
        .args([
            "-std=c11",
            "-Wall",
            "-Wextra",
            "-Wpedantic",
            "-Werror",
            "-fsyntax-only",
            "-xc",
            "-",
            "-I",
        ])
        .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("include"))
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    std::io::Write::write_all(&mut compiler.stdin.take().unwrap(), source.as_bytes()).unwrap();
    assert!(compiler.wait().unwrap().success());
}

#[test]
fn a_buffer_is_decoded_only_up_to_a_run_of_zeros() {
    let whole = trace(ONE_WAVE);
    let mut client = client(vec![[&whole[..], &[0; 4096], &whole[8..]].concat()], &[]);
    assert_eq!(client.parse(), status::SUCCESS);
    assert_eq!(client.lines.iter().filter(|line| line.starts_with("wave")).count(), 1);
    assert!(client.lines.contains(&"info 1".into()), "{:?}", client.lines);
}
