// For each block of `1 << args.z` elements of ragged rows, finds the row that holds its first element.
// `data` starts with the ends of `args.x` rows, and the results follow those. There are `args.y` elements;
// the block past the end gets the row of the last.
fn first_rows(block: u32, args: vec3u, data: Vec<u32>) {
    let last = args.y - 1u;
    let element = select(last, block << args.z, block <= last >> args.z);
    var low = 0u;
    for (var high = args.x - 1u; low < high;) {
        let middle = low + (high - low) / 2u;
        if data[middle] <= element { low = middle + 1u; } else { high = middle; }
    }
    data[args.x + block] = low;
}
