//! A source means the same with other blanks, parentheses and comments.
//!
//! `USM_RESPELL=SEED scripts/test` does this to every kernel of the tests; these are the quick ones.

use usm_core::__private::lower;

use crate::common::respell::respell;
use crate::mutation::SEEDS;
use crate::support::{attempt, program};
use crate::world::Args;

#[test]
fn every_spelling_of_the_seeds_is_accepted() {
    for (source, seed) in SEEDS.iter().flat_map(|source| (0..20).map(move |seed| (source, seed))) {
        let respelt = respell(source, seed);
        if let Err(error) = lower::<Args>(&respelt, "main") {
            panic!("{error}\nin:\n{respelt}");
        }
    }
}

#[test]
fn every_spelling_gives_the_same_result() {
    let items = "fn last(n: Node) -> Node { var at = n; while at.next.is_some { at = at.next.value; } return at; }
        fn name_of(n: Node) -> String { return n.name; }";
    let body = "
        for (var j = 0u; j < graph.grid.len; j++) {
            for (var k = 0u; k < graph.grid[j].len; k++) { graph.grid[j][k] *= last(graph.nodes[0]).total; }
        }
        let n = graph.nodes[0];
        if n.limit.is_some { out[0] = n.limit.value; }
        switch n.shape.tag { case Shape_Disc { n.shape.Disc.radius += n.dir.y; } default {} }
        if n.shape.tag == Shape_Disc && !n.alive { n.small++; }
        atomicAdd(&n.hits, name_of(n).len);
        out[1] = value_or(find(graph.ages, 7), 0) + slice(n.pos, 2, 3, -1)[i];";
    let source = program(items, body);
    let expected = attempt(&source, 2);
    assert_eq!(expected.out, [6, 80]);
    for seed in 0..12 {
        let respelt = respell(&source, seed);
        let found = attempt(&respelt, 2);
        assert!(
            found.fault.is_none() && found.out == expected.out && found.graph == expected.graph,
            "{respelt}"
        );
    }
}

#[test]
fn respelling_changes_all_three() {
    let respelt: String =
        (0..20).map(|seed| respell("if a.b { c[i] = f(x, 1e+2); }", seed)).collect();
    for part in ["if(a", "/*", "]=f(", "(1e+2)"] {
        assert!(respelt.contains(part), "{part} is not in {respelt}");
    }
}
