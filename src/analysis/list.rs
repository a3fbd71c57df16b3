//! A capture's dispatches, with their kernels, waves and problems. No wave is matched to code.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Serialize;

use crate::code::short_name;
use crate::diagnostic::{Diagnostic, Severity, counted};
use crate::document::{Cell, Document, Table};
use crate::error::Result;
use crate::input::NO_DISPATCH;
use crate::lean::Order;
use crate::pipeline::{Capture, RawDispatch, RawTrace, SCHEMA_VERSION, Selection, Untraced};
use crate::wave::rgp_markers::CommandKind;

/// A frame has thousands of commands. The table counts the rest, and the JSON has them all.
const SHOWN_COMMANDS: usize = 20;

/// What `sqtt list --json` prints.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct List {
    /// The version of this format. Keys may be added without raising it.
    pub schema_version: u32,
    /// By process, agent and id, those that cannot be decoded included.
    pub dispatches: Vec<Row>,
    /// What is wrong with files that belong to none of them.
    pub diagnostics: Vec<Diagnostic>,
}

/// One dispatch.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Row {
    /// The name of its process: usually the process id.
    pub process: String,
    /// The handle of its GPU within that process.
    pub agent: u64,
    /// Its number within that process, as `--dispatch` takes it.
    pub dispatch: u64,
    /// The GPU, or only its family if nothing tells more. Null if no trace can be decoded.
    pub gpu: Option<String>,
    /// The symbols of the kernels that launched waves, as far as the capture names them.
    pub kernels: Vec<String>,
    /// Its size in work-items, if a results file gives it.
    pub grid: Option<[u32; 3]>,
    /// The work-items of each workgroup, if a results file gives them.
    pub workgroup_size: Option<[u32; 3]>,
    /// The shader engines whose traces can be decoded.
    pub engines: Vec<u32>,
    /// Waves that were launched on those.
    pub waves_launched: u64,
    /// Those among them that were traced in detail.
    pub waves: u64,
    /// The sound bytes of those traces, after inflating them.
    pub bytes: u64,
    /// Its PC samples.
    pub samples: u64,
    /// If it has no trace, but samples or counters: how many launches of its kernel this stands for.
    pub untraced_launches: u64,
    /// What the markers of an `.rgp` file announce, in order.
    pub commands: Vec<CommandRow>,
    /// What is wrong, as far as that shows without matching waves to code.
    pub diagnostics: Vec<Diagnostic>,
}

/// One command of a graphics API that launches waves.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct CommandRow {
    /// `dispatch`, `draw`, or `other` for copies, clears and the like.
    pub kind: &'static str,
    /// The name of the pipeline that was bound for it.
    pub pipeline: Option<String>,
    /// Its workgroups in x, y and z, unless they are in GPU memory.
    pub workgroups: Option<[u32; 3]>,
    /// The application's innermost debug label around it.
    pub label: Option<Arc<str>>,
}

impl Row {
    /// What is known without a trace.
    fn of_dispatch(dispatch: RawDispatch<'_>, diagnostics: Vec<Diagnostic>) -> Self {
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

    fn of_trace(trace: &RawTrace<'_>) -> Result<Self> {
        let outcome = trace.outcome_without_code()?;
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
            waves: outcome.waves,
            bytes: trace.engines.iter().map(|engine| engine.buffer().bytes.len() as u64).sum(),
            samples: trace.sampled().map(|samples| samples.count).sum(),
            untraced_launches: trace.untraced_launches(),
            commands: commands.collect(),
            grid: trace.grid(),
            workgroup_size: trace.workgroup_size(),
            ..Self::of_dispatch(trace.dispatch, outcome.diagnostics)
        })
    }

    fn cells(&self) -> [String; 10] {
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
            kernel,
            if problems.is_empty() { "-".into() } else { problems.join(",") },
        ]
    }
}

impl Capture {
    /// Lists the selected dispatches of a raw capture, those that cannot be decoded included.
    pub fn list(&self, selection: &Selection) -> Result<List> {
        let (raw, mut rows) = (self.raw()?, Vec::new());
        let undecodable = raw.visit_selected(selection, Untraced::All, &mut |trace, _| {
            Row::of_trace(&trace).map(|row| rows.push(row))
        })?;
        rows.extend(undecodable.into_iter().map(|(dispatch, why)| Row::of_dispatch(dispatch, why)));
        rows.order_by(|a, b| {
            (&a.process, a.agent, a.dispatch).cmp(&(&b.process, b.agent, b.dispatch))
        });
        Ok(List {
            schema_version: SCHEMA_VERSION,
            dispatches: rows,
            diagnostics: raw.diagnostics().into(),
        })
    }
}

impl List {
    /// What `sqtt list` prints.
    pub fn document(&self) -> Document {
        let mut table = Table::alone(
            "<process|>agent|>dispatch|<gpu|>engines|>launched|>traced|>bytes|<kernel|<problems",
        );
        for row in &self.dispatches {
            // A single command says no more than its row does.
            let commands = if row.commands.len() > 1 { &row.commands[..] } else { &[] };
            let mut details =
                Vec::from_iter(commands.iter().take(SHOWN_COMMANDS).map(CommandRow::text));
            if let more @ 1.. = commands.len() - details.len() {
                details.push(format!("and {more} more, which --json lists"));
            }
            table.push_with_details(row.cells().map(Cell::from).into(), details);
        }
        let mut document = Document::default();
        document.table(table);
        document
    }
}

impl CommandRow {
    fn text(&self) -> String {
        let parts = [
            Some(self.kind.to_owned()),
            self.pipeline.clone(),
            self.workgroups.map(|[x, y, z]| format!("{x}x{y}x{z} workgroups")),
            self.label.as_ref().map(|label| format!("in \"{label}\"")),
        ];
        Vec::from_iter(parts.into_iter().flatten()).join(" ")
    }
}
