//! Put nested Rust data on a GPU in one call, and walk it there with the same paths.
//!
//! ```
//! use usm_core::{DeviceDeep, Gpu, at};
//!
//! #[derive(DeviceDeep)]
//! struct Grid {
//!     rows: Vec<Vec<f32>>,
//! }
//!
//! let gpu = Gpu::new()?;
//! let grid = gpu.upload(&Grid { rows: vec![vec![1.0, 2.0], vec![3.0]] })?;
//!
//! let source = "fn scale(i: u32, grid: Grid, by: f32) { grid.rows[i][0] *= by; }";
//! gpu.kernel::<(Grid, f32)>(source, "scale")?.run(2, (&grid, 10.0))?;
//!
//! assert_eq!(grid.view(at![rows[..][0]]).read()?, [10.0, 30.0]);
//! assert_eq!(grid.download()?.rows[0], [10.0, 2.0]);
//! # Ok::<(), usm_core::Error>(())
//! ```
//!
//! A [`Gpu`] uploads any [`DeviceDeep`](trait@DeviceDeep) value into a [`DeviceBox`], and checks WGSL
//! against its type to make a [`Kernel`]. A [`View`] selects a part of a box, by a path that [`at!`]
//! makes. [`Shared`] keeps a host copy in step, and [`Shader`] serves your own pipelines.

extern crate self as usm_core;

mod device;
mod error;
mod flatten;
mod lower;
mod path;
mod schema;
mod shapes;
mod view;

pub use bytemuck;
pub use device::{
    Argument, Arguments, Capabilities, Count, DeviceBox, Gpu, Kernel, Shader, Shared, Signature,
    Stats,
};
pub use error::{Error, Result};
pub use flatten::DeviceDeep;
pub use path::Path;
pub use path::probe::List;
pub use shapes::{Atomic, Key};
pub use usm_derive::{DeviceDeep, at};
pub use view::{Contents, Fill, Number, Pending, View};
pub use wgpu;

/// Only usm can name it, and so implement a trait that does.
pub(crate) struct Sealed;

/// What generated code, tests and benchmarks need. It changes without notice.
#[doc(hidden)]
pub mod __private {
    pub use std::vec;

    pub use crate::__record_passes as record_passes;
    pub use crate::device::{direct_uploads, rehearsed_runs};
    pub use crate::flatten::{
        Counter, DeviceDeep, Flattened, Flow, Reader, Writer, flatten, flatten_into, record,
    };
    pub use crate::lower::lower;
    pub use crate::path::probe::{self, NoFields, Probe, StaysOnTheHost};
    pub use crate::path::{Span, Step, path};
    pub use crate::schema::{About, At, Field, Registry, Site};
    pub use crate::shapes::{Atomic, RawArray, RawLink, Via, atomic};
}
