//! Times the program and the drop-in library, and a peer library beside them.
//!
//! `docs/reference/performance.md` explains the figures.

mod generate;
mod library;
mod program;
#[cfg(unix)]
mod serial;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Parser;
use library::{Library, Workload};
use sqtt::tables::Table;

#[derive(Parser)]
#[command(name = "cargo bench --bench speed --")]
struct Options {
    /// Captures to time [default: generated ones]
    captures: Vec<PathBuf>,

    /// A library with AMD's decoder interface. Times are then also given as multiples of its own
    #[arg(long, value_name = "LIBRARY")]
    peer: Option<PathBuf>,

    /// Make the generated streams this many times longer
    #[arg(long, value_name = "N", default_value_t = 1)]
    scale: usize,

    /// Generate a million short waves, one wave of ten million instructions and ten thousand
    /// dispatches instead
    #[arg(long, conflicts_with = "captures")]
    extremes: bool,

    /// How often to run each measurement. The best run counts
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,

    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

/// One line of the table. `run` returns the time that counts.
struct Measurement<'a> {
    name: String,
    heap_bytes: Option<u64>,
    run: Box<dyn Fn() -> Result<Duration> + 'a>,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let scratch = tempfile::tempdir()?;
    let captures = match (&options.captures[..], options.extremes) {
        ([], false) => generate::typical(scratch.path(), options.scale)?,
        ([], true) => generate::extremes(scratch.path(), options.scale)?,
        (given, _) => given.to_vec(),
    };
    let peer = options.peer.as_deref().map(Library::load).transpose()?;
    for capture in &captures {
        time(capture, peer.as_ref(), &scratch.path().join("export"), options.runs)?;
        #[cfg(unix)]
        serial::print(capture, options.runs)?;
    }
    Ok(())
}

fn time(capture: &Path, peer: Option<&Library>, out: &Path, runs: u32) -> Result<()> {
    let workload = &Workload::of(capture)?;
    println!("\n{}: {workload}", capture.file_name().unwrap_or_default().display());

    let exported = tempfile::tempdir_in(out.parent().unwrap_or(out))?;
    let opened = sqtt::Capture::open(&[capture], &Default::default())?;
    sqtt::export(&opened, exported.path(), &Default::default())?;

    let libraries = [
        ("peer library", peer),
        ("drop-in library", Some(&Library::OURS)),
        ("… by handle", Some(&Library::OURS_BY_HANDLE)),
    ];
    let mut measurements = Vec::new();
    for (name, library) in libraries {
        let Some(library) = library else { continue };
        let run = Box::new(move || library.decode(workload));
        measurements.push(Measurement { name: name.into(), heap_bytes: None, run });
    }
    for command in [
        "list",
        "summary",
        "hotspots",
        "hotspots --json",
        "critical",
        "explain",
        "whatif",
        "diff",
        "report",
        "export",
        "export -f parquet",
        "export -f perfetto",
    ] {
        for jobs in [1, 2] {
            let job = program::Job { command, capture, out, jobs };
            let (name, heap_bytes) = (format!("{command} --jobs {jobs}"), job.peak_heap()?);
            measurements.push(Measurement { name, heap_bytes, run: Box::new(move || job.time()) });
        }
    }
    for jobs in [1, 2] {
        let job = program::Job { command: "summary", capture: exported.path(), out, jobs };
        let (name, heap_bytes) = (format!("… of its export --jobs {jobs}"), job.peak_heap()?);
        measurements.push(Measurement { name, heap_bytes, run: Box::new(move || job.time()) });
    }
    for jobs in [1, 2] {
        let (name, run) = (format!("table --jobs {jobs}"), move || time_table(capture, jobs));
        measurements.push(Measurement { name, heap_bytes: None, run: Box::new(run) });
    }

    // In turns, so that a change in the machine's speed touches all alike.
    let mut best = vec![Duration::MAX; measurements.len()];
    for _ in 0..runs {
        for (best, measurement) in best.iter_mut().zip(&measurements) {
            *best = (measurement.run)()?.min(*best);
        }
    }
    print_table(&measurements, &best, peer.is_some(), workload.instructions);
    Ok(())
}

/// From opening the capture to the last row of `instructions` in Arrow's layout.
fn time_table(capture: &Path, jobs: usize) -> Result<Duration> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs).build()?;
    let start = Instant::now();
    pool.install(|| {
        let capture = sqtt::Capture::open(&[capture], &Default::default())?;
        capture.table(Table::Instructions, &Default::default(), "", |_| ControlFlow::Continue(()))
    })?;
    Ok(start.elapsed())
}

fn print_table(measurements: &[Measurement], times: &[Duration], has_peer: bool, count: u64) {
    println!(
        "{:28}{:>9}{:>16}{:>9}{:>11}{:>10}{:>10}",
        "", "seconds", "ns/instruction", "x peer", "x summary", "speed-up", "heap MiB"
    );
    let cell =
        |value: Option<f64>, digits| value.map_or(String::new(), |v| format!("{v:.digits$}"));
    for (index, (Measurement { name, heap_bytes, .. }, &time)) in
        measurements.iter().zip(times).enumerate()
    {
        let seconds = time.as_secs_f64();
        let of_peer = cell(has_peer.then(|| time.div_duration_f64(times[0])), 2);
        let jobs = name.split_once(" --jobs").map(|(_, jobs)| format!("summary --jobs{jobs}"));
        let summary = measurements.iter().position(|other| Some(&other.name) == jobs.as_ref());
        let of_summary = cell(summary.map(|summary| time.div_duration_f64(times[summary])), 2);
        let speed_up =
            cell(name.ends_with("--jobs 2").then(|| times[index - 1].div_duration_f64(time)), 2);
        let heap = cell(heap_bytes.map(|bytes| bytes as f64 / f64::from(1 << 20)), 0);
        let each = cell((count > 0).then(|| seconds * 1e9 / count as f64), 1);
        println!(
            "{name:28}{seconds:>9.3}{each:>16}{of_peer:>9}{of_summary:>11}{speed_up:>10}{heap:>10}"
        );
    }
}
