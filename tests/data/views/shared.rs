//! `Shared<T>`: a value on both sides, and what moves to keep them alike.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use usm_core::{DeviceDeep, Error, at};

use crate::common::{assert_error, gpu, own_gpu};
use crate::support::*;

const SOURCE: &str = "
    fn bump(i: u32, v: Graph) { v.nodes[i].rank += f32(v.nodes[i].edges.len); }
    fn look(i: u32, v: Graph, out: Vec<f32>) { out[0] = v.nodes[i].rank; }";

fn bump(graph: &mut Graph) {
    graph.nodes.iter_mut().for_each(|node| node.rank += node.edges.len() as f32);
}

#[test]
fn each_side_sees_what_the_other_did() -> Outcome {
    let kernel = gpu().kernel::<(Graph,)>(SOURCE, "bump")?;
    let mut rng = fastrand::Rng::with_seed(6);
    let (mut shared, mut model) = (gpu().share(Graph::of(5))?, Graph::of(5));
    for step in 0..400 {
        let (len, rank) = (model.nodes.len(), step as f32);
        let n = rng.usize(..len);
        match rng.u8(..11) {
            0 => {
                kernel.run(len, (&mut shared,))?;
                bump(&mut model);
            }
            1 => {
                kernel.run(len, (shared.device()?,))?;
                bump(&mut model);
            }
            2 => [shared.host_mut()?, &mut model]
                .into_iter()
                .for_each(|graph| graph.nodes[n].edges.push(step)),
            3 => [shared.host_mut()?, &mut model]
                .into_iter()
                .for_each(|graph| graph.nodes.push(Node::default())),
            4 => {
                shared.device()?.view(at![nodes[n].rank]).write(&rank)?;
                model.nodes[n].rank = rank;
            }
            5 => {
                shared.device()?.view(at![nodes[n].edges]).fill(step)?;
                model.nodes[n].edges.fill(step);
            }
            7 => [shared.host_mut()?, &mut model]
                .into_iter()
                .for_each(|graph| graph.nodes[n].rank = -rank),
            // The tables keep their sizes, though the lists move.
            8 => [shared.host_mut()?, &mut model].into_iter().for_each(|it| it.nodes.swap(0, n)),
            6 => assert_eq!(shared.device()?.download()?, model, "step {step}"),
            _ => assert_eq!(shared.host()?, &model, "step {step}"),
        }
    }
    kernel.run(model.nodes.len(), (&mut shared,))?;
    bump(&mut model);
    assert_eq!(shared.into_inner()?, model);
    Ok(())
}

#[test]
fn only_what_may_have_changed_moves() -> Outcome {
    const LEN: usize = 10_000;
    let gpu = own_gpu();
    let (write, look) =
        (gpu.kernel::<(Graph,)>(SOURCE, "bump")?, gpu.kernel::<(Graph, Vec<f32>)>(SOURCE, "look")?);
    let mut model = Graph { nodes: vec![Node { edges: vec![1; 50], rank: 0.0 }; LEN] };
    let (mut shared, out) = (gpu.share(model.clone())?, gpu.zeros::<f32>(1)?);
    shared.device()?;

    let quiet = moved(&gpu, || {
        shared.host()?;
        look.run(1, (&mut shared, &out))?;
        shared.device()?;
        Ok(shared.host().map(drop)?)
    })?;
    assert_eq!(quiet, (0, 0), "nothing was written");

    let (sent, fetched) = moved(&gpu, || {
        for _ in 0..3 {
            write.run(LEN, (&mut shared,))?;
            bump(&mut model);
        }
        shared.host()?;
        assert!(shared.host()? == &model);
        Ok(())
    })?;
    assert!(
        sent == 0 && fetched <= 4 * LEN as u64 + KIB,
        "{sent} and {fetched}, for the ranks alone"
    );

    assert_moves_about(&gpu, 4 * LEN as u64, || {
        shared.device()?.view(at![nodes[7].rank]).write(&-1.0)?;
        assert_eq!(shared.host()?.nodes[7].rank, -1.0);
        Ok(())
    });

    let (_, fetched) = moved(&gpu, || {
        shared.host_mut()?.nodes[0].rank = 5.0;
        look.run(1, (&mut shared, &out))?;
        Ok(shared.host().map(drop)?)
    })?;
    assert_eq!((fetched, out.download()?), (0, vec![5.0]));
    Ok(())
}

#[test]
fn after_an_edit_of_the_same_shape_only_what_changed_is_sent() -> Outcome {
    const LEN: usize = 100_000;
    let gpu = own_gpu();
    let mut graph =
        gpu.share(Graph { nodes: vec![Node { edges: vec![1; 20], rank: 0.0 }; LEN] })?;
    let mut list = gpu.share(vec![0u32; LEN])?;
    gpu.kernel::<(Graph,)>(SOURCE, "bump")?.run(LEN, (&mut graph,))?;
    let (sent, _) = moved(&gpu, || {
        graph.host_mut()?.nodes[77].edges[3] = 5;
        graph.host_mut()?.nodes[LEN - 1].rank = 0.0;
        list.host_mut()?[500] = 1;
        Ok(graph.device().and(list.device().map(drop))?)
    })?;
    assert_eq!(sent, 12);

    // Too many changes to copy one by one.
    graph.host_mut()?.nodes.iter_mut().step_by(250).for_each(|node| node.edges[0] = 9);
    assert!(graph.device()?.download()? == *graph.host()?);
    assert!(list.device()?.download()? == *list.host()?);
    Ok(())
}

#[test]
fn a_fetch_of_one_column_leaves_the_rest_of_the_value_alone() -> Outcome {
    #[derive(DeviceDeep, Clone, Debug, PartialEq)]
    struct Unit {
        name: String,
        #[deep(skip)]
        note: &'static str,
        level: u8,
        flag: bool,
        order: Option<(u32, Vec<i16>)>,
        kind: Arc<(u32, f32)>,
    }
    let kind = Arc::new((1, 1.0));
    let unit = |order| Unit {
        name: "ab".into(),
        note: "kept",
        level: 1,
        flag: true,
        order,
        kind: kind.clone(),
    };
    let mut model = vec![unit(None), unit(Some((1, vec![1, 2])))];
    let mut shared = gpu().share(model.clone())?;
    type Twin = fn(&mut [Unit]);
    let cases: [(&str, Twin); _] = [
        ("v[1].level = 9u;", |v| v[1].level = 9),
        ("v[0].name[1] = 99u;", |v| v[0].name = "ac".into()),
        ("v[1].order.value._0 = 5u;", |v| v[1].order = Some((5, vec![1, 2]))),
        ("var s = v[1].order.value._1; s = slice(s, 1u, 1u, 1); s[0] = -2;", |v| {
            v[1].order = Some((5, vec![1, -2]))
        }),
        ("v[0].kind._1 = 2.0;", |v| v.iter_mut().for_each(|unit| unit.kind = Arc::new((1, 2.0)))),
    ];
    for (body, twin) in cases {
        edit(shared.device()?, "Vec<Unit>", 1, body)?;
        twin(&mut model);
        assert_eq!(shared.host()?, &model, "{body}");
    }
    let units = shared.into_inner()?;
    assert!(Arc::ptr_eq(&units[0].kind, &units[1].kind));
    Ok(())
}

#[test]
fn a_fault_is_reported_once_and_the_writes_still_arrive() -> Outcome {
    let mut shared = gpu().share(Graph::of(3))?;
    gpu().kernel::<(Graph,)>(SOURCE, "bump")?.run(4, (&mut shared,))?;
    assert!(matches!(shared.host(), Err(Error::Fault { .. })));
    assert_eq!(shared.host()?.nodes[2].rank, 4.5);
    Ok(())
}

#[test]
fn types_that_can_change_unseen_are_refused() {
    assert_error(gpu().share(vec![(1u32, Cell::new(1u32))]), &["Cell"]);
    assert_error(gpu().share(None::<Box<RefCell<u32>>>), &["Cell"]);
    assert_error(gpu().share(Arc::new(AtomicU32::new(0))), &["tomic"]);
}
