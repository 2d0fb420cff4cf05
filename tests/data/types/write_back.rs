//! A write-back keeps what only the host has, and brings all that was stored, or else says why not.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use usm_core::{DeviceDeep, at};

use crate::common::{assert_error, gpu};
use crate::support::*;

/// Runs `body` once, with `value` as the argument `v` of kernel type `ty`.
fn borrow<T: DeviceDeep>(value: &mut T, ty: &str, body: &str) -> usm_core::Result<()> {
    gpu().kernel::<(T,)>(&format!("fn k(i: u32, v: {ty}) {{ {body} }}"), "k")?.run(1, (value,))
}

/// Its skipped field cannot be cloned.
#[derive(DeviceDeep)]
struct Mesh {
    scale: f32,
    #[deep(skip)]
    file: Mutex<&'static str>,
}

fn mesh() -> Mesh {
    Mesh { scale: 1.0, file: "teapot.obj".into() }
}

fn contents(mesh: &Mesh) -> (f32, &'static str) {
    (mesh.scale, *mesh.file.lock().unwrap())
}

#[test]
fn a_skipped_field_behind_a_shared_pointer_is_kept() -> Outcome {
    let mut scene = vec![Arc::new(mesh()); 2];
    borrow(&mut scene, "Vec<Mesh>", "v[0].scale = 2.0;")?;
    assert!(Arc::ptr_eq(&scene[0], &scene[1]));
    assert_eq!(contents(&scene[0]), (2.0, "teapot.obj"));

    let mut shared = gpu().share(vec![Arc::<[Mesh]>::from([mesh(), mesh()]); 3])?;
    edit(shared.device()?, "Vec<Vec<Mesh>>", 1, "v[2][1].scale = 3.0;")?;
    assert_eq!(contents(&shared.host()?[0][1]), (3.0, "teapot.obj"));
    Ok(())
}

#[test]
fn so_is_one_within_shared_values_and_beside_weak_links() -> Outcome {
    let (inner, other) = (Rc::new(mesh()), Rc::new(mesh()));
    let outer = Rc::new((mesh(), vec![inner.clone(), other, inner.clone()]));
    let mut scene = (Rc::downgrade(&inner), vec![outer; 2], Box::new(Rc::new(inner)));
    borrow(
        &mut scene,
        "Tuple<Option<Mesh>, Vec<Tuple<Mesh, Vec<Mesh>>>, Mesh>",
        "v._2.scale = 2.0;",
    )?;
    let (weak, outers, last) = &scene;
    for holder in [&weak.upgrade().unwrap(), &outers[0].1[0], &outers[1].1[2]] {
        assert!(Rc::ptr_eq(holder, last));
    }
    let all = [&***last, &outers[1].0, &outers[1].1[1]].map(|mesh: &Mesh| contents(mesh));
    assert_eq!(all, [(2.0, "teapot.obj"), (1.0, "teapot.obj"), (1.0, "teapot.obj")]);
    Ok(())
}

#[test]
fn one_that_is_held_from_outside_is_an_error_and_stays() -> Outcome {
    let cached = Arc::new(mesh());
    let mut scene = vec![cached.clone(); 2];
    assert_error(borrow(&mut scene, "Vec<Mesh>", "v[0].scale = 2.0;"), &["outside", "`skip`"]);
    assert!(scene.iter().all(|held| Arc::ptr_eq(held, &cached)));

    // Where only what is around it changes, nothing is in the way.
    let instance = Arc::new((1u32, cached.clone()));
    let mut instances = vec![instance.clone()];
    borrow(&mut instances, "Vec<Tuple<u32, Mesh>>", "v[0]._0 = 2;")?;
    assert!(instances[0].0 == 2 && Arc::ptr_eq(&instances[0].1, &cached));
    Ok(())
}

#[test]
fn a_weak_link_does_not_die_in_a_write_back() -> Outcome {
    let owner = Rc::new(1u32);
    let mut watchers = vec![Rc::downgrade(&owner); 2];
    assert_error(borrow(&mut watchers, "Vec<Option<u32>>", "v[0].value++;"), &["`Weak`", "cell"]);
    assert!(watchers.iter().all(|weak| weak.ptr_eq(&Rc::downgrade(&owner))));

    let owner = Rc::new(Cell::new(1u32));
    let mut watchers: Vec<Weak<_>> = vec![Rc::downgrade(&owner)];
    borrow(&mut watchers, "Vec<Option<u32>>", "v[0].value++;")?;
    assert_eq!(watchers[0].upgrade().map(|cell| cell.get()), Some(2));
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Metres(f64);

impl From<f32> for Metres {
    fn from(x: f32) -> Self {
        Self(x.into())
    }
}

impl From<Metres> for f32 {
    fn from(x: Metres) -> Self {
        x.0 as f32
    }
}

#[derive(DeviceDeep, Clone, Copy, Debug, PartialEq)]
struct Site {
    hits: u32,
    #[deep(via = f32)]
    north: Metres,
}

#[test]
fn a_via_field_that_no_kernel_changed_is_left_alone() -> Outcome {
    let site = Site { hits: 0, north: Metres(5_432_109.876) };
    let expected = [Site { hits: 1, ..site }, site, Site { north: Metres(0.5), ..site }];
    let body = "v[0].hits++; v[2].north = 0.5;";
    let mut own = vec![site; 3];
    borrow(&mut own, "Vec<Site>", body)?;
    assert_eq!(own, expected);

    let outside = Arc::new(vec![site; 3]);
    let mut shared = outside.clone();
    borrow(&mut shared, "Vec<Site>", body)?;
    assert_eq!((&shared[..], outside[0]), (&expected[..], site));
    Ok(())
}

#[derive(DeviceDeep)]
struct Job<'a> {
    counts: &'a [AtomicU32],
    log: &'a RefCell<Vec<u32>>,
    input: &'a [f32],
    done: u32,
}

#[test]
fn a_store_to_borrowed_cells_arrives_and_any_other_is_an_error() -> Outcome {
    let (counts, log) = ([AtomicU32::new(0)], RefCell::new(vec![1]));
    let mut job = Job { counts: &counts, log: &log, input: &[2.5], done: 0 };
    let body = "atomicAdd(&v.counts[0], 5u); v.log[0] = u32(v.input[0]); v.done++;";
    borrow(&mut job, "Job", body)?;
    assert_eq!((counts[0].load(Relaxed), log.borrow()[0], job.done), (5, 2, 1));
    edited(&job, "Job", 1, body)?.download_into(&mut job)?;
    assert_eq!((counts[0].load(Relaxed), job.done), (10, 2));

    assert_error(borrow(&mut job, "Job", "v.input[0] = 1.0;"), &["Job.input", "borrowed"]);
    let mut shared = gpu().share((&7u32, "text"))?;
    shared.device()?.view(at![0]).write(&8)?;
    assert_error(shared.host(), &["borrowed"]);
    Ok(())
}

#[test]
fn borrowed_cells_that_the_kernel_only_reads_are_not_touched() -> Outcome {
    let log = RefCell::new(vec![4]);
    let _reader = log.borrow();
    let mut job = Job { counts: &[], log: &log, input: &[], done: 0 };
    borrow(&mut job, "Job", "v.done = v.log[0];")?;
    assert_eq!(job.done, 4);
    Ok(())
}

#[test]
fn a_map_loses_no_entry_when_text_that_its_keys_share_is_written() -> Outcome {
    let names: Vec<Arc<str>> = vec!["B".into(), "a".into(), "b".into()];
    let mut host = (names.clone(), names.into_iter().zip(0u32..).collect::<BTreeMap<_, _>>());
    let interner = gpu().upload(&host)?;
    for text in ["b", "a", "z"] {
        interner.view(at![0[0]]).write(&Arc::<str>::from(text))?;
        assert_error(interner.download(), &["keys share"]);
        assert_error(interner.download_into(&mut host), &["keys share"]);
    }
    interner.view(at![0[0]]).write(&Arc::<str>::from("C"))?;
    interner.download_into(&mut host)?;
    assert!(host.1.keys().zip(&host.0).all(|(key, name)| Arc::ptr_eq(key, name)));
    assert_eq!((host.1.len(), host.1["C"]), (3, 0));
    Ok(())
}

#[derive(DeviceDeep)]
struct Twice<'a, C> {
    before: &'a C,
    all: Rc<[C]>,
    after: &'a C,
}

#[test]
fn the_copy_of_a_cell_that_no_kernel_wrote_undoes_no_store() -> Outcome {
    let all: Rc<[_]> = [0u32; 3].map(Cell::new).into();
    let mut twice = Twice { before: &all[0], all: all.clone(), after: &all[1] };
    borrow(&mut twice, "Twice<u32>", "v.all[0] = 7; v.all[1] = 8;")?;
    edited(&twice, "Twice<u32>", 1, "v.before += 10; v.after += 10;")?.download_into(&mut twice)?;
    assert_eq!(all.iter().map(Cell::get).collect::<Vec<_>>(), [17, 18, 0]);
    assert_error(borrow(&mut twice, "Twice<u32>", "v.all[1] = 1; v.after = 2;"), &["two copies"]);

    let all: Rc<[_]> = [0; 2].map(AtomicU32::new).into();
    let mut twice = Twice { before: &all[0], all: all.clone(), after: &all[1] };
    borrow(&mut twice, "Twice<u32>", "v.all[0] = 7; v.all[1] = 8;")?;
    assert_eq!([0, 1].map(|n| all[n].load(Relaxed)), [7, 8]);

    let all: Rc<[_]> = [0u32; 2].map(RefCell::new).into();
    let mut twice = Twice { before: &all[0], all: all.clone(), after: &all[1] };
    assert_error(borrow(&mut twice, "Twice<u32>", "v.all[1] = 8;"), &["after", "two copies"]);
    Ok(())
}

#[test]
fn a_via_field_is_left_alone_in_a_cell_or_as_an_atomic() -> Outcome {
    #[derive(Clone, Debug, PartialEq)]
    struct Wide(u64);
    impl From<Wide> for AtomicU32 {
        fn from(wide: Wide) -> Self {
            Self::new(wide.0 as u32)
        }
    }
    impl From<AtomicU32> for Wide {
        fn from(narrow: AtomicU32) -> Self {
            Self(narrow.into_inner().into())
        }
    }
    #[derive(DeviceDeep)]
    struct Log(u32, Cell<Site>, RefCell<Vec<Rc<&'static str>>>, #[deep(via = AtomicU32)] Wide);

    let site = Site { hits: 0, north: Metres(5_432_109.876) };
    let outside = Rc::new(Log(0, site.into(), vec![Rc::new("text")].into(), Wide(1 << 40)));
    let mut log = outside.clone();
    borrow(&mut log, "Log", "v._0++; v._1.hits++;")?;
    assert_eq!((log.0, log.1.get(), &log.3), (1, Site { hits: 1, ..site }, &Wide(1 << 40)));
    assert_eq!(*log.2.borrow()[0], "text");
    borrow(&mut log, "Log", "atomicAdd(&v._3, 2u);")?;
    assert_eq!(log.3, Wide(2));
    Ok(())
}

#[test]
fn a_store_that_an_owner_receives_is_not_lost_though_a_reference_misses_it() -> Outcome {
    let old: Arc<[f32]> = [1.0].into();
    let mut both = (&old[..], old.clone());
    borrow(&mut both, "Tuple<Vec<f32>, Vec<f32>>", "v._1[0] = v._0[0] + 1.0;")?;
    assert_eq!((both.0[0], both.1[0]), (1.0, 2.0));
    Ok(())
}

#[test]
fn a_shared_value_reports_a_lost_store_once_and_keeps_the_rest() -> Outcome {
    let mut shared = gpu().share((&1u32, vec![0u32]))?;
    edit(shared.device()?, "Tuple<u32, Vec<u32>>", 1, "v._0++; v._1[0] = v._0;")?;
    assert_error(shared.host(), &["borrowed"]);
    assert_eq!(shared.into_inner()?, (&1, vec![2]));
    Ok(())
}
