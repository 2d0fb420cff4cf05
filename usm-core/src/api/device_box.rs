//! A typed value on the device.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::{Number, Path, View};
use crate::Result;
use crate::host::probe::List;
use crate::host::{CountedValue, DeviceDeep, describe};
use crate::path::ViewPath;
use crate::runtime::Context;
use crate::store::{RawBox, RawView, SortedLists};

/// A `T` on the device. The host cannot reach into it: it reads a copy, or a [`View`] of a part.
///
/// A read returns the fault of any earlier kernel that took the box, once, before it touches a value.
pub struct DeviceBox<T> {
    pub(super) raw: RawBox,
    contents: PhantomData<fn(T) -> T>,
}

impl<T: DeviceDeep> DeviceBox<T> {
    pub(super) fn new(raw: RawBox) -> Self {
        Self { raw, contents: PhantomData }
    }

    fn context(&self) -> Arc<Context> {
        self.raw.context.clone()
    }

    pub(super) fn whole(&self) -> View<'_, T> {
        View::new(RawView::whole(&self.raw))
    }

    /// Builds the value on the host.
    ///
    /// It fails on invalid data that a kernel wrote, and on what it cannot build: borrowed or raw
    /// fields, and cycles. [`download_into`](Self::download_into) serves those.
    pub fn download(&self) -> Result<T> {
        Ok(*self.raw.context.block_on("`download_async`", self.whole().read_boxed())?)
    }

    /// As [`download`](Self::download), without blocking.
    pub async fn download_async(&self) -> Result<T> {
        Ok(*self.whole().read_boxed().await?)
    }

    /// Makes `value` equal to [`download`](Self::download), reusing its allocations.
    ///
    /// Faults and invalid data are reported before `value` is touched. After any other error it is
    /// valid but unspecified. It is refused once a sort or a `remove` has moved elements that reach a shared cell,
    /// a `Weak` or a converted field, since it would mix those up.
    pub fn download_into(&self, value: &mut T) -> Result<()> {
        self.raw.context.block_on("`download_into_async`", self.download_into_async(value))
    }

    /// As [`download_into`](Self::download_into), without blocking.
    pub async fn download_into_async(&self, value: &mut T) -> Result<()> {
        self.whole().read_into_async(value).await
    }

    /// Gives the box new contents of any shape, in the memory that it has if that is enough.
    ///
    /// After a failure it holds its old contents, or else refuses every use until the next upload.
    pub fn upload(&mut self, value: &T) -> Result<()> {
        self.raw.upload(&CountedValue::count(self.raw.plan(), value)?)
    }

    /// The length of the list.
    pub fn len(&self) -> Result<usize>
    where
        T: List,
    {
        self.whole().len()
    }

    /// Whether the list has no elements.
    pub fn is_empty(&self) -> Result<bool>
    where
        T: List,
    {
        self.whole().is_empty()
    }

    /// Copies the box on the device.
    pub fn try_clone(&self) -> Result<Self> {
        self.raw.try_clone().map(Self::new)
    }

    /// The device memory that the box holds.
    pub fn size_in_bytes(&self) -> u64 {
        self.raw.size_in_bytes()
    }

    /// A part of the value. A path that does not fit is an error of the call that uses the view.
    pub fn view<U: DeviceDeep>(&self, path: Path<T, U>) -> View<'_, U> {
        self.whole().view(path)
    }

    /// Gives one place a value of any shape, at the cost of that value's size, amortised.
    ///
    /// It fails if the path has a range or does not fit, and otherwise as [`upload`](Self::upload) does.
    pub fn replace<U: DeviceDeep>(&mut self, path: Path<T, U>, value: &U) -> Result<()> {
        self.context().block_on("`replace_async`", self.replace_async(path, value))
    }

    /// As [`replace`](Self::replace), without blocking.
    pub async fn replace_async<U: DeviceDeep>(
        &mut self,
        path: Path<T, U>,
        value: &U,
    ) -> Result<()> {
        let plan = describe::<U>().plan()?;
        if path.steps.is_empty() {
            self.raw.upload(&CountedValue::count(plan, value)?)?;
        } else {
            let path = ViewPath::default().then(&path.steps);
            let shared_row = self.raw.check_replace(&path)?;
            self.raw
                .replace(&path, plan, || CountedValue::count_part(plan, value, shared_row))
                .await?;
        }
        self.raw.context.answers().await
    }

    /// Empties every list at which the path ends: `at![cells]` is one list, and `at![cells[..]]` is each of its
    /// rows. The box keeps their room. It waits for the device only to learn a path that is new.
    ///
    /// It fails, and changes nothing, if the path ends at anything but lists that a kernel could edit.
    pub fn clear<U>(&mut self, lists: Path<T, U>) -> Result<()> {
        self.context().block_on("`clear_async`", self.clear_async(lists))
    }

    /// As [`clear`](Self::clear), without blocking.
    pub async fn clear_async<U>(&mut self, lists: Path<T, U>) -> Result<()> {
        self.raw.clear(&lists.steps).await?;
        self.raw.context.answers().await
    }

    /// Appends to one list, at the cost of the new elements, amortised.
    ///
    /// It fails, and changes nothing, if the path has a range or does not fit, or if a kernel could not edit the list.
    pub fn extend<E: DeviceDeep>(&mut self, list: Path<T, Vec<E>>, elements: &[E]) -> Result<()> {
        self.context().block_on("`extend_async`", self.extend_async(list, elements))
    }

    /// As [`extend`](Self::extend), without blocking.
    pub async fn extend_async<E: DeviceDeep>(
        &mut self,
        list: Path<T, Vec<E>>,
        elements: &[E],
    ) -> Result<()> {
        let plan = describe::<Vec<E>>().plan()?;
        let count = || CountedValue::count_part(plan, &elements, None);
        self.raw.extend(&list.steps, elements.len(), count).await?;
        self.raw.context.answers().await
    }

    /// Sorts one list on the device, by a number in each element: stably, and in ascending order. Floats
    /// order as `total_cmp` does. Elements take their inner lists with them.
    ///
    /// It fails, and changes nothing, if `list` has a range, if `key` has anything but fields, or if the
    /// elements reach a `skip` field or borrowed data.
    pub fn sort<E, K: Number>(&mut self, list: Path<T, Vec<E>>, key: Path<E, K>) -> Result<()> {
        self.context().block_on("`sort_async`", self.sort_async(list, key))
    }

    /// As [`sort`](Self::sort), without blocking.
    pub async fn sort_async<E, K: Number>(
        &mut self,
        list: Path<T, Vec<E>>,
        key: Path<E, K>,
    ) -> Result<()> {
        self.raw.sort(SortedLists::One, &list.steps, &key.steps, K::SCALAR).await?;
        self.raw.context.answers().await
    }

    /// Sorts each inner list as [`sort`](Self::sort) would. `rows` may have a range for the outer list.
    pub fn sort_rows<E, K: Number>(
        &mut self,
        rows: Path<T, Vec<Vec<E>>>,
        key: Path<E, K>,
    ) -> Result<()> {
        self.context().block_on("`sort_rows_async`", self.sort_rows_async(rows, key))
    }

    /// As [`sort_rows`](Self::sort_rows), without blocking.
    pub async fn sort_rows_async<E, K: Number>(
        &mut self,
        rows: Path<T, Vec<Vec<E>>>,
        key: Path<E, K>,
    ) -> Result<()> {
        self.raw.sort(SortedLists::EachRow, &rows.steps, &key.steps, K::SCALAR).await?;
        self.raw.context.answers().await
    }
}

impl<T> fmt::Debug for DeviceBox<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DeviceBox<{}>", self.raw.ty())
    }
}
