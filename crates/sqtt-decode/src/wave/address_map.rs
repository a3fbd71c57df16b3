//! From GPU addresses to places in code objects.

use std::collections::BTreeMap;

use crate::units::Pc;

/// Where a code object was loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Load {
    /// The code object.
    pub id: u64,
    /// The GPU address of its ELF address 0.
    pub address: u64,
    /// The bytes from there to its end.
    pub size: u64,
}

/// The address ranges of loaded code objects.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AddressMap {
    by_start: BTreeMap<u64, Range>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Range {
    end: u64,
    code_object: u64,
}

impl AddressMap {
    /// Enters an object whose ELF address 0 lies at `start`. Memory holds one object at a time,
    /// so whatever it overlaps is evicted.
    pub fn insert(&mut self, code_object: u64, start: u64, size: u64) {
        let end = start.saturating_add(size);
        if end == start {
            return;
        }
        while let Some((&other, _)) =
            self.by_start.range(..end).next_back().filter(|(_, range)| range.end > start)
        {
            self.by_start.remove(&other);
        }
        self.by_start.insert(start, Range { end, code_object });
    }

    pub(super) fn remove_holding(&mut self, address: u64) {
        if let Some((start, _)) = self.holding(address) {
            self.by_start.remove(&start);
        }
    }

    /// Places an absolute PC if a range holds it. Any other PC is returned as it is.
    pub fn place(&self, pc: Pc) -> Pc {
        match self.holding(pc.address).filter(|_| pc.is_absolute()) {
            Some((start, range)) => {
                Pc { code_object: range.code_object, address: pc.address - start }
            }
            None => pc,
        }
    }

    /// Places an absolute PC by the first of `maps` that holds it.
    pub fn place_by_first(maps: &[&Self], pc: Pc) -> Pc {
        maps.iter().fold(pc, |pc, map| map.place(pc))
    }

    /// Where an object's ELF address 0 lies.
    pub fn start_of(&self, code_object: u64) -> Option<u64> {
        self.by_start.iter().find(|entry| entry.1.code_object == code_object).map(|entry| *entry.0)
    }

    /// The ids that have a range.
    pub fn code_objects(&self) -> impl Iterator<Item = u64> {
        self.by_start.values().map(|range| range.code_object)
    }

    /// The map's ranges, by rising address.
    pub fn loads(&self) -> impl Iterator<Item = Load> {
        let ranges = self.by_start.iter();
        ranges.map(|(&address, r)| Load { id: r.code_object, address, size: r.end - address })
    }

    fn holding(&self, address: u64) -> Option<(u64, Range)> {
        let (&start, &range) = self.by_start.range(..=address).next_back()?;
        (address < range.end).then_some((start, range))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_range_evicts_all_that_it_overlaps() {
        let mut map = AddressMap::default();
        for (id, start, size) in [(1, 100, 50), (2, 150, 50), (3, 200, 50), (4, 140, 60), (5, 0, 0)]
        {
            map.insert(id, start, size);
        }
        let place = |address| map.place(Pc { code_object: 0, address });
        assert_eq!(map.code_objects().collect::<Vec<_>>(), [4, 3]);
        assert_eq!(place(199), Pc { code_object: 4, address: 59 });
        assert_eq!(place(100), Pc { code_object: 0, address: 100 });
        assert_eq!(place(250), Pc { code_object: 0, address: 250 });
    }
}
