//! Catching the faults of runs that the application submits: those of `record`, and of a shader's bind
//! groups.
//!
//! usm cannot know when such a run happens, so it cannot lend it a place in one batch's fault buffer.
//! The run is given a *watch* instead: fault words that stay in place until it can no longer run. A
//! batch that uses a watched box starts by *collecting* all the watches, with one copy for each block of
//! them. Other batches pay nothing.
//!
//! ```text
//! kernel.record(encoder, a)     gets a watch, and `a` is watched from now on
//! queue.submit(encoder)         the run faults, and writes its watch
//! a.read()                      its batch copies out the watches and clears them; the read fails
//! ```

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use rustc_hash::FxHashMap;
use wgpu::BufferUsages;

use super::driver::{Buffer, Driver};
use super::faults::{FAULT_WORDS, FaultLog, RunInfo};
use crate::Result;

const WATCHES_PER_BLOCK: usize = 1024;

/// The words that this many watches take.
fn words_of(watches: usize) -> u32 {
    FAULT_WORDS * watches as u32
}

struct Watch {
    run: RunInfo,
    /// Alive while the run may yet happen: held by the encoders that it was recorded in, or by its shader.
    token: Weak<()>,
    /// Set by `Shader::bind_group`. wgpu never reports that a bind group was dropped, so it is watched
    /// until its boxes or its shader are.
    is_of_bind_group: bool,
}

impl Watch {
    fn has_expired(&self) -> bool {
        self.token.strong_count() == 0 || self.is_of_bind_group && self.run.is_orphaned()
    }
}

/// The watches that share one buffer.
struct WatchBlock {
    buffer: Buffer,
    /// `None` for one that has ended. Its words are never reused, since a bind group may outlive it.
    watches: Vec<Option<Watch>>,
}

impl WatchBlock {
    fn is_full(&self) -> bool {
        self.watches.len() == WATCHES_PER_BLOCK
    }
}

#[derive(Clone, Copy)]
struct WatchId {
    block: u64,
    index: usize,
}

/// Where a watched run reports its fault.
pub(crate) struct FaultSlot {
    pub buffer: Buffer,
    pub word: u32,
    /// Keeps the watch from expiring.
    pub(super) token: Arc<()>,
}

/// A block that a batch collects, with the number of watches that it had then.
struct CollectedBlock {
    block: u64,
    watches: usize,
}

/// The watches that one batch collects.
#[derive(Default)]
pub(super) struct WatchCollection {
    blocks: Vec<CollectedBlock>,
    /// The watches that are collected for the last time.
    expired: Vec<WatchId>,
}

impl WatchCollection {
    pub fn words(&self) -> u32 {
        self.blocks.iter().map(|collected| words_of(collected.watches)).sum()
    }
}

#[derive(Default)]
pub(super) struct Watches {
    blocks: BTreeMap<u64, WatchBlock>,
    next_block: u64,
    /// The watches that have not expired. Equal runs share one.
    active: FxHashMap<RunInfo, WatchId>,
}

impl Watches {
    /// Finds or adds the watch for `run`. For a bind group, `shader` is the token of its shader.
    pub fn watch(
        &mut self,
        driver: &Driver,
        run: RunInfo,
        shader: Option<&Arc<()>>,
    ) -> Result<FaultSlot> {
        let id = match self.active.get(&run) {
            Some(&id) => id,
            None => self.add(driver, run, shader.is_some())?,
        };
        let block = self.blocks.get_mut(&id.block).expect("an active watch has a block");
        let watch = block.watches[id.index].as_mut().expect("an active watch is in its block");
        let token = watch.token.upgrade().or_else(|| shader.cloned()).unwrap_or_default();
        watch.token = Arc::downgrade(&token);
        Ok(FaultSlot { buffer: block.buffer.clone(), word: words_of(id.index), token })
    }

    fn add(&mut self, driver: &Driver, run: RunInfo, is_of_bind_group: bool) -> Result<WatchId> {
        // Only full blocks are removed, so one with room is always the newest.
        if self.blocks.values().next_back().is_none_or(WatchBlock::is_full) {
            let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
            let buffer = driver.buffer(usage, 4 * u64::from(words_of(WATCHES_PER_BLOCK)))?;
            self.blocks.insert(self.next_block, WatchBlock { buffer, watches: Vec::new() });
            self.next_block += 1;
        }
        let (&number, block) = self.blocks.iter_mut().next_back().expect("a block has room");
        let id = WatchId { block: number, index: block.watches.len() };
        run.set_boxes_watched();
        self.active.insert(run.clone(), id);
        block.watches.push(Some(Watch { run, token: Weak::new(), is_of_bind_group }));
        Ok(id)
    }

    /// The runs that may yet pass on a fault.
    pub fn runs(&self) -> impl Iterator<Item = &RunInfo> {
        self.blocks.values().flat_map(|block| &block.watches).flatten().map(|watch| &watch.run)
    }

    /// An upper bound on the words of a collection that starts now.
    pub fn words(&self) -> u32 {
        self.blocks.values().map(|block| words_of(block.watches.len())).sum()
    }

    /// Decides what a batch collects. For watches that have expired, this is the last time.
    pub fn start_collection(&mut self) -> WatchCollection {
        let mut collection = WatchCollection::default();
        if self.active.is_empty() {
            return collection;
        }
        for (&number, block) in &self.blocks {
            collection.blocks.push(CollectedBlock { block: number, watches: block.watches.len() });
        }
        self.active.retain(|_, id| {
            let watch = self.blocks[&id.block].watches[id.index].as_ref();
            let has_expired = watch.is_none_or(Watch::has_expired);
            if has_expired {
                collection.expired.push(*id);
            }
            !has_expired
        });
        collection
    }

    /// Records the commands that copy the watches to `readback`, from `first_word` on, and clear them.
    pub fn encode_collection(
        &self,
        collection: &WatchCollection,
        encoder: &mut wgpu::CommandEncoder,
        readback: &wgpu::Buffer,
        first_word: u32,
    ) {
        let mut offset = 4 * u64::from(first_word);
        for collected in &collection.blocks {
            let buffer = &self.blocks[&collected.block].buffer;
            let bytes = 4 * u64::from(words_of(collected.watches));
            encoder.copy_buffer_to_buffer(buffer, 0, readback, offset, bytes);
            encoder.clear_buffer(buffer, 0, Some(bytes));
            offset += bytes;
        }
    }

    /// Logs the faults in the `words` that a batch collected, and frees the watches that had expired.
    pub fn finish_collection(
        &mut self,
        collection: WatchCollection,
        words: &[u32],
        faults: &mut FaultLog,
        batch: u64,
    ) {
        // An earlier batch may have freed a watch, or its whole block, since this one was submitted.
        let watches = collection.blocks.iter().flat_map(|collected| {
            let block = self.blocks.get(&collected.block);
            (0..collected.watches).map(move |index| block?.watches[index].as_ref())
        });
        for (watch, words) in watches.clone().zip(words.as_chunks().0) {
            if let Some(watch) = watch {
                faults.add(&watch.run, *words, batch);
            }
        }
        faults.propagate_through_all(watches.flatten().map(|watch| &watch.run), batch);

        for id in collection.expired {
            let block = self.blocks.get_mut(&id.block).expect("a block outlasts its watches");
            block.watches[id.index] = None;
        }
        if !collection.blocks.is_empty() {
            self.blocks
                .retain(|_, block| !block.is_full() || block.watches.iter().any(Option::is_some));
        }
    }
}
