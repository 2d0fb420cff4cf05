//! The simulation on the device. Only totals come back from it, until the end.
//!
//! It awaits the calls that wait, so `examples/web` runs it in a browser too.

use glam::Vec3;
use usm_core::{DeviceBox, Gpu, Kernel, Reduce, Result, Source, at, source};

use super::channel::Channel;
use super::sim::{CUTOFF, REACH, STEPS_PER_REBUILD, Sim, TIME_STEP};
use super::thermo::Thermo;

/// The kernels, for a periodic box or a channel.
pub fn source(channel: Option<Channel>) -> Source {
    source!["kernels.wgsl"]
        .constant("CUTOFF", CUTOFF)
        .constant("REACH", REACH)
        .constant("TIME_STEP", TIME_STEP)
        .constant("INLET", channel.map_or(f32::MIN, |_| Channel::inlet()))
        .constant("INLET_SPEED", channel.map_or(0.0, |_| Channel::speed()))
}

pub struct Simulation {
    pub sim: DeviceBox<Sim>,
    pub steps: u32,
    volume: f64,
    channel: Option<Channel>,
    totals: DeviceBox<Vec3>,
    drift: Kernel<(Sim,)>,
    pull: Kernel<(Sim,)>,
    kick: Kernel<(Sim, f32)>,
    energies: Kernel<(Sim,)>,
    locate: Kernel<(Sim,)>,
    bin: Kernel<(Sim,)>,
    find_near: Kernel<(Sim,)>,
    leave: Kernel<(Sim, f32)>,
}

impl Simulation {
    pub async fn new(gpu: &Gpu, sim: &Sim) -> Result<Self> {
        let mut simulation = Self::resume(gpu, gpu.upload(sim)?).await?;
        simulation.start().await?;
        Ok(simulation)
    }

    /// Goes on from particles that have their lists and forces.
    pub async fn resume(gpu: &Gpu, sim: DeviceBox<Sim>) -> Result<Self> {
        let channel = sim.view(at![channel]).read_later()?.await?.map(|side| Channel { side });
        let period = sim.view(at![period]).read_later()?.await?;
        let source = source(channel);
        Ok(Self {
            steps: sim.view(at![steps]).read_later()?.await?,
            sim,
            volume: period
                .with_x(channel.map_or(period.x, Channel::outlet))
                .as_dvec3()
                .element_product(),
            channel,
            totals: gpu.upload(&Vec3::ZERO)?,
            drift: source.kernel_async(gpu, "drift").await?,
            pull: source.kernel_async(gpu, "pull").await?,
            kick: source.kernel_async(gpu, "kick").await?,
            energies: source.kernel_async(gpu, "energies").await?,
            locate: source.kernel_async(gpu, "locate").await?,
            bin: source.kernel_async(gpu, "bin").await?,
            find_near: source.kernel_async(gpu, "find_near").await?,
            leave: source.kernel_async(gpu, "leave").await?,
        })
    }

    /// Works out the lists and the forces of particles that have none yet.
    pub async fn start(&mut self) -> Result<()> {
        self.rebuild().await?;
        self.accelerate(0.0).await
    }

    /// The host knows this without waiting.
    pub fn atoms(&self) -> Result<usize> {
        self.sim.view(at![particles]).len()
    }

    /// Queues one time step. Only one with a rebuild waits.
    pub async fn step(&mut self) -> Result<()> {
        self.steps += 1;
        self.drift.run(self.atoms()?, (&self.sim,))?;
        if self.steps.is_multiple_of(STEPS_PER_REBUILD) {
            if let Some(channel) = self.channel {
                self.leave.run_async(self.atoms()?, (&mut self.sim, channel.outlet())).await?;
                if let Some(layer) = channel.entering(self.steps) {
                    self.sim.extend_async(at![particles], &layer).await?;
                }
            }
            self.rebuild().await?;
        }
        self.accelerate(TIME_STEP / 2.0).await
    }

    /// Works out the forces, and lets them act for this `time`.
    async fn accelerate(&self, time: f32) -> Result<()> {
        let (near, forces) =
            (self.sim.view(at![particles[..].near]), self.sim.view(at![particles[..].force]));
        self.pull.reduce_ragged_async(&near, (&self.sim,), Reduce::Sum, &forces).await?;
        self.kick.run(self.atoms()?, (&self.sim, time))
    }

    /// The sort puts particles that are close in space close in memory.
    async fn rebuild(&mut self) -> Result<()> {
        let atoms = self.atoms()?;
        self.locate.run(atoms, (&self.sim,))?;
        self.sim.sort_async(at![particles], at![cell]).await?;
        self.sim.clear_async(at![cells[..]]).await?;
        self.bin.run_async(atoms, (&mut self.sim,)).await?;
        self.find_near.run_async(atoms, (&mut self.sim,)).await
    }

    pub async fn thermo(&self) -> Result<Thermo> {
        let (atoms, totals) = (self.atoms()?, self.totals.view(at![]));
        self.energies.reduce(atoms, (&self.sim,), Reduce::Sum, &totals)?;
        Ok(Thermo::new(totals.read_later()?.await?.as_dvec3().to_array(), atoms, self.volume))
    }
}
