//! The uniform buffer, the bindings, and the functions that reach one word of a source.

use std::collections::BTreeSet;
use std::fmt::Write;

use rustc_hash::FxHashMap;

use crate::lower::arrangement::{Binding, Slot, Source};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::lower) enum Access {
    Load,
    /// A load that knows its word's place in a quad, so that a driver can merge it with its neighbours.
    Lane,
    Store,
    /// An atomic built-in, by name.
    Atomic(&'static str),
}

/// How a kernel uses one source.
#[derive(Clone, Copy, Default)]
pub(in crate::lower) struct Usage {
    pub written: bool,
    /// Whether it applies atomics to words that are marked for them.
    pub atomics: bool,
    /// Whether it stores numbers narrower than a word, which takes atomics too.
    pub narrow: bool,
    /// Whether every access is atomic. If not, a second binding of each window serves those that are.
    pub all_atomic: bool,
    /// Whether a second binding serves loads of quads.
    pub quads: bool,
}

impl Usage {
    pub fn has_atomics(self) -> bool {
        self.atomics || self.narrow
    }

    /// For each window.
    pub fn bindings(self) -> u32 {
        u32::from(!self.all_atomic) + u32::from(self.has_atomics()) + u32::from(self.quads)
    }
}

#[derive(Default)]
pub(in crate::lower) struct Memory {
    pub slots: Vec<Slot>,
    numbers: FxHashMap<Slot, usize>,
    /// The first slot of each root's row that lies whole in the uniforms, by argument.
    rows: FxHashMap<usize, usize>,
    functions: BTreeSet<(usize, Access)>,
    /// For a source: the uniform that says which other's bindings serve it, and those that may.
    aliases: FxHashMap<usize, (String, Vec<usize>)>,
}

fn name(source: usize, access: Access) -> String {
    match access {
        Access::Load => format!("usm_load{source}"),
        Access::Lane => format!("usm_lane{source}"),
        Access::Store => format!("usm_store{source}"),
        Access::Atomic(builtin) => format!("usm_{builtin}{source}"),
    }
}

impl Memory {
    pub fn new(sources: &[Source]) -> Self {
        let mut memory = Self::default();
        for source in sources {
            if let Source::Inline { argument, words } = *source {
                (0..words.max(1) as usize)
                    .for_each(|word| drop(memory.slot(Slot::Argument(argument, word))));
            }
        }
        memory
    }

    /// The expression for a word of the uniform buffer.
    pub fn slot(&mut self, slot: Slot) -> String {
        let n = *self.numbers.entry(slot).or_insert_with(|| {
            self.slots.push(slot);
            self.slots.len() - 1
        });
        format!("usm_words[{}][{}]", n / 4, n % 4)
    }

    /// The expression for word `at` of an argument's root, whose row has this many `words`.
    pub fn root_word(&mut self, argument: usize, words: usize, at: &str) -> String {
        let first = *self.rows.entry(argument).or_insert_with(|| {
            self.slots.extend((0..words).map(|word| Slot::Known(argument, word)));
            self.slots.len() - words
        });
        format!("usm_word({first}u + {at})")
    }

    pub fn has_lanes(&self, source: usize) -> bool {
        self.functions.contains(&(source, Access::Lane))
    }

    /// The name of the function for an access.
    pub fn function(&mut self, source: usize, access: Access) -> String {
        if access == Access::Lane {
            self.functions.insert((source, Access::Load));
        }
        self.functions.insert((source, access));
        name(source, access)
    }

    /// Lets the host send the accesses of `source` to any of `others`.
    pub fn alias(&mut self, source: usize, others: &[usize]) {
        if others.is_empty() {
            return;
        }
        let own = self.functions.iter().filter(|own| own.0 == source && own.1 != Access::Lane);
        for (_, access) in own.copied().collect::<Vec<_>>() {
            self.functions.extend(others.iter().map(|&other| (other, access)));
        }
        let chosen = self.slot(Slot::Alias(source));
        self.aliases.insert(source, (chosen, others.to_vec()));
    }

    /// Declares all that has been asked for.
    pub fn declare(
        &self,
        sources: &[Source],
        usages: &[Usage],
        group: u32,
        text: &mut String,
    ) -> Vec<Binding> {
        let (vectors, uniform) = (self.slots.len().div_ceil(4).max(1), Binding::UNIFORM);
        let _ = writeln!(
            text,
            "@group({group}) @binding({uniform}) var<uniform> usm_words: array<vec4<u32>, {vectors}>;
fn usm_word(n: u32) -> u32 {{ return usm_words[n / 4u][n % 4u]; }}"
        );
        let mut bindings = Vec::new();
        for (source, (kind, usage)) in sources.iter().zip(usages).enumerate() {
            let Source::Buffers { windows, .. } = *kind else { continue };
            let views = [
                ("data", "u32", !usage.all_atomic),
                ("atomic", "atomic<u32>", usage.has_atomics()),
                ("quads", "vec4<u32>", usage.quads),
            ];
            for (view, element, _) in views.into_iter().filter(|view| view.2) {
                for window in 0..windows as usize {
                    let binding = Binding::FIRST + bindings.len() as u32;
                    let access = if usage.written { "read_write" } else { "read" };
                    let _ = writeln!(
                        text,
                        "@group({group}) @binding({binding}) var<storage, {access}> usm_{view}{source}_{window}: array<{element}>;"
                    );
                    bindings.push(Binding {
                        source,
                        window,
                        writable: usage.written,
                        bytes: if view == "quads" { 16 } else { 4 },
                    });
                }
            }
        }
        for &(source, access) in &self.functions {
            if access != Access::Lane {
                self.define(source, sources[source], access, usages[source].all_atomic, text);
                continue;
            }
            let body = match usages[source].quads {
                true => {
                    format!("let quad = usm_quads{source}_0[(at - lane) / 4u]; return quad[lane];")
                }
                false => format!("return usm_load{source}(at);"),
            };
            let _ = writeln!(text, "fn usm_lane{source}(at: u32, lane: u32) -> u32 {{ {body} }}");
        }
        bindings
    }

    fn define(
        &self,
        source: usize,
        kind: Source,
        access: Access,
        all_atomic: bool,
        text: &mut String,
    ) {
        let builtin = match access {
            Access::Atomic(builtin) => Some(builtin),
            Access::Load | Access::Lane => all_atomic.then_some("atomicLoad"),
            Access::Store => all_atomic.then_some("atomicStore"),
        };
        let (parameters, values, result) = match builtin.unwrap_or(if access == Access::Load {
            "atomicLoad"
        } else {
            "atomicStore"
        }) {
            "atomicLoad" => ("", "", " -> u32"),
            "atomicStore" => (", value: u32", ", value", ""),
            "atomicCompareExchangeWeak" => {
                (", old: u32, value: u32", ", old, value", " -> usm_Exchange_u32")
            }
            _ => (", value: u32", ", value", " -> u32"),
        };
        let statement = |window: u32, at: &str| match builtin {
            None if access == Access::Load => format!("return usm_data{source}_{window}[{at}];"),
            None => format!("usm_data{source}_{window}[{at}] = value;"),
            Some(builtin) => {
                let call = format!("{builtin}(&usm_atomic{source}_{window}[{at}]{values})");
                match result {
                    "" => format!("{call};"),
                    " -> u32" => format!("return {call};"),
                    _ => format!(
                        "let tried = {call}; return usm_Exchange_u32(tried.old_value, tried.exchanged);"
                    ),
                }
            }
        };
        let body = match kind {
            // A call that would store to an inline value is refused, so only loads matter.
            Source::Inline { argument, .. } if values.is_empty() => {
                format!("return usm_word({}u + at);", self.numbers[&Slot::Argument(argument, 0)])
            }
            Source::Inline { .. } => {
                result.strip_prefix(" -> ").map_or_else(String::new, |ty| format!("return {ty}();"))
            }
            Source::Buffers { windows: ..=1, .. } => statement(0, "at"),
            Source::Buffers { windows, shift } => {
                let case =
                    |window| if window > 0 { format!("case {window}u") } else { "default".into() };
                let cases = (0..windows).map(|window| {
                    format!("\n        {} {{ {} }}", case(window), statement(window, "word"))
                });
                format!(
                    "let word = at & {}u;\n    switch at >> {shift}u {{{}\n    }}",
                    (1u32 << shift) - 1,
                    cases.collect::<String>()
                )
            }
        };
        let mut redirects = String::new();
        if let Some((chosen, others)) = self.aliases.get(&source) {
            for &other in others {
                let call = format!("{}(at{values});", name(other, access));
                let call =
                    if result.is_empty() { call + " return;" } else { format!("return {call}") };
                let _ = writeln!(redirects, "    if {chosen} == {}u {{ {call} }}", other + 1);
            }
        }
        let _ = writeln!(
            text,
            "fn {}(at: u32{parameters}){result} {{\n{redirects}    {body}\n}}",
            name(source, access)
        );
    }
}
