//! Printing the JSON of a [`Report`](crate::pipeline::Report) without holding all its answers.

use std::io::{self, Write};

use super::output::write_json;
use super::terminal::print_diagnostics;
use crate::diagnostic::Diagnostic;
use crate::error::{Error, Result};
use crate::pipeline::{Capture, SCHEMA_VERSION, Selection, Takes, Trace};

/// Up to this much is held back, so that warnings come first and a failure prints no half document.
const HELD_BYTES: usize = 32 << 20;

/// Writes a trace's answer as JSON, and gives its diagnostics.
type WriteAnswer<'a> =
    &'a dyn Fn(&Trace<'_>, &mut dyn Write) -> Result<io::Result<Vec<Diagnostic>>>;

pub(super) fn print(
    capture: &Capture,
    selection: &Selection,
    takes: Takes,
    write_answer: WriteAnswer<'_>,
) -> Result<()> {
    write(&mut io::stdout(), HELD_BYTES, (capture, selection, takes), write_answer)
}

fn write(
    out: &mut dyn Write,
    held_bytes: usize,
    (capture, selection, takes): (&Capture, &Selection, Takes),
    write_answer: WriteAnswer<'_>,
) -> Result<()> {
    let failed = || Error::writing("-".as_ref());
    let indented =
        |json: &[u8], line_start| String::from_utf8_lossy(json).replace('\n', line_start);
    let mut held = format!("{{\n  \"schema_version\": {SCHEMA_VERSION},\n  \"dispatches\": [");
    let (mut of_dispatches, mut before) = (Vec::new(), "\n    ");
    let of_capture = capture.for_each_trace(selection, takes, &mut |trace| {
        let mut json = Vec::new();
        of_dispatches.extend(write_answer(trace, &mut json)?.map_err(failed())?);
        held += std::mem::replace(&mut before, ",\n    ");
        held += &indented(&json, "\n    ");
        if held.len() > held_bytes {
            out.write_all(std::mem::take(&mut held).as_bytes()).map_err(failed())?;
        }
        Ok(())
    });
    print_diagnostics(of_capture.iter().flatten().chain(&of_dispatches));
    let mut json = Vec::new();
    write_json(&mut json, &of_capture?).map_err(failed())?;
    write!(out, "{held}\n  ],\n  \"diagnostics\": {}\n}}", indented(&json, "\n  "))
        .map_err(failed())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::hotspots;

    #[test]
    fn the_bytes_are_the_whole_reports_however_much_is_held() {
        let capture = Capture::open(&["fixtures/gfx942", "fixtures/gfx1201"], &Default::default());
        let (capture, all) = (capture.unwrap(), Selection::default());
        let whole = capture.hotspots(&all).unwrap();
        assert_eq!(whole.dispatches.len(), 2);
        let answer = |trace: &Trace<'_>, json: &mut dyn Write| {
            Ok(write_json(json, &trace.analyse(&hotspots::Options::default())?).map(|()| vec![]))
        };
        for held_bytes in [0, HELD_BYTES] {
            let mut out = Vec::new();
            write(&mut out, held_bytes, (&capture, &all, Takes::WAVES), &answer).unwrap();
            assert!(out == serde_json::to_vec_pretty(&whole).unwrap(), "holding {held_bytes}");
        }
    }
}
