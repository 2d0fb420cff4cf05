//! `sort` and `sort_rows`. The random sequences of `model` sort too.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use fastrand::Rng;
use usm_core::{DeviceDeep, Error, at, wgpu};

use crate::common::{assert_error, gpu, gpu_with, own_gpu};
use crate::support::*;

#[test]
fn numbers_of_every_width_sort_stably_on_a_device_without_64_bit_types() -> Outcome {
    let gpu = gpu_with(wgpu::Limits::default());
    let mut rng = Rng::with_seed(1);
    macro_rules! check {
        ($($ty:ident: $make:expr, $order:ident;)*) => {$(
            // Each key comes about three times.
            let keys: Vec<$ty> = (0..3000).map(|_| $make).collect();
            let mut pairs: Vec<($ty, u32)> = (0..9001).map(|n| (keys[rng.usize(..3000)], n)).collect();
            let (mut device, mut bare) = (gpu.upload(&pairs)?, gpu.upload(&keys)?);
            device.sort(at![], at![0])?;
            pairs.sort_by(|a, b| a.0.$order(&b.0));
            let indices: Vec<_> = pairs.iter().map(|pair| pair.1).collect();
            assert!(device.view(at![[..].1]).read()? == indices, stringify!($ty));

            bare.sort(at![], at![])?;
            let (mut expected, found) = (keys, bare.download()?);
            expected.sort_by($ty::$order);
            assert!(found.iter().zip(&expected).all(|(a, b)| a.$order(b).is_eq()), stringify!($ty));
        )*};
    }
    let odd = [0.0, -0.0, f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 1e-40];
    check! {
        bool: rng.bool(), cmp;
        u8: rng.u8(..), cmp;
        i8: rng.i8(..), cmp;
        u16: rng.u16(..), cmp;
        i16: rng.i16(..), cmp;
        u32: rng.u32(..), cmp;
        i32: rng.i32(..), cmp;
        u64: rng.u64(..) >> rng.u32(..64), cmp;
        i64: rng.i64(..) >> rng.u32(..64), cmp;
        isize: rng.isize(..), cmp;
        f32: odd.get(rng.usize(..99)).map_or(f32::from_bits(rng.u32(..)), |&n| n as f32), total_cmp;
        f64: odd.get(rng.usize(..99)).copied().unwrap_or(f64::from_bits(rng.u64(..) & !(u64::from(rng.bool()) << 62))), total_cmp;
    }
    Ok(())
}

#[test]
fn lengths_around_a_block_and_past_a_window_sort_on_a_device_with_low_limits() -> Outcome {
    let gpu = gpu_with(wgpu::Limits {
        max_storage_buffer_binding_size: 256 << 10,
        max_compute_workgroups_per_dimension: 500,
        max_compute_invocations_per_workgroup: 16,
        ..Default::default()
    });
    let mut rng = Rng::with_seed(2);
    for len in [0, 1, 2, 17, 4095, 4096, 4097, 32_768, 100_001] {
        let mut rows: Vec<_> = (0..len).map(|n| (rng.i16(..), n, !n)).collect();
        let mut bytes: Vec<_> = (0..len).map(|_| rng.u8(..)).collect();
        let (mut wide, mut narrow) = (gpu.upload::<Vec<(_, u32, _)>>(&rows)?, gpu.upload(&bytes)?);
        wide.sort(at![], at![0])?;
        narrow.sort(at![], at![])?;
        rows.sort_by_key(|row| row.0);
        bytes.sort_unstable();
        assert!(wide.download()? == rows && narrow.download()? == bytes, "{len} elements");
    }
    let mut long = gpu.upload(&(0..200_000).rev().collect::<Vec<u32>>())?;
    assert_error(long.sort(at![], at![]), &["too much to sort"]);
    assert_eq!(long.view(at![[0]]).read()?, 199_999);
    Ok(())
}

#[test]
fn elements_take_their_lists_and_every_later_call_sees_them() -> Outcome {
    let sum = "fn sum(i: u32, g: Graph, out: Vec<u32>) { out[i] = g.nodes[i].edges.len; }";
    let sum = gpu().kernel::<(Graph, Vec<u32>)>(sum, "sum")?;
    for len in [9, 20_000] {
        let mut graph = Graph::of(len);
        graph.nodes.iter_mut().for_each(|node| node.rank = -node.rank);
        let mut device = gpu().upload(&graph)?;
        graph.nodes[1].edges = vec![7; 5];
        device.replace(at![nodes[1].edges], &graph.nodes[1].edges)?;
        assert_eq!(device.view(at![nodes[1].edges]).len()?, 5);

        device.sort(at![nodes], at![rank])?;
        graph.nodes.reverse();
        assert_eq!(device.view(at![nodes[1].edges]).read()?, graph.nodes[1].edges);
        graph.nodes[1].edges = vec![8; 4];
        device.replace(at![nodes[1].edges], &graph.nodes[1].edges)?;
        let mut lens = vec![0; len as usize];
        sum.run(len as usize, (&device, &mut lens))?;
        assert!(graph.nodes.iter().map(|node| node.edges.len() as u32).eq(lens));
        assert_holds(&device, &graph, Graph::of(len));
    }
    Ok(())
}

#[test]
fn each_row_is_sorted_by_itself() -> Outcome {
    let mut rng = Rng::with_seed(3);
    let mut row =
        |y: u32| (0..if y == 9 { 9000 } else { y % 7 }).map(|x| (rng.u8(..9), x)).collect();
    let mut rows: Vec<(u8, Vec<(u8, u32)>)> = (0..700).map(|y| (1, row(y))).collect();
    let mut device = gpu().upload(&rows)?;
    device.sort_rows(at![[1..; -2].1], at![0])?;
    rows[1..].iter_mut().rev().step_by(2).for_each(|row| row.1.sort_by_key(|cell| cell.0));
    assert!(device.download()? == rows);

    let shared = Arc::new(vec![3u16, 1, 2]);
    let mut device = gpu().upload(&vec![shared.clone(), Arc::new(vec![9, 0]), shared])?;
    device.sort_rows(at![[..]], at![])?;
    assert_eq!(device.view(at![[..][..]]).read()?, [vec![1, 2, 3], vec![0, 9], vec![1, 2, 3]]);
    Ok(())
}

#[test]
fn shared_values_move_with_their_elements_and_other_owners_keep_theirs() -> Outcome {
    let outside = Rc::new(vec![7u32]);
    let mut value = vec![(2u32, outside.clone()), (1, Rc::new(vec![8, 9])), (0, outside.clone())];
    let mut device = gpu().upload(&value)?;
    device.sort(at![], at![0])?;
    device.download_into(&mut value)?;
    assert_eq!(value, [(0, outside.clone()), (1, Rc::new(vec![8, 9])), (2, outside.clone())]);
    assert!(Rc::ptr_eq(&value[0].1, &value[2].1) && *outside == [7]);
    Ok(())
}

#[test]
fn a_sort_moves_nothing_to_the_host_and_keeps_a_fault() -> Outcome {
    let gpu = own_gpu();
    let mut device = gpu.upload(&Graph::of(50_000))?;
    let overrun = "fn f(i: u32, g: Graph) { g.nodes[i].rank = -g.nodes[i + 1].rank; }";
    gpu.kernel::<(Graph,)>(overrun, "f")?.run(50_000, (&device,))?;
    let (before, profiler) = (gpu.stats(), gpu.profile());
    device.sort(at![nodes], at![rank])?;
    device.sort(at![nodes], at![rank])?;
    assert_eq!((profiler.finish()?.waits, gpu.stats()), (0, before));
    assert!(matches!(device.download(), Err(Error::Fault { index: 50_000, .. })));
    Ok(())
}

#[test]
fn work_that_was_recorded_before_a_sort_does_not_reach_the_sorted_list() -> Outcome {
    let gpu = own_gpu();
    let mut device = gpu.upload(&vec![3u32, 1, 2])?;
    let later = device.view(at![]).read_later()?;
    let mut encoder = gpu.device().create_command_encoder(&Default::default());
    let spoil = gpu.kernel::<(Vec<u32>,)>("fn f(i: u32, v: Vec<u32>) { v[i] = 9; }", "f")?;
    spoil.record(&mut encoder, 3, (&device,))?;
    device.sort(at![], at![])?;
    gpu.wait()?;
    gpu.queue().submit([encoder.finish()]);
    assert_eq!((later.wait()?, device.download()?), (vec![3, 1, 2], vec![1, 2, 3]));
    Ok(())
}

#[test]
fn what_cannot_be_sorted_is_refused() -> Outcome {
    #[derive(DeviceDeep, Default)]
    struct Noted {
        id: u32,
        #[deep(skip)]
        _note: String,
    }

    let mut grid = gpu().upload(&vec![vec![2u32, 1], vec![0, 5]])?;
    for (result, problem) in [
        (grid.sort(at![[0][..]], at![]), "whole lists"),
        (grid.sort_rows(at![[..][1..]], at![]), "whole lists"),
        (grid.sort(at![], at![[0]]), "fields only"),
        (grid.sort(at![[2]], at![]), "index 2"),
    ] {
        assert!(matches!(result, Err(Error::Path { .. })), "{result:?}");
        assert_error(result, &[problem]);
    }
    assert_eq!(grid.download()?, [[2, 1], [0, 5]]);

    let mut noted = gpu().upload(&vec![(1u32, Box::new(Noted::default()))])?;
    assert_error(noted.sort(at![], at![0]), &["cannot be sorted", "`skip`"]);
    let mut borrowed = gpu().upload(&vec![(1u32, "text")])?;
    assert_error(borrowed.sort(at![], at![0]), &["cannot be sorted", "borrowed"]);
    let mut cells =
        gpu().upload(&vec![(1u32, Rc::new(RefCell::new(2u32))), (0, Rc::new(3.into()))])?;
    cells.sort(at![], at![0])?;
    let mut host = cells.download()?;
    assert_error(cells.download_into(&mut host), &["shared cell", "`download`"]);
    assert_eq!((host[0].0, *host[0].1.borrow()), (0, 3));
    #[derive(DeviceDeep)]
    struct Pointed {
        list: Vec<(u32, u32)>,
        #[deep(unsafe(nullable))]
        first: *mut u32,
    }
    let mut list = vec![(2, 0), (1, 0)];
    let mut pointed = gpu().upload(&Pointed { first: &raw mut list[0].0, list })?;
    assert_error(pointed.sort(at![list], at![0]), &["cannot be sorted", "raw pointers"]);
    let mut slices = gpu().upload(&vec![Arc::<[u32]>::from([2, 1])])?;
    let path = usm_core::__private::path(&[], |_| unreachable!());
    assert_error(slices.sort_rows::<u32, u32>(path, at![]), &["cannot be sorted", "slice"]);
    Ok(())
}

#[test]
fn elements_of_two_words_sort_by_either_or_by_what_one_points_to() -> Outcome {
    let gpu =
        gpu_with(wgpu::Limits { max_storage_buffer_binding_size: 256 << 10, ..Default::default() });
    let mut rng = Rng::with_seed(3);
    for len in [2, 33, 2049, 40_000] {
        let mut rows: Vec<Vec<_>> = [5, len]
            .map(|len| (0..len).map(|_| (rng.i32(-99..99), rng.f32() - 0.5)).collect())
            .into();
        let mut device = gpu.upload(&rows)?;
        device.sort(at![[1]], at![1])?;
        device.sort(at![[1]], at![0])?;
        rows[1].sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        assert!(device.download()? == rows, "{len} elements");
    }
    #[derive(DeviceDeep)]
    struct Inner {
        key: u32,
    }
    #[derive(DeviceDeep)]
    struct Outer {
        id: u32,
        inner: Box<Inner>,
    }
    let outer = |id| Outer { id, inner: Box::new(Inner { key: 9 - id }) };
    let mut boxes = gpu.upload(&vec![outer(1), outer(2)])?;
    boxes.sort(at![], at![inner.key])?;
    assert_eq!(boxes.view(at![[..].id]).read()?, [2, 1]);
    Ok(())
}
