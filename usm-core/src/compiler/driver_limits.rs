//! Rejects valid WGSL that a driver, or naga's translation for it, would get wrong. A compile error
//! that names a workaround is better than a panic or a wrong result.

use naga::valid::ModuleInfo;
use naga::{Block, Expression, Statement};

use super::diagnostic::LoweredDiagnostic;
use super::naga_tree::blocks;
use super::target::Target;

/// lavapipe tracks the conditions of 80 nested branches and ignores deeper ones. It adds a few
/// branches of its own, so a kernel gets fewer.
const MAX_BRANCH_DEPTH: usize = 72;

pub(super) fn check(
    module: &naga::Module,
    info: &ModuleInfo,
    target: &Target,
) -> Result<(), LoweredDiagnostic> {
    // naga lists each function after those that it calls.
    let functions = module.functions.iter().map(|(handle, function)| (function, &info[handle]));
    let entries = module.entry_points.iter().enumerate();
    let entries = entries.map(|(n, entry)| (&entry.function, info.get_entry_point(n)));
    let mut depths = Vec::new();
    for (function, info) in functions.chain(entries) {
        if target.backend == wgpu::Backend::Vulkan {
            let is_pointer = |value: naga::Handle<Expression>| {
                info[value].ty.inner_with(&module.types).pointer_space().is_some()
            };
            check_pointer_arguments(function, &is_pointer, &function.body)?;
        }
        if target.limits_branch_depth {
            depths.push(BranchNesting::of(&function.body, &depths).depth);
        }
    }
    match depths.into_iter().max() {
        Some(depth) if depth > MAX_BRANCH_DEPTH => Err(LoweredDiagnostic {
            spans: Vec::new(),
            message: format!(
                "branches nest {depth} deep, counting each `else if`, `case`, and early `return`, \
                 `break` or `continue`, and this driver (lavapipe or llvmpipe) gives wrong results \
                 past {MAX_BRANCH_DEPTH}; divide them, as with a `switch` on `x / 16` whose cases \
                 `switch` on `x`"
            ),
        }),
        _ => Ok(()),
    }
}

/// naga's SPIR-V writer panics on an argument that points into a variable, such as `&list[0]`.
fn check_pointer_arguments(
    function: &naga::Function,
    is_pointer: &dyn Fn(naga::Handle<Expression>) -> bool,
    block: &Block,
) -> Result<(), LoweredDiagnostic> {
    let is_pointer_to_part = |value: naga::Handle<Expression>| {
        matches!(
            function.expressions[value],
            Expression::Access { .. } | Expression::AccessIndex { .. }
        ) && is_pointer(value)
    };
    for (statement, span) in block.span_iter() {
        if let Statement::Call { arguments, .. } = statement
            && arguments.iter().copied().any(is_pointer_to_part)
        {
            let message = "on Vulkan, naga cannot pass a pointer to a part of a variable; pass the \
                           whole variable, or copy the part into a `var` and back";
            return Err(LoweredDiagnostic { spans: vec![*span], message: message.into() });
        }
        for inner in blocks(statement) {
            check_pointer_arguments(function, is_pointer, inner)?;
        }
    }
    Ok(())
}

/// How the branches of a block nest in the driver, once its calls are inlined.
#[derive(Default)]
struct BranchNesting {
    depth: usize,
    /// The ways in which control may leave the block early.
    returns: bool,
    breaks: bool,
    continues: bool,
}

impl BranchNesting {
    /// `functions` holds the depth of each function that the block may call.
    fn of(block: &Block, functions: &[usize]) -> Self {
        // What follows a statement that may leave the block becomes a branch of its own.
        let mut whole = Self::default();
        let mut exits = 0;
        for statement in block {
            let own = Self::of_statement(statement, functions);
            whole.depth = whole.depth.max(exits + own.depth);
            exits += usize::from(own.returns || own.breaks || own.continues);
            whole.add_exits(&own);
        }
        whole
    }

    fn of_statement(statement: &Statement, functions: &[usize]) -> Self {
        let mut whole = Self::default();
        // naga gives each further label of a case an empty block.
        let filled = blocks(statement).into_iter().filter(|block| !block.is_empty());
        for (n, block) in filled.enumerate() {
            let inner = Self::of(block, functions);
            let own = match statement {
                Statement::Block(_) => 0,
                // The cases become a chain of `else if`.
                Statement::Switch { .. } => n + 1,
                _ => 1,
            };
            whole.depth = whole.depth.max(own + inner.depth);
            whole.add_exits(&inner);
        }
        match statement {
            Statement::Call { function, .. } => whole.depth = functions[function.index()],
            Statement::Return { .. } | Statement::Kill => whole.returns = true,
            Statement::Break => whole.breaks = true,
            Statement::Continue => whole.continues = true,
            Statement::Switch { .. } => whole.breaks = false,
            Statement::Loop { .. } => {
                whole.breaks = false;
                whole.continues = false;
            }
            _ => {}
        }
        whole
    }

    fn add_exits(&mut self, part: &Self) {
        self.returns |= part.returns;
        self.breaks |= part.breaks;
        self.continues |= part.continues;
    }
}
