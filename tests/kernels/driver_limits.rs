//! Valid WGSL that some driver, or naga, gets wrong: it is right, or refused with their name.

use usm_core::wgpu::Backend;
use usm_core::{Error, Result};

use crate::common::gpu;
use crate::support::{assert_none, check, judge_refusal, program};

/// Runs `main` for each `i` up to `n`, which must leave `expected(i)` in `out[i]`. Says if it ran.
fn run(source: &str, n: u32, expected: impl Fn(u32) -> u32) -> Result<bool> {
    let mut out = vec![0u32; n as usize + 1];
    match gpu().kernel::<(Vec<u32>,)>(source, "main") {
        Err(Error::Compile { report, .. }) if report.contains("lavapipe") => {
            assert!(gpu().capabilities().adapter.name.contains("llvmpipe"), "{report}");
            return Ok(false);
        }
        kernel => kernel?.run(out.len(), (&mut out,))?,
    }
    assert_eq!(out, (0..=n).map(expected).collect::<Vec<_>>(), "{source:.200}");
    Ok(true)
}

/// Sources of `n` branches, each of which leaves `i` in `out[i]`.
fn sources(n: u32) -> [String; 6] {
    let each = |line: &dyn Fn(u32) -> String| (0..n).map(line).collect::<String>();
    let main = |body: String| format!("fn main(i: u32, out: Vec<u32>) {{ {body} }}");
    let once = |steps: String| main(format!("for (var r = {n}u; r < out.len; r++) {{ {steps} }}"));
    let returns = each(&|k| format!("case {k} {{ return {k}; }}\n"));
    let stores = each(&|k| format!("case {k} {{ out[i] = {k}; }}\n"));
    let leaving = |word: &str| each(&|k| format!("if i == {k} {{ {word}; }} out[i]++;\n"));
    [
        format!("fn table(x: u32) -> u32 {{ switch x {{ {returns} default {{ return {n}; }} }} }}")
            + &main("out[i] = table(i);".into()),
        main(format!("switch i {{ {stores} default {{ out[i] = {n}; }} }}")),
        once(leaving("continue")),
        once(leaving("break")),
        main(leaving("return")),
        main(format!("switch out.len {{ case 0 {{}} default {{ {} }} }}", leaving("break"))),
    ]
}

#[test]
fn many_branches_of_any_kind_are_right_or_refused() -> Result<()> {
    for n in [60, 68, 100, 200] {
        for source in sources(n) {
            let ran = run(&source, n, |i| i)?;
            assert!(ran || n > 60, "{source:.200}");
        }
    }
    Ok(())
}

#[test]
fn the_advice_for_a_long_switch_works() -> Result<()> {
    let group = |high: u32| {
        let cases: String =
            (16 * high..16 * high + 16).map(|k| format!("case {k} {{ return {k}; }}")).collect();
        format!("case {high} {{ switch x {{ {cases} default {{}} }} }}\n")
    };
    let source = format!(
        "fn table(x: u32) -> u32 {{ switch x / 16 {{ {} default {{}} }} return 256; }}
        fn main(i: u32, out: Vec<u32>) {{ out[i] = table(i); }}",
        (0..16).map(group).collect::<String>()
    );
    assert!(run(&source, 256, |i| i)?);
    Ok(())
}

#[test]
fn a_pointer_to_a_part_of_a_variable_works_or_is_refused_at_its_line() {
    let items = "struct Pair { a: i32, b: i32 }
        fn bump(p: ptr<function, i32>) { *p += 1; }
        fn bump_second(p: ptr<function, Pair>) { var b = p.b; bump(&b); p.b = b; }";
    for marked in [
        "var a = array(1, 2); «bump(&a[0]);» out[0] = a[0];",
        "var a = array(2, 1); if i == 0 { «bump(&a[i + 1]);» } out[0] = a[1];",
        "var s = Pair(0, 1); let p = &s.b; «bump(p);» out[0] = s.b;",
    ] {
        if gpu().capabilities().adapter.backend == Backend::Vulkan {
            assert_none([judge_refusal(&program(items, marked), &["naga", "whole variable"])]);
        } else {
            check(items, &marked.replace(['«', '»'], ""), &[2]);
        }
    }
    check(items, "var s = Pair(0, 1); bump_second(&s); out[0] = s.b;", &[2]);
}

/// Older llvmpipe runs a load in a loop for all threads, and gives zero to those that have left.
#[test]
fn what_a_loop_loaded_last_is_kept_by_the_threads_that_leave_early() {
    let stairs: Vec<u32> = (1..=64).collect();
    let rows: Vec<Vec<u32>> = (0..=64).map(|k| vec![0; if k < 64 { 64 } else { 1 }]).collect();
    let bodies = [
        "var k = 0u; var x: u32; loop { x = v[k]; if x > i { break; } k++; } out[i] = x;",
        "var k = 0u; while v[k] <= i { k++; } out[i] = v[k];",
        "var k = 0u; var x: u32; loop { x = v[k]; continuing { k++; break if x > i; } } out[i] = x;",
        "out[i] = first_above(v, i);",
        "var n = 0u; for (var k = 0u; k < seen(v[k] + k) - 2 * k - 1 + i; k++) { n++; } out[i] = last - n;",
        "for (var k = 0u; k < min(i, rows[k][v[k] - 1] + 99); k++) {} out[i] = i + 1;",
    ];
    assert_none(bodies.map(|body| {
        let source = format!(
            "var<private> last: u32;
            fn seen(x: u32) -> u32 {{ last = x; return x; }}
            fn first_above(v: Vec<u32>, i: u32) -> u32 {{
                for (var k = 0u;; k++) {{ let x = v[k]; if x > i {{ return x; }} }}
                return 0;
            }}
            fn main(i: u32, v: Vec<u32>, rows: Vec<Vec<u32>>, out: Vec<u32>) {{ {body} }}"
        );
        let kernel = gpu().kernel::<(Vec<u32>, Vec<Vec<u32>>, Vec<u32>)>(&source, "main");
        let mut out = vec![0; 64];
        let ran = kernel.and_then(|kernel| kernel.run(64, (&stairs, &rows, &mut out)));
        (ran.is_err() || out != stairs).then(|| format!("{body}\n{ran:?} {out:?}"))
    }));
}

#[test]
fn the_labels_of_one_case_count_as_one_branch() -> Result<()> {
    let labels: String = (0..100).map(|k| format!("{}, ", 2 * k)).collect();
    let source = format!(
        "fn main(i: u32, out: Vec<u32>) {{ switch i {{ case {labels} {{ out[i] = 1; }} default {{}} }} }}"
    );
    assert!(run(&source, 199, |i| 1 - i % 2)?);
    Ok(())
}

#[test]
fn a_continuing_block_may_use_a_let_that_is_the_same_wherever_it_is_computed() {
    for (value, step) in [("-2", "-s"), ("STEP", "s"), ("i32(i) + 2", "s"), ("&k", "2 + 0 * *s")] {
        let body = format!(
            "var k = 0; out[0] = 0;
            loop {{ let s = {value}; out[0]++; continuing {{ k += {step}; break if k >= 6; }} }}"
        );
        check("const STEP = 2;", &body, &[3]);
    }
}
