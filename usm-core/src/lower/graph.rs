//! The operations of a kernel on handles, and the ways in which handles flow between them.

use super::syntax::Span;
use super::types::Part;
use crate::schema::Number;

/// Stands for the handles that one variable or expression may hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Node {
    pub index: usize,
    /// Whether it belongs to the module and not to one call of a function.
    pub global: bool,
}

impl Node {
    pub fn plus(self, offset: usize) -> Self {
        Self { index: self.index + offset, ..self }
    }
}

/// A step from one handle, or place of a number, to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Step {
    Argument(usize),
    /// A field, a variant or the value of an `Option`.
    Field(usize),
    Element,
    /// A component of a vector, or a column of a matrix.
    Component,
    /// The tag of an enum that has no payloads.
    PlainTag,
    Slice,
    /// From a list of no more than one element to an `Option`.
    Found,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Action {
    Step(Step),
    Len,
    Tag,
    /// Whether the tag is this one.
    HasTag(u32),
    IsSome,
    Load(Number),
    /// Of a `usize` or an `isize`: 1 if it is too large for 32 bits, -1 if too small, and else 0.
    Excess(Number),
    Store(Number),
    /// An atomic built-in, by name.
    Atomic(&'static str, Number),
    /// A function made of other operations: its parameters and the rest of its text.
    Composite(String),
}

/// One use of a handle in the source. Its number is the site of its faults.
pub(super) struct Op {
    pub action: Action,
    /// What it takes and gives. A number stands for its place.
    pub from: Part,
    pub to: Part,
    pub span: Span,
}

#[derive(Clone, Copy)]
pub(super) enum Edge {
    Copy(Node, Node),
    /// The node may hold a handle that was never set.
    Unset(Node),
    /// An operation, with what it takes and what it gives.
    Op(usize, Node, Node),
}

/// Joins a node of a caller to one of the function that it calls.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub outer: Node,
    pub inner: usize,
    pub inward: bool,
}

pub(super) struct Call {
    pub function: usize,
    pub links: Vec<Link>,
    pub span: Span,
}

/// The flow within one function. Its first nodes are its result and parameters.
#[derive(Default)]
pub(super) struct Graph {
    pub nodes: usize,
    pub edges: Vec<Edge>,
    pub calls: Vec<Call>,
}
