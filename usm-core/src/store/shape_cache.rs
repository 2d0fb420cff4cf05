//! The lengths and links that the host remembers of a box, so that most paths need no round trip.
//!
//! A copy of all of them would cost as much memory as the data. So the cache keeps three things, which it
//! learns as the rows are uploaded:
//!
//! - the root's row;
//! - each small table that has lengths or links;
//! - the [one length](super::uniform_rows) of lists that are all alike, as a grid's rows are.
//!
//! A store cannot change a length or a link, so the cache stays true until a call changes the shape. A store
//! can change the tags of plain enums, which are therefore of use only [until one may have](super::variants).

use parking_lot::Mutex;

use super::uniform_rows::{UniformRows, UniformRowsCache};
use crate::path::MAX_CACHED_ROOT_WORDS;
use crate::schema::{PerSegment, PerTable, Region, RowRange, TableId, Tables, TypeKind};
use crate::units::{RowIndex, WordAddress, WordRange};

/// The words of the largest table that is cached whole.
const MAX_TABLE_WORDS: u32 = 16 << 10;

/// A copy of adjacent words. The values among them may be stale; the lengths and links are not.
#[derive(Clone)]
struct CachedWords {
    start: WordAddress,
    words: Vec<u32>,
}

#[derive(Clone, Default)]
pub(super) struct ShapeCache {
    /// In order of address.
    copies: Vec<CachedWords>,
    pub uniform_rows: UniformRowsCache,
}

/// All the words of a table.
fn words_of(region: Region) -> WordRange {
    let last = region.extents(RowIndex::ZERO, region.rows).last();
    WordRange { start: region.base, end: last.map_or(region.base, |extent| extent.end) }
}

impl ShapeCache {
    /// Zeros for the root's row, and for each small table with lengths or links that is `wanted`.
    pub fn zeroed(tables: &Tables, wanted: impl Fn(TableId) -> bool) -> Self {
        let mut copies = Vec::new();
        for (id, table) in tables.plan.tables.iter_enumerated() {
            let row = table.ty.row();
            let all = words_of(tables.regions[id]);
            let is_root = id == TableId::ROOT;
            let is_only_the_root = is_root && u64::from(all.len()) == row.words();
            let len = if all.len() <= MAX_TABLE_WORDS && (wanted(id) || is_only_the_root) {
                all.len() as usize
            } else if is_root && row.words() <= MAX_CACHED_ROOT_WORDS {
                row.words() as usize
            } else {
                0
            };
            if len > 0 && row.has_shape() {
                copies.push(CachedWords { start: all.start, words: vec![0; len] });
            }
        }
        Self { copies, uniform_rows: UniformRowsCache::default() }
    }

    /// The cache for the same rows, after they have moved from the tables `old` to the larger `new`.
    pub fn relocated(&self, old: &Tables, new: &Tables) -> Self {
        let was_whole = |table: TableId| {
            let all = words_of(old.regions[table]);
            all.is_empty() || self.range(all).is_some()
        };
        let mut cache = Self::zeroed(new, was_whole);
        cache.uniform_rows = self.uniform_rows.clone();
        let root_row = WordRange::first(old.regions[TableId::ROOT].bytes / 4);
        for (from, to) in old.moves_to(new).chain([(root_row, WordAddress::ZERO)]) {
            if let Some(words) = self.range(from) {
                cache.update(to, words);
            }
        }
        cache
    }

    /// Forgets the rows of a table, which the device has changed. It keeps the root's row if kernels take that from
    /// the host, so the caller must see to any change there.
    pub fn forget(&mut self, tables: &Tables, table: TableId) {
        let region = tables.regions[table];
        self.uniform_rows.forget(table);
        if table != TableId::ROOT || u64::from(region.bytes / 4) > MAX_CACHED_ROOT_WORDS {
            self.copies.retain(|copy| copy.start != region.base);
        } else if let Some(copy) = self.copies.first_mut().filter(|it| it.start == region.base) {
            copy.words.truncate(region.bytes as usize / 4);
        }
    }

    /// The words from address 0 on that it has a copy of.
    pub fn root_words(&self) -> WordRange {
        let root = self.copies.first().filter(|copy| copy.start == WordAddress::ZERO);
        WordRange::first(root.map_or(0, |copy| copy.words.len() as u32))
    }

    fn range(&self, range: WordRange) -> Option<&[u32]> {
        let after = self.copies.partition_point(|copy| copy.start <= range.start);
        let copy = self.copies.get(after.checked_sub(1)?)?;
        copy.words.get((range.start - copy.start) as usize..(range.end - copy.start) as usize)
    }

    /// The length or link at `address`, if it is cached.
    pub fn word(&self, tables: &Tables, address: WordAddress) -> Option<u32> {
        if address.0 < tables.words
            && let Some([word]) = self.range(WordRange::new(address, 1))
        {
            return Some(*word);
        }
        tables.regions.iter_enumerated().find_map(|(table, region)| {
            let word =
                address.0.checked_sub(region.base.0).filter(|word| word / 2 < region.rows)?;
            let header = self.uniform_rows.of_table(table)?.header(word / 2);
            Some(header[word as usize % 2])
        })
    }

    /// Notes that these words have been uploaded to `address`.
    pub fn update(&mut self, address: WordAddress, words: &[u32]) {
        for copy in &mut self.copies {
            let cached =
                copy.words.iter_mut().skip(address.index().saturating_sub(copy.start.index()));
            let uploaded = words.iter().skip(copy.start.index().saturating_sub(address.index()));
            cached.zip(uploaded).for_each(|(cached, word)| *cached = *word);
        }
    }
}

/// Fills a [`ShapeCache`] from rows as they are uploaded, in any order and on any thread.
pub(super) struct ShapeRecorder<'a> {
    tables: &'a Tables,
    is_cached: PerTable<bool>,
    /// The rows of each segment, if it sees all of them. Otherwise it sees too few to call any uniform.
    segments: Option<PerSegment<RowRange>>,
    cache: Mutex<ShapeCache>,
}

impl<'a> ShapeRecorder<'a> {
    /// For a whole new value, whose segments have these rows.
    pub fn new(tables: &'a Tables, segments: PerSegment<RowRange>) -> Self {
        let cache = ShapeCache::zeroed(tables, |_| true);
        Self { segments: Some(segments), ..Self::extending(tables, cache) }
    }

    /// For new rows of a value. The cache must have forgotten the uniform rows of their tables.
    pub fn extending(tables: &'a Tables, cache: ShapeCache) -> Self {
        let all = tables.regions.iter().map(|region| words_of(*region));
        let is_cached = all.map(|all| !all.is_empty() && cache.range(all).is_some()).collect();
        Self { tables, is_cached, segments: None, cache: Mutex::new(cache) }
    }

    /// Notes whole `rows` of a table, from row `first` on.
    pub fn record(&self, table: TableId, first: RowIndex, rows: &[u32]) {
        let has_root = table == TableId::ROOT && first == RowIndex::ZERO;
        if self.is_cached[table] || has_root {
            let cache = &mut self.cache.lock();
            let update = |address, words: &[u32]| cache.update(address, words);
            self.tables.regions[table].scatter(first, rows, &mut Vec::new(), update);
        }
        if let TypeKind::List(_) = self.tables.plan.tables[table].ty.bare().kind()
            && let Some(segments) = &self.segments
            && let Some(segment) = segments.position(|it| it.table == table && it.contains(first))
        {
            let seen = UniformRows::of(first, rows);
            self.cache.lock().uniform_rows.add(table, segment, seen);
        }
    }

    pub fn finish(self) -> ShapeCache {
        self.cache.into_inner()
    }
}
