//! Fields that travel as another type, by a conversion that the user wrote.
//!
//! The derive wraps such a field in a [`With`], which hands each pass to the converter. A user's converter takes the
//! default [`Passes`], which convert the whole value. That for a `Vec<C>` instead passes over the elements, each in
//! a `With` of its own, so that a long list is converted on every core, and an error names its element. Only the
//! field itself is described as converted: its rows are those of the type that it is seen as.

use std::marker::PhantomData;
use std::mem::take;

use bytemuck::{TransparentWrapper, TransparentWrapperAlloc};

use super::inline::Inline;
use super::pointer::Pointee;
use super::via::converts_to_stored;
use super::wrapper::laid_out_as;
use crate::host::part_error::ONLY_GOES_UP;
use crate::host::probe::NoFields;
use crate::host::stack::with_room_for;
use crate::host::{Counter, DeviceDeep, PartError, PartResult, Reader, Writer};
use crate::schema::{Location, PartLayout, Registry, TypeFlags, TypeInfo};

/// How a field of type `T` travels, for `#[deep(with = ..)]`. Implement it on a type of your own, so that `T` may
/// be another crate's.
///
/// ```
/// use std::net::Ipv4Addr;
/// use usm_core::{Convert, DeviceDeep};
///
/// struct Octets;
///
/// impl Convert<Ipv4Addr> for Octets {
///     type Seen = [u8; 4];
///
///     fn to_device(address: &Ipv4Addr) -> [u8; 4] {
///         address.octets()
///     }
///
///     fn from_device(octets: [u8; 4]) -> Result<Ipv4Addr, String> {
///         Ok(octets.into())
///     }
/// }
///
/// #[derive(DeviceDeep)]
/// struct Route {
///     #[deep(with = Octets)]
///     gateway: Ipv4Addr,
///     // Converters compose through `Vec`, `Option`, `Box` and arrays.
///     #[deep(with = Vec<Option<Octets>>)]
///     hops: Vec<Option<Ipv4Addr>>,
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not convert a `{T}`",
    label = "`with` needs a type that implements `Convert<{T}>`",
    note = "for a field such as `Vec<Option<T>>`, write `with = Vec<Option<C>>`"
)]
pub trait Convert<T: Send + Sync> {
    /// What the device holds, and kernels and views see.
    type Seen: DeviceDeep + Send;

    /// Converts for an upload, on any thread. A write-back calls it too, to learn whether the field has changed.
    fn to_device(value: &T) -> Self::Seen;

    /// Converts for a download, on any thread. Its error becomes an [`Error::Data`](crate::Error::Data) with the
    /// field's path. By default it fails, and says that the field only goes up.
    fn from_device(seen: Self::Seen) -> Result<T, String> {
        drop(seen);
        Err(ONLY_GOES_UP.into())
    }

    // Users cannot name its type, and so cannot replace it.
    #[doc(hidden)]
    const DEEP_PASSES: Passes<T> = Passes {
        count: |value, layout, counter| counter.substitute(layout, || Self::to_device(value)),
        write: |value, layout, at, writer| writer.substitute(layout, at, || Self::to_device(value)),
        read: |layout, at, reader| {
            with_room_for::<(T, Self::Seen), _>(|| {
                Self::from_device(DeviceDeep::deep_read(layout, at, reader)?)
                    .map_err(PartError::new)
            })
        },
        update: update_whole::<T, Self>,
        refresh: |value, layout, at, reader| {
            converts_to_stored(|| Self::to_device(value), layout, at, reader)
        },
    };
}

/// The methods of `DeviceDeep`, for a `T` that is converted.
pub struct Passes<T> {
    count: fn(&T, &PartLayout, &mut Counter<'_>) -> PartResult,
    write: fn(&T, &PartLayout, usize, &mut Writer<'_>) -> PartResult,
    read: fn(&PartLayout, Location, &mut Reader<'_>) -> PartResult<T>,
    update: fn(&mut T, &PartLayout, Location, &mut Reader<'_>) -> PartResult,
    refresh: fn(&T, &PartLayout, Location, &mut Reader<'_>) -> PartResult<bool>,
}

/// A value that already converts to what the device holds is left alone, since converting back may lose
/// information.
fn update_whole<T: Send + Sync, C: Convert<T> + ?Sized>(
    value: &mut T,
    layout: &PartLayout,
    at: Location,
    reader: &mut Reader<'_>,
) -> PartResult {
    if converts_to_stored(|| C::to_device(value), layout, at, reader)? {
        return Ok(());
    }
    let converted = with_room_for::<(T, C::Seen), _>(|| {
        let new = C::from_device(DeviceDeep::deep_read(layout, at, reader)?);
        new.map(|new| *value = new).map_err(PartError::new)
    });
    reader.unless_dropped(converted)
}

/// A field of type `T` with `#[deep(with = C)]`, or an element of one.
#[derive(TransparentWrapper)]
#[repr(transparent)]
#[transparent(T)]
pub struct With<T, C>(T, PhantomData<fn(C)>);

impl<T, C> With<T, C> {
    /// Wraps the field.
    pub fn from_ref(field: &T) -> &Self {
        Self::wrap_ref(field)
    }

    /// Wraps the field.
    pub fn from_mut(field: &mut T) -> &mut Self {
        Self::wrap_mut(field)
    }

    /// The field.
    pub fn into_inner(self) -> T {
        self.0
    }
}

// SAFETY: any thread may use a `T` or make a `C::Seen`, and the counter keeps the latter.
unsafe impl<T: Send + Sync, C: Convert<T>> DeviceDeep for With<T, C> {
    type Seen = <C::Seen as DeviceDeep>::Seen;
    type Fields = NoFields<T>;
    const COUNTED: bool = C::Seen::COUNTED;

    fn deep_describe(registry: &mut Registry) -> TypeInfo {
        laid_out_as::<C::Seen>(registry).with(TypeFlags::CONVERTED | TypeFlags::UNCLONED)
    }

    #[inline]
    fn deep_count(&self, layout: &PartLayout, counter: &mut Counter<'_>) -> PartResult {
        (C::DEEP_PASSES.count)(&self.0, layout, counter)
    }

    #[inline]
    fn deep_write(&self, layout: &PartLayout, at: usize, writer: &mut Writer<'_>) -> PartResult {
        (C::DEEP_PASSES.write)(&self.0, layout, at, writer)
    }

    #[inline]
    fn deep_read(layout: &PartLayout, at: Location, reader: &mut Reader<'_>) -> PartResult<Self> {
        (C::DEEP_PASSES.read)(layout, at, reader).map(Self::wrap)
    }

    #[inline]
    fn deep_update(
        &mut self,
        layout: &PartLayout,
        at: Location,
        reader: &mut Reader<'_>,
    ) -> PartResult {
        (C::DEEP_PASSES.update)(&mut self.0, layout, at, reader)
    }

    fn deep_refresh(
        &self,
        layout: &PartLayout,
        at: Location,
        reader: &mut Reader<'_>,
    ) -> PartResult<bool> {
        (C::DEEP_PASSES.refresh)(&self.0, layout, at, reader)
    }
}

impl<T: Send + Sync, C: Convert<T>> Convert<Vec<T>> for Vec<C> {
    type Seen = Vec<C::Seen>;

    fn to_device(values: &Vec<T>) -> Self::Seen {
        values.iter().map(C::to_device).collect()
    }

    fn from_device(seen: Self::Seen) -> Result<Vec<T>, String> {
        seen.into_iter().map(C::from_device).collect()
    }

    const DEEP_PASSES: Passes<Vec<T>> = Passes {
        count: |values, layout, counter| counter.list(layout, With::<T, C>::wrap_slice(values)),
        write: |values, layout, at, writer| {
            writer.list(layout, at, With::<T, C>::wrap_slice(values))
        },
        read: |layout, at, reader| Vec::deep_read(layout, at, reader).map(With::<T, C>::peel_vec),
        update: |values, layout, at, reader| {
            // Once elements have gone, their positions no longer say which is which.
            if reader.list(layout, at)?.len < values.len() {
                reader.check_can_reshape(layout)?;
                let shorter = Vec::deep_read(layout, at, reader)?;
                *values = With::<T, C>::peel_vec(shorter);
                return Ok(());
            }
            let mut wrapped = With::<T, C>::wrap_vec(take(values));
            let updated = wrapped.deep_update(layout, at, reader);
            *values = With::peel_vec(wrapped);
            updated
        },
        refresh: |values, layout, at, reader| {
            With::<T, C>::wrap_slice(values).refresh_rows(reader.list(layout, at)?, reader)
        },
    };
}

fn wrap_option<T, C>(value: &Option<T>) -> Option<Inline<'_, With<T, C>>> {
    value.as_ref().map(|value| Inline(With::wrap_ref(value)))
}

impl<T: Send + Sync, C: Convert<T>> Convert<Option<T>> for Option<C> {
    type Seen = Option<C::Seen>;

    fn to_device(value: &Option<T>) -> Self::Seen {
        value.as_ref().map(C::to_device)
    }

    fn from_device(seen: Self::Seen) -> Result<Option<T>, String> {
        seen.map(C::from_device).transpose()
    }

    const DEEP_PASSES: Passes<Option<T>> = Passes {
        count: |value, layout, counter| wrap_option::<T, C>(value).deep_count(layout, counter),
        write: |value, layout, at, writer| {
            wrap_option::<T, C>(value).deep_write(layout, at, writer)
        },
        read: |layout, at, reader| {
            Ok(Option::deep_read(layout, at, reader)?.map(With::<T, C>::peel))
        },
        update: |value, layout, at, reader| {
            with_room_for::<T, _>(|| {
                let mut wrapped = value.take().map(With::<T, C>::wrap);
                let updated = wrapped.deep_update(layout, at, reader);
                *value = wrapped.map(With::peel);
                updated
            })
        },
        refresh: |value, layout, at, reader| {
            wrap_option::<T, C>(value).deep_refresh(layout, at, reader)
        },
    };
}

impl<T: Send + Sync, C: Convert<T>> Convert<Box<T>> for Box<C> {
    type Seen = Box<C::Seen>;

    fn to_device(value: &Box<T>) -> Self::Seen {
        Box::new(C::to_device(value))
    }

    fn from_device(seen: Self::Seen) -> Result<Box<T>, String> {
        C::from_device(*seen).map(Box::new)
    }

    const DEEP_PASSES: Passes<Box<T>> = Passes {
        count: |value, layout, counter| counter.link(layout, With::<T, C>::wrap_ref(value)),
        write: |value, layout, at, writer| writer.link(layout, at, With::<T, C>::wrap_ref(value)),
        read: |layout, at, reader| Box::deep_read(layout, at, reader).map(With::<T, C>::peel_box),
        update: |value, layout, at, reader| {
            let rows = reader.link(layout, at)?;
            let value = With::<T, C>::wrap_mut(value);
            reader.descend(|reader| value.deep_update(rows.layout, rows.location(0), reader))
        },
        refresh: |value, layout, at, reader| {
            With::<T, C>::wrap_ref(value).refresh_rows(reader.link(layout, at)?, reader)
        },
    };
}

const SAME_LENGTH: &str = "wrapping keeps a slice's length";

fn wrap_array<T, C, const N: usize>(values: &[T; N]) -> &[With<T, C>; N] {
    With::wrap_slice(values).as_array().expect(SAME_LENGTH)
}

impl<T: Send + Sync, C: Convert<T>, const N: usize> Convert<[T; N]> for [C; N] {
    type Seen = [C::Seen; N];

    fn to_device(values: &[T; N]) -> Self::Seen {
        values.each_ref().map(C::to_device)
    }

    fn from_device(seen: Self::Seen) -> Result<[T; N], String> {
        let values: Vec<T> = seen.into_iter().map(C::from_device).collect::<Result<_, _>>()?;
        Ok(values.try_into().unwrap_or_else(|_| unreachable!("each element was converted")))
    }

    const DEEP_PASSES: Passes<[T; N]> = Passes {
        count: |values, layout, counter| wrap_array::<T, C, N>(values).deep_count(layout, counter),
        write: |values, layout, at, writer| {
            wrap_array::<T, C, N>(values).deep_write(layout, at, writer)
        },
        read: |layout, at, reader| {
            Ok(<[With<T, C>; N]>::deep_read(layout, at, reader)?.map(With::peel))
        },
        update: |values, layout, at, reader| {
            let wrapped = With::<T, C>::wrap_slice_mut(values).as_mut_array::<N>();
            wrapped.expect(SAME_LENGTH).deep_update(layout, at, reader)
        },
        refresh: |values, layout, at, reader| {
            wrap_array::<T, C, N>(values).deep_refresh(layout, at, reader)
        },
    };
}
