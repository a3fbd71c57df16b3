//! Python's pickles, tinygrad's events, and its minimal ELF files.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| sqtt_fuzz::decode_container(data, &[b"\x80"]));
