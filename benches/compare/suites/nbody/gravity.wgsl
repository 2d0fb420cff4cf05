const DT = 0.1;

fn attraction(on: vec3f, by: vec3f, mass: f32) -> vec3f {
    let apart = by - on;
    let inverse = inverseSqrt(dot(apart, apart) + 0.01);
    return apart * (mass * inverse * inverse * inverse);
}
