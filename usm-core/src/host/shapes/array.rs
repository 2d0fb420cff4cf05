//! Arrays, whose elements lie in the row itself.

use crate::Sealed;
use crate::host::probe::{List, NoFields};
use crate::host::{Counter, DeviceDeep, PartResult, Reader, Writer};
use crate::schema::{Location, PartLayout, Registry, TypeInfo, TypeKind};

/// Runs `pass` on element `index` of the array at `at`.
#[inline]
fn element<R>(
    layout: &PartLayout,
    at: Location,
    index: usize,
    pass: impl FnOnce(&PartLayout, Location) -> PartResult<R>,
) -> PartResult<R> {
    let element = &layout.parts[0];
    pass(element, at.plus(index as u32 * element.bytes)).map_err(|error| error.in_element(index))
}

// SAFETY: an array has no padding of its own, and its row has none if it is whole words.
unsafe impl<T: DeviceDeep, const N: usize> DeviceDeep for [T; N] {
    type Seen = Self;
    type Fields = NoFields<Self>;
    const PLAIN: bool = T::PLAIN && size_of::<Self>().is_multiple_of(4);
    const COUNTED: bool = T::COUNTED;

    fn deep_describe(registry: &mut Registry) -> TypeInfo {
        TypeInfo::new(TypeKind::Array(T::deep_type(registry), N))
    }

    #[inline]
    fn deep_count(&self, layout: &PartLayout, counter: &mut Counter<'_>) -> PartResult {
        self.iter().enumerate().try_for_each(|(index, item)| {
            item.deep_count(&layout.parts[0], counter).map_err(|error| error.in_element(index))
        })
    }

    #[inline]
    fn deep_prefetch(&self) {
        for item in self.iter().take(4) {
            item.deep_prefetch();
        }
    }

    #[inline]
    fn deep_write(&self, layout: &PartLayout, at: usize, writer: &mut Writer<'_>) -> PartResult {
        writer.elements(&layout.parts[0], at, self)
    }

    #[inline]
    fn deep_read(layout: &PartLayout, at: Location, reader: &mut Reader<'_>) -> PartResult<Self> {
        let mut items = [const { None }; N];
        for (index, item) in items.iter_mut().enumerate() {
            *item =
                Some(element(layout, at, index, |layout, at| T::deep_read(layout, at, reader))?);
        }
        Ok(items.map(|item| item.expect("every element has been read")))
    }

    #[inline]
    fn deep_update(
        &mut self,
        layout: &PartLayout,
        at: Location,
        reader: &mut Reader<'_>,
    ) -> PartResult {
        self.iter_mut().enumerate().try_for_each(|(index, item)| {
            element(layout, at, index, |layout, at| item.deep_update(layout, at, reader))
        })
    }

    fn deep_refresh(
        &self,
        layout: &PartLayout,
        at: Location,
        reader: &mut Reader<'_>,
    ) -> PartResult<bool> {
        let mut same = true;
        for (index, item) in self.iter().enumerate() {
            same &= element(layout, at, index, |layout, at| item.deep_refresh(layout, at, reader))?;
        }
        Ok(same)
    }
}

impl<T: DeviceDeep, const N: usize> List for [T; N] {
    type Element = T;
    const SEALED: Sealed = Sealed;
}
