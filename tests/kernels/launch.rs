//! `run`: one call for each index, in one to three dimensions, with arguments of every type.

use usm_core::{Error, Result};

use crate::common::{assert_error, gpu};

/// More than 65,535 workgroups of 256.
const MANY: usize = 65_536 * 256 + 7;

/// Adds to each cell its own number plus one, so a missed, repeated or stray call shows.
const VISIT: &str = "
    fn line(i: u32, cells: Vec<u32>) { cells[i] += i + 1; }
    fn plane(i: vec2u, cells: Vec<u32>, size: vec2u) { space(vec3(i, 0), cells, vec3(size, 1)); }
    fn space(i: vec3<u32>, cells: Vec<u32>, size: vec3u) {
        line(select(cells.len, i.x + size.x * (i.y + size.y * i.z), all(i < size)), cells);
    }";

#[track_caller]
fn assert_visited_once(cells: Vec<u32>) {
    let wrong = cells.iter().zip(1..).position(|(cell, due)| *cell != due);
    assert_eq!(wrong, None, "of {} cells", cells.len());
}

#[test]
fn one_dimension_of_any_count() -> Result<()> {
    let gpu = gpu();
    let kernel = gpu.kernel::<(Vec<u32>,)>(VISIT, "line")?;
    for count in [0, 1, 63, 64, 65, 255, 256, 257, 10_007, MANY] {
        let cells = gpu.zeros::<u32>(count)?;
        kernel.run(count, (&cells,))?;
        assert_visited_once(cells.download()?);
    }
    Ok(())
}

#[test]
fn two_dimensions_of_any_count() -> Result<()> {
    let gpu = gpu();
    let kernel = gpu.kernel::<(Vec<u32>, [u32; 2])>(VISIT, "plane")?;
    for count in [[0, 5], [5, 0], [1, 1], [17, 33], [300, 2], [3, 1_100_000], [MANY, 1]] {
        let cells = gpu.zeros::<u32>(count.iter().product())?;
        kernel.run(count, (&cells, count.map(|n| n as u32)))?;
        assert_visited_once(cells.download()?);
    }
    Ok(())
}

#[test]
fn three_dimensions_of_any_count() -> Result<()> {
    let gpu = gpu();
    let kernel = gpu.kernel::<(Vec<u32>, [u32; 3])>(VISIT, "space")?;
    for count in [[4, 4, 0], [1, 1, 1], [5, 7, 11], [2, 1, 600_000], [1, 600_000, 2]] {
        let cells = gpu.zeros::<u32>(count.iter().product())?;
        kernel.run(count, (&cells, count.map(|n| n as u32)))?;
        assert_visited_once(cells.download()?);
    }
    Ok(())
}

#[test]
fn a_count_that_the_index_cannot_hold_is_refused() -> Result<()> {
    let gpu = gpu();
    let cells = gpu.zeros::<u32>(1)?;
    let line = gpu.kernel::<(Vec<u32>,)>(VISIT, "line")?;
    #[cfg(target_pointer_width = "64")]
    assert_error(line.run((1 << 32) + 1, (&cells,)), &["4294967297"]);
    assert!(matches!(line.run([1, 1], (&cells,)), Err(Error::Usage { .. })));
    let plane = gpu.kernel::<(Vec<u32>, [u32; 2])>(VISIT, "plane")?;
    assert_error(plane.run(1, (&cells, [1u32, 1])), &["plane", "vec2"]);
    assert!(plane.run([usize::MAX; 2], (&cells, [1u32, 1])).is_err());
    assert_eq!(cells.download()?, [0]);
    Ok(())
}

#[test]
fn an_early_return_ends_one_call_and_private_variables_start_afresh() -> Result<()> {
    let source = "
        var<private> calls = 0u;
        fn main(i: u32, cells: Vec<u32>) {
            calls++;
            if i % 2 == 1 { return; }
            cells[i] = calls;
        }";
    let mut cells = vec![0u32; 100_000];
    gpu().kernel::<(Vec<u32>,)>(source, "main")?.run(cells.len(), (&mut cells,))?;
    assert!(cells.chunks(2).all(|pair| pair == [1, 0]));
    Ok(())
}

#[test]
fn values_of_every_type_are_arguments() -> Result<()> {
    type Values = (Vec<f32>, i32, f32, bool, u8, i16, char, usize, [f32; 3], [[f32; 3]; 2]);
    let source = "
        fn main(i: u32, out: Vec<f32>, a: i32, b: f32, c: bool, d: u32, e: i32, f: u32, g: u32,
                v: vec3f, m: mat2x3<f32>) {
            let all = array(f32(a), b, f32(c), f32(d), f32(e), f32(f), f32(g), v.z, m[1].x);
            out[i] = all[i];
        }";
    let mut out = vec![0f32; 9];
    let (v, m) = ([1f32, 2.0, 3.0], [[4f32, 5.0, 6.0], [7.0, 8.0, 9.0]]);
    gpu()
        .kernel::<Values>(source, "main")?
        .run(9, (&mut out, -1, 0.5f32, true, 200u8, -300i16, 'é', 70usize, v, m))?;
    assert_eq!(out, [-1.0, 0.5, 1.0, 200.0, -300.0, 233.0, 70.0, 3.0, 7.0]);
    Ok(())
}

#[test]
fn each_run_of_a_batch_keeps_its_own_values() -> Result<()> {
    let source = "fn main(i: u32, state: Vec<u32>, x: u32) { state[0] = state[0] * 31 + x; }";
    let gpu = gpu();
    let kernel = gpu.kernel::<(Vec<u32>, u32)>(source, "main")?;
    let state = gpu.zeros::<u32>(1)?;
    let mut expected = 0u32;
    for x in 0..500u32 {
        kernel.run(1, (&state, x))?;
        expected = expected.wrapping_mul(31).wrapping_add(x);
    }
    assert_eq!(state.download()?, [expected]);
    Ok(())
}

#[test]
fn a_scalar_on_the_device_is_an_argument() -> Result<()> {
    let source = "fn main(i: u32, out: Vec<u32>, x: u32) { out[i] = x + i; }";
    let gpu = gpu();
    let (x, mut out) = (gpu.upload(&40u32)?, vec![0u32; 2]);
    gpu.kernel::<(Vec<u32>, u32)>(source, "main")?.run(2, (&mut out, &x))?;
    assert_eq!(out, [40, 41]);
    Ok(())
}

#[test]
fn sixteen_arguments_are_taken() -> Result<()> {
    type L = Vec<u32>;
    let bindings = gpu().device().limits().max_storage_buffers_per_shader_stage;
    if !crate::common::needs(bindings > 16, "17 storage bindings") {
        return Ok(());
    }
    let parameters: String = (1..16).map(|k| format!(", a{k}: Vec<u32>")).collect();
    let stores: String = (1..16).map(|k| format!("out[{k}] = a{k}[0];")).collect();
    let source = format!("fn main(i: u32, out: Vec<u32>{parameters}) {{ {stores} }}");
    let (mut out, v) = (vec![0u32; 16], |x: u32| vec![x]);
    #[rustfmt::skip]
    let arguments = (
        &mut out, v(1), v(2), v(3), v(4), v(5), v(6), v(7),
        v(8), v(9), v(10), v(11), v(12), v(13), v(14), v(15),
    );
    gpu()
        .kernel::<(L, L, L, L, L, L, L, L, L, L, L, L, L, L, L, L)>(&source, "main")?
        .run(1, arguments)?;
    assert!(out.into_iter().eq(0..16));
    Ok(())
}
