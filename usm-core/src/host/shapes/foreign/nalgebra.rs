//! The types of nalgebra. Those of a fixed size are laid out as arrays, which kernels see as WGSL's vectors and
//! matrices wherever it has them.

use std::cmp::Ordering;
use std::marker::PhantomData;
use std::ops::Deref;

use ::nalgebra::{
    ArrayStorage, DMatrix, DVector, Isometry3, Point, Quaternion, Rotation, SMatrix, SVector,
    Scalar, Translation, Translation3, Unit, UnitQuaternion,
};

use super::components::{Xy, Xyz, Xyzw};
use crate::Sealed;
use crate::host::probe::{List, NoFields, Probe};
use crate::host::shapes::grid::{DenseArray, grid};
use crate::host::shapes::key::{PlainKey, compare_slices};
use crate::host::shapes::records::derive_struct;
use crate::host::shapes::wrapper::{laid_out_as, stored_as};
use crate::host::{Counter, DeviceDeep, PartResult, Reader, Writer};
use crate::schema::{Location, PartLayout, Registry, TypeInfo};

/// What a vector or a matrix of a fixed size may hold.
pub trait Entry: DeviceDeep + Scalar + Copy {}

#[diagnostic::do_not_recommend]
impl<T: DeviceDeep + Scalar + Copy> Entry for T {}

/// The fields that a path can name in a matrix: through `Deref`, those of a vector of two to four.
pub struct Coordinates<T, const R: usize, const C: usize>(PhantomData<T>);

macro_rules! coordinates {
    ($($rows:literal: $fields:ident),*) => {$(
        impl<T> Deref for Coordinates<T, $rows, 1> {
            type Target = $fields<T>;

            fn deref(&self) -> &Self::Target {
                unreachable!("a path's check is never called")
            }
        }
    )*};
}

coordinates!(2: Xy, 3: Xyz, 4: Xyzw);

/// Gives `$pass` the columns as they are stored: one column or one row is a flat array, and so a vector.
macro_rules! as_stored {
    ($columns:expr, $flatten:ident, $as_array:ident, |$stored:ident| $pass:expr) => {
        if let (1, Some($stored)) = (C, $columns.$flatten().$as_array::<R>()) {
            $pass
        } else if let (1, Some($stored)) = (R, $columns.$flatten().$as_array::<C>()) {
            $pass
        } else {
            let $stored = $columns;
            $pass
        }
    };
}

// SAFETY: a matrix is a `repr(C)` wrapper of its columns, which lie as the stored arrays do if those are `PLAIN`.
unsafe impl<T: Entry, const R: usize, const C: usize> DeviceDeep for SMatrix<T, R, C> {
    type Seen = Self;
    type Fields = Coordinates<T, R, C>;
    const PLAIN: bool = <[[T; R]; C]>::PLAIN;
    const COUNTED: bool = T::COUNTED;

    fn deep_describe(registry: &mut Registry) -> TypeInfo {
        match (R, C) {
            (_, 1) => laid_out_as::<[T; R]>(registry),
            (1, _) => laid_out_as::<[T; C]>(registry),
            _ => laid_out_as::<[[T; R]; C]>(registry),
        }
    }

    #[inline]
    fn deep_count(&self, layout: &PartLayout, counter: &mut Counter<'_>) -> PartResult {
        as_stored!(&self.data.0, as_flattened, as_array, |stored| stored
            .deep_count(layout, counter))
    }

    #[inline]
    fn deep_write(&self, layout: &PartLayout, at: usize, writer: &mut Writer<'_>) -> PartResult {
        as_stored!(&self.data.0, as_flattened, as_array, |stored| stored
            .deep_write(layout, at, writer))
    }

    #[inline]
    fn deep_read(layout: &PartLayout, at: Location, reader: &mut Reader<'_>) -> PartResult<Self> {
        let columns = match (R, C) {
            (_, 1) => [<[T; R]>::deep_read(layout, at, reader)?; C],
            (1, _) => <[T; C]>::deep_read(layout, at, reader)?.map(|entry| [entry; R]),
            _ => DeviceDeep::deep_read(layout, at, reader)?,
        };
        Ok(Self::from_array_storage(ArrayStorage(columns)))
    }

    #[inline]
    fn deep_update(
        &mut self,
        layout: &PartLayout,
        at: Location,
        reader: &mut Reader<'_>,
    ) -> PartResult {
        as_stored!(&mut self.data.0, as_flattened_mut, as_mut_array, |stored| stored
            .deep_update(layout, at, reader))
    }

    fn deep_refresh(
        &self,
        layout: &PartLayout,
        at: Location,
        reader: &mut Reader<'_>,
    ) -> PartResult<bool> {
        as_stored!(&self.data.0, as_flattened, as_array, |stored| stored
            .deep_refresh(layout, at, reader))
    }
}

impl<T: Entry + PlainKey, const R: usize, const C: usize> PlainKey for SMatrix<T, R, C> {
    fn deep_compare(&self, other: &Self) -> Ordering {
        compare_slices(self.as_slice(), other.as_slice())
    }
}

impl<T: Entry, const R: usize> List for SVector<T, R> {
    type Element = T;
    const SEALED: Sealed = Sealed;
}

/// A bracket selects a column, or an entry of a single row. Stable Rust cannot say "any size but 1".
macro_rules! indexed_matrices {
    ($($size:literal)*) => {
        indexed_matrices!(@rows [$($size)*] $($size)*);
        $(impl<T: Entry> List for SMatrix<T, 1, $size> {
            type Element = T;
            const SEALED: Sealed = Sealed;
        })*
    };
    (@rows $columns:tt $($rows:literal)*) => {$(indexed_matrices!(@columns $rows $columns);)*};
    (@columns $rows:literal [$($columns:literal)*]) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Entry> List for SMatrix<T, $rows, $columns> {
            type Element = SVector<T, $rows>;
            const SEALED: Sealed = Sealed;
        }
    )*};
}

indexed_matrices!(2 3 4 5 6);

stored_as! {
    [T: Entry, const N: usize] Point<T, N> as SVector<T, N>,
    fields: Coordinates<T, N, 1>,
    same_bytes: true,
    to: |point| point.coords,
    from: |coords| Ok(Point { coords }),
}

impl<T: Entry, const N: usize> List for Point<T, N> {
    type Element = T;
    const SEALED: Sealed = Sealed;
}

stored_as! {
    [T: Entry, const N: usize] Translation<T, N> as SVector<T, N>,
    fields: Coordinates<T, N, 1>,
    same_bytes: true,
    to: |translation| translation.vector,
    from: |vector| Ok(Translation { vector }),
}

stored_as! {
    [T: Entry, const N: usize] Rotation<T, N> as SMatrix<T, N, N>,
    fields: NoFields<Self>,
    same_bytes: true,
    to: Rotation::into_inner,
    from: |matrix| Ok(Rotation::from_matrix_unchecked(matrix)),
}

/// The fields that a path can name in a quaternion.
pub struct Ijkw<T> {
    pub i: Probe<T>,
    pub j: Probe<T>,
    pub k: Probe<T>,
    pub w: Probe<T>,
}

stored_as! {
    [T: Entry] Quaternion<T> as SVector<T, 4>,
    fields: Ijkw<T>,
    same_bytes: true,
    to: |quaternion| quaternion.coords,
    from: |coords| Ok(Quaternion { coords }),
}

// It is not normalised again, so that a round trip keeps its bits.
stored_as! {
    [V: DeviceDeep<Seen = V> + Copy] Unit<V> as V,
    fields: V::Fields,
    same_bytes: true,
    to: Unit::into_inner,
    from: |value| Ok(Unit::new_unchecked(value)),
}

/// The fields that a path can name in an isometry.
pub struct IsometryFields<T> {
    pub rotation: Probe<UnitQuaternion<T>>,
    pub translation: Probe<Translation3<T>>,
}

derive_struct! {
    [T: Entry] Isometry3<T> as "Isometry3"<T> { 0 rotation: UnitQuaternion<T>, 1 translation: Translation3<T> },
    fields: IsometryFields<T>,
}

/// The entries of a matrix of any size lie column after column, which is in order here.
macro_rules! dynamic {
    ($($matrix:ident, axes: $axes:literal, row: $row:ty, |$this:ident| $lengths:expr, $build:expr;)*) => {$(
        impl<T: DeviceDeep + Scalar> DenseArray<$axes> for $matrix<T> {
            type Element = T;
            type Lists = Vec<$row>;
            const NAME: &'static str = stringify!($matrix);

            fn lengths(&self) -> [usize; $axes] {
                let $this = self;
                $lengths
            }

            fn as_ordered(&self) -> Option<&[T]> {
                Some(self.as_slice())
            }

            fn as_ordered_mut(&mut self) -> Option<&mut [T]> {
                Some(self.as_mut_slice())
            }

            fn in_order(&self) -> impl ExactSizeIterator<Item = &T> {
                self.as_slice().iter()
            }

            fn in_order_mut(&mut self) -> impl Iterator<Item = &mut T> {
                self.as_mut_slice().iter_mut()
            }

            fn from_ordered(shape: [usize; $axes], entries: Vec<T>) -> PartResult<Self> {
                Ok($build(shape, entries))
            }
        }

        grid!([T: DeviceDeep + Scalar] $matrix<T>, axes: $axes, row: $row);
    )*};
}

dynamic! {
    DVector, axes: 1, row: T, |vector| [vector.nrows()], |_, entries| DVector::from_vec(entries);
    DMatrix, axes: 2, row: Vec<T>, |matrix| [matrix.ncols(), matrix.nrows()],
        |[columns, rows]: [usize; 2], entries| DMatrix::from_vec(rows, columns, entries);
}
