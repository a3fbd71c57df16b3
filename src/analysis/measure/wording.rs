//! The words that the measurements share.

use crate::analysis::describe::View;
use crate::analysis::distribution::Percentiles;
use crate::analysis::wording::{kernel_name, number};
use crate::diagnostic::counted;
use crate::document::{Document, Tone};
use crate::pipeline::Coverage;

const SHOWN_KERNELS: usize = 2;
pub(crate) const NONE_SELECTED: &str = "Nothing to show: no traced wave or iteration is selected.";

pub(crate) fn percentiles(Percentiles { median, p90, .. }: &Percentiles) -> String {
    format!("{} in the median, {} at the 90th percentile", counted(*median, "cycle"), number(*p90))
}

/// Names a kernel, unless it is its dispatch's only one, which the heading above has named.
pub(crate) fn kernel_heading(document: &mut Document, symbol: Option<&str>, kernels: usize) {
    if kernels > 1 {
        document.heading(&kernel_name(symbol));
    }
}

/// Writes the first of `kernels`, and says what is left out or why there is none.
pub(crate) fn kernel_sections<K>(
    document: &mut Document,
    (coverage, view): (&Coverage, &View),
    kernels: &[K],
    write: impl Fn(&mut Document, &K),
) {
    let shown = if view.all { usize::MAX } else { SHOWN_KERNELS };
    kernels.iter().take(shown).for_each(|kernel| write(document, kernel));
    if kernels.is_empty() {
        let lacks_code = coverage.stitched == 0 && coverage.instructions > 0;
        document.remark(
            Tone::Plain,
            if lacks_code { "This needs the kernel's code; see --code." } else { NONE_SELECTED },
        );
    } else if let more @ 1.. = kernels.len().saturating_sub(shown) {
        let more = counted(more as u64, "shorter kernel");
        document.gap().note(&format!("Left out: {more} (--kernel REGEX, --all)."));
    }
}

/// Says that figures rest on a sample, if they do.
pub(crate) fn sample_note(sampled: u64, traced: u64) -> Option<String> {
    (0 < sampled && sampled < traced).then(|| {
        format!(
            "This rests on a sample of {} of the {} traced waves.",
            number(sampled),
            number(traced)
        )
    })
}
