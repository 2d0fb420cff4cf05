// Reads the words that `sites.rs` makes.

const SITE_WORDS = 4u;
// The flags of a link.
const IS_LIST = 1u;
const IS_SHARED = 2u;

struct Table { base: u32, stride: u32, pitch: u32, sites: u32, site_count: u32, rows: vec2u }
// `at` is the address of its first word.
struct Site { is_there: bool, at: u32, kind: u32, flags: u32 }

fn table_at(table: u32, sites: Vec<u32>) -> Table {
    let at = table * TABLE_WORDS;
    return Table(sites[at], sites[at + 1u], sites[at + 2u], sites[at + 3u], sites[at + 4u], vec2(sites[at + 5u], sites[at + 6u]));
}

fn site_of(table: Table, row: u32, n: u32, data: Vec<u32>, sites: Vec<u32>) -> Site {
    let start = table.base + row * table.stride;
    let at = table.sites + n * SITE_WORDS;
    var is_there = true;
    for (var guard = sites[at + 1u]; guard != 0u; guard = sites[guard + 4u]) {
        let tag = data[start + sites[guard] * table.pitch] & sites[guard + 1u];
        is_there &= (tag == sites[guard + 2u]) != (sites[guard + 3u] != 0u);
    }
    return Site(is_there, start + sites[at] * table.pitch, sites[at + 2u], sites[at + 3u]);
}
