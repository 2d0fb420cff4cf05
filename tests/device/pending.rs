//! `View::read_later` and its `Pending`.

use std::pin::pin;
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use usm_core::{Pending, Result, at, wgpu};

use crate::application::{guest, submit};
use crate::common::{Gpu, assert_error, gpu_with};
use crate::table::{Table, add, assert_overran, assert_same, mix_in, numbers};

/// No other test polls this device, so whatever completes a read here is usm's own doing.
fn unpolled() -> Gpu {
    gpu_with(wgpu::Limits::default())
}

/// Starts 20 reads, each after a run of its own, and has `finish` complete them.
fn assert_completes(finish: impl FnOnce(Vec<Pending<Table>>) -> Vec<Result<Table>>) -> Result<()> {
    let gpu = unpolled();
    let start = Table::new(1, [50; 2000]);
    let (add, table) = (add(&gpu)?, gpu.upload(&start)?);
    let read = |_| add.run(2000, (&table, 1)).and_then(|()| table.view(at![]).read_later());
    let results = finish((0..20).map(read).collect::<Result<_>>()?);
    assert_eq!(results.len(), 20);
    for (runs, result) in (1..).zip(results) {
        assert_same(&result?.rows, &start.clone().added(runs).rows);
    }
    Ok(())
}

fn take_when_ready<T: usm_core::DeviceDeep>(pending: &mut Pending<T>) -> Result<T> {
    loop {
        match pending.try_take()? {
            Some(value) => return Ok(value),
            None => std::thread::sleep(Duration::from_micros(200)),
        }
    }
}

#[test]
fn wait_completes_reads_in_any_order() -> Result<()> {
    assert_completes(|reads| {
        let mut results: Vec<_> = reads.into_iter().rev().map(Pending::wait).collect();
        results.reverse();
        results
    })
}

#[test]
fn try_take_alone_completes_a_read() -> Result<()> {
    assert_completes(|mut reads| reads.iter_mut().map(take_when_ready).collect())
}

#[test]
fn pollster_completes_a_read() -> Result<()> {
    assert_completes(|reads| reads.into_iter().map(pollster::block_on).collect())
}

#[test]
fn tokio_completes_reads_on_one_thread_and_on_several() -> Result<()> {
    use tokio::runtime::Builder;
    for mut builder in [Builder::new_current_thread(), Builder::new_multi_thread()] {
        let runtime = builder.build().unwrap();
        assert_completes(|reads| {
            let tasks: Vec<_> = reads.into_iter().map(|read| runtime.spawn(read)).collect();
            tasks.into_iter().map(|task| runtime.block_on(task).unwrap()).collect()
        })?;
    }
    Ok(())
}

#[test]
fn the_waker_of_the_latest_poll_is_woken() -> Result<()> {
    struct Signal(mpsc::Sender<()>);
    impl Wake for Signal {
        fn wake(self: Arc<Self>) {
            _ = self.0.send(());
        }
    }
    let drive = |read: Pending<Table>| {
        let (sender, woken) = mpsc::channel();
        let (mut read, signal) = (pin!(read), Waker::from(Arc::new(Signal(sender))));
        let mut state = read.as_mut().poll(&mut Context::from_waker(Waker::noop()));
        if state.is_pending() {
            state = read.as_mut().poll(&mut Context::from_waker(&signal));
        }
        loop {
            if let Poll::Ready(result) = state {
                return result;
            }
            woken.recv_timeout(Duration::from_secs(120)).expect("a wake-up");
            state = read.as_mut().poll(&mut Context::from_waker(&signal));
        }
    };
    assert_completes(|reads| reads.into_iter().map(drive).collect())
}

#[test]
fn a_read_holds_the_value_of_its_moment_whatever_follows() -> Result<()> {
    let gpu = unpolled();
    let mut table = gpu.upload(&Table::small(1))?;
    let row = table.view(at![rows[2]]).read_later()?;
    let totals = table.view(at![rows[..;-1].total]).read_later()?;
    let firsts = table.view(at![rows[..;2].cells[0]]).read_later()?;
    let nothing = table.view(at![rows[1].cells]).read_later()?;
    add(&gpu)?.run(4, (&table, 50))?;
    table.replace(at![rows[2].cells], &numbers(0, 99))?;
    table.upload(&Table::new(500, [8; 8]))?;
    gpu.trim();
    drop((table, gpu));

    assert_eq!(row.wait()?, Table::small(1).rows[2]);
    assert_eq!(totals.wait()?, [13, 11, 5, 4]);
    assert_eq!((firsts.wait()?, nothing.wait()?), (vec![1, 6], vec![]));
    Ok(())
}

#[test]
fn a_read_carries_the_faults_before_it_and_none_after() -> Result<()> {
    let gpu = guest();
    let (mix_in, list) = (mix_in(&gpu)?, gpu.zeros::<u32>(2)?);
    let finishes: [fn(Pending<Vec<u32>>) -> _; 3] =
        [Pending::wait, pollster::block_on, |mut read| take_when_ready(&mut read)];
    for finish in finishes {
        let before = list.view(at![]).read_later()?;
        mix_in.run(3, (&list, 0))?;
        let [first, second] = [(); 2].map(|()| list.view(at![]).read_later());
        assert_eq!(finish(before)?, [0, 0]);
        assert_overran(finish(first?), 2);
        assert_eq!(finish(second?)?, [0, 0]);
        gpu.wait()?;
    }
    submit(&gpu, |encoder| mix_in.record(encoder, 3, (&list, 0)))?;
    assert_overran(list.view(at![[0]]).read_later()?.wait(), 2);
    gpu.wait()
}

#[test]
fn a_dropped_read_loses_no_fault_and_harms_no_other_read() -> Result<()> {
    let gpu = unpolled();
    let (mix_in, list) = (mix_in(&gpu)?, gpu.upload(&numbers(0, 1000))?);
    for round in 0..2000 {
        let mut read = pin!(list.view(at![[round % 1000..]]).read_later()?);
        if round % 3 == 0 {
            _ = read.as_mut().poll(&mut Context::from_waker(Waker::noop()));
        }
        if round % 100 == 0 {
            assert_eq!(list.download()?, numbers(0, 1000));
        }
    }
    mix_in.run(1001, (&list, 0))?;
    drop(list.view(at![]).read_later()?);
    assert_overran(list.download(), 1000);
    gpu.wait()
}

#[test]
fn mistakes_are_errors() -> Result<()> {
    let table = guest().upload(&Table::small(1))?;
    let beyond = table.view(at![rows[2].cells[7]]).read_later();
    assert_error(beyond.and_then(Pending::wait), &["cells", "7", "5"]);

    let mut read = table.view(at![rows[0].total]).read_later()?;
    assert_eq!(take_when_ready(&mut read)?, 4);
    assert_error(read.try_take(), &["taken"]);
    assert_error(read.wait(), &["taken"]);
    Ok(())
}
