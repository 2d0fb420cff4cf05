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
//!
//! An element of one or two words needs no index: it travels as the pair itself.

use bytemuck::{Pod, Zeroable};
use usm_derive::DeviceDeep;

use super::movers;
use super::own_kernel::{BoundWords, OwnKernel};
use super::radix::{self, PairWindow, Pairs, allocate};
use crate::Result;
use crate::host::DeviceDeep;
use crate::runtime::{Storage, Work};
use crate::schema::Scalar;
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

#[derive(DeviceDeep, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct KeyWord {
    /// As `flips` takes it.
    key: [u32; 4],
    numbering: u32,
}

#[derive(DeviceDeep, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct SmallElements {
    key: [u32; 4],
    /// The addresses of the key and of the other word of the window's first element, and the distance to the next.
    starts: [u32; 2],
    distance: u32,
}

fn key_word(word: u32, scalar: Scalar) -> [u32; 4] {
    let is_signed = scalar.is_signed() || scalar.is_float();
    [word, scalar.bytes().div_ceil(4), is_signed.into(), scalar.is_float().into()]
}

/// The indices of a list's elements, in the order that they are to have.
pub(in crate::store) struct ElementOrder<'a> {
    raw_box: &'a RawBox,
    pairs: Pairs<'a>,
}

impl<'a> ElementOrder<'a> {
    /// Sorts the `elements` in one go, if each can be a pair. Says whether it did.
    pub fn try_sort_as_pairs(
        work: &mut Work,
        raw_box: &'a RawBox,
        [elements, keys]: [&SelectedWords; 2],
        scalar: Scalar,
    ) -> Result<bool> {
        let Some((rows, keys)) = elements.as_lattice().zip(keys.as_lattice()) else {
            return Ok(false);
        };
        let words = [rows.start, rows.start + (elements.width() - 1) * rows.pitch];
        // A key may also lie behind a pointer.
        if elements.width() > 2 || scalar.bytes() != 4 || !words.contains(&keys.start) {
            return Ok(false);
        }
        let other = words[usize::from(keys.start == words[0])];
        let args = |window: &PairWindow| SmallElements {
            key: key_word(0, scalar),
            starts: [keys.start, other].map(|start| start.0 + window.first * rows.distance),
            distance: rows.distance,
        };
        let mut order =
            Self { raw_box, pairs: Pairs::new(&raw_box.context, elements.selection.count)? };
        let data = (&raw_box.storage, raw_box.tables.words);
        order.sort_by(work, ("load_elements", 4), args, data)?;
        for window in order.pairs.windows() {
            order.run(
                work,
                ("store_elements", 4),
                &args(&window),
                &[window.words(), data],
                window.len,
            )?;
        }
        Ok(true)
    }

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
        for word in 0..scalar.bytes().div_ceil(4) {
            let args = |window: &PairWindow| KeyWord {
                key: key_word(word, scalar),
                numbering: window.numbering,
            };
            order.sort_by(
                work,
                ("load_keys", scalar.bytes().min(4)),
                args,
                (&packed, keys.packed_len() as u32),
            )?;
        }
        Ok(order)
    }

    /// Takes each element back to its own row.
    pub fn within_rows(&mut self, work: &mut Work, ends: &RowEnds) -> Result<()> {
        let Some(bits) = (ends.rows - 1).checked_ilog2() else { return Ok(()) };
        self.sort_by(work, ("load_rows", bits / 8 + 1), |_| ends.rows, (&ends.storage, ends.rows))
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
                let args = Permutation { count: window.len, width, skip, offset: offset.0 };
                let storages = [
                    window.words(),
                    (&packed, elements.packed_len() as u32),
                    (&result, result.words),
                ];
                self.run(work, ("permute", bytes.min(4)), &args, &storages, piece.len())?;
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
    fn sort_by<A: DeviceDeep + Pod>(
        &mut self,
        work: &mut Work,
        (name, bytes): (&'static str, u32),
        args: impl Fn(&PairWindow) -> A,
        source: BoundWords<'_>,
    ) -> Result<()> {
        for window in self.pairs.windows() {
            self.run(work, (name, bytes), &args(&window), &[window.words(), source], window.len)?;
        }
        self.pairs.sort(work, bytes)
    }

    /// Runs a kernel of `order.wgsl`, with `bytes` as its constant `BYTES`.
    fn run(
        &self,
        work: &mut Work,
        (name, bytes): (&'static str, u32),
        args: &(impl DeviceDeep + Pod),
        storages: &[BoundWords<'_>],
        threads: u32,
    ) -> Result<()> {
        let source = &|| {
            [include_str!("order.wgsl"), include_str!("row_ends.wgsl"), radix::FUNCTIONS].concat()
        };
        let kernel = OwnKernel { name, constants: &[("BYTES", bytes)], source };
        kernel.run_trusted(self.pairs.context, work, args, storages, threads)
    }
}
