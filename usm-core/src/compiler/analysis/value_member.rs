//! Members and indices of a `Value`, and assignments to them.
//!
//! Most are WGSL's own, under another name. An index is checked as a path's is. So is a step into a
//! variant, by a function where it is read, and by a statement where it is assigned to:
//!
//! ```text
//! p.vel.x += 1.0;         p.f1.x += 1.0;
//! x = p.hit.value.t;      x = payload(p.f2, SITE).f0;
//! p.hit.value.t = x;      { let usm_part0 = &(p.f2); CHECK; (*usm_part0).f0.f0 = x; }
//! ```

use super::analyzer::Analyzer;
use super::builtin::SITE;
use super::flow::AddedOperation;
use super::integer::is_int32;
use super::state::{AssignedTarget, VariantStep};
use super::value::{ExprValue, FlowValue, ValueType};
use crate::compiler::diagnostic::choices;
use crate::compiler::fault::FaultCause;
use crate::compiler::plain::{PlainId, PlainRecord, PlainType, PlainTypes};
use crate::compiler::syntax::{Assignment, Expr, ExprKind, TextRange};
use crate::schema::{NumberType, RecordKind, Scalar};

/// The statement that faults unless `value` holds the variant of its field `n`.
fn variant_check(record: &PlainRecord, n: usize, value: &str, site: &str) -> String {
    let (cause, index) = match record.kind {
        RecordKind::Option => (FaultCause::Absent, "0u".into()),
        _ => (FaultCause::Variant, format!("{value}.tag")),
    };
    format!("usm_check({value}.tag == {}u, {}, {index}, 0u)", record.tag_of(n), cause.code_at(site))
}

impl<'a> Analyzer<'a> {
    fn part_of_value(&mut self, id: PlainId, span: TextRange) -> ExprValue {
        let PlainType::Number(number) = self.plain()[id] else {
            return ExprValue::Own(FlowValue::of_plain(id));
        };
        self.require_feature(number, span);
        ExprValue::Member(number)
    }

    /// `base[index]`, where `base` is an array, a vector or a matrix within a value.
    pub(super) fn value_index(
        &mut self,
        id: PlainId,
        index: &'a Expr,
        span: TextRange,
    ) -> ExprValue {
        let (element, len) = match self.plain()[id] {
            PlainType::Array(element, len) => (element, len),
            PlainType::Number(number) if let Some((element, len)) = number.element() => {
                (self.out.types.plain.number(element), len)
            }
            _ => {
                let message = format!("`{}` cannot be indexed", self.plain().name(id));
                return ExprValue::Own(self.error(span, message));
            }
        };
        match index.integer() {
            Some(literal) if literal.value >= u64::from(len) => {
                let message =
                    format!("this index is out of range for a `{}`", self.plain().name(id));
                self.error(index.span, message);
            }
            Some(_) if !self.plain().is_empty(id) => {}
            _ => {
                self.index_value(index);
                let site = self.add_site(span);
                self.out.edits.before(index.span, "usm_within(");
                self.out.edits.after(index.span, format!(", {len}u, {site}u)"));
            }
        }
        self.part_of_value(element, span)
    }

    /// `base.member`, where `base` is a value or a part of one.
    pub(super) fn value_member(
        &mut self,
        id: PlainId,
        base: TextRange,
        member: TextRange,
        span: TextRange,
    ) -> ExprValue {
        let word = self.text(member);
        let tail = TextRange::new(base.end, span.end);
        let known = match self.plain()[id].clone() {
            PlainType::Number(number) => {
                self.load_member(number, base);
                return ExprValue::Own(FlowValue::native());
            }
            PlainType::Array(_, len) if word == "len" => {
                self.out.edits.replace(tail, span, "");
                self.loops.int32_paths.insert(span);
                self.wrap_in_getter(id, "u32", &format!("return {len}u;"), span);
                return ExprValue::ReadOnly(FlowValue::native(), "`len`");
            }
            PlainType::Array(..) => vec!["len"],
            PlainType::Record(record) => match (record.kind, word) {
                (RecordKind::Enum, "tag") if self.plain().has_payloads(&record) => {
                    return ExprValue::ReadOnly(FlowValue::native(), "`tag`");
                }
                (RecordKind::Enum, "tag") => {
                    return ExprValue::Member(NumberType::scalar(Scalar::U32));
                }
                (RecordKind::Option, "is_some") => {
                    self.out.edits.before(span, "(");
                    self.out.edits.replace(tail, span, ".tag != 0u)");
                    return ExprValue::ReadOnly(FlowValue::native(), "`is_some`");
                }
                (kind, _) => {
                    let names = record.fields.iter().map(|field| field.name);
                    if let Some(n) = names.clone().position(|name| name == word) {
                        return self.value_field(id, &record, n, base, span);
                    }
                    let built_in = match kind {
                        RecordKind::Option => Some("is_some"),
                        RecordKind::Enum => Some("tag"),
                        _ => None,
                    };
                    names.chain(built_in).collect()
                }
            },
        };
        let ty = self.plain().name(id);
        ExprValue::Own(
            self.error(member, format!("`{ty}` has no field `{word}`{}", choices(word, &known))),
        )
    }

    fn value_field(
        &mut self,
        id: PlainId,
        record: &PlainRecord,
        n: usize,
        base: TextRange,
        span: TextRange,
    ) -> ExprValue {
        let field = record.fields[n].ty;
        let tail = TextRange::new(base.end, span.end);
        let is_held = !self.plain().is_empty(field);
        let is_assigned = self.values.target.as_ref().is_some_and(|it| it.steps.contains(&span));
        if is_held && (is_assigned || !record.is_tagged()) {
            self.out.edits.replace(tail, span, format!(".f{n}"));
            if record.is_tagged() {
                let site = format!("{}u", self.add_site(span));
                let steps = &mut self.values.target.get_or_insert_default().variant_steps;
                let check = variant_check(record, n, &format!("(*usm_part{})", steps.len()), &site);
                steps.push(VariantStep { base, check });
            }
            return self.part_of_value(field, span);
        }
        let ty = self.plain().wgsl(field);
        let read = if is_held { format!("v.f{n}") } else { format!("{ty}()") };
        let body = if record.is_tagged() {
            format!(
                "if {} {{ return {read}; }} return {ty}();",
                variant_check(record, n, "v", SITE)
            )
        } else {
            format!("return {read};")
        };
        self.out.edits.replace(tail, span, "");
        self.wrap_in_getter(id, &ty, &body, span);
        match self.part_of_value(field, span) {
            ExprValue::Own(empty) if !is_held => {
                ExprValue::ReadOnly(empty, "a part that holds nothing")
            }
            part => part,
        }
    }

    /// Passes the value at `span` to a function with this body, which knows it as `v`.
    fn wrap_in_getter(&mut self, id: PlainId, result: &str, body: &str, span: TextRange) {
        let text = format!("(v: {}, site: u32) -> {result} {{ {body} }}", self.plain().wgsl(id));
        let op = self.add_function(text, span);
        self.wrap_in_call(op, span);
    }

    /// The text before and after a number that is held in a value, which reads it as a kernel sees it.
    fn decoder(&mut self, number: NumberType, span: TextRange) -> [String; 2] {
        let function = match number.scalar {
            Scalar::Usize => "usm_decode_usize",
            Scalar::Isize => "usm_decode_isize",
            _ => return Default::default(),
        };
        [
            format!("{function}("),
            format!(", {})", FaultCause::Overflow.code_at(&format!("{}u", self.add_site(span)))),
        ]
    }

    /// Reads the number at `span`, which lies in a value.
    pub(super) fn load_member(&mut self, number: NumberType, span: TextRange) {
        if is_int32(number.widened()) {
            self.loops.int32_paths.insert(span);
        }
        let [before, after] = self.decoder(number, span);
        if !before.is_empty() {
            self.out.edits.before(span, before);
            self.out.edits.after(span, after);
        }
    }

    /// Analyzes the left side of an assignment, and notes the variants of values that it steps into.
    pub(super) fn assigned_target(&mut self, target: &'a Expr) -> (ExprValue, AssignedTarget) {
        let mut assigned = AssignedTarget::default();
        let mut step = target;
        loop {
            step = match &step.kind {
                ExprKind::Paren(inner) => {
                    assigned.parentheses.push([step.span, inner.span]);
                    inner
                }
                ExprKind::Member(base, _) | ExprKind::Index(base, _) => {
                    assigned.steps.push(step.span);
                    base
                }
                _ => break,
            };
        }
        let outer = self.values.target.replace(assigned);
        let destination = self.expression(target);
        (destination, std::mem::replace(&mut self.values.target, outer).unwrap_or_default())
    }

    /// Analyzes the right side of an assignment to a number in a value. Returns whether the left side is
    /// needed twice, in which case the operator has been replaced by text that uses the pointer `usm_part{n}`.
    pub(super) fn assign_member(
        &mut self,
        assignment: &'a Assignment,
        number: NumberType,
        n: usize,
    ) -> bool {
        let id = self.out.types.plain.number(number);
        let operator = self.text(assignment.operator);
        if let (Some(value), "=") = (&assignment.value, operator) {
            self.convert(value, id);
            return false;
        }
        let value = self.assigned_value(assignment);
        self.check_type(&value.ty, &ValueType::Native, assignment.span);
        if !self.plain().is_encoded(number) {
            return false;
        }
        let span = assignment.span;
        let [before, after] = self.decoder(number, span);
        // Both `+=` and `++` become `+`.
        let operator = &operator[..operator.len() - 1];
        let one = if assignment.value.is_none() { "1" } else { "" };
        let encoder = PlainTypes::encoder(id);
        let text =
            format!("); *usm_part{n} = {encoder}({before}*usm_part{n}{after} {operator} ({one}");
        self.out.edits.replace(assignment.operator, span, text);
        self.out.edits.after(span, "))");
        true
    }

    /// Makes a block of an assignment that steps into variants, or that `needs_pointer` to its left side.
    pub(super) fn finish_assignment(
        &mut self,
        span: TextRange,
        AssignedTarget { variant_steps, parentheses, .. }: AssignedTarget,
        needs_pointer: bool,
        in_header: bool,
    ) {
        if variant_steps.is_empty() && !needs_pointer {
            return;
        }
        if in_header {
            self.error(
                span,
                "the header of a `for` cannot do this to a `Value`; move it to the body",
            );
        }
        let edits = &mut self.out.edits;
        // The left side is cut at each step, so parentheses around one would no longer match.
        for [outer, inner] in parentheses {
            if variant_steps.iter().any(|step| inner.contains(step.base) && inner != step.base) {
                edits.replace(TextRange::new(outer.start, inner.start), span, "");
                edits.replace(TextRange::new(inner.end, outer.end), span, "");
            }
        }
        edits.before(span, "{ let usm_part0 = &(");
        for (n, VariantStep { base, check }) in variant_steps.iter().enumerate() {
            let is_cut_again = needs_pointer || n + 1 < variant_steps.len();
            let next =
                if is_cut_again { format!("let usm_part{} = &(", n + 1) } else { String::new() };
            edits.after(*base, format!("); {check}; {next}(*usm_part{n})"));
        }
        edits.after(span, "; }");
    }

    /// `value_or(option, otherwise)` for an `Option` that is a value.
    pub(super) fn value_or_of_value(
        &mut self,
        id: PlainId,
        otherwise: &'a Expr,
        span: TextRange,
    ) -> Option<(AddedOperation, FlowValue)> {
        let PlainType::Record(PlainRecord { kind: RecordKind::Option, fields, .. }) =
            &self.plain()[id]
        else {
            return None;
        };
        let value = Some(fields[0].ty).filter(|&value| !self.plain().is_empty(value))?;
        let (ty, [before, after], result) = match self.plain()[value] {
            PlainType::Number(number) => {
                self.require_feature(number, span);
                self.native_value(otherwise);
                (number.widened().to_string(), self.decoder(number, span), FlowValue::native())
            }
            _ => {
                self.convert(otherwise, value);
                (self.plain().wgsl(value), Default::default(), FlowValue::of_plain(value))
            }
        };
        let text = format!(
            "(v: {}, otherwise: {ty}, site: u32) -> {ty} {{
    if v.tag != 0u {{ return {before}v.f0{after}; }}
    return otherwise;
}}",
            self.plain().wgsl(id)
        );
        Some((self.add_function(text, span), result))
    }
}
