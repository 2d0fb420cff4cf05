//! usm itself, called as its users call it.

use std::cell::RefCell;

use anyhow::Result;
use usm_core::{DeviceBox, Gpu};

use crate::race::{Contender, time};
use crate::shapes::{Root, Subject};

/// Uploads `value` into a new box, and waits until it is there.
pub fn send<R: Root>(gpu: &Gpu, value: &R) -> Result<DeviceBox<R>> {
    let device = gpu.upload(value)?;
    gpu.wait()?;
    Ok(device)
}

/// `DeviceBox::upload`.
pub fn upload<'a, R: Root>(gpu: &'a Gpu, subject: &'a Subject<R>) -> Result<Contender<'a>> {
    let send = |device: &mut DeviceBox<R>, value: &R| {
        Ok(device.upload(value).and_then(|()| gpu.wait())?)
    };
    Ok(Contender::new(
        gpu.upload(&R::default())?,
        move |device, times| time(times, || send(device, &subject.get())),
        move |device| subject.backwards(|value| send(device, value)),
        |device| subject.check_download(|value| Ok(device.download_into(value)?)),
    ))
}

/// `Gpu::upload`.
pub fn upload_new<'a, R: Root>(gpu: &'a Gpu, subject: &'a Subject<R>) -> Result<Contender<'a>> {
    Ok(Contender::making(
        || send(gpu, &*subject.get()),
        |device| subject.check_download(|value| Ok(device.download_into(value)?)),
    ))
}

/// `DeviceBox::download_into`.
pub fn download<'a, R: Root>(gpu: &Gpu, subject: &'a Subject<R>) -> Result<Contender<'a>> {
    let device = send(gpu, &*subject.get())?;
    Ok(super::download(subject, move |value| Ok(device.download_into(value)?)))
}

/// `DeviceBox::download`.
pub fn download_new<'a, R: Root>(gpu: &Gpu, subject: &'a Subject<R>) -> Result<Contender<'a>> {
    let device = send(gpu, &*subject.get())?;
    Ok(Contender::making(
        move || Ok(RefCell::new(device.download()?)),
        |value| subject.check_copy(&mut value.borrow_mut()),
    ))
}

/// Work on `state` that `start` queues many times, with one wait.
pub fn kernel<'a, S: 'a>(
    gpu: &'a Gpu,
    state: S,
    start: impl Fn(&mut S) -> usm_core::Result<()> + 'a,
    spoil: impl Fn(&mut S) -> usm_core::Result<()> + 'a,
    check: impl Fn(&mut S) -> Result<()> + 'a,
) -> Contender<'a> {
    let run = move |state: &mut S, times| {
        time(1, || {
            (0..times).try_for_each(|_| start(state))?;
            Ok(gpu.wait()?)
        })
    };
    Contender::new(state, run, move |state| Ok(spoil(state).and_then(|()| gpu.wait())?), check)
}

/// Work that uses its `state` up, so that each run needs a `reset`, which is not timed, and a wait of its own.
pub fn afresh<'a, S: 'a>(
    gpu: &'a Gpu,
    state: S,
    reset: impl Fn(&mut S) -> usm_core::Result<()> + 'a,
    start: impl Fn(&mut S) -> usm_core::Result<()> + 'a,
    check: impl Fn(&mut S) -> Result<()> + 'a,
) -> Contender<'a> {
    let once = move |state: &mut S| {
        reset(state).and_then(|()| gpu.wait())?;
        time(1, || Ok(start(state).and_then(|()| gpu.wait())?))
    };
    Contender::new(
        state,
        move |state, times| (0..times).map(|_| once(state)).sum(),
        |_| Ok(()),
        check,
    )
}
