//! `run_each`.

use std::sync::Arc;

use fastrand::Rng;
use usm_core::{DeviceDeep, at};

use super::world::{Item, Tree, World};
use crate::common::{assert_error, gpu, own_gpu};
use crate::support::Outcome;

fn bump(tree: &mut Tree) {
    tree.value = tree.value.wrapping_add(1);
    tree.children.iter_mut().for_each(bump);
}

#[test]
fn each_value_is_visited_once_wherever_it_lies_and_none_that_has_gone() -> Outcome {
    let (gpu, rng) = (own_gpu(), &mut Rng::with_seed(1));
    let visit = gpu.kernel::<(World,)>("fn k(tree: Tree, world: World) { tree.value++; }", "k")?;
    let mut world = World::random(rng, 200);
    let mut device = gpu.upload(&world)?;
    for n in 0..4 {
        visit.run_each((&device,))?;
        let profiler = gpu.profile();
        visit.run_each((&device,))?;
        assert_eq!(profiler.finish()?.waits, 0);
        for _ in 0..2 {
            bump(&mut world.tree);
            world.items.iter_mut().flat_map(|item| &mut item.graft).for_each(|tree| bump(tree));
        }
        assert!(device.download()? == world);
        world.items[n] = Item::random(rng);
        device.replace(at![items[n]], &world.items[n])?;
    }
    let mut host = world.clone();
    visit.run_each((&mut host,))?;
    assert_eq!(host.tree.value, world.tree.value + 1);
    Ok(())
}

#[test]
fn values_in_arrays_variants_and_shared_pointers_are_counted() -> Outcome {
    #[derive(DeviceDeep, Clone, Copy, Default)]
    struct Hit(u32);
    #[derive(DeviceDeep)]
    struct Scene([Hit; 3], Vec<Option<Hit>>, Vec<Arc<Hit>>);
    let source = "
        fn count(hit: Hit, scene: Scene, sum: Vec<u32>) { atomicAdd(&sum[0], hit._0); }
        fn miss(i: u32, scene: Scene) { scene._1[0] = None; }
        fn alone(hit: Hit, root: Hit, sum: Vec<u32>) { sum[0] = hit._0; }";
    let scene = gpu().upload(&Scene(
        [Hit(1); 3],
        vec![Some(Hit(10)), None, Some(Hit(20))],
        vec![Arc::new(Hit(100)); 4],
    ))?;
    let (count, mut sum) = (gpu().kernel::<(Scene, Vec<u32>)>(source, "count")?, vec![0]);
    count.run_each((&scene, &mut sum))?;
    assert_eq!(sum, [133]);
    gpu().kernel::<(Scene,)>(source, "miss")?.run(1, (&scene,))?;
    count.run_each((&scene, &mut sum))?;
    assert_eq!(sum, [133 + 123]);
    gpu().kernel::<(Hit, Vec<u32>)>(source, "alone")?.run_each((Hit(7), &mut sum))?;
    assert_eq!(sum, [7]);
    Ok(())
}

#[test]
fn a_tree_refines_and_prunes_itself_alike_each_time() -> Outcome {
    let source = "fn refine(node: Tree, root: Tree, seen: Vec<u32>) {
        push(seen, node.value);
        if node.children.len == 0u { for (var k = 0u; k < 3u; k++) { push(node.children, Tree(3u * node.value + k + 1u, Vec())); } }
        if node.children.len == 3u && node.value % 2u == 0u { remove(node.children, 1); }
    }";
    fn refine(node: &mut Tree, seen: &mut Vec<u32>) {
        seen.push(node.value);
        node.children.iter_mut().for_each(|child| refine(child, seen));
        match node.children.len() {
            0 => node
                .children
                .extend((1..4).map(|k| Tree { value: 3 * node.value + k, children: Vec::new() })),
            3 if node.value.is_multiple_of(2) => drop(node.children.remove(1)),
            _ => {}
        }
    }
    let kernel = gpu().kernel::<(Tree, Vec<u32>)>(source, "refine")?;
    let grow = || -> usm_core::Result<_> {
        let (mut tree, mut seen) = (gpu().upload(&Tree::default())?, Vec::new());
        (0..7).try_for_each(|_| kernel.run_each((&mut tree, &mut seen)))?;
        Ok((tree.download()?, seen))
    };
    let (mut tree, mut seen, mut found) = (Tree::default(), Vec::new(), grow()?);
    assert!(found == grow()?);
    (0..7).for_each(|_| refine(&mut tree, &mut seen));
    [&mut seen, &mut found.1].into_iter().for_each(|list| list.sort());
    assert!(found == (tree, seen));
    Ok(())
}

#[test]
fn what_run_each_cannot_visit_is_refused() -> Outcome {
    let source = "fn each(tree: Tree, list: Vec<Tree>) {} fn indexed(i: u32, list: Vec<Tree>) {}
        fn absent(tree: Tree, n: u32, list: Vec<Tree>) {}";
    let list = gpu().upload(&vec![Tree::default()])?;
    let [each, indexed] =
        ["each", "indexed"].map(|name| gpu().kernel::<(Vec<Tree>,)>(source, name));
    assert_error(each.as_ref().unwrap().run(1, (&list,)), &["`run_each`"]);
    assert_error(each?.run_each((list.view(at![[..]]),)), &["cannot be a view"]);
    assert_error(indexed?.run_each((&list,)), &["`run` it"]);
    assert_error(gpu().kernel::<(u32, Vec<Tree>)>(source, "absent"), &["holds no `Tree`"]);
    Ok(())
}

#[test]
fn four_bindings_are_enough() -> Outcome {
    #[derive(DeviceDeep)]
    struct Count(u32);

    let gpu = crate::common::gpu_with(usm_core::wgpu::Limits::downlevel_defaults());
    let counts = gpu.upload(&vec![Count(1), Count(5)])?;
    let source = "fn k(count: Count, all: Vec<Count>) { count._0 += all.len; }";
    gpu.kernel::<(Vec<Count>,)>(source, "k")?.run_each((&counts,))?;
    assert_eq!(counts.view(usm_core::at![[..].0]).read()?, [3, 7]);
    Ok(())
}
