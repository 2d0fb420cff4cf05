//! Arrow files: `save` and `load`.

mod damaged;
mod foreign;
mod kinds;
mod published;
mod round_trips;
#[allow(dead_code, reason = "it is shared with the `data` tests")]
#[path = "../../data/types/samples.rs"]
mod samples;

use std::io::Cursor;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_ipc::reader::FileReader;
use arrow_ipc::writer::{FileWriter, IpcWriteOptions};
use usm_core::{DeviceDeep, Result};

use crate::common::gpu;

fn written(save: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<Vec<u8>> {
    let mut file = Vec::new();
    save(&mut file).map(|()| file)
}

fn saved<T: DeviceDeep>(value: &T) -> Result<Vec<u8>> {
    written(|file| gpu().upload(value)?.save(file))
}

fn loaded<T: DeviceDeep>(file: &[u8]) -> Result<T> {
    gpu().load::<T>(file)?.download()
}

/// As arrow-rs reads them.
fn batches(file: &[u8]) -> Vec<RecordBatch> {
    FileReader::try_new(Cursor::new(file), None).unwrap().map(Result::unwrap).collect()
}

/// As arrow-rs writes them.
fn file_of(batches: &[RecordBatch], options: IpcWriteOptions) -> Vec<u8> {
    let mut writer =
        FileWriter::try_new_with_options(Vec::new(), &batches[0].schema(), options).unwrap();
    batches.iter().for_each(|batch| writer.write(batch).unwrap());
    writer.into_inner().unwrap()
}

fn table<const N: usize>(columns: [(&str, ArrayRef); N]) -> Vec<u8> {
    file_of(&[RecordBatch::try_from_iter(columns).unwrap()], IpcWriteOptions::default())
}
