//! The owned arrays of ndarray, of one to four axes.

use ::ndarray::{Array1, Array2, Array3, Array4};

use crate::host::shapes::grid::{DenseArray, grid};
use crate::host::{DeviceDeep, PartError, PartResult};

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
