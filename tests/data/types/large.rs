//! Values at the two ends of size: larger than a thread's stack allows for, and of no size at all.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};
use std::mem::ManuallyDrop;
use std::sync::Arc;

use usm_core::DeviceDeep;

use crate::common::process::alone;
use crate::common::{assert_error, gpu};
use crate::support::*;

#[derive(DeviceDeep, Clone, PartialEq)]
struct Tile {
    id: u32,
    pixels: [f32; 128 << 10],
}

#[derive(DeviceDeep, Clone, PartialEq)]
#[allow(clippy::large_enum_variant, reason = "that is the test")]
enum Slot {
    Empty,
    Full(Option<(Tile, bool)>),
}

fn on_stack<R: Send>(bytes: u64, call: impl FnOnce() -> R + Send) -> R {
    let thread = std::thread::Builder::new().stack_size(bytes as usize);
    std::thread::scope(|scope| thread.spawn_scoped(scope, call).unwrap().join().unwrap())
}

/// Makes the value and a stale one on a large stack, and downloads on a small one.
fn assert_comes_back<T: DeviceDeep + PartialEq + Send + Sync>(make: fn(u32) -> T) -> Outcome {
    let (value, mut stale) = on_stack(256 * MIB, || (make(1), make(0)));
    on_stack(MIB, || {
        let device = gpu().upload(&value)?;
        device.download_into(&mut stale)?;
        assert!(device.download()? == value && stale == value);
        Ok(())
    })
}

#[test]
fn structs_of_half_a_mebibyte_come_back_from_anywhere() -> Outcome {
    fn tile(id: u32) -> Tile {
        Tile { id, pixels: [id as f32; _] }
    }
    fn slot(id: u32) -> Slot {
        if id == 0 { Slot::Empty } else { Slot::Full(Some((tile(id), true))) }
    }
    alone(|| {
        assert_comes_back(|id| vec![tile(id); 4 + 4 * id as usize])?;
        assert_comes_back(|id| vec![slot(id); 8])?;
        assert_comes_back(|id| vec![(id > 0).then_some([true; 512 << 10]); 8])?;
        assert_comes_back(|id| (Box::new(tile(id)), Arc::new(slot(id))))?;
        assert_comes_back(|id| vec![BTreeMap::from_iter((0..2 + id).map(|k| (k, tile(k)))); 2])?;
        assert_comes_back(|id| vec![HashMap::<_, _>::from_iter([(id, slot(id))]); 4])
    })
}

#[test]
fn such_a_struct_takes_a_few_times_its_size_of_the_callers_stack() -> Outcome {
    alone(|| {
        let tiles = gpu().zeros::<Tile>(1)?;
        on_stack(4 * MIB, || {
            tiles.view(usm_core::at![[0]]).read().map(|tile| assert_eq!(tile.id, 0))
        })?;
        Ok(())
    })
}

#[test]
fn an_error_beside_a_deep_list_of_arcs_does_not_overflow() -> Outcome {
    #[derive(DeviceDeep)]
    struct Link(Option<Arc<Link>>);
    alone(|| {
        let list = (0..200_000).fold(Link(None), |next, _| Link(Some(Arc::new(next))));
        let value = ManuallyDrop::new((list, "borrowed"));
        assert_error(gpu().upload(&*value)?.download(), &["borrowed"]);
        Ok(())
    })
}

#[test]
fn values_of_no_size_go_up_and_come_back() -> Outcome {
    assert_holds(&gpu().upload(&[0u32; 0])?, &[], []);
    assert_holds(&gpu().upload(&vec![[0f32; 0]; 100_000])?, &vec![[]; 100_000], vec![]);
    assert_holds(&gpu().upload(&Box::new([[0u8; 4]; 0]))?, &Box::new([]), Box::new([]));
    Ok(())
}

#[test]
fn narrow_cells_are_arguments() -> Outcome {
    let source =
        "fn k(i: u32, a: u32, b: i32, c: bool, out: Vec<i32>) { out[0] = i32(a) * b + i32(c); }";
    let kernel = gpu().kernel::<(Cell<u16>, Cell<i16>, Cell<bool>, Vec<i32>)>(source, "k")?;
    let mut out = vec![0];
    kernel.run(1, (Cell::new(4), Cell::new(-3), Cell::new(true), &mut out))?;
    assert_eq!(out, [-11]);
    Ok(())
}
