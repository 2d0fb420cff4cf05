//! `select` and `flatten`.

use fastrand::Rng;
use usm_core::{Error, Reduce, at};

use crate::common::{assert_error, gpu, own_gpu};
use crate::support::{Graph, Node, Outcome};

#[test]
fn selected_elements_are_read_written_and_viewed() -> Outcome {
    let (graph, mut host) = (gpu().upload(&Graph::of(20))?, Graph::of(20));
    let nodes = graph.view(at![nodes[2..;2]]).select(&[4u32, 0, 4, 8][..])?;
    assert_eq!(nodes.read()?, [10, 2, 10, 18].map(|n| host.nodes[n].clone()));
    assert_eq!(nodes.view(at![[1..; -2].rank]).read_later()?.wait()?, [18.5, 2.5]);
    assert_eq!(nodes.view(at![[3].edges[1]]).read()?, 181);
    assert_eq!(nodes.view(at![[..].edges[1]]).select(vec![3, 1])?.read()?, [181, 21]);
    assert_eq!((nodes.len()?, nodes.view(at![[..].rank]).max()?), (4, Some(18.5)));
    assert_error(nodes.view(at![[4]]).read(), &["select()[4]", "length 4"]);
    assert_error(nodes.view(at![[..].edges[2]]).read(), &["index 2"]);

    let node = |n: u32| Node { edges: vec![n; 2], rank: n as f32 };
    nodes.write(&[node(1), node(2), node(3), node(4)])?;
    (host.nodes[2], host.nodes[10], host.nodes[18]) = (node(2), node(3), node(4));
    graph.view(at![nodes[..2].rank]).copy_from(&nodes.view(at![[2..].rank]))?;
    (host.nodes[0].rank, host.nodes[1].rank) = (3.0, 4.0);
    assert_eq!(graph.download()?, host);
    Ok(())
}

#[test]
fn narrow_numbers_are_picked_from_rows_fields_and_arrays() -> Outcome {
    let rng = &mut Rng::with_seed(1);
    let mut row = |len| {
        (rng.u8(..), (0..len).map(|_| rng.i16(..)).collect::<Vec<_>>(), [rng.u8(..), 1, 2, 3, 4])
    };
    let mut host: Vec<_> = (0..300).map(|n| row(n % 7)).collect();
    let device = gpu().upload(&host)?;
    let picks: Vec<u32> = (0..300).rev().step_by(7).collect();
    let picked = || picks.iter().map(|&n| &host[n as usize]);
    assert!(
        device.view(at![[..].0]).select(&picks)?.read()?.into_iter().eq(picked().map(|row| row.0))
    );
    let bytes = device.view(at![[..].2[..;-2]]).select(&picks)?.flatten();
    assert!(bytes.read()?.into_iter().eq(picked().flat_map(|row| [4, 2, row.2[0]])));

    let (shorts, all) =
        (device.view(at![[..].1]).flatten(), host.iter().flat_map(|row| row.1.clone()));
    assert_eq!(shorts.sum()?, all.clone().map(i64::from).sum::<i64>());
    assert!(
        shorts
            .select(&picks)?
            .read()?
            .into_iter()
            .eq(picks.iter().map(|&n| all.clone().nth(n as usize).unwrap()))
    );
    let source = "fn negate(i: u32, v: Vec<i16>) { let back = slice(v, v.len - 1u, v.len, -1); back[i] = ~back[i]; }";
    gpu()
        .kernel::<(Vec<i16>,)>(source, "negate")?
        .run(100, (shorts.view(at![[1..; 3]]).view(at![[..100]]),))?;
    shorts.view(at![[..1]]).fill(5)?;
    host.iter_mut().flat_map(|row| &mut row.1).skip(1).step_by(3).take(100).for_each(|n| *n = !*n);
    host[1].1[0] = 5;
    assert!(device.download()? == host);
    Ok(())
}

#[test]
fn flattened_rows_are_one_list_at_any_depth() -> Outcome {
    let cube =
        gpu().upload(&vec![vec![vec![1u32, 2], vec![]], vec![], vec![vec![3], vec![4, 5]]])?;
    let rows = cube.view(at![]).flatten();
    assert_eq!(rows.read()?, [vec![1, 2], vec![], vec![3], vec![4, 5]]);
    rows.flatten().exclusive_scan()?;
    assert_eq!(cube.download()?, [vec![vec![0, 1], vec![]], vec![], vec![vec![3], vec![6, 10]]]);
    assert_eq!(cube.view(at![[2..][..][0]]).flatten().read()?, [3, 6]);
    assert_eq!(cube.view(at![[1]]).flatten().max()?, None);
    assert_error(cube.view(at![[7]]).flatten().len(), &["index 7"]);
    Ok(())
}

#[test]
fn select_copies_its_indices_and_neither_it_nor_a_run_on_it_waits() -> Outcome {
    let gpu = own_gpu();
    let (graph, indices, sums) = (
        gpu.upload(&Graph::of(30_000))?,
        gpu.upload(&vec![(0u32, 7u32), (0, 29_999)])?,
        gpu.zeros::<u32>(2)?,
    );
    let source = "fn add(i: vec2u, rows: Vec<Vec<u32>>, sums: Vec<u32>) -> u32 { atomicAdd(&sums[i.y], rows[i.y][i.x]); return 1u; }";
    let (add, profiler) = (gpu.kernel::<(Vec<Vec<u32>>, Vec<u32>)>(source, "add")?, gpu.profile());
    let rows = graph.view(at![nodes[..].edges]).select(indices.view(at![[..].1]))?;
    indices.view(at![[..].1]).fill(0)?;
    graph.view(at![nodes[..].rank]).select(vec![1])?.fill(0.0)?;
    add.run_ragged(&rows, (&rows, &sums))?;
    let whole = graph.view(at![nodes[..2].edges]);
    add.run_ragged(&whole, (&whole, &sums))?;
    assert_eq!(profiler.finish()?.waits, 0);
    assert_eq!(sums.download()?, [213, 899_973 + 10]);

    let counts = gpu.zeros::<u32>(2)?;
    add.reduce_ragged(&rows, (&rows, &sums), Reduce::Sum, &counts.view(at![]))?;
    assert_eq!(counts.download()?, [3, 3]);
    Ok(())
}

#[test]
fn an_index_out_of_range_marks_what_is_computed_from_the_view() -> Outcome {
    let (graph, out) = (gpu().upload(&Graph::of(5))?, gpu().zeros::<f32>(2)?);
    let ranks = || graph.view(at![nodes[..].rank]).select(vec![1, 5]);
    let is_fault =
        |error: Option<Error>| matches!(error, Some(Error::Fault { index: 5, length: 5, .. }));
    let unused = ranks()?;
    assert_eq!(graph.download()?, Graph::of(5));
    assert!(is_fault(unused.read().err()) && is_fault(ranks()?.sum().err()));
    assert!(is_fault(ranks()?.select(vec![0])?.view(at![[0]]).read().err()));
    out.view(at![]).copy_from(&ranks()?)?;
    assert!(is_fault(out.download().err()));
    let source =
        "fn copy(i: u32, ranks: Vec<f32>, out: Vec<f32>) { out[i] = ranks[i]; ranks[i] = 9.0; }";
    gpu().kernel::<(Vec<f32>, Vec<f32>)>(source, "copy")?.run(2, (ranks()?, &out))?;
    assert!(is_fault(out.download().err()));
    ranks()?.fill(8.0)?;
    assert!(is_fault(graph.download().err()));
    assert_eq!(
        (out.download()?, graph.view(at![nodes[..].rank]).read()?),
        (vec![1.5, 0.0], vec![0.5, 8.0, 2.5, 3.5, 4.5])
    );

    let nodes = graph.view(at![nodes]).select(vec![5])?;
    assert!(is_fault(nodes.read().err()));
    assert_error(nodes.read(), &["`select` is out of range"]);
    Ok(())
}
