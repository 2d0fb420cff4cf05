//! Rust types that kernels spell alike, and that differ.

use std::sync::Arc;

use usm_core::{DeviceDeep, Result};

use crate::common::{assert_error, gpu};

#[derive(DeviceDeep)]
struct Tri<T> {
    v: [T; 3],
    weight: T,
}

type Corner = [f32; 3];

#[test]
fn a_field_that_is_a_matrix_in_one_and_a_list_in_the_other_is_refused() {
    let source = "fn main(i: u32, linked: Tri<vec3f>, own: Tri<vec3f>, out: Vec<f32>) {
        for (var k = 0u; k < own.v.len; k++) { out[0] += own.v[k].x; }
    }";
    let kernel = gpu().kernel::<(Tri<Arc<Corner>>, Tri<Corner>, Vec<f32>)>(source, "main");
    assert_error(kernel, &["line 2", "mat3x3<f32>", "Vec<vec3<f32>>", "Tri<vec3<f32>>"]);
}

#[test]
fn a_store_of_a_vector_overwrites_no_links() {
    let source = "fn main(i: u32, t: Tuple<Tri<f32>, Tri<f32>>) { t._1.v = t._0.v * 2.0; }";
    assert_error(gpu().kernel::<((Tri<f32>, Tri<Box<f32>>),)>(source, "main"), &["also spell"]);
}

#[test]
fn what_the_two_have_in_common_serves() -> Result<()> {
    let source = "fn main(i: u32, a: Tri<f32>, b: Tri<f32>) { b.weight += a.weight * a.v.z; }";
    let mut boxed = Tri { v: [0.0; 3].map(Box::new), weight: Box::new(1.0) };
    let kernel = gpu().kernel::<(Tri<f32>, Tri<Box<f32>>)>(source, "main")?;
    kernel.run(1, (Tri { v: [1.0, 2.0, 3.0], weight: 10.0 }, &mut boxed))?;
    assert_eq!(*boxed.weight, 31.0);
    Ok(())
}

#[test]
fn types_of_one_path_with_other_fields_ask_for_rename() {
    fn kernel<A: DeviceDeep, B: DeviceDeep>(_: A, _: B) -> Result<()> {
        gpu().kernel::<(A, B)>("fn main(i: u32, a: P, b: P) { b.y = 1; }", "main").map(drop)
    }
    let first = {
        #[derive(DeviceDeep)]
        struct P {
            x: u32,
            y: u32,
        }
        P { x: 0, y: 0 }
    };
    #[derive(DeviceDeep)]
    struct P {
        y: u32,
    }
    assert_error(kernel(first, P { y: 0 }), &["`P`", "rename"]);
}
