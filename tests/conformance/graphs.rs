//! The graph algorithms: published answers, and awkward shapes against the CPU versions.

use std::sync::LazyLock;

use anyhow::Result;
use usm_core::DeviceBox;

use crate::graph::cpu;
use crate::graph::device::{self, Algorithms, Components, Graph, UNREACHED};
use crate::graph::edges::Edges;
use crate::{assert_refused, common, parse_graph, published};

static ON: LazyLock<Algorithms> = LazyLock::new(|| Algorithms::new(&common::gpu()).unwrap());

fn upload(edges: &Edges) -> DeviceBox<Graph> {
    ON.build(edges).unwrap()
}

#[test]
fn the_kernels_check_with_no_warning() -> Result<()> {
    let source = device::source();
    let mut checked = vec![
        source.check::<(Graph, Vec<Vec<u32>>, Vec<u32>, u32)>("expand"),
        source.check::<(Graph,)>("incoming_share"),
        source.check::<(Graph, f32, f32)>("damp_rank"),
    ];
    checked.extend(["link", "link_later"].map(|it| source.check::<(Graph, Vec<[u32; 2]>)>(it)));
    checked.extend(["lead_self", "shortcut"].map(|it| source.check::<(Graph,)>(it)));
    let with_list = ["hook", "count_member", "count_triangles"];
    checked.extend(with_list.map(|it| source.check::<(Graph, Vec<u32>)>(it)));
    for warnings in checked {
        assert_eq!(warnings?, []);
    }
    Ok(())
}

/// One Graphalytics pair: its graph, and the answer for each node in order.
struct Pair {
    edges: Edges,
    answers: Vec<String>,
}

/// The directed and the undirected pair of an algorithm.
fn graphalytics(algorithm: &str) -> [Pair; 2] {
    [("dir", true), ("undir", false)].map(|(kind, directed)| {
        let name = format!("graphalytics/{algorithm}/{kind}");
        let edges = published(&format!("{name}-input"), |text| adjacency(text, directed));
        let (ids, answers): (Vec<u64>, _) = published(&format!("{name}-output"), |text| {
            let lines = text.lines().map(|line| line.split_once(' ').unwrap());
            lines.map(|(id, answer)| Ok((id.parse::<u64>()?, answer.to_owned()))).collect()
        });
        assert_eq!(edges.ids, ids, "{name}");
        Pair { edges, answers }
    })
}

/// Each line is a node and its neighbours.
fn adjacency(text: &str, directed: bool) -> Result<Edges> {
    let (mut ids, mut pairs) = (Vec::new(), Vec::new());
    for line in text.lines() {
        let line: Vec<u64> = line.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
        ids.push(line[0]);
        pairs.extend(line[1..].iter().map(|&to| [line[0], to]));
    }
    Edges::new(ids, &pairs, directed)
}

#[test]
#[cfg_attr(not(usm_data), ignore = "needs USM_DATA")]
fn graphalytics_breadth_first_search() {
    for Pair { edges, answers } in graphalytics("bfs") {
        let source = edges.ids.binary_search(&1).unwrap() as u32;
        let depths = ON.search(&upload(&edges), source).unwrap().read().unwrap();
        let text = |&depth: &u32| match depth {
            UNREACHED => i64::MAX.to_string(),
            _ => depth.to_string(),
        };
        assert_eq!(depths.iter().map(text).collect::<Vec<_>>(), answers);
    }
}

#[test]
#[cfg_attr(not(usm_data), ignore = "needs USM_DATA")]
fn graphalytics_page_rank() {
    for (Pair { edges, answers }, iterations) in graphalytics("pr").into_iter().zip([14, 26]) {
        let ranks = ON.page_rank(&upload(&edges), iterations).unwrap().read().unwrap();
        assert_eq!(ranks.len(), answers.len());
        for (rank, answer) in ranks.into_iter().zip(answers) {
            let error = f64::from(rank) / answer.parse::<f64>().unwrap() - 1.0;
            assert!(error.abs() <= 1e-4, "{rank} is not {answer}");
        }
    }
}

#[test]
#[cfg_attr(not(usm_data), ignore = "needs USM_DATA")]
fn graphalytics_weak_components() {
    for Pair { edges, answers } in graphalytics("wcc") {
        let leaders = ON.components(&upload(&edges)).unwrap().leaders;
        let label = |&leader: &u32| edges.ids[leader as usize].to_string();
        assert_eq!(leaders.iter().map(label).collect::<Vec<_>>(), answers);
    }
}

#[test]
#[cfg_attr(not(usm_data), ignore = "needs USM_DATA")]
fn snap_wiki_vote() {
    let edges = published("graphs/wiki-Vote.txt", parse_graph);
    assert_eq!((edges.ids.len(), edges.count()), (7115, 103_689));
    let graph = upload(&edges);
    assert_eq!(ON.components(&graph).unwrap().largest, 7066);
    assert_eq!(ON.triangles(&graph).unwrap(), 608_389);

    let ranks = ON.page_rank(&graph, 50).unwrap().read().unwrap();
    let (rank, id) = ranks.iter().zip(edges.ids).max_by(|a, b| a.0.total_cmp(b.0)).unwrap();
    assert_eq!(id, 4037);
    // The published 0.00460 has three digits.
    assert!((rank - 0.00460).abs() < 1e-5, "{rank}");
}

#[test]
#[cfg_attr(not(usm_data), ignore = "needs USM_DATA")]
fn suitesparse_triangles() {
    for (name, nodes, triangles) in [("karate", 34, 45), ("bcsstk13", 2003, 342_300)] {
        let edges = published(&format!("graphs/{name}.mtx"), parse_graph);
        assert_eq!((edges.ids.len(), edges.directed), (nodes, false));
        assert_eq!(ON.triangles(&upload(&edges)).unwrap(), triangles, "{name}");
    }
}

fn agrees_with_cpu(edges: &Edges) -> Result<()> {
    let graph = upload(edges);
    let source = edges.busiest();
    cpu::check_search(edges, source, &ON.search(&graph, source)?.read()?)?;
    cpu::check_page_rank(edges, 5, &ON.page_rank(&graph, 5)?.read()?)?;
    cpu::check_components(edges, &ON.components(&graph)?)?;
    cpu::check_triangles(edges, ON.triangles(&graph)?)
}

#[test]
fn skewed_graph() -> Result<()> {
    agrees_with_cpu(&Edges::skewed(10, 8)?)
}

#[test]
fn nodes_without_edges() -> Result<()> {
    agrees_with_cpu(&Edges::new(vec![4, 9], &[], true)?)
}

/// Some software drivers end a thread's loops after 65,535 rounds.
#[test]
fn hub_with_more_edges_than_one_thread_may_loop_over() -> Result<()> {
    let wheel: Vec<_> = (1..70_000).flat_map(|rim| [[0, rim], [rim, rim + 1]]).collect();
    agrees_with_cpu(&Edges::new(Vec::new(), &wheel, false)?)
}

#[test]
fn long_chain_is_one_component() -> Result<()> {
    let chain: Vec<_> = (0..70_000).map(|node| [node + 1, node]).collect();
    let edges = Edges::new(Vec::new(), &chain, true)?;
    cpu::check_components(&edges, &ON.components(&upload(&edges))?)
}

#[test]
fn search_of_many_levels_can_be_repeated() -> Result<()> {
    let chain: Vec<_> = (0..100).map(|node| [node, node + 1]).collect();
    let edges = Edges::new(Vec::new(), &chain, true)?;
    let graph = upload(&edges);
    for source in [0, 90, 100] {
        cpu::check_search(&edges, source, &ON.search(&graph, source)?.read()?)?;
    }
    Ok(())
}

#[test]
fn cpu_checks_notice_wrong_results() {
    let cycle = parse_graph("5 6\n6 7\n7 5").unwrap();
    assert_refused(cpu::check_search(&cycle, 0, &[0, 1, 1]), "depth of id 7 is 1");
    assert_refused(cpu::check_page_rank(&cycle, 3, &[0.333; 3]), "rank of id 5");
    assert_refused(cpu::check_triangles(&cycle, 3), "3 on the device but 1");
    let split = Components { leaders: vec![0, 1, 0], largest: 2 };
    assert_refused(cpu::check_components(&cycle, &split), "leader of id 6");
}
