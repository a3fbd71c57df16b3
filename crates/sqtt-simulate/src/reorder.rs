//! The edits that change the order of a wave's steps.

use sqtt_decode::isa::{Facts, Operation};
use sqtt_decode::lean::Order;
use sqtt_decode::target::Family;

use crate::code::{Code, Kind, Pipe, Site};
use crate::error::{Refused, refuse};
use crate::listing::Line;
use crate::model::Model;
use crate::path::Step;
use crate::variant::Variant;
use crate::walk::begun_iteration;

/// No kernel has the registers or the LDS to run further ahead.
const MOST_ITERATIONS_AHEAD: u32 = 64;

/// `--move` or `--earlier`. The sites are sorted.
#[derive(Debug)]
pub(crate) enum Reordering {
    Move { sites: Vec<usize>, after: usize },
    Earlier { sites: Vec<usize>, of_loop: usize, iterations: usize },
}

impl Reordering {
    pub fn moving(code: &Code, sites: Vec<usize>, after: usize) -> Result<Self, Refused> {
        if sites.contains(&after) {
            refuse!("{} cannot be moved after itself", code.sites[after].name());
        }
        let destination = &code.sites[after];
        if destination.kind == Kind::End || destination.facts.target_offset.is_some() {
            refuse!(
                "waves do not always go on after {}; name the instruction before it",
                destination.name()
            );
        }
        if let Some(&other) =
            sites.iter().find(|&&s| code.sites[s].innermost_loop != destination.innermost_loop)
        {
            refuse!(
                "{} and {} are not in the same loop. To hoist an instruction out of a loop, \
                 `--remove` it",
                code.sites[other].name(),
                destination.name()
            );
        }
        Ok(Self::Move { sites, after })
    }

    /// Also returns a note on what the edit needs.
    pub fn earlier(
        code: &Code,
        mut sites: Vec<usize>,
        iterations: u32,
    ) -> Result<(Self, String), Refused> {
        if !(1..=MOST_ITERATIONS_AHEAD).contains(&iterations) {
            refuse!(
                "loads can be issued 1 to {MOST_ITERATIONS_AHEAD} iterations sooner, not {iterations}"
            );
        }
        let first = code.sites[sites[0]].name();
        sites.retain(|&site| code.sites[site].does(Operation::Load));
        let Some(load) = sites.first().map(|&site| &code.sites[site]) else {
            refuse!("{first} is no load")
        };
        let Some(of_loop) = load.innermost_loop else {
            refuse!("{} is in no loop; use `--move`", load.name());
        };
        if let Some(&other) =
            sites.iter().find(|&&site| code.sites[site].innermost_loop != Some(of_loop))
        {
            refuse!("{} and {} are not in the same loop", load.name(), code.sites[other].name());
        }
        let note = format!(
            "Loading sooner needs room for {iterations} more of each load's results, in registers or \
             LDS, and each address that much sooner. The occupancy is taken to stay the same."
        );
        Ok((Self::Earlier { sites, of_loop, iterations: iterations as usize }, note))
    }

    /// Whether the edit gives a site other registers, so that its dependences say nothing.
    pub fn renames(&self, site: usize) -> bool {
        matches!(self, Self::Earlier { sites, .. } if sites.binary_search(&site).is_ok())
    }

    /// Moves must be applied first, while the steps are still in their iterations.
    pub fn apply(&self, code: &Code, unedited: &[Step], mut steps: Vec<Step>) -> Vec<Step> {
        match self {
            Self::Move { sites, after } => {
                let of_loop = code.sites[*after].innermost_loop;
                let is_moved = |step: &Step| sites.binary_search(&(step.site as usize)).is_ok();
                // By origin, since an earlier edit may have removed or moved the loop's header.
                let is_header = |step: &&Step| {
                    of_loop.is_some() && begun_iteration(code, step.site as usize) == of_loop
                };
                let headers: Vec<u32> =
                    unedited.iter().filter(is_header).map(|s| s.origin).collect();
                let iteration_of = |step: &Step| headers.partition_point(|&at| at <= step.origin);
                for iteration in steps.chunk_by_mut(|a, b| iteration_of(a) == iteration_of(b)) {
                    let Some(at) = iteration.iter().position(|step| step.site as usize == *after)
                    else {
                        continue;
                    };
                    iteration[..=at].order_by_key(is_moved);
                    iteration[at + 1..].order_by_key(|step| !is_moved(step));
                }
                steps
            }
            Self::Earlier { sites, of_loop, iterations } => {
                let mut reordered = Vec::with_capacity(steps.len());
                let is_inside = |step: &Step| code.is_in_loop(step.site as usize, *of_loop);
                for run in steps.chunk_by(|a, b| is_inside(a) == is_inside(b)) {
                    issue_earlier(run, sites, *iterations, &mut reordered);
                }
                reordered
            }
        }
    }
}

/// Each load of a run takes the place of its execution `ahead` iterations before. The first
/// executions go before the loop.
fn issue_earlier(run: &[Step], sites: &[usize], ahead: usize, reordered: &mut Vec<Step>) {
    let number = |step: &Step| sites.binary_search(&(step.site as usize)).ok();
    let mut executions: Vec<Vec<Step>> = vec![Vec::new(); sites.len()];
    let mut first_executions = Vec::new();
    for (step, number) in run.iter().filter_map(|step| Some((step, number(step)?))) {
        first_executions.extend((executions[number].len() < ahead).then_some(*step));
        executions[number].push(*step);
    }
    reordered.extend(first_executions);
    let mut later: Vec<_> =
        executions.into_iter().map(|steps| steps.into_iter().skip(ahead)).collect();
    reordered.extend(
        run.iter().filter_map(|step| number(step).map_or(Some(*step), |n| later[n].next())),
    );
}

/// `--stagger`: every second wave of a SIMD meets one more barrier before the main loop, and the
/// other waves one more after it. With two barriers in an iteration, the waves then take turns.
#[derive(Debug)]
pub(crate) struct Stagger {
    of_loop: usize,
    /// The site of the barriers that are added.
    barrier: u32,
    /// The sites before which a barrier is added, if the loop has fewer than two.
    added_before: Vec<usize>,
    /// By sampled wave.
    runs_behind: Vec<bool>,
}

impl Stagger {
    /// Adds the site of a barrier to the variant's code.
    pub fn new(variant: &mut Variant, model: &Model) -> Result<Self, Refused> {
        let Some(of_loop) = variant.main_loop else {
            refuse!("`--stagger` needs a loop, and the kernel ran none")
        };
        let observed = &model.observed;
        let runs_behind: Vec<bool> =
            (observed.groups.iter().map(|group| &observed.waves[group.waves.clone()]))
                .flat_map(|waves| {
                    (0..waves.len()).map(|n| {
                        waves[..n].iter().filter(|w| w.simd == waves[n].simd).count() % 2 == 1
                    })
                })
                .collect();
        if !runs_behind.contains(&true) {
            refuse!("`--stagger` needs a workgroup with two waves on one SIMD");
        }
        let code = &mut variant.code;
        let body: Vec<usize> = (0..code.sites.len())
            .filter(|&s| code.sites[s].innermost_loop == Some(of_loop))
            .collect();
        let barriers = body
            .iter()
            .filter(|&&s| matches!(code.sites[s].kind, Kind::Barrier | Kind::BarrierWait))
            .count();
        let matrix =
            || body.iter().copied().filter(|&s| code.sites[s].kind == Kind::Compute(Pipe::Matrix));
        let middle = matrix().next().unwrap_or(body[body.len() / 2]);
        let added_before = [middle, code.loops[of_loop].header]
            .into_iter()
            .take(2_usize.saturating_sub(barriers))
            .collect();

        let (text, place) = ("s_barrier".to_owned(), code.sites[code.loops[of_loop].header].place);
        let line = Line { facts: Facts::from_text(Family::Gfx9, &text), text, place, target: None };
        let site = Site { innermost_loop: Some(of_loop), ..Site::new(line, &model.hardware) };
        variant.costs.push(model.costs.for_other_code(&observed.code)(&site, None));
        variant.counterparts.push(None);
        code.sites.push(site);
        Ok(Self { of_loop, barrier: code.sites.len() as u32 - 1, added_before, runs_behind })
    }

    pub fn apply(&self, code: &Code, wave: usize, steps: Vec<Step>) -> Vec<Step> {
        let mut staggered = Vec::with_capacity(steps.len());
        let mut was_inside = false;
        for step in steps {
            let is_inside = code.is_in_loop(step.site as usize, self.of_loop);
            let shifts = is_inside != was_inside && is_inside == self.runs_behind[wave];
            let barriers = usize::from(shifts)
                + usize::from(self.added_before.contains(&(step.site as usize)));
            staggered.extend(std::iter::repeat_n(Step { site: self.barrier, ..step }, barriers));
            staggered.push(step);
            was_inside = is_inside;
        }
        staggered
    }
}
