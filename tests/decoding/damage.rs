//! Real traces that were joined or damaged in ways that still parse.

use std::fs;

use serde_json::Value;
use tempfile::TempDir;

use crate::common::{real_capture, real_captures, sqtt};
use crate::{codes, summary, trace_of};

/// The summary of a lone trace, and the codes of its diagnostics.
fn read(trace: &[u8]) -> (Value, Vec<String>) {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("1_shader_engine_0_1.att"), trace).unwrap();
    (summary(folder.path()), codes(folder.path()))
}

#[test]
fn a_gfx9_trace_appended_to_itself_is_read_once_and_is_a_loss() {
    let Some(capture) = real_capture("gfx942-loads-a") else { return };
    let trace = trace_of(&capture);
    // The copy may come with its header or without.
    for copy in [&trace[..], &trace[8..]] {
        let (twice, codes) = read(&[&trace, copy].concat());
        assert_eq!(twice["kernels"], read(&trace).0["kernels"]);
        assert!(codes.contains(&"impossible-token".into()), "{codes:?}");
    }
}

#[test]
fn an_rdna_trace_appended_to_itself_is_a_loss() {
    // The last two end inside a token, which swallows the second header.
    for name in ["gfx1100-gemm", "gfx1200-gemm", "gfx1100-matmul", "gfx1201-matmul"] {
        let Some(capture) = real_capture(name) else { return };
        let (_, codes) = read(&trace_of(&capture).repeat(2));
        assert!(codes.contains(&"trace-restarts".into()), "{name}: {codes:?}");
    }
}

#[test]
fn an_impossible_clock_is_a_loss_and_is_not_printed() {
    let Some(capture) = real_capture("gfx942-loads-a") else { return };
    let mut trace = trace_of(&capture);
    assert!(read(&trace).0["clock_hz"].is_u64());
    // The low half of the realtime counter is written twice in each of the two samples.
    let writes = (8..trace.len() - 8).step_by(2);
    let writes =
        writes.filter(|&at| trace[at] & 15 == 2 && trace[at + 2..].starts_with(&[0x43, 0xc3]));
    let values: Vec<usize> = writes.map(|at| at + 4).collect();
    let soon = u32::from_le_bytes(*trace[values[3]..].first_chunk().unwrap()) + 80;
    for at in [values[5], values[7]] {
        trace[at..at + 4].copy_from_slice(&soon.to_le_bytes());
    }
    let (summary, codes) = read(&trace);
    assert_eq!(summary["clock_hz"], Value::Null);
    assert!(codes.contains(&"impossible-value".into()), "{codes:?}");
}

#[test]
fn no_real_capture_is_taken_for_damaged() {
    let Some(captures) = real_captures() else { return };
    let folders = [captures.with_file_name("studies"), captures].map(fs::read_dir);
    let inputs =
        folders.into_iter().flatten().flatten().map(|case| case.unwrap().path().join("input"));
    let mut checked = 0;
    for input in inputs.filter(|input| input.is_dir()) {
        let run = sqtt(&[&"list", &"--json", &input]);
        for code in ["impossible-value", "impossible-token", "trace-restarts", "unknown-stage"] {
            assert!(!run.stdout.contains(code), "{}: {}", input.display(), run.stdout);
        }
        checked += usize::from(run.status == Some(0));
    }
    assert!(checked >= 25, "only {checked} captures were read");
}
