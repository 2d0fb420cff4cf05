//! A value on the device, of any type.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use parking_lot::Mutex;

use super::allocator::RowAllocator;
use super::changes::ImageBlocks;
use super::mirror::{Mirror, MirrorUse, segment_rows};
use super::path_cache::PathCache;
use super::send::{allocate, send_value};
use super::shape_cache::{ShapeCache, ShapeRecorder};
use super::upload::RowUpload;
use crate::compiler::Optimisations;
use crate::host::CountedValue;
use crate::runtime::{BoxId, Context, Download, Fetch, Storage, Uploader, Work};
use crate::schema::{Column, Plan, Tables, Ty};
use crate::units::WordRange;
use crate::{Error, Result};

/// How many calls since the upload may have stored to a box.
#[derive(Default)]
pub(super) struct StoreCounts {
    pub all: AtomicU64,
    /// Those that may store [variants](super::variants).
    pub variants: AtomicU64,
}

pub(crate) struct RawBox {
    pub context: Arc<Context>,
    /// It may be larger than the tables, after an upload of a smaller value.
    pub(super) storage: Storage,
    pub(super) tables: Tables,
    /// What faults know the box by.
    pub(super) id: BoxId,
    pub(super) shape: ShapeCache,
    pub(super) paths: Arc<PathCache>,
    pub(super) allocator: RowAllocator,
    /// Whether a change of shape stopped part way, so that it holds a mixture of two values.
    pub(super) is_broken: bool,
    /// Whether the device has written to it, and so may have left invalid text or tags.
    pub(super) may_be_invalid: AtomicBool,
    pub(super) stores: Arc<StoreCounts>,
    /// Whether elements that [are matched by position](Ty::is_matched_by_position) have changed places since the upload.
    pub(super) has_moved_elements: bool,
    /// Only for a value that the host holds too.
    pub(super) mirror: Option<Mutex<Mirror>>,
}

impl RawBox {
    /// Uploads a value.
    pub fn new(context: &Arc<Context>, value: &CountedValue<'_>) -> Result<Self> {
        Self::with_mirror(context, value, None)
    }

    /// Uploads a value that will be written back. See [`Mirror`].
    pub fn mirrored(
        context: &Arc<Context>,
        value: &CountedValue<'_>,
        usage: MirrorUse,
    ) -> Result<Self> {
        Self::with_mirror(context, value, Some(usage))
    }

    fn with_mirror(
        context: &Arc<Context>,
        value: &CountedValue<'_>,
        usage: Option<MirrorUse>,
    ) -> Result<Self> {
        let tables = Tables::new(value.plan, &value.rows)?;
        let sent = send_value(context, value, &tables, None, usage, &mut false)?;
        let mut new = Self::in_storage(context, tables.clone(), sent.storage);
        new.finish_upload(value, tables, new.storage.clone(), sent.shape);
        new.mirror = sent.mirror.map(Mutex::new);
        Ok(new)
    }

    /// A box whose words are all zero.
    pub(super) fn zeroed(context: &Arc<Context>, tables: Tables) -> Result<Self> {
        let storage = allocate(context, &tables)?;
        Ok(Self::in_storage(context, tables, storage))
    }

    pub(super) fn in_storage(context: &Arc<Context>, tables: Tables, storage: Storage) -> Self {
        Self {
            context: context.clone(),
            storage,
            id: BoxId::default(),
            shape: ShapeCache::zeroed(&tables, |_| false),
            paths: Arc::default(),
            allocator: RowAllocator::full(&tables),
            is_broken: false,
            may_be_invalid: false.into(),
            stores: Arc::default(),
            has_moved_elements: false,
            mirror: None,
            tables,
        }
    }

    /// Uploads a new value, into the same memory if it fits and the application cannot still use that.
    pub fn upload(&mut self, value: &CountedValue<'_>) -> Result<()> {
        let tables = Tables::new(value.plan, &value.rows)?;
        let is_reusable = tables.words <= self.storage.words && !self.storage.is_lent();
        if is_reusable && self.try_upload_changes(value, &tables)? {
            return Ok(());
        }
        let usage = self.mirror.as_mut().map(|mirror| mirror.get_mut().usage);
        let reused = is_reusable.then_some(&self.storage);
        let sent = send_value(&self.context, value, &tables, reused, usage, &mut self.is_broken)?;
        self.finish_upload(value, tables, sent.storage, sent.shape);
        self.mirror = sent.mirror.map(Mutex::new);
        Ok(())
    }

    /// Sends only the words that differ from the mirror's. False if the box has no mirror that is up to
    /// date, or the value needs other tables.
    fn try_upload_changes(&mut self, value: &CountedValue<'_>, tables: &Tables) -> Result<bool> {
        let Some(Mirror { image: Some(image), segments, written, .. }) =
            self.mirror.as_mut().map(Mutex::get_mut)
        else {
            return Ok(false);
        };
        if self.is_broken
            || !written.is_empty()
            || tables.regions != self.tables.regions
            || !self.context.target.optimisations.contains(Optimisations::PARTIAL_UPLOADS)
        {
            return Ok(false);
        }
        // From here on the image is ahead of the device.
        self.is_broken = true;
        let recorder = ShapeRecorder::new(tables, segment_rows(value));
        let observer = &|table, first, rows: &[u32]| recorder.record(table, first, rows);
        let upload = RowUpload::whole(value, tables, observer);
        let changes = ImageBlocks::new(image.words_mut()).overwrite(&upload)?;
        let words = changes.iter().map(|range| u64::from(range.len())).sum();
        let pieces = changes.iter().map(|range| (range.start, &image.words()[range.indices()]));
        Uploader::new(&self.context, words)?.send_pieces(&self.storage, pieces)?;
        *segments = segment_rows(value);
        self.finish_upload(value, tables.clone(), self.storage.clone(), recorder.finish());
        Ok(true)
    }

    fn finish_upload(
        &mut self,
        value: &CountedValue<'_>,
        tables: Tables,
        storage: Storage,
        shape: ShapeCache,
    ) {
        self.allocator = RowAllocator::new(&tables, value.rows.iter().copied());
        self.set_shape(tables, storage, shape);
        self.may_be_invalid = false.into();
        self.stores = Arc::default();
        self.has_moved_elements = false;
    }

    /// Ends a change of shape, and forgets the paths that were resolved for the old one.
    pub(super) fn set_shape(&mut self, tables: Tables, storage: Storage, shape: ShapeCache) {
        self.tables = tables;
        self.storage = storage;
        self.shape = shape;
        self.paths = Arc::default();
        self.is_broken = false;
    }

    pub fn plan(&self) -> &'static Plan {
        self.tables.plan
    }

    pub fn ty(&self) -> Ty {
        self.tables.plan.root
    }

    pub fn size_in_bytes(&self) -> u64 {
        4 * u64::from(self.storage.words)
    }

    /// Fails if the box holds no whole value.
    pub fn check(&self) -> Result<()> {
        let refusal = "the box holds no value, since an `upload` or `replace` into it failed part \
                       way; `upload` a whole value to use it again";
        if self.is_broken { Err(Error::usage(refusal)) } else { Ok(()) }
    }

    pub(super) fn may_be_invalid(&self) -> bool {
        self.may_be_invalid.load(Ordering::Relaxed)
    }

    /// Notes that the device may store to these columns. They are worked out only if there is a mirror.
    pub(super) fn note_written(&self, columns: impl FnOnce() -> Vec<Column>) {
        self.may_be_invalid.store(true, Ordering::Relaxed);
        self.stores.all.fetch_add(1, Ordering::Relaxed);
        if let Some(mirror) = &self.mirror {
            mirror.lock().note_written(columns());
        }
    }

    /// Notes that lists have been edited, which may have changed these columns and moved any row.
    pub(super) fn note_edited(&self, columns: &[Column]) {
        self.note_written(|| columns.to_vec());
        if let Some(mirror) = &self.mirror {
            mirror.lock().image = None;
        }
    }

    /// Fails if a value of this type cannot be updated in place from the box.
    pub fn check_update(&self, ty: Ty) -> Result<()> {
        let refusal = "a sort or a `remove` has moved elements that reach a shared cell, a `Weak` or a converted field, \
                       and an update in place would mix each up with its neighbour's; `download` or `read` a new value";
        if self.has_moved_elements && ty.is_matched_by_position() {
            Err(Error::usage(refusal))
        } else {
            Ok(())
        }
    }

    pub(super) fn all_words(&self) -> WordRange {
        WordRange::first(self.tables.words)
    }

    /// Starts to download every word, for a reader that goes down all the columns at once.
    pub(super) fn download(&self, fetch: Fetch) -> Result<Download> {
        self.check()?;
        let columns: Vec<_> = self.tables.columns().collect();
        let all = vec![self.all_words()];
        Download::start(&self.context, Work::default(), &self.storage, all, &columns, fetch)
    }

    /// Starts to download some ranges, to be read in order.
    pub(super) fn download_ranges(&self, ranges: Vec<WordRange>) -> Result<Download> {
        Download::of_ranges(&self.context, Work::default(), &self.storage, ranges, Fetch::Streamed)
    }
}
