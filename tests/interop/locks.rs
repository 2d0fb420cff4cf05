//! `Mutex` and `RwLock`.

use std::sync::{Arc, Mutex, RwLock};

use usm_core::{DeviceDeep, at};

use crate::common::{assert_error, gpu};
use crate::support::*;

#[derive(DeviceDeep, Default)]
struct Ledger {
    totals: Vec<Arc<Mutex<Vec<u32>>>>,
    rate: Arc<RwLock<f32>>,
    own: Mutex<u8>,
}

fn ledger() -> Ledger {
    let totals = Arc::new(Mutex::new(vec![1, 2]));
    Ledger { totals: vec![totals.clone(), totals], rate: Arc::new(2.0.into()), own: 7.into() }
}

const BODY: &str = "v.totals[0][1] += 10; v.rate *= f32(v.totals[1][1]); v.own++;";

#[test]
fn a_write_back_goes_through_locks_that_others_hold_too() -> Outcome {
    let mut ledger = ledger();
    let (totals, rate) = (ledger.totals[0].clone(), ledger.rate.clone());
    let device = edited(&ledger, "Ledger", 1, BODY)?;
    device.download_into(&mut ledger)?;
    assert_eq!((&totals.lock().unwrap()[..], *rate.read().unwrap()), (&[1, 12][..], 24.0));
    assert_eq!(ledger.own.into_inner()?, 8);
    let new = device.download()?;
    assert!(Arc::ptr_eq(&new.totals[0], &new.totals[1]));
    assert_eq!(device.view(at![totals[..][1]]).read()?, [12, 12]);
    Ok(())
}

#[test]
fn a_lock_that_is_held_is_an_error() -> Outcome {
    let mut ledger = ledger();
    let (totals, rate) = (ledger.totals[0].clone(), ledger.rate.clone());
    let device = edited(&ledger, "Ledger", 1, BODY)?;
    let guard = totals.lock();
    assert_error(gpu().upload(&ledger), &["Ledger.totals[0]", "`Mutex` is locked"]);
    assert_error(device.download_into(&mut ledger), &["Ledger.totals[0]", "`Mutex` is locked"]);
    drop(guard);

    let reading = rate.read();
    gpu().upload(&ledger)?;
    assert_error(device.download_into(&mut ledger), &["Ledger.rate", "`RwLock` is locked"]);
    drop(reading);
    let writing = rate.write();
    assert_error(gpu().upload(&ledger), &["Ledger.rate", "`RwLock` is locked"]);
    drop(writing);
    // No failure has left a lock held.
    device.download_into(&mut ledger)?;
    assert_error(gpu().share(ledger), &["a lock"]);
    Ok(())
}

#[test]
fn a_poisoned_lock_is_an_error() -> Outcome {
    let mut ledger = ledger();
    let device = gpu().upload(&ledger)?;
    let poison = || {
        let _guard = ledger.own.lock();
        std::panic::resume_unwind(Box::new(()))
    };
    assert!(std::thread::scope(|scope| scope.spawn(poison).join()).is_err());
    assert_error(gpu().upload(&ledger), &["Ledger.own", "poisoned"]);
    assert_error(device.download_into(&mut ledger), &["Ledger.own", "poisoned"]);
    Ok(())
}

#[test]
fn a_lock_may_be_reached_twice() -> Outcome {
    let all = [Mutex::new(1u32), Mutex::new(2)];
    let mut value = (&all[..], &all[1]);
    edited(&value, "Tuple<Vec<u32>, u32>", 1, "v._1 += v._0[1];")?.download_into(&mut value)?;
    assert_eq!(*all[1].lock().unwrap(), 4);
    Ok(())
}
