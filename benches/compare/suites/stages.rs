//! Each stage of a transfer by itself, to show which one bounds it.

use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::{Result, ensure};
use rayon::prelude::*;
use usm_core::__private::{count_words, flatten, walk};
use usm_core::bytemuck;
use usm_core::wgpu::{BufferUsages, MapMode};

use super::Bench;
use super::transfers::{nested_subject, trees_subject};
use crate::contenders::raw::{READBACK, Raw, STORAGE};
use crate::contenders::{self, expert, same, usm};
use crate::race::{Contender, Race};
use crate::shapes::graph::{Graph, NODE_BYTES};
use crate::shapes::{Item, Root, Subject, chunk_len, lists, wrapping_sum};

/// The cases.
#[rustfmt::skip]
pub const WORKS: &[&str] = &[
    "graph-up", "graph-down", "skewed-up", "skewed-down", "nested-up", "nested-down",
    "trees-up", "trees-down", "4MiB-up", "4MiB-down",
];

/// The stages for each shape.
pub fn run(bench: &Bench) -> Result<()> {
    both_ways(bench, "graph", || Graph::even(bench.nodes()))?;
    both_ways(bench, "skewed", || Graph::skewed(bench.scaled(500_000)))?;
    both_ways(bench, "nested", || nested_subject(bench))?;
    both_ways(bench, "trees", || trees_subject(bench))?;
    both_ways(bench, "4MiB", || Graph::even((4 << 20) / NODE_BYTES))
}

fn both_ways<R: Root>(bench: &Bench, shape: &str, make: impl FnOnce() -> Subject<R>) -> Result<()> {
    let [up, down] = ["up", "down"].map(|way| format!("{shape}-{way}"));
    if !bench.wants(&up) && !bench.wants(&down) {
        return Ok(());
    }
    let Bench { gpu, raw, .. } = bench;
    let subject = &make();
    let image = &flatten(&*subject.get())?;
    let (words, sum) = (image.words().len(), wrapping_sum(image.words()));
    let flat = &Subject::new(String::new(), move || lists::floats(words, 2));
    let about = format!("{}; {words} words in usm's layout", subject.about);

    bench.case(&up, &about, subject.bytes, |race: &mut Race<'_>| {
        race.enter("usm", || usm::upload(gpu, subject));
        race.enter("usm, counting", || {
            let count = || Ok(count_words(&*subject.get())?);
            Ok(Contender::making(count, |&counted| same(&[counted], &[words])))
        });
        race.enter("usm, counting and building columns", || {
            let add_up = || {
                let total = AtomicU32::new(0);
                walk(&*subject.get(), &|run| {
                    total.fetch_add(wrapping_sum(run), Ordering::Relaxed);
                })?;
                Ok(total.into_inner())
            };
            Ok(Contender::making(add_up, |&total| same(&[total], &[sum])))
        });
        race.enter("usm, as many words in a flat list", || usm::upload(gpu, flat));
        for slices in expert::SLICES {
            race.enter(&expert::name(slices), || expert::upload(raw, subject, slices));
        }
        race.enter("expert, counting and building columns", || expert::walk(subject));
        race.enter("all cores fill staging memory", || fill_staging(raw, words));
    });
    bench.case(&down, &about, subject.bytes, |race| {
        race.enter("usm", || usm::download(gpu, subject));
        race.enter("usm, from host memory", || {
            Ok(contenders::download(subject, |value| Ok(image.read_into(value)?)))
        });
        race.enter("usm, as many words in a flat list", || usm::download(gpu, flat));
        for slices in expert::SLICES {
            race.enter(&expert::name(slices), || expert::download(raw, subject, slices));
        }
        race.enter("expert, from host memory", || Ok(scatter(subject)));
        race.enter("the device copies to staging memory", || copy_out(raw, image.words()));
    });
    Ok(())
}

/// The expert's download, from columns that are already in ordinary memory.
fn scatter<R: Root>(subject: &Subject<R>) -> Contender<'_> {
    let value = subject.get();
    let columns: Vec<Vec<u32>> = Item::columns(&value).into_iter().map(Vec::from).collect();
    let chunk = chunk_len(value.len(), subject.bytes);
    contenders::download(subject, move |value| {
        let columns: Vec<&[u32]> = columns.iter().map(Vec::as_slice).collect();
        let chunks = value.par_chunks_mut(chunk).enumerate().with_max_len(1);
        chunks.for_each(|(n, items)| Item::read::<true>(items, n * chunk, &columns));
        Ok(())
    })
}

/// Every core copies one block from its cache into a mapped buffer, again and again.
fn fill_staging(raw: &Raw, words: usize) -> Result<Contender<'_>> {
    const BYTE: u8 = 7;
    let bytes = 4 * words as u64;
    let staging = raw.buffer(bytes, BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC)?;
    raw.map(&staging, MapMode::Write)?;
    let block = vec![BYTE; 64 << 10];
    Ok(Contender::reusing(
        staging,
        move |staging| {
            let mut mapping = staging.get_mapped_range_mut(..)?;
            let (mut rest, mut targets) = (mapping.slice(..), Vec::new());
            while !rest.is_empty() {
                targets.extend(rest.split_off(..block.len().min(rest.len())));
            }
            targets.into_par_iter().for_each(|mut to| to.copy_from_slice(&block[..to.len()]));
            Ok(())
        },
        |staging| {
            staging.unmap();
            let is_filled = |bytes: &[u8]| bytes.iter().all(|&byte| byte == BYTE);
            ensure!(raw.read(std::slice::from_ref(staging), is_filled)?, "a byte was left out");
            raw.map(staging, MapMode::Write)
        },
    ))
}

/// One copy of `words` from the device, and the wait until they are mapped.
fn copy_out<'a>(raw: &'a Raw, words: &'a [u32]) -> Result<Contender<'a>> {
    let buffers = [raw.buffer(size_of_val(words) as u64, STORAGE)?];
    raw.queue.write_buffer(&buffers[0], 0, bytemuck::cast_slice(words));
    Ok(Contender::reusing(
        raw.buffer(buffers[0].size(), READBACK)?,
        move |staging| raw.read_through(&buffers, staging, |_| ()),
        |staging| raw.read_mapped(staging, |bytes| same(bytemuck::cast_slice(bytes), words))?,
    ))
}
