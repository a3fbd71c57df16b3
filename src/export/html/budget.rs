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

/// As much from the front of each dispatch's list as fits into `room`. The dispatch that has the
/// least so far comes next, so a large one does not crowd out the small ones.
pub(super) fn fitting(dispatches: &[Vec<Optional>], mut room: u64) -> Vec<&Optional> {
    let mut turns = Vec::new();
    for (dispatch, parts) in dispatches.iter().enumerate() {
        let mut bytes = 0;
        for part in parts {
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
        let dispatches = [parts(1, 10), parts(2, 2)];
        let kept = fitting(&dispatches, 6 * blob.page_bytes() - 1);
        assert_eq!(kept.iter().map(|part| part.waves).collect::<Vec<_>>(), [1, 2, 1, 2, 1]);
    }
}
