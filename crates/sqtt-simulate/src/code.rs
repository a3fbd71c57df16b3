//! A kernel's instructions as the simulator sees them.

use sqtt_decode::activity::{Activity, Memory};
use sqtt_decode::code::{Function, Instruction, InstructionId, Program, Source};
use sqtt_decode::control_flow::ControlFlow;
use sqtt_decode::cycle_classes::CycleClass;
use sqtt_decode::isa::{Access, Class, Facts, Feed, Operation, Role, opcode_of};
use sqtt_decode::lean::Order;
use sqtt_decode::matrix::nominal_cycles;
use sqtt_decode::units::Pc;

use crate::hardware::Hardware;
use crate::listing::{Line, Listing, Place};

/// What issues an instruction. The first four belong to a SIMD, and the others to a CU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pipe {
    Matrix,
    Valu,
    Scalar,
    Branch,
    Lds,
    Vmem,
}

impl Pipe {
    pub const COUNT: usize = 6;

    pub fn is_shared_by_simds(self) -> bool {
        matches!(self, Self::Lds | Self::Vmem)
    }

    /// The classes of the stall and of the issue.
    pub fn classes(self) -> [CycleClass; 2] {
        use CycleClass::*;
        match self {
            Self::Matrix => [StallMatrix, IssueMatrix],
            Self::Valu => [StallValu, IssueValu],
            Self::Scalar | Self::Branch => [StallScalar, IssueScalar],
            Self::Lds => [StallLds, IssueLds],
            Self::Vmem => [StallVmem, IssueVmem],
        }
    }
}

/// What an instruction does in the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Compute(Pipe),
    /// Raises a wait counter until the memory has answered.
    Access(Pipe, Memory),
    /// With the class of its cycles when it retires no vector or scalar operation.
    Wait(CycleClass),
    Barrier,
    BarrierSignal,
    BarrierWait,
    Priority(u8),
    Nop,
    /// Leaves no record, so its cycles are part of its neighbours'.
    Silent,
    End,
}

impl Kind {
    pub fn pipe(self) -> Option<Pipe> {
        match self {
            Self::Compute(pipe) | Self::Access(pipe, _) => Some(pipe),
            _ => None,
        }
    }

    pub fn is_barrier(self) -> bool {
        matches!(self, Self::Barrier | Self::BarrierSignal | Self::BarrierWait)
    }
}

/// One instruction of a kernel.
#[derive(Clone, Debug)]
pub(crate) struct Site {
    pub text: String,
    pub place: Place,
    pub facts: Facts,
    pub kind: Kind,
    /// The site that a direct branch goes to.
    pub target: Option<usize>,
    /// What a memory operation moves if all lanes are active.
    pub bytes: f32,
    /// The cycles for which the target's tables say that the instruction occupies its pipe.
    pub nominal_cycles: Option<f32>,
    pub innermost_loop: Option<usize>,
}

impl Site {
    pub fn new(line: Line, hardware: &Hardware) -> Self {
        let Line { text, place, facts, target } = line;
        let instruction =
            Instruction { address: 0, size: 4, facts, text, source: Source::default() };
        let kind = kind_of(&instruction);
        let bytes = (Access::from_text(instruction.text()).map_or(4, |access| access.bytes)
            * hardware.wave_size) as f32;
        let (bytes, nominal_cycles) = match kind.pipe() {
            Some(Pipe::Vmem) => (bytes, Some(bytes / hardware.vector_bytes_per_cycle)),
            Some(Pipe::Lds) => (bytes, Some(bytes / hardware.lds_bytes_per_cycle)),
            Some(Pipe::Matrix) => {
                (0.0, nominal_cycles(hardware.family, hardware.gpu, &instruction).map(f32::from))
            }
            _ => (0.0, None),
        };
        let Instruction { facts, text, .. } = instruction;
        Self { text, place, facts, kind, target, bytes, nominal_cycles, innermost_loop: None }
    }

    /// The mnemonic without its encoding.
    pub fn opcode(&self) -> &str {
        opcode_of(&self.text)
    }

    pub fn is_conditional_branch(&self) -> bool {
        self.facts.class == Class::Branch && self.facts.falls_through
    }

    /// Whether it is a memory instruction that does this.
    pub fn does(&self, operation: Operation) -> bool {
        Access::from_text(&self.text).is_some_and(|access| access.operation == operation)
    }

    /// Whether it decides which instruction comes next.
    pub fn steers(&self) -> bool {
        matches!(self.facts.class, Class::Branch | Class::Transfer) || self.kind == Kind::End
    }

    /// The queue within which a memory operation completes in order.
    pub fn feed(&self) -> Option<Feed> {
        self.facts.feeds.last().copied()
    }

    /// The text and the place, for messages.
    pub fn name(&self) -> String {
        match self.text.char_indices().nth(60) {
            Some((end, _)) => format!("`{}…` at {}", &self.text[..end], self.place),
            None => format!("`{}` at {}", self.text, self.place),
        }
    }
}

fn kind_of(instruction: &Instruction) -> Kind {
    let (facts, mnemonic) = (&instruction.facts, instruction.mnemonic());
    let on = |pipe| match Memory::accessed_by(instruction) {
        memory if memory != Memory::Other && !facts.feeds.is_empty() => Kind::Access(pipe, memory),
        _ => Kind::Compute(pipe),
    };
    match Activity::of(instruction) {
        _ if facts.class == Class::Silent => Kind::Silent,
        Activity::Matrix => Kind::Compute(Pipe::Matrix),
        Activity::Valu => Kind::Compute(Pipe::Valu),
        Activity::Scalar if facts.class == Class::Branch => Kind::Compute(Pipe::Branch),
        Activity::Scalar => on(Pipe::Scalar),
        Activity::Vmem => on(Pipe::Vmem),
        Activity::Lds => on(Pipe::Lds),
        Activity::Wait => {
            let counted = facts.waits.iter().map(|wait| Memory::counted_by(wait.counter));
            Kind::Wait(wait_class(counted.filter(|&memory| memory != Memory::Other).max()))
        }
        Activity::Barrier if facts.role == Role::BarrierSignal => Kind::BarrierSignal,
        Activity::Barrier if facts.role == Role::BarrierWait => Kind::BarrierWait,
        Activity::Barrier if mnemonic == "s_barrier" => Kind::Barrier,
        Activity::Exit => Kind::End,
        _ if mnemonic == "s_setprio" => {
            let digit = instruction.text().chars().next_back().and_then(|last| last.to_digit(4));
            Kind::Priority(digit.unwrap_or(0) as u8)
        }
        Activity::Barrier | Activity::Nop => Kind::Nop,
    }
}

pub(crate) fn wait_class(memory: Option<Memory>) -> CycleClass {
    match memory {
        Some(Memory::Vector) => CycleClass::WaitVmem,
        Some(Memory::Scalar) => CycleClass::WaitSmem,
        Some(Memory::Lds) => CycleClass::WaitLds,
        _ => CycleClass::WaitOther,
    }
}

/// A loop of a kernel.
#[derive(Clone, Debug)]
pub(crate) struct Loop {
    /// The first site that leaves a record in each iteration.
    pub header: usize,
    pub parent: Option<usize>,
}

/// The sites and the loops of a kernel.
#[derive(Clone, Debug)]
pub(crate) struct Code {
    pub sites: Vec<Site>,
    /// By rising header.
    pub loops: Vec<Loop>,
}

impl Code {
    pub fn new(listing: &Listing, hardware: &Hardware) -> Self {
        let mut sites: Vec<Site> =
            listing.lines.iter().map(|line| Site::new(line.clone(), hardware)).collect();
        let flow = ControlFlow::new(&control_flow_program(listing, hardware));
        let mut order: Vec<usize> = (0..flow.loops.len()).collect();
        order.order_by_key(|&number| flow.loops[number].header);
        let mut renumbered = vec![0; order.len()];
        order.iter().enumerate().for_each(|(new, &old)| renumbered[old] = new);
        for (index, site) in sites.iter_mut().enumerate() {
            let innermost = flow.innermost(InstructionId::from_index(index));
            site.innermost_loop = innermost.map(|number| renumbered[number]);
        }
        let loops = order.iter().map(|&number| {
            let first = flow.loops[number].header.index();
            let header = (first..sites.len()).find(|&site| sites[site].kind != Kind::Silent);
            let parent = flow.loops[number].parent.map(|parent| renumbered[parent]);
            Loop { header: header.unwrap_or(first), parent }
        });
        let loops = loops.collect();
        Self { sites, loops }
    }

    /// The loops around a site, from the innermost outwards.
    pub fn loops_around(&self, site: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.sites[site].innermost_loop, |&number| self.loops[number].parent)
    }

    pub fn is_in_loop(&self, site: usize, number: usize) -> bool {
        self.loops_around(site).any(|around| around == number)
    }
}

/// The listing as a program whose instructions are all 4 bytes long, since text gives no sizes.
fn control_flow_program(listing: &Listing, hardware: &Hardware) -> Program {
    let source = Source::default();
    let instruction = |(index, line): (usize, &Line)| {
        let target_offset = line.target.map(|target| 4 * (target as i32 - index as i32));
        let Facts { class, role, falls_through, .. } = line.facts;
        let facts = Facts { class, role, falls_through, target_offset, ..Facts::UNDECODABLE };
        Instruction {
            address: 4 * index as u64,
            size: 4,
            facts,
            text: String::new(),
            source: source.clone(),
        }
    };
    let instructions = listing.lines.iter().enumerate().map(instruction).collect();
    let mut function = Some(Function { instructions, ..Function::default() });
    Program::reachable_from(hardware.family, &[Pc::default()], |_| function.take())
}
