//! What a kernel does with its handles, and how they flow from one expression to the next.
//!
//! The code for `list[i]` depends on where `list` points, and a variable may point to several places in
//! turn. So the analysis records, for each function, a graph whose nodes are the variables and
//! expressions that hold handles. [`solve`](super::solve) then sends each argument along its edges.
//!
//! ```text
//! var row = a[0];           a ──[0]──▶ row ──[i]──▶ number ──▶ Load
//! if odd { row = b; }       b ──copy──▶ row
//! return row[i];
//! ```

use super::plain::PlainId;
use super::syntax::TextRange;
use super::types::PathType;
use crate::path::StepKind;
use crate::schema::{NumberType, SegmentId};

/// Stands for the handles that one variable or expression may hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct FlowNode {
    pub index: usize,
    /// Whether it belongs to the module, and so is the same node in every call of a function.
    pub global: bool,
}

impl FlowNode {
    pub fn plus(self, offset: usize) -> Self {
        Self { index: self.index + offset, ..self }
    }
}

/// A way to make a handle, or the place of a number, from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Move {
    /// Opens the argument at this position. It starts from no handle.
    Argument(usize),
    /// From the first argument to a value that `run_each` visits, which is a part of this segment's rows.
    Visited { segment: SegmentId, part: usize },
    /// A step of a path. An index applies to a vector or a matrix too, and a range is the `slice` built-in.
    Step(StepKind),
    /// From an enum that has no payloads to its tag, which is a number that a kernel may store to.
    BareTag,
    /// From the result of `find`, a list of one element or none, to an `Option`.
    Found,
}

/// A change to a list, which takes effect when the run ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum ListEdit {
    Push(PlainId),
    Remove,
    Clear,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Action {
    Move(Move),
    Len,
    Tag,
    /// Whether the tag is this one.
    HasTag(u32),
    IsSome,
    Load(NumberType),
    /// Of a `usize` or an `isize`: 1 if it is too large for 32 bits, -1 if too small, and else 0.
    Excess(NumberType),
    Store(NumberType),
    /// Of a whole record, or of a number that a `Value` holds as words.
    LoadValue(PlainId),
    StoreValue(PlainId),
    Edit(ListEdit),
    /// An atomic built-in, by name.
    Atomic(&'static str, NumberType),
    /// A function that calls other operations. This is its text, from the parameters on.
    Composite(String),
    /// It has no function, and only gives a site to a check or a `print` that is written in line.
    Site,
    /// It has no function either. `solve` checks that the list is an array of this length, or a slice.
    RequireArray(u32),
}

/// One use of a handle in the source. A fault names it by its position among all operations.
pub(super) struct Operation {
    pub action: Action,
    /// The types that it takes and gives. Where it takes or moves to a number, that is the number's place.
    pub from: PathType,
    pub to: PathType,
    pub span: TextRange,
}

#[derive(Clone, Copy)]
pub(super) enum FlowEdge {
    /// The second node may hold whatever the first does.
    Copy(FlowNode, FlowNode),
    /// The node may hold a handle that was never set.
    Unset(FlowNode),
    /// An operation, by position, with the node that it takes and the one that it gives.
    Op(usize, FlowNode, FlowNode),
}

/// Joins a node of a caller to one of the function that it calls.
#[derive(Clone, Copy)]
pub(super) struct CallLink {
    pub outer: FlowNode,
    pub inner: usize,
    /// Whether handles flow into the function, as a parameter's do, or out of it, as a result's do.
    pub inward: bool,
}

/// One call of a function.
pub(super) struct CallEdge {
    pub function: usize,
    pub links: Vec<CallLink>,
    pub span: TextRange,
}

/// The flow within one function. Its first nodes are its result and parameters.
#[derive(Default)]
pub(super) struct FlowGraph {
    /// The number of nodes.
    pub nodes: usize,
    pub edges: Vec<FlowEdge>,
    pub calls: Vec<CallEdge>,
}
