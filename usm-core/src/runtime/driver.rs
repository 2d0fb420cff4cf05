//! wgpu's device, with its errors and panics turned into ours.
//!
//! By default wgpu panics on an error, or calls a handler that may be the application's. usm must return
//! errors, and set no callback on a device that it borrows. So calls of wgpu go through
//! [`Driver::guard`], which runs them inside error scopes and catches their panics.
//!
//! Some errors are *fatal*: the device is lost, or work was. The driver keeps the first, and every later
//! call returns it. A browser gives its errors [later](super::answers).

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::{Poll, Waker};
use std::time::Duration;

use wgpu::{BufferUsages, ErrorFilter};

use super::answers::{Answers, Verdict};
use super::dedicated;
use super::executor::CAN_BLOCK;
use super::opengl::{self, Guarded, OpenGlLock};
use super::sleepers::Sleepers;
use crate::{Error, Result};

/// A wait on OpenGL holds the context's lock, so it lets other threads in this often.
const OPENGL_WAIT: Duration = Duration::from_millis(5);

pub(crate) type Buffer = Guarded<wgpu::Buffer>;

fn failure(action: &str, cause: &str) -> Error {
    Error::device(format!("the device failed while {action}: {}", cause.trim_end()))
}

/// What came of some calls of wgpu.
struct Caught<R> {
    /// Their result, or the text of their panic.
    result: Result<R, String>,
    /// The error that they raised on the device.
    error: Option<wgpu::Error>,
}

pub(crate) struct Driver {
    pub device: Guarded<wgpu::Device>,
    pub queue: Guarded<wgpu::Queue>,
    pub limits: wgpu::Limits,
    /// How often a call has waited for the device, and how many modules it has compiled. Profiles read these.
    pub waits: AtomicU64,
    pub compiles: AtomicU64,
    pub(super) answers: Arc<Answers>,
    pub(super) sleepers: Arc<Sleepers>,
    is_opengl: bool,
}

impl Driver {
    pub fn new(device: wgpu::Device, queue: wgpu::Queue) -> Self {
        Self {
            limits: device.limits(),
            is_opengl: opengl::note_backend(device.adapter_info().backend),
            device: device.into(),
            queue: queue.into(),
            waits: 0.into(),
            compiles: 0.into(),
            answers: Arc::default(),
            sleepers: Arc::default(),
        }
    }

    pub fn count_wait(&self) {
        self.waits.fetch_add(1, Ordering::Relaxed);
    }

    /// Fails if there has been a fatal error.
    pub fn check(&self) -> Result<()> {
        self.answers.fatal_error.get().map_or(Ok(()), |error| Err(error.clone()))
    }

    /// Records a fatal error, and returns the first that was recorded.
    pub fn fail(&self, error: Error) -> Error {
        self.answers.fatal_error.get_or_init(|| error).clone()
    }

    /// Records that the device is lost.
    pub fn lost(&self) -> Error {
        self.fail(Error::device(
            "the device is lost or destroyed, and its boxes with it; make a new `Gpu`",
        ))
    }

    /// Fails if the device is lost. The callback that tells of a loss may belong to the application, so
    /// this creates a mapped buffer instead: on a lost device that fails without raising an error.
    pub fn probe(&self) -> Result<()> {
        self.check()?;
        let Caught { result, error } = self.catch("starting", None, || {
            let buffer =
                self.create_buffer(BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC, 4, true);
            buffer.get_mapped_range_mut(..).is_ok()
        });
        if result == Ok(true) || error.is_some() { Ok(()) } else { Err(self.lost()) }
    }

    /// Runs `calls` of wgpu, and returns any error or panic of theirs as an error. They must run no code
    /// of the user's. `action` completes "while ..." in the error's text.
    pub fn guard<R>(&self, action: &str, calls: impl FnOnce() -> R) -> Result<R> {
        self.guard_module(action, None, calls)
    }

    /// The same. With a `verdict`, the calls compile a module, which a late error of theirs refuses.
    pub(super) fn guard_module<R>(
        &self,
        action: &str,
        verdict: Option<&Arc<Verdict>>,
        calls: impl FnOnce() -> R,
    ) -> Result<R> {
        self.check()?;
        let cause = match self.catch(action, verdict, calls) {
            Caught { result: Ok(result), error: None } => return Ok(result),
            Caught { error: Some(wgpu::Error::OutOfMemory { .. }), .. } => {
                return Err(Error::OutOfMemory { action: action.into() });
            }
            Caught { error: Some(error), .. } => error.to_string(),
            Caught { result: Err(panic), error: None } => format!("wgpu panicked: {panic}"),
        };
        self.probe()?;
        Err(failure(action, &cause))
    }

    fn catch<R>(
        &self,
        action: &str,
        verdict: Option<&Arc<Verdict>>,
        calls: impl FnOnce() -> R,
    ) -> Caught<R> {
        let _lock = opengl::lock_if(self.is_opengl);
        let scopes = [ErrorFilter::OutOfMemory, ErrorFilter::Internal, ErrorFilter::Validation]
            .map(|filter| self.device.push_error_scope(filter));
        let result = catch_unwind(AssertUnwindSafe(calls)).map_err(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message").to_owned()
        });
        let mut error = None;
        for scope in scopes.into_iter().rev() {
            if !CAN_BLOCK {
                self.answers.ask(self.late_error(scope.pop(), action.into(), verdict.cloned()));
                continue;
            }
            let answer = pin!(scope.pop()).poll(&mut std::task::Context::from_waker(Waker::noop()));
            if let Poll::Ready(Some(found)) = answer {
                error = Some(found);
            }
        }
        Caught { result, error }
    }

    /// Records the error that a browser's scope may answer with.
    fn late_error<F: Future<Output = Option<wgpu::Error>>>(
        &self,
        answer: F,
        action: String,
        verdict: Option<Arc<Verdict>>,
    ) -> impl Future<Output = ()> + use<F> {
        let answers = self.answers.clone();
        async move {
            let error = match answer.await {
                None => return,
                Some(wgpu::Error::OutOfMemory { .. }) if verdict.is_none() => Error::OutOfMemory {
                    action: format!("{action}, which in a browser loses the `Gpu` and its boxes"),
                },
                Some(error) => failure(&action, &error.to_string()),
            };
            answers.fail(error, verdict.as_ref());
        }
    }

    fn create_buffer(
        &self,
        usage: BufferUsages,
        size: u64,
        mapped_at_creation: bool,
    ) -> wgpu::Buffer {
        let label = Some("usm");
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label,
            size,
            usage,
            mapped_at_creation,
        })
    }

    /// Allocates a buffer of zeros. A staging buffer for uploads starts mapped.
    pub fn buffer(&self, usage: BufferUsages, bytes: u64) -> Result<Buffer> {
        let mapped = usage == BufferUsages::COPY_SRC | BufferUsages::MAP_WRITE;
        let create = || self.create_buffer(usage, bytes, mapped).into();
        self.guard(&format!("allocating {bytes} bytes"), create)
    }

    /// A [dedicated] buffer, which is not zeroed. `None` if the device gives none.
    pub(super) fn dedicated_buffer(&self, bytes: u64) -> Result<Option<Buffer>> {
        let created = self.guard("allocating", || dedicated::create(&self.device, bytes))?;
        // An application may have given wgpu a budget for memory. wgpu checks that as it allocates.
        let is_in_budget = || self.buffer(BufferUsages::STORAGE, 4).is_ok();
        Ok(created.filter(|_| is_in_budget()).map(Buffer::from))
    }

    /// Allocates a buffer that holds `words`. The next submission sees them, even if it is the application's.
    pub fn buffer_of(&self, usage: BufferUsages, words: &[u32]) -> Result<Buffer> {
        let bytes: &[u8] = bytemuck::cast_slice(words);
        let created = self.guard("storing arguments", || {
            let buffer = self.create_buffer(usage, bytes.len() as u64, true);
            buffer.get_mapped_range_mut(..).ok()?.copy_from_slice(bytes);
            buffer.unmap();
            Some(buffer.into())
        });
        created?.ok_or_else(|| self.lost())
    }

    /// Runs the callbacks of finished work, after waiting for a submission if one is given.
    pub fn poll(&self, until: Option<&wgpu::SubmissionIndex>) -> Result<()> {
        loop {
            self.check()?;
            let kind = until.map_or(wgpu::PollType::Poll, |index| wgpu::PollType::Wait {
                submission_index: Some(index.clone()),
                timeout: self.is_opengl.then_some(OPENGL_WAIT),
            });
            let lock = opengl::lock_if(self.is_opengl);
            let polled = catch_unwind(AssertUnwindSafe(|| self.device.poll(kind)));
            if let Some(lock) = lock {
                // A plain unlock would let this loop take it again before a waiting thread.
                OpenGlLock::unlock_fair(lock);
            }
            match polled {
                Ok(Ok(_)) => return Ok(()),
                // The work is slow, which does not mean that the device is lost.
                Ok(Err(wgpu::PollError::Timeout)) => {}
                _ => return Err(self.lost()),
            }
        }
    }
}
