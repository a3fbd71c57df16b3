//! The flags that say what to record. Each alias is rocprofv3's spelling.

use clap::builder::BoolishValueParser;
use clap::{ArgAction, value_parser};
use regex::Regex;

use crate::cli::args::integer;
use sqtt_record::{KernelFilter, Launches, Options, SqCounter, TraceRequest};
use sqtt_record::{Sampling, SamplingMethod, SamplingUnit};

/// What `--activity` counts, in the order that the viewer expects.
const ACTIVITY_COUNTERS: [&str; 8] = [
    "SQ_BUSY_CU_CYCLES",
    "SQ_VALU_MFMA_BUSY_CYCLES",
    "SQ_ACTIVE_INST_VALU",
    "SQ_ACTIVE_INST_LDS",
    "SQ_ACTIVE_INST_VMEM",
    "SQ_ACTIVE_INST_FLAT",
    "SQ_ACTIVE_INST_SCA",
    "SQ_ACTIVE_INST_MISC",
];
/// A first launch meets cold caches.
const USUAL_WARMUP: u64 = 1;
const ALL_SIMDS: u8 = 0xf;
const USUAL_SQ_PERIOD: u8 = 8;
const USUAL_MICROSECONDS: u64 = 1000;
const USUAL_CYCLES: u64 = 1 << 20;

/// rocprofv3 lets a switch be followed by `true` or `false`.
pub(super) trait Switch: Sized {
    /// One that is neither true nor false unless it is given.
    fn takes_truth(self) -> Self;

    fn optional_switch(self, alias: &'static str) -> Self;

    fn switch(self, alias: &'static str) -> Self;
}

impl Switch for clap::Arg {
    fn switch(self, alias: &'static str) -> Self {
        self.optional_switch(alias).default_value("false")
    }

    fn optional_switch(self, alias: &'static str) -> Self {
        self.takes_truth().alias(alias)
    }

    fn takes_truth(self) -> Self {
        let value =
            self.action(ArgAction::Set).num_args(0..=1).value_parser(BoolishValueParser::new());
        let defaults = value.default_missing_value("true").required(false);
        defaults.value_name("BOOL").hide_default_value(true).hide_possible_values(true)
    }
}

#[derive(Debug, clap::Args)]
pub(super) struct Flags {
    #[command(flatten)]
    choice: ChoiceFlags,

    #[command(flatten)]
    trace: TraceFlags,

    #[command(flatten)]
    others: CounterAndSampleFlags,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Which dispatches")]
struct ChoiceFlags {
    /// Only kernels whose mangled or demangled name matches
    #[arg(long, value_name = "REGEX", alias = "kernel-include-regex")]
    kernel: Option<Regex>,

    /// No kernels whose mangled or demangled name matches
    #[arg(long, value_name = "REGEX", alias = "kernel-exclude-regex")]
    exclude_kernel: Option<Regex>,

    /// How many launches of each kernel, after the warm-up; or which, from 1: 3-3, 1,5-7, 10- or all
    /// [default: the first for a trace, else all]
    #[arg(long, value_name = "N|LIST", num_args = 1.., value_delimiter = ',', value_parser = item)]
    launches: Vec<Item>,

    /// How many launches of each kernel to let pass first [default: 1 with --launches N, else 0]
    #[arg(long, value_name = "N")]
    warmup: Option<u64>,

    /// rocprofv3's list of launches, in which a lone number is one launch.
    #[arg(long, hide = true, num_args = 1.., value_delimiter = ',', value_parser = launches)]
    #[arg(conflicts_with_all = ["launches", "warmup"])]
    kernel_iteration_range: Option<Vec<Launches>>,

    /// Only these GPUs, as `sqtt doctor` numbers them
    #[arg(long, value_name = "LIST", alias = "att-gpu-index", value_delimiter = ',')]
    gpu_index: Vec<u32>,
}

#[derive(Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Thread trace")]
struct TraceFlags {
    /// Trace beside --pmc or --pc-sampling. Any option of this group does so too
    #[arg(long, optional_switch = "att", alias = "advanced-thread-trace")]
    trace: Option<bool>,

    /// The CU (on RDNA, the WGP) of each engine whose instructions are traced [default: 1 if every traced engine has it]
    #[arg(long, value_name = "N", alias = "att-target-cu", value_parser = nibble)]
    target_cu: Option<u8>,

    /// The shader engines to trace [default: 0x1]
    #[arg(long, value_name = "MASK", alias = "att-shader-engine-mask", value_parser = integer)]
    engine_mask: Option<u64>,

    /// On gfx9 a mask of SIMDs [default: 0xf], and on RDNA one SIMD [default: 3]
    #[arg(long, value_name = "N", alias = "att-simd-select", value_parser = nibble)]
    simd: Option<u8>,

    /// Each GPU's buffer, which its traced engines share; K, M and G may follow [default: 96M]
    #[arg(long, value_name = "BYTES", alias = "att-buffer-size", value_parser = size)]
    buffer_size: Option<u64>,

    /// Make one trace of a chosen dispatch and those after it, N in all, without serializing them
    #[arg(long, value_name = "N", alias = "att-consecutive-kernels")]
    consecutive: Option<u32>,

    /// Run every kernel alone, so that no kernel of another stream gets into a trace
    #[arg(long, switch = "att-serialize-all")]
    serialize_all: bool,

    /// Trace only the starts and ends of waves (ROCm 7.1)
    #[arg(long, switch = "att-no-detail")]
    occupancy_only: bool,

    /// Up to 8 counters to put into the trace, each as NAME or NAME:SIMD_MASK (gfx9)
    #[arg(long, value_name = "NAMES", alias = "att-perfcounters", num_args = 1..)]
    #[arg(value_parser = sq_counters)]
    sq_counters: Vec<SqCounterList>,

    /// The period of the --sq-counters, from 1 (finest) to 32 [default: 8]
    #[arg(long, value_name = "N", alias = "att-perfcounter-ctrl")]
    #[arg(value_parser = value_parser!(u8).range(0..=32))]
    sq_period: Option<u8>,

    /// Count on the target CU alone (ROCm 7.1)
    #[arg(long, switch = "att-perfcounter-target-only")]
    sq_target_only: bool,

    /// Put the 8 counters of the pipes' activity into the trace, with a period from 1 to 16 (gfx9)
    #[arg(long, value_name = "N", alias = "att-activity")]
    #[arg(conflicts_with_all = ["sq_counters", "sq_period"])]
    #[arg(value_parser = value_parser!(u8).range(1..=16))]
    activity: Option<u8>,

    /// Where rocprofv3 finds its decoder, which is not needed here.
    #[arg(long, hide = true, num_args = 1..)]
    att_library_path: Vec<String>,
}

type SqCounterList = Vec<SqCounter>;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Counters and PC sampling")]
struct CounterAndSampleFlags {
    /// Counters to read for each chosen dispatch; `sqtt doctor --counters` lists them
    #[arg(long, value_name = "NAMES", num_args = 1.., value_parser = names)]
    pmc: Vec<NameList>,

    /// Sample where the waves are
    #[arg(long, value_name = "METHOD", alias = "pc-sampling-method", ignore_case = true)]
    pc_sampling: Option<SamplingMethod>,

    /// What the interval counts; time is in microseconds [default: time, or cycles if stochastic]
    #[arg(long, value_name = "UNIT", requires = "pc_sampling", ignore_case = true)]
    pc_sampling_unit: Option<SamplingUnit>,

    /// From one sample to the next [default: 1000 microseconds, or 1048576]
    #[arg(long, value_name = "N", requires = "pc_sampling")]
    #[arg(value_parser = value_parser!(u64).range(1..))]
    pc_sampling_interval: Option<u64>,

    /// rocprofv3's consent to sampling, which --pc-sampling gives here.
    #[arg(long, hide = true, num_args = 0..=1, default_missing_value = "true")]
    #[arg(requires = "pc_sampling", value_parser = ["true", "True", "1", "on", "ON", "yes"])]
    pc_sampling_beta_enabled: Option<String>,
}

type NameList = Vec<String>;

impl Flags {
    /// A lone number could also be taken for one launch, as it is in a list and in rocprofv3.
    pub fn about_launches(&self) -> Option<String> {
        let ChoiceFlags { launches, warmup, .. } = &self.choice;
        let ([Item { range, is_number: true }], None) = (&launches[..], warmup) else {
            return None;
        };
        let (count, first) = (range.first, USUAL_WARMUP + 1);
        let launches = match USUAL_WARMUP.saturating_add(count) {
            last if last == first => format!("launch {first}"),
            last => format!("launches {first} to {last}"),
        };
        Some(format!(
            "--launches {count} records {launches} of each kernel, after a warm-up; for launch \
             {count} alone, write --launches {count}-{count}"
        ))
    }

    pub fn options(self) -> Result<Options, String> {
        let Self { choice, trace, others } = self;
        let mut counters = others.pmc.concat();
        counters.sort();
        counters.dedup();
        let sampling = others.pc_sampling.map(|method| {
            let unit = others.pc_sampling_unit.unwrap_or(match method {
                SamplingMethod::HostTrap => SamplingUnit::Time,
                SamplingMethod::Stochastic => SamplingUnit::Cycles,
            });
            let usual = if unit == SamplingUnit::Time { USUAL_MICROSECONDS } else { USUAL_CYCLES };
            Sampling { method, unit, interval: others.pc_sampling_interval.unwrap_or(usual) }
        });
        let is_implied =
            trace != TraceFlags::default() || counters.is_empty() && sampling.is_none();
        let is_traced = trace.trace.unwrap_or(is_implied);
        let launches = choice.launches(is_traced)?;
        // As in rocprofv3, an empty pattern excludes nothing.
        let exclude = choice.exclude_kernel.filter(|pattern| !pattern.as_str().is_empty());
        let options = Options {
            kernels: KernelFilter { include: choice.kernel, exclude },
            launches,
            gpus: choice.gpu_index,
            trace: is_traced.then(|| trace.options()),
            counters,
            sampling,
        };
        options.check().map(|()| options)
    }
}

impl ChoiceFlags {
    fn launches(&self, is_traced: bool) -> Result<Option<Vec<Launches>>, String> {
        let after = |warmup: u64, count: u64| {
            let (first, last) = (warmup.saturating_add(1), warmup.saturating_add(count));
            Some(vec![Launches { first, last }])
        };
        Ok(match (&self.launches[..], self.warmup) {
            ([], None) => self.kernel_iteration_range.clone(),
            ([], Some(warmup)) => after(warmup, if is_traced { 1 } else { u64::MAX }),
            ([Item { range, is_number: true }], warmup) => {
                after(warmup.unwrap_or(USUAL_WARMUP), range.first)
            }
            (items, None) => Some(items.iter().map(|item| item.range).collect()),
            _ => return Err("--warmup goes only with a number of --launches, not a list".into()),
        })
    }
}

/// One item of `--launches`. A number that stands alone is a count.
#[derive(Clone, Copy, Debug)]
struct Item {
    range: Launches,
    is_number: bool,
}

fn item(text: &str) -> Result<Item, &'static str> {
    Ok(Item { range: launches(text)?, is_number: text.parse::<u64>().is_ok() })
}

impl TraceFlags {
    fn options(self) -> TraceRequest {
        let activity = self.activity.into_iter().flat_map(|_| ACTIVITY_COUNTERS);
        let activity = activity.map(|name| SqCounter { name: name.into(), simd_mask: ALL_SIMDS });
        let sq_counters = Vec::from_iter(self.sq_counters.into_iter().flatten().chain(activity));
        let usual_period = if sq_counters.is_empty() { 0 } else { USUAL_SQ_PERIOD };
        let default = TraceRequest::default();
        TraceRequest {
            target_cu: self.target_cu,
            engine_mask: self.engine_mask.unwrap_or(default.engine_mask),
            simd: self.simd.unwrap_or(default.simd),
            buffer_size: self.buffer_size.unwrap_or(default.buffer_size),
            sq_counters,
            sq_period: self.sq_period.or(self.activity).unwrap_or(usual_period),
            sq_target_only: self.sq_target_only,
            serialize_all: self.serialize_all,
            occupancy_only: self.occupancy_only,
            // As in rocprofv3, 0 means a trace for each dispatch.
            consecutive: self.consecutive.filter(|&count| count > 0),
        }
    }
}

fn nibble(text: &str) -> Result<u8, &'static str> {
    integer(text).ok().filter(|&n| n <= 0xf).map(|n| n as u8).ok_or("it must be from 0 to 15")
}

fn size(text: &str) -> Result<u64, &'static str> {
    let text = text.to_ascii_lowercase();
    let scaled = [("k", 10), ("m", 20), ("g", 30)].into_iter().find_map(|(unit, shift)| {
        let (number, rest) = text.split_once(unit)?;
        matches!(rest, "" | "b" | "ib").then_some((number, shift))
    });
    let (number, shift) = scaled.unwrap_or((&text, 0));
    let bytes = integer(number).ok().and_then(|number| number.checked_mul(1 << shift));
    bytes.ok_or("it must be a whole number, such as 256M or 0x6000000")
}

/// One item of a list, which rocprofv3 puts in brackets.
fn launches(text: &str) -> Result<Launches, &'static str> {
    let text = text.trim_matches(['[', ']', ' ']);
    let (first, last) =
        if text == "all" { ("1", "") } else { text.split_once('-').unwrap_or((text, text)) };
    let last = if last.is_empty() { Some(u64::MAX) } else { last.trim().parse().ok() };
    let range =
        first.trim().parse().ok().zip(last).filter(|&(first, last)| (1..=last).contains(&first));
    range
        .map(|(first, last)| Launches { first, last })
        .ok_or("launches count from 1, as in 3, 5-7 or 10-")
}

/// Names apart by spaces or commas.
fn names(text: &str) -> Result<NameList, &'static str> {
    let names =
        Vec::from_iter(text.split([' ', ',']).filter(|name| !name.is_empty()).map(String::from));
    if names.is_empty() { Err("it names no counter") } else { Ok(names) }
}

fn sq_counters(text: &str) -> Result<SqCounterList, &'static str> {
    let counter = |item: String| {
        let (name, mask) = item.split_once(':').unwrap_or((&item, "f"));
        let mask = u8::from_str_radix(mask.trim_start_matches("0x"), 16).ok();
        let simd_mask = mask.filter(|mask| (1..=ALL_SIMDS).contains(mask));
        Ok(SqCounter {
            // rocprofv3 takes them in lower case too.
            name: if name.starts_with("sq_") { name.to_ascii_uppercase() } else { name.into() },
            simd_mask: simd_mask.ok_or("a SIMD mask is from 1 to f")?,
        })
    };
    names(text)?.into_iter().map(counter).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes() {
        for text in ["0x6000000", "100663296", "96M", "96MB", "96mib", "98304K"] {
            assert_eq!(size(text), Ok(96 << 20), "{text}");
        }
        for text in ["", "M", "1.5G", "-1", "1T", "96Mx", "99999999999999G"] {
            assert!(size(text).is_err(), "{text}");
        }
    }

    #[test]
    fn ranges_of_launches() {
        let range = |text| launches(text).ok().map(|range| (range.first, range.last));
        assert_eq!(
            ["[3", " 5-7]", "10-", "all"].map(range),
            [(3, 3), (5, 7), (10, !0), (1, !0)].map(Some)
        );
        assert_eq!(["0", "0-2", "7-5", "-3", "", "x"].map(range), [None; 6]);
    }
}
