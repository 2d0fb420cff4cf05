//! A read-only copy of a box's lengths and links, for a browser's kernel whose barriers
//! depend on them.

use super::kernels::copy_words;
use super::raw_box::RawBox;
use crate::Result;
use crate::error::Limit;
use crate::runtime::{Storage, Work};
use crate::units::{RowIndex, WordAddress, WordRange};

impl RawBox {
    /// The box's words up to its last length or link. It is made once for each shape.
    pub(super) fn shape_copy(&self) -> Result<&Storage> {
        if let Some(copy) = self.paths.shape_copy.get() {
            return Ok(copy);
        }
        let tables = self.plan().tables.iter().zip(&self.tables.regions);
        let linked = tables.filter(|(table, _)| !table.ty.row().structure.is_empty());
        let extents = linked.flat_map(|(_, region)| region.extents(RowIndex::ZERO, region.rows));
        let words = extents.map(|extent| extent.end.0).max().unwrap_or(0);
        let max = 4 * u64::from(self.context.sizes.binding);
        let binding = Limit { max, unit: "bytes", remedy: "split the value over several boxes" };
        binding.check(4 * u64::from(words), || {
            "a barrier depends on a box's lengths, and in a browser those must fit one binding"
                .into()
        })?;

        let (copy, mut work) = (self.context.allocate(words.into(), String::new)?, Work::default());
        let range = WordRange::first(words);
        copy_words(&self.context, &mut work, &self.storage, range, &copy, WordAddress::ZERO)?;
        self.context.push(work)?;
        Ok(self.paths.shape_copy.get_or_init(|| copy))
    }
}
