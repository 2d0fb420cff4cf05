// The lists of `find_near`, made with no edits: the same search twice, to count and to fill.

fn search(i: u32, sim: Sim, near: Vec<u32>, fills: bool) -> u32 {
    let pos = sim.particles[i].pos;
    let period = sim.period;
    let grid = sim.grid;
    let corner = cell_at(pos, sim) + grid - 1u;
    var count = 0u;
    for (var n = 0u; n < 27u; n++) {
        let cell = sim.cells[cell_index((corner + vec3(n % 3u, n / 3u % 3u, n / 9u)) % grid, grid)];
        for (var k = 0u; k < cell.len; k++) {
            let j = cell[k];
            let offset = apart(pos, sim.particles[j].pos, period);
            if dot(offset, offset) < REACH * REACH && j != i {
                if fills { near[count] = j; }
                count++;
            }
        }
    }
    return count;
}

fn count_near(i: u32, sim: Sim, counts: Vec<u32>) { counts[i] = search(i, sim, counts, false); }

fn fill_near(i: u32, sim: Sim, lists: Vec<Vec<u32>>) { _ = search(i, sim, lists[i], true); }
