//! Loading an Arrow file into a new box.
//!
//! A file does not say how many rows it will fill, so the box grows on the device as batches arrive. The calling
//! thread reads one *wave* of batches while the others turn the last into rows and upload those.

use std::io::Read;
use std::mem::take;
use std::sync::Arc;

use rayon::prelude::*;

use super::allocator::RowAllocator;
use super::kernels::copy_words;
use super::raw_box::RawBox;
use super::send::{allocate, too_large};
use super::shape_cache::ShapeCache;
use super::uniform_rows::{UniformRows, UniformRowsCache};
use crate::host::{BatchReader, DecodedRows, Mapping, RawBatch, RowBudget, TablePart};
use crate::runtime::{Context, Storage, UploadParts, Uploader, Work};
use crate::schema::{PerTable, Plan, Region, TableId, Tables, TypeFlags, TypeKind};
use crate::units::{RowIndex, WordAddress, WordRange};
use crate::{Error, Result};

const WAVE_BYTES: u64 = 16 << 20;
/// This many parts of a file are decoded at once.
const MAX_PARTS: usize = 128;
/// One thread uploads about this many words at a time.
const PIECE_WORDS: usize = 64 << 10;

impl RawBox {
    pub fn load(
        context: &Arc<Context>,
        plan: &'static Plan,
        source: &mut dyn Read,
    ) -> Result<Self> {
        let mapping = Mapping::of_root(plan)?;
        if plan.root.reaches(TypeFlags::RAW) {
            let refusal = "has raw pointers, which a file cannot give; load a type with `Vec`s in their place";
            return Err(Error::usage(format!("`{}` {refusal}", plan.root)));
        }
        context.driver.check()?;
        let mut reader = BatchReader::new(&mapping, source, &context.sizes.value)?;
        let mut loader = Loader::new(context, &mapping);
        let empty = reader.empty_batch()?;
        if mapping.streamed_table().is_none() {
            let (mut batches, mut rows) = (vec![empty], 0usize);
            while let [batch] = &reader.next_batches(1)?[..] {
                rows = rows.saturating_add(batch.rows);
                mapping.check_rows(rows, &loader.budget)?;
                batches.push(batch.parse(&mapping)?);
            }
            // One batch needs no copy.
            let first = usize::from(batches.len() > 1);
            loader.add_parts(&[mapping.whole_of(&batches[first..])?], true)?;
            return loader.finish();
        }

        mapping.decode(
            &mapping.parts_of(empty, 0, 0)?[0],
            &loader.budget,
            &mut DecodedRows::default(),
        )?;
        let mut wave = reader.next_batches(WAVE_BYTES)?;
        while !wave.is_empty() {
            let (mut added, is_last) = (Ok(()), reader.is_finished());
            let next = rayon::in_place_scope(|scope| {
                scope.spawn(|_| added = loader.add_batches(&wave, is_last));
                reader.next_batches(WAVE_BYTES)
            });
            added?;
            reader.recycle(std::mem::replace(&mut wave, next?));
        }
        loader.finish()
    }
}

struct Loader<'a> {
    context: &'a Arc<Context>,
    mapping: &'a Mapping,
    budget: RowBudget<'a>,
    /// None until the first rows arrive.
    memory: Option<(Tables, Storage)>,
    /// The rows of each table that have been filled.
    used: PerTable<u64>,
    root: Vec<u32>,
    /// The last elements of a streamed list of narrow numbers, which do not yet fill a word.
    odd_bytes: Vec<u8>,
    uniform_rows: UniformRowsCache,
    /// Kept for their memory.
    decoded: Vec<DecodedRows>,
}

impl<'a> Loader<'a> {
    fn new(context: &'a Arc<Context>, mapping: &'a Mapping) -> Self {
        let mut used: PerTable<u64> = mapping.plan.tables.iter().map(|_| 0).collect();
        used[TableId::ROOT] = mapping.streamed_table().is_some().into();
        Self {
            context,
            mapping,
            budget: RowBudget::new(&context.sizes.value),
            memory: None,
            used,
            root: Vec::new(),
            odd_bytes: Vec::new(),
            uniform_rows: UniformRowsCache::default(),
            decoded: Vec::new(),
        }
    }

    fn add_batches(&mut self, batches: &[RawBatch], is_last: bool) -> Result<()> {
        let mapping = self.mapping;
        mapping.check_rows(
            batches.iter().map(|it| it.rows).fold(0, usize::saturating_add),
            &self.budget,
        )?;
        let cut = |batch: &RawBatch| {
            mapping.parts_of(batch.parse(mapping)?, batch.first_row, batch.bytes)
        };
        // Collected in order, so that the error is the first of the file.
        let parts: Vec<_> = batches.par_iter().map(cut).collect();
        let parts: Vec<_> =
            parts.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        let last = (parts.len() - 1) / MAX_PARTS;
        parts
            .chunks(MAX_PARTS)
            .enumerate()
            .try_for_each(|(n, parts)| self.add_parts(parts, is_last && n == last))
    }

    fn add_parts(&mut self, parts: &[TablePart], is_last: bool) -> Result<()> {
        let (mapping, plan) = (self.mapping, self.mapping.plan);
        let mut kept = take(&mut self.decoded);
        kept.resize_with(parts.len(), DecodedRows::default);
        let decode = |(part, rows)| mapping.decode(part, &self.budget, rows);
        let results: Vec<_> = parts.par_iter().zip(&mut kept).map(decode).collect();
        results.into_iter().collect::<Result<()>>()?;

        let firsts: Vec<_> = kept.iter_mut().map(|rows| self.place(rows)).collect();
        self.make_room(if is_last { 0 } else { 8 })?;
        kept.par_iter_mut().zip(&firsts).for_each(|(rows, first)| rows.relocate(plan, first));
        let (tables, storage) = self.memory.as_ref().expect("there is room");
        let mut pieces = Vec::new();
        for (rows, first) in kept.iter().zip(&firsts) {
            for &(segment, block) in rows.blocks.iter().filter(|(_, block)| block.len > 0) {
                if let TypeKind::List(_) = plan.tables[block.table].ty.bare().kind() {
                    let headers = rows.block(plan, block, RowIndex(first[block.table] as u32));
                    self.uniform_rows.add(
                        block.table,
                        segment,
                        UniformRows::of(block.first, headers),
                    );
                }
            }
            for (table, words) in rows.tables.iter_enumerated() {
                pieces.extend(RowPiece::cut(tables.regions[table], first[table], words));
            }
        }
        let words = pieces.iter().map(|piece| piece.words.len() as u64).sum();
        Uploader::new(self.context, words)?.send_parts(storage, &RowPieces(pieces))?;
        self.root = take(&mut kept[0].tables[TableId::ROOT]);
        self.decoded = kept;
        Ok(())
    }

    /// Gives the rows their places, and returns the first in each table. That starts a word.
    fn place(&mut self, rows: &mut DecodedRows) -> PerTable<u64> {
        let plan = self.mapping.plan;
        let mut first = plan.padded(&self.used);
        if let Some(table) = self.mapping.streamed_table() {
            first[table] = self.used[table];
            // These must follow the last with no gap, so the word that they share is sent again.
            if let bytes @ (1 | 2) = plan.tables[table].bytes as usize {
                let odd = (self.odd_bytes.len() / bytes) as u64;
                self.odd_bytes.extend(&rows.bytes(table)[..rows.counts[table] as usize * bytes]);
                let whole = self.odd_bytes.len() / 4 * 4;
                rows.tables[table] =
                    bytemuck::pod_collect_to_vec(self.odd_bytes.drain(..whole).as_slice());
                (first[table], rows.counts[table]) = (first[table] - odd, rows.counts[table] + odd);
            }
        }
        for (table, &count) in rows.counts.iter_enumerated().filter(|(_, count)| **count > 0) {
            self.used[table] = first[table] + count;
        }
        first
    }

    /// Moves to larger tables if the rows in use need them, with this many `eighths` more if the device has those.
    fn make_room(&mut self, eighths: u64) -> Result<()> {
        let fits = |tables: &Tables| {
            tables.regions.iter().zip(&self.used).all(|(it, &used)| used <= u64::from(it.rows))
        };
        if self.memory.as_ref().is_some_and(|(tables, _)| fits(tables)) {
            return Ok(());
        }
        match self.resize(eighths) {
            Err(Error::TooLarge { .. } | Error::OutOfMemory { .. }) if eighths > 0 => {
                self.make_room(eighths / 8)
            }
            result => result,
        }
    }

    fn tables(&self, eighths: u64) -> Result<Tables> {
        let mut rows: PerTable<u64> =
            self.used.iter().map(|rows| rows + rows * eighths / 8).collect();
        rows[TableId::ROOT] = 1;
        let plan = self.mapping.plan;
        let tables = Tables::new(plan, &plan.padded(&rows))?;
        self.context
            .sizes
            .value
            .check(4 * u64::from(tables.words), too_large(plan))
            .map(|()| tables)
    }

    fn resize(&mut self, eighths: u64) -> Result<()> {
        let new = self.tables(eighths)?;
        let (storage, mut work) = (allocate(self.context, &new)?, Work::default());
        if let Some((old, old_storage)) = &self.memory {
            for (old, new) in old.regions.iter().zip(&new.regions) {
                let rows = old.rows.min(new.rows);
                for (from, to) in
                    old.extents(RowIndex::ZERO, rows).zip(new.extents(RowIndex::ZERO, rows))
                {
                    copy_words(self.context, &mut work, old_storage, from, &storage, to.start)?;
                }
            }
        }
        self.context.push(work)?;
        self.memory = Some((new, storage));
        Ok(())
    }

    fn finish(mut self) -> Result<RawBox> {
        self.make_room(0)?;
        let exact = self.tables(0)?.words;
        if self.memory.as_ref().is_some_and(|(tables, _)| tables.words - exact > exact / 8) {
            match self.resize(0) {
                Err(Error::OutOfMemory { .. }) => {}
                result => result?,
            }
        }
        let (tables, storage) = self.memory.expect("there is room");
        if let Some(table) = self.mapping.streamed_table() {
            let (len, region, mut work) =
                (self.used[table] as u32, tables.regions[table], Work::default());
            self.root = vec![0, len];
            work.write(&storage, WordAddress::ZERO, &self.root);
            if !self.odd_bytes.is_empty() {
                work.write(
                    &storage,
                    region.location(RowIndex(len)).row,
                    &bytemuck::pod_collect_to_vec(&self.odd_bytes),
                );
            }
            self.context.push(work)?;
        }
        let mut shape = ShapeCache::zeroed(&tables, |_| false);
        shape.update(WordAddress::ZERO, &self.root);
        shape.uniform_rows = self.uniform_rows;
        let allocator = RowAllocator::new(&tables, tables.plan.padded(&self.used).into_iter());
        Ok(RawBox { shape, allocator, ..RawBox::in_storage(self.context, tables, storage) })
    }
}

/// Whole rows, and where they go.
struct RowPiece<'a> {
    region: Region,
    first: RowIndex,
    words: &'a [u32],
}

impl<'a> RowPiece<'a> {
    fn cut(region: Region, first: u64, words: &'a [u32]) -> impl Iterator<Item = Self> {
        let bytes = region.bytes.max(1) as usize;
        let rows = (4 * PIECE_WORDS / bytes).max(1);
        let pieces = words.chunks(rows * bytes / 4).enumerate();
        pieces.map(move |(n, words)| Self {
            region,
            first: RowIndex(first as u32 + (n * rows) as u32),
            words,
        })
    }
}

struct RowPieces<'a>(Vec<RowPiece<'a>>);

impl UploadParts for RowPieces<'_> {
    type Scratch = Vec<u32>;

    fn count(&self) -> usize {
        self.0.len()
    }

    fn is_parallel(&self) -> bool {
        self.0.iter().map(|piece| piece.words.len()).sum::<usize>() > 2 * PIECE_WORDS
    }

    fn extents(&self, part: usize) -> impl Iterator<Item = WordRange> {
        let RowPiece { region, first, words } = self.0[part];
        region.extents(first, (size_of_val(words) / region.bytes as usize) as u32)
    }

    fn write(
        &self,
        part: usize,
        column: &mut Vec<u32>,
        sink: &mut dyn FnMut(WordAddress, &[u32]),
    ) -> Result<()> {
        let RowPiece { region, first, words } = self.0[part];
        region.scatter(first, words, column, sink);
        Ok(())
    }
}
