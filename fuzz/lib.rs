//! What the fuzz targets share: a scratch folder, and the way from files to waves.

use std::fs;
use std::path::Path;
use std::sync::Once;

use sqtt::{Capture, Family, OpenOptions};
use sqtt_decode::token::Encoder;

/// A fresh folder that holds `files`. `TMPDIR` should be in memory.
pub fn folder_of(files: &[(&str, &[u8])]) -> tempfile::TempDir {
    static POOL: Once = Once::new();
    // On one thread, coverage does not depend on scheduling.
    POOL.call_once(|| {
        rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    });
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    folder
}

/// One short wave where the seeds load their code, so that a file has a trace to describe.
pub fn short_trace() -> Vec<u8> {
    let mut encoder = Encoder::new(Family::Gfx9, 0);
    let lines = [
        "REG_CS me=1 register=0xc value=0x1011",
        "REG_CS me=1 register=0xd value=0x7f",
        "4 WAVE_START count=1",
        "8 ISSUE status=2",
        "12 INST opcode=5",
        "16 WAVE_END",
    ];
    lines.iter().for_each(|line| encoder.push_line(line));
    encoder.finish()
}

/// Decodes and stitches every dispatch. Errors are fine; only panics, hangs and memory count.
pub fn decode(path: &Path, options: &OpenOptions) {
    let Ok(capture) = Capture::open(&[path], options) else { return };
    for trace in capture.dispatches().take(8).filter_map(|dispatch| dispatch.trace().ok()) {
        _ = (trace.gpu(), trace.kernel_names(), trace.for_each_wave(|_| {}));
    }
}

/// Decodes one file, if it starts with one of `signatures`.
pub fn decode_container(data: &[u8], signatures: &[&[u8]]) {
    if signatures.iter().any(|signature| data.starts_with(signature)) {
        decode(&folder_of(&[("capture", data)]).path().join("capture"), &OpenOptions::default());
    }
}
