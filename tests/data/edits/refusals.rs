//! The lists, the arguments and the calls that cannot take an edit.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::rc::Rc;
use std::sync::Arc;

use usm_core::{DeviceDeep, Error, Reduce, at};

use super::kernel;
use crate::common::{assert_error, gpu};
use crate::support::Outcome;

#[derive(DeviceDeep, Default)]
struct Noted {
    id: u32,
    #[deep(skip)]
    _note: String,
}

#[derive(DeviceDeep)]
struct Fixed<'a> {
    array: [u32; 5],
    map: BTreeMap<String, u32>,
    list: Vec<u32>,
    shared: Arc<[u32]>,
    borrowed: &'a [u32],
    noted: Vec<Noted>,
    words: Vec<&'a str>,
    #[expect(clippy::vec_box, reason = "the pointers are what is refused")]
    boxes: Vec<Box<u32>>,
    rows: Vec<(u32, Vec<u32>)>,
}

#[test]
fn lists_that_cannot_be_edited_are_errors_of_the_source() {
    for (body, why) in [
        ("push(v.array, 1u);", "an array"),
        ("clear(v.map);", "takes a list, not `Map"),
        ("remove(v.map.values, 0);", "a map"),
        ("push(v.map.keys[0], 97u);", "a map's key"),
        ("remove(slice(v.list, 0, 1, 1), 0);", "`slice`"),
        ("var either = v.list; if i == 0u { either = v.array; } clear(either);", "an array"),
        ("clear(v.shared);", "shared, borrowed or C slice"),
        ("clear(v.borrowed);", "shared, borrowed or C slice"),
        ("remove(v.noted, 0);", "`skip` field"),
        ("push(v.noted, Noted(1u));", "`skip` field"),
        ("remove(v.words, 0);", "borrowed data"),
        ("push(v.boxes, 1u);", "pointer that is not optional"),
        ("push(v.rows, v.rows[0]);", "without_lists"),
        ("push(v.list);", "a list and an element"),
        ("let n = push(v.list, 1u);", "make it a statement"),
        ("v.rows[0] = without_lists(v.rows[0]);", "not plain"),
    ] {
        let result = kernel::<Fixed<'_>>(&gpu(), "Fixed", body).map(drop);
        assert!(matches!(result, Err(Error::Compile { line: 2, .. })), "{body}: {result:?}");
        assert_error(result, &[why]);
    }
}

#[test]
fn an_edited_argument_must_be_lent_as_mut() -> Outcome {
    let push = kernel::<Vec<u32>>(&gpu(), "Vec<u32>", "push(v, 1u);")?;
    let list = gpu().upload(&vec![7u32])?;
    let results = [
        push.run(1, (&list,)),
        push.run(0, (list.view(at![]),)),
        push.run(1, (&vec![7],)),
        push.run(1, (&mut [7u32][..],)),
    ];
    for result in results {
        assert!(matches!(result, Err(Error::Usage { .. })), "{result:?}");
        assert_error(result, &["edits `v`", "line 2", "`&mut DeviceBox`"]);
    }
    assert_eq!(list.download()?, [7]);
    Ok(())
}

#[test]
fn calls_that_cannot_wait_for_edits_refuse_them() -> Outcome {
    let mut list = gpu().upload(&vec![7u32])?;
    let source = "fn k(i: u32, v: Vec<u32>) -> u32 { clear(v); return 1u; }";
    let clear = gpu().kernel::<(Vec<u32>,)>(source, "k")?;
    let mut encoder = gpu().device().create_command_encoder(&Default::default());
    assert_error(clear.record(&mut encoder, 1, (&mut list,)), &["`record`", "edits"]);
    assert_error(
        clear.reduce(1, (&mut list,), Reduce::Sum, &gpu().upload(&0u32)?.view(at![])),
        &["edits", "reduced"],
    );
    let shader = gpu()
        .shader::<(Vec<u32>,)>("@compute @workgroup_size(1) fn k(v: Vec<u32>) { clear(v); }", 0);
    assert_error(shader, &["a shader cannot `clear`"]);
    assert_eq!(list.download()?, [7]);
    Ok(())
}

#[test]
fn what_a_write_back_could_not_match_up_is_edited_only_in_a_box() -> Outcome {
    #[derive(DeviceDeep, Debug, PartialEq)]
    struct Host(#[deep(via = u32)] Ipv4Addr);
    let mut hosts = vec![Host(Ipv4Addr::LOCALHOST), Host(Ipv4Addr::BROADCAST)];
    let remove = kernel::<Vec<Host>>(&gpu(), "Vec<Host>", "remove(v, 0);")?;
    assert_error(remove.run(1, (&mut hosts,)), &["`via`", "`&mut DeviceBox`"]);
    let mut device = gpu().upload(&hosts)?;
    remove.run(1, (&mut device,))?;
    assert_eq!(device.download()?, hosts[1..]);

    let mut cells = vec![Rc::new(RefCell::new(1u32)), Rc::new(RefCell::new(2))];
    let remove = kernel::<Vec<Rc<RefCell<u32>>>>(&gpu(), "Vec<u32>", "remove(v, 0);")?;
    assert_error(remove.run(1, (&mut cells,)), &["shared cells"]);
    let mut device = gpu().upload(&cells)?;
    remove.run(1, (&mut device,))?;
    assert_error(device.download_into(&mut cells), &["shared cell", "`download`"]);
    assert_eq!(device.download()?, cells[1..]);
    Ok(())
}
