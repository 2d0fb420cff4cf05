//! The raw pointers of C structs.
//!
//! A raw pointer does not say how much it points at, so it cannot be `DeviceDeep` itself. For each
//! pass, the derive wraps the field in a [`RawArray`], along with its count, or in a [`RawLink`].

use std::ptr::NonNull;

use super::option::{stored_value, write_some};
use super::wrapper::laid_out_as;
use crate::host::download::ListRows;
use crate::host::probe::NoFields;
use crate::host::{Counter, DeviceDeep, PartError, PartResult, Reader, Writer};
use crate::schema::{Location, PartLayout, Registry, TypeFlags, TypeInfo};

/// `*const T` or `*mut T`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a raw pointer",
    label = "`#[deep(unsafe(..))]` applies to `*const T` and `*mut T`"
)]
pub trait RawPointer: Copy {
    type To: DeviceDeep;
    const WRITABLE: bool;
    fn non_null(self) -> Option<NonNull<Self::To>>;
}

impl<T: DeviceDeep> RawPointer for *const T {
    type To = T;
    const WRITABLE: bool = false;
    fn non_null(self) -> Option<NonNull<T>> {
        NonNull::new(self.cast_mut())
    }
}

impl<T: DeviceDeep> RawPointer for *mut T {
    type To = T;
    const WRITABLE: bool = true;
    fn non_null(self) -> Option<NonNull<T>> {
        NonNull::new(self)
    }
}

/// The count of a C array.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the count of an array",
    label = "the field that `len` names must be an integer"
)]
pub trait ArrayCount: Copy {
    fn widened(self) -> i128;
}

macro_rules! counts {
    ($($count:ty),*) => {$(
        impl ArrayCount for $count {
            fn widened(self) -> i128 {
                self as i128
            }
        }
    )*};
}

counts!(u8, i8, u16, i16, u32, i32, u64, i64, usize, isize);

/// A field with `#[deep(unsafe(len = ..))]`, and its count.
pub struct RawArray<P> {
    pointer: P,
    count: i128,
}

/// A field with `#[deep(unsafe(nullable))]`.
pub struct RawLink<P> {
    pointer: P,
}

impl<P> RawArray<P> {
    /// # Safety
    ///
    /// Unless it is null, `pointer` must be valid for `count` elements while the value that holds
    /// it is borrowed. A `*mut` must be valid for writing too, and overlap no other.
    pub unsafe fn new(pointer: P, count: impl ArrayCount) -> Self {
        Self { pointer, count: count.widened() }
    }

    /// The field.
    pub fn into_inner(self) -> P {
        self.pointer
    }
}

impl<P> RawLink<P> {
    /// # Safety
    ///
    /// As for [`RawArray::new`], with a count of one; but links may overlap.
    pub unsafe fn new(pointer: P) -> Self {
        Self { pointer }
    }

    /// The field.
    pub fn into_inner(self) -> P {
        self.pointer
    }
}

impl<P: RawPointer> RawArray<P> {
    fn elements(&self) -> PartResult<NonNull<[P::To]>> {
        let count = self.count;
        let max_len = isize::MAX as usize / size_of::<P::To>().max(1);
        let problem = match (self.pointer.non_null(), usize::try_from(count)) {
            (_, Ok(0)) => return Ok(NonNull::slice_from_raw_parts(NonNull::dangling(), 0)),
            (Some(start), Ok(len)) if len <= max_len => {
                return Ok(NonNull::slice_from_raw_parts(start, len));
            }
            _ if count < 0 => format!("its count, {count}, is negative"),
            (None, _) => format!("the pointer is null, but its count is {count}"),
            _ => format!("its count, {count}, is more than memory can hold"),
        };
        Err(PartError::new(problem))
    }

    fn as_slice(&self) -> PartResult<&[P::To]> {
        // SAFETY: by the promise made to `new`.
        Ok(unsafe { self.elements()?.as_ref() })
    }
}

impl<P: RawPointer> RawLink<P> {
    fn as_ref(&self) -> Option<&P::To> {
        // SAFETY: by the promise made to `new`.
        self.pointer.non_null().map(|pointee| unsafe { pointee.as_ref() })
    }
}

/// The download passes of a raw pointer, which write through it and never change the pointer
/// itself.
macro_rules! download_through_pointer {
    () => {
        type Fields = NoFields<P>;
        const COUNTED: bool = true;

        fn deep_read(_: &PartLayout, _: Location, _: &mut Reader<'_>) -> PartResult<Self> {
            Err(PartError::unbuildable("a raw pointer"))
        }

        fn deep_update(
            &mut self,
            layout: &PartLayout,
            at: Location,
            reader: &mut Reader<'_>,
        ) -> PartResult {
            self.deep_refresh(layout, at, reader).map(drop)
        }

        fn deep_refresh(
            &self,
            layout: &PartLayout,
            at: Location,
            reader: &mut Reader<'_>,
        ) -> PartResult<bool> {
            if P::WRITABLE {
                let destination = self.destination(layout, at, reader)?;
                if let Some(RawDestination { start, rows }) = destination {
                    // SAFETY: by the promise made to `new`; `destination` has checked the length.
                    unsafe { reader.write_through(start, rows) }?;
                }
            } else if reader.must_visit_borrowed(layout.parts.first().unwrap_or(layout))
                // Like any borrowed data, it is left alone where its shape differs.
                && let Ok(Some(RawDestination { start, rows })) =
                    self.destination(layout, at, reader)
            {
                // SAFETY: as above.
                unsafe { reader.refresh_through(start, rows) };
            }
            Ok(true)
        }
    };
}

/// The memory that a raw pointer leads to, and the rows that belong there.
struct RawDestination<T> {
    start: NonNull<T>,
    rows: ListRows,
}

impl<P: RawPointer> RawArray<P> {
    fn destination(
        &self,
        layout: &PartLayout,
        at: Location,
        reader: &mut Reader<'_>,
    ) -> PartResult<Option<RawDestination<P::To>>> {
        let elements = self.elements()?;
        let rows = reader.list(layout, at)?;
        let here = elements.len();
        let there = rows.len;
        if here != there {
            return Err(PartError::new(format!(
                "it has {here} elements, but {there} on the device"
            )));
        }
        Ok((here > 0).then(|| RawDestination { start: elements.cast(), rows }))
    }
}

impl<P: RawPointer> RawLink<P> {
    fn destination(
        &self,
        layout: &PartLayout,
        at: Location,
        reader: &mut Reader<'_>,
    ) -> PartResult<Option<RawDestination<P::To>>> {
        match (self.pointer.non_null(), stored_value(layout, at, reader)?) {
            (Some(start), Some((layout, at))) => {
                Ok(Some(RawDestination { start, rows: reader.link(layout, at)? }))
            }
            (None, None) => Ok(None),
            (None, _) => Err(PartError::new("the pointer is null, but not on the device")),
            (_, None) => Err(PartError::new("the pointer is null on the device, but not here")),
        }
    }
}

// SAFETY: it is `LOCAL`, and its elements live as long as the value that it was made from.
unsafe impl<P: RawPointer> DeviceDeep for RawArray<P> {
    type Seen = Vec<P::To>;
    download_through_pointer!();

    fn deep_describe(registry: &mut Registry) -> TypeInfo {
        laid_out_as::<&[P::To]>(registry).with(TypeFlags::RAW | TypeFlags::LOCAL)
    }

    fn deep_count(&self, layout: &PartLayout, counter: &mut Counter<'_>) -> PartResult {
        counter.list(layout, self.as_slice()?)
    }

    fn deep_write(&self, layout: &PartLayout, at: usize, writer: &mut Writer<'_>) -> PartResult {
        writer.list(layout, at, self.as_slice()?)
    }
}

// SAFETY: as for an array.
unsafe impl<P: RawPointer> DeviceDeep for RawLink<P> {
    type Seen = Self;
    download_through_pointer!();

    fn deep_describe(registry: &mut Registry) -> TypeInfo {
        laid_out_as::<Option<&P::To>>(registry).with(TypeFlags::RAW | TypeFlags::LOCAL)
    }

    fn deep_count(&self, layout: &PartLayout, counter: &mut Counter<'_>) -> PartResult {
        self.as_ref().map_or(Ok(()), |pointee| counter.raw_link(&layout.parts[0], pointee))
    }

    fn deep_write(&self, layout: &PartLayout, at: usize, writer: &mut Writer<'_>) -> PartResult {
        let Some(pointee) = self.as_ref() else { return Ok(()) };
        let (layout, at) = write_some(layout, at, writer);
        writer.raw_link(layout, at, pointee)
    }
}
