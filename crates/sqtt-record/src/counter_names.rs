//! Finding a counter by the name that the user typed.

use super::protocol::GpuInfo;
use super::records::Counter;

const SUGGESTED_NAMES: usize = 5;

pub(super) fn find_counter<'g>(gpu: &'g GpuInfo, name: &str) -> Result<&'g Counter, String> {
    if let Some(reason) = gpu.failed_query.as_ref().filter(|_| gpu.counters.is_empty()) {
        return Err(format!("offers no counters: {reason}"));
    }
    gpu.counters.iter().find(|counter| counter.name == name).ok_or_else(|| {
        let likeness = |other: &str| {
            other.bytes().zip(name.bytes()).take_while(|(a, b)| a.eq_ignore_ascii_case(b)).count()
        };
        let names = gpu.counters.iter().map(|counter| counter.name.as_str());
        let best = names.clone().map(likeness).max().filter(|&letters| letters > "SQ_".len());
        let alike = names.filter(|other| Some(likeness(other)) == best).take(SUGGESTED_NAMES);
        let hint = match Vec::from_iter(alike).join(", ") {
            none if none.is_empty() => none,
            alike => format!(" (it has {alike})"),
        };
        format!("has no counter {name}{hint}; `sqtt doctor --counters` lists all")
    })
}
