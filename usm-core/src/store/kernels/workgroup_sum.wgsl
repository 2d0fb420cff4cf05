// Sums over the LANES threads of a workgroup, by the source's own `add`. Each step joins four spans into one.

var<workgroup> spans: array<u32, 2u * LANES>;

// The sum of the numbers of the threads before `lane`, and of all. A barrier must lie between two calls.
fn workgroup_sums(number: u32, lane: u32) -> vec2u {
    var sums = vec2(0u, number);
    var half = 0u;
    for (var span = 1u; span < LANES; span *= 4u) {
        spans[half + lane] = sums.y;
        workgroupBarrier();
        var before = 0u;
        sums.y = 0u;
        for (var k = 0u; k < 4u; k++) {
            let other = (lane & ~(3u * span)) + k * span;
            if other == lane { before = sums.y; }
            if other < LANES { sums.y = add(sums.y, spans[half + other]); }
        }
        sums.x = add(before, sums.x);
        half = LANES - half;
    }
    return sums;
}
