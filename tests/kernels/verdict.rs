//! What lowering owes to any text at all. The fuzz target asks the same.

use usm_core::Error;
use usm_core::wgpu::naga::{self, back, valid};

use crate::world::Args;

/// Says what is wrong, unless the source gives WGSL that translates, or an error that lies within it.
pub fn judge_lowering(source: &str) -> Option<String> {
    match usm_core::__private::lower::<Args>(source, "main") {
        Ok(wgsl) => translate(&wgsl).err().map(|error| format!("Vulkan could not run it: {error}")),
        Err(error @ Error::Compile { line, column, .. }) => {
            let within = 1..=source.chars().count() + 1;
            let sound =
                line > 0 && column > 0 && within.contains(&(line as usize + column as usize - 1));
            (!sound).then(|| format!("the error lies outside the source: {error}"))
        }
        Err(Error::TooLarge { .. } | Error::Usage { .. }) => None,
        Err(error) => Some(format!("not an error about the source: {error}")),
    }
}

/// Takes lowered WGSL the rest of the way to SPIR-V, which lowering itself does not.
pub fn translate(wgsl: &str) -> Result<(), Box<dyn std::error::Error>> {
    let module = naga::front::wgsl::parse_str(wgsl)?;
    let mut validator =
        valid::Validator::new(valid::ValidationFlags::all(), valid::Capabilities::all());
    let info = validator.validate(&module)?;
    let (module, info) =
        back::pipeline_constants::process_overrides(&module, &info, None, &Default::default())?;
    back::spv::write_vec(&module, &info, &Default::default(), None)?;
    Ok(())
}
