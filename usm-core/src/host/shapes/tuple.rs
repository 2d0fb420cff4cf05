//! Tuples, and `PhantomData`, which is laid out as the empty one.

use std::cmp::Ordering;
use std::marker::PhantomData;

use super::key::PlainKey;
use super::wrapper::laid_out_as;
use crate::host::probe::{NoFields, Probe};
use crate::host::record::{Fields, Record, Visit, VisitMut, describe_struct};
use crate::host::{DeviceDeep, PartResult, Reader, Writer};
use crate::schema::{Field, Location, PartLayout, Registry, TypeFlags, TypeInfo};

macro_rules! tuple {
    ($($n:tt $T:ident)*) => {
        #[allow(unused_variables, reason = "the empty tuple has no fields")]
        impl<$($T: DeviceDeep),*> Record for ($($T,)*) {
            const TAGGED: bool = false;

            #[inline]
            fn tag(&self) -> usize {
                0
            }

            #[inline]
            fn visit(&self, visit: &mut impl Visit) -> PartResult {
                $(visit.field($n, &self.$n)?;)*
                Ok(())
            }

            #[inline]
            fn visit_mut(&mut self, visit: &mut impl VisitMut) -> PartResult {
                $(visit.field_mut($n, &mut self.$n)?;)*
                Ok(())
            }

            #[inline]
            fn build(_: usize, fields: &mut Fields<'_, '_>) -> PartResult<Self> {
                Ok(($(fields.read::<$T>($n)?,)*))
            }
        }

        #[allow(unused_variables, reason = "the empty tuple has no fields")]
        // SAFETY: it describes every field that it visits.
        unsafe impl<$($T: DeviceDeep),*> DeviceDeep for ($($T,)*) {
            type Seen = Self;
            type Fields = ($(Probe<$T>,)*);
            const COUNTED: bool = false $(| $T::COUNTED)*;

            fn deep_describe(registry: &mut Registry) -> TypeInfo {
                let fields = vec![$(Field {
                    rust: stringify!($n),
                    ..Field::new(concat!("_", $n), $T::deep_type(registry))
                }),*];
                describe_struct("Tuple", vec![$(Ok($T::deep_type(registry))),*], fields)
            }

            crate::__record_passes!();
        }

        #[allow(unused_variables, reason = "the empty tuple has no fields")]
        #[diagnostic::do_not_recommend]
        impl<$($T: PlainKey),*> PlainKey for ($($T,)*) {
            #[inline]
            fn deep_compare(&self, other: &Self) -> Ordering {
                Ordering::Equal $(.then_with(|| self.$n.deep_compare(&other.$n)))*
            }
        }
    };
}

/// Implements the tuple of the fields in brackets, and each longer one.
macro_rules! tuples {
    ([$($done:tt)*] $($n:tt $T:ident $($rest:tt)*)?) => {
        tuple!($($done)*);
        tuples!(@next [$($done)*] $($n $T $($rest)*)?);
    };
    (@next [$($done:tt)*]) => {};
    (@next [$($done:tt)*] $n:tt $T:ident $($rest:tt)*) => {
        tuples!([$($done)* $n $T] $($rest)*);
    };
}

tuples!([] 0 A 1 B 2 C 3 D 4 E 5 F 6 G 7 H 8 I 9 J 10 K 11 L);

// SAFETY: it may be there to bind its struct to one thread, so it is `MADE_LOCALLY`.
unsafe impl<T: ?Sized> DeviceDeep for PhantomData<T> {
    type Seen = Self;
    type Fields = NoFields<Self>;

    fn deep_describe(registry: &mut Registry) -> TypeInfo {
        laid_out_as::<()>(registry).with(TypeFlags::MADE_LOCALLY)
    }

    fn deep_write(&self, _: &PartLayout, _: usize, _: &mut Writer<'_>) -> PartResult {
        Ok(())
    }

    fn deep_read(_: &PartLayout, _: Location, _: &mut Reader<'_>) -> PartResult<Self> {
        Ok(Self)
    }

    fn deep_refresh(&self, _: &PartLayout, _: Location, _: &mut Reader<'_>) -> PartResult<bool> {
        Ok(true)
    }
}
