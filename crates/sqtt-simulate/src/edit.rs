//! The changes that the model can be asked about, and their spelling on the command line.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use sqtt_decode::code::{Instruction, InstructionId, Program};

use crate::code::Pipe;
use crate::error::{Refused, refuse};

/// One change to a kernel, to its launch or to the GPU. Addresses are those of the code object.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Edit {
    /// Runs other code. The addresses of all other edits are then those of the new code.
    With {
        /// The file that the code is from, for messages.
        name: String,
        /// The code.
        code: NewCode,
    },
    /// Settles a conditional branch.
    Taken {
        /// The branch.
        address: u64,
        /// The waves of each workgroup that always take the branch. The others never do.
        waves: Waves,
    },
    /// Settles how often a loop runs each time that it is entered.
    Iterations {
        /// Any instruction of the loop.
        address: u64,
        /// How often.
        count: u32,
    },
    /// Leaves instructions out.
    Remove(Addresses),
    /// Changes the counts of a wait.
    Wait {
        /// The wait.
        address: u64,
        /// Such as `vmcnt(6)`. A counter that is not named keeps its count.
        counts: String,
    },
    /// Puts another instruction in an instruction's place.
    Replace {
        /// The instruction to replace.
        address: u64,
        /// The new instruction's assembly.
        text: String,
    },
    /// Moves instructions within their loop. They keep their order.
    Move {
        /// The instructions.
        addresses: Addresses,
        /// The instruction that they are to follow.
        after: u64,
    },
    /// Issues loads some iterations sooner.
    Earlier {
        /// The loads. Other instructions in a range stay where they are.
        addresses: Addresses,
        /// By how many iterations.
        iterations: u32,
    },
    /// Multiplies the cycles that instructions take, but not the bytes that they move.
    Cost {
        /// The instructions.
        addresses: Addresses,
        /// 0.5 halves the cycles.
        factor: f64,
    },
    /// Multiplies a latency or a throughput of the GPU.
    Scale {
        /// Which.
        resource: Resource,
        /// By how much.
        factor: f64,
    },
    /// Lets every second wave of a SIMD run half an iteration behind, so that they take turns.
    Stagger,
    /// Lets a CU, or a WGP, hold this many workgroups at once.
    WorkgroupsPerCu(u32),
    /// Launches this many workgroups on the traced shader engines, each with the same work.
    Grid(u32),
    /// Spreads the same work evenly over the CUs.
    NoTail,
}

/// The code of [`Edit::With`].
#[derive(Clone, Debug)]
pub enum NewCode {
    /// The assembly text of a whole kernel.
    Assembly(String),
    /// The instructions of a kernel, from its entry on.
    Instructions(Vec<Instruction>),
}

impl Edit {
    /// The arguments of `sqtt whatif` that make this edit, not quoted for a shell.
    pub fn arguments(&self) -> Vec<String> {
        let (option, value) = match self {
            Self::With { name, .. } => ("--with", name.clone()),
            Self::Taken { address, waves } => ("--taken", format!("{address:#x}={waves}")),
            Self::Iterations { address, count } => {
                ("--iterations", format!("{address:#x}={count}"))
            }
            Self::Remove(addresses) => ("--remove", addresses.to_string()),
            Self::Wait { address, counts } => ("--wait", format!("{address:#x}={counts}")),
            Self::Replace { address, text } => ("--replace", format!("{address:#x}={text}")),
            Self::Move { addresses, after } => {
                let (addresses, after) = (addresses.to_string(), format!("{after:#x}"));
                return vec!["--move".into(), addresses, "--after".into(), after];
            }
            Self::Earlier { addresses, iterations } => {
                ("--earlier", format!("{addresses}={iterations}"))
            }
            Self::Cost { addresses, factor } => ("--cost", format!("{addresses}={factor}")),
            Self::Scale { resource, factor } => ("--scale", format!("{resource}={factor}")),
            Self::Stagger => return vec!["--stagger".into()],
            Self::WorkgroupsPerCu(count) => ("--workgroups-per-cu", count.to_string()),
            Self::Grid(count) => ("--grid", count.to_string()),
            Self::NoTail => return vec!["--no-tail".into()],
        };
        vec![option.into(), value]
    }

    /// Whether the edit concerns the waves, and not only the launch.
    pub(crate) fn changes_waves(&self) -> bool {
        !matches!(self, Self::WorkgroupsPerCu(_) | Self::Grid(_) | Self::NoTail)
    }

    /// Whether the waves' paths must be found anew.
    pub(crate) fn changes_the_way(&self) -> bool {
        matches!(self, Self::With { .. } | Self::Taken { .. } | Self::Iterations { .. })
    }

    /// Whether the edit leaves the order of things, and makes nothing take longer. For a wait and
    /// for other code, that depends on the traced code too.
    pub(crate) fn may_only_save_time(&self) -> bool {
        match *self {
            Self::Remove(_) | Self::NoTail | Self::Wait { .. } | Self::With { .. } => true,
            Self::Cost { factor, .. } => factor <= 1.0,
            Self::Scale { resource, factor } => (factor < 1.0) == resource.is_latency(),
            _ => false,
        }
    }
}

/// A latency or a throughput of the GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Resource {
    /// The time of a vector memory operation with nothing else in flight.
    Latency,
    /// The throughput of vector memory. Doubling it is like moving half the bytes.
    Bandwidth,
    /// The time until LDS answers.
    LdsLatency,
    /// The time until scalar memory answers.
    ScalarLatency,
    /// The speed of matrix instructions.
    Matrix,
    /// The speed of other vector ALU instructions.
    Valu,
    /// The speed of scalar instructions.
    Scalar,
    /// The speed at which LDS instructions are issued.
    Lds,
    /// The speed at which vector memory instructions are issued.
    Vmem,
}

impl Resource {
    const NAMES: [(Self, &str); 9] = [
        (Self::Latency, "latency"),
        (Self::Bandwidth, "bandwidth"),
        (Self::LdsLatency, "lds-latency"),
        (Self::ScalarLatency, "scalar-latency"),
        (Self::Matrix, "matrix"),
        (Self::Valu, "valu"),
        (Self::Scalar, "scalar"),
        (Self::Lds, "lds"),
        (Self::Vmem, "vmem"),
    ];

    /// Every resource.
    pub fn all() -> impl Iterator<Item = Self> {
        Self::NAMES.into_iter().map(|(resource, _)| resource)
    }

    /// The pipe whose speed it is.
    pub(crate) fn pipe(self) -> Option<Pipe> {
        match self {
            Self::Matrix => Some(Pipe::Matrix),
            Self::Valu => Some(Pipe::Valu),
            Self::Scalar => Some(Pipe::Scalar),
            Self::Lds => Some(Pipe::Lds),
            Self::Vmem => Some(Pipe::Vmem),
            _ => None,
        }
    }

    /// Whether less of it is better.
    pub fn is_latency(self) -> bool {
        matches!(self, Self::Latency | Self::LdsLatency | Self::ScalarLatency)
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::NAMES[*self as usize].1)
    }
}

impl FromStr for Resource {
    type Err = Refused;

    fn from_str(name: &str) -> Result<Self, Refused> {
        match Self::NAMES.iter().find(|(_, own)| own.eq_ignore_ascii_case(name.trim())) {
            Some(&(resource, _)) => Ok(resource),
            None => refuse!("`{name}` is none of {}", Self::NAMES.map(|(_, name)| name).join(", ")),
        }
    }
}

/// A set of addresses. It parses from and prints as `0x10,0x20-0x40`, both ends included.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Addresses(pub(crate) Vec<RangeInclusive<u64>>);

impl Addresses {
    /// The addresses from `first` to `last`.
    pub fn range(first: u64, last: u64) -> Self {
        Self(vec![first..=last])
    }

    /// The addresses of some instructions. Neighbours are joined into ranges.
    pub fn of(program: &Program, ids: impl IntoIterator<Item = InstructionId>) -> Self {
        let mut ids: Vec<InstructionId> = ids.into_iter().collect();
        ids.sort_unstable();
        ids.dedup();
        let runs = ids.chunk_by(|&a, &b| program.successor(a) == Some(b));
        Self(
            runs.map(|run| program[run[0]].address()..=program[run[run.len() - 1]].address())
                .collect(),
        )
    }
}

impl FromIterator<u64> for Addresses {
    fn from_iter<I: IntoIterator<Item = u64>>(addresses: I) -> Self {
        Self(addresses.into_iter().map(|address| address..=address).collect())
    }
}

impl fmt::Display for Addresses {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&spell_ranges(&self.0, |address| format!("{address:#x}")))
    }
}

impl FromStr for Addresses {
    type Err = Refused;

    fn from_str(text: &str) -> Result<Self, Refused> {
        match parse_ranges(text) {
            Some(ranges) => Ok(Self(ranges)),
            None => refuse!("`{text}` is not an address or a rising range, such as 0x2230-0x2260"),
        }
    }
}

/// Some waves of a workgroup, numbered from 0 in the order of their launch.
///
/// It parses from and prints as `all`, `none` or `0-3,6`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Waves(pub(crate) Vec<RangeInclusive<u64>>);

impl Waves {
    const ALL: RangeInclusive<u64> = 0..=u64::MAX;

    pub(crate) fn contains(&self, wave: usize) -> bool {
        self.0.iter().any(|range| range.contains(&(wave as u64)))
    }
}

impl fmt::Display for Waves {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0[..] {
            [] => f.write_str("none"),
            [range] if *range == Self::ALL => f.write_str("all"),
            ranges => f.write_str(&spell_ranges(ranges, |wave| wave.to_string())),
        }
    }
}

impl FromStr for Waves {
    type Err = Refused;

    fn from_str(text: &str) -> Result<Self, Refused> {
        match (text.trim(), parse_ranges(text)) {
            ("all", _) => Ok(Self(vec![Self::ALL])),
            ("none", _) => Ok(Self(Vec::new())),
            (_, Some(ranges)) => Ok(Self(ranges)),
            _ => refuse!("`{text}` is not `all`, `none` or waves of a workgroup, such as 0-3,6"),
        }
    }
}

fn spell_ranges(ranges: &[RangeInclusive<u64>], spell: impl Fn(u64) -> String) -> String {
    let spelled = ranges.iter().map(|range| match (*range.start(), *range.end()) {
        (first, last) if first == last => spell(first),
        (first, last) => format!("{}-{}", spell(first), spell(last)),
    });
    spelled.collect::<Vec<_>>().join(",")
}

fn parse_ranges(text: &str) -> Option<Vec<RangeInclusive<u64>>> {
    let range = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        Some(parse_number(first)?..=parse_number(last)?).filter(|range| !range.is_empty())
    };
    text.split(',').map(range).collect()
}

/// Reads a number, in hexadecimal after `0x`.
pub fn parse_number(text: &str) -> Option<u64> {
    match text.trim().to_ascii_lowercase() {
        text if text.starts_with("0x") => u64::from_str_radix(&text[2..], 16).ok(),
        text => text.parse().ok(),
    }
}
