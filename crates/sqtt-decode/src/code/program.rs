//! The functions that a dispatch can reach, in one immutable table.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::num::NonZeroU32;
use std::ops::{Index, Range};

use super::{Function, Instruction};
use crate::diagnostic::Diagnostic;
use crate::isa::Class;
use crate::lean::Order;
use crate::target::Family;
use crate::units::Pc;

/// Names an instruction within one [`Program`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InstructionId(NonZeroU32);

impl InstructionId {
    #[doc(hidden)]
    #[inline]
    pub fn from_index(index: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(index as u32))
    }

    /// The instruction's position among the program's instructions, for tables of one entry each.
    #[inline]
    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }

    /// A position in a table whose entry 0 stands for "no instruction". It costs no branch.
    #[doc(hidden)]
    #[inline]
    pub fn slot(id: Option<Self>) -> usize {
        id.map_or(0, |id| id.0.get() as usize)
    }
}

/// One function of a [`Program`].
#[derive(Clone, Debug)]
pub struct ListedFunction {
    /// The function's symbol, or `None` for code that has none.
    pub symbol: Option<String>,
    /// The place of the function's first instruction.
    pub start: Pc,
    /// The indices of the function's instructions.
    pub instructions: Range<usize>,
}

impl ListedFunction {
    /// The function's instructions, by rising address.
    pub fn ids(&self) -> impl Iterator<Item = InstructionId> + use<> {
        self.instructions.clone().map(InstructionId::from_index)
    }
}

/// The instructions of the functions that a dispatch's waves can reach.
///
/// Index it with an [`InstructionId`]. The order of its instructions depends only on the capture.
#[derive(Clone, Debug)]
pub struct Program {
    family: Family,
    functions: Vec<ListedFunction>,
    instructions: Vec<Instruction>,
    by_pc: HashMap<Pc, InstructionId>,
    diagnostics: Vec<Diagnostic>,
}

impl Program {
    /// Every instruction, in the order of [`InstructionId::index`].
    #[inline]
    pub fn instructions(&self) -> &[Instruction] {
        &self.instructions
    }

    /// The instruction at `pc`.
    pub fn find(&self, pc: Pc) -> Option<InstructionId> {
        self.by_pc.get(&pc).copied()
    }

    /// Where an instruction is.
    pub fn pc(&self, id: InstructionId) -> Pc {
        Pc { address: self[id].address, ..self.function_of(id).start }
    }

    /// The symbol of the function that holds an instruction.
    pub fn symbol(&self, id: InstructionId) -> Option<&str> {
        self.function_of(id).symbol.as_deref()
    }
}

#[doc(hidden)]
impl Program {
    /// Loads the functions that hold `roots`, and then the functions that direct branches, calls
    /// and fall-through reach from there. Waves leave this set only by a jump that the trace
    /// reports.
    pub fn reachable_from(
        family: Family,
        roots: &[Pc],
        mut function_at: impl FnMut(Pc) -> Option<Function>,
    ) -> Self {
        let mut program = Self {
            family,
            functions: Vec::new(),
            instructions: Vec::new(),
            by_pc: HashMap::new(),
            diagnostics: Vec::new(),
        };
        for &root in roots {
            program.load(root, &mut function_at);
        }
        let mut unvisited = roots.to_vec();
        let mut seen: HashSet<Pc> = roots.iter().copied().collect();
        while let Some(pc) = unvisited.pop() {
            let Some(id) = program.load(pc, &mut function_at) else { continue };
            let Instruction { size, facts, .. } = &program[id];
            let offsets = [facts.target_offset, facts.falls_through.then_some(*size as i32)];
            let reached = offsets.into_iter().flatten().map(|offset| pc.offset_by(offset.into()));
            unvisited.extend(reached.filter(|&pc| seen.insert(pc)));
        }
        program
    }

    fn load(
        &mut self,
        pc: Pc,
        function_at: &mut impl FnMut(Pc) -> Option<Function>,
    ) -> Option<InstructionId> {
        if let Some(id) = self.find(pc) {
            return Some(id);
        }
        let function = function_at(pc)?;
        for diagnostic in function.diagnostics {
            if !self.diagnostics.contains(&diagnostic) {
                self.diagnostics.push(diagnostic);
            }
        }
        let first = self.instructions.len();
        for instruction in function.instructions {
            // Symbols may overlap, and an address is listed once.
            let place = Pc { address: instruction.address, ..pc };
            self.by_pc.entry(place).or_insert_with(|| {
                self.instructions.push(instruction);
                InstructionId::from_index(self.instructions.len() - 1)
            });
        }
        let start = Pc { address: self.instructions.get(first)?.address, ..pc };
        let instructions = first..self.instructions.len();
        self.functions.push(ListedFunction { symbol: function.symbol, start, instructions });
        self.find(pc)
    }

    /// Lists instructions that are known only from samples. They have gaps between them, so no
    /// address leads to them, and no wave is matched to them.
    pub fn append_unreachable(
        &mut self,
        code_object: u64,
        Function { symbol, instructions, .. }: Function,
    ) -> impl Iterator<Item = InstructionId> + use<> {
        let start = Pc { code_object, address: instructions.first().map_or(0, |i| i.address) };
        let first = self.instructions.len();
        self.instructions.extend(instructions);
        let function =
            ListedFunction { symbol, start, instructions: first..self.instructions.len() };
        let ids = function.ids();
        self.functions.push(function);
        ids
    }

    #[inline]
    pub fn family(&self) -> Family {
        self.family
    }

    pub fn functions(&self) -> &[ListedFunction] {
        &self.functions
    }

    pub fn function_of(&self, id: InstructionId) -> &ListedFunction {
        &self.functions[self.functions.partition_point(|f| f.instructions.end <= id.index())]
    }

    pub fn ids(&self) -> impl Iterator<Item = InstructionId> + use<> {
        (0..self.instructions.len()).map(InstructionId::from_index)
    }

    /// The instruction that follows in memory.
    pub fn successor(&self, id: InstructionId) -> Option<InstructionId> {
        self.find(self.pc(id).offset_by(self[id].size.into()))
    }

    /// Where a direct branch or call goes.
    pub fn target(&self, id: InstructionId) -> Option<InstructionId> {
        self.find(self.pc(id).offset_by(self[id].facts.target_offset?.into()))
    }

    /// By index, the first instruction from there on that leaves a record. That is where a wave is
    /// seen when it arrives.
    pub fn next_recorded(&self) -> Vec<Option<InstructionId>> {
        let mut recorded = vec![None; self.instructions.len()];
        let mut last_first: Vec<_> = self.ids().collect();
        last_first.order_by_cached_key(|&id| Reverse(self.pc(id)));
        for id in last_first {
            recorded[id.index()] = match self[id].facts.class {
                Class::Silent => self.successor(id).and_then(|next| recorded[next.index()]),
                _ => Some(id),
            };
        }
        recorded
    }

    pub fn report(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.push(diagnostic);
    }

    /// What could not be read while decoding the functions, or did not fit them.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }
}

impl Index<InstructionId> for Program {
    type Output = Instruction;

    #[inline]
    fn index(&self, id: InstructionId) -> &Instruction {
        &self.instructions[id.index()]
    }
}
