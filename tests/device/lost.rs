//! A device that is destroyed or lost gives errors, and never a panic, a hang or a wrong value.

use std::panic::AssertUnwindSafe;

use usm_core::{DeviceBox, Error, Pending, Result, at, wgpu};

use crate::application::{buffer, commands};
use crate::common::{Gpu, adapter, gpu_with};
use crate::table::{Table, add};

#[track_caller]
fn assert_lost<T>(what: &str, result: Result<T>) {
    match result {
        Err(error @ Error::Device { .. }) => {
            assert!(error.to_string().contains("lost"), "{what}: {error}")
        }
        Err(other) => panic!("{what}: {other}"),
        Ok(_) => panic!("{what} succeeded on a lost device"),
    }
}

const SHADER: &str =
    "@compute @workgroup_size(1) fn main(table: Table) { table.rows[0].total = 1; }";

/// Makes one of everything, has `lose` end the device, and tries every call.
fn assert_every_call_fails(gpu: &Gpu, lose: impl FnOnce()) -> Result<()> {
    let (kernel, shader) = (add(gpu)?, gpu.shader::<(Table,)>(SHADER, 0)?);
    let (mut table, mut shared) = (gpu.upload(&Table::small(1))?, gpu.share(Table::small(1))?);
    let own = buffer(gpu, &[0; 4]);
    let mut encoder = gpu.device().create_command_encoder(&Default::default());
    let unsubmitted = commands(gpu, |encoder| kernel.record(encoder, 4, (&table, 1)))?;
    kernel.run(4, (&mut shared, 1))?;
    lose();

    assert_lost("download", table.download());
    assert_lost("wait", gpu.wait());
    assert_lost("flush", gpu.flush());
    assert_lost("host", shared.host());
    assert_lost("download_into", table.download_into(&mut Table::default()));
    assert_lost("upload", gpu.upload(&Table::small(1)));
    assert_lost("zeros", gpu.zeros::<u32>(5));
    assert_lost("zeros_ragged", gpu.zeros_ragged::<u32>(vec![1, 2]));
    assert_lost("try_clone", table.try_clone());
    assert_lost("kernel", add(gpu));
    assert_lost("shader", gpu.shader::<(Table,)>(SHADER, 0));
    assert_lost("bind_group", shader.bind_group((&table,)));
    assert_lost("run", kernel.run(4, (&table, 1)));
    assert_lost("record", kernel.record(&mut encoder, 4, (&table, 1)));
    let totals = table.view(at![rows[..].total]);
    assert_lost("read_later", totals.read_later().and_then(Pending::wait));
    assert_lost("write", totals.write(&vec![0; 4]));
    assert_lost("fill", totals.fill(0));
    assert_lost("sum", totals.sum());
    assert_lost("exclusive_scan", totals.exclusive_scan());
    assert_lost("copy_from", totals.copy_from(&totals));
    assert_lost("copy_to_buffer", totals.copy_to_buffer(&mut encoder, &own, 0));
    assert_lost("replace", table.replace(at![rows[0].cells], &vec![1]));
    assert_lost("sort", table.sort(at![rows], at![total]));
    assert_lost("upload into a box", table.upload(&Table::small(2)));
    gpu.trim();
    drop(unsubmitted);
    Ok(())
}

#[test]
fn every_call_on_a_destroyed_device_fails() -> Result<()> {
    for gpu in [gpu_with(wgpu::Limits::default()), Gpu(usm_core::Gpu::from_adapter(adapter())?)] {
        assert_every_call_fails(&gpu, || gpu.device().destroy())?;
    }
    Ok(())
}

#[test]
fn whichever_call_comes_first_the_loss_is_reported() -> Result<()> {
    type Call = fn(&Gpu, &mut DeviceBox<Table>) -> Result<()>;
    let calls: [Call; 8] = [
        |gpu, _| gpu.wait(),
        |gpu, _| gpu.upload(&vec![0u32; 1 << 22]).map(drop),
        |gpu, _| add(gpu).map(drop),
        |gpu, table| table.upload(&Table::small(2)).and_then(|()| gpu.flush()),
        |gpu, table| table.try_clone().and_then(|_| gpu.flush()),
        |_, table| table.view(at![rows[..].total]).sum().map(drop),
        |_, table| table.view(at![rows[..].cells[..0]]).read().map(drop),
        |_, table| pollster::block_on(table.view(at![]).read_later()?).map(drop),
    ];
    for (index, call) in calls.into_iter().enumerate() {
        let gpu = gpu_with(wgpu::Limits::default());
        let mut table = gpu.upload(&Table::small(1))?;
        table.download()?;
        gpu.device().destroy();
        assert_lost(&format!("call {index}"), call(&gpu, &mut table));
    }
    Ok(())
}

#[test]
fn a_device_destroyed_before_it_is_lent_gives_errors() {
    let owner = gpu_with(wgpu::Limits::default());
    owner.device().destroy();
    let gpu = Gpu::from_wgpu(owner.device().clone(), owner.queue().clone());
    assert_lost("upload", gpu.upload(&Table::small(1)));
}

#[test]
fn reads_in_flight_end_with_their_value_or_with_the_loss() -> Result<()> {
    let gpu = gpu_with(wgpu::Limits::default());
    let start = Table::new(1, [100; 1000]);
    let (add, table) = (add(&gpu)?, gpu.upload(&start)?);
    add.run(1000, (&table, 1))?;
    let [waited, awaited] = [(); 2].map(|()| table.view(at![]).read_later());
    gpu.device().destroy();
    for result in [pollster::block_on(awaited?), waited?.wait()] {
        match result {
            Ok(table) => assert!(table == start.clone().added(1)),
            error => assert_lost("a read in flight", error),
        }
    }
    Ok(())
}

#[test]
fn threads_at_work_all_end_with_the_loss() -> Result<()> {
    let gpu = gpu_with(wgpu::Limits::default());
    let (add, (started, starts)) = (add(&gpu)?, std::sync::mpsc::channel());
    let work = || -> Result<()> {
        for round in 0..100_000 {
            let table = gpu.upload(&Table::small(round))?;
            add.run(4, (&table, 1))?;
            assert_eq!(table.download()?, Table::small(round).added(1));
            _ = started.send(());
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        let threads = [(); 4].map(|()| scope.spawn(work));
        starts.iter().take(100).for_each(drop);
        // wgpu panics, and destroys nothing, if a thread is reading a mapped buffer just then.
        let destroy = || std::panic::catch_unwind(AssertUnwindSafe(|| gpu.device().destroy()));
        while destroy().is_err() {}
        threads.into_iter().for_each(|thread| assert_lost("a thread", thread.join().unwrap()));
    });
    Ok(())
}

#[cfg(target_os = "linux")]
mod by_the_driver {
    use super::*;
    use crate::common::assert_error;
    use crate::driver::{self, alone};

    #[test]
    fn at_a_submission() -> Result<()> {
        alone(|| assert_every_call_fails(&driver::open(), driver::lose))
    }

    /// Loses the device once a read is submitted, so that `finish` meets the loss while it waits.
    fn assert_ends(finish: fn(&Gpu, Pending<Table>) -> Result<Table>) -> Result<()> {
        let gpu = driver::open();
        let table = gpu.upload(&Table::small(1))?;
        let read = driver::stalled(|| {
            let read = table.view(at![]).read_later();
            driver::lose();
            read
        })?;
        match finish(&gpu, read) {
            Ok(table) => assert_eq!(table, Table::small(1)),
            error => assert_lost("the read", error),
        }
        assert_lost("download", table.download());
        Ok(())
    }

    /// Has the device drop what `submit` gives it. No read may then give the bytes from before.
    fn assert_no_old_bytes(submit: fn(&Gpu, &DeviceBox<Table>) -> Result<()>) -> Result<()> {
        let gpu = driver::open();
        let (add, table) = (add(&gpu)?, gpu.upload(&Table::new(1, [300; 1000]))?);
        // Every buffer that a read goes through now holds something plausible.
        (0..3).try_for_each(|_| table.download().map(drop))?;
        add.run(4, (&table, 1))?;
        let submitted = driver::dropping_work(|| submit(&gpu, &table));
        assert_error(submitted.and_then(|()| table.download()), &["did not carry out"]);
        assert_error(table.view(at![rows[..].total]).sum(), &["did not carry out"]);
        assert_error(gpu.wait(), &["did not carry out"]);
        Ok(())
    }

    #[test]
    fn a_dropped_run_fails_the_next_read() -> Result<()> {
        alone(|| assert_no_old_bytes(|gpu, _| gpu.flush()))
    }

    #[test]
    fn a_dropped_read_fails() -> Result<()> {
        alone(|| assert_no_old_bytes(|_, table| table.download().map(|_| panic!("old bytes"))))
    }

    #[test]
    fn a_dropped_read_fails_its_future() -> Result<()> {
        alone(|| {
            assert_no_old_bytes(|_, table| {
                pollster::block_on(table.view(at![]).read_later()?).map(|_| panic!("old bytes"))
            })
        })
    }

    #[test]
    fn during_a_wait() -> Result<()> {
        alone(|| assert_ends(|gpu, read| gpu.wait().and(read.wait())))
    }

    #[test]
    fn during_an_await() -> Result<()> {
        alone(|| assert_ends(|_, read| pollster::block_on(read)))
    }
}
