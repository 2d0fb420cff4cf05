//! `select` and `flatten`.

use super::View;
use super::argument::{Argument, CallSite};
use crate::Result;
use crate::host::DeviceDeep;

impl<'a, E: DeviceDeep> View<'a, Vec<E>> {
    /// The elements at these indices, in their order. `indices` is any [argument](crate::Kernel) of type
    /// `Vec<u32>`, and is copied now, so the view does not borrow it.
    ///
    /// It does not wait. An index that is out of range is a fault, which marks what is computed from the view; that
    /// element is not stored to. Where an index repeats, a store leaves one of the values that go there.
    pub fn select(&self, mut indices: impl Argument<Vec<u32>>) -> Result<Self> {
        let context = &self.raw.raw_box.context;
        let call = CallSite {
            context,
            lending_call: None,
            is_inline: |_| false,
            kernel: None,
            position: 0,
        };
        self.block_on(self.raw.select(&indices.deep_prepare(call)?)).map(Self::new)
    }
}

impl<'a, E: DeviceDeep> View<'a, Vec<Vec<E>>> {
    /// The rows, end to end. The first call on it, for these rows, waits to learn how long they are in all.
    pub fn flatten(&self) -> View<'a, Vec<E>> {
        View::new(self.raw.flatten())
    }
}
