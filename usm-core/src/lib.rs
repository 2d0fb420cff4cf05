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
//! A [`Source`] gives kernels named files and constants, and a [`Profile`] says what they cost.
//! A call that may wait for the device has a twin whose name ends in `_async`, for executors and browsers.

extern crate self as usm_core;

// The seven layers, from the top. Each imports only those beneath it; docs/architecture.md has a diagram,
// and `layering` checks it.
mod api;

mod store;

mod runtime;

mod compiler;

mod host;

mod path;

mod schema;

// What every layer may use.
mod error;
mod page;
mod units;

#[cfg(test)]
mod layering;

pub use api::{
    Argument, Arguments, Constant, Contents, Count, DeviceBox, Fill, Gpu, Kernel, Number, Path,
    Pending, Profile, Profiler, Shader, Shared, Signature, Source, Stats, View,
};
pub use bytemuck;
pub use error::{Diagnostic, Error, Result};
pub use host::probe::List;
#[cfg(feature = "petgraph")]
pub use host::shapes::{GraphEdge, GraphNode};
pub use host::{Atomic, Convert, DeviceDeep, Key};
pub use path::Reduce;
pub use runtime::{Capabilities, KernelProfile};
pub use usm_derive::DeviceDeep;
pub use wgpu;

/// Makes a [`Path`], which selects a part of a value.
// Through `$crate` it also works for users of a library that re-exports it.
#[macro_export]
macro_rules! at {
    ($($path:tt)*) => {
        $crate::__private::at!($crate; $($path)*)
    };
}

/// Seals a trait: users cannot name this type, so they cannot implement an item that has it in its signature.
pub(crate) struct Sealed;

/// What generated code, tests and benchmarks need. It changes without notice.
#[doc(hidden)]
pub mod __private {
    pub use std::vec;

    pub use usm_derive::at;

    pub use crate::__record_passes as record_passes;
    #[cfg(feature = "arrow")]
    pub use crate::api::in_memory::FileSink;
    pub use crate::api::path;
    pub use crate::api::testing::{
        allocated_bytes, box_buffer, count_words, direct_uploads, lower, observe_browser_wgsl,
        prepass_runs, run_blocking_calls_on, walk, without,
    };
    pub use crate::compiler::Optimisations;
    pub use crate::host::probe::{self, NoFields, Probe, StaysOnTheHost};
    pub use crate::host::{
        Atomic, Convert, Counter, DeviceDeep, Flattened, ListRows, PartResult, PlainKey, RawArray,
        RawLink, Reader, Via, With, Writer, atomic, flatten, flatten_into, record,
    };
    pub use crate::path::{Span, Step};
    pub use crate::schema::{Field, Location, PartLayout, Registry, TypeInfo};
}
