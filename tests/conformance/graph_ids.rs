//! Edge lists whose ids are text, negative, or numbered for each of two sides.

use crate::graph::edges::Edges;
use crate::graph::formats;
use crate::graph::ids::IdSyntax;
use crate::{assert_refused, parse_graph};

/// The arcs by the names of their ends.
fn arcs(edges: &Edges) -> String {
    let arc = |arc: &[u32; 2]| arc.map(|node| edges.name(node as usize)).join(">");
    edges.arcs.iter().map(arc).collect::<Vec<_>>().join(" ")
}

#[test]
fn text_ids_in_every_dress() {
    for text in [
        "ann cy\ncy bob\n",
        "# friends of ann\nann\tcy\t0.5\n# more\ncy\tbob\t2\n",
        "Target,Source\ncy,ann\nbob,cy\n",
        "followed,from\ncy,ann\nbob,cy\n",
        "Friends,,\n,,\n,source,target\n,ann,cy\n,cy,bob\n",
        "Old friends\nfrom to\nann cy\ncy bob\n",
        "Old friends\nann,cy\ncy,bob\n",
    ] {
        assert_eq!(arcs(&parse_graph(text).expect(text)), "ann>cy cy>bob", "{text:?}");
    }
}

#[test]
fn ids_of_every_kind() {
    for (text, expected) in [
        ("-1 2\n2 -10.0\n-1e+01 -1\n", "-10>-1 -1>2 2>-10"),
        ("-1 18446744073709551615\n", "-1>18446744073709551615"),
        ("10.0.0.1,10.0.0.2\n10.0.0.2,10.0.0.1\n", "10.0.0.1>10.0.0.2 10.0.0.2>10.0.0.1"),
        ("\"Lee, A\" \"New York\"\n\"New York\" x\n", "Lee, A>New York New York>x"),
        ("source a\na sink\n", "a>sink source>a"),
        ("user,item\n1,pen\n2,ink\n", "1>pen 2>ink"),
        ("a b\nb 1984\nb c\n", "a>b b>1984 b>c"),
        ("a b 1\nc d 2\n", "a>b c>d"),
        ("a A\nA b\n", "A>b a>A"),
    ] {
        assert_eq!(arcs(&parse_graph(text).expect(text)), expected, "{text:?}");
    }
}

#[test]
fn the_flag_makes_every_id_text() {
    let text = "from,to\n7,007\n007,NA\n7,1.5\n# a comment, too\n#gpu,7\n";
    assert_refused(parse_graph(text), "--text-ids");
    assert_eq!(arcs(&formats::parse(text, IdSyntax::Text).unwrap()), "#gpu>7 007>NA 7>007 7>1.5");
}

#[test]
fn doubtful_ids_name_the_line() {
    for (text, message) in [
        ("1 2\n2 1O\n10 1\n", "line 2: `1O` is not a node id"),
        ("1,pen\n2,pen\n2x,ink\n", "line 3: `2x` is not a node id"),
        ("fan,idol\nann,bob\nbob,cy\n", "line 1: `fan` and `idol` could be a header or an edge"),
        ("0,1\nann,bob\nbob,cy\n", "line 1: `0` and `1` could be a header"),
        ("knows,1,2\nknows,2,3\n", "add a header"),
        ("a,b\nb,c\nc,a\nc,#N/A\n", "line 4: `#N/A` looks like a missing value"),
        ("a,b\nb,c\nc,a\nTotal,\n", "line 4: a node id is empty"),
        ("from,to\na,b\nfrom,to\nb,c\n", "line 3: [\"from\", \"to\"] repeats the header"),
        ("ann,bob\nfrom,to\nbob,cy\n", "line 1: `bob` is a node id, but"),
        ("from,to\na,b\n#gpu,c\n", "line 3: `#gpu` could start an edge"),
        ("#gpu,a\na,b\nb,c\n", "line 1: `a` is a node id, but"),
        ("from,to\nJos\u{fffd},b\n", "save the file as UTF-8"),
    ] {
        assert_refused(parse_graph(text), message);
    }
}

#[test]
fn the_sides_of_a_bipartite_graph_stay_apart() {
    for top in ["% bip unweighted\n% 3 2 2", "%bip", "Ratings\n% bip\n% undirected"] {
        let edges = parse_graph(&format!("{top}\n1 1\n1 2\n2 1\n")).unwrap();
        assert_eq!(edges.names, ["1 (left)", "2 (left)", "1 (right)", "2 (right)"]);
        assert_eq!(edges.arcs, [[0, 2], [0, 3], [1, 2], [2, 0], [2, 1], [3, 0]]);
        assert_eq!(edges.count(), 3);
    }
}
