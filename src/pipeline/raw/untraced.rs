//! Dispatches that have PC samples or counters, but no trace.
//!
//! A program launches a kernel thousands of times, and each launch has few samples. So the selected
//! launches of one kernel are taken together.

use std::collections::HashMap;

use super::capture::RawDispatch;
use crate::input::Library;
use crate::units::Pc;

/// Which dispatches without a trace are worked on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Untraced {
    /// None.
    #[default]
    Skip,
    /// Dispatches that have PC samples.
    Sampled,
    /// Also dispatches that have only counters.
    All,
}

impl Untraced {
    /// Sorts `dispatches` into what is worked on as one, in the order of each group's first.
    pub(crate) fn group<'c>(
        self,
        dispatches: impl Iterator<Item = RawDispatch<'c>>,
    ) -> Vec<Vec<RawDispatch<'c>>> {
        let (mut groups, mut places) = (Vec::new(), HashMap::new());
        for dispatch in dispatches {
            let is_sampled = !dispatch.input.measured.samples.is_empty();
            if !dispatch.is_untraced() {
                groups.push(vec![dispatch]);
            } else if self == Self::All || self == Self::Sampled && is_sampled {
                let kernel = dispatch.sampled_kernel(&dispatch.library());
                let is_launch = !dispatch.input.is_unassigned_samples();
                let key = (dispatch.input.process, dispatch.agent(), kernel, is_launch);
                let place = *places.entry(key).or_insert(groups.len());
                groups.resize_with(groups.len().max(place + 1), Vec::new);
                groups[place].push(dispatch);
            }
        }
        groups
    }
}

impl<'c> RawDispatch<'c> {
    /// Whether samples or counters are all that there is of it.
    pub(crate) fn is_untraced(&self) -> bool {
        self.input.streams.is_empty() && !self.input.measured.is_empty()
    }

    /// Its kernel, as a file names it or else as its samples show.
    pub(crate) fn sampled_kernel(&self, library: &Library) -> Option<String> {
        // Samples without a dispatch can be of any number of kernels.
        if self.input.is_unassigned_samples() {
            return None;
        }
        self.input.kernel.clone().or_else(|| {
            let mut places = self.input.measured.samples.iter().filter_map(|some| some.site.pc);
            let in_code = |pc| library.symbol_at(pc).map(|(_, symbol)| symbol.name.as_str());
            places.find_map(|pc| in_code(pc).or_else(|| self.kernel_before(pc))).map(String::from)
        })
    }

    /// The last kernel that a results file puts at or before `pc` in its code object.
    pub(crate) fn kernel_before(&self, pc: Pc) -> Option<&'c str> {
        let mut before = self.owner().input.kernel_names.range(Pc { address: 0, ..pc }..=pc);
        before.next_back().map(|(_, name)| name.as_str())
    }
}
