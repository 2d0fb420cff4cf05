// The atoms as seen along z: a square for each, shaded as a ball, from blue to yellow with its speed.

override WIDTH: f32;
override HEIGHT: f32;
override DEPTH: f32;

const RADIUS = 0.55;
const SLOW = vec3(0.15, 0.35, 0.95);
const FAST = vec3(1.0, 0.85, 0.2);
const TOP_SPEED = 3.5;
const LIGHT = vec3(-0.4, 0.5, 0.77);

struct Corner {
    @builtin(position) position: vec4f,
    // From the ball's centre, in radii.
    @location(0) across: vec2f,
    @location(1) color: vec3f,
}

@vertex
fn place(@builtin(vertex_index) corner: u32, @location(0) pos: vec3f, @location(1) vel: vec3f) -> Corner {
    let period = vec3(WIDTH, HEIGHT, DEPTH);
    let centre = fract(pos / period);
    let across = 2.0 * vec2f(vec2(corner % 2u, corner / 2u)) - 1.0;
    let screen = 2.0 * (centre.xy + RADIUS * across / period.xy) - 1.0;
    let color = mix(SLOW, FAST, min(length(vel) / TOP_SPEED, 1.0)) * mix(0.4, 1.0, centre.z);
    return Corner(vec4(screen, 0.99 * (1.0 - centre.z), 1.0), across, color);
}

@fragment
fn shade(corner: Corner) -> @location(0) vec4f {
    let height = 1.0 - dot(corner.across, corner.across);
    if height < 0.0 { discard; }
    let normal = vec3(corner.across, sqrt(height));
    return vec4(corner.color * (0.3 + 0.8 * max(dot(normal, LIGHT), 0.0)), 1.0);
}
