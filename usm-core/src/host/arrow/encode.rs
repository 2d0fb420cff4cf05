//! Rows to Arrow's columns. Each function takes some evenly spaced parts of rows, and gives one array.
//!
//! It follows links, so it meets only what is live, and meets a shared row once for each holder.

use std::ops::Range;

use arrow_array::{Array, StringArray};
use arrow_buffer::{BooleanBuffer, Buffer, MutableBuffer, NullBuffer};
use arrow_data::{ArrayData, ArrayDataBuilder};
use arrow_schema::DataType;

use super::arrays::Picks;
use super::form::{Form, FormKind, MapForm, NamedForms, RowsForm};
use super::misfit::{Fitted, Misfit};
use super::numbers::check_scalar;
use super::rows::{copy_strided, header, word};
use crate::error::Limit;
use crate::host::download::{RowSource, WordReader, invalid_text};
use crate::schema::{Region, Scalar, Tables, TypeFlags};
use crate::units::RowIndex;

/// Maps and unions have offsets of 32 bits.
const SHORT_OFFSETS: Limit = Limit {
    max: i32::MAX as u64,
    unit: "entries",
    remedy: "save a list, whose elements each have fewer",
};

#[derive(Clone)]
pub(super) struct StoredParts {
    bytes: Buffer,
    stride: usize,
    len: usize,
    /// Unless all are present. One that lies within a `None` is not, and its bytes are zeros.
    present: Option<BooleanBuffer>,
}

impl StoredParts {
    /// The bytes from part `n` on.
    #[inline]
    pub fn at(&self, n: usize) -> &[u8] {
        &self.bytes[n * self.stride..]
    }

    fn is_present(&self, n: usize) -> bool {
        self.present.as_ref().is_none_or(|present| present.value(n))
    }

    fn part(&self, form: &Form) -> Self {
        Self { bytes: self.bytes.slice(form.offset.min(self.bytes.len())), ..self.clone() }
    }

    /// The first `width` bytes of each, side by side.
    fn packed(&self, width: usize) -> Buffer {
        if self.stride == width {
            return self.bytes.clone();
        }
        let mut packed = MutableBuffer::from_len_zeroed(self.len * width);
        copy_strided((&self.bytes, self.stride), (&mut packed, width), width, self.len);
        packed.into()
    }

    /// Copies of those that are `chosen`, of this size. `None` gives one that is not present.
    fn copied(&self, stride: usize, chosen: &[Option<usize>]) -> Self {
        let mut bytes = MutableBuffer::from_len_zeroed(chosen.len() * stride);
        for (to, from) in chosen.iter().enumerate().filter_map(|(to, from)| Some((to, (*from)?))) {
            bytes[to * stride..][..stride].copy_from_slice(&self.at(from)[..stride]);
        }
        let present = chosen.contains(&None).then(|| chosen.iter().map(Option::is_some).collect());
        Self { bytes: bytes.into(), stride, len: chosen.len(), present }
    }

    fn lists(&self) -> impl Iterator<Item = Range<usize>> {
        (0..self.len).map(|n| header(self.at(n)))
    }

    fn lens(&self) -> impl Iterator<Item = usize> {
        self.lists().map(|list| list.len())
    }

    /// Where each of these lists would start and end, were they laid end to end.
    fn offsets(&self) -> Vec<i64> {
        let mut offsets = Vec::with_capacity(self.len + 1);
        offsets.push(0);
        offsets.extend(self.lens().scan(0, |end, len| {
            *end += len as i64;
            Some(*end)
        }));
        offsets
    }
}

pub(super) struct ColumnEncoder<'a> {
    words: WordReader<'a>,
    tables: &'a Tables,
    /// For the bytes of all the rows that it fetches.
    limit: &'a Limit,
    fetched: u64,
}

impl<'a> ColumnEncoder<'a> {
    pub fn new(source: RowSource<'a>, limit: &'a Limit) -> Self {
        Self { words: WordReader::new(source), tables: source.tables, limit, fetched: 0 }
    }

    fn count(&mut self, rows: usize, bytes: usize) -> Fitted {
        self.fetched =
            self.fetched.saturating_add((rows as u64).saturating_mul(bytes.max(1) as u64));
        Ok(self.limit.check(self.fetched, || "one row of the file would be too large".into())?)
    }

    /// Copies some rows of a region, whole.
    pub fn fetch(&mut self, region: Region, rows: &Picks) -> Fitted<StoredParts> {
        let stride = region.bytes as usize;
        self.count(rows.len, stride)?;
        let mut bytes = MutableBuffer::with_capacity(rows.len * stride);
        for run in &rows.runs {
            let (at, start) = (region.location(RowIndex(run.start as u32)), bytes.len());
            if !region.columnar {
                self.words.runs(at, run.len() * stride, |_, run| bytes.extend_from_slice(run))?;
                continue;
            }
            bytes.extend_zeros(run.len() * stride);
            for column in (0..stride).step_by(4) {
                self.words.runs(at.plus(column as u32), 4 * run.len(), |done, words| {
                    let to = &mut bytes[start + done / 4 * stride + column..];
                    copy_strided((words, 4), (to, stride), 4, words.len() / 4);
                })?;
            }
        }
        Ok(StoredParts { bytes: bytes.into(), stride, len: rows.len, present: None })
    }

    fn fetch_all(
        &mut self,
        form: &RowsForm,
        runs: impl Iterator<Item = Range<usize>>,
    ) -> Fitted<StoredParts> {
        let mut rows = Picks::default();
        runs.for_each(|run| rows.push(run));
        self.fetch(self.tables.regions[form.table], &rows)
    }

    pub fn encode(&mut self, form: &Form, parts: &StoredParts) -> Fitted<ArrayData> {
        let array = ArrayData::builder(form.data_type.clone()).len(parts.len);
        build(match &form.kind {
            FormKind::Scalar(scalar) => array.add_buffer(scalars(form, *scalar, parts)?),
            FormKind::Text(rows) => {
                let (text, offsets) = (self.fetch_all(rows, parts.lists())?.bytes, parts.offsets());
                for (n, [start, end]) in offsets.array_windows().enumerate() {
                    let checked = str::from_utf8(&text[*start as usize..*end as usize]);
                    checked.map_err(|error| Misfit::of_part(Some(n), *invalid_text(error)))?;
                }
                array.add_buffer(Buffer::from_vec(offsets)).add_buffer(text)
            }
            FormKind::List(rows) => {
                let elements = self.elements(rows, parts, None)?;
                array.add_buffer(Buffer::from_vec(parts.offsets())).add_child_data(elements)
            }
            FormKind::Pointer(rows) => return self.pointees(rows, parts),
            FormKind::Array(element, len) => {
                let repeated = |it: &BooleanBuffer| {
                    it.iter().flat_map(|it| std::iter::repeat_n(it, *len)).collect()
                };
                let elements = StoredParts {
                    bytes: parts.packed(len * element.bytes),
                    stride: element.bytes,
                    len: parts.len * len,
                    present: parts.present.as_ref().map(repeated),
                };
                array.add_child_data(
                    self.encode(element, &elements)
                        .map_err(|it| it.in_lists(std::iter::repeat(*len)))?,
                )
            }
            FormKind::Struct(fields) => {
                let columns = fields.iter().map(|(name, it)| {
                    self.encode(it, &parts.part(it)).map_err(|it| it.in_field(name))
                });
                array.child_data(columns.collect::<Fitted<_>>()?)
            }
            FormKind::Option(value) => {
                let some: Vec<_> =
                    (0..parts.len).map(|n| (word(parts.at(n), 0) != 0).then_some(n)).collect();
                let values = parts.part(value).copied(value.bytes, &some);
                self.encode(value, &values)?
                    .into_builder()
                    .nulls(values.present.map(NullBuffer::new))
            }
            FormKind::Enum(variants) => self.enums(form, variants, parts, array)?,
            FormKind::Map(map) => self.maps(form, map, parts, array)?,
            FormKind::Grid(lists, axes) => {
                (0..parts.len).try_for_each(|n| {
                    check_shape(*axes, parts.at(n)).map_err(|it| Misfit::at(n, it))
                })?;
                return self.encode(lists, parts);
            }
        })
    }

    /// The elements of all the `lists`, end to end and then in this `order`.
    fn elements(
        &mut self,
        rows: &RowsForm,
        lists: &StoredParts,
        order: Option<&[Option<usize>]>,
    ) -> Fitted<ArrayData> {
        let mut elements = self.fetch_all(rows, lists.lists())?;
        if let Some(order) = order {
            elements = elements.copied(elements.stride, order);
        }
        self.encode(&rows.row, &elements).map_err(|misfit| misfit.in_lists(lists.lens()))
    }

    fn pointees(&mut self, rows: &RowsForm, links: &StoredParts) -> Fitted<ArrayData> {
        let targets =
            (0..links.len).filter(|&n| links.is_present(n)).map(|n| word(links.at(n), 0) as usize);
        let mut pointees = self.fetch_all(rows, targets.map(|row| row..row + 1))?;
        if let Some(present) = &links.present {
            self.count(links.len - pointees.len, pointees.stride)?;
            let mut fetched = 0..;
            let chosen: Vec<_> = present
                .iter()
                .map(|is_present| is_present.then(|| fetched.next()).flatten())
                .collect();
            pointees = pointees.copied(pointees.stride, &chosen);
        }
        self.encode(&rows.row, &pointees)
    }

    fn enums(
        &mut self,
        form: &Form,
        variants: &NamedForms,
        parts: &StoredParts,
        array: ArrayDataBuilder,
    ) -> Fitted<ArrayDataBuilder> {
        let tag = |n| word(parts.at(n), 0) as usize;
        if let Some(n) = (0..parts.len).find(|&n| tag(n) >= variants.len() && parts.is_present(n)) {
            return Err(Misfit::at(n, format!("{} is not a valid tag of `{}`", tag(n), form.ty)));
        }
        if let DataType::Dictionary(..) = form.data_type {
            let names = StringArray::from_iter_values(variants.iter().map(|(name, _)| name));
            let nulls = variants.is_empty().then(|| NullBuffer::new_null(parts.len));
            return Ok(array
                .add_buffer(parts.packed(4))
                .add_child_data(names.to_data())
                .nulls(nulls));
        }
        SHORT_OFFSETS
            .check(parts.len as u64, || "one row of the file has too many enums".into())?;
        let (mut chosen, mut offsets) =
            (vec![Vec::new(); variants.len()], Vec::with_capacity(parts.len));
        for n in 0..parts.len {
            offsets.push(chosen[tag(n)].len() as i32);
            chosen[tag(n)].push(parts.is_present(n).then_some(n));
        }
        let payloads = variants.iter().zip(&chosen).map(|((name, variant), chosen)| {
            let encoded = self.encode(variant, &parts.part(variant).copied(variant.bytes, chosen));
            encoded.map_err(|misfit| misfit.moved(|n| chosen[n].unwrap_or(0)).in_field(name))
        });
        let tags = (0..parts.len).map(|n| tag(n) as i8).collect();
        Ok(array
            .add_buffer(tags)
            .add_buffer(Buffer::from_vec(offsets))
            .child_data(payloads.collect::<Fitted<_>>()?))
    }

    fn maps(
        &mut self,
        form: &Form,
        map: &MapForm,
        parts: &StoredParts,
        array: ArrayDataBuilder,
    ) -> Fitted<ArrayDataBuilder> {
        let (offsets, mut order) = (parts.offsets(), None);
        if let Some(list) = &map.positions {
            let positions = self.fetch_all(list.elements(), parts.part(list).lists())?;
            let order: &mut Vec<_> = order.insert((0..positions.len).map(Some).collect());
            for &[start, end] in offsets.array_windows() {
                order[start as usize..end as usize]
                    .sort_unstable_by_key(|n| n.map(|n| word(positions.at(n), 0)));
            }
        }
        let keys = self.elements(map.keys.elements(), parts, order.as_deref())?;
        let (Some(values), DataType::Map(entries, _)) = (&map.values, &form.data_type) else {
            return Ok(array.add_buffer(Buffer::from_vec(offsets)).add_child_data(keys));
        };
        SHORT_OFFSETS
            .check(keys.len() as u64, || "the maps in one row of the file are too large".into())?;
        let values = self.elements(values.elements(), &parts.part(values), order.as_deref())?;
        let entries = ArrayData::builder(entries.data_type().clone())
            .len(keys.len())
            .child_data(vec![keys, values]);
        Ok(array
            .add_buffer(offsets.iter().map(|&end| end as i32).collect())
            .add_child_data(build(entries)?))
    }
}

fn build(array: ArrayDataBuilder) -> Fitted<ArrayData> {
    array.align_buffers(true).build().map_err(|error| Misfit::of_column(error.to_string()))
}

fn scalars(form: &Form, scalar: Scalar, parts: &StoredParts) -> Fitted<Buffer> {
    let width = scalar.bytes() as usize;
    if form.ty.is(TypeFlags::CHECKED) {
        for n in (0..parts.len).filter(|&n| parts.is_present(n)) {
            check_scalar(form.ty, &parts.at(n)[..width])
                .map_err(|problem| Misfit::at(n, problem))?;
        }
    }
    Ok(match scalar {
        Scalar::Bool => {
            BooleanBuffer::collect_bool(parts.len, |n| parts.at(n)[0] != 0).into_inner()
        }
        Scalar::Bf16 => (0..parts.len)
            .map(|n| u32::from_le_bytes([0, 0, parts.at(n)[0], parts.at(n)[1]]))
            .collect(),
        _ => parts.packed(width),
    })
}

/// Fails if nested lists would not tell the lengths of a grid's axes.
fn check_shape(axes: usize, grid: &[u8]) -> Result<(), String> {
    let shape: Vec<_> = (0..axes).map(|axis| word(grid, 2 + axis)).collect();
    if shape.iter().skip_while(|&&len| len > 0).all(|&len| len == 0) {
        return Ok(());
    }
    Err(format!(
        "Arrow's lists cannot hold the shape {shape:?}, since an empty axis comes before another"
    ))
}
