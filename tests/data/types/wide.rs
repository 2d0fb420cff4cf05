//! `u64`, `i64` and `f64`, on devices with and without the features for them.

use usm_core::{DeviceDeep, at, wgpu};

use crate::common::{Gpu, assert_error, gpu, gpu_with};
use crate::support::*;

#[derive(DeviceDeep, Clone, Debug, Default, PartialEq)]
struct Account {
    flags: u8,
    serial: u64,
    visits: u32,
    balance: i64,
    rate: f64,
    place: [f64; 3],
}

fn accounts() -> Vec<Account> {
    let account = |n: u8| Account {
        flags: n,
        serial: u64::MAX - u64::from(n),
        visits: n.into(),
        balance: i64::MIN + i64::from(n),
        rate: 1.0 + f64::from(n) * f64::EPSILON,
        place: [1e300, -1e-300, n.into()],
    };
    (0..5).map(account).collect()
}

fn source(body: &str) -> String {
    format!("fn k(i: u32, v: Vec<Account>) {{ let a = v[i]; {body} }}")
}

/// Runs `body` on every account, and checks it against `twin` or, without the feature, is refused.
fn check(gpu: &Gpu, able: bool, field: &str, body: &str, twin: fn(&mut Account)) -> Outcome {
    let kernel = gpu.kernel::<(Vec<Account>,)>(&source(body), "k");
    if !able {
        assert_error(kernel, &[field, "64"]);
        return Ok(());
    }
    let mut accounts = accounts();
    let device = gpu.upload(&accounts)?;
    kernel?.run(accounts.len(), (&device,))?;
    accounts.iter_mut().for_each(twin);
    assert_holds(&device, &accounts, vec![]);
    Ok(())
}

#[test]
fn only_a_kernel_that_touches_one_needs_the_feature() -> Outcome {
    let plain = gpu_with(wgpu::Limits::default());
    assert!(!plain.capabilities().int64 && !plain.capabilities().float64);
    crate::common::needs(gpu().capabilities().float64, "`f64`, to see the kernels run");
    for gpu in [gpu(), plain] {
        let (int, float) = (gpu.capabilities().int64, gpu.capabilities().float64);
        check(&gpu, true, "visits", "a.visits += a.flags;", |a| a.visits *= 2)?;
        check(&gpu, int, "serial", "a.serial -= 0x100000001lu;", |a| a.serial -= 0x1_0000_0001)?;
        check(&gpu, int, "balance", "a.balance /= 4li;", |a| a.balance /= 4)?;
        check(&gpu, float, "rate", "a.rate -= 1.0;", |a| a.rate -= 1.0)?;
        check(&gpu, float, "place", "a.place = a.place.zxy;", |a| a.place.rotate_right(1))?;
    }
    Ok(())
}

#[test]
fn views_move_them_on_any_device() -> Outcome {
    let gpu = gpu_with(wgpu::Limits::default());
    let mut accounts = accounts();
    let device = gpu.upload(&accounts)?;
    assert_eq!(device.view(at![[..; 2].serial]).read()?, [u64::MAX, u64::MAX - 2, u64::MAX - 4]);
    device.view(at![[3..].balance]).fill(-1i64 << 40)?;
    device.view(at![[..2].place[1]]).write(&vec![0.1, 0.2])?;
    device.view(at![[..].rate]).copy_from(&device.view(at![[..; -1].place[2]]))?;
    accounts[3..].iter_mut().for_each(|account| account.balance = -1 << 40);
    (accounts[0].place[1], accounts[1].place[1]) = (0.1, 0.2);
    accounts.iter_mut().for_each(|account| account.rate = 4.0 - account.place[2]);
    assert_holds(&device, &accounts, vec![]);

    let bits = [1u64, 1 << 63, 0x7ff4_0000_0000_0001, 0xfff8_1234_5678_9abc];
    let odd = gpu.upload(&bits.map(f64::from_bits).to_vec())?;
    let back = odd.view(at![[1..; 2]]).read()?;
    assert_eq!([back[0].to_bits(), back[1].to_bits()], [bits[1], bits[3]]);
    assert!(odd.download()?.into_iter().map(f64::to_bits).eq(bits));
    Ok(())
}
