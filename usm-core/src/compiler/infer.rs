//! Asks naga for the types of a few of WGSL's own expressions.
//!
//! The analysis knows only the types of handles and of `Value`s, but the code for `print("{}", x)` or
//! `is_nan(x)` depends on that of `x`. So a source that has such a call is analyzed twice. The first time,
//! each such expression is combined with a *probe*. naga's parser gives both sides a type, and leaves it
//! to the validator, which is not run, to see whether they agree:
//!
//! ```text
//! is_nan(v * 2.0)              (abs(v * 2.0) == usm_probe0())
//! override N = 8u * 4;         override usm_probe1_default = 8u * 4;     if the host sets `N`
//! ```

use naga::{Expression, ScalarKind, TypeInner};
use rustc_hash::FxHashMap;

use super::syntax::TextRange;
use crate::schema::{NumberType, Scalar};

/// Starts the name of each probe, and is followed by its position among them.
pub(super) const PROBE: &str = "usm_probe";

/// The type of each expression that is a scalar or a vector. Those of 16 bits count as of 32.
pub(super) type InferredTypes = FxHashMap<TextRange, NumberType>;

/// Finds the `probes` in the module of a first analysis.
pub(super) fn inferred_types(module: &naga::Module, probes: &[TextRange]) -> InferredTypes {
    let probed = |name: &Option<String>| {
        let position = name.as_ref()?.strip_prefix(PROBE)?.split('_').next()?;
        probes.get(position.parse::<usize>().ok()?).copied()
    };
    let mut types = InferredTypes::default();
    for (_, constant) in module.overrides.iter() {
        types.extend(probed(&constant.name).zip(number_of(&module.types[constant.ty].inner)));
    }
    for (_, function) in module.functions.iter() {
        let naga::Function { local_variables, arguments, expressions, .. } = function;
        let context = naga::proc::ResolveContext::with_locals(module, local_variables, arguments);
        let mut typifier = naga::front::Typifier::new();
        for (_, expression) in expressions.iter() {
            if let Expression::Binary { left, right, .. } = *expression
                && let Expression::CallResult(called) = expressions[right]
                && let Some(span) = probed(&module.functions[called].name)
                && typifier.grow(left, expressions, &context).is_ok()
                && let Some(number) = number_of(typifier.get(left, &module.types))
            {
                types.insert(span, number);
            }
        }
    }
    types
}

fn number_of(ty: &TypeInner) -> Option<NumberType> {
    let (rows, scalar) = match *ty {
        TypeInner::Scalar(scalar) => (1, scalar),
        TypeInner::Vector { size, scalar } => (size as u32, scalar),
        _ => return None,
    };
    let scalar = match (scalar.kind, scalar.width) {
        (ScalarKind::Bool, _) => Scalar::Bool,
        (ScalarKind::Uint, 8) => Scalar::U64,
        (ScalarKind::Sint, 8) => Scalar::I64,
        (ScalarKind::Float, 8) => Scalar::F64,
        (ScalarKind::Uint, _) => Scalar::U32,
        (ScalarKind::Sint | ScalarKind::AbstractInt, _) => Scalar::I32,
        (ScalarKind::Float | ScalarKind::AbstractFloat, _) => Scalar::F32,
    };
    Some(NumberType { scalar, rows, columns: 1 })
}
