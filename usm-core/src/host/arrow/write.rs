//! Writing a value as a file, in bounded memory.
//!
//! A list is cut into batches. Several threads encode the next few while the caller's writes the last. A batch that
//! turns out too large is cut again, so a file depends on the value alone, and not on how its box is laid out.

use std::collections::VecDeque;
use std::io::Write;
use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{RecordBatch, make_array};
use arrow_ipc::MetadataVersion;
use arrow_ipc::writer::{FileWriter, IpcWriteOptions};
use arrow_schema::{ArrowError, SchemaRef};
use rayon::prelude::*;

use super::arrays::Picks;
use super::encode::ColumnEncoder;
use super::mapping::{Mapping, TableRows};
use super::misfit::Fitted;
use super::rows::header;
use crate::error::Limit;
use crate::host::RowSource;
use crate::schema::{Location, Region};
use crate::{Error, Result};

const BATCH_ROWS: usize = 1 << 15;
/// For a batch of more than one row.
const BATCH_BYTES: Limit = Limit { max: 4 << 20, unit: "bytes", remedy: "" };
/// This many batches are encoded at once.
const WAVE: usize = 16;

/// Some rows of the file, and their batch once it has been encoded.
struct PlannedBatch {
    rows: Range<usize>,
    batch: Option<RecordBatch>,
}

fn cut(rows: Range<usize>, len: usize) -> impl Iterator<Item = PlannedBatch> {
    let starts = (rows.start..rows.end.max(1)).step_by(len);
    starts.map(move |start| PlannedBatch { rows: start..rows.end.min(start + len), batch: None })
}

struct BatchEncoder<'a> {
    mapping: &'a Mapping,
    source: RowSource<'a>,
    schema: SchemaRef,
    /// For a batch of one row.
    limit: Limit,
    /// The memory that the rows are in, and the first of them there.
    region: Region,
    first: usize,
}

impl Mapping {
    /// Writes the value that lies `at` some place of the `source`, which must start a word.
    pub fn write(
        &self,
        source: RowSource<'_>,
        at: Location,
        device: &Limit,
        to: &mut dyn Write,
    ) -> Result<()> {
        let region = Region {
            base: at.row,
            rows: at.pitch,
            bytes: self.root.bytes as u32,
            columnar: at.pitch > 1,
        };
        // Its columns may be twice the size of its rows, and must load again.
        let limit = Limit { max: 2 * device.max, ..Self::batch_limit(device) };
        let mut encoder = BatchEncoder {
            mapping: self,
            source,
            schema: self.schema().into(),
            limit,
            region,
            first: 0,
        };
        let mut len = 1;
        if let Some(table) = self.streamed_table() {
            let root = ColumnEncoder::new(source, device).fetch(region, &Picks::of(0..1));
            let rows = header(root.map_err(|misfit| misfit.finish(self, 0))?.at(0));
            (encoder.region, encoder.first, len) =
                (source.tables.regions[table], rows.start, rows.len());
        }

        let failed = |error| match error {
            ArrowError::IoError(_, error) => Error::io("writing", &error),
            error => self.error(error.to_string()),
        };
        let options = IpcWriteOptions::try_new(8, false, MetadataVersion::V5).map_err(failed)?;
        let mut writer =
            FileWriter::try_new_with_options(to, &encoder.schema, options).map_err(failed)?;
        let (mut planned, mut ready): (VecDeque<_>, Vec<RecordBatch>) =
            (cut(0..len, BATCH_ROWS).collect(), Vec::new());
        while !(planned.is_empty() && ready.is_empty()) {
            let mut next = Ok(Vec::new());
            rayon::in_place_scope(|scope| {
                scope.spawn(|_| next = encoder.next_batches(&mut planned));
                ready.drain(..).try_for_each(|batch| writer.write(&batch)).map_err(failed)
            })?;
            ready = next?;
        }
        writer.finish().map_err(failed)
    }
}

impl BatchEncoder<'_> {
    /// Encodes the first few that are `planned`, and takes those that can be written now.
    fn next_batches(&self, planned: &mut VecDeque<PlannedBatch>) -> Result<Vec<RecordBatch>> {
        let wave: Vec<_> = planned.drain(..WAVE.min(planned.len())).collect();
        let wave: Vec<_> = wave.into_par_iter().map(|it| self.encode_or_cut(it)).collect();
        let wave = wave.into_iter().collect::<Result<Vec<_>>>()?;
        wave.into_iter().flatten().rev().for_each(|it| planned.push_front(it));
        let ready = planned.iter().take_while(|it| it.batch.is_some()).count();
        Ok(planned.drain(..ready).filter_map(|it| it.batch).collect())
    }

    fn encode_or_cut(
        &self,
        PlannedBatch { rows, batch }: PlannedBatch,
    ) -> Result<Vec<PlannedBatch>> {
        let encode =
            || self.encode(&rows).map_err(|misfit| misfit.finish(self.mapping, rows.start as u64));
        match batch.map_or_else(encode, Ok) {
            Ok(batch) => Ok(vec![PlannedBatch { rows, batch: Some(batch) }]),
            Err(Error::TooLarge { needed, .. }) if rows.len() > 1 => {
                let parts = (needed / (BATCH_BYTES.max * 3 / 4) + 1).min(rows.len() as u64).max(2);
                Ok(cut(rows.clone(), rows.len().div_ceil(parts as usize)).collect())
            }
            Err(error) => Err(error),
        }
    }

    fn encode(&self, rows: &Range<usize>) -> Fitted<RecordBatch> {
        let mapping = self.mapping;
        let mut encoder = ColumnEncoder::new(
            self.source,
            if rows.len() > 1 { &BATCH_BYTES } else { &self.limit },
        );
        let parts = encoder
            .fetch(self.region, &Picks::of(self.first + rows.start..self.first + rows.end))?;
        let form = if mapping.rows == TableRows::Elements { mapping.row() } else { &mapping.root };
        let mut array = make_array(encoder.encode(form, &parts)?);
        if mapping.rows == TableRows::WholeList {
            array = array.as_list::<i64>().value(0);
        }
        Ok(mapping
            .batch_of(&self.schema, array)
            .map_err(|error| mapping.error(error.to_string()))?)
    }
}
