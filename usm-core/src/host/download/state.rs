//! The [`Reader`], what it remembers during a download, and how it follows one list or link.
//!
//! The methods of `DeviceDeep` take a `Reader`, most of whose own methods are generic over
//! `DeviceDeep`. So the structs are here, beneath the trait, and those methods in the files above
//! it. Each of those files explains the state that it uses.

use std::any::TypeId;
use std::ptr::NonNull;

use rustc_hash::{FxHashMap, FxHashSet};

use super::word_reader::{RowSource, WordReader};
use crate::host::erased::{Erased, ErasedRef};
use crate::host::part_error::ONLY_GOES_UP;
use crate::host::stack::{check_depth, with_stack};
use crate::host::visit::checked_variant;
use crate::host::{PartError, PartResult};
use crate::schema::{Location, PartLayout, Segment, SegmentId, TableId, Ty};
use crate::units::{ByteOffset, RowIndex, WordAddress};

/// The state of one thread that reads a value.
pub struct Reader<'a> {
    pub(crate) source: RowSource<'a>,
    pub(crate) words: WordReader<'a>,
    pub(super) sharing: SharingState,
    pub(super) pointees: PointeeQueue,
    pub(super) lost_stores: LostStores,
    pub(super) cells: CellState,
    /// How many more lists may be split between threads on the guess that they lead to the whole
    /// value.
    pub(super) speculative_splits: u8,
    /// The lists and links that it has followed to where it is. Only a browser counts them.
    pub(super) depth: u32,
}

/// The rows that one list or link leads to, with all that is needed to locate them.
#[derive(Clone, Copy)]
pub struct ListRows {
    /// The layout of each row.
    pub(crate) layout: &'static PartLayout,
    pub(crate) segment: &'static Segment,
    pub(crate) table: TableId,
    pub(crate) first: RowIndex,
    pub(crate) len: usize,
    /// Where the table starts.
    base: WordAddress,
    /// The bytes from one row to the next.
    stride_bytes: u32,
    /// The distance from one word of a row to the next.
    pitch: u32,
}

impl ListRows {
    /// Where element `index` of the list lies.
    #[inline(always)]
    pub fn location(&self, index: usize) -> Location {
        let byte =
            u64::from(self.first.0.wrapping_add(index as u32)) * u64::from(self.stride_bytes);
        Location {
            row: self.base.wrapping_add((byte / 4) as u32),
            pitch: self.pitch,
            byte: ByteOffset((byte % 4) as u32),
        }
    }

    /// Whether the same word of one row and of the next are adjacent.
    #[inline]
    pub(crate) fn is_columnar(&self) -> bool {
        self.stride_bytes == 4
    }

    #[inline]
    pub(super) fn key(&self) -> ListRowsKey {
        ListRowsKey { table: self.table, first: self.first, len: self.len }
    }
}

/// Equal for all the lists and links that lead to the same rows.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ListRowsKey {
    pub table: TableId,
    pub first: RowIndex,
    pub len: usize,
}

impl<'a> Reader<'a> {
    pub(super) fn new(source: RowSource<'a>) -> Self {
        Self {
            source,
            words: WordReader::new(source),
            sharing: SharingState::default(),
            pointees: PointeeQueue::default(),
            lost_stores: LostStores::default(),
            cells: CellState::default(),
            speculative_splits: 0,
            depth: 0,
        }
    }

    /// The type of the elements, with its wrappers.
    pub(super) fn element_type(&self, rows: ListRows) -> Ty {
        self.source.tables.plan.tables[rows.table].ty
    }

    /// The rows of the list at `at`.
    #[inline(always)]
    pub(crate) fn list(&mut self, layout: &PartLayout, at: Location) -> PartResult<ListRows> {
        let mut rows = self.link(layout, at)?;
        rows.len = self.words.word(at.plus(4))? as usize;
        Ok(rows)
    }

    /// The one row of the link at `at`.
    #[inline(always)]
    pub(crate) fn link(&mut self, layout: &PartLayout, at: Location) -> PartResult<ListRows> {
        let first = RowIndex(self.words.word(at)?);
        Ok(self.single_row(layout.segment, first))
    }

    #[inline(always)]
    pub(crate) fn single_row(&self, segment: SegmentId, first: RowIndex) -> ListRows {
        let segment = &self.source.tables.plan.segments[segment];
        let region = &self.source.tables.regions[segment.table];
        ListRows {
            layout: &segment.layout,
            table: segment.table,
            segment,
            base: region.base,
            stride_bytes: if region.columnar { 4 } else { region.bytes },
            pitch: region.pitch(),
            first,
            len: 1,
        }
    }

    /// The variant of the enum at `at`.
    #[inline(always)]
    pub(crate) fn variant(&mut self, layout: &PartLayout, at: Location) -> PartResult<usize> {
        let tag = match layout.niche {
            Some(niche) => niche.tag(self.words.word(at.plus(layout.tag_offset().0))?),
            None => self.words.word(at)?,
        };
        checked_variant(layout, tag)
    }

    /// Runs `step`, which follows a list or link, with room on the stack for a recursive value.
    #[inline]
    pub(crate) fn descend<R>(
        &mut self,
        step: impl FnOnce(&mut Self) -> PartResult<R>,
    ) -> PartResult<R> {
        let levels = u32::from(cfg!(target_arch = "wasm32"));
        check_depth(self.depth)?;
        self.depth += levels;
        let result = with_stack(self.source.tables.plan.is_recursive, || step(self));
        self.depth -= levels;
        result
    }

    /// The result of replacing a part. In the pass that drops what cannot be written back, it is no error that the
    /// new part would hold a field that only goes up: the old one stays.
    pub(crate) fn unless_dropped(&self, replaced: PartResult) -> PartResult {
        replaced.or_else(|error| match &*error {
            PartError::Data { problem, .. }
                if self.source.drops_lost_stores && problem == ONLY_GOES_UP =>
            {
                Ok(())
            }
            _ => Err(error),
        })
    }

    /// Fails unless the part at `layout` may be given another length or variant.
    pub(crate) fn check_can_reshape(&self, layout: &PartLayout) -> PartResult {
        if layout.pinned {
            return Err(PartError::new(
                "its shape differs from the device's, and raw pointers may point into it",
            ));
        }
        Ok(())
    }
}

/// The state of `cells.rs`.
#[derive(Default)]
pub(super) struct CellState {
    /// While set, cells are compared like any other data, and not written.
    pub only_compare: bool,
    /// The cells that have been written, each with its old value if that is `Copy`.
    pub changed: FxHashMap<HostObject, Option<Erased>>,
}

/// Identifies a cell or an allocation on the host. A struct and its first field have one address,
/// so the type is needed too.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct HostObject {
    pub address: usize,
    pub type_id: TypeId,
}

/// The state of `pointees.rs`.
#[derive(Default)]
pub(super) struct PointeeQueue {
    /// For each `*mut` that has been met, the first of the rows that are written through it.
    pub written: FxHashMap<HostSlice, RowIndex>,
    /// The borrowed data that has been visited.
    pub borrowed: FxHashSet<HostSlice>,
    pub to_write: Vec<PendingPointee>,
    pub to_refresh: Vec<PendingPointee>,
}

/// Identifies the elements that a reference or a raw pointer leads to.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct HostSlice {
    /// Stands for the type of the elements.
    pub table: TableId,
    pub address: usize,
    pub len: usize,
}

/// Memory behind a raw pointer that has yet to be visited.
pub(super) struct PendingPointee {
    pub start: NonNull<()>,
    pub rows: ListRows,
    /// Knows the type behind `start`.
    pub visit: unsafe fn(NonNull<()>, ListRows, &mut Reader<'_>) -> PartResult,
}

/// Borrowed data that a kernel has changed, and that cannot be written back.
#[derive(Default)]
pub(super) struct LostStores {
    pub found: Vec<ListRows>,
    /// The rows at which the next pass is to fail.
    pub to_report: Option<ListRowsKey>,
}

/// The state of `sharing.rs` and `restore.rs`.
#[derive(Default)]
pub(super) struct SharingState {
    /// The shared pointer that stands for each group of shared rows.
    pub entries: FxHashMap<SharedKey, SharedEntry>,
    /// Owns the pointers in `entries`, each after those that its pointee contains.
    pub pointers: Vec<Option<Erased>>,
    /// The host's allocations that already stand for some rows.
    pub claimed: FxHashSet<HostObject>,
    /// The allocations that have been replaced, each after those that it contains.
    pub replaced: Vec<Replacement>,
    /// The carried parts of the shared value that is being compared or rebuilt.
    pub carried: Option<CarriedParts>,
}

impl Drop for SharingState {
    fn drop(&mut self) {
        // Outermost first, so that no drop recurses down a long chain.
        while self.replaced.pop().is_some() {}
        while self.pointers.pop().is_some() {}
    }
}

/// Some rows, and the type of the pointer to them: one text may be an `Arc<str>` and an
/// `Arc<[u8]>`.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct SharedKey {
    pub rows: ListRowsKey,
    pub pointer_type: TypeId,
}

#[derive(Default)]
pub(super) struct SharedEntry {
    /// The pointer that every link to these rows gets. `None` while its pointee is being built.
    pub pointer: Option<ErasedRef>,
    /// The address of the host's allocation that it points at, or that it replaces.
    pub origin: Option<usize>,
    /// Whether a second link has asked for it.
    pub is_reused: bool,
}

/// Parts of a shared value that rows cannot rebuild, kept for its replacement to take over.
pub(super) type CarriedParts = FxHashMap<CarriedKey, Erased>;

#[derive(PartialEq, Eq, Hash)]
pub(super) struct CarriedKey {
    pub at: Location,
    pub type_id: TypeId,
}

/// The host's allocation for some rows, and the new one that its pointers were given in its place.
pub(super) struct Replacement {
    pub rows: ListRows,
    pub pointers: Box<dyn OldAndNew>,
}

/// The two pointers of a [`Replacement`], with their type erased.
pub(super) trait OldAndNew {
    /// Whether nothing else points at the old allocation.
    fn is_old_unique(&self) -> bool;
    /// Whether the value has only weak pointers to the new allocation, so that it will be freed
    /// with the reader.
    fn is_new_unowned(&self) -> bool;
    /// Updates the old allocation in place, if it is unique and has the right length.
    fn update_old(&mut self, rows: ListRows, reader: &mut Reader<'_>) -> Option<PartResult>;
    /// Arranges for the next pass to give the old allocation to all who have the new one.
    fn put_back(&self, rows: ListRows, sharing: &mut SharingState);
}
