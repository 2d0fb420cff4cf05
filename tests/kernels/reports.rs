//! Who hears of a fault, and how often.

use usm_core::{DeviceBox, Error, Kernel, Result, at};

use crate::common::{Gpu, assert_error, own_gpu, quoted};

const SOURCE: &str = "fn fetch(list: Vec<u32>, k: u32) -> u32 {
    return list[k];
}
fn gather(i: u32, data: Vec<u32>, out: Vec<u32>, offset: u32) {
    out[i] = fetch(data, i + offset);
}";

struct Setup {
    gpu: Gpu,
    kernel: Kernel<(Vec<u32>, Vec<u32>, u32)>,
    data: DeviceBox<Vec<u32>>,
    out: DeviceBox<Vec<u32>>,
}

/// After one run whose last thread read index 4 of 4.
fn faulted() -> Result<Setup> {
    let gpu = own_gpu();
    let kernel = gpu.kernel(SOURCE, "gather")?;
    let (data, out) = (gpu.upload(&vec![1, 2, 3, 4])?, gpu.upload(&vec![9; 3])?);
    let setup = Setup { gpu, kernel, data, out };
    setup.kernel.run(3, (&setup.data, &setup.out, 2u32))?;
    Ok(setup)
}

const TEXT: &[&str] = &["gather", "line 2", "list[k]", "index 4", "length 4"];

#[test]
fn the_error_has_the_kernel_line_path_index_and_length() -> Result<()> {
    let error = faulted()?.out.download().expect_err("a fault");
    let Error::Fault { kernel, line, path, index, length, .. } = error else {
        panic!("{error}");
    };
    assert_eq!((&*kernel, line, &*quoted(&path)), ("gather", 2, "list[k]"));
    assert_eq!((index, length), (4, 4));
    Ok(())
}

#[test]
fn a_fault_is_reported_once_and_the_data_stays_readable() -> Result<()> {
    let Setup { gpu, data, out, .. } = faulted()?;
    assert_error(out.download(), TEXT);
    assert_eq!(out.download()?, [3, 4, 0]);
    assert_eq!(data.download()?, [1, 2, 3, 4]);
    gpu.wait()
}

#[test]
fn every_way_of_reading_an_argument_reports_it() -> Result<()> {
    assert_error(faulted()?.data.download(), TEXT);
    assert_error(faulted()?.out.view(at![[0]]).read(), TEXT);
    assert_error(faulted()?.out.view(at![]).sum(), TEXT);
    let later = faulted()?.out.view(at![]).read_later();
    assert_error(later.and_then(|pending| pending.wait()), TEXT);
    let mut kept = vec![7];
    assert_error(faulted()?.out.download_into(&mut kept), TEXT);
    assert_eq!(kept, [7]);
    Ok(())
}

#[test]
fn wait_reports_what_no_read_has() -> Result<()> {
    let Setup { gpu, data, out, .. } = faulted()?;
    let bystander = gpu.upload(&5u32)?;
    assert_eq!(bystander.download()?, 5);
    drop(data);
    assert_error(gpu.wait(), TEXT);
    gpu.wait()?;
    assert_eq!(out.download()?, [3, 4, 0]);
    Ok(())
}

#[test]
fn a_fault_outlives_its_arguments_and_its_kernel() -> Result<()> {
    let gpu = faulted()?.gpu;
    assert_error(gpu.wait(), TEXT);
    gpu.wait()
}

#[test]
fn later_runs_neither_hide_nor_inherit_a_fault() -> Result<()> {
    let Setup { gpu, kernel, data, out } = faulted()?;
    let (clean, copy) = (gpu.upload(&vec![5u32, 6])?, gpu.zeros::<u32>(2)?);
    for _ in 0..300 {
        kernel.run(3, (&data, &out, 0u32))?;
        kernel.run(2, (&clean, &copy, 0u32))?;
    }
    assert_eq!(copy.download()?, [5, 6]);
    assert_error(out.download(), TEXT);
    assert_eq!(out.download()?, [1, 2, 3]);
    gpu.wait()
}

#[test]
fn each_run_reports_its_own_fault() -> Result<()> {
    let Setup { gpu, kernel, out, .. } = faulted()?;
    let other = gpu.zeros::<u32>(1)?;
    kernel.run(1, (&[1u32, 2][..], &other, 70u32))?;
    assert_error(other.download(), &["index 70", "length 2"]);
    assert_error(out.download(), TEXT);
    gpu.wait()
}

#[test]
fn a_run_that_writes_back_reports_at_once_and_leaves_the_value() -> Result<()> {
    let Setup { gpu, kernel, data, .. } = faulted()?;
    assert_error(gpu.wait(), TEXT);
    let mut out = vec![9u32; 3];
    assert_error(kernel.run(3, (&data, &mut out, 2u32)), TEXT);
    assert_eq!(out, [9; 3]);
    gpu.wait()
}

#[test]
fn many_threads_that_fault_give_one_consistent_report() -> Result<()> {
    let source = "fn main(i: u32, rows: Vec<Vec<u32>>) {
        let row = rows[i % 100];
        if i % 2 == 0 { row[row.len + 1000] = 1; }
        else { row[row.len + 2000] = 1; }
    }";
    let gpu = own_gpu();
    let rows: Vec<Vec<u32>> = (0..100).map(|len| vec![0; len]).collect();
    let device = gpu.upload(&rows)?;
    gpu.kernel::<(Vec<Vec<u32>>,)>(source, "main")?.run(100_000, (&device,))?;
    let Err(Error::Fault { line, index, length, .. }) = device.download() else {
        panic!("expected a fault");
    };
    let odd = length as i128 % 2;
    assert_eq!(line as i128, 3 + odd);
    assert_eq!(index as i128, length as i128 + 1000 * (1 + odd));
    assert_eq!(device.download()?, rows);
    Ok(())
}
