//! The readers of edge lists and Matrix Market files.

use std::{env, fs, process};

use crate::graph::edges::Edges;
use crate::{assert_refused, parse_graph as parse, table};

/// 10 -> 30 and 30 -> 20.
fn two_edges() -> Edges {
    Edges { ids: vec![10, 20, 30], names: Vec::new(), arcs: vec![[0, 2], [2, 1]], directed: true }
}

#[test]
fn edge_lists_in_every_dress() {
    for text in [
        "10 30\n30 20",
        "# Directed graph\r\n# FromNodeId\tToNodeId\r\n10\t30\r\n30\t20\r\n",
        "# old line ends\r10 30\r30 20\r",
        "\n  10   30  \n\n% between\n30\t20\n\n",
        "10,30\n30, 20\n,\n",
        "node_1;node_2\n10;30\n30;20\n",
        "\"Source\",\"Target\"\n\"10\",\"30\"\n\"30\",\"20\"\n",
        "target,source\n30,10\n20,30\n",
        "followed,from\n30,10\n20,30\n",
        ",weight,src,dst\n0,7,10,30\n1,8,30,20\n",
        "10.0 30.0 0.5\n30.0 20.0 1e3\n",
        "1.000000000000000000e+01 3.000000000000000000e+01\n3e+01 2.0E+01\n",
        "sep=;\n10;30\n30;20;\n",
        "note,from,to\n\"late, \"\"very\"\"\",10,30\nnone,30,20\n",
        ",source\n30,10\n20,30\n",
        "10 30 late\n30\t20\tearly\n",
        "10 30\n10 30\n20 20\n30 20\n",
    ] {
        assert_eq!(parse(text).expect(text), two_edges(), "{text:?}");
    }
}

#[test]
fn titles_and_empty_columns_are_skipped() {
    for text in [
        "Votes,\n,\nfrom,to\n10,30\n30,20\n",
        "Votes; all, 2020\nSecond draft\n\ntarget,source\n30,10\n20,30\n",
        "2020 votes\nfrom to\n10 30\n30 20\n",
        "Votes of 2020\nvoter,candidate\n10,30\n30,20\n",
        "Votes of the year\n10 30\n30 20\n",
        "Votes\n10\t30\n30\t20\n",
        ",10,30\n,30,20\n",
        "\t\t10\t30\n\t\t30\t20\n",
        ";Votes;\n;;\n;followed;from\n;30;10\n;20;30\n",
        "a,b,\n10,30,\n30,20,\n",
    ] {
        assert_eq!(parse(text).expect(text), two_edges(), "{text:?}");
    }
}

#[test]
fn a_title_does_not_hide_the_format() {
    assert!(!parse("Roads\n% sym\n1 2\n").unwrap().directed);
    let text = "Roads\n%%MatrixMarket matrix coordinate real general\n4 4 2\n1 3 1\n3 2 1\n";
    assert_eq!(parse(text).unwrap(), Edges { ids: vec![1, 2, 3, 4], ..two_edges() });
}

#[test]
fn a_comment_marks_an_edge_list_undirected() {
    for comment in ["# Undirected graph: g.txt", "% sym unweighted"] {
        let edges = parse(&format!("{comment}\n1 2\n2 1\n3 2\n")).unwrap();
        assert_eq!(edges.arcs, [[0, 1], [1, 0], [1, 2], [2, 1]]);
        assert_eq!(edges.count(), 2);
    }
}

#[test]
fn ids_keep_all_64_bits() {
    assert_eq!(parse("18446744073709551615 0").unwrap().ids, [0, u64::MAX]);
}

#[test]
fn bad_edge_lists_name_the_line() {
    for (text, message) in [
        ("", "no edges"),
        ("# only a comment\n", "no edges"),
        ("source,target\n", "a header but no edges"),
        ("# comment\n\n1 2\n3 x\n", "line 4: `x` is not a node id"),
        ("1 2\r\n3 4-\r\n", "line 2: `4-`"),
        ("1 2\n1.5 2\n", "line 2: `1.5`"),
        ("1 x\n2 3\n", "line 1: `x`"),
        ("25.000 2\n2 3\n", "line 1: `25.000`"),
        ("1,2\n#DIV/0!,3\n", "line 2: `#DIV/0!`"),
        ("#N/A,3\n1,2\n", "line 1: `#N/A`"),
        ("1.23457E+11 2\n2 3\n", "line 1: `1.23457E+11`"),
        ("1 2\n2.5e0 3\n", "line 2: `2.5e0`"),
        ("1,2\n3,\n", "line 2: a node id is empty"),
        (",1,2\n3,4,5\n", "line 1: a node id is empty"),
        ("1,\n2,3\n", "line 1: a node id is empty"),
        ("1x2\n3 4\n", "line 1: expected two node ids"),
        ("ten 2\n2 3\n3 4\n", "line 1: `ten`"),
        ("1 2 late\n3 4\n", "line 2: expected 3 columns"),
        ("1,2\nfrom,to\n3,4\n", "line 2: `from`"),
        ("\"a\" \"b\"\n\"1\" 5 6\n", "line 2: expected 2 columns"),
        ("7\n", "line 1: expected two node ids"),
        ("1 2\n3\n", "line 2: expected 2 columns, as on line 1, but found 1"),
        ("1 2\n3 4 5\n", "line 2: expected 2 columns"),
        ("1\t2\n1,412\t3\n", "line 2: `1,412`"),
        ("id,a,b\n0,1,2\n", "name them `source` and `target`"),
    ] {
        assert_refused(parse(text), message);
    }
}

fn matrix(banner: &str, body: &str) -> anyhow::Result<Edges> {
    parse(&format!("%%MatrixMarket matrix {banner}\n% comment\n{body}"))
}

#[test]
fn general_matrix_is_directed_and_keeps_lone_nodes() {
    for (field, value) in [("pattern", ""), ("Real", "\t-1e3"), ("complex", " 1 0")] {
        let body = format!("4\t4\t3\n1 3{value}\n2 2{value}\n 3  2{value}\n\n");
        let edges = matrix(&format!("coordinate {field} general"), &body).unwrap();
        assert_eq!(edges, Edges { ids: vec![1, 2, 3, 4], ..two_edges() });
    }
}

#[test]
fn symmetric_matrix_is_undirected() {
    for symmetry in ["symmetric", "skew-symmetric", "Hermitian"] {
        let edges = matrix(&format!("coordinate integer {symmetry}"), "2 2 1\n2 1 5").unwrap();
        assert_eq!((edges.count(), edges.arcs), (1, vec![[0, 1], [1, 0]]));
    }
}

#[test]
fn bad_matrices_name_the_line() {
    for (banner, message) in [
        ("array real general", "line 1: expected `matrix coordinate"),
        ("coordinate text general", "line 1: `text`"),
        ("coordinate real upper", "line 1: `upper`"),
    ] {
        assert_refused(matrix(banner, "1 1 0"), message);
    }
    for (body, message) in [
        ("", "size is missing"),
        ("0 0 0", "no nodes"),
        ("3 3\n", "line 3: expected 3 columns"),
        ("3 4 0", "line 3: a graph's matrix is square"),
        ("9000000000 9000000000 0", "line 3: 9000000000 nodes"),
        ("3 3 2\n1 2", "line 3: the size promises 2 entries, but 1 follow"),
        ("3 3 1\n1 2\n2 3", "promises 1 entries, but 2 follow"),
        ("3 3 1\n0 2", "line 4: index 0 is not in 1 to 3"),
        ("3 3 1\n1 4", "line 4: index 4"),
        ("3 3 1\n1 2 3", "line 4: expected 2 columns"),
    ] {
        assert_refused(matrix("coordinate pattern general", body), message);
    }
}

#[test]
fn files_as_windows_saves_them() {
    let file = env::temp_dir().join(format!("usm-edges-{}.csv", process::id()));
    let text = "\u{feff}10,30\r\n30,20\r\n";
    let utf16 = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.into(), utf16, b"# caf\xe9\n10 30\n30 20".to_vec()] {
        fs::write(&file, bytes).unwrap();
        assert_eq!(table::read(&file, parse).unwrap(), two_edges());
    }
    fs::remove_file(&file).unwrap();
    assert_refused(table::read(&file, parse), &format!("cannot read {}", file.display()));
}
