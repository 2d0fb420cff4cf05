//! The names by which a path selects a component of a vector. `path/route.rs` turns them into indices.

use crate::host::probe::Probe;

pub struct Xy<T> {
    pub x: Probe<T>,
    pub y: Probe<T>,
}

pub struct Xyz<T> {
    pub x: Probe<T>,
    pub y: Probe<T>,
    pub z: Probe<T>,
}

pub struct Xyzw<T> {
    pub x: Probe<T>,
    pub y: Probe<T>,
    pub z: Probe<T>,
    pub w: Probe<T>,
}
