//! A handle on a submitted batch, which shows when the device has finished with it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::task::Waker;

use parking_lot::Mutex;

/// The first words of a buffer, to be mapped after a submission.
pub(super) struct MapRequest<'a> {
    pub buffer: &'a wgpu::Buffer,
    pub words: u32,
}

/// A submitted batch. It has *finished* when all the buffers that it maps have answered.
///
/// That is not yet proof that it ran: use its results only once it is
/// [retired](super::Context::is_retired).
pub(crate) struct Submission {
    /// Batches are numbered from 1, in order.
    pub(super) batch: u64,
    /// What wgpu waits for. A browser gives none.
    pub(super) index: Option<wgpu::SubmissionIndex>,
    pending_maps: AtomicUsize,
    has_failed: AtomicBool,
    waker: Mutex<Option<Waker>>,
}

impl Submission {
    /// Starts to map the buffers of a batch that was just submitted. Mapping fails on a lost device,
    /// which lets usm see a loss while the device's own callbacks belong to the application.
    pub(super) fn start(
        batch: u64,
        index: Option<wgpu::SubmissionIndex>,
        maps: &[MapRequest<'_>],
    ) -> Arc<Self> {
        let submission = Arc::new(Self {
            batch,
            index,
            pending_maps: maps.len().into(),
            has_failed: false.into(),
            waker: Mutex::default(),
        });
        for &MapRequest { buffer, words } in maps {
            let is_read = buffer.usage().contains(wgpu::BufferUsages::COPY_DST);
            let mode = if is_read { wgpu::MapMode::Read } else { wgpu::MapMode::Write };
            let submission = submission.clone();
            buffer.map_async(mode, ..4 * u64::from(words), move |result| {
                submission.has_failed.fetch_or(result.is_err(), Ordering::SeqCst);
                if submission.pending_maps.fetch_sub(1, Ordering::SeqCst) == 1 {
                    submission.wake();
                }
            });
        }
        submission
    }

    pub fn is_finished(&self) -> bool {
        self.pending_maps.load(Ordering::SeqCst) == 0
    }

    pub(super) fn has_failed(&self) -> bool {
        self.has_failed.load(Ordering::SeqCst)
    }

    /// Sets the one task to wake when the submission finishes. Outside a browser, wgpu notices that only
    /// while some thread polls the device.
    pub fn set_waker(&self, waker: &Waker) {
        *self.waker.lock() = Some(waker.clone());
    }

    pub fn wake(&self) {
        // The lock is released first, since a waker is the user's code.
        let waker = self.waker.lock().take();
        if let Some(waker) = waker {
            waker.wake();
        }
    }
}
