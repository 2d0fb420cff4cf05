//! Uploads on a device that may map its boxes. A discrete GPU stages them, and must agree.

use usm_core::__private::direct_uploads;
use usm_core::{Result, at, wgpu};

use crate::application::small_limits;
use crate::common::{Gpu, adapter, assert_error, needs, open};
use crate::table::{Table, add, assert_same};

/// A `Gpu` with small bindings, whose boxes may be mapped if the adapter allows it.
pub fn mapping_gpu() -> Gpu {
    open(&wgpu::DeviceDescriptor {
        required_features: adapter().features() & wgpu::Features::MAPPABLE_PRIMARY_BUFFERS,
        required_limits: small_limits(),
        ..Default::default()
    })
}

/// 600 rows take four windows.
fn table(first: u32, rows: usize) -> Table {
    Table::new(first, (0..rows).map(|row| 1001 + row * 37 % 997))
}

#[test]
fn an_upload_follows_earlier_work_whether_or_not_that_is_over() -> Result<()> {
    let gpu = mapping_gpu();
    let maps = gpu.device().features().contains(wgpu::Features::MAPPABLE_PRIMARY_BUFFERS);
    let maps =
        needs(maps && gpu.capabilities().unified_memory, "unified memory, to write in place");
    let (add, mut device) = (add(&gpu)?, gpu.upload(&table(0, 600))?);
    for (first, rows, waits) in [(1, 600, true), (2, 600, false), (3, 400, true), (4, 2, true)] {
        let old = device.download()?;
        add.run(old.rows.len(), (&device, 5))?;
        let (clone, pending) =
            (device.try_clone()?, device.view(at![rows[..].total]).read_later()?);
        if waits {
            gpu.wait()?;
        }
        let (new, sent) = (table(first, rows), gpu.stats().bytes_uploaded);
        let direct = direct_uploads(&gpu);
        device.upload(&new)?;
        if waits {
            assert_eq!(
                direct_uploads(&gpu) - direct,
                u64::from(maps),
                "an idle box is written in place"
            );
        }
        let cells: usize = new.rows.iter().map(|row| row.cells.len()).sum();
        assert_eq!(gpu.stats().bytes_uploaded - sent, 4 * (2 + 3 * rows + cells) as u64);

        let old = old.added(5);
        assert_same(&device.download()?.rows, &new.rows);
        assert_same(&clone.download()?.rows, &old.rows);
        assert_eq!(pending.wait()?, old.totals());
    }
    Ok(())
}

#[test]
fn an_upload_to_a_destroyed_device_is_an_error() -> Result<()> {
    let (gpu, value) = (mapping_gpu(), table(0, 600));
    let mut device = gpu.upload(&value)?;
    gpu.wait()?;
    gpu.device().destroy();
    assert_error(device.upload(&value), &["lost or destroyed"]);
    Ok(())
}
