//! Following a path once, before a loop, changes neither a result nor a fault.

use usm_core::__private::lower;
use usm_core::Error;

use crate::support::{attempt, check, ok, program};
use crate::world::Args;

/// How many lengths are taken of a hoisted path.
fn hoisted_bounds(wgsl: &str) -> usize {
    let calls = wgsl.split("usm_len").skip(1).filter_map(|call| call.split(',').next());
    calls.filter(|handle| handle.contains("usm_hoisted") && !handle.contains("usm_index")).count()
}

#[test]
fn a_loops_bound_is_followed_once_only_while_it_cannot_change() {
    let items = "struct Two { a: Node, b: Node }";
    let cases = [
        (true, 6, "let n = graph.nodes[0]; for (var k = 0u; k < n.pos.len; k++) { out[0] += n.pos[k]; }"),
        (true, 15, "for (var j = 0u; j < graph.grid.len; j++) {
            for (var k = 0u; k < graph.grid[j].len; k++) { out[0] += graph.grid[j][k]; } }"),
        (false, 14, "let n = graph.nodes[0];
            for (var k = 0u; k < n.pos.len; k++) { let n = graph.nodes[2]; out[0] += n.pos[k / 2] + i32(k / 2) * 0; }
            out[0] += 1;"),
        (true, 3, "var k = 0u; while k < graph.nodes[i /* $1$ */].pos.len { k++; out[0]++; }"),
        (false, 1, "var j = 0; for (var k = 0u; k < graph.nodes[j].pos.len; k++) { out[0]++; j = 1; }"),
        (false, 1, "var j = 0; let p = &j; for (var k = 0u; k < graph.nodes[j].pos.len; k++) { out[0]++; *p = 1; }"),
        (false, 1, "var j = vec2(0); let p = &j; for (var k = 0u; k < graph.nodes[p.x].pos.len; k++) { out[0]++; j.x = 1; }"),
        (false, 1, "var n = graph.nodes[0]; for (var k = 0u; k < n.pos.len; k++) { out[0]++; n = graph.nodes[1]; }"),
        (false, 1, "var t = Two(graph.nodes[0], graph.nodes[1]); for (var k = 0u; k < t.a.pos.len; k++) { out[0]++; t.a = t.b; }"),
        (false, 1, "for (var k = 0u; k < graph.nodes[out[0]].pos.len; k++) { out[0]++; }"),
        (true, 0, "for (var k = 0u; i > 0 && k < graph.nodes[9].pos.len; k++) { out[0]++; }"),
        (false, 1, "let k = 2u; for (var k = 0u; k < graph.nodes[k].pos.len; k++) { out[0]++; }"),
    ];
    for (is_hoisted, expected, body) in cases {
        let body = format!("out[0] = 0; {body}");
        let wgsl = ok(lower::<Args>(&program(items, &body), "main"));
        assert_eq!(hoisted_bounds(&wgsl) > 0, is_hoisted, "{body}");
        check(items, &body, &[expected]);
    }
    let body = "for (var k = 0u; k < graph.nodes[i + 7].pos.len; k++) { out[0] = 1; }";
    let fault = attempt(&program("", body), 1).fault;
    assert!(matches!(fault, Some(Error::Fault { index: 7, length: 3, .. })), "{fault:?}");
}

#[test]
fn a_path_is_recognised_however_it_is_spelt() {
    // The number of distinct paths that are hoisted, the sum, the test and the term.
    let cases = [
        (1, 6, "k < n.pos.len", "n.pos[k]"),
        (1, 6, "k < n.pos.len", "(n /* $1$ */ . pos)[k]"),
        (1, 6, "k < (n /* *$/ */).pos.len", "n.pos[k]"),
        (1, 6, "k < ((n // the node\n).pos).len", "n.pos[k]"),
        (1, 6, "(k < n.pos.len)", "n.pos[k]"),
        (1, 6, "k < (n.pos.len)", "((n).pos)[k]"),
        (1, 3, "k < (n.pos.len - 1u)", "n.pos[k]"),
        (1, 12, "k < graph.grid[1].len", "graph.grid[(0x1)][k]"),
        (1, 12, "k < graph.grid[(j) + 1u].len", "(graph.grid)[(j+0x1u)][k]"),
        // These only look alike.
        (2, 7, "k < graph.grid[0].len", "graph.grid[1][k]"),
        (2, 7, "k < graph.grid[j * 1u].len", "graph.grid[j + 1u][k]"),
        (2, 7, "k < graph.grid[j * (j + 1u)].len", "graph.grid[j * j + 1u][k]"),
        (2, 3, "k < graph.grid[1u - 1].len", "graph.grid[1i - 1][k]"),
        // Parentheses hide neither a path that the test may skip, nor a load, nor a pointer.
        (1, 0, "(i > 0u && k < graph.nodes[9].pos.len) == true", "1"),
        (1, 1, "k < (graph.nodes[(out[0])].pos).len", "1"),
        (2, 6, "k < graph.nodes[(p).x].pos.len", "n.pos[k]"),
    ];
    for (paths, expected, test, term) in cases {
        let body = format!(
            "let n = graph.nodes[0]; let j = i; var v = vec2(0); let p = &v; out[0] = 0;
            for (var k = 0u; {test}; k++) {{ out[0] += {term}; }}"
        );
        let wgsl = ok(lower::<Args>(&program("", &body), "main"));
        assert_eq!(wgsl.matches("let usm_hoisted").count(), paths, "{body}");
        check("", &body, &[expected]);
    }
}

#[test]
fn a_global_may_be_first_reached_in_a_hoisted_loop() {
    let items = "const n = array(7, 8); var<private> first = n[0];";
    let body =
        "let n = graph.grid; out[0] = 0; for (var k = 0u; k < n[0].len; k++) { out[0] += first; }";
    check(items, body, &[14]);
}

#[test]
fn a_hoisted_path_faults_only_if_it_is_used_and_at_that_use() {
    let body = |first: u32| {
        format!(
            "out[0] = 0; for (var k = 0u; k < 2; k++) {{
                if k == {first} {{ out[0] += graph.nodes[i + 7].pos[0]; }}
                if k + 1 == {first} {{ out[0] += graph.nodes[i + 7].pos[1]; }}
            }}"
        )
    };
    check("", &body(9), &[0]);
    for (first, line) in [(0, "line 4"), (1, "line 5")] {
        let fault = attempt(&program("", &body(first)), 1).fault.unwrap().to_string();
        assert!(fault.contains(line) && fault.contains("index 7"), "{fault}");
    }
}
