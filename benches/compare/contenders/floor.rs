//! The least that a transfer can cost the host: all cores read, or write, the value's allocations, and do
//! nothing else.

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::same;
use crate::race::{Contender, time};
use crate::shapes::{Item, Root, Sink, Subject, chunk_len, digest};

/// Adds up the words that it is given.
#[derive(Default)]
struct Checksum(u32);

impl Sink for Checksum {
    const PREFETCHES_LISTS: bool = true;
    const PREFETCHES_NODES: bool = true;

    fn position(&self, _: usize) -> usize {
        0
    }

    #[inline]
    fn words(&mut self, _: usize, words: impl ExactSizeIterator<Item = u32>) {
        self.0 = words.fold(self.0, u32::wrapping_add);
    }

    #[inline]
    fn run(&mut self, column: usize, words: &[u32]) {
        self.words(column, words.iter().copied());
    }
}

fn checksum<T: Item>(items: &[T]) -> u32 {
    let mut sum = Checksum::default();
    T::write(items, &mut sum);
    sum.0
}

/// Reads every number once.
pub fn read<R: Root>(subject: &Subject<R>) -> Result<Contender<'_>> {
    let chunk = chunk_len(subject.get().len(), subject.bytes);
    Ok(Contender::making(
        move || Ok(subject.get().par_chunks(chunk).with_max_len(1).map(checksum).collect()),
        move |sums: &Vec<u32>| {
            same(sums, &subject.get().chunks(chunk).map(checksum).collect::<Vec<_>>())
        },
    ))
}

/// Overwrites every number once.
pub fn write<R: Root>(subject: &Subject<R>) -> Result<Contender<'_>> {
    let chunk = chunk_len(subject.target().len(), subject.bytes);
    let fill = move |word: u32| {
        let mut value = subject.target_to_spoil();
        value.par_chunks_mut(chunk).with_max_len(1).for_each(|items| Item::fill(items, word));
        Ok(())
    };
    let check = move |(): &mut ()| {
        let filled = digest(&mut subject.target());
        subject.spoil();
        ensure!(filled == digest(&mut subject.target()), "some number was not written");
        Ok(())
    };
    let run = move |(): &mut (), times| time(times, || fill(crate::shapes::SPOILED));
    Ok(Contender::new((), run, move |()| fill(0), check))
}
