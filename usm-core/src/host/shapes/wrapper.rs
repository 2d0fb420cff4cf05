//! Types that leave no trace on the device, since they are stored as some other type.

use crate::host::DeviceDeep;
use crate::schema::{Registry, TypeInfo, TypeKind};

/// Describes a type that is laid out as a `T`, and that kernels see as one.
pub(super) fn laid_out_as<T: DeviceDeep>(registry: &mut Registry) -> TypeInfo {
    TypeInfo::new(TypeKind::Wrap { inner: T::deep_type(registry) })
}

/// Implements `DeviceDeep` for a `Copy` type that converts to and from another with no loss. It is a key if that is.
///
/// `from` gives a `PartResult`. `same_bytes` promises that both types have the same bytes, if they have one size.
/// Without `describe`, the type is described as the other.
macro_rules! stored_as {
    (
        [$($generics:tt)*] $ty:ty as $stored:ty,
        fields: $fields:ty,
        same_bytes: $same_bytes:expr,
        to: $to:expr,
        from: $from:expr
        $(, describe: $describe:expr)? $(,)?
    ) => {
        const _: () = {
            use $crate::host::shapes::key::PlainKey;
            use $crate::host::{Counter, DeviceDeep, PartResult, Reader, Writer};
            use $crate::schema::{Location, PartLayout, Registry, TypeInfo};

            /// Gives a closure its parameter's type.
            #[inline(always)]
            fn apply<A, B>(value: A, convert: impl FnOnce(A) -> B) -> B {
                convert(value)
            }

            // SAFETY: the counter keeps the copy, and `same_bytes` is the caller's promise.
            unsafe impl<$($generics)*> DeviceDeep for $ty {
                type Seen = Self;
                type Fields = $fields;
                const PLAIN: bool = $same_bytes && <$stored>::PLAIN && size_of::<Self>() == size_of::<$stored>();
                const COUNTED: bool = <$stored>::COUNTED;

                #[allow(unreachable_code, reason = "the last line is the default")]
                fn deep_describe(registry: &mut Registry) -> TypeInfo {
                    $(return apply(registry, $describe);)?
                    $crate::host::shapes::wrapper::laid_out_as::<$stored>(registry)
                }

                #[inline]
                fn deep_count(&self, layout: &PartLayout, counter: &mut Counter<'_>) -> PartResult {
                    counter.substitute::<$stored>(layout, || apply(*self, $to))
                }

                #[inline]
                fn deep_write(&self, layout: &PartLayout, at: usize, writer: &mut Writer<'_>) -> PartResult {
                    writer.substitute::<$stored>(layout, at, || apply(*self, $to))
                }

                #[inline]
                fn deep_read(layout: &PartLayout, at: Location, reader: &mut Reader<'_>) -> PartResult<Self> {
                    apply(<$stored>::deep_read(layout, at, reader)?, $from)
                }

                #[inline]
                fn deep_update(&mut self, layout: &PartLayout, at: Location, reader: &mut Reader<'_>) -> PartResult {
                    let mut stored: $stored = apply(*self, $to);
                    stored.deep_update(layout, at, reader)?;
                    apply(stored, $from).map(|new| *self = new)
                }

                fn deep_refresh(&self, layout: &PartLayout, at: Location, reader: &mut Reader<'_>) -> PartResult<bool> {
                    <$stored>::deep_refresh(&apply(*self, $to), layout, at, reader)
                }
            }

            #[diagnostic::do_not_recommend]
            impl<$($generics)*> PlainKey for $ty
            where
                for<'any> $stored: PlainKey,
            {
                fn deep_compare(&self, other: &Self) -> std::cmp::Ordering {
                    <$stored>::deep_compare(&apply(*self, $to), &apply(*other, $to))
                }
            }
        };
    };
}
pub(super) use stored_as;
