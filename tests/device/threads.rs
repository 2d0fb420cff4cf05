//! Threads that share one `Gpu` and one `Kernel`.

use std::sync::Barrier;
use std::thread;

use usm_core::{DeviceBox, DeviceDeep, Error, Kernel, Pending, Result, at};

use crate::application::{guest, submit};
use crate::common::Gpu;
use crate::table::{Table, add, assert_overran, assert_same, mix_in, numbers};

const THREADS: u32 = 8;
const OPERATIONS: u32 = 100_000;

const SOURCE: &str = "
fn step(i: u32, rows: Vec<Vec<u32>>, row: u32, amount: u32) { rows[row][i] = rows[row][i] * 3 + amount; }
fn count(i: u32, counter: Counter) { atomicAdd(&counter.runs, 1u); }";

type Rows = Vec<Vec<u32>>;

#[derive(DeviceDeep)]
struct Counter {
    #[deep(atomic)]
    runs: u32,
}

/// What all the threads use.
struct Common {
    gpu: Gpu,
    step: Kernel<(Rows, u32, u32)>,
    count: Kernel<(Counter,)>,
    counter: DeviceBox<Counter>,
}

/// One thread's box, and the host's model of it.
struct Worker<'a> {
    common: &'a Common,
    /// An index that is out of range, and that no other thread uses.
    signature: u32,
    random: fastrand::Rng,
    model: Rows,
    device: DeviceBox<Rows>,
    reads: Vec<(Pending<Vec<u32>>, Vec<u32>)>,
    counted: u32,
}

impl Worker<'_> {
    fn fresh_row(&mut self) -> Vec<u32> {
        numbers(self.random.u32(..1 << 30), self.random.usize(1..20))
    }

    fn operate(&mut self) -> Result<()> {
        let Common { gpu, step, count, counter } = self.common;
        let (row, amount) = (self.random.usize(..self.model.len()), self.random.u32(..));
        let len = self.model[row].len();
        match self.random.u32(..100) {
            kind @ ..55 => {
                let arguments = (&self.device, row as u32, amount);
                match kind {
                    ..2 => submit(gpu, |encoder| step.record(encoder, len, arguments))?,
                    _ => step.run(len, arguments)?,
                }
                let stepped = |cell: &u32| cell.wrapping_mul(3).wrapping_add(amount);
                self.model[row] = self.model[row].iter().map(stepped).collect();
            }
            55..70 => {
                count.run(2, (counter,))?;
                self.counted += 2;
            }
            70..77 => {
                self.device.view(at![[row][len - 1]]).write(&amount)?;
                self.model[row][len - 1] = amount;
            }
            77..82 => {
                self.device.view(at![[row]]).fill(amount)?;
                self.model[row].fill(amount);
            }
            82..87 => {
                self.model[row] = self.fresh_row();
                self.device.replace(at![[row]], &self.model[row])?;
            }
            87..90 => {
                self.model = (0..self.random.usize(1..6)).map(|_| self.fresh_row()).collect();
                self.device.upload(&self.model)?;
            }
            90 => self.device = gpu.upload(&self.model)?,
            91 => self.device = self.device.try_clone()?,
            92 | 93 => {
                let read = self.device.view(at![[row]]).read_later()?;
                self.reads.push((read, self.model[row].clone()));
            }
            94 | 95 => assert_eq!(self.device.download()?, self.model),
            96 => self.finish_reads()?,
            97 => gpu.wait()?,
            98 => gpu.flush()?,
            _ => {
                step.run(1, (&self.device, self.signature, 0))?;
                let result = match amount % 2 {
                    0 => gpu.wait(),
                    _ => self.device.download().map(drop),
                };
                let ours =
                    matches!(result, Err(Error::Fault { index, .. }) if index == self.signature);
                assert!(ours, "{}: {result:?}", self.signature);
            }
        }
        Ok(())
    }

    fn finish_reads(&mut self) -> Result<()> {
        for (read, expected) in self.reads.drain(..) {
            assert_eq!(read.wait()?, expected);
        }
        Ok(())
    }
}

/// Runs `work` on eight threads at once, and returns what each gave.
fn on_threads<T: Send>(work: impl Fn(u32) -> Result<T> + Sync) -> Result<Vec<T>> {
    let work = &work;
    thread::scope(|scope| {
        let threads: Vec<_> = (0..THREADS).map(|id| scope.spawn(move || work(id))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

#[test]
fn eight_threads_agree_with_their_models_and_get_only_their_own_faults() -> Result<()> {
    let gpu = guest();
    let common = Common {
        step: gpu.kernel(SOURCE, "step")?,
        count: gpu.kernel(SOURCE, "count")?,
        counter: gpu.upload(&Counter { runs: 0 })?,
        gpu,
    };
    let counts = on_threads(|id| {
        let model = vec![vec![id]];
        let mut worker = Worker {
            common: &common,
            signature: 1000 + id,
            random: fastrand::Rng::with_seed(id.into()),
            device: common.gpu.upload(&model)?,
            model,
            reads: Vec::new(),
            counted: 0,
        };
        (0..OPERATIONS / THREADS).try_for_each(|_| worker.operate())?;
        worker.finish_reads()?;
        assert_eq!(worker.device.download()?, worker.model);
        Ok(worker.counted)
    })?;
    assert_eq!(common.counter.download()?.runs, counts.iter().sum::<u32>());
    common.gpu.wait()
}

#[test]
fn large_transfers_from_many_threads_do_not_mix() -> Result<()> {
    let gpu = guest();
    let add = add(&gpu)?;
    let round_trip = |id: u32| {
        let table = Table::new(id << 24, vec![40; 30_000]);
        let device = gpu.upload(&table)?;
        add.run(30_000, (&device, id))?;
        assert_same(&device.download()?.rows, &table.added(id).rows);
        Ok(())
    };
    on_threads(round_trip)?;

    // A thread of the pool that waits for its own transfer picks up the calls of other tasks.
    use rayon::prelude::*;
    (0..2 * THREADS).into_par_iter().try_for_each(round_trip)
}

#[test]
fn wait_leaves_a_live_threads_fault_to_it_and_adopts_an_ended_threads() -> Result<()> {
    let gpu = guest();
    let (mix_in, turn) = (mix_in(&gpu)?, Barrier::new(2));
    let overrun = |len: usize| mix_in.run(len + 1, (&gpu.zeros::<u32>(len)?, 0));
    let (ours, theirs) = thread::scope(|scope| {
        let other = scope.spawn(|| {
            let started = overrun(3);
            turn.wait();
            turn.wait();
            let reported = started.and_then(|()| gpu.wait());
            overrun(5).and(reported)
        });
        turn.wait();
        let ours = gpu.wait();
        turn.wait();
        (ours, other.join().unwrap())
    });
    ours?;
    assert_overran(theirs, 3);
    assert_overran(gpu.wait(), 5);
    gpu.wait()
}
