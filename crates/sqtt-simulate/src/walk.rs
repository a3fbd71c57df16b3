//! Takes the sampled waves through other code. Loops and branches follow their counterparts.

use std::collections::BTreeMap;

use sqtt_decode::activity::Memory;
use sqtt_decode::isa::Class;

use crate::code::{Code, Kind, Pipe};
use crate::counterparts::Counterparts;
use crate::edit::Waves;
use crate::error::{Refused, refuse};
use crate::observed::{Observed, ObservedWave};
use crate::path::Step;

/// All waves together may execute this many instructions, which takes about a second.
const MOST_STEPS: usize = 8_000_000;

/// How often a loop of the new code runs each time that it is entered.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Trips {
    Given(u32),
    /// Its counterpart's iterations times `factor`, and `extra` more.
    Following {
        factor: f64,
        extra: f64,
    },
}

/// What one sampled wave did at the loops, the branches and the memory operations.
struct History {
    /// For each loop, the iterations of each run.
    runs: Vec<Vec<u32>>,
    /// For each site: whether a branch was taken, or which measured operation it was.
    outcomes: Vec<Vec<u32>>,
}

impl History {
    fn of(code: &Code, wave: &ObservedWave) -> Self {
        let mut runs = vec![Vec::new(); code.loops.len()];
        let mut outcomes = vec![Vec::new(); code.sites.len()];
        let steps = &wave.path.steps;
        for (position, step) in steps.iter().enumerate() {
            let (index, site) = (step.site as usize, &code.sites[step.site as usize]);
            let before = position.checked_sub(1).map(|before| steps[before].site as usize);
            entered_loops(code, before, index).for_each(|number| runs[number].push(0));
            if let Some(run) = begun_iteration(code, index).and_then(|n| runs[n].last_mut()) {
                *run += 1;
            }
            if matches!(site.kind, Kind::Access(..)) {
                outcomes[index].push(step.measured);
            } else if let Some(next) =
                steps.get(position + 1).filter(|_| site.is_conditional_branch())
            {
                let onward =
                    (index + 1..code.sites.len()).find(|&s| code.sites[s].kind != Kind::Silent);
                outcomes[index].push(u32::from(onward != Some(next.site as usize)));
            }
        }
        Self { runs, outcomes }
    }
}

/// The loops that a wave enters as it goes from one site to another.
pub(crate) fn entered_loops(
    code: &Code,
    from: Option<usize>,
    to: usize,
) -> impl Iterator<Item = usize> {
    code.loops_around(to)
        .take_while(move |&number| from.is_none_or(|from| !code.is_in_loop(from, number)))
}

/// The loop whose iterations begin at a site.
pub(crate) fn begun_iteration(code: &Code, site: usize) -> Option<usize> {
    code.sites[site].innermost_loop.filter(|&number| code.loops[number].header == site)
}

/// What is known of the way through new code.
pub(crate) struct Walker<'a> {
    pub observed: &'a Observed,
    pub code: &'a Code,
    pub counterparts: &'a Counterparts,
    /// By site.
    pub taken: BTreeMap<usize, &'a Waves>,
    /// By loop. A loop that is not listed runs as often as its counterpart.
    pub trips: BTreeMap<usize, Trips>,
}

/// Where one wave is in the new code.
struct Walk<'a> {
    wave: &'a ObservedWave,
    number_in_group: usize,
    history: History,
    /// For each loop, how often it was entered, and the iterations since then.
    progress: Vec<(usize, u32)>,
    visits: Vec<usize>,
}

enum Decision {
    Taken(bool),
    /// The sample's cutoff came first.
    Cut,
    Unknown,
}

impl Walker<'_> {
    /// Whether waves that the sample cut off are taken to their end.
    pub fn completes_waves(&self) -> bool {
        self.trips.values().any(|trips| matches!(trips, Trips::Given(_)))
    }

    /// The steps of each sampled wave, or of the first `most` waves.
    pub fn walk(&self, most: usize) -> Result<Vec<Vec<Step>>, Refused> {
        let exits = self.exits();
        let (mut paths, mut room, mut unsettled) = (Vec::new(), MOST_STEPS, Vec::new());
        let waves = self.observed.groups.iter().flat_map(|group| group.waves.clone().enumerate());
        for (number_in_group, wave) in waves.take(most) {
            let wave = &self.observed.waves[wave];
            let mut walk = Walk {
                wave,
                number_in_group,
                history: History::of(&self.observed.code, wave),
                progress: vec![(0, 0); self.code.loops.len()],
                visits: vec![0; self.code.sites.len()],
            };
            paths.push(self.walk_wave(&mut walk, &exits, &mut room, &mut unsettled)?);
            if !unsettled.is_empty() {
                return Err(self.ask_to_settle(&unsettled));
            }
        }
        Ok(paths)
    }

    /// The site at which waves begin. Where the GPU preloads a kernel's arguments, they begin past
    /// a prologue that ends in a branch to the kernel proper.
    fn entry(&self) -> usize {
        let traced = self.observed.waves[0].path.steps[0].site as usize;
        if self.observed.code.sites[..traced].iter().all(|site| site.kind == Kind::Silent) {
            return 0;
        }
        let first_branch = self.code.sites.iter().find(|site| site.steers());
        let past_prologue =
            first_branch.filter(|site| !site.facts.falls_through).and_then(|site| site.target);
        let counterpart = || self.counterparts.sites.iter().position(|&old| old == Some(traced));
        past_prologue.or_else(counterpart).unwrap_or(0)
    }

    /// For each loop, the conditional branches that can leave it.
    fn exits(&self) -> Vec<Vec<usize>> {
        let mut exits = vec![Vec::new(); self.code.loops.len()];
        for (index, site) in self.code.sites.iter().enumerate() {
            if let Some(number) =
                site.innermost_loop.filter(|_| self.leaves_if_taken(index).is_some())
            {
                exits[number].push(index);
            }
        }
        exits
    }

    /// For a branch that can leave its loop, whether taking the branch does so.
    fn leaves_if_taken(&self, index: usize) -> Option<bool> {
        let site = Some(&self.code.sites[index]).filter(|site| site.is_conditional_branch())?;
        let stays = |to: Option<usize>| {
            let to = to.filter(|&to| to < self.code.sites.len());
            to.zip(site.innermost_loop).is_some_and(|(to, number)| self.code.is_in_loop(to, number))
        };
        (stays(site.target) != stays(Some(index + 1))).then(|| !stays(site.target))
    }

    fn walk_wave(
        &self,
        walk: &mut Walk<'_>,
        exits: &[Vec<usize>],
        room: &mut usize,
        unsettled: &mut Vec<usize>,
    ) -> Result<Vec<Step>, Refused> {
        let (mut steps, mut before, mut index) = (Vec::new(), None, self.entry());
        loop {
            let Some(site) = self.code.sites.get(index) else {
                refuse!("the new code ends without `s_endpgm`");
            };
            let Some(left) = room.checked_sub(1) else {
                if !unsettled.is_empty() {
                    return Ok(steps);
                }
                refuse!(
                    "the waves would execute over {MOST_STEPS} instructions, the last being {}; \
                     make that loop end sooner",
                    site.name()
                );
            };
            *room = left;
            for number in entered_loops(self.code, before, index) {
                walk.progress[number] = (walk.progress[number].0 + 1, 0);
            }
            if let Some(number) = begun_iteration(self.code, index) {
                walk.progress[number].1 += 1;
            }
            if site.kind != Kind::Silent {
                let (origin, measured) = (steps.len() as u32, self.measured_operation(walk, index));
                steps.push(Step { site: index as u32, origin, measured });
            }
            let is_taken = match site.facts.class {
                _ if site.kind == Kind::End => return Ok(steps),
                Class::Transfer => refuse!("the model cannot follow {} in other code", site.name()),
                Class::Undecodable => {
                    refuse!("the waves would reach {}, which is no instruction", site.name())
                }
                Class::Branch if !site.facts.falls_through => true,
                Class::Branch => match self.decide(walk, index, exits) {
                    Decision::Taken(is_taken) => is_taken,
                    Decision::Cut => return Ok(steps),
                    // Going on finds the other branches that need settling.
                    Decision::Unknown => {
                        unsettled.extend((!unsettled.contains(&index)).then_some(index));
                        self.leaves_if_taken(index).unwrap_or(false)
                    }
                },
                _ => false,
            };
            walk.visits[index] += 1;
            before = Some(index);
            index = match site.target {
                _ if !is_taken => index + 1,
                Some(target) => target,
                None => refuse!("{} goes to no instruction of the new code", site.name()),
            };
        }
    }

    fn measured_operation(&self, walk: &Walk<'_>, index: usize) -> u32 {
        let Kind::Access(_, memory) = self.code.sites[index].kind else { return 0 };
        let measured =
            self.counterparts.factor_sources[index].map(|source| &walk.history.outcomes[source]);
        match measured.filter(|measured| !measured.is_empty()) {
            Some(measured) => measured[walk.visits[index] % measured.len()],
            None => self.observed.typical_access(memory),
        }
    }

    fn decide(&self, walk: &Walk<'_>, index: usize, exits: &[Vec<usize>]) -> Decision {
        if let Some(waves) = self.taken.get(&index) {
            return Decision::Taken(waves.contains(walk.number_in_group));
        }
        let is_cut = !walk.wave.is_whole && !self.completes_waves();
        let exit = self.code.sites[index].innermost_loop.zip(self.leaves_if_taken(index));
        let is_counted = |&(number, _): &(usize, bool)| {
            self.trips.contains_key(&number)
                || (exits[number].len() == 1 && self.counterparts.loops[number].is_some())
        };
        if let Some((number, leaves_if_taken)) = exit.filter(is_counted) {
            let Some((trips, is_last_run)) = self.trips_of(walk, number) else {
                return if is_cut { Decision::Cut } else { Decision::Unknown };
            };
            let leaves = exits[number].last() == Some(&index) && walk.progress[number].1 >= trips;
            return match leaves && is_cut && is_last_run {
                true => Decision::Cut,
                false => Decision::Taken(leaves == leaves_if_taken),
            };
        }
        let Some(counterpart) = self.counterparts.sites[index] else { return Decision::Unknown };
        let (outcomes, visit) = (&walk.history.outcomes[counterpart], walk.visits[index]);
        match outcomes.len() {
            count if is_cut && visit >= count => Decision::Cut,
            0 => Decision::Unknown,
            count => Decision::Taken(outcomes[visit % count] != 0),
        }
    }

    /// The iterations of a loop's current run, and whether the sample ends within that run.
    fn trips_of(&self, walk: &Walk<'_>, number: usize) -> Option<(u32, bool)> {
        let (factor, extra) = match self.trips.get(&number) {
            Some(&Trips::Given(count)) => return Some((count, false)),
            Some(&Trips::Following { factor, extra }) => (factor, extra),
            None => (1.0, 0.0),
        };
        let counterpart = self.counterparts.loops[number]?;
        let (runs, run) = (&walk.history.runs[counterpart], walk.progress[number].0 - 1);
        let last_site = walk.wave.path.steps.last()?.site as usize;
        let is_last =
            run + 1 >= runs.len() && self.observed.code.is_in_loop(last_site, counterpart);
        let trips = f64::from(runs[run.checked_rem(runs.len())?]) * factor + extra;
        Some((trips.round() as u32, is_last))
    }

    fn ask_to_settle(&self, unsettled: &[usize]) -> Refused {
        let advice = unsettled.iter().map(|&index| {
            let (site, is_exit) = (&self.code.sites[index], self.leaves_if_taken(index).is_some());
            let (option, value) = if is_exit { ("iterations", "N") } else { ("taken", "WAVES") };
            format!("{} (--{option} {}={value})", site.name(), site.place.argument())
        });
        let last = self.observed.groups[0].waves.len() - 1;
        Refused(format!(
            "the trace does not say which way these branches go: {}. WAVES is `all`, `none`, or \
             those of a workgroup's waves 0 to {last} that take the branch, such as `0-{}`",
            advice.collect::<Vec<_>>().join(", "),
            last / 2
        ))
    }
}

/// What a wave gets done, which a compiler's changes to a loop leave the same.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Work {
    /// Matrix cycles and bytes of vector memory, in one iteration of the loop and outside the loop.
    pub per_iteration: [f64; 2],
    pub outside: [f64; 2],
    pub iterations: f64,
    pub runs: f64,
}

impl Work {
    pub fn of(code: &Code, steps: &[Step], number: usize) -> Self {
        let (mut work, mut before) = (Self::default(), None);
        let mut this_iteration = [0.0; 2];
        for step in steps {
            let (index, site) = (step.site as usize, &code.sites[step.site as usize]);
            work.runs += entered_loops(code, before, index).filter(|&n| n == number).count() as f64;
            if begun_iteration(code, index) == Some(number) {
                work.iterations += 1.0;
                this_iteration = [0.0; 2];
            }
            let sums = if code.is_in_loop(index, number) {
                &mut this_iteration
            } else {
                &mut work.outside
            };
            match site.kind {
                Kind::Compute(Pipe::Matrix) => {
                    sums[0] += f64::from(site.nominal_cycles.unwrap_or(1.0))
                }
                Kind::Access(_, Memory::Vector) => sums[1] += f64::from(site.bytes),
                _ => {}
            }
            work.per_iteration =
                [0, 1].map(|kind| work.per_iteration[kind].max(this_iteration[kind]));
            before = Some(index);
        }
        work
    }

    /// The trips with which the new loop does both the matrix work and the memory traffic of the
    /// traced loop, if some number does. Unrolling and pipelining both change that number.
    pub fn trips_to_match(&self, traced: &Self, is_whole: bool) -> Option<Trips> {
        let trips = [0, 1].map(|kind| {
            let own = Some(self.per_iteration[kind]).filter(|&work| work > 0.0)?;
            let extra = (traced.outside[kind] - self.outside[kind]) / own / traced.runs;
            Some((traced.per_iteration[kind] / own, if is_whole { extra } else { 0.0 }))
        });
        let (factor, extra) = trips[0].filter(|trips| trips.0 > 0.0 && *trips != (1.0, 0.0))?;
        let count = traced.iterations / traced.runs * factor + extra;
        let is_count = count >= 1.0 && (!is_whole || count.fract() == 0.0);
        (trips[0] == trips[1] && is_count).then_some(Trips::Following { factor, extra })
    }
}
