//! The host's `clear` and `extend`.

use std::sync::Arc;

use usm_core::{DeviceDeep, Error, at};

use crate::common::{assert_error, gpu, own_gpu};
use crate::support::{Graph, Node, Outcome, assert_moves_about, assert_sees};

#[test]
fn clear_empties_each_list_at_which_the_path_ends_and_does_not_wait() -> Outcome {
    let gpu = own_gpu();
    let (mut graph, mut expected) = (gpu.upload(&Graph::of(20_000))?, Graph::of(20_000));
    let (size, profiler) = (graph.size_in_bytes(), gpu.profile());
    graph.clear(at![nodes[3].edges])?;
    graph.clear(at![nodes[10..;2].edges])?;
    assert_eq!((profiler.finish()?.waits, graph.size_in_bytes()), (0, size));
    expected.nodes[3].edges.clear();
    expected.nodes[10..].iter_mut().step_by(2).for_each(|node| node.edges.clear());
    assert!(graph.download()? == expected);

    graph.clear(at![nodes])?;
    graph.extend(at![nodes], &expected.nodes)?;
    assert!(graph.download()? == expected && graph.size_in_bytes() == size);
    Ok(())
}

#[test]
fn kernels_see_the_cleared_lists_of_the_root() -> Outcome {
    #[derive(DeviceDeep)]
    struct Root([Vec<u32>; 3], String);
    let mut root = gpu().upload(&Root([vec![1], vec![2], vec![3]], "text".into()))?;
    root.clear(at![0[1..]])?;
    root.clear(at![1])?;
    assert_sees(
        &root,
        "Root",
        &["v._0[0].len == 1u", "v._0[1].len + v._0[2].len + v._1.len == 0u"],
    );
    Ok(())
}

#[test]
fn extend_costs_the_new_elements() -> Outcome {
    let gpu = own_gpu();
    let mut both = gpu.upload(&(vec![0u16; 100_001], vec![1u16; 3]))?;
    let (mut expected, mut sizes) = (both.download()?, Vec::new());
    for n in 0..300 {
        assert_moves_about(&gpu, 6, || Ok(both.extend(at![0], &[n; 3])?));
        both.extend(at![1], &[n; 101])?;
        expected.0.extend([n; 3]);
        expected.1.extend([n; 101]);
        sizes.push(both.size_in_bytes());
    }
    sizes.dedup();
    assert!(both.download()? == expected && sizes.len() < 5, "it had the sizes {sizes:?}");
    Ok(())
}

#[test]
fn extend_takes_elements_with_lists_and_pointers() -> Outcome {
    let shared = Arc::new(Node { edges: vec![1, 2], rank: 0.5 });
    let mut list = gpu().upload(&Vec::new())?;
    list.extend(at![], &[])?;
    for _ in 0..3 {
        list.extend(at![], &[shared.clone(), shared.clone()])?;
    }
    let found = list.download()?;
    assert!(found == vec![shared; 6] && Arc::ptr_eq(&found[4], &found[5]));
    Ok(())
}

#[test]
fn paths_that_name_no_list_that_can_change_are_refused() -> Outcome {
    let mut graph = gpu().upload(&Graph::of(3))?;
    for (result, why) in [
        (graph.clear(at![nodes[1..]]), "takes lists whose length can change"),
        (graph.clear(at![nodes[0].rank]), "`f32`"),
        (graph.clear(at![nodes[3].edges]), "index 3"),
        (graph.extend(at![nodes[1].edges[..]], &[1]), "range"),
        (graph.extend(at![nodes[3].edges], &[]), "index 3"),
    ] {
        assert!(matches!(result, Err(Error::Path { .. })), "{result:?}");
        assert_error(result, &[why]);
    }
    assert_eq!(graph.download()?, Graph::of(3));
    assert_error(gpu().upload(&Arc::<[u32]>::from([1]))?.clear(at![]), &["`clear`", "shared"]);
    assert_error(gpu().upload(&vec!["a"])?.extend(at![], &["b"]), &["`extend`", "borrowed"]);
    Ok(())
}
