//! `Rc`, `Arc` and their `Weak`.

use std::{rc, sync};

use super::laid_out_as;
use super::pointer::{Pointee, sent_through};
use crate::flatten::{Counter, DeviceDeep, Flow, Holder, Reader, Rows, Writer, prefetch};
use crate::path::probe::NoFields;
use crate::schema::{About, At, Registry, Site, Traits};

macro_rules! shared {
    ($module:ident::$strong:ident, $traits:expr) => {
        impl<P: Pointee + ?Sized> Holder for $module::$strong<P> {
            fn address(&self) -> usize {
                Self::as_ptr(self).addr()
            }

            fn counts(&self) -> (usize, usize) {
                (Self::strong_count(self), Self::weak_count(self))
            }

            fn build(rows: Rows, reader: &mut Reader<'_>) -> Flow<Self> {
                P::read_rows(rows, reader).map(Self::from)
            }

            fn refresh_contents(&self, rows: Rows, reader: &mut Reader<'_>) -> Flow<bool> {
                P::refresh_rows(self, rows, reader)
            }

            fn update_unique(&mut self, rows: Rows, reader: &mut Reader<'_>) -> Option<Flow> {
                P::update_rows(Self::get_mut(self)?, rows, reader)
            }
        }

        // SAFETY: an `Rc` is `LOCAL`. The counts of an `Arc` are atomic.
        unsafe impl<P: Pointee + ?Sized> DeviceDeep for $module::$strong<P> {
            type Seen = P::Seen<Self>;
            sent_through!(P);

            fn deep_describe(registry: &mut Registry) -> About {
                P::describe_pointer(registry).with($traits)
            }

            fn deep_read(site: &Site, at: At, reader: &mut Reader<'_>) -> Flow<Self> {
                let rows = P::find_rows(site, at, reader)?;
                reader.read_shared(site, at, rows)
            }

            fn deep_update(&mut self, site: &Site, at: At, reader: &mut Reader<'_>) -> Flow {
                let rows = P::find_rows(site, at, reader)?;
                reader.update_shared(rows, self)
            }

            fn deep_refresh(&self, site: &Site, at: At, reader: &mut Reader<'_>) -> Flow<bool> {
                let rows = P::find_rows(site, at, reader)?;
                reader.refresh_shared((site, at), rows, self)
            }
        }

        // SAFETY: the counter holds the strong pointer, whose traits are reached from here.
        unsafe impl<T: DeviceDeep> DeviceDeep for $module::Weak<T> {
            type Seen = Self;
            type Fields = NoFields<Self>;
            const COUNTED: bool = true;

            fn deep_describe(registry: &mut Registry) -> About {
                laid_out_as::<Option<$module::$strong<T>>>(registry)
            }

            fn deep_count(&self, site: &Site, counter: &mut Counter<'_>) -> Flow {
                counter.hold(self.upgrade(), |strong, counter| strong.deep_count(site, counter))
            }

            fn deep_write(&self, site: &Site, at: usize, writer: &mut Writer<'_>) -> Flow {
                writer.held(|strong: &Option<$module::$strong<T>>, writer| {
                    strong.deep_write(site, at, writer)
                })
            }

            fn deep_read(site: &Site, at: At, reader: &mut Reader<'_>) -> Flow<Self> {
                let mut weak = Self::new();
                weak.deep_update(site, at, reader).map(|()| weak)
            }

            fn deep_update(&mut self, site: &Site, at: At, reader: &mut Reader<'_>) -> Flow {
                let mut strong = self.upgrade();
                strong.deep_update(site, at, reader)?;
                *self = strong.as_ref().map($module::$strong::downgrade).unwrap_or_default();
                Ok(())
            }

            fn deep_refresh(&self, site: &Site, at: At, reader: &mut Reader<'_>) -> Flow<bool> {
                self.upgrade().deep_refresh(site, at, reader)
            }
        }
    };
}

shared!(rc::Rc, Traits::SHARED | Traits::LOCAL);
shared!(sync::Arc, Traits::SHARED);
