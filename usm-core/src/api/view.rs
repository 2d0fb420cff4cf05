//! A part of a value on the device, and the ways to read it. Its other calls are in `write`, `reduce`,
//! `gather` and `buffers`.

use std::fmt;
use std::marker::PhantomData;

use super::{Path, Pending};
use crate::Result;
use crate::host::probe::List;
use crate::host::{DeviceDeep, describe, read_value, update_value};
use crate::runtime::{Context, Fetch};
use crate::store::RawView;

/// What to await in place of a call that waits only to learn where views lead.
pub(super) const PREPARE: &str = "`prepare_async` on each view first";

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

    pub(super) fn context(&self) -> &'a Context {
        &self.raw.raw_box.context
    }

    /// Drives a call of `store` that waits only to learn where the view leads.
    pub(super) fn block_on<R>(&self, call: impl Future<Output = Result<R>>) -> Result<R> {
        self.context().block_on(PREPARE, call)
    }

    /// Learns where the path leads, and the shape of what it selects. From then on, until the box's shape changes,
    /// [`len`](Self::len), [`write`](Self::write), [`fill`](Self::fill) and use as an argument do not wait on that
    /// path. In a browser they may fail without it.
    pub async fn prepare_async(&self) -> Result<()> {
        self.raw.prepare(describe::<U>().plan()?).await?;
        self.context().answers().await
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
        Ok(*self.context().block_on("`read_later`", self.read_boxed())?)
    }

    /// The box keeps a large value off the stack on its way out.
    pub(super) async fn read_boxed(&self) -> Result<Box<U>> {
        let read = self.raw.start_read(describe::<U>().plan()?, Fetch::for_pages().await).await?;
        read.finish(read_value).await
    }

    /// Makes `value` equal to [`read`](Self::read), reusing its allocations.
    pub fn read_into(&self, value: &mut U) -> Result<()> {
        self.context().block_on("`read_into_async`", self.read_into_async(value))
    }

    /// As [`read_into`](Self::read_into), without blocking.
    pub async fn read_into_async(&self, value: &mut U) -> Result<()> {
        self.raw.raw_box.check_update(describe::<U>())?;
        let read = self.raw.start_read(describe::<U>().plan()?, Fetch::for_pages().await).await?;
        read.finish(|source| update_value(source, value)).await
    }

    /// Starts a [`read`](Self::read) of the value as it is now, and does not wait for it.
    ///
    /// If only the device knows where a new path leads, this one time it copies the whole box.
    pub fn read_later(&self) -> Result<Pending<U>> {
        self.block_on(self.raw.start_read(describe::<U>().plan()?, Fetch::Snapshot))
            .map(Pending::new)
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
