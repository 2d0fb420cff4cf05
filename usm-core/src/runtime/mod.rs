//! Everything that calls wgpu: device memory, batches, transfers, pipelines and faults.
//!
//! This layer knows no types. To it a box is a [`Storage`], a range of 32-bit words, and a kernel is a
//! [`Pipeline`] with some words of uniforms. The layers above work out the addresses.
//!
//! A submission to the device costs far more than a small copy or dispatch, so commands are batched.
//! A call gathers its own as [`Work`] and hands that to the [`Context`], which all the boxes and
//! kernels of one `Gpu` share:
//!
//! ```text
//! let mut work = Work::default();
//! work.write(&storage, WordAddress(8), &[1, 2, 3]);
//! work.run(run);
//! context.push(work)?;                    joins the open batch, and returns at once
//!
//! let ranges = vec![WordRange::first(16)];
//! let download = Download::of_ranges(&context, Work::default(), &storage, ranges, Fetch::Streamed)?;
//!                                         submits the batch, with a copy to staging memory at its end
//! context.report_fault(&id, &download.submission).await?;
//! let words = download.to_vec().await?;
//! ```
//!
//! A batch is *open* while it takes commands, *in flight* once it is submitted, and *retired* once the
//! host has seen proof that it ran and has read its faults. Batches retire in order.
//!
//! | To understand | Read |
//! |---|---|
//! | the device, its limits and its errors | [`open`], [`capabilities`], [`driver`], [`answers`], [`opengl`] |
//! | memory | [`storage`], [`staging`], [`allocate`], [`workspace`], [`dedicated`], [`destroy`] |
//! | a call's commands | [`work`], [`command`], [`pipeline`], [`grid`], [`indirect`] |
//! | batching | [`context`], [`queue`], [`footprint`], [`submission`], [`proof`] |
//! | waiting | [`wait`], [`executor`], [`sleepers`] |
//! | uploads and downloads | [`transfer`] |
//! | faults and printed lines | [`faults`], [`watch`], [`print`](mod@print) |
//! | times | [`profile`] |
//! | commands for the application's encoder | [`record`] |
//!
//! # Waiting
//!
//! A wait for a *result* is a future, and ends in [`Context::completed`]. The blocking calls of the API
//! drive such futures with [`Context::block_on`].
//!
//! A wait that only bounds memory or the work in flight blocks, inside this layer: for staging memory,
//! for the memory of dropped boxes, for room in a full queue, and for the later pages of a streamed
//! download. A browser cannot block, so it skips the first three. Only a blocking call reads pages in that way.
//!
//! No lock is held across an `await`, or while the user's code runs.

mod allocate;
mod answers;
mod capabilities;
mod command;
mod context;
#[cfg(all(
    feature = "vulkan",
    any(windows, target_os = "linux", target_os = "android", target_os = "freebsd")
))]
pub(crate) mod dedicated;
/// Only Vulkan has dedicated allocations.
#[cfg(not(all(
    feature = "vulkan",
    any(windows, target_os = "linux", target_os = "android", target_os = "freebsd")
)))]
pub(crate) mod dedicated {
    pub(super) fn create(_: &wgpu::Device, _: u64) -> Option<wgpu::Buffer> {
        None
    }

    pub(crate) fn total_bytes(_: &wgpu::Device) -> u64 {
        0
    }
}
mod destroy;
mod driver;
mod executor;
mod faults;
mod footprint;
pub(crate) mod grid;
mod indirect;
pub(crate) mod open;
pub(crate) mod opengl;
mod pipeline;
mod print;
mod profile;
mod proof;
mod queue;
mod record;
mod sleepers;
mod staging;
mod storage;
mod submission;
mod transfer;
mod wait;
mod watch;
mod work;
mod workspace;

pub use capabilities::Capabilities;
pub(crate) use context::Context;
pub use executor::Executor;
pub(crate) use executor::{
    TEST_EXECUTOR, awaits_answers, block_on_opening, can_wait, is_blocking, require_waiting,
};
pub(crate) use faults::{BoxId, FaultClaim, Reported, RunInfo};
pub(crate) use footprint::{Footprint, ShortCopy};
pub(crate) use indirect::{GRID_WORDS, IndirectGrid};
pub(crate) use pipeline::{CompiledKernel, Module, OwnKernelKey, Pipeline};
pub use profile::KernelProfile;
pub(crate) use profile::Tally;
pub(crate) use storage::{AccessPattern, Storage, Window};

pub(crate) use transfer::{Download, Fetch, UploadParts, Uploader};
pub(crate) use work::{MAX_INLINE_WORDS, Run, Work};
