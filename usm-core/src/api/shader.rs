//! A module with paths, for the application's own pipelines.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::argument::{Arguments, CallSite, Signature};
use super::view::PREPARE;
use crate::compiler::SourceText;
use crate::runtime::Context;
use crate::store::RawShader;
use crate::{Result, Sealed};

/// A WGSL module whose entry points take arguments of the Rust types `S`, for your own vertex,
/// fragment or compute pipeline. [`Gpu::shader`](crate::Gpu::shader) makes one.
pub struct Shader<S> {
    raw: RawShader,
    signature: PhantomData<fn(S)>,
}

impl<S: Signature> Shader<S> {
    pub(super) async fn new(
        context: &Arc<Context>,
        source: SourceText,
        group: u32,
    ) -> Result<Self> {
        let raw = RawShader::new(context, source, group, S::types(Sealed)).await?;
        Ok(Self { raw, signature: PhantomData })
    }

    /// The module, for your pipeline.
    pub fn module(&self) -> &wgpu::ShaderModule {
        &self.raw.module.raw
    }

    /// The layout of usm's bind group, for your pipeline's layout.
    pub fn layout(&self) -> &wgpu::BindGroupLayout {
        &self.raw.module.layout
    }

    /// The plain WGSL, to read. It changes without notice.
    pub fn wgsl(&self) -> &str {
        &self.raw.module.lowered.wgsl
    }

    /// A bind group that holds these arguments. Set it with no dynamic offsets.
    ///
    /// It follows changes of values. After an `upload` or a `replace` it still shows the old value, so
    /// make a new one. Its faults are reported while the `Shader` lives.
    ///
    /// It refuses arguments that need a write-back, a box larger than one binding,
    /// and a view that goes through more than one pointer or inner list for each element.
    pub fn bind_group(&self, mut arguments: impl Arguments<S>) -> Result<wgpu::BindGroup> {
        let context = &self.raw.context;
        let call = CallSite {
            kernel: None,
            position: 0,
            context,
            lending_call: Some("bind_group"),
            is_inline: |ty| ty.number().is_some(),
        };
        context.block_on(PREPARE, self.raw.bind_group(&arguments.deep_prepare_all(call)?))
    }
}

impl<S> fmt::Debug for Shader<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Shader").field(&self.raw.program.name).finish()
    }
}
