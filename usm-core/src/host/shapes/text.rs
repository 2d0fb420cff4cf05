//! `str` and `String`: lists of bytes that must be UTF-8.

use std::mem::take;

use super::pointer::{Pointee, upload_as_pointee};
use crate::host::download::{ListRows, invalid_text};
use crate::host::prefetch::prefetch;
use crate::host::probe::NoFields;
use crate::host::{Counter, DeviceDeep, PartResult, Reader, Writer};
use crate::schema::{Location, PartLayout, Registry, TypeFlags, TypeInfo};

impl Pointee for str {
    type Seen<P: DeviceDeep> = P;

    fn describe_pointer(registry: &mut Registry) -> TypeInfo {
        <[u8]>::describe_pointer(registry).with(TypeFlags::CHECKED)
    }

    #[inline]
    fn count_rows(&self, layout: &PartLayout, counter: &mut Counter<'_>) -> PartResult {
        counter.list(layout, self.as_bytes())
    }

    #[inline]
    fn write_rows(&self, layout: &PartLayout, at: usize, writer: &mut Writer<'_>) -> PartResult {
        writer.list(layout, at, self.as_bytes())
    }

    #[inline]
    fn find_rows(
        layout: &PartLayout,
        at: Location,
        reader: &mut Reader<'_>,
    ) -> PartResult<ListRows> {
        reader.list(layout, at)
    }

    fn read_rows(rows: ListRows, reader: &mut Reader<'_>) -> PartResult<Box<Self>> {
        text(reader.read_vec(rows)?).map(String::into_boxed_str)
    }

    fn update_rows(&mut self, _: ListRows, _: &mut Reader<'_>) -> Option<PartResult> {
        None
    }

    fn update_box(
        this: &mut Box<Self>,
        layout: &PartLayout,
        rows: ListRows,
        reader: &mut Reader<'_>,
    ) -> PartResult {
        update(this, layout, rows, reader)
    }

    fn refresh_rows(&self, rows: ListRows, reader: &mut Reader<'_>) -> PartResult<bool> {
        let mut same = self.len() == rows.len;
        if same {
            let compare = |at, run: &[u8]| same &= self.as_bytes()[at..].starts_with(run);
            reader.words.runs(rows.location(0), rows.len, compare)?;
        }
        Ok(same)
    }
}

#[inline]
fn text(bytes: Vec<u8>) -> PartResult<String> {
    String::from_utf8(bytes).map_err(|error| invalid_text(error.utf8_error()))
}

#[inline]
fn update<S>(
    string: &mut S,
    layout: &PartLayout,
    rows: ListRows,
    reader: &mut Reader<'_>,
) -> PartResult
where
    S: Default + From<String> + Into<String>,
{
    let mut bytes = take(string).into().into_bytes();
    let updated = reader.update_vec(layout, rows, &mut bytes);
    *string = text(bytes)?.into();
    updated
}

// SAFETY: see the documentation of `shapes`.
unsafe impl DeviceDeep for String {
    type Seen = Self;
    upload_as_pointee!(str);

    fn deep_describe(registry: &mut Registry) -> TypeInfo {
        str::describe_pointer(registry)
    }

    #[inline]
    fn deep_read(layout: &PartLayout, at: Location, reader: &mut Reader<'_>) -> PartResult<Self> {
        text(Vec::deep_read(layout, at, reader)?)
    }

    #[inline]
    fn deep_update(
        &mut self,
        layout: &PartLayout,
        at: Location,
        reader: &mut Reader<'_>,
    ) -> PartResult {
        update(self, layout, reader.list(layout, at)?, reader)
    }

    fn deep_refresh(
        &self,
        layout: &PartLayout,
        at: Location,
        reader: &mut Reader<'_>,
    ) -> PartResult<bool> {
        self[..].refresh_rows(reader.list(layout, at)?, reader)
    }
}
