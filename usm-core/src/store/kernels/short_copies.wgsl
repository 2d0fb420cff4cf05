// Short copies within one box, one for each row of workgroups. Eight words describe each: the start, the
// distance and the pitch of its source, the same of its target, the words of one part, and the words in all.

fn address(i: u32, width: u32, copies: Vec<u32>, at: u32) -> u32 {
    return copies[at] + i / width * copies[at + 1u] + i % width * copies[at + 2u];
}

@compute @workgroup_size(THREADS)
fn short_copies(@builtin(global_invocation_id) id: vec3u, copies: Vec<u32>, data: Vec<u32>) {
    let at = 8u * id.y;
    let width = copies[at + 6u];
    if id.x < copies[at + 7u] {
        data[address(id.x, width, copies, at + 3u)] = data[address(id.x, width, copies, at)];
    }
}
