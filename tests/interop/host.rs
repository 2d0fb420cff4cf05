//! Values of many jobs whose uploads keep temporaries, with no device, so that valgrind can run them.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use ndarray::Array3;
use usm_core::__private::flatten;
use usm_core::{Convert, DeviceDeep};

use crate::support::Outcome;

struct Digits;

impl Convert<u32> for Digits {
    type Seen = (String, HashSet<char>);

    fn to_device(number: &u32) -> Self::Seen {
        (number.to_string(), number.to_string().chars().collect())
    }

    fn from_device((text, _): Self::Seen) -> Result<u32, String> {
        text.parse().map_err(|_| text)
    }
}

#[derive(DeviceDeep, Debug, Default, PartialEq)]
struct Mixed<'a> {
    #[deep(with = Vec<Option<Box<Digits>>>)]
    numbers: Vec<Option<Box<u32>>>,
    cubes: Vec<Array3<Cow<'a, str>>>,
    bytes: Array3<u8>,
}

fn mixed(text: &str) -> Mixed<'_> {
    let cube = |n| {
        Array3::from_shape_fn((n, 3, 200), |(a, b, c)| text[..(a + b + c) % 4].into())
            .reversed_axes()
    };
    Mixed {
        numbers: (0..12_000).map(|n| (n % 9 > 0).then(|| n.into())).collect(),
        cubes: [0, 30, 1].map(cube).into(),
        bytes: Array3::from_shape_fn((301, 7, 211), |(a, b, c)| (a ^ b ^ c) as u8),
    }
}

#[test]
fn temporaries_outlive_the_jobs_that_read_them() -> Outcome {
    let text = String::from("abc");
    let image = flatten(&mixed(&text))?;
    assert!(image.read()? == mixed(&text));
    let mut other = mixed("xyz");
    image.read_into(&mut other)?;
    assert!(other == mixed(&text));
    Ok(())
}

#[test]
fn locks_within_temporaries_are_released_before_those_are_freed() -> Outcome {
    struct Locked;

    impl Convert<u32> for Locked {
        type Seen = Arc<Mutex<Vec<Mutex<u32>>>>;

        fn to_device(number: &u32) -> Self::Seen {
            Arc::new(vec![Mutex::new(*number)].into())
        }

        fn from_device(seen: Self::Seen) -> Result<u32, String> {
            Ok(*seen.lock().unwrap()[0].lock().unwrap())
        }
    }

    #[derive(DeviceDeep, PartialEq)]
    struct Numbers(#[deep(with = Vec<Locked>)] Vec<u32>);

    let numbers = Numbers((0..6000).collect());
    assert!(flatten(&numbers)?.read()? == numbers);
    Ok(())
}
