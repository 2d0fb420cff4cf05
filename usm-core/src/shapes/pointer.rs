//! `Box` and `&`, and what any pointer can lead to: one value, a slice or text.

use crate::flatten::{Counter, DeviceDeep, Flow, Problem, Reader, Rows, Writer, prefetch};
use crate::path::probe::NoFields;
use crate::schema::{About, At, Kind, Registry, Site, Traits};

/// What lies in rows of its own. Each `site` and `at` is that of the pointer to it.
pub trait Pointee {
    /// What a path selects when it ends on a pointer of type `P`.
    type Seen<P: DeviceDeep>: DeviceDeep;

    fn describe_pointer(registry: &mut Registry) -> About;
    fn count_rows(&self, site: &Site, counter: &mut Counter<'_>) -> Flow;
    fn write_rows(&self, site: &Site, at: usize, writer: &mut Writer<'_>) -> Flow;
    fn find_rows(site: &Site, at: At, reader: &mut Reader<'_>) -> Flow<Rows>;
    fn read_rows(rows: Rows, reader: &mut Reader<'_>) -> Flow<Box<Self>>;
    /// Updates it, if that needs no other allocation.
    fn update_rows(&mut self, rows: Rows, reader: &mut Reader<'_>) -> Option<Flow>;
    fn update_box(this: &mut Box<Self>, site: &Site, rows: Rows, reader: &mut Reader<'_>) -> Flow;
    fn refresh_rows(&self, rows: Rows, reader: &mut Reader<'_>) -> Flow<bool>;
}

impl<T: DeviceDeep> Pointee for T {
    type Seen<P: DeviceDeep> = T::Seen;

    fn describe_pointer(registry: &mut Registry) -> About {
        About::new(Kind::Link(registry.of::<T>()))
    }

    #[inline]
    fn count_rows(&self, site: &Site, counter: &mut Counter<'_>) -> Flow {
        counter.link(site, self)
    }

    #[inline(always)]
    fn write_rows(&self, site: &Site, at: usize, writer: &mut Writer<'_>) -> Flow {
        writer.link(site, at, self)
    }

    #[inline]
    fn find_rows(site: &Site, at: At, reader: &mut Reader<'_>) -> Flow<Rows> {
        reader.link(site, at)
    }

    #[inline]
    fn read_rows(rows: Rows, reader: &mut Reader<'_>) -> Flow<Box<Self>> {
        reader.read_box(rows)
    }

    fn update_rows(&mut self, rows: Rows, reader: &mut Reader<'_>) -> Option<Flow> {
        Some(self.deep_update(rows.row, rows.at(0), reader))
    }

    #[inline]
    fn update_box(this: &mut Box<Self>, _: &Site, rows: Rows, reader: &mut Reader<'_>) -> Flow {
        reader.descend(|reader| T::deep_update(this, rows.row, rows.at(0), reader))
    }

    fn refresh_rows(&self, rows: Rows, reader: &mut Reader<'_>) -> Flow<bool> {
        reader.descend(|reader| self.deep_refresh(rows.row, rows.at(0), reader))
    }
}

/// The passes on the way up for a type that dereferences to the [`Pointee`] given.
macro_rules! sent_through {
    ($pointee:ty) => {
        type Fields = NoFields<Self>;
        const COUNTED: bool = true;

        #[inline]
        fn deep_count(&self, site: &Site, counter: &mut Counter<'_>) -> Flow {
            <$pointee>::count_rows(self, site, counter)
        }

        #[inline]
        fn deep_prefetch(&self) {
            prefetch(std::ptr::from_ref::<$pointee>(self).cast::<u8>());
        }

        #[inline(always)]
        fn deep_write(&self, site: &Site, at: usize, writer: &mut Writer<'_>) -> Flow {
            <$pointee>::write_rows(self, site, at, writer)
        }
    };
}
pub(super) use sent_through;

// SAFETY: see the module above.
unsafe impl<P: Pointee + ?Sized> DeviceDeep for Box<P> {
    type Seen = P::Seen<Self>;
    sent_through!(P);

    fn deep_describe(registry: &mut Registry) -> About {
        P::describe_pointer(registry)
    }

    #[inline]
    fn deep_read(site: &Site, at: At, reader: &mut Reader<'_>) -> Flow<Self> {
        P::read_rows(P::find_rows(site, at, reader)?, reader)
    }

    #[inline]
    fn deep_update(&mut self, site: &Site, at: At, reader: &mut Reader<'_>) -> Flow {
        P::update_box(self, site, P::find_rows(site, at, reader)?, reader)
    }

    fn deep_refresh(&self, site: &Site, at: At, reader: &mut Reader<'_>) -> Flow<bool> {
        P::refresh_rows(self, P::find_rows(site, at, reader)?, reader)
    }
}

// SAFETY: what it borrows outlives it.
unsafe impl<P: Pointee + ?Sized> DeviceDeep for &P {
    type Seen = P::Seen<Self>;
    sent_through!(P);

    fn deep_describe(registry: &mut Registry) -> About {
        P::describe_pointer(registry).with(Traits::SHARED | Traits::BORROWED)
    }

    fn deep_read(_: &Site, _: At, _: &mut Reader<'_>) -> Flow<Self> {
        Err(Problem::unbuildable("borrowed"))
    }

    fn deep_update(&mut self, site: &Site, at: At, reader: &mut Reader<'_>) -> Flow {
        self.deep_refresh(site, at, reader).map(drop)
    }

    fn deep_refresh(&self, site: &Site, at: At, reader: &mut Reader<'_>) -> Flow<bool> {
        if reader.visits_borrowed(site) {
            let (rows, address) =
                (P::find_rows(site, at, reader)?, std::ptr::from_ref(*self).addr());
            reader.refresh_borrowed(address, rows, |reader| P::refresh_rows(self, rows, reader))?;
        }
        Ok(true)
    }
}
