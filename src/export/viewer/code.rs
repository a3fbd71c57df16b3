//! `code.json` and the statistics CSV: the listing, with what each instruction cost.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io::{self, Write};

use serde::Serialize;

use super::VERSION;
use crate::analysis::{Cost, Costs};
use crate::code::{InstructionId, ListedFunction, Program, demangle, funcmap_rows};
use crate::error::Result;
use crate::export::destination::Staged;
use crate::export::json_text::Snippet;
use crate::pipeline::Trace;
use crate::units::Pc;

/// The line number of each instruction, as text.
///
/// Lines are the rows of `code.json`: a header for each function of the program, and then its
/// instructions. Line 0 is thus never an instruction, and stands for an unknown one.
pub(super) struct Lines(Vec<Snippet>);

impl Lines {
    pub fn new(program: &Program) -> Self {
        let functions = program.functions().iter().enumerate();
        let lines =
            functions.flat_map(|(earlier, f)| f.instructions.clone().map(move |i| i + earlier + 1));
        Self(std::iter::once(0).chain(lines).map(|line| Snippet::new(&line.to_string())).collect())
    }

    #[inline(always)]
    pub fn text(&self, id: Option<InstructionId>) -> &Snippet {
        &self.0[InstructionId::slot(id)]
    }
}

struct Row<'a> {
    text: Cow<'a, str>,
    source: String,
    pc: Pc,
    cost: Cost,
}

type CodeColumns<'a> = (&'a str, u8, usize, &'a str, u64, u64, u64, u64, u64, u64);
type FuncmapColumns<'a> = (u64, u32, char, &'a str, &'a str, u64);

#[derive(Serialize)]
struct CodeJson<'a> {
    code: Vec<CodeColumns<'a>>,
    header: &'static str,
    sqtt_funcmap: Vec<FuncmapColumns<'a>>,
    version: &'static str,
}

pub(super) fn write(trace: &Trace<'_>, costs: &Costs, staged: &Staged) -> Result<()> {
    let program = trace.program();
    // Lines were fixed before it was known what ran. Functions at the end can still be left out.
    let ran = |function: &ListedFunction| function.ids().any(|id| costs[id].hits > 0);
    let listed = program.functions().iter().rposition(ran).map_or(0, |last| last + 1);
    let functions = &program.functions()[..listed];
    let mut rows: Vec<Row<'_>> =
        functions.iter().flat_map(|f| rows_of(f, program, costs)).collect();

    let code = rows.iter().enumerate().map(|(line, Row { text, source, pc, cost })| {
        let Cost { hits, latency, stall, idle } = *cost;
        (&**text, 0, line, &**source, pc.code_object, pc.address, hits, latency, stall, idle)
    });
    let file = CodeJson {
        code: code.collect(),
        header: "ISA, _, LineNumber, Source, Codeobj, Vaddr, Hit, Latency, Stall, Idle",
        sqtt_funcmap: funcmap(trace),
        version: VERSION,
    };
    staged.inside.write_json("code.json", &file)?;

    rows.sort_by_key(|row| row.pc);
    staged.beside.write(&staged.stats_name, |file| write_stats(&rows, file))
}

fn rows_of<'a>(
    function: &ListedFunction,
    program: &'a Program,
    costs: &Costs,
) -> impl Iterator<Item = Row<'a>> {
    let start = function.start;
    let header = Row {
        text: format!("; {}", function.symbol.clone().unwrap_or_else(|| start.to_string())).into(),
        source: function.symbol.as_deref().and_then(demangle).unwrap_or_default(),
        pc: start,
        cost: Cost::default(),
    };
    std::iter::once(header).chain(function.ids().map(move |id| Row {
        text: program[id].text().into(),
        source: program[id].source.to_string(),
        pc: Pc { address: program[id].address, ..start },
        cost: costs[id],
    }))
}

/// The markers of every object that a wave started in, traced or not.
fn funcmap<'a>(trace: &'a Trace<'_>) -> Vec<FuncmapColumns<'a>> {
    let entries = trace.kernels.iter().filter_map(|kernel| kernel.entry);
    let ids: BTreeSet<u64> = entries.map(|entry| entry.code_object).collect();
    let mut rows = Vec::new();
    for id in ids {
        let mut objects = trace.library.objects(id);
        let Some((object, section)) = objects.find_map(|(_, o)| Some((o, o.funcmap()?))) else {
            continue;
        };
        rows.extend(funcmap_rows(section).map(|row| {
            let symbol = object.symbols().iter().find(|symbol| symbol.name == row.name);
            (
                id,
                row.id,
                row.kind,
                row.name,
                row.location,
                symbol.map_or(0, |symbol| symbol.address),
            )
        }));
    }
    rows
}

fn write_stats(rows: &[Row<'_>], file: impl Write) -> io::Result<()> {
    let mut table =
        csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(file);
    table.write_record([
        "CodeObj",
        "Vaddr",
        "Instruction",
        "Hitcount",
        "Latency",
        "Stall",
        "Idle",
        "Source",
    ])?;
    for Row { text, source, pc, cost } in rows {
        let Cost { hits, latency, stall, idle } = cost;
        table.serialize((
            pc.code_object,
            pc.address,
            inert(text),
            hits,
            latency,
            stall,
            idle,
            inert(source),
        ))?;
    }
    table.flush()
}

/// Keeps a spreadsheet from running text out of a capture as a formula.
fn inert(text: &str) -> Cow<'_, str> {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) {
        format!("'{text}").into()
    } else {
        text.into()
    }
}
