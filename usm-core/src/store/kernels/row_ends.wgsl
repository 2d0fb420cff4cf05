// The row of an element, among `rows` rows whose ends start `ends`.
fn row_of(element: u32, rows: u32, ends: Vec<u32>) -> u32 { return first_above(element, 0u, rows - 1u, ends); }

// The first place from `first` on at which ascending `ends` pass `element`, or else `last`.
fn first_above(element: u32, first: u32, last: u32, ends: Vec<u32>) -> u32 {
    var low = first;
    for (var high = last; low < high;) {
        let middle = low + (high - low) / 2u;
        if ends[middle] <= element { low = middle + 1u; } else { high = middle; }
    }
    return low;
}

// A block has at least this many elements, as a base 2 logarithm.
const MIN_BLOCK_SHIFT = 7u;

struct Blocks { total: u32, shift: u32 }

// Chooses the size of the blocks, and if it `stores`, puts that and the total after the ends. `args` holds the number
// of rows, the words of the table of first rows, and whether a sum that is too large is a fault.
fn keep_blocks(sum: u32, args: vec3u, stores: bool, data: Vec<u32>) -> Blocks {
    assert(sum != 0xffffffffu || args.z == 0u, "the rows that `select` picked have more than 4,294,967,294 elements in all");
    var blocks = Blocks(select(sum, 0u, sum == 0xffffffffu), MIN_BLOCK_SHIFT);
    while blocks.shift < 31u && (blocks.total >> blocks.shift) + 2u > args.y { blocks.shift++; }
    if stores {
        data[args.x] = blocks.total;
        data[args.x + 1u] = blocks.shift;
    }
    return blocks;
}

// For each block of elements of ragged rows, finds the row that holds its first element. The block past the end
// gets the row of the last.
fn first_rows(block: u32, args: vec3u, data: Vec<u32>) {
    var sum = 0u;
    if args.x > 0u { sum = data[args.x - 1u]; }
    let blocks = keep_blocks(sum, args, block == 0u, data);
    let last = blocks.total - 1u;
    if blocks.total == 0u || block > (last >> blocks.shift) + 1u { return; }
    data[args.x + 2u + block] = row_of(select(last, block << blocks.shift, block <= last >> blocks.shift), args.x, data);
}

// Writes the start and the length of each list, from address `headers` on.
fn write_list_headers(i: u32, headers: u32, ends: Vec<u32>, data: Vec<u32>) {
    var start = 0u;
    if i > 0u { start = ends[i - 1u]; }
    data[headers + 2u * i] = start;
    data[headers + 2u * i + 1u] = ends[i] - start;
}

fn count_segments(row: u32, lens: vec2u, ends: Vec<u32>, table: Vec<u32>) {
    let len = ends[row] - select(ends[max(row, 1u) - 1u], 0u, row == 0u);
    let segments = select(0u, (len - 1u) / lens.y + 1u, len > lens.x);
    table[row] = len;
    table[ends.len + row] = segments;
    if segments > table[table.len - 1u] { atomicMax(&table[table.len - 1u], segments); }
}

fn find_segments(segment: u32, rows: u32, table: Vec<u32>) {
    table[2u * rows + 1u + segment] = first_above(segment, rows + 1u, 2u * rows, table) - rows - 1u;
}
