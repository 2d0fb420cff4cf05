//! wgpu's device, with its errors and panics turned into ours.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::sync::OnceLock;
use std::task::{Poll, Waker};
use std::time::Duration;

use wgpu::{BufferUsages, ErrorFilter};

use super::opengl::{self, Guarded, Turn};
use crate::{Error, Result};

/// Whether a thread may wait for the device, which it may not in a browser.
pub(crate) const CAN_BLOCK: bool = !cfg!(target_arch = "wasm32");

/// How long one wait keeps an OpenGL context from other threads.
const OPENGL_WAIT: Duration = Duration::from_millis(5);

pub(crate) type Buffer = Guarded<wgpu::Buffer>;

pub(crate) fn may_block() -> Result<()> {
    let refusal = "this call waits for the device, which nothing may do in a browser; \
                   use `Gpu::new_async` and `View::read_later`";
    if CAN_BLOCK { Ok(()) } else { Err(Error::usage(refusal)) }
}

pub(crate) struct Driver {
    pub device: Guarded<wgpu::Device>,
    pub queue: Guarded<wgpu::Queue>,
    pub limits: wgpu::Limits,
    is_opengl: bool,
    /// Why nothing works any more.
    failure: OnceLock<Error>,
}

impl Driver {
    pub fn new(device: wgpu::Device, queue: wgpu::Queue) -> Self {
        Self {
            limits: device.limits(),
            is_opengl: opengl::note_backend(device.adapter_info().backend),
            device: device.into(),
            queue: queue.into(),
            failure: OnceLock::new(),
        }
    }

    pub fn check(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |error| Err(error.clone()))
    }

    /// Makes every later call fail, with the first error that was given here.
    pub fn fail(&self, error: Error) -> Error {
        self.failure.get_or_init(|| error).clone()
    }

    pub fn lost(&self) -> Error {
        self.fail(Error::device(
            "the device is lost or destroyed, and its boxes with it; make a new `Gpu`",
        ))
    }

    /// Looks for a loss. The callback that tells of one may belong to the application.
    pub fn probe(&self) -> Result<()> {
        self.check()?;
        let (outcome, error) = self.scoped(|| {
            let buffer = self.create(BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC, 4, true);
            buffer.get_mapped_range_mut(..).is_ok()
        });
        if outcome == Ok(true) || error.is_some() { Ok(()) } else { Err(self.lost()) }
    }

    /// Runs calls of wgpu, and no code of the user's. `action` completes "while ...".
    pub fn guard<R>(&self, action: &str, calls: impl FnOnce() -> R) -> Result<R> {
        self.check()?;
        let cause = match self.scoped(calls) {
            (Ok(result), None) => return Ok(result),
            (_, Some(wgpu::Error::OutOfMemory { .. })) => {
                return Err(Error::OutOfMemory { action: action.into() });
            }
            (_, Some(error)) => error.to_string(),
            (Err(panic), None) => format!("wgpu panicked: {panic}"),
        };
        self.probe()?;
        Err(Error::device(format!("the device failed while {action}: {}", cause.trim_end())))
    }

    /// The result of the calls or the text of their panic, and the error that they raised.
    fn scoped<R>(&self, calls: impl FnOnce() -> R) -> (Result<R, String>, Option<wgpu::Error>) {
        let _turn = opengl::turn(self.is_opengl);
        let scopes = [ErrorFilter::OutOfMemory, ErrorFilter::Internal, ErrorFilter::Validation]
            .map(|filter| self.device.push_error_scope(filter));
        let result = catch_unwind(AssertUnwindSafe(calls)).map_err(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message").to_owned()
        });
        let mut error = None;
        for scope in scopes.into_iter().rev() {
            // A native scope has its answer at once.
            let answer = pin!(scope.pop()).poll(&mut std::task::Context::from_waker(Waker::noop()));
            if let Poll::Ready(Some(found)) = answer {
                error = Some(found);
            }
        }
        (result, error)
    }

    fn create(&self, usage: BufferUsages, size: u64, mapped_at_creation: bool) -> wgpu::Buffer {
        let label = Some("usm");
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label,
            size,
            usage,
            mapped_at_creation,
        })
    }

    /// A buffer of zeros. One that stages an upload starts mapped.
    pub fn buffer(&self, usage: BufferUsages, bytes: u64) -> Result<Buffer> {
        let mapped = usage == BufferUsages::COPY_SRC | BufferUsages::MAP_WRITE;
        self.guard("allocating", || self.create(usage, bytes, mapped).into()).map_err(|error| {
            match error {
                Error::OutOfMemory { .. } => {
                    Error::OutOfMemory { action: format!("allocating {bytes} bytes") }
                }
                other => other,
            }
        })
    }

    /// A buffer that holds these words from the next submission on, whoever makes it.
    pub fn buffer_of(&self, usage: BufferUsages, words: &[u32]) -> Result<Buffer> {
        let bytes: &[u8] = bytemuck::cast_slice(words);
        let made = self.guard("storing arguments", || {
            let buffer = self.create(usage, bytes.len() as u64, true);
            buffer.get_mapped_range_mut(..).ok()?.copy_from_slice(bytes);
            buffer.unmap();
            Some(buffer.into())
        });
        made?.ok_or_else(|| self.lost())
    }

    /// Runs the callbacks of finished work, after waiting for a submission if one is given.
    pub fn poll(&self, until: Option<&wgpu::SubmissionIndex>) -> Result<()> {
        loop {
            self.check()?;
            let kind = until.map_or(wgpu::PollType::Poll, |index| wgpu::PollType::Wait {
                submission_index: Some(index.clone()),
                timeout: self.is_opengl.then_some(OPENGL_WAIT),
            });
            let turn = opengl::turn(self.is_opengl);
            let polled = catch_unwind(AssertUnwindSafe(|| self.device.poll(kind)));
            turn.into_iter().for_each(Turn::unlock_fair);
            match polled {
                Ok(Ok(_)) => return Ok(()),
                // Slow work is not a loss.
                Ok(Err(wgpu::PollError::Timeout)) => {}
                _ => return Err(self.lost()),
            }
        }
    }
}
