//! A typed value on the device.

use std::fmt;
use std::marker::PhantomData;

use super::Held;
use crate::flatten::{Flat, describe};
use crate::view::{self, Trail};
use crate::{DeviceDeep, Path, Result, View};

/// A `T` on the device. The host cannot reach into it: it reads a copy, or a [`View`] of a part.
///
/// A read returns the fault of any earlier kernel that took the box, once, before it touches a value.
pub struct DeviceBox<T> {
    pub(crate) held: Held,
    contents: PhantomData<fn(T) -> T>,
}

impl<T: DeviceDeep> DeviceBox<T> {
    pub(crate) fn new(held: Held) -> Self {
        Self { held, contents: PhantomData }
    }

    /// Builds the value on the host.
    ///
    /// It fails on invalid data that a kernel wrote, and on what it cannot build: borrowed or raw
    /// fields, and cycles. [`download_into`](Self::download_into) serves those.
    pub fn download(&self) -> Result<T> {
        Ok(*View::<T>::new(&self.held, Trail::default()).read_boxed()?)
    }

    /// Makes `value` equal to [`download`](Self::download), reusing its allocations.
    ///
    /// Faults and invalid data are reported before `value` is touched. After any other error it is
    /// valid but unspecified.
    pub fn download_into(&self, value: &mut T) -> Result<()> {
        View::<T>::new(&self.held, Trail::default()).read_into(value)
    }

    /// Gives the box new contents of any shape, in the memory that it has if that is enough.
    ///
    /// After a failure it holds its old contents, or else refuses every use until the next upload.
    pub fn upload(&mut self, value: &T) -> Result<()> {
        self.held.upload(&Flat::count(self.held.tables.plan, value)?)
    }

    /// Copies the box on the device.
    pub fn try_clone(&self) -> Result<Self> {
        self.held.try_clone().map(Self::new)
    }

    /// The device memory that the box holds.
    pub fn size_in_bytes(&self) -> u64 {
        4 * u64::from(self.held.storage.words)
    }

    /// A part of the value. A path that does not fit is an error of the call that uses the view.
    pub fn view<U: DeviceDeep>(&self, path: Path<T, U>) -> View<'_, U> {
        View::new(&self.held, Trail::default().then(&path.steps))
    }

    /// Gives one place a value of any shape, at the cost of that value's size, amortised.
    ///
    /// It fails if the path has a range or does not fit, and otherwise as [`upload`](Self::upload) does.
    pub fn replace<U: DeviceDeep>(&mut self, path: Path<T, U>, value: &U) -> Result<()> {
        let plan = describe::<U>().plan()?;
        if path.steps.is_empty() {
            return self.held.upload(&Flat::count(plan, value)?);
        }
        let trail = Trail::default().then(&path.steps);
        view::replace(&mut self.held, &trail, |shared| Flat::count_part(plan, value, shared))
    }
}

impl<T> fmt::Debug for DeviceBox<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DeviceBox<{}>", self.held.tables.plan.root)
    }
}
