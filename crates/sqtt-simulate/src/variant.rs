//! The kernel after some edits: its code, its costs, and the path of each sampled wave.

use crate::code::{Code, Pipe};
use crate::costs::Cost;
use crate::edit::{Edit, Resource};
use crate::error::{Refused, refuse};
use crate::model::Model;
use crate::path::Path;
use crate::simulation::MemoryScales;

/// The factors of `--scale` and `--cost` lie between this and its inverse.
const LARGEST_FACTOR: f64 = 1000.0;

/// A kernel that can be simulated.
#[derive(Clone, Debug)]
pub(crate) struct Variant {
    pub code: Code,
    pub costs: Vec<Cost>,
    /// `None` while the waves follow their measured paths.
    pub paths: Option<Vec<Path>>,
    pub scales: MemoryScales,
    pub queue_cycles: [f32; Pipe::COUNT],
    /// The counterpart of the traced kernel's main loop.
    pub main_loop: Option<usize>,
    /// For each site, its counterpart in the traced code.
    pub counterparts: Vec<Option<usize>>,
    /// Whether the waves that the sample cut off run to their end.
    pub completes_waves: bool,
    /// Whether the edits leave the order of things, and make nothing take longer.
    pub only_saves_time: bool,
    pub notes: Vec<String>,
}

impl Variant {
    pub fn unchanged(model: &Model) -> Self {
        Self {
            code: model.observed.code.clone(),
            costs: model.costs.of_measured(&model.observed.code),
            paths: None,
            scales: MemoryScales::NONE,
            queue_cycles: model.costs.queue_cycles,
            main_loop: model.main_loop,
            counterparts: (0..model.observed.code.sites.len()).map(Some).collect(),
            completes_waves: false,
            only_saves_time: true,
            notes: Vec::new(),
        }
    }

    pub fn new(model: &Model, edits: &[Edit]) -> Result<Self, Refused> {
        let mut variant = Self::unchanged(model);
        variant.only_saves_time = edits.iter().all(Edit::may_only_save_time);
        if edits.iter().any(Edit::changes_the_way) {
            variant.walk_anew(model, edits)?;
        }
        variant.edit_instructions(model, edits)?;
        for edit in edits {
            match *edit {
                Edit::Cost { ref addresses, factor } => {
                    let factor = if factor == 0.0 { 0.0 } else { checked_factor(factor)? };
                    for site in variant.executed_sites(model, addresses)? {
                        variant.costs[site].scale(factor);
                        variant.costs[site].gap *= factor;
                    }
                }
                Edit::Scale { resource, factor } => {
                    variant.scale(resource, checked_factor(factor)?)
                }
                _ => {}
            }
        }
        Ok(variant)
    }

    pub fn paths<'a>(&'a self, model: &'a Model) -> Vec<&'a Path> {
        match &self.paths {
            Some(paths) => paths.iter().collect(),
            None => model.observed.waves.iter().map(|wave| &wave.path).collect(),
        }
    }

    fn scale(&mut self, resource: Resource, factor: f32) {
        match resource {
            Resource::Latency => self.scales.latency *= factor,
            Resource::Bandwidth => self.scales.queueing /= factor,
            Resource::LdsLatency => self.scales.lds *= factor,
            Resource::ScalarLatency => self.scales.scalar *= factor,
            _ => {}
        }
        let Some(pipe) = resource.pipe() else { return };
        self.queue_cycles[pipe as usize] /= factor;
        let costs = self.code.sites.iter().zip(&mut self.costs);
        costs
            .filter(|(site, _)| site.kind.pipe() == Some(pipe))
            .for_each(|(_, cost)| cost.scale(1.0 / factor));
    }
}

impl Cost {
    fn scale(&mut self, factor: f32) {
        (self.stall, self.hold, self.occupancy) =
            (self.stall * factor, self.hold * factor, self.occupancy * factor);
    }
}

fn checked_factor(factor: f64) -> Result<f32, Refused> {
    if !(1.0 / LARGEST_FACTOR..=LARGEST_FACTOR).contains(&factor) {
        refuse!(
            "a factor must be between {} and {LARGEST_FACTOR}, not {factor}",
            1.0 / LARGEST_FACTOR
        );
    }
    Ok(factor as f32)
}
