//! `sqtt list`.

use std::collections::BTreeSet;
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;
use std::sync::Arc;

use serde::Serialize;

use super::args::{CaptureArgs, SelectionArgs};
use super::terminal;
use crate::code::short_name;
use crate::diagnostic::{Diagnostic, Severity, counted};
use crate::error::{Error, Result};
use crate::input::NO_DISPATCH;
use crate::pipeline::{Dispatch, Trace, Untraced};
use crate::wave::rgp_markers::CommandKind;

/// A frame has thousands of commands. The table counts the rest, and the JSON has them all.
const SHOWN_COMMANDS: usize = 20;

/// List a capture's dispatches, with their kernels, waves and problems
#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// Print JSON, as schemas/list.schema.json describes it
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    capture: CaptureArgs,

    #[command(flatten)]
    selection: SelectionArgs,
}

/// What `sqtt list --json` prints.
#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct List<'a> {
    /// The version of this format. Keys may be added without raising it.
    schema_version: u32,
    /// By process, agent and id, those that cannot be decoded included.
    dispatches: &'a [Row],
    /// What is wrong with files that belong to none of them.
    diagnostics: &'a [Diagnostic],
}

/// One dispatch.
#[derive(Default, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
struct Row {
    /// The name of its process: usually the process id.
    process: String,
    /// The handle of its GPU within that process.
    agent: u64,
    /// Its number within that process, as `--dispatch` takes it.
    dispatch: u64,
    /// The GPU, or only its family if nothing tells more. Null if no trace can be decoded.
    gpu: Option<String>,
    /// The symbols of the kernels that launched waves, as far as the capture names them.
    kernels: Vec<String>,
    /// Its size in work-items, if a results file gives it.
    grid: Option<[u32; 3]>,
    /// The work-items of each workgroup, if a results file gives them.
    workgroup_size: Option<[u32; 3]>,
    /// The shader engines whose traces can be decoded.
    engines: Vec<u32>,
    /// Waves that were launched on those.
    waves_launched: u64,
    /// Those among them that were traced in detail.
    waves: u64,
    /// The sound bytes of those traces, after inflating them.
    bytes: u64,
    /// Its PC samples.
    samples: u64,
    /// If it has no trace, but samples or counters: how many launches of its kernel this stands for.
    untraced_launches: u64,
    /// What the markers of an `.rgp` file announce, in order.
    commands: Vec<CommandRow>,
    /// What is wrong, as far as that shows without matching waves to code.
    diagnostics: Vec<Diagnostic>,
}

/// One command of a graphics API that launches waves.
#[derive(Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
struct CommandRow {
    /// `dispatch`, `draw`, or `other` for copies, clears and the like.
    kind: &'static str,
    /// The name of the pipeline that was bound for it.
    pipeline: Option<String>,
    /// Its workgroups in x, y and z, unless they are in GPU memory.
    workgroups: Option<[u32; 3]>,
    /// The application's innermost debug label around it.
    label: Option<Arc<str>>,
}

impl Row {
    /// What is known without a trace.
    fn of_dispatch(dispatch: Dispatch<'_>, diagnostics: Vec<Diagnostic>) -> Self {
        Self {
            process: dispatch.process().into(),
            agent: dispatch.agent(),
            dispatch: dispatch.id(),
            kernels: dispatch.input.kernel.iter().cloned().collect(),
            grid: dispatch.input.grid,
            workgroup_size: dispatch.input.workgroup_size,
            diagnostics,
            ..Self::default()
        }
    }

    fn of_trace(trace: &Trace<'_>) -> Result<Self> {
        let census = trace.census()?;
        let commands = trace.commands().into_iter().map(|(command, pipeline)| CommandRow {
            kind: match command.kind {
                CommandKind::Dispatch => "dispatch",
                CommandKind::Draw => "draw",
                CommandKind::Other => "other",
            },
            pipeline: pipeline.map(String::from),
            workgroups: command.workgroups,
            label: command.label,
        });
        Ok(Self {
            gpu: Some(trace.gpu_name()),
            kernels: trace.kernel_names().into_iter().map(String::from).collect(),
            engines: trace.engines.iter().map(|engine| engine.input.engine).collect(),
            waves_launched: trace.kernels.iter().map(|kernel| kernel.launched).sum(),
            waves: census.waves,
            bytes: trace.engines.iter().map(|engine| engine.buffer().bytes.len() as u64).sum(),
            samples: trace.sampled().map(|samples| samples.count).sum(),
            untraced_launches: trace.untraced_launches(),
            commands: commands.collect(),
            grid: trace.grid(),
            workgroup_size: trace.workgroup_size(),
            ..Self::of_dispatch(trace.dispatch, census.diagnostics)
        })
    }

    fn cells(&self) -> [String; COLUMNS.len()] {
        let kernel = match &self.kernels[..] {
            [] => "-".into(),
            [only] => short_name(only),
            [first, rest @ ..] => format!("{} and {} more", short_name(first), rest.len()),
        };
        let is_unassigned = self.dispatch == NO_DISPATCH && self.untraced_launches > 0;
        let kernel = match self.untraced_launches {
            _ if is_unassigned => "(samples without a dispatch)".into(),
            0 => kernel,
            launches => format!("{kernel} ({})", counted(launches, "untraced launch")),
        };
        let problems = self.diagnostics.iter().filter(|d| d.severity != Severity::Note);
        let problems = Vec::from_iter(problems.map(|d| d.code).collect::<BTreeSet<_>>());
        [
            self.process.clone(),
            self.agent.to_string(),
            if is_unassigned { "-".into() } else { self.dispatch.to_string() },
            self.gpu.clone().unwrap_or("-".into()),
            self.engines.len().to_string(),
            self.waves_launched.to_string(),
            self.waves.to_string(),
            self.bytes.to_string(),
            terminal::printable(&kernel),
            if problems.is_empty() { "-".into() } else { problems.join(",") },
        ]
    }
}

/// Each with whether it holds numbers.
const COLUMNS: [(&str, bool); 10] = [
    ("process", false),
    ("agent", true),
    ("dispatch", true),
    ("gpu", false),
    ("engines", true),
    ("launched", true),
    ("traced", true),
    ("bytes", true),
    ("kernel", false),
    ("problems", false),
];

pub(super) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let capture = args.capture.open()?;
    let mut rows = Vec::new();
    let undecodable =
        capture.visit_selected(&args.selection.selection(), Untraced::All, |trace, _| {
            rows.push(Row::of_trace(trace)?);
            Ok::<_, Error>(())
        })?;
    rows.extend(undecodable.into_iter().map(|(dispatch, why)| Row::of_dispatch(dispatch, why)));
    rows.sort_by(|a, b| (&a.process, a.agent, a.dispatch).cmp(&(&b.process, b.agent, b.dispatch)));

    let mut out = BufWriter::new(io::stdout().lock());
    if args.json {
        let list =
            List { schema_version: 1, dispatches: &rows, diagnostics: capture.diagnostics() };
        serde_json::to_writer_pretty(&mut out, &list).map_err(io::Error::from)?;
        writeln!(out)?;
    } else {
        let own = rows.iter().flat_map(|row| &row.diagnostics);
        terminal::print_diagnostics(capture.diagnostics().iter().chain(own));
        print_table(&rows, &mut out)?;
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

fn print_table(rows: &[Row], out: &mut impl Write) -> io::Result<()> {
    let header = (COLUMNS.map(|column| column.0.to_owned()), &[][..]);
    let body = rows.iter().map(|row| (row.cells(), &row.commands[..]));
    let lines: Vec<_> = std::iter::once(header).chain(body).collect();
    let widths: [usize; COLUMNS.len()] = std::array::from_fn(|column| {
        lines.iter().map(|line| line.0[column].chars().count()).max().unwrap_or(0)
    });
    for (cells, commands) in &lines {
        let padded =
            cells.iter().zip(widths).zip(COLUMNS).map(|((cell, width), (_, is_number))| {
                if is_number { format!("{cell:>width$}") } else { format!("{cell:<width$}") }
            });
        writeln!(out, "{}", padded.collect::<Vec<_>>().join("  ").trim_end())?;
        // A single command says no more than its line does.
        if commands.len() > 1 {
            print_commands(commands, out)?;
        }
    }
    Ok(())
}

fn print_commands(commands: &[CommandRow], out: &mut impl Write) -> io::Result<()> {
    for command in commands.iter().take(SHOWN_COMMANDS) {
        let parts = [
            Some(command.kind.to_owned()),
            command.pipeline.clone(),
            command.workgroups.map(|[x, y, z]| format!("{x}x{y}x{z} workgroups")),
            command.label.as_ref().map(|label| format!("in \"{label}\"")),
        ];
        let line = parts.into_iter().flatten().collect::<Vec<_>>().join(" ");
        writeln!(out, "    {}", terminal::printable(&line))?;
    }
    match commands.len().saturating_sub(SHOWN_COMMANDS) {
        0 => Ok(()),
        more => writeln!(out, "    and {more} more, which --json lists"),
    }
}
