//! A download updates a long list of structs in blocks of rows, and a short one element by element.

use glam::{Vec3, Vec3A};
use usm_core::DeviceDeep;

use crate::common::gpu;
use crate::support::*;

/// Fields that a block holds alternate with those that it does not. It has no room for `crowded`.
#[derive(DeviceDeep, Clone, Debug, Default, PartialEq)]
struct Mixed {
    flag: bool,
    id: u32,
    narrow: u16,
    bytes: [u8; 4],
    odd: [u8; 3],
    nothing: [u32; 0],
    text: Vec<u8>,
    big: u64,
    padded: Vec3A,
    pos: Vec3,
    #[deep(skip)]
    kept: u32,
    inner: Vec<(f32, Vec<u32>)>,
    many: [i32; 20],
    crowded: [u32; 5],
    limit: Option<u32>,
    last: f32,
}

/// Each `seed` gives other numbers, and some other lengths.
fn mixed(len: u32, seed: u32) -> Vec<Mixed> {
    let one = |index: u32| {
        let n = 7 * index + seed;
        let inner = if index.is_multiple_of(50) { 65 + seed } else { 0 };
        Mixed {
            flag: n.is_multiple_of(2),
            id: n,
            narrow: !n as u16,
            bytes: (n + 0x0102_0304).to_le_bytes(),
            odd: [1, 2, n as u8],
            nothing: [],
            text: vec![n as u8; (index % 5 + index % 3 * seed) as usize],
            big: u64::from(n) * 0x1_0000_0003,
            padded: Vec3A::new(1.0, n as f32, 3.0),
            pos: Vec3::new(n as f32, 5.0, -(n as f32)),
            kept: 0,
            inner: (0..inner).map(|k| ((n + k) as f32, vec![n; k as usize % 3])).collect(),
            many: std::array::from_fn(|k| n as i32 - k as i32),
            crowded: std::array::from_fn(|k| n + k as u32),
            limit: (!n.is_multiple_of(3)).then_some(n),
            last: n as f32 + 0.5,
        }
    };
    (0..len).map(one).collect()
}

#[test]
fn every_field_is_updated_at_any_length() -> Outcome {
    for len in [63, 64, 65, 128, 1000, 20_000] {
        let expected = mixed(len, 1);
        let device = gpu().upload(&expected)?;
        for stale_len in [len - 1, len, len + 70] {
            let mut value = mixed(stale_len, 2);
            value.iter_mut().for_each(|item| item.kept = 9);
            device.download_into(&mut value)?;
            let kept = value.iter_mut().map(|item| std::mem::take(&mut item.kept));
            assert_eq!(kept.sum::<u32>(), 9 * len.min(stale_len));
            assert!(value == expected, "{len} elements into {stale_len}");
        }
    }
    Ok(())
}

#[test]
fn a_write_back_leaves_the_fields_that_were_not_sent() -> Outcome {
    let source =
        "fn k(i: u32, v: Vec<Mixed>) { v[i].pos.y = 8.0; v[i].last = f32(v[i].text.len); }";
    let (mut value, mut expected) = (mixed(300, 1), mixed(300, 1));
    gpu().kernel::<(Vec<Mixed>,)>(source, "k")?.run(300, (&mut value,))?;
    for item in &mut expected {
        (item.pos.y, item.last) = (8.0, item.text.len() as f32);
    }
    assert!(value == expected);
    Ok(())
}

#[test]
fn long_lists_nest_deeply_on_a_small_stack() -> Outcome {
    #[derive(DeviceDeep, Default, PartialEq)]
    struct Level<T>(Vec<T>);
    type Four<T> = Level<Level<Level<Level<T>>>>;

    fn around<T: Default>(last: T) -> Level<T> {
        Level(std::iter::repeat_with(T::default).take(63).chain([last]).collect())
    }
    fn four<T: Default>(last: T) -> Four<T> {
        around(around(around(around(last))))
    }

    let make = |number: u32| four(four(four(four(four(number)))));
    let (device, mut value) = (gpu().upload(&make(1))?, make(2));
    let thread = std::thread::Builder::new().stack_size(256 << 10);
    let update = move || device.download_into(&mut value).map(|()| value);
    assert!(thread.spawn(update)?.join().unwrap()? == make(1));
    Ok(())
}
