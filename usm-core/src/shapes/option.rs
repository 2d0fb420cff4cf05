//! `Option`: a word that is 1 for `Some`, and then the value.

use crate::flatten::record::record;
use crate::flatten::{Counter, DeviceDeep, Flow, Reader, Writer, with_room_for};
use crate::path::probe::NoFields;
use crate::schema::{About, At, Field, Form, Registry, Site};

/// The place of the value of the option at `at`, if it has one.
#[inline]
pub(super) fn present<'s>(
    site: &'s Site,
    at: At,
    reader: &mut Reader<'_>,
) -> Flow<Option<(&'s Site, At)>> {
    let value = &site.parts[0];
    Ok((reader.words.word(at)? != 0).then(|| (value, at.part(value))))
}

/// Marks the option at `at` as `Some`, and gives the place of its value.
#[inline]
pub(super) fn some<'s>(site: &'s Site, at: usize, writer: &mut Writer<'_>) -> (&'s Site, usize) {
    writer.put(at, 1u32.to_le_bytes());
    (&site.parts[0], at + site.parts[0].offset as usize)
}

// SAFETY: see the module above.
unsafe impl<T: DeviceDeep> DeviceDeep for Option<T> {
    type Seen = Self;
    type Fields = NoFields<Self>;
    const COUNTED: bool = T::COUNTED;

    fn deep_describe(registry: &mut Registry) -> About {
        let value = registry.of::<T>();
        record(Form::Option, "Option", vec![Ok(value)], vec![Field::new("value", value)])
    }

    #[inline]
    fn deep_count(&self, site: &Site, counter: &mut Counter<'_>) -> Flow {
        self.as_ref().map_or(Ok(()), |value| value.deep_count(&site.parts[0], counter))
    }

    #[inline]
    fn deep_prefetch(&self) {
        self.iter().for_each(T::deep_prefetch);
    }

    #[inline]
    fn deep_write(&self, site: &Site, at: usize, writer: &mut Writer<'_>) -> Flow {
        // A row starts as zeros, which is `None`.
        let Some(value) = self else { return Ok(()) };
        let (site, at) = some(site, at, writer);
        value.deep_write(site, at, writer)
    }

    #[inline]
    fn deep_read(site: &Site, at: At, reader: &mut Reader<'_>) -> Flow<Self> {
        present(site, at, reader)?.map(|(site, at)| T::deep_read(site, at, reader)).transpose()
    }

    #[inline]
    fn deep_update(&mut self, site: &Site, at: At, reader: &mut Reader<'_>) -> Flow {
        match (&mut *self, present(site, at, reader)?) {
            (Some(value), Some((site, at))) => value.deep_update(site, at, reader),
            (None, None) => Ok(()),
            _ => {
                reader.may_reshape(site)?;
                with_room_for::<T, _>(|| Self::deep_read(site, at, reader).map(|new| *self = new))
            }
        }
    }

    fn deep_refresh(&self, site: &Site, at: At, reader: &mut Reader<'_>) -> Flow<bool> {
        match (self, present(site, at, reader)?) {
            (Some(value), Some((site, at))) => value.deep_refresh(site, at, reader),
            (here, there) => Ok(here.is_none() && there.is_none()),
        }
    }
}
