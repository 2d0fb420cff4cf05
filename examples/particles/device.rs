//! The simulation on the device. Only totals come back from it, until the end.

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
    steps: u32,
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
    pub fn new(gpu: &Gpu, sim: &Sim, channel: Option<Channel>) -> Result<Self> {
        let source = source(channel);
        let mut simulation = Self {
            sim: gpu.upload(sim)?,
            steps: 0,
            volume: sim
                .period
                .with_x(channel.map_or(sim.period.x, Channel::outlet))
                .as_dvec3()
                .element_product(),
            channel,
            totals: gpu.upload(&Vec3::ZERO)?,
            drift: source.kernel(gpu, "drift")?,
            pull: source.kernel(gpu, "pull")?,
            kick: source.kernel(gpu, "kick")?,
            energies: source.kernel(gpu, "energies")?,
            locate: source.kernel(gpu, "locate")?,
            bin: source.kernel(gpu, "bin")?,
            find_near: source.kernel(gpu, "find_near")?,
            leave: source.kernel(gpu, "leave")?,
        };
        simulation.start()?;
        Ok(simulation)
    }

    /// Works out the lists and the forces of particles that have none yet.
    pub fn start(&mut self) -> Result<()> {
        self.rebuild()?;
        self.accelerate(0.0)
    }

    /// The host knows this without waiting.
    pub fn atoms(&self) -> Result<usize> {
        self.sim.view(at![particles]).len()
    }

    /// Queues one time step. Only one with a rebuild waits.
    pub fn step(&mut self) -> Result<()> {
        self.steps += 1;
        self.drift.run(self.atoms()?, (&self.sim,))?;
        if self.steps.is_multiple_of(STEPS_PER_REBUILD) {
            if let Some(channel) = self.channel {
                self.leave.run(self.atoms()?, (&mut self.sim, channel.outlet()))?;
                if let Some(layer) = channel.entering(self.steps) {
                    self.sim.extend(at![particles], &layer)?;
                }
            }
            self.rebuild()?;
        }
        self.accelerate(TIME_STEP / 2.0)
    }

    /// Works out the forces, and lets them act for this `time`.
    fn accelerate(&self, time: f32) -> Result<()> {
        let (near, forces) =
            (self.sim.view(at![particles[..].near]), self.sim.view(at![particles[..].force]));
        self.pull.reduce_ragged(&near, (&self.sim,), Reduce::Sum, &forces)?;
        self.kick.run(self.atoms()?, (&self.sim, time))
    }

    /// The sort puts particles that are close in space close in memory.
    fn rebuild(&mut self) -> Result<()> {
        let atoms = self.atoms()?;
        self.locate.run(atoms, (&self.sim,))?;
        self.sim.sort(at![particles], at![cell])?;
        self.sim.clear(at![cells[..]])?;
        self.bin.run(atoms, (&mut self.sim,))?;
        self.find_near.run(atoms, (&mut self.sim,))
    }

    pub fn thermo(&self) -> Result<Thermo> {
        let (atoms, totals) = (self.atoms()?, self.totals.view(at![]));
        self.energies.reduce(atoms, (&self.sim,), Reduce::Sum, &totals)?;
        Ok(Thermo::new(totals.read()?.as_dvec3().to_array(), atoms, self.volume))
    }
}
