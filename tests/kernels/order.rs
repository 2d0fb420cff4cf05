//! What is evaluated, how often, and in which order.

use usm_core::wgpu::Backend;

use crate::common::gpu;
use crate::support::check;
use crate::support::{assert_none, judge_refusal, program};

/// `note(d, x)` gives `x` and appends the digit `d` to `trace`.
const TRACE: &str = "
    var<private> trace = 0;
    fn note(digit: i32, x: i32) -> i32 { trace = trace * 10 + digit; return x; }
    fn overwrite(v: Vec<i32>, k: i32, x: i32) -> i32 { v[k] = x; return note(9, 5); }";

#[test]
fn compound_assignment_evaluates_each_side_once_from_the_left() {
    let body = "
        graph.nodes[note(1, 2)].pos[note(2, 1)] += note(3, 100);
        out[0] = trace;
        out[1] = graph.nodes[2].pos[1];";
    check(TRACE, body, &[123, 105]);
}

#[test]
fn plain_assignment_evaluates_its_place_first() {
    check(TRACE, "out[note(1, 0)] = note(2, 7); out[1] = trace;", &[7, 12]);
}

#[test]
fn the_load_follows_the_index_and_precedes_the_right_side() {
    let body = "
        out[overwrite(out, 0, 40) - 5] += overwrite(out, 0, 1000);
        out[1] = trace;";
    check(TRACE, body, &[45, 99]);
}

#[test]
fn increments_evaluate_their_index_once() {
    let body = "
        out[0] = 0; out[1] = 0;
        out[note(1, 0)]++;
        out[note(2, 1)]--;
        out[2] = trace;";
    check(TRACE, body, &[1, -1, 12]);
}

#[test]
fn a_for_header_keeps_the_order() {
    let body = "
        out[0] = 10;
        for (out[note(1, 0)] -= note(2, 10); out[0] < 2; out[note(4, 0)] += note(5, 1)) {
            _ = note(3, 0);
        }
        out[1] = trace;";
    check(TRACE, body, &[2, 12_345_345]);
}

#[test]
fn a_for_update_loads_before_its_right_side_and_runs_after_continue() {
    let body = "
        var rounds = 0;
        for (out[0] = 0; out[0] < 15; out[0] += overwrite(out, 0, 1000)) {
            rounds++;
            if rounds < 3 { continue; }
        }
        out[1] = rounds;";
    check(TRACE, body, &[15, 3]);
}

#[test]
fn a_for_update_does_not_see_the_locals_of_the_body() {
    let body = "
        let k = 0;
        let stride = 2;
        for (out[k] = 0; out[k] < 6; out[k] += stride) {
            let k = 1;
            let stride = 100;
            let out = graph.five;
            out[k] += stride;
        }
        out[1] = graph.five[1];";
    check("", body, &[6, 302]);
}

#[test]
fn continuing_blocks_store_through_paths() {
    let body = "
        out[0] = 0;
        loop {
            let stride = graph.nodes[0].pos[1];
            continuing {
                out[note(1, 0)] += stride;
                break if out[0] >= 6;
            }
        }
        out[1] = trace;";
    check(TRACE, &body.replace("let stride", "var stride"), &[6, 111]);
    if matches!(gpu().capabilities().adapter.backend, Backend::Gl | Backend::Dx12) {
        let marked = program(TRACE, &body.replace("+= stride", "+= «stride»"));
        assert_none([judge_refusal(&marked, &["naga", "OpenGL", "`var`"])]);
    } else {
        check(TRACE, body, &[6, 111]);
    }
}

#[test]
fn a_component_store_evaluates_its_indices_once_in_order() {
    let body = "
        graph.nodes[note(1, 0)].dir[note(2, 1)] += f32(note(3, 5));
        graph.nodes[note(4, 0)].turn[note(5, 1)][note(6, 0)] *= f32(note(7, 2));
        graph.nodes[note(8, 0)].dir.z = f32(note(9, 8));
        out[0] = trace;";
    let graph = check(TRACE, body, &[123_456_789]);
    assert_eq!(graph.nodes[0].dir, [1.0, 7.0, 8.0]);
    assert_eq!(graph.nodes[0].turn, [[1.0, 2.0], [6.0, 4.0]]);
}

#[test]
fn operands_and_arguments_are_read_from_the_left() {
    let items = format!("{TRACE} fn first(a: i32, b: i32) -> i32 {{ return a; }}");
    let body = "
        let v = graph.five;
        out[0] = v[0] + overwrite(v, 0, 50) + v[0];
        out[1] = first(v[1], overwrite(v, 1, 50));";
    check(&items, body, &[56, 2]);
}

#[test]
fn built_ins_over_handles_evaluate_each_argument_once() {
    let body = "
        let part = slice(graph.grid[note(1, 1)], u32(note(2, 1)), u32(note(3, 2)), note(4, 1));
        out[0] = part[1];
        out[1] = value_or(graph.nodes[note(5, 0)].limit, note(6, -1));
        out[2] = find(graph.ages, u32(note(7, 7))).value;
        atomicAdd(&graph.nodes[note(8, 0)].hits, u32(note(9, 1)));
        out[3] = trace;";
    check(TRACE, body, &[5, 6, 77, 123_456_789]);
}

#[test]
fn a_length_evaluates_its_list_even_when_the_length_is_fixed() {
    let items = format!("{TRACE} fn noted(g: Graph) -> Graph {{ _ = note(1, 0); return g; }}");
    let body = "
        out[0] = i32(noted(graph).five.len);
        for (var k = 0u; k < graph.grid[note(2, 0)].len; k++) {}
        out[1] = trace;";
    check(&items, body, &[5, 1222]);
}

#[test]
fn a_store_goes_to_the_handle_held_before_the_right_side() {
    let items = "
        var<private> held: Vec<i32>;
        var<private> at = 0;
        fn swap(to: Vec<i32>) -> i32 { held = to; at = 1; return 7; }";
    let body = "held = out; held[at] = swap(graph.five); out[1] = held[0];";
    check(items, body, &[7, 1]);
}

#[test]
fn a_guard_keeps_a_path_from_being_evaluated() {
    let body = "
        let node = graph.nodes[1];
        out[0] = i32(node.pos.len > 0u && node.pos[0] == 1);
        out[1] = i32(!node.next.is_some || node.next.value.total == 1);
        if node.shape.tag != Shape_Disc { out[2] = 2; } else if node.shape.Disc.radius > 0.0 {}
        let pos = graph.nodes[0].pos;
        var k = 0u;
        while k < pos.len && pos[k] > 0 { k++; }
        out[3] = i32(k);";
    check("", body, &[0, 1, 2, 3]);
}

#[test]
fn a_loop_sees_stores_to_what_it_reads() {
    let items = "fn bump(n: Node) { n.total++; }";
    let body = "
        out[0] = 0;
        for (var k = 0; k < 3; k++) { out[0] += graph.nodes[0].total; bump(graph.nodes[0]); }
        out[1] = 0;
        for (var k = 0; k < graph.five[4]; k++) { graph.five[4]--; out[1]++; }
        out[2] = 0;
        var list = graph.nodes[0].pos;
        for (var k = 0u; k < list.len; k++) { out[2] += list[k]; list = graph.nodes[2].pos; }";
    check(items, body, &[33, 3, 6]);
}
