//! Sorting and collecting with little machine code, for all but the inner loops.
//!
//! The standard library compiles a whole sort anew for each closure, and for each iterator that is
//! collected into a `BTreeMap` or `BTreeSet`. Such copies were a tenth of all that `sqtt` compiled.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

/// Stable sorts that all share one copy of the standard library's.
pub trait Order<T> {
    /// As `sort_by`.
    fn order_by(&mut self, compare: impl FnMut(&T, &T) -> Ordering);

    /// As `sort_by_key`.
    fn order_by_key<K: Ord>(&mut self, mut key: impl FnMut(&T) -> K) {
        self.order_by(|a, b| key(a).cmp(&key(b)));
    }

    /// As `sort_by_cached_key`.
    fn order_by_cached_key<K: Ord>(&mut self, key: impl FnMut(&T) -> K);
}

impl<T> Order<T> for [T] {
    fn order_by(&mut self, mut compare: impl FnMut(&T, &T) -> Ordering) {
        let swaps = swaps_into_order(self.len(), &mut |a, b| compare(&self[a], &self[b]));
        swap_each(self, swaps);
    }

    fn order_by_cached_key<K: Ord>(&mut self, key: impl FnMut(&T) -> K) {
        let keys = Vec::from_iter(self.iter().map(key));
        let swaps = swaps_into_order(self.len(), &mut |a, b| keys[a].cmp(&keys[b]));
        swap_each(self, swaps);
    }
}

fn swap_each<T>(items: &mut [T], swaps: Vec<usize>) {
    swaps.into_iter().enumerate().for_each(|(position, other)| items.swap(position, other));
}

/// For each position in turn, the position to swap it with.
fn swaps_into_order(
    length: usize,
    compare: &mut dyn FnMut(usize, usize) -> Ordering,
) -> Vec<usize> {
    let mut order = Vec::from_iter(0..length);
    let (mut position_of, mut item_at) = (order.clone(), order.clone());
    order.sort_by(|&a, &b| compare(a, b));
    for (position, item) in order.iter_mut().enumerate() {
        let (other, displaced) = (position_of[*item], item_at[position]);
        (position_of[displaced], item_at[other], *item) = (other, displaced, other);
    }
    order
}

/// Collects by insertion.
pub trait Collect: IntoIterator + Sized {
    /// As `collect`.
    fn into_set(self) -> BTreeSet<Self::Item>
    where
        Self::Item: Ord,
    {
        let mut set = BTreeSet::new();
        set.extend(self);
        set
    }

    /// As `collect`: of equal keys, the last one's value stays.
    fn into_map<K: Ord, V>(self) -> BTreeMap<K, V>
    where
        Self: IntoIterator<Item = (K, V)>,
    {
        let mut map = BTreeMap::new();
        map.extend(self);
        map
    }
}

impl<I: IntoIterator> Collect for I {}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn equal_the_standard_ones(mut pairs in prop::collection::vec((0..9_u8, any::<u8>()), 0..70)) {
            prop_assert_eq!(pairs.clone().into_map(), BTreeMap::from_iter(pairs.clone()));
            let mut expected = pairs.clone();
            expected.sort_by_key(|pair| pair.0);
            let mut cached = pairs.clone();
            cached.order_by_cached_key(|pair| pair.0);
            prop_assert_eq!(&cached, &expected);
            pairs.order_by_key(|pair| pair.0);
            prop_assert_eq!(pairs, expected);
        }
    }
}
