//! Files that are in memory. One thread copies more slowly than all the others convert, so these copy on every core.
#![allow(unsafe_code)]

use std::io::{self, Read, Write};

use rayon::prelude::*;

/// What one thread copies at a time.
const PIECE_BYTES: usize = 128 << 10;

/// Reads the bytes of `R`, on every core if that is a `&[u8]`.
pub(super) struct FileSource<R>(pub R);

impl<R: Read> Read for FileSource<R> {
    fn read(&mut self, to: &mut [u8]) -> io::Result<usize> {
        if to.len() < 2 * PIECE_BYTES || typeid::of::<R>() != typeid::of::<&[u8]>() {
            return self.0.read(to);
        }
        // SAFETY: `R` is that type, with a lifetime that outlasts this call. Only a part of its own bytes is stored to it.
        let rest: &mut &[u8] = unsafe { &mut *(&raw mut self.0).cast() };
        let from = rest.split_off(..to.len().min(rest.len())).unwrap_or_default();
        let pieces = to[..from.len()].par_chunks_mut(PIECE_BYTES).zip(from.par_chunks(PIECE_BYTES));
        pieces.for_each(|(to, from)| to.copy_from_slice(from));
        Ok(from.len())
    }
}

/// Writes to `W`, on every core if that is a `&mut Vec<u8>`.
pub struct FileSink<W>(pub W);

impl<W: Write> Write for FileSink<W> {
    fn write(&mut self, from: &[u8]) -> io::Result<usize> {
        if from.len() < 2 * PIECE_BYTES || typeid::of::<W>() != typeid::of::<&mut Vec<u8>>() {
            return self.0.write(from);
        }
        // SAFETY: `W` is that type, with a lifetime that outlasts this call.
        let file: &mut Vec<u8> = unsafe { &mut **(&raw mut self.0).cast::<&mut Vec<u8>>() };
        file.reserve(from.len());
        let to = &mut file.spare_capacity_mut()[..from.len()];
        to.par_chunks_mut(PIECE_BYTES).zip(from.par_chunks(PIECE_BYTES)).for_each(|(to, from)| {
            to.write_copy_of_slice(from);
        });
        // SAFETY: those bytes have just been written.
        unsafe { file.set_len(file.len() + from.len()) };
        Ok(from.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
