//! Code: ELF with its metadata and DWARF, offload bundles, `code.json`, and the instructions in them.

#![no_main]

use sqtt::internals::{Blob, CodeFile, CodeFormat, CodeInput};
use sqtt::{Disassembler, Family};
use sqtt_decode::Bytes;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let format = if data.starts_with(b"{") { CodeFormat::Listing } else { CodeFormat::Elf };
    let blob = Blob::bytes("code".into(), Bytes::new(data.to_vec()));
    let file = CodeFile::new(CodeInput { blob, format, id: Some(1) }, Disassembler::Builtin);
    for (_, object) in file.members() {
        let family = object.gpu().and_then(|gpu| gpu.family()).unwrap_or(Family::Gfx9);
        for symbol in object.symbols().iter().take(4) {
            _ = (object.function_at(family, symbol.address), object.kernel_metadata(&symbol.name));
        }
    }
});
