//! A loop does the same however it is written: random loops, against the same loops on the host.

use fastrand::Rng;
use usm_core::__private::lower;
use usm_core::{Error, Result};

use crate::common::own_gpu;
use crate::support::{attempt, check, ok, program, read_past_fault};

/// The list, then the start, the bound and the step, and last the results.
type Args = (Vec<Vec<u32>>, [u32; 3], Vec<u32>);

/// A longer loop is not tried.
const MOST_ROUNDS: u32 = 4000;
const LIST_LEN: u32 = 2500;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    For,
    While,
    ExitFirst,
    ExitFirstContinuing,
    ExitLast,
    BreakIf,
}

#[derive(Debug)]
struct RandomLoop {
    form: Form,
    is_signed: bool,
    is_up: bool,
    /// The loop goes on while `k + offset` compares so with the bound.
    operator: &'static str,
    offset: u32,
    /// Whether the body starts with the step, where the form allows that.
    steps_first: bool,
    /// The body reads the list at `shift + k`, or at `shift - k`.
    shift: u32,
    is_mirrored: bool,
    /// Whether it reads only where `k` is odd, skips rounds with `continue`, or may `break`.
    is_conditional: bool,
    continues: bool,
    breaks: bool,
}

impl RandomLoop {
    fn new(rng: &mut Rng) -> Self {
        use Form::*;
        let form = [For, While, ExitFirst, ExitFirstContinuing, ExitLast, BreakIf][rng.usize(..6)];
        let (is_up, is_mirrored) = (rng.bool(), rng.u8(..4) == 0);
        let steps_first = matches!(form, While | ExitFirst | ExitLast) && rng.bool();
        let always_steps = steps_first || matches!(form, For | ExitFirstContinuing | BreakIf);
        Self {
            form,
            is_signed: rng.bool(),
            is_up,
            operator: [["<", "<=", "!="], [">", ">=", "!="]][usize::from(!is_up)][rng.usize(..3)],
            offset: rng.u32(..3),
            steps_first,
            shift: if is_mirrored { LIST_LEN - 1 } else { rng.u32(..2) },
            is_mirrored,
            is_conditional: rng.u8(..5) == 0,
            continues: always_steps && rng.u8(..4) == 0,
            breaks: rng.u8(..4) == 0,
        }
    }

    fn source(&self, rng: &mut Rng) -> String {
        let Self { operator, offset, shift, .. } = *self;
        let ty = if self.is_signed { "i32" } else { "u32" };
        let turned = operator.replace('<', "#").replace('>', "<").replace('#', ">");
        let opposite = match operator {
            "<" => ">=",
            "<=" => ">",
            ">" => "<=",
            ">=" => "<",
            _ => "==",
        };
        let test = match rng.bool() {
            true => format!("k + {offset} {operator} bound"),
            false => format!("(bound) {turned} ({offset} + k)"),
        };
        let exit = if rng.bool() {
            format!("!({test})")
        } else {
            format!("k + {offset} {opposite} bound")
        };
        let sign = if self.is_up { "+" } else { "-" };
        let step = if rng.bool() { format!("k {sign}= by") } else { format!("k = k {sign} by") };

        let index = format!("{shift} {} k", if self.is_mirrored { "-" } else { "+" });
        let mut read = format!("sum = sum * 3u + lists[i][{index}];");
        if self.is_conditional {
            read = format!("if (k & 1) == 1 {{ {read} }}");
        }
        let skip = if self.continues { "if rounds % 3u == 0u { continue; }" } else { "" };
        let stop = if self.breaks { "if sum % 1500u == 7u { break; }" } else { "" };
        let body = format!("rounds++; {read} {skip} sum ^= bitcast<u32>(k); {stop}");
        let stepped =
            if self.steps_first { format!("{step}; {body}") } else { format!("{body} {step};") };
        let looped = match self.form {
            Form::For => format!("for (; {test}; {step}) {{ {body} }}"),
            Form::While => format!("while {test} {{ {stepped} }}"),
            Form::ExitFirst => format!("while true {{ if {exit} {{ break; }} {stepped} }}"),
            Form::ExitFirstContinuing => {
                format!("loop {{ if {exit} {{ break; }} {body} continuing {{ {step}; }} }}")
            }
            Form::ExitLast => format!("loop {{ {stepped} if {exit} {{ break; }} }}"),
            Form::BreakIf => format!("loop {{ {body} continuing {{ {step}; break if {exit}; }} }}"),
        };
        format!(
            "fn main(i: u32, lists: Vec<Vec<u32>>, given: vec3u, out: Vec<u32>) {{
                var k = {ty}(given.x); let bound = {ty}(given.y); let by = {ty}(given.z);
                var sum = 0u; var rounds = 0u;
                {looped}
                out[0] = sum; out[1] = rounds; out[2] = u32(k);
            }}"
        )
    }

    fn goes_on(&self, k: u32, bound: u32) -> bool {
        let k = k.wrapping_add(self.offset);
        let order =
            if self.is_signed { k.cast_signed().cmp(&bound.cast_signed()) } else { k.cmp(&bound) };
        match self.operator {
            "<" => order.is_lt(),
            "<=" => order.is_le(),
            ">" => order.is_gt(),
            ">=" => order.is_ge(),
            _ => order.is_ne(),
        }
    }

    /// The results and the first index that is out of range. `None` if it runs too long, or so long after a
    /// fault that a thread may give up.
    fn run(&self, list: &[u32], [mut k, bound, by]: [u32; 3]) -> Option<(Vec<u32>, Option<u32>)> {
        let by = if self.is_up { by } else { by.wrapping_neg() };
        let tests_last = matches!(self.form, Form::ExitLast | Form::BreakIf);
        let (mut sum, mut rounds, mut fault) = (0u32, 0, None);
        while tests_last || self.goes_on(k, bound) {
            rounds += 1;
            if rounds > fault.map_or(MOST_ROUNDS, |(_, round)| round + 1000) {
                return None;
            }
            k = k.wrapping_add(if self.steps_first { by } else { 0 });
            if !self.is_conditional || k & 1 == 1 {
                let index =
                    self.shift.wrapping_add(if self.is_mirrored { k.wrapping_neg() } else { k });
                let value = list.get(index as usize);
                fault = fault.or(value.is_none().then_some((index, rounds)));
                sum = sum.wrapping_mul(3).wrapping_add(*value.unwrap_or(&0));
            }
            let is_skipped = self.continues && rounds % 3 == 0;
            if !is_skipped {
                sum ^= k;
                if self.breaks && sum % 1500 == 7 {
                    break;
                }
            }
            k = k.wrapping_add(if self.steps_first { 0 } else { by });
            let skips_test = is_skipped && self.form == Form::ExitLast;
            if tests_last && !skips_test && !self.goes_on(k, bound) {
                break;
            }
        }
        Some((vec![sum, rounds, k], fault.map(|(index, _)| index)))
    }
}

/// A start, a bound and a step, often near the ends of the list, of a strip or of the integers.
fn random_range(rng: &mut Rng, is_up: bool) -> [u32; 3] {
    let low = [0, 0, 0, 3, 1000, u32::MAX - 20, i32::MAX as u32 - 20][rng.usize(..7)];
    let len = [0, 1, 10, 1023, 1024, 2048, LIST_LEN - 4, LIST_LEN][rng.usize(..8)] + rng.u32(..3);
    let by = [1, 1, 1, 2, 7, 0, 1 << 31, u32::MAX][rng.usize(..8)];
    let high = low.wrapping_add(len);
    if is_up { [low, high, by] } else { [high, low, by] }
}

#[test]
fn random_loops_do_what_they_do_on_the_host() -> Result<()> {
    let (gpu, rng) = (own_gpu(), &mut Rng::with_seed(3));
    let list: Vec<u32> = (0..LIST_LEN).map(|_| rng.u32(..)).collect();
    let lists = gpu.upload(&vec![list.clone(), vec![1; 10]])?;
    let (mut in_strips, mut faulty, mut clean) = (0, 0, 0);
    for _ in 0..120 {
        let looped = RandomLoop::new(rng);
        let source = looped.source(rng);
        in_strips += u32::from(ok(lower::<Args>(&source, "main")).contains("usm_left"));
        let kernel = ok(gpu.kernel::<Args>(&source, "main"));
        for _ in 0..30 {
            let given = random_range(rng, looped.is_up);
            let Some(expected) = looped.run(&list, given) else { continue };
            let out = gpu.zeros::<u32>(3)?;
            kernel.run(1, (&lists, given, &out))?;
            let (out, fault) = read_past_fault(&out);
            let index = fault.map(|fault| match fault {
                Error::Fault { index, .. } => index,
                other => panic!("{other}"),
            });
            assert_eq!((out, index), expected, "{given:?} in\n{source}");
            *(if index.is_some() { &mut faulty } else { &mut clean }) += 1;
        }
    }
    assert!(in_strips > 90 && faulty > 300 && clean > 300, "{in_strips}, {faulty}, {clean}");
    Ok(())
}

#[test]
fn only_a_loop_whose_progress_is_certain_runs_in_strips() {
    let items = "var<private> limit = 3u; fn lower_limit() { limit--; }";
    let start = "let v = graph.five; let n = v.len; var k = 0u; out[0] = 0;";
    for (has_strips, expected, body) in [
        (true, 15, "while k < n { out[0] += v[k]; k++; }"),
        (true, 15, "for (var j = 0; u32(j) < v.len; j++) { out[0] += v[j]; }"),
        (true, 15, "for (var j = 0u; j < v.len; j++) { out[0] += v[v.len - 1 - j]; }"),
        (true, 3, "while k < n { out[0] += v[k]; if k == 1 { break; } k++; }"),
        (true, 3, "while k < 9 * n { if k == 2 { break; } out[0] += v[k]; k++; }"),
        (true, 5, "while k < 9 * n { out[0] += i32(k < n && v[k] > 0); k++; }"),
        // The driver needs no help with these.
        (false, 15, "for (var j = 0u; j < v.len; j++) { out[0] += v[j]; }"),
        (false, 6, "const last = 2; for (var j = 0; j <= last; j++) { out[0] += v[j]; }"),
        // The bound, the step or the counter changes in another way.
        (false, 3, "var m = n; while k < m { out[0]++; m--; k++; }"),
        (false, 2, "while k + n < limit + n { out[0]++; lower_limit(); k++; }"),
        (false, 2, "while k < n - u32(2 * out[0]) { out[0]++; k++; }"),
        (false, 3, "var by = 1u; while k < n { out[0]++; k += by; by++; }"),
        (false, 3, "while k < n { out[0]++; k++; if k % 2 == 1 { k++; } }"),
        (false, 3, "let p = &k; while k < n { out[0]++; k++; *p += 1; }"),
        (false, 3, "while 2 * k < n { out[0]++; k++; }"),
        (false, 2, "let by = 1u; while k < n { let by = 3u; out[0]++; k += by; }"),
        (false, 5, "for (var x = 0.0; x < f32(n); x += 1) { out[0]++; }"),
    ] {
        let body = format!("{start} {body}");
        let wgsl = ok(lower::<crate::world::Args>(&program(items, &body), "main"));
        assert_eq!(wgsl.contains("usm_left"), has_strips, "{body}");
        check(items, &body, &[expected]);
    }
}

#[test]
fn a_strip_blames_the_path_and_not_its_empty_list() {
    let body = "var k = i; while k < graph.five.len { out[0] += graph.nodes[i + 7].pos[k]; k++; }";
    let fault = attempt(&program("", body), 1).fault;
    assert!(matches!(fault, Some(Error::Fault { index: 7, length: 3, .. })), "{fault:?}");
}

#[test]
fn threads_that_fault_stay_together_at_a_barrier_however_they_reach_it() -> Result<()> {
    let gpu = own_gpu();
    for wait in ["workgroupBarrier()", "wait()", "wait_indirectly()"] {
        for test in ["k < rounds", "k < list.len"] {
            let source = format!(
                "var<workgroup> tile: array<u32, 16>;
                @compute @workgroup_size(16)
                fn main(@builtin(local_invocation_index) i: u32, list: Vec<u32>, rounds: u32, out: Vec<u32>) {{
                    var sum = 0u;
                    for (var k = 0u; {test}; k++) {{
                        tile[i] = list[k + i];
                        {wait};
                        sum += tile[15 - i];
                        {wait};
                    }}
                    out[i] = sum;
                }}
                fn wait_indirectly() {{ wait(); }}
                fn wait() {{ workgroupBarrier(); }}"
            );
            let kernel = gpu.kernel::<(Vec<u32>, u32, Vec<u32>)>(&source, "main")?;
            let out = gpu.upload(&vec![0u32; 16])?;
            kernel.dispatch([1, 1, 1], (&vec![1u32; 40], 40, &out))?;
            let (sums, fault) = read_past_fault(&out);
            assert!(
                matches!(fault, Some(Error::Fault { index: 40, .. })),
                "{fault:?} in\n{source}"
            );
            assert_eq!(sums, Vec::from_iter(25..=40), "{source}");
        }
    }
    Ok(())
}

#[test]
fn every_loop_that_is_not_proven_to_end_has_a_bound() {
    for (bounds, body) in [
        (0, "for (var k = 0u; k < i; k++) {}"),
        (1, "for (var k = 0u; k <= i; k++) {}"),
        (1, "var k = 0u; while k < i { k += i; }"),
        (1, "for (var k = 0u; k < 9; k++) { while out[0] == 0 {} }"),
        (2, "loop { loop { workgroupBarrier(); } }"),
    ] {
        let source = format!(
            "@compute @workgroup_size(1) fn main(@builtin(local_invocation_index) i: u32, out: Vec<i32>) \
             {{ {body} }}"
        );
        let wgsl = ok(lower::<(Vec<i32>,)>(&source, "main"));
        assert_eq!(wgsl.matches("usm_is_spent(&").count(), bounds, "{body}");
    }
}
