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

/// The value of a scalar from its words. A narrow one is in the low bits of the first.
fn decode(scalar: Scalar, words: &[String]) -> String {
    let low = &words[0];
    let ty = scalar.widened().name();
    match scalar {
        Scalar::Bool => format!("(({low} & 255u) != 0u)"),
        Scalar::U64 | Scalar::I64 | Scalar::F64 => {
            format!("bitcast<{ty}>(u64({low}) | (u64({}) << 32u))", words[1])
        }
        _ if scalar.bytes() < 4 => {
            format!("extractBits(bitcast<{ty}>({low}), 0u, {}u)", scalar.bytes() * 8)
        }
        _ => format!("bitcast<{ty}>({low})"),
    }
}

/// The words of a scalar. A `usize` or an `isize` has 32 bits in a kernel, and two words in a box.
fn encode(scalar: Scalar, value: &str) -> Vec<String> {
    match scalar {
        Scalar::Bool => vec![format!("u32({value})")],
        Scalar::Usize => vec![value.into(), "0u".into()],
        Scalar::Isize => {
            vec![format!("bitcast<u32>({value})"), format!("bitcast<u32>({value} >> 31u)")]
        }
        _ if scalar.bytes() == 8 => vec![
            format!("u32(bitcast<u64>({value}))"),
            format!("u32(bitcast<u64>({value}) >> 32u)"),
        ],
        _ => vec![format!("bitcast<u32>({value})")],
    }
}

impl Emitter<'_> {
    /// Whether even plain loads and stores of this number must use the atomic binding, because the
    /// kernel may change its word through that one.
    fn is_atomic(&self, target: &HandleTarget, number: NumberType) -> bool {
        let usage = self.usages[target.traits.source];
        if number.bytes() < 4 {
            usage.stores_narrow
        } else {
            usage.updates_atomics && target.place.is_atomic
        }
    }

    /// A load of one word of the number.
    fn load_word(&mut self, target: &HandleTarget, number: NumberType, word: u32) -> String {
        if !self.is_atomic(target, number) {
            return self.at(target).load(word);
        }
        let load = self.memory.function(target.traits.source, WordAccess::Atomic("atomicLoad"));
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
        let scalars: Vec<_> = words
            .chunks(scalar.bytes().div_ceil(4) as usize)
            .map(|words| decode(scalar, words))
            .collect();
        format!("{code}    return {}({});\n", number.widened(), scalars.join(", "))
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
        let component = |n: u32| match (number.columns, number.rows) {
            (1, 1) => "value".into(),
            (1, _) => format!("value[{n}]"),
            (_, rows) => format!("value[{}][{}]", n / rows, n % rows),
        };
        let words: Vec<_> = (0..number.rows * number.columns)
            .flat_map(|n| encode(number.scalar, &component(n)))
            .collect();
        if number.bytes() < 4 {
            return self.update(
                target,
                &format!("insertBits(old, {}, first * 8u, {}u)", words[0], number.bytes() * 8),
            );
        }
        let access = if self.is_atomic(target, number) {
            WordAccess::Atomic("atomicStore")
        } else {
            WordAccess::Store
        };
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
        let updated = match (builtin, number.scalar) {
            ("atomicLoad", _) => return self.load(target, number),
            ("atomicStore", _) => return self.store(target, number),
            ("atomicAdd", Scalar::F32) => format!("{old} + value"),
            ("atomicSub", Scalar::F32) => format!("{old} - value"),
            ("atomicMin", Scalar::I32) => format!("min({old}, value)"),
            ("atomicMax", Scalar::I32) => format!("max({old}, value)"),
            _ => {
                let function =
                    self.memory.function(target.traits.source, WordAccess::Atomic(builtin));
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
