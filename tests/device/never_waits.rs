//! What a frame loop calls returns even while the device finishes nothing.

use glam::uvec2;
use usm_core::{Result, at};

use crate::application::{buffer, guest, submit, words};
use crate::driver::{alone, open, stalled};
use crate::ray_tracer::{mesh::Mesh, renderer::Renderer, scene::Scene};
use crate::table::{Table, add, mix_in, numbers};

#[test]
fn read_later_and_try_take_on_any_path() -> Result<()> {
    alone(|| {
        let (gpu, start) = (open(), Table::new(1, (0..40).map(|row| 5 + row % 7)));
        let (add, table) = (add(&gpu)?, gpu.upload(&start)?);
        let (whole, row, totals, column) = stalled(|| {
            add.run(40, (&table, 1))?;
            let mut whole = table.view(at![]).read_later()?;
            assert_eq!(whole.try_take()?, None);
            let row = table.view(at![rows[9].cells]).read_later()?;
            let totals = table.view(at![rows[..].total]).read_later()?;
            Ok((whole, row, totals, table.view(at![rows[..].cells[3]]).read_later()?))
        })?;
        let end = start.added(1);
        assert_eq!(row.wait()?, end.rows[9].cells);
        assert_eq!(totals.wait()?, end.totals());
        assert_eq!(column.wait()?, end.rows.iter().map(|row| row.cells[3]).collect::<Vec<_>>());
        assert_eq!(whole.wait()?, end);
        Ok(())
    })
}

#[test]
fn edits_and_recording_on_paths_that_were_used_before() -> Result<()> {
    alone(|| {
        let gpu = open();
        let (mix_in, mut table) = (mix_in(&gpu)?, gpu.upload(&Table::new(1, [3, 2, 5]))?);
        let (list, out) = (gpu.zeros::<u32>(3)?, buffer(&gpu, &[0; 3]));
        let mut frame = |k: u32| {
            table.replace(at![rows[1].cells], &numbers(k, 2 + k as usize))?;
            list.view(at![]).write(&vec![k; 3])?;
            let row = table.view(at![rows[1].cells[..2]]);
            submit(&gpu, |encoder| {
                mix_in.record(encoder, 2, (&row, 7))?;
                mix_in.record(encoder, 3, (&list, 8))?;
                row.copy_to_buffer(encoder, &out, 0)?;
                list.view(at![[..1]]).copy_to_buffer(encoder, &out, 8)
            })?;
            gpu.flush()
        };
        frame(0)?;
        stalled(|| (1..=4).try_for_each(frame))?;
        assert_eq!(words(&gpu, &out), [47, 57, 48]);
        gpu.wait()
    })
}

#[test]
fn the_ray_tracer_after_its_first_frame_which_also_sends_only_the_knot() -> Result<()> {
    alone(|| {
        let (gpu, scale) = (open(), guest());
        let mut renderer = Renderer::new(&gpu, &Scene::new(uvec2(8, 4), 0.0))?;
        let mut frame = |number: u8| {
            let (time, before) = (0.1 * f32::from(number), [gpu.stats(), scale.stats()]);
            submit(&gpu, |encoder| renderer.frame(encoder, time))?;
            renderer.pick()?.try_take()?;
            scale.upload(&Mesh::knot(time))?;
            let sent = gpu.stats().bytes_uploaded - before[0].bytes_uploaded;
            let knot = scale.stats().bytes_uploaded - before[1].bytes_uploaded;
            // The first `replace` also asks the device which rows the old knot had.
            let slack = if number == 0 { knot / 10 } else { knot / 50 };
            assert!(sent.abs_diff(knot) < slack, "{sent} bytes for a knot of {knot}");
            Ok(())
        };
        frame(0)?;
        let before = gpu.stats().bytes_downloaded;
        stalled(|| (1..=12).try_for_each(frame))?;
        assert!(gpu.stats().bytes_downloaded - before < 1024);
        gpu.wait()
    })
}
