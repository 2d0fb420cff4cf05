//! The atoms as seen along `z`: shaded balls, from blue to yellow with their speed against the mean flow.

use glam::{Vec2, Vec3, Vec3Swizzles, vec2, vec3};

const WIDTH: u32 = 1024;
const RADIUS: f32 = 0.55;
const BACKGROUND: Vec3 = vec3(0.04, 0.05, 0.08);
const SLOW: Vec3 = vec3(0.15, 0.35, 0.95);
const FAST: Vec3 = vec3(1.0, 0.85, 0.2);
/// The speed that is drawn as `FAST`.
const TOP_SPEED: f32 = 3.0;

/// The picture's size, and its RGBA pixels.
pub fn draw(positions: &[Vec3], velocities: &[Vec3], period: Vec3) -> ([u32; 2], Vec<u8>) {
    let scale = WIDTH as f32 / period.x;
    let height = (period.y * scale) as u32;
    let flow = velocities.iter().sum::<Vec3>() / velocities.len() as f32;
    let light = vec3(-0.4, -0.5, 0.77);
    // The depth and the colour of each.
    let mut pixels = vec![(f32::MIN, BACKGROUND); (WIDTH * height) as usize];
    for (&pos, &vel) in positions.iter().zip(velocities) {
        let color = SLOW.lerp(FAST, (vel.distance(flow) / TOP_SPEED).min(1.0));
        let corner = |side: f32| {
            ((pos.xy() + side) * scale)
                .ceil()
                .clamp(Vec2::ZERO, vec2(WIDTH as f32, height as f32))
                .as_uvec2()
        };
        let (low, high) = (corner(-RADIUS), corner(RADIUS));
        for (x, y) in (low.y..high.y).flat_map(|y| (low.x..high.x).map(move |x| (x, y))) {
            let across = (vec2(x as f32, y as f32) / scale - pos.xy()) / RADIUS;
            let normal = across.extend((1.0 - across.length_squared()).max(0.0).sqrt());
            let (depth, pixel) = (pos.z + RADIUS * normal.z, &mut pixels[(y * WIDTH + x) as usize]);
            if normal.z > 0.0 && depth > pixel.0 {
                let dimmed = 1.0 / (1.0 + 0.25 * (period.z - depth).max(0.0));
                *pixel = (depth, color * dimmed * (0.3 + 0.8 * normal.dot(light).max(0.0)));
            }
        }
    }
    let bytes =
        |(_, color): (f32, Vec3)| (color.extend(1.0) * 255.0).to_array().map(|part| part as u8);
    ([WIDTH, height], pixels.into_iter().flat_map(bytes).collect())
}
