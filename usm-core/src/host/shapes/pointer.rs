//! `Box` and `&`, and what any pointer can lead to: one value, a slice or text.

use crate::host::download::ListRows;
use crate::host::prefetch::{prefetch, prefetch_beyond};
use crate::host::probe::NoFields;
use crate::host::{Counter, DeviceDeep, PartError, PartResult, Reader, Writer};
use crate::schema::{Location, PartLayout, Registry, TypeFlags, TypeInfo, TypeKind};

/// What a pointer can lead to: a `T`, a `[T]` or a `str`. It lets `Box`, `&`, `Rc` and `Arc` each
/// have one impl for all three. Each `layout` and `at` is that of the pointer, not of the pointee.
pub trait Pointee {
    /// What a path selects when it ends on a pointer of type `P`.
    type Seen<P: DeviceDeep>: DeviceDeep;

    fn describe_pointer(registry: &mut Registry) -> TypeInfo;
    fn count_rows(&self, layout: &PartLayout, counter: &mut Counter<'_>) -> PartResult;
    fn write_rows(&self, layout: &PartLayout, at: usize, writer: &mut Writer<'_>) -> PartResult;
    fn find_rows(
        layout: &PartLayout,
        at: Location,
        reader: &mut Reader<'_>,
    ) -> PartResult<ListRows>;
    fn read_rows(rows: ListRows, reader: &mut Reader<'_>) -> PartResult<Box<Self>>;
    /// Updates it in place. `None` if it would need another allocation, as for another length.
    fn update_rows(&mut self, rows: ListRows, reader: &mut Reader<'_>) -> Option<PartResult>;
    /// Updates it, with a new allocation if need be.
    fn update_box(
        this: &mut Box<Self>,
        layout: &PartLayout,
        rows: ListRows,
        reader: &mut Reader<'_>,
    ) -> PartResult;
    fn refresh_rows(&self, rows: ListRows, reader: &mut Reader<'_>) -> PartResult<bool>;
}

impl<T: DeviceDeep> Pointee for T {
    type Seen<P: DeviceDeep> = T::Seen;

    fn describe_pointer(registry: &mut Registry) -> TypeInfo {
        TypeInfo::new(TypeKind::Link(T::deep_type(registry)))
    }

    #[inline]
    fn count_rows(&self, layout: &PartLayout, counter: &mut Counter<'_>) -> PartResult {
        counter.link(layout, self)
    }

    #[inline(always)]
    fn write_rows(&self, layout: &PartLayout, at: usize, writer: &mut Writer<'_>) -> PartResult {
        writer.link(layout, at, self)
    }

    #[inline(always)]
    fn find_rows(
        layout: &PartLayout,
        at: Location,
        reader: &mut Reader<'_>,
    ) -> PartResult<ListRows> {
        reader.link(layout, at)
    }

    #[inline]
    fn read_rows(rows: ListRows, reader: &mut Reader<'_>) -> PartResult<Box<Self>> {
        reader.read_box(rows)
    }

    fn update_rows(&mut self, rows: ListRows, reader: &mut Reader<'_>) -> Option<PartResult> {
        Some(self.deep_update(rows.layout, rows.location(0), reader))
    }

    #[inline(always)]
    fn update_box(
        this: &mut Box<Self>,
        _: &PartLayout,
        rows: ListRows,
        reader: &mut Reader<'_>,
    ) -> PartResult {
        prefetch_beyond::<T>(this);
        reader.descend(|reader| T::deep_update(this, rows.layout, rows.location(0), reader))
    }

    fn refresh_rows(&self, rows: ListRows, reader: &mut Reader<'_>) -> PartResult<bool> {
        reader.descend(|reader| self.deep_refresh(rows.layout, rows.location(0), reader))
    }
}

/// The upload passes of a type that dereferences to the [`Pointee`] given.
macro_rules! upload_as_pointee {
    ($pointee:ty) => {
        type Fields = NoFields<Self>;
        const COUNTED: bool = true;

        #[inline]
        fn deep_count(&self, layout: &PartLayout, counter: &mut Counter<'_>) -> PartResult {
            <$pointee>::count_rows(self, layout, counter)
        }

        #[inline]
        fn deep_prefetch(&self) {
            prefetch(std::ptr::from_ref::<$pointee>(self).cast::<u8>());
        }

        #[inline(always)]
        fn deep_write(
            &self,
            layout: &PartLayout,
            at: usize,
            writer: &mut Writer<'_>,
        ) -> PartResult {
            <$pointee>::write_rows(self, layout, at, writer)
        }
    };
}
pub(super) use upload_as_pointee;

// SAFETY: see the documentation of `shapes`.
unsafe impl<P: Pointee + ?Sized> DeviceDeep for Box<P> {
    type Seen = P::Seen<Self>;
    upload_as_pointee!(P);

    fn deep_describe(registry: &mut Registry) -> TypeInfo {
        P::describe_pointer(registry)
    }

    #[inline]
    fn deep_read(layout: &PartLayout, at: Location, reader: &mut Reader<'_>) -> PartResult<Self> {
        P::read_rows(P::find_rows(layout, at, reader)?, reader)
    }

    #[inline]
    fn deep_update(
        &mut self,
        layout: &PartLayout,
        at: Location,
        reader: &mut Reader<'_>,
    ) -> PartResult {
        P::update_box(self, layout, P::find_rows(layout, at, reader)?, reader)
    }

    fn deep_refresh(
        &self,
        layout: &PartLayout,
        at: Location,
        reader: &mut Reader<'_>,
    ) -> PartResult<bool> {
        P::refresh_rows(self, P::find_rows(layout, at, reader)?, reader)
    }
}

// SAFETY: what it borrows outlives it.
unsafe impl<P: Pointee + ?Sized> DeviceDeep for &P {
    type Seen = P::Seen<Self>;
    upload_as_pointee!(P);

    fn deep_describe(registry: &mut Registry) -> TypeInfo {
        P::describe_pointer(registry).with(TypeFlags::SHARED | TypeFlags::BORROWED)
    }

    fn deep_read(_: &PartLayout, _: Location, _: &mut Reader<'_>) -> PartResult<Self> {
        Err(PartError::unbuildable("borrowed"))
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
        if reader.must_visit_borrowed(layout) {
            let rows = P::find_rows(layout, at, reader)?;
            let address = std::ptr::from_ref(*self).addr();
            reader.refresh_borrowed(address, rows, |reader| P::refresh_rows(self, rows, reader))?;
        }
        Ok(true)
    }
}
