//! Paths, and the address arithmetic that they become.
//!
//! Three parts of usm follow paths: the host, to check a view and find its words; usm's own kernels,
//! where only the device has the links; and the code that the compiler emits for a user's kernel. If each
//! had its own arithmetic, they could disagree, and the result would be wrong with no error. So this
//! layer defines each stage once, and the three differ only in what they plug in.
//!
//! ```text
//! at![nodes[7].pos[2]]
//!    │  Step           .nodes           [7]      .pos              [2]
//!    ▼  Navigator      reads the types: which link to load, which table it leads to
//!       AddressStep    Field List Rows  Index    Field List Rows   Index
//!    │  Machine        does the arithmetic of each, on four registers
//!    ▼
//!       Cursor         numbers, on the host
//!       WgslWriter     statements: inline in a user's kernel, or as the cases of `interpreter`
//! ```
//!
//! | File | Job |
//! |---|---|
//! | `step` | the steps of a path |
//! | `view_path` | joins the paths of a view of a view |
//! | `place` | from steps to address steps, by the types |
//! | `address` | the address steps, and what each computes |
//! | `cursor`, `wgsl` | the two machines that compute it |
//! | `route` | a view's address steps for one box |
//! | `specialization` | what a kernel is compiled for, of its arguments' paths |

mod address;
mod cursor;
mod place;
mod route;
mod specialization;
mod step;
mod view_path;
mod wgsl;

pub(crate) use address::{AddressStep, Bounds, Machine, NO_ADDRESS, Packing, Register, Word};
pub(crate) use cursor::{Cursor, Stop};
pub(crate) use place::{Navigator, Place};
pub(crate) use route::{Level, Route, RouteStep, Router};
pub use specialization::Reduce;
pub(crate) use specialization::{
    ArgumentRoot, MAX_CACHED_ROOT_WORDS, MemorySource, RootKind, SpecializationKey,
};
pub use step::{Span, Step};
pub(crate) use step::{StepKind, Steps};
pub(crate) use view_path::ViewPath;
pub(crate) use wgsl::{WgslExpr, WgslWriter, interpreter};
