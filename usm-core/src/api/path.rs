//! The typed path that `at![]` makes.

use std::fmt;
use std::marker::PhantomData;

use crate::host::probe::Probe;
use crate::path::{Step, Steps};

/// A part of a `T`, of type `U`. [`at!`](crate::at) makes one.
///
/// Each bracket goes one list down. A range is written `start..end;step` and selects a `Vec`; a
/// negative step walks it backwards, and what follows it applies to each element.
///
/// ```
/// use usm_core::{DeviceDeep, Path, at};
///
/// #[derive(DeviceDeep)]
/// struct Grid {
///     rows: Vec<Vec<f32>>,
/// }
///
/// let cell: Path<Grid, f32> = at![rows[1][3]];
/// let column: Path<Grid, Vec<f32>> = at![rows[..][3]];
/// let block: Path<Grid, Vec<Vec<f32>>> = at![rows[1..5][..;-2]];
/// ```
pub struct Path<T, U> {
    pub(super) steps: Steps,
    types: PhantomData<fn(T) -> U>,
}

/// What `at![]` expands to. `_check` takes the same steps on probes, so that rustc checks them and infers
/// `U`; it is never called.
pub fn path<T, U>(steps: &[Step], _check: fn(Probe<T>) -> Probe<U>) -> Path<T, U> {
    Path { steps: Steps::from_slice(steps), types: PhantomData }
}

impl<T, U> Clone for Path<T, U> {
    fn clone(&self) -> Self {
        Self { steps: self.steps.clone(), types: PhantomData }
    }
}

impl<T, U> fmt::Debug for Path<T, U> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let steps: String = self.steps.iter().map(Step::to_string).collect();
        write!(f, "at![{}]", steps.trim_start_matches('.'))
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::rc::Rc;
    use std::sync::atomic::AtomicU32;

    use crate::{DeviceDeep, Path, at};

    #[derive(DeviceDeep)]
    struct Node {
        r#type: ((u8, f32), Box<[i32]>),
        hits: [AtomicU32; 5],
        #[deep(via = u32)]
        address: std::net::Ipv4Addr,
        others: Vec<Rc<RefCell<Self>>>,
    }

    fn text<U>(path: Path<Node, U>) -> String {
        format!("{path:?}")
    }

    #[test]
    fn paths_have_the_type_that_they_select() {
        let n = 3;
        assert_eq!(text::<Node>(at![]), "at![]");
        assert_eq!(text::<f32>(at![r#type.0.1]), "at![type.0.1]");
        assert_eq!(text::<Box<[i32]>>(at![r#type.1]), "at![type.1]");
        assert_eq!(text::<Vec<u32>>(at![hits[1..=n;2]]), "at![hits[1..4;2]]");
        assert_eq!(text::<Node>(at![others[n - 1]]), "at![others[2]]");
        assert_eq!(text::<Vec<u32>>(at![others[..;-1].address]), "at![others[..;-1].address]");
        let block = text::<Vec<Vec<i32>>>(at![others[n..].r#type.1[..n]]);
        assert_eq!(block, "at![others[3..].type.1[0..3]]");
    }
}
