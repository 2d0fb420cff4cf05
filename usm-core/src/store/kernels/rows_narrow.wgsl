// `move_row` for numbers of BYTES bytes. Other threads may be storing to the rest of the word.
fn move_row(lattice: vec3u, row: u32, place: u32, part: u32, m: RowMove, source: Vec<u32>, copy: Vec<u32>) {
    let mask = (1u << (8u * BYTES)) - 1u;
    let number = (source[lattice.x + row / lattice.y] >> (row % lattice.y * 8u * BYTES)) & mask;
    let at = m.copy.x + (m.to + place) / m.copy.y - m.window;
    let shift = (m.to + place) % m.copy.y * 8u * BYTES;
    if at < copy.len {
        atomicAnd(&copy[at], ~(mask << shift));
        atomicOr(&copy[at], number << shift);
    }
}
