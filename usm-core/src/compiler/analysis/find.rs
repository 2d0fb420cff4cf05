//! The built-ins `find(map, key)`, which gives an `Option` of the key's value, and `contains(set, key)`.
//!
//! A map lies on the device as a sorted list of keys and a list of values, so both are a binary search.
//! The result of `find` is a slice of the values, of one element or none, that is then seen as an `Option`. So
//! it refers to the value in the map, and a kernel can store through it.
//!
//! Keys must compare here exactly as `host/shapes/key.rs` sorts them.

use super::analyzer::Analyzer;
use super::builtin::SITE;
use super::flow::AddedOperation;
use super::path::{INDEX, RANGE, field_step};
use super::value::{PathValue, U32};
use crate::compiler::graph::{Action, Move};
use crate::compiler::plain::{PlainId, PlainType, PlainTypes};
use crate::compiler::syntax::{Expr, TextRange};
use crate::compiler::types::{HandleShape, PathType};
use crate::schema::{NumberType, RecordType, Scalar, TypeKind};

/// Generated text that uses a list.
struct ListText {
    len: String,
    /// The handle or the place of one element.
    element_text: String,
    element: PathValue,
}

/// The part of a search that depends on the type of its keys.
struct KeyComparison {
    /// The WGSL type of the parameter `key`.
    key_type: String,
    /// Statements that set `order` to less than 0 if the middle key is less than `key`, and to 0 if the two are
    /// equal.
    statements: String,
}

impl<'a> Analyzer<'a> {
    pub(super) fn find(
        &mut self,
        map: PathValue,
        record: &'static RecordType,
        key: &'a Expr,
        span: TextRange,
    ) -> AddedOperation {
        let value = self.out.types.path_type(record.fields[1].ty.pointee().parts()[0]);
        let option = PathType::Handle(self.out.types.handle(HandleShape::Option(value)));
        let search = self.search(map, record, key, &option.wgsl(), span);
        let values = self.out.types.path_type(record.fields[1].ty);
        let get_values = self.add_operation(field_step(1), map, values, span);
        let slice = self.add_operation(RANGE, get_values.result, values, span);
        let to_option = self.add_operation(Action::Move(Move::Found), slice.result, option, span);
        let found = slice.call(&format!("{}, low, count, 1u", get_values.call("h", SITE)), SITE);
        let text = format!("{search}    return {};\n}}", to_option.call(&found, SITE));
        self.add_composite(text, map, to_option.result, span)
    }

    pub(super) fn contains(
        &mut self,
        set: PathValue,
        record: &'static RecordType,
        key: &'a Expr,
        span: TextRange,
    ) -> AddedOperation {
        let text = self.search(set, record, key, "bool", span) + "    return count > 0u;\n}";
        let ty = PathType::Number(NumberType::scalar(Scalar::Bool));
        let result = PathValue { ty, node: self.add_nodes(1) };
        self.add_composite(text, set, result, span)
    }

    /// The start of a function that gives a `result`. If the key is there, it sets `count` to 1 and `low` to its
    /// position.
    fn search(
        &mut self,
        map: PathValue,
        record: &'static RecordType,
        key: &'a Expr,
        result: &str,
        span: TextRange,
    ) -> String {
        let list = self.out.types.path_type(record.fields[0].ty);
        let get_keys = self.add_operation(field_step(0), map, list, span);
        let keys = self.list_text(get_keys.result, "keys", "middle", span);
        // The spelling does not tell a string from an array of bytes, nor give that array's length.
        let record = match self.rust_type(map.node).map(|ty| ty.in_kernels().kind()) {
            Some(TypeKind::Record(own)) if own.kind == record.kind => own,
            _ => record,
        };
        let KeyComparison { key_type, statements } =
            match self.out.types.plain.of(record.fields[0].ty.parts()[0]) {
                Ok(id) if matches!(keys.element.ty, PathType::Handle(_)) => {
                    self.compare_values(&keys, key, id, span)
                }
                Err(why) if record.fields[0].ty.parts()[0].is_plain() => {
                    self.error(
                        span,
                        format!("a kernel cannot search for such a key, since it {why}"),
                    );
                    return String::new();
                }
                _ => self.compare_keys(&keys, key, span),
            };
        self.out.has_loops = true;
        format!(
            "(h: {map_type}, key: {key_type}, site: u32) -> {result} {{
    let keys = {get_keys};
    var low = 0u;
    var high = {len};
    var count = 0u;
    while low < high {{
        let middle = low + (high - low) / 2u;
        {statements}
        if order == 0 {{ low = middle; count = 1u; break; }}
        if order < 0 {{ low = middle + 1u; }} else {{ high = middle; }}
    }}\n",
            map_type = map.ty.wgsl(),
            get_keys = get_keys.call("h", SITE),
            len = keys.len,
        )
    }

    /// Analyzes the argument `key`, for keys that are the value `id`.
    fn compare_values(
        &mut self,
        keys: &ListText,
        key: &'a Expr,
        id: PlainId,
        span: TextRange,
    ) -> KeyComparison {
        self.convert(key, id);
        let probe = self.move_whole(keys.element, id, false, span).call(&keys.element_text, SITE);
        let comparison = compare_parts(self.plain(), id, "");
        let statements = format!("let probe = {probe};\n        var order = 0;{comparison}");
        KeyComparison { key_type: self.plain().wgsl(id), statements }
    }

    /// Analyzes the argument `key`, for keys that are numbers or strings.
    fn compare_keys(&mut self, keys: &ListText, key: &'a Expr, span: TextRange) -> KeyComparison {
        let probe = keys.element;
        let read_probe = self.read_text(probe, &keys.element_text, SITE, span);
        let given = self.value(key);
        let sought = PathValue { ty: probe.ty, node: self.add_nodes(1) };
        self.flow(&given, &sought.when_read(), key.span);
        let statements = match probe.ty {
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
            PathType::Number(number) => {
                let id = self.out.types.plain.number(number);
                let comparison = compare_parts(self.plain(), id, "");
                format!("let probe = {read_probe};\n        var order = 0;{comparison}")
            }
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
        };
        KeyComparison { key_type: probe.ty.wgsl(), statements }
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

/// Statements that set `order`, if it is still 0, by the `member` of `probe` and of `key`, which is an `id`.
fn compare_parts(types: &PlainTypes, id: PlainId, member: &str) -> String {
    let compare = |convert: &str, part: &str| {
        let [a, b] = ["probe", "key"].map(|value| format!("{convert}({value}{member}{part})"));
        format!("\n        if order == 0 {{ order = i32({a} > {b}) - i32({a} < {b}); }}")
    };
    match &types[id] {
        _ if types.is_empty(id) => String::new(),
        &PlainType::Number(number) => match number.scalar {
            Scalar::Bool => compare("u32", ""),
            scalar
                if types.is_opaque(number) || matches!(scalar, Scalar::Usize | Scalar::Isize) =>
            {
                compare(if scalar.is_signed() { "bitcast<i32>" } else { "" }, "[1]")
                    + &compare("", "[0]")
            }
            _ if number.rows == 1 => compare("", ""),
            _ => (0..number.rows).map(|row| compare("", &format!("[{row}]"))).collect(),
        },
        &PlainType::Array(element, len) => {
            let k = format!("k{}", member.len());
            let each = compare_parts(types, element, &format!("{member}[{k}]"));
            format!(
                "\n        for (var {k} = 0u; ({k} < {len}u) & (order == 0); {k}++) {{{each} }}"
            )
        }
        PlainType::Record(record) => {
            let mut text = if record.is_tagged() { compare("", ".tag") } else { String::new() };
            for (n, field) in record.fields.iter().enumerate() {
                let fields = compare_parts(types, field.ty, &format!("{member}.f{n}"));
                text += &match record.is_tagged() && !fields.is_empty() {
                    true => format!(
                        "\n        if key{member}.tag == {}u {{{fields} }}",
                        record.tag_of(n)
                    ),
                    false => fields,
                };
            }
            text
        }
    }
}
