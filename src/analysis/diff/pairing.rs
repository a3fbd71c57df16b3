//! Pairs the items of two versions of a kernel, by ever looser likeness.

use std::collections::HashMap;
use std::hash::Hash;

use crate::lean::Order;

/// Nearest neighbours are sought this often. Later rounds would pair items that lie far apart.
const ROUNDS: usize = 8;

/// Items before and after a change. Each list has its own order, which pairs respect if they can.
#[derive(Debug)]
pub(crate) struct Pairing<'a, T> {
    sides: [&'a [T]; 2],
    /// By side and index, the index on the other side.
    partners: [Vec<Option<usize>>; 2],
}

impl<'a, T> Pairing<'a, T> {
    pub fn new(sides: [&'a [T]; 2]) -> Self {
        Self { sides, partners: sides.map(|items| vec![None; items.len()]) }
    }

    /// Among unpaired items of the same `key`, pairs the first with the first and so on, if both
    /// sides have equally many or `uneven` allows it.
    pub fn in_order<K: Eq + Hash>(&mut self, uneven: bool, key: impl Fn(&'a T) -> Option<K>) {
        self.in_order_by_side(uneven, |_, item| key(item));
    }

    /// As [`Self::in_order`], with a `key` that also takes the item's side.
    pub fn in_order_by_side<K: Eq + Hash>(
        &mut self,
        uneven: bool,
        key: impl Fn(usize, &'a T) -> Option<K>,
    ) {
        for [before, after] in self.groups(key) {
            if uneven || before.len() == after.len() {
                before.into_iter().zip(after).for_each(|(b, a)| self.join([b, a]));
            }
        }
    }

    /// Among unpaired items, pairs each from before with the first from after that `fits`.
    pub fn first_fit(&mut self, fits: impl Fn([&'a T; 2]) -> bool) {
        let Some([before, mut after]) = self.groups(|_, _| Some(())).pop() else { return };
        for b in before {
            let found = after.iter().position(|&a| fits([&self.sides[0][b], &self.sides[1][a]]));
            if let Some(position) = found {
                self.join([b, after.remove(position)]);
            }
        }
    }

    /// The items of one side that have no partner yet.
    pub fn unpaired(&self, side: usize) -> impl Iterator<Item = &'a T> {
        let items = self.sides[side].iter().zip(&self.partners[side]);
        items.filter(|item| item.1.is_none()).map(|item| item.0)
    }

    /// Among unpaired items of the same `key`, pairs those whose positions are nearest.
    pub fn nearest<K: Eq + Hash>(
        &mut self,
        position: impl Fn(&T) -> f64,
        key: impl Fn(&'a T) -> Option<K>,
    ) {
        for group in self.groups(|_, item| key(item)) {
            let items = (0..2).flat_map(|side| group[side].iter().map(move |&index| (side, index)));
            let mut left: Vec<_> =
                items.map(|(s, i)| (position(&self.sides[s][i]), s, i)).collect();
            left.order_by(|a, b| a.0.total_cmp(&b.0));
            for _ in 0..ROUNDS {
                let mut neighbours: Vec<_> = left.windows(2).filter(|n| n[0].1 != n[1].1).collect();
                neighbours.order_by(|a, b| (a[1].0 - a[0].0).total_cmp(&(b[1].0 - b[0].0)));
                for pair in neighbours {
                    if pair.iter().all(|&(_, side, index)| self.partners[side][index].is_none()) {
                        self.join([pair[pair[0].1].2, pair[pair[1].1].2]);
                    }
                }
                left.retain(|&(_, side, index)| self.partners[side][index].is_none());
            }
        }
    }

    /// Every item once: those from before with their partners, and then the new ones.
    pub fn finish(self) -> Vec<[Option<&'a T>; 2]> {
        let [before, after] = self.sides;
        let old = before.iter().zip(&self.partners[0]);
        let old = old.map(|(item, partner)| [Some(item), partner.map(|index| &after[index])]);
        let new = after.iter().zip(&self.partners[1]).filter(|(_, partner)| partner.is_none());
        old.chain(new.map(|(item, _)| [None, Some(item)])).collect()
    }

    /// No item is in two groups, so their order does not matter.
    fn groups<K: Eq + Hash>(
        &self,
        key: impl Fn(usize, &'a T) -> Option<K>,
    ) -> Vec<[Vec<usize>; 2]> {
        let mut groups: HashMap<K, [Vec<usize>; 2]> = HashMap::new();
        for (side, items) in self.sides.into_iter().enumerate() {
            for (index, item) in items.iter().enumerate() {
                if let (None, Some(key)) = (self.partners[side][index], key(side, item)) {
                    groups.entry(key).or_default()[side].push(index);
                }
            }
        }
        groups.into_values().collect()
    }

    fn join(&mut self, [before, after]: [usize; 2]) {
        (self.partners[0][before], self.partners[1][after]) = (Some(after), Some(before));
    }
}
