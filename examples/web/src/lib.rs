//! The `particles` simulation on a page. Shows usm in a browser, where every call that waits is awaited.
//! `scripts/web` builds and serves it, and `main.js` drives it.
#![cfg(target_arch = "wasm32")]

#[path = "../../particles"]
#[allow(dead_code, reason = "the page has no channel and no benchmark")]
mod particles {
    pub mod channel;
    pub mod device;
    pub mod sim;
    pub mod thermo;
}
mod pool;
mod screen;

use usm_core::{Gpu, at, wgpu};
use wasm_bindgen::prelude::*;
use web_sys::HtmlCanvasElement;

use particles::device::Simulation;
use screen::Screen;

/// What the page shows beside the picture. Energies are per atom.
#[wasm_bindgen]
pub struct Figures {
    /// How many there are.
    pub atoms: usize,
    /// In the units of the simulation.
    pub temperature: f64,
    /// The potential energy.
    pub pair_energy: f64,
    /// That and the kinetic energy.
    pub total_energy: f64,
}

/// A simulation, and the canvas that shows it.
#[wasm_bindgen]
pub struct Demo {
    simulation: Simulation,
    screen: Screen,
    drops: u64,
}

#[wasm_bindgen]
impl Demo {
    /// Opens the browser's device, and starts a pool of atoms on it.
    pub async fn start(canvas: HtmlCanvasElement) -> Result<Self, JsError> {
        let gpu = Gpu::new_async().await?;
        let size = [canvas.width(), canvas.height()];
        let surface =
            wgpu::Instance::default().create_surface(wgpu::SurfaceTarget::Canvas(canvas))?;
        let simulation = Simulation::new(&gpu, &pool::at_rest()).await?;
        Ok(Self { simulation, screen: Screen::new(&gpu, surface, size, pool::period()), drops: 0 })
    }

    /// Takes this many time steps, and draws the atoms.
    pub async fn advance(&mut self, steps: u32) -> Result<Figures, JsError> {
        for _ in 0..steps {
            self.simulation.step().await?;
        }
        self.screen.draw(&self.simulation.sim)?;
        let thermo = self.simulation.thermo().await?;
        Ok(Figures {
            atoms: self.simulation.atoms()?,
            temperature: thermo.temperature,
            pair_energy: thermo.pair_energy,
            total_energy: thermo.total_energy,
        })
    }

    /// Throws a drop of atoms at the pool.
    pub async fn add_atoms(&mut self) -> Result<(), JsError> {
        let sim = &mut self.simulation.sim;
        let positions = sim.view(at![particles[..].pos]).read_later()?.await?;
        self.drops += 1;
        sim.extend_async(at![particles], &pool::falling_drop(self.drops, &positions)).await?;
        Ok(self.simulation.start().await?)
    }
}
