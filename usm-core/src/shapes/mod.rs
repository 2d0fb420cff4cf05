//! How each of Rust's own types travels.
//!
//! Every impl here keeps the promises of [`DeviceDeep`](crate::DeviceDeep) in the same way: what it
//! gives the counter is borrowed from the value, or held by the counter.
#![allow(unsafe_code, reason = "`DeviceDeep` is an unsafe trait")]
#![allow(private_interfaces, reason = "the traits are sealed")]

mod array;
mod atomic;
mod cell;
#[cfg(feature = "glam")]
mod glam;
mod inline;
mod list;
mod map;
mod option;
mod pointer;
mod raw;
mod scalar;
mod shared;
mod text;
mod tuple;
mod via;

pub use atomic::{Atomic, atomic};
pub use map::Key;
pub use raw::{RawArray, RawLink};
pub use via::Via;

use crate::DeviceDeep;
use crate::schema::{About, Kind, Registry};

/// Describes a type that is laid out as a `T`.
fn laid_out_as<T: DeviceDeep>(registry: &mut Registry) -> About {
    About::new(Kind::Wrap { inner: registry.of::<T>() })
}
