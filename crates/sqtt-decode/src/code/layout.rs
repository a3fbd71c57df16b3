//! Where functions begin and end in bytes of code, even if their symbols do not say.

use std::cmp::Reverse;
use std::ops::Range;

use super::{Label, Symbol};
use crate::bytes::Bytes;
use crate::lean::Order;

/// What assemblers and linkers put between functions: zero, `s_nop 0` and `s_code_end`.
const PADDING: [u32; 3] = [0, 0xbf80_0000, 0xbf9f_0000];

/// A label that is followed by this many bytes of padding begins no function.
const PADDING_SEEN: u64 = 8;

pub(super) fn is_padding(bytes: &[u8]) -> bool {
    bytes.chunks(4).all(|word| PADDING.iter().any(|fill| fill.to_le_bytes().starts_with(word)))
}

/// A section of code.
#[derive(Debug)]
pub(super) struct Text {
    addresses: Range<u64>,
    bytes: Bytes,
}

impl Text {
    pub fn new(address: u64, bytes: Bytes) -> Result<Self, String> {
        let end = address.checked_add(bytes.len() as u64);
        let end =
            end.ok_or_else(|| format!("the code at {address:#x} runs past the last address"))?;
        Ok(Self { addresses: address..end, bytes })
    }
}

/// Of several symbols at one address, the first kind names the function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum MarkKind {
    Kernel,
    Function,
    Label,
}

/// A symbol within code, as its file gives it. Hand-written assembly often leaves the size 0.
#[derive(Debug)]
pub(super) struct Mark<'a> {
    pub name: &'a [u8],
    pub address: u64,
    pub size: u64,
    pub kind: MarkKind,
}

/// The bytes that are decoded together.
#[derive(Debug)]
pub(super) struct Extent<'a> {
    pub symbol: Option<&'a Symbol>,
    pub address: u64,
    pub bytes: &'a [u8],
    /// The code's end is only where something else begins, so it may end in padding.
    pub open_ended: bool,
}

/// The code of one object. Everything is in order of address.
#[derive(Debug, Default)]
pub(super) struct Layout {
    texts: Vec<Text>,
    pub symbols: Vec<Symbol>,
    /// For each symbol, whether its size is the file's own.
    sized: Vec<bool>,
    pub labels: Vec<Label>,
}

impl Layout {
    /// A function without a size reaches to the next function, and none reaches further. A label
    /// begins a function only where there is none to belong to.
    pub fn new(mut texts: Vec<Text>, mut marks: Vec<Mark<'_>>) -> Self {
        texts.retain(|text| !text.addresses.is_empty());
        texts.order_by_key(|text| text.addresses.start);
        texts.dedup_by(|next, kept| next.addresses.start < kept.addresses.end);
        marks.order_by_key(|mark| (mark.address, Reverse(mark.size), mark.kind, mark.name));
        marks.dedup_by_key(|mark| (mark.address, mark.name));

        let mut layout = Self { texts, ..Self::default() };
        for Mark { name, address, size, kind } in marks {
            let Some(text) = layout.text_at(address) else { continue };
            let room = text.addresses.end - address;
            let offset = (address - text.addresses.start) as usize;
            let marks_padding =
                is_padding(&text.bytes[offset..][..room.min(PADDING_SEEN) as usize]);
            let name = String::from_utf8_lossy(name).into_owned();
            let around = layout.symbols.last_mut().filter(|s| address - s.address < s.size);
            let in_sized_function = layout.sized.last() == Some(&true);
            if let Some(around) = around {
                if around.address == address && kind != MarkKind::Label {
                    continue;
                }
                if size == 0 && (kind == MarkKind::Label || in_sized_function) {
                    layout.labels.push(Label { name, address, in_sized_function });
                    continue;
                }
                around.size = address - around.address;
            }
            // Such as `kernel_end`, after a function that has a size.
            if kind == MarkKind::Label && size == 0 && marks_padding {
                continue;
            }
            layout.sized.push(size > 0);
            let size = if size > 0 { size.min(room) } else { room };
            layout.symbols.push(Symbol { name, address, size });
        }
        layout
    }

    fn text_at(&self, address: u64) -> Option<&Text> {
        let before = self.texts.partition_point(|text| text.addresses.start <= address);
        self.texts[..before].last().filter(|text| text.addresses.contains(&address))
    }

    /// The function that holds `address`, or else the code between the functions around it.
    pub fn extent_at(&self, address: u64) -> Option<Extent<'_>> {
        let text = self.text_at(address)?;
        let offset = |address: u64| (address - text.addresses.start) as usize;
        let next = self.symbols.partition_point(|symbol| symbol.address <= address);
        let end_before = self.symbols[..next].last().map_or(0, |s| s.address + s.size);
        if address < end_before {
            let symbol = &self.symbols[next - 1];
            return Some(Extent {
                symbol: Some(symbol),
                address: symbol.address,
                bytes: &text.bytes[offset(symbol.address)..offset(end_before)],
                open_ended: !self.sized[next - 1],
            });
        }
        let start = end_before.max(text.addresses.start);
        let end = self.symbols.get(next).map_or(u64::MAX, |s| s.address).min(text.addresses.end);
        let gap = &text.bytes[offset(start)..offset(end)];
        let code = 4 * gap.chunks(4).position(|word| !is_padding(word))?;
        let skipped = code.min((address - start) as usize);
        let (address, bytes) = (start + skipped as u64, &gap[skipped..]);
        Some(Extent { symbol: None, address, bytes, open_ended: true })
    }

    /// The first address of every function, and of all code that belongs to none.
    pub fn starts(&self) -> Vec<u64> {
        let edges = self.symbols.iter().flat_map(|s| [s.address, s.address + s.size]);
        let edges = edges.chain(self.texts.iter().map(|text| text.addresses.start));
        let start = |edge| {
            let Extent { symbol, address, bytes, .. } = self.extent_at(edge)?;
            let padding = bytes.chunks(4).take_while(|word| symbol.is_none() && is_padding(word));
            Some(address + 4 * padding.count() as u64)
        };
        let mut starts: Vec<u64> = edges.filter_map(start).collect();
        starts.sort_unstable();
        starts.dedup();
        starts
    }
}
