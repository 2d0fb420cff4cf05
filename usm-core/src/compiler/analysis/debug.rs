//! The built-ins `assert` and `print`, and `is_nan` and `is_finite`. All need the types of WGSL's own
//! expressions, which are [inferred](crate::compiler::infer).
//!
//! ```text
//! print("x {}", x);           { let usm_shown0 = x; let usm_line = usm_next_line();
//!                               if usm_line != 0u { STORE THE SITE AND THE WORDS } }
//! assert(c, "x {}", x);       { if !(c) { FAULT; let usm_shown0 = x; KEEP THE WORDS } }
//! ```

use super::analyzer::Analyzer;
use super::value::{FlowValue, ValueType};
use crate::compiler::fault::FaultCause;
use crate::compiler::format::{Format, MAX_FORMAT_WORDS};
use crate::compiler::infer::PROBE;
use crate::compiler::syntax::{Expr, ExprKind, TextRange};
use crate::compiler::target::EntryKind;
use crate::schema::{NumberType, Scalar};

const CLASSIFIED: &str = "`is_nan` and `is_finite` take one float, or a vector of them";
const SHOWN: &str = "only a scalar or a vector can be shown; name its parts one by one";

/// The words of the variable `name`, which is a scalar or a vector.
fn words_of(number: NumberType, name: &str) -> Vec<String> {
    let component = |n: u32| if number.rows == 1 { name.into() } else { format!("{name}[{n}]") };
    let words = |value: String| match number.scalar {
        Scalar::U64 | Scalar::I64 | Scalar::F64 => {
            [0, 32].map(|shift| format!("u32(bitcast<u64>({value}) >> {shift}u)")).into()
        }
        Scalar::Bool => vec![format!("u32({value})")],
        scalar => vec![format!("bitcast<u32>({}({value}))", scalar.name())],
    };
    (0..number.rows).map(component).flat_map(words).collect()
}

impl<'a> Analyzer<'a> {
    /// The name of a new probe for the expression at `span`, unless the types have been inferred.
    pub(super) fn probe(&mut self, span: TextRange) -> Option<String> {
        self.inferred.is_none().then(|| {
            self.out.probes.push(span);
            format!("{PROBE}{}", self.out.probes.len() - 1)
        })
    }

    pub(super) fn inferred_type(&self, span: TextRange) -> Option<NumberType> {
        self.inferred?.get(&span).copied()
    }

    /// `is_nan(x)` or `is_finite(x)`.
    pub(super) fn classify(
        &mut self,
        word: &str,
        arguments: &'a [Expr],
        span: TextRange,
    ) -> FlowValue {
        let [argument] = arguments else { return self.error(span, CLASSIFIED) };
        self.native_value(argument);
        if let Some(probe) = self.probe(argument.span) {
            // For a type that cannot be compared, naga would not say where the error is.
            *self.out.edits.before(argument.span, "abs(") = Some(CLASSIFIED);
            self.replace_brackets(span, arguments, "(", &format!(") == {probe}())"));
            return FlowValue::native();
        }
        let Some(float) = self.inferred_type(argument.span).filter(|it| it.scalar.is_float())
        else {
            return self.error(argument.span, CLASSIFIED);
        };
        let (scalar, magnitude, infinity) = match float.scalar {
            Scalar::F32 => (Scalar::U32, "0x7fffffffu", "0x7f800000u"),
            _ => (Scalar::U64, "0x7ffffffffffffffflu", "0x7ff0000000000000lu"),
        };
        let bits = NumberType { scalar, ..float };
        let operator = if word == "is_nan" { ">" } else { "<" };
        let close = format!(")) & {bits}({magnitude})) {operator} {bits}({infinity}))");
        self.replace_brackets(span, arguments, &format!("((bitcast<{bits}>({float}("), &close);
        FlowValue::native()
    }

    pub(super) fn print(&mut self, arguments: &'a [Expr], span: TextRange) {
        let Some((format, words)) = self.format("print", arguments, span) else { return };
        let site = self.add_site(span);
        self.out.line_words = self.out.line_words.max(1 + format.words());
        self.out.formats.insert(site, format);
        let words = std::iter::once(format!("{site}u")).chain(words).zip(0..);
        let stores: String = words
            .map(|(word, n)| format!("atomicStore(&usm_faults[usm_line + {n}u], {word}); "))
            .collect();
        let close = format!("; let usm_line = usm_next_line(); if usm_line != 0u {{ {stores}}} }}");
        self.replace_brackets(span, arguments, "{ ", &close);
    }

    pub(super) fn assert(&mut self, arguments: &'a [Expr], span: TextRange) {
        let Some((test, message)) = arguments.split_first() else {
            self.error(span, "`assert` takes a condition, and perhaps a format and its values");
            return;
        };
        self.reject_in_render_stage("assert", span);
        self.native_value(test);
        let site = self.add_site(test.span);
        let code = FaultCause::Assert.code_at(&format!("{site}u"));
        let fault =
            format!(") {{ let usm_is_first = !usm_faulted; usm_note(false, {code}, 0u, 0u)");
        *self.out.edits.before(test.span, "!(") = Some("a condition must be a `bool`");
        self.out.edits.after(test.span, fault);
        let mut kept = String::new();
        if let Some(literal) = message.first() {
            let Some((format, words)) = self.format("assert", message, span) else { return };
            self.out.edits.replace(TextRange::new(test.span.end, literal.span.start), span, "");
            self.out.assert_words = self.out.assert_words.max(format.words());
            self.out.formats.insert(site, format);
            kept = words
                .iter()
                .zip(0..)
                .map(|(word, n)| format!("usm_asserted[{n}] = {word}; "))
                .collect();
        }
        self.replace_brackets(
            span,
            arguments,
            "{ if ",
            &format!("; if usm_is_first {{ {kept}}} }} }}"),
        );
    }

    fn reject_in_render_stage(&mut self, word: &str, span: TextRange) {
        if self.out.entries.iter().any(|entry| entry.kind == EntryKind::Render) {
            let message = format!("a source with a vertex or fragment stage cannot `{word}`");
            self.error(span, message);
        }
    }

    /// Removes a format from the source, and makes a `let` of each of the values after it. Gives the format
    /// and the words of those, or `None` after an error.
    fn format(
        &mut self,
        word: &str,
        arguments: &'a [Expr],
        span: TextRange,
    ) -> Option<(Format, Vec<String>)> {
        self.reject_in_render_stage(word, span);
        let text =
            arguments.first().map(Expr::bare).filter(|it| matches!(it.kind, ExprKind::Literal(_)));
        let text = text.and_then(|it| self.text(it.span).strip_prefix('"')?.strip_suffix('"'));
        let Some(text) = text else {
            let before = if word == "assert" { "condition, " } else { "" };
            self.error(
                span,
                format!("`{word}` needs a format; write `{word}({before}\"x is {{}}\", x)`"),
            );
            return None;
        };
        let (literal, values) = (arguments[0].span, &arguments[1..]);
        let pieces = Format::split(text).map_err(|message| self.error(literal, message)).ok()?;
        if pieces.len() - 1 != values.len() {
            let (wanted, given) = (pieces.len() - 1, values.len());
            let message = format!(
                "the format takes {wanted} values, and is given {given}; write one `{{}}` for each value"
            );
            self.error(span, message);
            return None;
        }
        self.out.edits.replace(literal, span, "");
        let mut format = Format { pieces, values: Vec::new() };
        let mut words = Vec::new();
        for (n, pair) in arguments.windows(2).enumerate() {
            let (name, value) = (format!("usm_shown{n}"), &pair[1]);
            let between = TextRange::new(pair[0].span.end, value.span.start);
            self.out.edits.replace(between, value.span, format!("; let {name} = "));
            if let Some(number) = self.shown_value(value, &name) {
                words.extend(words_of(number, &name));
                format.values.push(number);
            }
        }
        if format.words() > MAX_FORMAT_WORDS {
            let message = format!(
                "these values take {} words, and the limit is {MAX_FORMAT_WORDS}; show fewer at a time",
                format.words()
            );
            self.error(span, message);
        }
        Some((format, words))
    }

    /// Analyzes a value of a format, which is bound to `name`. Gives its type, once that is known.
    fn shown_value(&mut self, value: &'a Expr, name: &str) -> Option<NumberType> {
        if !matches!(self.value(value).ty, ValueType::Native | ValueType::Unknown) {
            self.error(value.span, SHOWN);
        } else if let Some(probe) = self.probe(value.span) {
            let text = format!("; let {name}_probed = {name} & {probe}()");
            self.out.edits.after(value.span, text);
        } else if self.inferred_type(value.span).is_none() {
            self.error(value.span, SHOWN);
        }
        self.inferred_type(value.span)
    }
}
