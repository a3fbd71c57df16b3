//! Has a C compiler check the numbers of `abi.rs` against headers: the stand-in SDK's, or AMD's
//! if `SQTT_SDK_INCLUDE` names the include folders of a ROCm.

use std::fmt::Write as _;
use std::io::Write as _;
use std::process::{Command, Stdio};

use crate::abi::{CONSTANTS, LAYOUTS, SHARED_LAYOUTS};
use crate::setting_values::{parameter, sampling};

/// A struct's name in C, its size, and its fields with their offsets.
pub type Layout = (&'static str, usize, &'static [(&'static str, usize)]);

/// Structs of which only the front is declared.
const FRONTS: [&str; 2] = ["agent_v0_t", "kernel_dispatch_info_t"];
/// A struct that earlier headers lack.
const NEWEST: &str = "thread_trace_shader_data_t";
const SDK_OF_ROCM_10: u32 = 10305;
/// Bit fields, which have no offset in C. The tests of `sqtt record` read them.
const BIT_FIELDS: [&str; 4] = ["kinds", "wave", "issue", "simd_mask"];

macro_rules! named {
    ($prefix:literal $module:ident: $($name:ident)*) => {
        [$((concat!($prefix, stringify!($name)), $module::$name)),*]
    };
}

fn assertions() -> String {
    let mut text = String::from("#include \"sdk.h\"\n");
    let mut assert = |since: u32, claim: String| {
        let assertion = format!("_Static_assert({claim}, \"{claim}\");");
        _ = writeln!(text, "#if ROCPROFILER_VERSION >= {since}\n{assertion}\n#endif");
    };
    for (name, size, fields) in [LAYOUTS, SHARED_LAYOUTS].concat() {
        let mut assert = |claim| assert(if name == NEWEST { SDK_OF_ROCM_10 } else { 0 }, claim);
        let relation = if FRONTS.contains(&name) || name == NEWEST { ">=" } else { "==" };
        assert(format!("sizeof(rocprofiler_{name}) {relation} {size}"));
        for (field, offset) in fields {
            let is_type = *field == "kind" && !name.contains("record");
            if !field.starts_with('_') && !BIT_FIELDS.contains(field) {
                let field = if is_type { "type" } else { field };
                assert(format!("offsetof(rocprofiler_{name}, {field}) == {offset}"));
            }
        }
    }
    let later = named!("THREAD_TRACE_PARAMETER_" parameter: PERFCOUNTER_EXCLUDE_MASK NO_DETAIL);
    for (name, value) in later {
        assert(SDK_OF_ROCM_10, format!("ROCPROFILER_{name} == {value}"));
    }
    let flag = "ROCPROFILER_PC_SAMPLING_CONFIGURATION_FLAGS_INTERVAL_POW2";
    assert(0, format!("{flag} == {}", sampling::INTERVAL_POW2));
    let parameters = named!("THREAD_TRACE_PARAMETER_" parameter:
        TARGET_CU SHADER_ENGINE_MASK BUFFER_SIZE SIMD_SELECT PERFCOUNTERS_CTRL PERFCOUNTER
        SERIALIZE_ALL);
    let choices = named!("PC_SAMPLING_" sampling:
        METHOD_STOCHASTIC METHOD_HOST_TRAP UNIT_INSTRUCTIONS UNIT_CYCLES UNIT_TIME);
    for (name, value) in [CONSTANTS, &parameters, &choices].concat() {
        assert(0, format!("ROCPROFILER_{name} == {value}"));
    }
    text
}

/// The compiler's complaints, if it has any.
fn compile(source: &str) -> Result<(), String> {
    let mut compiler = Command::new(std::env::var_os("CC").unwrap_or("cc".into()));
    compiler.args(["-fsyntax-only", "-std=gnu11", "-xc", "-", "-I"]);
    compiler.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/record/stand_in"));
    match std::env::var_os("SQTT_SDK_INCLUDE") {
        Some(folders) => _ = compiler.arg("-DREAL_HEADERS").env("C_INCLUDE_PATH", folders),
        None => eprintln!("skipped: AMD's headers, since SQTT_SDK_INCLUDE is not set"),
    }
    let mut compiler = compiler.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    compiler.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
    let output = compiler.wait_with_output().unwrap();
    output.status.success().then_some(()).ok_or(String::from_utf8_lossy(&output.stderr).into())
}

#[test]
fn layouts_and_constants_are_those_of_the_headers() {
    let source = assertions();
    compile(&source).unwrap_or_else(|complaints| panic!("{complaints}"));
    let wrong = source.replace("load_delta) == 56", "load_delta) == 64");
    assert!(compile(&wrong).unwrap_err().contains("load_delta"));
}
