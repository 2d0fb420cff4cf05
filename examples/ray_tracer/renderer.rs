//! One frame: edit a mesh, trace with a kernel, shade in a render pass. None of it waits.

use glam::Vec3;
use usm_core::{DeviceBox, DeviceDeep, Gpu, Kernel, Pending, Result, Shader, at, source, wgpu};

use super::{
    canvas::Canvas,
    mesh::Mesh,
    scene::{KNOT, Scene},
};

/// Where a ray ended. The kernel writes these and the fragment shader reads them.
#[derive(DeviceDeep)]
pub struct Sample {
    material: u32,
    /// What the mirrors on the way let through.
    tint: Vec3,
    direction: Vec3,
    point: Vec3,
    normal: Vec3,
    sunlit: bool,
}

/// A scene on the device, and what draws it.
pub struct Renderer {
    scene: DeviceBox<Scene>,
    samples: DeviceBox<Vec<Sample>>,
    grid: [usize; 2],
    trace: Kernel<(Scene, Vec<Sample>)>,
    shade: Shader<(Scene, Vec<Sample>)>,
    pub canvas: Canvas,
}

impl Renderer {
    pub fn new(gpu: &Gpu, scene: &Scene) -> Result<Self> {
        let grid = scene.camera.samples.to_array().map(|side| side as usize);
        let pixels = (scene.camera.samples / 2).to_array();
        let shade = source!["shade.wgsl"].shader(gpu, 0)?;
        let layouts = [Some(shade.layout())];
        Ok(Self {
            scene: gpu.upload(scene)?,
            samples: gpu.zeros(grid[0] * grid[1])?,
            grid,
            trace: source!["trace.wgsl"].kernel(gpu, "trace")?,
            canvas: Canvas::new(gpu.device(), pixels, shade.module(), &layouts),
            shade,
        })
    }

    /// Sends the knot as it is at `time`, and records a frame into the application's encoder.
    pub fn frame(&mut self, encoder: &mut wgpu::CommandEncoder, time: f32) -> Result<()> {
        // A path sees through the `Arc`, so every instance of the knot gets the new mesh.
        let knot = Mesh::knot(time);
        self.scene.replace(at![instances[KNOT].mesh], &knot)?;

        let arguments = (&self.scene, &self.samples);
        self.trace.record(encoder, self.grid, arguments)?;
        // A bind group keeps the value that it was made from, so each edit needs a new one.
        let group = self.shade.bind_group(arguments)?;
        self.canvas.draw(encoder, &[&group]);
        Ok(())
    }

    /// Asks which material the last submitted frame shows at its centre, as picking with a mouse
    /// would. The answer also carries any fault of the kernel.
    pub fn pick(&self) -> Result<Pending<u32>> {
        let [width, height] = self.grid;
        let centre = height / 2 * width + width / 2;
        self.samples.view(at![[centre].material]).read_later()
    }
}
