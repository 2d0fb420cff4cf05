//! A box without its Rust type, and all that can be done to one.
//!
//! The data of a box is on the device, and so is most of its shape: the lengths and links that say where
//! `nodes[7].pos` lies. Asking the device costs a round trip. This layer therefore caches what it learns,
//! which is sound because the shape changes only in calls that have the box to themselves.
//!
//! A call on a view goes through as many of these stages as it needs. Each result is kept in the box's
//! `PathCache` until the shape changes.
//!
//! ```text
//! ViewPath        at![nodes[1..3]]
//!   resolve  ─►   ResolvedPath    its route, bounds-checked        enough for a kernel's argument
//!   select   ─►   Selection       the two nodes                    enough for `fill` and `sum`
//!   discover ─►   SubtreeShape    those, and the lists they own    enough for `read`, `write`, `copy_from`
//! ```
//!
//! | Files | Job |
//! |---|---|
//! | `raw_box`, `send`, `upload`, `zeros`, `clone` | a box, and the ways to make one |
//! | `shape_cache`, `path_cache`, `page_cache`, `shape_copy` | what is remembered of its shape |
//! | `resolver`, `resolve`, `discover`, `repeats`, `variants` | the stages above |
//! | `selection`, `subtree`, `host_rows` | their results |
//! | `raw_view`, `prepare`, `read`, `write`, `reduce`, `scan`, `buffers`, `ragged`, `gather` | the calls on a view |
//! | `load`, `save` | Arrow files |
//! | `replace`, `extend`, `clear`, `sort` | changing the shape of one part |
//! | `waited_run`, `edit_run`, `edit`, `saved_columns` | a kernel that changes it, or whose results are written back |
//! | `allocator`, `grow`, `compact` | finding rows for those, and getting them back |
//! | `mirror`, `write_back`, `changes` | moving only what kernels, or the host, may have written |
//! | `argument`, `binding`, `shader_binding`, `call`, `launch`, `threads`, `tiling`, `visit`, `results`, `raw_kernel`, `raw_shader` | starting a user's kernel |
//! | `kernels` | usm's own kernels |
//!
//! Whatever may wait for a result from the device is an `async fn`. `api` awaits those in its `_async`
//! calls, and drives them with `Context::block_on` in the others. Each may be dropped at any `await`, so it makes its
//! whole change between two of them.

mod allocator;
mod argument;
mod binding;
mod buffers;
mod call;
mod changes;
mod clear;
mod clone;
mod compact;
mod discover;
mod edit;
mod edit_run;
mod extend;
mod gather;
mod grow;
mod host_rows;
mod kernels;
mod launch;
#[cfg(feature = "arrow")]
mod load;
mod mirror;
mod page_cache;
mod path_cache;
mod prepare;
mod ragged;
mod raw_box;
mod raw_kernel;
mod raw_shader;
mod raw_view;
mod read;
mod reduce;
mod repeats;
mod replace;
mod resolve;
mod resolver;
mod results;
#[cfg(feature = "arrow")]
mod save;
mod saved_columns;
mod scan;
mod selection;
mod send;
mod shader_binding;
mod shape_cache;
mod shape_copy;
mod sort;
mod subtree;
mod threads;
mod tiling;
mod uniform_rows;
mod upload;
mod variants;
mod visit;
mod waited_run;
mod write;
mod write_back;
mod zeros;

pub(crate) use argument::PreparedArgument;
pub(crate) use binding::ArgumentWords;
pub(crate) use kernels::scan::Addition;
pub(crate) use launch::Launch;
pub(crate) use mirror::MirrorUse;
pub(crate) use raw_box::RawBox;
pub(crate) use raw_kernel::RawKernel;
pub(crate) use raw_shader::RawShader;
pub(crate) use raw_view::RawView;
pub(crate) use read::StartedRead;
pub(crate) use reduce::Extreme;
pub(crate) use sort::SortedLists;
pub(crate) use threads::Counted;
pub(crate) use upload::RowUpload;
pub(crate) use waited_run::ArrivedArgument;
pub(crate) use zeros::{zeros, zeros_ragged};
