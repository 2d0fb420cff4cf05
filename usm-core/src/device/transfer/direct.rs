//! Flattening straight into a box, where the device's memory is the host's.

use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, TryRecvError};

use parking_lot::Mutex;
use rayon::prelude::*;

use super::upload::Tap;
use crate::Result;
use crate::device::driver::Driver;
use crate::device::storage::Window;
use crate::device::{Context, Storage};
use crate::flatten::{Flat, Scratch};
use crate::schema::Tables;

/// Threads lock this many words at a time. It divides the size of a window.
const CHUNK: u32 = 16 << 10;

/// A window that the host may write, until this is dropped.
struct Mapping<'a>(&'a Driver, &'a Window);

impl<'a> Mapping<'a> {
    /// No unfinished work may use the window, so this does not wait for the device.
    fn new(driver: &'a Driver, window: &'a Window) -> Result<Self> {
        let (sender, receiver) = mpsc::channel();
        let done = move |result| drop(sender.send(result));
        driver.guard("transferring", || window.buffer.map_async(wgpu::MapMode::Write, .., done))?;
        let mapping = Self(driver, window);
        loop {
            driver.poll(None)?;
            match receiver.try_recv() {
                Ok(Ok(())) => return Ok(mapping),
                // Another thread has taken the callback.
                Err(TryRecvError::Empty) => std::thread::yield_now(),
                _ => return Err(driver.lost()),
            }
        }
    }
}

impl Drop for Mapping<'_> {
    fn drop(&mut self) {
        let _lost = self.0.guard("transferring", || self.1.buffer.unmap());
    }
}

impl Context {
    /// Whether [`send_directly`](Self::send_directly) can start now.
    pub fn may_send_directly(&self, to: &Storage) -> Result<bool> {
        Ok(to.windows[0].buffer.usage().contains(wgpu::BufferUsages::MAP_WRITE)
            && self.is_idle()?)
    }

    /// Writes a whole value. All its rows go to `tap` too.
    pub fn send_directly(
        &self,
        flat: &Flat<'_>,
        tables: &Tables,
        to: &Storage,
        tap: Tap<'_>,
    ) -> Result<()> {
        self.direct_uploads.fetch_add(1, Ordering::Relaxed);
        let windows = to.windows.iter();
        let mappings = windows.map(|window| Mapping::new(&self.driver, window));
        let mappings = mappings.collect::<Result<Vec<_>>>()?;
        let views = mappings.iter().map(|mapping| mapping.1.buffer.get_mapped_range_mut(..));
        let mut views = views.collect::<Result<Vec<_>, _>>().map_err(|_| self.driver.lost())?;
        let mut chunks = Vec::new();
        for view in &mut views {
            let mut rest = view.slice(..);
            while !rest.is_empty() {
                let len = rest.len().min(4 * CHUNK as usize);
                let (chunk, after) = rest.split_at(len);
                chunks.push(Mutex::new(chunk));
                rest = after;
            }
        }

        let put = |mut address: u32, mut words: &[u32]| {
            self.uploaded.fetch_add(4 * words.len() as u64, Ordering::Relaxed);
            while !words.is_empty() {
                let at = (address % CHUNK) as usize;
                let (now, later) = words.split_at(words.len().min(CHUNK as usize - at));
                let mut chunk = chunks[(address / CHUNK) as usize].lock();
                chunk
                    .slice(4 * at..4 * (at + now.len()))
                    .copy_from_slice(bytemuck::cast_slice(now));
                (address, words) = (address + now.len() as u32, later);
            }
        };
        let write = |(scratch, column): &mut (Scratch, Vec<u32>), &job: &usize| {
            flat.write(job, scratch, |table, first, rows| {
                tap(table, first, rows);
                tables.regions[table].scatter(first, rows, column, put);
            })
        };
        if flat.is_parallel() {
            return flat.order.par_iter().try_for_each_init(Default::default, write);
        }
        let mut state = Default::default();
        flat.order.iter().try_for_each(|job| write(&mut state, job))
    }
}
