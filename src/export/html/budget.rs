//! Which detail goes into a page of limited size.

use std::str::FromStr;

use super::blobs::Stored;
use crate::lean::Order;
use crate::units::Cycle;

/// Waves whose single instructions are wanted: an engine's waves that run within some cycles,
/// counted as on the timeline. It is parsed from the text of `--detail`, such as `2:50000-80000`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DetailChoice {
    engine: u32,
    from: Cycle,
    to: Cycle,
}

impl FromStr for DetailChoice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (engine, cycles) = text.split_once(':').unwrap_or((text, "-"));
        let cycle = |text: &str, open| match text {
            "" => Some(open),
            _ => text.replace([',', '_'], "").parse().ok(),
        };
        let parse = || {
            let (from, to) = cycles.split_once('-')?;
            let (from, to) = (cycle(from, Cycle::MIN)?, cycle(to, Cycle::MAX)?);
            (from <= to).then_some(Self { engine: engine.parse().ok()?, from, to })
        };
        parse().ok_or("write an engine, such as 2, or one with cycles, such as 2:50000-80000")
    }
}

impl DetailChoice {
    pub(super) fn engine(&self) -> u32 {
        self.engine
    }

    pub(super) fn includes(&self, engine: u32, begin: Cycle, end: Cycle) -> bool {
        engine == self.engine && begin <= self.to && end >= self.from
    }
}

/// A part of the page that it can do without.
#[derive(Clone, Debug)]
pub(super) struct Optional {
    pub blob: Stored,
    /// The waves whose instructions it holds.
    pub waves: u64,
}

/// The order in which the launches of each kernel get their room.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rank {
    Typical,
    /// The slowest and the fastest.
    Extreme,
    Other,
}

impl Rank {
    pub const ALL: [Self; 3] = [Self::Typical, Self::Extreme, Self::Other];
}

/// The blobs of one dispatch or comparison.
#[derive(Debug, Default)]
pub(super) struct Entry {
    pub essential: Vec<Stored>,
    pub optional: Vec<Optional>,
    pub waves: u64,
    pub is_comparison: bool,
    /// Whether it is worth less than the detail of those before it.
    pub is_spare: bool,
}

impl Entry {
    /// What it adds to the page without its optional parts, and with them.
    fn bytes(&self) -> [u64; 2] {
        let least: u64 = self.essential.iter().map(Stored::page_bytes).sum();
        [least, least + self.optional.iter().map(|part| part.blob.page_bytes()).sum::<u64>()]
    }
}

/// The entries of a page, the most wanted first.
#[derive(Debug)]
pub(super) struct Entries {
    /// Each with the [`Entry::bytes`] of itself and all before it.
    all: Vec<(Entry, [u64; 2])>,
    max_size: u64,
}

impl Entries {
    pub fn new(max_size: u64) -> Self {
        Self { all: Vec::new(), max_size }
    }

    pub fn push(&mut self, entry: Entry) {
        let (before, own) = (self.all.last().map_or([0; 2], |last| last.1), entry.bytes());
        self.all.push((entry, [before[0] + own[0], before[1] + own[1]]));
    }

    /// Whether another entry is worth making.
    pub fn have_room(&self, is_spare: bool) -> bool {
        self.all.last().is_none_or(|last| last.1[usize::from(is_spare)] < self.max_size)
    }

    /// The first entries that fit into `room`, and in any case what the page opens with.
    pub fn fitting(self, room: u64) -> Vec<Entry> {
        let opening = self.all.iter().position(|(entry, _)| entry.is_comparison).unwrap_or(0);
        let kept = self.all.into_iter().enumerate().take_while(|(at, (entry, bytes))| {
            *at <= opening || bytes[usize::from(entry.is_spare)] <= room
        });
        kept.map(|(_, (entry, _))| entry).collect()
    }
}

/// As much from the front of each dispatch's list as fits into `room`. The dispatch that has the
/// least so far comes next, so a large one does not crowd out the small ones.
pub(super) fn fitting(dispatches: &[Entry], mut room: u64) -> Vec<&Optional> {
    let mut turns = Vec::new();
    for (dispatch, entry) in dispatches.iter().enumerate() {
        let mut bytes = 0;
        for part in &entry.optional {
            bytes += part.blob.page_bytes();
            turns.push((bytes, dispatch, part));
        }
    }
    turns.order_by_key(|&(bytes, dispatch, _)| (bytes, dispatch));
    let mut is_closed = vec![false; dispatches.len()];
    turns.retain(|&(_, dispatch, part)| {
        match room.checked_sub(part.blob.page_bytes()).filter(|_| !is_closed[dispatch]) {
            Some(left) => room = left,
            None => is_closed[dispatch] = true,
        }
        !is_closed[dispatch]
    });
    turns.into_iter().map(|turn| turn.2).collect()
}

#[cfg(test)]
mod tests {
    use super::super::blobs::{BlobStore, Packer};
    use super::*;

    #[test]
    fn a_choice_names_an_engine_and_perhaps_cycles() {
        let parse = |text: &str| text.parse().ok().map(|c: DetailChoice| (c.engine, c.from, c.to));
        assert_eq!(parse("3"), Some((3, Cycle::MIN, Cycle::MAX)));
        assert_eq!(parse("0:50,000-80000"), Some((0, 50_000, 80_000)));
        assert_eq!(parse("1:7-"), Some((1, 7, Cycle::MAX)));
        assert_eq!(["", "x", "1:7", "1:9-8", ":1-2"].map(parse), [None; 5]);
    }

    #[test]
    fn a_large_dispatch_leaves_room_for_a_small_one_after_it() {
        let blob = BlobStore::in_folder(".".as_ref()).put("x".into(), Packer::new());
        let parts = |waves, count| vec![Optional { blob: blob.clone(), waves }; count];
        let dispatches =
            [parts(1, 10), parts(2, 2)].map(|optional| Entry { optional, ..Entry::default() });
        let kept = fitting(&dispatches, 6 * blob.page_bytes() - 1);
        assert_eq!(kept.iter().map(|part| part.waves).collect::<Vec<_>>(), [1, 2, 1, 2, 1]);
    }
}
