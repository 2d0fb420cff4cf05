//! One message of a file, and the checks that come before arrow-rs parses it.

use std::collections::{HashMap, HashSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_buffer::Buffer;
use arrow_ipc::reader::{read_dictionary, read_record_batch};
use arrow_ipc::{Message, root_as_message};
use arrow_schema::{ArrowError, Schema, SchemaRef};

use super::mapping::Mapping;
use crate::error::Limit;
use crate::{Error, Result};

/// No array is longer, so sums and products of lengths do not overflow.
const MAX_LEN: i64 = if usize::BITS < 64 { 1 << 26 } else { 1 << 40 };

#[derive(Default)]
pub(super) struct RawMessage {
    pub metadata: Vec<u8>,
    pub body: Buffer,
}

/// What it takes to parse the batches at one point of a file.
#[derive(Clone)]
pub(super) struct BatchContext {
    pub schema: SchemaRef,
    /// The columns that the type has a field for.
    pub wanted: Vec<usize>,
    /// The dictionaries that those columns use, and those that only others do.
    wanted_ids: HashSet<i64>,
    ignored_ids: HashSet<i64>,
    dictionaries: HashMap<i64, ArrayRef>,
}

impl BatchContext {
    pub fn new(mapping: &Mapping, schema: Schema) -> Result<Self> {
        #[allow(deprecated, reason = "nothing else tells which dictionary a column uses")]
        fn ids(schema: &Schema) -> HashSet<i64> {
            schema.flattened_fields().into_iter().filter_map(|field| field.dict_id()).collect()
        }
        let (columns, found) = (mapping.columns(), schema.fields());
        let wanted: Vec<_> =
            (0..found.len()).filter(|&n| columns.find(found[n].name()).is_some()).collect();
        // A struct of `Option`s would otherwise load from any file at all.
        let takes_any = mapping.has_fields()
            && !columns.is_empty()
            && columns.iter().all(|it| it.is_nullable());
        if takes_any && wanted.is_empty() && !found.is_empty() {
            return Err(mapping.error("none of the file's columns has the name of a field"));
        }
        let wanted_ids = ids(&mapping.parsed("the schema", || schema.project(&wanted))?);
        let ignored_ids = &ids(&schema) - &wanted_ids;
        Ok(Self {
            schema: schema.into(),
            wanted,
            wanted_ids,
            ignored_ids,
            dictionaries: HashMap::new(),
        })
    }

    pub fn lacks_dictionaries(&self) -> bool {
        !self.wanted_ids.iter().all(|id| self.dictionaries.contains_key(id))
    }
}

/// A batch that has been read, and that any thread may parse.
pub(crate) struct RawBatch {
    pub(super) message: RawMessage,
    pub(super) context: Arc<BatchContext>,
    pub first_row: u64,
    pub rows: usize,
    /// Its size, without compression.
    pub bytes: u64,
}

impl Mapping {
    pub(super) fn corrupt(&self, what: impl std::fmt::Display) -> Error {
        self.error(format!("the file is corrupt: {what}"))
    }

    /// Runs a parser of arrow-rs. The checks here rule out the bad input on which it is known to panic, and this
    /// catches any other.
    pub(super) fn parsed<T>(
        &self,
        place: &str,
        parse: impl FnOnce() -> Result<T, ArrowError>,
    ) -> Result<T> {
        match catch_unwind(AssertUnwindSafe(parse)) {
            Ok(parsed) => parsed.map_err(|error| self.corrupt(format!("{error} ({place})"))),
            Err(_) => Err(self.corrupt(format!("it cannot be parsed ({place})"))),
        }
    }

    pub(super) fn message<'m>(&self, metadata: &'m [u8]) -> Result<Message<'m>> {
        root_as_message(metadata).map_err(|_| self.corrupt("a message has an invalid header"))
    }
}

impl RawMessage {
    /// Checks the lengths that a batch claims, and gives its size without compression.
    pub fn check(
        &self,
        mapping: &Mapping,
        batch: arrow_ipc::RecordBatch<'_>,
        limit: &Limit,
    ) -> Result<u64> {
        let is_valid =
            |len: i64, nulls: i64| (0..=MAX_LEN).contains(&len) && (0..=len).contains(&nulls);
        let mut nodes = batch.nodes().into_iter().flatten();
        if !is_valid(batch.length(), 0)
            || !nodes.all(|node| is_valid(node.length(), node.null_count()))
        {
            return Err(mapping.corrupt("a batch claims an impossible length"));
        }
        let mut total = 0u64;
        for buffer in batch.buffers().into_iter().flatten() {
            let start = usize::try_from(buffer.offset()).ok().filter(|start| start % 8 == 0);
            let bytes = start.and_then(|start| {
                self.body.get(start..)?.get(..usize::try_from(buffer.length()).ok()?)
            });
            let bytes = bytes.ok_or_else(|| mapping.corrupt("a buffer does not fit its batch"))?;
            let claimed = bytes.first_chunk().filter(|_| batch.compression().is_some());
            let claimed = claimed.and_then(|prefix| i64::from_le_bytes(*prefix).try_into().ok());
            total = total.saturating_add(claimed.unwrap_or(bytes.len() as u64));
        }
        limit.check(total, || "a batch of the file is too large".into())?;
        Ok(total)
    }

    /// Gives the size of the dictionary as it now is.
    pub fn add_dictionary(
        &self,
        mapping: &Mapping,
        context: &mut BatchContext,
        limit: &Limit,
    ) -> Result<u64> {
        let message = mapping.message(&self.metadata)?;
        let dictionary = message.header_as_dictionary_batch().and_then(|it| Some((it, it.data()?)));
        let (dictionary, values) =
            dictionary.ok_or_else(|| mapping.corrupt("a message is out of place"))?;
        let BatchContext { schema, dictionaries, ignored_ids, .. } = context;
        if ignored_ids.contains(&dictionary.id()) {
            return Ok(0);
        }
        self.check(mapping, values, limit)?;
        mapping.parsed("a dictionary", || {
            read_dictionary(&self.body, dictionary, schema, dictionaries, &message.version())
        })?;
        Ok(dictionaries.get(&dictionary.id()).map_or(0, |it| it.get_buffer_memory_size() as u64))
    }
}

impl RawBatch {
    /// The wanted columns, validated.
    pub fn parse(&self, mapping: &Mapping) -> Result<RecordBatch> {
        let BatchContext { schema, wanted, dictionaries, .. } = &*self.context;
        let message = mapping.message(&self.message.metadata)?;
        let batch = message.header_as_record_batch().expect("it has been read as one");
        let rows = format!("rows {} to {}", self.first_row, self.first_row + self.rows as u64);
        let parse = |columns: &[usize], place: &str| {
            let (body, version) = (&self.message.body, &message.version());
            mapping.parsed(place, || {
                read_record_batch(body, batch, schema.clone(), dictionaries, Some(columns), version)
            })
        };
        parse(wanted, &rows).map_err(|error| {
            let alone = |&n: &usize| {
                parse(&[n], &format!("column `{}`, {rows}", schema.field(n).name())).err()
            };
            wanted.iter().find_map(alone).unwrap_or(error)
        })
    }
}
