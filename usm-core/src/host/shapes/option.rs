//! `Option`: a word that is 1 for `Some`, and then the value.

use crate::host::probe::NoFields;
use crate::host::record::describe_record;
use crate::host::stack::with_room_for;
use crate::host::{Counter, DeviceDeep, PartResult, Reader, Writer};
use crate::schema::{Field, Location, PartLayout, RecordKind, Registry, TypeInfo};

/// The layout and location of the value in the option at `at`, if it is `Some`.
#[inline]
pub(super) fn stored_value<'s>(
    layout: &'s PartLayout,
    at: Location,
    reader: &mut Reader<'_>,
) -> PartResult<Option<(&'s PartLayout, Location)>> {
    let value = &layout.parts[0];
    Ok((reader.words.word(at)? != 0).then(|| (value, at.part(value))))
}

/// Marks the option at `at` as `Some`, and returns the layout and position of its value.
#[inline]
pub(super) fn write_some<'s>(
    layout: &'s PartLayout,
    at: usize,
    writer: &mut Writer<'_>,
) -> (&'s PartLayout, usize) {
    writer.put(at, 1u32.to_le_bytes());
    (&layout.parts[0], at + layout.parts[0].offset.index())
}

// SAFETY: see the documentation of `shapes`.
unsafe impl<T: DeviceDeep> DeviceDeep for Option<T> {
    type Seen = Self;
    type Fields = NoFields<Self>;
    const COUNTED: bool = T::COUNTED;

    fn deep_describe(registry: &mut Registry) -> TypeInfo {
        let value = T::deep_type(registry);
        describe_record(
            RecordKind::Option,
            "Option",
            vec![Ok(value)],
            vec![Field::new("value", value)],
        )
    }

    #[inline]
    fn deep_count(&self, layout: &PartLayout, counter: &mut Counter<'_>) -> PartResult {
        self.as_ref().map_or(Ok(()), |value| value.deep_count(&layout.parts[0], counter))
    }

    #[inline]
    fn deep_prefetch(&self) {
        if let Some(value) = self {
            value.deep_prefetch();
        }
    }

    #[inline]
    fn deep_write(&self, layout: &PartLayout, at: usize, writer: &mut Writer<'_>) -> PartResult {
        // A row starts as zeros, which is `None`.
        let Some(value) = self else { return Ok(()) };
        let (layout, at) = write_some(layout, at, writer);
        value.deep_write(layout, at, writer)
    }

    #[inline]
    fn deep_read(layout: &PartLayout, at: Location, reader: &mut Reader<'_>) -> PartResult<Self> {
        stored_value(layout, at, reader)?
            .map(|(layout, at)| T::deep_read(layout, at, reader))
            .transpose()
    }

    #[inline]
    fn deep_update(
        &mut self,
        layout: &PartLayout,
        at: Location,
        reader: &mut Reader<'_>,
    ) -> PartResult {
        match (&mut *self, stored_value(layout, at, reader)?) {
            (Some(value), Some((layout, at))) => value.deep_update(layout, at, reader),
            (None, None) => Ok(()),
            _ => {
                reader.check_can_reshape(layout)?;
                let replaced = with_room_for::<T, _>(|| {
                    Self::deep_read(layout, at, reader).map(|new| *self = new)
                });
                reader.unless_dropped(replaced)
            }
        }
    }

    fn deep_refresh(
        &self,
        layout: &PartLayout,
        at: Location,
        reader: &mut Reader<'_>,
    ) -> PartResult<bool> {
        match (self, stored_value(layout, at, reader)?) {
            (Some(value), Some((layout, at))) => value.deep_refresh(layout, at, reader),
            (host, device) => Ok(host.is_none() && device.is_none()),
        }
    }
}
