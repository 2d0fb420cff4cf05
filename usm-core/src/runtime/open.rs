//! Choosing an adapter, and opening a device on it.

use super::capabilities::is_unified;
use super::opengl;
use crate::{Error, Result};

fn no_adapter(reason: String) -> Error {
    Error::NoAdapter { reason }
}

fn instance() -> Result<wgpu::Instance> {
    if wgpu::Instance::enabled_backend_features().is_empty() {
        return Err(no_adapter("usm-core was built with no back end for this platform".into()));
    }
    Ok(wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env()))
}

pub(crate) async fn best_adapter() -> Result<wgpu::Adapter> {
    best_of(&instance()?).await
}

/// One of the adapters that are like the best, counting round them.
pub(crate) async fn nth_adapter(n: usize) -> Result<wgpu::Adapter> {
    let instance = instance()?;
    let best = best_of(&instance).await?;
    let mut adapters = instance.enumerate_adapters(best.get_info().backend.into()).await;
    adapters.retain(|adapter| adapter.get_info().name == best.get_info().name);
    Ok(n.checked_rem(adapters.len()).map_or(best, |index| adapters.swap_remove(index)))
}

/// The adapter that `WGPU_ADAPTER_NAME` names, or else the one that wgpu prefers for performance.
async fn best_of(instance: &wgpu::Instance) -> Result<wgpu::Adapter> {
    let Ok(wanted) = std::env::var("WGPU_ADAPTER_NAME") else {
        let power_preference =
            wgpu::PowerPreference::from_env().unwrap_or(wgpu::PowerPreference::HighPerformance);
        let options = wgpu::RequestAdapterOptions { power_preference, ..Default::default() };
        return instance
            .request_adapter(&options)
            .await
            .map_err(|error| no_adapter(error.to_string()));
    };
    let mut adapters = instance.enumerate_adapters(wgpu::Backends::all()).await;
    let names: Vec<_> = adapters.iter().map(|adapter| adapter.get_info().name).collect();
    let found = names.iter().position(|name| name.to_lowercase().contains(&wanted.to_lowercase()));
    found.map(|index| adapters.swap_remove(index)).ok_or_else(|| {
        no_adapter(format!("WGPU_ADAPTER_NAME asks for {wanted:?}, and the adapters are {names:?}"))
    })
}

/// Opens a device with the adapter's full limits, and those of its features that usm can use.
pub(crate) async fn open(adapter: &wgpu::Adapter) -> Result<(wgpu::Device, wgpu::Queue)> {
    use wgpu::Features;
    let mut wanted = Features::SHADER_F16
        | Features::SHADER_F64
        | Features::SHADER_FLOAT32_ATOMIC
        | Features::SHADER_INT64
        | Features::TIMESTAMP_QUERY
        | Features::SUBGROUP
        | Features::SUBGROUP_BARRIER;
    wanted.set(Features::MAPPABLE_PRIMARY_BUFFERS, is_unified(&adapter.get_info()));
    let descriptor = wgpu::DeviceDescriptor {
        label: Some("usm"),
        required_features: adapter.features() & wanted,
        required_limits: adapter.limits(),
        ..Default::default()
    };
    let request = {
        let is_opengl = opengl::note_backend(adapter.get_info().backend);
        let _lock = opengl::lock_if(is_opengl);
        adapter.request_device(&descriptor)
    };
    request.await.map_err(|error| Error::NoAdapter {
        reason: format!("{} gave no device: {error}", adapter.get_info().name),
    })
}
