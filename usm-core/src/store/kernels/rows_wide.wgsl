// Copies one part of a `row` of the table at `lattice`, to `place` among the moved rows.
fn move_row(lattice: vec3u, row: u32, place: u32, part: u32, m: RowMove, source: Vec<u32>, copy: Vec<u32>) {
    let start = m.copy.x + (m.to + place) * m.copy.y - m.window;
    let end = min(m.width, (part + 1u) * PART_WORDS);
    for (var word = part * PART_WORDS; word < end; word++) {
        let at = start + word * m.copy.z;
        if at < copy.len { copy[at] = source[lattice.x + row * lattice.y + word * lattice.z]; }
    }
}
