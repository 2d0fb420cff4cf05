//! Device memory runs out, in a child process whose device is held to a cap.

use usm_core::{DeviceBox, Error, Result, at};

use crate::application::{MIB, submit};
use crate::driver::{alone, leave_room, open, use_up_memory};
use crate::table::{Table, add, assert_same, assert_works, mix_in, numbers};

/// The words in 64 MiB.
const LARGE: usize = 16 << 20;

#[track_caller]
fn assert_out_of_memory<T>(result: Result<T>) {
    let error = result.err();
    assert!(matches!(error, Some(Error::OutOfMemory { .. })), "{error:?}");
}

#[test]
fn running_out_is_an_error_and_everything_goes_on_working() -> Result<()> {
    alone(|| {
        let gpu = open();
        let (add, mut table) = (add(&gpu)?, gpu.upload(&Table::small(1))?);
        let (large, held) = (Table::new(0, [LARGE]), gpu.zeros::<u32>(LARGE)?);
        leave_room(32 * MIB);

        add.run(4, (&table, 1))?;
        assert_out_of_memory(gpu.upload(&large));
        assert_out_of_memory(gpu.zeros::<u32>(LARGE));
        assert_out_of_memory(gpu.zeros_ragged::<u32>(vec![LARGE as u32]));
        assert_out_of_memory(held.try_clone());
        assert_out_of_memory(held.view(at![]).read_later());
        assert_out_of_memory(add.run(1, (&mut large.clone(), 1)));
        assert_out_of_memory(table.upload(&large));
        assert_out_of_memory(table.replace(at![rows[1].cells], &large.rows[0].cells));
        add.run(4, (&table, 2))?;
        assert_eq!(table.download()?, Table::small(1).added(3));
        assert_eq!(held.view(at![[LARGE - 2..]]).read()?, [0, 0]);
        assert_works(&gpu)?;

        leave_room(u64::MAX);
        table.upload(&large)?;
        assert_same(&table.download()?.rows, &large.rows);
        gpu.wait()
    })
}

#[test]
fn dropping_a_box_makes_room_for_the_next() -> Result<()> {
    alone(|| {
        let gpu = open();
        let mut held = gpu.zeros::<u32>(LARGE)?;
        leave_room(32 * MIB);
        for round in 1..5 {
            assert_out_of_memory(gpu.zeros::<u32>(LARGE));
            held.view(at![[..9]]).fill(round)?;
            drop(held);
            held = gpu.zeros::<u32>(LARGE)?;
        }
        assert_eq!(held.view(at![[..2]]).read()?, [0, 0]);
        Ok(())
    })
}

type Rows = Vec<Vec<u32>>;
type Call<'a> = &'a dyn Fn(&mut DeviceBox<Rows>) -> Result<()>;

#[test]
fn wherever_a_call_runs_out_it_changes_all_or_nothing() -> Result<()> {
    alone(|| {
        const LEN: usize = 1_200_000;
        let gpu = open();
        let mix_in = mix_in(&gpu)?;
        let old = vec![numbers(1, LEN), vec![5]];
        let with_first = |row: Vec<u32>| vec![row, vec![5]];
        let (other, longer) = (with_first(numbers(9, LEN)), with_first(numbers(9, 2 * LEN)));
        let reversed = with_first(old[0].iter().rev().copied().collect());
        let source = "fn double(i: u32, rows: Vec<Vec<u32>>) { push(rows[0], rows[0][i]); }";
        let (double, doubled) =
            (gpu.kernel::<(Rows,)>(source, "double")?, with_first(old[0].repeat(2)));
        let mut sorted = old.clone();
        sorted[0].sort_unstable();
        let calls: [(Call, &Rows); 12] = [
            (&|rows| double.run(LEN, (rows,)), &doubled),
            (&|rows| rows.extend(at![[0]], &old[0]), &doubled),
            (&|rows| rows.sort(at![[0]], at![]), &sorted),
            (&|rows| rows.upload(&other), &other),
            (&|rows| rows.upload(&longer), &longer),
            (&|rows| rows.replace(at![[0]], &longer[0]), &longer),
            (&|rows| rows.view(at![[0]]).write(&other[0]), &other),
            (&|rows| rows.view(at![[0][..;-1]]).write(&old[0]), &reversed),
            (&|rows| rows.view(at![[0]]).copy_from(&rows.view(at![[0][..;-1]])), &reversed),
            (&|rows| rows.download().map(|got| assert_same(&got, &old)), &old),
            (
                &|rows| {
                    rows.view(at![[0][..;-1]]).read().map(|got| assert_same(&got, &reversed[0]))
                },
                &old,
            ),
            (
                &|rows| {
                    submit(&gpu, |encoder| {
                        mix_in.record(encoder, 1, (rows.view(at![[0]]), 0))?;
                        rows.replace(at![[0]], &other[0])
                    })
                },
                &other,
            ),
        ];
        for (index, (call, new)) in calls.into_iter().enumerate() {
            let mut failures = 0;
            loop {
                let mut rows = gpu.upload(&old)?;
                gpu.wait()?;
                gpu.trim();
                let ballast = use_up_memory(&gpu);
                leave_room(failures * failures.max(4) * MIB);
                let result = call(&mut rows);
                leave_room(u64::MAX);
                drop(ballast);
                assert_same(&rows.download()?, if result.is_ok() { new } else { &old });
                if result.is_ok() {
                    break;
                }
                assert_out_of_memory(result);
                failures += 1;
            }
            assert!(failures > 0, "call {index} never ran out");
        }
        gpu.wait()
    })
}

#[test]
fn small_boxes_run_out_too() -> Result<()> {
    alone(|| {
        let gpu = open();
        let add = add(&gpu)?;
        assert_works(&gpu)?;
        leave_room(8 * MIB);
        let table = |k| Table::new(k, [5000; 4]);
        let mut held = Vec::new();
        let mut next = |k| {
            held.push(gpu.upload(&table(k))?);
            add.run(4, (&held[k as usize], 1))
        };
        assert_out_of_memory((0..10_000).try_for_each(&mut next));
        held.truncate(held.len() / 2);
        assert!(held.len() > 10);
        for (k, device) in (0..).zip(&held) {
            assert_same(&device.download()?.rows, &table(k).added(1).rows);
        }
        assert_works(&gpu)
    })
}
