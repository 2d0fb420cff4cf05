//! One rank's slab of the simulation. Its particles lie in three ranges:
//!
//! ```text
//! | interior | border | ghosts |
//! ```
//!
//! The first two are its own. The ghosts are copies of the neighbours' atoms that are within reach of the border.
//! No interior atom feels one, so the device works out those forces while the ghosts' positions travel.

use std::ops::Range;

use anyhow::{Result, ensure};
use glam::Vec3;
use usm_core::{DeviceBox, Gpu, Kernel, Path, Pending, Reduce, View, at};

use crate::particles::device::source;
use crate::particles::sim::{Particle, REACH, STEPS_PER_REBUILD, Sim, TIME_STEP};
use crate::particles::thermo::Thermo;
use crate::ranks::Ranks;

/// Indices of particles: a list for each neighbour, and one of the whole border.
type Picks = Vec<Vec<u32>>;
const BORDER: usize = 2;

struct Kernels {
    drift: Kernel<(Sim,)>,
    pull_from: Kernel<(Sim, u32)>,
    kick: Kernel<(Sim, f32)>,
    energies: Kernel<(Sim,)>,
    locate: Kernel<(Sim,)>,
    bin: Kernel<(Sim,)>,
    find_near: Kernel<(Sim,)>,
    pick_migrants: Kernel<(Sim, Picks)>,
    remove_others: Kernel<(Sim, u32)>,
    put_border_last: Kernel<(Sim,)>,
    pick_border: Kernel<(Sim, Picks)>,
}

impl Kernels {
    fn new(gpu: &Gpu, ranks: &Ranks) -> Result<Self> {
        let source = source(None).and("slab.wgsl", include_str!("slab.wgsl"));
        let source = source.constant("RANK", ranks.rank).constant("RANKS", ranks.count);
        Ok(Self {
            drift: source.kernel(gpu, "drift")?,
            pull_from: source.kernel(gpu, "pull_from")?,
            kick: source.kernel(gpu, "kick")?,
            energies: source.kernel(gpu, "energies")?,
            locate: source.kernel(gpu, "locate")?,
            bin: source.kernel(gpu, "bin")?,
            find_near: source.kernel(gpu, "find_near")?,
            pick_migrants: source.kernel(gpu, "pick_migrants")?,
            remove_others: source.kernel(gpu, "remove_others")?,
            put_border_last: source.kernel(gpu, "put_border_last")?,
            pick_border: source.kernel(gpu, "pick_border")?,
        })
    }
}

pub struct Slab<'a> {
    gpu: &'a Gpu,
    ranks: &'a Ranks,
    kernels: Kernels,
    sim: DeviceBox<Sim>,
    picks: DeviceBox<Picks>,
    totals: DeviceBox<Vec3>,
    volume: f64,
    interior: usize,
    /// The interior and the border.
    own: usize,
    pub steps: u32,
}

impl<'a> Slab<'a> {
    /// Keeps this rank's share of the `whole` box.
    pub fn new(gpu: &'a Gpu, ranks: &'a Ranks, mut whole: Sim) -> Result<Self> {
        let (length, count) = (whole.period.x, ranks.count as f32);
        let most = (length / REACH) as u32;
        ensure!(
            ranks.count <= most,
            "this box has room for {most} slabs; use fewer ranks, or a larger --size"
        );
        whole
            .particles
            .retain(|it| ((it.pos.x / length * count) as u32).min(ranks.count - 1) == ranks.rank);
        let mut slab = Self {
            gpu,
            ranks,
            kernels: Kernels::new(gpu, ranks)?,
            sim: gpu.upload(&whole)?,
            picks: gpu.upload(&vec![Vec::new(); BORDER + 1])?,
            totals: gpu.upload(&Vec3::ZERO)?,
            volume: whole.period.as_dvec3().element_product(),
            interior: 0,
            own: whole.particles.len(),
            steps: 0,
        };
        slab.rebuild(0.0)?;
        Ok(slab)
    }

    /// Takes time steps up to this one.
    pub fn advance_to(&mut self, end: u32) -> Result<()> {
        while self.steps < end {
            let rebuild = (self.steps + 1).next_multiple_of(STEPS_PER_REBUILD);
            let (plain, outgoing) =
                (self.steps..end.min(rebuild - 1), self.picked(at![particles[..].pos])?);
            for _ in plain.clone() {
                self.kernels.drift.run(self.own, (&self.sim,))?;
                self.update_ghosts(&outgoing, || self.pull(0..self.interior))?;
                self.pull(self.interior..self.own)?;
                self.kernels.kick.run(self.own, (&self.sim, TIME_STEP / 2.0))?;
            }
            self.steps = plain.end;
            if rebuild <= end {
                self.kernels.drift.run(self.own, (&self.sim,))?;
                self.rebuild(TIME_STEP / 2.0)?;
                self.steps = rebuild;
            }
        }
        Ok(())
    }

    /// For each neighbour, a `field` of the particles that have been picked for it.
    fn picked(&self, field: Path<Sim, Vec<Vec3>>) -> Result<Vec<View<'_, Vec<Vec3>>>> {
        let all = self.sim.view(field);
        (0..self.ranks.neighbours().len())
            .map(|side| Ok(all.select(self.picks.view(at![[side]]))?))
            .collect()
    }

    /// Sends each neighbour its view, and gives what they sent. The device does what `meanwhile` queues.
    fn exchange(
        &self,
        outgoing: &[View<'_, Vec<Vec3>>],
        meanwhile: impl FnOnce() -> Result<()>,
    ) -> Result<Vec<Vec3>> {
        let reads = outgoing.iter().map(View::read_later).collect::<Result<Vec<_>, _>>()?;
        meanwhile()?;
        self.gpu.flush()?;
        self.ranks.exchange(&reads.into_iter().map(Pending::wait).collect::<Result<Vec<_>, _>>()?)
    }

    fn update_ghosts(
        &self,
        outgoing: &[View<'_, Vec<Vec3>>],
        meanwhile: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let positions = self.exchange(outgoing, meanwhile)?;
        Ok(self.sim.view(at![particles[self.own..].pos]).write(&positions)?)
    }

    /// Exchanges the ghosts this many times with nothing to hide that behind, and gives their number.
    pub fn only_exchange(&self, times: u32) -> Result<usize> {
        let outgoing = self.picked(at![particles[..].pos])?;
        (0..times).try_for_each(|_| self.update_ghosts(&outgoing, || Ok(())))?;
        self.gpu.wait()?;
        Ok(self.particles()? - self.own)
    }

    /// Queues the forces on some particles.
    fn pull(&self, Range { start, end }: Range<usize>) -> Result<()> {
        let (near, forces) = (
            self.sim.view(at![particles[start..end].near]),
            self.sim.view(at![particles[start..end].force]),
        );
        Ok(self.kernels.pull_from.reduce_ragged(
            &near,
            (&self.sim, start as u32),
            Reduce::Sum,
            &forces,
        )?)
    }

    fn particles(&self) -> Result<usize> {
        Ok(self.sim.view(at![particles]).len()?)
    }

    /// Hands over the atoms that have left the slab, takes in those that have entered, and drops the ghosts.
    fn migrate(&mut self) -> Result<()> {
        self.kernels.locate.run(self.own, (&self.sim,))?;
        self.picks.clear(at![[..]])?;
        self.kernels.pick_migrants.run(self.own, (&self.sim, &mut self.picks))?;
        let positions = self.exchange(&self.picked(at![particles[..].pos])?, || Ok(()))?;
        let velocities = self.exchange(&self.picked(at![particles[..].vel])?, || Ok(()))?;
        self.kernels.remove_others.run(self.particles()?, (&mut self.sim, self.own as u32))?;
        let arrivals = positions.into_iter().zip(velocities).map(|(pos, vel)| Particle {
            pos,
            vel,
            ..Particle::default()
        });
        self.sim.extend(at![particles], &arrivals.collect::<Vec<_>>())?;
        self.own = self.particles()?;
        Ok(())
    }

    /// Finds new ghosts and neighbour lists, and lets the forces act for this `time`.
    fn rebuild(&mut self, time: f32) -> Result<()> {
        self.migrate()?;
        self.kernels.locate.run(self.own, (&self.sim,))?;
        self.kernels.put_border_last.run(self.own, (&self.sim,))?;
        self.sim.sort(at![particles], at![cell])?;
        self.picks.clear(at![[..]])?;
        self.kernels.pick_border.run(self.own, (&self.sim, &mut self.picks))?;
        self.interior = self.own - self.picks.view(at![[BORDER]]).len()?;

        let positions = self.exchange(&self.picked(at![particles[..].pos])?, || Ok(()))?;
        let ghosts: Vec<_> =
            positions.into_iter().map(|pos| Particle { pos, ..Particle::default() }).collect();
        self.sim.extend(at![particles], &ghosts)?;
        let all = self.particles()?;
        self.kernels.locate.run(all, (&self.sim,))?;
        self.sim.clear(at![cells[..]])?;
        self.kernels.bin.run(all, (&mut self.sim,))?;
        self.kernels.find_near.run(self.own, (&mut self.sim,))?;
        self.pull(0..self.interior)?;
        self.pull(self.interior..self.own)?;
        Ok(self.kernels.kick.run(self.own, (&self.sim, time))?)
    }

    /// The atoms of all the ranks, and their figures.
    pub fn thermo(&self) -> Result<(usize, Thermo)> {
        let totals = self.totals.view(at![]);
        self.kernels.energies.reduce(self.own, (&self.sim,), Reduce::Sum, &totals)?;
        let [kinetic, pair, virial] = totals.read()?.as_dvec3().to_array();
        let [atoms, totals @ ..] = self.ranks.sum([self.own as f64, kinetic, pair, virial])?;
        Ok((atoms as usize, Thermo::new(totals, atoms as usize, self.volume)))
    }
}
