//! A code object that did not run, beside the `code.json` of the one that did.

use std::fs;
use std::path::Path;

use serde_json::Value;
use tempfile::TempDir;

use crate::common::{complete_capture, files_under, fixture, read_json, real_capture, sqtt};

/// Exports a capture that must have no loss, and returns what the manifest says of its dispatch.
#[track_caller]
fn export_whole(capture: &Path, out: &Path) -> Value {
    sqtt(&[&"export", &"--strict", &capture, &"-o", &out]).exits(0);
    let dispatch = read_json(out.join("manifest.json"))["dispatches"][0].take();
    assert_eq!(dispatch["stitched"], dispatch["instructions"]);
    dispatch
}

fn copy_of(folder: &Path) -> TempDir {
    let copy = TempDir::new().unwrap();
    for name in files_under(folder) {
        fs::create_dir_all(copy.path().join(&name).parent().unwrap()).unwrap();
        fs::write(copy.path().join(&name), fs::read(folder.join(&name)).unwrap()).unwrap();
    }
    copy
}

#[test]
fn the_listing_of_a_real_capture_is_used_beside_its_later_build() {
    let Some(capture) = complete_capture("gemm32-hoisted") else { return };
    export_whole(&capture, TempDir::new().unwrap().path());
}

#[test]
fn a_stray_code_object_does_not_hide_the_listing() {
    let Some(capture) = real_capture("gemm32-hoisted") else { return };
    let capture = copy_of(&capture.join("input"));
    let stray = fixture("gfx942/demo_gfx942_code_object_id_1.out");
    fs::copy(stray, capture.path().join("kernel.hsaco")).unwrap();
    let dispatch = export_whole(capture.path(), TempDir::new().unwrap().path());
    assert!(dispatch.to_string().contains("do not fit the waves"), "{dispatch}");
}

#[test]
fn a_numbered_code_object_is_used_only_while_it_fits() {
    let (capture, earlier) = (copy_of(&fixture("gfx942")), TempDir::new().unwrap());
    export_whole(capture.path(), earlier.path());
    let listing = files_under(earlier.path()).into_iter().find(|name| name.ends_with("/code.json"));
    let listing = listing.unwrap();
    fs::create_dir_all(capture.path().join(&listing).parent().unwrap()).unwrap();
    fs::copy(earlier.path().join(&listing), capture.path().join(&listing)).unwrap();
    let uses_listing = || {
        let dispatch = export_whole(capture.path(), TempDir::new().unwrap().path());
        dispatch.to_string().contains("listing-used")
    };
    assert!(!uses_listing());

    // Another build, whose waits are `s_endpgm`.
    let path = capture.path().join("demo_gfx942_code_object_id_1.out");
    let mut object = fs::read(&path).unwrap();
    for word in object.as_chunks_mut::<4>().0.iter_mut().filter(|word| word[2..] == [0x8c, 0xbf]) {
        *word = 0xbf81_0000_u32.to_le_bytes();
    }
    fs::write(path, object).unwrap();
    assert!(uses_listing());
}
