//! `.rgp` files in both layouts.

mod graphics;

use serde_json::json;
use sqtt::Family;

use crate::builders::code::ENTRY;
use crate::builders::rgp::{Frame, Pipeline, compressed, rdf};
use crate::builders::trace::Tracer;
use crate::builders::{BASE, att, record, reduce, saxpy};
use crate::scratch::{Files, Reading, Scratch};

/// Two compute pipelines on engines 0 and 2. Mesa's shaders lie at any multiple of 256.
pub fn frame(family: Family) -> Frame {
    let pipelines = vec![
        Pipeline { kernel: saxpy(family), name: "blur", api_hash: 0xa1 << 32, address: BASE },
        Pipeline { kernel: reduce(family), name: "", api_hash: 0xb2, address: BASE + 0x300 },
    ];
    let trace = pipelines.iter().fold(Tracer::new(family).label("shadows"), |tracer, pipeline| {
        tracer.announce(pipeline.api_hash, [8, 4, 1]).launch(pipeline.address, pipeline.kernel, 1)
    });
    let trace = trace.finish();
    Frame { pipelines, traces: vec![(0, trace.clone()), (2, trace)] }
}

fn layouts(frame: &Frame) -> [Vec<u8>; 3] {
    let packed = frame.chunks().into_iter().map(compressed).collect();
    [frame.classic(), rdf(frame.chunks()), rdf(packed)]
}

#[test]
fn every_layout_gives_the_waves_of_its_traces_with_named_pipelines() {
    for family in [Family::Gfx9, Family::Gfx11, Family::Gfx12] {
        let frame = frame(family);
        let loose = frame.traces.iter().map(|(engine, trace)| (att(*engine, 1), trace.clone()));
        let loose = Reading::of_files(&Files::from_iter(loose));
        for file in layouts(&frame) {
            let reading = Reading::of_bytes(&file).whole();
            assert_eq!(reading.without_code(), loose.waves);
            let names = ["blur/_amdgpu_cs_main", "pipeline_00000000000000b2/_amdgpu_cs_main"];
            assert_eq!(reading.kernels, names);
        }
    }
}

#[test]
fn markers_name_the_dispatches() {
    for file in [Family::Gfx9, Family::Gfx11].into_iter().flat_map(|f| layouts(&frame(f))) {
        let scratch = Scratch::new();
        scratch.write("frame.rgp", file);
        let listed = scratch.run("list frame.rgp --json").exits(0).json();
        crate::common::schema::assert_valid("list", &listed);
        let first = json!({"kind": "dispatch", "pipeline": "blur", "workgroups": [8, 4, 1], "label": "shadows"});
        assert_eq!(listed["dispatches"][0]["commands"][0], first);
        let table = scratch.run("list frame.rgp").exits(0).stdout;
        assert!(table.contains("    dispatch blur 8x4x1 workgroups in \"shadows\"\n"), "{table}");
    }
}

#[test]
fn of_two_pipelines_at_one_address_the_bound_one_ran() {
    let mut frame = frame(Family::Gfx11);
    frame.pipelines[1].address = BASE;
    let trace = Tracer::new(Family::Gfx11).announce(0xb2, [1, 1, 1]);
    frame.traces = vec![(0, trace.launch(BASE, reduce(Family::Gfx11), 1).finish())];
    assert!(Reading::of_bytes(&frame.classic()).whole().kernels[0].starts_with("pipeline_"));
}

#[test]
fn addresses_are_compared_on_48_bits() {
    let mut frame = frame(Family::Gfx11);
    frame.pipelines.iter_mut().for_each(|pipeline| pipeline.address |= 0xffff << 48);
    Reading::of_bytes(&rdf(frame.chunks())).whole();
}

/// tinygrad's exporter joins the traces of all launches, knows code by its MD5, and counts padding
/// after each code object that it does not write.
#[test]
fn tinygrads_files_are_split_into_their_launches() {
    let kernel = saxpy(Family::Gfx11);
    let object = record().bytes(kernel.code_object()).0;
    // One byte in front of the section table makes the length odd.
    let table = u64::from_le_bytes(object[40..48].try_into().unwrap());
    let (front, back) = object.split_at(table as usize);
    let object = record().bytes(&front[..40]).u64s(&[table + 1]).bytes(&front[48..]);
    let object = object.bytes([0]).bytes(back).0;
    let hash = u128::from_le_bytes(md5::compute(&object).0) as u64;
    let trace = Tracer::new(kernel.family).launch(BASE + ENTRY, kernel, 1).finish().repeat(3);

    let (size, padded) = (trace.len() as u32, object.len() as u32 + 3);
    let file = record().bytes("B00P").u32s(&[1, 5, 1, 56]).to(56);
    let file = file.u32s(&[3, 0, 560, 0, 5]).to(616).u32s(&[1, 0, 32, 0, 0, 11, 1, 0]);
    let file = file.u32s(&[2, 0, 24 + size, 0, 672, size]).bytes(trace);
    let file = file.u32s(&[9, 0, 36 + padded, 0, 672 + size, 0, 36 + padded, 1, padded]);
    let file = file.bytes(object);
    let offset = file.0.len() as u32;
    let file = file.u32s(&[10, 0, 72, 0, offset, 0, 40, 1]).u64s(&[0, BASE, hash, hash, 0]);
    let reading = Reading::of_bytes(&file.0).whole();
    assert_eq!(reading.kernels, ["saxpy"; 3]);
    assert!(reading.diagnostics.is_empty(), "{:?}", reading.diagnostics);
}

#[test]
fn a_cut_file_keeps_the_traces_before_the_cut() {
    let file = frame(Family::Gfx11).classic();
    let reading = Reading::of_bytes(&file[..file.len() - 100]);
    assert_eq!(reading.on_engine(0), Reading::of_bytes(&file).on_engine(0));
    assert_eq!(reading.says("unreadable-file", "cut").offset, Some(file.len() as u64 - 100));
}

#[test]
fn unknown_versions_are_reported_and_not_guessed_at() {
    let frame = frame(Family::Gfx11);
    let mut classic = frame.classic();
    classic[4] = 2;
    Reading::of_bytes(&classic).says("unreadable-file", "version 2 of the RGP format");
    let mut container = rdf(frame.chunks());
    container[8] = 4;
    Reading::of_bytes(&container).says("unreadable-file", "version 4 of RDF");

    let mut chunks = frame.chunks();
    chunks.last_mut().unwrap().1 = 6;
    let reading = Reading::of_bytes(&rdf(chunks));
    reading.says("unreadable-file", "version 6 of the chunk SqttData");
    assert_eq!((reading.on_engine(0).len(), reading.on_engine(2).len()), (2, 0));
}

#[test]
fn another_tools_rdf_file_is_named_as_such() {
    let file = rdf(vec![("RawAccelStruct", 1, record(), record().to(64))]);
    Reading::of_bytes(&file).says("ignored-file", "without thread traces");
}
