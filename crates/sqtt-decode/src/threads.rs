//! The caller's threads. The decoder starts none, and no result depends on having any.

use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic of the lock's last holder reaches the caller through [`Threads`].
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A piece of work that runs once.
pub type Task<'a> = &'a mut (dyn FnMut() + Send);

/// Runs two tasks, perhaps at the same time, and returns when both are done.
#[derive(Clone, Copy, Debug)]
pub struct Threads(pub fn(Task<'_>, Task<'_>));

impl Threads {
    /// The calling thread alone.
    pub const ONE: Self = Self(|first, second| _ = (first(), second()));

    pub(crate) fn join<A: Send, B: Send>(
        self,
        first: impl FnOnce() -> A + Send,
        second: impl FnOnce() -> B + Send,
    ) -> (A, B) {
        let (mut first, mut second, mut a, mut b) = (Some(first), Some(second), None, None);
        self.0(&mut || a = first.take().map(|f| f()), &mut || b = second.take().map(|f| f()));
        a.zip(b).expect("each task runs once")
    }

    pub(crate) fn for_each<T: Send>(self, items: &mut [T], work: &(impl Fn(&mut T) + Sync)) {
        if items.len() < 2 {
            return items.iter_mut().for_each(work);
        }
        let (front, back) = items.split_at_mut(items.len() / 2);
        self.join(|| self.for_each(front, work), || self.for_each(back, work));
    }

    /// The result for the lowest index that has one. Every index is tried.
    pub(crate) fn find_first<T: Send>(
        self,
        indices: Range<usize>,
        find: &(impl Fn(usize) -> Option<T> + Sync),
    ) -> Option<T> {
        let mut results = Vec::from_iter(indices.map(|index| (index, None)));
        self.for_each(&mut results, &|(index, result)| *result = find(*index));
        results.into_iter().find_map(|(_, result)| result)
    }
}
