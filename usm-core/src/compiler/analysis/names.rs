//! Keeps the user's names and the generated ones apart.
//!
//! Generated names start with `usm_`, which a source may not use. WGSL also lets a source hide a
//! built-in, as with `let min = ..`. If generated code needs that built-in, the user's name is prefixed.

/// The entry point of a kernel in the lowered source.
pub(crate) const MAIN: &str = "usm_main";

/// The prefix for a user's name that would hide a built-in which generated code needs.
pub(in crate::compiler) const RENAMED: &str = "usm_my_";

/// WGSL's atomic built-ins.
pub(super) const ATOMICS: [&str; 11] = [
    "atomicLoad",
    "atomicStore",
    "atomicExchange",
    "atomicAdd",
    "atomicSub",
    "atomicMin",
    "atomicMax",
    "atomicAnd",
    "atomicOr",
    "atomicXor",
    "atomicCompareExchangeWeak",
];

/// The other names of WGSL's that generated code uses, matrices aside.
const NEEDED: &[&str] = &[
    "abs",
    "array",
    "atomic",
    "bitcast",
    "bool",
    "extractBits",
    "f32",
    "f64",
    "i32",
    "i64",
    "insertBits",
    "max",
    "min",
    "select",
    "u32",
    "u64",
    "vec2",
    "vec3",
    "vec4",
    "read",
    "read_write",
    "storage",
    "uniform",
    "private",
    "function",
    "ptr",
    "workgroup",
    "workgroupBarrier",
];

/// Whether generated code needs the built-in of this name.
pub(super) fn is_needed(name: &str) -> bool {
    NEEDED.contains(&name)
        || ATOMICS.contains(&name)
        || matches!(name.as_bytes(), [b'm', b'a', b't', _, b'x', _])
}

/// Whether the name is in naga's list of WGSL's built-ins. naga accepts a few that it does not list.
pub(super) fn is_predeclared(name: &str) -> bool {
    naga::keywords::wgsl::BUILTIN_IDENTIFIER_SET.contains(name)
}
