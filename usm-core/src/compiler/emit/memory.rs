//! The uniform buffer, the storage bindings, and the functions that reach one word of a source.
//!
//! The rest of the emitter asks for a uniform or an access, and gets an expression or a function's name.
//! Only what has been asked for is declared. The functions hide where a source lies:
//!
//! ```text
//! fn usm_load0(at: u32) -> u32      inline          return usm_word(4u + at);
//!                                   one window      return usm_data0_0[at];
//!                                   several         switch at >> 28u { .. return usm_data0_1[word]; .. }
//! ```

use std::collections::BTreeSet;
use std::fmt::Write;

use rustc_hash::FxHashMap;

use crate::compiler::browser::LOAD_SHAPE;
use crate::compiler::lowered::{StorageBinding, Uniform};
use crate::path::{MemorySource, WgslExpr};

/// A way to use one word of a source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::compiler) enum WordAccess {
    Load,
    /// A load that is also given its word's position in a quad, so that a driver can merge it with the
    /// loads of its neighbours.
    LoadFromQuad,
    /// A load of a length or a link, where those [must be told apart](ShaderMemory::marks_shape).
    LoadShape,
    Store,
    /// An atomic built-in, by name.
    Atomic(&'static str),
    /// The same on the word as an `f32`, though it is given and returned as bits.
    FloatAtomic(&'static str),
}

impl WordAccess {
    fn has_fallback(self) -> bool {
        matches!(self, Self::LoadFromQuad | Self::LoadShape)
    }
}

/// How a kernel uses one source.
#[derive(Clone, Copy, Default)]
pub(super) struct SourceUsage {
    pub is_written: bool,
    /// Whether it changes words with atomic built-ins: those of integers, those by which a device may add
    /// floats, and those of floats that no device has.
    pub updates_integers: bool,
    pub adds_floats: bool,
    pub compares_floats: bool,
    /// Whether it stores numbers narrower than a word, which takes atomics too.
    pub stores_narrow: bool,
    /// Whether every access is atomic. If not, a second binding of each window serves those that are.
    pub is_all_atomic: bool,
    /// Whether a second binding serves loads of quads.
    pub has_quads: bool,
    /// Whether a binding of atomic floats serves every access to those.
    pub has_floats: bool,
    /// Whether a binding of a read-only copy serves loads of lengths and links.
    pub has_shape_copy: bool,
}

/// One of the ways in which a window is bound: as an array of `element`, which has this many `bytes`.
struct BindingType {
    name: &'static str,
    element: &'static str,
    bytes: u64,
}

impl SourceUsage {
    /// Whether it changes whole words through the binding of atomic `u32`s.
    pub fn updates_words(self) -> bool {
        self.updates_integers || self.compares_floats || self.adds_floats && !self.has_floats
    }

    /// Whether it needs that binding.
    pub fn needs_atomics(self) -> bool {
        self.updates_words() || self.stores_narrow
    }

    pub fn bindings_per_window(self) -> u32 {
        self.binding_types().count() as u32
    }

    fn binding_types(self) -> impl Iterator<Item = BindingType> {
        let plain = BindingType { name: "data", element: "u32", bytes: 4 };
        let atomic = BindingType { name: "atomic", element: "atomic<u32>", bytes: 4 };
        let quads = BindingType { name: "quads", element: "vec4<u32>", bytes: 16 };
        let floats = BindingType { name: "floats", element: "atomic<f32>", bytes: 4 };
        let types = [
            (!self.is_all_atomic).then_some(plain),
            self.needs_atomics().then_some(atomic),
            self.has_quads.then_some(quads),
            self.has_floats.then_some(floats),
        ];
        types.into_iter().flatten()
    }
}

/// The function for one kind of access to one source.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Accessor {
    source: usize,
    access: WordAccess,
}

/// The text that differs between accessors, other than their bodies.
struct AccessorSignature {
    /// The parameters after `at`, each after a comma.
    parameters: &'static str,
    /// The same, as the arguments of a call.
    values: &'static str,
    result: Option<&'static str>,
}

const EXCHANGE_RESULT: &str = "usm_Exchange_u32";

impl Accessor {
    fn name(self) -> String {
        let source = self.source;
        match self.access {
            WordAccess::Load => format!("usm_load{source}"),
            WordAccess::LoadFromQuad => format!("usm_load_from_quad{source}"),
            WordAccess::LoadShape => format!("{LOAD_SHAPE}{source}"),
            WordAccess::Store => format!("usm_store{source}"),
            WordAccess::Atomic(builtin) => format!("usm_{builtin}{source}"),
            WordAccess::FloatAtomic(builtin) => format!("usm_float_{builtin}{source}"),
        }
    }

    /// The built-in that makes the access through an atomic binding.
    fn builtin(self) -> &'static str {
        match self.access {
            WordAccess::Load | WordAccess::LoadFromQuad | WordAccess::LoadShape => "atomicLoad",
            WordAccess::Store => "atomicStore",
            WordAccess::Atomic(builtin) | WordAccess::FloatAtomic(builtin) => builtin,
        }
    }

    fn signature(self) -> AccessorSignature {
        let update = AccessorSignature {
            parameters: ", value: u32",
            values: ", value",
            result: Some("u32"),
        };
        match self.builtin() {
            "atomicLoad" => AccessorSignature { parameters: "", values: "", ..update },
            "atomicStore" => AccessorSignature { result: None, ..update },
            "atomicCompareExchangeWeak" => AccessorSignature {
                parameters: ", old: u32, value: u32",
                values: ", old, value",
                result: Some(EXCHANGE_RESULT),
            },
            _ => update,
        }
    }

    /// The statement that makes the access at word `at` of one window.
    fn statement(self, usage: SourceUsage, window: u32, at: &str) -> String {
        let source = self.source;
        let plain = format!("usm_data{source}_{window}[{at}]");
        match self.access {
            WordAccess::Load if !usage.is_all_atomic => return format!("return {plain};"),
            WordAccess::Store if !usage.is_all_atomic => return format!("{plain} = value;"),
            _ => {}
        }
        let AccessorSignature { values, result, .. } = self.signature();
        let call = if let WordAccess::FloatAtomic(builtin) = self.access {
            let value = if values.is_empty() { "" } else { ", bitcast<f32>(value)" };
            let call = format!("{builtin}(&usm_floats{source}_{window}[{at}]{value})");
            if result.is_some() { format!("bitcast<u32>({call})") } else { call }
        } else {
            format!("{}(&usm_atomic{source}_{window}[{at}]{values})", self.builtin())
        };
        match result {
            None => format!("{call};"),
            Some(EXCHANGE_RESULT) => {
                format!(
                    "let tried = {call}; return {EXCHANGE_RESULT}(tried.old_value, tried.exchanged);"
                )
            }
            Some(_) => format!("return {call};"),
        }
    }

    /// The statements that choose among several windows, and make the access there.
    fn switch_on_window(self, usage: SourceUsage, windows: u32, shift: u32) -> String {
        let mask = (1u32 << shift) - 1;
        let mut code = format!("let word = at & {mask}u;\n    switch at >> {shift}u {{");
        for window in 0..windows {
            let case = if window > 0 { format!("case {window}u") } else { "default".into() };
            let _ =
                write!(code, "\n        {case} {{ {} }}", self.statement(usage, window, "word"));
        }
        code + "\n    }"
    }
}

/// The other sources whose bindings may serve a source.
struct SourceAliases {
    /// The expression for the [`Uniform::Alias`] that chooses among them.
    chosen: String,
    others: Vec<usize>,
}

/// The uniforms and accessors that the generated code has asked for.
#[derive(Default)]
pub(in crate::compiler) struct ShaderMemory {
    pub uniforms: Vec<Uniform>,
    /// Whether lengths and links have an accessor of their own, as they need for a browser's barriers.
    pub marks_shape: bool,
    /// The position of each in `uniforms`.
    positions: FxHashMap<Uniform, usize>,
    /// By argument, the position of a root's row that lies whole in the uniforms, so that it can be indexed.
    root_rows: FxHashMap<usize, usize>,
    accessors: BTreeSet<Accessor>,
    /// By source.
    aliases: FxHashMap<usize, SourceAliases>,
}

impl ShaderMemory {
    /// Starts with the words of the inline sources, which must be adjacent.
    pub fn new(sources: &[MemorySource]) -> Self {
        let mut memory = Self::default();
        for source in sources {
            if let MemorySource::Inline { argument, words } = *source {
                for word in 0..words.max(1) as usize {
                    memory.uniform(Uniform::Argument { argument, word });
                }
            }
        }
        memory
    }

    /// The expression for a word of the uniform buffer.
    pub fn uniform(&mut self, uniform: Uniform) -> String {
        let position = *self.positions.entry(uniform).or_insert_with(|| {
            self.uniforms.push(uniform);
            self.uniforms.len() - 1
        });
        format!("usm_words[{}][{}]", position / 4, position % 4)
    }

    /// The expression for the word at `address` of an argument's root, whose row has this many `words`.
    pub fn root_word(&mut self, argument: usize, words: usize, address: &WgslExpr) -> String {
        let first = *self.root_rows.entry(argument).or_insert_with(|| {
            self.uniforms.extend((0..words).map(|word| Uniform::RootWord { argument, word }));
            self.uniforms.len() - words
        });
        format!("usm_word({first}u + {address})")
    }

    /// The name of the function for an access.
    pub fn function(&mut self, source: usize, access: WordAccess) -> String {
        // A source that gets no binding for these falls back on plain loads.
        if access.has_fallback() {
            self.accessors.insert(Accessor { source, access: WordAccess::Load });
        }
        let accessor = Accessor { source, access };
        self.accessors.insert(accessor);
        accessor.name()
    }

    pub(super) fn loads_from_quads(&self, source: usize) -> bool {
        self.accessors.contains(&Accessor { source, access: WordAccess::LoadFromQuad })
    }

    /// Lets the host send the accesses of `source` to any of `others`.
    pub(super) fn alias(&mut self, source: usize, others: &[usize]) {
        if others.is_empty() {
            return;
        }
        let own = self.accessors.iter().filter(|accessor| accessor.source == source);
        let accesses: Vec<_> = own.map(|accessor| accessor.access).collect();
        for access in accesses.into_iter().filter(|access| !access.has_fallback()) {
            self.accessors.extend(others.iter().map(|&source| Accessor { source, access }));
        }
        let chosen = self.uniform(Uniform::Alias { source });
        self.aliases.insert(source, SourceAliases { chosen, others: others.to_vec() });
    }

    /// Adds to `text` the declarations of all that has been asked for.
    pub(super) fn declare(
        &self,
        sources: &[MemorySource],
        usages: &[SourceUsage],
        group: u32,
        text: &mut String,
    ) -> Vec<StorageBinding> {
        let vectors = self.uniforms.len().div_ceil(4).max(1);
        let binding = StorageBinding::UNIFORM;
        let _ = writeln!(
            text,
            "@group({group}) @binding({binding}) var<uniform> usm_words: array<vec4<u32>, {vectors}>;
fn usm_word(n: u32) -> u32 {{ return usm_words[n / 4u][n % 4u]; }}"
        );
        let bindings = declare_bindings(sources, usages, group, text);
        for &accessor in &self.accessors {
            let usage = usages[accessor.source];
            *text += &match accessor.access {
                WordAccess::LoadFromQuad => define_quad_load(accessor, usage),
                WordAccess::LoadShape => define_shape_load(accessor, usage),
                _ => self.define(accessor, sources[accessor.source], usage),
            };
        }
        bindings
    }

    fn define(&self, accessor: Accessor, kind: MemorySource, usage: SourceUsage) -> String {
        let AccessorSignature { parameters, values, result } = accessor.signature();
        let body = match kind {
            MemorySource::Inline { argument, .. } if values.is_empty() => {
                let first = self.positions[&Uniform::Argument { argument, word: 0 }];
                format!("return usm_word({first}u + at);")
            }
            // A call that would store to an inline value is refused, so this only has to compile.
            MemorySource::Inline { .. } => {
                result.map_or_else(String::new, |ty| format!("return {ty}();"))
            }
            MemorySource::Buffers { windows: ..=1, .. } => accessor.statement(usage, 0, "at"),
            MemorySource::Buffers { windows, shift } => {
                accessor.switch_on_window(usage, windows, shift)
            }
        };
        let name = accessor.name();
        let result = result.map_or_else(String::new, |ty| format!(" -> {ty}"));
        let redirects = self.redirects(accessor);
        format!("fn {name}(at: u32{parameters}){result} {{\n{redirects}    {body}\n}}\n")
    }

    /// The statements that pass an access on to another source, if the host has chosen one.
    fn redirects(&self, accessor: Accessor) -> String {
        let mut code = String::new();
        let Some(SourceAliases { chosen, others }) = self.aliases.get(&accessor.source) else {
            return code;
        };
        let AccessorSignature { values, result, .. } = accessor.signature();
        for &source in others {
            let call = format!("{}(at{values});", Accessor { source, ..accessor }.name());
            let call = if result.is_some() { format!("return {call}") } else { call + " return;" };
            let _ = writeln!(code, "    if {chosen} == {}u {{ {call} }}", source + 1);
        }
        code
    }
}

fn declare_bindings(
    sources: &[MemorySource],
    usages: &[SourceUsage],
    group: u32,
    text: &mut String,
) -> Vec<StorageBinding> {
    let mut bindings = Vec::new();
    for (source, (kind, usage)) in sources.iter().zip(usages).enumerate() {
        let MemorySource::Buffers { windows, .. } = *kind else { continue };
        let mut declare = |name: &str, element: &str, binding: StorageBinding| {
            let StorageBinding { window, writable, .. } = binding;
            let number = StorageBinding::FIRST + bindings.len() as u32;
            let access = if writable { "read_write" } else { "read" };
            let _ = writeln!(
                text,
                "@group({group}) @binding({number}) var<storage, {access}> usm_{name}{source}_{window}: array<{element}>;"
            );
            bindings.push(binding);
        };
        let first = StorageBinding {
            source,
            window: 0,
            writable: usage.is_written,
            is_shape_copy: false,
            bytes: 4,
        };
        for BindingType { name, element, bytes } in usage.binding_types() {
            for window in 0..windows as usize {
                declare(name, element, StorageBinding { window, bytes, ..first });
            }
        }
        if usage.has_shape_copy {
            declare(
                "shape",
                "u32",
                StorageBinding { writable: false, is_shape_copy: true, ..first },
            );
        }
    }
    bindings
}

fn define_quad_load(accessor: Accessor, usage: SourceUsage) -> String {
    let source = accessor.source;
    let body = if usage.has_quads {
        format!("let quad = usm_quads{source}_0[(at - word) / 4u]; return quad[word];")
    } else {
        format!("return {}(at);", Accessor { source, access: WordAccess::Load }.name())
    };
    format!("fn {}(at: u32, word: u32) -> u32 {{ {body} }}\n", accessor.name())
}

fn define_shape_load(accessor: Accessor, usage: SourceUsage) -> String {
    let source = accessor.source;
    let word = if usage.has_shape_copy {
        format!("usm_shape{source}_0[at]")
    } else {
        format!("{}(at)", Accessor { source, access: WordAccess::Load }.name())
    };
    format!("fn {}(at: u32) -> u32 {{ return {word}; }}\n", accessor.name())
}
