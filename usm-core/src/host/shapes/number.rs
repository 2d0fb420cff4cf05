//! The numbers of std that wrap others: `NonZero`, `Wrapping` and `Duration`.

use std::num::{NonZero, Wrapping};
use std::time::Duration;

use super::wrapper::stored_as;
use crate::host::probe::{NoFields, Probe};
use crate::host::record::describe_struct;
use crate::host::{DeviceDeep, PartError};
use crate::schema::{Field, Registry, Ty, TypeInfo};

const ZERO: &str = "it is 0, which a `NonZero` cannot be";

fn is_not_zero(bits: u64) -> Result<(), String> {
    if bits == 0 { Err(ZERO.into()) } else { Ok(()) }
}

macro_rules! nonzero {
    ($($number:ident),*) => {$(
        stored_as! {
            [] NonZero<$number> as $number,
            fields: NoFields<Self>,
            same_bytes: false,
            to: NonZero::get,
            from: |number| NonZero::new(number).ok_or_else(|| PartError::new(ZERO)),
            // A scalar in its own right, since a layout keeps no wrappers.
            describe: |registry| $number::deep_describe(registry).with_rule(is_not_zero),
        }
    )*};
}

nonzero!(u8, i8, u16, i16, u32, i32, u64, i64, usize, isize);

stored_as! {
    [T: DeviceDeep<Seen = T> + Copy] Wrapping<T> as T,
    fields: NoFields<Self>,
    same_bytes: true,
    to: |Wrapping(number)| number,
    from: |number| Ok(Wrapping(number)),
}

/// The fields that a path can name in a `Duration`.
pub struct DurationFields {
    pub secs: Probe<u64>,
    pub nanos: Probe<u32>,
}

fn is_under_a_second(nanos: u64) -> Result<(), String> {
    if nanos < 1_000_000_000 {
        return Ok(());
    }
    Err(format!("the `nanos` of a `Duration` must be under 1000000000, and are {nanos}"))
}

fn describe_duration(registry: &mut Registry) -> TypeInfo {
    let nanos = Ty::unnamed("u32", u32::deep_describe(registry).with_rule(is_under_a_second));
    let fields = vec![Field::new("secs", u64::deep_type(registry)), Field::new("nanos", nanos)];
    describe_struct("Duration", Vec::new(), fields)
}

stored_as! {
    [] Duration as (u64, u32),
    fields: DurationFields,
    same_bytes: false,
    to: |duration| (duration.as_secs(), duration.subsec_nanos()),
    from: |(secs, nanos)| {
        is_under_a_second(nanos.into()).map(|()| Duration::new(secs, nanos)).map_err(PartError::new)
    },
    describe: describe_duration,
}
