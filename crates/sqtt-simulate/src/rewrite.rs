//! The edits that change, remove or move instructions on the waves' paths.

use sqtt_decode::isa::Wait;
use sqtt_decode::lean::Order;

use crate::code::{Kind, Site};
use crate::costs::Cost;
use crate::edit::{Edit, parse_number};
use crate::error::{Refused, refuse};
use crate::model::Model;
use crate::path::{Path, Queues, Rule, Step};
use crate::variant::Variant;
use crate::{assembly, dependences, reorder};

/// No wait counter is wider than six bits.
const LARGEST_COUNT: u64 = 63;
/// A longer gap is a miss of the instruction cache, which removing the instruction does not avoid.
const LONGEST_OWN_GAP: f32 = 64.0;

fn changes_instructions(edit: &Edit) -> bool {
    use Edit::*;
    matches!(
        edit,
        Remove(_) | Wait { .. } | Replace { .. } | Move { .. } | Earlier { .. } | Stagger
    )
}

impl Variant {
    /// Makes the edits that change, remove or move instructions.
    pub fn edit_instructions(&mut self, model: &Model, edits: &[Edit]) -> Result<(), Refused> {
        if !edits.iter().any(changes_instructions) {
            return Ok(());
        }
        let before = self.paths(model).into_iter().max_by_key(|path| path.steps.len()).cloned();
        let (before, code_before) = (before.unwrap_or_default(), self.code.clone());
        let longest = self.paths(model).iter().rposition(|p| p.steps.len() == before.steps.len());
        let mut is_removed = vec![false; self.code.sites.len()];
        let (mut is_literal, mut is_replaced) = (is_removed.clone(), is_removed.clone());
        let mut reorderings = Vec::new();
        for edit in edits {
            match edit {
                Edit::Remove(addresses) => {
                    self.movable_sites(model, addresses)?
                        .into_iter()
                        .for_each(|s| is_removed[s] = true);
                }
                Edit::Wait { address, counts } => {
                    is_literal[self.set_counts(model, *address, counts)?] = true
                }
                Edit::Replace { address, text } => {
                    let site = self.replace(model, *address, text)?;
                    (is_literal[site], is_replaced[site]) = (true, true);
                }
                Edit::Move { addresses, after } => {
                    let sites = self.movable_sites(model, addresses)?;
                    let after = self.executed_site(model, *after)?;
                    reorderings.push(reorder::Reordering::moving(&self.code, sites, after)?);
                }
                Edit::Earlier { addresses, iterations } => {
                    let sites = self.executed_sites(model, addresses)?;
                    let (reordering, note) =
                        reorder::Reordering::earlier(&self.code, sites, *iterations)?;
                    reorderings.push(reordering);
                    self.notes.push(note);
                }
                _ => {}
            }
        }
        if let Some(site) = (0..is_removed.len()).find(|&site| is_removed[site] && is_literal[site])
        {
            refuse!("{} is both removed and changed", code_before.sites[site].name());
        }
        reorderings.order_by_key(|edit| matches!(edit, reorder::Reordering::Earlier { .. }));
        let stagger = edits.iter().any(|edit| matches!(edit, Edit::Stagger));
        let stagger = stagger.then(|| reorder::Stagger::new(self, model)).transpose()?;
        is_removed.resize(self.code.sites.len(), false);
        self.keep_fetch_gaps(&is_removed);

        let (code, queues) = (&self.code, Queues::of(&self.code));
        let is_access =
            |step: &Step| matches!(code.sites[step.site as usize].kind, Kind::Access(..));
        let is_kept = |step: &Step| !is_removed[step.site as usize];
        let edit_path = |(wave, path): (usize, &Path)| {
            let mut steps = path.steps.clone();
            for step in steps.iter_mut().filter(|step| is_replaced[step.site as usize]) {
                let kinds = [code, &code_before].map(|code| code.sites[step.site as usize].kind);
                if let Kind::Access(_, memory) = kinds[0]
                    && kinds[0] != kinds[1]
                {
                    step.measured = model.observed.typical_access(memory);
                }
            }
            // The counts of the waits hold for the memory operations as they were.
            steps.retain(|step| is_kept(step) || is_access(step));
            let counted = Path::new(code, &queues, steps, &Rule::Counts);
            let due = counted.due(code, path.steps.len());
            let mut steps = counted.steps;
            steps.retain(is_kept);
            steps = reorderings
                .iter()
                .fold(steps, |steps, reordering| reordering.apply(code, &path.steps, steps));
            if let Some(stagger) = &stagger {
                steps = stagger.apply(code, wave, steps);
            }
            Path::new(code, &queues, steps, &Rule::Recounted { due: &due, is_literal: &is_literal })
        };
        let paths: Vec<Path> = self.paths(model).into_iter().enumerate().map(edit_path).collect();
        let is_exempt = |site| reorderings.iter().any(|reordering| reordering.renames(site));
        let sides = [(&code_before, &before), (code, &paths[longest.unwrap_or(0)])];
        self.notes.extend(dependences::broken(model.hardware.family, sides, is_exempt));
        self.paths = Some(paths);
        Ok(())
    }

    /// A removed instruction that missed the instruction cache leaves the miss to the next.
    fn keep_fetch_gaps(&mut self, is_removed: &[bool]) {
        for site in 1..is_removed.len() {
            let gap = self.costs[site - 1].gap;
            if is_removed[site - 1]
                && gap > LONGEST_OWN_GAP
                && self.code.sites[site - 1].innermost_loop.is_none()
            {
                self.costs[site].gap += gap;
            }
        }
    }

    fn set_counts(&mut self, model: &Model, address: u64, counts: &str) -> Result<usize, Refused> {
        let index = self.executed_site(model, address)?;
        let mut counters: Vec<_> =
            Queues::of(&self.code).0.iter().map(|feed| feed.counter).collect();
        let site = &mut self.code.sites[index];
        if !matches!(site.kind, Kind::Wait(_)) {
            refuse!("{} is no wait", site.name());
        }
        counters.extend(site.facts.waits.iter().map(|wait| wait.counter));
        counters.sort_unstable();
        counters.dedup();
        let parse = |part: &str| {
            let (name, count) = part.strip_suffix(')')?.split_once('(')?;
            let name = name.trim_matches([' ', ',', '&']).trim_start_matches("s_waitcnt ");
            let counter = *counters.iter().find(|counter| counter.name() == name.trim())?;
            Some(Wait {
                counter,
                outstanding: parse_number(count).filter(|&count| count <= LARGEST_COUNT)? as u16,
            })
        };
        // From gfx12 the mnemonic names the counter, and the operand is a bare number.
        let named = match (&site.facts.waits[..], parse_number(counts)) {
            ([only], Some(count)) => format!("{}({count})", only.counter.name()),
            _ => counts.trim().into(),
        };
        let waits: Option<Vec<Wait>> = named.split_inclusive(')').map(parse).collect();
        let Some(waits) = waits.filter(|waits| !waits.is_empty()) else {
            let names: Vec<String> =
                counters.iter().map(|c| format!("`{}(N)`", c.name())).collect();
            refuse!(
                "`{counts}` is no count of this kernel, which has {} with N up to {LARGEST_COUNT}",
                names.join(", ")
            );
        };
        let is_looser = |new: &Wait| {
            site.facts
                .waits
                .iter()
                .any(|old| old.counter == new.counter && old.outstanding <= new.outstanding)
        };
        self.only_saves_time &= waits.iter().all(is_looser);
        site.facts.waits.retain(|old| waits.iter().all(|new| new.counter != old.counter));
        let keeps_a_count = !site.facts.waits.is_empty();
        site.facts.waits.extend(waits);
        if keeps_a_count {
            let spell = |wait: &Wait| format!("{}({})", wait.counter.name(), wait.outstanding);
            self.notes.push(format!(
                "{} now waits for `{}`: a counter that is not named keeps its count. `--replace` \
                 drops a counter.",
                site.name(),
                site.facts.waits.iter().map(spell).collect::<Vec<_>>().join(" ")
            ));
        }
        Ok(index)
    }

    fn replace(&mut self, model: &Model, address: u64, text: &str) -> Result<usize, Refused> {
        let index = self.executed_site(model, address)?;
        let old = &self.code.sites[index];
        let vocabulary = assembly::Vocabulary::new(&model.hardware, &model.observed.code);
        let line = assembly::read_line(text, old.place, &vocabulary)?;
        let mut site = Site::new(line, &model.hardware);
        if old.steers() || site.steers() {
            refuse!("only `--with` can change the branches of a kernel, such as {}", old.name());
        }
        site.innermost_loop = old.innermost_loop;
        let cost = model.costs.for_other_code(&model.observed.code)(&site, None);
        self.costs[index] = Cost { gap: self.costs[index].gap, ..cost };
        self.code.sites[index] = site;
        Ok(index)
    }
}
