// What a rank needs beyond the kernels of `particles`. Space is cut along x into a slab for each rank. Positions
// stay those of the whole box, so a ghost is a plain copy of another rank's atom.

override RANK: u32;
override RANKS: u32;

// The neighbours are the ranks before and after. With two ranks, the first of them is the only one.
fn neighbour(side: u32) -> u32 { return (RANK + select(RANKS - 1u, 1u, side == 1u)) % RANKS; }

fn owner(pos: vec3f, sim: Sim) -> u32 { return min(u32(pos.x / sim.period.x * f32(RANKS)), RANKS - 1u); }

// Whether an atom of that neighbour's may be within reach. The margin is for rounding.
fn is_near(pos: vec3f, side: u32, sim: Sim) -> bool {
    let width = sim.period.x / f32(RANKS);
    let centre = vec3((f32(neighbour(side)) + 0.5) * width);
    return side + 1u < RANKS && abs(apart(pos, centre, sim.period).x) < 0.5 * width + REACH + 0.01;
}

fn is_border(pos: vec3f, sim: Sim) -> bool { return is_near(pos, 0u, sim) || is_near(pos, 1u, sim); }

// `picks` has a list of atoms for each neighbour.
fn pick_migrants(i: u32, sim: Sim, picks: Vec<Vec<u32>>) {
    let rank = owner(sim.particles[i].pos, sim);
    if rank != RANK {
        assert(rank == neighbour(0u) || rank == neighbour(1u));
        push(picks[u32(rank != neighbour(0u))], i);
    }
}

fn remove_others(i: u32, sim: Sim, own: u32) {
    if i >= own || owner(sim.particles[i].pos, sim) != RANK { remove(sim.particles, i); }
}

// Makes a sort by cell put the border after the interior. `locate` takes this back.
fn put_border_last(i: u32, sim: Sim) {
    let p = sim.particles[i];
    if is_border(p.pos, sim) { p.cell += sim.cells.len; }
}

// The third list of `picks` gets the whole border.
fn pick_border(i: u32, sim: Sim, picks: Vec<Vec<u32>>) {
    let pos = sim.particles[i].pos;
    for (var side = 0u; side < 2u; side++) {
        if is_near(pos, side, sim) { push(picks[side], i); }
    }
    if is_border(pos, sim) { push(picks[2], i); }
}

// `pull`, for the particles from `first` on.
fn pull_from(i: vec2u, sim: Sim, first: u32) -> vec3f { return pull(i + vec2(0u, first), sim); }
