//! Expert by hand: every core, kept staging, prefetching, and copies that overlap the host's work.
//!
//! An upload counts each chunk in parallel, builds the chunk's columns in a scratch that stays in
//! cache, and copies whole runs into the staging buffer. The value is cut into slices that each have
//! buffers of their own, so the device copies one slice while the host works on another.

use std::array;
use std::cell::RefCell;
use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use rayon::prelude::*;
use usm_core::bytemuck;
use usm_core::wgpu::{Buffer, BufferUsages, BufferView, MapMode, SubmissionIndex, WriteOnly};

use super::plain::split;
use super::raw::{READBACK, Raw, STORAGE};
use super::same;
use crate::race::Contender;
use crate::shapes::{
    Counts, Item, MOST_COLUMNS, Root, Sink, Subject, chunk_len, count, flat_bytes, wrapping_sum,
};

/// The numbers of slices to try. The fastest is the baseline.
pub const SLICES: [usize; 2] = [1, 6];

/// A run of this many words goes to the staging buffer without passing through the scratch.
const LONG_RUN: usize = 1024;

type Scratch = [Vec<u32>; MOST_COLUMNS];

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

/// What is still unwritten of one chunk's share of each column.
struct Share<'a> {
    positions: Counts,
    targets: [WriteOnly<'a, [u8]>; MOST_COLUMNS],
}

impl Share<'_> {
    fn put(&mut self, column: usize, words: &[u32]) {
        let target = self.targets[column].split_off(..size_of_val(words));
        let mut target = target.expect("the chunk was counted");
        target.copy_from_slice(bytemuck::cast_slice(words));
        self.positions[column] += words.len();
    }
}

struct ChunkSink<'a, 'b> {
    share: Share<'a>,
    scratch: &'b mut Scratch,
}

impl ChunkSink<'_, '_> {
    fn flush(&mut self, column: usize) {
        self.share.put(column, &self.scratch[column]);
        self.scratch[column].clear();
    }
}

impl Sink for ChunkSink<'_, '_> {
    const PREFETCHES_LISTS: bool = true;
    const PREFETCHES_NODES: bool = true;

    #[inline]
    fn position(&self, column: usize) -> usize {
        self.share.positions[column] + self.scratch[column].len()
    }

    #[inline]
    fn words(&mut self, column: usize, words: impl ExactSizeIterator<Item = u32>) {
        self.scratch[column].extend(words);
    }

    #[inline]
    fn run(&mut self, column: usize, words: &[u32]) {
        if words.len() < LONG_RUN {
            self.scratch[column].extend_from_slice(words);
        } else {
            self.flush(column);
            self.share.put(column, words);
        }
    }
}

/// Some adjacent items of a value, with their columns end to end in one buffer.
struct Slice<'a> {
    raw: &'a Raw,
    buffer: Buffer,
    /// It is mapped between uploads.
    upload_staging: Buffer,
    download_staging: Buffer,
    lens: Counts,
    /// The items that one thread takes at a time.
    chunk: usize,
}

/// A slice on its way to the host.
struct Arrival<'a> {
    slice: &'a Slice<'a>,
    submission: Option<SubmissionIndex>,
    is_mapped: Arc<AtomicBool>,
    view: OnceLock<Result<BufferView>>,
}

impl Arrival<'_> {
    /// The first thread to ask waits for the device, and the others for that thread.
    fn bytes(&self) -> Result<&[u8]> {
        let view = self.view.get_or_init(|| {
            let is_mapped = || self.is_mapped.load(Ordering::Acquire);
            while !is_mapped() {
                self.slice.raw.wait_for(self.submission.clone(), |_| is_mapped())?;
            }
            Ok(self.slice.download_staging.get_mapped_range(..)?)
        });
        Ok(view.as_ref().ok().context("a slice did not arrive")?)
    }
}

impl<'a> Slice<'a> {
    fn new<T: Item>(raw: &'a Raw, items: &[T]) -> Result<Self> {
        // Buffers of odd sizes would leave the next ones unaligned, which slows the device's copies.
        let bytes = flat_bytes(items).next_multiple_of(256);
        let upload_staging = raw.buffer(bytes, BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC)?;
        raw.map(&upload_staging, MapMode::Write)?;
        Ok(Self {
            raw,
            buffer: raw.buffer(bytes, STORAGE)?,
            upload_staging,
            download_staging: raw.buffer(bytes, READBACK)?,
            lens: Counts::default(),
            chunk: chunk_len(items.len(), bytes),
        })
    }

    fn send<T: Item>(&mut self, items: &[T]) -> Result<()> {
        let counts: Vec<Counts> = items.par_chunks(self.chunk).map(count).collect();
        self.lens = array::from_fn(|column| counts.iter().map(|chunk| chunk[column]).sum());

        let staging = &self.upload_staging;
        let mut mapping = staging.get_mapped_range_mut(..)?;
        let shares = share_out(mapping.slice(..), self.lens, &counts);
        let chunks = items.par_chunks(self.chunk).zip(shares).with_max_len(1);
        chunks.for_each(|(chunk, share)| {
            SCRATCH.with_borrow_mut(|scratch| {
                let mut sink = ChunkSink { share, scratch };
                T::write(chunk, &mut sink);
                (0..T::COLUMNS).for_each(|column| sink.flush(column));
            });
        });
        drop(mapping);
        staging.unmap();

        self.raw.submit(|encoder| encoder.copy_buffer_to_buffer(staging, 0, &self.buffer, 0, None));
        // A failure shows when the next upload asks for the mapping.
        staging.map_async(MapMode::Write, .., drop);
        Ok(())
    }

    fn request(&self) -> Arrival<'_> {
        let staging = &self.download_staging;
        let submission = (self.raw)
            .submit(|encoder| encoder.copy_buffer_to_buffer(&self.buffer, 0, staging, 0, None));
        let is_mapped = Arc::<AtomicBool>::default();
        let flag = is_mapped.clone();
        staging.map_async(MapMode::Read, .., move |_| flag.store(true, Ordering::Release));
        Arrival { slice: self, submission, is_mapped, view: OnceLock::new() }
    }
}

/// A value on the device.
struct Resident<'a> {
    raw: &'a Raw,
    slices: Vec<Slice<'a>>,
    /// The items of each slice but the last.
    slice_len: usize,
}

impl<'a> Resident<'a> {
    fn new<T: Item>(raw: &'a Raw, items: &[T], slices: usize) -> Result<Self> {
        let slice_len = items.len().div_ceil(slices);
        let slices = items.chunks(slice_len).map(|items| Slice::new(raw, items));
        Ok(Self { raw, slices: slices.collect::<Result<_>>()?, slice_len })
    }

    fn send<T: Item>(&mut self, items: &[T]) -> Result<()> {
        for (slice, items) in self.slices.iter_mut().zip(items.chunks(self.slice_len)) {
            slice.send(items)?;
        }
        self.raw.wait()
    }

    fn fetch<T: Item>(&self, items: &mut [T]) -> Result<()> {
        let arrivals: Vec<_> = self.slices.iter().map(Slice::request).collect();
        let mut tasks = Vec::new();
        for (arrival, items) in arrivals.iter().zip(items.chunks_mut(self.slice_len)) {
            let chunks = items.chunks_mut(arrival.slice.chunk).enumerate();
            tasks.extend(chunks.map(|(index, chunk)| (arrival, index, chunk)));
        }
        let read = |(arrival, index, chunk): (&Arrival<'_>, usize, &mut [T])| -> Result<()> {
            let columns = split(arrival.bytes()?, arrival.slice.lens.into_iter());
            T::read::<true>(chunk, index * arrival.slice.chunk, &columns);
            Ok(())
        };
        if tasks.len() == 1 {
            tasks.into_iter().try_for_each(read)?;
        } else {
            // `par_bridge` starts the tasks in order, which is the order in which they arrive.
            tasks.into_iter().par_bridge().try_for_each(read)?;
        }
        drop(arrivals);
        self.slices.iter().for_each(|slice| slice.download_staging.unmap());
        Ok(())
    }
}

/// Divides the staging memory into columns, and each column among the chunks.
fn share_out<'a>(
    mut memory: WriteOnly<'a, [u8]>,
    lens: Counts,
    chunks: &[Counts],
) -> Vec<Share<'a>> {
    let take = |from: &mut WriteOnly<'a, [u8]>, words: usize| {
        from.split_off(..4 * words).expect("the value kept its size")
    };
    let mut columns = lens.map(|len| take(&mut memory, len));
    let mut next = Counts::default();
    let share = |counts: &Counts| {
        let positions = next;
        next = array::from_fn(|column| next[column] + counts[column]);
        let targets = array::from_fn(|column| take(&mut columns[column], counts[column]));
        Share { positions, targets }
    };
    chunks.iter().map(share).collect()
}

/// Flattens each slice in parallel into a kept staging buffer, and has it copied.
pub fn upload<'a, R: Root>(
    raw: &'a Raw,
    subject: &'a Subject<R>,
    slices: usize,
) -> Result<Contender<'a>> {
    Ok(Contender::reusing(
        Resident::new(raw, &subject.get(), slices)?,
        |resident| resident.send(&subject.get()),
        |resident| subject.check_download(|value| resident.fetch(value)),
    ))
}

/// Has all slices copied to kept staging buffers, and scatters each in parallel as it arrives.
pub fn download<'a, R: Root>(
    raw: &'a Raw,
    subject: &'a Subject<R>,
    slices: usize,
) -> Result<Contender<'a>> {
    let mut resident = Resident::new(raw, &subject.get(), slices)?;
    resident.send(&subject.get())?;
    Ok(super::download(subject, move |value| resident.fetch(value)))
}

/// The host's share of an upload: each chunk is counted, and its columns are built in the scratch and added up.
pub fn walk<R: Root>(subject: &Subject<R>) -> Result<Contender<'_>> {
    fn add_up<T: Item>(items: &[T]) -> u32 {
        SCRATCH.with_borrow_mut(|scratch| {
            T::write(items, &mut ScratchSink(scratch));
            let sums = scratch.each_ref().map(|column| wrapping_sum(column));
            scratch.iter_mut().for_each(Vec::clear);
            wrapping_sum(&sums)
        })
    }
    let chunk = chunk_len(subject.get().len(), subject.bytes);
    Ok(Contender::making(
        move || {
            let value = subject.get();
            black_box(value.par_chunks(chunk).map(count).collect::<Vec<Counts>>());
            Ok(value.par_chunks(chunk).with_max_len(1).map(add_up).collect())
        },
        move |sums: &Vec<u32>| {
            let sum = |items| wrapping_sum(&Item::columns(items).concat());
            same(sums, &subject.get().chunks(chunk).map(sum).collect::<Vec<_>>())
        },
    ))
}

/// Builds columns as a [`ChunkSink`] does, and sends them nowhere.
struct ScratchSink<'a>(&'a mut Scratch);

impl Sink for ScratchSink<'_> {
    const PREFETCHES_LISTS: bool = true;
    const PREFETCHES_NODES: bool = true;

    #[inline]
    fn position(&self, column: usize) -> usize {
        self.0[column].len()
    }

    #[inline]
    fn words(&mut self, column: usize, words: impl ExactSizeIterator<Item = u32>) {
        self.0[column].extend(words);
    }

    #[inline]
    fn run(&mut self, column: usize, words: &[u32]) {
        self.0[column].extend_from_slice(words);
    }
}

/// Its name in a race.
pub fn name(slices: usize) -> String {
    match slices {
        1 => "expert by hand".into(),
        _ => format!("expert by hand, {slices} slices"),
    }
}
