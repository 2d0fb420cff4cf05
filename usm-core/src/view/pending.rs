//! A read that has been started and not waited for.

use std::fmt;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll};

use super::reading::Reading;
use crate::device::CAN_BLOCK;
use crate::flatten::read_value;
use crate::{DeviceDeep, Error, Result};

/// A value on its way from the device. [`View::read_later`](crate::View::read_later) makes one.
///
/// It is a [`Future`] that completes under any executor, with no polling of the device by you. It
/// carries the fault that `read` would have. Dropping it loses no fault.
#[must_use = "the value arrives through `try_take`, `wait` or `.await`"]
pub struct Pending<U> {
    reading: Option<Reading>,
    /// Whether a thread waits for the device on its behalf.
    is_attended: bool,
    value: PhantomData<fn() -> U>,
}

fn taken() -> Error {
    Error::usage("the value of this `Pending` has already been taken")
}

impl<U: DeviceDeep> Pending<U> {
    pub(super) fn new(reading: Reading) -> Self {
        Self { reading: Some(reading), is_attended: false, value: PhantomData }
    }

    /// The value, if it has arrived. It never blocks, and fails once it has given its answer.
    pub fn try_take(&mut self) -> Result<Option<U>> {
        let download = &self.reading.as_ref().ok_or_else(taken)?.download;
        match download.context.has_landed(&download.flight)? {
            true => Ok(Some(*self.take()?)),
            false => Ok(None),
        }
    }

    /// Blocks until the value has arrived.
    pub fn wait(mut self) -> Result<U> {
        Ok(*self.take()?)
    }

    fn take(&mut self) -> Result<Box<U>> {
        self.reading.take().ok_or_else(taken)?.finish(read_value)
    }
}

impl<U: DeviceDeep> Future for Pending<U> {
    type Output = Result<U>;

    fn poll(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Result<U>> {
        let download = &self.reading.as_ref().ok_or_else(taken)?.download;
        let (context, flight) = (download.context.clone(), download.flight.clone());
        flight.set_waker(task.waker());
        if let Some(value) = self.try_take()? {
            return Poll::Ready(Ok(value));
        }
        if flight.is_over() {
            // Another thread is taking it in, or an earlier flight.
            task.waker().wake_by_ref();
        } else if CAN_BLOCK && !self.is_attended {
            let attend = move || {
                let _seen_by_the_next_poll = context.land(&flight);
                flight.wake();
            };
            let thread = std::thread::Builder::new().name("usm-pending".into()).spawn(attend);
            thread.map_err(|error| {
                Error::device(format!("no thread can wait for the read: {error}"))
            })?;
            self.is_attended = true;
        }
        Poll::Pending
    }
}

impl<U> fmt::Debug for Pending<U> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pending").field("is_taken", &self.reading.is_none()).finish()
    }
}
