//! What an edited list holds, and in which order, for each way to start a kernel.

use usm_core::{DeviceDeep, at};

use super::{after, kernel};
use crate::common::{gpu, own_gpu};
use crate::support::Outcome;

#[test]
fn old_elements_keep_their_stores_and_come_before_what_is_pushed() -> Outcome {
    let body = "v[i] += 10u * v.len; if i % 2u == 1u { remove(v, i); remove(v, i); } push(v, i); push(v, 100u + i);";
    let list = after(&vec![1u32, 2, 3], "Vec<u32>", 3, body)?;
    assert_eq!(list.download()?, [31, 33, 0, 100, 1, 101, 2, 102]);
    Ok(())
}

#[test]
fn a_clear_by_any_thread_drops_only_the_old_elements() -> Outcome {
    let body = "push(v[0], i); if i == 1u { clear(v[0]); remove(v[0], 0); } push(v[1], i);";
    let rows = after(&vec![vec![7u32, 8], vec![9]], "Vec<Vec<u32>>", 3, body)?;
    assert_eq!(rows.download()?, [vec![0, 1, 2], vec![9, 0, 1, 2]]);
    Ok(())
}

#[test]
fn edits_inside_an_element_that_goes_go_with_it() -> Outcome {
    let body = "push(v[i], i); if i == 0u { remove(v, 1); push(v, Vec()); }";
    let rows = after(&vec![vec![7u32], vec![8], vec![]], "Vec<Vec<u32>>", 3, body)?;
    assert_eq!(rows.download()?, [vec![7, 0], vec![2], vec![]]);
    Ok(())
}

#[test]
fn a_run_of_no_threads_edits_nothing() -> Outcome {
    assert_eq!(after(&vec![1u32], "Vec<u32>", 0, "clear(v);")?.download()?, [1]);
    Ok(())
}

#[test]
fn pushes_are_in_the_order_of_the_threads() -> Outcome {
    let source = "
        fn line(i: u32, out: Vec<u32>) { push(out, i); }
        fn plane(i: vec2u, out: Vec<u32>) { push(out, i.x + 300u * i.y); }
        fn block(i: vec3u, out: Vec<u32>) { push(out, i.x + 70u * (i.y + 9u * i.z)); }
        const WIDTH = 4;
        @compute @workgroup_size(WIDTH, 2, 3u)
        fn groups(@builtin(workgroup_id) g: vec3u, @builtin(local_invocation_index) k: u32, out: Vec<u32>) {
            push(out, k + 24u * (g.x + 5u * (g.y + 2u * g.z)));
        }";
    let compile = |name| gpu().kernel::<(Vec<u32>,)>(source, name);
    let mut lists: [Vec<u32>; 5] = Default::default();
    compile("line")?.run(70_000, (&mut lists[0],))?;
    compile("line")?.run(&gpu().upload(&5000u32)?.view(at![]), (&mut lists[1],))?;
    compile("plane")?.run([300, 11], (&mut lists[2],))?;
    compile("block")?.run([70, 9, 3], (&mut lists[3],))?;
    compile("groups")?.dispatch([5, 2, 3], (&mut lists[4],))?;
    for (list, len) in lists.into_iter().zip([70_000, 5000, 3300, 1890, 720]) {
        assert!(list.into_iter().eq(0..len), "of {len}");
    }
    Ok(())
}

#[test]
fn many_threads_fill_many_lists_in_order() -> Outcome {
    let body = "for (var k = 0u; k < i % 5u; k++) { push(v[(i * 7919u + k) % v.len], i); }";
    let rows = after(&vec![vec![u32::MAX]; 700], "Vec<Vec<u32>>", 20_000, body)?;
    let mut expected = vec![vec![u32::MAX]; 700];
    for (i, k) in (0..20_000).flat_map(|i| (0..i % 5).map(move |k| (i, k))) {
        expected[(i * 7919 + k) as usize % 700].push(i);
    }
    assert!(rows.download()? == expected);
    Ok(())
}

#[test]
fn one_run_edits_several_boxes() -> Outcome {
    let source = "fn deal(i: u32, deck: Vec<u32>, even: Vec<u32>, odd: Vec<u32>) {
        var hand = even;
        if deck[i] % 2u == 1u { hand = odd; }
        if i > 0u { push(hand, deck[i]); remove(deck, i); }
    }";
    let (mut deck, mut even) = (gpu().upload(&vec![9u32, 4, 5, 6])?, gpu().share(vec![0u32])?);
    let mut odd = Vec::<u32>::new();
    gpu()
        .kernel::<(Vec<u32>, Vec<u32>, Vec<u32>)>(source, "deal")?
        .run(4, (&mut deck, &mut even, &mut odd))?;
    assert_eq!((deck.download()?, even.into_inner()?, odd), (vec![9], vec![0, 4, 6], vec![5]));
    Ok(())
}

#[test]
fn a_search_waits_once_a_level() -> Outcome {
    #[derive(DeviceDeep)]
    struct Node {
        out: Vec<u32>,
        #[deep(atomic)]
        depth: u32,
    }
    let source = "fn expand(i: vec2u, nodes: Vec<Node>, edges: Vec<Vec<u32>>, frontier: Vec<u32>, depth: u32) {
        if atomicMin(&nodes[edges[i.y][i.x]].depth, depth) > depth { push(frontier, edges[i.y][i.x]); }
    }";
    let (gpu, side) = (own_gpu(), 70);
    let node = |n: u32| {
        let out = [(n % side < side - 1, n + 1), (n / side < side - 1, n + side)];
        Node {
            out: out.iter().filter(|it| it.0).map(|it| it.1).collect(),
            depth: u32::MAX * n.min(1),
        }
    };
    let nodes = gpu.upload(&(0..side * side).map(node).collect::<Vec<_>>())?;
    let expand = gpu.kernel::<(Vec<Node>, Vec<Vec<u32>>, Vec<u32>, u32)>(source, "expand")?;
    let (mut frontier, mut depth, profiler) = (gpu.upload(&vec![0u32])?, 0, gpu.profile());
    while !frontier.is_empty()? {
        let edges = nodes.view(at![[..].out]).select(&frontier)?;
        frontier.clear(at![])?;
        depth += 1;
        expand.run_ragged(&edges, (&nodes, &edges, &mut frontier, depth))?;
    }
    assert_eq!((depth, profiler.finish()?.waits), (2 * side - 1, u64::from(depth)));
    assert!(
        nodes
            .view(at![[..].depth])
            .read()?
            .into_iter()
            .eq((0..side * side).map(|n| n % side + n / side))
    );
    Ok(())
}

#[test]
fn uniform_rows_and_known_paths_do_not_outlive_an_edit() -> Outcome {
    let mut grid = gpu().upload(&vec![vec![1u32; 4]; 9000])?;
    assert_eq!(grid.view(at![[..][3]]).sum()?, 9000);
    kernel::<Vec<Vec<u32>>>(
        &gpu(),
        "Vec<Vec<u32>>",
        "if i == 2u { remove(v[i], 0); } else { push(v[i], 5u); }",
    )?
    .run(3, (&mut grid,))?;
    assert!(grid.view(at![[..][3]]).sum().is_err());
    let lens = gpu().zeros::<u32>(4)?;
    let source = "fn lens(i: u32, rows: Vec<Vec<u32>>, out: Vec<u32>) { out[i] = rows[i].len; }";
    gpu().kernel::<(Vec<Vec<u32>>, Vec<u32>)>(source, "lens")?.run(4, (&grid, &lens))?;
    assert_eq!(lens.download()?, [5, 5, 3, 4]);
    Ok(())
}

#[test]
fn work_that_was_recorded_before_an_edit_does_not_reach_the_edited_box() -> Outcome {
    let mut list = gpu().upload(&vec![1u32, 2, 3])?;
    let mut encoder = gpu().device().create_command_encoder(&Default::default());
    kernel::<Vec<u32>>(&gpu(), "Vec<u32>", "v[i] = 0u;")?.record(&mut encoder, 3, (&list,))?;
    kernel::<Vec<u32>>(&gpu(), "Vec<u32>", "remove(v, 0);")?.run(1, (&mut list,))?;
    gpu().queue().submit([encoder.finish()]);
    assert_eq!(list.download()?, [2, 3]);
    Ok(())
}
