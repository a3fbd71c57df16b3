//! Files that hold several traces and say nothing else: tar, zip, gzip and Mesa's buffer.

#![no_main]

use sqtt::{OpenOptions, RawBuffer};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut options = OpenOptions::default();
    // A Mesa buffer has no signature, and its geometry comes from the user.
    if data.len() > 4096 && data[4] == 0 {
        let mut geometry = RawBuffer::new(2);
        geometry.buffer_size = Some(4096).filter(|_| data[5] == 0);
        options.raw_buffer = Some(geometry);
        options.gpu = ["gfx1100", "gfx942"][usize::from(data[6] & 1)].parse().ok();
    }
    let folder = sqtt_fuzz::folder_of(&[("capture", data)]);
    sqtt_fuzz::decode(&folder.path().join("capture"), &options);
});
