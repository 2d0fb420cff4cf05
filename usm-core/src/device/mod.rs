//! Buffers, transfers, dispatch and faults: all that needs an adapter.
//!
//! A call gathers its commands as [`Work`], which joins the [`queue`]'s batch or is lent to the
//! application's encoder. No lock is held while code of the user's runs.

mod batch;
mod boxed;
mod capabilities;
mod context;
mod driver;
mod faults;
mod flight;
mod footprint;
mod gpu;
mod held;
mod known;
mod lend;
mod mirror;
mod open;
mod opengl;
mod proof;
mod queue;
mod run;
mod shared;
mod storage;
mod transfer;
mod watch;
mod work;

pub use boxed::DeviceBox;
pub use capabilities::Capabilities;
pub(crate) use context::Context;
pub(crate) use driver::CAN_BLOCK;
pub(crate) use faults::Mark;
pub(crate) use footprint::{Footprint, Move};
pub use gpu::{Gpu, Stats, direct_uploads, rehearsed_runs};
pub(crate) use held::{Held, too_large};
pub(crate) use known::{Known, Notes};
pub use run::{Argument, Arguments, Count, Kernel, Shader, Signature};
pub(crate) use run::{Call, Entrance, Given, Helper, Words};
pub use shared::Shared;
pub(crate) use storage::Storage;
pub(crate) use transfer::{Courier, Download, When};
pub(crate) use work::{SMALL, Work};
