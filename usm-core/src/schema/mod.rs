//! What a type is, and how its values are laid out on the device.
//!
//! A GPU has no heap and no pointers, so nested data must become flat arrays. usm stores a value as
//! *tables*, one for each type of element. A table's *row* is one element, in which every list has
//! become a first row and a length in another table, and every pointer a row number.
//!
//! ```text
//! struct Grid { scale: f32, rows: Vec<Vec<f32>> }       Grid { 0.5, [[1, 2], [3]] }
//!
//! table of Grid        scale: 0.5   rows: (first 0, len 2)
//! table of Vec<f32>    (first 0, len 2)   (first 2, len 1)
//! table of f32         1   2   3
//! ```
//!
//! Each step from a Rust type to an address has its own file, and needs more than the one before:
//!
//! | Question | Answer | Depends on |
//! |---|---|---|
//! | What is the type made of? | [`Ty`], in `ty.rs` | the type |
//! | Where is each field in its row? | [`RowLayout`], worked out in `row_builder.rs` | the type |
//! | Which tables does a value need? | [`Plan`], worked out in `planner.rs` | the root type of a box |
//! | Where is each table in memory? | [`Tables`], in `region.rs` | the row counts of one value |
//!
//! The first three are computed once and kept for the life of the process. So are the variants of a plan
//! that leave some fields out, in `projection.rs`. `sites.rs` lists the parts of a row for the device to visit.

mod ids;
mod number;
mod plan;
mod planner;
mod projection;
mod region;
mod row;
mod row_builder;
mod scalar;
mod sites;
mod spelling;
mod ty;

pub(crate) use ids::{PerSegment, PerTable, RowRange, SegmentId, TableId};
pub(crate) use number::NumberType;
pub use plan::PartLayout;
pub(crate) use plan::{Plan, Segment, Table};
pub(crate) use projection::Column;
pub use region::Location;
pub(crate) use region::{Region, Tables};
pub(crate) use row::{Niche, RowLayout};
pub use scalar::Scalar;
pub(crate) use sites::{RowSites, Site};
pub use ty::{Field, Registry, Ty, TypeInfo};
pub(crate) use ty::{RecordKind, RecordType, TypeFlags, TypeKind};
