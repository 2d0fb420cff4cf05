//! WGSL's atomic built-ins on fields and list elements.

use std::sync::atomic::{AtomicI32, AtomicU32};

use usm_core::{DeviceDeep, Result, at, wgpu};

use crate::common::{gpu, gpu_with};
use crate::support::{apply, check, sample};
use crate::world::Graph;

#[test]
fn every_built_in_returns_the_old_value() {
    let body = "
        let n = graph.nodes[1];
        atomicStore(&n.hits, 12u);
        out[0] = i32(atomicAdd(&n.hits, 3));
        out[1] = i32(atomicSub(&n.hits, 1u));
        out[2] = i32(atomicMax(&n.hits, 20u));
        out[3] = i32(atomicMin(&n.hits, 13u));
        out[4] = i32(atomicAnd(&n.hits, 6u));
        out[5] = i32(atomicOr(&n.hits, 3u));
        out[6] = i32(atomicXor(&n.hits, 1u));
        out[7] = i32(atomicExchange(&(n.hits), 40u));
        let missed = atomicCompareExchangeWeak(&n.hits, 41u, 0u);
        out[8] = i32(missed.old_value) + i32(missed.exchanged);
        while !atomicCompareExchangeWeak(&n.hits, 40u, 50u).exchanged {}
        out[9] = i32(atomicLoad(&n.hits));";
    check("", body, &[12, 15, 14, 20, 13, 4, 7, 6, 40, 50]);
}

#[test]
fn plain_reads_and_stores_mix_with_atomic_ones() {
    let body = "
        let n = graph.nodes[1];
        n.hits = 5; atomicAdd(&n.hits, 1u); n.hits *= 2; out[0] = i32(n.hits);
        n.heat = 0.5; out[1] = i32(4 * atomicAdd(&n.heat, 1)); n.heat *= 2; out[2] = i32(n.heat);
        out[3] = -3; atomicMin(&out[3], -8); atomicMax(&out[3], -20); out[3] *= 2;";
    check("", body, &[12, 2, 3, -16]);
}

#[derive(DeviceDeep, Default)]
struct Tally {
    #[deep(atomic)]
    lowest: i32,
    #[deep(atomic)]
    bins: Vec<Vec<u32>>,
    next: AtomicU32,
    balance: AtomicI32,
    tickets: Vec<u32>,
    flags: Vec<u8>,
}

#[test]
fn contended_integers_lose_no_update() {
    const THREADS: usize = 30_000;
    let before = Tally {
        bins: vec![vec![0; 3], vec![0; 5]],
        tickets: vec![0; THREADS],
        flags: vec![0; THREADS],
        ..Tally::default()
    };
    let source = "
        fn count(bins: Vec<u32>, x: u32) { atomicAdd(&bins[x % bins.len], 1u); }
        fn main(i: u32, t: Tally) {
            atomicMin(&t.lowest, 7 - i32(i));
            count(t.bins[i % 2], i / 2);
            t.tickets[atomicAdd(&t.next, 1u)] = i;
            atomicSub(&t.balance, 2);
            t.flags[i] = 1;
        }";
    let mut after = apply(&before, THREADS, source);
    assert_eq!(after.lowest, 8 - THREADS as i32);
    assert_eq!(after.bins, [vec![5000; 3], vec![3000; 5]]);
    assert_eq!(after.balance.into_inner(), -2 * THREADS as i32);
    assert_eq!(after.flags, [1; THREADS]);
    after.tickets.sort_unstable();
    assert!(after.tickets.into_iter().eq(0..THREADS as u32));
}

#[derive(DeviceDeep)]
struct Heat {
    #[deep(atomic)]
    sum: f32,
    #[deep(atomic)]
    cells: Vec<f32>,
    seen: Vec<f32>,
}

#[test]
fn contended_floats_lose_no_update() {
    const THREADS: usize = 4096;
    let before = Heat { sum: 0.0, cells: vec![1.0; 2], seen: vec![0.0; THREADS] };
    let source = "
        fn main(i: u32, h: Heat) {
            h.seen[i] = atomicAdd(&h.sum, 0.5);
            atomicAdd(&h.cells[i % 2], -0.25);
        }";
    let mut after = apply(&before, THREADS, source);
    assert_eq!((after.sum, after.cells), (2048.0, vec![-511.0; 2]));
    after.seen.sort_by(f32::total_cmp);
    assert!(after.seen.into_iter().eq((0..THREADS).map(|k| k as f32 / 2.0)));
}

#[test]
fn adding_to_a_float_that_is_not_a_number_ends() {
    let before = Heat { sum: f32::NAN, cells: vec![f32::INFINITY], seen: vec![] };
    let source =
        "fn main(i: u32, h: Heat) { atomicAdd(&h.sum, 1.0); atomicAdd(&h.cells[0], 1.0); }";
    let after = apply(&before, 100, source);
    assert!(after.sum.is_nan());
    assert_eq!(after.cells, [f32::INFINITY]);
}

#[test]
fn floats_have_a_least_a_greatest_and_a_compare_and_exchange() {
    const THREADS: usize = 4096;
    let before = Heat { sum: 0.0, cells: vec![f32::NAN, -1e9, 5.0], seen: vec![f32::NAN] };
    let source = "
        fn main(i: u32, h: Heat) {
            let x = select(f32(i) - 100.5, h.seen[0], i % 3 == 1);
            atomicMin(&h.cells[0], x);
            atomicMax(&h.cells[1], -x);
            atomicAdd(&h.cells[2], 1.0);
            for (var old = atomicLoad(&h.sum);;) {
                let tried = atomicCompareExchangeWeak(&h.sum, old, old + 2.0);
                if tried.exchanged { break; }
                old = tried.old_value;
            }
        }";
    let after = apply(&before, THREADS, source);
    assert_eq!((after.sum, after.cells), (8192.0, vec![-100.5, 100.5, 4101.0]));
}

#[test]
fn floats_are_added_by_the_device_where_it_can_and_by_a_loop_elsewhere() -> Result<()> {
    let source = "fn main(i: u32, graph: Graph) {
        let n = graph.nodes[i % 2];
        atomicAdd(&n.heat, 1.5); atomicSub(&n.heat, 1.0); atomicAdd(&n.hits, 1u); n.small = 3;
        if i == 0 { let own = graph.nodes[2]; own.heat = 2; own.heat *= atomicExchange(&own.heat, 4.0); }
    }";
    for gpu in [gpu(), gpu_with(wgpu::Limits::default())] {
        let (kernel, mut graph) = (gpu.kernel::<(Graph,)>(source, "main")?, sample());
        let is_native = gpu.device().features().contains(wgpu::Features::SHADER_FLOAT32_ATOMIC);
        assert_eq!(kernel.wgsl().contains("atomic<f32>"), is_native);
        kernel.run(4000, (&mut graph,))?;
        let totals: Vec<_> = graph.nodes.iter().map(|n| (n.heat, n.hits, n.small)).collect();
        assert_eq!(totals, [(1000.0, 2000, 3), (1000.0, 2000, 3), (4.0, 0, 0)]);
    }
    Ok(())
}

#[test]
fn a_bare_list_is_atomic_whether_it_is_a_box_or_a_view() -> Result<()> {
    let source = "fn main(i: u32, bins: Vec<u32>) { atomicAdd(&bins[i % bins.len], 1u); }";
    let gpu = gpu();
    let kernel = gpu.kernel::<(Vec<u32>,)>(source, "main")?;
    let (bins, graph) = (gpu.zeros::<u32>(4)?, gpu.upload(&sample())?);
    kernel.run(6000, (&bins,))?;
    kernel.run(6000, (bins.view(at![[1..; 2]]),))?;
    kernel.run(6000, (graph.view(at![nodes[..].hits]),))?;
    assert_eq!(bins.download()?, [1500, 4500, 1500, 4500]);
    assert_eq!(graph.view(at![nodes[..].hits]).read()?, [2000; 3]);
    Ok(())
}
