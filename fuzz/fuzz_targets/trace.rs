//! A token stream of any family, through stitching to the export.

#![no_main]

use std::path::Path;

use sqtt::{Capture, ExportOptions, OpenOptions};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let folder = sqtt_fuzz::folder_of(&[("1_1_shader_engine_0_1.att", data)]);
    let mut options = OpenOptions::default();
    // Half of the inputs get past the check for garbage.
    options.assume_trace = data.len() % 2 == 1;
    // With the code of the fixture that a seed came from, stitching and wait links run too.
    let gpu = match data {
        [0x11, 0x01, ..] => "gfx1030",
        [0x91, 0x01, ..] => "gfx1100",
        [0x11, 0x02, ..] => "gfx1201",
        [0x91, 0x02, ..] => "gfx1250",
        _ => "gfx942",
    };
    let code = format!("../fixtures/{gpu}/demo_{gpu}_code_object_id_1.out");
    options.code = vec![Path::new(env!("CARGO_MANIFEST_DIR")).join(code)];
    let mut export = ExportOptions::default();
    export.no_sources = true;
    if let Ok(capture) = Capture::open(&[folder.path()], &options) {
        _ = sqtt::export(&capture, folder.path().join("out"), &export);
    }
});
