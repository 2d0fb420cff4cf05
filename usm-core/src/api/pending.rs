//! A read that has been started and not waited for.

use std::fmt;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use crate::host::{DeviceDeep, read_value};
use crate::store::StartedRead;
use crate::{Error, Result};

/// A value on its way from the device. [`View::read_later`](crate::View::read_later) makes one.
///
/// It is a [`Future`] that completes under any executor, with no polling of the device by you. It
/// carries the fault that `read` would have. Dropping it loses no fault.
#[must_use = "the value arrives through `try_take`, `wait` or `.await`"]
pub struct Pending<U> {
    /// None once the value has been taken.
    read: Option<StartedRead>,
    value: PhantomData<fn() -> U>,
}

fn taken() -> Error {
    Error::usage("the value of this `Pending` has already been taken")
}

impl<U: DeviceDeep> Pending<U> {
    pub(super) fn new(read: StartedRead) -> Self {
        Self { read: Some(read), value: PhantomData }
    }

    /// The value, if it has arrived. It never blocks, and fails once it has given its answer.
    pub fn try_take(&mut self) -> Result<Option<U>> {
        let download = &self.read.as_ref().ok_or_else(taken)?.download;
        if !download.context.is_retired(&download.submission)? {
            return Ok(None);
        }
        Ok(Some(*self.take()?))
    }

    /// Blocks until the value has arrived.
    pub fn wait(mut self) -> Result<U> {
        let download = &self.read.as_ref().ok_or_else(taken)?.download;
        if !download.context.is_retired(&download.submission)? {
            download.context.driver.count_wait();
        }
        Ok(*self.take()?)
    }

    fn take(&mut self) -> Result<Box<U>> {
        let read = self.read.take().ok_or_else(taken)?;
        let context = read.download.context.clone();
        context.block_on("the `Pending` itself", read.finish(read_value))
    }
}

impl<U: DeviceDeep> Future for Pending<U> {
    type Output = Result<U>;

    fn poll(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Result<U>> {
        let download = &self.read.as_ref().ok_or_else(taken)?.download;
        ready!(download.context.poll_completed(&download.submission, task))?;
        Poll::Ready(Ok(*self.take()?))
    }
}

impl<U> fmt::Debug for Pending<U> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pending").field("is_taken", &self.read.is_none()).finish()
    }
}
