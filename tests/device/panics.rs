//! A panic in the user's `Into`, `From`, `Default` or `Drop` does not poison the `Gpu`.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use usm_core::{DeviceDeep, Result, at};

use crate::application::guest;
use crate::common::Gpu;
use crate::table::{Table, add, assert_same, assert_works};
use crate::unified::mapping_gpu;

const CANNOT_LEAVE: u32 = u32::MAX;
const CANNOT_RETURN: u32 = u32::MAX - 1;

#[derive(Clone, Debug, PartialEq)]
struct Foreign(u32);

impl From<Foreign> for u32 {
    fn from(Foreign(number): Foreign) -> Self {
        assert!(number != CANNOT_LEAVE, "the user's panic");
        number
    }
}

impl From<u32> for Foreign {
    fn from(number: u32) -> Self {
        assert!(number != CANNOT_RETURN, "the user's panic");
        Self(number)
    }
}

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
struct Item {
    before: Vec<u32>,
    #[deep(via = u32)]
    foreign: Foreign,
}

/// `len` items, of which one near the end holds `odd`.
fn items(first: u32, len: u32, odd: u32) -> Vec<Item> {
    let item = |k| Item {
        before: vec![first + k; 3],
        foreign: Foreign(if k == len - 2 { odd } else { first + k }),
    };
    (0..len).map(item).collect()
}

/// Asserts that the user's own panic comes out of `call`, and that work queued before it and calls
/// after it, from this thread and another, are unharmed.
#[track_caller]
fn assert_survives<T>(gpu: &Gpu, call: impl FnOnce() -> Result<T>) -> Result<()> {
    let table = gpu.upload(&Table::small(1))?;
    add(gpu)?.run(4, (&table, 1))?;
    let payload = catch_unwind(AssertUnwindSafe(call)).err().expect("a panic");
    assert_eq!(payload.downcast_ref(), Some(&"the user's panic"));
    assert_eq!(table.download()?, Table::small(1).added(1));
    std::thread::scope(|scope| scope.spawn(|| assert_works(gpu)).join().unwrap())?;
    gpu.wait()
}

#[test]
fn a_panic_while_a_box_is_mapped_leaves_it_fit_for_another_upload() -> Result<()> {
    let (gpu, good) = (mapping_gpu(), items(0, 100_000, 1));
    let mut device = gpu.upload(&good)?;
    assert_survives(&gpu, || {
        gpu.wait()?;
        device.upload(&items(7, 100_000, CANNOT_LEAVE))
    })?;
    assert!(device.download().is_err());
    device.upload(&good)?;
    assert_same(&device.download()?, &good);
    Ok(())
}

/// Small enough for the calling thread, and large enough for every core.
const LENS: [u32; 2] = [5, 200_000];

#[test]
fn a_panic_on_the_way_up_leaves_the_old_contents_or_a_box_that_says_why() -> Result<()> {
    let gpu = guest();
    for len in LENS {
        let (good, bad) = (items(0, len, 1), items(7, len, CANNOT_LEAVE));
        assert_survives(&gpu, || gpu.upload(&bad))?;
        let mut device = gpu.upload(&good)?;
        for way in 0..3 {
            assert_survives(&gpu, || match way {
                0 => device.upload(&bad),
                1 => device.replace(at![], &bad),
                _ => device.view(at![]).write(&bad),
            })?;
            match device.download() {
                Ok(contents) => assert_same(&contents, &good),
                Err(why) => {
                    assert!(why.to_string().contains("upload"), "{why}");
                    assert!(device.view(at![[0].before]).read().is_err());
                    assert!(device.try_clone().is_err());
                }
            }
            device.upload(&good)?;
            assert_same(&device.download()?, &good);
        }
    }
    Ok(())
}

#[test]
fn a_panic_on_the_way_down_leaves_the_box_readable() -> Result<()> {
    let gpu = guest();
    let source = "fn main(i: u32, items: Vec<Item>) { items[i].foreign = ~1u; }";
    let touch = gpu.kernel::<(Vec<Item>,)>(source, "main")?;
    for len in LENS {
        let mut bad = items(0, len, CANNOT_RETURN);
        let device = gpu.upload(&bad)?;
        assert_survives(&gpu, || device.download())?;
        assert_survives(&gpu, || device.download_into(&mut items(5, len, 1)))?;
        assert_survives(&gpu, || device.view(at![]).read_later()?.wait())?;
        assert_same(&device.view(at![[..3]]).read()?, &bad[..3]);
        assert_survives(&gpu, || touch.run(1, (&mut bad,)))?;
    }
    Ok(())
}

thread_local! {
    /// While set, the next `Touchy` that is made or dropped on this thread panics.
    static ARMED: Cell<bool> = const { Cell::new(false) };
}

struct Touchy;

impl Default for Touchy {
    fn default() -> Self {
        assert!(!ARMED.take(), "the user's panic");
        Self
    }
}

impl Drop for Touchy {
    fn drop(&mut self) {
        assert!(!ARMED.take(), "the user's panic");
    }
}

#[derive(DeviceDeep, Default)]
struct Holder {
    number: u32,
    #[deep(skip)]
    _touchy: Touchy,
}

#[test]
fn a_panic_in_default_or_drop_leaves_the_box_readable() -> Result<()> {
    let gpu = guest();
    let holders =
        |len| (0..len).map(|number| Holder { number, _touchy: Touchy }).collect::<Vec<_>>();
    for len in LENS {
        let (device, mut longer) = (gpu.upload(&holders(len))?, holders(len + 9));
        ARMED.set(true);
        assert_survives(&gpu, || device.download())?;
        ARMED.set(true);
        assert_survives(&gpu, || device.download_into(&mut longer))?;
        device.download_into(&mut longer)?;
        assert!(longer.iter().map(|holder| holder.number).eq(0..len));
    }
    Ok(())
}

/// Its conversion uses the `Gpu` that is converting it.
#[derive(Clone)]
struct Reentrant(Option<Gpu>);

impl From<Reentrant> for u32 {
    fn from(Reentrant(gpu): Reentrant) -> Self {
        gpu.unwrap().upload(&7u32).unwrap().download().unwrap()
    }
}

impl From<u32> for Reentrant {
    fn from(_: u32) -> Self {
        Self(None)
    }
}

#[test]
fn a_conversion_may_call_the_gpu() -> Result<()> {
    #[derive(DeviceDeep)]
    struct Outer(#[deep(via = u32)] Reentrant, u32);

    let gpu = guest();
    let outer = gpu.upload(&Outer(Reentrant(Some(gpu.clone())), 0))?;
    let source = "fn main(i: u32, outer: Outer) { outer._1 = outer._0; }";
    gpu.kernel::<(Outer,)>(source, "main")?.run(1, (&outer,))?;
    assert_eq!(outer.download()?.1, 7);
    Ok(())
}
