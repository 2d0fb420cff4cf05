// Folds the count in `grid[0]` into rows of workgroups, as `runtime::grid::cover` does on the host.
fn fold_count(i: u32, max_groups: u32, grid: Vec<u32>) {
    let groups = divide_up(grid[0], THREADS);
    let rows = max(divide_up(groups, max_groups), 1u);
    grid[1] = divide_up(groups, rows);
    grid[2] = rows;
    grid[3] = 1u;
}

fn divide_up(a: u32, b: u32) -> u32 { return a / b + u32(a % b != 0u); }
