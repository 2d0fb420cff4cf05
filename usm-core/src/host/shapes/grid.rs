//! Arrays whose lengths are known only at run time, which kernels and paths see as nested lists.
//!
//! The rows are those of nested `Vec`s, so every other layer treats them as it does those. But the elements go up as
//! one list, with no copy if they lie in order, and the headers that divide it are computed:
//!
//! ```text
//! a matrix of 3 x 2     its row       lists: [0, 3]    shape: 3 2
//!                       Vec<f32>      [0, 2] [2, 2] [4, 2]
//!                       f32           a b c d e f
//! ```
//!
//! Nothing may change those lengths, and what moves rows keeps their order. So the elements stay adjacent, and a
//! download reads them as one list too. The shape is stored since an array of no rows has nothing else to tell it by.

use std::mem::MaybeUninit;

use super::inline::Inline;
use crate::host::download::ListRows;
use crate::host::probe::NoFields;
use crate::host::record::describe_struct;
use crate::host::upload::PlacedList;
use crate::host::{Counter, DeviceDeep, PartError, PartResult, Reader, Writer};
use crate::schema::{Field, Location, PartLayout, Registry, TypeFlags, TypeInfo};
use crate::units::RowIndex;

const LISTS: usize = 0;
const SHAPE: usize = 1;
/// An array with no elements takes no memory on the host, but still has a header for each row on the device.
const MAX_EMPTY_ROWS: usize = 1 << 24;

/// An array with this many axes. Its elements are in order if the last index varies fastest.
pub(super) trait DenseArray<const AXES: usize>: Sized {
    type Element: DeviceDeep;
    /// The nested `Vec`s that it is seen as.
    type Lists: DeviceDeep;
    /// Its name in kernels.
    const NAME: &'static str;

    fn lengths(&self) -> [usize; AXES];
    /// `None` unless they lie in order.
    fn as_ordered(&self) -> Option<&[Self::Element]>;
    fn as_ordered_mut(&mut self) -> Option<&mut [Self::Element]>;
    fn in_order(&self) -> impl ExactSizeIterator<Item = &Self::Element>;
    fn in_order_mut(&mut self) -> impl Iterator<Item = &mut Self::Element>;
    /// Copies of its elements in order, if they are `PLAIN` and it can make those faster than by `in_order`.
    fn plain_copies(&self) -> Option<Vec<PlainCopy<Self::Element>>> {
        None
    }
    /// There are as many elements as the shape has.
    fn from_ordered(shape: [usize; AXES], elements: Vec<Self::Element>) -> PartResult<Self>;
}

/// The bytes of a `PLAIN` element.
#[repr(transparent)]
pub(super) struct PlainCopy<T>(MaybeUninit<T>);

// SAFETY: nothing is done with it but to copy its bytes.
unsafe impl<T> Send for PlainCopy<T> {}
// SAFETY: the same.
unsafe impl<T> Sync for PlainCopy<T> {}

/// The elements of an array that do not lie in order.
enum GatheredElements<'a, T> {
    Copied(Vec<PlainCopy<T>>),
    Borrowed(Vec<Inline<'a, T>>),
}

fn as_elements<T>(copies: &[PlainCopy<T>]) -> &[T] {
    // SAFETY: each holds the bytes of an element, and has its layout.
    unsafe { std::slice::from_raw_parts(copies.as_ptr().cast(), copies.len()) }
}

/// The header of one row of an array: `len` rows of `list`, from `offset` on.
struct RowHeader<'a> {
    list: &'a PlacedList,
    offset: u32,
    len: u32,
}

// SAFETY: it has nothing to count, and is only ever written.
unsafe impl DeviceDeep for RowHeader<'_> {
    type Seen = Self;
    type Fields = NoFields<Self>;

    fn deep_describe(_: &mut Registry) -> TypeInfo {
        unreachable!("it takes the layout of the list that it stands for")
    }

    #[inline]
    fn deep_write(&self, _: &PartLayout, at: usize, writer: &mut Writer<'_>) -> PartResult {
        writer.put_header(at, writer.first_row(self.list) + self.offset, self.len as usize);
        Ok(())
    }

    fn deep_read(_: &PartLayout, _: Location, _: &mut Reader<'_>) -> PartResult<Self> {
        Err(PartError::unbuildable("borrowed"))
    }

    fn deep_refresh(&self, _: &PartLayout, _: Location, _: &mut Reader<'_>) -> PartResult<bool> {
        Ok(false)
    }
}

pub(super) fn describe<G: DenseArray<AXES>, const AXES: usize>(
    registry: &mut Registry,
) -> TypeInfo {
    let lists =
        Field { fixed_lengths: AXES as u8, ..Field::new("", G::Lists::deep_type(registry)) };
    let shape = Field::new("", <[u32; AXES]>::deep_type(registry));
    describe_struct(G::NAME, vec![Ok(G::Element::deep_type(registry))], vec![lists, shape])
        .with(TypeFlags::TRANSPARENT | TypeFlags::GRID | TypeFlags::REBUILT | TypeFlags::RESHAPED)
}

pub(super) fn count<G: DenseArray<AXES>, const AXES: usize>(
    grid: &G,
    layout: &PartLayout,
    counter: &mut Counter<'_>,
) -> PartResult {
    let shape = grid.lengths();
    let limit = if shape.contains(&0) { MAX_EMPTY_ROWS } else { u32::MAX as usize };
    let rows = shape
        .iter()
        .take_while(|&&len| len > 0)
        .try_fold(1usize, |rows, &len| rows.checked_mul(len));
    if rows.is_none_or(|rows| rows > limit) || shape.iter().any(|&len| u32::try_from(len).is_err())
    {
        return Err(PartError::new(format!(
            "an array of shape {shape:?} is too large: the limits are {} for its elements and for each axis, and \
             {MAX_EMPTY_ROWS} rows if it is empty",
            u32::MAX
        )));
    }
    count_axes(grid, &layout.parts[LISTS], shape[0], &shape[1..], counter).map(drop)
}

/// Counts all the `rows` along one axis as one list, after the `inner` axes that those lead to.
fn count_axes<G: DenseArray<AXES>, const AXES: usize>(
    grid: &G,
    list: &PartLayout,
    rows: usize,
    inner: &[usize],
    counter: &mut Counter<'_>,
) -> PartResult<PlacedList> {
    let Some((&len, inner)) = inner.split_first() else {
        if let Some(elements) = grid.as_ordered() {
            return counter.placed_list(list, elements);
        }
        let borrow = || GatheredElements::Borrowed(grid.in_order().map(Inline).collect());
        let elements = grid.plain_copies().map_or_else(borrow, GatheredElements::Copied);
        return counter.keep_temporary(elements, |elements, counter| match elements {
            GatheredElements::Copied(copies) => counter.placed_list(list, as_elements(copies)),
            GatheredElements::Borrowed(elements) => counter.placed_list(list, elements),
        });
    };
    let beneath = count_axes(grid, counter.row_layout(list), rows * len, inner, counter)?;
    counter.keep_temporary(beneath, |beneath, counter| {
        let header = |row| RowHeader { list: beneath, offset: (row * len) as u32, len: len as u32 };
        let headers: Vec<_> = (0..rows).map(header).collect();
        counter.keep_temporary(headers, |headers, counter| counter.placed_list(list, headers))
    })
}

pub(super) fn write<G: DenseArray<AXES>, const AXES: usize>(
    grid: &G,
    layout: &PartLayout,
    at: usize,
    writer: &mut Writer<'_>,
) -> PartResult {
    let (lengths, shape) = (grid.lengths(), &layout.parts[SHAPE]);
    let first = write_axes(grid, &layout.parts[LISTS], AXES, writer)?;
    writer.put_header(at, first, lengths[0]);
    lengths.map(|len| len as u32).deep_write(shape, at + shape.offset.index(), writer)
}

/// Writes what [`count_axes`] counted, for the last `axes`, and gives the first row.
fn write_axes<G: DenseArray<AXES>, const AXES: usize>(
    grid: &G,
    list: &PartLayout,
    axes: usize,
    writer: &mut Writer<'_>,
) -> PartResult<RowIndex> {
    if axes > 1 {
        write_axes(grid, writer.row_layout(list), axes - 1, writer)?;
        writer.next_temporary(|_: &PlacedList, _| Ok(()))?;
        return writer
            .next_temporary(|headers: &Vec<RowHeader<'_>>, writer| writer.rows(list, headers));
    }
    match grid.as_ordered() {
        Some(elements) => writer.rows(list, elements),
        None => writer.next_temporary(|elements: &GatheredElements<'_, G::Element>, writer| {
            match elements {
                GatheredElements::Copied(copies) => writer.rows(list, as_elements(copies)),
                GatheredElements::Borrowed(elements) => writer.rows(list, elements),
            }
        }),
    }
}

/// The shape of the array at `at`, and all its elements.
fn locate<const AXES: usize>(
    layout: &PartLayout,
    at: Location,
    reader: &mut Reader<'_>,
) -> PartResult<([usize; AXES], ListRows)> {
    let shape = &layout.parts[SHAPE];
    let shape = <[u32; AXES]>::deep_read(shape, at.part(shape), reader)?.map(|len| len as usize);
    let mut rows = reader.list(&layout.parts[LISTS], at)?;
    let mut fits = rows.len == shape[0];
    for &len in &shape[1..] {
        let mut inner = reader.single_row(rows.layout.segment, RowIndex::ZERO);
        if rows.len > 0 && len > 0 {
            inner = reader.list(rows.layout, rows.location(0))?;
            let last = reader.list(rows.layout, rows.location(rows.len - 1))?;
            let distance = u64::from(last.first.0.wrapping_sub(inner.first.0));
            fits &= inner.len == len && distance == (rows.len as u64 - 1) * len as u64;
        }
        inner.len = if fits { rows.len * len } else { 0 };
        rows = inner;
    }
    if !fits {
        return Err(PartError::new(
            "its rows do not fit its shape, so the device's copy is damaged",
        ));
    }
    Ok((shape, rows))
}

pub(super) fn read<G: DenseArray<AXES>, const AXES: usize>(
    layout: &PartLayout,
    at: Location,
    reader: &mut Reader<'_>,
) -> PartResult<G> {
    let (shape, rows) = locate(layout, at, reader)?;
    G::from_ordered(shape, reader.read_vec(rows)?)
}

/// An array that keeps its shape keeps its order in memory too.
pub(super) fn update<G: DenseArray<AXES>, const AXES: usize>(
    grid: &mut G,
    layout: &PartLayout,
    at: Location,
    reader: &mut Reader<'_>,
) -> PartResult {
    let (shape, rows) = locate(layout, at, reader)?;
    if shape != grid.lengths() {
        reader.check_can_reshape(layout)?;
        return read(layout, at, reader).map(|new| *grid = new);
    }
    match grid.as_ordered_mut() {
        Some(elements) => reader.update_slice(rows, elements),
        None => reader.update_all(rows, grid.in_order_mut()),
    }
}

pub(super) fn refresh<G: DenseArray<AXES>, const AXES: usize>(
    grid: &G,
    layout: &PartLayout,
    at: Location,
    reader: &mut Reader<'_>,
) -> PartResult<bool> {
    let (shape, rows) = locate(layout, at, reader)?;
    Ok(shape == grid.lengths() && reader.refresh_all(rows, grid.in_order())?)
}

/// Implements `DeviceDeep` and `List` for a [`DenseArray`] with this many axes, whose rows have the type given.
macro_rules! grid {
    ([$($generics:tt)*] $ty:ty, axes: $axes:literal, row: $row:ty) => {
        const _: () = {
            use $crate::host::probe::{List, NoFields};
            use $crate::host::shapes::grid;
            use $crate::host::{Counter, DeviceDeep, PartResult, Reader, Writer};
            use $crate::schema::{Location, PartLayout, Registry, TypeInfo};

            // SAFETY: see the documentation of `shapes`.
            unsafe impl<$($generics)*> DeviceDeep for $ty {
                type Seen = Self;
                type Fields = NoFields<Self>;
                const COUNTED: bool = true;

                fn deep_describe(registry: &mut Registry) -> TypeInfo {
                    grid::describe::<Self, $axes>(registry)
                }

                fn deep_count(&self, layout: &PartLayout, counter: &mut Counter<'_>) -> PartResult {
                    grid::count(self, layout, counter)
                }

                fn deep_write(&self, layout: &PartLayout, at: usize, writer: &mut Writer<'_>) -> PartResult {
                    grid::write(self, layout, at, writer)
                }

                fn deep_read(layout: &PartLayout, at: Location, reader: &mut Reader<'_>) -> PartResult<Self> {
                    grid::read(layout, at, reader)
                }

                fn deep_update(&mut self, layout: &PartLayout, at: Location, reader: &mut Reader<'_>) -> PartResult {
                    grid::update(self, layout, at, reader)
                }

                fn deep_refresh(&self, layout: &PartLayout, at: Location, reader: &mut Reader<'_>) -> PartResult<bool> {
                    grid::refresh(self, layout, at, reader)
                }
            }

            impl<$($generics)*> List for $ty {
                type Element = $row;
                const SEALED: $crate::Sealed = $crate::Sealed;
            }
        };
    };
}
pub(super) use grid;
