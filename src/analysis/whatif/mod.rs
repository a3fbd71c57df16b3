//! What a change to a kernel would gain, by simulating a sample of its workgroups.
//!
//! ```
//! use sqtt::analysis::whatif::{Edit, Options, Resource};
//!
//! let capture = sqtt::Capture::open(&["fixtures/gfx942"], &Default::default())?;
//! let options = Options::new([Edit::Scale { resource: Resource::Latency, factor: 0.5 }]);
//! let report = capture.analyse(&options, &sqtt::Selection::default())?;
//! let elapsed = report.dispatches[0].found.kernels[0].elapsed.expect("the model fits");
//! println!("{:.0} cycles could become {:.0} to {:.0}", elapsed.measured, elapsed.low, elapsed.high);
//! # assert!(elapsed.expected < elapsed.measured);
//! # Ok::<(), sqtt::Error>(())
//! ```

#[cfg(feature = "cli")]
mod flags;
mod new_code;
mod room;
mod text;

use std::path::PathBuf;
use std::sync::OnceLock;

use serde::Serialize;
pub use sqtt_simulate::{
    Addresses, Edit, Estimate, Gain, Named, NewCode, Parameters, Refused, Resource, Waves,
};
use sqtt_simulate::{Declined, Model, Prediction, Sampler, Samples};

use self::new_code::CodeFile;
use self::room::Room;
use super::cycle_classes::CycleClass;
use super::pass::{Analysis, Check};
use super::wording::kernel_name;
use crate::error::{Error, Result};
use crate::lean::Order;
use crate::model::Batch;
use crate::parallel;
use crate::pipeline::{Coverage, Report, Trace};

/// The changes to ask about. With none, each kernel gets a table of what limits it.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// They are made together.
    pub edits: Vec<Edit>,
    with: Option<PathBuf>,
    /// A pipe can be read only once, however many dispatches there are.
    new_code: OnceLock<CodeFile>,
}

impl Options {
    /// Asks about some edits.
    pub fn new(edits: impl IntoIterator<Item = Edit>) -> Self {
        Self { edits: edits.into_iter().collect(), ..Self::default() }
    }

    /// Runs the code in a file: a code object, a `code.json` or assembly text. The addresses of the
    /// edits are then those of that code.
    pub fn with(self, path: impl Into<PathBuf>) -> Self {
        Self { with: Some(path.into()), new_code: OnceLock::new(), ..self }
    }
}

impl Analysis for Options {
    type Shared<'t> = &'t Trace<'t>;
    type Engine<'s> = Sampler;
    type Partial = Samples;
    type Answer = WhatIf;

    const CHECK: Option<Check<WhatIf>> = Some(check_edits);

    fn prepare<'t>(&self, trace: &'t Trace<'t>) -> Result<&'t Trace<'t>> {
        if let Some(path) = self.with.as_ref().filter(|_| self.new_code.get().is_none()) {
            _ = self.new_code.set(CodeFile::read(path)?);
        }
        Ok(trace)
    }

    fn begin(&self, trace: &&Trace<'_>, _: u32) -> Sampler {
        Sampler::new(trace.program())
    }

    fn add(&self, _: &&Trace<'_>, sampler: &mut Sampler, batch: &Batch) {
        sampler.add(batch);
    }

    fn end(&self, sampler: Sampler) -> Samples {
        sampler.finish()
    }

    fn finish(&self, trace: &Trace<'_>, engines: Vec<Samples>, _: &Coverage) -> WhatIf {
        let samples: Samples = engines.into_iter().collect();
        let entries = samples.entries().filter(|&entry| trace.selects(entry));
        let mut kernels = parallel::map(entries, |entry| {
            let kernel = trace.kernels().find(|kernel| kernel.entry == entry);
            let name = kernel.and_then(|kernel| kernel.symbol.clone());
            let mut answer = Kernel { name, ..Kernel::default() };
            match Model::fit(trace.program(), trace.gpu(), &samples, entry) {
                Ok(model) => answer.refused = self.ask(&model, trace, &mut answer).err(),
                Err(declined) => answer.decline(&declined),
            }
            answer
        });
        kernels.order_by_key(|kernel| std::cmp::Reverse(kernel.elapsed.map(|e| e.measured as u64)));
        WhatIf { kernels }
    }
}

/// An edit is meant for one kernel, so it is an error only if no kernel takes it.
fn check_edits(report: &Report<WhatIf>) -> Result<()> {
    let kernels = || report.dispatches.iter().flat_map(|answer| &answer.found.kernels);
    let mut refusals = kernels().filter_map(|kernel| Some((kernel, kernel.refused.as_ref()?)));
    match refusals.next().filter(|_| kernels().all(|kernel| kernel.wave_time.is_none())) {
        None => Ok(()),
        Some((_, reason)) if kernels().count() == 1 => Err(Error::InvalidOption(reason.clone())),
        Some((kernel, reason)) => Err(Error::InvalidOption(format!(
            "the edits fit no kernel; choose one with --dispatch or --kernel. In {}, {reason}",
            kernel_name(kernel.name.as_deref())
        ))),
    }
}

impl Options {
    fn ask(&self, model: &Model, trace: &Trace<'_>, answer: &mut Kernel) -> Result<(), String> {
        answer.describe_model(model);
        let (room, mut notes) = (Room::of(model, trace), Vec::new());
        let mut edits = Vec::new();
        if let Some(file) = self.new_code.get() {
            let (with, other_name) = file.edit(answer.name.as_deref(), trace)?;
            edits.push(with);
            notes.extend(other_name.map(|name| {
                format!("The new code is `{}`, the file's only function.", kernel_name(Some(&name)))
            }));
        }
        edits.extend(self.edits.iter().cloned());
        if let Some(room) = &room {
            notes.extend(room.complete(model, &mut edits));
        }
        let prediction = model.predict(&edits).map_err(|refused| refused.to_string())?;
        answer.limits = if edits.is_empty() { limits(model, room.as_ref()) } else { Vec::new() };
        answer.take(&edits, prediction);
        answer.notes.splice(..0, notes);
        Ok(())
    }
}

/// What halving each latency or doubling each resource would gain, by falling gain.
fn limits(model: &Model, room: Option<&Room>) -> Vec<Limit> {
    let scale = |resource: Resource| Edit::Scale {
        resource,
        factor: if resource.is_latency() { 0.5 } else { 2.0 },
    };
    let mut edits: Vec<Edit> = Resource::all().filter(|&r| model.uses(r)).map(scale).collect();
    let twice = Edit::WorkgroupsPerCu(2 * model.workgroups_per_cu());
    edits.extend((!model.ran_in_one_round()).then_some(twice).into_iter().chain([Edit::NoTail]));
    let limit = |edit: &Edit| {
        // A unit may lack the wave slots for twice the workgroups.
        let Prediction { wave_time, elapsed, .. } =
            model.predict(std::slice::from_ref(edit)).ok()?;
        let resource = match edit {
            Edit::Scale { resource, .. } => resource.to_string(),
            Edit::NoTail => "tail".into(),
            _ => "occupancy".into(),
        };
        Some(Limit {
            resource,
            needs: room.and_then(|room| room.needs(edit)),
            arguments: edit.arguments(),
            gain: elapsed.gain(),
            wave_time,
            elapsed,
        })
    };
    let mut limits: Vec<Limit> = parallel::map(&edits, limit).into_iter().flatten().collect();
    limits.order_by(|a, b| b.gain.expected.total_cmp(&a.gain.expected));
    limits
}

/// The predictions for one dispatch.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct WhatIf {
    /// The selected kernels that have traced waves, longest first.
    pub kernels: Vec<Kernel>,
}

/// The prediction for one kernel, or why there is none. Times are in cycles.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Kernel {
    /// Its symbol.
    pub name: Option<String>,
    /// Why there is no model of the kernel. Nothing is predicted then.
    pub declined: Option<String>,
    /// Why the edits cannot be made to this kernel, although another kernel took them.
    pub refused: Option<String>,
    /// The model's error on the unchanged kernel: the simulated wave time of the sampled waves over
    /// their measured wave time, less 1.
    pub fit: Option<f64>,
    /// Its largest error in the share of a class of cycles, where 0.01 is one point.
    pub class_fit: Option<f64>,
    /// What was fitted to the trace.
    pub parameters: Option<Parameters>,
    /// How many waves were simulated.
    pub sampled_waves: u64,
    /// Whether those waves were all too long to be simulated to their end.
    pub is_extrapolated: bool,
    /// The edits that were made.
    pub edits: Vec<MadeEdit>,
    /// The mean time of a traced wave.
    pub wave_time: Option<Estimate>,
    /// The mean time of an iteration of the main loop, in the sampled waves.
    pub iteration: Option<Estimate>,
    /// From the first launch to the last end, on the engine where that took longest.
    pub elapsed: Option<Estimate>,
    /// The same as parts of the measured elapsed time that would be saved.
    pub gain: Option<Gain>,
    /// An average wave's cycles by class.
    pub classes: Vec<ClassShift>,
    /// The waits, barriers and memory instructions whose cycles change most.
    pub instructions: Vec<InstructionShift>,
    /// The register dependences that the edits break, and what the model assumed.
    pub notes: Vec<String>,
    /// With no edit: what halving each latency or doubling each resource would gain, best first.
    pub limits: Vec<Limit>,
}

/// One edit.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct MadeEdit {
    /// The arguments of `sqtt whatif` that make it.
    pub arguments: Vec<String>,
    /// The first instruction that it names.
    pub instruction: Option<Named>,
}

/// An average wave's cycles in one class. Each column adds up to a wave time.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ClassShift {
    /// Which.
    pub class: CycleClass,
    /// Simulated without the edits.
    pub before: f64,
    /// Simulated with the edits.
    pub after: f64,
}

/// An average wave's cycles at one instruction.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct InstructionShift {
    /// Which. With other code, it is of that code unless `after` is 0.
    #[serde(flatten)]
    pub instruction: Named,
    /// Simulated without the edits.
    pub before: f64,
    /// Simulated with the edits.
    pub after: f64,
}

/// What more of one resource would gain.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Limit {
    /// A name that `--scale` takes, or `occupancy` or `tail`.
    pub resource: String,
    /// What the kernel must do with less of, for more workgroups to fit.
    pub needs: Option<String>,
    /// The arguments of `sqtt whatif` that make the same prediction.
    pub arguments: Vec<String>,
    /// The parts of the elapsed time that would be saved.
    pub gain: Gain,
    /// The mean time of a traced wave.
    pub wave_time: Estimate,
    /// The elapsed time.
    pub elapsed: Estimate,
}

impl Kernel {
    fn decline(&mut self, declined: &Declined) {
        if let Declined::Misfit { fit } = declined {
            (self.fit, self.class_fit) = (Some(fit.wave_time), Some(fit.worst_class));
        }
        self.declined = Some(declined.to_string());
    }

    fn describe_model(&mut self, model: &Model) {
        let (fit, (waves, is_any_whole)) = (model.errors(), model.sampled_waves());
        (self.fit, self.class_fit) = (Some(fit.wave_time), Some(fit.worst_class));
        (self.sampled_waves, self.is_extrapolated) = (waves as u64, !is_any_whole);
        self.parameters = Some(model.parameters());
    }

    fn take(&mut self, edits: &[Edit], prediction: Prediction) {
        self.gain = Some(prediction.gain());
        let Prediction {
            wave_time, iteration, elapsed, edited, classes, instructions, notes, ..
        } = prediction;
        (self.wave_time, self.iteration, self.elapsed) =
            (Some(wave_time), iteration, Some(elapsed));
        self.edits = (edits.iter().zip(edited))
            .map(|(edit, instruction)| MadeEdit { arguments: edit.arguments(), instruction })
            .collect();
        self.classes = (classes.into_iter())
            .map(|shift| ClassShift {
                class: shift.place,
                before: shift.before,
                after: shift.after,
            })
            .collect();
        self.instructions = (instructions.into_iter())
            .map(|s| InstructionShift { instruction: s.place, before: s.before, after: s.after })
            .collect();
        self.notes = notes;
    }
}
