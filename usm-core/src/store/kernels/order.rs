//! Finding the order of some elements of a box by their keys, and moving them into it.
//!
//! The elements stay where they are while their indices are sorted, as [pairs](super::radix) with one word
//! of the key at a time. Each sort is stable, so the word that is taken last decides first. To sort each
//! row by itself, that last word is the element's row:
//!
//! ```text
//! keys          5 2 | 4 1 3
//! by key        indices 3 1 4 2 0
//! then by row   indices 1 0 | 3 4 2
//! ```

use bytemuck::{Pod, Zeroable};
use usm_derive::DeviceDeep;

use super::movers;
use super::own_kernel::OwnKernel;
use super::radix::{Pairs, allocate};
use crate::Result;
use crate::host::describe;
use crate::runtime::{Storage, Work};
use crate::schema::{Scalar, Ty};
use crate::store::call::Call;
use crate::store::path_cache::RowEnds;
use crate::store::raw_box::RawBox;
use crate::store::selection::SelectedWords;
use crate::units::{WordAddress, WordRange};

#[derive(DeviceDeep, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Permutation {
    /// The pairs of the window.
    count: u32,
    /// The words of an element, or 1 if it is narrow.
    width: u32,
    /// Where thread 0 starts: among the packed words of the window's elements, and in the result's window.
    skip: u32,
    offset: u32,
}

/// The indices of a list's elements, in the order that they are to have.
pub(in crate::store) struct ElementOrder<'a> {
    raw_box: &'a RawBox,
    pairs: Pairs<'a>,
}

impl<'a> ElementOrder<'a> {
    /// The order of these keys, which are `scalar`s. There must be some.
    pub fn of_keys(
        work: &mut Work,
        raw_box: &'a RawBox,
        keys: &SelectedWords,
        scalar: Scalar,
    ) -> Result<Self> {
        let mut order =
            Self { raw_box, pairs: Pairs::new(&raw_box.context, keys.selection.count)? };
        let packed = order.gather(work, keys)?;
        order.pairs.number(work)?;
        let (words, bytes) = (scalar.bytes().div_ceil(4), scalar.bytes().min(4));
        let is_signed = scalar.is_signed() || scalar.is_float();
        for word in 0..words {
            let key = [word, words, is_signed.into(), scalar.is_float().into()];
            order.sort_by(work, ("load_keys", bytes), (describe::<[u32; 4]>(), &key), &packed)?;
        }
        Ok(order)
    }

    /// Takes each element back to its own row.
    pub fn within_rows(&mut self, work: &mut Work, ends: &RowEnds) -> Result<()> {
        let Some(bits) = (ends.rows - 1).checked_ilog2() else { return Ok(()) };
        let rows = (describe::<u32>(), &[ends.rows][..]);
        self.sort_by(work, ("load_rows", bits / 8 + 1), rows, &ends.storage)
    }

    /// Moves the elements into this order.
    pub fn apply(&self, work: &mut Work, elements: &SelectedWords) -> Result<()> {
        let packed = self.gather(work, elements)?;
        let sorted = allocate(self.pairs.context, elements.packed_len())?;
        let (bytes, width) = (elements.bytes(), elements.width());
        let address = |n: u32| WordAddress((u64::from(n) * u64::from(bytes)).div_ceil(4) as u32);
        for window in self.pairs.windows() {
            let words =
                WordRange { start: address(window.first), end: address(window.first + window.len) };
            for piece in sorted.pieces(words) {
                let (result, offset) = sorted.window(piece.start);
                let skip = piece.start - words.start;
                let args = [Permutation { count: window.len, width, skip, offset: offset.0 }];
                let args = (describe::<Permutation>(), bytemuck::cast_slice(&args));
                let storages = [&window.storage, &packed, &result];
                self.run(work, ("permute", bytes.min(4)), args, &storages, piece.len())?;
            }
        }
        let elements = std::slice::from_ref(elements);
        movers::scatter(work, self.raw_box, elements, &sorted, WordAddress::ZERO)
    }

    fn gather(&self, work: &mut Work, selected: &SelectedWords) -> Result<Storage> {
        let packed = allocate(self.pairs.context, selected.packed_len())?;
        movers::gather(work, self.raw_box, std::slice::from_ref(selected), &packed)?;
        Ok(packed)
    }

    /// Has a kernel give each pair a key of this many `bytes`, which it works out from `source`, and sorts by that.
    fn sort_by(
        &mut self,
        work: &mut Work,
        (name, bytes): (&'static str, u32),
        args: (Ty, &[u32]),
        source: &Storage,
    ) -> Result<()> {
        for window in self.pairs.windows() {
            self.run(work, (name, bytes), args, &[&window.storage, source], window.len)?;
        }
        self.pairs.sort(work, bytes)
    }

    /// Runs a kernel of `order.wgsl`, with `bytes` as its constant `BYTES`.
    fn run(
        &self,
        work: &mut Work,
        (name, bytes): (&'static str, u32),
        (ty, args): (Ty, &[u32]),
        storages: &[&Storage],
        threads: u32,
    ) -> Result<()> {
        let mut call = Call::default();
        call.add_inline(ty, args);
        storages.iter().for_each(|storage| call.add_words(storage, storage.words));
        let source = &|| concat!(include_str!("order.wgsl"), include_str!("row_ends.wgsl")).into();
        let kernel = OwnKernel { name, constants: &[("BYTES", bytes)], source };
        kernel.run(self.pairs.context, work, &call, threads)
    }
}
