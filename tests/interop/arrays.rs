//! The arrays of ndarray.

use std::sync::Arc;

use ndarray::{Array, Array1, Array2, Array3, Array4, Axis, ShapeBuilder, arr1, s};
use usm_core::{DeviceDeep, Reduce, at};

use crate::common::{assert_error, gpu, own_gpu};
use crate::support::*;

fn counting(rows: usize, columns: usize) -> Array2<f32> {
    Array::from_shape_fn((rows, columns), |(r, c)| (100 * r + c) as f32)
}

/// The same numbers, lying in memory in different ways.
fn in_each_order(array: &Array2<f32>) -> [Array2<f32>; 4] {
    let mut fortran = Array::zeros(array.raw_dim().f());
    let mut backwards = Array::zeros(array.raw_dim());
    backwards.invert_axis(Axis(0));
    let mut strided =
        Array::zeros((array.nrows() + 1, 2 * array.ncols())).slice_move(s![1.., ..;2]);
    [&mut fortran, &mut backwards, &mut strided].into_iter().for_each(|it| it.assign(array));
    [array.clone(), fortran, backwards, strided]
}

fn nested<T: Clone>(array: ndarray::ArrayView2<T>) -> Vec<Vec<T>> {
    array.outer_iter().map(|row| row.to_vec()).collect()
}

#[test]
fn a_product_is_ndarrays_in_every_memory_order() -> Outcome {
    let source = "fn k(i: vec2u, a: Vec<Vec<f32>>, b: Array2<f32>, out: Vec<Vec<f32>>) {
        for (var k = 0u; k < b.len; k++) { out[i.y][i.x] += a[i.y][k] * b[k][i.x]; }
    }";
    let kernel = gpu().kernel::<(Array2<f32>, Array2<f32>, Array2<f32>)>(source, "k")?;
    for [rows, inner, columns] in [[3, 4, 5], [1, 1, 1], [2, 0, 3], [0, 2, 3], [3, 2, 0]] {
        let (a, b) = (counting(rows, inner), counting(columns, inner).reversed_axes());
        let start = counting(rows, columns);
        for (a, mut out) in in_each_order(&a).into_iter().zip(in_each_order(&start)) {
            let strides = out.strides().to_vec();
            kernel.run([columns, rows], (&a, &b, &mut out))?;
            assert_eq!((&out, out.strides()), (&(a.dot(&b) + &start), &strides[..]));
            assert_holds(&gpu().upload(&out)?, &out, counting(2, 2));
        }
    }
    Ok(())
}

#[test]
fn a_large_array_goes_up_from_every_memory_order() -> Outcome {
    let array = counting(531, 277);
    for stored in in_each_order(&array) {
        assert_eq!(gpu().upload(&stored)?.download()?, array);
    }
    let flags = array.map(|&number| number % 3.0 == 0.0).reversed_axes();
    assert_eq!(gpu().upload(&flags)?.download()?, flags);
    Ok(())
}

#[test]
fn arrays_of_one_to_four_axes_keep_their_shapes() -> Outcome {
    for [a, b, c, d] in [[2, 3, 4, 5], [0, 3, 4, 5], [2, 0, 4, 5], [2, 3, 0, 5], [2, 3, 4, 0]] {
        let four =
            Array4::from_shape_fn((d, c, b, a), |(d, c, b, a)| (a + 2 * b + 6 * c + 24 * d) as u8);
        let three = Array3::from_shape_fn((a, b, c), |(a, b, c)| format!("{a}{b}{c}"));
        let value =
            (four.reversed_axes(), three, Array1::from_iter(0..d as i32).slice_move(s![..;-1]));
        let body =
            "for (var b = 0u; b < v._0[i].len; b++) { for (var c = 0u; c < v._0[i][b].len; c++) {
            v._1[i][b][c][0] += 1;
            for (var d = 0u; d < v._2.len; d++) { v._0[i][b][c][d] += u32(v._2[d]); }
        }}";
        let device = edited(&value, "Tuple<Array4<u8>, Vec<Vec<Vec<String>>>, Vec<i32>>", a, body)?;
        let three = Array3::from_shape_fn((a, b, c), |(a, b, c)| format!("{}{b}{c}", a + 1));
        let expected = (&value.0 + &value.2.mapv(|n| n as u8), three, value.2.clone());
        assert_holds(&device, &expected, value);
        assert_holds(&device, &expected, Default::default());
        assert_eq!(device.view(at![0]).read()?, expected.0);
        assert_eq!([device.view(at![0]).len()?, device.view(at![2]).len()?], [a, d]);
    }
    Ok(())
}

#[test]
fn views_select_what_slices_do() -> Outcome {
    for mut grid in in_each_order(&counting(5, 7)) {
        let mut device = gpu().upload(&grid)?;
        assert_eq!(device.len()?, 5);
        assert_eq!(device.view(at![[1..][..;2]]).read()?, nested(grid.slice(s![1.., ..;2])));
        assert_eq!(device.view(at![[..; -1][3]]).read()?, grid.slice(s![..;-1, 3]).to_vec());
        assert_eq!(device.view(at![[2]]).sum()?, grid.row(2).sum());
        assert_eq!(device.view(at![[..]]).flatten().max()?, Some(406.0));
        assert_eq!(
            device.view(at![[..]]).select(&[4, 0][..])?.read()?,
            nested(grid.select(Axis(0), &[4, 0]).view())
        );
        assert_error(device.view(at![[5]]).read(), &["index 5", "length 5"]);

        device.view(at![[..2][4..]]).fill(-1.0)?;
        grid.slice_mut(s![..2, 4..]).fill(-1.0);
        device.view(at![[3]]).copy_from(&device.view(at![[0][..;-1]]))?;
        let reversed = grid.slice(s![0, ..;-1]).to_owned();
        grid.row_mut(3).assign(&reversed);
        device.sort(at![[1]], at![])?;
        grid.row_mut(1).assign(&arr1(&[-1.0, -1.0, -1.0, 100.0, 101.0, 102.0, 103.0]));
        device.replace(at![[4][6]], &0.5)?;
        grid[[4, 6]] = 0.5;
        assert_eq!(device.download()?, grid);

        let kernel = gpu().kernel::<(Vec<Vec<f32>>,)>(
            "fn k(i: vec2u, v: Vec<Vec<f32>>) -> f32 { return v[i.y][i.x]; }",
            "k",
        )?;
        let (rows, sums) = (device.view(at![[..]]), gpu().zeros::<f32>(5)?);
        kernel.reduce_ragged(&rows, (&rows,), Reduce::Sum, &sums.view(at![]))?;
        assert_eq!(sums.download()?, grid.sum_axis(Axis(1)).to_vec());

        device.view(at![]).write(&counting(7, 5).reversed_axes())?;
        assert_eq!(device.download()?, counting(7, 5).t());
        assert_error(device.view(at![]).write(&counting(7, 5)), &["shapes differ"]);
        device.view(at![]).fill(2.0)?;
        assert_eq!(device.download()?, Array2::from_elem((5, 7), 2.0));
    }
    Ok(())
}

#[derive(DeviceDeep, Clone, Debug, Default, PartialEq)]
struct Layer {
    weights: Array2<f32>,
    #[deep(atomic)]
    hits: Array1<u32>,
}

#[derive(DeviceDeep, Clone, Debug, Default, PartialEq)]
struct Network {
    input: Layer,
    output: Layer,
    hidden: Vec<Layer>,
    ragged: Vec<Vec<f32>>,
    shared: [Arc<Array2<f32>>; 2],
}

fn network() -> Network {
    let layer = |(rows, columns)| Layer { weights: counting(rows, columns), hits: arr1(&[0]) };
    let shared = Arc::new(counting(2, 9));
    Network {
        input: layer((3, 4)),
        output: layer((6, 2)),
        hidden: [(2, 5), (0, 3), (4, 1)].map(layer).into(),
        ragged: Grid::ragged(&[1, 3]).rows,
        shared: [shared.clone(), shared],
    }
}

#[test]
fn arrays_of_different_widths_share_a_value_and_a_helper() -> Outcome {
    let source = "fn last(rows: Vec<Vec<f32>>) -> f32 { let row = rows[rows.len - 1]; return row[row.len - 1]; }
    fn visit(layer: Layer) -> f32 { atomicAdd(&layer.hits[0], 1u); return last(layer.weights); }
    fn k(i: u32, v: Network, other: Layer, out: Vec<f32>) {
        let layers = array(v.input, v.output, v.hidden[0], v.hidden[2], other);
        if i < 5 { out[i] = visit(layers[i]); } else { out[i] = last(v.ragged) + last(v.shared[1]); }
    }";
    let kernel = gpu().kernel::<(Network, Layer, Vec<f32>)>(source, "k")?;
    let (mut device, mut out) = (gpu().upload(&network())?, vec![0.0; 6]);
    kernel.run(6, (&device, device.view(at![output]), &mut out))?;
    assert_eq!(out, [203.0, 501.0, 104.0, 300.0, 501.0, 210.0]);
    device.replace(at![input.weights], &counting(2, 8))?;
    kernel.run(6, (&device, device.view(at![input]), &mut out))?;
    assert_eq!(out, [107.0, 501.0, 104.0, 300.0, 107.0, 210.0]);
    assert_eq!(device.view(at![hidden[..].hits[0]]).read()?, [2, 0, 2]);
    Ok(())
}

/// A pre-pass runs only if every header that the kernel needs is computed.
#[test]
fn indexing_loads_no_header_whatever_else_the_value_holds() -> Outcome {
    let gpu = own_gpu();
    let value =
        (counting(1026, 1027), Array2::<f32>::zeros((1024, 1024)), Grid::ragged(&[1, 3]).rows);
    let source = "fn k(i: vec2u, v: Tuple<Array2<f32>, Array2<f32>, Vec<Vec<f32>>>) {
        let a = v._0;
        v._1[i.y][i.x] = a[i.y][i.x + 1] + a[i.y + 1][i.x] + a[i.y + 1][i.x + 2] + a[i.y + 2][i.x + 1]
            - a[i.y][i.x] - a[i.y][i.x + 2] - a[i.y + 2][i.x] - a[i.y + 2][i.x + 2] + a[i.y + 1][i.x + 1];
    }";
    let device = gpu.upload(&value)?;
    gpu.kernel::<((Array2<f32>, Array2<f32>, Vec<Vec<f32>>),)>(source, "k")?
        .run([1024, 1024], (&device,))?;
    assert_eq!(device.view(at![1]).read()?, value.0.slice(s![1..1025, 1..1025]));
    assert_eq!(usm_core::__private::prepass_runs(&gpu), 1);
    Ok(())
}

#[test]
fn nothing_makes_an_array_ragged() -> Outcome {
    for edit in [
        "push(v.input.weights[0], 1.0);",
        "remove(v.input.weights, 0);",
        "clear(v.hidden[0].hits);",
    ] {
        assert_error(edited(&network(), "Network", 1, edit), &["shape is fixed"]);
    }
    let mut device = gpu().upload(&network())?;
    assert_error(device.replace(at![input.weights[0]], &vec![1.0]), &["shape of an array"]);
    assert_error(device.extend(at![input.weights[0]], &[1.0]), &["shape is fixed"]);
    assert_error(device.clear(at![input.weights[..]]), &["shape is fixed"]);
    assert_error(device.clear(at![input.weights]), &["lists whose length can change"]);
    assert_eq!(device.download()?, network());

    // The lists within its elements are their own.
    let mut lists = Array2::from_elem((2, 3), vec![7u8]);
    let kernel = gpu().kernel::<(Array2<Vec<u8>>,)>(
        "fn k(i: u32, v: Array2<String>) { push(v[1][i], i); }",
        "k",
    )?;
    kernel.run(3, (&mut lists,))?;
    assert_eq!(
        nested(lists.view()),
        [[vec![7], vec![7], vec![7]], [vec![7, 0], vec![7, 1], vec![7, 2]]]
    );
    Ok(())
}

#[test]
fn an_empty_array_of_countless_rows_is_refused_at_once() -> Outcome {
    assert_error(
        gpu().upload(&Array2::<f32>::zeros((1 << 30, 0))),
        &["[1073741824, 0]", "too large"],
    );
    assert_eq!(gpu().upload(&Array2::<f32>::zeros((0, 1 << 30)))?.download()?.dim(), (0, 1 << 30));
    Ok(())
}
