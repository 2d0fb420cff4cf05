//! What a source is compiled for: the device, and the way in which its entry points are started.

/// What the compiler must know of a device.
#[derive(Clone, Debug)]
pub(crate) struct Target {
    pub features: wgpu::Features,
    /// The number of threads in a workgroup that `run` starts; a power of two.
    pub workgroup: u32,
    /// The maximum number of storage buffers that one shader stage may bind.
    pub storage_bindings: u32,
    pub backend: wgpu::Backend,
    /// The driver's name, if it is an older llvmpipe or lavapipe. Those silently end a thread's loops
    /// after 65,535 iterations, so the generated code detects that and reports it as a fault.
    pub loop_capping_driver: Option<String>,
    /// Whether the driver is lavapipe, which ignores the conditions of deeply nested branches. Such
    /// nesting is then a compile error.
    pub limits_branch_depth: bool,
    pub optimisations: Optimisations,
}

impl Target {
    pub(super) fn is_browser(&self) -> bool {
        self.backend == wgpu::Backend::BrowserWebGpu
    }

    /// Whether one buffer may be bound twice for writing.
    pub(super) fn may_alias(&self) -> bool {
        !matches!(self.backend, wgpu::Backend::BrowserWebGpu | wgpu::Backend::Metal)
    }
}

bitflags::bitflags! {
    /// The optimisations that can be switched off. The benchmark does that to measure what each gains.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Optimisations: u8 {
        /// A thread makes all its bounds checks in a pre-pass, and then runs without them.
        const PREPASS = 1;
        /// The path to the list that bounds a loop is followed once, before the loop.
        const HOISTING = 1 << 1;
        /// Short copies on the device share one dispatch.
        const JOINED_COPIES = 1 << 2;
        /// A long copy on the device is a kernel. Only a discrete GPU gains by it.
        const COPY_KERNEL = 1 << 3;
        /// A loop that steps toward a bound runs in strips, and only each strip is guarded.
        const STRIP_MINING = 1 << 4;
        /// Only the columns that a kernel uses, or the words that the host has changed, are uploaded.
        const PARTIAL_UPLOADS = 1 << 5;
    }
}

impl Default for Optimisations {
    fn default() -> Self {
        Self::all()
    }
}

/// Which functions of a source to compile.
#[derive(Clone, Copy)]
pub(crate) enum CompileGoal<'a> {
    /// The function of this name, for a pipeline that usm builds.
    Kernel(&'a str),
    /// Every entry point, for the application's own pipeline, with usm's bindings in this group.
    Shader { group: u32 },
}

impl CompileGoal<'_> {
    pub(super) fn is_shader(self) -> bool {
        matches!(self, Self::Shader { .. })
    }
}

/// How an entry point is started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EntryKind {
    /// By `run`, once for each index. The index has this many dimensions, from 1 to 3.
    Run(u32),
    /// By `run_each`, once for each value of a type.
    Each,
    /// A `@compute` function, dispatched in workgroups.
    Compute,
    /// A `@vertex` or `@fragment` function.
    Render,
}

impl EntryKind {
    /// The axes of the threads, if usm writes the entry point itself.
    pub(super) fn axes(self) -> Option<u32> {
        match self {
            Self::Run(axes) => Some(axes),
            Self::Each => Some(1),
            Self::Compute | Self::Render => None,
        }
    }
}
