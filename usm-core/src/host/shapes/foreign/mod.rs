//! The types of other crates, each behind the cargo feature of that crate's name.

#[cfg(feature = "num-complex")]
mod complex;
#[cfg(any(feature = "glam", feature = "nalgebra"))]
mod components;
#[cfg(feature = "glam")]
mod glam;
#[cfg(feature = "half")]
mod half;
#[cfg(feature = "indexmap")]
mod indexmap;
#[cfg(feature = "nalgebra")]
mod nalgebra;
#[cfg(feature = "ndarray")]
mod ndarray;
#[cfg(feature = "petgraph")]
mod petgraph;
#[cfg(feature = "smallvec")]
mod smallvec;

#[cfg(feature = "petgraph")]
pub use self::petgraph::{GraphEdge, GraphNode};
