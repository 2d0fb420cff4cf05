//! Nested data goes to the GPU, a kernel walks it, and the results come back in the same structs.

use usm_core::{DeviceDeep, Gpu};

#[derive(DeviceDeep)]
struct Graph {
    nodes: Vec<Node>,
}

#[derive(DeviceDeep)]
struct Node {
    pos: Vec<i32>,
    total: i32,
}

const SOURCE: &str = "
fn sum(i: u32, graph: Graph, start: i32) {
    let node = graph.nodes[i];
    var total = start;
    for (var k = 0u; k < node.pos.len; k++) { total += node.pos[k]; }
    node.total = total;
}";

fn main() -> usm_core::Result<()> {
    let nodes = [vec![1, 2, 3], vec![], vec![40, 50]].map(|pos| Node { pos, total: 0 });
    let mut graph = Graph { nodes: nodes.into() };

    let gpu = Gpu::new()?;
    let device = gpu.upload(&graph)?;
    let sum = gpu.kernel::<(Graph, i32)>(SOURCE, "sum")?;
    sum.run(graph.nodes.len(), (&device, 10))?;
    device.download_into(&mut graph)?;

    let totals: Vec<i32> = graph.nodes.iter().map(|node| node.total).collect();
    assert_eq!(totals, [16, 10, 100]);
    println!("totals: {totals:?}");
    Ok(())
}

#[test]
fn the_kernel_checks_with_no_warning() -> usm_core::Result<()> {
    let source = usm_core::Source::new("sum", SOURCE);
    assert_eq!(source.check::<(Graph, i32)>("sum")?, []);
    Ok(())
}
