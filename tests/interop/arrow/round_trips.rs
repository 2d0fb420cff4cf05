//! Saving and loading, together with views, edits, sharing and windows.
#![allow(clippy::rc_clone_in_vec_init, reason = "they test sharing")]

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt::Debug;
use std::io::{BufReader, BufWriter};
use std::sync::Arc;

use fastrand::Rng;
use ndarray::{Array1, Array2, Array3};
use usm_core::{DeviceDeep, at, wgpu};

use super::samples::{Either, Hash, MIX, Sample, Sharers, Suit, Tree};
use super::{batches, file_of, loaded, saved, written};
use crate::common::{assert_error, gpu, gpu_with, own_gpu, through_twins};
use crate::support::{Graph, MIB, Node, Outcome, assert_sees, edit, edited};

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
struct Item<T>(T);

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
struct World<T> {
    other: Vec<Item<T>>,
    items: Vec<Item<T>>,
}

/// Changes a box at random beside a model, and now and then swaps it for one that has been saved and loaded.
fn check_sequence<T: Sample + DeviceDeep>(ty: &str) -> Outcome {
    let walk = T::wgsl("v.items[i]._0", true);
    let source = format!(
        "{MIX}\nfn walk(i: u32, v: World<{ty}>, sums: Vec<u32>) {{\nhash = i;\n{walk}sums[i] = hash;\n}}
        fn thin(i: u32, v: World<{ty}>) {{ if i % 3u == 1u {{ remove(v.items, i); }} }}"
    );
    let walk = gpu().kernel::<(World<T>, Vec<u32>)>(&source, "walk")?;
    let thin = gpu().kernel::<(World<T>,)>(&source, "thin")?;
    let rng = &mut Rng::with_seed(ty.len() as u64);
    let some =
        |rng: &mut Rng| (0..rng.usize(..30)).map(|_| Item(T::random(rng))).collect::<Vec<_>>();
    let mut model = World { other: some(rng), items: Vec::new() };
    let mut device = gpu().upload(&model)?;
    for step in 0..120 {
        let len = model.items.len();
        let (start, place) = (rng.usize(..=len), rng.usize(..len.max(1)));
        match rng.u8(..7) {
            0 => {
                let more = some(rng);
                device.extend(at![items], &more)?;
                model.items.extend(more);
            }
            1 if len > 0 => {
                model.items[place] = Item(T::random(rng));
                device.replace(at![items[place]], &model.items[place])?;
                assert_eq!(
                    written(|file| device.view(at![items[place]]).save(file))?,
                    saved(&model.items[place])?
                );
            }
            2 => {
                thin.run(len, (&mut device,))?;
                let mut indices = 0..;
                model.items.retain(|_| indices.next().unwrap() % 3 != 1);
            }
            3 => {
                let mut sums = vec![0; len];
                walk.run(len, (&device, &mut sums))?;
                for ((item, sum), n) in model.items.iter_mut().zip(sums).zip(0..) {
                    let mut hash = Hash(n);
                    item.0.walk(&mut hash, true);
                    assert_eq!(sum, hash.0, "step {step}, item {n}");
                }
            }
            4 => {
                let picked: Vec<_> =
                    model.items[start..].iter().rev().step_by(2).cloned().collect();
                assert!(
                    written(|file| device.view(at![items[start..; -2]]).save(file))?
                        == saved(&picked)?
                );
                let indices: Vec<_> = (0..len.min(5)).map(|_| rng.u32(..len as u32)).collect();
                let file = written(|file| device.view(at![items]).select(&indices)?.save(file))?;
                assert!(
                    loaded::<Vec<Item<T>>>(&file)?
                        .iter()
                        .eq(indices.iter().map(|&n| &model.items[n as usize]))
                );
            }
            5 => {
                // Batches of uneven lengths, which share their buffers.
                let whole = &batches(&written(|file| device.view(at![items]).save(file))?)[0];
                let parts =
                    [whole.slice(0, start), whole.slice(start, 0), whole.slice(start, len - start)];
                assert_eq!(
                    loaded::<Vec<Item<T>>>(&file_of(&parts, Default::default()))?,
                    model.items,
                    "step {step}"
                );
            }
            _ => {
                let file = written(|file| device.save(file))?;
                assert!(file == saved(&model)?, "step {step}: a file depends on the value alone");
                device = gpu().load(&file[..])?;
            }
        }
        assert_eq!(device.download()?, model, "step {step}");
    }
    Ok(())
}

#[test]
fn random_sequences_on_numbers_and_lists() -> Outcome {
    check_sequence::<(
        (u8, i32, bool, i16),
        (char, Suit, isize, [u32; 3]),
        [Vec<i8>; 5],
        VecDeque<(String, Box<u16>)>,
    )>(
        "Tuple<Tuple<u8, i32, bool, i16>, Tuple<char, Suit, isize, vec3<u32>>, Vec<Vec<i8>>, Vec<Tuple<String, u16>>>",
    )
}

#[test]
fn random_sequences_on_enums_maps_and_shared_values() -> Outcome {
    check_sequence::<(
        Either<Option<Either<String, u16>>, (Option<Box<[Box<u8>; 5]>>, [Option<Suit>; 5])>,
        BTreeMap<String, Sharers<Option<Option<Vec<u32>>>>>,
    )>(
        "Tuple<Either<Option<Either<String, u16>>, Tuple<Option<Vec<u8>>, Vec<Option<Suit>>>>, Map<String, Sharers<Option<Option<Vec<u32>>>>>>",
    )
}

#[track_caller]
fn assert_table<T: DeviceDeep + PartialEq + Debug>(value: T, rows: usize, columns: &[&str]) {
    let file = saved(&value).unwrap_or_else(|error| panic!("{error}"));
    let batch = &batches(&file)[0];
    assert!(batch.schema().fields().iter().map(|it| it.name()).eq(columns), "{:?}", batch.schema());
    assert_eq!(batch.num_rows(), rows);
    assert_eq!(loaded::<T>(&file).unwrap_or_else(|error| panic!("{error}")), value);
}

#[test]
fn a_list_is_a_table_and_any_other_value_is_one_row() {
    #[derive(DeviceDeep, Debug, PartialEq)]
    #[deep(transparent)]
    struct Nodes(Vec<Node>);

    assert_table(Graph::of(3).nodes, 3, &["edges", "rank"]);
    assert_table(Nodes(Graph::of(2).nodes), 2, &["edges", "rank"]);
    assert_table(Box::new(vec![Arc::new((1u8, 2u8))]), 1, &["_0", "_1"]);
    assert_table(Vec::<Node>::new(), 0, &["edges", "rank"]);
    assert_table(vec![(); 3], 3, &[]);
    assert_table(vec![vec![(); 2], vec![]], 2, &["value"]);
    assert_table(vec![Some((1u8,)), None], 2, &["value"]);
    assert_table(vec![Some(()), None], 2, &["value"]);
    assert_table(vec![[0u8; 0]; 2], 2, &["value"]);
    assert_table(vec![true, false, true], 3, &["value"]);
    assert_table(BTreeSet::from([Some((1i8, 'a')), None]), 2, &["value"]);
    assert_table(BTreeSet::<u8>::new(), 0, &["value"]);
    assert_table(Array1::from(vec![1u16, 2, 3]), 3, &["value"]);
    assert_table(Array3::from_shape_fn((2, 3, 1), |(x, y, _)| (x + y) as u8), 2, &["value"]);
    assert_table(Graph::of(3), 1, &["nodes"]);
    assert_table([1.0f32, 2.0], 1, &["value"]);
    assert_table(String::from("text"), 1, &["value"]);
    assert_table(7u8, 1, &["value"]);
    assert_table(None::<Vec<u8>>, 1, &["value"]);
    assert_table((), 1, &[]);
}

#[test]
fn narrow_numbers_join_across_batches_of_any_length() -> Outcome {
    fn check<T: DeviceDeep + PartialEq + Debug>(list: Vec<T>) -> Outcome {
        let whole = &batches(&saved(&list)?)[0];
        let parts: Vec<_> = [0, 1, 1, 2, 7, 8, 11, 23]
            .array_windows()
            .map(|[from, to]| whole.slice(*from, to - from))
            .collect();
        assert_eq!(loaded::<Vec<T>>(&file_of(&parts, Default::default()))?, list);
        Ok(())
    }
    check((1..24).collect::<Vec<u8>>())?;
    check((1..24).collect::<Vec<i16>>())
}

#[test]
fn a_large_skewed_list_goes_in_bounded_batches_over_several_windows() -> Outcome {
    let limits = wgpu::Limits { max_storage_buffer_binding_size: 32 * MIB, ..Default::default() };
    let gpu = gpu_with(limits);
    let len = |n: u32| if (70_000..70_040).contains(&n) { 500_000 } else { n % 3 };
    let nodes: Vec<_> =
        (0..140_001).map(|n| Node { edges: vec![n; len(n) as usize], rank: n as f32 }).collect();
    let graph = Graph { nodes };
    let device = gpu.upload(&graph)?;
    let file = written(|file| device.view(at![nodes]).save(file))?;
    let largest = batches(&file)
        .iter()
        .map(|it| it.column(0).to_data().get_slice_memory_size().unwrap())
        .max();
    assert!(file.len() as u64 > 64 * MIB && largest.unwrap() as u64 <= 4 * MIB);
    // Files in memory are copied on every core, and others by the calling thread.
    assert!(written(|file| device.view(at![nodes]).save(BufWriter::new(file)))? == file);
    assert!(gpu.load::<Vec<Node>>(BufReader::new(&file[..]))?.download()? == graph.nodes);
    assert_error(gpu.load::<Vec<Node>>(&file[..file.len() / 2]), &["cut short"]);
    let again = gpu.load::<Vec<Node>>(&file[..])?;
    assert!(
        again.download()? == graph.nodes && again.size_in_bytes() <= device.size_in_bytes() * 9 / 8
    );
    Ok(())
}

#[test]
fn a_churned_box_saves_only_what_is_live() -> Outcome {
    let mut device = gpu().upload(&Graph::of(20))?;
    device.replace(at![nodes[3].edges], &vec![7; 100_000])?;
    device.replace(at![nodes[3].edges], &vec![30, 31, 32])?;
    assert_eq!(written(|file| device.save(file))?, saved(&Graph::of(20))?);

    // A `None` that a kernel has stored leaves the old value in its row.
    let device =
        edited(&vec![Some('x'); 2], "Vec<Option<char>>", 1, "v[0].value = 0xd800u; v[0] = None;")?;
    assert_eq!(written(|file| device.save(file))?, saved(&vec![None, Some('x')])?);
    Ok(())
}

#[test]
fn what_was_shared_is_loaded_once_for_each_holder() -> Outcome {
    let device = gpu().load::<Vec<Arc<u32>>>(&saved(&vec![Arc::new(1u32); 2])?[..])?;
    edit(&device, "Vec<u32>", 1, "v[0] = 5;")?;
    assert_eq!(device.download()?, [5.into(), 1.into()]);
    Ok(())
}

#[test]
fn kernels_find_the_keys_and_the_rows_of_what_is_loaded() -> Outcome {
    let entries = vec![([3i8, -1], 1u32), ([-3, 2], 2), ([3, -2], 3)];
    let map: indexmap::IndexMap<_, _> = entries.into_iter().collect();
    let device = gpu().load::<(BTreeMap<[i8; 2], u32>, Array2<u8>)>(
        &saved(&(map, vec![[1u8, 2, 3], [4, 5, 6]]))?[..],
    )?;
    let claims =
        ["v._0.values[0] == 2u", "v._0.values[1] == 3u", "v._1[1][2] == 6u", "v._1[0].len == 3u"];
    assert_sees(&device, "Tuple<Map<Vec<i8>, u32>, Vec<Vec<u8>>>", &claims);
    Ok(())
}

#[test]
fn a_small_view_of_a_large_box_fetches_little() -> Outcome {
    let gpu = own_gpu();
    let device = gpu.upload(&(vec![1.0f32; 8 << 20], Graph::of(5), String::from("name")))?;
    assert_eq!(written(|file| device.view(at![0[5..8]]).save(file))?, saved(&vec![1.0f32; 3])?);
    assert!(gpu.stats().bytes_downloaded < 1024);
    assert_eq!(written(|file| device.view(at![1]).save(file))?, saved(&Graph::of(5))?);
    assert_eq!(written(|file| device.view(at![2]).save(file))?, saved(&String::from("name"))?);
    assert!(gpu.stats().bytes_downloaded < 12 * MIB, "{:?}", gpu.stats());
    Ok(())
}

#[test]
fn the_twin_saves_the_same() -> Outcome {
    let (device, file) =
        (gpu().upload(&Graph::of(70_000).nodes)?, saved(&Graph::of(70_000).nodes)?);
    let other = std::thread::scope(|scope| {
        scope.spawn(|| through_twins(|| written(|file| device.save(file)))).join()
    });
    assert!(other.unwrap()? == file);
    Ok(())
}

#[test]
fn what_arrow_cannot_hold_is_refused() -> Outcome {
    let tree = gpu().upload(&(vec![Tree::<u8>::random(&mut Rng::with_seed(1))], vec![1u8]))?;
    assert_error(tree.save(Vec::new()), &["recursive", "indices"]);
    assert_error(gpu().load::<Tree<u8>>(&saved(&1u8)?[..]), &["recursive"]);
    assert_eq!(written(|file| tree.view(at![1]).save(file))?, saved(&vec![1u8])?);
    assert_error(saved(&vec![Array2::<u8>::zeros((0, 3))]), &["[0, 3]", "row 0"]);

    // Each level holds the one beneath it many times over.
    let vast = vec![Arc::new(vec![Arc::new(vec![Arc::new([0u8; 1 << 16]); 1000]); 1000])];
    assert_error(saved(&vast), &["one row of the file would be too large"]);
    Ok(())
}

#[test]
#[allow(unsafe_code, reason = "it tests raw pointers")]
fn converted_fields_and_raw_pointers_are_saved_as_kernels_see_them() -> Outcome {
    #[derive(DeviceDeep, Debug, PartialEq)]
    struct Peer(#[deep(via = u32)] std::net::Ipv4Addr);
    #[derive(DeviceDeep)]
    struct Raw {
        #[deep(unsafe(len = len))]
        data: *const u8,
        len: u8,
    }
    #[derive(DeviceDeep)]
    struct Owned {
        data: Vec<u8>,
    }

    let file = saved(&Peer([0, 0, 1, 2].into()))?;
    assert_eq!(
        (loaded::<(u32,)>(&file)?, loaded::<Peer>(&file)?),
        ((258,), Peer([0, 0, 1, 2].into()))
    );
    let file = saved(&Raw { data: b"ab".as_ptr(), len: 2 })?;
    assert_eq!(loaded::<Owned>(&file)?.data, b"ab");
    assert_error(gpu().load::<Raw>(&file[..]), &["raw pointers", "`Vec`s"]);
    Ok(())
}

#[test]
fn what_a_kernel_has_spoilt_is_not_saved() -> Outcome {
    let save = |body| {
        let value = vec![(String::from("ab"), vec!['a', 'b'], Suit::Clubs); 3];
        edited(&value, "Vec<Tuple<String, Vec<char>, Suit>>", 1, body)?.save(Vec::new())
    };
    assert_error(save("v[1]._0[1] = 255u;"), &["UTF-8", "column `_0`, row 1"]);
    assert_error(save("v[2]._1[1] = 0xd800u;"), &["[2]._1[1]", "`char`"]);
    assert_error(save("v[0]._2.tag = 9u;"), &["9 is not a valid tag"]);
    assert_error(save("v[3]._1[0] = 1u;"), &["faulted"]);
    Ok(())
}
