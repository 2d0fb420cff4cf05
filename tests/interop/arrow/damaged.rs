//! Files that are cut short or corrupt, sizes that are too large, and readers and writers that fail.

use std::io::{self, ErrorKind, Read, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Once};
use std::{env, panic};

use arrow_array::{ArrayRef, Int8Array, LargeListArray, NullArray, RecordBatch, StringArray};
use arrow_buffer::OffsetBuffer;
use arrow_ipc::CompressionType;
use arrow_ipc::writer::{IpcWriteOptions, StreamWriter};
use arrow_schema::{DataType, Field};
use fastrand::Rng;
use usm_core::{DeviceDeep, Error, wgpu};

use super::kinds::{Kinds, kinds};
use super::{batches, file_of, loaded, saved, table, written};
use crate::common::{assert_error, gpu, gpu_with, own_gpu};
use crate::support::{Graph, MIB, Node, Outcome};

/// The panics in arrow-rs so far. usm catches those, but a program that aborts on a panic could not.
fn arrow_panics() -> usize {
    static PANICS: AtomicUsize = AtomicUsize::new(0);
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            let is_ours = info.location().is_some_and(|it| it.file().starts_with("tests"));
            PANICS.fetch_add(usize::from(!is_ours), Ordering::Relaxed);
            usual(info);
        }));
    });
    PANICS.load(Ordering::Relaxed)
}

fn mutate(file: &mut Vec<u8>, rng: &mut Rng) {
    let (at, len) = (rng.usize(..file.len()), file.len());
    let numbers = [
        0,
        1,
        2,
        3,
        7,
        8,
        64,
        -1,
        -2,
        1 << 16,
        i32::MAX.into(),
        1 << 32,
        1 << 39,
        i64::MAX,
        i64::MIN,
    ];
    match rng.u8(..12) {
        0..4 => file[at] ^= 1 << rng.u8(..8),
        4..6 => file[at] = rng.u8(..),
        6..10 => {
            let width = [4, 8][rng.usize(..2)];
            let bytes = rng.choice(numbers).unwrap().to_le_bytes();
            file[at / width * width..]
                .iter_mut()
                .zip(&bytes[..width])
                .for_each(|(to, from)| *to = *from);
        }
        10 => file.copy_within(at..len.min(at + 8), rng.usize(..len - 8)),
        _ => drop(file.drain(at..len.min(at + 8))),
    }
}

/// Each mutant of the file must be an error, or a sound box: one that downloads, and saves as its value does.
pub fn assert_survives<T: DeviceDeep>(file: &[u8], trials: u64) {
    let (panics, mut refused) = (arrow_panics(), 0);
    let trials = if env::var_os("USM_LONG").is_some() { 50 * trials } else { trials };
    for seed in 0..trials {
        let (mut mutant, rng) = (file.to_vec(), &mut Rng::with_seed(seed));
        (0..rng.u8(1..4)).for_each(|_| mutate(&mut mutant, rng));
        match gpu().load::<T>(&mutant[..]) {
            Ok(device) => {
                let value =
                    device.download().unwrap_or_else(|error| panic!("seed {seed}: {error}"));
                assert!(
                    written(|file| device.save(file)).unwrap() == saved(&value).unwrap(),
                    "seed {seed}"
                );
            }
            Err(Error::Data { .. } | Error::TooLarge { .. }) => refused += 1,
            Err(error) => panic!("seed {seed}: {error}"),
        }
    }
    assert!(refused > trials / 4 && refused < trials, "{refused} of {trials} were refused");
    assert_eq!(arrow_panics(), panics);
}

fn stream_of(batch: &RecordBatch) -> Vec<u8> {
    let mut writer = StreamWriter::try_new(Vec::new(), &batch.schema()).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn a_mutated_file_is_an_error_or_a_sound_box() -> Outcome {
    let file = saved(&kinds())?;
    assert_survives::<Vec<Kinds>>(&file, 500);
    assert_survives::<Vec<Kinds>>(&stream_of(&batches(&file)[0]), 500);
    assert_survives::<Graph>(&saved(&Graph::of(9))?, 500);
    for codec in [CompressionType::LZ4_FRAME, CompressionType::ZSTD] {
        let options = IpcWriteOptions::default().try_with_compression(Some(codec))?;
        assert_survives::<Vec<Node>>(
            &file_of(&batches(&saved(&Graph::of(99).nodes)?), options),
            300,
        );
    }
    Ok(())
}

#[test]
fn a_file_that_is_cut_anywhere_is_an_error() -> Outcome {
    let file = saved(&Graph::of(5).nodes)?;
    for file in [stream_of(&batches(&file)[0]), file] {
        (0..file.len())
            .for_each(|len| assert_error(loaded::<Vec<Node>>(&file[..len]), &["cut short"]));
    }
    Ok(())
}

#[test]
fn a_corrupt_column_is_named() -> Outcome {
    let mut file = saved(&vec![(1u8, "a word")])?;
    let word = file.windows(4).position(|it| it == b"word").unwrap();
    file[word] = 0xff;
    assert_error(loaded::<Vec<(u8, String)>>(&file), &["corrupt", "column `_1`, rows 0 to 1"]);
    assert_eq!(loaded::<Vec<(u8,)>>(&file)?, [(1,)]);
    Ok(())
}

#[test]
fn sizes_past_the_devices_limit_are_refused_before_anything_is_uploaded() -> Outcome {
    let too_large = |result: usm_core::Result<()>| {
        assert!(matches!(result, Err(Error::TooLarge { .. })), "{result:?}")
    };
    let gpu = own_gpu();
    let nulls: ArrayRef = Arc::new(NullArray::new(1 << 39));
    too_large(gpu.load::<Vec<Option<u8>>>(&table([("value", nulls.clone())])[..]).map(drop));
    let item = Field::new_list_field(DataType::Null, true).into();
    let list = LargeListArray::new(item, OffsetBuffer::from_lengths([1 << 31]), nulls, None);
    too_large(
        gpu.load::<Vec<Vec<Option<[u64; 4]>>>>(&table([("value", Arc::new(list))])[..]).map(drop),
    );
    assert_eq!(gpu.stats().bytes_uploaded, 0);

    // A dictionary and compression both make much of little.
    let limits = wgpu::Limits {
        max_storage_buffer_binding_size: MIB,
        max_buffer_size: MIB,
        ..Default::default()
    };
    let small = gpu_with(limits);
    let (limit, text) = (small.capabilities().max_value_bytes as usize, "x".repeat(MIB as usize));
    let keys = Int8Array::from(vec![0; limit / text.len() + 1]);
    let repeated = arrow_array::DictionaryArray::new(keys, Arc::new(StringArray::from(vec![text])));
    too_large(small.load::<Vec<String>>(&table([("value", Arc::new(repeated))])[..]).map(drop));
    let zeros = RecordBatch::try_from_iter([(
        "other",
        Arc::new(Int8Array::from(vec![0; 4 * limit + 1])) as ArrayRef,
    )])?;
    let options = IpcWriteOptions::default().try_with_compression(Some(CompressionType::ZSTD))?;
    too_large(small.load::<Vec<()>>(&file_of(&[zeros], options)[..]).map(drop));
    assert_eq!(small.load::<Vec<u8>>(&saved(&vec![1u8])?[..])?.download()?, [1]);
    Ok(())
}

/// Passes on a few bytes at a time, with interruptions, and fails after `left` of them.
struct Flaky<T> {
    inner: T,
    left: usize,
    rng: Rng,
}

impl<T> Flaky<T> {
    fn new(inner: T, left: usize) -> Self {
        Self { inner, left, rng: Rng::with_seed(left as u64) }
    }

    fn pass(
        &mut self,
        most: usize,
        pass: impl FnOnce(&mut T, usize) -> io::Result<usize>,
    ) -> io::Result<usize> {
        match self.rng.usize(..9) {
            _ if self.left == 0 => Err(io::Error::new(ErrorKind::StorageFull, "no room")),
            0 => Err(ErrorKind::Interrupted.into()),
            len => {
                pass(&mut self.inner, len.min(most).min(self.left)).inspect(|len| self.left -= len)
            }
        }
    }
}

impl Read for Flaky<&[u8]> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.pass(bytes.len(), |inner, len| inner.read(&mut bytes[..len]))
    }
}

impl Write for Flaky<&mut Vec<u8>> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.pass(bytes.len(), |inner, len| inner.write(&bytes[..len]))
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.left == 0 { Err(io::Error::new(ErrorKind::StorageFull, "no room")) } else { Ok(()) }
    }
}

#[test]
fn an_error_of_the_writer_or_the_reader_comes_back_and_harms_nothing() -> Outcome {
    let (device, file) = (gpu().upload(&Graph::of(9).nodes)?, saved(&Graph::of(9).nodes)?);
    let is_full = |error| matches!(error, Some(Error::Io { kind: ErrorKind::StorageFull, message, .. }) if message.contains("no room"));
    for left in (0..file.len()).step_by(37).chain([file.len()]) {
        assert!(is_full(device.save(Flaky::new(&mut Vec::new(), left)).err()), "{left}");
        assert!(is_full(gpu().load::<Vec<Node>>(Flaky::new(&file[..], left)).err()), "{left}");
    }
    assert_eq!(written(|file| device.save(Flaky::new(file, usize::MAX)))?, file);
    assert_eq!(
        gpu().load::<Vec<Node>>(Flaky::new(&file[..], usize::MAX))?.download()?,
        Graph::of(9).nodes
    );
    Ok(())
}
