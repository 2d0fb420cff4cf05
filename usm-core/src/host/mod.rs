//! Host values to rows, and back.
//!
//! The schema says where each part of a type goes. This layer moves the parts there, at the speed
//! of memory and on every core, and knows nothing of the device.
//!
//! ```text
//! &T --count--> CountedValue --write--> rows, a job at a time     (upload/)
//! pages of words --check--> --read--> a new T, or an updated one  (download/)
//! ```
//!
//! A type takes part by implementing [`DeviceDeep`], which has one method for each pass. The method
//! handles that type's own part of a row, and asks the pass's state, a [`Counter`], [`Writer`] or
//! [`Reader`], to handle the lists and links in it. `shapes/` has the impls for Rust's own types,
//! one file for each family, and [`record`] the passes that the derive uses for structs and enums.
//!
//! Code that walks rows with no Rust type at hand uses [`visit_row`]. An [`Image`] holds the words
//! of a box in the host's memory, and [`probe`] lets rustc check the path in an `at![]`. `arrow/` converts between
//! rows and Arrow's columns.

#[cfg(feature = "arrow")]
mod arrow;
mod device_deep;
mod download;
mod erased;
mod image;
mod part_error;
mod prefetch;
pub mod probe;
pub mod record;
pub(crate) mod shapes;
mod stack;
mod upload;
mod visit;

#[cfg(feature = "arrow")]
pub(crate) use arrow::{BatchReader, DecodedRows, Mapping, RawBatch, RowBudget, TablePart};
pub use device_deep::DeviceDeep;
pub(crate) use device_deep::describe;
pub use download::{ListRows, Reader};
pub(crate) use download::{RowSource, read_value, update_slice_value, update_value};
pub(crate) use image::Image;
pub use image::{Flattened, flatten, flatten_into};
pub(crate) use part_error::PartError;
pub use part_error::PartResult;
pub use shapes::{Atomic, Convert, Key, PlainKey, RawArray, RawLink, Via, With, atomic};
pub(crate) use upload::{CountedValue, Scratch, plain_bytes};
pub use upload::{Counter, Writer};
pub(crate) use visit::{RowVisitor, visit_row};
