//! The items of a source: its functions, structs, aliases and globals.
//!
//! WGSL lets items come in any order, and a kernel may use few of those in its source. So an item is
//! *resolved* when its name is first used, which finds its type or signature. Its body is queued and
//! analyzed later, which keeps the recursion shallow. Items that are never used are left out of the
//! output, so their errors and the features that they need do not matter.

use std::rc::Rc;

use super::analyzer::Analyzer;
use super::integer::is_int32;
use super::names::is_needed;
use super::state::{
    FunctionParameter, FunctionSignature, LocalVariable, ResolvedItem, StructMember,
};
use super::value::{FlowValue, ValueType};
use crate::compiler::graph::FlowNode;
use crate::compiler::syntax::{Attribute, Declaration, Function, ItemKind, TextRange};

/// How long a chain of items may be, each declared in terms of the next.
const MAX_RESOLVE_DEPTH: u32 = 128;
/// How many handles one struct may hold, an array counting as one element.
const MAX_STRUCT_HANDLES: usize = 1024;
/// The attributes whose arguments are expressions.
const EXPRESSION_ATTRIBUTES: [&str; 11] = [
    "align",
    "binding",
    "blend_src",
    "group",
    "id",
    "incoming_payload",
    "location",
    "mesh",
    "payload",
    "size",
    "workgroup_size",
];
/// The stages whose entry points take no arguments from Rust. A shader keeps them as they are.
const OTHER_STAGES: [&str; 6] =
    ["mesh", "task", "ray_generation", "any_hit", "closest_hit", "miss"];

fn enables_subgroups(directive: &str) -> bool {
    directive.trim_end_matches(';').split_whitespace().eq(["enable", "subgroups"])
}

impl<'a> Analyzer<'a> {
    /// Records the name of every item, and resolves those that are kept even if nothing uses them: items
    /// with no name, and in a shader all that the application's pipeline could refer to.
    pub(super) fn index_items(&mut self) {
        for (n, item) in self.items.iter().enumerate() {
            if let Some(name) = item.name {
                self.items_by_name.entry(self.text(name)).or_default().push(n);
                self.out.declared.insert(self.text(name).into());
            }
        }
        let is_shader = self.goal.is_shader();
        for (n, item) in self.items.iter().enumerate() {
            match &item.kind {
                // naga has subgroups without it, and refuses it. A browser's text gets it anyway.
                ItemKind::Directive if enables_subgroups(self.text(item.span)) => {}
                ItemKind::Directive => self.out.directives.push(item.span),
                ItemKind::Global(..) | ItemKind::Broken(_) if is_shader => {
                    drop(self.resolve_item(n))
                }
                ItemKind::Function(function) if is_shader && self.has_other_stage(function) => {
                    self.keep_entry_point(n, function);
                }
                _ if item.name.is_none() || self.host_constants.contains_key(&n) => {
                    drop(self.resolve_item(n))
                }
                _ => {}
            }
        }
    }

    fn has_other_stage(&self, function: &'a Function) -> bool {
        OTHER_STAGES.iter().any(|stage| self.attribute(&function.attributes, stage).is_some())
    }

    fn keep_entry_point(&mut self, n: usize, function: &'a Function) {
        let ResolvedItem::Function(signature) = self.resolve_item(n) else { return };
        for (parameter, FunctionParameter { declared, .. }) in
            function.parameters.iter().zip(&signature.parameters)
        {
            if self.holds_handles(&declared.ty) {
                let message = "only `@vertex`, `@fragment` and `@compute` functions take arguments";
                self.error(parameter.span, message);
            }
        }
    }

    /// The item that `word` names, unless a local hides it.
    pub(super) fn item_named(&self, word: TextRange) -> Option<usize> {
        let item = self.items_by_name.get(self.text(word))?[0];
        self.local(word).is_none().then_some(item)
    }

    /// What an item stands for. The first call for it analyzes its declaration, and marks it as used.
    pub(super) fn resolve_item(&mut self, item: usize) -> ResolvedItem {
        let problem = match &self.resolved[item] {
            Some(ResolvedItem::InProgress) => "is declared in terms of itself".into(),
            Some(resolved) => return resolved.clone(),
            None if self.resolve_depth >= MAX_RESOLVE_DEPTH => {
                format!("is nested too deeply: the limit is {MAX_RESOLVE_DEPTH} levels")
            }
            None => {
                self.resolved[item] = Some(ResolvedItem::InProgress);
                let resolved = self.at_module_scope(|analyzer| analyzer.declare_item(item));
                return self.resolved[item].insert(resolved).clone();
            }
        };
        let name = self.items[item].name.unwrap_or_default();
        ResolvedItem::Value(self.error(name, format!("`{}` {problem}", self.text(name))))
    }

    /// Sets the current function aside, since an item must not see the locals of whatever first uses it.
    fn at_module_scope(&mut self, declare: impl FnOnce(&mut Self) -> ResolvedItem) -> ResolvedItem {
        let locals = std::mem::take(&mut self.locals);
        let list_paths = std::mem::take(&mut self.loops.list_paths);
        let target = self.values.target.take();
        let graph = self.current_graph;
        self.current_graph = self.module_graph();
        self.resolve_depth += 1;
        let resolved = declare(self);
        self.resolve_depth -= 1;
        self.current_graph = graph;
        self.values.target = target;
        self.loops.list_paths = list_paths;
        self.locals = locals;
        resolved
    }

    fn declare_item(&mut self, n: usize) -> ResolvedItem {
        let item = &self.items[n];
        if let Some(name) = item.name {
            self.reject_reserved(name);
            self.rename_if_needed(name);
            if let Some(&other) = self.items_by_name[self.text(name)].get(1) {
                let again = self.items[other].name.unwrap_or(name);
                self.error(again, format!("`{}` is declared twice", self.text(name)));
            }
        }
        match &item.kind {
            ItemKind::Broken(error) => ResolvedItem::Value(self.error(error.span, &error.message)),
            ItemKind::Alias(name) => ResolvedItem::Alias(self.declared_type(name)),
            ItemKind::Struct(members) => self.declare_struct(members, item.span),
            ItemKind::Global(keyword, variable) if self.text(*keyword) == "var" => {
                if !self.goal.is_shader()
                    && let Some(group) = self.attribute(&variable.attributes, "group")
                {
                    let message = "a kernel has no bindings of its own; pass the data as an argument, \
                                   or build your own pipeline with `gpu.shader`";
                    self.error(group.span, message);
                }
                self.out.has_variables = true;
                ResolvedItem::Value(self.variable(variable))
            }
            ItemKind::Global(keyword, constant) if self.text(*keyword) == "override" => {
                if let Some(given) = self.host_constants.get(&n) {
                    return self.set_override(constant, item.span, given);
                }
                self.check_override(constant);
                self.pending_bodies.push(n);
                ResolvedItem::Value(FlowValue::native())
            }
            ItemKind::Function(function) => {
                self.pending_bodies.push(n);
                self.current_graph = n;
                ResolvedItem::Function(Rc::new(self.signature(function)))
            }
            _ => {
                self.pending_bodies.push(n);
                ResolvedItem::Value(FlowValue::native())
            }
        }
    }

    fn check_override(&mut self, constant: &'a Declaration) {
        if !self.goal.is_shader() && constant.value.is_none() {
            let message = "nothing has set this `override`; give it a value here or with \
                           `Source::constant`, or pass it as an argument";
            self.error(constant.name, message);
        }
        if self.attribute(&constant.attributes, "id").is_none() {
            self.check_public_name(constant.name);
        }
    }

    /// Checks a name by which a pipeline finds an override or an entry point. If it has to be prefixed,
    /// it is restored in naga's module afterwards; but a browser takes a shader only as text.
    pub(super) fn check_public_name(&mut self, name: TextRange) {
        let word = self.text(name);
        if self.target.is_browser() && self.goal.is_shader() && is_needed(word) {
            self.error(name, format!("`{word}` would hide a built-in that usm needs; rename it"));
        }
    }

    fn declare_struct(&mut self, declarations: &'a [Declaration], span: TextRange) -> ResolvedItem {
        let mut members = Vec::new();
        let mut node_count = 0;
        for declaration in declarations {
            let ty = self.type_of(declaration).ty;
            let node = FlowNode::default().plus(node_count);
            node_count += self.node_count(&ty);
            members.push(StructMember { name: declaration.name, value: FlowValue { ty, node } });
        }
        if node_count > MAX_STRUCT_HANDLES {
            let message = format!("this holds too many handles: the limit is {MAX_STRUCT_HANDLES}");
            return ResolvedItem::Value(self.error(span, message));
        }
        let holds_values = members.iter().any(|member| self.holds_values(&member.value.ty));
        ResolvedItem::Struct { members: members.into(), node_count, holds_values }
    }

    /// Analyzes a function's header, and adds the first nodes of its graph: its result and parameters.
    fn signature(&mut self, function: &'a Function) -> FunctionSignature {
        self.attributes(&function.attributes);
        let declared = function.result.as_ref().map(|result| {
            self.attributes(&result.attributes);
            self.declared_type(&result.ty).or_unknown()
        });
        let result_number = declared.as_ref().and_then(|declared| declared.number);
        let result = self.new_value(declared.map_or(ValueType::Native, |declared| declared.ty));
        let parameters = function.parameters.iter().map(|parameter| {
            let declared = self.type_of(parameter);
            let node = self.add_nodes(self.node_count(&declared.ty));
            FunctionParameter { declared, node }
        });
        FunctionSignature { parameters: parameters.collect(), result, result_number }
    }

    /// Analyzes the body of an item that has been resolved.
    pub(super) fn item_body(&mut self, n: usize) {
        self.current_graph = n;
        match (&self.items[n].kind, self.resolve_item(n)) {
            (ItemKind::Function(function), ResolvedItem::Function(signature)) => {
                self.scoped(|analyzer| analyzer.function_body(n, function, &signature));
            }
            (ItemKind::Global(_, constant), _) => self.constant(constant),
            (ItemKind::Assert(test), _) => self.condition(test),
            _ => {}
        }
    }

    fn function_body(&mut self, n: usize, function: &'a Function, signature: &FunctionSignature) {
        self.result = signature.result.clone();
        for (parameter, resolved) in function.parameters.iter().zip(&signature.parameters) {
            let is_number = resolved.declared.number.is_some();
            let local = LocalVariable {
                value: FlowValue { ty: resolved.declared.ty.clone(), node: resolved.node },
                is_number,
                is_int32: resolved.declared.number.is_some_and(is_int32),
                is_argument: is_number && self.is_argument(n, function, parameter),
                ..LocalVariable::default()
            };
            self.declare_local(parameter.name, local);
        }
        self.block(&function.body);
    }

    pub(super) fn attribute(
        &self,
        attributes: &'a [Attribute],
        word: &str,
    ) -> Option<&'a Attribute> {
        attributes.iter().find(|attribute| self.text(attribute.word) == word)
    }

    /// Analyzes the expressions in these attributes, which may use constants of the source.
    pub(super) fn attributes(&mut self, attributes: &'a [Attribute]) {
        for attribute in attributes {
            if EXPRESSION_ATTRIBUTES.contains(&self.text(attribute.word)) {
                self.native_values(&attribute.arguments);
            }
        }
    }
}
