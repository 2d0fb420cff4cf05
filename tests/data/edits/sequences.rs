//! Random sequences of editing kernels and the host's calls on a [`World`], beside the same on the host.

use std::sync::Arc;

use anyhow::{Context, ensure};
use fastrand::Rng;
use usm_core::{DeviceBox, Kernel, at, wgpu};

use super::small_gpu;
use super::world::{CLEAR, Item, KINDS, PUSH, REMOVE, SOURCE, Step, Tree, World, numbers};
use crate::common::{Gpu, gpu, gpu_with};
use crate::support::Outcome;

type Scripts = Vec<Vec<Step>>;

struct Trial {
    gpu: Gpu,
    rng: Rng,
    model: World,
    device: DeviceBox<World>,
    run_script: Kernel<(World, Scripts)>,
    /// The most threads of a run.
    threads: u32,
}

/// Scripts that favour a few kinds of list, and that push about as much as they remove.
fn scripts(rng: &mut Rng, most_threads: u32) -> Scripts {
    let kinds: Vec<_> = (0..rng.u32(1..=KINDS)).map(|_| rng.u32(..KINDS)).collect();
    let (pushes, clears) = (rng.u32(..=100), [0, 0, 0, 1, 20][rng.usize(..5)]);
    let threads = if rng.bool() { rng.u32(..=most_threads) } else { rng.u32(..6) };
    (0..threads)
        .map(|_| {
            let (mut kind, mut choice) = (0, 0);
            (0..[0, 1, 1, 3, 9][rng.usize(..5)])
                .map(|n| {
                    if n == 0 || rng.u8(..4) == 0 {
                        (kind, choice) = (kinds[rng.usize(..kinds.len())], rng.u32(..));
                    }
                    let edit = if rng.u32(..100) < pushes { PUSH } else { REMOVE };
                    let is_clear = rng.u32(..100) < clears && (kind != 3 || threads < 6);
                    Step {
                        kind,
                        choice,
                        edit: if is_clear { CLEAR } else { edit },
                        value: rng.u32(..),
                    }
                })
                .collect()
        })
        .collect()
}

impl Trial {
    fn new(gpu: &Gpu, seed: u64, items: u32, threads: u32) -> anyhow::Result<Self> {
        let mut rng = Rng::with_seed(seed);
        let model = World::random(&mut rng, items);
        let (device, run_script) = (gpu.upload(&model)?, gpu.kernel(SOURCE, "run_script")?);
        Ok(Self { gpu: gpu.clone(), rng, model, device, run_script, threads })
    }

    fn edit(&mut self) -> Outcome {
        let scripts = scripts(&mut self.rng, self.threads);
        self.run_script.run(scripts.len(), (&mut self.device, &scripts))?;
        self.model.run(&scripts);
        Ok(())
    }

    fn change_from_host(&mut self) -> Outcome {
        let Self { rng, model, device, .. } = self;
        let item = rng.choice(0..model.items.len());
        match (rng.u8(..10), item) {
            (0, _) => {
                let items: Vec<_> = (0..rng.u8(..20)).map(|_| Item::random(rng)).collect();
                device.extend(at![items], &items)?;
                model.items.extend(items);
            }
            (1, Some(n)) => {
                let more = numbers(rng, 9);
                device.extend(at![items[n].near], &more)?;
                model.items[n].near.extend(more);
            }
            (2, _) => {
                let trees = [Tree::random(rng, 3), Tree::random(rng, 1)];
                device.extend(at![tree.children], &trees)?;
                model.tree.children.extend(trees);
            }
            (3, Some(n)) => {
                model.items[n] = Item::random(rng);
                device.replace(at![items[n]], &model.items[n])?;
            }
            (4, _) => {
                model.rows = (0..rng.u8(..30)).map(|_| numbers(rng, 6)).collect();
                device.replace(at![rows], &model.rows)?;
            }
            (5, _) => {
                device.sort(at![items], at![id])?;
                model.items.sort_by_key(|item| item.id);
            }
            (6, _) => {
                device.sort_rows(at![items[..].near], at![])?;
                model.items.iter_mut().for_each(|item| item.near.sort());
            }
            (7, Some(n)) => {
                device.clear(at![items[n..;3].near])?;
                model.items[n..].iter_mut().step_by(3).for_each(|item| item.near.clear());
            }
            (8, _) => {
                device.clear(at![text])?;
                device.clear(at![lanes[..]])?;
                (model.text, model.lanes) = Default::default();
            }
            _ => *device = device.try_clone()?,
        }
        Ok(())
    }

    fn use_views(&mut self) -> Outcome {
        let Self { rng, model, device, .. } = self;
        let near = device.view(at![items[..].near]);
        let picks: Vec<u32> =
            (0..rng.u8(..9)).filter_map(|_| rng.choice(0..model.items.len() as u32)).collect();
        let expected: Vec<_> =
            picks.iter().map(|&n| model.items[n as usize].near.clone()).collect();
        let picked = near.select(&picks)?;
        ensure!(picked.read()? == expected && picked.flatten().read()? == expected.concat());
        picked.fill(7)?;
        picks.iter().for_each(|&n| model.items[n as usize].near.fill(7));
        let sum: u64 = model.rows.iter().flatten().map(|&n| u64::from(n)).sum();
        ensure!(device.view(at![rows]).flatten().sum()? == sum);
        ensure!(device.view(at![numbers]).len()? == model.numbers.len());
        Ok(())
    }

    fn compare(&self, found: &World) -> Outcome {
        let model = &self.model;
        ensure!(found == model, "the value is\n{found:?}\nand not\n{model:?}");
        ensure!(found.owners.iter().zip(&found.others).all(|(a, b)| Arc::ptr_eq(a, b)));
        Ok(())
    }

    fn run(mut self, steps: usize) -> Outcome {
        for step in 0..steps {
            match self.rng.u8(..8) {
                0..4 => self.edit(),
                4..7 => self.change_from_host(),
                _ => self.use_views(),
            }
            .and_then(|()| self.compare(&self.device.download()?))
            .with_context(|| format!("step {step}"))?;
        }
        Ok(())
    }
}

#[test]
fn short_runs_agree_with_the_host() -> Outcome {
    Trial::new(&gpu(), 1, 12, 40)?.run(400)
}

#[test]
fn the_async_twins_agree_too() -> Outcome {
    crate::common::through_twins(|| {
        Trial::new(&gpu(), 5, 12, 40)?.run(100)?;
        Trial::new(&small_gpu(), 6, 4500, 2000)?.run(5)?;
        host_values_and_shared_ones_are_written_back()
    })
}

#[test]
fn long_runs_that_overflow_their_log_agree_on_default_limits() -> Outcome {
    let mut trial = Trial::new(&gpu_with(wgpu::Limits::default()), 2, 300, 3000)?;
    let scripts: Scripts = (0..5).map(|_| scripts(&mut trial.rng, 9000).concat()).collect();
    let profiler = trial.gpu.profile();
    trial.run_script.run(scripts.len(), (&mut trial.device, &scripts))?;
    let profile = profiler.finish()?;
    let runs = profile.kernels.iter().find(|kernel| kernel.name == "run_script").map(|it| it.runs);
    assert_eq!(runs, Some(2), "the first run is to overflow");
    trial.model.run(&scripts);
    trial.run(30)
}

#[test]
fn runs_over_several_windows_agree() -> Outcome {
    let trial = Trial::new(&small_gpu(), 3, 4500, 2000)?;
    assert!(trial.device.size_in_bytes() > 256 << 10);
    trial.run(30)
}

#[test]
fn host_values_and_shared_ones_are_written_back() -> Outcome {
    let mut trial = Trial::new(&gpu(), 4, 12, 40)?;
    let run_step = gpu().kernel::<(World, Scripts)>(SOURCE, "run_step")?;
    let mut host = trial.device.download()?;
    let mut shared = gpu().share(trial.device.download()?)?;
    for step in 0..30 {
        let scripts = scripts(&mut trial.rng, 40);
        let rows = gpu().upload(&scripts)?;
        run_step.run_ragged(&rows.view(at![]), (&mut host, &rows))?;
        run_step.run_ragged(&rows.view(at![]), (&mut shared, &rows))?;
        trial.model.run(&scripts);
        trial.compare(&host)?;
        if step % 3 == 0 {
            trial.compare(shared.host()?)?;
        }
        if step % 6 == 0 {
            for world in [&mut host, &mut trial.model, shared.host_mut()?] {
                world.steps = 0;
            }
        }
    }
    Ok(())
}
