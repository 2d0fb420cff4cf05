//! Line endings, tabs, a byte-order mark and non-ASCII text change neither results nor places.

use crate::common::quoted;
use crate::support::{assert_none, attempt, check, judge_refusal};

const SOURCE: &str = "// plain
fn main(i: u32, graph: Graph, out: Vec<i32>) {
    /* plain
       plain */ out[0] = graph
        .nodes[0] // plain
        . /* plain */ pos [ 2 ];
    /* plain */ out[1] = graph.LAST;
}
";

/// The source as different editors would save it.
fn dressed(source: &str) -> [String; 5] {
    let crlf = |text: &str| text.replace('\n', "\r\n");
    let tabs = |text: &str| text.replace("    ", "\t");
    let mark = |text: &str| format!("\u{feff}{text}");
    let wide = |text: &str| text.replace("plain", "größe 長さ 🦀");
    let all = mark(&crlf(&tabs(&wide(source))));
    [crlf(source), tabs(source), mark(source), wide(source), all]
}

#[test]
fn results_and_the_lines_of_faults_are_the_same() {
    for source in dressed(&SOURCE.replace("LAST", "grid[2][0]")) {
        let outcome = attempt(&source, 2);
        assert_eq!(outcome.out, [3, 0]);
        let fault = outcome.fault.expect("a fault").to_string();
        assert!(fault.contains("line 7") && quoted(&fault).contains("graph.grid[2]"), "{fault}");
        assert!(!fault.contains('\r'), "{fault:?}");
    }
}

#[test]
fn columns_count_characters() {
    for mistake in ["«f»iev[0]", "five[0] + «m»issing", "five[0] «$»"] {
        let sources = dressed(&SOURCE.replace("LAST", mistake));
        assert_none(sources.map(|source| judge_refusal(&source, &[])));
    }
}

#[test]
fn a_byte_order_mark_takes_no_column() {
    let source = "\u{feff}fn main(i: u32, graph: Graph, out: Vec<i32>) { _ = graph.«x»; }";
    assert_none([judge_refusal(source, &[])]);
}

#[test]
fn every_blank_of_wgsl_separates_and_every_line_break_ends_a_comment() {
    let breaks = ['\n', '\u{b}', '\u{c}', '\r', '\u{85}', '\u{2028}', '\u{2029}'];
    let mut body = String::from("let\u{200e}one\u{200f}=\t1; out[0] = 0;");
    body.extend(breaks.map(|end| format!("// out[0] = 100;{end}out[0]{end}+= one;")));
    check("", &body, &[7]);
}

#[test]
fn identifiers_may_be_in_any_script() {
    let items = "fn 合計(größe: Node) -> i32 { return größe.total; }";
    check(items, "let δ = graph.nodes[2]; out[0] = 合計(δ);", &[30]);
}

#[test]
fn a_source_may_end_in_a_comment() {
    let source = "fn main(i: u32, graph: Graph, out: Vec<i32>) { out[0] = 1; } // no line break";
    assert_eq!(attempt(source, 1).out, [1]);
}
