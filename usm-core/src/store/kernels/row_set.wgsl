// Sets of rows; `row_set.rs` explains them. `rows` holds the addresses of one set's bits and ranks in `table`.

fn count_bits(i: u32, rows: vec2u, table: Vec<u32>) { table[rows.y + i] = countOneBits(table[rows.x + i]); }

fn contains(row: u32, rows: vec2u, table: Vec<u32>) -> bool {
    return extractBits(table[rows.x + row / 32u], row % 32u, 1u) != 0u;
}

// The members before `row`, plus those of the sets before this one.
fn rank(row: u32, rows: vec2u, table: Vec<u32>) -> u32 {
    return table[rows.y + row / 32u] + countOneBits(table[rows.x + row / 32u] & ((1u << (row % 32u)) - 1u));
}
