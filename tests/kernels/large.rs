//! Kernels and types as large as users bring.

use usm_core::{DeviceDeep, Error};

use crate::common::gpu;
use crate::support::{apply, assert_none, attempt, judge_refusal, program, sample};

/// 5,000 lines of helpers that each mix their way through one list, with `last` on the last line.
fn long_source(last: &str) -> String {
    let mut items = String::new();
    for f in 0..100 {
        items += &format!("fn f{f}(v: Vec<i32>) {{\nvar x = v[0];\n");
        items.extend((0..46).map(|k| match k % 8 {
            0 => format!("x += v[{}];\n", k % 5),
            _ => format!("x = x * 3 + {k};\n"),
        }));
        items += "v[0] = x;\n}\n";
    }
    let calls: String = (0..100).map(|f| format!("f{f}(graph.five); ")).collect();
    program(&items, &format!("{calls}{last}"))
}

#[test]
fn a_kernel_of_five_thousand_lines_runs_and_knows_its_lines() {
    let mut five = sample().five;
    for _ in 0..100 {
        five[0] = (0..46).fold(five[0], |x, k| match k % 8 {
            0 => x.wrapping_add(five[k % 5]),
            _ => x.wrapping_mul(3).wrapping_add(k as i32),
        });
    }
    let outcome = attempt(&long_source("out[0] = 1;"), 0);
    assert_eq!(outcome.graph.five, five);
    assert!(matches!(outcome.fault, Some(Error::Fault { line: 5003, .. })));
    assert_none([judge_refusal(&long_source("out[0] = «m»issing;"), &[])]);
}

/// Declares `Wide`, a struct of lists, and `wide`, which numbers them in order from `first`.
/// Each `x` doubles the fields.
macro_rules! wide {
    (x $($more:ident)*: $($item:ident)*) => { wide!($($more)*: $($item)* $($item)*); };
    (: $($item:ident)*) => {
        #[derive(DeviceDeep, Debug, PartialEq)]
        struct Wide($(Vec<$item>),*);

        fn wide(first: u8) -> Wide {
            let mut numbers = first..=u8::MAX;
            Wide($(vec![0, $item::from(numbers.next().unwrap())]),*)
        }
    };
}

wide!(x x x: u32 i32 u32 i32 u16 u32 i32 u32 i32 u16 u32 i32 u32 i32 u16 u32 i32 u32 i32 u16 u32 i32 u32 i32 u16);

#[test]
fn a_type_of_two_hundred_fields_has_each_one_reached() {
    let stores: String = (0..200).map(|k| format!("w._{k}[1] += 7;\n")).collect();
    let source = format!("fn main(i: u32, w: Wide) {{ {stores} }}");
    assert_eq!(apply(&wide(0), 1, &source), wide(7));
}

#[test]
fn too_many_rows_or_bytes_are_refused_before_anything_is_allocated() {
    let gpu = gpu();
    #[cfg(target_pointer_width = "64")]
    assert!(matches!(gpu.zeros::<u8>(1 << 32), Err(Error::TooLarge { .. })));
    assert!(matches!(gpu.zeros::<[f32; 4]>(1 << 31), Err(Error::TooLarge { .. })));
    assert!(matches!(gpu.zeros::<[f32; 4]>(usize::MAX), Err(Error::TooLarge { .. })));
}
