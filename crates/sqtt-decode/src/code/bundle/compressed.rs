//! Bundles that `clang-offload-bundler --compress` wrote.
//!
//! After the magic come the version and the method as 16-bit numbers, the length of the whole
//! (from version 2), the length of the plain bundle, and 8 bytes of its MD5. Version 3 widens the
//! two lengths from 32 to 64 bits.

use std::io::Read;

use flate2::bufread::ZlibDecoder;
use nom::Parser;
use nom::number::complete::{le_u16, le_u32, le_u64};
use ruzstd::decoding::StreamingDecoder;

use super::DAMAGED;

pub(super) const MAGIC: &[u8] = b"CCOB";
const ZLIB: u16 = 0;
const ZSTANDARD: u16 = 1;

/// The plain bundle, of at most `limit` bytes, and the length of the compressed bundle.
pub(super) fn inflate(bundle: &[u8], limit: u64) -> Result<(Vec<u8>, usize), String> {
    let (rest, (version, method)) =
        (le_u16::<_, ()>, le_u16).parse(&bundle[MAGIC.len()..]).map_err(|_| DAMAGED)?;
    let sizes: nom::IResult<_, _, ()> = match version {
        1 => (le_u32, le_u64).map(|(size, hash)| (size.into(), hash)).parse(rest),
        2 => (le_u32, le_u32, le_u64).map(|(_, size, hash)| (size.into(), hash)).parse(rest),
        3 => (le_u64, le_u64, le_u64).map(|(_, size, hash)| (size, hash)).parse(rest),
        _ => return Err(unknown(&format!("version {version}"))),
    };
    let (mut stream, (size, hash)): (_, (u64, u64)) = sizes.map_err(|_| DAMAGED)?;
    if size > limit {
        return Err(format!(
            "the offload bundles inflate past the limit of {} MiB; {UNPACK}",
            limit >> 20
        ));
    }
    // Each decoder leaves `stream` at the end of its data, which version 1 does not state.
    let decoder: Box<dyn Read> = match method {
        ZLIB => Box::new(ZlibDecoder::new(&mut stream)),
        ZSTANDARD => Box::new(StreamingDecoder::new(&mut stream).map_err(|_| DAMAGED)?),
        _ => return Err(unknown(&format!("method {method}"))),
    };
    let mut plain = Vec::new();
    decoder.take(size + 1).read_to_end(&mut plain).map_err(|_| DAMAGED)?;
    if plain.len() as u64 != size || !md5::compute(&plain).starts_with(&hash.to_le_bytes()) {
        return Err(DAMAGED.into());
    }
    Ok((plain, bundle.len() - stream.len()))
}

const UNPACK: &str = "unpack the code with `clang-offload-bundler --unbundle`";

fn unknown(what: &str) -> String {
    format!("the offload bundle is compressed by {what}, which sqtt does not know; {UNPACK}")
}
