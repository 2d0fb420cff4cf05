//! The calls of usm that need a part's Rust type, behind pointers that do not.

use anyhow::{Result, ensure};
use fastrand::Rng;
use usm_core::__private::{Step, path};
use usm_core::{DeviceBox, DeviceDeep, Path, View};

use super::node::{Maker, Node};
use super::types::{Memo, Model};
use crate::common::gpu;
use crate::support::Outcome;

/// Does something to the view of a path, and checks it against the nodes that the path selects.
type OnView<R> = fn(&DeviceBox<R>, &[Step], &Node, &mut Rng) -> Outcome;

pub struct Calls<R> {
    pub replace: fn(&mut DeviceBox<R>, &[Step], &Node) -> usm_core::Result<()>,
    /// For a path with no range, with one, and with two.
    pub on_view: [OnView<R>; 3],
    /// Passes a number by value, given its type in kernels. Gives the `u32` that the kernel made of it.
    pub by_value: fn(&str, &Node) -> Result<u32>,
}

impl<R: DeviceDeep> Calls<R> {
    pub fn of<T: Model>() -> Self {
        Self {
            replace: |device, steps, node| {
                build::<T>(node).with_target(|value| device.replace(path_to(steps), value))
            },
            on_view: [
                |device, steps, node, rng| act::<T::Target>(device.view(path_to(steps)), node, rng),
                |device, steps, node, rng| {
                    act::<Vec<T::Target>>(device.view(path_to(steps)), node, rng)
                },
                |device, steps, node, rng| {
                    act::<Vec<Vec<T::Target>>>(device.view(path_to(steps)), node, rng)
                },
            ],
            by_value: by_value::<T>,
        }
    }
}

pub fn path_to<T, U>(steps: &[Step]) -> Path<T, U> {
    path(steps, |_| unreachable!("it is never called"))
}

/// Sorts by a key of the type with this `name`.
pub fn sort<R: DeviceDeep>(
    device: &mut DeviceBox<R>,
    is_rows: bool,
    list: &[Step],
    key: &[Step],
    name: &str,
) -> usm_core::Result<()> {
    macro_rules! by {
        ($($key:ident)*) => {
            match name {
                $(stringify!($key) if is_rows => device.sort_rows::<(), $key>(path_to(list), path_to(key)),
                stringify!($key) => device.sort::<(), $key>(path_to(list), path_to(key)),)*
                _ => panic!("{name} is no number of the model"),
            }
        };
    }
    by!(u8 i8 u16 i16 u32 usize bool f32)
}

pub fn build<T: Model>(node: &Node) -> T {
    T::build(node, &mut Memo::default())
}

pub fn observe<T: Model>(value: &T) -> Node {
    value.observe(&mut Memo::default())
}

fn act<U: Model>(view: View<'_, U>, selected: &Node, rng: &mut Rng) -> Outcome {
    let other = gpu().upload(&build::<U>(selected))?;
    let whole = other.view(path_to::<U, U>(&[]));
    let action = ["read", "write", "copy in", "copy out"][rng.usize(..4)];
    if action != "read" {
        selected.scramble(rng);
        if action == "copy in" { &whole } else { &view }.write(&build::<U>(selected))?;
    }
    match action {
        "copy in" => view.copy_from(&whole)?,
        "copy out" => whole.copy_from(&view)?,
        _ => {}
    }
    let found = observe(&if action == "copy out" { &whole } else { &view }.read()?);
    ensure!(found.equals(selected), "after {action}, it is\n{found:?}\nand not\n{selected:?}");
    Ok(())
}

fn by_value<T: Model>(wgsl: &str, node: &Node) -> Result<u32> {
    let source = format!("fn f(i: u32, n: {wgsl}, out: Vec<u32>) {{ out[0] = u32(n); }}");
    let mut out = vec![0];
    gpu().kernel::<(T, Vec<u32>)>(&source, "f")?.run(1, (build::<T>(node), &mut out))?;
    Ok(out[0])
}

/// Replaces the elements of a list in turn, more of them than a box remembers, and again and again.
/// The box must stay within `growth` times the size that its value needs.
pub fn churn<T: Model>(growth: u64) -> Outcome {
    const LEN: usize = 300;
    let (rng, ty) = (&mut Rng::with_seed(1), T::ty::<Vec<T>>());
    let mut model: Vec<_> = (0..LEN).map(|_| Maker::new(rng, 8).make(&ty)).collect();
    let whole = |model: &[Node]| build::<Vec<T>>(&Node::of(0, model.to_vec()));
    let mut device = gpu().upload(&whole(&model))?;
    for step in 0..12 * LEN {
        let n = step % LEN;
        model[n] = Maker::new(rng, 8).make(&ty);
        (ty.calls.replace)(&mut device, &[Step::Index(n)], &model[n])?;
    }
    let (size, needed) = (device.size_in_bytes(), gpu().upload(&whole(&model))?.size_in_bytes());
    ensure!(size <= growth * needed, "the box has {size} bytes, and its value needs {needed}");
    ensure!(observe(&device.download()?).equals(&Node::of(0, model)), "the value differs");
    Ok(())
}
