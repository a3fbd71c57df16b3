//! A cause as it shows in one kernel, with its remedy and its likely gain.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::cause::{Cause, Detection};
use super::kernel::Kernel;
use crate::analysis::Site;
use crate::analysis::describe::quoted;
use crate::analysis::wording::{self, percent};
use crate::code::SourceFrame;
use crate::document::{Document, Tone};
use sqtt_simulate::Edit;

const NAMED_INSTRUCTIONS: usize = 4;

/// One reason why a kernel is slow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Finding {
    /// Which cause, such as `strict-wait`.
    pub cause: String,
    /// The cause in plain words.
    pub title: String,
    /// The ELF addresses of the instructions concerned, the most telling first.
    pub addresses: Vec<u64>,
    /// The first few of those instructions.
    pub instructions: Vec<Site>,
    /// The most that the cause can cost, as a part of the kernel's time. The gain is mostly less.
    pub share: f64,
    /// The figures of this trace that show the cause.
    pub evidence: String,
    /// What else could give the same trace, and what would decide.
    pub doubt: Option<String>,
    /// What to change, in the kernel's language if that is known.
    pub remedy: String,
    /// What the model predicts for the remedy. Null if the model cannot say.
    pub gain: Option<Gain>,
    /// What that prediction takes for granted.
    pub assumption: Option<String>,
    /// The arguments with which `sqtt whatif` repeats the prediction.
    pub whatif: Vec<String>,
}

/// A predicted gain, as parts of the elapsed time: 0.14 is 14% shorter.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Gain {
    /// The low end of its range.
    pub low: f64,
    /// The likeliest.
    pub expected: f64,
    /// The high end of its range.
    pub high: f64,
}

/// The language that a kernel was written in, as far as its source paths or its symbol show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Language {
    Triton,
    Hip,
}

impl Language {
    pub fn of(kernel: &Kernel<'_>) -> Option<Self> {
        let of_frame = |frame: &SourceFrame| match frame.path.rsplit_once('.')?.1 {
            "py" => Some(Self::Triton),
            "hip" | "cu" | "cuh" | "cpp" | "cc" | "cxx" | "hpp" | "h" => Some(Self::Hip),
            _ => None,
        };
        let mut outermost = kernel
            .totals
            .instructions
            .iter()
            .filter_map(|row| kernel.program[row.0].source().last());
        let is_mangled =
            kernel.whole.profile.name.as_deref().is_some_and(|name| name.starts_with("_Z"));
        outermost.find_map(of_frame).or(is_mangled.then_some(Self::Hip))
    }
}

impl Finding {
    pub(super) fn new(
        kernel: &Kernel<'_>,
        language: Option<Language>,
        cause: &Cause,
        Detection { mut instructions, share, evidence, doubt, edits, assumption }: Detection,
        gain: Option<Gain>,
    ) -> Self {
        let mut seen = BTreeSet::new();
        instructions.retain(|&id| seen.insert(id));
        let in_language = match language {
            Some(Language::Triton) => cause.triton.map(|advice| format!(" In Triton: {advice}")),
            Some(Language::Hip) => cause.hip.map(|advice| format!(" In HIP: {advice}")),
            None => None,
        };
        Self {
            cause: cause.id.into(),
            title: cause.title.into(),
            addresses: instructions.iter().map(|&id| kernel.address(id)).collect(),
            instructions: instructions
                .iter()
                .take(NAMED_INSTRUCTIONS)
                .map(|&id| kernel.site(id))
                .collect(),
            share,
            evidence,
            doubt,
            remedy: format!("{}{}", cause.remedy, in_language.unwrap_or_default()),
            gain,
            assumption: assumption.filter(|_| gain.is_some()),
            whatif: edits.iter().filter(|_| gain.is_some()).flat_map(Edit::arguments).collect(),
        }
    }

    /// "about 14% (11% to 17%)", or the measured share if there is no prediction.
    pub(crate) fn worth(&self) -> String {
        let whole = |part: f64| format!("{}%", (100.0 * part).round() as i64);
        match self.gain {
            Some(Gain { low, expected: ..0.01, high }) => {
                format!("gain uncertain: the model predicts {} to {}", whole(low), whole(high))
            }
            Some(Gain { low, expected, high }) => {
                format!("predicted gain {} ({} to {})", whole(expected), whole(low), whole(high))
            }
            None => {
                format!("costs at most {} of the time; gain not predicted", percent(self.share))
            }
        }
    }

    /// The first instructions and their source lines.
    pub(crate) fn place(&self) -> Option<String> {
        let mut previous = None;
        let named = self.instructions.iter().map(|site| {
            let line = site.source.as_deref().filter(|&line| previous.replace(line) != Some(line));
            let line = line.map(|line| format!(" ({})", wording::source(Some(line))));
            format!("{:#x}{}", site.address, line.unwrap_or_default())
        });
        let mut text = named.collect::<Vec<_>>().join(", ");
        if let more @ 1.. = self.addresses.len().saturating_sub(self.instructions.len()) {
            text += &format!(" and {more} more");
        }
        (!text.is_empty()).then_some(text)
    }

    /// `capture` is how another command names what this finding is about.
    pub(crate) fn describe(&self, document: &mut Document, rank: usize, capture: &str) {
        document.heading(&format!("{rank}. {} [{}]", self.title, self.cause));
        let assumption = self.assumption.as_ref().map(|assumption| format!(", if {assumption}"));
        document.fact(
            "Worth",
            Tone::Good,
            &format!("{}{}", self.worth(), assumption.unwrap_or_default()),
        );
        document.fact("Evidence", Tone::Plain, &self.evidence);
        self.place().iter().for_each(|place| document.fact("Where", Tone::Plain, place));
        self.doubt.iter().for_each(|doubt| document.fact("But", Tone::Caution, doubt));
        document.fact("Remedy", Tone::Plain, &self.remedy);
        if !self.whatif.is_empty() {
            let words: Vec<_> = self.whatif.iter().map(|word| quoted(word)).collect();
            document.command(&format!("sqtt whatif {capture} {}", words.join(" ")));
        }
    }
}
