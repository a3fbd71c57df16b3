//! How the analysis commands write numbers and names.

use super::cycle_classes::{CycleClass, Cycles, ratio};
use super::site::Site;
use super::spread::Spread;
use crate::code::{file_name, short_name};
use crate::diagnostic::counted;
use crate::document::{Cell, Tone, row};

/// `1,234,567`.
pub(crate) fn number(count: u64) -> String {
    counted(count, "").split(' ').next().unwrap_or_default().to_owned()
}

/// A mean, with a decimal only where it matters.
pub(crate) fn mean(value: f64) -> String {
    let tenths = (value * 10.0).round() / 10.0;
    if value < 10.0 && tenths.fract() != 0.0 {
        format!("{tenths:.1}")
    } else {
        number(value.round() as u64)
    }
}

pub(crate) fn per(total: u64, count: u64) -> String {
    mean(ratio(total, count))
}

/// `1 cycle` or `1.5 cycles`, for a figure that is text already.
pub(crate) fn amount(figure: String, noun: &str) -> String {
    format!("{figure} {noun}{}", if figure == "1" { "" } else { "s" })
}

/// Never rounds a part to none or to all.
pub(crate) fn percent(share: f64) -> String {
    match share * 100.0 {
        0.0 => "0%".into(),
        100.0 => "100%".into(),
        ..0.05 => "<0.1%".into(),
        99.95..100.0 => "99.9%".into(),
        percent => format!("{percent:.1}%"),
    }
}

pub(crate) fn percent_of(part: u64, whole: u64) -> String {
    percent(ratio(part, whole))
}

/// The standard deviation as a part of the mean.
pub(crate) fn plus_minus(spread: &Spread) -> String {
    format!("±{:.1}%", if spread.mean > 0.0 { 100.0 * spread.deviation / spread.mean } else { 0.0 })
}

/// A bar that is `cells` long for a share of 1.
pub(crate) fn bar(share: f64, cells: usize) -> String {
    let eighths = (share.clamp(0.0, 1.0) * (8 * cells) as f64).round() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

pub(crate) fn address(address: u64) -> String {
    format!("{address:#x}")
}

/// At most `most` characters of `text`.
pub(crate) fn cut(text: &str, most: usize) -> String {
    match text.chars().nth(most) {
        Some(_) => text.chars().take(most - 1).chain(['…']).collect(),
        None => text.to_owned(),
    }
}

/// An instruction's text, short enough for a table.
pub(crate) fn instruction(text: &str) -> String {
    cut(text, 44)
}

/// `path:line` without the folders, or nothing.
pub(crate) fn source(line: Option<&str>) -> String {
    line.map(file_name).unwrap_or_default().to_owned()
}

/// An instruction within a sentence.
pub(crate) fn site(site: &Site) -> String {
    let line = site.source.as_deref().map(|line| format!(" ({})", source(Some(line))));
    format!("`{}` at {:#x}{}", instruction(&site.text), site.address, line.unwrap_or_default())
}

/// An instruction within a table: its address, its text and its source line.
pub(crate) fn site_cells(site: &Site) -> Vec<Cell> {
    let line = source(site.source.as_deref());
    row![
        Cell::new(Tone::Muted, address(site.address)),
        instruction(&site.text),
        Cell::new(Tone::Muted, line)
    ]
}

/// The mean cycles in first, steady and last iterations, as far as there were any.
pub(crate) fn phases(cycles: [Option<f64>; 3]) -> String {
    let named = ["first", "steady", "last"].into_iter().zip(cycles);
    let parts = named.filter_map(|(name, cycles)| Some(format!("{name} {}", mean(cycles?))));
    parts.collect::<Vec<_>>().join(", ")
}

pub(crate) fn kernel_name(symbol: Option<&str>) -> String {
    symbol.map_or_else(|| "unnamed kernel".into(), |symbol| cut(&short_name(symbol), 60))
}

pub(crate) fn kernel_names(symbols: &[String]) -> String {
    let first = kernel_name(symbols.first().map(String::as_str));
    if symbols.len() > 1 { format!("{first} and {} more", symbols.len() - 1) } else { first }
}

pub(crate) fn class_name(class: CycleClass) -> &'static str {
    use CycleClass::*;
    match class {
        IssueMatrix => "matrix issue",
        IssueValu => "VALU issue",
        IssueScalar => "scalar issue",
        IssueVmem => "vector-memory issue",
        IssueLds => "LDS issue",
        StallMatrix => "matrix stall",
        StallValu => "VALU stall",
        StallScalar => "scalar stall",
        StallVmem => "vector-memory stall",
        StallLds => "LDS stall",
        WaitVmem => "vector-memory wait",
        WaitLds => "LDS wait",
        WaitSmem => "scalar-memory wait",
        WaitOther => "other wait",
        Barrier => "barrier",
        Nop => "nops",
        Idle => "idle",
        Launch => "launch",
        Exit => "exit",
    }
}

/// The largest classes of `cycles`, each per `count`, as a list.
pub(crate) fn largest_classes(cycles: &Cycles, count: u64, most: usize) -> String {
    let ranked = cycles.ranked();
    let (shown, rest) = ranked.split_at(most.min(ranked.len()));
    let shown = shown.iter().map(|&(class, cycles)| (class_name(class), cycles));
    let rest = (!rest.is_empty()).then(|| ("the rest", rest.iter().map(|entry| entry.1).sum()));
    let parts = shown.chain(rest).map(|(name, cycles)| format!("{name} {}", per(cycles, count)));
    parts.collect::<Vec<_>>().join(", ")
}

/// `12.5%`, or `unknown`.
pub(crate) fn efficiency(share: Option<f64>) -> String {
    share.map_or_else(|| "unknown".into(), percent)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_hides_neither_a_little_nor_a_little_less_than_all() {
        let shown = [0.0, 0.0001, 0.125, 0.99999, 1.0].map(percent);
        assert_eq!(shown, ["0%", "<0.1%", "12.5%", "99.9%", "100%"]);
        assert_eq!([1.0, 4.26, 9.99, 4098.7].map(mean), ["1", "4.3", "10", "4,099"]);
    }
}
