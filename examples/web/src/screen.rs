//! Draws the atoms as shaded balls. Their positions and velocities go from the box to vertex buffers on the device.

use glam::Vec3;
use usm_core::{DeviceBox, Gpu, Result, at, wgpu};

use crate::particles::sim::Sim;

const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;
const DEPTH_FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Depth16Unorm;
const BACKGROUND: wgpu::Color = wgpu::Color { r: 0.04, g: 0.05, b: 0.08, a: 1.0 };
const VECTOR_BYTES: u64 = size_of::<Vec3>() as u64;
/// Space has no room for more.
const MAX_ATOMS: u64 = 1 << 15;

pub struct Screen {
    gpu: Gpu,
    surface: wgpu::Surface<'static>,
    depth: wgpu::TextureView,
    pipeline: wgpu::RenderPipeline,
    positions: wgpu::Buffer,
    velocities: wgpu::Buffer,
}

impl Screen {
    pub fn new(
        gpu: &Gpu,
        surface: wgpu::Surface<'static>,
        [width, height]: [u32; 2],
        period: Vec3,
    ) -> Self {
        let device = gpu.device();
        surface.configure(
            device,
            &wgpu::SurfaceConfiguration {
                usage: wgpu::TextureUsages::RENDER_ATTACHMENT,
                format: FORMAT,
                color_space: Default::default(),
                width,
                height,
                present_mode: wgpu::PresentMode::Fifo,
                desired_maximum_frame_latency: 2,
                alpha_mode: wgpu::CompositeAlphaMode::Opaque,
                view_formats: Vec::new(),
            },
        );
        let depth = device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: DEPTH_FORMAT,
            usage: wgpu::TextureUsages::RENDER_ATTACHMENT,
            view_formats: &[],
            texture_binding_view_dimension: None,
        });
        let [positions, velocities] = [(); 2].map(|()| {
            device.create_buffer(&wgpu::BufferDescriptor {
                label: None,
                size: MAX_ATOMS * VECTOR_BYTES,
                usage: wgpu::BufferUsages::VERTEX | wgpu::BufferUsages::COPY_DST,
                mapped_at_creation: false,
            })
        });
        Self {
            gpu: gpu.clone(),
            surface,
            depth: depth.create_view(&Default::default()),
            pipeline: pipeline(device, period),
            positions,
            velocities,
        }
    }

    pub fn draw(&self, sim: &DeviceBox<Sim>) -> Result<()> {
        let wgpu::CurrentSurfaceTexture::Success(frame) = self.surface.get_current_texture() else {
            return Ok(());
        };
        let mut encoder = self.gpu.device().create_command_encoder(&Default::default());
        let particles = sim.view(at![particles]);
        particles.view(at![[..].pos]).copy_to_buffer(&mut encoder, &self.positions, 0)?;
        particles.view(at![[..].vel]).copy_to_buffer(&mut encoder, &self.velocities, 0)?;

        let store = wgpu::StoreOp::Store;
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &frame.texture.create_view(&Default::default()),
                depth_slice: None,
                resolve_target: None,
                ops: wgpu::Operations { load: wgpu::LoadOp::Clear(BACKGROUND), store },
            })],
            depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                view: &self.depth,
                depth_ops: Some(wgpu::Operations { load: wgpu::LoadOp::Clear(1.0), store }),
                stencil_ops: None,
            }),
            ..Default::default()
        });
        pass.set_pipeline(&self.pipeline);
        pass.set_vertex_buffer(0, self.positions.slice(..));
        pass.set_vertex_buffer(1, self.velocities.slice(..));
        pass.draw(0..4, 0..particles.len()? as u32);
        drop(pass);
        self.gpu.queue().submit([encoder.finish()]);
        self.gpu.queue().present(frame);
        Ok(())
    }
}

fn pipeline(device: &wgpu::Device, period: Vec3) -> wgpu::RenderPipeline {
    let module = &device.create_shader_module(wgpu::include_wgsl!("balls.wgsl"));
    let attributes =
        [wgpu::vertex_attr_array![0 => Float32x3], wgpu::vertex_attr_array![1 => Float32x3]];
    let buffers = attributes.each_ref().map(|attributes| {
        let step_mode = wgpu::VertexStepMode::Instance;
        Some(wgpu::VertexBufferLayout { array_stride: VECTOR_BYTES, step_mode, attributes })
    });
    let constants =
        [("WIDTH", period.x.into()), ("HEIGHT", period.y.into()), ("DEPTH", period.z.into())];
    device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: None,
        vertex: wgpu::VertexState {
            module,
            entry_point: None,
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: &constants,
                ..Default::default()
            },
            buffers: &buffers,
        },
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            targets: &[Some(FORMAT.into())],
        }),
        primitive: wgpu::PrimitiveState {
            topology: wgpu::PrimitiveTopology::TriangleStrip,
            ..Default::default()
        },
        depth_stencil: Some(wgpu::DepthStencilState {
            format: DEPTH_FORMAT,
            depth_write_enabled: Some(true),
            depth_compare: Some(wgpu::CompareFunction::Less),
            stencil: Default::default(),
            bias: Default::default(),
        }),
        multisample: Default::default(),
        multiview_mask: None,
        cache: None,
    })
}
