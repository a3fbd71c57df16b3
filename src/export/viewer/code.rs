//! `code.json` and the statistics CSV: the listing, with what each instruction cost.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io::{self, Write};

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::VERSION;
use crate::code::{InstructionId, Label, ListedFunction, demangle, funcmap_rows};
use crate::error::Result;
use crate::export::destination::Staged;
use crate::export::json_text::Snippet;
use crate::instruction_sums::{Cost, Costs, SampleCounts};
use crate::lean::{Collect, Order};
use crate::pipeline::RawTrace;
use crate::units::Pc;

/// What a row of `code.json` stands for.
enum Line<'a> {
    Header(&'a ListedFunction),
    Label(&'a Label),
    Instruction(InstructionId),
}

/// A function's header, and then its instructions. Hand-written assembly has labels among them.
fn lines_of<'a>(
    function: &'a ListedFunction,
    trace: &'a RawTrace<'_>,
) -> impl Iterator<Item = Line<'a>> {
    let object = trace.library.object_at(trace.family(), function.start);
    let body = function.ids().flat_map(move |id| {
        let labels = object.map_or(&[][..], |object| object.labels_at(trace.program()[id].address));
        let labels = labels.iter().filter(|label| !label.in_sized_function);
        labels.map(Line::Label).chain([Line::Instruction(id)])
    });
    std::iter::once(Line::Header(function)).chain(body)
}

/// The line number of each instruction, as text.
///
/// Lines are the rows of `code.json`. Line 0 is a header, and so stands for an unknown instruction.
pub(super) struct Lines(Vec<Snippet>);

impl Lines {
    pub fn new(trace: &RawTrace<'_>) -> Self {
        let lines = trace.program().functions().iter().flat_map(|f| lines_of(f, trace)).enumerate();
        let numbers =
            lines.filter(|line| matches!(line.1, Line::Instruction(_))).map(|line| line.0);
        Self(std::iter::once(0).chain(numbers).map(|n| Snippet::new(&n.to_string())).collect())
    }

    #[inline(always)]
    pub fn text(&self, id: Option<InstructionId>) -> &Snippet {
        &self.0[InstructionId::slot(id)]
    }
}

#[derive(Default)]
struct Row<'a> {
    text: Cow<'a, str>,
    source: String,
    pc: Pc,
    cost: Cost,
    samples: SampleCounts,
}

const HEADER: &str = "ISA, _, LineNumber, Source, Codeobj, Vaddr, Hit, Latency, Stall, Idle";
const SAMPLE_HEADER: [&str; 3] = ["PC_Issued", "PC_Stalled", "Stall_Reasons"];

/// A row of `code`, after its line number and before whether it has the samples' columns.
struct CodeColumns<'a>(usize, &'a Row<'a>, bool);

impl Serialize for CodeColumns<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(line, Row { text, source, pc, cost, samples }, is_sampled) = self;
        let (Pc { code_object, address }, Cost { hits, latency, stall, idle }) = (pc, cost);
        if !is_sampled {
            return (text, 0, line, source, code_object, address, hits, latency, stall, idle)
                .serialize(serializer);
        }
        // The viewer's total is the sum of the two, so host traps count as issued.
        let (stalled, why) = (samples.all_stalled(), samples.stalled);
        let issued = samples.count - stalled;
        (
            text,
            0,
            line,
            source,
            code_object,
            address,
            hits,
            latency,
            stall,
            idle,
            issued,
            stalled,
            why,
        )
            .serialize(serializer)
    }
}

type FuncmapColumns<'a> = (u64, u32, char, &'a str, &'a str, u64);

#[derive(Serialize)]
struct CodeJson<'a> {
    code: Vec<CodeColumns<'a>>,
    header: Value,
    sqtt_funcmap: Vec<FuncmapColumns<'a>>,
    version: &'static str,
}

/// Lines were fixed before it was known what ran. Functions at the end can still be left out.
fn listed<'a>(trace: &'a RawTrace<'_>, costs: &Costs) -> &'a [ListedFunction] {
    let (program, samples) = (trace.program(), trace.samples());
    let ran = |function: &ListedFunction| {
        function.ids().any(|id| costs[id].hits > 0 || !samples.of(id).is_empty())
    };
    &program.functions()[..program.functions().iter().rposition(ran).map_or(0, |last| last + 1)]
}

/// Every path that `code.json` names.
pub(super) fn source_paths<'a>(trace: &'a RawTrace<'_>, costs: &Costs) -> BTreeSet<&'a str> {
    let program = trace.program();
    let ids = listed(trace, costs).iter().flat_map(ListedFunction::ids);
    let mut paths = BTreeSet::new();
    // Collecting would first sort them all, though nearly all are the same few.
    paths.extend(ids.flat_map(|id| program[id].source()).map(|frame| &*frame.path));
    paths
}

pub(super) fn write(trace: &RawTrace<'_>, costs: &Costs, staged: &Staged) -> Result<()> {
    let is_sampled = !trace.samples().overall.is_empty();
    let rows_of = |f| lines_of(f, trace).map(|line| row(line, f.start, trace, costs));
    let mut rows: Vec<Row<'_>> = listed(trace, costs).iter().flat_map(rows_of).collect();

    let code = rows.iter().enumerate().map(|(line, row)| CodeColumns(line, row, is_sampled));
    let file = CodeJson {
        code: code.collect(),
        // The viewer looks for the samples' columns only in a header that is a list.
        header: match is_sampled {
            true => HEADER.split(", ").chain(SAMPLE_HEADER).collect(),
            false => HEADER.into(),
        },
        sqtt_funcmap: funcmap(trace),
        version: VERSION,
    };
    staged.inside.write_json("code.json", &file)?;

    rows.order_by_key(|row| row.pc);
    staged.beside.write(&staged.stats_name, |file| write_stats(&rows, file))
}

fn row<'a>(line: Line<'_>, start: Pc, trace: &'a RawTrace<'_>, costs: &Costs) -> Row<'a> {
    let at = |address| Row { pc: Pc { address, ..start }, ..Row::default() };
    match line {
        Line::Header(ListedFunction { symbol, .. }) => Row {
            text: format!("; {}", symbol.clone().unwrap_or_else(|| start.to_string())).into(),
            source: symbol.as_deref().and_then(demangle).unwrap_or_default(),
            ..at(start.address)
        },
        // Readers take every row that does not begin with `;` for an instruction.
        Line::Label(label) => {
            Row { text: format!("; {}:", label.name).into(), ..at(label.address) }
        }
        Line::Instruction(id) => {
            let (instruction, samples) = (&trace.program()[id], trace.samples().of(id));
            let (text, source) = (instruction.text().into(), instruction.source.to_string());
            Row { text, source, cost: costs[id], samples, ..at(instruction.address) }
        }
    }
}

/// The markers of every object that a wave started in, traced or not.
fn funcmap<'a>(trace: &'a RawTrace<'_>) -> Vec<FuncmapColumns<'a>> {
    let entries = trace.kernels.iter().filter_map(|kernel| kernel.entry);
    let ids = entries.map(|entry| entry.code_object).into_set();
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
    for Row { text, source, pc, cost, .. } in rows {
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
