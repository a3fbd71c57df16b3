//! `--with`, and the forms in which users have code.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::{
    ITERATION, LOOP, assert_expected, assert_refused, loop_steps, notes, one_wave, predict, whatif,
};
use crate::common::{fixture, sqtt};
use crate::sketch::Sketch;

/// Saves `code` and returns the option that names it.
fn with(folder: &Path, code: impl AsRef<[u8]>) -> String {
    let path = folder.join("new");
    fs::write(&path, code).unwrap();
    format!("--with {}", path.display())
}

/// Assembly with the numbered instructions of [`LOOP`] and any other lines as the loop's body.
fn looping(body: &[&str]) -> String {
    let line =
        |line: &&str| line.parse().map_or(line.to_string(), |n: usize| LOOP[n].into()) + "\n";
    format!("top:\n{}s_cbranch_scc1 top\ns_endpgm\n", body.iter().map(line).collect::<String>())
}

#[test]
fn assembly_is_read_as_each_tool_prints_it() {
    let (capture, folder) = (one_wave(), tempfile::tempdir().unwrap());
    let [load, wait, add, multiply, ..] = LOOP;
    let compiler = format!(
        "\t.text\nother: ; @other\n\ts_endpgm\n\t.p2align 8\nsketch: ; @sketch\n; %bb.0:\n.LBB0_1: ; =>Loop\n\
         \t{load}\n\t{multiply}\n\tS_WAITCNT  VMCNT(0) # late\n\t{add}\n\ts_cbranch_scc1 .LBB0_1\n\ts_endpgm\n\
         .Lfunc_end0:\n\t.amdgpu_metadata\n---\namdhsa.kernels:\n  - .name: sketch\n\t.end_amdgpu_metadata\n"
    );
    let objdump = format!(
        "k.o:\tfile format elf64-amdgpu\n\nDisassembly of section .text:\n\n0000000000000100 <sketch>:\n\
         \t{load} // 000000000100: DC508000\n\t{multiply}\n\t{wait} // 000000000104: BF8C0F70\n\t{add}\n\
         \ts_cbranch_scc1 65531 // 000000000110: BF85FFFB <sketch+0x0>\n\ts_endpgm\n"
    );
    let disasm = format!(
        "sketch:\n  ; k.hip:1\n  100  {load}\n  10c  {multiply}\n  104  {wait}\n  108  {add}\n  \
         110  s_cbranch_scc1 65531\n  114  s_endpgm"
    );
    let plain = looping(&["0", "3", "1", "2"]);
    let windows = format!("\u{feff}{}", plain.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for code in [compiler, objdump, disasm, plain, windows]
        .map(String::into_bytes)
        .into_iter()
        .chain([utf16])
    {
        assert_expected(&predict(&capture, &with(folder.path(), code)), "iteration", 812.0);
    }
}

#[test]
fn a_listings_counts_and_latencies_are_not_read() {
    let (capture, folder) = (one_wave(), tempfile::tempdir().unwrap());
    let texts = [LOOP[0], LOOP[3], LOOP[1], LOOP[2], "s_cbranch_scc1 65531", LOOP[5]];
    let [bare, counted] = [0, 777].map(|count| {
        let row = |(n, text): (u64, &str)| {
            json!([text, 0, n + 1, "", 9, 0x800 + 4 * n, count, count * n])
        };
        let rows: Vec<Value> = [json!(["; sketch", 0, 0, "", 9, 0x800, 0, 0])]
            .into_iter()
            .chain((0..).zip(texts).map(row))
            .collect();
        predict(&capture, &with(folder.path(), json!({ "code": rows }).to_string()))
    });
    assert_eq!(bare, counted);
    assert_expected(&bare, "iteration", 812.0);
}

#[test]
fn the_traced_code_changes_nothing_as_an_object_or_as_text() {
    for name in ["gfx942", "gfx1030", "gfx1201"] {
        let (capture, folder) = (fixture(name), tempfile::tempdir().unwrap());
        let object = capture.join(format!("demo_{name}_code_object_id_1.out"));
        let text = sqtt(&[&"disasm", &object]).exits(0).stdout;
        for option in [format!("--with {}", object.display()), with(folder.path(), text)] {
            let kernel = predict(&capture, &option);
            assert!(kernel["gain"]["expected"].as_f64().unwrap().abs() < 1e-9, "{name}: {kernel}");
        }
    }
    let other = fixture("gfx1100").join("demo_gfx1100_code_object_id_1.out");
    assert_refused(
        fixture("gfx942"),
        &format!("--with {}", other.display()),
        "has code for gfx1100",
    );
}

#[test]
fn a_branch_without_a_counterpart_must_be_settled() {
    let (capture, folder) = (one_wave(), tempfile::tempdir().unwrap());
    let skipping = with(folder.path(), looping(&["0", "1", "2", "s_cbranch_execz on", "3", "on:"]));
    assert_refused(&capture, &skipping, "`s_cbranch_execz on` at line 5 (--taken 5=WAVES)");
    for (waves, cycles) in [("all", 816.0), ("0", 816.0), ("none", ITERATION + 4.0)] {
        assert_expected(
            &predict(&capture, &format!("{skipping} --taken 5={waves}")),
            "iteration",
            cycles,
        );
    }

    let inner =
        with(folder.path(), looping(&["0", "1", "2", "3", "in:", "s_nop 9", "s_cbranch_scc0 in"]));
    assert_refused(&capture, &inner, "(--iterations 8=N)");
    let settled = predict(&capture, &format!("{inner} --iterations 8=10"));
    assert_expected(&settled, "wave_time", 40.0 * (ITERATION + 440.0));
}

#[test]
fn branches_follow_their_counterparts_wave_by_wave() {
    let listing = [LOOP[0], LOOP[1], "s_cbranch_execz to 4", LOOP[3], LOOP[4], LOOP[5]];
    let steps = "0 1:800 2 3:400 4 0 1:800 2 4 0 1:800 2 4 0 1:800 2 4 ".repeat(10) + "5";
    let (capture, folder) =
        (Sketch::new(&listing).wave(0, 100, &steps).capture(), tempfile::tempdir().unwrap());
    let slower =
        with(folder.path(), looping(&["0", "1", "s_cbranch_execz on", "3", "s_sleep 10", "on:"]));
    assert_expected(&predict(&capture, &slower), "iteration", 812.0 + (400.0 + 640.0) / 4.0);
}

#[test]
fn an_unrolled_loop_runs_as_often_as_does_the_same_work() {
    let matrix = "v_mfma_f32_16x16x16_f16 a[0:3], v[6:7], v[8:9], a[0:3]";
    let listing = [LOOP[0], LOOP[1], matrix, LOOP[3], LOOP[4], LOOP[5]];
    let (capture, folder) = (
        Sketch::new(&listing).wave(0, 100, &loop_steps(40)).capture(),
        tempfile::tempdir().unwrap(),
    );
    let unrolled = predict(
        &capture,
        &with(folder.path(), looping(&["0", "0", "1", matrix, "3", matrix, "3"])),
    );
    assert!(notes(&unrolled).contains("is taken to run 20 times, not 40"), "{unrolled}");
    assert_expected(&unrolled, "wave_time", 20.0 * 1620.0);

    // No number of iterations gives both the traced matrix work and the traced bytes.
    let wider = with(folder.path(), looping(&["0", "0", "1", matrix, matrix, matrix, "3"]));
    assert_refused(&capture, &wider, "3.00 times the matrix work and 2.00 times the bytes");
    assert_expected(
        &predict(&capture, &format!("{wider} --grid 1")),
        "iteration",
        ITERATION + 12.0,
    );

    // Twice the loads for the same matrix work is no unrolling.
    let loading = predict(&capture, &with(folder.path(), looping(&["0", "0", "1", matrix, "3"])));
    assert!(notes(&loading).contains("runs as often as its counterpart"), "{loading}");
    assert_expected(&loading, "wave_time", 40.0 * ITERATION);
}

#[test]
fn edits_apply_to_the_new_code_whose_missing_waits_are_named() {
    let (capture, folder) = (one_wave(), tempfile::tempdir().unwrap());
    let same = with(folder.path(), looping(&["0", "1", "2", "3"]));
    assert_expected(&predict(&capture, &format!("{same} --remove 5")), "iteration", 812.0);
    let careless = predict(&capture, &with(folder.path(), looping(&["0", "2", "1", "3"])));
    assert!(notes(&careless).contains("at line 3 reads v0 before any wait"), "{careless}");
}

#[test]
fn code_that_cannot_be_run_is_refused_with_the_reason() {
    let (capture, folder) = (one_wave(), tempfile::tempdir().unwrap());
    let whole = looping(&["0", "1", "2", "3"]);
    let unrelated = "s_mov_b32 s0, 0\n".repeat(9) + "s_setpc_b64 s[0:1]";
    for (code, reason) in [
        (String::new(), "it has no instruction"),
        ("import triton".into(), "line 1: `import triton` is no instruction"),
        (whole.replace("s_endpgm", ""), "it has no `s_endpgm`"),
        (whole.replace("vmcnt", "vmcount"), "line 3: `s_waitcnt vmcount(0)` needs counts"),
        (
            whole.replace("s_waitcnt", "s_waitcnnt"),
            "line 3: `s_waitcnnt vmcnt(0)` is no instruction",
        ),
        (whole.replace("global_load", "buffer_laod"), "line 2: `buffer_laod_dword"),
        ("s_endpgm".into(), "is not a version of the traced kernel"),
        (whole.replace("top:", "start:"), "goes to a label that is not there"),
        (whole.replace("scc1 top", "scc1 65531"), "branch to a label"),
        (whole.replace(LOOP[3], "s_swappc_b64 s[2:3], s[0:1]"), "cannot follow `s_swappc_b64"),
        (format!("s_endpgm\none:\n{whole}"), "keep one of one"),
        (format!("{unrelated}\ns_endpgm_saved"), "is not a version of the traced kernel"),
    ] {
        assert_refused(&capture, &with(folder.path(), code), reason);
    }
    for (code, reason) in
        [(&b"{\"kernels\": []}"[..], "not a code.json"), (b"\0\x01\x02", "not a code object")]
    {
        assert!(whatif(&capture, &with(folder.path(), code)).exits(1).stderr.contains(reason));
    }
    let directory = format!("--with {}", folder.path().display());
    assert!(whatif(&capture, &directory).exits(1).stderr.contains("it is a folder"));
}
