//! A forest of boxed trees judges many rows, one thread for each row.

use anyhow::Result;
use rayon::prelude::*;
use usm_core::at;

use super::Bench;
use crate::contenders::raw::STORAGE;
use crate::contenders::{close, usm};
use crate::report::grouped;
use crate::shapes::forest::{self, FEATURES, NODES, ROOTS, Tree};
use crate::shapes::{Item, lists};

const WITH_PATHS: &str = "
fn predict(i: u32, trees: Vec<Tree>, rows: Vec<Vec<f32>>, sums: Vec<f32>) {
    let row = rows[i];
    var sum = 0.0;
    for (var t = 0u; t < trees.len; t++) {
        var tree = trees[t];
        while tree.tag == Tree_Split {
            if row[tree.Split.feature] <= tree.Split.threshold {
                tree = tree.Split.left;
            } else {
                tree = tree.Split.right;
            }
        }
        sum += tree.Leaf._0;
    }
    sums[i] = sum;
}";

/// A node is one 16-byte load: feature, threshold or value, left child, right child.
const BY_HAND: &str = "
@group(0) @binding(0) var<storage, read> nodes: array<vec4u>;
@group(0) @binding(1) var<storage, read> roots: array<u32>;
@group(0) @binding(2) var<storage, read> rows: array<f32>;
@group(0) @binding(3) var<storage, read_write> sums: array<f32>;

@compute @workgroup_size(WORKGROUP)
fn predict(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&sums) { return; }
    let row = id.x * FEATURES;
    var sum = 0.0;
    for (var t = 0u; t < arrayLength(&roots); t++) {
        var node = nodes[roots[t]];
        while node.x != 0xffffffff {
            node = nodes[select(node.w, node.z, rows[row + node.x] <= bitcast<f32>(node.y))];
        }
        sum += bitcast<f32>(node.y);
    }
    sums[id.x] = sum;
}";

/// The sum of the leaves that each row reaches.
pub fn run(bench: &Bench) -> Result<()> {
    let Bench { gpu, raw, .. } = bench;
    let trees = &forest::forest(bench.scaled(1000));
    let rows = &lists::rows(bench.scaled(128_000), FEATURES, 6);
    let expected = &predict(trees, rows);
    let about = format!("{} rows through {}", grouped(rows.len()), forest::about(trees.len()));
    bench.kernel_case("forest", &about, 0, |race| {
        race.enter("usm", || {
            let kernel =
                gpu.kernel::<(Vec<Tree>, Vec<Vec<f32>>, Vec<f32>)>(WITH_PATHS, "predict")?;
            let inputs = (gpu.upload(trees)?, gpu.upload(rows)?);
            Ok(usm::kernel(
                gpu,
                gpu.zeros::<f32>(rows.len())?,
                move |sums| kernel.run(rows.len(), (&inputs.0, &inputs.1, &*sums)),
                |sums| sums.view(at![]).fill(0.0),
                |sums| close(&sums.download()?, expected),
            ))
        });
        for workgroup in [64, 256] {
            race.enter(&format!("WGSL, workgroups of {workgroup}"), || {
                let columns = Tree::columns(trees);
                let buffers = [
                    raw.storage(&columns[NODES])?,
                    raw.storage(&columns[ROOTS])?,
                    raw.storage(&rows.concat())?,
                    raw.buffer(4 * rows.len() as u64, STORAGE)?,
                ];
                let source =
                    format!("const WORKGROUP = {workgroup}; const FEATURES = {FEATURES};{BY_HAND}");
                let groups = [rows.len().div_ceil(workgroup), 1];
                let dispatch =
                    raw.bind(&raw.pipeline(&source, "predict"), (0..).zip(&buffers), groups)?;
                Ok(raw.kernel(dispatch, &buffers[3], |sums| close(sums, expected)))
            });
        }
    });
    Ok(())
}

/// Each tree takes a block of rows at a time, so that it stays in cache.
fn predict(trees: &[Tree], rows: &[Vec<f32>]) -> Vec<f32> {
    let mut sums = vec![0.0; rows.len()];
    sums.par_chunks_mut(1024).zip(rows.par_chunks(1024)).for_each(|(sums, rows)| {
        for tree in trees {
            sums.iter_mut().zip(rows).for_each(|(sum, row)| *sum += tree.predict(row));
        }
    });
    sums
}
