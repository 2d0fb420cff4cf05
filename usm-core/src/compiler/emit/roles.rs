//! Describes a kernel's operations to the [`prepass`] analysis.

use naga::Module;
use rustc_hash::FxHashMap;

use super::emitter::Emitter;
use super::entry_point::RUN;
use super::operation::STORED_PARAMETER;
use crate::compiler::graph::{Action, Move, Operation};
use crate::compiler::prepass::{self, OperationRole, OperationRoles};
use crate::compiler::target::{EntryKind, Optimisations};
use crate::compiler::types::PathType;
use crate::path::Step;
use crate::schema::Scalar;

/// With fewer indices into lists a pre-pass gains nothing, and with more its copies of the kernel take
/// too long to compile.
const PREPASS_INDICES: std::ops::Range<usize> = 8..256;

impl Emitter<'_> {
    /// Whether a pre-pass is sound and could pay. `functions` names each operation's function in `module`.
    pub(super) fn may_prepass(&self, module: &Module, functions: &[String]) -> bool {
        if !self.could_prepass_pay() {
            return false;
        }
        let handles: FxHashMap<_, _> = module
            .functions
            .iter()
            .filter_map(|(handle, function)| Some((function.name.as_deref()?, handle)))
            .collect();
        let mut roles = OperationRoles::default();
        for (operation, function) in functions.iter().enumerate() {
            let Some(role) = self.role(operation) else { return false };
            // Operations share a function only if they have the same code, and so the same role.
            if let Some(&handle) = handles.get(function.as_str()) {
                roles.insert(handle, role);
            }
        }
        handles.get(RUN).is_some_and(|&root| prepass::is_sound(module, root, &roles))
    }

    fn could_prepass_pay(&self) -> bool {
        let indices = self.analysis.ops.iter().filter(|op| indexes_list(op)).count();
        self.device.optimisations.contains(Optimisations::PREPASS)
            && matches!(self.analysis.entries[0].kind, EntryKind::Run(_))
            && !self.analysis.has_loops
            && !self.analysis.stores_variants
            && PREPASS_INDICES.contains(&indices)
    }

    fn may_load_written(&self, operation: usize) -> bool {
        self.points_to.targets_of(operation).any(|it| self.usages[it.traits.source].is_written)
    }

    /// `None` for an operation that rules a pre-pass out.
    fn role(&self, operation: usize) -> Option<OperationRole> {
        let mut role = OperationRole::default();
        match self.analysis.ops[operation].action {
            Action::Load(number) | Action::Excess(number) => {
                role.is_result_tainted = self.may_load_written(operation);
                // The load of a `usize` checks the value itself, which could differ between the passes.
                if role.is_result_tainted && matches!(number.scalar, Scalar::Usize | Scalar::Isize)
                {
                    return None;
                }
            }
            Action::LoadValue(_) => role.is_result_tainted = self.may_load_written(operation),
            Action::Store(_) | Action::StoreValue(_) => {
                role.stored_parameter = Some(STORED_PARAMETER)
            }
            Action::Atomic(..)
            | Action::Edit(_)
            | Action::Composite(_)
            | Action::Site
            | Action::RequireArray(_) => {
                return None;
            }
            Action::Move(_) | Action::Len | Action::Tag | Action::HasTag(_) | Action::IsSome => {}
        }
        Some(role)
    }
}

/// Whether it is an index into a list, and not into a vector or a matrix.
fn indexes_list(operation: &Operation) -> bool {
    operation.action == Action::Move(Move::Step(Step::Index(())))
        && matches!(operation.from, PathType::Handle(_))
}
