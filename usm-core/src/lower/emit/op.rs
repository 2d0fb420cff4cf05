//! One function for each operation, with a case for each layout of handle that can reach it.

use std::collections::BTreeMap;
use std::fmt::Write;

use rustc_hash::FxHashMap;

use super::Emitter;
use crate::lower::edits::resolve;
use crate::lower::fault::Cause;
use crate::lower::graph::{Action, Op, Step};
use crate::lower::solve::UNSET;
use crate::lower::spot::Count;
use crate::lower::stepper::Stepper;
use crate::lower::types::{Part, Shape};

const RECORD: &[&str] = &["which", "at", "ok"];
const PLACE: &[&str] = &["which", "at", "ok", "first"];
const LIST: &[&str] = &["which", "at", "ok", "first", "step", "len"];

fn holder(part: Part) -> String {
    if matches!(part, Part::Number(_)) { "usm_Place".into() } else { part.wgsl() }
}

impl Emitter<'_> {
    fn fields(&self, part: Part) -> &'static [&'static str] {
        match part {
            Part::Number(_) => PLACE,
            Part::Handle(handle)
                if matches!(self.walked.types.shape(handle), Shape::Record(..)) =>
            {
                RECORD
            }
            Part::Handle(_) => LIST,
        }
    }

    /// Declares the structs of handles and the operations. Gives the name of each operation's function.
    pub(super) fn operations(&mut self, text: &mut String) -> Vec<String> {
        for (handle, (spelling, _)) in self.walked.types.handles.iter().enumerate() {
            let fields = self.fields(Part::Handle(handle)).iter();
            let fields: Vec<_> = fields
                .map(|&name| format!("{name}: {}", if name == "ok" { "bool" } else { "u32" }))
                .collect();
            let _ = writeln!(
                text,
                "struct usm_T{handle} {{ {} }} // {}",
                fields.join(", "),
                spelling.escape_default()
            );
        }
        let (mut names, mut defined) = (Vec::new(), FxHashMap::default());
        for (n, op) in self.walked.ops.iter().enumerate() {
            let function = match &op.action {
                Action::Composite(function) => resolve(function, &names).collect(),
                _ => self.function(op, n),
            };
            let name = format!("usm_{}{}", verb(&op.action), defined.len());
            let name = defined.entry(function).or_insert_with_key(|function| {
                let _ = writeln!(text, "fn {name}{function}");
                name
            });
            names.push(name.clone());
        }
        names
    }

    /// The function of an operation, but for its name.
    fn function(&mut self, op: &Op, n: usize) -> String {
        let value = op.from.wgsl();
        let (parameters, result) = match op.action {
            Action::Step(Step::Element | Step::Component) => ("index: u32, ".into(), holder(op.to)),
            Action::Step(Step::Slice) => {
                ("index: u32, count: u32, by: u32, ".into(), holder(op.to))
            }
            Action::Step(_) => (String::new(), holder(op.to)),
            Action::HasTag(_) | Action::IsSome => (String::new(), "bool".into()),
            Action::Store(_) | Action::Atomic("atomicStore", _) => {
                (format!("value: {value}, "), String::new())
            }
            Action::Atomic("atomicCompareExchangeWeak", _) => {
                (format!("expected: {value}, value: {value}, "), format!("usm_Exchange_{value}"))
            }
            Action::Atomic(builtin, _) if builtin != "atomicLoad" => {
                (format!("value: {value}, "), value)
            }
            _ => (String::new(), op.to.wgsl()),
        };
        let is_argument = matches!(op.action, Action::Step(Step::Argument(_)));
        let (given, fields) = if is_argument {
            (String::new(), &[][..])
        } else {
            (format!("h: {}, ", holder(op.from)), self.fields(op.from))
        };
        let arrow = if result.is_empty() { "" } else { " -> " };
        let mut text = format!("({given}{parameters}site: u32){arrow}{result} {{\n   ");
        for name in LIST {
            let zero = if *name == "ok" { "false" } else { "0u" };
            let _ = write!(
                text,
                " var {name} = {};",
                if fields.contains(name) { format!("h.{name}") } else { zero.into() }
            );
        }
        text.push('\n');
        if !is_argument && self.solution.inputs[n].contains(&UNSET) {
            let _ = writeln!(text, "    usm_check(ok, {}, 0u, 0u);", Cause::Unset.code());
        }
        text += &self.cases(op, n);
        if !result.is_empty() {
            let fields =
                if matches!(op.action, Action::Step(_)) { self.fields(op.to) } else { &[] };
            let _ = writeln!(text, "    return {result}({});", fields.join(", "));
        }
        text + "}"
    }

    /// The number by which a handle says, at run time, that it has this spot's layout.
    fn which(&mut self, spot: usize) -> usize {
        let next = self.layouts.len();
        *self.layouts.entry(self.solution.spots[spot].layout).or_insert(next)
    }

    fn cases(&mut self, op: &Op, n: usize) -> String {
        let mut by_layout = BTreeMap::new();
        for &spot in &self.solution.inputs[n] {
            if spot != UNSET || matches!(op.action, Action::Step(Step::Argument(_))) {
                let which = if spot == UNSET { 0 } else { self.which(spot) };
                by_layout.entry(which).or_insert_with(|| self.case(&op.action, spot));
            }
        }
        let mut by_code: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for (which, code) in by_layout {
            by_code.entry(code).or_default().push(format!("{which}u"));
        }
        let Some((last, _)) = by_code.pop_last() else { return String::new() };
        if by_code.is_empty() {
            // A block, since naga refuses a statement that follows a `return`.
            return if last.contains("return") {
                format!("    if true {{\n{last}    }}\n")
            } else {
                last
            };
        }
        let cases = by_code
            .iter()
            .map(|(code, layouts)| format!("    case {} {{\n{code}    }}\n", layouts.join(", ")));
        format!(
            "    switch h.which {{\n{}    default {{\n{last}    }}\n    }}\n",
            cases.collect::<String>()
        )
    }

    fn case(&mut self, action: &Action, spot: usize) -> String {
        if let Action::Step(step) = action {
            let (to, code) = &self.solution.steps[&(*step, spot)];
            return format!("{code}    which = {}u;\n", self.which(*to));
        }
        let spot = &self.solution.spots[spot];
        let mut stepper = Stepper::new(spot.clone(), &mut self.memory, self.arrangement);
        match *action {
            Action::Tag => format!("    return select(0u, {}, ok);\n", stepper.tag()),
            Action::HasTag(0) => format!("    return !ok | {};\n", stepper.has_tag(0)),
            Action::HasTag(n) => format!("    return ok & {};\n", stepper.has_tag(n)),
            Action::IsSome if spot.layout.count == Count::Found => "    return len > 0u;\n".into(),
            Action::IsSome => format!("    return ok & ({} != 0u);\n", stepper.tag()),
            Action::Load(number) => self.load(spot, number),
            Action::Excess(number) => self.excess(spot, number),
            Action::Store(number) => self.store(spot, number),
            Action::Atomic(builtin, number) => self.atomic(spot, builtin, number),
            _ => "    return len;\n".into(),
        }
    }
}

fn verb(action: &Action) -> &'static str {
    match action {
        Action::Step(Step::Argument(_)) => "argument",
        Action::Step(Step::Element | Step::Component) => "index",
        Action::Step(Step::Slice) => "slice",
        Action::Step(_) => "field",
        Action::Len => "len",
        Action::Tag | Action::HasTag(_) | Action::IsSome => "tag",
        Action::Load(_) | Action::Excess(_) => "get",
        Action::Store(_) => "set",
        Action::Atomic(..) => "update",
        Action::Composite(_) => "choose",
    }
}
