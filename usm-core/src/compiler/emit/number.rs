//! The code that loads, stores or updates the number at a handle's target.
//!
//! Every binding holds `u32`s, so a number is put together from its words, and taken apart into them:
//!
//! ```text
//! f32       bitcast<f32>(word0)
//! i16       extractBits(bitcast<i32>(word0 >> (first * 8u)), 0u, 16u)
//! usize     word0, with a fault unless word1 is 0
//! ```
//!
//! A narrow number shares its word with others, which other threads may be storing to. So it is stored
//! in a compare-and-exchange loop, which also serves the atomics that a `u32` has no built-in for.

use super::emitter::Emitter;
use super::memory::WordAccess;
use crate::compiler::fault::FaultCause;
use crate::compiler::handle_target::HandleTarget;
use crate::path::MemorySource;
use crate::schema::{NumberType, Scalar};

/// What [`decode`] and [`encode`] call for 16-bit floats.
pub(crate) const HALF_FUNCTIONS: &str = include_str!("half.wgsl");

/// The value of a scalar from its words. A narrow one is in the low bits of the first.
fn decode(scalar: Scalar, words: &[String]) -> String {
    let low = &words[0];
    let ty = scalar.widened().name();
    match scalar {
        Scalar::Bool => format!("(({low} & 255u) != 0u)"),
        Scalar::U64 | Scalar::I64 | Scalar::F64 => {
            format!("bitcast<{ty}>(u64({low}) | (u64({}) << 32u))", words[1])
        }
        _ if scalar.is_half() => format!("usm_decode_{}({low})", scalar.name()),
        _ if scalar.bytes() < 4 => {
            format!("extractBits(bitcast<{ty}>({low}), 0u, {}u)", scalar.bytes() * 8)
        }
        _ => format!("bitcast<{ty}>({low})"),
    }
}

/// The words of a scalar. A `usize` or an `isize` has 32 bits in a kernel, and two words in a box.
pub(super) fn encode(scalar: Scalar, value: &str) -> Vec<String> {
    match scalar {
        Scalar::Bool => vec![format!("u32({value})")],
        Scalar::Usize => vec![value.into(), "0u".into()],
        Scalar::Isize => {
            vec![format!("bitcast<u32>({value})"), format!("bitcast<u32>({value} >> 31u)")]
        }
        _ if scalar.is_half() => vec![format!("usm_encode_{}({value})", scalar.name())],
        _ if scalar.bytes() == 8 => vec![
            format!("u32(bitcast<u64>({value}))"),
            format!("u32(bitcast<u64>({value}) >> 32u)"),
        ],
        _ => vec![format!("bitcast<u32>({value})")],
    }
}

/// A scalar, a vector or a matrix from its words.
pub(super) fn decode_number(number: NumberType, words: &[String]) -> String {
    let scalars = words.chunks(number.scalar.bytes().div_ceil(4) as usize);
    let scalars: Vec<_> = scalars.map(|words| decode(number.scalar, words)).collect();
    format!("{}({})", number.widened(), scalars.join(", "))
}

/// The words of a scalar, a vector or a matrix.
pub(super) fn encode_number(number: NumberType, value: &str) -> Vec<String> {
    let component = |n: u32| match (number.columns, number.rows) {
        (1, 1) => value.into(),
        (1, _) => format!("{value}[{n}]"),
        (_, rows) => format!("{value}[{}][{}]", n / rows, n % rows),
    };
    (0..number.rows * number.columns).flat_map(|n| encode(number.scalar, &component(n))).collect()
}

impl Emitter<'_> {
    /// The access by which the atomic `builtin` reaches this number. `None` if the kernel changes no such
    /// word through an atomic binding. Otherwise even plain loads and stores must use that binding.
    fn atomic_access(
        &self,
        target: &HandleTarget,
        number: NumberType,
        builtin: &'static str,
    ) -> Option<WordAccess> {
        let usage = self.usages[target.traits.source];
        if number.bytes() < 4 {
            usage.stores_narrow.then_some(WordAccess::Atomic(builtin))
        } else if !target.place.is_atomic {
            None
        } else if usage.has_floats && number.scalar == Scalar::F32 {
            Some(WordAccess::FloatAtomic(builtin))
        } else {
            usage.updates_words().then_some(WordAccess::Atomic(builtin))
        }
    }

    /// A load of one word of the number.
    fn load_word(&mut self, target: &HandleTarget, number: NumberType, word: u32) -> String {
        let Some(access) = self.atomic_access(target, number, "atomicLoad") else {
            return self.at(target).load(word);
        };
        let load = self.memory.function(target.traits.source, access);
        format!("{load}({})", self.at(target).address(word))
    }

    pub(super) fn load(&mut self, target: &HandleTarget, number: NumberType) -> String {
        let scalar = number.scalar;
        let mut words: Vec<_> =
            (0..number.bytes().div_ceil(4) as usize).map(|n| format!("word{n}")).collect();
        let mut code = String::new();
        for (n, word) in (0..).zip(&words) {
            code += &format!(
                "    let {word} = select(0u, {}, ok);\n",
                self.load_word(target, number, n)
            );
        }
        if number.bytes() < 4 {
            words[0] = "(word0 >> (first * 8u))".into();
        } else if matches!(scalar, Scalar::Usize | Scalar::Isize) {
            let high = &encode(scalar, &decode(scalar, &words))[1];
            words[0] = format!(
                "select(0u, word0, usm_check(word1 == {high}, {}, 0u, 0u))",
                FaultCause::Overflow.code()
            );
        }
        format!("{code}    return {};\n", decode_number(number, &words))
    }

    /// See [`Action::Excess`](crate::compiler::graph::Action::Excess).
    pub(super) fn excess(&mut self, target: &HandleTarget, number: NumberType) -> String {
        let [low, high] = [0, 1].map(|n| self.load_word(target, number, n));
        let high_if_it_fits = &encode(number.scalar, &decode(number.scalar, &[low]))[1];
        let is_below = format!("bitcast<i32>({high}) < 0");
        let sign = if number.scalar.is_signed() { &is_below } else { "false" };
        format!(
            "    return select(0, select(1, -1, {sign}), ok & ({high} != {high_if_it_fits}));\n"
        )
    }

    pub(super) fn store(&mut self, target: &HandleTarget, number: NumberType) -> String {
        let words = encode_number(number, "value");
        if number.bytes() < 4 {
            return self.update(
                target,
                &format!("insertBits(old, {}, first * 8u, {}u)", words[0], number.bytes() * 8),
            );
        }
        let access = self.atomic_access(target, number, "atomicStore").unwrap_or(WordAccess::Store);
        let store = self.memory.function(target.traits.source, access);
        let mut stores = String::new();
        for (n, word) in (0..).zip(&words) {
            stores += &format!(" {store}({}, {word});", self.at(target).address(n));
        }
        format!("    if usm_stores(ok) {{{stores} }}\n")
    }

    /// Code that atomically replaces the word by `updated`, an expression in `old`. It leaves the word's
    /// earlier value in `old`.
    fn update(&mut self, target: &HandleTarget, updated: &str) -> String {
        let [load, exchange] = ["atomicLoad", "atomicCompareExchangeWeak"]
            .map(|name| self.memory.function(target.traits.source, WordAccess::Atomic(name)));
        self.has_loops = true;
        // An exchange on an inline value never succeeds, and such a call is refused anyway.
        let source = self.key.sources[target.traits.source];
        let is_inline = matches!(source, MemorySource::Inline { .. });
        let ok = if is_inline { "false" } else { "usm_stores(ok)" };
        format!(
            "    var old = 0u;
    if {ok} {{
        old = {load}(at);
        loop {{
            let updated = {updated};
            if updated == old {{ break; }}
            let tried = {exchange}(at, old, updated);
            if tried.exchanged {{ break; }}
            old = tried.old_value;
        }}
    }}\n"
        )
    }

    /// Uses the built-in on the word's bits where that gives the same result, and a loop otherwise.
    pub(super) fn atomic(
        &mut self,
        target: &HandleTarget,
        builtin: &'static str,
        number: NumberType,
    ) -> String {
        let ty = number.scalar.name();
        let old = format!("bitcast<{ty}>(old)");
        let access =
            self.atomic_access(target, number, builtin).unwrap_or(WordAccess::Atomic(builtin));
        let is_nan = |bits: &str| format!("(({bits} & 0x7fffffffu) > 0x7f800000u)");
        // As in the reductions of views, a NaN loses to any number.
        let extreme = |operator: char| {
            let [is_old_nan, is_new_nan] = ["old", "bitcast<u32>(value)"].map(is_nan);
            let wins = format!("!{is_new_nan} & ({is_old_nan} | (value {operator} {old}))");
            format!("select(old, bitcast<u32>(value), {wins})")
        };
        let adds_bits = number.scalar == Scalar::F32 && access == WordAccess::Atomic(builtin);
        let updated = match (builtin, number.scalar) {
            ("atomicLoad", _) => return self.load(target, number),
            ("atomicStore", _) => return self.store(target, number),
            ("atomicAdd", _) if adds_bits => format!("{old} + value"),
            ("atomicSub", _) if adds_bits => format!("{old} - value"),
            ("atomicMin", Scalar::F32) => extreme('<'),
            ("atomicMax", Scalar::F32) => extreme('>'),
            ("atomicMin", Scalar::I32) => format!("min({old}, value)"),
            ("atomicMax", Scalar::I32) => format!("max({old}, value)"),
            _ => {
                let function = self.memory.function(target.traits.source, access);
                if builtin == "atomicCompareExchangeWeak" {
                    return format!(
                        "    if ok {{\n        let tried = {function}(at, bitcast<u32>(expected), bitcast<u32>(value));\n        \
                         return usm_Exchange_{ty}(bitcast<{ty}>(tried.old_value), tried.exchanged);\n    }}\n"
                    );
                }
                return format!(
                    "    if ok {{ return bitcast<{ty}>({function}(at, bitcast<u32>(value))); }}\n"
                );
            }
        };
        format!("{}    return {old};\n", self.update(target, &format!("bitcast<u32>({updated})")))
    }
}
