//! Makes a write that reaches one shared place twice leave one whole value there.
//!
//! In `vec![mesh.clone(), mesh]`, both elements lead to the same words. Threads that store to them
//! at once would leave a mixture, so all but the last are masked out of the selection that is written.

use std::sync::Arc;

use super::cursor::Cursor;
use super::resolve::once;
use super::selection::{Selection, Strip};
use super::{Resolved, Structure};
use crate::Result;
use crate::schema::Traits;

/// The address of a place, in bytes.
fn byte_address(place: Cursor) -> u64 {
    4 * u64::from(place.at) + u64::from(place.first)
}

/// Whether the spans of any two lists overlap.
fn may_overlap(selection: &Selection) -> bool {
    let span = |list: &Cursor| {
        let [a, b] = [0, list.len - 1].map(|n| byte_address(list.pick(n, selection.spacing)));
        (a.min(b), a.max(b))
    };
    let mut spans: Vec<_> = selection.lists.iter().map(span).collect();
    spans.sort_unstable();
    spans.windows(2).any(|pair| pair[1].0 <= pair[0].1)
}

impl Structure<'_> {
    /// The strips of a view, as a write must take them.
    pub(super) fn without_repeats(
        &self,
        resolved: &Resolved,
        mut strips: Vec<Strip>,
    ) -> Result<Vec<Strip>> {
        if !self.tables.plan.root.reaches(Traits::SHARED) {
            return Ok(strips);
        }
        let leaf = resolved.leaf().ty();
        let is_one_word =
            resolved.lists() == 1 && leaf.row().words() <= 1 && !leaf.reaches(Traits::LINKED);
        for Strip { selection, .. } in &mut strips {
            // Where there are operations, finding the places may take a round trip.
            if selection.ops.is_empty() || resolved.route.may_repeat && !is_one_word {
                let masked = once(&selection.masked, || self.masked(selection))?.clone();
                masked.into_iter().for_each(|masked| *selection = masked);
            }
        }
        Ok(strips)
    }

    /// The selection with its repeats masked, if it has any.
    fn masked(&self, selection: &Selection) -> Result<Option<Arc<Selection>>> {
        if selection.ops.is_empty() && !may_overlap(selection) {
            return Ok(None);
        }
        // The path has been checked, so every element fits.
        let places = self.cursors(selection)?.unwrap_or_default();
        let mut places: Vec<(u64, u32)> = places.into_iter().map(byte_address).zip(0..).collect();
        places.sort_unstable();
        let mut mask = vec![0u32; places.len().div_ceil(32)];
        for pair in places.windows(2).filter(|pair| pair[0].0 == pair[1].0) {
            let element = pair[0].1;
            mask[element as usize / 32] |= 1 << (element % 32);
        }
        if mask.iter().all(|&bits| bits == 0) {
            return Ok(None);
        }
        self.paths.charge(8 * mask.len() + 28 * selection.lists.len());
        Ok(Some(Arc::new(selection.with_mask(mask))))
    }
}
