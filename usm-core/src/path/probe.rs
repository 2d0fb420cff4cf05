//! Stand-ins for values, with which rustc checks a path and finds its type. None is ever made.
#![allow(private_interfaces, reason = "the trait is sealed")]

use std::convert::Infallible;
use std::marker::PhantomData;

use crate::{DeviceDeep, Sealed};

/// Stands for a `T`.
pub struct Probe<T>(Never, PhantomData<fn() -> T>);

/// Hides from the lints that the code after a probe cannot be reached.
struct Never(Infallible);

/// The fields of a type that has none for paths to name.
pub struct NoFields<T>(PhantomData<T>);

/// What a `skip` field is to a path.
pub struct StaysOnTheHost;

/// A list that a path's bracket can go into. Name it in the bounds of generic code; only usm
/// implements it.
#[diagnostic::on_unimplemented(
    message = "a path cannot index `{Self}`",
    label = "this is not a list",
    note = "brackets go into arrays, `Vec`, `VecDeque` and slices"
)]
pub trait List: DeviceDeep<Seen = Self> {
    /// The type of an element.
    type Element: DeviceDeep;

    #[doc(hidden)]
    const SEALED: Sealed;
}

/// The fields of a struct or tuple.
pub fn fields<T: DeviceDeep>(whole: Probe<T>) -> <T::Seen as DeviceDeep>::Fields {
    match whole.0.0 {}
}

/// An element of a list.
pub fn element<T: DeviceDeep<Seen: List>>(list: Probe<T>) -> Probe<<T::Seen as List>::Element> {
    Probe(list.0, PhantomData)
}

/// What lies behind pointers and cells.
pub fn seen<T: DeviceDeep>(part: Probe<T>) -> Probe<T::Seen> {
    Probe(part.0, PhantomData)
}

/// What a range gathers.
pub fn list<T>(element: Probe<T>) -> Probe<Vec<T>> {
    Probe(element.0, PhantomData)
}
