//! `assert`, `print`, the thread of a fault, and the tests of floats' bits.

use usm_core::{Error, Result, at};

use crate::common::process::stderr_of;
use crate::common::{assert_error, gpu, needs, own_gpu, shade};
use crate::support::{apply, ok};

type Numbers = (Vec<u32>,);

fn thread_of<T>(result: Result<T>) -> [u32; 3] {
    match result.map(drop) {
        Err(Error::Fault { thread, .. }) => thread,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_fault_names_its_thread_however_the_kernel_was_started() -> Result<()> {
    let gpu = own_gpu();
    let v = gpu.upload(&vec![0u32; 1])?;
    let kernel = |source: &str| ok(gpu.kernel::<Numbers>(source, "main"));
    kernel("fn main(i: vec3u, v: Vec<u32>) { assert(any(i != vec3(70, 8, 2))); }")
        .run([99, 9, 3], (&v,))?;
    assert_eq!(thread_of(v.download()), [70, 8, 2]);

    let rows = gpu.upload(&vec![vec![0u8; 2], vec![], vec![0; 5]])?;
    kernel("fn main(i: vec2u, v: Vec<u32>) { _ = v[i.x / 4]; }")
        .run_ragged(&rows.view(at![]), (&v,))?;
    assert_eq!(thread_of(v.download()), [4, 2, 0]);

    for (items, parameters, own) in [
        ("", "@builtin(global_invocation_id) id: vec3u", "id"),
        ("struct In { @builtin(global_invocation_id) id: vec3u }", "own: In", "own.id"),
        (
            "",
            "@builtin(workgroup_id) g: vec3u, @builtin(local_invocation_id) l: vec3u",
            "g * vec3(4, 1, 1) + l",
        ),
    ] {
        let body = format!("assert(any({own} != vec3(6, 2, 0)));");
        let source = format!(
            "{items} @compute @workgroup_size(4) fn main({parameters}, v: Vec<u32>) {{ {body} }}"
        );
        kernel(&source).dispatch([3, 3, 1], (&v,))?;
        assert_eq!(thread_of(v.download()), [6, 2, 0]);
    }

    let sum = ["v[u32(i == 299777)]"; 9].join(" + ");
    let source = format!("fn main(i: u32, v: Vec<u32>) {{ _ = {sum}; }}");
    kernel(&source).run(300_000, (&v,))?;
    assert_eq!(thread_of(v.download()), [299_777, 0, 0]);
    assert_eq!(usm_core::__private::prepass_runs(&gpu), 1);
    Ok(())
}

#[test]
fn a_failed_assert_is_a_fault_with_its_text() -> Result<()> {
    let source = r#"fn main(i: u32, v: Vec<Option<f32>>) {
        assert(i < 9);
        assert(!v[i].is_some, "mass {} at {}, {{{}}}", v[i].value, vec2(i32(i), -1), i > 0);
        assert(i != 2, "later {}", i);
        for (var k = 0u; k <= v.len; k++) { assert(k < 9, "never {}", v[k].value); }
    }"#;
    let gpu = own_gpu();
    let kernel = gpu.kernel::<(Vec<Option<f32>>,)>(source, "main")?;
    kernel.run(2, (&mut vec![None; 2],))?;
    let v = gpu.upload(&vec![None, None, Some(-1.5)])?;
    kernel.run(3, (&v,))?;
    let text =
        "in `!v[i].is_some`: assertion failed: mass -1.5 at [2, -1], {true} (thread [2, 0, 0])";
    assert_error(v.download(), &[text]);

    let mut encoder = gpu.device().create_command_encoder(&Default::default());
    kernel.record(&mut encoder, 3, (&v,))?;
    gpu.queue().submit([encoder.finish()]);
    assert_error(v.download(), &[text]);
    Ok(())
}

#[test]
fn print_writes_lines_in_the_order_of_the_runs() {
    let printed = stderr_of(|| -> Result<()> {
        let source = r#"fn main(i: u32, v: Vec<u32>) {
            print("$0$ \"*/\" {{}}\t{}", v[0]);
            let x = -2;
            print("{} {} {} {} {}", x, x, 0.25, vec3(true, false, true), vec2(1u, 4000000000));
            v[0]++;
        }
        @compute @workgroup_size(1) fn own(v: Vec<u32>) { print("shader {}", v[0]); }"#;
        let gpu = own_gpu();
        let (kernel, v) = (gpu.kernel::<Numbers>(source, "main")?, gpu.upload(&vec![7u32])?);
        (0..40).try_for_each(|_| kernel.run(1, (&v,)))?;
        gpu.wait()?;
        let shader = gpu.shader::<Numbers>(source, 0)?;
        shade(&gpu, &shader, &Default::default(), &shader.bind_group((&v,))?);
        gpu.wait()?;
        // Nothing waits for this one.
        kernel.run(1, (&v,))
    });
    let run = |n| format!("$0$ \"*/\" {{}}\t{n}\n-2 -2 0.25 [true, false, true] [1, 4000000000]\n");
    let expected = (7..47).map(run).collect::<String>() + "shader 47\n" + &run(47);
    printed.inspect(|text| assert!(text.contains(&expected), "{text}"));
}

#[test]
fn a_million_threads_print_a_thousand_lines() {
    let printed = stderr_of(|| -> Result<()> {
        let source = r#"fn main(i: u32, v: Vec<u32>) { print("line {} {}", i, ~i); }
                        fn grid(i: vec2u, v: Vec<u32>) { print("cell"); }"#;
        let gpu = own_gpu();
        gpu.kernel::<Numbers>(source, "main")?.run(1_000_000, (vec![0],))?;
        gpu.wait()?;
        // Each run there takes several dispatches.
        let limits = usm_core::wgpu::Limits {
            max_compute_workgroups_per_dimension: 2,
            ..Default::default()
        };
        let gpu = crate::common::gpu_with(limits);
        gpu.kernel::<Numbers>(source, "grid")?.run([200, 30], (vec![0],))?;
        gpu.wait()
    });
    let Some(text) = printed else { return };
    let lines: Vec<_> =
        text.lines().filter_map(|line| line.strip_prefix("line ")?.split_once(' ')).collect();
    assert_eq!((lines.len(), text.matches("cell\n").count()), (1000, 1000));
    assert!(lines.iter().all(|(a, b)| a.parse::<u32>().unwrap() == !b.parse::<u32>().unwrap()));
    assert!(
        text.contains("kernel `main`: 999000 more lines")
            && text.contains("`grid`: 5000 more lines")
    );
}

#[test]
fn wide_numbers_are_shown_whole() -> Result<()> {
    let gpu = own_gpu();
    if !needs(gpu.capabilities().int64 && gpu.capabilities().float64, "64-bit numbers") {
        return Ok(());
    }
    let source = r#"fn main(i: u32, v: Tuple<u64, i64, vec2<f64>>) {
        assert(false, "{} {} {} {}", v._0, v._1, v._2, is_nan(v._2));
    }"#;
    let kernel = gpu.kernel::<((u64, i64, [f64; 2]),)>(source, "main")?;
    let shown = format!("{} {} [0.1, NaN] [false, true]", u64::MAX, i64::MIN);
    assert_error(kernel.run(1, (&mut (u64::MAX, i64::MIN, [0.1, f64::NAN]),)), &[&shown]);
    Ok(())
}

#[test]
fn a_kernel_with_neither_pays_for_neither() -> Result<()> {
    let kernel = gpu().kernel::<Numbers>("fn main(i: u32, v: Vec<u32>) { v[i] = 1; }", "main")?;
    assert!(!kernel.wgsl().contains("usm_next_line") && !kernel.wgsl().contains("usm_asserted"));
    let source = r#"@fragment fn main() -> @location(0) vec4f { print("x"); return vec4f(); }"#;
    assert_error(gpu().shader::<Numbers>(source, 0), &["fragment stage cannot `print`"]);
    Ok(())
}

#[test]
fn is_nan_and_is_finite_test_bits() {
    let floats =
        [0.0, -f32::MAX, f32::INFINITY, f32::NEG_INFINITY, f32::NAN, f32::from_bits(0xff80_0001)];
    let source = "fn main(i: u32, v: Vec<Tuple<f32, bool, bool, bool>>) {
        let x = v[i]._0;
        v[i]._1 = is_nan(x);
        v[i]._2 = is_finite(x) && is_finite(1.0);
        let both: vec2<bool> = is_nan(vec2(f32(is_nan(x)), x));
        v[i]._3 = !both.x && both.y;
    }";
    let results = apply(&floats.map(|x| (x, false, false, false)).to_vec(), floats.len(), source);
    for (x, is_nan, is_finite, in_vector) in results {
        assert_eq!([is_nan, is_finite, in_vector], [x.is_nan(), x.is_finite(), x.is_nan()], "{x}");
    }
}

#[test]
fn a_kernel_prints_once_though_its_edits_need_a_second_run() {
    let printed = stderr_of(|| -> Result<()> {
        let source = r#"fn k(i: u32, out: Vec<u32>) {
            print("pushing {}", i);
            for (var k = 0u; k < 9000u; k++) { push(out, k); }
        }"#;
        let mut out = gpu().zeros::<u32>(0)?;
        gpu().kernel::<(Vec<u32>,)>(source, "k")?.run(1, (&mut out,))?;
        assert_eq!(out.download()?.len(), 9000);
        Ok(())
    });
    printed.inspect(|text| assert_eq!(text.matches("pushing 0").count(), 1, "{text}"));
}
