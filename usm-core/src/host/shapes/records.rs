//! Structs and enums that the derive cannot be put on: `Range`, `Result`, and those of other crates.

use std::ops::Range;

use crate::host::probe::{NoFields, Probe};
use crate::host::record::{Fields, Record, Visit, VisitMut, describe_enum};
use crate::host::{DeviceDeep, PartResult};
use crate::schema::{Field, Registry, TypeInfo};

/// Does what the derive would for a struct whose fields are visible here. Kernels spell it as the name given, with
/// its one argument. `fixed` lists the fields that are read-only.
macro_rules! derive_struct {
    (
        [$($generics:tt)*] $ty:ty as $name:literal<$argument:ty> { $($n:literal $field:ident: $part:ty),* },
        fields: $fields:ty
        $(, fixed: $fixed:expr)? $(,)?
    ) => {
        const _: () = {
            use $crate::host::record::{Fields, Record, Visit, VisitMut, describe_struct};
            use $crate::host::shapes::key::PlainKey;
            use $crate::host::{DeviceDeep, PartResult};
            use $crate::schema::{Field, Registry, TypeInfo};

            impl<$($generics)*> Record for $ty {
                const TAGGED: bool = false;

                #[inline]
                fn tag(&self) -> usize {
                    0
                }

                #[inline]
                fn visit(&self, visit: &mut impl Visit) -> PartResult {
                    $(visit.field($n, &self.$field)?;)*
                    Ok(())
                }

                #[inline]
                fn visit_mut(&mut self, visit: &mut impl VisitMut) -> PartResult {
                    $(visit.field_mut($n, &mut self.$field)?;)*
                    Ok(())
                }

                #[inline]
                fn build(_: usize, fields: &mut Fields<'_, '_>) -> PartResult<Self> {
                    Ok(Self { $($field: fields.read($n)?),* })
                }
            }

            // SAFETY: it describes every field that it visits.
            unsafe impl<$($generics)*> DeviceDeep for $ty {
                type Seen = Self;
                type Fields = $fields;
                const COUNTED: bool = false $(| <$part>::COUNTED)*;

                fn deep_describe(registry: &mut Registry) -> TypeInfo {
                    let fields = vec![$(Field::new(stringify!($field), <$part>::deep_type(registry))),*];
                    describe_struct($name, vec![Ok(<$argument>::deep_type(registry))], fields)
                        $(.with_fixed(&$fixed))?
                }

                $crate::__record_passes!();
            }

            impl<$($generics)*> PlainKey for $ty
            where
                $(for<'any> $part: PlainKey,)*
            {
                fn deep_compare(&self, other: &Self) -> std::cmp::Ordering {
                    std::cmp::Ordering::Equal $(.then_with(|| self.$field.deep_compare(&other.$field)))*
                }
            }
        };
    };
}
#[cfg(any(feature = "nalgebra", feature = "petgraph"))]
pub(super) use derive_struct;

derive_struct! {
    [T: DeviceDeep] Range<T> as "Range"<T> { 0 start: T, 1 end: T },
    fields: Range<Probe<T>>,
}

impl<T: DeviceDeep, E: DeviceDeep> Record for Result<T, E> {
    const TAGGED: bool = true;

    #[inline]
    fn tag(&self) -> usize {
        self.is_err().into()
    }

    #[inline]
    fn visit(&self, visit: &mut impl Visit) -> PartResult {
        match self {
            Ok(value) => visit.field(0, value),
            Err(error) => visit.field(0, error),
        }
    }

    #[inline]
    fn visit_mut(&mut self, visit: &mut impl VisitMut) -> PartResult {
        match self {
            Ok(value) => visit.field_mut(0, value),
            Err(error) => visit.field_mut(0, error),
        }
    }

    #[inline]
    fn build(tag: usize, fields: &mut Fields<'_, '_>) -> PartResult<Self> {
        if tag == 0 { fields.read(0).map(Ok) } else { fields.read(0).map(Err) }
    }
}

// SAFETY: it describes every field that it visits.
unsafe impl<T: DeviceDeep, E: DeviceDeep> DeviceDeep for Result<T, E> {
    type Seen = Self;
    type Fields = NoFields<Self>;
    const COUNTED: bool = T::COUNTED | E::COUNTED;

    fn deep_describe(registry: &mut Registry) -> TypeInfo {
        let payloads = [T::deep_type(registry), E::deep_type(registry)];
        let [value, error] = payloads.map(|ty| vec![Field { rust: "0", ..Field::new("_0", ty) }]);
        let variants = vec![("Ok", value), ("Err", error)];
        describe_enum(Self::deep_type(registry), "Result", payloads.map(Ok).into(), variants)
    }

    crate::__record_passes!();
}
