//! Undoes the replacement of a shared value, where the replacement would lose something.
//!
//! A write-back cannot change an `Arc<Mesh>` that two fields point at, so it gives both a new one.
//! That one has defaults in its `skip` fields. But once both fields have let go of the old value,
//! it is unique: it is then updated in place, and a second pass gives it back to them.
//!
//! If something outside the value holds the old one, it cannot be updated. Where replacing it would
//! lose a `skip` or `with` field or leave a `Weak` dead, the fields get it back and the write-back fails.
#![allow(unsafe_code)]

use super::state::{OldAndNew, Replacement, SharingState};
use super::{ListRows, Reader, SharedPointer};
use crate::Error;
use crate::host::{PartError, PartResult};
use crate::schema::TypeFlags;

struct PointerPair<P> {
    old: P,
    new: P,
}

/// The replacements, by what became of their old values. Both lists are outermost first.
struct SortedReplacements {
    /// Those whose old value had become unique, and has been updated in place.
    updated: Vec<Replacement>,
    /// Those whose old value something outside still points at.
    still_shared: Vec<Replacement>,
}

impl<P: SharedPointer> OldAndNew for PointerPair<P> {
    fn is_old_unique(&self) -> bool {
        self.old.strong_pointers() == 1 && self.old.weak_pointers() == 0
    }

    fn is_new_unowned(&self) -> bool {
        // One strong pointer is this pair's, and one is in the reader's entry for the rows.
        self.new.strong_pointers() <= 2 && self.new.weak_pointers() >= 1
    }

    fn update_old(&mut self, rows: ListRows, reader: &mut Reader<'_>) -> Option<PartResult> {
        reader.descend(|reader| self.old.update_unique(rows, reader).transpose()).transpose()
    }

    fn put_back(&self, rows: ListRows, sharing: &mut SharingState) {
        sharing.remember(rows, &self.old, Some(self.new.address()));
    }
}

impl Replacement {
    /// # Safety
    ///
    /// The result must be dropped before anything that `P` borrows.
    pub unsafe fn new<'a, P: SharedPointer + 'a>(rows: ListRows, old: P, new: P) -> Self {
        let pointers: Box<dyn OldAndNew + 'a> = Box::new(PointerPair { old, new });
        // SAFETY: only the lifetime changes, and the caller keeps to it.
        let pointers =
            unsafe { std::mem::transmute::<Box<dyn OldAndNew + 'a>, Box<dyn OldAndNew>>(pointers) };
        Self { rows, pointers }
    }
}

impl Reader<'_> {
    /// Runs `pass`, which updates the host's value. It runs again to undo replacements that would
    /// lose something, and once more to fail at the place of a lost store.
    pub(super) fn write_back(
        &mut self,
        mut pass: impl FnMut(&mut Self) -> PartResult,
    ) -> PartResult {
        pass(self)?;
        let has_lost_a_store = self.has_lost_a_store();
        let lost_stores = std::mem::take(&mut self.lost_stores);
        self.undo_replacements(&mut pass)?;
        if has_lost_a_store {
            self.sharing = SharingState::default();
            self.lost_stores = lost_stores;
            pass(self)?;
        }
        Ok(())
    }

    fn undo_replacements(&mut self, pass: &mut impl FnMut(&mut Self) -> PartResult) -> PartResult {
        let may_lose = |replacement: &Replacement| {
            self.element_type(replacement.rows).reaches(TypeFlags::SKIPS | TypeFlags::UNCLONED)
                || replacement.pointers.is_new_unowned()
        };
        if !self.sharing.replaced.iter().any(may_lose) {
            return Ok(());
        }
        let SortedReplacements { mut updated, mut still_shared } = self.update_replaced()?;
        let loss_error = still_shared.iter().find_map(|replacement| self.loss_error(replacement));
        if loss_error.is_none() {
            // Their replacements lose nothing, so they stay.
            still_shared.clear();
        }
        self.sharing = SharingState::default();
        for replacement in still_shared.iter().rev() {
            replacement.pointers.put_back(replacement.rows, &mut self.sharing);
        }
        // Innermost first, since a value can take back its own parts only while it is unique.
        for Replacement { rows, pointers } in updated.iter_mut().rev() {
            pointers.update_old(*rows, self).transpose()?;
            pointers.put_back(*rows, &mut self.sharing);
        }
        pass(self)?;
        loss_error.map_or(Ok(()), |error| Err(error.into()))
    }

    /// Updates in place each old value that nothing else holds, which may in turn make unique those
    /// that it contains.
    fn update_replaced(&mut self) -> PartResult<SortedReplacements> {
        let mut updated = Vec::new();
        let mut still_shared = Vec::new();
        loop {
            let before = updated.len();
            while let Some(mut replacement) = self.sharing.replaced.pop() {
                match replacement.pointers.update_old(replacement.rows, self).transpose()? {
                    Some(()) => updated.push(replacement),
                    // A slice of another length has to be replaced in any case.
                    None if replacement.pointers.is_old_unique() => {}
                    None => still_shared.push(replacement),
                }
            }
            if updated.len() == before {
                return Ok(SortedReplacements { updated, still_shared });
            }
            self.sharing.replaced.extend(still_shared.drain(..).rev());
        }
    }

    /// Why a value that is held from outside may not be replaced, if it may not.
    fn loss_error(&self, replacement: &Replacement) -> Option<Error> {
        let loss = if self.element_type(replacement.rows).owns(TypeFlags::SKIPS) {
            "a copy would lose its `skip` fields"
        } else if self.element_type(replacement.rows).owns(TypeFlags::UNCLONED) {
            "a copy would lose whatever the conversions of its `with` fields leave out"
        } else if replacement.pointers.is_new_unowned() {
            "the `Weak` links to it would die with a copy"
        } else {
            return None;
        };
        let error = PartError::new(format!(
            "it has changed, but something outside this value holds it too, so it cannot be written, \
             and {loss}; put what kernels change in a cell or an atomic, or drop the other holders"
        ));
        Some(error.at(&replacement.rows.segment.label))
    }
}
