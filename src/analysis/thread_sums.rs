//! Sums that any thread may add waves to.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::model::Wave;
use crate::parallel;

/// One `T` for each thread that is adding at the same time. A `T` may be as large as the program,
/// so there is not one for each wave, batch or engine. What it holds must not depend on order.
#[derive(Debug, Default)]
pub struct ThreadSums<T>(Mutex<Vec<T>>);

impl<T: Default + Send> ThreadSums<T> {
    /// Calls `add` for each wave, in parallel.
    pub fn add(&self, waves: &[Arc<Wave>], add: impl Fn(&mut T, &Wave) + Sync) {
        // Short waves go in groups, so that the lock is taken rarely.
        let group = waves.len().div_ceil(4 * rayon::current_num_threads()).max(1);
        parallel::map(waves.chunks(group), |waves| {
            let mut sums = self.idle().pop().unwrap_or_default();
            waves.iter().for_each(|wave| add(&mut sums, wave));
            self.idle().push(sums);
        });
    }

    pub fn merged(self, merge: impl Fn(&mut T, T)) -> T {
        let mut all = self.into_sums();
        let mut total = all.next().unwrap_or_default();
        all.for_each(|other| merge(&mut total, other));
        total
    }

    pub fn into_sums(self) -> impl Iterator<Item = T> {
        self.0.into_inner().unwrap_or_else(PoisonError::into_inner).into_iter()
    }

    fn idle(&self) -> MutexGuard<'_, Vec<T>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
