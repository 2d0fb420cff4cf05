//! Growing and reclaiming happen on the device, and keep a box near its live size.

use std::sync::Arc;

use usm_core::{DeviceBox, DeviceDeep, at};

use super::kernel;
use crate::common::{Gpu, own_gpu};
use crate::support::{KIB, Outcome, moved};

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
struct Cell {
    age: u32,
    history: Vec<u32>,
}

#[track_caller]
fn assert_at_most_twice_its_live_size<T: DeviceDeep>(gpu: &Gpu, device: &DeviceBox<T>) -> Outcome {
    let (size, live) = (device.size_in_bytes(), gpu.upload(&device.download()?)?.size_in_bytes());
    assert!(size <= 2 * live, "the box has {size} bytes, and its value needs {live}");
    Ok(())
}

/// Each cell notes its age in every round, and at the age of 16 gives way to a new one.
fn births_and_deaths(rounds: u32) -> Outcome {
    let body = "
        v[i].age++;
        push(v[i].history, v[i].age);
        if v[i].age == 16u { remove(v, i); push(v, Cell(0u, Vec())); }";
    let gpu = own_gpu();
    let step = kernel::<Vec<Cell>>(&gpu, "Vec<Cell>", body)?;
    let cell = |age| Cell { age, history: (1..=age).collect() };
    let mut cells = gpu.upload(&(0..320).map(|n| cell(n % 16)).collect::<Vec<_>>())?;
    for _ in 0..rounds / 100 {
        let (_, fetched) =
            moved(&gpu, || (0..100).try_for_each(|_| Ok(step.run(320, (&mut cells,))?)))?;
        assert!(fetched < 100 * KIB / 4, "{fetched} bytes came to the host in 100 rounds");
        assert_at_most_twice_its_live_size(&gpu, &cells)?;
    }
    assert!(cells.download()?.iter().all(|found| *found == cell(found.age)));
    Ok(())
}

#[test]
fn rounds_of_births_and_deaths_leave_at_most_twice_the_live_size() -> Outcome {
    // A software adapter takes a minute for the whole number.
    let is_software =
        own_gpu().capabilities().adapter.device_type == usm_core::wgpu::DeviceType::Cpu;
    births_and_deaths(if is_software && std::env::var_os("USM_LONG").is_none() {
        300
    } else {
        10_000
    })
}

#[test]
fn a_box_shrinks_with_its_value_and_keeps_what_is_shared() -> Outcome {
    let (gpu, kept) = (own_gpu(), Arc::new(vec![1u8, 2, 3]));
    let owner =
        |n: usize| if n.is_multiple_of(10) { kept.clone() } else { Arc::new(vec![n as u8; 2000]) };
    let mut owners = gpu.upload(&(0..100).map(owner).collect::<Vec<_>>())?;
    let remove_last = kernel::<Vec<Arc<Vec<u8>>>>(
        &gpu,
        "Vec<Vec<u8>>",
        "var n = v.len - 1u; while v[n].len == 3u { n--; } remove(v, n);",
    )?;
    for _ in 0..89 {
        remove_last.run(1, (&mut owners,))?;
    }
    let found = owners.download()?;
    assert_eq!((found.len(), &found[1][..3], &found[10]), (11, &[1; 3][..], &kept));
    assert!(found[2..].iter().all(|other| Arc::ptr_eq(other, &found[0])));
    assert!(owners.size_in_bytes() < 50 * KIB, "{} of 180 KB are left", owners.size_in_bytes());
    Ok(())
}

#[test]
fn a_deep_chain_survives_being_compacted() -> Outcome {
    #[derive(DeviceDeep)]
    struct Link {
        id: u32,
        rest: Vec<Link>,
    }
    #[derive(DeviceDeep)]
    struct Both(Link, Vec<Vec<u32>>);
    let gpu = own_gpu();
    let chain =
        (0..5000).fold(Link { id: 0, rest: Vec::new() }, |rest, id| Link { id, rest: vec![rest] });
    let mut chain = gpu.upload(&Both(chain, vec![vec![0u32; 50_000]]))?;
    let before = chain.size_in_bytes();
    let drop_rows = kernel::<Both>(&gpu, "Both", "clear(v._1); push(v._1, Vec());")?;
    (0..9).try_for_each(|_| drop_rows.run(1, (&mut chain,)))?;
    assert!(chain.size_in_bytes() < before / 3);
    let walk = "var link = v._0; for (var id = 4999u; id > 0u; id--) { assert(link.id == id); link = link.rest[0]; }";
    kernel::<Both>(&gpu, "Both", walk)?.run(1, (&chain,))?;
    Ok(gpu.wait()?)
}

#[test]
fn lists_that_are_rebuilt_stay_where_they_are_and_wait_once() -> Outcome {
    let gpu = own_gpu();
    let mut rows = gpu.upload(&vec![Vec::<u32>::new(); 500])?;
    let body = "let turn = v[i].len; clear(v[i]); for (var k = 0u; k < 20u + (turn + i) % 3u; k++) { push(v[i], k); }";
    let rebuild = kernel::<Vec<Vec<u32>>>(&gpu, "Vec<Vec<u32>>", body)?;
    (0..2).try_for_each(|_| rebuild.run(500, (&mut rows,)))?;
    let (size, profiler) = (rows.size_in_bytes(), gpu.profile());
    for round in 0..10 {
        if round % 2 == 0 {
            rows.clear(at![[..]])?;
        }
        rebuild.run(500, (&mut rows,))?;
        assert_eq!(rows.len()?, 500);
    }
    assert_eq!((profiler.finish()?.waits, rows.size_in_bytes()), (10, size));
    assert_at_most_twice_its_live_size(&gpu, &rows)
}
