//! The forms that a kernel's argument may take.

use usm_core::{Error, Path, at};

use crate::common::{assert_error, gpu, own_gpu};
use crate::support::*;

const ADD: &str = "fn k(i: u32, to: Vec<u32>, more: Vec<u32>) { to[i] += more[i]; }";

#[test]
fn every_form_is_read() -> Outcome {
    let add = gpu().kernel::<(Vec<u32>, Vec<u32>)>(ADD, "k")?;
    let total = gpu().zeros::<u32>(2)?;
    let mut host = vec![1u32, 10];
    let (mut device, mut shared) = (gpu().upload(&host)?, gpu().share(host.clone())?);
    add.run(2, (&total, &device))?;
    add.run(2, (&total, &mut device))?;
    add.run(2, (&total, device.view(at![])))?;
    add.run(2, (&total, &device.view(at![])))?;
    add.run(2, (&total, &mut shared))?;
    add.run(2, (&total, &mut host))?;
    add.run(2, (&total, &mut host[..]))?;
    add.run(2, (&total, &host))?;
    add.run(2, (&total, &host[..]))?;
    add.run(2, (&total, host))?;
    assert_eq!(total.download()?, [10, 100]);
    Ok(())
}

#[test]
fn a_mutable_host_value_is_written_back_before_the_call_returns() -> Outcome {
    let add = gpu().kernel::<(Vec<u32>, Vec<u32>)>(ADD, "k")?;
    let mut host = vec![1u32, 2, 3, 4];
    add.run(4, (&mut host, vec![10; 4]))?;
    add.run(2, (&mut host[1..3], vec![100; 2]))?;
    add.run(0, (&mut host[..0], vec![]))?;
    assert_eq!(host, [11, 112, 113, 14]);

    let source =
        "fn k(i: u32, graph: Graph, node: Node) { graph.nodes[3].edges[i] = i; node.rank = 2.0; }";
    let (mut graph, mut node) = (Graph::of(4), Node::default());
    gpu().kernel::<(Graph, Node)>(source, "k")?.run(3, (&mut graph, &mut node))?;
    assert_eq!((&graph.nodes[3].edges, node.rank), (&vec![0, 1, 2], 2.0));
    assert_eq!(graph.nodes[..3], Graph::of(3).nodes);
    Ok(())
}

#[test]
fn a_store_through_a_value_that_is_only_sent_is_refused() -> Outcome {
    let source = "fn put(list: Vec<u32>) { list[0] = 9u; }
        fn k(i: u32, kept: Vec<u32>, lost: Vec<u32>) { kept[0] = 9u; var h = kept; if i == 0u { h = lost; } put(h); }";
    let kernel = gpu().kernel::<(Vec<u32>, Vec<u32>)>(source, "k")?;
    let (kept, host) = (gpu().upload(&vec![1u32])?, vec![1u32]);
    assert_error(kernel.run(1, (&kept, &host)), &["lost", "&mut"]);
    assert_error(kernel.run(1, (&kept, &host[..])), &["lost", "&mut"]);
    assert_error(kernel.run(1, (&kept, host)), &["lost", "&mut"]);
    assert_eq!(kept.download()?, [1], "the kernel did not run");
    Ok(())
}

#[test]
fn a_value_is_sent_as_it_is_at_the_call() -> Outcome {
    let add = gpu().kernel::<(Vec<u32>, Vec<u32>)>(ADD, "k")?;
    let (total, mut host) = (gpu().zeros::<u32>(1)?, vec![0]);
    for n in 1..=300 {
        host[0] = n;
        add.run(1, (&total, &host))?;
    }
    assert_eq!(total.download()?, [300 * 301 / 2]);
    Ok(())
}

#[test]
fn only_the_columns_that_the_kernel_may_write_come_back() -> Outcome {
    let gpu = own_gpu();
    let source = "fn k(i: u32, a: Graph, b: Graph) { a.nodes[i].rank = f32(b.nodes[i].edges[9]); }";
    let kernel = gpu.kernel::<(Graph, Graph)>(source, "k")?;
    let mut a = Graph { nodes: vec![Node { edges: vec![3; 50], rank: 0.0 }; 1000] };
    let mut b = a.clone();
    let (_, fetched) = moved(&gpu, || Ok(kernel.run(1000, (&mut a, &mut b))?))?;
    assert!(fetched <= 4000 + KIB, "{fetched}");
    assert!(a.nodes.iter().all(|node| node.rank == 3.0 && node.edges == [3; 50]));
    assert!(b.nodes.iter().all(|node| node.rank == 0.0));
    Ok(())
}

#[test]
fn a_fault_is_returned_by_the_call_that_writes_back() -> Outcome {
    let gpu = own_gpu();
    let mut host = vec![1u32, 2];
    let result = gpu.kernel::<(Vec<u32>, Vec<u32>)>(ADD, "k")?.run(3, (&mut host, vec![5; 3]));
    assert!(matches!(result, Err(Error::Fault { index: 2, length: 2, .. })), "{result:?}");
    assert_eq!(host, [1, 2]);
    Ok(gpu.wait()?)
}

#[test]
fn several_views_of_one_box_are_read_and_written_in_one_call() -> Outcome {
    let source =
        "fn k(i: u32, row: Vec<f32>, column: Vec<f32>, back: Vec<f32>, all: Grid, sums: Vec<f32>) {
        sums[i] = row[i] + column[i] + back[i] + all.rows[2][i];
        column[i] = -1.0;
    }";
    let kernel = gpu().kernel::<(Vec<f32>, Vec<f32>, Vec<f32>, Grid, Vec<f32>)>(source, "k")?;
    let mut grid = Grid::ragged(&[4, 7, 5, 6]);
    let device = gpu().upload(&grid)?;
    let paths: [Path<Grid, _>; _] =
        [at![rows[0]], at![rows[1..][4]], at![rows[1][..3;-1]], at![rows[3][1..;2]]];
    let [row, column, back, sums] = paths.map(|path| device.view(path));
    kernel.run(3, (row, column, back, &device, sums))?;
    for i in 0..3 {
        grid.rows[3][1 + 2 * i] = (i + (104 + 100 * i) + (102 - i) + (200 + i)) as f32;
        grid.rows[1 + i][4] = -1.0;
    }
    assert_eq!(device.download()?, grid);
    Ok(())
}

#[test]
fn two_views_of_one_place_are_the_same_memory() -> Outcome {
    let source = "fn k(i: u32, a: Vec<f32>, b: Vec<f32>) { a[1] = 5.0; b[2] += 1.0; a[0] = a[1]; }";
    let device = gpu().upload(&Grid::ragged(&[3, 4]))?;
    let (column, row) = (device.view(at![rows[..][2]]), device.view(at![rows[1]]));
    gpu().kernel::<(Vec<f32>, Vec<f32>)>(source, "k")?.run(1, (&column, row))?;
    assert_eq!(column.read()?, [6.0, 6.0]);
    Ok(())
}

#[test]
fn only_the_columns_that_a_kernel_touches_are_sent() -> Outcome {
    const LEN: usize = 50_000;
    let gpu = own_gpu();
    let mut graph = Graph { nodes: vec![Node { edges: vec![1; 20], rank: 0.0 }; LEN] };
    // The body, and the words of each node that go up and come back.
    for (body, up, down) in [
        ("v.nodes[i].rank += 1.0;", 1, 1),
        ("v.nodes[i].rank += f32(v.nodes[i].edges.len);", 3, 1),
        ("v.nodes[i].rank += f32(v.nodes[i].edges[3]);", 23, 1),
        ("v.nodes[i].edges[0] = 7u;", 22, 20),
        ("_ = v.nodes.len;", 0, 0),
    ] {
        let source = format!("fn k(i: u32, v: Graph) {{ {body} }}");
        let kernel = gpu.kernel::<(Graph,)>(&source, "k")?;
        let (sent, fetched) = moved(&gpu, || Ok(kernel.run(LEN, (&mut graph,))?))?;
        assert_eq!([sent, fetched].map(|bytes| bytes / (4 * LEN as u64)), [up, down], "{body}");
    }
    let node = Node { edges: [vec![7], vec![1; 19]].concat(), rank: 22.0 };
    assert!(graph.nodes == vec![node; LEN]);
    Ok(())
}

#[test]
fn a_field_that_a_kernel_does_not_touch_is_not_walked() -> Outcome {
    type Pair = (u32, std::cell::RefCell<Vec<u32>>);
    let pairs: Vec<Pair> = vec![(5, vec![1].into()), (6, vec![2].into())];
    let kernel = |body: &str| {
        let source =
            format!("fn k(i: u32, v: Vec<Tuple<u32, Vec<u32>>>, out: Vec<u32>) {{ {body} }}");
        gpu().kernel::<(Vec<Pair>, Vec<u32>)>(&source, "k")
    };
    let (mut out, _held) = (vec![0; 2], pairs[1].1.borrow_mut());
    kernel("out[i] = v[i]._0;")?.run(2, (&pairs, &mut out))?;
    assert_eq!(out, [5, 6]);
    assert_error(kernel("out[i] = v[i]._1[0];")?.run(2, (&pairs, &mut out)), &["borrowed"]);
    Ok(())
}
