//! Arrow's columns to rows. Each function takes some picks of an array, and fills a slot for each.
//!
//! It follows the whole type even where nothing is picked, so a file of another type fails with no rows too.

use std::mem::take;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, StructArray, UInt8Array, UnionArray};
use arrow_schema::DataType;
use rustc_hash::FxHashMap;

use super::arrays::{self, Picks};
use super::form::{Form, FormKind, MapForm, NamedForms, RowsForm};
use super::mapping::Mapping;
use super::misfit::{Fitted, Misfit};
use super::numbers::{NumberColumn, check_scalar};
use super::parts::TablePart;
use super::rows::{DecodedRows, RowBudget, copy_strided, put_word};
use crate::Result;
use crate::schema::{RowRange, Scalar, SegmentId, TableId, TypeFlags};
use crate::units::RowIndex;

impl Mapping {
    /// Makes `rows` the elements of a streamed list, or else the root, with all that those lead to.
    pub fn decode(
        &self,
        part: &TablePart,
        budget: &RowBudget<'_>,
        rows: &mut DecodedRows,
    ) -> Result<()> {
        rows.reset(self.plan);
        let (mut decoder, picks) = (ColumnDecoder { rows, budget }, Picks::of(part.rows.clone()));
        let (table, segment, form) = match &self.root.kind {
            FormKind::List(RowsForm { table, segment, row }) => (*table, *segment, &**row),
            _ => (TableId::ROOT, SegmentId::ROOT, &self.root),
        };
        let decoded = decoder.append((table, segment), form.bytes, picks.len, |decoder, slots| {
            decoder.fill(form, &part.array, &picks, slots)
        });
        decoded
            .map(drop)
            .map_err(|misfit| misfit.finish(self, part.first_row + part.rows.start as u64))
    }
}

/// Evenly spaced parts of rows, which start as zeros.
pub(super) struct Slots<'a> {
    bytes: &'a mut [u8],
    stride: usize,
}

impl Slots<'_> {
    /// The bytes from slot `n` on.
    #[inline]
    pub fn at(&mut self, n: usize) -> &mut [u8] {
        &mut self.bytes[n * self.stride..]
    }

    fn part(&mut self, form: &Form) -> Slots<'_> {
        Slots { bytes: self.bytes.get_mut(form.offset..).unwrap_or_default(), stride: self.stride }
    }
}

/// The elements of some lists, end to end.
struct ListedElements {
    array: ArrayRef,
    picks: Picks,
    lens: Vec<usize>,
}

/// The values that have one variant.
#[derive(Default)]
struct VariantPicks {
    picks: Picks,
    slots: Vec<usize>,
}

impl VariantPicks {
    fn push(&mut self, index: usize, slot: usize) {
        self.picks.push_one(index);
        self.slots.push(slot);
    }
}

struct ColumnDecoder<'a> {
    rows: &'a mut DecodedRows,
    budget: &'a RowBudget<'a>,
}

fn wrong_type(form: &Form, array: &dyn Array) -> Box<Misfit> {
    Misfit::of_column(format!("`{}` cannot be loaded from Arrow's {}", form.ty, array.data_type()))
}

/// The child of a struct with this name.
fn child<'a>(array: &'a StructArray, name: &str) -> Fitted<Option<&'a ArrayRef>> {
    let mut found =
        array.fields().iter().zip(array.columns()).filter(|(field, _)| field.name() == name);
    match (found.next(), found.next()) {
        (_, Some(_)) => Err(Misfit::of_column("the file has two columns of that name")),
        (first, None) => Ok(first.map(|(_, column)| column)),
    }
}

impl ColumnDecoder<'_> {
    /// Adds `len` rows to a table, has them filled, and gives the first. No type leads to its own table.
    fn append(
        &mut self,
        (table, segment): (TableId, SegmentId),
        stride: usize,
        len: usize,
        fill: impl FnOnce(&mut Self, Slots<'_>) -> Fitted,
    ) -> Fitted<usize> {
        self.budget.take(len, stride)?;
        let (mut words, first) =
            (take(&mut self.rows.tables[table]), self.rows.counts[table] as usize);
        let end = (first + len).saturating_mul(stride).div_ceil(4);
        if words.try_reserve(end - words.len()).is_err() {
            return Err(Misfit::of_column(
                "the host has too little memory for one batch of the file",
            ));
        }
        words.resize(end, 0);
        fill(
            self,
            Slots { bytes: &mut bytemuck::cast_slice_mut(&mut words)[first * stride..], stride },
        )?;
        self.rows.tables[table] = words;
        self.rows.counts[table] += len as u64;
        self.rows
            .blocks
            .push((segment, RowRange { table, first: RowIndex(first as u32), len: len as u32 }));
        Ok(first)
    }

    fn append_picks(&mut self, rows: &RowsForm, array: &ArrayRef, picks: &Picks) -> Fitted<usize> {
        self.append((rows.table, rows.segment), rows.row.bytes, picks.len, |this, slots| {
            this.fill(&rows.row, array, picks, slots)
        })
    }

    /// The picks as parts that lie side by side.
    fn packed(&mut self, form: &Form, array: &ArrayRef, picks: &Picks) -> Fitted<Vec<u8>> {
        let mut bytes = vec![0; picks.len * form.bytes];
        self.fill(form, array, picks, Slots { bytes: &mut bytes, stride: form.bytes })?;
        Ok(bytes)
    }

    fn fill(
        &mut self,
        form: &Form,
        array: &ArrayRef,
        picks: &Picks,
        mut slots: Slots<'_>,
    ) -> Fitted {
        let has_field =
            |name| array.as_struct_opt().is_some_and(|it| it.column_by_name(name).is_some());
        match &form.kind {
            FormKind::Pointer(rows) => {
                let first = self.append_picks(rows, array, picks)?;
                (0..picks.len).for_each(|n| put_word(slots.at(n), 0, first + n));
                return Ok(());
            }
            FormKind::Option(value) => return self.fill_option(value, array, picks, slots),
            _ if form.is_unit() && *array.data_type() == DataType::Null => return Ok(()),
            _ => {}
        }
        if let Some((_, field)) = form.only_field().filter(|(name, _)| !has_field(name)) {
            return self.fill(field, array, picks, slots.part(field));
        }
        if let Some(is_null) = arrays::nulls(array, false)
            && let Some(n) = picks.iter().position(is_null)
        {
            return Err(Misfit::at(
                n,
                format!("it is null, and `{}` is not in an `Option`", form.ty),
            ));
        }
        if *array.data_type() == DataType::Null {
            return Ok(());
        }
        if let Some((values, key)) = arrays::dictionary(array) {
            let mut keys = Picks::default();
            picks.iter().for_each(|index| keys.push_one(key(index)));
            return self.fill(form, values, &keys, slots);
        }
        match &form.kind {
            FormKind::Scalar(scalar) => fill_scalars(form, *scalar, array, picks, slots),
            FormKind::Text(rows) | FormKind::List(rows) => {
                let elements = self.elements(form, &rows.row, array, picks)?;
                self.fill_lists(rows, &elements, slots)
            }
            FormKind::Array(element, len) => {
                self.fill_arrays(form, (element, *len), array, picks, slots)
            }
            FormKind::Struct(fields) => self.fill_structs(form, fields, array, picks, slots),
            FormKind::Enum(variants) => match array.as_union_opt() {
                Some(union) => self.fill_from_union(form, variants, union, picks, slots),
                None => fill_from_names(form, variants, array, picks, slots),
            },
            FormKind::Map(map) => self.fill_maps(form, map, array, picks, slots),
            FormKind::Grid(lists, axes) => {
                self.fill(lists, array, picks, slots.part(lists))?;
                (0..picks.len).try_for_each(|n| {
                    self.rows.measure_grid(lists, *axes, slots.at(n)).map_err(|it| it.moved(|_| n))
                })
            }
            FormKind::Pointer(_) | FormKind::Option(_) => unreachable!("they have returned"),
        }
    }

    fn fill_option(
        &mut self,
        value: &Form,
        array: &ArrayRef,
        picks: &Picks,
        slots: Slots<'_>,
    ) -> Fitted {
        let (mut some, is_null) = (VariantPicks::default(), arrays::nulls(array, true));
        for (n, index) in picks.iter().enumerate() {
            if !is_null.as_ref().is_some_and(|is_null| is_null(index)) {
                some.push(index, n);
            }
        }
        self.fill_variant((1, value), array, &some, slots)
    }

    fn fill_variant(
        &mut self,
        (tag, form): (usize, &Form),
        array: &ArrayRef,
        chosen: &VariantPicks,
        mut slots: Slots<'_>,
    ) -> Fitted {
        let packed =
            self.packed(form, array, &chosen.picks).map_err(|it| it.moved(|n| chosen.slots[n]))?;
        for (n, &slot) in chosen.slots.iter().enumerate() {
            put_word(slots.at(slot), 0, tag);
            slots.at(slot)[form.offset..][..form.bytes]
                .copy_from_slice(&packed[n * form.bytes..][..form.bytes]);
        }
        Ok(())
    }

    fn fill_from_union(
        &mut self,
        form: &Form,
        variants: &NamedForms,
        union: &UnionArray,
        picks: &Picks,
        slots: Slots<'_>,
    ) -> Fitted {
        let mut by_id: Vec<_> = (0..=i8::MAX).map(|_| VariantPicks::default()).collect();
        for (n, index) in picks.iter().enumerate() {
            by_id[union.type_id(index) as usize].push(union.value_offset(index), n);
        }
        for (id, field) in union.fields().iter() {
            let (chosen, slots) = (&by_id[id as usize], Slots { bytes: slots.bytes, ..slots });
            if let Some(tag) = variants.iter().position(|(name, _)| name == field.name()) {
                let (name, variant) = &variants[tag];
                self.fill_variant((tag, variant), union.child(id), chosen, slots)
                    .map_err(|it| it.in_field(name))?;
            } else if let Some(&n) = chosen.slots.first() {
                return Err(Misfit::at(
                    n,
                    format!("`{}` has no variant {:?}", form.ty, field.name()),
                ));
            }
        }
        Ok(())
    }

    fn fill_structs(
        &mut self,
        form: &Form,
        fields: &NamedForms,
        array: &ArrayRef,
        picks: &Picks,
        mut slots: Slots<'_>,
    ) -> Fitted {
        let structs = array.as_struct_opt().ok_or_else(|| wrong_type(form, array))?;
        for (name, field) in fields {
            let filled = child(structs, name).and_then(|column| match column {
                Some(column) => self.fill(field, column, picks, slots.part(field)),
                None if field.is_option() => {
                    let nulls = arrow_array::new_null_array(&DataType::Null, array.len());
                    self.fill(field, &nulls, picks, slots.part(field))
                }
                None => Err(Misfit::of_column(
                    "the file has no such column, and the field is not an `Option`",
                )),
            });
            filled.map_err(|misfit| misfit.in_field(name))?;
        }
        if form.ty.is(TypeFlags::GRAPH) {
            (0..picks.len).try_for_each(|n| {
                self.rows.check_graph(form, slots.at(n)).map_err(|it| it.moved(|_| n))
            })?;
        }
        Ok(())
    }

    /// The elements of the picked lists, strings or binaries.
    fn elements(
        &self,
        form: &Form,
        element: &Form,
        array: &ArrayRef,
        picks: &Picks,
    ) -> Fitted<ListedElements> {
        let bytes = match (&form.kind, &element.kind) {
            (FormKind::Text(_), _) => {
                Some(arrays::strings(array).ok_or_else(|| wrong_type(form, array))?)
            }
            (_, FormKind::Scalar(Scalar::U8)) => arrays::binaries(array),
            _ => None,
        };
        if let Some(bytes) = bytes {
            let lens: Vec<_> = picks.iter().map(|index| bytes(index).len()).collect();
            let len = lens.iter().copied().fold(0, usize::saturating_add);
            self.budget.check(len, 1)?;
            let mut all = Vec::with_capacity(len);
            picks.iter().for_each(|index| all.extend_from_slice(bytes(index)));
            let array: ArrayRef = Arc::new(UInt8Array::from(all));
            return Ok(ListedElements { array, picks: Picks::of(0..len), lens });
        }
        let (array, list) = arrays::lists(array).ok_or_else(|| wrong_type(form, array))?;
        let mut elements =
            ListedElements { array, picks: Picks::default(), lens: Vec::with_capacity(picks.len) };
        for list in picks.iter().map(list) {
            elements.lens.push(list.len());
            elements.picks.push(list);
        }
        Ok(elements)
    }

    fn fill_lists(
        &mut self,
        rows: &RowsForm,
        elements: &ListedElements,
        slots: Slots<'_>,
    ) -> Fitted {
        let first = self.append_picks(rows, &elements.array, &elements.picks);
        put_headers(
            first.map_err(|it| it.in_lists(elements.lens.iter().copied()))?,
            &elements.lens,
            slots,
        );
        Ok(())
    }

    fn fill_arrays(
        &mut self,
        form: &Form,
        (element, len): (&Form, usize),
        array: &ArrayRef,
        picks: &Picks,
        slots: Slots<'_>,
    ) -> Fitted {
        let ListedElements { array, picks: listed, lens } =
            self.elements(form, element, array, picks)?;
        if let Some(n) = lens.iter().position(|&found| found != len) {
            return Err(Misfit::at(
                n,
                format!("it has {} elements, and `{}` has {len}", lens[n], form.ty),
            ));
        }
        let packed = self.packed(element, &array, &listed).map_err(|it| it.in_lists(lens))?;
        let width = len * element.bytes;
        copy_strided((&packed, width), (slots.bytes, slots.stride), width, picks.len);
        Ok(())
    }

    fn fill_maps(
        &mut self,
        form: &Form,
        map: &MapForm,
        array: &ArrayRef,
        picks: &Picks,
        mut slots: Slots<'_>,
    ) -> Fitted {
        let mut elements = self.elements(form, &map.keys.elements().row, array, picks)?;
        if let Some(values) = &map.values {
            let entries = elements.array.as_struct_opt().filter(|it| it.null_count() == 0).cloned();
            let is_map = matches!(array.data_type(), DataType::Map(..));
            let columns = entries.and_then(|entries| {
                let column = |n, name| {
                    if is_map { entries.columns().get(n) } else { entries.column_by_name(name) }
                };
                Some([column(0, "key")?.clone(), column(1, "value")?.clone()])
            });
            let columns = columns.ok_or_else(|| wrong_type(form, array))?;
            for (list, column) in [&map.keys, values].into_iter().zip(columns) {
                elements.array = column;
                self.fill_lists(list.elements(), &elements, slots.part(list))?;
            }
        } else {
            self.fill_lists(map.keys.elements(), &elements, slots.part(&map.keys))?;
        }
        if let Some(positions) = &map.positions {
            let rows = positions.elements();
            let first =
                self.append((rows.table, rows.segment), 4, elements.picks.len, |_, mut slots| {
                    let positions = elements.lens.iter().flat_map(|&len| 0..len);
                    positions
                        .enumerate()
                        .for_each(|(n, position)| put_word(slots.at(n), 0, position));
                    Ok(())
                })?;
            put_headers(first, &elements.lens, slots.part(positions));
        }
        (0..picks.len)
            .try_for_each(|n| self.rows.sort_map(map, slots.at(n)).map_err(|it| it.moved(|_| n)))
    }
}

fn put_headers(mut first: usize, lens: &[usize], mut slots: Slots<'_>) {
    for (n, &len) in lens.iter().enumerate() {
        put_word(slots.at(n), 0, first);
        put_word(slots.at(n), 1, len);
        first += len;
    }
}

fn fill_scalars(
    form: &Form,
    scalar: Scalar,
    array: &ArrayRef,
    picks: &Picks,
    mut slots: Slots<'_>,
) -> Fitted {
    let column = NumberColumn::of(array).ok_or_else(|| wrong_type(form, array))?;
    let (width, stride) = (scalar.bytes() as usize, slots.stride);
    if *array.data_type() == form.data_type && column.width == width {
        let mut n = 0;
        for run in &picks.runs {
            copy_strided(
                (column.bytes_from(run.start), width),
                (slots.at(n), stride),
                width,
                run.len(),
            );
            n += run.len();
        }
    } else {
        for (n, number) in picks.iter().map(|index| column.get(index)).enumerate() {
            let inexact =
                || Misfit::at(n, format!("`{}` cannot hold {number} exactly", scalar.name()));
            let bits = number.bits_as(scalar).ok_or_else(inexact)?;
            slots.at(n)[..width].copy_from_slice(&bits.to_le_bytes()[..width]);
        }
    }
    if form.ty.is(TypeFlags::CHECKED) {
        (0..picks.len).try_for_each(|n| {
            check_scalar(form.ty, &slots.at(n)[..width]).map_err(|it| Misfit::at(n, it))
        })?;
    }
    Ok(())
}

/// Fills enums from the names of variants that have no payload.
fn fill_from_names(
    form: &Form,
    variants: &NamedForms,
    array: &ArrayRef,
    picks: &Picks,
    mut slots: Slots<'_>,
) -> Fitted {
    let names = arrays::strings(array).ok_or_else(|| wrong_type(form, array))?;
    let units = variants.iter().enumerate().filter(|(_, (_, variant))| variant.is_unit());
    let tags: FxHashMap<_, _> = units.map(|(tag, (name, _))| (name.as_bytes(), tag)).collect();
    for (n, name) in picks.iter().map(names).enumerate() {
        let Some(&tag) = tags.get(name) else {
            let name = String::from_utf8_lossy(&name[..name.len().min(80)]);
            return Err(Misfit::at(
                n,
                format!("`{}` has no variant {name:?} without a payload", form.ty),
            ));
        };
        put_word(slots.at(n), 0, tag);
    }
    Ok(())
}
