//! A slip is blamed on its own words, in terms that say what to write. None is passed over.

use crate::common::{assert_error, gpu};
use crate::support::{assert_none, check, judge_refusal, program};

const ITEMS: &str = "fn total(v: Vec<i32>) -> i32 { return v[0]; }
    fn twice(x: u32) -> u32 { return 2 * x; }";

#[test]
fn numbers_of_the_wrong_kind_are_explained() {
    let cases: [(&str, &[&str]); _] = [
        ("for (var k = 0; «k < out.len»; k++) {}", &["`k < out.len`", "`i32`", "`u32`", "`0u`"]),
        ("var k = 0; while «out.len > k» { k++; }", &["`0u`"]),
        ("var k = 0; _ = «k + i»;", &["`0u`"]),
        ("var k = 0; _ = «twice(k)»;", &["`u32`", "`i32`"]),
        ("var k = 0; «k = out.len;»", &["`u32`", "`i32`"]),
        ("_ = «graph.nodes[0].heat * i»;", &["`f32`", "`u32`", "f32(..)"]),
        ("_ = «out[0] << out[1]»;", &["`i32`", "`u32`"]),
        ("«if out[0] {}»", &["`bool`", "`i32`"]),
        ("«switch graph.nodes[0].heat { default {} }»", &["integer"]),
        ("_ = «!graph.nodes[0].heat»;", &["`f32`"]),
        ("_ = «select(out[0], i, true)»;", &["i32", "u32"]),
        ("_ = «select(1, 2, out[0])»;", &["bool"]),
        ("«return out[0];»", &["return"]),
    ];
    assert_none(cases.map(|(body, parts)| {
        let marked = program(ITEMS, body);
        let source = marked.replace(['«', '»'], "");
        let text = gpu().kernel::<crate::world::Args>(&source, "main").err()?.to_string();
        let message = text.lines().next()?;
        let debug =
            ["Scalar", "Sint", "Some(", " ["].into_iter().find(|word| message.contains(word));
        judge_refusal(&marked, parts).or(debug.map(|word| format!("{word:?} is in: {message}")))
    }));
}

#[test]
fn a_misspelt_name_is_blamed_and_not_its_use() {
    let cases: [(&str, &str, &[&str]); _] = [
        ("", "out[0] = «totl»(out);", &["totl", "`total`"]),
        ("", "out[0] = total(«otu»);", &["otu", "`out`"]),
        ("", "let n: Node = «grap».nodes[0];", &["`graph`"]),
        ("", "let n: «Nod» = graph.nodes[0];", &["`Node`"]),
        ("fn first(g: «Grph») -> i32 { return 1; }", "out[0] = first(graph);", &["`Graph`"]),
        ("fn first(g: Graph) -> «Nde» { return g.nodes[0]; }", "_ = first(graph);", &["`Node`"]),
        ("", "var stack: array<«Nod», 4>; stack[0] = graph.nodes[0];", &["`Node`"]),
        ("override «N»: i32;", "out[0] = N;", &["override", "give it a value"]),
    ];
    assert_none(cases.map(|(items, body, parts)| {
        judge_refusal(&program(&format!("{ITEMS}\n{items}"), body), parts)
    }));
}

#[test]
fn a_store_to_a_number_that_rust_passes_says_what_to_pass() {
    for store in
        ["n = 1.0;", "n += 1.0;", "v.x = 1;", "v[i]++;", "let p = &n;", "atomicAdd(&n, 1.0);"]
    {
        let source = format!("fn main(i: u32, n: f32, v: vec2u) {{ {store} }}");
        assert_error(gpu().kernel::<(f32, [u32; 2])>(&source, "main"), &["a list or a struct"]);
    }
    let own = gpu().kernel::<(f32,)>("fn main(i: u32, n: f32) { { var n = n; n = 1.0; } }", "main");
    assert!(own.is_ok());
}

#[test]
fn a_missing_semicolon_hides_no_later_declaration() {
    let own = "fn distance(a: vec2f, b: vec2f) -> f32 { return abs(a.x - b.x) + abs(a.y - b.y); }";
    let body = "out[0] = i32(distance(vec2(0.0), vec2(3.0, 4.0)));";
    for broken in [
        "const SCALE = 2.0",
        "const SCALE =",
        "alias Real = f32",
        "var<private> x: u32",
        "override G = 1 +",
    ] {
        check(&format!("{broken}\n{own}"), body, &[7]);
        check(&format!("{broken}\n@must_use {own}"), body, &[7]);
    }
    check("const A = 1\nconst Shape_Disc = 9;", "out[0] = Shape_Disc;", &[9]);
    assert_none([
        judge_refusal(
            "const SCALE = 2\n«fn» main(i: u32, g: Graph, out: Vec<i32>) { out[0] = SCALE; }",
            &["`;`"],
        ),
        judge_refusal("enable f16\n«fn» main(i: u32, g: Graph, out: Vec<i32>) {}", &["`;`"]),
        judge_refusal(
            &program("struct S { a: u32,\nstruct «distance» { x: f32 } }", body),
            &["expected"],
        ),
    ]);
}

#[test]
fn text_that_would_have_no_effect_is_refused() {
    let rest = "graph: Graph, out: Vec<i32>";
    let sources = [
        format!(
            "«@workgroup_size(64)» fn main(@builtin(local_invocation_index) i: u32, {rest}) {{}}"
        ),
        format!("fn main(«@builtin(local_invocation_index)» i: u32, {rest}) {{}}"),
        format!("«@compte» fn main(i: u32, {rest}) {{}}"),
        format!("fn main(i: u32, «@location(0)» {rest}) {{}}"),
        format!("fn main(i: u32, {rest}) -> «@location(0)» u32 {{ return i; }}"),
    ];
    assert_none(sources.map(|marked| judge_refusal(&marked, &["no effect", "@compute"])));
    let bodies = [
        "_ = «slice<f32>»(out, 0, 1, 1);",
        "«atomicAdd<f32>»(&out[0], 1);",
        "var v: Vec<«i32<f32>»>;",
        "var v: Vec<«vec3<f32, 7>»>;",
    ];
    assert_none(bodies.map(|body| judge_refusal(&program("", body), &["`<>`"])));
}
