//! Members and indices. On a handle, each becomes a call that wraps the path so far:
//!
//! ```text
//! node.pos[k]        $1$($0$(node, 0u), k, 1u)
//! ```
//!
//! A path that ends at a number gives its place. Whether that is then loaded, stored to or updated
//! atomically is decided by the expression or statement around it.

use std::rc::Rc;

use super::analyzer::Analyzer;
use super::flow::AddedOperation;
use super::integer::is_int32;
use super::state::{ListIndex, ResolvedItem, StructMember};
use super::value::{ExprValue, FlowValue, PathValue, U32, ValueType};
use crate::compiler::diagnostic::choices;
use crate::compiler::graph::{Action, Move};
use crate::compiler::plain::{PlainId, needed_features};
use crate::compiler::syntax::{Expr, TextRange};
use crate::compiler::types::{HandleShape, PathType};
use crate::path::Step;
use crate::schema::{NumberType, RecordKind, RecordType, TypeKind};

/// The step to an element of a list, a component of a vector or a column of a matrix.
pub(super) const INDEX: Action = Action::Move(Move::Step(Step::Index(())));
/// The step to evenly spaced elements of a list.
pub(super) const RANGE: Action = Action::Move(Move::Step(Step::Range(())));

/// The step to field `n` of a record. A variant of an enum, and the value of an `Option`, are fields too.
pub(super) fn field_step(n: usize) -> Action {
    Action::Move(Move::Step(Step::Field(n)))
}

/// What a member or an index is taken of.
enum AccessBase {
    Path(PathValue),
    /// A `Value`, or a part of one.
    Value(PlainId),
    /// A value of the kernel's own, such as an array of handles.
    Own(FlowValue),
}

/// A member, or else the names of the members that do exist.
type MemberLookup = Result<ExprValue, Vec<&'static str>>;

impl<'a> Analyzer<'a> {
    /// Adds an operation on the path at `span`, and wraps that text in the call.
    fn wrap_in_operation(
        &mut self,
        action: Action,
        from: PathValue,
        to: PathType,
        span: TextRange,
    ) -> PathValue {
        let kind = self.rust_type(from.node).map(|ty| ty.in_kernels().kind());
        let part = match (&action, kind) {
            (Action::Move(Move::Step(Step::Field(n))), Some(TypeKind::Record(record))) => {
                record.fields.get(*n).map(|field| field.ty)
            }
            (&INDEX, Some(TypeKind::List(element) | TypeKind::Array(element, _))) => Some(*element),
            _ => None,
        };
        let op = self.add_operation(action, from, to, span);
        self.set_rust_type(op.result.node, part);
        self.wrap_in_call(op, span);
        op.result
    }

    /// Makes the text at `span` the first arguments of an operation's function.
    pub(super) fn wrap_in_call(&mut self, op: AddedOperation, span: TextRange) {
        self.out.edits.before(span, format!("{}(", op.function()));
        self.out.edits.after(span, format!(", {})", op.site()));
    }

    /// Reads the expression at `span`, which takes a load if it is a place.
    pub(super) fn load(&mut self, value: ExprValue, span: TextRange) -> FlowValue {
        match value {
            ExprValue::Own(value) | ExprValue::ReadOnly(value, _) => value,
            ExprValue::Place(number, node) => {
                self.require_feature(number, span);
                if is_int32(number.widened()) {
                    self.loops.int32_paths.insert(span);
                }
                let place = PathValue::place(number, node);
                self.wrap_in_operation(Action::Load(number), place, place.ty, span);
                FlowValue::native()
            }
            ExprValue::Member(number) => {
                self.load_member(number, span);
                FlowValue::native()
            }
        }
    }

    /// Rejects the use of a 64-bit number on a device that has none.
    pub(super) fn require_feature(&mut self, number: NumberType, span: TextRange) {
        let needed = needed_features(number.scalar);
        if !self.target.features.contains(needed) {
            let message = format!(
                "`{}` is a `{number}`, and this device was made without the feature {needed}",
                self.text(span)
            );
            self.error(span, message);
        }
    }

    /// Analyzes an index, which may be a `u32` or an `i32`, and converts it to a `u32`.
    ///
    /// The conversion is a shift by zero and a bitcast. `u32(..)` would also accept floats and booleans,
    /// which naga refuses to shift. And since the zero is no constant, a bare `-1` becomes an `i32`.
    pub(super) fn index_value(&mut self, expr: &'a Expr) {
        const HINT: &str = "an index must be a `u32` or an `i32`";
        let value = self.value(expr);
        if self.holds_handles(&value.ty) || self.holds_values(&value.ty) {
            self.error(expr.span, format!("{HINT}, not {}", self.describe(&value.ty)));
        }
        *self.out.edits.before(expr.span, "bitcast<u32>((") = Some(HINT);
        *self.out.edits.after(expr.span, ") >> usm_zero())") = Some(HINT);
    }

    /// The members of a struct of the source.
    pub(super) fn struct_members(&self, item: usize) -> Rc<[StructMember]> {
        match &self.resolved[item] {
            Some(ResolvedItem::Struct { members, .. }) => members.clone(),
            _ => Rc::default(),
        }
    }

    /// Analyzes the base of a member or an index. As in WGSL, a pointer there stands for its pointee.
    fn access_base(&mut self, base: &'a Expr) -> AccessBase {
        let FlowValue { ty, node } = match self.expression(base) {
            ExprValue::Place(number, node) => {
                return AccessBase::Path(PathValue::place(number, node));
            }
            ExprValue::Member(number) => {
                return AccessBase::Value(self.out.types.plain.number(number));
            }
            ExprValue::Own(value) | ExprValue::ReadOnly(value, _) => value,
        };
        match ty {
            ValueType::Plain(id) => AccessBase::Value(id),
            ValueType::Handle(handle) => AccessBase::Path(PathValue::handle(handle, node)),
            ValueType::Pointer(pointee) => match *pointee {
                ValueType::Handle(handle) => {
                    self.out.edits.before(base.span, "*");
                    AccessBase::Path(PathValue::handle(handle, node))
                }
                ValueType::Plain(id) => {
                    self.out.edits.before(base.span, "(*");
                    self.out.edits.after(base.span, ")");
                    AccessBase::Value(id)
                }
                _ => AccessBase::Own(FlowValue { ty: (*pointee).clone(), node }),
            },
            ty => AccessBase::Own(FlowValue { ty, node }),
        }
    }

    /// `base[index]`.
    pub(super) fn index(&mut self, base: &'a Expr, index: &'a Expr, span: TextRange) -> ExprValue {
        let from = match self.access_base(base) {
            AccessBase::Path(from) => from,
            AccessBase::Value(id) => return self.value_index(id, index, span),
            AccessBase::Own(value) => {
                self.native_value(index);
                return ExprValue::Own(match &value.ty {
                    ValueType::Array(element) => FlowValue { ty: (**element).clone(), ..value },
                    ValueType::Struct(_) => self.error(span, "a struct cannot be indexed"),
                    _ => value,
                });
            }
        };
        self.index_value(index);
        let Some(element) = self.element_type(from.ty, index) else {
            let message = format!("`{}` cannot be indexed", self.out.types.spelling(from.ty));
            return ExprValue::Own(self.error(span, message));
        };
        self.out.edits.replace(TextRange::new(base.span.end, index.span.start), span, ", ");
        self.out.edits.replace(TextRange::new(index.span.end, span.end), span, "");
        let result = self.wrap_in_operation(INDEX, from, element, span);
        if matches!(from.ty, PathType::Handle(_)) {
            let (op, site_edit) = (self.out.ops.len() - 1, self.out.edits.len() - 1);
            self.loops.list_indices.insert(span, ListIndex { op, site_edit });
        }
        result.into()
    }

    /// What indexing a `ty` gives. Rejects a literal `index` past the end of a vector or a matrix.
    fn element_type(&mut self, ty: PathType, index: &Expr) -> Option<PathType> {
        match ty {
            PathType::Handle(handle) => match self.out.types.shape(handle) {
                HandleShape::List(element) => Some(element),
                _ => None,
            },
            PathType::Number(number) => {
                let (element, len) = number.element()?;
                // naga rejects a literal that does not fit 32 bits.
                let literal = index.integer().and_then(|literal| u32::try_from(literal.value).ok());
                if literal.is_some_and(|literal| literal >= len) {
                    self.error(index.span, format!("this index is out of range for a `{number}`"));
                }
                Some(PathType::Number(element))
            }
        }
    }

    /// `base.member`.
    pub(super) fn member(
        &mut self,
        base: &'a Expr,
        member: TextRange,
        span: TextRange,
    ) -> ExprValue {
        let word = self.text(member);
        let from = match self.access_base(base) {
            AccessBase::Path(from) => from,
            AccessBase::Value(id) => return self.value_member(id, base.span, member, span),
            AccessBase::Own(value) => return ExprValue::Own(self.own_member(value, member)),
        };
        let found = match from.ty {
            // A swizzle, or an error for naga to find: load the whole number, and keep the member.
            PathType::Number(number)
                if word.len() > 1 || number.columns > 1 || number.rows == 1 =>
            {
                self.load(from.into(), base.span);
                return ExprValue::ReadOnly(FlowValue::native(), "several components at once");
            }
            PathType::Number(vector) => self.component(vector, from, word, span),
            PathType::Handle(handle) => match (self.out.types.shape(handle), word) {
                (HandleShape::List(_), "len") => {
                    Ok(self.read_shape(Action::Len, from, "`len`", span))
                }
                (HandleShape::List(_), _) => Err(vec!["len"]),
                (HandleShape::Option(_), "is_some") => {
                    Ok(self.read_shape(Action::IsSome, from, "`is_some`", span))
                }
                (HandleShape::Option(value), "value") => {
                    Ok(self.wrap_in_operation(field_step(0), from, value, span).into())
                }
                (HandleShape::Option(_), _) => Err(vec!["is_some", "value"]),
                (HandleShape::Record(_, record), _) => self.record_member(record, from, word, span),
            },
        };
        self.out.edits.replace(TextRange::new(base.span.end, span.end), span, "");
        found.unwrap_or_else(|known| {
            let ty = self.out.types.spelling(from.ty);
            let message = format!("`{ty}` has no field `{word}`{}", choices(word, &known));
            ExprValue::Own(self.error(member, message))
        })
    }

    /// A member of a value of the kernel's own. Its text stays as it is.
    fn own_member(&mut self, value: FlowValue, member: TextRange) -> FlowValue {
        let members = match value.ty {
            ValueType::Native | ValueType::Unknown => return value,
            ValueType::Struct(item) => self.struct_members(item),
            _ => Rc::default(),
        };
        let word = self.text(member);
        let names: Vec<_> = members.iter().map(|member| self.text(member.name)).collect();
        if let Some(n) = names.iter().position(|name| *name == word) {
            return members[n].of(value.node);
        }
        let ty = self.describe(&value.ty);
        self.error(member, format!("{ty} has no field `{word}`{}", choices(word, &names)))
    }

    /// A member that belongs to the shape, and so cannot be assigned. Errors call it `name`.
    fn read_shape(
        &mut self,
        action: Action,
        from: PathValue,
        name: &'static str,
        span: TextRange,
    ) -> ExprValue {
        if action == Action::Len {
            self.loops.int32_paths.insert(span);
        }
        self.wrap_in_operation(action, from, U32, span);
        ExprValue::ReadOnly(FlowValue::native(), name)
    }

    /// One component of a vector, such as `.y`, which becomes an index.
    fn component(
        &mut self,
        vector: NumberType,
        from: PathValue,
        word: &str,
        span: TextRange,
    ) -> MemberLookup {
        let len = vector.rows as usize;
        let Some(index) = "xyzw".find(word).or("rgba".find(word)).filter(|&index| index < len)
        else {
            return Err(["x", "y", "z", "w"][..len].to_vec());
        };
        self.out.edits.after(span, format!(", {index}u"));
        let scalar = PathType::Number(NumberType::scalar(vector.scalar));
        Ok(self.wrap_in_operation(INDEX, from, scalar, span).into())
    }

    fn record_member(
        &mut self,
        record: &'static RecordType,
        from: PathValue,
        word: &str,
        span: TextRange,
    ) -> MemberLookup {
        let mut field = |n: usize| {
            let to = self.out.types.path_type(record.fields[n].ty);
            self.wrap_in_operation(field_step(n), from, to, span)
        };
        match (record.kind, word) {
            (RecordKind::Map, "len") => {
                let keys = field(0);
                Ok(self.read_shape(Action::Len, keys, "`len`", span))
            }
            // With no payloads, the tag is not part of the shape, so a kernel may store to it.
            (RecordKind::Enum, "tag") if record.has_no_payloads() => {
                Ok(self.wrap_in_operation(Action::Move(Move::BareTag), from, U32, span).into())
            }
            (RecordKind::Enum, "tag") => Ok(self.read_shape(Action::Tag, from, "`tag`", span)),
            (kind, _) => {
                let names = record.fields.iter().map(|field| field.name);
                if let Some(n) = names.clone().position(|name| name == word) {
                    return Ok(field(n).into());
                }
                let built_in = match kind {
                    RecordKind::Map => Some("len"),
                    RecordKind::Enum => Some("tag"),
                    _ => None,
                };
                Err(names.chain(built_in).collect())
            }
        }
    }
}
