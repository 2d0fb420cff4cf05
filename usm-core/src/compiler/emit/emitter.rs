//! The state that the parts of the emitter share.

use rustc_hash::FxHashMap;

use super::memory::{ShaderMemory, SourceUsage};
use crate::compiler::address_emitter::AddressEmitter;
use crate::compiler::analysis::Analysis;
use crate::compiler::edit_log::LogPlan;
use crate::compiler::handle_target::{CodeKey, HandleTarget};
use crate::compiler::program::Program;
use crate::compiler::solve::PointsTo;
use crate::compiler::target::Target;
use crate::path::SpecializationKey;

pub(super) struct Emitter<'a> {
    pub analysis: &'a Analysis,
    pub device: &'a Target,
    pub key: &'a SpecializationKey,
    pub points_to: &'a PointsTo,
    pub memory: ShaderMemory,
    /// One for each source.
    pub usages: Vec<SourceUsage>,
    /// The number by which a handle says, at run time, which code serves it.
    pub case_ids: FxHashMap<CodeKey, usize>,
    /// Whether the source, or the code generated so far, has a loop that a driver could cut short.
    pub has_loops: bool,
    pub log: LogPlan,
}

impl<'a> Emitter<'a> {
    pub fn new(
        program: &'a Program,
        key: &'a SpecializationKey,
        points_to: &'a PointsTo,
        memory: ShaderMemory,
    ) -> Self {
        Self {
            analysis: &program.analysis,
            device: &program.target,
            key,
            points_to,
            memory,
            usages: vec![SourceUsage::default(); key.sources.len()],
            case_ids: FxHashMap::default(),
            has_loops: program.analysis.has_loops,
            log: LogPlan::default(),
        }
    }

    /// Gives the expressions for the words of a target.
    pub fn at(&mut self, target: &HandleTarget) -> AddressEmitter<'_> {
        AddressEmitter::new(target.clone(), &mut self.memory, self.key)
    }
}
