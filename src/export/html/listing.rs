//! Puts what the analyses found beside the instructions that it concerns.

use std::collections::{BTreeMap, BTreeSet};

use super::cards::caption;
use super::content::{Function, Line, LineCost, Listing, Loop, Row, WaitArrow};
use super::dispatch::Findings;
use crate::analysis::hotspots::ranking::{Figures, Hotspot};
use crate::analysis::loops::LoopRow;
use crate::analysis::site::Site;
use crate::analysis::waits::WaitRow;
use crate::code::{InstructionId, Program, SourceFrame, readable};
use crate::units::Pc;

/// The paths of the source lines of the instructions that ran.
pub(super) fn source_paths<'p>(program: &'p Program, findings: &Findings) -> BTreeSet<&'p str> {
    let ran = findings.instructions.iter().filter_map(|spot| find(program, &spot.costliest));
    let frames = ran.flat_map(|id| program[id].source()).filter(|frame| frame.line.is_some());
    frames.map(|frame| &*frame.path).collect()
}

fn find(program: &Program, &Site { code_object, address, .. }: &Site) -> Option<InstructionId> {
    program.find(Pc { code_object, address })
}

fn arrows(program: &Program, wait: &WaitRow) -> impl Iterator<Item = WaitArrow> {
    wait.blocks_on.iter().filter_map(|load| {
        Some(WaitArrow {
            wait: find(program, &wait.site)?.index(),
            load: find(program, &load.site)?.index(),
            cycles: load.charged_cycles,
            lead: load.cycles_earlier,
        })
    })
}

/// `files` are the positions of [`source_paths`], and `classes` colour each instruction.
pub(super) fn listing(
    program: &Program,
    findings: &Findings,
    files: &BTreeMap<&str, usize>,
    classes: impl Iterator<Item = [u8; 2]>,
) -> Listing {
    let line =
        |frame: &SourceFrame| -> Option<Line> { files.get(&*frame.path).copied().zip(frame.line) };
    let mut rows: Vec<Row> = (program.instructions().iter().zip(classes))
        .map(|(instruction, classes)| Row {
            address: format!("{:#x}", instruction.address()),
            text: instruction.text().into(),
            source: instruction.source().iter().filter_map(line).collect(),
            figures: Figures::default(),
            classes,
        })
        .collect();
    for spot in &findings.instructions {
        if let Some(id) = find(program, &spot.costliest) {
            rows[id.index()].figures = spot.figures;
        }
    }

    let functions = program.functions().iter().map(|function| Function {
        name: match function.symbol.as_deref() {
            Some(symbol) => readable(symbol),
            None => format!("code object {}", function.start.code_object),
        },
        code_object: function.start.code_object.to_string(),
        first: function.instructions.start,
    });
    let place_loop = |LoopRow { profile, .. }: &LoopRow| {
        let row = |address| Some(program.find(Pc { address, ..profile.pc() })?.index());
        let (low, high) = (row(profile.addresses[0])?, row(profile.addresses[1])?);
        let (first, last) = (low.min(high), low.max(high));
        Some(Loop { header: row(profile.header)?, first, last, caption: caption(profile) })
    };
    let line_cost = |spot: &Hotspot| {
        let mut frames = program[find(program, &spot.costliest)?].source().iter();
        let frame = frames.find(|frame| spot.name == Some(frame.to_string()))?;
        Some(LineCost { line: line(frame)?, cycles: spot.figures.total, inclusive: spot.inclusive })
    };
    Listing {
        functions: functions.collect(),
        rows,
        total: findings.total,
        loops: findings.loops.iter().filter_map(place_loop).collect(),
        arrows: findings.waits.iter().flat_map(|wait| arrows(program, wait)).collect(),
        lines: findings.lines.iter().filter_map(line_cost).collect(),
    }
}
