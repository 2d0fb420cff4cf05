//! Random programs in which each field of a row belongs to another thread, though they share words.

use fastrand::Rng;
use usm_core::DeviceDeep;

use crate::support::apply;

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
struct Row {
    a: u8,
    b: u8,
    c: u16,
    d: u8,
    pair: (u8, u8),
    e: u8,
    some: Option<u8>,
    three: [u8; 3],
    f: u8,
}

const ROWS: usize = 3;
const GROUPS: usize = 300;

/// A field's name, the text of a new value from a number `$`, and how the host sets and swaps it.
type Field = (&'static str, &'static str, fn(&mut Row, u32), fn(&mut Row, &mut Row));

macro_rules! fields {
    ($($name:ident = $text:literal, |$x:ident| $value:expr;)*) => {
        [$((
            stringify!($name),
            $text,
            |row, $x| row.$name = $value,
            |one, other| std::mem::swap(&mut one.$name, &mut other.$name),
        )),*]
    };
}

const FIELDS: [Field; 9] = fields! {
    a = "$", |x| x as u8;
    b = "$", |x| x as u8;
    c = "$", |x| x as u16;
    d = "$", |x| x as u8;
    pair = "Tuple($, 1)", |x| (x as u8, 1);
    e = "$", |x| x as u8;
    some = "Some($)", |x| Some(x as u8);
    three = "array(2, $, 3)", |x| [2, x as u8, 3];
    f = "$", |x| x as u8;
};

#[test]
fn whole_stores_and_swaps_leave_the_fields_of_other_threads_alone() {
    for seed in 0..3 {
        let mut rng = Rng::with_seed(seed);
        let mut byte = || rng.u8(..);
        let row = |n: usize| Row {
            a: byte(),
            b: byte(),
            c: u16::from(byte()) * 255,
            d: byte(),
            pair: (byte(), byte()),
            e: byte(),
            some: n.is_multiple_of(2).then(&mut byte),
            three: [byte(), byte(), byte()],
            f: byte(),
        };
        let rows: Vec<Row> = (0..ROWS * GROUPS).map(row).collect();
        let mut expected = rows.clone();
        let mut cases = String::new();
        for (thread, (name, made, set, swap)) in FIELDS.into_iter().enumerate() {
            cases += &format!("case {thread} {{\n");
            for _ in 0..4 {
                let (one, x, kind) = (rng.usize(..ROWS), rng.u32(..), rng.u8(..4));
                let other = (one + rng.usize(1..ROWS)) % ROWS;
                let [to, from] = [one, other].map(|n| format!("rows[first + {n}].{name}"));
                let made = made.replace('$', &format!("{x}u"));
                cases += &match kind {
                    0 => format!("store({to}, {made});\n"),
                    1 => format!("{to} = {from};\n"),
                    2 => format!(
                        "{{ var held = copy(rows[first + {other}]); {to} = held.{name}; }}\n"
                    ),
                    _ => format!("swap({to}, {from});\n"),
                };
                for group in expected.chunks_mut(ROWS) {
                    let [to, from] = group.get_disjoint_mut([one, other]).unwrap();
                    match kind {
                        0 => set(to, x),
                        1 | 2 => swap(to, &mut from.clone()),
                        _ => swap(to, from),
                    }
                }
            }
            cases += "}\n";
        }
        let threads = FIELDS.len();
        let source = format!(
            "fn main(i: u32, rows: Vec<Row>) {{
                let first = i / {threads} * {ROWS};
                switch i % {threads} {{ {cases} default {{}} }}
            }}"
        );
        assert!(apply(&rows, threads * GROUPS, &source) == expected, "{source}");
    }
}
