// A function whose index is a vec2u is started by `run_ragged` or `reduce_ragged`: i.y is the row, i.x the element.
// No thread loops over all of a hub's edges, so the work stays even however skewed the graph is.

override UNREACHED: u32;

// Building the lists. Pushes keep the order of the threads, so ascending arcs give ascending lists.

fn link(i: u32, graph: Graph, arcs: Vec<vec2u>) {
    push(graph.nodes[arcs[i].x].out, arcs[i].y);
    push(graph.nodes[arcs[i].y].incoming, arcs[i].x);
}

fn degree(node: Node) -> u32 { return node.out.len + node.incoming.len; }

fn link_later(i: u32, graph: Graph, arcs: Vec<vec2u>) {
    let a = graph.nodes[arcs[i].x];
    if degree(a) < degree(graph.nodes[arcs[i].y]) + u32(arcs[i].x < arcs[i].y) { push(a.later, arcs[i].y); }
}

// Breadth-first search. Of the threads that reach a node in one level, one adds it to the next.

fn expand(i: vec2u, graph: Graph, edges: Vec<Vec<u32>>, next: Vec<u32>, depth: u32) {
    let v = edges[i.y][i.x];
    let node = graph.nodes[v];
    if node.depth == UNREACHED && atomicMin(&node.depth, depth) == UNREACHED { push(next, v); }
}

// PageRank

// Makes a rank of the sum of the incoming shares, and shares that out. Returns the rank that has no edge to follow.
fn damp_rank(i: u32, graph: Graph, stranded: f32, damping: f32) -> f32 {
    let node = graph.nodes[i];
    let rank = (1.0 - damping + damping * stranded) / f32(graph.nodes.len) + damping * node.rank;
    node.rank = rank;
    node.share = rank / f32(max(node.out.len, 1u));
    return select(0.0, rank, node.out.len == 0u);
}

fn incoming_share(i: vec2u, graph: Graph) -> f32 {
    return graph.nodes[graph.nodes[i.y].incoming[i.x]].share;
}

// Weak components. A node's `leader` is a node of its component, and only ever gets smaller.
// Once both ends of every edge agree, it is the component's smallest node.

fn lead_self(i: u32, graph: Graph) {
    graph.nodes[i].leader = i;
}

fn hook(i: vec2u, graph: Graph, changed: Vec<u32>) {
    let node = graph.nodes[i.y];
    let a = node.leader;
    let b = graph.nodes[node.out[i.x]].leader;
    if a != b {
        atomicMin(&graph.nodes[max(a, b)].leader, min(a, b));
        atomicStore(&changed[0], 1u);
    }
}

// A chain of leaders can be as long as the graph, so each round shortens it by a bounded factor.
fn shortcut(i: u32, graph: Graph) {
    var leader = graph.nodes[i].leader;
    for (var hop = 0; hop < 32 && graph.nodes[leader].leader != leader; hop++) {
        leader = graph.nodes[leader].leader;
    }
    graph.nodes[i].leader = leader;
}

fn count_member(i: u32, graph: Graph, members: Vec<u32>) {
    atomicAdd(&members[graph.nodes[i].leader], 1u);
}

// Triangles. Each is found once, at the edge between its two earliest nodes.

fn count_triangles(i: vec2u, graph: Graph, counts: Vec<u32>) {
    let a = graph.nodes[i.y].later;
    let b = graph.nodes[a[i.x]].later;
    var found = 0u;
    var j = 0u;
    var k = 0u;
    while j < a.len && k < b.len {
        let x = a[j];
        let y = b[k];
        found += u32(x == y);
        j += u32(x <= y);
        k += u32(y <= x);
    }
    if found > 0u { atomicAdd(&counts[i.y], found); }
}
