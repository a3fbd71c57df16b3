//! Text files as Windows saves them.

use std::borrow::Cow;

/// Without a byte order mark. UTF-16, which PowerShell's `>` writes, is converted.
pub fn as_utf8(text: &[u8]) -> Cow<'_, [u8]> {
    let (units, read): (_, fn([u8; 2]) -> u16) = match text {
        [0xff, 0xfe, rest @ ..] => (rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => (rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => return rest.into(),
    };
    let units = units.as_chunks().0.iter().map(|&unit| read(unit));
    let characters = char::decode_utf16(units).map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER));
    String::from_iter(characters).into_bytes().into()
}

/// Whether `head` begins a JSON object.
pub fn starts_json(head: &[u8]) -> bool {
    as_utf8(head).trim_ascii_start().starts_with(b"{")
}
