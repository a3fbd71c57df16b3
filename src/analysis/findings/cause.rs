//! What a cause is, and what its detection returns.

use super::blocked_waits::BlockedWaits;
use super::kernel::Kernel;
use crate::code::{InstructionId, Program};
use crate::document::{Document, Tone};
use sqtt_simulate::{Addresses, Edit};

/// One reason why kernels are slow, with its reference text.
#[derive(Clone, Copy, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Cause {
    /// Its name in JSON and for `--cause`, such as `strict-wait`.
    pub id: &'static str,
    /// The cause in plain words.
    pub title: &'static str,
    /// Why it costs time.
    pub why: &'static str,
    /// What in a trace raises it.
    pub rule: &'static str,
    /// What to change.
    pub remedy: &'static str,
    /// How to do that in Triton, if there is more to say.
    pub triton: Option<&'static str>,
    /// How to do that in HIP, if there is more to say.
    pub hip: Option<&'static str>,
    #[serde(skip)]
    pub(super) detect: for<'a> fn(&Kernel<'a>, &mut BlockedWaits<'a>) -> Option<Detection>,
}

/// What a cause found in one kernel.
#[derive(Clone, Debug, Default)]
pub(crate) struct Detection {
    /// The instructions concerned, the most telling first.
    pub instructions: Vec<InstructionId>,
    /// The most that the cause can cost, as a part of the kernel's time.
    pub share: f64,
    /// This trace's figures, in whole sentences.
    pub evidence: String,
    /// What else could give the same trace, and what would decide.
    pub doubt: Option<String>,
    /// The remedy, as far as the model can make it.
    pub edits: Vec<Edit>,
    /// What the edits take for granted, to follow "if".
    pub assumption: Option<String>,
}

impl Cause {
    /// Writes its reference text.
    pub fn describe(&self, document: &mut Document) {
        document.heading(&format!("{}: {}", self.id, self.title));
        let always = [("Why", self.why), ("Raised if", self.rule), ("Remedy", self.remedy)];
        let languages = [("Triton", self.triton), ("HIP", self.hip)];
        let languages = languages.into_iter().filter_map(|(name, text)| Some((name, text?)));
        for (label, text) in always.into_iter().chain(languages) {
            document.fact(label, Tone::Plain, text);
        }
    }
}

/// The addresses of `ids`, for an edit.
pub(super) fn addresses(program: &Program, ids: &[InstructionId]) -> Addresses {
    Addresses::of(program, ids.iter().copied())
}

/// The edit that leaves only the part `kept` of `ids`, evenly spread.
pub(super) fn thinned(program: &Program, ids: &[InstructionId], kept: f64) -> Vec<Edit> {
    let kept_until = |position: usize| (position as f64 * kept).ceil();
    let is_dropped = |&(position, _): &(usize, _)| kept_until(position + 1) == kept_until(position);
    let dropped: Vec<_> =
        ids.iter().copied().enumerate().filter(is_dropped).map(|row| row.1).collect();
    Vec::from_iter((!dropped.is_empty()).then(|| Edit::Remove(addresses(program, &dropped))))
}
