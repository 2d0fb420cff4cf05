//! Finds the entry points, and matches their parameters with the arguments from Rust.
//!
//! Each becomes an ordinary function, which a generated entry point calls. That one makes the handles of
//! the arguments, and reports any fault afterwards, so no `return` of the user's can skip the report.
//!
//! ```text
//! @compute @workgroup_size(64) fn f(@builtin(local_invocation_index) i: u32, v: Vec<f32>) { .. }
//!
//! fn usm_entry0(i: u32, v: usm_T0) { .. }
//! @compute @workgroup_size(64) fn usm_main(@builtin(local_invocation_index) usm_given0: u32) {
//!     usm_entry0(usm_given0, $0$(0u));
//!     usm_report(..);
//! }
//! ```
//!
//! A parameter such as `i`, which comes from the pipeline or from `run` and not from Rust, is an *input*.

use super::analyzer::Analyzer;
use super::names::MAIN;
use super::output::{EntryPoint, Fragment};
use super::state::{FunctionSignature, ResolvedItem};
use super::value::{DeclaredType, FlowValue, PassedValue, PathValue, ValueType};
use crate::compiler::diagnostic::choices;
use crate::compiler::graph::{Action, FlowNode, Move};
use crate::compiler::syntax::{Declaration, Function, ItemKind, TextRange};
use crate::compiler::target::{CompileGoal, EntryKind};
use crate::compiler::types::PathType;
use crate::schema::{NumberType, Scalar, Ty};
use crate::{Error, Result};

const STAGES: [&str; 3] = ["compute", "vertex", "fragment"];
/// The input by which a fault names its thread, unless the user's function has one for that.
const THREAD: &str = "usm_thread";

/// An item that could be chosen as an entry point.
struct EntryCandidate<'a> {
    item: usize,
    name: &'a str,
    has_stage: bool,
}

/// What the generated entry point passes for one parameter.
struct EntryArgument {
    value: FlowValue,
    text: String,
}

impl<'a> Analyzer<'a> {
    fn stage(&self, function: &'a Function) -> Option<&'static str> {
        STAGES.into_iter().find(|stage| self.attribute(&function.attributes, stage).is_some())
    }

    /// Whether Rust passes this parameter of `function`, which is item `item`.
    pub(super) fn is_argument(
        &self,
        item: usize,
        function: &'a Function,
        parameter: &Declaration,
    ) -> bool {
        let is_index =
            self.stage(function).is_none() && parameter.span == function.parameters[0].span;
        self.entry_items.contains(&item) && parameter.attributes.is_empty() && !is_index
    }

    /// Resolves the entry points that the goal selects, and records a call of each.
    pub(super) fn entry_points(&mut self, arguments: &[Ty]) -> Result<()> {
        let chosen = self.choose_entry_items()?;
        for &item in &chosen {
            let resolved = self.resolve_item(item);
            if let ItemKind::Function(function) = &self.items[item].kind
                && let ResolvedItem::Function(signature) = resolved
            {
                self.entry_point(item, function, &signature, arguments);
            }
        }
        self.entry_items = chosen;
        Ok(())
    }

    fn choose_entry_items(&self) -> Result<Vec<usize>> {
        let candidates = self.items.iter().enumerate().filter_map(|(n, item)| {
            let has_stage = match &item.kind {
                ItemKind::Function(function) => self.stage(function).is_some(),
                // If this is the kernel, the user needs its syntax error, not "no such function".
                ItemKind::Broken(_) => false,
                _ => return None,
            };
            Some(EntryCandidate { item: n, name: self.text(item.name?), has_stage })
        });
        let candidates: Vec<_> = candidates.collect();
        let chosen: Vec<usize> = match self.goal {
            CompileGoal::Kernel(name) => {
                let named = candidates.iter().filter(|candidate| candidate.name == name);
                named.take(1).map(|candidate| candidate.item).collect()
            }
            CompileGoal::Shader { .. } => {
                let staged = candidates.iter().filter(|candidate| candidate.has_stage);
                staged.map(|candidate| candidate.item).collect()
            }
        };
        // A syntax error may be what hides the function, so that is reported instead.
        if !chosen.is_empty() || !self.diagnostics.is_empty() {
            return Ok(chosen);
        }
        Err(Error::usage(match self.goal {
            CompileGoal::Kernel(name) => {
                let known: Vec<_> = candidates.iter().map(|candidate| candidate.name).collect();
                format!("the source has no function `{name}`{}", choices(name, &known))
            }
            CompileGoal::Shader { .. } => {
                "the source has no `@vertex`, `@fragment` or `@compute` function".into()
            }
        }))
    }

    /// How the function is started. If it cannot be, this reports why and gives `None`.
    fn entry_kind(
        &mut self,
        function: &'a Function,
        signature: &FunctionSignature,
        arguments: usize,
    ) -> Option<EntryKind> {
        match self.stage(function) {
            Some("compute") => return Some(EntryKind::Compute),
            Some(_) if self.goal.is_shader() => return Some(EntryKind::Render),
            Some(_) => {
                let message = "a kernel is no render shader; use `gpu.shader`";
                self.error(function.attributes[0].span, message);
                return None;
            }
            None => {}
        }
        let index = signature.parameters.first().and_then(|parameter| parameter.declared.number);
        if let Some(NumberType { scalar: Scalar::U32, rows: rows @ ..=3, columns: 1 }) = index {
            return Some(EntryKind::Run(rows));
        }
        // With a parameter for each argument and no more, it is the index that has been forgotten.
        if signature.parameters.len() != arguments
            && signature.parameters.first().is_some_and(|first| self.is_derived(&first.declared))
        {
            return Some(EntryKind::Each);
        }
        let span = function.parameters.first().map_or(function.header, |parameter| parameter.span);
        let message = "a kernel's first parameter is its index, a `u32`, `vec2u` or `vec3u`, unless \
                       it is `@compute`, or takes a struct or an enum for `run_each`";
        self.error(span, message);
        None
    }

    /// Rejects an entry point's attributes on a function that `run` starts. `run` writes its own entry
    /// point, so they would have no effect.
    fn reject_attributes(&mut self, function: &'a Function) {
        let on_parameters = function.parameters.iter().flat_map(|parameter| &parameter.attributes);
        let on_result = function.result.iter().flat_map(|result| &result.attributes);
        for attribute in function.attributes.iter().chain(on_parameters).chain(on_result) {
            let word = self.text(attribute.word);
            if !matches!(word, "diagnostic" | "must_use") {
                let message = format!(
                    "`@{word}` has no effect in a function that `run` starts; remove it, or mark \
                     the function `@compute` and `dispatch` it"
                );
                self.error(attribute.span, message);
            }
        }
    }

    /// For each parameter, whether it is an input.
    fn find_inputs(
        &self,
        kind: EntryKind,
        function: &Function,
        signature: &FunctionSignature,
    ) -> Vec<bool> {
        let is_input = |k: usize| {
            if kind.axes().is_some() {
                return k == 0;
            }
            let parameter = &function.parameters[k];
            let declared = &signature.parameters[k].declared;
            // A struct of inputs has the attributes on its members.
            let is_input_struct = declared.struct_item.is_some()
                && declared.ty == ValueType::Native
                && !self.hides_record(parameter);
            !parameter.attributes.is_empty() || is_input_struct
        };
        (0..function.parameters.len()).map(is_input).collect()
    }

    fn entry_point(
        &mut self,
        item: usize,
        function: &'a Function,
        signature: &FunctionSignature,
        arguments: &[Ty],
    ) {
        let Some(kind) = self.entry_kind(function, signature, arguments.len()) else { return };
        let name = self.items[item].name.unwrap_or_default();
        match kind {
            EntryKind::Run(_) | EntryKind::Each => self.reject_attributes(function),
            _ => self.check_public_name(name),
        }
        let is_input = self.find_inputs(kind, function, signature);
        let taken = is_input.iter().filter(|is_input| !**is_input).count();
        // A stage of a shader may take none of the arguments.
        if taken != arguments.len() && !(self.goal.is_shader() && taken == 0) {
            let types: Vec<_> = arguments.iter().map(Ty::to_string).collect();
            let message = format!(
                "`{}` takes {taken} arguments, and Rust gives it {}: ({})",
                self.text(name),
                types.len(),
                types.join(", ")
            );
            self.error(function.header, message);
            return;
        }

        let mut values = Vec::new();
        let mut texts = Vec::new();
        let mut next_argument = 0;
        for (k, parameter) in function.parameters.iter().enumerate() {
            let EntryArgument { value, text } = if is_input[k] && kind == EntryKind::Each {
                let (value, text) =
                    self.visited(&signature.parameters[0].declared, arguments, parameter.span);
                EntryArgument { value, text }
            } else if is_input[k] {
                EntryArgument { value: FlowValue::native(), text: input_name(kind, k) }
            } else {
                let n = next_argument;
                next_argument += 1;
                self.argument(n, arguments[n], parameter, &signature.parameters[k].declared)
            };
            values.push(PassedValue { value, span: parameter.span });
            texts.push(text);
        }
        self.call_function(item, signature, &values, name);

        let inner_name = format!("usm_entry{}", self.out.entries.len());
        let outer_name = if self.goal.is_shader() {
            Fragment::Source(name)
        } else {
            Fragment::Text(MAIN.into())
        };
        let thread = self.thread_input(function, signature, &is_input);
        let needs_thread = thread.is_none() && kind == EntryKind::Compute;
        let size = self.attribute(&function.attributes, "workgroup_size");
        self.out.entries.push(EntryPoint {
            workgroup_size: size.iter().flat_map(|it| &it.arguments).map(|it| it.span).collect(),
            thread: thread.unwrap_or_else(|| THREAD.into()),
            kind,
            name,
            function: as_ordinary_function(function, &inner_name, self.items[item].span),
            header: generated_header(function, outer_name, kind, &is_input, needs_thread),
            call: format!("{inner_name}({})", texts.join(", ")),
            returns: function.result.is_some(),
            result_number: signature.result_number,
        });
    }

    /// The input, or its member, that is the `global_invocation_id`. An entry point may ask for that only once.
    fn thread_input(
        &self,
        function: &'a Function,
        signature: &FunctionSignature,
        is_input: &[bool],
    ) -> Option<String> {
        let is_thread = |declaration: &'a Declaration| {
            let builtin = self.attribute(&declaration.attributes, "builtin");
            let name = builtin.and_then(|builtin| builtin.arguments.first()?.identifier());
            name.is_some_and(|name| self.text(name) == "global_invocation_id")
        };
        (0..is_input.len()).filter(|&k| is_input[k]).find_map(|k| {
            let input = input_name(EntryKind::Compute, k);
            if is_thread(&function.parameters[k]) {
                return Some(input);
            }
            let item = signature.parameters[k].declared.struct_item?;
            let ItemKind::Struct(members) = &self.items[item].kind else { return None };
            let member = members.iter().find(|member| is_thread(member))?;
            Some(format!("{input}.{}", self.text(member.name)))
        })
    }

    /// Whether the parameter's type has the name of a Rust type, which a struct of the source then hides.
    fn hides_record(&self, parameter: &Declaration) -> bool {
        parameter.ty.as_ref().is_some_and(|ty| self.names_handle(self.text(ty.word)))
    }

    /// Checks a parameter against argument `n`, which is a `ty`, and adds the operations that fetch it.
    fn argument(
        &mut self,
        n: usize,
        ty: Ty,
        parameter: &Declaration,
        declared: &DeclaredType,
    ) -> EntryArgument {
        if self.out.names.len() == n {
            self.out.names.push(self.text(parameter.name).into());
        }
        let rust = ty;
        let ty = self.out.types.path_type(ty);
        let copied = match declared.ty {
            ValueType::Plain(id) if self.plain().describes(id, rust) => Some(id),
            _ => None,
        };
        let expected = match ty {
            PathType::Number(number) => PathType::Number(number.widened()),
            handle => handle,
        };
        let is_reported = declared.ty == ValueType::Unknown && !declared.is_undeclared;
        if declared.path_type() != Some(expected) && copied.is_none() && !is_reported {
            let written = parameter.ty.as_ref().map_or("", |ty| self.text(ty.span));
            let advice = if self.hides_record(parameter) && declared.path_type().is_none() {
                "; remove the source's own declaration of it"
            } else {
                ""
            };
            let message = format!(
                "this is declared `{written}`, but Rust gives it a `{}`{advice}",
                self.out.types.spelling(expected)
            );
            return EntryArgument {
                value: self.error(parameter.span, message),
                text: String::new(),
            };
        }
        // This operation starts a path, so it takes no handle and its input node is ignored.
        let from = PathValue { ty, node: FlowNode::default() };
        let op = self.add_operation(Action::Move(Move::Argument(n)), from, ty, parameter.name);
        let site = op.site();
        let call = format!("{}({site})", op.function());
        self.set_rust_type(op.result.node, Some(rust));
        if let Some(id) = copied {
            let text = self.move_whole(op.result, id, false, parameter.name).call(&call, &site);
            return EntryArgument { value: FlowValue::of_plain(id), text };
        }
        let text = self.read_text(op.result, &call, &site, parameter.name);
        EntryArgument { value: op.result.when_read(), text }
    }
}

/// The generated entry point's name for the input that is parameter `k`.
fn input_name(kind: EntryKind, k: usize) -> String {
    match kind {
        EntryKind::Run(_) => "usm_index".into(),
        _ => format!("usm_given{k}"),
    }
}

/// The function whose item is at `span`, under a new name and with no attributes in its header.
fn as_ordinary_function(function: &Function, name: &str, span: TextRange) -> Vec<Fragment> {
    let mut fragments = vec![Fragment::Text(format!("fn {name}("))];
    for parameter in &function.parameters {
        fragments.push(Fragment::Source(parameter.name.to(parameter.span)));
        fragments.push(Fragment::Text(", ".into()));
    }
    let (close, rest_start) = match &function.result {
        Some(result) => (") -> ", result.ty.span.start),
        None => (")", function.header.end),
    };
    fragments.push(Fragment::Text(close.into()));
    fragments.push(Fragment::Source(TextRange::new(rest_start, span.end)));
    fragments
}

/// The header of the generated entry point, which has the attributes, inputs and result of `function`.
fn generated_header(
    function: &Function,
    name: Fragment,
    kind: EntryKind,
    is_input: &[bool],
    needs_thread: bool,
) -> Vec<Fragment> {
    let mut header: Vec<_> =
        function.attributes.iter().map(|attribute| Fragment::Source(attribute.span)).collect();
    header.extend([Fragment::Text(" fn ".into()), name, Fragment::Text("(".into())]);
    for (k, parameter) in function.parameters.iter().enumerate() {
        if is_input[k] && kind.axes().is_none() {
            header.extend(
                parameter.attributes.iter().map(|attribute| Fragment::Source(attribute.span)),
            );
            header.push(Fragment::Text(format!(" {}", input_name(kind, k))));
            header.push(Fragment::Source(TextRange::new(parameter.name.end, parameter.span.end)));
            header.push(Fragment::Text(", ".into()));
        }
    }
    if needs_thread {
        header.push(Fragment::Text(format!("@builtin(global_invocation_id) {THREAD}: vec3<u32>")));
    }
    header.push(Fragment::Text(")".into()));
    if let Some(result) = &function.result {
        header.push(Fragment::Source(TextRange::new(function.header.end, result.ty.span.end)));
    }
    header
}
