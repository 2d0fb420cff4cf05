//! `#[deep(crate = ..)]` and `#[deep(bound = "..")]`.

use usm_core::{Convert, DeviceDeep, Number, at};

use crate::support::*;

mod facade {
    pub use usm_core as inner;
}

#[derive(DeviceDeep, Debug, PartialEq)]
#[deep(crate = facade::inner)]
struct ByPath(u32);

#[derive(DeviceDeep, Debug, PartialEq)]
#[deep(crate = "crate::derive::facade::inner")]
struct Quoted(ByPath);

#[test]
fn the_library_may_be_named_by_another_path() -> Outcome {
    let device = edited(&Quoted(ByPath(1)), "Quoted", 1, "v._0._0++;")?;
    assert_eq!(device.view(facade::inner::at![0]).read()?, ByPath(2));
    Ok(())
}

trait Units {
    type Length;
}

/// It does not travel, so the bound that would be inferred does not hold.
#[derive(Debug, PartialEq)]
struct Metric;

impl Units for Metric {
    type Length = f32;
}

type Lengths<U> = Vec<<U as Units>::Length>;

#[derive(DeviceDeep)]
#[deep(bound = "U::Length: DeviceDeep, N: Number")]
struct Survey<U: Units, N> {
    lengths: Lengths<U>,
    count: N,
}

#[derive(DeviceDeep)]
struct Leg<U: Units, T> {
    #[deep(bound = "U::Length: DeviceDeep")]
    lengths: Lengths<U>,
    end: T,
}

#[test]
fn written_bounds_replace_the_inferred_ones() -> Outcome {
    let survey = Survey::<Metric, u8> { lengths: vec![1.5], count: 0 };
    let device = edited(&survey, "Survey<Metric, u8>", 1, "v.count = u32(v.lengths[0] * 2.0);")?;
    assert_eq!(device.view(at![count]).read()?, 3);
    let leg = Leg::<Metric, [f32; 2]> { lengths: vec![2.0], end: [1.0; 2] };
    let device = edited(&leg, "Leg<Metric, vec2f>", 1, "v.end *= v.lengths[0];")?;
    assert_eq!(device.download()?.end, [2.0; 2]);
    Ok(())
}

#[test]
fn a_converter_may_be_a_parameter() -> Outcome {
    struct Count;

    impl<T: Send + Sync> Convert<Vec<T>> for Count {
        type Seen = u32;

        fn to_device(list: &Vec<T>) -> u32 {
            list.len() as u32
        }
    }

    #[derive(DeviceDeep)]
    struct Tally<T, C> {
        #[deep(with = C, atomic)]
        items: Vec<T>,
        converter: std::marker::PhantomData<C>,
    }

    let tally =
        Tally::<Metric, Count> { items: vec![Metric, Metric], converter: Default::default() };
    let device = edited(&tally, "Tally<Metric, Count>", 100, "atomicAdd(&v.items, 1u);")?;
    assert_eq!(device.view(at![items]).read()?, 102);
    Ok(())
}
