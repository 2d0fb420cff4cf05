// `rows` holds the first row, their number, and a set. MOVED counts as `Moved` does.
fn move_rows(i: u32, m: RowMove, rows: vec4u, source: Vec<u32>, copy: Vec<u32>, table: Vec<u32>) {
    let n = i % rows.y;
    var place = n;
    if MOVED != 0u {
        if contains(rows.x + n, rows.zw, table) != (MOVED == 2u) { return; }
        let members = rank(rows.x + n, rows.zw, table) - rank(rows.x, rows.zw, table);
        place = select(n - members, members, MOVED == 2u);
    }
    move_row(m.source, rows.x + n, place, i / rows.y, m, source, copy);
}
