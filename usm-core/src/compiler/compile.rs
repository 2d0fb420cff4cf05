//! Runs the compiler's passes in order.

use std::sync::OnceLock;

use super::analysis::AnalysisInput;
use super::infer::InferredTypes;
use super::lowered::Lowered;
use super::program::Program;
use super::source::SourceText;
use super::syntax::Item;
use super::target::{CompileGoal, EntryKind, Optimisations, Target};
use super::{analysis, diagnostic, emit, syntax};
use crate::Result;
use crate::error::Limit;
use crate::path::SpecializationKey;
use crate::schema::Ty;

const SOURCE_LIMIT: Limit =
    Limit { max: 4 << 20, unit: "bytes", remedy: "split it into several sources" };

/// If it is set, it is shown what a browser would get for each module that is lowered. The tests keep those for one.
pub(crate) static BROWSER_OBSERVER: OnceLock<fn(&str)> = OnceLock::new();

/// Runs a pass on a large stack, whatever the caller's is. usm's passes and naga's recurse on the
/// nesting of a source.
pub(crate) fn with_deep_stack<R>(pass: impl FnOnce() -> R) -> R {
    const STACK: usize = if cfg!(target_pointer_width = "64") { 256 << 20 } else { 8 << 20 };
    stacker::maybe_grow(STACK / 2, STACK, pass)
}

impl Program {
    /// Parses a source and checks its use of the arguments. Errors in ordinary WGSL are found only by
    /// [`Self::lower`].
    pub fn new(
        source: SourceText,
        arguments: Vec<Ty>,
        goal: CompileGoal<'_>,
        target: Target,
    ) -> Result<Self> {
        SOURCE_LIMIT.check(source.text.len() as u64, || "the source is too long".into())?;
        with_deep_stack(|| {
            let items = syntax::parse(&source.text, source.files());
            let items = items.map_err(|error| diagnostic::error(&source, vec![error]))?;
            let first = Self::analyzed(source, &items, arguments, goal, target, None)?;
            if first.analysis.probes.is_empty() {
                return Ok(first);
            }
            let types = emit::infer(&first, &first.usual_key()?)?;
            Self::analyzed(first.source, &items, first.arguments, goal, first.target, Some(&types))
        })
    }

    fn analyzed(
        source: SourceText,
        items: &[Item],
        arguments: Vec<Ty>,
        goal: CompileGoal<'_>,
        target: Target,
        inferred: Option<&InferredTypes>,
    ) -> Result<Self> {
        let input = AnalysisInput { files: &source, items, goal, target: &target, inferred };
        let analysis = analysis::analyze(input, &arguments)?;
        let (name, group) = match goal {
            CompileGoal::Kernel(name) => (name, 0),
            CompileGoal::Shader { group } => {
                let entries = &analysis.entries;
                let compute = entries.iter().find(|entry| entry.kind == EntryKind::Compute);
                (compute.unwrap_or(&entries[0]).name.of(&source.text), group)
            }
        };
        Ok(Self {
            name: name.into(),
            arguments,
            group,
            is_own: false,
            is_shader: goal.is_shader(),
            source,
            target,
            analysis,
        })
    }

    /// The key of a call with numbers by value, and a whole box for each other argument.
    pub fn usual_key(&self) -> Result<SpecializationKey> {
        let mut key = SpecializationKey::of_whole_boxes(&self.arguments)?;
        key.visited = self.visited_type().map(|_| key.add_source());
        key.log = self.edits_lists().then(|| key.add_source());
        Ok(key)
    }

    /// Generates and validates the WGSL for arguments that are laid out as `key` says.
    pub fn lower(&self, key: &SpecializationKey) -> Result<Lowered> {
        let lowered = with_deep_stack(|| emit::emit(self, key))?;
        if let Some(observe) = BROWSER_OBSERVER.get()
            && let Ok(for_browser) = self.lower_for_browser(key)
        {
            observe(&for_browser.wgsl);
        }
        Ok(lowered)
    }

    /// It fails if the program needs a feature that browsers lack.
    fn lower_for_browser(&self, key: &SpecializationKey) -> Result<Lowered> {
        let target = Target {
            features: self.target.features
                & (wgpu::Features::all_webgpu_mask() | wgpu::Features::SUBGROUP),
            backend: wgpu::Backend::BrowserWebGpu,
            loop_capping_driver: None,
            limits_branch_depth: false,
            ..self.target.clone()
        };
        let goal = match self.is_shader {
            true => CompileGoal::Shader { group: self.group },
            false => CompileGoal::Kernel(&self.name),
        };
        let program = Self::new(self.source.clone(), self.arguments.clone(), goal, target)?;
        with_deep_stack(|| emit::emit(&program, key))
    }
}

/// Compiles a kernel for a Vulkan device that has every feature.
pub(crate) fn for_any_device(
    source: SourceText,
    function: &str,
    arguments: Vec<Ty>,
) -> Result<Program> {
    let target = Target {
        features: wgpu::Features::all(),
        workgroup: 256,
        storage_bindings: u32::MAX,
        backend: wgpu::Backend::Vulkan,
        loop_capping_driver: None,
        limits_branch_depth: false,
        optimisations: Optimisations::all(),
    };
    Program::new(source, arguments, CompileGoal::Kernel(function), target)
}

/// The WGSL that a large run of a kernel on whole boxes would use.
pub(crate) fn lower_for_whole_boxes(program: &Program) -> Result<String> {
    let mut key = program.usual_key()?;
    let lowered = program.lower(&key)?;
    if !lowered.may_prepass {
        return Ok(lowered.wgsl);
    }
    key.prepass = true;
    Ok(program.lower(&key)?.wgsl)
}
