// Marks the rows that the root leads to; `reach.rs` explains it. `state` starts with the sites of the links.
//
// An entry is a table, a first row and a number of rows. With LATER_SITES in its table, it is one row that has been
// marked, and the first of its sites to follow.

const LATER_SITES = 0x80000000u;
// A long range is split into this many.
const PIECES = 32u;
// A thread that has followed this many links leaves the rest to the next round.
const EFFORT = 256u;

// The entry that this thread goes on with, unless it has no rows.
var<private> next: vec3u;
var<private> effort: u32;

fn start_round(i: u32, search: Search, data: Vec<u32>, state: Vec<u32>, live: Vec<u32>) {
    let done = state[search.counts + 1u];
    state[search.counts] = done;
    state[search.counts + 1u] = done + min(state[search.counts + 2u] - done, search.threads);
}

fn enqueue(entry: vec3u, search: Search, state: Vec<u32>) {
    if entry.z == 0u { return; }
    let at = search.counts + 3u + 3u * atomicAdd(&state[search.counts + 2u], 1u);
    state[at] = entry.x;
    state[at + 1u] = entry.y;
    state[at + 2u] = entry.z;
}

fn mark_leaves(bits: u32, first: u32, len: u32, live: Vec<u32>) {
    let last = first + len - 1u;
    for (var word = first / 32u; word <= last / 32u; word++) {
        let low = select(0u, first % 32u, word == first / 32u);
        let high = select(31u, last % 32u, word == last / 32u);
        atomicOr(&live[bits + word], (0xffffffffu << low) & (0xffffffffu >> (31u - high)));
    }
}

fn follow_links(table: Table, row: u32, first_site: u32, search: Search, data: Vec<u32>, state: Vec<u32>, live: Vec<u32>) {
    let end = min(table.site_count, first_site + LINKS_PER_ENTRY);
    for (var n = first_site; n < end; n++) {
        effort++;
        let link = site_of(table, row, n, data, state);
        if !link.is_there { continue; }
        let first = data[link.at];
        var len = 1u;
        if (link.flags & IS_LIST) != 0u { len = data[link.at + table.pitch]; }
        if len == 0u { continue; }
        let beneath = table_at(link.kind, state);
        if (link.flags & IS_SHARED) != 0u {
            let claim = 1u << (first % 16u * 2u + u32(len > 1u));
            if (atomicOr(&state[search.claims + 2u * beneath.rows.x + first / 16u], claim) & claim) != 0u { continue; }
        }
        if beneath.site_count == 0u && len <= LEAVES_PER_ENTRY {
            mark_leaves(beneath.rows.x, first, len, live);
        } else {
            enqueue(next, search, state);
            next = vec3(link.kind, first, len);
        }
    }
}

fn visit(entry: vec3u, search: Search, data: Vec<u32>, state: Vec<u32>, live: Vec<u32>) {
    let table = table_at(entry.x & ~LATER_SITES, state);
    let is_marked = entry.x >= LATER_SITES;
    let len = select(entry.z, 1u, is_marked);
    let span = select(max(LINKS_PER_ENTRY / max(table.site_count, 1u), 1u), LEAVES_PER_ENTRY, table.site_count == 0u);
    if len > span {
        let piece = max((len - 1u) / PIECES + 1u, span);
        for (var n = 0u; n <= (len - 1u) / piece; n++) {
            enqueue(vec3(entry.x, entry.y + n * piece, min(piece, len - n * piece)), search, state);
        }
    } else if table.site_count == 0u {
        mark_leaves(table.rows.x, entry.y, len, live);
    } else {
        for (var n = 0u; n < len; n++) {
            let row = entry.y + n;
            if !is_marked {
                let bit = 1u << (row % 32u);
                if (atomicOr(&live[table.rows.x + row / 32u], bit) & bit) != 0u { continue; }
                for (var site = LINKS_PER_ENTRY; site < table.site_count; site += LINKS_PER_ENTRY) {
                    enqueue(vec3(entry.x | LATER_SITES, row, site), search, state);
                }
            }
            follow_links(table, row, select(0u, entry.z, is_marked), search, data, state, live);
        }
    }
}

fn reach(i: u32, search: Search, data: Vec<u32>, state: Vec<u32>, live: Vec<u32>) {
    let done = state[search.counts];
    if i >= state[search.counts + 1u] - done { return; }
    let at = search.counts + 3u + 3u * (done + i);
    next = vec3(state[at], state[at + 1u], state[at + 2u]);
    while next.z != 0u && effort < EFFORT {
        let entry = next;
        next.z = 0u;
        visit(entry, search, data, state, live);
    }
    enqueue(next, search, state);
}
