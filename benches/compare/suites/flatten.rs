//! The host's share of an upload, against rkyv. No device takes part.

use anyhow::{Result, ensure};
use fastrand::Rng;
use rayon::ThreadPool;
use rkyv::util::AlignedVec;
use usm_core::__private::{Flattened, flatten, flatten_into};
use usm_core::DeviceDeep;

use super::Bench;
use crate::contenders::serialisers::Rkyv;
use crate::race::Contender;
use crate::report::grouped;
use crate::shapes::forest;

/// Payloads of no size, of fixed size, and with a list.
#[derive(PartialEq, DeviceDeep, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
enum Shape {
    Nil,
    Disc(f32),
    Block { width: f32, height: f32, colour: u32 },
    Path(Vec<[f32; 2]>),
}

impl Shape {
    fn random(rng: &mut Rng) -> Self {
        match rng.u32(0..4) {
            0 => Self::Nil,
            1 => Self::Disc(rng.f32()),
            2 => Self::Block { width: rng.f32(), height: rng.f32(), colour: rng.u32(..) },
            _ => Self::Path((0..rng.usize(0..=8)).map(|_| [rng.f32(), rng.f32()]).collect()),
        }
    }
}

/// Strings, enums and trees.
pub fn run(bench: &Bench) -> Result<()> {
    let one_thread = &rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    let (count, mut rng) = (bench.scaled(1_000_000), Rng::with_seed(8));

    let string = |_| (0..rng.usize(0..=32)).map(|_| rng.alphanumeric()).collect();
    let strings: Vec<String> = (0..count).map(string).collect();
    race(
        bench,
        "strings",
        &format!("{} strings of 0 to 32 bytes", grouped(count)),
        one_thread,
        &strings,
    );

    let shapes: Vec<_> = (0..count).map(|_| Shape::random(&mut rng)).collect();
    race(bench, "enums", &format!("{} enums with payloads", grouped(count)), one_thread, &shapes);

    let trees = forest::forest(bench.scaled(1000));
    race(bench, "forest", &forest::about(trees.len()), one_thread, &trees);
    Ok(())
}

fn race<T>(bench: &Bench, work: &str, about: &str, one_thread: &ThreadPool, value: &T)
where
    T: DeviceDeep + Rkyv + Default + PartialEq + Sync + 'static,
{
    let is_same = |copy: T| {
        ensure!(copy == *value, "the value came back changed");
        Ok(())
    };
    let check_image = move |image: &Flattened<T>| is_same(image.read()?);
    let check_archive = move |bytes: &AlignedVec| is_same(T::restore(bytes)?);
    // rkyv runs on the same thread as usm, and so with the same allocator arena and caches.
    let archive = |bytes: &mut AlignedVec| one_thread.install(|| value.archive(bytes));
    bench.case(work, about, 0, |race| {
        race.enter("usm, one thread, kept memory", || {
            let write =
                |image: &mut Flattened<T>| Ok(one_thread.install(|| flatten_into(value, image))?);
            Ok(Contender::reusing(flatten(&T::default())?, write, move |image| check_image(image)))
        });
        race.enter("usm, one thread, new memory", || {
            Ok(Contender::making(|| Ok(one_thread.install(|| flatten(value))?), check_image))
        });
        race.enter("rkyv, kept memory", || {
            Ok(Contender::reusing(AlignedVec::new(), archive, move |bytes| check_archive(bytes)))
        });
        race.enter("rkyv, new memory", || {
            let make = move || {
                let mut bytes = AlignedVec::new();
                archive(&mut bytes).map(|()| bytes)
            };
            Ok(Contender::making(make, check_archive))
        });
    });
}
