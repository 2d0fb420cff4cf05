//! `Complex`, which is laid out as an array of its two parts.

use num_complex::Complex;

use crate::host::probe::Probe;
use crate::host::shapes::wrapper::stored_as;

stored_as! {
    [T: DeviceDeep + Copy] Complex<T> as [T; 2],
    fields: Complex<Probe<T>>,
    same_bytes: true,
    to: |Complex { re, im }| [re, im],
    from: |[re, im]| Ok(Complex { re, im }),
}
