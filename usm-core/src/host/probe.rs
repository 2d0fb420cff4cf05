//! Lets rustc check the path in an `at![]`, and find the type that it selects.
//!
//! A macro cannot see types. So `at![]` also expands to a closure that takes the same steps on a
//! [`Probe`], which stands for a value of some type. The closure is type-checked and never called,
//! and no probe is ever made.
//!
//! ```text
//! at![nodes[..].rank]
//! |root| list(seen(fields(seen(element(seen(fields(root).nodes)))).rank))
//! Probe<Graph> -> Probe<Vec<f32>>
//! ```
#![allow(private_interfaces, reason = "the trait is sealed")]

use std::convert::Infallible;
use std::marker::PhantomData;

use super::DeviceDeep;
use crate::Sealed;

/// Stands for a `T`.
pub struct Probe<T>(Never, PhantomData<fn() -> T>);

/// Hides from the lints that the code after a probe cannot be reached.
#[derive(Clone, Copy)]
struct Never(Infallible);

impl<T> Clone for Probe<T> {
    fn clone(&self) -> Self {
        *self
    }
}

/// So that a path can take a field through `Deref`.
impl<T> Copy for Probe<T> {}

/// The fields of a type that has none for paths to name.
pub struct NoFields<T>(PhantomData<T>);

/// The type that a `skip` field has in a path, named so that it explains the compile error.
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

/// The list of results that a range in the path gives.
pub fn list<T>(element: Probe<T>) -> Probe<Vec<T>> {
    Probe(element.0, PhantomData)
}
