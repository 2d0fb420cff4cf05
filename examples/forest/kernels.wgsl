override BATCH: u32;

fn passes(test: Test, x: Feature) -> bool {
    if test.tag == Test_OneOf {
        let categories = test.OneOf._0;
        for (var k = 0u; k < categories.len; k++) {
            if x.category.is_some && x.category.value == categories[k] { return true; }
        }
        return false;
    }
    if x.is_nan { return test.AtMost.nan_goes_left; }
    if x.is_zero { return test.AtMost.zero_goes_left; }
    let a = x.number;
    let b = test.AtMost.threshold;
    return a.high < b.high || (a.high == b.high && a.low <= b.low);
}

fn leaf_for(root: Tree, row: Vec<Feature>) -> f32 {
    var tree = root;
    while tree.tag == Tree_Split {
        if passes(tree.Split.test, row[tree.Split.feature]) {
            tree = tree.Split.left;
        } else {
            tree = tree.Split.right;
        }
    }
    return tree.Leaf._0;
}

// i.x is the row, and i.y a batch of the trees.
fn sum_leaves(i: vec2u, trees: Vec<Tree>, rows: Vec<Vec<Feature>>, sums: Vec<Vec<f32>>) {
    let end = min((i.y + 1u) * BATCH, trees.len);
    var sum = 0.0;
    for (var t = i.y * BATCH; t < end; t++) { sum += leaf_for(trees[t], rows[i.x]); }
    sums[i.y][i.x] = sum;
}
