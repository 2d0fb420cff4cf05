//! Plain by hand: one thread, growing `Vec`s, and new buffers for each transfer.

use anyhow::Result;
use usm_core::bytemuck;
use usm_core::wgpu::Buffer;

use super::raw::Raw;
use crate::race::Contender;
use crate::shapes::{Item, Root, Subject};

/// Cuts bytes into columns of the given lengths in words.
pub fn split(bytes: &[u8], lens: impl Iterator<Item = usize>) -> Vec<&[u32]> {
    let mut rest: &[u32] = bytemuck::cast_slice(bytes);
    lens.map(|len| rest.split_off(..len).expect("the columns fill the bytes")).collect()
}

/// Sends `items`, one buffer for each column.
fn send<T: Item>(raw: &Raw, items: &[T]) -> Result<Vec<Buffer>> {
    let columns = T::columns(items);
    let buffers = columns.iter().map(|column| raw.storage(column));
    let buffers = buffers.collect::<Result<_>>()?;
    raw.finish_writes()?;
    Ok(buffers)
}

/// Overwrites `items` from one buffer for each column.
pub fn fetch<T: Item>(raw: &Raw, columns: &[Buffer], items: &mut [T]) -> Result<()> {
    let lens = columns.iter().map(|column| column.size() as usize / 4);
    raw.read(columns, |bytes| T::read::<false>(items, 0, &split(bytes, lens)))
}

/// Pushes into columns, then calls `create_buffer_init`.
pub fn upload<'a, R: Root>(raw: &'a Raw, subject: &'a Subject<R>) -> Result<Contender<'a>> {
    Ok(Contender::making(
        || send(raw, &subject.get()),
        |columns| subject.check_download(|value| fetch(raw, columns, value)),
    ))
}

/// Copies to a new staging buffer, then scatters into the value.
pub fn download<'a, R: Root>(raw: &'a Raw, subject: &'a Subject<R>) -> Result<Contender<'a>> {
    let columns = send(raw, &subject.get())?;
    Ok(super::download(subject, move |value| fetch(raw, &columns, value)))
}
