//! The pointers of C structs. The derive makes one of these from the fields for each pass.

use std::ptr::NonNull;

use super::laid_out_as;
use super::option::{present, some};
use crate::flatten::{Counter, DeviceDeep, Flow, Problem, Reader, Rows, Writer};
use crate::path::probe::NoFields;
use crate::schema::{About, At, Registry, Site, Traits};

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
pub trait Count: Copy {
    fn widened(self) -> i128;
}

macro_rules! counts {
    ($($count:ty),*) => {$(
        impl Count for $count {
            fn widened(self) -> i128 {
                self as i128
            }
        }
    )*};
}

counts!(u8, i8, u16, i16, u32, i32, u64, i64, usize, isize);

/// A field with `#[deep(unsafe(len = ..))]`, and its count.
pub struct RawArray<P>(P, i128);

/// A field with `#[deep(unsafe(nullable))]`.
pub struct RawLink<P>(P);

impl<P> RawArray<P> {
    /// # Safety
    ///
    /// Unless it is null, `pointer` must be valid for `count` elements while the value that holds it
    /// is borrowed. A `*mut` must be valid for writing too, and overlap no other.
    pub unsafe fn new(pointer: P, count: impl Count) -> Self {
        Self(pointer, count.widened())
    }

    /// The field.
    pub fn into_inner(self) -> P {
        self.0
    }
}

impl<P> RawLink<P> {
    /// # Safety
    ///
    /// As for [`RawArray::new`], with a count of one; but links may overlap.
    pub unsafe fn new(pointer: P) -> Self {
        Self(pointer)
    }

    /// The field.
    pub fn into_inner(self) -> P {
        self.0
    }
}

impl<P: RawPointer> RawArray<P> {
    fn elements(&self) -> Flow<NonNull<[P::To]>> {
        let (count, most) = (self.1, isize::MAX as usize / size_of::<P::To>().max(1));
        let problem = match (self.0.non_null(), usize::try_from(count)) {
            (_, Ok(0)) => return Ok(NonNull::slice_from_raw_parts(NonNull::dangling(), 0)),
            (Some(start), Ok(len)) if len <= most => {
                return Ok(NonNull::slice_from_raw_parts(start, len));
            }
            _ if count < 0 => format!("its count, {count}, is negative"),
            (None, _) => format!("the pointer is null, but its count is {count}"),
            _ => format!("its count, {count}, is more than memory can hold"),
        };
        Err(Problem::new(problem))
    }

    fn as_slice(&self) -> Flow<&[P::To]> {
        // SAFETY: by the promise made to `new`.
        Ok(unsafe { self.elements()?.as_ref() })
    }
}

impl<P: RawPointer> RawLink<P> {
    fn as_ref(&self) -> Option<&P::To> {
        // SAFETY: by the promise made to `new`.
        self.0.non_null().map(|pointee| unsafe { pointee.as_ref() })
    }
}

/// The passes on the way back, where a pointer itself never changes.
macro_rules! written_through {
    () => {
        type Fields = NoFields<P>;
        const COUNTED: bool = true;

        fn deep_read(_: &Site, _: At, _: &mut Reader<'_>) -> Flow<Self> {
            Err(Problem::unbuildable("a raw pointer"))
        }

        fn deep_update(&mut self, site: &Site, at: At, reader: &mut Reader<'_>) -> Flow {
            self.deep_refresh(site, at, reader).map(drop)
        }

        fn deep_refresh(&self, site: &Site, at: At, reader: &mut Reader<'_>) -> Flow<bool> {
            if P::WRITABLE {
                if let Some((start, rows)) = self.destination(site, at, reader)? {
                    // SAFETY: by the promise made to `new`; `destination` has checked the length.
                    unsafe { reader.write_through(start, rows) }?;
                }
            } else if reader.visits_borrowed(site.parts.first().unwrap_or(site))
                // Like any borrowed data, it is left alone where its shape differs.
                && let Ok(Some((start, rows))) = self.destination(site, at, reader)
            {
                // SAFETY: as above.
                unsafe { reader.refresh_through(start, rows) };
            }
            Ok(true)
        }
    };
}

/// The host's memory and the rows that go there, unless there are none.
type Destination<T> = Flow<Option<(NonNull<T>, Rows)>>;

impl<P: RawPointer> RawArray<P> {
    fn destination(&self, site: &Site, at: At, reader: &mut Reader<'_>) -> Destination<P::To> {
        let (elements, rows) = (self.elements()?, reader.list(site, at)?);
        let (here, there) = (elements.len(), rows.len);
        if here != there {
            return Err(Problem::new(format!("it has {here} elements, but {there} on the device")));
        }
        Ok((here > 0).then(|| (elements.cast(), rows)))
    }
}

impl<P: RawPointer> RawLink<P> {
    fn destination(&self, site: &Site, at: At, reader: &mut Reader<'_>) -> Destination<P::To> {
        match (self.0.non_null(), present(site, at, reader)?) {
            (Some(pointee), Some((site, at))) => Ok(Some((pointee, reader.link(site, at)?))),
            (None, None) => Ok(None),
            (None, _) => Err(Problem::new("the pointer is null, but not on the device")),
            (_, None) => Err(Problem::new("the pointer is null on the device, but not here")),
        }
    }
}

// SAFETY: it is `LOCAL`, and its elements live as long as the value that it was made from.
unsafe impl<P: RawPointer> DeviceDeep for RawArray<P> {
    type Seen = Vec<P::To>;
    written_through!();

    fn deep_describe(registry: &mut Registry) -> About {
        laid_out_as::<&[P::To]>(registry).with(Traits::RAW | Traits::LOCAL)
    }

    fn deep_count(&self, site: &Site, counter: &mut Counter<'_>) -> Flow {
        counter.list(site, self.as_slice()?)
    }

    fn deep_write(&self, site: &Site, at: usize, writer: &mut Writer<'_>) -> Flow {
        writer.list(site, at, self.as_slice()?)
    }
}

// SAFETY: as for an array.
unsafe impl<P: RawPointer> DeviceDeep for RawLink<P> {
    type Seen = Self;
    written_through!();

    fn deep_describe(registry: &mut Registry) -> About {
        laid_out_as::<Option<&P::To>>(registry).with(Traits::RAW | Traits::LOCAL)
    }

    fn deep_count(&self, site: &Site, counter: &mut Counter<'_>) -> Flow {
        self.as_ref().map_or(Ok(()), |pointee| counter.raw_link(&site.parts[0], pointee))
    }

    fn deep_write(&self, site: &Site, at: usize, writer: &mut Writer<'_>) -> Flow {
        let Some(pointee) = self.as_ref() else { return Ok(()) };
        let (site, at) = some(site, at, writer);
        writer.raw_link(site, at, pointee)
    }
}
