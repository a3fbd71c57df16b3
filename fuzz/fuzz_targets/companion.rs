//! The files beside a trace: results, kernel traces, samples, counters and `kernel.txt`. The first
//! bytes pick one.

#![no_main]

use sqtt::OpenOptions;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    const TRACE: &str = "7_1_shader_engine_0_1.att";
    let (trace, name) = match data {
        [b'{', ..] => (TRACE, "7_results.json"),
        [b'S', ..] => (TRACE, "7_results.db"),
        [b'"', b'S', ..] => (TRACE, "7_pc_sampling_stochastic.csv"),
        [b'"', b'C', ..] => (TRACE, "7_counter_collection.csv"),
        [b'"', ..] => (TRACE, "7_kernel_trace.csv"),
        _ => ("k_se0.att", "k_kernel.txt"),
    };
    let folder = sqtt_fuzz::folder_of(&[(trace, &sqtt_fuzz::short_trace()), (name, data)]);
    sqtt_fuzz::decode(folder.path(), &OpenOptions::default());
});
