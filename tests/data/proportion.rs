//! Memory and traffic are in proportion to the job, not to the box or to what else is alive.

use std::mem::ManuallyDrop;

use usm_core::{DeviceDeep, at};

use crate::common::process::alone;
use crate::common::{gpu, own_gpu};
use crate::heap::measure;
use crate::support::*;

#[derive(DeviceDeep, Clone, Default)]
struct Tree {
    value: u32,
    kids: Vec<Tree>,
}

fn chain(links: u32) -> Tree {
    (0..links).fold(Tree::default(), |next, value| Tree { value, kids: vec![next] })
}

#[test]
fn a_chain_is_read_and_replaced_without_fetching_the_box() -> Outcome {
    let gpu = own_gpu();
    for links in [40, 400] {
        let mut world = gpu.upload(&(vec![chain(links); 200], vec![0u32; 1 << 20]))?;
        let (_, fetched) = moved(&gpu, || {
            for n in 0..20 {
                assert_eq!(world.view(at![0[100 + n]]).read()?.value, links - 1);
                world.replace(at![0[n]], &Tree::default())?;
            }
            Ok(())
        })?;
        let bytes = 12 * u64::from(links);
        assert!(fetched <= 40 * (3 * bytes + 3 * KIB), "{fetched} bytes for chains of {bytes}");
    }
    Ok(())
}

/// It takes about 1.5 GiB.
#[test]
fn a_large_box_that_was_filled_out_of_order_is_fetched_at_most_about_twice() -> Outcome {
    let gpu = own_gpu();
    let mut rows = gpu.upload(&vec![Vec::<u32>::new(); 4000])?;
    let mut order: Vec<u32> = (0..4000).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut order);
    for n in order {
        rows.replace(at![[n as usize]], &vec![n; 25_000])?;
    }
    let (_, fetched) = moved(&gpu, || {
        assert!(rows.download()?.into_iter().zip(0..).all(|(row, n)| row == [n; 25_000]));
        Ok(())
    })?;
    let size = rows.size_in_bytes();
    assert!(
        fetched <= 2 * size + size / 10,
        "{} MiB of a box of {} MiB",
        fetched / MIB,
        size / MIB
    );
    Ok(())
}

#[test]
fn a_long_first_element_does_not_make_a_job_of_every_other() -> Outcome {
    alone(|| {
        let (gpu, mut documents) = (gpu(), vec![vec![String::from("ab")]; 300_000]);
        documents[0] = vec![String::from("word"); 30_000];
        let (device, heap) = measure(|| gpu.upload(&documents))?;
        let size = device.size_in_bytes();
        assert!(heap.peak <= 2 * size, "{} bytes to send {size}", heap.peak);
        assert!(device.download()? == documents);
        Ok(())
    })
}

#[test]
fn a_long_line_of_views_keeps_to_the_bound_on_checked_paths() -> Outcome {
    alone(|| {
        let deep = ManuallyDrop::new(chain(1400));
        let device = gpu().upload(&*deep)?;
        let view = (0..1399).fold(device.view(at![]), |view, _| view.view(at![kids[0]]));
        let (value, heap) = measure(|| view.view(at![value]).read())?;
        assert!(value == 0 && heap.peak <= 16 * MIB, "{} MiB", heap.peak / MIB);

        // Each of these must be checked, since a later one leaves out a row of it.
        let rows = gpu().upload(&vec![vec![7u32; 2]; 1500])?;
        let column = (0..1499).fold(rows.view(at![[..][1]]), |view, _| view.view(at![[1..]]));
        let (values, heap) = measure(|| column.read())?;
        assert!(values == [7] && heap.peak <= 160 * MIB, "{} MiB", heap.peak / MIB);
        Ok(())
    })
}

#[test]
fn a_read_costs_the_same_however_many_other_boxes_are_bound() -> Outcome {
    alone(|| {
        let source = "@compute @workgroup_size(1) fn f(v: Vec<u32>) { v[0] += 1u; }";
        let shader = gpu().shader::<(Vec<u32>,)>(source, 0)?;
        let [unbound, bound] = [gpu().zeros::<u32>(1)?, gpu().zeros::<u32>(1)?];
        let _group = shader.bind_group((&bound,))?;
        let allocations = || -> usm_core::Result<usize> {
            let reads = || unbound.download().and(bound.download());
            reads()?;
            Ok(measure(reads)?.1.allocations)
        };
        let few = allocations()?;
        let boxes: Vec<_> = (0..2000).map(|_| gpu().zeros::<u32>(1)).collect::<Result<_, _>>()?;
        let _groups: Vec<_> =
            boxes.iter().map(|one| shader.bind_group((one,))).collect::<Result<_, _>>()?;
        let many = allocations()?;
        assert!(many <= 2 * few, "{few} allocations became {many}");
        Ok(())
    })
}

#[test]
#[cfg(not(target_arch = "wasm32"))]
fn a_stream_does_not_keep_every_version_of_its_dictionary() -> Outcome {
    use std::sync::Arc;

    use arrow_array::{ArrayRef, DictionaryArray, Int8Array, RecordBatch, StringArray};

    alone(|| {
        let batch = |n: usize| {
            let words = StringArray::from(vec![n.to_string(), "x".repeat(MIB as usize)]);
            let column = DictionaryArray::new(Int8Array::from(vec![0]), Arc::new(words));
            RecordBatch::try_from_iter([("value", Arc::new(column) as ArrayRef)])
        };
        let mut stream = arrow_ipc::writer::StreamWriter::try_new(Vec::new(), &batch(0)?.schema())?;
        (0..100).try_for_each(|n| stream.write(&batch(n)?))?;
        let (gpu, stream) = (gpu(), stream.into_inner()?);
        let (device, heap) = measure(|| gpu.load::<Vec<String>>(&stream[..]))?;
        assert!(heap.peak <= 48 * MIB, "{} MiB", heap.peak / MIB);
        assert!(device.download()?.into_iter().eq((0..100).map(|n| n.to_string())));
        Ok(())
    })
}
