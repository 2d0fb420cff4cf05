//! Kernel source in named files, with constants that the host sets.
#![allow(private_interfaces, reason = "the trait is sealed")]

use super::argument::Signature;
use super::{Gpu, Kernel, Shader};
use crate::compiler::{HostConstant, SourceText, for_any_device};
use crate::path::SpecializationKey;
use crate::schema::Scalar;
use crate::{Diagnostic, Result, Sealed};

/// Makes a [`Source`] of files, as `include_str!` finds them. Each is named by its path as written.
///
/// ```ignore
/// let source = usm_core::source!["geometry.wgsl", "step.wgsl"].constant("TILE", 64u32);
/// ```
#[macro_export]
macro_rules! source {
    ($first:expr $(, $more:expr)* $(,)?) => {
        $crate::Source::new($first, ::core::include_str!($first))
            $(.and($more, ::core::include_str!($more)))*
    };
}

/// One or more files of kernel source, which see each other's declarations. Errors and faults name the file
/// that their line is in.
///
/// ```
/// use usm_core::Source;
///
/// let source = Source::new("scale.wgsl", "override FACTOR: f32;")
///     .and("main.wgsl", "fn scale(i: u32, v: Vec<f32>) { v[i] *= FACTOR; }")
///     .constant("FACTOR", 2.0f32);
/// assert_eq!(source.check::<(Vec<f32>,)>("scale")?, []);
/// # Ok::<(), usm_core::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Source(SourceText);

impl Source {
    /// A source of one file.
    pub fn new(name: impl Into<String>, text: impl AsRef<str>) -> Self {
        Self(SourceText::default()).and(name, text)
    }

    /// Adds a file.
    pub fn and(mut self, name: impl Into<String>, text: impl AsRef<str>) -> Self {
        self.0.add_file(name.into(), text.as_ref());
        self
    }

    /// Gives an `override` its value, and makes it a `const`. Compiling fails if the source declares no such
    /// `override`, or one of another type.
    pub fn constant(mut self, name: impl Into<String>, value: impl Constant) -> Self {
        let (scalar, wgsl) = value.literal(Sealed);
        self.0.constants.push(HostConstant { name: name.into(), scalar, wgsl });
        self
    }

    /// As [`Gpu::kernel`].
    pub fn kernel<S: Signature>(&self, gpu: &Gpu, function: &str) -> Result<Kernel<S>> {
        gpu.context()?.block_on("`kernel_async`", self.kernel_async(gpu, function))
    }

    /// As [`Gpu::kernel_async`].
    pub async fn kernel_async<S: Signature>(&self, gpu: &Gpu, function: &str) -> Result<Kernel<S>> {
        Kernel::new(gpu.context()?, self.0.clone(), function).await
    }

    /// As [`Gpu::shader`].
    pub fn shader<S: Signature>(&self, gpu: &Gpu, group: u32) -> Result<Shader<S>> {
        gpu.context()?.block_on("`shader_async`", self.shader_async(gpu, group))
    }

    /// As [`Gpu::shader_async`].
    pub async fn shader_async<S: Signature>(&self, gpu: &Gpu, group: u32) -> Result<Shader<S>> {
        Shader::new(gpu.context()?, self.0.clone(), group).await
    }

    /// Compiles a kernel with no adapter, as if for one that has every feature, and gives its warnings.
    pub fn check<S: Signature>(&self, function: &str) -> Result<Vec<Diagnostic>> {
        let program = for_any_device(self.0.clone(), function, S::types(Sealed))?;
        program.lower(&SpecializationKey::of_whole_boxes(&program.arguments)?)?;
        Ok(program.warnings())
    }
}

/// A value for an `override`: a `bool`, or a number of 32 or 64 bits.
pub trait Constant {
    #[doc(hidden)]
    fn literal(self, _: Sealed) -> (Scalar, Option<String>);
}

macro_rules! constants {
    ($($ty:ty: $scalar:ident, |$value:ident| $wgsl:expr;)*) => {$(
        impl Constant for $ty {
            fn literal(self, _: Sealed) -> (Scalar, Option<String>) {
                let $value = self;
                (Scalar::$scalar, $wgsl)
            }
        }
    )*};
}

// WGSL has no negative literals, so the least integer cannot be written as the negation of one.
// The shortest digits of `f32::MAX` are a little more than it, which a browser refuses. Those of an `f64` are not.
constants! {
    bool: Bool, |value| Some(value.to_string());
    u32: U32, |value| Some(format!("{value}u"));
    i32: I32, |value| Some(format!("i32({value})"));
    u64: U64, |value| Some(format!("{value}lu"));
    i64: I64, |value| Some(format!("i64({} + {})", value / 2, value - value / 2));
    f32: F32, |value| value.is_finite().then(|| format!("{:e}f", f64::from(value)));
    f64: F64, |value| value.is_finite().then(|| format!("{value:e}lf"));
}
