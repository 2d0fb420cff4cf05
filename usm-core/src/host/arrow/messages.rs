//! Reading the messages of an Arrow file or stream from first to last, since a `Read` cannot seek.
//!
//! ```text
//! stream               schema, dictionaries and batches, end
//! file       "ARROW1"  the same                                 footer, "ARROW1"
//! ```
//!
//! Not every file holds a valid stream: Polars gives its schema no prefix, and puts its dictionaries last. Such a
//! file is held in memory. Memory is taken only as bytes arrive, whatever a header claims.

use std::collections::VecDeque;
use std::io::{ErrorKind, Read};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_buffer::Buffer;
use arrow_ipc::convert::try_fb_to_schema;
use arrow_ipc::reader::read_footer_length;
use arrow_ipc::{Block, Footer, MessageHeader, root_as_footer};
use arrow_schema::{DataType, Schema};

use super::batch::{BatchContext, RawBatch, RawMessage};
use super::mapping::Mapping;
use crate::error::Limit;
use crate::{Error, Result};

const MAGIC: &[u8] = b"ARROW1";
/// It comes before the length of each message, except in the oldest streams.
const CONTINUATION: [u8; 4] = [0xff; 4];
/// A file ends with the length of its footer, and the magic.
const TRAILER: usize = 4 + MAGIC.len();
/// A buffer starts at no more than this size, and doubles as it fills.
const FIRST_BYTES: usize = 8 << 20;

/// arrow-rs would panic on it.
fn is_bad_map(data_type: &DataType) -> bool {
    match data_type {
        DataType::Dictionary(_, values) => is_bad_map(values),
        DataType::Map(entries, _) => {
            !matches!(entries.data_type(), DataType::Struct(it) if it.len() == 2)
        }
        _ => false,
    }
}

/// The bytes of a file.
struct FileBytes<'a> {
    mapping: &'a Mapping,
    source: &'a mut dyn Read,
    /// For one message, and for what must be held at once.
    limit: Limit,
    position: u64,
    /// The bodies of earlier batches.
    spare: Vec<Vec<u8>>,
}

impl FileBytes<'_> {
    fn cut_short(&self) -> Error {
        self.mapping.error("the file is cut short")
    }

    fn fill(&mut self, bytes: &mut [u8]) -> Result<()> {
        self.position += bytes.len() as u64;
        self.source.read_exact(bytes).map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof => self.cut_short(),
            _ => Error::io("reading", &error),
        })
    }

    fn word(&mut self) -> Result<[u8; 4]> {
        let mut word = [0; 4];
        self.fill(&mut word).map(|()| word)
    }

    /// Reads `len` bytes over the old contents of `bytes`.
    fn next(&mut self, len: i64, mut bytes: Vec<u8>) -> Result<Vec<u8>> {
        let len = usize::try_from(len)
            .map_err(|_| self.mapping.corrupt("a message claims an impossible length"))?;
        self.limit.check(len as u64, || "a batch of the file is too large".into())?;
        if bytes.capacity() < len.min(FIRST_BYTES) {
            // This touches no page, and leaves room for later batches.
            bytes = vec![0; len.min(FIRST_BYTES).next_power_of_two()];
        }
        let mut filled = 0;
        while filled < len {
            let end = len.min(bytes.capacity().max(2 * filled).max(FIRST_BYTES));
            bytes.resize(end, 0);
            self.fill(&mut bytes[filled..])?;
            filled = end;
        }
        bytes.truncate(len);
        Ok(bytes)
    }

    /// Adds all that is left to `bytes`.
    fn rest(&mut self, mut bytes: Vec<u8>) -> Result<Vec<u8>> {
        let read = self.source.take(self.limit.max + 1).read_to_end(&mut bytes);
        read.map_err(|error| Error::io("reading", &error))?;
        self.limit.check(bytes.len() as u64, || {
            "the file cannot be read in batches, and is too large".into()
        })?;
        Ok(bytes)
    }

    /// The message that starts with this word, or `None` for the end of the stream.
    fn message(&mut self, first: [u8; 4]) -> Result<Option<RawMessage>> {
        let len = i32::from_le_bytes(if first == CONTINUATION { self.word()? } else { first });
        if len == 0 {
            return Ok(None);
        }
        let metadata = self.next(len.into(), Vec::new())?;
        let (len, spare) =
            (self.mapping.message(&metadata)?.bodyLength(), self.spare.pop().unwrap_or_default());
        Ok(Some(RawMessage { metadata, body: self.next(len, spare)?.into() }))
    }

    /// The footer, and where it starts.
    fn footer<'f>(&self, file: &'f [u8]) -> Result<(Footer<'f>, usize)> {
        let (before, trailer) =
            file.split_last_chunk::<TRAILER>().ok_or_else(|| self.cut_short())?;
        let len = read_footer_length(*trailer);
        let len = len
            .map_err(|_| self.mapping.error("the file is cut short, or has bytes after its end"))?;
        let footer = before
            .len()
            .checked_sub(len)
            .and_then(|start| Some((root_as_footer(&before[start..]).ok()?, start)));
        footer.ok_or_else(|| self.mapping.corrupt("its footer is invalid"))
    }

    fn schema(&self, schema: Option<arrow_ipc::Schema<'_>>) -> Result<Schema> {
        let schema = schema.ok_or_else(|| self.mapping.corrupt("it has no schema"))?;
        if !schema.endianness().equals_to_target_endianness() {
            return Err(self
                .mapping
                .error("the file is big-endian; write it again on a little-endian machine"));
        }
        let schema = self.mapping.parsed("the schema", || Ok(try_fb_to_schema(schema)))?.map_err(
            |error| {
                self.mapping.error(format!(
                    "the file's schema is corrupt, or has a type that arrow-rs lacks: {error}"
                ))
            },
        )?;
        match schema.flattened_fields().into_iter().find(|it| is_bad_map(it.data_type())) {
            Some(map) => Err(self
                .mapping
                .corrupt(format!("the map `{}` has no keys and values", map.name()))),
            None => Ok(schema),
        }
    }

    /// Reads all of a file, of which `start` has been read, and finds its messages by its footer.
    fn by_footer(&mut self, start: Vec<u8>) -> Result<(Schema, VecDeque<RawMessage>)> {
        let file = Buffer::from(self.rest(start)?);
        let (footer, _) = self.footer(&file)?;
        let mut unclaimed = file.len();
        let message = |block: &Block| {
            let [start, head, body] =
                [block.offset(), block.metaDataLength().into(), block.bodyLength()]
                    .map(usize::try_from);
            let (start, head, body) =
                (start.ok().filter(|start| start % 8 == 0)?, head.ok()?, body.ok()?);
            unclaimed = unclaimed.checked_sub(head)?.checked_sub(body)?;
            let metadata = file.get(start..)?.get(..head)?;
            let metadata =
                metadata.get(if metadata.starts_with(&CONTINUATION) { 8 } else { 4 }..)?.to_vec();
            Some(RawMessage {
                metadata,
                body: file.try_slice_with_length(start + head, body).ok()?,
            })
        };
        let blocks =
            [footer.dictionaries(), footer.recordBatches()].into_iter().flatten().flatten();
        let messages = blocks.map(message).collect::<Option<_>>();
        Ok((
            self.schema(footer.schema())?,
            messages.ok_or_else(|| self.mapping.corrupt("its footer is invalid"))?,
        ))
    }
}

pub(crate) struct BatchReader<'a> {
    bytes: FileBytes<'a>,
    context: Arc<BatchContext>,
    /// Messages that have been read early.
    queue: VecDeque<RawMessage>,
    has_ended: bool,
    /// For a file: where each batch so far has started, to compare with its footer.
    starts: Option<Vec<i64>>,
    rows: u64,
    /// The memory of the batches that are being collected, and of the versions of dictionaries that they keep.
    held: u64,
}

impl<'a> BatchReader<'a> {
    /// Reads the schema.
    pub fn new(mapping: &'a Mapping, source: &'a mut dyn Read, device: &Limit) -> Result<Self> {
        let limit = Mapping::batch_limit(device);
        let mut bytes = FileBytes { mapping, source, limit, position: 0, spare: Vec::new() };
        let mut first = bytes.word()?;
        let mut start = first.to_vec();
        let is_file = MAGIC.starts_with(&first);
        if is_file {
            start.extend(bytes.word()?);
            // The magic may be padded to 64 bytes.
            while start.len() == 8 || first == [0; 4] && start.len() <= 64 {
                first = bytes.word()?;
                start.extend(first);
            }
        }
        let problem = match &start[..4] {
            b"PAR1" => Some("it is a Parquet file, which must be converted to Arrow first"),
            b"FEA1" => Some("it is a Feather file of version 1; write it again as version 2"),
            _ if start.starts_with(MAGIC) || first == CONTINUATION => None,
            _ => Some("it is not an Arrow file, nor a stream of Arrow 0.15 or later"),
        };
        problem.map_or(Ok(()), |problem| Err(mapping.error(problem)))?;

        let has_ended = first != CONTINUATION;
        let (schema, queue) = if has_ended {
            bytes.by_footer(start)?
        } else {
            let message = bytes.message(first)?.unwrap_or_default();
            (bytes.schema(mapping.message(&message.metadata)?.header_as_schema())?, VecDeque::new())
        };
        mapping.check_format(&schema)?;
        let (context, starts) =
            (BatchContext::new(mapping, schema)?.into(), is_file.then(Vec::new));
        Ok(Self { bytes, context, queue, has_ended, starts, rows: 0, held: 0 })
    }

    /// A batch of the wanted columns with no rows.
    pub fn empty_batch(&self) -> Result<RecordBatch> {
        let BatchContext { schema, wanted, .. } = &*self.context;
        self.bytes
            .mapping
            .parsed("the schema", || Ok(RecordBatch::new_empty(schema.project(wanted)?.into())))
    }

    /// Batches of at least this many `bytes` in all, or fewer at the end of the file.
    pub fn next_batches(&mut self, bytes: u64) -> Result<Vec<RawBatch>> {
        let mut batches = Vec::new();
        self.held = 0;
        while self.held < bytes
            && let Some(batch) = self.next_batch()?
        {
            self.held += batch.bytes + batch.message.metadata.len() as u64;
            batches.push(batch);
        }
        Ok(batches)
    }

    pub fn is_finished(&self) -> bool {
        self.has_ended && self.queue.is_empty()
    }

    /// Keeps the memory of batches for later ones.
    pub fn recycle(&mut self, batches: Vec<RawBatch>) {
        self.bytes
            .spare
            .extend(batches.into_iter().filter_map(|batch| batch.message.body.into_vec().ok()));
    }

    fn next_batch(&mut self) -> Result<Option<RawBatch>> {
        let mapping = self.bytes.mapping;
        while let Some(message) = self.next_message()? {
            let Some(batch) = mapping.message(&message.metadata)?.header_as_record_batch() else {
                self.held += message.add_dictionary(
                    mapping,
                    Arc::make_mut(&mut self.context),
                    &self.bytes.limit,
                )?;
                continue;
            };
            if self.rows == 0
                && !self.has_ended
                && self.starts.is_some()
                && self.context.lacks_dictionaries()
            {
                self.bring_dictionaries_forward(message)?;
                continue;
            }
            let (bytes, rows) =
                (message.check(mapping, batch, &self.bytes.limit)?, batch.length() as usize);
            let (context, first_row) = (self.context.clone(), self.rows);
            self.rows = self.rows.saturating_add(rows as u64);
            return Ok(Some(RawBatch { message, context, first_row, rows, bytes }));
        }
        Ok(None)
    }

    fn bring_dictionaries_forward(&mut self, first: RawMessage) -> Result<()> {
        let mut batches = vec![first];
        while let Some(message) = self.read_message()? {
            self.bytes.limit.check(self.bytes.position, || {
                "the file's dictionaries come last, and it is too large".into()
            })?;
            match self.bytes.mapping.message(&message.metadata)?.header_type() {
                MessageHeader::RecordBatch => batches.push(message),
                _ => self.queue.push_back(message),
            }
        }
        self.queue.extend(batches);
        Ok(())
    }

    fn next_message(&mut self) -> Result<Option<RawMessage>> {
        if self.has_ended { Ok(self.queue.pop_front()) } else { self.read_message() }
    }

    fn read_message(&mut self) -> Result<Option<RawMessage>> {
        let start = self.bytes.position as i64;
        let message = self.bytes.word().and_then(|first| self.bytes.message(first))?;
        self.has_ended = message.is_none();
        let Some(starts) = &mut self.starts else { return Ok(message) };
        if let Some(message) = message {
            let is_batch = self.bytes.mapping.message(&message.metadata)?.header_type()
                == MessageHeader::RecordBatch;
            starts.extend(is_batch.then_some(start));
            return Ok(Some(message));
        }
        let rest = self.bytes.rest(Vec::new())?;
        let (footer, gap) = self.bytes.footer(&rest)?;
        if rest[..gap].iter().any(|&byte| byte != 0) {
            return Err(self
                .bytes
                .mapping
                .error("the file is corrupt, or another follows it in the reader"));
        }
        let listed = footer.recordBatches().into_iter().flatten().map(Block::offset);
        if !listed.eq(starts.iter().copied())
            || self.bytes.schema(footer.schema())?.fields() != self.context.schema.fields()
        {
            return Err(self.bytes.mapping.corrupt("its footer does not agree with the rest"));
        }
        Ok(None)
    }
}
