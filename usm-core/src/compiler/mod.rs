//! Compiles kernel source, which is WGSL with paths into Rust data, to standard WGSL.
//!
//! WGSL has no nested lists and no pointers in buffers, so it cannot express `graph.nodes[i].total`.
//! The compiler gives the source *handles*: small structs that say where a list, a record or an
//! `Option` lies. Each step of a path becomes a call of a generated function, which checks the step
//! and computes the next handle. The rest of the source is copied as it is.
//!
//! ```text
//! out[i] = graph.nodes[i].total;
//!
//! { let usm_place = index(out, i);                                  (simplified)
//!   let usm_value: i32 = get(field_total(index(field_nodes(graph), i)));
//!   set(usm_place, usm_value); }
//! ```
//!
//! The work has two halves, both driven from [`compile`]. Neither needs a device, only a [`Target`]
//! that describes one.
//!
//! [`Program::new`] runs once for a source:
//! 1. [`syntax`] parses each file of the [`source`].
//! 2. [`analysis`] checks it against the [`types`] of the arguments. It records each use of a handle
//!    as an operation in a flow [`graph`], and the text that replaces it in [`edits`]. A `Value` has
//!    one of the [`plain`] types. Where it needs the type of one of WGSL's own expressions, [`infer`] asks naga.
//!
//! [`Program::lower`] runs once for each [`SpecializationKey`](crate::path::SpecializationKey), since
//! the code for a step depends on whether an argument is a box, a view or an inline value:
//!
//! 3. [`solve`] finds what each handle can point at, and [`address_emitter`] the code of each step.
//! 4. [`emit`] writes the operations' functions, the bindings and the entry points.
//! 5. [`validate`] has naga check the result, and [`explain`] rewords naga's errors for the user.
//! 6. A [`browser`] is stricter than naga, above all about [`uniformity`], so its text gets a few changes.
//!
//! A check that fails while a kernel runs is a [`fault`]. It reaches the host in the run's [`report`], as do
//! the values of a [`format`](mod@format) that is printed. A `push`, `remove` or `clear` goes to the run's [`edit_log`].

mod address_emitter;
mod analysis;
mod browser;
mod compile;
mod diagnostic;
mod driver_limits;
pub(crate) mod edit_log;
mod edits;
mod emit;
mod explain;
mod fault;
mod format;
mod graph;
mod handle_target;
mod infer;
mod interface;
mod lowered;
mod naga_tree;
mod plain;
pub(crate) mod prepass;
mod program;
mod reduction;
pub(crate) mod report;
mod solve;
mod source;
mod syntax;
mod target;
mod types;
mod uniformity;
mod validate;

// The runtime picks a pipeline by these, and need not know that they describe paths.
pub(crate) use crate::path::{MemorySource, SpecializationKey};
pub(crate) use analysis::MAIN;
pub(crate) use compile::{
    BROWSER_OBSERVER, for_any_device, lower_for_whole_boxes, with_deep_stack,
};
pub(crate) use emit::HALF_FUNCTIONS;
pub(crate) use lowered::*;
pub(crate) use program::Program;
pub(crate) use reduction::{Reduction, Tiling};
pub(crate) use source::{HostConstant, SourceText};
pub use target::Optimisations;
pub(crate) use target::{CompileGoal, EntryKind, Target};
