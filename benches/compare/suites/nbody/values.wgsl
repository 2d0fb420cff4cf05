override TILE: u32;

var<workgroup> tile: array<Value<Body>, TILE>;

@compute @workgroup_size(TILE)
fn step(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32,
        old: Vec<Body>, out: Vec<Body>) {
    var body = copy(old[id.x]);
    var pull = vec3f();
    for (var first = 0u; first < old.len; first += TILE) {
        tile[lane] = old[first + lane];
        workgroupBarrier();
        for (var k = 0u; k < TILE; k++) { pull += attraction(body.pos, tile[k].pos, tile[k].mass); }
        workgroupBarrier();
    }
    body.vel += DT * pull;
    body.pos += DT * body.vel;
    out[id.x] = body;
}
