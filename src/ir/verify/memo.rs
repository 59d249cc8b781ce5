//! Caches that verifier hooks share.

use std::any::Any;
use std::sync::{Mutex, PoisonError};

/// One value of each type. A clone is empty, so parallel jobs share nothing.
#[derive(Default)]
pub(super) struct Memos(Mutex<Vec<Box<dyn Any + Send>>>);

impl Clone for Memos {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Memos {
    /// The lock is not held during `consult`, which may therefore ask for another memo.
    pub fn with<T: Default + Send + 'static, R>(&self, consult: impl FnOnce(&mut T) -> R) -> R {
        let all = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = all().extract_if(.., |memo| memo.is::<T>()).next();
        let mut memo: Box<T> = kept.and_then(|memo| memo.downcast().ok()).unwrap_or_default();
        let outcome = consult(&mut memo);
        all().push(memo);
        outcome
    }
}
