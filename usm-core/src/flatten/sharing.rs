//! Keeps shared rows shared on the way back: all links to the same rows get one `Rc` or `Arc`.
//!
//! A write-back prefers the allocation that the host has. It updates one in place if it is unique,
//! keeps it if writing its cells is enough, and otherwise replaces it for all its holders.
//!
//! Holders are kept by a type id, which knows no lifetimes, so an `Rc<&'a str>` and an
//! `Rc<&'static str>` look alike here. A value that is built from rows alone suits any lifetime.
//! One that holds the host's references does not, so it only goes to places that held the
//! allocation it came from: its *origin*.
#![allow(unsafe_code)]

use std::any::TypeId;
use std::collections::hash_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};

use super::erased::{Erased, Loan};
use super::restore::Replacement;
use super::{Flow, Problem, Reader, Rows};
use crate::schema::{At, Site, Traits};

/// `Rc` or `Arc`, of one value or of a slice.
pub(crate) trait Holder: Clone {
    fn address(&self) -> usize;
    /// The numbers of strong and of weak pointers.
    fn counts(&self) -> (usize, usize);
    fn build(rows: Rows, reader: &mut Reader<'_>) -> Flow<Self>;
    fn refresh_contents(&self, rows: Rows, reader: &mut Reader<'_>) -> Flow<bool>;
    /// Updates the contents if it is their only holder and their length is right.
    fn update_unique(&mut self, rows: Rows, reader: &mut Reader<'_>) -> Option<Flow>;
}

/// Some rows, and the type of their holder: one text may be both an `Arc<str>` and an `Arc<[u8]>`.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    table: usize,
    first: u32,
    len: usize,
    holder: TypeId,
}

fn key<P>(rows: Rows) -> Key {
    Key { table: rows.table, first: rows.first, len: rows.len, holder: typeid::of::<P>() }
}

#[derive(Default)]
struct Made {
    /// The holder of these rows; none while it is being built.
    holder: Option<Loan>,
    /// The address of the host's allocation that it is, or that it replaces.
    origin: Option<usize>,
    /// Whether a second link has been given it.
    given_out: bool,
}

/// Parts of a shared value for its replacement to take over, by their place and type.
pub(super) type Carried = FxHashMap<(At, TypeId), Erased>;

#[derive(Default)]
pub(super) struct Sharing {
    made: FxHashMap<Key, Made>,
    /// Owns the holders in `made`, each after those that it contains.
    holders: Vec<Option<Erased>>,
    /// The host's allocations that stand for some rows already.
    claimed: FxHashSet<(usize, TypeId)>,
    /// Each after those that it contains.
    pub replaced: Vec<Replacement>,
    /// Of the shared value that is being compared or rebuilt.
    carried: Option<Carried>,
}

impl Drop for Sharing {
    fn drop(&mut self) {
        // Outermost first, so that no drop recurses down a long chain.
        while self.replaced.pop().is_some() {}
        while self.holders.pop().is_some() {}
    }
}

impl Sharing {
    fn claim<P: Holder>(&mut self, holder: &P) -> bool {
        self.claimed.insert((holder.address(), typeid::of::<P>()))
    }

    /// Gives `holder` to all later links to these rows.
    pub fn remember<P: Holder>(&mut self, rows: Rows, holder: &P, origin: Option<usize>) {
        // SAFETY: the reader is dropped before the download returns, while the value is borrowed.
        let holder = unsafe { Erased::new(holder.clone()) };
        let made = Made { holder: Some(holder.loan()), origin, given_out: false };
        self.made.insert(key::<P>(rows), made);
        self.holders.push(Some(holder));
    }

    /// The table, first row and length of all rows that have a holder.
    pub fn held_rows(&self) -> FxHashSet<(usize, u32, usize)> {
        self.made.keys().map(|key| (key.table, key.first, key.len)).collect()
    }

    fn note_replaced<P: Holder>(&mut self, rows: Rows, old: &P, new: &P) {
        if rows.len > 0 {
            // SAFETY: as in `remember`.
            self.replaced.push(unsafe { Replacement::new(rows, old.clone(), new.clone()) });
        }
    }
}

impl Reader<'_> {
    fn may_borrow(&self, rows: Rows) -> bool {
        self.element_type(rows).reaches(Traits::BORROWED | Traits::MAY_BORROW)
    }

    /// The holder that these rows have been given already, for a place that holds `old`.
    fn known<P: Holder>(&mut self, rows: Rows, old: Option<&P>) -> Flow<Option<P>> {
        let (may_borrow, ty) = (self.may_borrow(rows), self.element_type(rows));
        // Empty lists have no rows to tell them apart.
        let Some(made) = self.sharing.made.get_mut(&key::<P>(rows)).filter(|_| rows.len > 0) else {
            return Ok(None);
        };
        made.given_out = true;
        let loan = made.holder.ok_or_else(|| Problem::unbuildable("part of a cycle"))?;
        // SAFETY: `holders` owns it. Its contents are not touched until the checks below have shown
        // that it borrows nothing from the host, or else only what this very place did.
        let Some(holder) = (unsafe { loan.get::<P>() }) else { return Ok(None) };
        let (own, origin) = (old.map(P::address), made.origin);
        if own == origin || own == Some(holder.address()) {
            return Ok(Some(holder.clone()));
        }
        if may_borrow && (origin.is_some() || ty.owns(Traits::SKIPS)) {
            return Err(Problem::new(
                "it may borrow, and the device's value shares it differently from this one",
            ));
        }
        let holder = holder.clone();
        if let Some(old) =
            old.filter(|old| !may_borrow && origin.is_none() && self.sharing.claim(*old))
        {
            self.sharing.remember(rows, &holder, own);
            self.sharing.note_replaced(rows, old, &holder);
        }
        Ok(Some(holder))
    }

    /// Runs `visit` on another allocation of the host's, with its own carried parts if it has any. Those
    /// of the value around it must stay out of reach: the same rows may stand for other lifetimes there.
    pub(super) fn enter_allocation<R>(
        &mut self,
        carried: Option<Carried>,
        visit: impl FnOnce(&mut Self) -> R,
    ) -> R {
        let outer = std::mem::replace(&mut self.sharing.carried, carried);
        let result = self.comparing_cells(false, visit);
        self.sharing.carried = outer;
        result
    }

    /// Builds a holder that replaces nothing.
    fn build_new<P: Holder>(&mut self, rows: Rows) -> Flow<P> {
        self.enter_allocation(None, |reader| reader.build_shared(rows, None))
    }

    fn build_shared<P: Holder>(&mut self, rows: Rows, origin: Option<usize>) -> Flow<P> {
        self.sharing.made.insert(key::<P>(rows), Made::default());
        let holder = self.descend(|reader| P::build(rows, reader))?;
        self.sharing.remember(rows, &holder, origin);
        Ok(holder)
    }

    /// A holder of the rows that the link at `at` leads to, built once for all who share them.
    pub(crate) fn read_shared<P: Holder>(&mut self, site: &Site, at: At, rows: Rows) -> Flow<P> {
        if let Some(holder) = self.take_carried(site, at) {
            return Ok(holder);
        }
        self.known(rows, None)?.map_or_else(|| self.build_new(rows), Ok)
    }

    /// Makes `holder` stand for these rows, in place if it can.
    pub(crate) fn update_shared<P: Holder>(&mut self, rows: Rows, holder: &mut P) -> Flow {
        if let Entry::Vacant(entry) = self.sharing.made.entry(key::<P>(rows)) {
            entry.insert(Made::default());
            let update =
                |reader: &mut Self| reader.descend(|reader| holder.update_unique(rows, reader));
            if let Some(updated) = self.enter_allocation(None, update) {
                self.sharing.remember(rows, holder, Some(holder.address()));
                return updated;
            }
            self.sharing.made.remove(&key::<P>(rows));
        }
        let settled = self.settle(rows, holder)?;
        if settled.address() != holder.address() {
            self.may_reshape(rows.row)?;
            *holder = settled;
        }
        Ok(())
    }

    /// Says whether `holder`, which lies in a shared value, can go on standing for these rows.
    pub(crate) fn refresh_shared<P: Holder>(
        &mut self,
        (site, at): (&Site, At),
        rows: Rows,
        holder: &P,
    ) -> Flow<bool> {
        let settled = self.settle(rows, holder)?;
        let is_kept = settled.address() == holder.address();
        if self.may_borrow(rows) {
            self.carry(site, at, || settled);
        }
        Ok(is_kept)
    }

    /// The holder for these rows: `old`, if writing its cells brings it up to date.
    fn settle<P: Holder>(&mut self, rows: Rows, old: &P) -> Flow<P> {
        if let Some(holder) = self.known(rows, Some(old))? {
            return Ok(holder);
        }
        if !self.sharing.claim(old) {
            return self.build_new(rows);
        }
        self.enter_allocation(Some(Carried::default()), |reader| reader.keep_or_rebuild(rows, old))
    }

    fn keep_or_rebuild<P: Holder>(&mut self, rows: Rows, old: &P) -> Flow<P> {
        let (origin, position) = (Some(old.address()), self.sharing.holders.len());
        self.sharing.remember(rows, old, origin);
        if self.descend(|reader| old.refresh_contents(rows, reader))? {
            return Ok(old.clone());
        }
        if self.sharing.made.remove(&key::<P>(rows)).is_some_and(|made| made.given_out) {
            return Err(Problem::new(
                "it is part of a cycle and has changed outside any cell, so it can be neither \
                 written nor replaced; put what kernels change in a `Cell` or `RefCell`",
            ));
        }
        self.sharing.holders[position] = None;
        // Its cells are up to date by now, and what they hold can be carried over like the rest.
        let ty = self.element_type(rows);
        if ty.owns(Traits::MUTABLE) && (ty.owns(Traits::CONVERTED) || self.may_borrow(rows)) {
            self.comparing_cells(true, |reader| old.refresh_contents(rows, reader))?;
        }
        let new = self.build_shared(rows, origin)?;
        self.sharing.note_replaced(rows, old, &new);
        Ok(new)
    }

    /// Keeps a part of the shared value that is being compared, in case that has to be rebuilt.
    pub(crate) fn carry<V>(&mut self, site: &Site, at: At, part: impl FnOnce() -> V) {
        // Parts of no size share their place with others.
        if let Some(carried) = self.sharing.carried.as_mut().filter(|_| site.bytes > 0) {
            // SAFETY: `settle` drops it, while the value that it came from is borrowed.
            carried.insert((at, typeid::of::<V>()), unsafe { Erased::new(part()) });
        }
    }

    /// The part that [`carry`](Self::carry) kept for this place.
    pub(crate) fn take_carried<V>(&mut self, site: &Site, at: At) -> Option<V> {
        let carried = self.sharing.carried.as_mut().filter(|_| site.bytes > 0)?;
        // SAFETY: it came from this place of the value that is being rebuilt, so it has this very type.
        unsafe { carried.remove(&(at, typeid::of::<V>()))?.into_inner() }
    }
}
