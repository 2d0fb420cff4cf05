//! `#[deep(transparent)]`: kernels see the field, and the host sees the struct.

use std::sync::Arc;

use usm_core::{DeviceDeep, Result, at};

use crate::common::{assert_error, gpu};
use crate::support::apply;

#[derive(DeviceDeep, Clone, Copy, Debug, PartialEq)]
#[deep(transparent)]
struct NodeId(u32);

#[derive(DeviceDeep, Clone, Copy, Debug, PartialEq)]
#[deep(transparent)]
struct Level {
    raw: u8,
}

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
#[deep(transparent)]
struct Many<T>(Arc<Vec<T>>);

#[derive(DeviceDeep, Clone, Copy, Debug, PartialEq)]
struct Edge {
    to: NodeId,
    levels: [Level; 3],
    back: Option<NodeId>,
}

#[test]
fn kernels_see_the_field() {
    let edge = |to, raw| Edge { to: NodeId(to), levels: [Level { raw }; 3], back: None };
    let source = "
        fn next(id: NodeId) -> u32 { return id + 1; }
        fn main(i: u32, edges: Many<Edge>) {
            var far = copy(edges[edges[0].to]);
            far.levels[1] += 255;
            far.back = Some(NodeId(next(far.to)));
            edges[0] = far;
            edges[1].levels[2] = edges.len;
        }";
    let mut expected = [Edge { back: Some(NodeId(6)), ..edge(5, 20) }, edge(5, 20)];
    expected[0].levels[1].raw = 19;
    expected[1].levels[2].raw = 2;
    assert_eq!(*apply(&Many(vec![edge(1, 10), edge(5, 20)].into()), 1, source).0, expected);
}

#[test]
fn arguments_and_views_keep_their_rust_types() -> Result<()> {
    let source = "fn main(i: u32, ids: Vec<NodeId>, by: NodeId) { atomicAdd(&ids[i % 2], by); }";
    let edges = vec![Edge { to: NodeId(1), levels: [Level { raw: 0 }; 3], back: None }; 2];
    let edges = gpu().upload(&edges)?;
    let kernel = gpu().kernel::<(Vec<NodeId>, NodeId)>(source, "main")?;
    kernel.run(5, (edges.view(at![[..].to]), NodeId(10)))?;
    assert_eq!(edges.view(at![[..].to]).read()?, [NodeId(31), NodeId(21)]);
    assert_eq!(edges.view(at![[..].to.0]).sum()?, 52);
    Ok(())
}

#[test]
fn a_struct_that_would_be_a_list_of_itself_is_refused() -> Result<()> {
    #[derive(DeviceDeep, Debug, PartialEq)]
    #[deep(transparent)]
    struct Tree(Vec<Tree>);
    assert_error(
        gpu().kernel::<(Tree,)>("fn main(i: u32, t: Tree) {}", "main"),
        &["Tree", "`transparent`"],
    );
    let tree = Tree(vec![Tree(vec![])]);
    assert_eq!(gpu().upload(&tree)?.download()?, tree);
    Ok(())
}
