//! Sources that a browser's compiler would refuse as they are, or once usm's own code is in them.

use usm_core::{Result, at};

use crate::common::{assert_error, gpu, own_gpu, shade};
use crate::support::check;

/// Each workgroup turns its row into running sums.
const SCAN_ROW: &str = "
fn scan(row: Vec<u32>, lane: u32) {
    for (var k = 1u; k < row.len; k++) {
        if lane == k % 4 { row[k] += row[k - 1]; }
        storageBarrier();
    }
}

@compute @workgroup_size(4)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32, rows: Vec<Vec<u32>>) {
    scan(rows[group.x], lane);
}";

#[test]
fn a_barrier_may_depend_on_the_length_of_a_row_that_is_stored_to() -> Result<()> {
    let scan = gpu().kernel::<(Vec<Vec<u32>>,)>(SCAN_ROW, "main")?;
    let mut rows = gpu().upload(&vec![vec![1; 6], vec![], vec![2; 3]])?;
    scan.dispatch([3, 1, 1], (&rows,))?;
    rows.extend(at![[1]], &[5, 5])?;
    rows.clear(at![[2]])?;
    scan.dispatch([2, 1, 1], (rows.view(at![[1..]]),))?;
    assert_eq!(rows.download()?, [vec![1, 2, 3, 4, 5, 6], vec![5, 10], vec![]]);

    let shader = gpu().shader::<(Vec<Vec<u32>>,)>(SCAN_ROW, 0)?;
    shade(&gpu(), &shader, &Default::default(), &shader.bind_group((&rows,))?);
    assert_eq!(rows.view(at![[0]]).read()?, [1, 3, 6, 10, 15, 21]);
    Ok(())
}

#[test]
fn a_barrier_may_follow_a_loop_and_depend_on_it() -> Result<()> {
    let source = "
    var<workgroup> parts: array<u32, 8>;
    fn round_up(n: u32) -> u32 {
        var width = 1u;
        while width < 1000 { if width >= n { return width; } width *= 2; }
        return 0;
    }

    @compute @workgroup_size(8)
    fn main(@builtin(local_invocation_index) lane: u32, v: Vec<u32>, lanes: u32) {
        var k = lane;
        while k < v.len && lane < lanes { parts[lane] += v[k]; k += lanes; }
        workgroupBarrier();
        var gap = 1u;
        while gap < round_up(lanes) / 2 { gap *= 2; }
        for (; gap > 0; gap /= 2) {
            if lane < gap { parts[lane] += parts[lane + gap]; }
            workgroupBarrier();
        }
        if lane == 0 { v[0] = parts[0]; }
    }";
    let mut list: Vec<u32> = (1..=100).collect();
    gpu().kernel::<(Vec<u32>, u32)>(source, "main")?.dispatch([1; 3], (&mut list, 6))?;
    assert_eq!(list[0], 5050);
    Ok(())
}

#[test]
fn a_loop_that_no_barrier_depends_on_still_ends_after_a_fault() -> Result<()> {
    let source = "@compute @workgroup_size(2)
    fn main(@builtin(local_invocation_index) lane: u32, v: Vec<u32>) {
        var k = lane;
        while v[k] != 5 { k++; }
        workgroupBarrier();
        v[lane] = k;
    }";
    let gpu = own_gpu();
    let ran = gpu.kernel::<(Vec<u32>,)>(source, "main")?.dispatch([1; 3], (&mut vec![1, 2, 3],));
    assert_error(ran, &["v[k]"]);
    Ok(())
}

#[test]
fn operators_that_meet_without_parentheses_bind_as_in_c() {
    let body = "
    let one = i32(i) + 1;
    out[0] = i32(one == 2 && one == 3 || one == 1);
    out[1] = i32(one == 1 || one == 2 && graph.five[4] == 3);
    out[2] = one | 6 ^ 3 & 5;
    out[3] = one + 1 << 2u + i >> 1u;
    out[4] = i32(one < 2 == one <= 1 != false);
    out[5] = i32(one >= 0 & one < 1 | one == 1);";
    check("", body, &[1, 1, 7, 4, 1, 1]);
}
