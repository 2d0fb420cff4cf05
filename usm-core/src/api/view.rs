//! A part of a value on the device, and the ways to read it. Its other calls are in `write`, `reduce`,
//! `gather` and `buffers`.

use std::fmt;
use std::marker::PhantomData;

use super::{Path, Pending};
use crate::Result;
use crate::host::probe::List;
use crate::host::{DeviceDeep, describe, read_value, update_value};
use crate::runtime::Fetch;
use crate::store::{RawView, StartedRead};

/// A part of a value on the device, which serves as a `U`: to read, to write, or to pass to a kernel.
/// [`DeviceBox::view`](crate::DeviceBox::view) makes one.
///
/// Every call fails with [`Error::Path`](crate::Error::Path), and changes nothing, if the path does not fit the value. The
/// first use of a path may wait for the device to learn that; later ones do not.
pub struct View<'a, U> {
    pub(super) raw: RawView<'a>,
    selected: PhantomData<fn(U) -> U>,
}

impl<'a, U: DeviceDeep> View<'a, U> {
    pub(super) fn new(raw: RawView<'a>) -> Self {
        Self { raw, selected: PhantomData }
    }

    /// Drives a call of `store` to its end, waiting for the device wherever it must.
    pub(super) fn block_on<R>(&self, call: impl Future<Output = Result<R>>) -> Result<R> {
        self.raw.raw_box.context.block_on(call)
    }

    /// A part of this part. It borrows the box, and not this view.
    pub fn view<V: DeviceDeep>(&self, path: Path<U, V>) -> View<'a, V> {
        View::new(self.raw.then(&path.steps))
    }

    /// The length of the list.
    pub fn len(&self) -> Result<usize>
    where
        U: List,
    {
        self.block_on(self.raw.len())
    }

    /// Whether the list has no elements.
    pub fn is_empty(&self) -> Result<bool>
    where
        U: List,
    {
        self.len().map(|len| len == 0)
    }

    /// Builds what the view selects. It fails as [`download`](crate::DeviceBox::download) does.
    pub fn read(&self) -> Result<U> {
        Ok(*self.read_boxed()?)
    }

    /// The box keeps a large value off the stack on its way out.
    pub(super) fn read_boxed(&self) -> Result<Box<U>> {
        self.block_on(self.start_read(Fetch::Streamed)?.finish(read_value))
    }

    /// Makes `value` equal to [`read`](Self::read), reusing its allocations.
    pub fn read_into(&self, value: &mut U) -> Result<()> {
        self.raw.raw_box.check_update(describe::<U>())?;
        self.block_on(
            self.start_read(Fetch::Streamed)?.finish(|source| update_value(source, value)),
        )
    }

    /// Starts a [`read`](Self::read) of the value as it is now, and does not wait for it.
    ///
    /// If only the device knows where a new path leads, this one time it copies the whole box.
    pub fn read_later(&self) -> Result<Pending<U>> {
        self.start_read(Fetch::Snapshot).map(Pending::new)
    }

    fn start_read(&self, fetch: Fetch) -> Result<StartedRead> {
        self.block_on(self.raw.start_read(describe::<U>().plan()?, fetch))
    }
}

impl<U> Clone for View<'_, U> {
    fn clone(&self) -> Self {
        Self { raw: self.raw.clone(), selected: PhantomData }
    }
}

impl<U> fmt::Debug for View<'_, U> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "View(`{}`)", self.raw.text())
    }
}
