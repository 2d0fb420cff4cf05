//! Submitting the open batch, and bounding the work in flight.

use std::mem::take;
use std::sync::Arc;

use super::batch::{Batch, MAX_COMMANDS, MAX_UNIFORM_WORDS, USUAL_FAULT_WORDS};
use super::state::{BatchBuffers, InFlightBatch, Queue};
use crate::runtime::command;
use crate::runtime::driver::Driver;
use crate::runtime::executor::CAN_BLOCK;
use crate::runtime::proof::{PASS_COUNT_WORD, Proof};
use crate::runtime::submission::{MapRequest, Submission};
use crate::runtime::watch::WatchCollection;
use crate::{Error, Result};

/// A batch of this many workgroups is worth starting on an idle device, while the host goes on. The
/// number doubles with each batch in flight.
const WORKGROUPS_WORTH_SUBMITTING: u64 = 1 << 16;
/// So is a batch that holds this many staging buffers, since later uploads would have to make new ones.
const STAGING_BUFFERS_WORTH_SUBMITTING: usize = 4;
/// At either of these, submitting first waits for the oldest batch.
const MAX_BATCHES_IN_FLIGHT: usize = 64;
const MAX_COMMANDS_IN_FLIGHT: usize = 16 * MAX_COMMANDS;

impl Queue {
    /// Whether the open batch should be submitted without waiting for more.
    pub fn is_worth_submitting(&self) -> bool {
        self.open.workgroups >> self.in_flight.len().min(32) >= WORKGROUPS_WORTH_SUBMITTING
            || self.open.maps.len() >= STAGING_BUFFERS_WORTH_SUBMITTING
    }

    /// Submits the open batch, even an empty one.
    ///
    /// If there is no memory for its buffers, the batch stays open. Any later failure is fatal to the
    /// `Gpu`, since the calls whose work is lost have already returned.
    pub fn submit(&mut self, driver: &Driver) -> Result<Arc<Submission>> {
        let watch_words = if self.open.collects_faults { self.watches.words() } else { 0 };
        let own_words = self.open.fault_words() + self.open.timestamp_words();
        let mut buffers =
            self.acquire_buffers(driver, own_words.max(USUAL_FAULT_WORDS) + watch_words)?;
        let mut batch = take(&mut self.open);
        let collection = if batch.collects_faults {
            self.watches.start_collection()
        } else {
            WatchCollection::default()
        };
        let commands = batch.commands.len();
        let submitted = driver.guard("submitting", || {
            self.encode_and_submit(driver, &mut buffers, &mut batch, &collection)
        });
        let submission = match submitted {
            Ok(Some(submission)) if !submission.has_failed() => submission,
            Ok(_) => {
                driver.probe()?;
                let error = Error::device("the queue took no work; is it the device's own?");
                return Err(driver.fail(error));
            }
            Err(error) => {
                let hint = "if wgpu panicked, the queue may be another device's";
                return Err(driver.fail(Error::device(format!("work was lost: {error}; {hint}"))));
            }
        };
        submission.await_answers(driver);
        batch.destroyers.clear();
        self.in_flight.push_back(InFlightBatch {
            submission: submission.clone(),
            buffers,
            batch,
            collection,
            commands,
        });
        Ok(submission)
    }

    /// Returns `None` if wgpu did not take the work.
    fn encode_and_submit(
        &self,
        driver: &Driver,
        buffers: &mut BatchBuffers,
        batch: &mut Batch,
        collection: &WatchCollection,
    ) -> Option<Arc<Submission>> {
        let BatchBuffers { uniforms, readback, proof } = buffers;
        let mut encoder = driver.device.create_command_encoder(&Default::default());
        let fault_words = batch.fault_words();
        let first_timestamp = fault_words + collection.words();
        let mut maps =
            vec![MapRequest { buffer: readback, words: first_timestamp + batch.timestamp_words() }];

        if !batch.uniforms.is_empty() {
            let words = take(&mut batch.uniforms);
            let bytes: &[u8] = bytemuck::cast_slice(&words);
            let size = bytes.len() as u64;
            uniforms.get_mapped_range_mut(..size).ok()?.copy_from_slice(bytes);
            uniforms.unmap();
            encoder.copy_buffer_to_buffer(uniforms, 0, &self.uniform_buffer, 0, size);
            maps.push(MapRequest { buffer: uniforms, words: MAX_UNIFORM_WORDS as u32 });
        }
        self.watches.encode_collection(collection, &mut encoder, readback, fault_words);
        let commands = take(&mut batch.commands);
        let timestamps = self.profiles.timestamps.as_ref();
        let passes =
            command::encode(commands, &mut encoder, self.pass_counter.as_ref(), timestamps);
        self.profiles.encode_readback(
            batch.timed.len() as u32,
            &mut encoder,
            readback,
            first_timestamp,
        );

        *proof = Proof { first_word: 1 - proof.first_word, passes };
        let start = 4 * u64::from(proof.first_word);
        let end = 4 * u64::from(fault_words);
        encoder.copy_buffer_to_buffer(&self.fault_buffer, start, readback, 0, end - start);
        if batch.report_words > 0 {
            let after_tokens = 4 * u64::from(PASS_COUNT_WORD);
            encoder.clear_buffer(&self.fault_buffer, after_tokens, Some(end - after_tokens));
        }

        let index = driver.queue.submit([encoder.finish()]);
        // Only a browser gives no index for work that it took.
        if index.is_none() && CAN_BLOCK {
            return None;
        }
        for map in &batch.maps {
            maps.push(MapRequest { buffer: &map.staging.buffer, words: map.words });
        }
        Some(Submission::start(driver, self.open_number(), index, &maps))
    }

    /// Buffers for a batch that reads back this many words. It waits for earlier batches while too much
    /// is in flight, or while there is no memory.
    fn acquire_buffers(&mut self, driver: &Driver, readback_words: u32) -> Result<BatchBuffers> {
        loop {
            self.retire_finished(driver)?;
            if !(CAN_BLOCK && self.is_full()) {
                match self.reuse_or_create_buffers(driver, readback_words) {
                    Err(Error::OutOfMemory { .. }) if CAN_BLOCK && !self.in_flight.is_empty() => {}
                    result => return result,
                }
            }
            driver.count_wait();
            driver
                .poll(self.in_flight.front().and_then(|oldest| oldest.submission.index.as_ref()))?;
        }
    }

    fn is_full(&self) -> bool {
        let commands: usize = self.in_flight.iter().map(|batch| batch.commands).sum();
        self.in_flight.len() >= MAX_BATCHES_IN_FLIGHT || commands >= MAX_COMMANDS_IN_FLIGHT
    }

    fn reuse_or_create_buffers(
        &mut self,
        driver: &Driver,
        readback_words: u32,
    ) -> Result<BatchBuffers> {
        let bytes = 4 * u64::from(readback_words);
        if let Some(idle) = self.idle_buffers.pop_if(|idle| idle.readback.size() >= bytes) {
            return Ok(idle);
        }
        let buffers = BatchBuffers::new(driver, readback_words)?;
        // They replace the idle pair that was too small, if there was one.
        self.idle_buffers.pop();
        Ok(buffers)
    }
}
