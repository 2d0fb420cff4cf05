//! What an application's pipeline sees of a lowered module: its public names, and which stages use
//! each binding.

use naga::valid::ModuleInfo;
use wgpu::ShaderStages;

use super::analysis::RENAMED;
use super::lowered::StorageBinding;
use super::program::Program;

/// The stages that use each binding of usm's `group`, in which `storages` bindings hold data.
///
/// A bind group layout must ask for no more stages than these, since on some devices the vertex stage
/// has no storage buffers.
pub(super) fn stages(
    module: &naga::Module,
    info: &ModuleInfo,
    group: u32,
    storages: usize,
) -> Vec<ShaderStages> {
    let mut stages = vec![ShaderStages::NONE; StorageBinding::FIRST as usize + storages];
    for (global, variable) in module.global_variables.iter() {
        let Some(binding) = variable.binding.filter(|binding| binding.group == group) else {
            continue;
        };
        for (n, entry) in module.entry_points.iter().enumerate() {
            if !info.get_entry_point(n)[global].is_empty() {
                stages[binding.binding as usize] |= wgpu_naga_bridge::map_naga_stage(entry.stage);
            }
        }
    }
    stages
}

/// Finds a binding that the user declared in usm's `group`. It looks at the module and not at the
/// source, because a group's number can be any constant expression.
pub(super) fn find_user_binding(module: &naga::Module, group: u32) -> Option<naga::Span> {
    let is_users = |variable: &naga::GlobalVariable| {
        let name = variable.name.as_deref().unwrap_or_default();
        variable.binding.is_some_and(|binding| binding.group == group)
            && (!name.starts_with("usm_") || name.starts_with(RENAMED))
    };
    let globals = &module.global_variables;
    globals.iter().find(|(_, variable)| is_users(variable)).map(|(n, _)| globals.get_span(n))
}

/// Restores the user's names of a shader's overrides and entry points; `None` if all have them already.
///
/// A name such as `max` is prefixed in the lowered text, where it would hide a built-in that generated
/// code needs. But a pipeline finds these by name, and in a module a name hides nothing.
pub(super) fn with_own_names(
    mut module: naga::Module,
    program: &Program,
) -> Option<Box<naga::Module>> {
    let overrides = module.overrides.iter_mut().filter_map(|(_, value)| value.name.as_mut());
    let names = overrides.chain(module.entry_points.iter_mut().map(|entry| &mut entry.name));
    let mut is_changed = false;
    for name in names.filter(|name| program.is_shader && name.starts_with(RENAMED)) {
        name.drain(..RENAMED.len());
        is_changed = true;
    }
    is_changed.then(|| module.into())
}
