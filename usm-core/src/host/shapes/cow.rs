//! `Cow`, which is stored as the value that it would own. A write-back makes it owned only if it has changed.

use std::borrow::Cow;

use super::inline::Inline;
use super::pointer::Pointee;
use super::wrapper::laid_out_as;
use crate::Sealed;
use crate::host::probe::{List, NoFields};
use crate::host::{Counter, DeviceDeep, PartResult, Reader, Writer};
use crate::schema::{Location, PartLayout, Registry, TypeFlags, TypeInfo};

/// Each line gives what is borrowed, what is owned, the type that a path selects, how a reference is made a value
/// that is laid out as the owned one, and how it is refreshed.
macro_rules! cows {
    ($([$($generics:tt)*] $borrowed:ty, $owned:ty, $seen:ty, $as_owned:expr, $refresh:expr;)*) => {$(
        // SAFETY: what it borrows outlives it. As it is `RESHAPED`, elements that are `MADE_LOCALLY` are cloned
        // only on the calling thread.
        unsafe impl<$($generics)*> DeviceDeep for Cow<'_, $borrowed> {
            type Seen = $seen;
            type Fields = NoFields<Self>;
            const COUNTED: bool = <$owned>::COUNTED;

            fn deep_describe(registry: &mut Registry) -> TypeInfo {
                let flags = TypeFlags::MAY_BORROW | TypeFlags::RESHAPED | TypeFlags::REBUILT;
                laid_out_as::<$owned>(registry).with(flags)
            }

            #[inline]
            fn deep_count(&self, layout: &PartLayout, counter: &mut Counter<'_>) -> PartResult {
                DeviceDeep::deep_count(&$as_owned(&**self), layout, counter)
            }

            #[inline]
            fn deep_write(&self, layout: &PartLayout, at: usize, writer: &mut Writer<'_>) -> PartResult {
                DeviceDeep::deep_write(&$as_owned(&**self), layout, at, writer)
            }

            fn deep_read(layout: &PartLayout, at: Location, reader: &mut Reader<'_>) -> PartResult<Self> {
                <$owned>::deep_read(layout, at, reader).map(Cow::Owned)
            }

            fn deep_update(&mut self, layout: &PartLayout, at: Location, reader: &mut Reader<'_>) -> PartResult {
                if let Cow::Borrowed(_) = self {
                    if self.deep_refresh(layout, at, reader)? {
                        return Ok(());
                    }
                    reader.check_can_reshape(layout)?;
                }
                self.to_mut().deep_update(layout, at, reader)
            }

            fn deep_refresh(&self, layout: &PartLayout, at: Location, reader: &mut Reader<'_>) -> PartResult<bool> {
                let refresh = |reader: &mut Reader<'_>| $refresh(&**self, layout, at, reader);
                match self {
                    // Others may borrow the same cells, and the device has a copy for each.
                    Cow::Borrowed(_) => reader.comparing_cells(true, refresh),
                    Cow::Owned(_) => refresh(reader),
                }
            }
        }
    )*};
}

fn refresh_list<P: Pointee + ?Sized>(
    list: &P,
    layout: &PartLayout,
    at: Location,
    reader: &mut Reader<'_>,
) -> PartResult<bool> {
    list.refresh_rows(reader.list(layout, at)?, reader)
}

cows! {
    [] str, String, Self, std::convert::identity, refresh_list;
    [T: DeviceDeep + Clone] [T], Vec<T>, Self, std::convert::identity, refresh_list;
    [T: DeviceDeep + Clone] T, T, T::Seen, Inline, T::deep_refresh;
}

impl<T: DeviceDeep + Clone> List for Cow<'_, [T]> {
    type Element = T;
    const SEALED: Sealed = Sealed;
}
