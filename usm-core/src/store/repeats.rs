//! Makes a write that reaches one shared part twice leave one whole value there.
//!
//! In `vec![mesh.clone(), mesh]`, both elements lead to the same words. Threads that store to them
//! at once would leave a mixture, so all but the last are masked out of the selection that is written.

use std::sync::Arc;

use super::path_cache::ResolvedPath;
use super::resolver::Resolver;
use super::selection::{SelectedWords, Selection};
use crate::Result;
use crate::path::Cursor;
use crate::schema::TypeFlags;

impl Resolver<'_> {
    /// Masks the repeats in words that a view selects, so that they can be written.
    pub async fn without_repeats(
        &mut self,
        resolved: &ResolvedPath,
        mut selected: Vec<SelectedWords>,
    ) -> Result<Vec<SelectedWords>> {
        if !self.tables.plan.root.reaches(TypeFlags::SHARED) && !resolved.route.may_repeat {
            return Ok(selected);
        }
        // A store of one word cannot leave a mixture.
        let leaf = resolved.leaf().ty();
        let is_one_word =
            resolved.depth() == 1 && leaf.row().words() <= 1 && !leaf.reaches(TypeFlags::LINKED);
        let may_mix = resolved.route.may_repeat && !is_one_word;
        for SelectedWords { selection, .. } in &mut selected {
            // Finding where steps lead may take a round trip, so that is done only where it matters.
            if !selection.is_direct() && !may_mix {
                continue;
            }
            if selection.masked.get().is_none() {
                let masked = self.masked(selection).await?;
                selection.masked.get_or_init(|| masked);
            }
            if let Some(Some(masked)) = selection.masked.get() {
                *selection = masked.clone();
            }
        }
        Ok(selected)
    }

    /// The selection with its repeats masked, if it has any.
    async fn masked(&mut self, selection: &Selection) -> Result<Option<Arc<Selection>>> {
        if selection.is_direct() && !lists_may_overlap(selection) {
            return Ok(None);
        }
        // The path has been checked, so every element is in bounds.
        let parts = self.cursors(selection).await?.unwrap_or_default();
        let mut by_address: Vec<(u64, u32)> =
            parts.into_iter().map(byte_address).zip(0..).collect();
        by_address.sort_unstable();
        let mut mask = vec![0u32; by_address.len().div_ceil(32)];
        for &[(address, element), (next_address, _)] in by_address.array_windows() {
            if address == next_address {
                mask[element as usize / 32] |= 1 << (element % 32);
            }
        }
        if mask.iter().all(|&bits| bits == 0) {
            return Ok(None);
        }
        let masked = selection.with_mask(mask);
        self.paths.add_bytes(masked.size_in_bytes());
        Ok(Some(masked.into()))
    }
}

fn byte_address(part: Cursor) -> u64 {
    4 * u64::from(part.at.0) + u64::from(part.first)
}

/// Whether the addresses from the first to the last element of one list meet those of another.
fn lists_may_overlap(selection: &Selection) -> bool {
    let span = |list: &Cursor| {
        let mut ends = [0, list.len - 1].map(|n| byte_address(list.element(n, selection.packing)));
        ends.sort_unstable();
        ends
    };
    let mut spans: Vec<_> = selection.lists.iter().map(span).collect();
    spans.sort_unstable();
    spans.array_windows().any(|[[_, end], [next_start, _]]| next_start <= end)
}
