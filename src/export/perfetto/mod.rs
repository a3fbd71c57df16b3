//! A Perfetto trace of one dispatch.
//!
//! Perfetto counts whole nanoseconds, in which most instructions would have no length. So a
//! nanosecond of the trace stands for a cycle. Each engine writes a sequence of packets on its own
//! clock into a spool, and is given its place on the common axis when all clock samples are known.

mod engine;
mod fields;
mod markers;
mod names;
mod proto;
mod sequence;
mod tracks;
mod wave;

use engine::{EnginePackets, Shared};
use proto::{DebugAnnotation, TrackEvent};
use sequence::{Packets, Sequence, TOP};

use super::Job;
use super::format::file_of;
use crate::analysis::clock_alignment::clock_origins;
use crate::code::short_name;
use crate::error::Result;
use crate::input::WRITER;
use crate::pipeline::{Outcome, RawDispatch, RawTrace, Stream};

/// Raised when a track, a slice or an argument goes or changes its meaning.
const FORMAT_VERSION: i64 = 1;

pub(super) fn name(dispatch: RawDispatch<'_>) -> String {
    file_of(dispatch, "pftrace")
}

/// Decodes `trace` and writes its file.
pub(super) fn write(job @ Job { trace, folder, .. }: Job<'_>) -> Result<Outcome> {
    let sequence = |index| Sequence::new(index, trace.engines.len() + 1, folder.path());
    let mut heading = sequence(0);
    let root = heading.track(TOP, 0, title(trace)).map_err(folder.failed())?;
    let shared = Shared::new(job, root);
    let (engines, outcome) = trace.stream(|engine| {
        let earlier = trace.engines.partition_point(|other| other.input.engine < engine);
        EnginePackets::new(engine, sequence(earlier + 1), &shared)
    })?;

    let origins = clock_origins(engines.iter().map(|(_, clock)| clock));
    folder.write(&name(trace.dispatch), |file| {
        heading.instant(root, 0, about(trace, &outcome, origins.is_some()))?;
        heading.finish()?.write(0, file)?;
        let origins = origins.into_iter().flatten().chain(std::iter::repeat(0));
        let (mut engines, mut copied) = (engines.into_iter().zip(origins).peekable(), None);
        while let Some(((packets, _), origin)) = engines.next() {
            // Meanwhile another thread gives the last spool's disk space back, and loads the next.
            let (last, next) = (copied.take(), engines.peek().map(|((next, _), _)| next));
            let prepare = || {
                drop(last);
                next.into_iter().for_each(Packets::load);
            };
            rayon::join(|| packets.write(origin, file), prepare).0?;
            copied = Some(packets);
        }
        Ok(())
    })?;
    Ok(outcome)
}

fn title(trace: &RawTrace<'_>) -> String {
    let kernel = trace.kernel_names().first().map(|symbol| format!(": {}", short_name(symbol)));
    format!("Dispatch {}{} (1 ns = 1 cycle)", trace.dispatch.id(), kernel.unwrap_or_default())
}

/// The event that says what the file is, and what is wrong with its trace.
fn about(trace: &RawTrace<'_>, outcome: &Outcome, aligned: bool) -> TrackEvent {
    let diagnostics: Vec<_> = outcome.diagnostics.iter().map(ToString::to_string).collect();
    TrackEvent {
        name: WRITER.into(),
        categories: WRITER.into(),
        debug_annotations: vec![
            DebugAnnotation::number("format_version", FORMAT_VERSION),
            DebugAnnotation::text("gpu", trace.gpu_name()),
            DebugAnnotation::text("kernels", trace.kernel_names().join("\n")),
            DebugAnnotation::number("engines_aligned", aligned.into()),
            DebugAnnotation::text("diagnostics", diagnostics.join("\n")),
        ],
        ..TrackEvent::default()
    }
}
