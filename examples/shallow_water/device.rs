//! The simulation on the device.

use usm_core::{DeviceBox, Gpu, Kernel, Path, Result, Source, View, at, source};

use super::water::{Clock, Grid, Water};

/// The kernels.
pub fn source() -> Source {
    source!["step.wgsl"]
}

/// Water that stays on the device from step to step.
pub struct Simulation {
    gpu: Gpu,
    water: DeviceBox<Water>,
    clock: Clock,
    side: usize,
    advance: Kernel<(Water, Clock)>,
    row_totals: Kernel<(Grid, Vec<f32>)>,
}

impl Simulation {
    pub fn new(gpu: &Gpu, water: &Water) -> Result<Self> {
        Ok(Self {
            gpu: gpu.clone(),
            water: gpu.upload(water)?,
            clock: Clock::START,
            side: water.side(),
            advance: source().kernel(gpu, "advance")?,
            row_totals: source().kernel(gpu, "row_totals")?,
        })
    }

    /// Starts again from other water, with the kernels that are already compiled.
    pub fn restart(&mut self, water: &Water) -> Result<()> {
        (self.clock, self.side) = (Clock::START, water.side());
        self.water.upload(water)
    }

    /// Queues one time step.
    pub fn step(&mut self) -> Result<()> {
        let n = self.side;
        self.advance.run([n, n], (&self.water, self.clock))?;
        self.clock = self.clock.next();

        let now = self.clock.now as usize;
        let fields: [Path<Water, Grid>; 3] = [at![u[now]], at![v[now]], at![p[now]]];
        let grids = fields.map(|field| self.water.view(field));
        for grid in &grids {
            let row = |y: usize| grid.view(at![[y]]);
            row(0).copy_from(&row(n))?;
            row(n + 1).copy_from(&row(1))?;
        }
        // The columns run through the halo rows, so they fill the corners too.
        for grid in &grids {
            let column = |x: usize| grid.view(at![[..][x]]);
            column(0).copy_from(&column(n))?;
            column(n + 1).copy_from(&column(1))?;
        }
        Ok(())
    }

    /// The present heights, without the halo.
    pub fn height(&self) -> View<'_, Grid> {
        let (now, end) = (self.clock.now as usize, self.side + 1);
        self.water.view(at![p[now][1..end][1..end]])
    }

    /// The mass above the level at rest. Only the total leaves the device.
    pub fn mass(&self) -> Result<f32> {
        let totals = self.gpu.zeros::<f32>(self.side)?;
        self.row_totals.run(self.side, (self.height(), &totals))?;
        totals.view(at![]).sum()
    }
}
