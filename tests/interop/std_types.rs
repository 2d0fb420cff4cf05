//! `Cow`, `Range`, `Result`, `NonZero`, `Wrapping` and `Duration`.

use std::borrow::Cow;
use std::num::{NonZero, Wrapping};
use std::ops::Range;
use std::time::Duration;

use usm_core::{DeviceDeep, at};

use crate::common::{assert_error, gpu, needs};
use crate::support::*;

#[derive(DeviceDeep, Clone, Debug, Default, PartialEq)]
struct Document<'a> {
    title: Cow<'a, str>,
    nodes: Cow<'a, [Node]>,
    first: Cow<'a, Node>,
}

#[test]
fn a_cow_becomes_owned_only_where_it_has_changed() -> Outcome {
    let nodes = Graph::of(3).nodes;
    let borrowed =
        Document { title: "ab".into(), nodes: nodes[..].into(), first: Cow::Borrowed(&nodes[1]) };
    let bodies = [
        "v.title[0] = 99;",
        "v.nodes[2].rank = v.first.rank;",
        "push(v.first.edges, v.nodes.len);",
    ];
    for (n, body) in bodies.into_iter().enumerate() {
        let kernel =
            gpu().kernel::<(Document,)>(&format!("fn k(i: u32, v: Document) {{ {body} }}"), "k")?;
        let (mut value, mut expected) = (borrowed.clone(), borrowed.clone());
        match n {
            0 => expected.title = "cb".into(),
            1 => expected.nodes.to_mut()[2].rank = 1.5,
            _ => expected.first.to_mut().edges.push(3),
        }
        let mut device = gpu().upload(&value)?;
        kernel.run(1, (&mut device,))?;
        assert_holds(&device, &expected, Document::default());
        kernel.run(1, (&mut value,))?;
        assert_eq!(value, expected);
        let Document { title, nodes, first } = value;
        let owned = [
            matches!(title, Cow::Owned(_)),
            matches!(nodes, Cow::Owned(_)),
            matches!(first, Cow::Owned(_)),
        ];
        assert_eq!(owned, [0, 1, 2].map(|field| field == n));
    }
    let device = gpu().upload(&borrowed)?;
    assert_eq!(device.view(at![nodes[1..].rank]).read()?, [1.5, 2.5]);
    assert_eq!(device.view(at![first.edges]).read()?, [10]);
    assert_error(
        edited(&borrowed, "Document", 1, "v.title[1] = 255;")?.download(),
        &["title", "UTF-8"],
    );
    Ok(())
}

#[test]
fn ranges_and_results_are_a_struct_and_an_enum() -> Outcome {
    let value: Vec<(Range<usize>, Result<f32, i8>)> = vec![(2..5, Ok(1.5)), (0..0, Err(-1))];
    let body = "let it = v[i]; it._0 = Range(it._0.end, it._0.end + 4);
        if it._1.tag == Result_Ok { it._1 = Result_Err(i32(it._1.Ok._0)); } else { it._1 = Result_Ok(2.0); }";
    let device = edited(&value, "Vec<Tuple<Range<usize>, Result<f32, i8>>>", 2, body)?;
    assert_holds(&device, &vec![(5..9, Err(1)), (0..4, Ok(2.0))], value);
    assert_eq!(device.view(at![[..].0.end]).sum()?, 13);

    let lists: Vec<Result<Vec<u32>, String>> = vec![Ok(vec![1]), Err("no".into())];
    let device =
        edited(&lists, "Vec<Result<Vec<u32>, String>>", 1, "v[0].Ok._0[0] = v[1].Err._0.len;")?;
    assert_holds(&device, &vec![Ok(vec![2]), Err("no".into())], vec![Err("".into()), Ok(vec![])]);
    Ok(())
}

#[test]
fn wrapping_numbers_wrap_as_in_rust() -> Outcome {
    let value = (vec![Wrapping(200u8), Wrapping(7)], Wrapping(i32::MAX));
    let device = edited(&value, "Tuple<Vec<u8>, i32>", 1, "v._0[0] *= v._0[1]; v._1 += 2;")?;
    assert_holds(
        &device,
        &(vec![value.0[0] * value.0[1], value.0[1]], value.1 + Wrapping(2)),
        value,
    );
    device.view(at![0]).fill(Wrapping(3))?;
    assert_eq!(device.view(at![0[1]]).read()?, Wrapping(3));
    Ok(())
}

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
struct Lease {
    count: u32,
    ids: Vec<NonZero<u8>>,
    size: [NonZero<i32>; 2],
    owner: Option<NonZero<usize>>,
    term: Duration,
}

fn lease() -> Lease {
    let ids = [1, 2, 3].map(|id| NonZero::new(id).unwrap()).into();
    Lease {
        count: 0,
        ids,
        size: [NonZero::<i32>::MIN; 2],
        owner: NonZero::new(4),
        term: Duration::new(5, 6),
    }
}

#[test]
fn checked_numbers_are_numbers_in_kernels() -> Outcome {
    let body =
        "v.ids[0] += 8; v.size = vec2(-1, 1); v.owner.value *= 2; v.term.nanos += 999999993;";
    let device = edited(&lease(), "Lease", 1, body)?;
    let mut expected = Lease { owner: NonZero::new(8), ..lease() };
    expected.ids[0] = NonZero::new(9).unwrap();
    expected.size = [-1, 1].map(|n| NonZero::new(n).unwrap());
    expected.term += Duration::from_nanos(999_999_993);
    assert_holds(&device, &expected, lease());
    if needs(gpu().capabilities().int64, "`u64`, for its last part") {
        edit(&device, "Lease", 1, "v.term = Duration(v.term.secs << 32, 0);")?;
        assert_eq!(device.view(at![term]).read()?, Duration::from_secs(5 << 32));
        assert_eq!(device.view(at![term.secs]).read()?, 5 << 32);
    }
    Ok(())
}

#[test]
fn an_invalid_number_is_an_error_before_the_value_is_touched() -> Outcome {
    for (store, parts) in [
        ("v.ids[2] = 256;", ["Lease.ids[2]", "NonZero"]),
        ("v.size.y = 0;", ["Lease.size[1]", "NonZero"]),
        ("v.owner.value = 0;", ["Lease.owner", "NonZero"]),
        ("v.term.nanos = 1000000000;", ["Lease.term", "must be under"]),
    ] {
        let source = format!("fn k(i: u32, v: Lease) {{ v.count = 1; {store} }}");
        let kernel = gpu().kernel::<(Lease,)>(&source, "k")?;
        let (mut value, device) = (lease(), gpu().upload(&lease())?);
        kernel.run(1, (&device,))?;
        assert_error(device.download(), &parts);
        assert_error(device.download_into(&mut value), &parts);
        assert_error(kernel.run(1, (&mut value,)), &parts);
        assert_eq!(value, lease());
    }
    assert_error(gpu().zeros::<NonZero<u64>>(2)?.download(), &["[0]", "NonZero"]);
    let mut device = gpu().upload(&lease())?;
    device.replace(at![term.nanos], &u32::MAX)?;
    assert_error(device.view(at![term]).read(), &["must be under"]);
    Ok(())
}
