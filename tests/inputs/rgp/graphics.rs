//! `.rgp` files of frames that draw, with their registers as Mesa writes them.

use serde_json::{Value, json};
use sqtt::Family;

use crate::builders::code::Kernel;
use crate::builders::rgp::{Frame, Pipeline};
use crate::builders::trace::Tracer;
use crate::scratch::{Reading, Scratch};

const FAMILIES: [Family; 3] = [Family::Gfx9, Family::Gfx11, Family::Gfx12];
/// Mesa's shaders share their high 32 bits.
const SHADERS: u64 = 0x8000_0010_0000;
const PIXEL: u32 = 0x2c08;
/// Each shader's pipeline and code. The shaders lie 256 bytes apart.
const CODE: [(&str, &str); 5] =
    [("cull", "svv"), ("sky", "vvsv"), ("wall", "vssv"), ("mesh", "ssvvv"), ("twin", "vvsv")];

fn low_half(name: &str) -> u32 {
    (SHADERS >> 8) as u32 + CODE.iter().position(|shader| shader.0 == name).unwrap() as u32
}

fn set_compute(tracer: Tracer, name: &str) -> Tracer {
    let write = format!("register=0xc value={}", low_half(name));
    tracer.either(&format!("REG_CS me=1 {write}"), &format!("REG compute=1 {write}"))
}

fn set(tracer: Tracer, register: u32, name: &str) -> Tracer {
    let write = format!("register={register} value={}", low_half(name));
    tracer.either(&format!("REG write=1 {write}"), &format!("REG {write}"))
}

/// A wave on CU 0, which is traced. `pipe` stands for its dispatcher.
fn traced(tracer: Tracer, pipe: u8, body: &str) -> Tracer {
    let start = format!("WAVE_START pipe={pipe} count=1");
    tracer.either(&start, &start).execute(body).end()
}

fn untraced(tracer: Tracer, pipe: u8) -> Tracer {
    let start = format!("WAVE_START cu=1 pipe={pipe} count=1");
    tracer.either(&start, &start).on_cu(1).retire().on_cu(0)
}

fn file(family: Family, tracer: Tracer) -> Vec<u8> {
    let pipelines = (0..).zip(CODE).map(|(index, (name, body))| Pipeline {
        kernel: Kernel { family, name, body },
        name,
        api_hash: index + 1,
        address: SHADERS + 256 * index,
    });
    Frame { pipelines: pipelines.collect(), traces: vec![(0, tracer.finish())] }.classic()
}

/// The waves that each pipeline launched, traced or not.
fn launched(file: &[u8]) -> Value {
    let scratch = Scratch::new();
    scratch.write("frame.rgp", file);
    scratch.run("export frame.rgp -o out").exits(0);
    let files = crate::scratch::files_in(scratch.path("out"));
    let (_, text) = files.iter().find(|file| file.0.ends_with("occupancy.json")).unwrap();
    let occupancy: Value = serde_json::from_slice(text).unwrap();
    let starts = occupancy["0"].as_array().unwrap().iter().filter(|row| row[4] == 1);
    let name = |row: &Value| {
        let name = occupancy["dispatches"][row[5].to_string()].as_str().unwrap();
        name.split_once("/_amdgpu").map_or("?", |name| name.0).to_owned()
    };
    json!(starts.map(name).collect::<Vec<_>>().join(" "))
}

#[test]
fn a_program_is_found_without_the_high_half_of_its_address() {
    for family in FAMILIES {
        let tracer = traced(set_compute(Tracer::new(family), "cull"), 0, "svv");
        let reading = Reading::of_bytes(&file(family, tracer)).whole();
        assert_eq!(reading.kernels, ["cull/_amdgpu_cs_main"]);
        assert_eq!(reading.diagnostics, []);
    }
}

#[test]
fn each_wave_gets_the_program_of_its_own_stage_and_draw() {
    for (family, geometry) in FAMILIES.into_iter().zip([0x2c84, 0x2cc8, 0x2c89]) {
        let mut tracer = set_compute(Tracer::new(family), "cull");
        tracer = set(set(tracer, geometry, "mesh"), PIXEL, "sky");
        tracer = traced(untraced(tracer, 2), 2, "ssvvv");
        // The next draw's program is set before this draw's pixel waves launch.
        tracer = set(tracer, PIXEL, "wall");
        tracer = traced(untraced(traced(tracer, 1, "vvsv"), 1), 1, "vvsv");
        tracer = untraced(traced(tracer, 1, "vssv"), 1);
        tracer = untraced(traced(tracer, 0, "svv"), 0);
        let file = file(family, tracer);
        Reading::of_bytes(&file).whole();
        assert_eq!(launched(&file), "mesh mesh sky sky sky wall wall cull cull", "{family}");
    }
}

#[test]
fn a_wave_that_cannot_be_settled_is_charged_to_no_shader_and_says_so() {
    for family in FAMILIES {
        let mut tracer = set_compute(Tracer::new(family), "cull");
        tracer = set(set(set(tracer, PIXEL, "wall"), PIXEL, "sky"), PIXEL, "twin");
        // Between two draws, fitting two shaders, fitting none, and of a stage without traced waves.
        tracer = traced(untraced(traced(tracer, 1, "vssv"), 1), 1, "vvsv");
        tracer = untraced(traced(tracer, 1, "ssssssss"), 2);
        let file = file(family, tracer);
        assert_eq!(launched(&file), "wall ? ? ? ?", "{family}");
        let reading = Reading::of_bytes(&file);
        reading.says("unknown-stage", "4 waves (2 traced");
        reading.says("no-code", "does not settle which program");
    }
}
