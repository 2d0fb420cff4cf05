//! Slices, `Vec` and `VecDeque`.

use std::collections::VecDeque;
use std::mem::take;
use std::rc::Rc;
use std::sync::Arc;

use super::inline::Inline;
use super::pointer::{Pointee, sent_through};
use crate::Sealed;
use crate::flatten::{Counter, DeviceDeep, Flow, Reader, Rows, Writer, prefetch};
use crate::path::probe::{List, NoFields};
use crate::schema::{About, At, Kind, Registry, Site};

impl<T: DeviceDeep> Pointee for [T] {
    type Seen<P: DeviceDeep> = P;

    fn describe_pointer(registry: &mut Registry) -> About {
        About::new(Kind::List(registry.of::<T>()))
    }

    #[inline]
    fn count_rows(&self, site: &Site, counter: &mut Counter<'_>) -> Flow {
        counter.list(site, self)
    }

    #[inline]
    fn write_rows(&self, site: &Site, at: usize, writer: &mut Writer<'_>) -> Flow {
        writer.list(site, at, self)
    }

    #[inline]
    fn find_rows(site: &Site, at: At, reader: &mut Reader<'_>) -> Flow<Rows> {
        reader.list(site, at)
    }

    fn read_rows(rows: Rows, reader: &mut Reader<'_>) -> Flow<Box<Self>> {
        reader.read_vec(rows).map(Vec::into_boxed_slice)
    }

    fn update_rows(&mut self, rows: Rows, reader: &mut Reader<'_>) -> Option<Flow> {
        (self.len() == rows.len).then(|| reader.update_slice(rows, self))
    }

    fn update_box(this: &mut Box<Self>, site: &Site, rows: Rows, reader: &mut Reader<'_>) -> Flow {
        update_as_vec(this, site, rows, reader)
    }

    fn refresh_rows(&self, rows: Rows, reader: &mut Reader<'_>) -> Flow<bool> {
        reader.refresh_all(rows, self.iter())
    }
}

fn update_as_vec<T: DeviceDeep, L>(
    list: &mut L,
    site: &Site,
    rows: Rows,
    reader: &mut Reader<'_>,
) -> Flow
where
    L: Default + From<Vec<T>> + Into<Vec<T>>,
{
    let mut items = take(list).into();
    let updated = reader.update_vec(site, rows, &mut items);
    *list = items.into();
    updated
}

// SAFETY: see the module above.
unsafe impl<T: DeviceDeep> DeviceDeep for Vec<T> {
    type Seen = Self;
    sent_through!([T]);

    fn deep_describe(registry: &mut Registry) -> About {
        <[T]>::describe_pointer(registry)
    }

    #[inline]
    fn deep_read(site: &Site, at: At, reader: &mut Reader<'_>) -> Flow<Self> {
        let rows = reader.list(site, at)?;
        reader.read_vec(rows)
    }

    #[inline(always)]
    fn deep_update(&mut self, site: &Site, at: At, reader: &mut Reader<'_>) -> Flow {
        let rows = reader.list(site, at)?;
        reader.update_vec(site, rows, self)
    }

    fn deep_refresh(&self, site: &Site, at: At, reader: &mut Reader<'_>) -> Flow<bool> {
        self[..].refresh_rows(reader.list(site, at)?, reader)
    }
}

// SAFETY: see the module above.
unsafe impl<T: DeviceDeep> DeviceDeep for VecDeque<T> {
    type Seen = Self;
    type Fields = NoFields<Self>;
    const COUNTED: bool = true;

    fn deep_describe(registry: &mut Registry) -> About {
        <[T]>::describe_pointer(registry)
    }

    fn deep_count(&self, site: &Site, counter: &mut Counter<'_>) -> Flow {
        if let (whole, []) = self.as_slices() {
            return counter.list(site, whole);
        }
        let items: Vec<_> = self.iter().map(Inline).collect();
        counter.hold(items, |items, counter| items.deep_count(site, counter))
    }

    fn deep_write(&self, site: &Site, at: usize, writer: &mut Writer<'_>) -> Flow {
        if let (whole, []) = self.as_slices() {
            return writer.list(site, at, whole);
        }
        writer.held(|items: &Vec<Inline<'_, T>>, writer| items.deep_write(site, at, writer))
    }

    fn deep_read(site: &Site, at: At, reader: &mut Reader<'_>) -> Flow<Self> {
        Vec::deep_read(site, at, reader).map(Self::from)
    }

    fn deep_update(&mut self, site: &Site, at: At, reader: &mut Reader<'_>) -> Flow {
        let rows = reader.list(site, at)?;
        if !site.pinned {
            return update_as_vec(self, site, rows, reader);
        }
        // Becoming a `Vec` may move the elements, and raw pointers may lead to them.
        if self.len() != rows.len {
            return reader.may_reshape(site);
        }
        reader.update_all(rows, self.iter_mut())
    }

    fn deep_refresh(&self, site: &Site, at: At, reader: &mut Reader<'_>) -> Flow<bool> {
        let rows = reader.list(site, at)?;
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
