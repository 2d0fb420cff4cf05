//! Arrays, whose elements lie in the row itself.

use crate::Sealed;
use crate::flatten::{Counter, DeviceDeep, Flow, Reader, Writer};
use crate::path::probe::{List, NoFields};
use crate::schema::{About, At, Kind, Registry, Site};

/// Runs `pass` on element `index` of the array at `at`.
#[inline]
fn element<R>(
    site: &Site,
    at: At,
    index: usize,
    pass: impl FnOnce(&Site, At) -> Flow<R>,
) -> Flow<R> {
    let element = &site.parts[0];
    pass(element, at.plus(index as u32 * element.bytes)).map_err(|p| p.in_element(index))
}

// SAFETY: an array has no padding of its own, and its row has none if it is whole words.
unsafe impl<T: DeviceDeep, const N: usize> DeviceDeep for [T; N] {
    type Seen = Self;
    type Fields = NoFields<Self>;
    const PLAIN: bool = T::PLAIN && size_of::<Self>().is_multiple_of(4);
    const COUNTED: bool = T::COUNTED;

    fn deep_describe(registry: &mut Registry) -> About {
        About::new(Kind::Array(registry.of::<T>(), N))
    }

    #[inline]
    fn deep_count(&self, site: &Site, counter: &mut Counter<'_>) -> Flow {
        self.iter().enumerate().try_for_each(|(index, item)| {
            item.deep_count(&site.parts[0], counter).map_err(|problem| problem.in_element(index))
        })
    }

    #[inline]
    fn deep_prefetch(&self) {
        self.iter().take(4).for_each(T::deep_prefetch);
    }

    #[inline]
    fn deep_write(&self, site: &Site, at: usize, writer: &mut Writer<'_>) -> Flow {
        writer.elements(&site.parts[0], at, self)
    }

    #[inline]
    fn deep_read(site: &Site, at: At, reader: &mut Reader<'_>) -> Flow<Self> {
        let mut items = [const { None }; N];
        for (index, item) in items.iter_mut().enumerate() {
            *item = Some(element(site, at, index, |site, at| T::deep_read(site, at, reader))?);
        }
        Ok(items.map(|item| item.expect("every element has been read")))
    }

    #[inline]
    fn deep_update(&mut self, site: &Site, at: At, reader: &mut Reader<'_>) -> Flow {
        self.iter_mut().enumerate().try_for_each(|(index, item)| {
            element(site, at, index, |site, at| item.deep_update(site, at, reader))
        })
    }

    fn deep_refresh(&self, site: &Site, at: At, reader: &mut Reader<'_>) -> Flow<bool> {
        self.iter().enumerate().try_fold(true, |same, (index, item)| {
            Ok(same & element(site, at, index, |site, at| item.deep_refresh(site, at, reader))?)
        })
    }
}

impl<T: DeviceDeep, const N: usize> List for [T; N] {
    type Element = T;
    const SEALED: Sealed = Sealed;
}
