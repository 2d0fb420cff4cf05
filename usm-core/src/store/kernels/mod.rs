//! usm's own kernels.
//!
//! They are written in usm's language, and take a box as a plain `Vec<u32>`. So they get windows, uniforms
//! and batching from the same code as a user's kernel, and one pipeline serves boxes of every type. Their
//! workgroup memory does not start at zero.
//!
//! | Rust | WGSL | Job |
//! |---|---|---|
//! | `own_kernel` | | compiles one on first use, and starts it |
//! | `selection_kernel` | `locate` | the same for one that works on each part of a selection |
//! | `movers` | `movers`, `short_copies` | gather, scatter, fill and copy |
//! | `bulk_copy` | `bulk_copy` | long copies of adjacent words |
//! | `reduce` | `reduce` | a partial result for each workgroup |
//! | `indirect` | `indirect` | the workgroups for a count that only the device knows |
//! | `partials` | `partials` | combines what a user's kernel leaves for `reduce` |
//! | `scan` | `scan` | running sums |
//! | `row_ends` | `row_ends` | what ragged rows need of those |
//! | `radix` | `radix` | sorts pairs of words |
//! | `order` | `order` | sorts elements by their keys, with that |

mod bulk_copy;
mod indirect;
pub(super) mod movers;
mod order;
mod own_kernel;
mod partials;
mod radix;
pub(super) mod reduce;
pub(super) mod row_ends;
pub(super) mod scan;
mod selection_kernel;

pub(super) use bulk_copy::copy_words;
pub(super) use indirect::grid_for_count;
pub(super) use order::ElementOrder;
pub(super) use partials::Partials;
pub(super) use selection_kernel::SelectionKernel;
