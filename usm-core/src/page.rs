//! Words that arrive a page at a time, so that a download need neither wait for all of them nor hold
//! them all at once. The runtime supplies pages and the host layer reads them; this is all that the two
//! know of each other.
#![allow(unsafe_code)]

use std::ptr::NonNull;
use std::sync::Arc;

use crate::Result;

/// Words, and whatever keeps them alive: a mapped buffer, or a `Vec`.
#[derive(Clone)]
pub(crate) struct Page {
    words: NonNull<[u32]>,
    owner: Arc<dyn Send + Sync>,
}

// SAFETY: it is a shared slice with its owner, which is `Send + Sync`.
unsafe impl Send for Page {}
// SAFETY: as above.
unsafe impl Sync for Page {}

impl Page {
    pub fn new<O: Send + Sync + 'static>(owner: Arc<O>, words: fn(&O) -> &[u32]) -> Self {
        let words = words(&owner).into();
        Self { words, owner }
    }

    #[inline]
    pub fn words(&self) -> &[u32] {
        // SAFETY: it was borrowed from the owner, which the `Arc` keeps in place and shared.
        unsafe { self.words.as_ref() }
    }

    /// Whether a clone of it is alive, so that dropping this one would free nothing.
    pub fn is_in_use_elsewhere(&self) -> bool {
        Arc::strong_count(&self.owner) > 1
    }
}

/// A range of words, cut into pages of one size.
pub(crate) trait Pages: Sync {
    /// The base 2 logarithm of the words in a page.
    fn shift(&self) -> u32;
    /// A page. It blocks if the page is still on its way from the device.
    fn page(&self, index: usize) -> Result<Page>;
}
