//! The public types. They add Rust's types and the documentation to `store`, and little else.
//!
//! A typical call names a type's schema, hands it to the untyped call in `store`, and waits:
//!
//! ```text
//! impl<N: Number> View<'_, Vec<N>> {
//!     pub fn sum(&self) -> Result<N::Sum> {
//!         self.context().block_on("`sum_async`", self.sum_async())
//!     }
//!
//!     pub async fn sum_async(&self) -> Result<N::Sum> {
//!         Ok(N::Sum::from_bits(self.raw.sum(N::SCALAR).await?, Sealed))
//!     }
//! }
//! ```
//!
//! Start at `gpu.rs`. The calls on views are in `view.rs`, `write.rs`, `reduce.rs` and `gather.rs`.
//!
//! Whatever is `pub` here is promised to users for good. The traits are sealed, so that they can grow.

mod argument;
mod buffers;
mod device_box;
#[cfg(feature = "arrow")]
mod files;
mod gather;
mod gpu;
#[cfg(feature = "arrow")]
pub mod in_memory;
mod kernel;
mod path;
mod pending;
mod profile;
mod reduce;
mod shader;
mod shared;
mod source;
pub mod testing;
mod view;
mod write;

pub use argument::{Argument, Arguments, Signature};
pub use device_box::DeviceBox;
pub use gpu::{Gpu, Stats};
pub use kernel::{Count, Kernel};
pub use path::{Path, path};
pub use pending::Pending;
pub use profile::{Profile, Profiler};
pub use reduce::Number;
pub use shader::Shader;
pub use shared::Shared;
pub use source::{Constant, Source};
pub use view::View;
pub use write::{Contents, Fill};
