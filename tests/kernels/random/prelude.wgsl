struct Pair { tree: Tree, list: Vec<i32> }

var<private> one = 1;
var<private> ticks = 0;

fn tick() -> i32 { ticks++; return ticks; }
fn bump(t: Tree) -> i32 { t.id += 3; return t.id; }
fn follow(t: Tree) -> Tree { if t.next.is_some { return t.next.value; } return t; }
fn either(first: bool, x: Tree, y: Tree) -> Tree { if first { return x; } return y; }
fn bag(t: Tree) -> Vec<i32> { if t.kind.tag == Kind_Bag { return t.kind.Bag.items; } return t.five; }
fn backwards(v: Vec<i32>) -> Vec<i32> {
    if v.len == 0 { return v; }
    return slice(v, v.len - 1, v.len, -1);
}
fn sum(v: Vec<i32>) -> i32 {
    var total = 0;
    for (var k = 0u; k < v.len; k++) { total += v[k]; }
    return total;
}
fn raised(item: Value<Item>) -> Value<Item> { var own = item; own.tiny += 100; return own; }
fn limit_of(item: Value<Item>) -> Value<Option<i32>> { if item.tiny < 0 { return None; } return item.limit; }
