//! Other crates' types, against the same numbers in usm's own.

use anyhow::{Result, ensure};
use geo_types::Point;
use ndarray::Array2;
use rayon::ThreadPoolBuilder;
use usm_core::{Convert, DeviceBox, DeviceDeep, Gpu, at};

use super::Bench;
use crate::contenders::{close, same, usm};
use crate::race::{Contender, time};
use crate::report::grouped;
use crate::shapes::lists;

const STENCIL: &str = "
fn blur(i: vec2u, old: Vec<Vec<f32>>, out: Vec<Vec<f32>>) {
    let r = i.y + 1;
    let c = i.x + 1;
    out[r][c] = old[r - 1][c] + old[r][c - 1] - 4.0 * old[r][c] + old[r][c + 1] + old[r + 1][c];
}";

/// An `Array2<f32>`.
pub fn array(bench: &Bench) -> Result<()> {
    let (gpu, side) = (&bench.gpu, bench.side());
    let flat = &lists::floats(side * side, 4);
    let array = &Array2::from_shape_vec((side, side), flat.clone())?;
    let transposed = &array.t().as_standard_layout().into_owned().reversed_axes();
    let rows = &flat.chunks(side).map(<[f32]>::to_vec).collect::<Vec<_>>();
    let about = format!("{side} x {side} `f32`");
    let holds_array =
        |device: &mut DeviceBox<Array2<f32>>| same(&device.view(at![[..]]).flatten().read()?, flat);
    bench.case("upload", &about, size_of_val(&flat[..]) as u64, |race| {
        race.enter("usm, Array2", || upload(gpu, array, Array2::zeros((side, side)), holds_array));
        race.enter("usm, Array2 in column order", || {
            upload(gpu, transposed, Array2::zeros((side, side)), holds_array)
        });
        race.enter("usm, flat Vec", || {
            upload(gpu, flat, vec![0.0; flat.len()], |it| same(&it.download()?, flat))
        });
    });

    let blurred = |r: usize, c: usize| {
        rows[r - 1][c] + rows[r][c - 1] - 4.0 * rows[r][c] + rows[r][c + 1] + rows[r + 1][c]
    };
    let expected =
        &(1..side - 1).flat_map(|r| (1..side - 1).map(move |c| blurred(r, c))).collect::<Vec<_>>();
    macro_rules! stencil {
        ($ty:ty, $value:expr) => {{
            let kernel = gpu.kernel::<($ty, $ty)>(STENCIL, "blur")?;
            let old = gpu.upload($value)?;
            Ok(usm::kernel(
                gpu,
                old.try_clone()?,
                move |out| kernel.run([side - 2; 2], (&old, &*out)),
                |out| out.view(at![]).fill(0.0),
                move |out| {
                    close(&out.view(at![[1..side - 1][1..side - 1]]).flatten().read()?, expected)
                },
            ))
        }};
    }
    bench.kernel_case("stencil", &format!("A five-point stencil on {about}"), 0, |race| {
        race.enter("usm, Array2", || stencil!(Array2<f32>, array));
        race.enter("usm, rows", || stencil!(Vec<Vec<f32>>, rows));
    });
    Ok(())
}

/// Uploads `value` over and over into one box. Before the check, that holds `other`.
fn upload<'a, T: DeviceDeep + 'a>(
    gpu: &'a Gpu,
    value: &'a T,
    other: T,
    check: impl Fn(&mut DeviceBox<T>) -> Result<()> + 'a,
) -> Result<Contender<'a>> {
    let send = |device: &mut DeviceBox<T>, value: &T| {
        Ok(device.upload(value).and_then(|()| gpu.wait())?)
    };
    let run = move |device: &mut DeviceBox<T>, times| time(times, || send(device, value));
    Ok(Contender::new(gpu.upload(&other)?, run, move |device| send(device, &other), check))
}

/// Places a longitude and a latitude on the unit sphere.
struct OnSphere;

impl Convert<Point> for OnSphere {
    type Seen = [f32; 3];

    fn to_device(point: &Point) -> [f32; 3] {
        let [(y, x), (z, radius)] =
            [point.x(), point.y()].map(|degrees| degrees.to_radians().sin_cos());
        [radius * x, radius * y, z].map(|it| it as f32)
    }
}

#[derive(DeviceDeep)]
struct Places(#[deep(with = Vec<OnSphere>)] Vec<Point>);

/// A list whose elements are converted as they go up.
pub fn converted(bench: &Bench) -> Result<()> {
    let (gpu, count) = (&bench.gpu, bench.scaled(1_000_000));
    let degrees = lists::floats(2 * count, 6);
    let points = degrees.as_chunks().0.iter().map(|&[x, y]| Point::new(x.into(), y.into()) * 90.0);
    let places = &Places(points.collect());
    let expected: &Vec<_> = &places.0.iter().map(OnSphere::to_device).collect();
    let check = |device: &mut DeviceBox<Places>| {
        ensure!(device.view(at![0]).read()? == *expected, "a point differs");
        Ok(())
    };
    let one_thread = &ThreadPoolBuilder::new().num_threads(1).build()?;
    let about = format!("{} points, each converted by two sines and cosines", grouped(count));
    bench.case("upload", &about, size_of_val(&expected[..]) as u64, |race| {
        race.enter("usm", || upload(gpu, places, Places(Vec::new()), check));
        race.enter("usm, one thread", || {
            let send = |device: &mut DeviceBox<Places>| {
                Ok(device.upload(places).and_then(|()| gpu.wait())?)
            };
            let run = move |device: &mut DeviceBox<Places>, times| {
                one_thread.install(|| time(times, || send(device)))
            };
            Ok(Contender::new(
                gpu.upload(places)?,
                run,
                |device| Ok(device.view(at![0]).fill(0.0)?),
                check,
            ))
        });
    });
    Ok(())
}
