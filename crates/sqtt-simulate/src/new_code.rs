//! The edits that send the waves another way: `--with`, `--taken` and `--iterations`.

use std::collections::BTreeMap;

use sqtt_decode::diagnostic::counted;
use sqtt_decode::isa::loads_into_lds;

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

/// Tiles of another size change a wave's matrix work and its bytes by more than this factor.
const OTHER_TILES: f64 = 1.25;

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
                    let vocabulary = assembly::Vocabulary::new(&model.hardware, old);
                    assembly::read(text, &vocabulary, model.symbol.as_deref())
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
            self.notes = compare(name, model, &self.code, &counterparts)?;
            self.only_saves_time &= only_lacks_instructions(old, &self.code);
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
            let is_grid_given = edits.iter().any(|edit| matches!(edit, Edit::Grid(_)));
            self.notes.extend(match_work(&mut walker, model, loops, is_grid_given)?);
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
    model: &Model,
    new: &Code,
    counterparts: &Counterparts,
) -> Result<Vec<String>, Refused> {
    let (old, was_executed) =
        (&model.observed.code, |site: &usize| model.measured.sites[*site].executions > 0);
    let executed = (0..old.sites.len()).filter(was_executed).count();
    let kept = counterparts.sites.iter().flatten().copied().filter(was_executed).count();
    if 4 * kept < executed {
        refuse!(
            "{name} is not a version of the traced kernel: it has only {kept} of the {executed} \
             instructions that the waves executed"
        );
    }
    // The padding after a kernel's end is not counted.
    let [old_count, count] =
        [old, new].map(|code| code.sites.iter().rposition(Site::steers).map_or(0, |last| last + 1));
    let mut notes = vec![format!(
        "The new code has {} and the traced code {old_count}, with {} alike. Other options aside, \
         the workgroups, the occupancy and the caches' hits are taken to stay the same.",
        counted(count as u64, "instruction"),
        counterparts.sites[..count].iter().flatten().count()
    )];
    if let Some(main) = model.main_loop.filter(|&main| !counterparts.loops.contains(&Some(main))) {
        let header = old.sites[old.loops[main].header].place;
        notes.push(format!(
            "The traced kernel's main loop, at {header}, has no counterpart in the new code."
        ));
    }
    let waits =
        |code: &Code| Vec::from_iter(code.sites.iter().flat_map(|site| site.facts.waits.clone()));
    if waits(old) != waits(new) && new.sites.iter().any(|site| loads_into_lds(&site.text)) {
        notes.push(
            "The waits differ, and registers cannot show whether they still cover the loads into LDS.".into(),
        );
    }
    Ok(notes)
}

/// Whether the new code is the traced code with some lines deleted.
fn only_lacks_instructions(old: &Code, new: &Code) -> bool {
    let is_same = |old: &Site, new: &Site| {
        old.text == new.text || (old.steers() && old.opcode() == new.opcode())
    };
    let mut rest = old.sites.iter();
    new.sites.iter().all(|new| rest.any(|old| is_same(old, new)))
}

/// Gives the new main loop the iterations that do the traced work, and says so.
fn match_work(
    walker: &mut Walker<'_>,
    model: &Model,
    (old, new): (usize, usize),
    is_grid_given: bool,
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
        _ if work.per_iteration != traced.per_iteration => {
            let ratios = [0, 1].map(|kind| work.per_iteration[kind] / traced.per_iteration[kind]);
            let named =
                ratios.iter().zip(["matrix work", "bytes"]).filter(|part| part.0.is_finite());
            let parts: Vec<String> =
                named.map(|(ratio, name)| format!("{ratio:.2} times the {name}")).collect();
            let amount =
                if parts.is_empty() { "work of a new kind".into() } else { parts.join(" and ") };
            let [grows, shrinks] = [|r: &f64| *r > OTHER_TILES, |r: &f64| *r < 1.0 / OTHER_TILES]
                .map(|is| ratios.iter().all(|r| r.is_normal() && is(r)));
            if (grows || shrinks) && !is_grid_given {
                refuse!(
                    "an iteration of the loop at {header} has {amount}. If the tiles changed, say how \
                     many workgroups there are in place of the traced {workgroups}: `--grid {:.0}` does \
                     the same matrix work, and `--grid {workgroups}` keeps the launch. If the loop \
                     runs more or less often, {advice}",
                    model.workgroups() as f64 / ratios[0],
                    workgroups = model.workgroups()
                );
            }
            Some(format!(
                "The loop at {header} runs as often as its counterpart, with {amount} in an iteration; {advice}."
            ))
        }
        _ => None,
    })
}
