//! Short ways to run a kernel on a value, and to check what it saw, left and moved.

use std::fmt::{Debug, Write};

use usm_core::{DeviceBox, DeviceDeep, Result};

use crate::common::{Gpu, gpu};

/// What a test returns: a failure prints the error's own text.
pub type Outcome = anyhow::Result<()>;

pub const KIB: u64 = 1 << 10;
pub const MIB: u64 = 1 << 20;

/// Runs `body` for each `i` below `count`, with the box as `v`, of the kernel type `ty`.
pub fn edit<T: DeviceDeep>(
    device: &DeviceBox<T>,
    ty: &str,
    count: usize,
    body: &str,
) -> Result<()> {
    let source = format!("fn k(i: u32, v: {ty}) {{\n{body}\n}}");
    gpu().kernel::<(T,)>(&source, "k")?.run(count, (device,))
}

/// Uploads `value` and runs [`edit`] on it.
pub fn edited<T: DeviceDeep>(
    value: &T,
    ty: &str,
    count: usize,
    body: &str,
) -> Result<DeviceBox<T>> {
    let device = gpu().upload(value)?;
    edit(&device, ty, count, body)?;
    Ok(device)
}

/// Asserts that a kernel finds each claim about the box, which it knows as `v`, to be true.
#[track_caller]
pub fn assert_sees<T: DeviceDeep>(device: &DeviceBox<T>, ty: &str, claims: &[&str]) {
    let mut source = format!("fn k(i: u32, v: {ty}, held: Vec<u32>) {{\n");
    for (n, claim) in claims.iter().enumerate() {
        writeln!(source, "held[{n}] = u32({claim});").unwrap();
    }
    source.push('}');
    let mut held = vec![0u32; claims.len()];
    let kernel = gpu().kernel::<(T, Vec<u32>)>(&source, "k");
    if let Err(error) = kernel.and_then(|kernel| kernel.run(1, (device, &mut held))) {
        panic!("{error}");
    }
    let wrong: Vec<_> = claims.iter().zip(held).filter(|(_, held)| *held != 1).collect();
    assert!(wrong.is_empty(), "false on the device: {wrong:?}");
}

/// Asserts that `download`, and `download_into` the value `stale`, both give `expected`.
#[track_caller]
pub fn assert_holds<T: DeviceDeep + PartialEq + Debug>(
    device: &DeviceBox<T>,
    expected: &T,
    mut stale: T,
) {
    match device.download() {
        Ok(value) => assert_eq!(&value, expected, "download"),
        Err(error) => panic!("download: {error}"),
    }
    match device.download_into(&mut stale) {
        Ok(()) => assert_eq!(&stale, expected, "download_into"),
        Err(error) => panic!("download_into: {error}"),
    }
}

/// The bytes that `work` sends, and those that it fetches. `gpu` must be the test's own.
pub fn moved(gpu: &Gpu, work: impl FnOnce() -> Outcome) -> anyhow::Result<(u64, u64)> {
    let before = gpu.stats();
    work()?;
    gpu.wait()?;
    let after = gpu.stats();
    Ok((
        after.bytes_uploaded - before.bytes_uploaded,
        after.bytes_downloaded - before.bytes_downloaded,
    ))
}

/// Asserts that `work` moves, in both directions together, at most twice `bytes` and 1 KiB.
#[track_caller]
pub fn assert_moves_about(gpu: &Gpu, bytes: u64, work: impl FnOnce() -> Outcome) {
    let (sent, fetched) = moved(gpu, work).unwrap();
    assert!(
        sent + fetched <= 2 * bytes + KIB,
        "{sent} bytes sent and {fetched} fetched, for {bytes}"
    );
}

#[derive(DeviceDeep, Clone, Debug, Default, PartialEq)]
pub struct Grid {
    pub rows: Vec<Vec<f32>>,
}

impl Grid {
    /// Cell `x` of row `y` holds `100 y + x`.
    pub fn ragged(lens: &[usize]) -> Self {
        let row = |(y, &len)| (0..len).map(|x| (100 * y + x) as f32).collect();
        Self { rows: lens.iter().enumerate().map(row).collect() }
    }
}

#[derive(DeviceDeep, Clone, Debug, Default, PartialEq)]
pub struct Graph {
    pub nodes: Vec<Node>,
}

#[derive(DeviceDeep, Clone, Debug, Default, PartialEq)]
pub struct Node {
    pub edges: Vec<u32>,
    pub rank: f32,
}

impl Graph {
    /// Node `n` has the rank `n + 0.5`, and `n % 4` edges that count from `10 n`.
    pub fn of(len: u32) -> Self {
        let node = |n| Node { edges: (10 * n..10 * n + n % 4).collect(), rank: n as f32 + 0.5 };
        Self { nodes: (0..len).map(node).collect() }
    }
}
