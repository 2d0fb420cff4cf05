//! Numbers and lists of them, nested to any depth, in compressed sparse rows.

use std::borrow::Cow;

use fastrand::Rng;
use rayon::prelude::*;
use usm_core::bytemuck::{self, Pod};

use super::{Item, Sink, prefetch};

/// How many lists ahead of the copy the prefetch runs.
const LOOK_AHEAD: usize = 16;

/// A number of four bytes.
pub trait Word: Pod + Default + Send + Sync {}

impl Word for f32 {}
impl Word for i32 {}
impl Word for u32 {}

impl<T: Word> Item for T {
    const COLUMNS: usize = 1;

    fn write(items: &[Self], sink: &mut impl Sink) {
        sink.run(0, bytemuck::cast_slice(items));
    }

    fn read<const PREFETCHES: bool>(items: &mut [Self], first: usize, columns: &[&[u32]]) {
        items.copy_from_slice(bytemuck::cast_slice(&columns[0][first..][..items.len()]));
    }

    fn fill(items: &mut [Self], word: u32) {
        items.fill(bytemuck::cast(word));
    }

    fn visit(&mut self, visitor: &mut impl FnMut(&mut u32)) {
        visitor(bytemuck::cast_mut(self));
    }

    fn columns(items: &[Self]) -> Vec<Cow<'_, [u32]>> {
        vec![Cow::Borrowed(bytemuck::cast_slice(items))]
    }
}

impl<T: Item> Item for Vec<T> {
    const COLUMNS: usize = T::COLUMNS + 1;

    fn write(items: &[Self], sink: &mut impl Sink) {
        write_lists(items, |list| list, sink);
    }

    fn read<const PREFETCHES: bool>(items: &mut [Self], first: usize, columns: &[&[u32]]) {
        for index in 0..items.len() {
            if PREFETCHES {
                prefetch_ahead(items, index, |list| list);
            }
            read_list::<T, PREFETCHES>(&mut items[index], first + index, columns);
        }
    }

    fn fill(items: &mut [Self], word: u32) {
        for index in 0..items.len() {
            prefetch_ahead(items, index, |list| list);
            T::fill(&mut items[index], word);
        }
    }

    fn visit(&mut self, visitor: &mut impl FnMut(&mut u32)) {
        visitor(&mut (self.len() as u32));
        self.iter_mut().for_each(|item| item.visit(visitor));
    }
}

/// Prefetches the list of an owner that comes a little after the one at `index`.
#[inline]
pub fn prefetch_ahead<O, T>(owners: &[O], index: usize, list: impl Fn(&O) -> &[T]) {
    if let Some(later) = owners.get(index + LOOK_AHEAD) {
        prefetch(list(later).as_ptr(), 0);
        prefetch(list(later).as_ptr(), 64);
    }
}

/// Appends one list of each owner: its items to their columns, and its end to the column after.
pub fn write_lists<O, T: Item, S: Sink>(owners: &[O], list: impl Fn(&O) -> &[T], sink: &mut S) {
    let mut end = sink.position(T::COLUMNS - 1) as u32;
    let ends = owners.iter().map(|owner| {
        end += list(owner).len() as u32;
        end
    });
    sink.words(T::COLUMNS, ends);
    for (index, owner) in owners.iter().enumerate() {
        if S::PREFETCHES_LISTS {
            prefetch_ahead(owners, index, &list);
        }
        T::write(list(owner), sink);
    }
}

/// Overwrites `list` with the list at `index`.
#[inline]
pub fn read_list<T: Item, const PREFETCHES: bool>(
    list: &mut Vec<T>,
    index: usize,
    columns: &[&[u32]],
) {
    let ends = columns[T::COLUMNS];
    let start = index.checked_sub(1).map_or(0, |before| ends[before]);
    list.resize_with((ends[index] - start) as usize, T::default);
    T::read::<PREFETCHES>(list, start as usize, columns);
}

/// Random numbers from 0 to 1.
pub fn floats(len: usize, seed: u64) -> Vec<f32> {
    let mut values = vec![0.0; len];
    let pieces = values.par_chunks_mut(1 << 16).enumerate();
    pieces.for_each(|(index, piece)| {
        let mut rng = Rng::with_seed((seed << 20) + index as u64);
        piece.fill_with(|| rng.f32());
    });
    values
}

/// Rows of random numbers, each its own allocation.
pub fn rows(count: usize, len: usize, seed: u64) -> Vec<Vec<f32>> {
    let values = floats(count * len, seed);
    values.chunks(len).map(<[f32]>::to_vec).collect()
}

/// Four levels of lists, with 0 to 8, 0 to 8 and 0 to 32 elements in the inner three.
pub fn nested(count: usize) -> Vec<Vec<Vec<Vec<f32>>>> {
    fn list<T>(rng: &mut Rng, most: usize, item: impl Fn(&mut Rng) -> T) -> Vec<T> {
        (0..rng.usize(0..=most)).map(|_| item(rng)).collect()
    }
    let mut rng = Rng::with_seed(4);
    let block = |rng: &mut Rng| list(rng, 8, |rng| list(rng, 32, Rng::f32));
    (0..count).map(|_| list(&mut rng, 8, block)).collect()
}
