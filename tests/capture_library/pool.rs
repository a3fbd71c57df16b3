//! The buffer pool, under contention.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use sqtt_capture::pool::{Capacity, Delivery, Pool};

const SMALL: Capacity = Capacity { buffers: 2, samples_per_buffer: 4, block_bytes: 100 };

type Seen<S, B> = Arc<Mutex<(Vec<S>, Vec<B>)>>;

/// A pool whose consumer is stuck until the sender is dropped, and then keeps everything.
fn gated<S: Copy + Send + 'static, B: Send + 'static>(
    capacity: Capacity,
) -> (Pool<S, B>, Seen<S, B>, mpsc::Sender<()>) {
    let (seen, (gate, opened)) = (Seen::default(), mpsc::channel());
    let kept = Arc::clone(&seen);
    let pool = Pool::start(capacity, move |delivery| {
        _ = opened.recv();
        match delivery {
            Delivery::Samples(samples) => kept.lock().unwrap().0.extend_from_slice(samples),
            Delivery::Block(block) => kept.lock().unwrap().1.push(block),
        }
    });
    (pool.unwrap(), seen, gate)
}

#[test]
fn under_contention_all_is_consumed_in_order_or_counted() {
    const THREADS: usize = 8;
    const EACH: usize = 30_000;
    let (pool, seen, _) = gated(Capacity { buffers: 3, samples_per_buffer: 256, ..SMALL });
    thread::scope(|scope| {
        for producer in 0..THREADS {
            let (pool, seen) = (&pool, &seen);
            scope.spawn(move || {
                for i in (0..EACH).step_by(3) {
                    pool.append(&[(producer, i), (producer, i + 1), (producer, i + 2)]);
                    if i % 300 == 0 {
                        pool.send((producer, i), 60).unwrap();
                        pool.wait_for_room();
                    }
                    if i % 3000 == 0 {
                        pool.flush();
                        assert!(seen.lock().unwrap().1.contains(&(producer, i)));
                    }
                }
            });
        }
    });
    assert!(pool.close());
    let (samples, blocks) = &*seen.lock().unwrap();
    assert_eq!(samples.len() + pool.dropped() as usize, THREADS * EACH);
    for producer in 0..THREADS {
        let own = |all: &[(usize, usize)]| {
            Vec::from_iter(all.iter().filter(|i| i.0 == producer).map(|i| i.1))
        };
        assert!(own(samples).is_sorted_by(|a, b| a < b));
        assert!(own(blocks).into_iter().eq((0..EACH).step_by(300)));
    }
}

#[test]
fn producers_pass_a_stuck_consumer_and_those_who_wait_for_it() {
    let (pool, seen, gate) = gated(SMALL);
    let (waiting, is_open) = (AtomicUsize::new(0), AtomicBool::new(false));
    pool.send(0, 101).unwrap();
    pool.append(&[0; 4]);
    thread::scope(|scope| {
        for wait in [Pool::flush, Pool::wait_for_room] {
            let (pool, waiting, is_open) = (&pool, &waiting, &is_open);
            scope.spawn(move || {
                waiting.fetch_add(1, SeqCst);
                wait(pool);
                assert!(is_open.load(SeqCst));
            });
        }
        while waiting.load(SeqCst) < 2 {
            thread::yield_now();
        }
        for block in 1..1000 {
            pool.append(&[block; 4]);
            pool.send(block, 1 << 20).unwrap();
            thread::yield_now();
        }
        is_open.store(true, SeqCst);
        drop(gate);
    });
    pool.flush();
    assert_eq!(pool.dropped(), 3992);
    assert_eq!(*seen.lock().unwrap(), (vec![0, 0, 0, 0, 1, 1, 1, 1], Vec::from_iter(0..1000)));
}

#[test]
fn a_part_filled_buffer_is_consumed_without_a_flush() {
    let (sender, receiver) = mpsc::channel();
    let pool = Pool::<u8, ()>::start(SMALL, move |delivery| {
        if let Delivery::Samples(samples) = delivery {
            sender.send(samples.to_vec()).unwrap();
        }
    });
    pool.as_ref().unwrap().append(&[1]);
    assert_eq!(receiver.recv().unwrap(), [1]);
}

#[test]
fn without_its_consumer_nobody_waits_and_nothing_vanishes() {
    let pool = Pool::start(SMALL, |_| panic!("on purpose")).unwrap();
    pool.send("first", 1000).unwrap();
    pool.append(&[1, 2, 3]);
    pool.flush();
    pool.wait_for_room();
    assert_eq!(pool.send("second", 1), Err("second"));
    assert!(!pool.close());
    assert_eq!(pool.dropped(), 3);
}

#[test]
fn the_child_of_a_fork_does_not_wait_for_its_parents_thread() {
    unsafe extern "C" {
        fn fork() -> i32;
        fn waitpid(pid: i32, status: *mut i32, options: i32) -> i32;
        safe fn _exit(status: i32) -> !;
    }
    let (pool, seen, gate) = gated(SMALL);
    pool.send(1, 1000).unwrap();
    // SAFETY: the child uses only the pool, and leaves without running anything else.
    let child = unsafe { fork() };
    if child == 0 {
        pool.append(&[7]);
        pool.flush();
        pool.wait_for_room();
        let refused = pool.send(2, 1);
        drop(pool);
        _exit(if refused == Err(2) { 0 } else { 1 });
    }
    let mut status = -1;
    // SAFETY: the pointer is valid.
    assert_eq!((unsafe { waitpid(child, &mut status, 0) }, status), (child, 0));
    drop((gate, pool));
    assert_eq!(*seen.lock().unwrap(), (vec![], vec![1]));
}
