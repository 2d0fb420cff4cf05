//! From rows to a host value: building a new one, or updating one that exists.
//!
//! Building is the simple case. A *write-back*, which updates the caller's value, must also keep
//! what rows do not record: its allocations, its `skip` fields, its references, and which `Rc`s are
//! the same. Each part gets one of three treatments, by how the walk reached it:
//!
//! ```text
//! no value yet       deep_read       build it from the row
//! through &mut       deep_update     overwrite it, reusing its allocations
//! through & or Rc    deep_refresh    write its cells, and report whether the rest is the same
//! ```
//!
//! | File | Job |
//! |---|---|
//! | `word_reader.rs` | reads words from pages as they arrive |
//! | `state.rs` | the [`Reader`] and what it remembers |
//! | `check.rs` | finds invalid data before the host's value is touched |
//! | `read.rs` | the entry points; lists, on every core where the type allows |
//! | `column_block.rs` | long lists of structs, a block of rows at a time |
//! | `cells.rs` | cells, locks and atomics |
//! | `pointees.rs` | what lies behind references and raw pointers |
//! | `sharing.rs` | `Rc` and `Arc` |
//! | `restore.rs` | a second pass, where replacing an `Rc` or `Arc` would lose something |

mod cells;
mod check;
mod column_block;
mod pointees;
mod read;
mod restore;
mod sharing;
mod state;
mod word_reader;

pub(super) use cells::Lock;
pub(super) use check::{checked_char, invalid_text};
pub(super) use column_block::ColumnBlock;
pub(crate) use read::{for_each_element, read_value, update_slice_value, update_value};
pub(super) use sharing::SharedPointer;
pub use state::{ListRows, Reader};
pub(crate) use word_reader::RowSource;
#[cfg(feature = "arrow")]
pub(super) use word_reader::WordReader;
