//! `Cell` and `RefCell`, through which a download writes even where they are shared.

use std::cell::{Cell, Ref, RefCell};

use super::laid_out_as;
use crate::flatten::{Counter, DeviceDeep, Flow, Problem, Reader, Writer, with_room_for};
use crate::path::probe::NoFields;
use crate::schema::{About, At, Registry, Site, Traits};

// SAFETY: it is `LOCAL`, and the counter is given a copy that it holds.
unsafe impl<T: DeviceDeep + Copy> DeviceDeep for Cell<T> {
    type Seen = T::Seen;
    type Fields = NoFields<Self>;
    const COUNTED: bool = T::COUNTED;

    fn deep_describe(registry: &mut Registry) -> About {
        laid_out_as::<T>(registry).with(Traits::MUTABLE | Traits::LOCAL)
    }

    fn deep_count(&self, site: &Site, counter: &mut Counter<'_>) -> Flow {
        counter.stand_in(site, || self.get())
    }

    #[inline]
    fn deep_write(&self, site: &Site, at: usize, writer: &mut Writer<'_>) -> Flow {
        writer.stand_in(site, at, || self.get())
    }

    fn deep_read(site: &Site, at: At, reader: &mut Reader<'_>) -> Flow<Self> {
        T::deep_read(site, at, reader).map(Self::new)
    }

    fn deep_update(&mut self, site: &Site, at: At, reader: &mut Reader<'_>) -> Flow {
        self.get_mut().deep_update(site, at, reader)
    }

    fn deep_refresh(&self, site: &Site, at: At, reader: &mut Reader<'_>) -> Flow<bool> {
        with_room_for::<T, _>(|| {
            reader.refresh_cell((site, at), self, self.get(), |new| self.set(new))
        })
    }
}

// SAFETY: it is `LOCAL`, and the counter holds a borrow of it until the upload ends.
unsafe impl<T: DeviceDeep> DeviceDeep for RefCell<T> {
    type Seen = T::Seen;
    type Fields = NoFields<Self>;
    const COUNTED: bool = true;

    fn deep_describe(registry: &mut Registry) -> About {
        laid_out_as::<T>(registry).with(Traits::MUTABLE | Traits::LOCAL)
    }

    fn deep_count(&self, site: &Site, counter: &mut Counter<'_>) -> Flow {
        let busy = |_| Problem::new("the `RefCell` is mutably borrowed, so it cannot be read");
        counter.hold(self.try_borrow().map_err(busy)?, |value, counter| {
            T::deep_count(value, site, counter)
        })
    }

    fn deep_write(&self, site: &Site, at: usize, writer: &mut Writer<'_>) -> Flow {
        writer.held(|value: &Ref<'_, T>, writer| T::deep_write(value, site, at, writer))
    }

    fn deep_read(site: &Site, at: At, reader: &mut Reader<'_>) -> Flow<Self> {
        T::deep_read(site, at, reader).map(Self::new)
    }

    fn deep_update(&mut self, site: &Site, at: At, reader: &mut Reader<'_>) -> Flow {
        self.get_mut().deep_update(site, at, reader)
    }

    fn deep_refresh(&self, site: &Site, at: At, reader: &mut Reader<'_>) -> Flow<bool> {
        reader.refresh_ref_cell((site, at), self)
    }
}
