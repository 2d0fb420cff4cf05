//! What an application's pipeline sees of a lowered module: its names, and who uses its bindings.

use naga::valid::ModuleInfo;
use wgpu::ShaderStages;

use super::Program;
use super::arrangement::Binding;
use super::walk::RENAMED;

/// The stages that use each binding of usm's `group`, which has this many `storages` for data. To ask
/// for more would fail on devices whose vertex stage has no storage.
pub(super) fn stages(
    module: &naga::Module,
    info: &ModuleInfo,
    group: u32,
    storages: usize,
) -> Vec<ShaderStages> {
    let mut stages = vec![ShaderStages::NONE; Binding::FIRST as usize + storages];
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

/// A binding of the source's own in usm's group, however its number is spelt.
pub(super) fn find_intruder(module: &naga::Module, group: u32) -> Option<naga::Span> {
    let is_intruder = |variable: &naga::GlobalVariable| {
        let name = variable.name.as_deref().unwrap_or_default();
        variable.binding.is_some_and(|binding| binding.group == group)
            && (!name.starts_with("usm_") || name.starts_with(RENAMED))
    };
    let globals = &module.global_variables;
    globals.iter().find(|(_, variable)| is_intruder(variable)).map(|(n, _)| globals.get_span(n))
}

/// A name such as `max` is changed in the text, where it would hide a built-in that generated code
/// needs. But a pipeline finds overrides and entry points by name, so this gives them theirs back.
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
