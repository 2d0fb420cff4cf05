//! Parts of a value on the device.
//!
//! A view's [`Trail`] becomes a [`route`] through the addresses of its box, which is checked once and
//! kept as [`Resolved`]. A kernel follows the route itself. The other calls turn it into a
//! [`selection`] of places, and an [`outline`] of all that those lead to, whose words [`movers`] move.

mod buffers;
mod cursor;
mod edit;
mod entrance;
mod movers;
mod outline;
mod page_cache;
mod pending;
mod ragged;
mod reading;
mod reduce;
mod repeats;
mod replace;
mod resolve;
mod route;
mod rows;
mod selection;
mod space;
mod structure;
mod trail;
mod zeros;

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

pub use edit::{Contents, Fill};
pub use pending::Pending;
use reading::Reading;
pub use reduce::Number;
pub(crate) use replace::replace;
pub(crate) use resolve::{Paths, Resolved};
pub(crate) use space::Space;
pub(crate) use structure::Structure;
pub(crate) use trail::Trail;
pub(crate) use zeros::{zeros, zeros_ragged};

use crate::device::{Held, When};
use crate::flatten::{describe, read_value, update_value};
use crate::path::probe::List;
use crate::schema::Kind;
use crate::{DeviceDeep, Error, Path, Result};

/// A part of a value on the device, which serves as a `U`: to read, to write, or to pass to a kernel.
/// [`DeviceBox::view`](crate::DeviceBox::view) makes one.
///
/// Every call fails with [`Error::Path`], and changes nothing, if the path does not fit the value. The
/// first use of a path may wait for the device to learn that; later ones do not.
pub struct View<'a, U> {
    pub(crate) held: &'a Held,
    trail: Trail,
    selected: PhantomData<fn(U) -> U>,
}

impl<'a, U: DeviceDeep> View<'a, U> {
    pub(crate) fn new(held: &'a Held, trail: Trail) -> Self {
        Self { held, trail, selected: PhantomData }
    }

    /// A part of this part. It borrows the box, and not this view.
    pub fn view<V: DeviceDeep>(&self, path: Path<U, V>) -> View<'a, V> {
        View::new(self.held, self.trail.then(&path.steps))
    }

    /// The length of the list.
    pub fn len(&self) -> Result<usize>
    where
        U: List,
    {
        let resolved = self.resolve()?;
        Ok(match resolved.leaf().ty().kind() {
            Kind::Array(_, len) if resolved.lists() == 0 => *len,
            _ => resolved.head.len as usize,
        })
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

    pub(crate) fn read_boxed(&self) -> Result<Box<U>> {
        self.reading(When::Needed)?.finish(read_value)
    }

    /// Makes `value` equal to [`read`](Self::read), reusing its allocations.
    pub fn read_into(&self, value: &mut U) -> Result<()> {
        self.reading(When::Needed)?.finish(|source| update_value(source, value))
    }

    /// Starts a [`read`](Self::read) of the value as it is now, and does not wait for it.
    ///
    /// If only the device knows where a new path leads, this one time it copies the whole box.
    pub fn read_later(&self) -> Result<Pending<U>> {
        self.reading(When::Now).map(Pending::new)
    }

    fn reading(&self, when: When) -> Result<Reading> {
        Reading::start(self.held, &self.trail, describe::<U>().plan()?, when)
    }

    pub(crate) fn resolve(&self) -> Result<Arc<Resolved>> {
        self.resolve_lists(0)
    }

    fn resolve_lists(&self, lists: usize) -> Result<Arc<Resolved>> {
        self.held.check()?;
        Structure::of(self.held).resolve(&self.trail, lists)
    }

    fn error(&self, problem: impl Into<String>) -> Error {
        self.trail.error(self.held.tables.plan.root, problem)
    }
}

impl<U> Clone for View<'_, U> {
    fn clone(&self) -> Self {
        Self { held: self.held, trail: self.trail.clone(), selected: PhantomData }
    }
}

impl<U> fmt::Debug for View<'_, U> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "View(`{}`)", self.trail.text(self.held.tables.plan.root))
    }
}
