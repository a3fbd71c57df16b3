//! The marker scopes of one engine's traced waves, as the page's `scopes.js` reads them.

use super::blobs::{Numbers, Packer};
use crate::analysis::marker_table::MarkerTable;
use crate::analysis::scopes::{Marked, Sender};
use crate::lean::{Collect, Order};
use crate::units::{Cycle, Pc};
use crate::wave::Location;

/// Deeper scopes get no row on the timeline.
const DEEPEST: usize = 6;
/// The page unpacks an engine's scopes all at once. Later ones are only counted.
const MOST_SCOPES: usize = 1 << 19;

#[derive(Clone, Copy, Debug)]
struct Drawn {
    location: Location,
    depth: usize,
    begin: Cycle,
    end: Cycle,
    /// A kernel's entry, and an id in its funcmap.
    marker: (Pc, u32),
}

#[derive(Debug, Default)]
pub(super) struct ScopeList {
    drawn: Vec<Drawn>,
    omitted: u64,
    /// Waves of other units send markers too, but have no place on the timeline.
    traced_cu: Option<u8>,
}

/// What the page needs to know before it unpacks them.
#[derive(Debug, serde::Serialize)]
pub(super) struct ScopeFacts {
    scope_names: Vec<String>,
    scope_depth: usize,
    scope_count: u64,
    scopes_omitted: u64,
}

impl ScopeList {
    pub fn set_traced_cu(&mut self, cu: u8) {
        if self.traced_cu.replace(cu).is_none() {
            self.drawn.retain(|scope| scope.location.cu == cu);
        }
    }

    pub fn add(&mut self, &Sender { location, entry, .. }: &Sender, marked: Marked<'_>) {
        let (Marked::Scope(scope) | Marked::Point(scope)) = marked else { return };
        let (depth, begin, end) = (scope.parents.len(), scope.begin, scope.end);
        if depth >= DEEPEST || self.traced_cu.is_some_and(|cu| cu != location.cu) {
            return;
        }
        if self.drawn.len() < MOST_SCOPES {
            self.drawn.push(Drawn { location, depth, begin, end, marker: (entry, scope.id) });
        } else {
            self.omitted += 1;
        }
    }

    /// Keeps the scopes of the slots that have a track. There is no stream if none is left.
    pub fn pack(
        mut self,
        table: &MarkerTable,
        has_track: impl Fn(Location) -> bool,
    ) -> (ScopeFacts, Option<Packer>) {
        self.drawn.retain(|scope| has_track(scope.location));
        self.drawn.order_by_key(|scope| (scope.location, scope.depth, scope.begin, scope.end));
        let mut names = self.drawn.iter().map(|scope| (scope.marker, 0)).into_map();
        names.values_mut().zip(0..).for_each(|(number, next)| *number = next);

        let (mut numbers, mut previous) = (Numbers::default(), 0);
        for &Drawn { location, depth, begin, end, marker } in &self.drawn {
            for value in [location.simd.into(), location.slot.into(), depth as u64, names[&marker]]
            {
                numbers.push(value);
            }
            numbers.push_signed(begin - previous);
            numbers.push(end.abs_diff(begin));
            previous = begin;
        }
        let facts = ScopeFacts {
            scope_names: names.keys().map(|&(entry, id)| table.label(entry, id)).collect(),
            scope_depth: self.drawn.iter().map(|scope| scope.depth + 1).max().unwrap_or(0),
            scope_count: self.drawn.len() as u64 + self.omitted,
            scopes_omitted: self.omitted,
        };
        (facts, (!self.drawn.is_empty()).then(|| Packer::of(&numbers.0)))
    }
}
