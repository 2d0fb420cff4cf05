//! Copies on the device: short ones, which may share a dispatch, and long ones, which may be a kernel.

use usm_core::__private::{Optimisations, without};
use usm_core::{at, wgpu};

use crate::common::{gpu_with, own_gpu};
use crate::support::*;

const SIDE: usize = 300;

#[test]
fn each_copy_sees_all_that_came_before_it() -> Outcome {
    let gpu = own_gpu();
    let cell = |n: usize| [n as u32, !(n as u32)];
    let row = |y: usize| (y * SIDE..(y + 1) * SIDE).map(cell).collect();
    let mut host: Vec<Vec<_>> = (0..SIDE).map(row).collect();
    let (device, other) = (gpu.upload(&host)?, gpu.upload(&host)?);
    let bump = "fn k(i: u32, v: Vec<vec2<u32>>) { v[i] += vec2(1u, 3u); }";
    let bump = gpu.kernel::<(Vec<[u32; 2]>,)>(bump, "k")?;
    let mut rng = fastrand::Rng::with_seed(7);

    // With few lines most copies meet an earlier one, and with many, long runs of them do not.
    for lines in [3, 12, SIDE] {
        for round in 0..400 {
            let (is_column, len) = (round / 40 % 2 == 1, rng.usize(1..=SIDE));
            let line = |n: usize| if is_column { at![[..len][n]] } else { at![[n][..len]] };
            let place = |n: usize, k: usize| if is_column { (k, n) } else { (n, k) };
            let (from, to) = (rng.usize(..lines), rng.usize(..lines));
            device.view(line(to)).copy_from(&device.view(line(from)))?;
            for ((y, x), (from_y, from_x)) in (0..len).map(|k| (place(to, k), place(from, k))) {
                host[y][x] = host[from_y][from_x];
            }
            match rng.u8(..40) {
                0 => other.view(line(1)).copy_from(&other.view(line(2)))?,
                1 => {
                    bump.run(SIDE, (device.view(at![[to]]),))?;
                    for [a, b] in &mut host[to] {
                        (*a, *b) = (a.wrapping_add(1), b.wrapping_add(3));
                    }
                }
                _ => {}
            }
        }
        assert!(device.download()? == host, "among {lines} lines");
    }
    Ok(())
}

#[test]
fn a_kernel_copies_just_the_words_of_a_long_range() -> Outcome {
    const LEN: usize = 2_500_000;
    let windows = wgpu::Limits { max_storage_buffer_binding_size: 4 * MIB, ..Default::default() };
    for gpu in [own_gpu(), gpu_with(windows)] {
        let gpu = without(&gpu, Optimisations::empty());
        let source: Vec<u32> = (0..LEN as u32).collect();
        let (from, mut host) = (gpu.upload(&source)?, vec![u32::MAX; LEN]);
        let to = gpu.upload(&host)?;
        for (read, written, len) in
            [(3, 1, 1 << 20), (0, 999_999, 1_400_001), (700_001, 5, 1_799_999)]
        {
            to.view(at![[written..written + len]])
                .copy_from(&from.view(at![[read..read + len]]))?;
            host[written..][..len].copy_from_slice(&source[read..][..len]);
            assert!(to.try_clone()?.download()? == host, "{len} words");
        }
    }
    Ok(())
}
