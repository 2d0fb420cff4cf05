//! Changing the values that a view selects: `write`, `fill` and `copy_from`.
#![allow(private_interfaces, reason = "the traits are sealed")]

use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use super::outline::Outline;
use super::resolve::ALL_LISTS;
use super::rows::{Match, Rows};
use super::selection::Strip;
use super::{Resolved, Structure, View, movers};
use crate::device::{Courier, SMALL, When, Work};
use crate::flatten::{Flat, describe, flatten};
use crate::schema::Tables;
use crate::{DeviceDeep, Error, Result, Sealed};

/// What [`View::write`] takes for a view of a `U`: a `U`, or a slice or an array for a `Vec`.
pub trait Contents<U> {
    #[doc(hidden)]
    fn write_to(&self, view: &View<'_, U>, _: Sealed) -> Result<()>;
}

impl<U: DeviceDeep> Contents<U> for U {
    fn write_to(&self, view: &View<'_, U>, _: Sealed) -> Result<()> {
        view.store(self)
    }
}

impl<E: DeviceDeep> Contents<Vec<E>> for [E] {
    fn write_to(&self, view: &View<'_, Vec<E>>, _: Sealed) -> Result<()> {
        view.store(&self)
    }
}

impl<E: DeviceDeep, const N: usize> Contents<Vec<E>> for [E; N] {
    fn write_to(&self, view: &View<'_, Vec<E>>, _: Sealed) -> Result<()> {
        view.store(&self.as_slice())
    }
}

/// A type that [`View::fill`] applies to: a scalar, or lists, arrays and vectors of one at any depth.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be filled with one scalar",
    note = "select one field, as in `at![nodes[..].rank]`, or use `write`"
)]
pub trait Fill: DeviceDeep {
    /// The innermost scalar.
    type Scalar: DeviceDeep;

    #[doc(hidden)]
    const SEALED: Sealed;
}

macro_rules! fills {
    ($([$($generics:tt)*] $scalar:ty: $($ty:ty),*;)*) => {$(fills!(@each [$($generics)*] $scalar: $($ty),*);)*};
    (@each $generics:tt $scalar:ty: $($ty:ty),*) => {$(fills!(@one $generics $scalar: $ty);)*};
    (@one [$($generics:tt)*] $scalar:ty: $ty:ty) => {
        impl<$($generics)*> Fill for $ty {
            type Scalar = $scalar;
            const SEALED: Sealed = Sealed;
        }
    };
}

fills! {
    [] Self: bool, char, u8, i8, u16, i16, u32, i32, u64, i64, usize, isize, f32, f64;
    [] u32: std::sync::atomic::AtomicU32;
    [] i32: std::sync::atomic::AtomicI32;
    [T: Fill, const N: usize] T::Scalar: [T; N];
    [T: Fill] T::Scalar: Vec<T>, VecDeque<T>, Box<[T]>, Rc<[T]>, Arc<[T]>, &[T], Box<T>, Rc<T>, Arc<T>;
}

#[cfg(feature = "glam")]
fills! {
    [] f32: glam::Vec2, glam::Vec3, glam::Vec3A, glam::Vec4, glam::Mat2, glam::Mat3, glam::Mat3A, glam::Mat4;
    [] f64: glam::DVec2, glam::DVec3, glam::DVec4;
    [] i32: glam::IVec2, glam::IVec3, glam::IVec4;
    [] u32: glam::UVec2, glam::UVec3, glam::UVec4;
}

impl<U: DeviceDeep> View<'_, U> {
    /// Stores a value of the same shape: the same length in every list, and the same variant in every
    /// enum. If it differs, the error gives both and nothing is changed.
    pub fn write<V: Contents<U> + ?Sized>(&self, value: &V) -> Result<()> {
        value.write_to(self, Sealed)
    }

    /// Sets every number that the view selects, on the device.
    pub fn fill(&self, scalar: U::Scalar) -> Result<()>
    where
        U: Fill,
    {
        let (held, resolved) = (self.held, self.resolve_lists(ALL_LISTS)?);
        let strip = Strip::whole(&Structure::of(held).selected(&resolved)?.leaves);
        let image = flatten(&scalar)?.0;
        let pattern = match (describe::<U::Scalar>().row().bytes, image.words()) {
            (1, words) => [words[0] * 0x0101_0101; 2],
            (2, words) => [words[0] * 0x0001_0001; 2],
            (_, words) => [words[0], words[words.len() - 1]],
        };
        let mut work = Work::default();
        movers::fill(&mut work, held, &strip, pattern)?;
        self.note_written(&resolved)?;
        held.context.push(work)
    }

    /// Copies a view of the same shape, from any box of the same [`Gpu`](crate::Gpu), on the device. It
    /// acts as if it read the source first, so the two may overlap.
    pub fn copy_from(&self, source: &View<'_, U>) -> Result<()> {
        let held = self.held;
        held.context.owns(&source.held.context)?;
        let ((resolved, ours), (_, theirs)) = (self.outline()?, source.outline()?);
        let mut work = Work::default();
        work.inherit(&source.held.mark, &held.mark);
        let is_alike =
            ours.skeleton.tables == theirs.skeleton.tables && ours.counts == theirs.counts;
        let matches = (!is_alike).then(|| self.matches(&ours, &theirs.skeleton)).transpose()?;
        self.note_written(&resolved)?;
        if let Some(matches) = matches {
            // The shapes agree, but rows are shared differently, which only the host can sort out.
            let values = movers::get(source.held, &theirs.values(), When::Needed)?.to_vec()?;
            let packed = ours.pack(&theirs.filled(&values), &matches);
            movers::put(held, &self.without_repeats(&resolved, ours.values())?, &packed)?;
        } else {
            let to = self.without_repeats(&resolved, ours.values_by_table())?;
            movers::copy(&mut work, (source.held, &theirs.values_by_table()), (held, &to))?;
        }
        held.context.push(work)
    }

    /// Writes a value that is laid out as a `U`.
    fn store<V: DeviceDeep>(&self, value: &V) -> Result<()> {
        let (resolved, outline) = self.outline()?;
        let flat = Flat::count(outline.skeleton.plan, value)?;
        self.note_written(&resolved)?;
        let strips = self.without_repeats(&resolved, outline.values())?;
        if outline.as_flat_list().is_some() && movers::packed_len(&strips) > SMALL as u64 {
            return self.store_flat(&outline, &strips, &flat);
        }
        let rows = Rows::of(&flat)?;
        movers::put(self.held, &strips, &outline.pack(&rows, &self.matches(&outline, &rows)?))
    }

    /// Sends a long list with no links on every core, and only then lets it into the box.
    fn store_flat(&self, outline: &Outline, strips: &[Strip], flat: &Flat<'_>) -> Result<()> {
        let context = &self.held.context;
        let tables = Tables::of_whole_rows(flat.plan, &flat.rows)?;
        let header = parking_lot::Mutex::new(Vec::new());
        let packed = context.allocate(tables.words.into(), crate::device::too_large(flat.plan))?;
        let regions = [None, Some(tables.regions[1])];
        Courier::new(context, tables.words.into())?.send_rows(
            flat,
            &regions,
            &packed,
            &|table, _, row| {
                if table == 0 {
                    *header.lock() = row.to_vec();
                }
            },
        )?;
        self.matches(
            outline,
            &Rows { plan: flat.plan, tables: vec![header.into_inner(), Vec::new()] },
        )?;
        let mut work = Work::default();
        movers::scatter(&mut work, self.held, strips, &packed, tables.regions[1].base)?;
        context.push(work)
    }

    pub(super) fn without_repeats(
        &self,
        view: &Resolved,
        strips: Vec<Strip>,
    ) -> Result<Vec<Strip>> {
        Structure::of(self.held).without_repeats(view, strips)
    }

    fn outline(&self) -> Result<(Arc<Resolved>, Arc<Outline>)> {
        let resolved = self.resolve()?;
        let outline = Structure::of(self.held).outline(&resolved, describe::<U>().plan()?)?.clone();
        Ok((resolved, outline))
    }

    fn matches(&self, outline: &Outline, source: &Rows) -> Result<Vec<Vec<Match>>> {
        outline.skeleton.matches(source).map_err(|error| match error {
            Error::Data { path, problem } => {
                let within = path.strip_prefix(&source.plan.root.to_string()).unwrap_or(&path);
                let within =
                    if within.is_empty() { String::new() } else { format!(" at `{within}`") };
                self.error(format!("the shapes differ{within}: {problem}"))
            }
            other => other,
        })
    }

    /// Refuses a store to what belongs to the shape, and tells the box of any other.
    pub(super) fn note_written(&self, resolved: &Resolved) -> Result<()> {
        let (plan, leaf) = (self.held.tables.plan, resolved.leaf());
        if leaf.fixed {
            return Err(self.error("it is the count of a C array, which belongs to the shape"));
        }
        self.held.note_written(|| {
            let beneath = plan.segments_beneath(leaf.site).into_iter();
            let beneath = beneath.map(|segment| (segment, 0..plan.segments[segment].site.bytes));
            beneath.chain([(leaf.segment, leaf.bytes.clone())]).collect()
        });
        Ok(())
    }
}
