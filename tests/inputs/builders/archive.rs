//! tar, zip and gzip, with whatever paths they are given.

use std::io::{Cursor, Write};

use crate::scratch::Files;

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// The header of a member. The crate's own setter would refuse a path that leads outside.
pub fn tar_header(path: &str, size: u64) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
    header.set_size(size);
    header.set_cksum();
    header
}

pub fn tar(files: &Files) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (path, bytes) in files {
        builder.append(&tar_header(path, bytes.len() as u64), &bytes[..]).unwrap();
    }
    builder.into_inner().unwrap()
}

pub fn zip(files: &Files) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (path, bytes) in files {
        writer.start_file(path, zip::write::SimpleFileOptions::default()).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

/// The same files, each path after `prefix`.
pub fn below(prefix: &str, files: &Files) -> Files {
    files.iter().map(|(path, bytes)| (format!("{prefix}{path}"), bytes.clone())).collect()
}
