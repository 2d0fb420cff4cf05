//! Making a thread's checks beforehand changes neither a result nor a fault.

use usm_core::__private::{lower, prepass_runs};
use usm_core::{DeviceBox, Error, Kernel, Result, at};

use crate::common::{Gpu, own_gpu, quoted};
use crate::support::{ok, read_past_fault};

type Grid = Vec<Vec<u32>>;
type Grids = (Grid, Grid, u32);

/// A kernel with enough indices for a pre-pass, which ends with `last`.
fn stencil(last: &str) -> String {
    format!(
        "fn around(g: Vec<Vec<u32>>, x: u32, y: u32) -> u32 {{
            return g[y][x - 1] + g[y][x + 1] + g[y - 1][x] + g[y + 1][x];
        }}
        fn main(i: vec2u, old: Vec<Vec<u32>>, out: Vec<Vec<u32>>, shift: u32) {{
            let x = i.x + shift;
            out[i.y + 1][x] += around(old, x, i.y + 1);
            {last}
        }}"
    )
}

#[test]
fn only_a_kernel_that_its_own_stores_cannot_steer_has_a_prepass() {
    for (has_prepass, last) in [
        (true, ""),
        (true, "if old[0][0] > 0 { out[0][old[1][1]] = select(1u, 2u, out[1][1] > 3); }"),
        (true, "var v = vec2(out[0][0]); v.x *= 2; out[0][1] = max(v.x, v.y);"),
        (false, "out[0][out[1][1]] = 1;"),
        (false, "var v = vec2(0u); v.y = out[1][1]; _ = around(old, v.y, 1);"),
        (false, "if out[1][1] > 0 { out[0][9] = 1; }"),
        (false, "let both = array(old, out); _ = both[out[1][1]][0][0];"),
        (false, "atomicAdd(&out[0][0], 1u);"),
        (false, "for (var k = 0; k < 2; k++) { out[0][k]++; }"),
    ] {
        let wgsl = ok(lower::<Grids>(&stencil(last), "main"));
        assert_eq!(wgsl.contains("usm_PREPASS"), has_prepass, "{last}");
    }
}

/// Enough cells for a run to have a pre-pass, in workgroups that fill no axis evenly.
const WIDTH: usize = 550;
const HEIGHT: usize = 514;

/// The index of a kernel that visits the interior, and its cell.
const STARTS: [(&str, &str); 3] =
    [("u32", "vec2(n % 550, n / 550)"), ("vec2u", "n"), ("vec3u", "vec2(n.x, n.y + 257 * n.z)")];

/// A grid with a border, whose last row is longer by `extra`.
fn grid(extra: usize) -> Grid {
    let len = |y| WIDTH + 2 + if y == HEIGHT + 1 { extra } else { 0 };
    (0..HEIGHT + 2).map(|y| (0..len(y)).map(|x| (x * x + 7 * y) as u32).collect()).collect()
}

/// Has `run` add to a grid with no fault, then with one in each row, and then with none again.
fn check(index: (&str, &str), extra: usize, run: Run) -> Result<()> {
    let source = stencil("").replace(
        "fn main(i: vec2u, old: Vec<Vec<u32>>, out: Vec<Vec<u32>>, shift: u32) {",
        &format!(
            "fn main(n: {}, old: Vec<Vec<u32>>, out: Vec<Vec<u32>>, shift: u32) {{ let i = {};",
            index.0, index.1
        ),
    );
    let gpu = own_gpu();
    let kernel = gpu.kernel::<Grids>(&source, "main")?;
    let (old, mut expected) = (grid(extra), grid(extra));
    let boxes = (gpu.upload(&old)?, gpu.upload(&expected)?);
    for shift in [1, 2, 1] {
        run(&gpu, &kernel, (&boxes.0, &boxes.1, shift as u32))?;
        for (y, x) in (1..=HEIGHT).flat_map(|y| (shift..WIDTH + shift).map(move |x| (y, x))) {
            let east = old[y].get(x + 1).unwrap_or(&0);
            expected[y][x] += old[y][x - 1] + east + old[y - 1][x] + old[y + 1][x];
        }
        let (result, fault) = read_past_fault(&boxes.1);
        assert!(result == expected, "{index:?}, shift {shift}");
        match fault {
            Some(Error::Fault { index, length, path, .. }) => {
                assert_eq!((shift, index, length), (2, 552, 552));
                assert_eq!(quoted(&path), quoted("g[y][x + 1]"));
            }
            other => assert!(shift == 1 && other.is_none(), "shift {shift}: {other:?}"),
        }
    }
    assert_eq!(
        prepass_runs(&gpu),
        if extra == 0 { 3 } else { 0 },
        "only uniform rows have a pre-pass"
    );
    Ok(())
}

type Run = fn(&Gpu, &Kernel<Grids>, (&DeviceBox<Grid>, &DeviceBox<Grid>, u32)) -> Result<()>;

#[test]
fn a_run_with_a_prepass_stores_once_and_faults_as_any_other() -> Result<()> {
    check(STARTS[0], 0, |_, kernel, arguments| kernel.run(WIDTH * HEIGHT, arguments))?;
    check(STARTS[1], 0, |_, kernel, arguments| kernel.run([WIDTH, HEIGHT], arguments))?;
    check(STARTS[2], 0, |_, kernel, arguments| kernel.run([WIDTH, HEIGHT / 2, 2], arguments))
}

#[test]
fn so_does_one_that_is_ragged_or_recorded() -> Result<()> {
    check(STARTS[1], 0, |_, kernel, arguments| {
        kernel.run_ragged(&arguments.0.view(at![[..HEIGHT][..WIDTH]]), arguments)
    })?;
    check(STARTS[1], 0, |gpu, kernel, arguments| {
        let mut encoder = gpu.device().create_command_encoder(&Default::default());
        kernel.record(&mut encoder, [WIDTH, HEIGHT], arguments)?;
        gpu.queue().submit([encoder.finish()]);
        Ok(())
    })
}

#[test]
fn a_long_run_on_rows_of_unequal_lengths_is_right() -> Result<()> {
    check(STARTS[1], 1, |_, kernel, arguments| kernel.run([WIDTH, HEIGHT], arguments))
}
