//! Devices and assertions that every test binary uses.
#![allow(dead_code, reason = "each binary uses its own share")]

#[cfg(target_arch = "wasm32")]
pub mod browser;
pub mod process;
pub mod respell;

use std::future::poll_fn;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::Write;
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::{OnceLock, mpsc};
use std::task::Poll;

#[cfg(target_arch = "wasm32")]
pub use browser::block_on;
#[cfg(not(target_arch = "wasm32"))]
pub use pollster::block_on;
use usm_core::__private::{observe_browser_wgsl, run_blocking_calls_on};
use usm_core::{Kernel, Result, Shader, Signature, wgpu};

const SKIPPED: &str = " SKIPPED: ";

/// Says that the calling test, or a part of it, cannot run on this device. The line is always shown.
#[allow(clippy::explicit_write, reason = "the harness captures `eprintln!`")]
pub fn skip(reason: &str) {
    #[cfg(target_arch = "wasm32")]
    browser::say(&format!("{SKIPPED}{reason}"));
    let test = std::thread::current().name().unwrap_or("?").to_owned();
    writeln!(std::io::stderr(), "test {test} ...{SKIPPED}{reason}").unwrap();
}

/// Whether the device `has` what a test needs. If not, says that the test is skipped.
pub fn needs(has: bool, what: &str) -> bool {
    if !has {
        skip(&format!("it needs {what}"));
    }
    has
}

/// The seed in `USM_RESPELL`, with which every source of the tests is spelt another way.
fn respelling() -> Option<u64> {
    Some(std::env::var("USM_RESPELL").ok()?.parse().expect("USM_RESPELL is a whole number"))
}

/// Text that quotes a source, in a form that is the same however the source was spelt.
pub fn quoted(text: &str) -> String {
    if respelling().is_some() { respell::unspell(text) } else { text.into() }
}

/// A `usm_core::Gpu` that compiles a respelt source when asked to.
#[derive(Clone, Debug)]
pub struct Gpu(pub usm_core::Gpu);

impl Deref for Gpu {
    type Target = usm_core::Gpu;

    fn deref(&self) -> &usm_core::Gpu {
        &self.0
    }
}

impl Gpu {
    pub fn from_wgpu(device: wgpu::Device, queue: wgpu::Queue) -> Self {
        Self(usm_core::Gpu::from_wgpu(device, queue))
    }

    pub fn kernel<S: Signature>(&self, source: &str, function: &str) -> Result<Kernel<S>> {
        compile(source, |source| self.0.kernel(source, function))
    }

    pub fn shader<S: Signature>(&self, source: &str, group: u32) -> Result<Shader<S>> {
        compile(source, |source| self.0.shader(source, group))
    }
}

/// A source that is refused keeps its own error, since tests check its columns.
fn compile<T>(source: &str, compile: impl Fn(&str) -> Result<T>) -> Result<T> {
    let Some(seed) = respelling() else { return compile(source) };
    let respelt = respell::respell(source, seed + source.len() as u64);
    compile(&respelt).map_err(|error| match compile(source) {
        Err(own) => own,
        Ok(_) => panic!("refused only when respelt: {error}\n{respelt}"),
    })
}

/// One `Gpu` for the whole binary. Tests that read `stats` or call `wait` take `own_gpu`.
pub fn gpu() -> Gpu {
    static GPU: OnceLock<Gpu> = OnceLock::new();
    if std::env::var_os("USM_LOWERED").is_some() {
        observe_browser_wgsl(keep_for_browser);
    }
    GPU.get_or_init(|| Gpu(usm_core::Gpu::new().unwrap_or_else(|error| panic!("{error}")))).clone()
}

/// Saves a module in `USM_LOWERED`, in a folder for the calling test. `scripts/test-browser` compiles those.
fn keep_for_browser(wgsl: &str) {
    let test = std::thread::current().name().unwrap_or("other").replace("::", "-");
    let all = PathBuf::from(std::env::var_os("USM_LOWERED").unwrap());
    let folder = all.join(format!("{}-{test}", env!("CARGO_CRATE_NAME")));
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(wgsl);
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join(format!("{hash:016x}.wgsl")), wgsl).unwrap();
}

/// Runs `test` with each blocking call of this thread driven as its `_async` twin, as all are in a browser.
pub fn through_twins<T>(test: impl FnOnce() -> T) -> T {
    if cfg!(not(target_arch = "wasm32")) {
        run_blocking_calls_on(Some(|poll| block_on(poll_fn(poll))));
    }
    test()
}

/// A `Gpu` with counters and faults of its own, on the shared device.
pub fn own_gpu() -> Gpu {
    let shared = gpu();
    Gpu::from_wgpu(shared.device().clone(), shared.queue().clone())
}

/// The adapter that `Gpu::new` chose.
pub fn adapter() -> &'static wgpu::Adapter {
    static ADAPTER: OnceLock<wgpu::Adapter> = OnceLock::new();
    ADAPTER.get_or_init(|| {
        let chosen = gpu().capabilities().adapter;
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
        block_on(instance.enumerate_adapters(chosen.backend.into()))
            .into_iter()
            .find(|adapter| adapter.get_info().name == chosen.name)
            .expect("the adapter is still there")
    })
}

/// A `Gpu` on a device of its own, with these limits and no optional feature.
pub fn gpu_with(limits: wgpu::Limits) -> Gpu {
    open(&wgpu::DeviceDescriptor { required_limits: limits, ..Default::default() })
}

pub fn open(wish: &wgpu::DeviceDescriptor) -> Gpu {
    // In a browser an adapter gives only one device.
    #[cfg(target_arch = "wasm32")]
    let adapter =
        || block_on(wgpu::Instance::default().request_adapter(&Default::default())).unwrap();
    let (device, queue) = block_on(adapter().request_device(wish)).unwrap();
    if adapter().get_info().backend == wgpu::Backend::Gl {
        // Dropping it would stop the adapter's other devices from drawing: see docs/limits.md.
        std::mem::forget(device.clone());
    }
    Gpu::from_wgpu(device, queue)
}

/// Runs one workgroup of a shader's one entry point, in a pipeline of the application's own.
pub fn shade<S: Signature>(
    gpu: &Gpu,
    shader: &Shader<S>,
    options: &wgpu::PipelineCompilationOptions,
    group: &wgpu::BindGroup,
) {
    let device = gpu.device();
    let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
        bind_group_layouts: &[Some(shader.layout())],
        ..Default::default()
    });
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: Some(&layout),
        module: shader.module(),
        entry_point: None,
        compilation_options: options.clone(),
        cache: None,
    });
    let mut encoder = device.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_compute_pass(&Default::default());
    pass.set_pipeline(&pipeline);
    pass.set_bind_group(0, group, &[]);
    pass.dispatch_workgroups(1, 1, 1);
    drop(pass);
    gpu.queue().submit([encoder.finish()]);
}

/// Waits for the value that a callback of wgpu's gives to the function which `start` gets.
pub fn called_back<T: Send + 'static>(
    gpu: &Gpu,
    start: impl FnOnce(Box<dyn FnOnce(T) + Send>),
) -> T {
    let (sender, receiver) = mpsc::channel();
    block_on(async {
        let waker = poll_fn(|task| Poll::Ready(task.waker().clone())).await;
        start(Box::new(move |value| {
            sender.send(value).unwrap();
            waker.wake();
        }));
        if cfg!(not(target_arch = "wasm32")) {
            gpu.device().poll(wgpu::PollType::wait_indefinitely()).unwrap();
        }
        poll_fn(|_| receiver.try_recv().map_or(Poll::Pending, Poll::Ready)).await
    })
}

/// Asserts that `result` is an error whose text holds every one of `parts`.
#[track_caller]
pub fn assert_error<T>(result: Result<T>, parts: &[&str]) {
    let Err(error) = result else {
        panic!("expected an error that holds {parts:?}");
    };
    let text = error.to_string();
    for part in parts {
        assert!(quoted(&text).contains(&quoted(part)), "{part:?} is not in: {text}");
    }
}
