//! How reports name an instruction.

use serde::{Deserialize, Serialize};

use crate::code::{InstructionId, Program};

/// An instruction.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Site {
    /// The id of its code object.
    pub code_object: u64,
    /// Its ELF address.
    pub address: u64,
    /// Its disassembly.
    pub text: String,
    /// Its innermost source line as `path:line`, if known.
    pub source: Option<String>,
}

impl Site {
    pub(crate) fn new(program: &Program, id: InstructionId) -> Self {
        let (pc, instruction) = (program.pc(id), &program[id]);
        Self {
            code_object: pc.code_object,
            address: pc.address,
            text: instruction.text().to_owned(),
            source: source_line(program, id),
        }
    }
}

/// The innermost frame that has a line.
pub(crate) fn source_line(program: &Program, id: InstructionId) -> Option<String> {
    program[id].source().iter().find(|frame| frame.line.is_some()).map(ToString::to_string)
}
