//! Copying a whole box on the device.

use std::sync::atomic::Ordering;

use super::kernels::copy_words;
use super::raw_box::RawBox;
use crate::Result;
use crate::runtime::Work;
use crate::units::WordAddress;

impl RawBox {
    pub fn try_clone(&self) -> Result<Self> {
        self.check()?;
        let clone = Self {
            shape: self.shape.clone(),
            allocator: self.allocator.without_free_rows(&self.tables),
            may_be_invalid: self.may_be_invalid().into(),
            has_moved_elements: self.has_moved_elements,
            ..Self::zeroed(&self.context, self.tables.clone())?
        };
        let variant_stores = self.stores.variants.load(Ordering::Relaxed);
        clone.stores.variants.store(variant_stores, Ordering::Relaxed);
        let (mut work, all) = (Work::default(), self.all_words());
        copy_words(
            &self.context,
            &mut work,
            &self.storage,
            all,
            &clone.storage,
            WordAddress::ZERO,
        )?;
        work.inherit_faults(&self.id, &clone.id);
        self.context.push(work)?;
        Ok(clone)
    }
}
