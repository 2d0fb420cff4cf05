//! The list sum, with its loop written in every common way.

use anyhow::Result;
use usm_core::__private::{Optimisations, without};
use usm_core::{DeviceBox, Gpu, at};

use crate::contenders::{same, usm};
use crate::race::Contender;
use crate::shapes::graph::Graph;
use crate::suites::Bench;

/// Each adds up `node.pos` in `total`. `one` is an argument whose value is 1.
const SPELLINGS: &[(&str, &str)] = &[
    ("for", "for (var k = 0u; k < node.pos.len; k++) { total += node.pos[k]; }"),
    ("length in a let", "let n = node.pos.len; for (var k = 0u; k < n; k++) { total += node.pos[k]; }"),
    ("while", "var k = 0u; while k < node.pos.len { total += node.pos[k]; k++; }"),
    ("loop", "var k = 0u; loop { if k >= node.pos.len { break; } total += node.pos[k]; k += 1; }"),
    (
        "loop with continuing",
        "var k = 0u; loop { if k == node.pos.len { break; } total += node.pos[k]; continuing { k++; } }",
    ),
    (
        "loop with break if",
        "var k = 0u; let n = node.pos.len;
        if n > 0u { loop { total += node.pos[k]; continuing { k++; break if k >= n; } } }",
    ),
    ("backwards", "for (var k = node.pos.len; k > 0u; k--) { total += node.pos[k - 1u]; }"),
    ("i32 counter", "for (var k = 0; k < i32(node.pos.len); k++) { total += node.pos[k]; }"),
    ("i32, backwards", "for (var k = i32(node.pos.len) - 1; k >= 0; k--) { total += node.pos[k]; }"),
    ("step in an argument", "for (var k = 0u; k < node.pos.len; k += one) { total += node.pos[k]; }"),
    (
        "step of 2",
        "for (var k = 0u; k + 1u < node.pos.len; k += 2u) { total += node.pos[k] + node.pos[k + 1u]; }
        if node.pos.len % 2u == 1u { total += node.pos[node.pos.len - 1u]; }",
    ),
];

/// `expected` holds the sum of each node's list.
pub fn run(bench: &Bench, graph: &Graph, expected: &[i32]) -> Result<()> {
    if !bench.wants("spellings") {
        return Ok(());
    }
    let gpus = [bench.gpu.clone(), without(&bench.gpu, Optimisations::STRIP_MINING)];
    let boxes = [usm::send(&gpus[0], graph)?, usm::send(&gpus[1], graph)?];
    bench.kernel_case("spellings", "The list sum, by how its loop is written", 0, |race| {
        for (name, body) in SPELLINGS {
            race.enter(&format!("usm, {name}"), || list_sum(&gpus[0], &boxes[0], body, expected));
        }
        race.enter("usm, no strip-mining, while", || {
            list_sum(&gpus[1], &boxes[1], SPELLINGS[2].1, expected)
        });
    });
    Ok(())
}

fn list_sum<'a>(
    gpu: &'a Gpu,
    graph: &'a DeviceBox<Graph>,
    body: &str,
    expected: &'a [i32],
) -> Result<Contender<'a>> {
    let source = format!(
        "fn sum(i: u32, graph: Graph, one: u32) {{
            let node = graph.nodes[i];
            var total = 0;
            {body}
            node.total = total;
        }}"
    );
    let kernel = gpu.kernel::<(Graph, u32)>(&source, "sum")?;
    Ok(usm::kernel(
        gpu,
        graph.view(at![nodes[..].total]),
        move |_| kernel.run(expected.len(), (graph, 1)),
        |totals| totals.fill(-1),
        |totals| same(&totals.read()?, expected),
    ))
}
