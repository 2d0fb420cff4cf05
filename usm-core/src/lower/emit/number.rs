//! Loading, storing and updating the number that a place holds.

use super::{Access, Emitter};
use crate::lower::arrangement::Source;
use crate::lower::fault::Cause;
use crate::lower::spot::Spot;
use crate::lower::stepper::Stepper;
use crate::schema::{Number, Scalar};

/// The value of a scalar from its words. A narrow one is in the low bits of the first.
fn decode(scalar: Scalar, words: &[String]) -> String {
    let (low, ty) = (&words[0], scalar.widened().name());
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
    /// Whether even plain loads and stores of this number must be atomic.
    fn is_atomic(&self, spot: &Spot, number: Number) -> bool {
        let usage = self.usages[spot.layout.source];
        if number.bytes() < 4 { usage.narrow } else { usage.atomics && spot.layout.atomic }
    }

    fn word(&mut self, spot: &Spot, number: Number, word: usize) -> String {
        if !self.is_atomic(spot, number) {
            return Stepper::new(spot.clone(), &mut self.memory, self.arrangement)
                .load(word as u32);
        }
        let load = self.memory.function(spot.layout.source, Access::Atomic("atomicLoad"));
        format!("{load}({})", self.address(spot, word))
    }

    fn address(&mut self, spot: &Spot, word: usize) -> String {
        format!(
            "at + {}",
            Stepper::new(spot.clone(), &mut self.memory, self.arrangement).words(word as u32)
        )
    }

    pub(super) fn load(&mut self, spot: &Spot, number: Number) -> String {
        let scalar = number.scalar;
        let mut words: Vec<_> =
            (0..number.bytes().div_ceil(4) as usize).map(|n| format!("word{n}")).collect();
        let mut code = String::new();
        for (n, word) in words.iter().enumerate() {
            code += &format!("    let {word} = select(0u, {}, ok);\n", self.word(spot, number, n));
        }
        if number.bytes() < 4 {
            words[0] = "(word0 >> (first * 8u))".into();
        } else if matches!(scalar, Scalar::Usize | Scalar::Isize) {
            let high = &encode(scalar, &decode(scalar, &words))[1];
            words[0] = format!(
                "select(0u, word0, usm_check(word1 == {high}, {}, 0u, 0u))",
                Cause::Overflow.code()
            );
        }
        let scalars: Vec<_> = words
            .chunks(scalar.bytes().div_ceil(4) as usize)
            .map(|words| decode(scalar, words))
            .collect();
        format!("{code}    return {}({});\n", number.widened(), scalars.join(", "))
    }

    pub(super) fn excess(&mut self, spot: &Spot, number: Number) -> String {
        let [low, high] = [0, 1].map(|n| self.word(spot, number, n));
        let fitting = &encode(number.scalar, &decode(number.scalar, &[low]))[1];
        let is_below = format!("bitcast<i32>({high}) < 0");
        let sign = if number.scalar.is_signed() { &is_below } else { "false" };
        format!("    return select(0, select(1, -1, {sign}), ok & ({high} != {fitting}));\n")
    }

    pub(super) fn store(&mut self, spot: &Spot, number: Number) -> String {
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
                spot,
                &format!("insertBits(old, {}, first * 8u, {}u)", words[0], number.bytes() * 8),
            );
        }
        let access = if self.is_atomic(spot, number) {
            Access::Atomic("atomicStore")
        } else {
            Access::Store
        };
        let store = self.memory.function(spot.layout.source, access);
        let stores = words
            .iter()
            .enumerate()
            .map(|(n, word)| format!(" {store}({}, {word});", self.address(spot, n)));
        format!("    if usm_stores(ok) {{{} }}\n", stores.collect::<String>())
    }

    /// Code that atomically replaces the word `old` by `updated`, and leaves `old` as it was before.
    fn update(&mut self, spot: &Spot, updated: &str) -> String {
        let [load, exchange] = ["atomicLoad", "atomicCompareExchangeWeak"]
            .map(|name| self.memory.function(spot.layout.source, Access::Atomic(name)));
        self.has_loops = true;
        let ok = if matches!(self.arrangement.sources[spot.layout.source], Source::Inline { .. }) {
            "false"
        } else {
            "usm_stores(ok)"
        };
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

    pub(super) fn atomic(&mut self, spot: &Spot, builtin: &'static str, number: Number) -> String {
        let ty = number.scalar.name();
        let old = format!("bitcast<{ty}>(old)");
        let updated = match (builtin, number.scalar) {
            ("atomicLoad", _) => return self.load(spot, number),
            ("atomicStore", _) => return self.store(spot, number),
            ("atomicAdd", Scalar::F32) => format!("{old} + value"),
            ("atomicSub", Scalar::F32) => format!("{old} - value"),
            ("atomicMin", Scalar::I32) => format!("min({old}, value)"),
            ("atomicMax", Scalar::I32) => format!("max({old}, value)"),
            _ => {
                let function = self.memory.function(spot.layout.source, Access::Atomic(builtin));
                return match builtin.ends_with("Weak") {
                    true => format!(
                        "    if ok {{\n        let tried = {function}(at, bitcast<u32>(expected), bitcast<u32>(value));\n        \
                         return usm_Exchange_{ty}(bitcast<{ty}>(tried.old_value), tried.exchanged);\n    }}\n"
                    ),
                    false => format!(
                        "    if ok {{ return bitcast<{ty}>({function}(at, bitcast<u32>(value))); }}\n"
                    ),
                };
            }
        };
        format!("{}    return {old};\n", self.update(spot, &format!("bitcast<u32>({updated})")))
    }
}
