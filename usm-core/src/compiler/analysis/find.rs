//! The built-in `find(map, key)`, which gives an `Option` of the key's value.
//!
//! A map lies on the device as a sorted list of keys and a list of values, so this is a binary search.
//! Its result is a slice of the values, of one element or none, that is then seen as an `Option`. So
//! it refers to the value in the map, and a kernel can store through it.

use super::analyzer::Analyzer;
use super::builtin::SITE;
use super::flow::AddedOperation;
use super::path::{INDEX, RANGE, field_step};
use super::value::{PathValue, U32};
use crate::compiler::graph::{Action, Move};
use crate::compiler::syntax::{Expr, TextRange};
use crate::compiler::types::{HandleShape, PathType};
use crate::schema::{NumberType, RecordType, Scalar};

/// Generated text that uses a list.
struct ListText {
    len: String,
    /// The handle or the place of one element.
    element_text: String,
    element: PathValue,
}

impl<'a> Analyzer<'a> {
    pub(super) fn find(
        &mut self,
        map: PathValue,
        record: &'static RecordType,
        key: &'a Expr,
        span: TextRange,
    ) -> AddedOperation {
        let [get_keys, get_values] = [0, 1].map(|n| {
            let to = self.out.types.path_type(record.fields[n].ty);
            self.add_operation(field_step(n), map, to, span)
        });
        let keys = self.list_text(get_keys.result, "keys", "middle", span);
        let compare = self.compare_keys(&keys, key, span);

        let value = self.out.types.path_type(record.fields[1].ty.pointee().parts()[0]);
        let option = PathType::Handle(self.out.types.handle(HandleShape::Option(value)));
        let slice = self.add_operation(RANGE, get_values.result, get_values.result.ty, span);
        let to_option = self.add_operation(Action::Move(Move::Found), slice.result, option, span);
        let found = slice.call(&format!("{}, low, count, 1u", get_values.call("h", SITE)), SITE);
        let text = format!(
            "(h: {map_type}, key: {key_type}, site: u32) -> {option_type} {{
    let keys = {get_keys};
    var low = 0u;
    var high = {len};
    var count = 0u;
    while low < high {{
        let middle = low + (high - low) / 2u;
        {compare}
        if order == 0 {{ low = middle; count = 1u; break; }}
        if order < 0 {{ low = middle + 1u; }} else {{ high = middle; }}
    }}
    return {result};
}}",
            map_type = map.ty.wgsl(),
            key_type = keys.element.ty.wgsl(),
            option_type = option.wgsl(),
            get_keys = get_keys.call("h", SITE),
            len = keys.len,
            result = to_option.call(&found, SITE),
        );
        self.out.has_loops = true;
        self.add_composite(text, map, to_option.result, span)
    }

    /// Analyzes the argument `key`, and gives the statements that compare the middle one of `keys` with
    /// it. They set `order` to less than 0 if the middle one is less, and to 0 if the two are equal.
    fn compare_keys(&mut self, keys: &ListText, key: &'a Expr, span: TextRange) -> String {
        let probe = keys.element;
        let read_probe = self.read_text(probe, &keys.element_text, SITE, span);
        let given = self.value(key);
        let sought = PathValue { ty: probe.ty, node: self.add_nodes(1) };
        self.flow(&given, &sought.when_read(), key.span);
        match probe.ty {
            // To load a key that does not fit 32 bits would be a fault, so it is passed over.
            PathType::Number(number) if matches!(number.scalar, Scalar::Usize | Scalar::Isize) => {
                let sign = PathType::Number(NumberType::scalar(Scalar::I32));
                let excess = self.add_operation(Action::Excess(number), probe, sign, span);
                let excess = excess.call(&keys.element_text, SITE);
                format!(
                    "var order = {excess};
        if order == 0 {{ let probe = {read_probe}; order = i32(probe > key) - i32(probe < key); }}"
                )
            }
            PathType::Number(_) => format!(
                "let probe = {read_probe};\n        let order = i32(probe > key) - i32(probe < key);"
            ),
            // Strings order by their bytes, and then by their lengths.
            PathType::Handle(_) => {
                let probe = self.list_text(probe, "probe", "k", span);
                let probe_byte = self.read_text(probe.element, &probe.element_text, SITE, span);
                let key = self.list_text(sought, "key", "k", span);
                let key_byte = self.read_text(key.element, &key.element_text, SITE, span);
                format!(
                    "let probe = {read_probe};
        let lens = vec2({}, {});
        var order = i32(lens.x > lens.y) - i32(lens.x < lens.y);
        for (var k = 0u; k < min(lens.x, lens.y); k++) {{
            let apart = i32({probe_byte}) - i32({key_byte});
            if apart != 0 {{ order = apart; break; }}
        }}",
                    probe.len, key.len
                )
            }
        }
    }

    /// Adds the operations for `name.len` and `name[index]`, where the variable `name` holds `list`.
    fn list_text(&mut self, list: PathValue, name: &str, index: &str, span: TextRange) -> ListText {
        let element_type = self.out.types.element_of(list.ty);
        let len = self.add_operation(Action::Len, list, U32, span);
        let element = self.add_operation(INDEX, list, element_type, span);
        ListText {
            len: len.call(name, SITE),
            element_text: element.call(&format!("{name}, {index}"), SITE),
            element: element.result,
        }
    }
}
