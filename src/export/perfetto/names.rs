//! What slices are called. A sequence spells each name once, and then gives its number.

use std::io;

use super::fields::Fields;
use super::proto::{
    DebugAnnotation, InternedData, InternedName, SourceLocation, TYPE_SLICE_BEGIN, TrackEvent,
};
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
    /// For each category that is interned, its number and the name of a slice without code.
    categories: [Option<(Fields, Name)>; Category::ALL.len()],
    /// For each instruction that is interned, its position in `names`.
    instructions: Vec<Option<u32>>,
    names: Vec<Name>,
}

/// What the beginning of a slice has before its track, apart from its category, and after it.
pub(super) type Name = [Fields; 2];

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
        let instructions = vec![None; program.instructions().len()];
        Ok(Self { program, categories: Default::default(), instructions, names: Vec::new() })
    }

    /// What the beginning of a stall has before its track.
    pub fn stall() -> Fields {
        Fields::of(TrackEvent { category_iids: STALL, ..beginning(STALL) })
    }

    /// Its category and its name. An instruction that was not matched to code goes by its category.
    #[inline]
    pub fn slice(
        &mut self,
        &Execution { category, instruction, .. }: &Execution,
        out: &mut Sequence,
    ) -> io::Result<(&Fields, &Name)> {
        let (number, plain) = match &mut self.categories[category as usize] {
            Some(known) => known,
            unknown => unknown.insert(intern_category(category, out)?),
        };
        let Some(id) = instruction else { return Ok((&*number, &*plain)) };
        let position = match &mut self.instructions[id.index()] {
            Some(known) => *known,
            unknown => {
                self.names.push(intern_instruction(self.program, id, out)?);
                *unknown.insert(self.names.len() as u32 - 1)
            }
        };
        Ok((&*number, &self.names[position as usize]))
    }
}

fn beginning(name_iid: u64) -> TrackEvent {
    TrackEvent { r#type: TYPE_SLICE_BEGIN, name_iid, ..TrackEvent::default() }
}

#[cold]
fn intern_category(category: Category, out: &mut Sequence) -> io::Result<(Fields, Name)> {
    let iid = FIRST_CATEGORY + category as u64;
    out.intern(name_and_category(iid, category.name()))?;
    let number = Fields::of(TrackEvent { category_iids: iid, ..TrackEvent::default() });
    Ok((number, [beginning(iid), TrackEvent::default()].map(Fields::of)))
}

#[cold]
fn intern_instruction(
    program: &Program,
    id: InstructionId,
    out: &mut Sequence,
) -> io::Result<Name> {
    let (iid, instruction) = (FIRST_INSTRUCTION + id.index() as u64, &program[id]);
    let source_locations = instruction.source().first().map(|frame| SourceLocation {
        iid,
        file_name: frame.path.to_string(),
        function_name: frame.function.as_deref().unwrap_or_default().into(),
        line_number: frame.line.unwrap_or(0),
    });
    let source_location_iid = if source_locations.is_some() { iid } else { 0 };
    let event_names = named(iid, instruction.text());
    out.intern(InternedData { event_names, source_locations, ..InternedData::default() })?;
    let address = DebugAnnotation {
        name_iid: ADDRESS,
        pointer_value: Some(instruction.address()),
        ..DebugAnnotation::default()
    };
    let before = TrackEvent { debug_annotations: vec![address], ..beginning(iid) };
    Ok([before, TrackEvent { source_location_iid, ..TrackEvent::default() }].map(Fields::of))
}
