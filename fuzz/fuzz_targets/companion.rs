//! The files that describe a trace: `results.json`, `results.db`, `kernel_trace.csv` and
//! `kernel.txt`. The first byte picks one.

#![no_main]

use sqtt::OpenOptions;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let (trace, name) = match data.first() {
        Some(b'{') => ("7_1_shader_engine_0_1.att", "7_results.json"),
        Some(b'S') => ("7_1_shader_engine_0_1.att", "7_results.db"),
        Some(b'"') => ("7_1_shader_engine_0_1.att", "7_kernel_trace.csv"),
        _ => ("k_se0.att", "k_kernel.txt"),
    };
    let folder = sqtt_fuzz::folder_of(&[(trace, &sqtt_fuzz::short_trace()), (name, data)]);
    sqtt_fuzz::decode(folder.path(), &OpenOptions::default());
});
