//! Running jobs on the current rayon pool. rayon's iterators are compiled anew for each closure, so
//! most jobs go through these few.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use crate::error::Result;

type Job<'a> = &'a (dyn Fn(usize) -> Result<()> + Sync);

/// How many of so many engines are in progress at once. Each has memory of its own, and so has each
/// further thread that helps with one.
pub(crate) fn engines_at_once(engines: usize) -> usize {
    const MOST: usize = 16;
    engines.min(if rayon::current_num_threads() <= MOST { MOST } else { MOST / 2 })
}

/// Runs jobs of different kinds.
pub(crate) fn all(jobs: &mut [&mut (dyn FnMut() + Send)]) {
    match jobs {
        [] => {}
        [only] => only(),
        [first, rest @ ..] => _ = rayon::join(first, || all(rest)),
    }
}

/// The result of `work` for each item, in their order.
pub(crate) fn map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    try_map(items, |item| Ok(work(item))).unwrap_or_default()
}

/// The same, but no further item is begun after an error.
pub(crate) fn try_map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    run(items, work, in_any_order)
}

/// The same for shader engines, each of which takes long and has memory of its own.
pub(crate) fn each_engine<T: Send, R: Send>(
    engines: impl IntoIterator<Item = T>,
    in_order: bool,
    work: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    run(engines, work, if in_order { |count, job| (0..count).try_for_each(job) } else { unnested })
}

fn in_any_order(count: usize, job: Job<'_>) -> Result<()> {
    (0..count).into_par_iter().with_max_len(count.div_ceil(256)).try_for_each(job)
}

/// Never starts a second job on a thread that waits in its first.
fn unnested(count: usize, job: Job<'_>) -> Result<()> {
    let next = AtomicUsize::new(0);
    (0..engines_at_once(count)).par_bridge().try_for_each(|_| {
        let mut left =
            std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&at| at < count);
        left.try_for_each(job).inspect_err(|_| next.store(count, Relaxed))
    })
}

fn run<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> Result<R> + Sync,
    schedule: fn(usize, Job<'_>) -> Result<()>,
) -> Result<Vec<R>> {
    let slots = Vec::from_iter(items.into_iter().map(|item| Mutex::new((Some(item), None))));
    schedule(slots.len(), &|position| {
        let (item, result) = &mut *slots[position].lock().unwrap_or_else(PoisonError::into_inner);
        *result = item.take().map(&work).transpose()?;
        Ok(())
    })?;
    Ok(slots.into_iter().filter_map(|slot| slot.into_inner().ok()?.1).collect())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn engines_in_progress_are_bounded_at_any_number_of_threads() {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(48).build().unwrap();
        let (running, most) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let work = |engine| {
            most.fetch_max(running.fetch_add(1, Relaxed) + 1, Relaxed);
            std::thread::sleep(Duration::from_millis(20));
            running.fetch_sub(1, Relaxed);
            Ok(engine)
        };
        let engines = Vec::from_iter(0..48);
        assert_eq!(pool.install(|| each_engine(engines.clone(), false, work)).unwrap(), engines);
        assert!(most.into_inner() <= 8);
    }
}
