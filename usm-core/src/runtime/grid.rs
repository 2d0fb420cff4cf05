//! From a count of indices to dispatches that the device's limits allow.
//!
//! A kernel runs once for each of up to 2³² indices along each axis, but a dispatch may have as few as
//! 65,535 workgroups along one. A count with one axis is therefore folded into rows of workgroups. One
//! with more axes gives each workgroup a tile of indices, and is split into several dispatches if need be:
//!
//! ```text
//! with 256 threads in a workgroup
//! count 20,000,000     78,125 workgroups, as 39,063 x 2
//! count 1920 x 1080    tiles of 64 x 4, in 30 x 270 workgroups
//! ```

use smallvec::{SmallVec, smallvec};

use crate::Result;
use crate::error::Limit;

const INDEX_LIMIT: Limit = Limit {
    max: u32::MAX as u64,
    unit: "indices",
    remedy: "an index is a `u32`, so divide the work",
};
const DISPATCH_LIMIT: Limit = Limit { max: 1 << 16, unit: "dispatches", remedy: "divide the work" };
/// The base 2 logarithm of a tile's width, unless the other axes are too short to use the other threads.
const TILE_WIDTH_SHIFT: u32 = 6;

/// One dispatch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Grid {
    /// The number of workgroups along each axis.
    pub groups: [u32; 3],
    /// The number of indices along each axis, over all dispatches.
    pub count: [u32; 3],
    /// The first index of this dispatch.
    pub offset: [u32; 3],
    /// The base 2 logarithm of a workgroup's size along each axis.
    pub tile: [u32; 3],
}

pub(crate) type Grids = SmallVec<[Grid; 1]>;

/// The dispatches that visit each index once, with `threads` in a workgroup and up to `max_groups`
/// workgroups along an axis.
pub(crate) fn cover(sizes: &[usize], threads: u32, max_groups: u32) -> Result<Grids> {
    let mut count = [1; 3];
    for (count, &size) in count.iter_mut().zip(sizes) {
        INDEX_LIMIT.check(size as u64, || "the count is too large".into())?;
        *count = size as u32;
    }
    if count.contains(&0) {
        return Ok(Grids::new());
    }
    if sizes.len() == 1 {
        let groups = count[0].div_ceil(threads);
        let rows = groups.div_ceil(max_groups);
        check_groups(&[rows], max_groups)?;
        return Ok(smallvec![Grid {
            groups: [groups.div_ceil(rows), rows, 1],
            count,
            ..Grid::default()
        }]);
    }
    let tile = tile_for(count, threads);
    let groups = [0, 1, 2].map(|axis| count[axis].div_ceil(1 << tile[axis]));
    let [across, down, deep] = groups.map(|groups| u64::from(groups.div_ceil(max_groups)));
    let total = across.saturating_mul(down).saturating_mul(deep);
    DISPATCH_LIMIT.check(total, || "the count is too large".into())?;
    let grid = |n: u64| {
        let first =
            [n % across, n / across % down, n / across / down].map(|n| n as u32 * max_groups);
        Grid {
            groups: [0, 1, 2].map(|axis| (groups[axis] - first[axis]).min(max_groups)),
            offset: [0, 1, 2].map(|axis| first[axis] << tile[axis]),
            count,
            tile,
        }
    };
    Ok((0..total).map(grid).collect())
}

/// Shares out a workgroup's threads among the axes, so that few of them fall outside `count`.
fn tile_for(count: [u32; 3], threads: u32) -> [u32; 3] {
    let mut tile = count.map(|count| u64::from(count).next_power_of_two().ilog2());
    tile[0] = tile[0].min(TILE_WIDTH_SHIFT);
    let mut bits_left = threads.ilog2();
    for bits in &mut tile {
        *bits = bits_left.min(*bits);
        bits_left -= *bits;
    }
    tile[0] += bits_left;
    tile
}

/// The one dispatch of exactly these workgroups, or none if there are none.
pub(crate) fn exactly(groups: [u32; 3], max_groups: u32) -> Result<Grids> {
    check_groups(&groups, max_groups)?;
    if groups.contains(&0) {
        return Ok(Grids::new());
    }
    Ok(smallvec![Grid { groups, ..Grid::default() }])
}

fn check_groups(groups: &[u32], max_groups: u32) -> Result<()> {
    let limit =
        Limit { max: max_groups.into(), unit: "workgroups", remedy: "spread them over the axes" };
    groups.iter().try_for_each(|&n| limit.check(n.into(), || "one axis is too long".into()))
}

#[cfg(test)]
mod tests {
    use super::cover;

    #[test]
    fn tiles_visit_each_index_once() {
        for sizes in [[1, 1, 1], [70, 9, 2], [3, 200, 1], [2, 2, 130], [500, 1, 1]] {
            let mut visits = vec![0; sizes.iter().product()];
            for grid in cover(&sizes, 16, 3).unwrap() {
                assert!(grid.tile.iter().sum::<u32>() == 4 && grid.groups.iter().all(|&n| n <= 3));
                let axis = |n: usize| {
                    let start = grid.offset[n] as usize;
                    start..(start + ((grid.groups[n] as usize) << grid.tile[n])).min(sizes[n])
                };
                for (y, z) in axis(1).flat_map(|y| axis(2).map(move |z| (y, z))) {
                    for x in axis(0) {
                        visits[(z * sizes[1] + y) * sizes[0] + x] += 1;
                    }
                }
            }
            assert!(visits.iter().all(|&n| n == 1), "{sizes:?}");
        }
    }
}
