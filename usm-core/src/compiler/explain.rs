//! Rewords naga's errors so that they speak of the user's source.
//!
//! naga describes its own data structures, and knows only the generated names:
//!
//! ```text
//! naga    Operation Less can't work with [4] (of type Scalar(Scalar { kind: Sint, width: 4 })) ..
//! usm     `k < v.len` cannot take an `i32` and a `u32`; a variable that starts as `0` is an `i32` ..
//! ```
//!
//! The common type errors get messages of their own. The others keep naga's text, tidied.

use std::error::Error;

use naga::common::wgsl::TypeContext;
use naga::valid::{CallError, EntryPointError, ExpressionError, FunctionError, ValidationError};
use naga::{Expression, Handle, ScalarKind, TypeInner};

use super::analysis::RENAMED;
use super::diagnostic::LoweredDiagnostic;
use super::edits::Output;
use super::program::Program;

/// Describes an error from naga's parser.
pub(super) fn parse_error(error: &naga::front::wgsl::ParseError) -> LoweredDiagnostic {
    let message = error.message();
    // For a wrong type, naga points first at where the value was declared, and then at its use.
    if let Some((used, _)) = error.labels().find(|(_, label)| label.ends_with("` is required here"))
        && let Some(expected) = message.split('`').nth(1)
    {
        let is_number = expected.starts_with("vec") || ["f32", "i32", "u32"].contains(&expected);
        let advice = format!("; WGSL converts no number by itself, so write `{expected}(..)`");
        let message = format!("{message}{}", if is_number { &advice } else { "" });
        return LoweredDiagnostic { spans: vec![used], message };
    }
    let labels = error.labels().map(|label| label.1).filter(|label| !message.contains(label));
    let parts: Vec<_> = [message].into_iter().chain(labels).chain(error.notes()).collect();
    LoweredDiagnostic {
        spans: error.labels().map(|label| label.0).collect(),
        message: parts.join("; "),
    }
}

/// Describes an error from naga's validator.
pub(super) fn validation_error(
    error: &naga::WithSpan<ValidationError>,
    module: &naga::Module,
    output: &Output<'_>,
) -> LoweredDiagnostic {
    let within = match error.as_inner() {
        ValidationError::Function { handle, source, .. } => {
            Some((&module.functions[*handle], source))
        }
        ValidationError::EntryPoint { name, source: EntryPointError::Function(source), .. } => {
            let entry = module.entry_points.iter().find(|entry| entry.name == *name);
            entry.map(|entry| (&entry.function, source))
        }
        _ => None,
    };
    let explained =
        within.and_then(|(function, error)| Explainer { module, function, output }.function(error));
    let message = explained.unwrap_or_else(|| {
        // The outermost cause says no more than which function is invalid.
        let outermost: &dyn Error = error.as_inner();
        let causes = std::iter::successors(Some(outermost), |cause| (*cause).source());
        let causes: Vec<_> = causes.map(|cause| without_indices(&cause.to_string())).collect();
        causes[usize::from(causes.len() > 1)..].join(": ")
    });
    let mut spans: Vec<_> = error.spans().map(|span| span.0).collect();
    spans.reverse();
    LoweredDiagnostic { spans, message }
}

/// Removes the indices, such as ` [4]`, by which naga refers to expressions and types.
fn without_indices(message: &str) -> String {
    let mut parts = message.split(" [");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| match part.split_once(']') {
        Some((number, rest)) if number.parse::<u32>().is_ok() => text + rest,
        _ => text + " [" + part,
    })
}

/// Words the errors in one function. Its methods return `None` where they have nothing better than
/// naga's message.
struct Explainer<'a> {
    module: &'a naga::Module,
    function: &'a naga::Function,
    output: &'a Output<'a>,
}

impl Explainer<'_> {
    fn function(&self, error: &FunctionError) -> Option<String> {
        Some(match error {
            FunctionError::Expression { handle, source } => self.expression(*handle, source)?,
            FunctionError::InvalidIfType(test) => {
                format!("a condition must be a `bool`, and this is {}", self.describe(*test)?)
            }
            FunctionError::InvalidSwitchType(value) => {
                format!("`switch` takes an integer, and this is {}", self.describe(*value)?)
            }
            FunctionError::InvalidStoreTypes { pointer, value } => {
                let place = self.type_of(*pointer)?.pointer_base_type()?;
                self.mismatch(place.inner_with(&self.module.types), *value)?
            }
            FunctionError::InvalidCall {
                error: CallError::ArgumentType { required, seen_expression, .. },
                ..
            } => self.mismatch(&self.module.types[*required].inner, *seen_expression)?,
            FunctionError::InvalidReturnType { expression, expected_ty } => {
                match (expression, expected_ty) {
                    (Some(value), Some(ty)) => {
                        self.mismatch(&self.module.types[*ty].inner, *value)?
                    }
                    (Some(_), None) => "this returns a value, but its function has no `->`".into(),
                    (None, ty) => {
                        let ty = self.module.to_ctx().type_to_string((*ty)?);
                        format!("this function must return a `{ty}` on every path")
                    }
                }
            }
            _ => return None,
        })
    }

    fn expression(&self, whole: Handle<Expression>, error: &ExpressionError) -> Option<String> {
        Some(match error {
            ExpressionError::InvalidBinaryOperandTypes { op, lhs_type, rhs_type, .. } => {
                let left = self.name(lhs_type);
                let right = self.name(rhs_type);
                let advice = match op {
                    naga::BinaryOperator::ShiftLeft | naga::BinaryOperator::ShiftRight => {
                        "; an integer is shifted by a `u32`".into()
                    }
                    _ => self.advice(lhs_type, rhs_type),
                };
                let text = self.text(whole).map_or("this".into(), |text| format!("`{text}`"));
                format!("{text} cannot take {left} and {right}{advice}")
            }
            ExpressionError::InvalidUnaryOperandType(_, operand) => {
                format!("this operator does not apply to {}", self.describe(*operand)?)
            }
            ExpressionError::InvalidArgumentType(_, _, argument) => {
                format!("this function does not take {} here", self.describe(*argument)?)
            }
            ExpressionError::SelectValuesTypeMismatch { accept, reject } => {
                let first = self.name(reject);
                let second = self.name(accept);
                format!("`select` cannot take {first} and {second}{}", self.advice(reject, accept))
            }
            ExpressionError::SelectConditionNotABool { actual } => {
                format!("the condition of `select` must be a `bool`, not {}", self.name(actual))
            }
            ExpressionError::ShiftAmountTooLarge { lhs_type, .. } => {
                format!("this shifts by as many bits as {} has, or more", self.name(lhs_type))
            }
            _ => return None,
        })
    }

    fn mismatch(&self, expected: &TypeInner, value: Handle<Expression>) -> Option<String> {
        let found = self.type_of(value)?;
        let advice = self.advice(&found, expected);
        Some(format!("expected {}, found {}{advice}", self.name(expected), self.name(&found)))
    }

    /// The end of a message that says how to convert, if the two types hold different scalars.
    fn advice(&self, one: &TypeInner, other: &TypeInner) -> String {
        let kinds = [one, other].map(TypeInner::scalar_kind);
        if kinds.contains(&Some(ScalarKind::Sint)) && kinds.contains(&Some(ScalarKind::Uint)) {
            return "; a variable that starts as `0` is an `i32`, and a length is a `u32`, so write \
                    `0u`, or convert with `u32(..)` or `i32(..)`"
                .into();
        }
        match (one.scalar(), other.scalar()) {
            (Some(one), Some(other)) if one != other => {
                "; WGSL converts no number by itself, so write `f32(..)`, `u32(..)` or the like"
                    .into()
            }
            _ => String::new(),
        }
    }

    fn type_of(&self, value: Handle<Expression>) -> Option<TypeInner> {
        let naga::Function { local_variables, arguments, expressions, .. } = self.function;
        let context =
            naga::proc::ResolveContext::with_locals(self.module, local_variables, arguments);
        let mut typifier = naga::front::Typifier::new();
        typifier.grow(value, expressions, &context).ok()?;
        Some(typifier.get(value, &self.module.types).clone())
    }

    fn describe(&self, value: Handle<Expression>) -> Option<String> {
        Some(self.name(&self.type_of(value)?))
    }

    /// The name of a type with its article, as in "an `i32`".
    fn name(&self, ty: &TypeInner) -> String {
        let context = self.module.to_ctx();
        let mut name = String::new();
        let _infallible = match self.module.types.iter().find(|(_, known)| known.inner == *ty) {
            Some((handle, _)) => context.write_type(handle, &mut name),
            None => context.write_type_inner(ty, &mut name),
        };
        format!("{} `{name}`", if name.starts_with(['a', 'f', 'i']) { "an" } else { "a" })
    }

    /// An expression as the user wrote it.
    fn text(&self, value: Handle<Expression>) -> Option<String> {
        let range = self.function.expressions.get_span(value).to_range()?;
        let words: Vec<_> = self.output.original(range)?.split_whitespace().collect();
        Some(words.join(" "))
    }
}

/// Replaces the generated names in a message by what the user would call those things.
pub(super) fn without_generated_names(message: &str, program: &Program) -> String {
    if message.contains("recursion limit") {
        return "this function nests too deeply for naga; name an inner path with `let`".into();
    }
    let message = message.replace("`usm_value`", "the stored value").replace(RENAMED, "");
    let mut parts = message.split("usm_");
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let name_len = part.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(part.len());
        let (name, rest) = part.split_at(name_len);
        let types = &program.analysis.types;
        let numbered = |prefix: char| name.strip_prefix(prefix)?.parse::<usize>().ok();
        if let Some(handle) = numbered('T').and_then(|n| types.handles.get(n)) {
            text += &handle.spelling;
        } else if let Some(id) = numbered('V').and_then(|n| types.plain.ids().nth(n)) {
            text += &types.plain.name(id);
        } else if name.starts_with("entry") || name == "main" {
            text += &program.name;
        } else {
            text += "this path";
        }
        text += rest;
    }
    text
}
