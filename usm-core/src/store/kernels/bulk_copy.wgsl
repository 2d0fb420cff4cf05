// Copies `span.z` words from address `span.x` to address `span.y`. Each thread loads four before it stores
// any, so that many loads are in flight at once. Threads past the end copy the last word again.
fn bulk_copy(i: u32, span: vec4u, source: Vec<u32>, copy: Vec<u32>) {
    let first = i / THREADS * 4u * THREADS + i % THREADS;
    let k = min(first + vec4(0u, 1u, 2u, 3u) * THREADS, vec4(span.z - 1u));
    let reads = span.x + k;
    let words = vec4(source[reads.x], source[reads.y], source[reads.z], source[reads.w]);
    let writes = span.y + k;
    copy[writes.x] = words.x;
    copy[writes.y] = words.y;
    copy[writes.z] = words.z;
    copy[writes.w] = words.w;
}

fn bulk_copy_if(i: u32, span: vec4u, source: Vec<u32>, copy: Vec<u32>, flags: Vec<u32>) {
    if flags[span.w] != 0u { bulk_copy(i, span, source, copy); }
}

fn undo(i: u32, starts: vec3u, before: Vec<u32>, after: Vec<u32>, data: Vec<u32>) {
    if data[starts.z + i] == after[starts.y + i] { data[starts.z + i] = before[starts.x + i]; }
}
