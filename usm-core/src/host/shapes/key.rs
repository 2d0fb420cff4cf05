//! The types that the keys of maps and sets may have, and their order on the device.
//!
//! The order is usm's own, since kernels must search in it, and a type may have no `Ord` or one that is written by
//! hand. It goes field by field, and variant by variant, as a derived `Ord` does.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::hash::Hash;
use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::Arc;

use crate::Sealed;
use crate::host::DeviceDeep;

/// A type that the keys of a map or a set may have: a string, or a plain type made of integers, `bool` and
/// `char`. Name it in the bounds of generic code; only usm implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a `Key`",
    label = "a key is a string or is made of integers, `bool` and `char`, and has `Ord` and `Hash`"
)]
pub trait Key: DeviceDeep<Seen = Self> + Ord + Hash + SortedKey {
    #[doc(hidden)]
    const SEALED: Sealed;
}

#[diagnostic::do_not_recommend]
impl<K: DeviceDeep<Seen = K> + Ord + Hash + SortedKey> Key for K {
    const SEALED: Sealed = Sealed;
}

/// What a map needs of its keys, beyond what it needs on the host.
#[diagnostic::on_unimplemented(
    message = "a map or a set with keys of type `{Self}` cannot travel to the device",
    label = "keys must be strings, or plain types made of integers, `bool` and `char`",
    note = "send the entries as a `Vec` of pairs, with `#[deep(with = C)]` on the field"
)]
pub trait SortedKey: DeviceDeep {
    #[doc(hidden)]
    fn deep_order(&self, other: &Self) -> Ordering;
}

/// A key that may be a part of another. The derive implements it for a type whose fields all do.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not made of integers, `bool` and `char` alone"
)]
pub trait PlainKey: DeviceDeep {
    /// Its order on the device.
    fn deep_compare(&self, other: &Self) -> Ordering;
}

#[diagnostic::do_not_recommend]
impl<K: PlainKey> SortedKey for K {
    #[inline]
    fn deep_order(&self, other: &Self) -> Ordering {
        self.deep_compare(other)
    }
}

macro_rules! ordered_by_ord {
    ($trait:ident::$method:ident: $($key:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl $trait for $key {
            #[inline]
            fn $method(&self, other: &Self) -> Ordering {
                self.cmp(other)
            }
        }
    )*};
}

ordered_by_ord!(SortedKey::deep_order: String, Box<str>, Rc<str>, Arc<str>, &str, Cow<'_, str>);
ordered_by_ord!(PlainKey::deep_compare: bool, char, u8, i8, u16, i16, u32, i32, u64, i64, usize, isize);

/// The order of two slices of one length.
#[inline]
pub(super) fn compare_slices<K: PlainKey>(one: &[K], other: &[K]) -> Ordering {
    let mut orders = one.iter().zip(other).map(|(one, other)| one.deep_compare(other));
    orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

impl<K: PlainKey, const N: usize> PlainKey for [K; N] {
    #[inline]
    fn deep_compare(&self, other: &Self) -> Ordering {
        compare_slices(self, other)
    }
}

impl<K: PlainKey> PlainKey for Option<K> {
    fn deep_compare(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Some(one), Some(other)) => one.deep_compare(other),
            _ => self.is_some().cmp(&other.is_some()),
        }
    }
}

impl<T: PlainKey, E: PlainKey> PlainKey for Result<T, E> {
    fn deep_compare(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Ok(one), Ok(other)) => one.deep_compare(other),
            (Err(one), Err(other)) => one.deep_compare(other),
            _ => self.is_err().cmp(&other.is_err()),
        }
    }
}

impl<T: ?Sized> PlainKey for PhantomData<T> {
    fn deep_compare(&self, _: &Self) -> Ordering {
        Ordering::Equal
    }
}
