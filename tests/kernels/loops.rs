//! Loops end after a fault, and are never cut short in silence.

use usm_core::{Error, Result, wgpu};

use crate::common::own_gpu;
use crate::support::{attempt, program};

/// Each of these would spin for ever on the zeros that a fault gives.
#[test]
fn no_walk_loops_for_ever_because_of_a_fault() {
    let items = "
        const MAX = 0xffffffffu;
        fn step_of(g: Graph) -> i32 { return g.five[g.nodes.len + 9]; }
        fn seek(v: Vec<i32>) { var k = 0; while v[k] != 77 { k = k % 9 + 1; } }";
    for walk in [
        "var n = graph.nodes[0]; while n.total != 77 { n = n.next.value; }",
        "var n: Node; loop { if n.alive { break; } n = n.next.value; }",
        "var k = 0; loop { continuing { k += step_of(graph); break if k > 5; } }",
        "for (var k = 0; k < 5; k += step_of(graph)) { continue; }",
        "for (var k = 0; k < 5; k++) { k += step_of(graph) - 1; }",
        "for (var k = 0; k < 5; k++) { let p = &k; *p = step_of(graph); }",
        "for (var k = 0u; k <= u32(step_of(graph)) - 1; k++) {}",
        "let stride = step_of(graph); for (var k = 0; k < 5; k += stride) {}",
        "for (var a = 0u; a < MAX; a++) { for (var b = 0u; b < MAX; b++) { if step_of(graph) > 0 { return; } } }",
        "for (var a = 0u; a < 4000000000u; a++) { for (var b = MAX; b > 0; b--) { if step_of(graph) > 0 { break; } } }",
        "for (;;) { switch step_of(graph) { case 1 { return; } default { break; } } }",
        "while graph.nodes[1].limit.value == 0 { graph.nodes[1].limit.value = 1; }",
        "loop { loop { loop { seek(graph.five); } } }",
        "while !atomicCompareExchangeWeak(&graph.nodes[9].hits, 1u, 2u).exchanged {}",
    ] {
        let outcome = attempt(&program(items, walk), 0);
        let fault = outcome.fault.unwrap_or_else(|| panic!("no fault: {walk}"));
        assert!(fault.to_string().contains("line"), "{walk}: {fault}");
    }
}

#[test]
fn a_counted_loop_finishes_after_a_fault() {
    let items = "const N = 20000; override TWICE = 40000; const SIZE = vec2(1, 20000);";
    for bound in ["20000", "N", "(TWICE / 2)", "i32(u32(N))", "SIZE.y", "half + half"] {
        let body = format!(
            "out[0] = graph.five[i + 5];
            let half = N / 2;
            for (var k = N - N; k < {bound}; k++) {{ out[0] += 1; }}"
        );
        let outcome = attempt(&program(items, &body), 1);
        assert_eq!((outcome.out[0], outcome.fault.is_some()), (20000, true), "{bound}");
    }
}

/// On the zero length that a fault gives, each of these would count to four billion, or to its square.
#[test]
fn no_counted_loop_runs_away_because_of_a_fault() {
    for count in [
        "for (var a = 0u; a < v.len - 1u; a++) { for (var b = 0u; b < v.len - 1u - a; b++) { v[b] += 1; } }",
        "let last = v.len - 1; for (var a = 0u; a < last; a++) { for (var b = 0u; b < last; b++) { out[0]++; } }",
        "for (var a = v.len - 1; a > 0; a--) { for (var b = 0u; b < a; b++) { out[0]++; } }",
        "for (var a = 0u; a < graph.grid[9].len - 1; a++) { out[0] = out[0] * 3 + 1; }",
        "var n = 1u; n = v.len - n; for (var a = 0u; a < n; a++) { for (var b = 0u; b < n; b++) { out[0]++; } }",
        "let N = v.len - 1; for (var a = 0u; a < N + 0; a++) { for (var b = 0u; b < N; b++) { out[0]++; } }",
        "end = v.len - 1; for (var a = 0u; a < end; a++) { for (var b = 0u; b < last(); b++) { out[0]++; } }",
        "for (var a = v.len - 1; a > N; a--) { for (var b = v.len - 1; b > N; b--) { out[0]++; } }",
    ] {
        let items = "const N = 2u; var<private> end: u32; fn last() -> u32 { return end; }";
        let fault =
            attempt(&program(items, &format!("let v = graph.grid[i + 2]; {count}")), 1).fault;
        assert!(
            matches!(fault, Some(Error::Fault { index: 2, length: 2, .. })),
            "{count}: {fault:?}"
        );
    }
}

/// Runs loops that take `rounds` steps of a generator in each of 20 threads. Debian 12's lavapipe
/// ends loops after 65,535 rounds: the result must then be an error that names it.
fn spin(function: &str, rounds: u32) -> Result<bool> {
    let source = "
        fn next(x: u32) -> u32 { return x * 1664525u + 1013904223u; }
        fn steps(start: u32, rounds: u32) -> u32 {
            var x = start;
            var k = 0u;
            loop { if k == rounds { return x; } x = next(x); k++; }
            return x;
        }
        fn counted(i: u32, out: Vec<u32>, rounds: u32) {
            for (var k = 0u; k < rounds; k++) { out[i] = next(out[i]); }
        }
        fn nested(i: u32, out: Vec<u32>, rounds: u32) {
            for (var k = 0u; k < rounds / 100; k++) { out[i] = steps(out[i], 100); }
        }
        fn returning(i: u32, out: Vec<u32>, rounds: u32) {
            out[i] = steps(out[i], rounds);
            if rounds > 0 { return; }
            out[i] = 0;
        }
        @compute @workgroup_size(20)
        fn dispatched(@builtin(local_invocation_index) i: u32, out: Vec<u32>, rounds: u32) {
            workgroupBarrier();
            if rounds > 0 { out[i] = steps(out[i], rounds); return; }
        }";
    let gpu = own_gpu();
    let kernel = gpu.kernel::<(Vec<u32>, u32)>(source, function)?;
    let out = gpu.upload(&(0..20).collect::<Vec<u32>>())?;
    match function {
        "dispatched" => kernel.dispatch([1, 1, 1], (&out, rounds))?,
        _ => kernel.run(20, (&out, rounds))?,
    }
    let next = |x: u32, _| x.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
    match out.download() {
        Ok(out) => {
            let expected: Vec<_> = (0..20).map(|x| (0..rounds).fold(x, next)).collect();
            assert_eq!(out, expected, "{function}, {rounds} rounds");
            Ok(true)
        }
        Err(error) => {
            let text = error.to_string();
            let software = gpu.capabilities().adapter.device_type == wgpu::DeviceType::Cpu;
            assert!(software, "{text}");
            assert!(text.contains("lavapipe") || text.contains("llvmpipe"), "{text}");
            Ok(false)
        }
    }
}

#[test]
fn a_long_loop_gives_the_right_result_or_names_the_driver() -> Result<()> {
    for function in ["counted", "nested", "returning", "dispatched"] {
        assert!(spin(function, 20_000)?, "{function} is within any cap");
        spin(function, 200_000)?;
    }
    Ok(())
}

#[test]
fn the_edge_of_a_drivers_loop_cap_gives_no_wrong_result() -> Result<()> {
    (65_532..=65_537).try_for_each(|rounds| spin("counted", rounds).map(drop))
}
