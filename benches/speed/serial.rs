//! The part of `summary` on one engine that no number of cores shortens, in CPU time.
//!
//! The decoder's part is its longest chain of jobs. The analysis's part is what it does on the thread
//! that calls it, and not in rayon's pool.

use std::cell::Cell;
use std::path::Path;
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use anyhow::{Result, anyhow};
use sqtt::analysis::{Analysis, Coverage, summary};
use sqtt::{Capture, OpenOptions, Trace};
use sqtt_decode::Threads;
use sqtt_decode::model::Batch;
use sqtt_decode::token::{Buffer, Framing, Header};
use sqtt_decode::wave::{Decoder, Prescan};

/// As many as the program shares out on a large machine.
const PIECES: usize = 32;

#[allow(unsafe_code)] // The standard library has no clock for CPU time.
fn cpu_time_of<T>(work: impl FnOnce() -> T) -> (Duration, T) {
    let now = || {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the call writes only to `time`.
        unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
        Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
    };
    let (start, result) = (now(), work());
    (now() - start, result)
}

thread_local! {
    /// The time of the jobs that another thread could have done meanwhile.
    static ASIDE: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// Runs the helpers' job first, so that they get every piece.
const CHAINED: Threads = Threads(|first, second| {
    let shorter = longest_chain(second).0.min(longest_chain(first).0);
    ASIDE.set(ASIDE.get() + shorter);
});

fn longest_chain<T>(work: impl FnOnce() -> T) -> (Duration, T) {
    let (before, (time, result)) = (ASIDE.get(), cpu_time_of(work));
    (time.saturating_sub(ASIDE.get() - before), result)
}

/// A summary that adds up the serial time of its batches, and of its start and end.
#[derive(Default)]
struct Watched {
    summary: summary::Options,
    batches: Mutex<Duration>,
    ends: Mutex<Duration>,
}

/// On a thread of no pool, rayon's jobs go to other threads.
fn watch<T: Send>(sum: &Mutex<Duration>, work: impl FnOnce() -> T + Send) -> T {
    let (time, result) = thread::scope(|scope| scope.spawn(|| cpu_time_of(work)).join().unwrap());
    *sum.lock().unwrap() += time;
    result
}

impl Analysis for Watched {
    type Shared<'t> = <summary::Options as Analysis>::Shared<'t>;
    type Engine<'s> = <summary::Options as Analysis>::Engine<'s>;
    type Partial = <summary::Options as Analysis>::Partial;
    type Answer = ();

    fn prepare<'t>(&'t self, trace: &'t Trace<'t>) -> sqtt::Result<Self::Shared<'t>> {
        watch(&self.ends, || self.summary.prepare(trace))
    }

    fn begin<'s>(&'s self, shared: &'s Self::Shared<'_>, engine: u32) -> Self::Engine<'s> {
        self.summary.begin(shared, engine)
    }

    fn add(&self, shared: &Self::Shared<'_>, engine: &mut Self::Engine<'_>, batch: &Batch) {
        watch(&self.batches, || self.summary.add(shared, engine, batch));
    }

    fn end(&self, engine: Self::Engine<'_>) -> Self::Partial {
        watch(&self.ends, || self.summary.end(engine))
    }

    fn finish(&self, shared: Self::Shared<'_>, engines: Vec<Self::Partial>, coverage: &Coverage) {
        watch(&self.ends, || _ = self.summary.finish(shared, engines, coverage));
    }
}

/// Prints nothing unless the capture is one trace.
pub fn print(path: &Path, runs: u32) -> Result<()> {
    let open = || Capture::open(&[path], &OpenOptions::default());
    let capture = open()?;
    let traces = capture.dispatches().map(|dispatch| dispatch.trace());
    let traces = traces.collect::<sqtt::Result<Vec<_>>>()?;
    let [bytes] = &Vec::from_iter(traces.iter().flat_map(sqtt::internals::buffers))[..] else {
        return Ok(());
    };
    let header = Header::read(bytes, Framing::Header, true).map_err(|why| anyhow!("{why:?}"))?;
    let buffer = Buffer { header, bytes };
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;

    let (mut best, mut joined) = ([Duration::MAX; 5], 0);
    for _ in 0..runs {
        let summarise = || open()?.analyse(&summary::Options::default(), &Default::default());
        let (whole, summary) = one_thread.install(|| cpu_time_of(summarise));
        summary?;

        let watched = Watched::default();
        let capture = watch(&watched.ends, open)?;
        for dispatch in capture.dispatches() {
            watch(&watched.ends, || dispatch.trace())?.analyse(&watched)?;
        }
        let (scanning, prescan) = longest_chain(|| Prescan::new(&buffer, 0, Some(CHAINED)));
        let mut decoder = Decoder::new(&buffer, &prescan, &[]).without_timelines();
        let (decoding, ()) = longest_chain(|| {
            while let (Some(batches), ()) = decoder.next_with_help(CHAINED, PIECES, || ()) {
                let tracks = batches.into_iter().flat_map(|batch| batch.tracks);
                tracks.for_each(|track| decoder.recycle(track));
            }
        });
        joined = decoder.bytes_joined();
        let [ends, batches] = [watched.ends, watched.batches].map(|sum| sum.into_inner().unwrap());
        let times = [whole, ends, scanning, decoding, batches];
        best = std::array::from_fn(|index| best[index].min(times[index]));
    }

    let [whole, ends, scanning, decoding, batches] = best;
    // One batch is analysed while later ones are decoded.
    let serial = ends + scanning + decoding.max(batches);
    println!("summary takes {:.3} CPU-s. Of that, serial:", whole.as_secs_f64());
    let parts = [
        ("start and end", ends),
        ("prescan", scanning),
        ("decoding", decoding),
        ("analysing, meanwhile", batches),
        ("in all", serial),
    ];
    for (name, time) in parts {
        println!("  {name:26}{:>8.1}%", 100.0 * time.div_duration_f64(whole));
    }
    let speed_up = |cores| whole.div_duration_f64(serial + whole.saturating_sub(serial) / cores);
    println!(
        "{:.0}% of the trace can be decoded ahead. Estimated speed-up: {:.1} on 16 cores, {:.1} on 64",
        100.0 * joined as f64 / bytes.len() as f64,
        speed_up(16),
        speed_up(64)
    );
    Ok(())
}
