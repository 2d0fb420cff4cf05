//! The main graph's nodes as an Arrow file, against going through the host's `Vec`s with arrow-rs.

use std::fs::{self, File};
use std::io::{BufReader, BufWriter, Cursor, Write};
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::{env, process};

use anyhow::{Context, Result, ensure};
use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Int32Type, UInt32Type};
use arrow_array::{ArrayRef, ArrowPrimitiveType, LargeListArray, PrimitiveArray, RecordBatch};
use arrow_buffer::{Buffer, OffsetBuffer};
use arrow_ipc::reader::{FileDecoder, FileReader, read_footer_length};
use arrow_ipc::writer::FileWriter;
use arrow_ipc::{Block, root_as_footer};
use arrow_schema::{DataType, Field};
use rayon::prelude::*;
use usm_core::__private::FileSink;
use usm_core::{DeviceBox, Gpu, at};

use super::Bench;
use super::sizes::{device_bytes_on_host, peak_resident};
use crate::race::{Contender, Race, time};
use crate::report::Outcome;
use crate::shapes::graph::{Graph, Node};

/// As usm's own files have.
const BATCH_ROWS: usize = 1 << 15;

type Nodes = DeviceBox<Vec<Node>>;
/// Is given the box and a file of it. It writes a new file, and gives the nodes that it has built, so that dropping them is not timed.
type Save = fn(&Nodes, &Buffer, &mut Vec<u8>) -> Result<Vec<Node>>;

fn batch_of(nodes: &[Node]) -> Result<RecordBatch> {
    fn column<T: ArrowPrimitiveType>(
        nodes: &[Node],
        field: impl Fn(&Node) -> T::Native,
    ) -> ArrayRef {
        Arc::new(PrimitiveArray::<T>::from_iter_values(nodes.iter().map(field)))
    }
    let offsets = OffsetBuffer::<i64>::from_lengths(nodes.iter().map(|node| node.pos.len()));
    let mut values = Vec::with_capacity(offsets[nodes.len()] as usize);
    nodes.iter().for_each(|node| values.extend_from_slice(&node.pos));
    let values = Arc::new(PrimitiveArray::<Int32Type>::from(values));
    let pos = LargeListArray::try_new(
        Field::new_list_field(DataType::Int32, false).into(),
        offsets,
        values,
        None,
    )?;
    Ok(RecordBatch::try_from_iter([
        ("pos", Arc::new(pos) as ArrayRef),
        ("weight", column::<Int32Type>(nodes, |node| node.weight)),
        ("total", column::<Int32Type>(nodes, |node| node.total)),
        ("rank", column::<Float32Type>(nodes, |node| node.rank)),
        ("level", column::<UInt32Type>(nodes, |node| node.level)),
        ("id", column::<UInt32Type>(nodes, |node| node.id)),
    ])?)
}

/// Gives the node in each row.
fn rows_of(batch: &RecordBatch) -> impl Fn(usize) -> Node + Sync {
    fn column<T: ArrowPrimitiveType>(array: &ArrayRef) -> &[T::Native] {
        array.as_primitive::<T>().values()
    }
    let lists = batch["pos"].as_list::<i64>();
    let (offsets, values) = (lists.value_offsets(), column::<Int32Type>(lists.values()));
    let [weight, total] = ["weight", "total"].map(|name| column::<Int32Type>(&batch[name]));
    let [level, id] = ["level", "id"].map(|name| column::<UInt32Type>(&batch[name]));
    let rank = column::<Float32Type>(&batch["rank"]);
    move |n| Node {
        pos: values[offsets[n] as usize..offsets[n + 1] as usize].to_vec(),
        weight: weight[n],
        total: total[n],
        rank: rank[n],
        level: level[n],
        id: id[n],
    }
}

fn read_plainly(file: &[u8]) -> Result<Vec<Node>> {
    let mut nodes = Vec::new();
    for batch in FileReader::try_new(Cursor::new(file), None)? {
        let batch = batch?;
        nodes.extend((0..batch.num_rows()).map(rows_of(&batch)));
    }
    Ok(nodes)
}

/// It copies nothing of the file.
fn read_on_all_cores(file: &Buffer) -> Result<Vec<Node>> {
    let (before, trailer) = file.split_last_chunk().context("no footer")?;
    let footer = root_as_footer(&before[before.len() - read_footer_length(*trailer)?..])
        .ok()
        .context("a bad footer")?;
    let schema = arrow_ipc::convert::try_fb_to_schema(footer.schema().context("no schema")?)?;
    let decoder = FileDecoder::new(schema.into(), footer.version());
    let blocks: Vec<&Block> = footer.recordBatches().into_iter().flatten().collect();
    let decode = |block: &Block| {
        decoder.read_record_batch(block, &file.slice(block.offset() as usize))?.context("no batch")
    };
    let batches = blocks.into_par_iter().map(decode).collect::<Result<Vec<_>>>()?;
    let rows: Vec<_> = batches.iter().map(rows_of).collect();
    let (count, each) = (batches.iter().map(RecordBatch::num_rows).sum(), batches[0].num_rows());
    ensure!(batches.iter().rev().skip(1).all(|it| it.num_rows() == each), "the batches are uneven");
    Ok((0..count).into_par_iter().map(|n| rows[n / each](n % each)).collect())
}

/// With more than one batch in a `wave`, all cores build the next, and copy the last into the file as usm does.
fn write(nodes: Vec<Node>, wave: usize, file: &mut Vec<u8>) -> Result<Vec<Node>> {
    let file: &mut dyn Write = if wave == 1 { file } else { &mut FileSink(file) };
    let mut writer = FileWriter::try_new(file, &batch_of(&[])?.schema())?;
    let mut ready = Vec::new();
    for nodes in nodes.chunks(wave * BATCH_ROWS).chain([&[][..]]) {
        let mut next = Ok(Vec::new());
        rayon::in_place_scope(|scope| {
            match wave {
                1 => next = nodes.chunks(BATCH_ROWS).map(batch_of).collect(),
                _ => scope.spawn(|_| next = nodes.par_chunks(BATCH_ROWS).map(batch_of).collect()),
            }
            ready.iter().try_for_each(|batch| writer.write(batch))
        })?;
        ready = next?;
    }
    Ok(writer.finish().map(|()| nodes)?)
}

/// Loading and saving, in memory.
pub fn run(bench: &Bench) -> Result<()> {
    let (gpu, graph) = (&bench.gpu, &Graph::even(bench.nodes()));
    let (device, mut file) = (&gpu.upload(&graph.get().nodes)?, Vec::new());
    device.save(&mut file)?;
    let (file, about) =
        (&Buffer::from(file), format!("An Arrow file in memory of {}", graph.about));
    let holds =
        |device: &Nodes| graph.check_download(|value| Ok(device.download_into(&mut value.nodes)?));
    let waited = |device: Nodes| gpu.wait().map(|()| device);

    bench.case("load", &about, graph.bytes, |race| {
        race.enter("usm", || Ok(Contender::making(|| Ok(waited(gpu.load(&file[..])?)?), holds)));
        let through_read = || Ok(waited(gpu.load(Cursor::new(&file[..]))?)?);
        race.enter("usm, from any `Read`", || Ok(Contender::making(through_read, holds)));
        let readers: [(_, fn(&Buffer) -> _); 2] = [
            ("plain, by way of Vecs", |file| read_plainly(file)),
            ("expert, by way of Vecs", read_on_all_cores),
        ];
        for (name, read) in readers {
            let load =
                move || read(file).and_then(|nodes| Ok((waited(gpu.upload(&nodes)?)?, nodes)));
            race.enter(name, || Ok(Contender::making(load, move |(device, _)| holds(device))));
        }
        race.enter("one thread only reads the file", || {
            let read = |piece: &mut Vec<u8>| {
                file.chunks(piece.len()).for_each(|bytes| {
                    std::hint::black_box(&mut *piece)[..bytes.len()].copy_from_slice(bytes)
                });
                Ok(())
            };
            Ok(Contender::reusing(vec![0; 32 << 20], read, |_| Ok(())))
        });
    });

    // Each writes into memory that it keeps, since the faults of new pages would take longer than all the rest.
    bench.case("save", &about, graph.bytes, |race| {
        let mut enter = |name, save: Save| {
            let run = move |(to, nodes): &mut (Vec<u8>, Vec<Node>), times| {
                (0..times).try_fold(0.0, |seconds, _| {
                    to.clear();
                    *nodes = Vec::new();
                    Ok(seconds + time(1, || save(device, file, to).map(|built| *nodes = built))?)
                })
            };
            // Freeing millions of lists would slow the next allocations, which are timed.
            let check = |(file, _): &mut (Vec<u8>, _)| {
                holds(&gpu.upload(&*ManuallyDrop::new(read_plainly(file)?))?)
            };
            race.enter(name, || Ok(Contender::new(Default::default(), run, |_| Ok(()), check)));
        };
        enter("usm", |device, _, to| Ok(device.save(to).map(|()| Vec::new())?));
        enter("usm, to any `Write`", |device, _, to| {
            Ok(device.save(to as &mut dyn Write).map(|()| Vec::new())?)
        });
        enter("plain, by way of Vecs", |device, _, to| write(device.download()?, 1, to));
        enter("expert, by way of Vecs", |device, _, to| write(device.download()?, 16, to));
        enter("one thread only writes the file", |_, file, to| {
            file.chunks(4 << 20).for_each(|bytes| to.extend_from_slice(bytes));
            Ok(Vec::new())
        });
    });
    Ok(())
}

/// The host memory that saving and loading take, for ten times the main graph and a file on disk.
pub fn memory(bench: &Bench) -> Result<()> {
    let graph = &*ManuallyDrop::new(Graph::even(10 * bench.nodes()));
    let (path, about) = (
        env::temp_dir().join(format!("usm-{}.arrow", process::id())),
        format!("Beyond {}", graph.about),
    );
    let device = bench.gpu.upload(&*graph.get())?;
    bench.case("memory", &about, graph.bytes, |race| {
        record(race, "usm, peak resident of a save", &bench.gpu, || {
            Ok(device.view(at![nodes]).save(BufWriter::new(File::create(&path)?)).map(|()| 0)?)
        });
        let mut loaded: Option<Nodes> = None;
        record(race, "usm, peak resident of a load", &bench.gpu, || {
            let device = loaded.insert(bench.gpu.load(BufReader::new(File::open(&path)?))?);
            Ok(device_bytes_on_host(&bench.gpu, device.size_in_bytes()))
        });
        race.record("usm, the loaded box", || {
            let device = loaded.context("nothing was loaded")?;
            graph.check_download(|value| Ok(device.download_into(&mut value.nodes)?))?;
            Ok(Outcome::Bytes(device.size_in_bytes()))
        });
    });
    Ok(fs::remove_file(path)?)
}

/// `work` gives the bytes that are the device's, and not the host's.
fn record(race: &mut Race<'_>, name: &str, gpu: &Gpu, work: impl FnOnce() -> Result<u64>) {
    race.record(name, || {
        gpu.trim();
        gpu.wait()?;
        let (peak, on_device) = peak_resident(work)?;
        Ok(Outcome::Bytes(peak.saturating_sub(on_device)))
    });
}
