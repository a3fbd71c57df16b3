//! The URIs by which ROCr names code objects. The tool library of `sqtt record` compiles this too.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

/// `file://<percent-encoded path>#offset=<n>&size=<n>`. Without the numbers it is the whole
/// file.
pub fn parse_file_uri(uri: &str) -> Option<(PathBuf, u64, Option<u64>)> {
    let uri = uri.strip_prefix("file://")?;
    let (encoded, range) = uri.split_once(['#', '?']).unwrap_or((uri, ""));
    let mut pieces = encoded.split('%');
    let mut path = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        let (digits, rest) = piece.split_at_checked(2)?;
        path.push(u8::from_str_radix(digits, 16).ok()?);
        path.extend(rest.as_bytes());
    }
    let number = |text: &str| match text.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16).ok(),
        None => text.parse().ok(),
    };
    let (mut offset, mut size) = (0, None);
    for setting in range.split('&').filter_map(|setting| setting.split_once('=')) {
        match setting {
            ("offset", value) => offset = number(value)?,
            ("size", value) => size = Some(number(value)?).filter(|&size| size != 0),
            _ => {}
        }
    }
    Some((OsString::from_vec(path).into(), offset, size))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn uris() {
        for (uri, expected) in [
            (
                "file:///a%20b/%c3%A9.so#offset=0x1000&size=512",
                Some(("/a b/é.so", 4096, Some(512))),
            ),
            ("file:///app?offset=8&size=0x10", Some(("/app", 8, Some(16)))),
            ("file:///k.hsaco", Some(("/k.hsaco", 0, None))),
            ("file:///k#offset=0&size=0", Some(("/k", 0, None))),
            ("file:///k%2", None),
            ("file:///k#offset=many", None),
            ("memory://7#offset=0x10&size=4", None),
        ] {
            let expected = expected.map(|(path, offset, size)| (path.into(), offset, size));
            assert_eq!(parse_file_uri(uri), expected, "{uri}");
        }
    }
}
