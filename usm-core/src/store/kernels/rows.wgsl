// `rows` holds the first row, their number, and a set. MOVED counts as `Moved` does.
fn move_rows(i: u32, m: RowMove, rows: vec4u, source: Vec<u32>, copy: Vec<u32>, table: Vec<u32>) {
    var group = i / THREADS;
    var part = 0u;
    if m.width > PART_WORDS {
        let groups = (rows.y - 1u) / (ROWS * THREADS) + 1u;
        part = group / groups;
        group %= groups;
    }
    let first = group * ROWS * THREADS + i % THREADS;
    // Rows of one word are all loaded before any is stored.
    var words: array<u32, ROWS>;
    for (var k = 0u; k < ROWS * IS_WORD; k++) { words[k] = source[m.source.x + rows.x + min(first + k * THREADS, rows.y - 1u)]; }
    for (var k = 0u; k < ROWS; k++) {
        let n = first + k * THREADS;
        let row = rows.x + min(n, rows.y - 1u);
        var place = n;
        var moves = n < rows.y;
        if MOVED != 0u {
            let members = rank(row, rows.zw, table) - rank(rows.x, rows.zw, table);
            place = select(n - members, members, MOVED == 2u);
            moves &= contains(row, rows.zw, table) == (MOVED == 2u);
        }
        let at = m.copy.x + m.to + place - m.window;
        if moves && IS_WORD == 0u { move_row(m.source, row, place, part, m, source, copy); }
        if moves && IS_WORD != 0u && at < copy.len { copy[at] = words[k]; }
    }
}
