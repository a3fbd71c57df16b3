//! Finds the instructions that an edit names, and says what is wrong with an address.

use crate::code::{Code, Kind};
use crate::edit::{Addresses, Edit};
use crate::error::{Refused, refuse};
use crate::listing::Place;
use crate::model::Model;
use crate::prediction::Named;
use crate::variant::Variant;

impl Variant {
    /// The first instruction that an edit names, unless the edit gives its text.
    pub fn named_by(&self, edit: &Edit) -> Option<Named> {
        use Edit::*;
        let address = match edit {
            Taken { address, .. } | Iterations { address, .. } | Wait { address, .. } => *address,
            Remove(addresses)
            | Move { addresses, .. }
            | Earlier { addresses, .. }
            | Cost { addresses, .. } => *addresses.0.first()?.start(),
            _ => return None,
        };
        Some(Named::of(&self.code.sites[self.code.site_at(address).ok()?]))
    }

    /// The executed sites among some addresses, which must not steer the waves.
    pub fn movable_sites(
        &self,
        model: &Model,
        addresses: &Addresses,
    ) -> Result<Vec<usize>, Refused> {
        let sites = self.executed_sites(model, addresses)?;
        match sites.iter().find(|&&site| self.code.sites[site].steers()) {
            Some(&site) => refuse!(
                "{} steers the waves, so it cannot be removed or moved; `--taken` and `--iterations` \
                 change where waves go",
                self.code.sites[site].name()
            ),
            None => Ok(sites),
        }
    }

    pub fn executed_site(&self, model: &Model, address: u64) -> Result<usize, Refused> {
        Ok(self.executed_sites(model, &Addresses::range(address, address))?[0])
    }

    /// The sites among some addresses that the waves execute. There is at least one.
    pub fn executed_sites(
        &self,
        model: &Model,
        addresses: &Addresses,
    ) -> Result<Vec<usize>, Refused> {
        if addresses.0.is_empty() {
            refuse!("the edit names no instruction");
        }
        let mut sites = Vec::new();
        for range in &addresses.0 {
            let [first, last] =
                [range.start(), range.end()].map(|&address| self.code.site_at(address));
            sites.extend(first?..=last?);
        }
        sites.sort_unstable();
        sites.dedup();
        let mut is_executed = vec![false; self.code.sites.len()];
        let steps = self.paths(model).into_iter().flat_map(|path| &path.steps);
        steps.for_each(|step| is_executed[step.site as usize] = true);
        let are_silent = sites.iter().all(|&site| self.code.sites[site].kind == Kind::Silent);
        sites.retain(|&site| is_executed[site]);
        match model.observed.waves.iter().any(|wave| wave.is_whole) {
            _ if !sites.is_empty() => Ok(sites),
            _ if are_silent => {
                refuse!("{addresses} leaves no record in a trace, so the model lacks it")
            }
            true => refuse!("no sampled wave executed {addresses}"),
            false => refuse!(
                "the waves are too long to simulate whole, and their first part does not reach {addresses}"
            ),
        }
    }
}

impl Code {
    /// The site with an address, or on a line of assembly that gives no address.
    pub fn site_at(&self, number: u64) -> Result<usize, Refused> {
        let at = |place| self.sites.iter().position(|site| site.place == place);
        if let Some(site) = at(Place::Address(number)).or_else(|| at(Place::Line(number))) {
            return Ok(site);
        }
        // Listings print addresses without `0x`.
        if let Ok(meant) = u64::from_str_radix(&number.to_string(), 16)
            && at(Place::Address(meant)).is_some()
        {
            refuse!("no instruction starts at {number:#x}; for hexadecimal, write {meant:#x}");
        }
        let addresses = self.sites.iter().filter_map(|site| site.place.address());
        match (
            addresses.clone().filter(|&a| a < number).max(),
            addresses.clone().filter(|&a| a > number).min(),
        ) {
            (Some(before), Some(after)) => {
                refuse!(
                    "no instruction starts at {number:#x}; its neighbours are {before:#x} and {after:#x}"
                )
            }
            (None, None) => refuse!("the new code has no instruction on line {number}"),
            _ => {
                let [first, last] =
                    [addresses.clone().min(), addresses.max()].map(|a| a.unwrap_or(0));
                refuse!(
                    "{number:#x} is outside the kernel, which runs from {first:#x} to {last:#x}"
                )
            }
        }
    }
}
