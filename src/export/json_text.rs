//! JSON arrays of integers, written faster than a general serialiser can.
//!
//! An export is hundreds of megabytes of small numbers. Each is looked up in a table and stored as
//! one fixed-size word, so that there is no loop or branch for its digits.

use std::cell::Cell;
use std::io::{self, Write};

/// Large enough to make system calls rare, and small enough to stay in cache.
const CHUNK_BYTES: usize = 256 << 10;
/// A row may be 255 bytes long, and its last store may reach 16 bytes past that.
const ROW_SPACE: usize = 256 + 16;

/// The text of each number below 10,000, padded with zeros in front.
static FOUR_DIGITS: [[u8; 4]; 10_000] = {
    let mut table = [[0; 4]; 10_000];
    let mut n = 0;
    while n < table.len() {
        let digits = [(n / 1000) as u8, (n / 100 % 10) as u8, (n / 10 % 10) as u8, (n % 10) as u8];
        table[n] = (u32::from_le_bytes(digits) | 0x3030_3030).to_le_bytes();
        n += 1;
    }
    table
};

/// For each number below 10,000: its text, a comma, and in the last byte the length of both.
static WITH_COMMA: [[u8; 8]; 10_000] = {
    let mut table = [[0; 8]; 10_000];
    let mut n = 0;
    while n < table.len() {
        let length = if n == 0 { 1 } else { n.ilog10() + 1 };
        let digits = u32::from_le_bytes(FOUR_DIGITS[n]) as u64 >> (8 * (4 - length));
        table[n] =
            (digits | (b',' as u64) << (8 * length) | (length as u64 + 1) << 56).to_le_bytes();
        n += 1;
    }
    table
};

thread_local! {
    static SPARE_BUFFER: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// A short piece of text that is formatted once and stored many times.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Snippet {
    /// The last byte is the length.
    bytes: [u8; 16],
}

impl Snippet {
    /// `text` has at most 15 bytes.
    pub fn new(text: &str) -> Self {
        let mut bytes = [0; 16];
        bytes[..15][..text.len()].copy_from_slice(text.as_bytes());
        bytes[15] = text.len() as u8;
        Self { bytes }
    }
}

/// Formats numbers that mostly rise in small steps, and so keep their leading digits.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct RisingNumbers {
    /// The multiple of 10,000 that `leading` is the text of, or 0.
    base: u64,
    leading: Snippet,
}

/// Room for up to 255 bytes. Every number is followed by a comma, which [`Self::close`] takes back.
pub(super) struct Row<'a> {
    space: &'a mut [u8; ROW_SPACE],
    /// A byte, so that no store needs a bounds check.
    length: u8,
}

impl Row<'_> {
    #[inline(always)]
    fn store<const N: usize>(&mut self, bytes: &[u8; N], length: u8) {
        self.space[usize::from(self.length)..][..N].copy_from_slice(bytes);
        self.length += length;
    }

    #[inline(always)]
    pub fn text<const N: usize>(&mut self, text: &[u8; N]) {
        self.store(text, N as u8);
    }

    #[inline(always)]
    pub fn snippet(&mut self, snippet: &Snippet) {
        self.store(&snippet.bytes, snippet.bytes[15]);
    }

    #[inline(always)]
    pub fn number(&mut self, number: impl Into<i64>) {
        let number = number.into();
        match WITH_COMMA.get(number as usize) {
            Some(text) => self.store(text, text[7]),
            None => self.length = large_number(self.space, self.length, number),
        }
    }

    #[inline(always)]
    pub fn rising(&mut self, numbers: &mut RisingNumbers, number: i64) {
        if number < 10_000 {
            return self.number(number);
        }
        if (number as u64).wrapping_sub(numbers.base) >= 10_000 {
            *numbers = RisingNumbers::near(number as u64);
        }
        self.snippet(&numbers.leading);
        self.text(&FOUR_DIGITS[(number as u64 - numbers.base) as usize]);
        self.text(b",");
    }

    /// Replaces the comma after the last number.
    #[inline(always)]
    pub fn close<const N: usize>(&mut self, text: &[u8; N]) {
        self.length -= 1;
        self.text(text);
    }
}

impl RisingNumbers {
    #[cold]
    fn near(number: u64) -> Self {
        let leading = Snippet::new(itoa::Buffer::new().format(number / 10_000));
        Self { base: number - number % 10_000, leading }
    }
}

#[inline(never)]
fn large_number(space: &mut [u8; ROW_SPACE], length: u8, number: i64) -> u8 {
    let mut buffer = itoa::Buffer::new();
    let text = buffer.format(number).as_bytes();
    let rest = &mut space[usize::from(length)..];
    rest[..text.len()].copy_from_slice(text);
    rest[text.len()] = b',';
    length + text.len() as u8 + 1
}

/// Buffers JSON text on its way to `out`. Nothing is complete before [`Self::finish`].
pub(super) struct JsonText<W> {
    out: W,
    buffer: Vec<u8>,
    length: usize,
}

impl<W: Write> JsonText<W> {
    pub fn new(out: W) -> Self {
        let mut buffer = SPARE_BUFFER.take();
        buffer.resize(CHUNK_BYTES + ROW_SPACE, 0);
        Self { out, buffer, length: 0 }
    }

    #[inline(always)]
    pub fn rows<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut fill: impl FnMut(&mut Row<'_>, T),
    ) -> io::Result<()> {
        // Locals, since a store of bytes could otherwise be taken to change them.
        let (buffer, mut length) = (&mut self.buffer[..], self.length);
        for item in items {
            let space = loop {
                match buffer[length..].first_chunk_mut() {
                    Some(space) => break space,
                    None => self.out.write_all(&buffer[..std::mem::take(&mut length)])?,
                }
            };
            let mut row = Row { space, length: 0 };
            fill(&mut row, item);
            length += usize::from(row.length);
        }
        self.length = length;
        Ok(())
    }

    /// Ends a list whose rows each end in a comma, by putting `text` in place of the last comma.
    pub fn close(&mut self, text: &str) -> io::Result<()> {
        self.length -= usize::from(self.buffer[..self.length].ends_with(b","));
        self.write_all(text.as_bytes())
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.out.write_all(&self.buffer[..self.length])?;
        SPARE_BUFFER.set(self.buffer);
        Ok(())
    }
}

impl<W: Write> Write for JsonText<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.length >= CHUNK_BYTES && !bytes.is_empty() {
            self.out.write_all(&self.buffer[..std::mem::take(&mut self.length)])?;
        }
        let written = (&mut self.buffer[self.length..]).write(bytes)?;
        self.length += written;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_length_equal_serde_json_across_chunks() {
        let edges = (0..19).flat_map(|power| [-1, 0, 1].map(|step| 10_i64.pow(power) + step));
        let numbers: Vec<i64> =
            edges.chain([i64::MAX, i64::MIN, -1]).chain((0..90_000).map(|n| n * 7)).collect();
        let (mut bytes, mut rising) = (Vec::new(), RisingNumbers::default());
        let mut text = JsonText::new(&mut bytes);
        text.write_all(b"[").unwrap();
        text.rows(&numbers, |row, &number| {
            row.text(b"[");
            row.rising(&mut rising, number);
            row.number(number);
            row.close(b"],");
        })
        .unwrap();
        text.close("]").unwrap();
        text.finish().unwrap();

        let pairs: Vec<_> = numbers.iter().map(|&number| [number; 2]).collect();
        assert!(bytes.len() > 2 * CHUNK_BYTES);
        assert!(bytes == serde_json::to_vec(&pairs).unwrap());
    }
}
