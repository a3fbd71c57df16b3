//! tinygrad's profile, with the opcodes that Python's protocol 4 gives it.

use super::code::Kernel;
use super::record;

/// The opcodes that leave one value on the stack.
pub type Value = Vec<u8>;

const MEMOIZE: [u8; 1] = [0x94];

pub fn number(value: u64) -> Value {
    match value {
        0..0x100 => vec![b'K', value as u8],
        0x100..0x8000_0000 => record().bytes(b"J").u32s(&[value as u32]).0,
        _ => record().bytes([0x8a, 9]).u64s(&[value]).bytes([0]).0,
    }
}

pub fn text(text: &str) -> Value {
    record().bytes([0x8c, text.len() as u8]).bytes(text).bytes(MEMOIZE).0
}

pub fn bytes(bytes: &[u8]) -> Value {
    record().bytes(b"B").u32s(&[bytes.len() as u32]).bytes(bytes).bytes(MEMOIZE).0
}

fn dictionary(items: &[(&str, Value)]) -> Value {
    let items = items.iter().flat_map(|(key, value)| [text(key), value.clone()]).flatten();
    record().bytes(b"}\x94(").bytes(Vec::from_iter(items)).bytes(b"u").0
}

fn global(module: &str, name: &str) -> Value {
    [text(module), text(name), vec![0x93, 0x94]].concat()
}

/// What Python would turn into `module.name(argument)`.
pub fn call(module: &str, name: &str, argument: &str) -> Value {
    [global(module, name), text(argument), b"\x85\x94R\x94".into()].concat()
}

pub fn event(class: &str, device: &str, fields: &[(&str, Value)]) -> Value {
    let state = dictionary(&[&[("device", text(device))], fields].concat());
    [global("tinygrad.device", class), b")\x81\x94".into(), state, b"b".into()].concat()
}

pub fn device(name: &str, kernel: Kernel) -> Value {
    let props = dictionary(&[("gfx_target_version", number(kernel.gpu().2))]);
    let offset = call("decimal", "Decimal", "-12.5");
    event("ProfileDeviceEvent", name, &[("tdiff", offset), ("props", props)])
}

pub fn program(device: &str, name: &str, lib: &[u8], base: u64, tag: u64) -> Value {
    let fields =
        [("name", text(name)), ("lib", bytes(lib)), ("base", number(base)), ("tag", number(tag))];
    event("ProfileProgramEvent", device, &fields)
}

pub fn trace(device: &str, tag: u64, launch: u64, engine: u8, trace: &[u8]) -> Value {
    // On gfx9 the engine is written two bits too low, over the top of the CU.
    let mut blob = trace.to_vec();
    if super::trace::bare(trace).len() < trace.len() {
        blob[3] = engine;
    }
    let fields = [
        ("kern", number(tag)),
        ("se", number(engine.into())),
        ("blob", bytes(&blob)),
        ("itrace", vec![0x88]),
        ("exec_tag", number(launch)),
    ];
    event("ProfileSQTTEvent", device, &fields)
}

pub fn profile(events: &[Value]) -> Vec<u8> {
    let list = [b"]\x94(", &events.concat()[..], b"e."].concat();
    record().bytes([0x80, 4, 0x95]).u64s(&[list.len() as u64]).bytes(list).0
}
