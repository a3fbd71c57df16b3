//! Captures to time when none is given. Nothing in sqtt gains from their repetition.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::json;
use sqtt::Family;
use sqtt_decode::token::Framing;
use sqtt_decode::token::{Buffer, Encoder, Field, Header, Kind};

const LOAD_ADDRESS: u64 = 0x7000_0000;
const ENTRY: u64 = 0x100;

/// The fixtures' kernel, launched over and over.
pub fn typical(folder: &Path, scale: usize) -> Result<Vec<PathBuf>> {
    let shapes =
        [("gfx942", 16, 150), ("gfx942", 1, 2400), ("gfx1201", 4, 480), ("gfx1201", 1, 1920)];
    let make = |(gpu, engines, copies): (&str, u32, usize)| {
        let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(gpu);
        let stream =
            repeated(&fs::read(fixture.join("demo_1_shader_engine_0_1.att"))?, copies * scale)?;
        let capture = write_traces(folder.join(format!("{gpu}-x{engines}")), &stream, engines)?;
        let code = format!("demo_{gpu}_code_object_id_1.out");
        fs::copy(fixture.join(&code), capture.join(&code))?;
        Ok(capture)
    };
    shapes.into_iter().map(make).collect()
}

/// A million short waves, one wave of ten million instructions, and ten thousand dispatches.
pub fn extremes(folder: &Path, scale: usize) -> Result<Vec<PathBuf>> {
    let shapes = [("short-waves", 1_000_000 * scale, 2), ("long-wave", 1, 2_000_000 * scale)];
    let make = |(name, waves, iterations): (&str, usize, usize)| {
        let capture = write_traces(folder.join(name), &looping(waves, iterations), 1)?;
        write_loop_code(&capture).map(|()| capture)
    };
    shapes.into_iter().map(make).chain([many_dispatches(folder, 10_000 * scale)]).collect()
}

/// Launches of the fixtures' kernel on one engine, whose traces are links to a few files.
fn many_dispatches(folder: &Path, count: usize) -> Result<PathBuf> {
    /// NTFS allows a file 1,024 names.
    const LINKS: usize = 1000;
    const CODE: &str = "demo_gfx942_code_object_id_1.out";
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/gfx942");
    let capture = folder.join("many-dispatches");
    fs::create_dir_all(&capture)?;
    fs::copy(fixture.join(CODE), capture.join(CODE))?;
    let trace = |index: usize| capture.join(format!("demo_1_shader_engine_0_{}.att", index + 1));
    for index in 0..count {
        match index % LINKS {
            0 => _ = fs::copy(fixture.join("demo_1_shader_engine_0_1.att"), trace(index))?,
            later => fs::hard_link(trace(index - later), trace(index))?,
        }
    }
    Ok(capture)
}

fn write_traces(capture: PathBuf, stream: &[u8], engines: u32) -> Result<PathBuf> {
    fs::create_dir_all(&capture)?;
    for engine in 0..engines {
        fs::write(capture.join(format!("demo_1_shader_engine_{engine}_1.att")), stream)?;
    }
    Ok(capture)
}

/// gfx9's timestamps are absolute, so each copy's are moved on.
fn repeated(bytes: &[u8], copies: usize) -> Result<Vec<u8>> {
    const CYCLES_PER_COPY: u64 = 100_000;
    let header =
        Header::read(bytes, Framing::Header, false).ok().context("a fixture is damaged")?;
    let tokens = Buffer { header, bytes }.tokens();
    let absolute = |kind| header.family == Family::Gfx9 && kind == Kind::Timestamp;
    let stamps: Vec<_> = tokens.clone().filter(|token| absolute(token.kind())).collect();

    let (mut stream, mut copy) = (bytes[..tokens.offset()].to_vec(), bytes.to_vec());
    for index in 0..copies as u64 {
        for stamp in &stamps {
            let value = stamp.get(Field::Value) + index * CYCLES_PER_COPY;
            copy[stamp.offset() + 2..][..6].copy_from_slice(&value.to_le_bytes()[..6]);
        }
        stream.extend(&copy[tokens.offset()..]);
    }
    Ok(stream)
}

/// gfx12 waves that run the loop of [`write_loop_code`], one after the other.
fn looping(waves: usize, iterations: usize) -> Vec<u8> {
    let mut encoder = Encoder::new(Family::Gfx12, 0);
    encoder.push_line(&format!("REG compute=1 register=12 value={}", (LOAD_ADDRESS + ENTRY) >> 8));
    encoder.push_line("REG compute=1 register=13 value=0");
    let mut push =
        |name, field: &[(Field, u64)]| encoder.push(name, &[field, &[(Field::Delta, 3)]].concat());
    for _ in 0..waves {
        push("WAVE_START", &[(Field::Count, 32)]);
        for left in (0..iterations).rev() {
            push("INST", &[(Field::Opcode, 33)]);
            push("IMM_ONE", &[]);
            push("VALU", &[]);
            push("INST", &[(Field::Opcode, 0)]);
            push("INST", &[(Field::Opcode, if left > 0 { 3 } else { 4 })]);
        }
        push("WAVE_END", &[]);
    }
    encoder.finish()
}

fn write_loop_code(capture: &Path) -> Result<()> {
    const CODE: [(&str, u64); 7] = [
        ("; sum", 0),
        ("global_load_b32 v1, v0, s[0:1]", 0),
        ("s_wait_loadcnt 0x0", 12),
        ("v_add_f32_e32 v2, v1, v2", 16),
        ("s_add_co_i32 s2, s2, -1", 20),
        ("s_cbranch_scc1 65529", 24),
        ("s_endpgm", 28),
    ];
    let rows = CODE.iter().enumerate();
    let rows: Vec<_> = rows
        .map(|(line, (text, at))| json!([text, 0, line, "", 1, ENTRY + at, 0, 0, 0, 0]))
        .collect();
    let listing = capture.join("ui_output_agent_1_dispatch_1");
    fs::create_dir_all(&listing)?;
    fs::write(listing.join("code.json"), json!({ "code": rows }).to_string())?;

    let load = json!({
        "code_object_id": 1, "load_base": LOAD_ADDRESS, "load_delta": LOAD_ADDRESS, "load_size": 4096,
    });
    let results = json!({ "rocprofiler-sdk-tool": [{ "code_objects": [load] }] });
    Ok(fs::write(capture.join("demo_results.json"), results.to_string())?)
}
