//! Both layouts of `.rgp` files, with their ELF notes and the markers in their traces.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| sqtt_fuzz::decode_container(data, &[b"B00P", b"AMD_"]));
