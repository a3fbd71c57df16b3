//! Answers every question about each dispatch in one pass.

use super::hotspots::CostPass;
use super::loops::{self, LoopRow};
use super::profiles::ProfilePass;
use super::regions::{RegionPass, Regions};
use super::report::{Answer, Report};
use super::source::Input;
use super::subject::Subject;
use super::summary::{EngineFigures, Summary};
use super::waits::WaitPass;
use crate::analysis::{
    Grouping, HotspotOptions, Hotspots, LoopCover, MatrixInstructions, Ranking, Waits,
};
use crate::error::Result;

/// What the other questions find in a dispatch, beside its summary.
#[derive(Debug)]
pub struct Details {
    /// All hotspots by instruction.
    pub instructions: Hotspots,
    /// All hotspots by source line, if any instruction that ran has one.
    pub lines: Option<Hotspots>,
    /// All waits.
    pub waits: Waits,
    /// All loops, costliest first.
    pub loops: Vec<LoopRow>,
    /// The costliest regions.
    pub regions: Regions,
}

/// The summary of `input`, and the details of each of its dispatches.
pub fn overview(input: &Input, most_regions: usize) -> Result<(Report<Summary>, Vec<Details>)> {
    let mut all = Vec::new();
    let report = Report::of(input, |subject| {
        let (summary, details) = of_dispatch(subject, all.len(), most_regions)?;
        all.push(details);
        Ok(summary)
    })?;
    Ok((report, all))
}

fn of_dispatch(
    subject: &Subject<'_>,
    dispatch_index: usize,
    most_regions: usize,
) -> Result<(Answer<Summary>, Details)> {
    let (profiles, costs) = (ProfilePass::new(subject), CostPass::new(subject));
    let (waits, regions) = (WaitPass::new(subject), RegionPass::new(subject)?);
    let matrix = MatrixInstructions::new(subject.program());
    let (engines, outcome) = subject.fold(
        |engine| {
            let cover = LoopCover::new(&profiles.profiler);
            (EngineFigures::new(engine), cover, costs.start(), regions.start(engine))
        },
        |(figures, cover, hiding, scopes), batch| {
            let follow = || {
                figures.add(batch, &matrix);
                cover.add(batch);
                scopes.add(batch);
            };
            let add_up = || {
                costs.add(hiding, batch);
                profiles.add(batch);
                waits.add(batch);
            };
            rayon::join(add_up, follow);
        },
        |(figures, cover, hiding, scopes)| {
            (figures.finish(), cover.finish(), hiding.finish(), scopes.finish())
        },
    )?;
    let (figures, covers, hidden, scopes): (_, Vec<_>, _, _) = engines.into_iter().collect();

    let profiles = profiles.profiles();
    let mut loops = loops::rows(dispatch_index, &profiles, &covers);
    loops::rank(&mut loops);
    let mut summary = Summary::answer(subject, profiles, figures, outcome);
    summary.found.abridge();
    let ranker = costs.ranker(hidden);
    let rank =
        |by| ranker(HotspotOptions { by, sort: Ranking::Total, most: usize::MAX, context: None });
    let details = Details {
        instructions: rank(Grouping::Instruction),
        lines: (summary.found.with_source > 0).then(|| rank(Grouping::Source)),
        waits: waits.waits(usize::MAX),
        loops,
        regions: regions.regions(scopes, most_regions),
    };
    Ok((summary, details))
}
