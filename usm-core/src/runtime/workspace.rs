//! Memory that usm's own kernels work in, kept from call to call.
//!
//! Allocating takes longer than most sorts and edits do. Commands run in order, so a storage can serve the next
//! call as soon as the last holder has dropped it, whether or not that one's commands have run.

use super::context::Context;
use super::storage::{AccessPattern, Storage};
use crate::Result;

/// Smaller requests all get this many words, so that one storage serves them in turn.
const MIN_WORDS: u64 = 16 << 10;
/// A storage serves no request that is smaller by more than this factor.
const MAX_EXCESS: u64 = 4;
/// A storage that none of this many requests has taken is freed.
const MAX_IDLE_REQUESTS: u64 = 256;

struct KeptStorage {
    storage: Storage,
    /// The request that took it last.
    request: u64,
}

#[derive(Default)]
pub(super) struct Workspaces {
    kept: Vec<KeptStorage>,
    requests: u64,
}

impl Workspaces {
    /// The smallest idle storage that suits.
    fn take(&mut self, words: u64) -> Option<Storage> {
        self.requests += 1;
        self.kept.retain(|kept| self.requests - kept.request <= MAX_IDLE_REQUESTS);
        let suits = |kept: &&mut KeptStorage| {
            (words..=MAX_EXCESS * words).contains(&kept.storage.words.into())
                && kept.storage.is_unique()
        };
        let kept = self.kept.iter_mut().filter(suits).min_by_key(|kept| kept.storage.words)?;
        kept.request = self.requests;
        Some(kept.storage.clone())
    }
}

impl Context {
    /// Storage of at least this many words, with any contents. No other caller gets it while a clone of it, or
    /// a [`Work`](super::Work) that runs a kernel on it, lives. `what` starts the error's text if it is too large.
    pub fn workspace(&self, words: u64, what: impl FnOnce() -> String) -> Result<Storage> {
        self.sizes.value.check(words.saturating_mul(4), what)?;
        let words = words.max(MIN_WORDS);
        if let Some(storage) = self.workspaces.lock().take(words) {
            return Ok(storage);
        }
        // A little to spare serves a need that creeps up.
        let roomy = (words + words / 8).min(self.sizes.value.max / 4);
        let storage = self.allocate_for(AccessPattern::Random, roomy, String::new)?;
        let mut workspaces = self.workspaces.lock();
        let request = workspaces.requests;
        workspaces.kept.push(KeptStorage { storage: storage.clone(), request });
        Ok(storage)
    }
}
