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
use super::faults::{FaultLog, RunInfo};
use super::print::Printer;
use crate::Result;
use crate::compiler::report::FAULT_WORDS;

/// The size of a block, unless it is for one watch that needs more.
const BLOCK_WORDS: u32 = 1024 * FAULT_WORDS;

struct Watch {
    run: RunInfo,
    /// Where its report starts in its block.
    word: u32,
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
    /// The words that those have taken.
    words: u32,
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

/// A block that a batch collects, with the number of watches and of words that it had then.
struct CollectedBlock {
    block: u64,
    watches: usize,
    words: u32,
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
        self.blocks.iter().map(|collected| collected.words).sum()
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
        Ok(FaultSlot { buffer: block.buffer.clone(), word: watch.word, token })
    }

    fn add(&mut self, driver: &Driver, run: RunInfo, is_of_bind_group: bool) -> Result<WatchId> {
        let words = run.program.report_words();
        if self.blocks.values().next_back().is_none_or(|newest| newest.words + words > BLOCK_WORDS)
        {
            let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
            let buffer = driver.buffer(usage, 4 * u64::from(words.max(BLOCK_WORDS)))?;
            self.blocks
                .insert(self.next_block, WatchBlock { buffer, watches: Vec::new(), words: 0 });
            self.next_block += 1;
        }
        let (&number, block) = self.blocks.iter_mut().next_back().expect("a block has room");
        let id = WatchId { block: number, index: block.watches.len() };
        run.set_boxes_watched();
        self.active.insert(run.clone(), id);
        block.watches.push(Some(Watch {
            run,
            word: block.words,
            token: Weak::new(),
            is_of_bind_group,
        }));
        block.words += words;
        Ok(id)
    }

    /// The runs that may yet pass on a fault.
    pub fn runs(&self) -> impl Iterator<Item = &RunInfo> {
        self.blocks.values().flat_map(|block| &block.watches).flatten().map(|watch| &watch.run)
    }

    /// An upper bound on the words of a collection that starts now.
    pub fn words(&self) -> u32 {
        self.blocks.values().map(|block| block.words).sum()
    }

    /// Decides what a batch collects. For watches that have expired, this is the last time.
    pub fn start_collection(&mut self) -> WatchCollection {
        let mut collection = WatchCollection::default();
        if self.active.is_empty() {
            return collection;
        }
        for (&number, block) in &self.blocks {
            collection.blocks.push(CollectedBlock {
                block: number,
                watches: block.watches.len(),
                words: block.words,
            });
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
            let bytes = 4 * u64::from(collected.words);
            encoder.copy_buffer_to_buffer(buffer, 0, readback, offset, bytes);
            encoder.clear_buffer(buffer, 0, Some(bytes));
            offset += bytes;
        }
    }

    /// Logs the faults in the `words` that a batch collected, and frees the watches that had expired.
    pub fn finish_collection(
        &mut self,
        collection: WatchCollection,
        mut words: &[u32],
        faults: &mut FaultLog,
        batch: u64,
    ) {
        let mut runs = Vec::new();
        for collected in &collection.blocks {
            let reports = words.split_off(..collected.words as usize).unwrap_or_default();
            // An earlier batch may have freed a watch, or its whole block, since this one was submitted.
            let Some(block) = self.blocks.get(&collected.block) else { continue };
            for Watch { run, word, .. } in block.watches[..collected.watches].iter().flatten() {
                let report = &reports[*word as usize..][..run.program.report_words() as usize];
                faults.add(run, report, batch);
                Printer::default().print(&run.program, report, true);
                runs.push(run);
            }
        }
        faults.propagate_through_all(runs.into_iter(), batch);

        for id in collection.expired {
            let block = self.blocks.get_mut(&id.block).expect("a block outlasts its watches");
            block.watches[id.index] = None;
        }
        if !collection.blocks.is_empty() {
            // Only the newest block is given more watches.
            let newest = self.next_block - 1;
            self.blocks
                .retain(|&n, block| n == newest || block.watches.iter().any(Option::is_some));
        }
    }
}
