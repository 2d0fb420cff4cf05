//! The Arrow type of each part of a row. Files that users have stored depend on it, so it may only grow.

use std::sync::Arc;

use arrow_schema::{DataType, Field, Fields, UnionFields, UnionMode};

use crate::error::Limit;
use crate::schema::{
    PartLayout, Plan, RecordKind, RecordType, Scalar, SegmentId, TableId, Ty, TypeFlags, TypeKind,
};
use crate::{Error, Result};

/// Arrow's readers refuse a schema of about 64 levels.
const DEPTH: Limit = Limit { max: 56, unit: "levels", remedy: "nest fewer types" };
const COLUMNS: Limit =
    Limit { max: 1 << 16, unit: "columns", remedy: "hold repeated parts in a `Vec` or an array" };
const VARIANTS: Limit =
    Limit { max: 128, unit: "variants", remedy: "group them in enums of their own" };

/// The name of a column that holds anything but a struct's field.
pub(super) const VALUE: &str = "value";

/// A part of a row, as Arrow sees it.
pub(super) struct Form {
    pub ty: Ty,
    /// Where it starts within the part that holds it.
    pub offset: usize,
    pub bytes: usize,
    pub kind: FormKind,
    pub data_type: DataType,
}

/// The rows that a list or a pointer leads to.
pub(super) struct RowsForm {
    pub table: TableId,
    pub segment: SegmentId,
    pub row: Box<Form>,
}

pub(super) type NamedForms = Vec<(&'static str, Form)>;

pub(super) enum FormKind {
    Scalar(Scalar),
    Text(RowsForm),
    List(RowsForm),
    Pointer(RowsForm),
    Array(Box<Form>, usize),
    Struct(NamedForms),
    /// Its value is never an `Option` or an enum, but may be a struct that [wraps](Form::wrapped) one.
    Option(Box<Form>),
    /// Each variant is a struct.
    Enum(NamedForms),
    Map(MapForm),
    /// Nested lists, and after their header the length of each of this many axes.
    Grid(Box<Form>, usize),
}

/// Each part is a list.
pub(super) struct MapForm {
    pub keys: Box<Form>,
    /// A set has none.
    pub values: Option<Box<Form>>,
    /// For one that keeps an order of its own: the position of each key in that.
    pub positions: Option<Box<Form>>,
}

impl Form {
    pub fn of(plan: &Plan, layout: &PartLayout) -> Result<Self> {
        if plan
            .segments_beneath(layout)
            .iter()
            .any(|&id| plan.segments[id].layout.ty.is_recursive())
        {
            return Err(Error::usage(format!(
                "Arrow has no recursive types, and `{}` holds one; keep its nodes in a list, with indices for links",
                layout.ty
            )));
        }
        FormBuilder { plan, root: layout.ty, columns: 0 }.form(layout, 0)
    }

    /// What lies behind any pointers.
    pub fn pointee(&self) -> &Self {
        match &self.kind {
            FormKind::Pointer(rows) => rows.row.pointee(),
            _ => self,
        }
    }

    pub fn is_option(&self) -> bool {
        matches!(self.pointee().kind, FormKind::Option(_))
    }

    /// Whether it is a struct with no fields, such as `PhantomData`.
    pub fn is_unit(&self) -> bool {
        matches!(&self.kind, FormKind::Struct(fields) if fields.is_empty())
    }

    /// The rows of a list or a string.
    pub fn elements(&self) -> &RowsForm {
        match &self.kind {
            FormKind::List(rows) | FormKind::Text(rows) => rows,
            _ => unreachable!("maps, grids and graphs are made of lists"),
        }
    }

    pub fn field(&self, name: &str) -> Field {
        Field::new(name, self.data_type.clone(), self.is_option())
    }

    /// As the one field of a struct, for where it cannot be null itself.
    fn wrapped(self) -> Self {
        let (ty, offset, bytes) = (self.ty, self.offset, self.bytes);
        let fields = vec![(VALUE, Self { offset: 0, ..self })];
        Self { ty, offset, bytes, data_type: struct_of(&fields), kind: FormKind::Struct(fields) }
    }

    /// Its one field, if it is a variant or a wrapper, which a file may leave out.
    pub fn only_field(&self) -> Option<&(&'static str, Self)> {
        let FormKind::Struct(fields) = &self.kind else { return None };
        let is_variant =
            matches!(self.ty.kind(), TypeKind::Record(it) if it.kind == RecordKind::Variant);
        fields.first().filter(|(_, field)| fields.len() == 1 && (is_variant || field.ty == self.ty))
    }
}

impl MapForm {
    pub fn lists(&self) -> impl Iterator<Item = &Form> {
        [Some(&*self.keys), self.values.as_deref(), self.positions.as_deref()].into_iter().flatten()
    }

    fn data_type(&self) -> DataType {
        let Some(values) = &self.values else { return self.keys.data_type.clone() };
        let parts = [self.keys.elements().row.field("key"), values.elements().row.field(VALUE)];
        DataType::Map(Field::new_struct("entries", parts.to_vec(), false).into(), false)
    }
}

fn fields_of(forms: &NamedForms) -> Fields {
    forms.iter().map(|(name, form)| form.field(name)).collect()
}

fn struct_of(forms: &NamedForms) -> DataType {
    DataType::Struct(fields_of(forms))
}

fn number_type(scalar: Scalar) -> DataType {
    match scalar {
        Scalar::Bool => DataType::Boolean,
        Scalar::U8 => DataType::UInt8,
        Scalar::I8 => DataType::Int8,
        Scalar::U16 => DataType::UInt16,
        Scalar::I16 => DataType::Int16,
        Scalar::U32 | Scalar::Char => DataType::UInt32,
        Scalar::I32 => DataType::Int32,
        Scalar::U64 | Scalar::Usize => DataType::UInt64,
        Scalar::I64 | Scalar::Isize => DataType::Int64,
        Scalar::F16 => DataType::Float16,
        Scalar::F32 | Scalar::Bf16 => DataType::Float32,
        Scalar::F64 => DataType::Float64,
    }
}

impl FormKind {
    fn data_type(&self) -> DataType {
        match self {
            Self::Scalar(scalar) => number_type(*scalar),
            Self::Text(_) => DataType::LargeUtf8,
            Self::List(rows) => DataType::LargeList(Arc::new(rows.row.field("item"))),
            Self::Pointer(RowsForm { row: inner, .. })
            | Self::Option(inner)
            | Self::Grid(inner, _) => inner.data_type.clone(),
            Self::Array(element, len) => {
                DataType::FixedSizeList(Arc::new(element.field("item")), *len as i32)
            }
            Self::Struct(fields) => struct_of(fields),
            Self::Enum(variants) if variants.iter().all(|(_, variant)| variant.is_unit()) => {
                DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into())
            }
            Self::Enum(variants) => {
                let fields: UnionFields =
                    (0..=i8::MAX).zip(fields_of(variants).iter().cloned()).collect();
                DataType::Union(fields, UnionMode::Dense)
            }
            Self::Map(map) => map.data_type(),
        }
    }
}

struct FormBuilder<'a> {
    plan: &'a Plan,
    root: Ty,
    columns: u64,
}

impl FormBuilder<'_> {
    fn form(&mut self, layout: &PartLayout, depth: u64) -> Result<Form> {
        let (root, ty) = (self.root, layout.ty);
        self.columns += 1;
        DEPTH.check(depth, || format!("`{root}` is nested too deeply for Arrow"))?;
        COLUMNS.check(self.columns, || format!("`{root}` has too many parts for Arrow"))?;
        let (offset, bytes) = (layout.offset.index(), layout.bytes as usize);
        let kind = match ty.kind() {
            TypeKind::Scalar(scalar) => FormKind::Scalar(*scalar),
            TypeKind::List(_) if ty.is(TypeFlags::CHECKED) => {
                FormKind::Text(self.rows(layout, depth)?)
            }
            TypeKind::List(_) => FormKind::List(self.rows(layout, depth + 1)?),
            TypeKind::Link(_) => FormKind::Pointer(self.rows(layout, depth)?),
            TypeKind::Array(_, len) => {
                let elements =
                    Limit { max: i32::MAX as u64, unit: "elements", remedy: "use a `Vec`" };
                elements.check(*len as u64, || format!("`{ty}` is too long for Arrow"))?;
                FormKind::Array(self.form(&layout.parts[0], depth + 1)?.into(), *len)
            }
            TypeKind::Record(record) if ty.is(TypeFlags::GRID) => {
                let axes = record.fields[0].fixed_lengths.into();
                FormKind::Grid(self.form(&layout.parts[0], depth)?.into(), axes)
            }
            TypeKind::Record(_) if ty.is(TypeFlags::TRANSPARENT) => {
                let mut inner = self.form(&layout.parts[0], depth)?;
                if let (FormKind::Map(map), true) = (&mut inner.kind, ty.is(TypeFlags::REBUILT)) {
                    map.positions = Some(self.form(&layout.parts[1], depth)?.into());
                }
                return Ok(Form { offset, bytes, ..inner });
            }
            TypeKind::Record(record) => self.record(record, layout, depth)?,
            TypeKind::Wrap { .. } => unreachable!("a layout's type has no wrappers"),
        };
        Ok(Form { ty, offset, bytes, data_type: kind.data_type(), kind })
    }

    fn rows(&mut self, layout: &PartLayout, depth: u64) -> Result<RowsForm> {
        let target = self.plan.target(layout);
        let row = self.form(&target.layout, depth)?.into();
        Ok(RowsForm { table: target.table, segment: layout.segment, row })
    }

    fn record(&mut self, record: &RecordType, layout: &PartLayout, depth: u64) -> Result<FormKind> {
        let named = record.fields.iter().zip(&layout.parts);
        let named = named.map(|(field, part)| Ok((field.name, self.form(part, depth + 1)?)));
        let mut parts: NamedForms = named.collect::<Result<_>>()?;
        Ok(match record.kind {
            RecordKind::Struct | RecordKind::Variant => {
                parts.retain(|(_, part)| !part.is_unit());
                FormKind::Struct(parts)
            }
            RecordKind::Enum => {
                if parts.iter().any(|(_, variant)| !variant.is_unit()) {
                    VARIANTS.check(parts.len() as u64, || {
                        format!("`{}` is too large for an Arrow union", layout.ty)
                    })?;
                }
                FormKind::Enum(parts)
            }
            RecordKind::Option => {
                let value = parts.remove(0).1;
                let is_tagged =
                    matches!(value.pointee().kind, FormKind::Option(_) | FormKind::Enum(_));
                FormKind::Option(if is_tagged { value.wrapped() } else { value }.into())
            }
            RecordKind::Map => {
                let mut keys = parts.remove(0).1;
                let values = parts.pop().map(|(_, values)| values.into());
                // The keys of an Arrow map cannot be null.
                keys.kind = match keys.kind {
                    FormKind::List(rows) if values.is_some() && rows.row.is_option() => {
                        FormKind::List(RowsForm { row: rows.row.wrapped().into(), ..rows })
                    }
                    kind => kind,
                };
                FormKind::Map(MapForm { keys: keys.into(), values, positions: None })
            }
        })
    }
}
