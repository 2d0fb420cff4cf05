//! Tuples, and `PhantomData`, which is laid out as the empty one.

use std::marker::PhantomData;

use super::laid_out_as;
use crate::flatten::record::{Fields, Record, Visit, describe_struct};
use crate::flatten::{DeviceDeep, Flow, Reader, Writer};
use crate::path::probe::{NoFields, Probe};
use crate::schema::{About, At, Field, Registry, Site, Traits};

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
            fn visit(&self, visit: &mut impl Visit) -> Flow {
                $(visit.field($n, &self.$n)?;)*
                Ok(())
            }

            #[inline]
            fn update_fields(&mut self, fields: &mut Fields<'_, '_>) -> Flow {
                $(fields.update($n, &mut self.$n)?;)*
                Ok(())
            }

            #[inline]
            fn build(_: usize, fields: &mut Fields<'_, '_>) -> Flow<Self> {
                Ok(($(fields.read::<$T>($n)?,)*))
            }
        }

        #[allow(unused_variables, reason = "the empty tuple has no fields")]
        // SAFETY: it describes every field that it visits.
        unsafe impl<$($T: DeviceDeep),*> DeviceDeep for ($($T,)*) {
            type Seen = Self;
            type Fields = ($(Probe<$T>,)*);
            const COUNTED: bool = false $(| $T::COUNTED)*;

            fn deep_describe(registry: &mut Registry) -> About {
                let fields = vec![$(Field {
                    rust: stringify!($n),
                    ..Field::new(concat!("_", $n), registry.of::<$T>())
                }),*];
                describe_struct("Tuple", vec![$(Ok(registry.of::<$T>())),*], fields)
            }

            crate::__record_passes!();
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

// SAFETY: it may mark its holder as bound to a thread, so that is made and dropped on the caller's.
unsafe impl<T: ?Sized> DeviceDeep for PhantomData<T> {
    type Seen = Self;
    type Fields = NoFields<Self>;

    fn deep_describe(registry: &mut Registry) -> About {
        laid_out_as::<()>(registry).with(Traits::MADE_LOCALLY)
    }

    fn deep_write(&self, _: &Site, _: usize, _: &mut Writer<'_>) -> Flow {
        Ok(())
    }

    fn deep_read(_: &Site, _: At, _: &mut Reader<'_>) -> Flow<Self> {
        Ok(Self)
    }

    fn deep_refresh(&self, _: &Site, _: At, _: &mut Reader<'_>) -> Flow<bool> {
        Ok(true)
    }
}
