//! The `Graph` of petgraph.

use petgraph::graph::{DiGraph, Graph, IndexType, NodeIndex, UnGraph};
use petgraph::visit::EdgeRef;
use petgraph::{Directed, EdgeType, Undirected};
use usm_core::{DeviceDeep, at};

use crate::common::{assert_error, gpu};
use crate::support::{Outcome, edited};

#[derive(DeviceDeep, Clone, Debug, Default, PartialEq)]
struct Node {
    name: String,
    total: u32,
}

/// It has loops and parallel edges, and has lost an edge, so that petgraph has renumbered another.
fn random<Ty: EdgeType, Ix: IndexType>(nodes: usize, edges: u32) -> Graph<Node, u32, Ty, Ix> {
    let (mut graph, mut rng) = (Graph::default(), fastrand::Rng::with_seed(3));
    (0..nodes).for_each(|n| _ = graph.add_node(Node { name: n.to_string(), total: 0 }));
    for weight in 0..edges {
        graph.add_edge(
            NodeIndex::new(rng.usize(..nodes)),
            NodeIndex::new(rng.usize(..nodes)),
            weight,
        );
    }
    graph.remove_edge(petgraph::graph::EdgeIndex::new(1));
    graph
}

fn contents<N: Clone, E: Clone, Ty: EdgeType, Ix: IndexType>(
    graph: &Graph<N, E, Ty, Ix>,
) -> (Vec<N>, Vec<(usize, usize, E)>) {
    let edges = graph
        .edge_references()
        .map(|it| (it.source().index(), it.target().index(), it.weight().clone()));
    (graph.node_weights().cloned().collect(), edges.collect())
}

fn check_sums<Ty: EdgeType + Clone, Ix: IndexType + Send + Sync>(
    nodes: usize,
    edges: u32,
) -> Outcome {
    let source = "fn sum(i: u32, g: Graph<Node, u32>) {
        let node = g.nodes[i];
        for (var k = 0u; k < node.edges.len; k++) { node.weight.total += g.edges[node.edges[k]].weight; }
    }
    fn label(e: u32, g: Graph<Node, u32>) { g.edges[e].weight = 1000 * g.edges[e].source + g.edges[e].target; }";
    let mut graph = random::<Ty, Ix>(nodes, edges);
    let expected = graph.map(
        |n, node| Node { total: graph.edges(n).map(|edge| edge.weight()).sum(), ..node.clone() },
        |e, _| graph.edge_endpoints(e).map_or(0, |(a, b)| (1000 * a.index() + b.index()) as u32),
    );
    let device = gpu().upload(&graph)?;
    for (name, count) in [("sum", nodes), ("label", graph.edge_count())] {
        let kernel = gpu().kernel::<(Graph<Node, u32, Ty, Ix>,)>(source, name)?;
        kernel.run(count, (&device,))?;
        kernel.run(count, (&mut graph,))?;
    }
    let mut other = random(4, 9);
    device.download_into(&mut other)?;
    for found in [&graph, &other, &device.download()?] {
        assert_eq!(contents(found), contents(&expected));
    }
    for (n, found) in graph.node_indices().zip(device.view(at![nodes[..].edges]).read()?) {
        let mut expected: Vec<_> = graph.edges(n).map(|edge| edge.id().index() as u32).collect();
        expected.sort();
        assert_eq!(found, expected);
    }
    Ok(())
}

#[test]
fn kernels_see_the_edges_that_petgraph_does() -> Outcome {
    for (nodes, edges) in [(0, 0), (3, 0), (7, 40), (5000, 30_000)] {
        check_sums::<Directed, u32>(nodes, edges)?;
        check_sums::<Undirected, u16>(nodes, edges)?;
    }
    Ok(())
}

#[test]
fn a_graph_is_a_field_and_an_element() -> Outcome {
    let mut device =
        gpu().upload(&vec![(NodeIndex::<u32>::new(1), random::<Undirected, u32>(3, 5))])?;
    device.extend(at![], &[(NodeIndex::new(0), random(2, 3))])?;
    let source = "fn k(i: u32, v: Vec<Tuple<u32, Graph<Node, u32>>>) { push(v[i]._1.nodes[v[i]._0].weight.name, 33); }";
    gpu().kernel::<(Vec<(NodeIndex, UnGraph<Node, u32>)>,)>(source, "k")?.run(2, (&mut device,))?;
    assert_eq!(device.view(at![[..].1.nodes[..2].weight.name]).read()?, [["0", "1!"], ["0!", "1"]]);
    device.view(at![[0].1.edges[..].weight]).fill(8)?;
    let (edge, graph) = (device.view(at![[0].1.edges[2]]).read()?, device.view(at![[0].1]).read()?);
    assert_eq!((edge.source as usize, edge.target as usize, edge.weight), contents(&graph).1[2]);
    assert_eq!(edge.weight, 8);
    Ok(())
}

#[test]
fn only_weights_can_be_written() -> Outcome {
    let ring = |step| DiGraph::<u8, f32>::from_edges((0..5).map(|n| (n, (n + step) % 5, n as f32)));
    for store in [
        "v.edges[0].source = 1;",
        "v.nodes[0].edges[0] = 1;",
        "v.edges[0] = v.edges[1];",
        "swap(v.edges[0], v.edges[1]);",
    ] {
        assert_error(edited(&ring(1), "Graph<u8, f32>", 1, store), &["links of a graph"]);
    }
    for edit in ["remove(v.nodes, 0);", "clear(v.edges);", "push(v.nodes[0].edges, 1);"] {
        assert_error(edited(&ring(1), "Graph<u8, f32>", 1, edit), &["cannot", "graph"]);
    }
    let mut device = gpu().upload(&ring(1))?;
    let (node, edge) = (device.view(at![nodes[1]]).read()?, device.view(at![edges[1]]).read()?);
    let edges = device.view(at![edges]).read()?;
    for result in [
        device.view(at![edges[..].target]).fill(0),
        device.view(at![edges[..].target]).exclusive_scan(),
        device.view(at![nodes[..].edges]).fill(0),
        device.view(at![nodes[0]]).write(&node),
        device.view(at![edges]).copy_from(&device.view(at![edges[..;-1]])),
        edit_view(device.view(at![edges[..].source])),
        device.replace(at![edges[0]], &edge),
        device.replace(at![edges], &edges),
        device.extend(at![edges], &edges),
        device.clear(at![nodes[..].edges]),
        device.sort(at![edges], at![weight]),
        device.sort_rows(at![nodes[..].edges], at![]),
    ] {
        assert_error(result, &["graph"]);
    }
    assert_eq!(contents(&device.download()?), contents(&ring(1)));
    // A whole graph brings links that agree.
    device.view(at![]).write(&ring(2))?;
    assert_eq!(contents(&device.download()?), contents(&ring(2)));
    Ok(())
}

fn edit_view(view: usm_core::View<'_, Vec<u32>>) -> usm_core::Result<()> {
    gpu().kernel::<(Vec<u32>,)>("fn k(i: u32, v: Vec<u32>) { v[i] = 0; }", "k")?.run(1, (view,))
}

#[test]
#[cfg_attr(not(usm_data), ignore = "needs USM_DATA")]
fn page_rank_of_wiki_vote_is_the_published_one() -> Outcome {
    #[derive(DeviceDeep, Default)]
    struct Page {
        rank: f32,
        #[deep(atomic)]
        received: f32,
    }

    #[cfg(target_arch = "wasm32")]
    let text = crate::common::browser::read_data("graphs/wiki-Vote.txt");
    #[cfg(not(target_arch = "wasm32"))]
    let text = std::fs::read_to_string(std::env::var("USM_DATA")? + "/graphs/wiki-Vote.txt")?;
    let votes = text
        .lines()
        .filter(|line| !line.starts_with('#'))
        .filter_map(|line| line.trim().split_once('\t'));
    let by_id = petgraph::graphmap::DiGraphMap::<&str, ()>::from_edges(votes).into_graph::<u32>();
    let pages = by_id.node_count();
    assert_eq!((pages, by_id.edge_count()), (7115, 103_689));
    let graph = gpu()
        .upload(&by_id.map(|_, _| Page { rank: 1.0 / pages as f32, received: 0.0 }, |_, ()| ()))?;

    let source = "alias Web = Graph<Page, Tuple>;
    fn send(i: u32, g: Web) -> f32 {
        let node = g.nodes[i];
        for (var k = 0u; k < node.edges.len; k++) {
            atomicAdd(&g.nodes[g.edges[node.edges[k]].target].weight.received, node.weight.rank / f32(node.edges.len));
        }
        return select(0.0, node.weight.rank, node.edges.len == 0);
    }
    fn receive(i: u32, g: Web, of_sinks: f32) {
        let page = g.nodes[i].weight;
        page.rank = (0.15 + 0.85 * of_sinks) / f32(g.nodes.len) + 0.85 * atomicExchange(&page.received, 0.0);
    }";
    let send = gpu().kernel::<(DiGraph<Page, ()>,)>(source, "send")?;
    let receive = gpu().kernel::<(DiGraph<Page, ()>, f32)>(source, "receive")?;
    let of_sinks = gpu().upload(&0.0f32)?;
    for _ in 0..50 {
        send.reduce(pages, (&graph,), usm_core::Reduce::Sum, &of_sinks.view(at![]))?;
        receive.run(pages, (&graph, &of_sinks))?;
    }
    let ranked = graph.download()?;
    let best =
        ranked.node_indices().max_by(|&a, &b| ranked[a].rank.total_cmp(&ranked[b].rank)).unwrap();
    assert_eq!(by_id[best], "4037");
    // The published 0.00460 has three digits.
    assert!((ranked[best].rank - 0.00460).abs() < 1e-5, "{}", ranked[best].rank);
    Ok(())
}

#[test]
fn a_view_of_the_edges_is_an_argument() -> Outcome {
    let device = gpu().upload(&DiGraph::<(), u32>::from_edges([(0, 1, 5), (1, 2, 6)]))?;
    let source = "fn k(i: u32, e: Vec<GraphEdge<u32>>) { e[i].weight += e[i].target; }";
    gpu()
        .kernel::<(Vec<usm_core::GraphEdge<u32>>,)>(source, "k")?
        .run(2, (device.view(at![edges]),))?;
    assert!(device.download()?.edge_weights().eq(&[6, 8]));
    Ok(())
}
