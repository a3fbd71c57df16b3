//! What an append to the capture pool costs its caller, beside two other ways to pass a sample on.
//!
//!     cargo bench --bench pool

use std::hint::black_box;
use std::io::Write;
use std::sync::mpsc;
use std::thread;
use std::time::Instant;

use sqtt_capture::pool;

type Sample = [u8; 64];

const SAMPLES: usize = 1 << 18;
const RUNS: usize = 15;

/// The nanoseconds for each sample, when `threads` threads share the calls to `hand_over`.
fn time(threads: usize, batch: usize, hand_over: impl Fn(&[Sample]) + Sync) -> f64 {
    let samples = vec![[1; 64]; batch];
    let began = Instant::now();
    thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| {
                (0..SAMPLES / threads / batch).for_each(|_| hand_over(black_box(&samples)))
            });
        }
    });
    began.elapsed().as_nanos() as f64 / SAMPLES as f64
}

fn pool(threads: usize, batch: usize) -> f64 {
    // There is room for every sample, since dropping one would be cheaper than keeping it.
    let capacity = pool::Capacity { buffers: 18, samples_per_buffer: SAMPLES / 16, block_bytes: 0 };
    let pool = pool::Pool::<Sample, ()>::start(capacity, |delivery| _ = black_box(delivery));
    let pool = pool.expect("a thread");
    let nanoseconds = time(threads, batch, |samples| pool.append(samples));
    assert_eq!(pool.dropped(), 0);
    nanoseconds
}

fn channel(threads: usize, batch: usize) -> f64 {
    let (sender, receiver) = mpsc::channel::<Vec<Sample>>();
    thread::spawn(move || receiver.iter().for_each(|samples| _ = black_box(samples)));
    time(threads, batch, |samples| sender.send(samples.to_vec()).expect("a receiver"))
}

fn file(threads: usize, batch: usize) -> f64 {
    let file = tempfile::tempfile().expect("a file");
    time(threads, batch, |samples| (&file).write_all(samples.as_flattened()).expect("room"))
}

fn main() {
    println!("threads  batch  pool ns/sample  channel/pool  file/pool");
    for (threads, batch) in [(1, 1), (4, 1), (1, 256), (4, 256)] {
        let mut runs = [const { Vec::new() }; 3];
        for _ in 0..RUNS {
            for (times, way) in runs.iter_mut().zip([pool, channel, file]) {
                times.push(way(threads, batch));
            }
        }
        let [pool, channel, file] =
            runs.map(|mut times| *times.select_nth_unstable_by(RUNS / 2, f64::total_cmp).1);
        let (channel, file) = (channel / pool, file / pool);
        println!("{threads:7}  {batch:5}  {pool:14.1}  {channel:12.1}  {file:9.1}");
    }
}
