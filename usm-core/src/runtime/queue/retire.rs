//! Retiring finished batches: checking that each ran, logging its faults, and recycling its buffers.

use super::batch::FaultEvent;
use super::state::{InFlightBatch, Queue};
use crate::Result;
use crate::runtime::driver::Driver;
use crate::runtime::faults::Reported;
use crate::runtime::proof::HEADER_WORDS;

impl Queue {
    /// Retires batches in order, up to the first that has not finished. It does not poll the device.
    ///
    /// A batch that finished without running is fatal to the `Gpu`.
    pub fn retire_finished(&mut self, driver: &Driver) -> Result<()> {
        driver.check()?;
        while let Some(oldest) =
            self.in_flight.pop_front_if(|oldest| oldest.submission.is_finished())
        {
            self.retire(driver, oldest)?;
        }
        Ok(())
    }

    fn retire(&mut self, driver: &Driver, finished: InFlightBatch) -> Result<()> {
        let InFlightBatch { submission, buffers, batch, collection, .. } = finished;
        if submission.has_failed() {
            return Err(driver.lost());
        }
        let bytes =
            4 * u64::from(batch.fault_words() + collection.words() + batch.timestamp_words());
        let mapped = buffers.readback.get_mapped_range(..bytes).map_err(|_| driver.lost())?;
        let words: &[u32] = bytemuck::cast_slice(&mapped);
        let (fault_words, words) = words.split_at(batch.fault_words() as usize);
        let (watch_words, timestamps) = words.split_at(collection.words() as usize);
        buffers.proof.check(fault_words).map_err(|error| driver.fail(error))?;

        self.watches.finish_collection(collection, watch_words, &mut self.faults, submission.batch);
        let after_header = &fault_words[(HEADER_WORDS - buffers.proof.first_word) as usize..];
        self.replay(batch.events, after_header, submission.batch);
        self.profiles.add_times(batch.timed, timestamps);

        drop(mapped);
        driver.guard("reading faults", || buffers.readback.unmap())?;
        for map in &batch.maps {
            map.staging.note_mapped();
        }
        self.idle_buffers.push(buffers);
        self.last_retired = submission.batch;
        let open = self.open_number();
        self.faults.forget_dropped_boxes(self.watches.runs(), self.last_retired, open);
        Ok(())
    }

    /// Logs the events of a batch, given the words that its runs left in the fault buffer.
    fn replay(&mut self, events: Vec<FaultEvent>, mut reports: &[u32], batch: u64) {
        for event in events {
            match event {
                FaultEvent::Run { run, is_last } => {
                    self.faults.propagate_through(&run, batch);
                    if let Some(report) = reports.split_off(..run.program.report_words() as usize) {
                        self.faults.add(&run, report, batch);
                        if run.reported == Reported::All {
                            self.printer.print(&run.program, report, is_last);
                        }
                    }
                }
                FaultEvent::WatchedRun(run) => self.faults.propagate_through(&run, batch),
                FaultEvent::Copy { from, to } => self.faults.propagate_copy(&from, &to, batch),
                FaultEvent::Read => self.faults.note_read(),
            }
        }
    }
}
