//! The declarations of the module, each looked at when it is first reached.

use std::rc::Rc;

use super::{Declared, Held, Local, Type, Walker, is_needed};
use crate::lower::Goal;
use crate::lower::graph::Node;
use crate::lower::syntax::{Attribute, Declaration, Function, ItemKind, Span};

/// How many types may be declared in terms of each other.
const CHAIN: u32 = 128;
/// How many handles one struct may hold, an array counting as one.
const WIDTH: usize = 1024;
/// The attributes whose arguments are expressions.
const COMPUTED: [&str; 11] = [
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

#[derive(Clone)]
pub(super) enum Known {
    /// It is being declared.
    Open,
    Value(Held),
    Alias(Declared),
    /// Each member's node counts from the struct's first; then the number of nodes.
    Struct(Rc<[(Span, Held)]>, usize),
    Function(Rc<Signature>),
}

pub(super) struct Signature {
    pub parameters: Vec<(Declared, Node)>,
    pub result: Held,
}

impl<'a> Walker<'a> {
    /// Notes the name of every item, and reaches those that count whatever the kernel uses.
    pub(super) fn survey(&mut self) {
        for (n, item) in self.items.iter().enumerate() {
            if let Some(name) = item.name {
                self.module.entry(self.text(name)).or_default().push(n);
                self.out.declared.insert(self.text(name).into());
            }
        }
        let is_shader = matches!(self.goal, Goal::Shader { .. });
        for (n, item) in self.items.iter().enumerate() {
            match &item.kind {
                ItemKind::Directive => self.out.directives.push(item.span),
                ItemKind::Global(..) | ItemKind::Broken(_) if is_shader => drop(self.reach(n)),
                ItemKind::Function(function) if is_shader && self.has_other_stage(function) => {
                    self.keep_entry_point(n, function);
                }
                _ if item.name.is_none() => drop(self.reach(n)),
                _ => {}
            }
        }
    }

    fn has_other_stage(&self, function: &'a Function) -> bool {
        OTHER_STAGES.iter().any(|stage| self.attribute(&function.attributes, stage).is_some())
    }

    fn keep_entry_point(&mut self, n: usize, function: &'a Function) {
        let Known::Function(signature) = self.reach(n) else { return };
        for (parameter, (declared, _)) in function.parameters.iter().zip(&signature.parameters) {
            if self.width(&declared.ty) > 0 {
                let message = "only `@vertex`, `@fragment` and `@compute` functions take arguments";
                self.mistake(parameter.span, message);
            }
        }
    }

    /// The item that `word` names, unless a local hides it.
    pub(super) fn item_named(&mut self, word: Span) -> Option<(usize, Known)> {
        let item = self.module.get(self.text(word))?[0];
        self.local(word).is_none().then(|| (item, self.reach(item)))
    }

    pub(super) fn reach(&mut self, item: usize) -> Known {
        let name = self.items[item].name.unwrap_or_default();
        let problem = match &self.known[item] {
            Some(Known::Open) => "is declared in terms of itself".into(),
            Some(known) => return known.clone(),
            None if self.depth >= CHAIN => {
                format!("is nested too deeply: the limit is {CHAIN} levels")
            }
            None => {
                self.known[item] = Some(Known::Open);
                // Its own names are those of the module, whatever function it is reached from.
                let locals = std::mem::take(&mut self.locals);
                let bounds = std::mem::take(&mut self.bounds);
                let current = std::mem::replace(&mut self.current, self.items.len());
                self.depth += 1;
                let known = self.declare_item(item);
                self.depth -= 1;
                self.locals = locals;
                self.bounds = bounds;
                self.current = current;
                return self.known[item].insert(known).clone();
            }
        };
        Known::Value(self.mistake(name, format!("`{}` {problem}", self.text(name))))
    }

    fn declare_item(&mut self, n: usize) -> Known {
        let item = &self.items[n];
        if let Some(name) = item.name {
            self.is_reserved(name);
            self.own_name(name);
            if let Some(&other) = self.module[self.text(name)].get(1) {
                let again = self.items[other].name.unwrap_or(name);
                self.mistake(again, format!("`{}` is declared twice", self.text(name)));
            }
        }
        match &item.kind {
            ItemKind::Broken(mistake) => Known::Value(self.mistake(mistake.span, &mistake.message)),
            ItemKind::Alias(name) => Known::Alias(self.declared_type(name, true)),
            ItemKind::Struct(members) => self.declare_struct(members, item.span),
            ItemKind::Global(keyword, variable) if self.text(*keyword) == "var" => {
                if let (Goal::Kernel(_), Some(group)) =
                    (self.goal, self.attribute(&variable.attributes, "group"))
                {
                    let message = "a kernel has no bindings of its own; pass the data as an argument, \
                                   or build your own pipeline with `gpu.shader`";
                    self.mistake(group.span, message);
                }
                Known::Value(self.variable(variable))
            }
            ItemKind::Global(keyword, constant) if self.text(*keyword) == "override" => {
                self.check_override(constant);
                self.waiting.push(n);
                Known::Value(Held::default())
            }
            ItemKind::Function(function) => {
                self.waiting.push(n);
                self.current = n;
                Known::Function(Rc::new(self.signature(function)))
            }
            _ => {
                self.waiting.push(n);
                Known::Value(Held::default())
            }
        }
    }

    fn check_override(&mut self, constant: &'a Declaration) {
        if matches!(self.goal, Goal::Kernel(_)) && constant.value.is_none() {
            let message = "nothing can set an `override` of a kernel; give it a value, or pass it \
                           as an argument";
            self.mistake(constant.name, message);
        }
        if self.attribute(&constant.attributes, "id").is_none() {
            self.check_public_name(constant.name);
        }
    }

    /// A browser takes a shader as text, in which a name that a pipeline uses cannot be changed back.
    pub(super) fn check_public_name(&mut self, name: Span) {
        let (word, is_shader) = (self.text(name), matches!(self.goal, Goal::Shader { .. }));
        if cfg!(target_arch = "wasm32") && is_shader && is_needed(word) {
            self.mistake(name, format!("`{word}` would hide a built-in that usm needs; rename it"));
        }
    }

    fn declare_struct(&mut self, members: &'a [Declaration], span: Span) -> Known {
        let (mut width, mut parts) = (0, Vec::new());
        for member in members {
            let ty = self.type_of(member).ty;
            let node = Node::default().plus(width);
            width += self.width(&ty);
            parts.push((member.name, Held { ty, node }));
        }
        if width > WIDTH {
            return Known::Value(
                self.mistake(span, format!("this holds too many handles: the limit is {WIDTH}")),
            );
        }
        Known::Struct(parts.into(), width)
    }

    fn signature(&mut self, function: &'a Function) -> Signature {
        self.attributes(&function.attributes);
        let result = function.result.as_ref().map_or(Type::Plain, |(attributes, ty)| {
            self.attributes(attributes);
            self.declared_type(ty, true).or_unknown().ty
        });
        let result = self.fresh(result);
        let parameters = function.parameters.iter().map(|parameter| {
            let declared = self.type_of(parameter);
            let node = self.nodes(self.width(&declared.ty));
            (declared, node)
        });
        Signature { parameters: parameters.collect(), result }
    }

    /// Walks the body of an item that has been declared.
    pub(super) fn define(&mut self, n: usize) {
        self.current = n;
        match (&self.items[n].kind, self.reach(n)) {
            (ItemKind::Function(function), Known::Function(signature)) => self.scoped(|walker| {
                walker.result = signature.result.clone();
                for (parameter, (declared, node)) in
                    function.parameters.iter().zip(&signature.parameters)
                {
                    let is_number = declared.number.is_some();
                    let is_argument = is_number && walker.is_argument(n, function, parameter);
                    let held = Held { ty: declared.ty.clone(), node: *node };
                    let local = Local { held, is_number, is_argument, ..Local::default() };
                    walker.declare(parameter.name, local);
                }
                walker.block(&function.body);
            }),
            (ItemKind::Global(_, constant), _) => self.constant(constant),
            (ItemKind::Assert(test), _) => self.condition(test),
            _ => {}
        }
    }

    pub(super) fn attribute(
        &self,
        attributes: &'a [Attribute],
        word: &str,
    ) -> Option<&'a Attribute> {
        attributes.iter().find(|attribute| self.text(attribute.word) == word)
    }

    pub(super) fn attributes(&mut self, attributes: &'a [Attribute]) {
        for attribute in attributes {
            if COMPUTED.contains(&self.text(attribute.word)) {
                attribute.arguments.iter().for_each(|argument| self.plain(argument));
            }
        }
    }
}
