//! Slices, `Vec` and `VecDeque`.

use std::collections::VecDeque;
use std::mem::take;
use std::rc::Rc;
use std::sync::Arc;

use super::inline::Inline;
use super::pointer::{Pointee, upload_as_pointee};
use crate::Sealed;
use crate::host::download::ListRows;
use crate::host::prefetch::prefetch;
use crate::host::probe::{List, NoFields};
use crate::host::{Counter, DeviceDeep, PartResult, Reader, Writer};
use crate::schema::{Location, PartLayout, Registry, TypeInfo, TypeKind};

impl<T: DeviceDeep> Pointee for [T] {
    type Seen<P: DeviceDeep> = P;

    fn describe_pointer(registry: &mut Registry) -> TypeInfo {
        TypeInfo::new(TypeKind::List(T::deep_type(registry)))
    }

    #[inline]
    fn count_rows(&self, layout: &PartLayout, counter: &mut Counter<'_>) -> PartResult {
        counter.list(layout, self)
    }

    #[inline]
    fn write_rows(&self, layout: &PartLayout, at: usize, writer: &mut Writer<'_>) -> PartResult {
        writer.list(layout, at, self)
    }

    #[inline]
    fn find_rows(
        layout: &PartLayout,
        at: Location,
        reader: &mut Reader<'_>,
    ) -> PartResult<ListRows> {
        reader.list(layout, at)
    }

    fn read_rows(rows: ListRows, reader: &mut Reader<'_>) -> PartResult<Box<Self>> {
        reader.read_vec(rows).map(Vec::into_boxed_slice)
    }

    fn update_rows(&mut self, rows: ListRows, reader: &mut Reader<'_>) -> Option<PartResult> {
        (self.len() == rows.len).then(|| reader.update_slice(rows, self))
    }

    fn update_box(
        this: &mut Box<Self>,
        layout: &PartLayout,
        rows: ListRows,
        reader: &mut Reader<'_>,
    ) -> PartResult {
        update_as_vec(this, layout, rows, reader)
    }

    fn refresh_rows(&self, rows: ListRows, reader: &mut Reader<'_>) -> PartResult<bool> {
        reader.refresh_all(rows, self.iter())
    }
}

/// Updates a list that converts to and from a `Vec` without copying, so that its length may change.
fn update_as_vec<T: DeviceDeep, L>(
    list: &mut L,
    layout: &PartLayout,
    rows: ListRows,
    reader: &mut Reader<'_>,
) -> PartResult
where
    L: Default + From<Vec<T>> + Into<Vec<T>>,
{
    let mut items = take(list).into();
    let updated = reader.update_vec(layout, rows, &mut items);
    *list = items.into();
    updated
}

// SAFETY: see the documentation of `shapes`.
unsafe impl<T: DeviceDeep> DeviceDeep for Vec<T> {
    type Seen = Self;
    const PLAIN_LIST: bool = T::PLAIN;
    upload_as_pointee!([T]);

    fn deep_describe(registry: &mut Registry) -> TypeInfo {
        <[T]>::describe_pointer(registry)
    }

    #[inline]
    fn deep_read(layout: &PartLayout, at: Location, reader: &mut Reader<'_>) -> PartResult<Self> {
        let rows = reader.list(layout, at)?;
        reader.read_vec(rows)
    }

    #[inline(always)]
    fn deep_update(
        &mut self,
        layout: &PartLayout,
        at: Location,
        reader: &mut Reader<'_>,
    ) -> PartResult {
        if !T::PLAIN {
            let rows = reader.list(layout, at)?;
            return reader.update_vec(layout, rows, self);
        }
        let list = [reader.words.word(at)?, reader.words.word(at.plus(4))?];
        self.deep_update_list(layout, list, reader)
    }

    #[inline(always)]
    fn deep_update_list(
        &mut self,
        layout: &PartLayout,
        list: [u32; 2],
        reader: &mut Reader<'_>,
    ) -> PartResult {
        reader.update_plain_vec(layout, list, self)
    }

    fn deep_refresh(
        &self,
        layout: &PartLayout,
        at: Location,
        reader: &mut Reader<'_>,
    ) -> PartResult<bool> {
        self[..].refresh_rows(reader.list(layout, at)?, reader)
    }
}

// SAFETY: see the documentation of `shapes`.
unsafe impl<T: DeviceDeep> DeviceDeep for VecDeque<T> {
    type Seen = Self;
    type Fields = NoFields<Self>;
    const COUNTED: bool = true;

    fn deep_describe(registry: &mut Registry) -> TypeInfo {
        <[T]>::describe_pointer(registry)
    }

    fn deep_count(&self, layout: &PartLayout, counter: &mut Counter<'_>) -> PartResult {
        if let (whole, []) = self.as_slices() {
            return counter.list(layout, whole);
        }
        // It wraps around its buffer, so its elements are not one slice.
        let items: Vec<_> = self.iter().map(Inline).collect();
        counter.keep_temporary(items, |items, counter| items.deep_count(layout, counter))
    }

    fn deep_write(&self, layout: &PartLayout, at: usize, writer: &mut Writer<'_>) -> PartResult {
        if let (whole, []) = self.as_slices() {
            return writer.list(layout, at, whole);
        }
        writer.next_temporary(|items: &Vec<Inline<'_, T>>, writer| {
            items.deep_write(layout, at, writer)
        })
    }

    fn deep_read(layout: &PartLayout, at: Location, reader: &mut Reader<'_>) -> PartResult<Self> {
        Vec::deep_read(layout, at, reader).map(Self::from)
    }

    fn deep_update(
        &mut self,
        layout: &PartLayout,
        at: Location,
        reader: &mut Reader<'_>,
    ) -> PartResult {
        let rows = reader.list(layout, at)?;
        if !layout.pinned {
            return update_as_vec(self, layout, rows, reader);
        }
        // Becoming a `Vec` may move the elements, and raw pointers may lead to them.
        if self.len() != rows.len {
            return reader.check_can_reshape(layout);
        }
        reader.update_all(rows, self.iter_mut())
    }

    fn deep_refresh(
        &self,
        layout: &PartLayout,
        at: Location,
        reader: &mut Reader<'_>,
    ) -> PartResult<bool> {
        let rows = reader.list(layout, at)?;
        reader.refresh_all(rows, self.iter())
    }
}

macro_rules! lists {
    ($($list:ty),*) => {$(
        impl<T: DeviceDeep> List for $list {
            type Element = T;
            const SEALED: Sealed = Sealed;
        }
    )*};
}

lists!(Vec<T>, VecDeque<T>, Box<[T]>, Rc<[T]>, Arc<[T]>, &[T]);
