//! What slices are called. A sequence spells each name once, and then gives its number.

use std::io;

use super::proto::{DebugAnnotation, InternedData, InternedName, SourceLocation, TrackEvent};
use super::sequence::Sequence;
use crate::code::{InstructionId, Program};
use crate::model::Execution;
use crate::units::Category;

/// Names and categories are numbered alike: this, the categories, and then the instructions.
const STALL: u64 = 1;
const FIRST_CATEGORY: u64 = 2;
const FIRST_INSTRUCTION: u64 = FIRST_CATEGORY + u32::BITS as u64;

/// The name of the argument that holds an instruction's address.
const ADDRESS: u64 = 1;

pub(super) struct Names<'a> {
    program: &'a Program,
    /// The names that are interned: a bit for each category, and a flag for each instruction.
    categories: u32,
    instructions: Vec<bool>,
}

fn named(iid: u64, name: &str) -> Option<InternedName> {
    Some(InternedName { iid, name: name.into() })
}

fn name_and_category(iid: u64, name: &str) -> InternedData {
    let (event_names, event_categories) = (named(iid, name), named(iid, name));
    InternedData { event_names, event_categories, ..InternedData::default() }
}

impl<'a> Names<'a> {
    pub fn new(program: &'a Program, sequence: &mut Sequence) -> io::Result<Self> {
        let debug_annotation_names = named(ADDRESS, "address");
        let stall = name_and_category(STALL, "stall");
        sequence.intern(InternedData { debug_annotation_names, ..stall })?;
        Ok(Self { program, categories: 0, instructions: vec![false; program.instructions().len()] })
    }

    pub fn stall() -> TrackEvent {
        TrackEvent { name_iid: STALL, category_iids: STALL, ..TrackEvent::default() }
    }

    /// An instruction that was not matched to code goes by its category.
    pub fn slice(&mut self, execution: &Execution, out: &mut Sequence) -> io::Result<TrackEvent> {
        let category = self.category(execution.category, out)?;
        let mut slice =
            TrackEvent { name_iid: category, category_iids: category, ..TrackEvent::default() };
        if let Some(id) = execution.instruction {
            let instruction = &self.program[id];
            slice.name_iid = self.instruction(id, out)?;
            slice.debug_annotations = vec![DebugAnnotation {
                name_iid: ADDRESS,
                pointer_value: Some(instruction.address()),
                ..DebugAnnotation::default()
            }];
            if !instruction.source().is_empty() {
                slice.source_location_iid = slice.name_iid;
            }
        }
        Ok(slice)
    }

    fn category(&mut self, category: Category, out: &mut Sequence) -> io::Result<u64> {
        let (iid, bit) = (FIRST_CATEGORY + category as u64, 1 << category as u32);
        if self.categories & bit == 0 {
            self.categories |= bit;
            out.intern(name_and_category(iid, category.name()))?;
        }
        Ok(iid)
    }

    fn instruction(&mut self, id: InstructionId, out: &mut Sequence) -> io::Result<u64> {
        let iid = FIRST_INSTRUCTION + id.index() as u64;
        if !std::mem::replace(&mut self.instructions[id.index()], true) {
            let instruction = &self.program[id];
            let source_locations = instruction.source().first().map(|frame| SourceLocation {
                iid,
                file_name: frame.path.to_string(),
                function_name: frame.function.as_deref().unwrap_or_default().into(),
                line_number: frame.line.unwrap_or(0),
            });
            let event_names = named(iid, instruction.text());
            out.intern(InternedData { event_names, source_locations, ..InternedData::default() })?;
        }
        Ok(iid)
    }
}
