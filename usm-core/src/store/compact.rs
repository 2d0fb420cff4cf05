//! Dropping the rows of a box that nothing leads to. The box is downloaded, renumbered as a `read` of all of
//! it would be, and uploaded again.

use super::allocator::RowAllocator;
use super::path_cache::PathCache;
use super::raw_box::RawBox;
use super::resolver::Resolver;
use super::send::allocate;
use super::shape_cache::ShapeRecorder;
use crate::Result;
use crate::host::Image;
use crate::runtime::{CAN_BLOCK, Uploader};
use crate::schema::{Tables, TypeFlags};
use crate::units::{RowIndex, WordAddress};

impl RawBox {
    /// Whether compacting is possible, and might free more than this many words. It is not where a raw link
    /// may lead into the middle of a list, since renumbering would give that link a row of its own.
    pub(super) fn may_gain_by_compacting(&self, words: u32) -> bool {
        CAN_BLOCK
            && self.allocator.may_waste(&self.tables, words)
            && !self.ty().reaches(TypeFlags::RAW)
    }

    pub(super) async fn compact(&mut self) -> Result<()> {
        let plan = self.plan();
        let words = self.download_ranges(vec![self.all_words()])?.to_vec().await?;
        let image = Image::new(self.tables.clone(), words, self.may_be_invalid());
        let paths = PathCache::default();
        let mut resolver = Resolver::of_parts(&self.tables, &self.shape, &paths, Some(image));
        let subtree = resolver.whole_box().await?;
        let rows = subtree.with_values(&resolver.words(&subtree.values()).await?);
        drop(resolver);

        let counts = plan.padded(&subtree.counts);
        let tables = Tables::new(plan, &counts)?;
        let recorder = ShapeRecorder::new(&tables);
        for (table, rows) in rows.tables.iter_enumerated() {
            recorder.record(table, RowIndex::ZERO, rows);
        }
        let shape = recorder.finish();
        let image = rows.into_image(tables.clone(), false);
        let storage = allocate(&self.context, &tables)?;
        let uploader = Uploader::new(&self.context, tables.words.into())?;
        uploader.send_words(&storage, WordAddress::ZERO, image.words())?;
        self.allocator = RowAllocator::new(&tables, counts.into_iter());
        self.set_shape(tables, storage, shape);
        Ok(())
    }
}
