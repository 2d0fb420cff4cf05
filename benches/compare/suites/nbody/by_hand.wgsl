struct Body { pos: vec3f, mass: f32, vel: vec3f }
// All that the inner loop reads of a body.
struct Point { pos: vec3f, mass: f32 }

@group(0) @binding(0) var<storage, read> old: array<Body>;
@group(0) @binding(1) var<storage, read_write> out: array<Body>;
var<workgroup> tile: array<Element, TILE>;

@compute @workgroup_size(TILE)
fn step(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    var body = old[id.x];
    var pull = vec3f();
    for (var first = 0u; first < arrayLength(&old); first += TILE) {
        tile[lane] = element(old[first + lane]);
        workgroupBarrier();
        for (var k = 0u; k < TILE; k++) { pull += attraction(body.pos, tile[k].pos, tile[k].mass); }
        workgroupBarrier();
    }
    body.vel += DT * pull;
    body.pos += DT * body.vel;
    out[id.x] = body;
}
