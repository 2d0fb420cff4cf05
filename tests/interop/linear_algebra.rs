//! The types of nalgebra and num-complex.

use nalgebra::{
    DMatrix, DVector, Isometry3, Matrix2x3, Matrix3, Matrix4, Point3, RowVector3, SMatrix, SVector,
    UnitQuaternion, Vector2, Vector3, Vector4,
};
use num_complex::Complex;
use usm_core::{DeviceDeep, at};

use crate::common::{gpu, needs};
use crate::support::*;

#[derive(DeviceDeep, Clone, Debug, Default, PartialEq)]
struct Body {
    pose: Isometry3<f32>,
    position: Point3<f32>,
    inertia: Matrix3<f32>,
    camera: Matrix4<f32>,
    projection: Matrix2x3<f32>,
    spin: Vector3<f32>,
    row: RowVector3<f32>,
    on_screen: Vector2<f32>,
    homogeneous: Vector4<f32>,
}

fn body(n: usize) -> Body {
    let entry = |r: usize, c: usize| (n + 3 * r + 7 * c * c) as f32;
    let spin = Vector3::from_fn(entry);
    Body {
        pose: Isometry3::new(spin, Vector3::new(0.3, -0.2, n as f32)),
        position: Point3::new(1.0, 2.0, -(n as f32)),
        inertia: Matrix3::from_fn(entry),
        camera: Matrix4::from_fn(entry),
        projection: Matrix2x3::from_fn(entry),
        spin,
        row: RowVector3::from_fn(entry),
        ..Body::default()
    }
}

#[test]
fn kernels_compute_what_nalgebra_does() -> Outcome {
    let source = "fn apply(pose: Isometry3<f32>, p: vec3f) -> vec3f {
        let t = 2.0 * cross(pose.rotation.xyz, p);
        return p + pose.rotation.w * t + cross(pose.rotation.xyz, t) + pose.translation;
    }
    fn k(i: u32, v: Vec<Body>) {
        let b = v[i];
        b.on_screen = b.projection * b.spin;
        b.homogeneous = b.camera * vec4(b.position, 1.0);
        b.row = b.row * b.inertia;
        b.inertia = transpose(b.inertia) * b.inertia;
        b.position = apply(b.pose, b.position);
        b.pose.rotation *= vec4(-1.0, -1.0, -1.0, 1.0);
    }";
    let mut bodies: Vec<_> = (0..100).map(body).collect();
    gpu().kernel::<(Vec<Body>,)>(source, "k")?.run(100, (&mut bodies,))?;
    for (n, found) in bodies.iter().enumerate() {
        let old = body(n);
        assert!((found.position - old.pose * old.position).norm() < 1e-3);
        let expected = Body {
            pose: Isometry3::from_parts(old.pose.translation, old.pose.rotation.conjugate()),
            position: found.position,
            inertia: old.inertia.transpose() * old.inertia,
            row: old.row * old.inertia,
            on_screen: old.projection * old.spin,
            homogeneous: old.camera * old.position.to_homogeneous(),
            ..old
        };
        assert_eq!(found, &expected);
    }
    assert_holds(&gpu().upload(&bodies)?, &bodies, vec![body(3)]);
    Ok(())
}

#[test]
fn paths_go_into_vectors_and_matrices() -> Outcome {
    let mut bodies: Vec<_> = (0..5).map(body).collect();
    let mut device = gpu().upload(&bodies)?;
    let third = &bodies[3];
    assert_eq!(device.view(at![[3].projection[2]]).read()?, third.projection.column(2));
    assert_eq!(
        device.view(at![[3].camera[..][1]]).read()?,
        Vec::from_iter(third.camera.row(1).iter().copied())
    );
    assert_eq!(device.view(at![[3].row[2]]).read()?, third.row[2]);
    assert_eq!(device.view(at![[3].pose.rotation.k]).read()?, third.pose.rotation.k);
    assert_eq!(device.view(at![[3].pose.rotation]).read()?, third.pose.rotation);
    assert_eq!(device.view(at![[..].pose.translation.y]).sum()?, 25.0);
    device.view(at![[1..].spin]).fill(0.0)?;
    device.view(at![[0].pose.rotation]).write(&UnitQuaternion::identity())?;
    device.sort(at![], at![position.z])?;
    bodies[1..].iter_mut().for_each(|body| body.spin.fill(0.0));
    bodies[0].pose.rotation = UnitQuaternion::identity();
    bodies.reverse();
    assert_eq!(device.download()?, bodies);
    assert_eq!(gpu().upload(&vec![glam::vec3(1.0, 2.0, 3.0)])?.view(at![[..].z]).read()?, [3.0]);
    Ok(())
}

#[test]
fn sizes_that_wgsl_lacks_are_lists() -> Outcome {
    let value =
        (SMatrix::<u8, 3, 5>::from_fn(|r, c| (r + 3 * c) as u8), SVector::<i32, 6>::repeat(1));
    let device = edited(
        &value,
        "Tuple<Vec<Vec<u8>>, Vec<i32>>",
        5,
        "v._1[i] += i32(v._0[i][2]); v._0[i][0] = 99;",
    )?;
    let mut expected = (value.0, SVector::from([3, 6, 9, 12, 15, 1]));
    expected.0.row_mut(0).fill(99);
    assert_holds(&device, &expected, value);
    Ok(())
}

#[test]
fn a_dynamic_matrix_is_its_columns() -> Outcome {
    let source = "fn k(r: u32, m: Vec<Vec<f32>>, x: Vec<f32>, y: DVector<f32>) {
        for (var c = 0u; c < m.len; c++) { y[r] += m[c][r] * x[c]; }
    }";
    let kernel = gpu().kernel::<(DMatrix<f32>, DVector<f32>, DVector<f32>)>(source, "k")?;
    for (rows, columns) in [(3, 5), (5, 3), (0, 4), (4, 0)] {
        let matrix = DMatrix::from_fn(columns, rows, |r, c| (r + 10 * c) as f32).transpose();
        let (x, mut y) = (DVector::from_fn(columns, |r, _| r as f32), DVector::zeros(rows));
        let device = gpu().upload(&matrix)?;
        kernel.run(rows, (&device, &x, &mut y))?;
        assert_eq!(y, &matrix * &x);
        assert_holds(&device, &matrix, DMatrix::zeros(2, 2));
        let expected: Vec<Vec<f32>> =
            matrix.column_iter().map(|it| it.iter().copied().collect()).collect();
        assert_eq!(device.view(at![[..]]).read()?, expected);
    }
    Ok(())
}

#[test]
fn a_complex_number_is_a_vector_of_two() -> Outcome {
    const SQUARE: &str = "let z = v[i]; v[i] = vec2(z.x * z.x - z.y * z.y, 2.0 * z.x * z.y);";
    let numbers: Vec<_> = (0..9).map(|n| Complex::new(n as f32, 2.5 - n as f32)).collect();
    let device = edited(&numbers, "Vec<vec2f>", 9, SQUARE)?;
    assert_holds(&device, &numbers.iter().map(|z| z * z).collect(), Vec::new());
    assert_eq!(device.view(at![[..].im]).sum()?, numbers.iter().map(|z| (z * z).im).sum::<f32>());
    if needs(gpu().capabilities().float64, "`f64`, for its last part") {
        let z = Complex::new(1.0 + 2f64.powi(-25), -3.0);
        assert_holds(&edited(&vec![z], "Vec<vec2<f64>>", 1, SQUARE)?, &vec![z * z], vec![z]);
    }
    Ok(())
}
