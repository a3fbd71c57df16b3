//! The edits that send the waves another way: `--with`, `--taken` and `--iterations`.

use std::collections::BTreeMap;

use crate::code::{Code, Site};
use crate::counterparts::Counterparts;
use crate::edit::{Edit, NewCode};
use crate::error::{Refused, refuse};
use crate::listing::Listing;
use crate::model::Model;
use crate::path::{Path, Queues, Rule};
use crate::variant::Variant;
use crate::walk::{Trips, Walker, Work};
use crate::{assembly, dependences};

pub(crate) fn changes_the_way(edit: &Edit) -> bool {
    matches!(edit, Edit::With { .. } | Edit::Taken { .. } | Edit::Iterations { .. })
}

impl Variant {
    /// Takes the waves through the code of `--with`, or through the traced code by other ways.
    pub fn walk_anew(&mut self, model: &Model, edits: &[Edit]) -> Result<(), Refused> {
        let (observed, old) = (&model.observed, &model.observed.code);
        let mut new_codes = edits.iter().filter_map(|edit| match edit {
            Edit::With { name, code } => Some((name, code)),
            _ => None,
        });
        let with = new_codes.next();
        if let Some((name, code)) = with {
            let listing = match code {
                NewCode::Instructions(instructions) => Listing::of(instructions),
                NewCode::Assembly(text) => {
                    assembly::read(text, model.hardware.family, model.symbol.as_deref())
                        .map_err(|reason| Refused(format!("{name}: {reason}")))?
                }
            };
            self.code = Code::new(&listing, &model.hardware);
        }
        if new_codes.next().is_some() {
            refuse!("`--with` can be given only once");
        }
        let counterparts =
            Counterparts::find(old, &self.code, |site| model.measured.sites[site].executions > 0);
        if let Some((name, _)) = with {
            self.notes.push(compare(name, old, &self.code, &counterparts)?);
        }
        let cost_of = model.costs.for_other_code(old);
        self.costs = self
            .code
            .sites
            .iter()
            .zip(&counterparts.sites)
            .map(|(s, &old)| cost_of(s, old))
            .collect();
        self.main_loop = model
            .main_loop
            .and_then(|main| counterparts.loops.iter().position(|&l| l == Some(main)));

        let (taken, trips) = (BTreeMap::new(), BTreeMap::new());
        let mut walker =
            Walker { observed, code: &self.code, counterparts: &counterparts, taken, trips };
        for edit in edits {
            match edit {
                Edit::Taken { address, waves } => {
                    let site = self.code.site_at(*address)?;
                    if !self.code.sites[site].is_conditional_branch() {
                        refuse!("{} is no conditional branch", self.code.sites[site].name());
                    }
                    let size =
                        observed.groups.iter().map(|group| group.waves.len()).max().unwrap_or(0);
                    if waves.0.iter().any(|range| *range.start() >= size as u64) {
                        refuse!(
                            "the traced waves of a workgroup are 0 to {}, not {waves}",
                            size - 1
                        );
                    }
                    walker.taken.insert(site, waves);
                }
                Edit::Iterations { address, count } => {
                    let site = &self.code.sites[self.code.site_at(*address)?];
                    let Some(number) = site.innermost_loop else {
                        refuse!("{} is in no loop", site.name())
                    };
                    if *count == 0 {
                        refuse!("a loop that is entered runs at least once");
                    }
                    walker.trips.insert(number, Trips::Given(*count));
                }
                _ => {}
            }
        }
        if let Some(loops) = model.main_loop.zip(self.main_loop) {
            self.notes.extend(match_work(&mut walker, loops)?);
        }
        let queues = Queues::of(&self.code);
        let link = |steps| Path::new(&self.code, &queues, steps, &Rule::Counts);
        self.paths = Some(walker.walk(usize::MAX)?.into_iter().map(link).collect());
        let longest =
            |paths: Vec<&Path>| paths.into_iter().max_by_key(|path| path.steps.len()).cloned();
        let [traced, walked] =
            [observed.waves.iter().map(|wave| &wave.path).collect(), self.paths(model)]
                .map(longest);
        if let (Some(_), Some(traced), Some(walked)) = (with, traced, walked) {
            self.notes.extend(dependences::unawaited(
                model.hardware.family,
                [(old, &traced), (&self.code, &walked)],
            ));
        }
        self.completes_waves = walker.completes_waves();
        self.counterparts = counterparts.sites;
        Ok(())
    }
}

/// Says how much of the new code is new. The trace of an unrelated kernel says nothing about it.
fn compare(
    name: &str,
    old: &Code,
    new: &Code,
    counterparts: &Counterparts,
) -> Result<String, Refused> {
    // The padding after a kernel's end is not counted.
    let [old, new] =
        [old, new].map(|code| code.sites.iter().rposition(Site::steers).map_or(0, |last| last + 1));
    let paired = counterparts.sites[..new].iter().flatten().count();
    if 4 * paired < old.min(new) {
        refuse!(
            "{name} is not a version of the traced kernel: of its {new} instructions and the traced \
             {old}, only {paired} are alike"
        );
    }
    Ok(format!(
        "The new code has {new} instructions and the traced code {old}, with {paired} alike. The \
         grid, the occupancy and the caches' hits are taken to stay the same."
    ))
}

/// Gives the new main loop the iterations that do the traced work, and says so.
fn match_work(
    walker: &mut Walker<'_>,
    (old, new): (usize, usize),
) -> Result<Option<String>, Refused> {
    if walker.trips.contains_key(&new) {
        return Ok(None);
    }
    let wave = &walker.observed.waves[0];
    let traced = Work::of(&walker.observed.code, &wave.path.steps, old);
    let work = Work::of(walker.code, &walker.walk(1)?[0], new);
    if traced.runs == 0.0 || work.runs == 0.0 {
        return Ok(None);
    }
    let header = walker.code.sites[walker.code.loops[new].header].place;
    let advice = format!("`--iterations {}=N` sets another number", header.argument());
    let trips = work.trips_to_match(&traced, wave.is_whole);
    walker.trips.extend(trips.map(|trips| (new, trips)));
    Ok(match trips {
        Some(Trips::Following { factor, extra }) => {
            let count = traced.iterations / traced.runs;
            let runs = match wave.is_whole {
                true => format!("{} times, not {count}", count * factor + extra),
                false => format!("{factor} times as often as its counterpart"),
            };
            Some(format!(
                "The loop at {header} is taken to run {runs}, since the kernel then does the traced \
                 matrix work and moves the traced bytes; {advice}."
            ))
        }
        _ if work.per_iteration != traced.per_iteration => Some(format!(
            "The loop at {header} runs as often as its counterpart, although an iteration has other \
             matrix work or moves other bytes. If it was unrolled, {advice}."
        )),
        _ => None,
    })
}
