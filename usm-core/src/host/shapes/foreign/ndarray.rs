//! The owned arrays of ndarray, of one to four axes.

use ::ndarray::{Array, Array1, Array2, Array3, Array4, Dimension};
use rayon::prelude::*;

use crate::host::shapes::grid::{DenseArray, PlainCopy, grid};
use crate::host::{DeviceDeep, PartError, PartResult};

/// Rows are copied this many at a time, so that in column order each cache line is read once.
const ROWS_PER_TILE: usize = 16;
/// A thread gets at least about this many elements.
const MIN_TASK_ELEMENTS: usize = 1 << 15;

/// Copies the elements into row order, on every core.
fn plain_copies<T: DeviceDeep, D: Dimension>(array: &Array<T, D>) -> Option<Vec<PlainCopy<T>>> {
    let width = array.shape().last().copied().filter(|&width| T::PLAIN && width > 0)?;
    // SAFETY: a `PlainCopy` has its element's layout, and the array is borrowed for as long as the view.
    let view = unsafe { array.raw_view().cast::<PlainCopy<T>>().deref_into_view() };
    let rows: Vec<_> = view.rows().into_iter().collect();
    let mut copies = Vec::<PlainCopy<T>>::with_capacity(array.len());
    let tiles = copies.spare_capacity_mut()[..array.len()].par_chunks_mut(ROWS_PER_TILE * width);
    let tiles = tiles.zip(rows.par_chunks(ROWS_PER_TILE));
    tiles.with_min_len(MIN_TASK_ELEMENTS / ROWS_PER_TILE / width).for_each(|(tile, rows)| {
        for start in (0..width).step_by(ROWS_PER_TILE) {
            for (row, slots) in rows.iter().zip(tile.chunks_mut(width)) {
                for column in start..width.min(start + ROWS_PER_TILE) {
                    // SAFETY: a `PlainCopy` drops nothing.
                    slots[column].write(unsafe { std::ptr::read(&row[column]) });
                }
            }
        }
    });
    // SAFETY: every row has been written.
    unsafe { copies.set_len(array.len()) };
    Some(copies)
}

macro_rules! arrays {
    ($($array:ident, axes: $axes:literal, row: $row:ty;)*) => {$(
        impl<T: DeviceDeep> DenseArray<$axes> for $array<T> {
            type Element = T;
            type Lists = Vec<$row>;
            const NAME: &'static str = stringify!($array);

            fn lengths(&self) -> [usize; $axes] {
                std::array::from_fn(|axis| self.shape()[axis])
            }

            fn as_ordered(&self) -> Option<&[T]> {
                self.as_slice()
            }

            fn as_ordered_mut(&mut self) -> Option<&mut [T]> {
                self.as_slice_mut()
            }

            fn in_order(&self) -> impl ExactSizeIterator<Item = &T> {
                self.iter()
            }

            fn in_order_mut(&mut self) -> impl Iterator<Item = &mut T> {
                self.iter_mut()
            }

            fn plain_copies(&self) -> Option<Vec<PlainCopy<T>>> {
                plain_copies(self)
            }

            fn from_ordered(shape: [usize; $axes], elements: Vec<T>) -> PartResult<Self> {
                Self::from_shape_vec(shape, elements).map_err(|error| PartError::new(error.to_string()))
            }
        }

        grid!([T: DeviceDeep] $array<T>, axes: $axes, row: $row);
    )*};
}

arrays! {
    Array1, axes: 1, row: T;
    Array2, axes: 2, row: Vec<T>;
    Array3, axes: 3, row: Vec<Vec<T>>;
    Array4, axes: 4, row: Vec<Vec<Vec<T>>>;
}
