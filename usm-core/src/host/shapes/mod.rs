//! The `DeviceDeep` impls of Rust's own types, one file for each family, and in `foreign` those of other crates.
//!
//! The device knows only scalars, arrays, lists, links and records, so every type here is described
//! as one of those. To support another, find the nearest:
//!
//! | The type is | Such as | Follow |
//! |---|---|---|
//! | another name for simple data | `Duration`, `glam::Vec3` | `stored_as!` in `wrapper.rs` |
//! | a struct whose fields are public | `Range<T>` | `derive_struct!` in `records.rs` |
//! | a wrapper | `Cell<T>`, `Cow<T>` | `cell.rs`, `cow.rs` |
//! | an array of several axes | `ndarray::Array2<T>` | `grid.rs` |
//! | a pointer to adjacent elements | `Vec<T>`, `Arc<str>` | `list.rs`, `pointer.rs` |
//! | a collection whose elements are scattered | `BTreeMap<K, V>`, `VecDeque<T>` | `map.rs`, `list.rs` |
//!
//! A scattered collection is uploaded as a temporary `Vec` of `Inline` references to its elements,
//! which `deep_count` gives to `Counter::keep_temporary` and `deep_write` gets from
//! `Writer::next_temporary`. So it sets `COUNTED`. It is described in one of two ways:
//!
//! - As a list, like `VecDeque`, if kernels and views may index it and store to its elements. It then
//!   implements `probe::List`.
//! - As a record that holds a list with `Field::fixed`, like a map's keys, if stores would break its
//!   order. It then has the flags `RESHAPED` and `REBUILT`, and a search in kernels needs what `RecordKind::Map` gets.
//!
//! `api/write.rs` lists the types that `fill` takes, and `atomic.rs` those that `#[deep(atomic)]` does.
//!
//! Every impl here keeps the promises of [`DeviceDeep`](super::DeviceDeep) in the same way: what it
//! gives the counter is borrowed from the value, or is a temporary that the counter keeps.
#![allow(unsafe_code, reason = "`DeviceDeep` is an unsafe trait")]
#![allow(private_interfaces, reason = "the traits are sealed")]

mod array;
mod atomic;
mod cell;
mod convert;
mod cow;
mod foreign;
#[cfg(any(feature = "nalgebra", feature = "ndarray"))]
mod grid;
mod inline;
mod key;
mod list;
mod map;
mod number;
mod option;
mod pointer;
mod raw;
mod records;
mod scalar;
mod shared;
mod text;
mod tuple;
mod via;
mod wrapper;

pub use atomic::{Atomic, atomic};
pub use convert::{Convert, With};
#[cfg(feature = "petgraph")]
pub use foreign::{GraphEdge, GraphNode};
pub use key::{Key, PlainKey};
pub use raw::{RawArray, RawLink};
pub use via::Via;
