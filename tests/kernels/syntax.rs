//! Code that uses no handle means what it means in plain WGSL.

use usm_core::Result;

use crate::common::{assert_error, gpu, needs};
use crate::support::{check, ok, program};
use crate::world::Args;

/// Checks `expressions` after `statements`. naga must take the same text with no handle in it,
/// which shows that the test asks for nothing but WGSL.
#[track_caller]
fn assert_values(items: &str, statements: &str, expressions: &[(&str, i32)]) {
    let stores = expressions.iter().enumerate();
    let stores: String =
        stores.map(|(k, (text, _))| format!("out[{k}] = i32({text});\n")).collect();
    let body = format!("{statements}\n{stores}");
    #[cfg(not(target_arch = "wasm32"))]
    let plain = format!("{items}\nfn main(i: u32) {{ var out: array<i32, 64>; {body} }}");
    #[cfg(not(target_arch = "wasm32"))]
    if let Err(error) = usm_core::wgpu::naga::front::wgsl::parse_str(&plain) {
        panic!("{}", error.emit_to_string(&plain));
    }
    let expected: Vec<_> = expressions.iter().map(|(_, value)| *value).collect();
    check(items, &body, &expected);
}

#[test]
fn literals() {
    assert_values(
        "",
        "",
        &[
            ("0x1F", 31),
            ("0XaBu", 171),
            ("0x1e+2", 32),
            ("7i", 7),
            ("0", 0),
            ("1e2", 100),
            ("1.e+1f", 10),
            (".5 * 4.", 2),
            ("25E-1 * 2", 5),
            ("3f", 3),
            ("0x1p4", 16),
            ("0x1.8p+1f", 3),
            ("0x.8p1", 1),
            ("0X1.8 * 2", 3),
            ("-2147483648", i32::MIN),
            ("4294967296 / 65536", 65_536),
            ("true", 1),
            ("vec2(1.5, 2.).y", 2),
        ],
    );
}

#[test]
fn operators() {
    assert_values(
        "",
        "var a = 7; var b = 2; let p = &a;",
        &[
            ("a - b - 1", 4),
            ("a - (b - 1)", 6),
            ("a + b * 3", 13),
            ("a / b % 2", 1),
            ("a - -b", 9),
            ("- -a", 7),
            ("~a & 15", 8),
            ("!!(a > b)", 1),
            ("a * *p", 49),
            ("*&*p", 7),
            ("a<<2u", 28),
            ("(a ^ b) | 8", 13),
            ("a>=b", 1),
            ("a!=b", 1),
            ("a == 7 || b == 7 && a == 0", 1),
            ("a & b", 2),
            ("a/ /**/b", 3),
        ],
    );
}

#[test]
fn angle_brackets_are_templates_or_comparisons() {
    let items = "
        const N = 4;
        fn both(x: bool, y: bool) -> bool { return x && y; }";
    let statements = "
        var a = 1; var b = 2;
        var nested: array<vec2<i32>,2>=array<vec2<i32>,2>(vec2<i32>(1, 2), vec2(3, 4));
        var deep: array<array<vec2<u32>, 1>, (N >> 1)>;
        var sized: array<i32, select(1, 3, (N > 2)),>;
        var shifted: array<i32, 1 << 2>;
        let p: ptr<function, array<vec2<i32>, 2>>= &nested;
        b >>= 0u;";
    assert_values(
        items,
        statements,
        &[
            ("a < b && b > a", 1),
            ("a<b || a>b", 1),
            ("both((a < b), b > a)", 1),
            ("both(a <= b, b >= a)", 1),
            ("nested[i32(a < b)].x > a", 1),
            ("p[1].y", 4),
            ("bitcast<i32>(8u)>>1u", 4),
            ("sized[2] + shifted[3] + i32(deep[1][0].x)", 0),
            ("vec2<bool>(a<b, true).x", 1),
        ],
    );
}

#[test]
fn control_flow() {
    let items = "
        const TWO = 2;
        fn classify(x: i32) -> i32 {
            switch (x) {
                case 0, 1,: { return 10; }
                case TWO { break; }
                case 3, default, 4: { if x == 3 { return 30; } else if (x == 4) { return 40; } }
            }
            return -x;
        }
        fn bump(p: ptr<function, i32>) { *p += 1; (*p)++; return; }";
    let statements = "
        var a = 0; var b = 0; var c = 0; var d = 0;;
        loop { a++; if a < 3 { continue; } b += 10; continuing { let e = a; break if e == 5; } }
        while (c < 5) { bump(&c); }
        for (;;) { d--; if d < -2 { break; } }
        for (bump(&d); d < 4; bump(&d)) { ; }
        for (let once = 1; a < 6; a += once) {}
        for (const k = 1; false; _ = k) {}
        { { var<function> e = 1; (b) += e; *(&b) += e; } }
        _ = classify(0);
        classify(1);";
    assert_values(
        items,
        statements,
        &[
            ("a", 6),
            ("b", 32),
            ("c", 6),
            ("d", 5),
            ("classify(1)", 10),
            ("classify(2,)", -2),
            ("classify(3)", 30),
            ("classify(4)", 40),
            ("classify(9)", -9),
        ],
    );
}

#[test]
fn declarations_in_any_order() {
    let items = "
        requires pointer_composite_access, packed_4x8_integer_dot_product;
        diagnostic(off, derivative_uniformity);
        diagnostic(warning, some.rule,);
        ;
        @must_use @diagnostic(off, derivative_uniformity)
        fn area(r: Rect,) -> Int { return r.size.x * r.size.y * SCALE; };
        struct Rect { @align(16) @size(4 * WIDTH,) size: vec2<Int>, tags: array<u32, WIDTH>, };
        alias Int = i32;
        const SCALE: Int = WIDTH / 2;
        const WIDTH = 4;
        const TABLE = array(1, 2, 3);
        const_assert WIDTH > SCALE;
        const_assert(WIDTH < 5);
        @id(7) override gain: i32 = 3;
        override doubled = gain * 2;
        var<private> state: Rect = Rect(vec2(2, 3), array<u32, WIDTH>());";
    let statements = "const local = WIDTH + 1; const_assert local == 5;";
    assert_values(
        items,
        statements,
        &[
            ("area(state)", 12),
            ("TABLE[i + 2]", 3),
            ("local", 5),
            ("doubled", 6),
            ("Rect().tags[1]", 0),
        ],
    );
}

#[test]
fn built_in_functions_and_their_result_structs() {
    let statements = "var m = mat2x2(1.0, 2.0, 3.0, 4.0); m[1].x = 5; var v = vec4(1, 2, 3, 4);";
    assert_values(
        "",
        statements,
        &[
            ("modf(m[0].y + 0.5).whole", 2),
            ("frexp(m[1][1]).exp", 3),
            ("(m * vec2(1.0, 1.0)).x", 6),
            ("transpose(m)[0].y", 5),
            ("v.wzyx.gb.x", 3),
            ("dot(v, v)", 30),
            ("countOneBits(v.z)", 2),
            ("unpack4xU8(0x04030201u).w", 4),
            ("select(v.xy, v.zw, vec2(true, false)).x", 3),
        ],
    );
}

#[test]
fn comments_nest_and_hide_code() {
    let items = "
        //! module
        /// fn main() {
        /** out[0] = 1; /* graph.nodes[ */ usm_hidden \" */
        const A = 1; // /*
        /* // */ const B = 2;
        /*/ */ const C = 3; /***/";
    assert_values(items, "", &[("A /* + 10 */ + B + C", 6)]);
}

#[test]
fn long_chains_of_else_if_and_of_operands() {
    let statements = |branches: u32| {
        let chain = (1..branches).map(|k| format!(" else if x == {k} {{ y = {k}; }}"));
        let chain: String = chain.collect();
        format!("let x = i32(i) + {branches} - 10; var y = 0; if x == 0 {{}}{chain}")
    };
    assert_values("", &statements(60), &[("y", 50), (&["x"; 100].join(" + "), 5000)]);
    let compile = || gpu().kernel::<Args>(&program("", &statements(150)), "main");
    if gpu().capabilities().adapter.name.contains("llvmpipe") {
        assert_error(compile(), &["lavapipe", "switch"]);
    } else if cfg!(target_arch = "wasm32") {
        assert_error(compile(), &["line 3", "limit of 127"]);
    } else {
        assert_values("", &statements(150), &[("y", 140)]);
    }
}

#[test]
fn functions_that_are_not_reached_may_use_any_extension() {
    let items = r#"
        @group(0) @binding(0) var image: texture_storage_2d<rgba8unorm, write>;
        @group(0) @binding(1) @coherent var<storage, read_write> raw: array<atomic<u32>>;
        struct Varying { @builtin(position) @invariant at: vec4f, @location(0) @interpolate(flat, either) id: u32 }
        @fragment @early_depth_test(force)
        fn paint(v: Varying) -> @location(0) vec4f { if v.id == 0 { discard; } return v.at; }
        fn wide() { _ = 1.5h; _ = 1lu + 0x2lu; _ = -1li; _ = 1e3lf; }
        fn print() { debugPrintf("} \" /* %d", 1); }"#;
    check(items, "out[0] = 1;", &[1]);
}

#[test]
fn the_lowered_source_is_plain_wgsl_that_keeps_the_users_code() -> Result<()> {
    let helper = "fn mix_up(x: i32) -> i32 { return (x  ^ 0x5A) /* as written */ * 3; }";
    let source = program(helper, "out[i] = mix_up(graph.nodes[i].total);");
    let kernel = gpu().0.kernel::<Args>(&source, "main")?;
    assert!(kernel.wgsl().contains(helper), "{}", kernel.wgsl());
    assert!(!kernel.wgsl().contains("graph.nodes"), "{}", kernel.wgsl());
    Ok(())
}

#[test]
fn the_users_own_enable_line_does_not_clash_with_the_librarys() {
    if !needs(gpu().capabilities().float64, "`f64`") {
        return;
    }
    for items in ["", "enable wgpu_f64;", "diagnostic(off, derivative_uniformity);"] {
        let graph = check(items, "graph.nodes[i].fine += 0.1lf;", &[]);
        assert_eq!(graph.nodes[0].fine, 0.1);
    }
}

#[test]
fn a_keyword_may_touch_a_path_in_parentheses() {
    let items = "fn total(n: Node) -> i32 { return(n).total; }";
    let body = "
        let n = graph.nodes[0];
        if(n.limit.is_some) { out[0] = total(n); } else if(n.alive) { out[0] = 1; }
        while(n.alive) { out[0] = 2; }
        switch(n.total) { case(10) { out[1] = 3; } default { out[1] = 4; } }
        loop { continuing { break if(n.next.is_some); } }
        for (var k = 0u; k < (n).pos.len; k++) { if(n).pos[k] == 3 { out[2] = i32(k); } }";
    check(items, body, &[10, 3, 2]);
}

#[test]
fn a_handle_is_loaded_uniformly() -> Result<()> {
    let source = "var<workgroup> row: Vec<u32>;
        @compute @workgroup_size(4)
        fn main(@builtin(local_invocation_index) lane: u32, rows: Vec<Vec<u32>>) {
            if lane == 0 { row = rows[0]; }
            let chosen = workgroupUniformLoad(&row);
            chosen[lane] += 1;
        }";
    let mut rows = vec![vec![1u32; 4]];
    gpu().kernel::<(Vec<Vec<u32>>,)>(source, "main")?.dispatch([1, 1, 1], (&mut rows,))?;
    assert_eq!(rows, [[2; 4]]);
    Ok(())
}

#[test]
fn sixteen_bit_integers_are_wgsl_where_they_are_enabled() {
    let body = "var x: vec2<u16> = vec2(u16(3)); out[0] = i32(x.y + u16(graph.nodes[0].small));";
    ok(usm_core::__private::lower::<Args>(&program("enable wgpu_int16;", body), "main"));
    assert_error(usm_core::__private::lower::<Args>(&program("", body), "main"), &["u32"]);
}
