//! Undoes the replacement of a shared value, where the replacement would lose something.
//!
//! A write-back cannot change an `Arc<Mesh>` that has two holders, so it gives both a new one. That
//! one has defaults in its `skip` fields. But once both holders have let go of the old value, it is
//! unique: it is then updated in place, and a second pass gives it back to them.
//!
//! If something outside the value holds the old one, it cannot be updated. Where replacing it would
//! lose a `skip` field or leave a `Weak` dead, its holders get it back and the write-back fails.
#![allow(unsafe_code)]

use super::sharing::Sharing;
use super::{Flow, Holder, Problem, Reader, Rows};
use crate::Error;
use crate::schema::Traits;

/// The host's allocation for some rows, and the new one that its holders were given.
pub(super) struct Replacement {
    rows: Rows,
    holders: Box<dyn OldAndNew>,
}

trait OldAndNew {
    /// Whether the old one is held by nothing else.
    fn is_old_unique(&self) -> bool;
    /// Whether the new one has weak holders alone, so that it will die with the reader.
    fn is_new_unowned(&self) -> bool;
    fn update_old(&mut self, rows: Rows, reader: &mut Reader<'_>) -> Option<Flow>;
    /// Gives the old one to those who have the new one, in the next pass.
    fn put_back(&self, rows: Rows, sharing: &mut Sharing);
}

impl<P: Holder> OldAndNew for (P, P) {
    fn is_old_unique(&self) -> bool {
        self.0.counts() == (1, 0)
    }

    fn is_new_unowned(&self) -> bool {
        // One count is this pair's, and one is that of the reader's table.
        matches!(self.1.counts(), (..=2, 1..))
    }

    fn update_old(&mut self, rows: Rows, reader: &mut Reader<'_>) -> Option<Flow> {
        reader.descend(|reader| self.0.update_unique(rows, reader))
    }

    fn put_back(&self, rows: Rows, sharing: &mut Sharing) {
        sharing.remember(rows, &self.0, Some(self.1.address()));
    }
}

impl Replacement {
    /// # Safety
    ///
    /// The result must be dropped before anything that `P` borrows.
    pub unsafe fn new<'a, P: Holder + 'a>(rows: Rows, old: P, new: P) -> Self {
        let holders: Box<dyn OldAndNew + 'a> = Box::new((old, new));
        // SAFETY: only the lifetime changes, and the caller keeps to it.
        let holders =
            unsafe { std::mem::transmute::<Box<dyn OldAndNew + 'a>, Box<dyn OldAndNew>>(holders) };
        Self { rows, holders }
    }
}

impl Reader<'_> {
    /// Runs `pass`, which updates the host's value, and again if that lost something.
    pub(super) fn write_back(&mut self, mut pass: impl FnMut(&mut Self) -> Flow) -> Flow {
        pass(self)?;
        let has_lost_a_store = self.has_lost_a_store();
        let refused = std::mem::take(&mut self.lost_stores);
        self.undo_replacements(&mut pass)?;
        if has_lost_a_store {
            self.sharing = Sharing::default();
            self.lost_stores = refused;
            pass(self)?;
        }
        Ok(())
    }

    fn undo_replacements(&mut self, pass: &mut impl FnMut(&mut Self) -> Flow) -> Flow {
        let may_lose = |one: &Replacement| {
            self.element_type(one.rows).reaches(Traits::SKIPS) || one.holders.is_new_unowned()
        };
        if !self.sharing.replaced.iter().any(may_lose) {
            return Ok(());
        }
        let (mut updated, mut held) = self.update_replaced()?;
        let refusal = held.iter().find_map(|one| self.refusal(one));
        if refusal.is_none() {
            held.clear();
        }
        self.sharing = Sharing::default();
        held.iter().rev().for_each(|one| one.holders.put_back(one.rows, &mut self.sharing));
        // Innermost first, since a value can take back its own parts only while it is unique.
        for Replacement { rows, holders } in updated.iter_mut().rev() {
            holders.update_old(*rows, self).transpose()?;
            holders.put_back(*rows, &mut self.sharing);
        }
        pass(self)?;
        refusal.map_or(Ok(()), |error| Err(error.into()))
    }

    /// Updates in place each old value that nothing else holds, which may in turn free those that it
    /// contains. Gives those, and the ones that are still held; both outermost first.
    fn update_replaced(&mut self) -> Flow<(Vec<Replacement>, Vec<Replacement>)> {
        let (mut updated, mut held) = (Vec::new(), Vec::new());
        loop {
            let before = updated.len();
            while let Some(mut one) = self.sharing.replaced.pop() {
                match one.holders.update_old(one.rows, self).transpose()? {
                    Some(()) => updated.push(one),
                    // A slice of another length has to be replaced in any case.
                    None if one.holders.is_old_unique() => {}
                    None => held.push(one),
                }
            }
            if updated.len() == before {
                return Ok((updated, held));
            }
            self.sharing.replaced.extend(held.drain(..).rev());
        }
    }

    /// Why a value that is held from outside may not be replaced, if it may not.
    fn refusal(&self, one: &Replacement) -> Option<Error> {
        let loss = if self.element_type(one.rows).owns(Traits::SKIPS) {
            "a copy would lose its `skip` fields"
        } else if one.holders.is_new_unowned() {
            "the `Weak` links to it would die with a copy"
        } else {
            return None;
        };
        let problem = Problem::new(format!(
            "it has changed, but something outside this value holds it too, so it cannot be written, \
             and {loss}; put what kernels change in a cell or an atomic, or drop the other holders"
        ));
        Some(problem.at(one.rows.label))
    }
}
