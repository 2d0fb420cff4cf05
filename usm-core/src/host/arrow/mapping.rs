//! The table that a whole value is in a file.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchOptions, StructArray};
use arrow_schema::{ArrowError, DataType, Fields, Schema, SchemaRef};

use super::form::{Form, FormKind, MapForm, RowsForm, VALUE};
use crate::error::Limit;
use crate::schema::{PartLayout, Plan, TableId, Ty};
use crate::{Error, Result};

/// The key of the schema's metadata that holds [`FORMAT`].
const FORMAT_KEY: &str = "usm.format";
const FORMAT: u32 = 1;

/// What the rows of the table are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TableRows {
    /// The elements of a list, which can be taken some at a time.
    Elements,
    /// The elements of a list that has rules of its own, such as a set, or that lies behind a pointer.
    WholeList,
    /// There is one, which is the value.
    One,
}

pub(crate) struct Mapping {
    pub plan: &'static Plan,
    /// The type that errors name.
    pub(super) ty: Ty,
    pub(super) root: Form,
    pub(super) rows: TableRows,
}

/// The elements, if the form is a list of some kind.
fn listed(form: &Form) -> Option<&RowsForm> {
    match &form.pointee().kind {
        FormKind::List(rows) => Some(rows),
        FormKind::Grid(lists, _) | FormKind::Map(MapForm { keys: lists, values: None, .. }) => {
            listed(lists)
        }
        _ => None,
    }
}

impl Mapping {
    /// For a part of a value of the root type of `plan`, or all of that.
    pub fn new(plan: &'static Plan, layout: &PartLayout) -> Result<Self> {
        let root = Form::of(plan, layout)?;
        let rows = match root.kind {
            FormKind::List(_) => TableRows::Elements,
            _ if listed(&root).is_some() => TableRows::WholeList,
            _ => TableRows::One,
        };
        Ok(Self { plan, ty: layout.ty, root, rows })
    }

    pub fn of_root(plan: &'static Plan) -> Result<Self> {
        Self::new(plan, plan.row_layout(TableId::ROOT))
    }

    /// For one batch, given the `device`'s limit for a box. A file's numbers may be wider than the box's.
    pub(super) fn batch_limit(device: &Limit) -> Limit {
        Limit { max: 4 * device.max, unit: "bytes", remedy: "use a list, in smaller batches" }
    }

    /// Whether the two would write the same schema.
    pub fn is_like(&self, other: &Self) -> bool {
        self.root.data_type == other.root.data_type
            && (self.rows == TableRows::One) == (other.rows == TableRows::One)
    }

    /// The table of the root's elements, if those are decoded some at a time.
    pub fn streamed_table(&self) -> Option<TableId> {
        (self.rows == TableRows::Elements).then(|| self.root.elements().table)
    }

    /// What one row of the file holds.
    pub(super) fn row(&self) -> &Form {
        listed(&self.root).map_or(&self.root, |rows| &rows.row)
    }

    /// Whether the columns are the fields of a row.
    pub(super) fn has_fields(&self) -> bool {
        matches!(self.row().pointee().kind, FormKind::Struct(_))
    }

    pub(super) fn columns(&self) -> Fields {
        match &self.row().data_type {
            DataType::Struct(fields) if self.has_fields() => fields.clone(),
            _ => [self.row().field(VALUE)].into_iter().collect(),
        }
    }

    pub(super) fn schema(&self) -> Schema {
        Schema::new_with_metadata(self.columns(), [(FORMAT_KEY.to_owned(), FORMAT.to_string())])
    }

    /// Fails if a file is of a format that this release does not know. One from another writer has none.
    pub(super) fn check_format(&self, schema: &Schema) -> Result<()> {
        match schema.metadata().get(FORMAT_KEY) {
            Some(format) if format.parse() != Ok(FORMAT) => Err(self.error(format!(
                "the file's `{FORMAT_KEY}` is {format:?}, and this release of usm reads only {FORMAT}; use a later one"
            ))),
            _ => Ok(()),
        }
    }

    pub(super) fn batch_of(
        &self,
        schema: &SchemaRef,
        rows: ArrayRef,
    ) -> Result<RecordBatch, ArrowError> {
        let options = RecordBatchOptions::new().with_row_count(Some(rows.len()));
        let columns =
            if self.has_fields() { rows.as_struct().columns().to_vec() } else { vec![rows] };
        RecordBatch::try_new_with_options(schema.clone(), columns, &options)
    }

    pub(super) fn rows_of(&self, batch: RecordBatch) -> Result<ArrayRef> {
        match batch.columns() {
            _ if self.has_fields() => Ok(Arc::new(StructArray::from(batch))),
            [column] => Ok(column.clone()),
            _ => Err(self.error(format!("the file must have one column named `{VALUE}`"))),
        }
    }

    /// An error of the file as a whole.
    pub(super) fn error(&self, problem: impl Into<String>) -> Error {
        Error::Data { path: self.ty.to_string(), problem: problem.into() }
    }
}
