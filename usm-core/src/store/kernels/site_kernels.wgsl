// Each thread has one site of one row. `live` holds the sets of the rows that the root leads to.

// Points a link at where its rows lie once the live ones have closed up.
fn relink(i: u32, args: SiteRows, data: Vec<u32>, sites: Vec<u32>, live: Vec<u32>) {
    let table = table_at(args.table, sites);
    let link = site_of(table, i % args.rows, i / args.rows, data, sites);
    if !link.is_there { return; }
    var first = data[link.at];
    if (link.flags & IS_LIST) != 0u && data[link.at + table.pitch] == 0u { first = 0u; }
    let rows = table_at(link.kind, sites).rows;
    data[link.at] = rank(first, rows, live) - rank(0u, rows, live);
}

// Stores the address and the kind of a value, if it is there. They go after the sites, which saves a binding.
fn list_values(i: u32, args: SiteRows, data: Vec<u32>, sites: Vec<u32>, live: Vec<u32>) {
    let table = table_at(args.table, sites);
    let value = site_of(table, i % args.rows, i / args.rows, data, sites);
    let is_there = value.is_there && contains(i % args.rows, table.rows, live);
    sites[args.end + 2u * (args.first + i)] = select(args.no_address, value.at, is_there);
    sites[args.end + 2u * (args.first + i) + 1u] = value.kind;
}
