//! Real traces that several threads decode.

use std::fs;

use sqtt_decode::Threads;
use sqtt_decode::token::{Buffer, Framing, Header};
use sqtt_decode::wave::{Decoder, Prescan};
use tempfile::TempDir;

use crate::common::{files_under, real_capture, sqtt};
use crate::trace_of;

/// With these, all pieces are decoded ahead.
const HELPERS_FIRST: Threads = Threads(|first, second| _ = (second(), first()));

#[test]
fn real_traces_are_decoded_ahead_and_come_out_the_same() {
    for name in ["gfx950-triton-after", "gfx950-pytorch", "gfx1100-gemm", "gfx1200-gemm"] {
        let Some(capture) = real_capture(name) else { return };
        let trace = trace_of(&capture);
        // RDNA's are short, but can be repeated.
        let bytes = &trace.repeat((600_000 / trace.len()).max(1));
        let buffer = Buffer { header: Header::read(bytes, Framing::Header, false).unwrap(), bytes };
        let prescan = Prescan::new(&buffer, 0, Some(HELPERS_FIRST));
        let [mut in_order, mut helped] = [(); 2].map(|()| Decoder::new(&buffer, &prescan, &[]));
        let mut batches = Vec::new();
        while let (Some(more), ()) = helped.next_with_help(HELPERS_FIRST, 4, || ()) {
            batches.extend(more);
        }
        assert!(batches.into_iter().eq(&mut in_order), "{name}");
        assert_eq!(helped.totals(), in_order.totals(), "{name}");
        // All but the first piece.
        assert!(helped.bytes_joined() > bytes.len() - 200_000, "{name}: {}", helped.bytes_joined());
    }
}

#[test]
fn one_long_trace_gives_the_same_bytes_at_any_number_of_jobs() {
    let Some(capture) = real_capture("gfx950-triton-after") else { return };
    let folder = TempDir::new().unwrap();
    let trace = folder.path().join("1_shader_engine_0_1.att");
    fs::write(&trace, trace_of(&capture)).unwrap();
    let results = |jobs: &str| {
        let out = TempDir::new().unwrap();
        sqtt(&[&"export", &trace, &"-o", &out.path(), &jobs]).exits(0);
        let read = |name: String| fs::read(out.path().join(name)).unwrap();
        let files = Vec::from_iter(files_under(out.path()).into_iter().map(read));
        (files, sqtt(&[&"summary", &"--json", &trace, &jobs]).exits(0).stdout)
    };
    assert!(results("--jobs=1") == results("--jobs=7"));
}
