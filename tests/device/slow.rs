//! Slow work is not a lost device, for its own thread or for any other.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use usm_core::{Result, at, wgpu};

use crate::common::process::alone;
use crate::common::{gpu, needs, own_gpu};
use crate::table::{Table, add};

/// Longer than wgpu waits for OpenGL's fence, and for its context.
const LONG: Duration = Duration::from_secs(7);
const SOURCE: &str = "fn spin(i: u32, out: Vec<u32>) {
    var x = i;
    for (var k = 0u; k < 20000u; k++) { x = (x ^ k) * 1664525u + (x >> 7u); }
    out[i % 64] |= x;
}";

#[test]
fn a_long_kernel_on_opengl_ends_while_another_thread_works() -> Result<()> {
    let adapter = gpu().capabilities().adapter;
    let is_software = adapter.device_type == wgpu::DeviceType::Cpu;
    if !needs(adapter.backend == wgpu::Backend::Gl && is_software, "OpenGL with no watchdog") {
        return Ok(());
    }
    alone(|| {
        let (gpu, is_over) = (gpu(), AtomicBool::new(false));
        let (spin, out) = (gpu.kernel::<(Vec<u32>,)>(SOURCE, "spin")?, gpu.zeros::<u32>(64)?);
        let work = || -> Result<()> {
            while !is_over.load(Ordering::Relaxed) {
                let own = own_gpu();
                let (add, table) = (add(&own)?, own.upload(&Table::small(1))?);
                add.run(4, (&table, 1))?;
                assert_eq!(table.download()?, Table::small(1).added(1));
            }
            Ok(())
        };
        // The clock only chooses a count that takes long enough on this machine.
        let lengthen = || -> Result<()> {
            let mut count = 4096;
            loop {
                let start = Instant::now();
                spin.run(count, (&out,))?;
                assert!(out.view(at![]).min()? > Some(0));
                let share = start.elapsed().div_duration_f32(LONG);
                if share >= 1.0 {
                    return Ok(());
                }
                count = (count as f32 * (1.3 / share).min(20.0)) as usize;
            }
        };
        std::thread::scope(|scope| {
            let other = scope.spawn(work);
            let result = lengthen();
            is_over.store(true, Ordering::Relaxed);
            result.and(other.join().unwrap())
        })
    })
}
