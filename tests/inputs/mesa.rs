//! Mesa's whole buffer.

use std::path::Path;

use sqtt::{Family, OpenOptions, RawBuffer};

use crate::builders::code::ENTRY;
use crate::builders::mesa::{Area, buffer};
use crate::builders::trace::Tracer;
use crate::builders::{BASE, saxpy};
use crate::common::{fixture, real_capture};
use crate::scratch::{Reading, Scratch, assert_fails, files_in};

fn read(bytes: &[u8], gpu: &str, geometry: RawBuffer) -> Reading {
    let mut options = OpenOptions::default();
    (options.gpu, options.raw_buffer) = (gpu.parse().ok(), Some(geometry));
    Reading::with(Scratch::new().write("buffer", bytes), &options)
}

fn geometry(engines: u32) -> RawBuffer {
    let mut geometry = RawBuffer::new(engines);
    geometry.target_cu = 0;
    geometry
}

fn area(family: Family, waves: usize) -> Area {
    Area::complete(&Tracer::new(family).launch(BASE + ENTRY, saxpy(family), waves).finish())
}

/// The folder holds one dispatch, whose engines are numbered from 0 with one digit.
fn assert_same_waves_when_packed(folder: &Path, gpu: &str) {
    let mut traces = files_in(folder);
    traces.retain(|name, _| name.ends_with(".att"));
    let areas: Vec<_> = traces.values().map(|trace| Area::complete(trace)).collect();
    let size = areas.iter().map(|area| area.tokens.len() + 64).max().unwrap();
    let mut geometry = RawBuffer::new(areas.len() as u32);
    geometry.target_cu = traces.values().next().unwrap()[2] >> 4;

    let packed = read(&buffer(&areas, size.next_multiple_of(4096)), gpu, geometry);
    let loose = Reading::of_files(&traces);
    assert!(!loose.waves.is_empty());
    assert!(packed.waves == loose.waves, "{gpu}");
    assert_eq!(packed.problems(), loose.problems());
}

#[test]
fn packed_streams_give_the_same_waves() {
    for gpu in ["gfx942", "gfx1030", "gfx1100", "gfx1201"] {
        assert_same_waves_when_packed(&fixture(gpu), gpu);
    }
}

#[test]
fn packed_real_streams_give_the_same_waves() {
    let cases = [
        ("gfx1100-matmul", "gfx1100"),
        ("gfx1201-matmul", "gfx1201"),
        ("gfx942-loads-c", "gfx942"),
        ("gfx9-v2-elementwise", "gfx942"),
    ];
    for (case, gpu) in cases {
        let Some(capture) = real_capture(case) else { return };
        assert_same_waves_when_packed(&capture.join("input"), gpu);
    }
}

#[test]
fn the_program_exports_a_buffer_with_given_code() {
    for family in [Family::Gfx9, Family::Gfx11] {
        let (scratch, kernel) = (Scratch::new(), saxpy(family));
        scratch.write("buffer", buffer(&[area(family, 2), area(family, 1)], 8192));
        scratch.write("saxpy.co", kernel.code_object());
        let gpu = kernel.gpu().0;
        let options = format!("--raw-buffer --gpu {gpu} --engines 2 --target-cu 0 --code saxpy.co");
        let dispatch = &scratch.export(&format!("buffer {options} --strict"))["dispatches"][0];
        assert_eq!((&dispatch["waves"], &dispatch["gpu"]), (&3.into(), &gpu.into()));
        assert_eq!(dispatch["stitched"], dispatch["instructions"]);
    }
}

#[test]
fn a_disabled_engine_keeps_its_place() {
    let areas = [area(Family::Gfx11, 1), Area::default(), area(Family::Gfx11, 2)];
    let reading = read(&buffer(&areas, 4096), "gfx1100", geometry(3));
    assert_eq!(Vec::from_iter(reading.waves.iter().map(|wave| wave.engine)), [0, 2, 2]);
    assert_eq!(reading.says("engine-disabled", "").engine, Some(1));
    assert_eq!(reading.problems(), ["no-code"]);
}

#[test]
fn flags_in_the_write_pointer_and_dropped_bytes_do_not_make_a_buffer_full() {
    let mut area = area(Family::Gfx11, 2);
    (area.write_pointer, area.counter) = (area.write_pointer | 0xe000_0000, 123_456);
    let reading = read(&buffer(&[area], 4096), "gfx1100", geometry(1));
    assert_eq!((reading.waves.len(), reading.problems()), (2, vec!["no-code"]));
}

#[test]
fn a_full_buffer_keeps_its_waves_and_tells_the_size_that_was_needed() {
    // gfx9 counts the lines that it tried to write. Later families stop one line before the end,
    // and count the bytes that all engines dropped.
    let cases = [(Family::Gfx9, "gfx942", 128, 320), (Family::Gfx11, "gfx1100", 127, 2 * 6176)];
    for (family, gpu, write_pointer, counter) in cases {
        let full = Area { write_pointer, counter, ..area(family, 400) };
        let reading = read(&buffer(&[area(family, 1), full], 4096), gpu, geometry(2));
        let report = reading.says("buffer-full", "at least 10 KiB (10240 bytes)");
        assert_eq!(report.engine, Some(1));
        assert_eq!(report.offset, Some(8192 + 32 * u64::from(write_pointer)));
        assert_eq!(reading.on_engine(0).len(), 1);
        assert!((50..400).contains(&reading.on_engine(1).len()));
    }
}

#[test]
fn the_size_that_was_needed_is_never_too_small() {
    let gfx9 = |write_pointer, counter| {
        let area = Area { write_pointer, counter, ..area(Family::Gfx9, 400) };
        read(&buffer(&[area], 4096), "gfx942", geometry(1))
    };
    gfx9(128, 321).says("buffer-full", "at least 11 KiB (10272 bytes)");
    gfx9(64, 0).says("buffer-full", "although the buffer had room");
}

#[test]
fn a_cut_buffer_is_read_once_its_size_is_given() {
    let bytes = buffer(&[area(Family::Gfx11, 2), area(Family::Gfx11, 2)], 4096);
    let mut geometry = geometry(2);
    geometry.buffer_size = Some(4096);
    let reading = read(&bytes[..8000], "gfx1100", geometry);
    assert_eq!(reading.waves.len(), 2);
    assert_eq!(reading.says("unreadable-file", "holds only 0 of").engine, Some(1));
}

#[test]
fn a_wrong_geometry_is_refused() {
    let scratch = Scratch::new();
    scratch.write("buffer", buffer(&[area(Family::Gfx11, 1), area(Family::Gfx11, 1)], 8192));
    let list = |options: &str| scratch.run(&format!("list buffer --raw-buffer {options}"));
    assert_fails(list("--gpu gfx1100 --engines 3"), "check --engines");
    assert_fails(list("--gpu gfx1100 --engines 2 --buffer-size 0x1000"), "check --engines");
    assert_fails(list("--gpu gfx1100 --engines 1"), "info records for 2 engines");
    for options in ["--engines 0", "--engines 4000000000", "--engines 2 --buffer-size 100"] {
        list(&format!("--gpu gfx1100 {options}")).exits(2);
    }
    list("--engines 2").exits(2);
    assert_fails(scratch.run("list buffer"), "pass --raw-buffer");
}
