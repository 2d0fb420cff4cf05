//! Uploading with no staging buffer and no copy, where the device's memory is the host's.
//!
//! The box's own buffers are mapped, and the cores write their words in place. Mapping waits for all
//! work on a buffer, so this is done only while the device is idle.

use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, TryRecvError};

use parking_lot::Mutex;
use rayon::prelude::*;

use super::blocks::{self, BLOCK_BYTES, BlockWrite};
use super::parts::UploadParts;
use crate::Result;
use crate::runtime::context::Context;
use crate::runtime::driver::Driver;
use crate::runtime::storage::{Storage, Window};
use crate::units::WordAddress;

/// A window that the host may write, until this is dropped.
struct MappedWindow<'a> {
    driver: &'a Driver,
    window: &'a Window,
}

impl<'a> MappedWindow<'a> {
    /// No unfinished work may use the window, so this does not wait for the device.
    fn new(driver: &'a Driver, window: &'a Window) -> Result<Self> {
        let (sender, receiver) = mpsc::channel();
        let done = move |result| drop(sender.send(result));
        driver.guard("transferring", || window.buffer.map_async(wgpu::MapMode::Write, .., done))?;
        let mapped = Self { driver, window };
        loop {
            driver.poll(None)?;
            match receiver.try_recv() {
                Ok(Ok(())) => return Ok(mapped),
                // Another thread polled first, and is about to run the callback.
                Err(TryRecvError::Empty) => std::thread::yield_now(),
                _ => return Err(driver.lost()),
            }
        }
    }
}

impl Drop for MappedWindow<'_> {
    fn drop(&mut self) {
        let _lost = self.driver.guard("transferring", || self.window.buffer.unmap());
    }
}

impl Context {
    /// Whether [`send_directly`](Self::send_directly) can start now.
    pub fn may_send_directly(&self, to: &Storage) -> Result<bool> {
        let is_mappable = to.windows[0].buffer.usage().contains(wgpu::BufferUsages::MAP_WRITE);
        Ok(is_mappable && self.is_idle()?)
    }

    /// Has each part written straight into `to`.
    pub fn send_directly<P: UploadParts>(&self, to: &Storage, parts: &P) -> Result<()> {
        self.counters.direct_uploads.fetch_add(1, Ordering::Relaxed);
        let mapped = to.windows.iter().map(|window| MappedWindow::new(&self.driver, window));
        let mapped = mapped.collect::<Result<Vec<_>>>()?;
        let views = mapped.iter().map(|mapped| mapped.window.buffer.get_mapped_range_mut(..));
        let mut views = views.collect::<Result<Vec<_>, _>>().map_err(|_| self.driver.lost())?;
        let mut blocks = Vec::new();
        for view in &mut views {
            let mut rest = view.slice(..);
            while !rest.is_empty() {
                let bytes = rest.len().min(BLOCK_BYTES);
                let (block, after) = rest.split_at(bytes);
                blocks.push(Mutex::new(block));
                rest = after;
            }
        }

        let store = |address: WordAddress, words: &[u32]| {
            self.counters.uploaded.fetch_add(4 * words.len() as u64, Ordering::Relaxed);
            for BlockWrite { block, range, bytes } in blocks::split(address.index(), words) {
                blocks[block].lock().slice(range).copy_from_slice(bytes);
            }
        };
        let write = |scratch: &mut P::Scratch, part: usize| parts.write(part, scratch, &mut &store);
        if parts.is_parallel() {
            return (0..parts.count()).into_par_iter().try_for_each_init(Default::default, write);
        }
        let mut scratch = Default::default();
        (0..parts.count()).try_for_each(|part| write(&mut scratch, part))
    }
}
