//! A handle on a submitted batch, which shows when the device has finished with it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use super::driver::Driver;
use super::executor::CAN_BLOCK;
use super::sleepers::Sleepers;

/// The first words of a buffer, to be mapped after a submission.
pub(super) struct MapRequest<'a> {
    pub buffer: &'a wgpu::Buffer,
    pub words: u32,
}

/// A submitted batch. It has *finished* when all the buffers that it maps have answered, and in a browser
/// all the [questions](super::answers) up to its own.
///
/// That is not yet proof that it ran: use its results only once it is
/// [retired](super::Context::is_retired).
pub(crate) struct Submission {
    /// Batches are numbered from 1, in order.
    pub(super) batch: u64,
    /// What wgpu waits for. A browser gives none.
    pub(super) index: Option<wgpu::SubmissionIndex>,
    unanswered: AtomicUsize,
    has_failed: AtomicBool,
    sleepers: Arc<Sleepers>,
}

impl Submission {
    /// Starts to map the buffers of a batch that was just submitted. Mapping fails on a lost device,
    /// which lets usm see a loss while the device's own callbacks belong to the application.
    pub(super) fn start(
        driver: &Driver,
        batch: u64,
        index: Option<wgpu::SubmissionIndex>,
        maps: &[MapRequest<'_>],
    ) -> Arc<Self> {
        let submission = Arc::new(Self {
            batch,
            index,
            unanswered: (maps.len() + usize::from(!CAN_BLOCK)).into(),
            has_failed: false.into(),
            sleepers: driver.sleepers.clone(),
        });
        for &MapRequest { buffer, words } in maps {
            let is_read = buffer.usage().contains(wgpu::BufferUsages::COPY_DST);
            let mode = if is_read { wgpu::MapMode::Read } else { wgpu::MapMode::Write };
            let submission = submission.clone();
            buffer.map_async(mode, ..4 * u64::from(words), move |result| {
                submission.has_failed.fetch_or(result.is_err(), Ordering::SeqCst);
                submission.note_answer();
            });
        }
        submission
    }

    /// Call it once the questions about the submission itself have been asked.
    pub(super) fn await_answers(self: &Arc<Self>, driver: &Driver) {
        if !CAN_BLOCK {
            let submission = self.clone();
            driver.answers.ask(async move { submission.note_answer() });
        }
    }

    fn note_answer(&self) {
        if self.unanswered.fetch_sub(1, Ordering::SeqCst) == 1 && !CAN_BLOCK {
            self.sleepers.wake_up_to(self.batch);
        }
    }

    pub fn is_finished(&self) -> bool {
        self.unanswered.load(Ordering::SeqCst) == 0
    }

    pub(super) fn has_failed(&self) -> bool {
        self.has_failed.load(Ordering::SeqCst)
    }
}
