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
//! | `bulk_copy` | `bulk_copy` | copies of adjacent words |
//! | `reduce` | `reduce` | a partial result for each workgroup |
//! | `indirect` | `indirect` | the workgroups for a count that only the device knows |
//! | `partials` | `partials` | combines what a user's kernel leaves for `reduce` |
//! | `scan` | `scan`, `workgroup_sum` | running sums |
//! | `row_ends` | `row_ends`, `few_row_ends` | what ragged rows need of those |
//! | `radix` | `radix`, `pairs` | sorts pairs of words |
//! | `order` | `order` | sorts elements by their keys, with that |
//! | `gather` | `gather` | the addresses that `select` and `flatten` pick |
//! | `row_set` | `row_set` | sets of rows, and the rank of a row in one |
//! | `rows` | `rows`, `rows_wide`, `rows_narrow` | moves whole rows |
//! | `edit_log` | `edit_log`, `tally` | the log of a kernel's edits, and its totals |
//! | `apply_edits` | `apply_edits` | sorts that, and fills the edited lists |
//! | `sites` | `sites`, `site_kernels` | goes through the links, or the values of a type, in each row |
//! | `reach` | `reach` | finds the rows that the root leads to |

mod apply_edits;
mod bulk_copy;
mod edit_log;
pub(super) mod gather;
mod indirect;
pub(super) mod movers;
mod order;
mod own_kernel;
mod partials;
mod radix;
mod reach;
pub(super) mod reduce;
pub(super) mod row_ends;
mod row_set;
mod rows;
pub(super) mod scan;
mod selection_kernel;
mod sites;

pub(super) use apply_edits::SortedLog;
pub(super) use bulk_copy::{copy_words, copy_words_if, undo_words};
pub(super) use edit_log::{EditLog, GroupTotals, LogRoom, LogSummary};
pub(super) use indirect::grid_for_count;
pub(super) use order::ElementOrder;
pub(super) use partials::Partials;
pub(super) use rows::{Moved, RowMover, TableMemory};
pub(super) use selection_kernel::SelectionKernel;
pub(super) use sites::EncodedSites;
