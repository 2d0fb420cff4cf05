//! Every kind of fault: the read gives zero, the store is dropped, and the error says where.

use crate::common::quoted;
use crate::support::{assert_none, attempt, check, program, sample, unmark};

/// Runs a statement that faults on its marked path and must leave zero in `out[0]`.
fn judge(marked: &str, parts: &[&str]) -> Option<String> {
    let items = "struct Holder { node: Node }";
    let body = format!("out[0] = 0;\n{marked}\nout[1] = 1;");
    let (source, [(line, _), _]) = unmark(&program(items, &body));
    let outcome = attempt(&source, 2);
    let Some(fault) = outcome.fault.map(|fault| fault.to_string()) else {
        return Some(format!("no fault: {marked}"));
    };
    let (line, path) = (format!("line {line}"), marked.split(['«', '»']).nth(1)?);
    let complaint = if outcome.out != [0, 1] {
        format!("out is {:?}", outcome.out)
    } else if outcome.graph != sample() {
        "the graph changed".into()
    } else {
        let mut due = ["main", &line, path].into_iter().chain(parts.iter().copied());
        format!("lacks {:?}", due.find(|part| !quoted(&fault).contains(&quoted(part)))?)
    };
    Some(format!("{complaint}: {marked}\n=> {fault}"))
}

#[track_caller]
fn assert_faults(cases: &[(&str, &[&str])]) {
    assert_none(cases.iter().map(|(marked, parts)| judge(marked, parts)));
}

#[test]
fn a_read_out_of_range_gives_zero() {
    assert_faults(&[
        ("out[0] = «graph.nodes[0].pos[i + 3]»;", &["index 3", "length 3"]),
        ("out[0] = «graph.nodes[1].pos[i]»;", &["index 0", "length 0"]),
        ("out[0] = «graph.nodes[i + 17]».total;", &["index 17", "length 3"]),
        ("out[0] = «graph.grid[1][i32(i) - 1]»;", &["index -1", "length 3"]),
        ("out[0] = «graph.grid[1][i - 1]»;", &["index 4294967295"]),
        ("out[0] = «graph.five[i + 5]»;", &["index 5", "length 5"]),
        ("out[0] = «graph.boxed[i + 2]».total;", &["index 2", "length 2"]),
        ("out[0] = i32(«graph.nodes[0].name[6]»);", &["index 6", "length 6"]),
        ("out[0] = «graph.ages.values[2]»;", &["index 2", "length 2"]),
    ]);
}

#[test]
fn all_that_lies_behind_a_fault_reads_as_zero() {
    let marked = "let n = «graph.nodes[3]»;
        out[0] = i32(n.pos.len + n.name.len + n.shape.tag + n.pair._1 + n.small + n.size)
            + i32(n.next.is_some) + i32(n.alive) + n.pos[0] + n.next.value.total
            + i32(length(n.dir) + n.turn[1].y + n.shape.Disc.radius) + value_or(n.limit, 0);";
    assert_faults(&[(marked, &["index 3", "length 3"])]);
}

#[test]
fn a_store_out_of_range_is_dropped() {
    assert_faults(&[
        ("«graph.nodes[0].pos[3]» = 1;", &["index 3"]),
        ("«graph.grid[1][i32(i) - 1]» += 1;", &["index -1"]),
        ("«graph.nodes[0].name[6]» = 65;", &["index 6"]),
        ("«graph.nodes[3]».dir.y = 1.0;", &["index 3"]),
        ("let n = «graph.nodes[3]»; n.small++; n.alive = true; n.pos[0] = 1; n.size = 1;", &[]),
        ("out[0] = i32(atomicAdd(&«graph.nodes[3]».hits, 1u));", &["index 3"]),
        ("out[0] = i32(atomicAdd(&«graph.nodes[3]».heat, 1.0));", &["index 3"]),
        ("out[0] = atomicExchange(&«out[2]», 5);", &["index 2", "length 2"]),
    ]);
}

#[test]
fn a_component_out_of_range_reaches_no_neighbour() {
    assert_faults(&[
        ("«graph.nodes[0].dir[i + 3]» = 9.0;", &["index 3", "length 3"]),
        ("«graph.nodes[0].turn[i + 2]» = vec2(9.0);", &["index 2", "length 2"]),
        ("«graph.nodes[0].turn[0][i + 2]» += 9.0;", &["index 2", "length 2"]),
        ("out[0] = i32(«graph.nodes[0].dir[i + 3]»);", &["index 3", "length 3"]),
    ]);
}

#[test]
fn a_missing_option_is_a_fault() {
    assert_faults(&[
        ("out[0] = «graph.nodes[1].limit.value»;", &["None"]),
        ("«graph.nodes[1].limit.value» = 1;", &["None"]),
        ("«graph.nodes[1].next.value».total = 1;", &["None"]),
        ("out[0] = «find(graph.ages, 4).value»;", &[]),
    ]);
}

#[test]
fn the_wrong_variant_is_a_fault() {
    assert_faults(&[
        ("out[0] = i32(«graph.nodes[2].shape.Disc».radius);", &["variant"]),
        ("«graph.nodes[1].shape.Disc».radius = 1.0;", &["variant"]),
        ("out[0] = i32(«graph.nodes[0].shape.Path»._0.len);", &["variant"]),
    ]);
}

#[test]
fn an_unset_handle_is_a_fault() {
    assert_faults(&[
        ("var n: Node; out[0] = «n.total»;", &["set"]),
        ("var n: Node; if i > 0 { n = graph.nodes[0]; } «n.total» = 1;", &["set"]),
        ("var v: Vec<i32>; if i > 0 { v = out; } «v[0]» = 1;", &[]),
        ("var s: array<Node, 2>; s[0] = graph.nodes[0]; out[0] = «s[1].total»;", &["set"]),
        ("let h = Holder(); out[0] = i32(«h.node.pos».len);", &["set"]),
        ("var g: Graph; out[0] = «g.five»[0];", &["set"]),
    ]);
}

#[test]
fn a_slice_stays_within_its_list() {
    assert_faults(&[
        ("let s = «slice(graph.grid[0], 1, 2, 1)»; s[1] = 9; out[0] = s[1];", &[]),
        ("let s = «slice(graph.grid[1], 0, 2, -1)»; s[1] = 9; out[0] = s[1];", &[]),
        ("let s = «slice(graph.five, 0, 5, 0x40000000)»; s[4] = 9; out[0] = s[4];", &[]),
        ("let s = «slice(graph.five, 2, i - 1, 1)»; s[3] = 9; out[0] = s[3];", &[]),
        ("let s = slice(graph.five, 1, 2, 1); «s[2]» = 9;", &["index 2", "length 2"]),
    ]);
}

#[test]
#[cfg(target_pointer_width = "64")]
fn a_usize_that_does_not_fit_is_a_fault() {
    assert_faults(&[("out[0] = i32(«graph.nodes[2].size»);", &["fit"])]);
}

#[test]
fn a_fault_names_the_line_of_the_path_in_a_long_statement() {
    assert_faults(&[("out[0] =\n0 *\n«graph.grid[0][2]»\n* 1;", &["index 2"])]);
}

#[test]
fn a_path_that_is_never_reached_is_no_fault() {
    let items = "fn never(g: Graph) -> i32 { return g.nodes[50].total; }";
    let body = "
        let empty = graph.nodes[1];
        out[0] = 0;
        for (var k = 0u; k < empty.pos.len; k++) {
            out[0] += graph.nodes[99].pos[k] + empty.next.value.total + never(graph);
        }
        while empty.alive { out[0] += i32(empty.shape.Disc.radius); }
        for (var k = 0; k < 3; k++) {
            if empty.limit.is_some { out[0] += empty.limit.value; }
            if k >= 0 { continue; }
            out[0] += graph.grid[7][0];
        }
        for (var k = 0u; k < graph.five.len; k++) { if k == 2 { break; } out[0] += graph.grid[0][k]; }
        loop { if i == 0 { break; } graph.boxed[9].total = 1; }
        var unused: Node;
        out[1] = value_or(empty.limit, 4) + value_or(find(graph.ages, 5), 1);";
    assert_eq!(check(items, body, &[3, 5]), sample());
}

#[test]
fn a_loop_over_a_length_still_checks_what_it_cannot_prove() {
    let cases = [
        "for (var k = 0u; k <= v.len; k++) { «v[k]» *= 1; }",
        "for (var k = 0u; k < v.len; k++) { k += 2; «v[k]» = 9; }",
        "for (var k = 0u; k < v.len; k++) { let p = &k; *p = 2; «v[k]» = 9; }",
        "for (var k = 0u; k < v.len; k++) { let k = 2u; «v[k]» = 9; }",
        "for (var k = 0u; k < v.len; k++) { let v = graph.nodes[1].pos; «v[k]» = 9; }",
        "var w = v; for (var k = 0u; k < w.len; k++) { w = graph.nodes[1].pos; «w[k]» = 9; }",
        "for (var k = -1; k < i32(v.len); k++) { out[0] += «v[k]» * i32(k < 0); }",
    ];
    assert_none(cases.map(|case| judge(&format!("let v = graph.grid[0]; {case}"), &["index"])));
}

#[test]
fn an_empty_slice_is_no_fault_wherever_it_starts() {
    let body = "let v = graph.nodes[1].pos;
        out[0] = i32(slice(v, v.len - 1, v.len, -1).len + slice(v, 1, v.len / 2, 2).len);";
    check("", body, &[0]);
}

#[cfg(target_pointer_width = "64")]
#[test]
fn a_key_is_found_beside_others_that_do_not_fit() {
    use std::collections::BTreeMap;

    let source = "fn main(i: u32, v: Tuple<Map<usize, u32>, Map<isize, u32>>) {
        find(v._0, 1).value += value_or(find(v._0, 2), 10) + value_or(find(v._0, 0xffffffff), 20);
        find(v._1, -1).value += value_or(find(v._1, 0), 10) + value_or(find(v._1, 5), 0);
    }";
    let unsigned =
        BTreeMap::from([(1usize, 5u32), (1 << 40, 6), ((1 << 41) + 2, 7), (usize::MAX, 8)]);
    let signed = [isize::MIN, -1 << 32, -(1 << 31) - 1, -1, 5, 1 << 31, 1 << 32, isize::MAX];
    let signed: BTreeMap<_, _> = signed.into_iter().zip(0u32..).collect();
    let (unsigned, signed) = crate::support::apply(&(unsigned, signed), 1, source);
    assert_eq!((unsigned[&1], signed[&-1]), (35, 17));
}
