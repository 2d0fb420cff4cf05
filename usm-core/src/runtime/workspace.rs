//! Memory that usm's own kernels work in, kept from call to call.
//!
//! Allocating takes longer than most sorts and edits do. Commands run in order, so a storage can serve the next
//! call as soon as the last holder has dropped it, whether or not that one's commands have run.

use super::storage::Storage;

/// Smaller requests all get this many words, so that one storage serves them in turn.
pub(super) const MIN_WORDS: u64 = 16 << 10;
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
    pub fn take(&mut self, words: u64) -> Option<Storage> {
        self.requests += 1;
        self.kept.retain(|kept| self.requests - kept.request <= MAX_IDLE_REQUESTS);
        let suits = |kept: &&mut KeptStorage| {
            (words..=MAX_EXCESS * words).contains(&u64::from(kept.storage.words))
                && kept.storage.is_unique()
        };
        let kept = self.kept.iter_mut().filter(suits).min_by_key(|kept| kept.storage.words)?;
        kept.request = self.requests;
        Some(kept.storage.clone())
    }

    pub fn keep(&mut self, storage: Storage) {
        self.kept.push(KeptStorage { storage, request: self.requests });
    }
}
