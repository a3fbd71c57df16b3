//! Assembles the comparison of two captures or baselines.

use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

use super::baseline::{Run, Side};
use super::options::OpenOptions;
use super::report::SCHEMA_VERSION;
use super::selection::Selection;
use super::source::Input;
use crate::analysis::{Change, Comparison, pair_kernels};
use crate::diagnostic::Diagnostic;
use crate::error::{Error, Result};

/// What changed between two captures.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
pub struct Diff {
    /// The version of this format. Keys may be added without raising it.
    pub schema_version: u32,
    /// The kernels that both have, costliest first.
    pub kernels: Vec<KernelDiff>,
    /// The kernels that only the first has.
    pub only_before: Vec<Run>,
    /// The kernels that only the second has.
    pub only_after: Vec<Run>,
    /// The percentage by which a figure may get slower, if one was given.
    pub max_regression: Option<f64>,
    /// The figures that got slower by more than that.
    pub regressions: Vec<Regression>,
    /// The kernels of the first that cannot be compared because a side lacks some of their waves,
    /// if a percentage was given. They may be slower, so the check does not pass.
    pub unchecked: Vec<Run>,
    /// What was lost, repaired or assumed on reading the first and then the second.
    pub diagnostics: Vec<Diagnostic>,
    /// The two, for further questions, unless they are baselines.
    #[serde(skip)]
    pub inputs: [Option<Arc<Input>>; 2],
}

/// One kernel that both sides have.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
pub struct KernelDiff {
    /// Its run before.
    pub before: Run,
    /// Its run after.
    pub after: Run,
    /// What changed.
    #[serde(flatten)]
    pub comparison: Comparison,
}

/// A figure that is checked for regressions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Checked {
    /// A kernel's mean wave time.
    WaveTime,
    /// The cycles per iteration of its main loop.
    MainLoop,
}

/// A figure that got slower by more than was allowed.
#[derive(Clone, Copy, Debug, Serialize)]
#[cfg_attr(feature = "internals", derive(schemars::JsonSchema))]
pub struct Regression {
    /// The position of its kernel in `kernels`.
    pub kernel_index: usize,
    /// Which figure.
    pub figure: Checked,
    /// By how much.
    #[serde(flatten)]
    pub change: Change,
}

/// Compares two captures, exports or baselines, each read with its own options.
///
/// Fails if they share no kernel, and if `max_regression` is given but nothing can be checked.
pub fn diff(
    [before, after]: [(&Path, &OpenOptions); 2],
    selection: &Selection,
    max_regression: Option<f64>,
) -> Result<Diff> {
    let before = Side::open(before.0, before.1, selection)?;
    let after = Side::open(after.0, after.1, selection)?;
    let after_may_hide_kernels = after.is_incomplete || after.without_waves > before.without_waves;
    let mut diff = Diff {
        schema_version: SCHEMA_VERSION,
        kernels: Vec::new(),
        only_before: Vec::new(),
        only_after: Vec::new(),
        max_regression,
        regressions: Vec::new(),
        unchecked: Vec::new(),
        diagnostics: [before.diagnostics, after.diagnostics].concat(),
        inputs: [before.input, after.input],
    };
    let mut pairs = pair_kernels([&before.kernels, &after.kernels], |k| k.0.name.as_deref());
    pairs.sort_by_key(|pair| {
        std::cmp::Reverse(pair.map(|k| Some(k?.1.wave_cycles)).into_iter().max())
    });
    let mut checked = Vec::new();
    for pair in pairs {
        let is_unchecked = max_regression.is_some()
            && match pair {
                // A kernel's first waves are not like its later ones, nor a wave's first iterations.
                [Some(before), Some(after)] => before.0.is_incomplete() || after.0.is_incomplete(),
                [Some(_), None] => after_may_hide_kernels,
                [None, _] => false,
            };
        diff.unchecked.extend(pair[0].filter(|_| is_unchecked).map(|kernel| kernel.0.clone()));
        if pair.iter().all(Option::is_some) && !is_unchecked {
            checked.push(diff.kernels.len());
        }
        match pair {
            [Some(before), Some(after)] => diff.kernels.push(KernelDiff {
                before: before.0.clone(),
                after: after.0.clone(),
                comparison: Comparison::new([&before.1, &after.1]),
            }),
            [before, after] => {
                diff.only_before.extend(before.map(|kernel| kernel.0.clone()));
                diff.only_after.extend(after.map(|kernel| kernel.0.clone()));
            }
        }
    }

    let figures = checked.into_iter().flat_map(|kernel_index| {
        let kernel = &diff.kernels[kernel_index];
        let wave_time = kernel.comparison.wave_time.map(|change| (Checked::WaveTime, change));
        let loops = kernel.comparison.main_loops().map(|change| (Checked::MainLoop, change));
        let figures = wave_time.into_iter().chain(loops);
        figures.map(move |(figure, change)| Regression { kernel_index, figure, change })
    });
    let figures: Vec<_> = figures.collect();
    let reason = if diff.kernels.is_empty() {
        "the two have no kernel in common; choose one of each with --kernel 'OLD|NEW'"
    } else if figures.is_empty() && diff.unchecked.is_empty() && max_regression.is_some() {
        "nothing can be checked, since no kernel has a finished wave or a loop on both sides"
    } else {
        let exceeds =
            |figure: &Regression| max_regression.is_some_and(|m| figure.change.percent > m);
        diff.regressions = figures.into_iter().filter(exceeds).collect();
        return Ok(diff);
    };
    Err(Error::NothingToDecode { reason: reason.into(), diagnostics: diff.diagnostics })
}
