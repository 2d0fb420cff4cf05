// Lennard-Jones molecular dynamics.

override CUTOFF: f32;
override REACH: f32;
override TIME_STEP: f32;
// Particles whose x is less than this ride a conveyor, and feel no force.
override INLET: f32;
override INLET_SPEED: f32;

// From the nearest image of `other` to `pos`.
fn apart(pos: vec3f, other: vec3f, period: vec3f) -> vec3f {
    let offset = pos - other;
    return offset - period * round(offset * (1.0 / period));
}

// The energy of two particles whose distance has this square, and their force times that distance.
fn interaction(square: f32) -> vec2f {
    let sixth = 1.0 / (square * square * square);
    return select(vec2(0.0), sixth * vec2(4.0 * sixth - 4.0, 48.0 * sixth - 24.0), square < CUTOFF * CUTOFF);
}

// Velocity Verlet: `drift`, perhaps a rebuild, the sums of `pull`, and `kick`.

fn drift(i: u32, sim: Sim) {
    let p = sim.particles[i];
    p.vel += 0.5 * TIME_STEP * p.force;
    p.pos += TIME_STEP * select(p.vel, vec3(INLET_SPEED, 0.0, 0.0), p.pos.x < INLET);
}

// The force on particle `i.y` from its neighbour `i.x`.
fn pull(i: vec2u, sim: Sim) -> vec3f {
    let p = sim.particles[i.y];
    let offset = apart(p.pos, sim.particles[p.near[i.x]].pos, sim.period);
    let square = dot(offset, offset);
    return offset * (interaction(square).y / square);
}

fn kick(i: u32, sim: Sim, time: f32) {
    let p = sim.particles[i];
    if p.pos.x < INLET { p.force = vec3(0.0); }
    p.vel += time * p.force;
}

// The particle's kinetic energy in the conveyor's frame, and its half of the energy and the virial of its pairs.
fn energies(i: u32, sim: Sim) -> vec3f {
    let p = sim.particles[i];
    var pairs = vec2(0.0);
    for (var k = 0u; k < p.near.len; k++) {
        let offset = apart(p.pos, sim.particles[p.near[k]].pos, sim.period);
        pairs += interaction(dot(offset, offset));
    }
    let vel = p.vel - vec3(INLET_SPEED, 0.0, 0.0);
    return 0.5 * vec3(dot(vel, vel), pairs);
}

// A rebuild: `locate`, a sort by cell, `bin` and `find_near`.

fn cell_at(pos: vec3f, sim: Sim) -> vec3u {
    return min(vec3u(pos / sim.period * vec3f(sim.grid)), sim.grid - 1u);
}

fn cell_index(cell: vec3u, grid: vec3u) -> u32 { return cell.x + grid.x * (cell.y + grid.y * cell.z); }

fn locate(i: u32, sim: Sim) {
    let p = sim.particles[i];
    p.pos -= sim.period * floor(p.pos / sim.period);
    p.cell = cell_index(cell_at(p.pos, sim), sim.grid);
}

fn bin(i: u32, sim: Sim) {
    push(sim.cells[sim.particles[i].cell], i);
}

fn find_near(i: u32, sim: Sim) {
    let p = sim.particles[i];
    let pos = p.pos;
    let period = sim.period;
    let grid = sim.grid;
    let corner = cell_at(pos, sim) + grid - 1u;
    clear(p.near);
    for (var n = 0u; n < 27u; n++) {
        let cell = sim.cells[cell_index((corner + vec3(n % 3u, n / 3u % 3u, n / 9u)) % grid, grid)];
        for (var k = 0u; k < cell.len; k++) {
            let j = cell[k];
            let offset = apart(pos, sim.particles[j].pos, period);
            if dot(offset, offset) < REACH * REACH && j != i { push(p.near, j); }
        }
    }
}

fn leave(i: u32, sim: Sim, outlet: f32) {
    if sim.particles[i].pos.x > outlet { remove(sim.particles, i); }
}
