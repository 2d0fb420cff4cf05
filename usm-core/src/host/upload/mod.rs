//! From a host value to rows, in two passes that both run on every core.
//!
//! A list's row holds the number of its first element's row, which is known only once everything
//! before it has been counted. So the first pass only counts, and cuts the value into *jobs* of
//! about one size. A prefix sum over the jobs then gives each its rows, and the second pass writes
//! the jobs independently of one another.
//!
//! ```text
//! value    [[1, 2], [3], [4, 5, 6]]
//! count    job 0: lists 0 and 1, reserves 3 numbers     job 1: list 2, reserves 3 numbers
//! place    job 0: numbers start at row 0                job 1: numbers start at row 3
//! write    (0, 2) (2, 1)   1 2 3                        (3, 3)   4 5 6
//! ```
//!
//! `count.rs`, `place.rs` and `write.rs` are the three steps, `state.rs` holds their data, and
//! `temporary.rs` what they make on the way. The two passes must walk a value in the same order and make the same decisions. Where they do not,
//! as when a cell changes between them, the write fails.

mod count;
mod place;
mod state;
mod temporary;
mod write;

pub(crate) use state::CountedValue;
#[cfg(any(feature = "nalgebra", feature = "ndarray"))]
pub(crate) use state::PlacedList;
pub use state::{Counter, Writer};
pub(crate) use write::{Scratch, plain_bytes};
