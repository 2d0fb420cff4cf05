//! A sort, a scan and a removal on one long list, beside CUB.

use anyhow::Result;
use rayon::prelude::*;
use usm_core::{DeviceDeep, at};

use super::{Bench, WITH_A_TENTH};
use crate::contenders::cuda::{self, Cuda};
use crate::contenders::{same, usm};
use crate::report::grouped;

#[derive(DeviceDeep, Clone, Copy, Debug, PartialEq)]
struct Pair {
    key: u32,
    value: u32,
}

const REMOVE: &str =
    "fn remove_odd(i: u32, numbers: Vec<u32>) { if numbers[i] % 2u == 1u { remove(numbers, i); } }";

fn pairs(keys: &[u32]) -> Vec<Pair> {
    keys.par_iter().enumerate().map(|(value, &key)| Pair { key, value: value as u32 }).collect()
}

fn sorted(keys: &[u32]) -> Vec<Pair> {
    let mut pairs = pairs(keys);
    pairs.par_sort_by_key(|pair| pair.key);
    pairs
}

fn scanned(numbers: &[u32]) -> Vec<u32> {
    let step =
        |sum: &mut u32, number: &u32| Some(std::mem::replace(sum, sum.wrapping_add(*number)));
    numbers.iter().scan(0, step).collect()
}

fn even(numbers: &[u32]) -> Vec<u32> {
    numbers.iter().copied().filter(|number| number % 2 == 0).collect()
}

/// All three, on random numbers of 32 bits.
pub fn run(bench: &Bench) -> Result<()> {
    let (gpu, len, mut rng) = (&bench.gpu, bench.scaled(64_000_000), fastrand::Rng::with_seed(11));
    let all: &Vec<u32> = &(0..len).map(|_| rng.u32(..)).collect();
    let parts = WITH_A_TENTH.map(|(name, share)| (name, &all[..len / share]));
    let columns = || vec![all.clone(), (0..len as u32).collect()];
    let cub = &Cuda::of(&bench.options.scratch, cuda::PRIMITIVES, columns);

    bench.kernel_case("sort", &format!("{} pairs, by a key of 32 bits", grouped(len)), 0, |race| {
        for (name, keys) in parts {
            race.enter(name, || {
                let original = gpu.upload(&pairs(keys))?;
                Ok(usm::afresh(
                    gpu,
                    original.try_clone()?,
                    move |pairs| pairs.view(at![]).copy_from(&original.view(at![])),
                    |pairs| pairs.sort(at![], at![key]),
                    |pairs| same(&pairs.download()?, &sorted(keys)),
                ))
            });
        }
        race.enter("CUB", || {
            cub.job("sort", |words| {
                let pair = |(&key, &value)| Pair { key, value };
                same(&words.iter().zip(&words[len..]).map(pair).collect::<Vec<_>>(), &sorted(all))
            })
        });
    });
    bench.kernel_case("scan", &format!("{} numbers", grouped(len)), 0, |race| {
        for (name, numbers) in parts {
            race.enter(name, || {
                Ok(usm::kernel(
                    gpu,
                    gpu.zeros::<u32>(numbers.len())?,
                    |device| device.view(at![]).exclusive_scan(),
                    move |device| device.view(at![]).write(numbers),
                    |device| same(&device.download()?, &scanned(numbers)),
                ))
            });
        }
        race.enter("CUB", || cub.job("scan", |sums| same(sums, &scanned(all))));
    });
    bench.kernel_case("remove", &format!("the odd half of {} numbers", grouped(len)), 0, |race| {
        for (name, numbers) in parts {
            race.enter(name, || {
                let (original, kernel) = (
                    gpu.upload(&numbers.to_vec())?,
                    gpu.kernel::<(Vec<u32>,)>(REMOVE, "remove_odd")?,
                );
                Ok(usm::afresh(
                    gpu,
                    original.try_clone()?,
                    move |device| original.try_clone().map(|copy| *device = copy),
                    move |device| kernel.run(numbers.len(), (device,)),
                    |device| same(&device.download()?, &even(numbers)),
                ))
            });
        }
        race.enter("CUB", || cub.job("remove", |kept| same(kept, &even(all))));
    });
    Ok(())
}
