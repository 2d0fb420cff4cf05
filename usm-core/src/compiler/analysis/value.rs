//! What the analysis knows of an expression: which handles it holds, and their nodes in the flow graph.

use std::rc::Rc;

use crate::compiler::graph::FlowNode;
use crate::compiler::plain::PlainId;
use crate::compiler::syntax::TextRange;
use crate::compiler::types::PathType;
use crate::schema::{NumberType, Scalar};

/// The result type of the operations that give a length, a tag or a flag.
pub(super) const U32: PathType =
    PathType::Number(NumberType { scalar: Scalar::U32, rows: 1, columns: 1 });

/// The type of a value, in just enough detail to find the handles in it.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum ValueType {
    /// Any type of WGSL's own that holds no handle. naga checks these.
    #[default]
    Native,
    /// By its index among the types of handle.
    Handle(usize),
    /// A `Value` that is a record or an array. One that is a number is native.
    Plain(PlainId),
    Array(Rc<ValueType>),
    Pointer(Rc<ValueType>),
    /// A struct of the source that holds handles or `Value`s, by the index of its item.
    Struct(usize),
    /// The type of an error that has been reported, or of an undeclared name, which naga will report.
    /// It matches any type, so that one error does not cause others.
    Unknown,
}

impl ValueType {
    /// An array of this type, or a pointer to it. That of a native type is itself native.
    pub fn within(self, outer: fn(Rc<Self>) -> Self) -> Self {
        if matches!(self, Self::Native | Self::Unknown) { self } else { outer(Rc::new(self)) }
    }
}

/// A value in the thread's own memory.
///
/// Each handle in it has a node in the flow graph, and these nodes are consecutive. All the elements of
/// an array share the nodes of one.
#[derive(Clone, Default)]
pub(super) struct FlowValue {
    pub ty: ValueType,
    /// The first of its nodes; meaningless if it holds no handle.
    pub node: FlowNode,
}

impl FlowValue {
    pub fn native() -> Self {
        Self::default()
    }

    pub fn of_plain(id: PlainId) -> Self {
        Self { ty: ValueType::Plain(id), node: FlowNode::default() }
    }

    pub fn unknown() -> Self {
        Self { ty: ValueType::Unknown, node: FlowNode::default() }
    }
}

/// A value that is passed to a function or a constructor, with the place to blame if its type is wrong.
pub(super) struct PassedValue {
    pub value: FlowValue,
    pub span: TextRange,
}

/// Where a path has led: to a handle, or to the place of a number. Operations take and give these.
#[derive(Clone, Copy)]
pub(super) struct PathValue {
    pub ty: PathType,
    pub node: FlowNode,
}

impl PathValue {
    pub fn handle(handle: usize, node: FlowNode) -> Self {
        Self { ty: PathType::Handle(handle), node }
    }

    pub fn place(number: NumberType, node: FlowNode) -> Self {
        Self { ty: PathType::Number(number), node }
    }

    /// The value that reading it gives: the handle itself, or a native number.
    pub fn when_read(self) -> FlowValue {
        match self.ty {
            PathType::Handle(handle) => {
                FlowValue { ty: ValueType::Handle(handle), node: self.node }
            }
            PathType::Number(_) => FlowValue::native(),
        }
    }
}

/// An expression before it is read, which decides what assigning to it means.
pub(super) enum ExprValue {
    /// A value or a variable of the kernel's own. WGSL's rules apply to it.
    Own(FlowValue),
    /// The end of a path that cannot be assigned, such as a handle or a `len`, with the words by which
    /// the error calls it.
    ReadOnly(FlowValue, &'static str),
    /// A number in the arguments' data, which is yet to be loaded or stored.
    Place(NumberType, FlowNode),
    /// A number in a `Value`, which may be [encoded](crate::compiler::plain).
    Member(NumberType),
}

impl ExprValue {
    pub fn as_handle(&self) -> Option<PathValue> {
        match *self {
            Self::Own(FlowValue { ty: ValueType::Handle(handle), node })
            | Self::ReadOnly(FlowValue { ty: ValueType::Handle(handle), node }, _) => {
                Some(PathValue::handle(handle, node))
            }
            _ => None,
        }
    }
}

impl From<PathValue> for ExprValue {
    fn from(path: PathValue) -> Self {
        match path.ty {
            PathType::Number(number) => Self::Place(number, path.node),
            PathType::Handle(_) => Self::ReadOnly(path.when_read(), "a handle"),
        }
    }
}

/// What the name of a type in the source stands for.
#[derive(Clone, Default)]
pub(super) struct DeclaredType {
    pub ty: ValueType,
    /// Set if it is a scalar, a vector or a matrix.
    pub number: Option<NumberType>,
    /// The item, if it is a struct of the source.
    pub struct_item: Option<usize>,
    /// Whether neither the source, Rust nor WGSL is known to have a type of this name.
    pub is_undeclared: bool,
}

impl DeclaredType {
    pub fn of(ty: ValueType) -> Self {
        Self { ty, ..Self::default() }
    }

    /// Makes an undeclared type unknown, so that naga reports the misspelling and no use is blamed.
    pub fn or_unknown(self) -> Self {
        if self.is_undeclared { Self { ty: ValueType::Unknown, ..self } } else { self }
    }

    /// The same type as that of a path, if a path can have it.
    pub fn path_type(&self) -> Option<PathType> {
        match self.ty {
            ValueType::Handle(handle) => Some(PathType::Handle(handle)),
            _ => self.number.map(PathType::Number),
        }
    }
}
