// Follows a ray for each sample, through any mirrors, and notes where it ends.

const BOUNCES = 4;
const FAR = 1e9;
// The index of the sky among the materials.
const SKY = 0u;
// Lifts a new ray off the surface that it starts on.
const LIFT = 4e-3;

struct Ray {
    origin: vec3f,
    direction: vec3f,
}

// `instance` and `triangle` are handles, unset while `distance` is FAR.
struct Hit {
    distance: f32,
    weights: vec3f,
    instance: Instance,
    triangle: Triangle,
}

fn enters(ray: Ray, node: Node, within: f32) -> bool {
    let a = (node.low - ray.origin) / ray.direction;
    let b = (node.high - ray.origin) / ray.direction;
    let near = min(a, b);
    let far = max(a, b);
    return max(max(near.x, near.y), max(near.z, 0.0)) <= min(min(far.x, far.y), min(far.z, within));
}

// Möller and Trumbore's test: the weight of each corner, then the distance.
fn pierce(ray: Ray, corners: mat3x3f) -> vec4f {
    let ab = corners[1] - corners[0];
    let ac = corners[2] - corners[0];
    let offset = ray.origin - corners[0];
    let p = cross(ray.direction, ac);
    let q = cross(offset, ab);
    let area = dot(ab, p);
    if abs(area) < 1e-12 {
        return vec4(-1.0);
    }
    let found = vec3(dot(offset, p), dot(ray.direction, q), dot(ac, q)) / area;
    return vec4(1.0 - found.x - found.y, found);
}

fn nearest(scene: Scene, ray: Ray) -> Hit {
    var hit: Hit;
    hit.distance = FAR;
    var stack: array<Node, 24>;
    for (var k = 0u; k < scene.instances.len; k++) {
        let instance = scene.instances[k];
        let to_mesh = instance.to_mesh;
        let local = Ray((to_mesh * vec4(ray.origin, 1.0)).xyz, (to_mesh * vec4(ray.direction, 0.0)).xyz);
        stack[0] = instance.mesh.root;
        var top = 1u;
        while top > 0 {
            top--;
            let node = stack[top];
            if !enters(local, node, hit.distance) {
                continue;
            }
            if node.content.tag == Content_Split {
                stack[top] = node.content.Split.right;
                stack[top + 1] = node.content.Split.left;
                top += 2;
                continue;
            }
            let triangles = node.content.Leaf._0;
            for (var t = 0u; t < triangles.len; t++) {
                let found = pierce(local, triangles[t].corners);
                if all(found >= vec4(0.0)) && found.w < hit.distance {
                    hit = Hit(found.w, found.xyz, instance, triangles[t]);
                }
            }
        }
    }
    return hit;
}

fn trace(i: vec2u, scene: Scene, samples: Vec<Sample>) {
    samples[i.y * scene.camera.samples.x + i.x] = follow(scene, i);
}

fn follow(scene: Scene, i: vec2u) -> Value<Sample> {
    var ray = Ray(scene.camera.eye, normalize(scene.camera.rays * vec3(vec2f(i), 1.0)));
    var tint = vec3(1.0);
    for (var bounce = 1; bounce <= BOUNCES; bounce++) {
        let hit = nearest(scene, ray);
        if hit.distance == FAR {
            break;
        }
        let normal = normalize((vec4(hit.triangle.normals * hit.weights, 0.0) * hit.instance.to_mesh).xyz);
        let point = ray.origin + hit.distance * ray.direction + LIFT * normal;
        let material = scene.materials[hit.instance.material];
        if material.tag == Material_Mirror && bounce < BOUNCES {
            tint *= material.Mirror._0;
            ray = Ray(point, reflect(ray.direction, normal));
            continue;
        }
        let sunlit = nearest(scene, Ray(point, scene.to_sun)).distance == FAR;
        return Sample(hit.instance.material, tint, ray.direction, point, normal, sunlit);
    }
    return Sample(SKY, tint, ray.direction, vec3f(), vec3f(), false);
}
