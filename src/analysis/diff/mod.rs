//! What changed between two captures or baselines, and whether a kernel got slower.
//!
//! ```
//! use sqtt::analysis::diff::{Options, Side, diff};
//!
//! let before = Side::open("fixtures/gfx942", &Default::default())?;
//! let after = Side::from(sqtt::Capture::open(&["fixtures/gfx942"], &Default::default())?);
//! let mut options = Options::default();
//! options.max_regression = Some(5.0);
//! let found = diff(&before, &after, &options)?;
//! assert!(found.is_decided() && found.regressions.is_empty());
//! # Ok::<(), sqtt::Error>(())
//! ```

pub(crate) mod alignment;
mod baseline;
pub(crate) mod changes;
pub(crate) mod comparison;
pub(crate) mod kernel_pairs;
mod kernel_store;
pub(crate) mod launches;
pub(crate) mod noise;
pub(crate) mod pairing;
pub(crate) mod sides;
pub(crate) mod text;

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde::{Serialize, Serializer};

use self::kernel_pairs::{is_called, pair_kernels};
use self::kernel_store::StoredKernel;
use self::sides::Runs;
use super::describe::is_routine;
use super::summary;
use crate::code::short_name;
use crate::diagnostic::{Code, Diagnostic};
use crate::error::{Error, Result};
use crate::input::Bytes;
use crate::lean::{Collect, Order};
use crate::pipeline::{SCHEMA_VERSION, Selection};

pub use changes::{ChangedFigure, Changes};
pub use comparison::{ClassChange, Comparison, InstructionChange, InstructionCost, LoopDiff};
pub use launches::{Condition, Difference};
pub use noise::{Change, NoiseSource};
pub use sides::{Run, Side};

/// What changed between two captures.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Diff {
    /// The version of this format. Keys may be added without raising it.
    pub schema_version: u32,
    /// The launches that both have, by elapsed time, longest first.
    #[serde(serialize_with = "each_completed")]
    pub kernels: Vec<KernelDiff>,
    /// The kernels that only the first has.
    pub only_before: Vec<Run>,
    /// The kernels that only the second has.
    pub only_after: Vec<Run>,
    /// The percentage by which a kernel may get slower, if one was given.
    pub max_regression: Option<f64>,
    /// The kernels that got slower by more than that.
    pub regressions: Vec<Regression>,
    /// The kernels of the first that cannot be checked, if a percentage was given. They may be
    /// slower, so the check does not pass.
    pub unchecked: Vec<Unchecked>,
    /// The codes of losses that may have taken waves or whole dispatches out of the comparison, if a
    /// percentage was given. The check then does not pass.
    pub unassigned_losses: Vec<String>,
    /// What was lost, repaired or assumed on reading the first and then the second.
    pub diagnostics: Vec<Diagnostic>,
    /// What only a check needs: the `unassigned_losses`, and whether the second may hide kernels.
    #[serde(skip)]
    doubts: (Vec<String>, bool),
}

/// One kernel that both sides have.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct KernelDiff {
    /// Its run before.
    pub before: Run,
    /// Its run after.
    pub after: Run,
    /// The kernel's elapsed time, which is what a check judges: the mean over `launches`. Null
    /// unless both sides record their launches.
    pub elapsed: Option<Change>,
    /// How many launches of this kernel, with a like grid, both sides have.
    pub launches: u64,
    /// Whether an earlier entry is another of those launches.
    pub is_repeat: bool,
    /// How the two runs differ apart from their code.
    pub differences: Vec<Difference>,
    /// What changed in resources, instructions, bytes, floors and findings.
    pub changes: Changes,
    /// What changed in the traced waves of this launch.
    #[serde(flatten)]
    pub comparison: Comparison,
    /// The same for all launches that are judged together.
    #[serde(skip)]
    first: usize,
    /// In an outline, the two summaries that `changes` and `comparison` are yet to be made of.
    #[serde(skip)]
    pending: Option<[Bytes; 2]>,
}

fn each_completed<S: Serializer>(kernels: &[KernelDiff], out: S) -> Result<S::Ok, S::Error> {
    out.collect_seq(kernels.iter().map(KernelDiff::completed))
}

/// A figure that is checked for regressions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Checked {
    /// A kernel's elapsed time.
    Elapsed,
}

/// A kernel that a check cannot judge.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Unchecked {
    /// Its run before.
    #[serde(flatten)]
    pub run: Run,
    /// Why.
    pub reason: UncheckedReason,
}

/// Why a check cannot judge a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum UncheckedReason {
    /// A side lacks some of its waves.
    WavesLost,
    /// A side does not record when its waves started and ended.
    NoElapsedTime,
    /// A side has only each instruction's totals, which do not show whether its trace was whole.
    OnlyTotals,
    /// It is gone, and a kernel with other code is new.
    MayBeRenamed,
}

/// A figure that got slower by more than was allowed.
#[derive(Clone, Copy, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Regression {
    /// The position of its kernel in `kernels`.
    pub kernel_index: usize,
    /// Which figure.
    pub figure: Checked,
    /// By how much.
    #[serde(flatten)]
    pub change: Change,
}

/// How to compare two runs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Which dispatches and kernels of both sides.
    pub selection: Selection,
    /// The percentage by which a kernel's elapsed time may grow.
    pub max_regression: Option<f64>,
    /// The old and the new name of kernels that are to be compared whatever their code.
    pub renames: Vec<[String; 2]>,
}

/// Compares two captures, exports or baselines. Fails if they share no kernel.
pub fn diff(before: &Side, after: &Side, options: &Options) -> Result<Diff> {
    outline(before, after, options).map(Diff::completed)
}

/// As [`diff`], but a launch's changes are made only when they are printed. So its memory does not
/// grow with the length of the kernels.
pub(crate) fn outline(before: &Side, after: &Side, options: &Options) -> Result<Diff> {
    let whole = summary::Options { unabridged: true };
    let runs = |side: &Side| {
        side.runs(&options.selection, &mut |trace| trace.analyse(&whole)).map(|found| found.0)
    };
    compare(runs(before)?, runs(after)?, options)
}

/// Gives an [`outline`].
pub(crate) fn compare(
    before: Runs,
    after: Runs,
    Options { max_regression, renames, .. }: &Options,
) -> Result<Diff> {
    let stores = [before.store.finish()?, after.store.finish()?];
    let sides = [&before.kernels[..], &after.kernels];
    for (side, name) in renames.iter().flat_map(|names| names.iter().enumerate()) {
        if !sides[side].iter().any(|kernel| is_called(kernel.0.name.as_deref(), name)) {
            let which = ["first", "second"][side];
            return Err(Error::InvalidOption(format!("the {which} side has no kernel `{name}`")));
        }
    }
    let mut pairs = pair_kernels(sides, |kernel| &kernel.1, renames);
    pairs.order_by_key(|pair| {
        let cost = |side: usize| pair[side].map(|k| (k.0.elapsed_cycles(), k.1.wave_cycles));
        std::cmp::Reverse(cost(0).max(cost(1)))
    });
    let only = |side: usize| -> Vec<Run> {
        let alone = pairs.iter().filter(|pair| pair[1 - side].is_none());
        alone.filter_map(|pair| Some(pair[side]?.0.clone())).collect()
    };
    let paired: Vec<_> = pairs.iter().filter_map(|pair| Some([pair[0]?, pair[1]?])).collect();
    let compare = |(pair, elapsed): (&[&(Run, _); 2], launches::Elapsed)| {
        let runs = pair.map(|kernel| &kernel.0);
        let [old, new] = [0, 1].map(|side| stores[side].part(runs[side].stored.clone()));
        KernelDiff {
            before: runs[0].clone(),
            after: runs[1].clone(),
            elapsed: elapsed.change,
            launches: elapsed.launches,
            is_repeat: elapsed.is_repeat,
            differences: launches::differences(runs),
            changes: Changes::default(),
            comparison: Comparison::default(),
            first: elapsed.first,
            pending: old.zip(new).map(Into::into),
        }
    };
    let losses = before.unassigned_losses.iter().chain(&after.unassigned_losses).into_set();
    let may_hide_kernels = after.is_incomplete || after.without_waves > before.without_waves;
    let mut diff = Diff {
        schema_version: SCHEMA_VERSION,
        kernels: paired.iter().zip(launches::elapsed(&paired, sides)).map(compare).collect(),
        only_before: only(0),
        only_after: only(1),
        max_regression: None,
        regressions: Vec::new(),
        unchecked: Vec::new(),
        unassigned_losses: Vec::new(),
        diagnostics: [&before.diagnostics[..], &after.diagnostics].concat(),
        doubts: (losses.into_iter().cloned().collect(), may_hide_kernels),
    };
    if diff.kernels.is_empty() {
        let names = [&diff.only_before, &diff.only_after].map(|runs| runs[0].name.as_deref());
        let [old, new] = names.map(|name| name.map_or("unnamed".into(), short_name));
        let reason = match names {
            [None, None] => "the two have no kernel in common: their kernels ran unlike \
                instructions, and have no names without their code. Give the code with \
                --code-before and --code-after, or compare them anyway with --renamed \
                unnamed=unnamed"
                .into(),
            _ => format!(
                "the two have no kernel in common: none has the same name or similar code. If \
                 they are versions of one kernel, say so with --renamed '{old}={new}'"
            ),
        };
        diff.diagnostics.retain(|found| !is_routine(found));
        return Err(Error::nothing_to_decode(reason, diff.diagnostics));
    }
    diff.diagnostics.extend(diff.kernels.iter().find_map(KernelDiff::missing_engines));
    Ok(match *max_regression {
        Some(most) => diff.checked(most),
        None => diff,
    })
}

impl KernelDiff {
    pub(crate) fn runs(&self) -> [&Run; 2] {
        [&self.before, &self.after]
    }

    /// With its `changes` and its `comparison`, even in an outline.
    pub(crate) fn completed(&self) -> Cow<'_, Self> {
        let Some(pending) = &self.pending else { return Cow::Borrowed(self) };
        let [Ok(before), Ok(after)] = pending.each_ref().map(|own| StoredKernel::unpacked(own))
        else {
            debug_assert!(false, "a kernel does not read back as it was stored");
            return Cow::Borrowed(self);
        };
        let noises = self.runs().map(Run::workgroup_noise);
        Cow::Owned(Self {
            changes: Changes::new([&before, &after]),
            comparison: Comparison::new([&before.profile, &after.profile], noises),
            pending: None,
            ..self.clone()
        })
    }

    fn missing_engines(&self) -> Option<Diagnostic> {
        let difference = self.differences.iter().find(|found| found.what == Condition::Engines)?;
        let Difference { before, after, .. } = difference;
        let message = format!(
            "the first side traced {before} and the second {after}, so one lacks engines that the \
             other has; if a file is missing, copy it again"
        );
        Some(Diagnostic::new(Code::EnginesMissing, message))
    }
}

impl Diff {
    /// Makes an outline whole.
    pub(crate) fn completed(mut self) -> Self {
        self.kernels.iter_mut().for_each(|kernel| *kernel = kernel.completed().into_owned());
        self
    }

    /// Whether a check had all the data that it needs.
    pub fn is_decided(&self) -> bool {
        self.unchecked.is_empty() && self.unassigned_losses.is_empty()
    }

    /// The same comparison, had it been given this [`Options::max_regression`].
    pub fn checked(self, max_regression: f64) -> Self {
        let (unassigned_losses, may_hide_kernels) = self.doubts.clone();
        let mut diff = Self {
            max_regression: Some(max_regression),
            regressions: Vec::new(),
            unchecked: Vec::new(),
            unassigned_losses,
            ..self
        };
        diff.check(max_regression, may_hide_kernels);
        diff
    }

    fn check(&mut self, most: f64, after_may_hide_kernels: bool) {
        let mut unchecked =
            |run: &Run, reason| self.unchecked.push(Unchecked { run: run.clone(), reason });
        for (kernel_index, kernel) in self.kernels.iter().enumerate() {
            match kernel.elapsed {
                _ if kernel.before.has_only_totals() || kernel.after.has_only_totals() => {
                    unchecked(&kernel.before, UncheckedReason::OnlyTotals);
                }
                // A kernel's first waves are not like its later ones.
                _ if kernel.before.is_incomplete() || kernel.after.is_incomplete() => {
                    unchecked(&kernel.before, UncheckedReason::WavesLost);
                }
                None => unchecked(&kernel.before, UncheckedReason::NoElapsedTime),
                Some(change) if change.percent > most && !kernel.is_repeat => {
                    self.regressions.push(Regression {
                        kernel_index,
                        figure: Checked::Elapsed,
                        change,
                    });
                }
                Some(_) => {}
            }
        }
        let paired = |side: fn(&KernelDiff) -> &Run| -> BTreeSet<_> {
            self.kernels.iter().filter_map(|kernel| side(kernel).name.as_deref()).collect()
        };
        let (old, new) = (paired(|kernel| &kernel.before), paired(|kernel| &kernel.after));
        let is_among = |run: &Run, names: &BTreeSet<&str>| {
            run.name.as_deref().is_some_and(|n| names.contains(n))
        };
        let has_new_kernel = self.only_after.iter().any(|run| !is_among(run, &new));
        for run in &self.only_before {
            if after_may_hide_kernels {
                unchecked(run, UncheckedReason::WavesLost);
            } else if has_new_kernel && !is_among(run, &old) {
                unchecked(run, UncheckedReason::MayBeRenamed);
            }
        }
    }
}
