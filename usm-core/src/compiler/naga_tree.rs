//! The parts of naga's statements and expressions.

use naga::{Block, Expression, Handle, Statement};

/// The blocks that a statement holds.
pub(super) fn blocks(statement: &Statement) -> Vec<&Block> {
    match statement {
        Statement::Block(block) => vec![block],
        Statement::If { accept, reject, .. } => vec![accept, reject],
        Statement::Switch { cases, .. } => cases.iter().map(|case| &case.body).collect(),
        Statement::Loop { body, continuing, .. } => vec![body, continuing],
        _ => Vec::new(),
    }
}

/// The operands of a load, or of an expression that only computes. `None` for any other.
pub(super) fn operands(expression: &Expression) -> Option<Vec<Handle<Expression>>> {
    use Expression as E;
    Some(match *expression {
        E::Compose { ref components, .. } => components.clone(),
        E::AccessIndex { base: one, .. }
        | E::Splat { value: one, .. }
        | E::Swizzle { vector: one, .. }
        | E::Unary { expr: one, .. }
        | E::Relational { argument: one, .. }
        | E::Bitcast { expr: one, .. }
        | E::As { expr: one, .. }
        | E::Load { pointer: one } => vec![one],
        E::Access { base: left, index: right } | E::Binary { left, right, .. } => vec![left, right],
        E::Select { condition, accept, reject } => vec![condition, accept, reject],
        E::Math { arg, arg1, arg2, arg3, .. } => {
            [Some(arg), arg1, arg2, arg3].into_iter().flatten().collect()
        }
        _ => return None,
    })
}

/// The variable or the parameter that a pointer leads into. Any other expression is its own root.
pub(super) fn root(
    function: &naga::Function,
    mut pointer: Handle<Expression>,
) -> Handle<Expression> {
    while let Expression::Access { base, .. } | Expression::AccessIndex { base, .. } =
        function.expressions[pointer]
    {
        pointer = base;
    }
    pointer
}
