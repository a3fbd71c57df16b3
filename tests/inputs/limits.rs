//! Inputs that ask for more than any real one, with 1 GiB of address space.

#![cfg(target_os = "linux")]

use sqtt::Family;

use crate::builders::archive::{gzip, tar_header, zip};
use crate::builders::code::ENTRY;
use crate::builders::rgp::rdf;
use crate::builders::trace::Tracer;
use crate::builders::{BASE, att, record};
use crate::common::Run;
use crate::scratch::{Scratch, assert_fails};

fn export_with_little_memory(name: &str, bytes: &[u8]) -> Run {
    let scratch = Scratch::new();
    scratch.write(name, bytes);
    scratch.run_after("ulimit -v 1048576", &format!("export {name} -o out --jobs 2"))
}

#[track_caller]
fn assert_refused(bytes: &[u8], words: &str) {
    assert_fails(export_with_little_memory("capture", bytes), words);
}

#[test]
fn a_file_that_inflates_without_end_is_refused() {
    // One wave of a billion instructions. Two VALU tokens take three bytes.
    let front = Tracer::new(Family::Gfx11).program(BASE).start().finish();
    let bomb = [gzip(&front), gzip(&[0x0b, 0xb0, 0].repeat(1 << 19)).repeat(1024)].concat();
    assert_refused(&bomb, "inflates past the limit of 256 MiB");
    assert_refused(&zip(&[(att(0, 1), bomb)].into()), "inflates past the limit of 256 MiB");
}

#[test]
fn compressed_chunks_share_one_limit() {
    // A Zstandard frame of 2 GiB, in blocks that each repeat one byte 128 Ki times.
    let frame = record().bytes(b"\x28\xb5\x2f\xfd\0\x38").bytes([2, 0, 0x10, 0].repeat(1 << 14));
    let chunk = |_| ("CodeObject", 2, record().to(24), record().bytes(&frame.0));
    assert_refused(&rdf((0..20).map(chunk).collect()), "larger than the limit allows");
}

#[test]
fn a_pickle_cannot_ask_for_endless_depth_or_memory() {
    let pickle = |body: &[u8]| [b"\x80\x04", body, b"."].concat();
    assert_refused(&pickle(&b"](".repeat(1 << 20)), "limit of 10000 nested containers");
    assert_refused(&pickle(&b"}".repeat(9 << 20)), "limit of 8388608 values");
    // Lists nested without marks, a memo index of four billion, and 8 EiB of bytes.
    let nested = [b"]".repeat(1 << 18), b"a".repeat((1 << 18) - 1)].concat();
    assert_refused(&pickle(&nested), "without thread traces");
    assert_refused(&pickle(b"Nr\xff\xff\xff\xff"), "damaged");
    assert_refused(&pickle(&record().bytes([0x8e]).u64s(&[1 << 63]).0), "cut short");
}

#[test]
fn counts_and_sizes_in_headers_are_not_believed() {
    let classic = || record().bytes("B00P").u32s(&[1, 6, 1, 56]).to(56);
    let table = |kind, size| classic().u32s(&[kind, 0, 80, 0, 56, 0, size, u32::MAX]).to(136).0;
    assert_refused(&table(9, 80), "longer than its chunk");
    assert_refused(&table(10, 40), "claims 4294967295 records");
    assert_refused(&table(11, 0), "claims 4294967295 records");
    assert_refused(&classic().u32s(&[7, 0, 0, 0]).0, "cut or damaged");

    let index = record().bytes("AMD_RDF ").u32s(&[3, 0]).u64s(&[32, 1 << 62]).to(96);
    assert_refused(&index.0, "cut or damaged");
    let events = ("COLoadEvent", 3, record().u32s(&[u32::MAX]), record().to(40));
    assert_refused(&rdf(vec![events]), "claims 4294967295 records");
    assert_refused(tar_header(&att(0, 1), 1 << 60).as_bytes(), "cut or damaged");
}

/// A trace cannot have more open waves than slots, however many starts lack their ends.
#[test]
fn waves_that_never_end_do_not_pile_up() {
    for family in [Family::Gfx9, Family::Gfx11] {
        let front = Tracer::new(family).program(BASE + ENTRY).finish();
        let start: &[u8] =
            if family == Family::Gfx9 { &[0x13, 0, 0x40, 0] } else { &[0x2c, 0, 0, 2] };
        let run = export_with_little_memory("open.att", &[front, start.repeat(300_000)].concat());
        assert!(run.exits(0).stderr.contains("[unfinished-waves]"));
    }
}
