//! The instructions that one wave executes, and which memory operations each wait retires.

use std::collections::VecDeque;

use sqtt_decode::activity::Memory;
use sqtt_decode::cycle_classes::CycleClass;
use sqtt_decode::isa::{Feed, Order};

use crate::code::{Code, Kind, wait_class};

/// One execution on a wave's path.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    pub site: u32,
    /// The position before any edit, which stays the execution's identity.
    pub origin: u32,
    /// For a memory operation, the measured operation whose factor it has.
    pub measured: u32,
}

/// One execution of a wait, or the end of the wave.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Retirement {
    /// Where its part of [`Path::retired`] ends. The part starts where the one before ends.
    pub end: u32,
    pub class: CycleClass,
}

/// A wave's steps, with the waits linked to the memory operations.
#[derive(Clone, Debug, Default)]
pub(crate) struct Path {
    pub steps: Vec<Step>,
    pub retirements: Vec<Retirement>,
    /// Memory operations, numbered in the order of their issue.
    pub retired: Vec<u32>,
    /// The position in `steps` of each memory operation.
    pub accesses: Vec<u32>,
}

/// The queues of outstanding operations that some code uses.
#[derive(Clone, Debug)]
pub(crate) struct Queues(pub Vec<Feed>);

impl Queues {
    pub fn of(code: &Code) -> Self {
        let accesses = code.sites.iter().filter(|site| matches!(site.kind, Kind::Access(..)));
        let mut feeds: Vec<Feed> = accesses.flat_map(|site| site.facts.feeds.clone()).collect();
        feeds.sort_unstable();
        feeds.dedup();
        Self(feeds)
    }

    pub fn number(&self, feed: Feed) -> usize {
        self.0.partition_point(|other| *other < feed)
    }
}

/// Which operations a wait retires.
pub(crate) enum Rule<'a> {
    /// As many as its count says.
    Counts,
    /// The operations that were due by then before an edit reordered the steps, as if a compiler
    /// had counted again.
    Recounted {
        /// By an operation's origin, the origin of the wait that retired the operation.
        due: &'a [u32],
        /// By site, whether the user gave the wait's count, which then holds.
        is_literal: &'a [bool],
    },
}

impl Path {
    pub fn new(code: &Code, queues: &Queues, steps: Vec<Step>, rule: &Rule<'_>) -> Self {
        let mut path = Self::default();
        let mut outstanding: Vec<VecDeque<u32>> = vec![VecDeque::new(); queues.0.len()];
        for (position, step) in steps.iter().enumerate() {
            let site = &code.sites[step.site as usize];
            let class = match site.kind {
                Kind::Access(..) => {
                    for &feed in &site.facts.feeds {
                        outstanding[queues.number(feed)].push_back(path.accesses.len() as u32);
                    }
                    path.accesses.push(position as u32);
                    continue;
                }
                Kind::Wait(class) => class,
                Kind::End => CycleClass::Exit,
                _ => continue,
            };
            let first = path.retired.len();
            let step_of = |access: &u32| steps[path.accesses[*access as usize] as usize];
            for (queue, feed) in outstanding.iter_mut().zip(&queues.0) {
                let wait = site.facts.waits.iter().find(|wait| wait.counter == feed.counter);
                let count = match (wait, rule) {
                    _ if site.kind == Kind::End => queue.len(),
                    (None, _) => 0,
                    (Some(_), Rule::Recounted { due, is_literal })
                        if !is_literal[step.site as usize] =>
                    {
                        let is_due = |access| due[step_of(access).origin as usize] <= step.origin;
                        queue.iter().rposition(is_due).map_or(0, |last| last + 1)
                    }
                    (Some(wait), _) if wait.outstanding > 0 && feed.order == Order::Unordered => 0,
                    (Some(wait), _) => queue.len().saturating_sub(wait.outstanding.into()),
                };
                path.retired.extend(queue.drain(..count));
            }
            let memories = path.retired[first..].iter().filter_map(|access| {
                let Kind::Access(_, memory) = code.sites[step_of(access).site as usize].kind else {
                    return None;
                };
                Some(memory)
            });
            let slowest = memories.min().filter(|&m| m != Memory::Lds && site.kind != Kind::End);
            let class = slowest.map_or(class, |memory| wait_class(Some(memory)));
            path.retirements.push(Retirement { end: path.retired.len() as u32, class });
        }
        Self { steps, ..path }
    }

    /// Each wait's position in the steps, its class and the operations that it retires.
    pub fn waits<'a>(
        &'a self,
        code: &'a Code,
    ) -> impl Iterator<Item = (usize, CycleClass, &'a [u32])> {
        let positions = (0..self.steps.len()).filter(|&position| {
            matches!(code.sites[self.steps[position].site as usize].kind, Kind::Wait(_) | Kind::End)
        });
        let mut first = 0;
        positions.zip(&self.retirements).map(move |(position, retirement)| {
            let range =
                std::mem::replace(&mut first, retirement.end as usize)..retirement.end as usize;
            (position, retirement.class, &self.retired[range])
        })
    }

    /// By origin, of which there are `origins`, the origin of the wait that retires an operation.
    pub fn due(&self, code: &Code, origins: usize) -> Vec<u32> {
        let mut due = vec![u32::MAX; origins];
        for (position, _, retired) in self.waits(code) {
            for &access in retired {
                let due = &mut due[self.access(access).origin as usize];
                *due = self.steps[position].origin.min(*due);
            }
        }
        due
    }

    /// The step of a memory operation.
    pub fn access(&self, number: u32) -> Step {
        self.steps[self.accesses[number as usize] as usize]
    }
}
