//! `Value<P>`: copies, constructors, whole stores and swaps.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::Arc;

use usm_core::{DeviceDeep, Result, at, wgpu};

use crate::common::{assert_error, gpu, gpu_with, own_gpu};
use crate::support::{apply, ok, read_past_fault};

#[derive(DeviceDeep, Clone, Copy, Debug, Default, PartialEq)]
pub struct Particle {
    pub pos: [f32; 3],
    pub mass: f32,
    pub kind: u8,
    pub alive: bool,
}

pub fn particle(n: u8) -> Particle {
    Particle { pos: [n.into(), 1.0, 2.0], mass: 10.0 + f32::from(n), kind: n, alive: n % 2 == 1 }
}

fn particles(count: u8) -> Vec<Particle> {
    (0..count).map(particle).collect()
}

/// Runs a body once, on three particles `v`.
#[track_caller]
fn after(items: &str, body: &str) -> Vec<Particle> {
    apply(&particles(3), 1, &format!("{items} fn main(i: u32, v: Vec<Particle>) {{ {body} }}"))
}

#[test]
fn a_copy_changes_nothing_until_it_is_stored() {
    let body = "var p = copy(v[0]); p.pos += 1.0; p.pos.z = 7; p.pos[i + 1] *= 2; p.kind += 300; p.kind /= 2;
                p.alive = !p.alive; v[2] = p;";
    let changed = Particle { pos: [1.0, 4.0, 7.0], kind: 22, alive: true, ..particle(0) };
    assert_eq!(after("", body), [particle(0), particle(1), changed]);
}

#[test]
fn paths_are_stored_and_swapped_whole() {
    let [a, b, c] = [0, 1, 2].map(particle);
    assert_eq!(after("", "v[0] = v[2];"), [c, b, c]);
    assert_eq!(after("", "swap(v[0], v[2]); swap(v[1], v[1]);"), [c, b, a]);
    assert_eq!(after("", "let x = v[0]; let y = v[1]; swap(x, y); store(x, v[2]);"), [c, a, c]);
    assert_eq!(
        after("", "var p = Particle(); swap(v[1], p); v[0] = p;"),
        [b, Particle::default(), c]
    );
    assert_eq!(after("", "let kept = copy(v[0]); v[0] = v[1]; v[1] = kept;"), [b, a, c]);
    assert_eq!(after("", "for (var k = 0; k < 2; v[k - 1] = v[k]) { k++; }"), [b, c, c]);
    let swapped =
        after("", "var m = 5.0; swap(m, v[0].mass); swap(v[1].kind, v[2].kind); v[1].mass = m;");
    assert_eq!(
        swapped.iter().map(|p| (p.mass, p.kind)).collect::<Vec<_>>(),
        [(5.0, 0), (10.0, 2), (12.0, 1)]
    );
}

#[test]
fn a_handle_converts_wherever_a_value_is_declared() {
    let items = "
        alias Own = Value<Particle>;
        struct Pair { first: Own, rest: array<Own, 2>, place: Particle }
        var<private> spare: Own = Own();
        fn heavier(p: Value<Particle>) -> Own { var q = p; q.mass *= 2; return q; }
        fn last(v: Vec<Particle>) -> Own { return v[v.len - 1]; }
        fn lift(p: ptr<function, Own>) { p.pos.y += 1; (*p).kind++; }";
    let body = "
        let handle = v[0];
        var pair = Pair(handle, array(v[1], last(v)), v[1]);
        spare = handle;
        var own: Own = pair.rest[1];
        lift(&own);
        v[0] = heavier(pair.place);
        store(pair.place, own);
        v[2] = spare;";
    let lifted = Particle { pos: [2.0; 3], kind: 3, ..particle(2) };
    assert_eq!(after(items, body), [Particle { mass: 22.0, ..particle(1) }, lifted, particle(0)]);
}

#[test]
fn constructors_go_by_aliases_and_wrappers_and_infer_what_they_can() {
    #[derive(DeviceDeep, Debug, PartialEq)]
    #[deep(transparent)]
    struct Maybe(Option<Particle>);
    #[derive(DeviceDeep, Debug, PartialEq)]
    struct All(Particle, Maybe, (u32, f32), PhantomData<u8>);
    let source = "alias P = Particle; fn main(i: u32, all: All) {
        all._0 = P(vec3(1.0, 1.0, 2.0), 11, 1, true);
        let some = Some(all._0);
        let pair = Tuple(3, 4);
        all._1 = Maybe(some);
        all._2 = pair;
    }";
    let before = All(particle(0), Maybe(None), (0, 0.0), PhantomData);
    assert_eq!(
        apply(&before, 1, source),
        All(particle(1), Maybe(Some(particle(1))), (3, 4.0), PhantomData)
    );
}

#[test]
fn an_argument_may_be_declared_a_value() -> Result<()> {
    let source = "fn main(i: u32, p: Value<Particle>, out: Vec<Particle>) { out[i] = p; }";
    let kernel = gpu().kernel::<(Particle, Vec<Particle>)>(source, "main")?;
    let mut out = particles(2);
    kernel.run(1, (particle(7), &mut out))?;
    assert_eq!(out, [particle(7), particle(1)]);
    kernel.run(2, (gpu().upload(&particles(9))?.view(at![[8]]), &mut out))?;
    assert_eq!(out, [particle(8); 2]);
    Ok(())
}

#[test]
fn a_workgroup_shares_a_tile_of_values() -> Result<()> {
    let source = "
        var<workgroup> tile: array<Value<Particle>, 64>;
        @compute @workgroup_size(64)
        fn main(@builtin(local_invocation_index) lane: u32, v: Vec<Particle>) {
            tile[lane] = v[lane];
            workgroupBarrier();
            if lane < 32 { swap(tile[lane], tile[63 - lane]); }
            let first = workgroupUniformLoad(&tile[0]);
            tile[lane].mass += first.pos.x;
            v[lane] = tile[lane];
        }";
    let mut v = particles(64);
    gpu().kernel::<(Vec<Particle>,)>(source, "main")?.dispatch([1, 1, 1], (&mut v,))?;
    let expected = particles(64).into_iter().rev().map(|p| Particle { mass: p.mass + 63.0, ..p });
    assert_eq!(v, expected.collect::<Vec<_>>());
    Ok(())
}

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
struct Wide {
    letter: char,
    size: usize,
    offset: Option<isize>,
    big: [u64; 2],
    fine: [f64; 3],
    float: f32,
    turn: [[f32; 3]; 2],
    long: [(i16, u64); 40],
    nothing: PhantomData<u8>,
    none: [u32; 0],
}

#[test]
fn whole_copies_are_bit_for_bit_and_need_no_feature() -> Result<()> {
    let wide = |bits: u32| Wide {
        letter: 'é',
        size: usize::MAX - bits as usize,
        offset: Some(isize::MIN),
        big: [u64::MAX, bits.into()],
        fine: [-0.0, f64::from_bits(1), f64::from_bits(0x7ff0_0000_0000_0001)],
        float: f32::from_bits(bits),
        turn: [[1.0, -0.0, 3.0], [f32::MIN_POSITIVE / 2.0, 5.0, 6.0]],
        long: std::array::from_fn(|n| (-(n as i16), u64::from(bits) << n.min(31))),
        nothing: PhantomData,
        none: [],
    };
    let bits = |v: &[Wide]| -> Vec<_> {
        v.iter()
            .map(|it| (format!("{it:?}"), it.float.to_bits(), it.fine.map(f64::to_bits)))
            .collect()
    };
    let source = "fn main(i: u32, v: Vec<Wide>) {
        let held = copy(v[0]); v[0] = v[1]; v[1] = held; swap(v[2], v[3]);
        swap(v[0].size, v[1].size); swap(v[0].big[1], v[1].big[1]); swap(v[0].big, v[1].big); swap(v[1].size, v[0].size);
    }";
    let [a, b, c, d] = [0x7f80_0001, 0xffc1_2345, 1, 0x8000_0000].map(wide);
    for gpu in [gpu(), gpu_with(wgpu::Limits::default())] {
        let mut v = vec![a.clone(), b.clone(), c.clone(), d.clone()];
        gpu.kernel::<(Vec<Wide>,)>(source, "main")?.run(1, (&mut v,))?;
        assert_eq!(bits(&v), bits(&[b.clone(), a.clone(), d.clone(), c.clone()]));
    }
    let uses = "fn main(i: u32, v: Vec<Wide>) { var p = copy(v[0]); p.big[0] += 1; v[0] = p; }";
    let refused = gpu_with(wgpu::Limits::default()).kernel::<(Vec<Wide>,)>(uses, "main");
    assert_error(refused, &["p.big[0]", "SHADER_INT64"]);
    Ok(())
}

#[derive(DeviceDeep, Clone, Debug, Default, PartialEq)]
struct Counts {
    bins: [u8; 6],
    sums: [u32; 5],
    size: usize,
    steps: [isize; 2],
    best: Option<[Particle; 2]>,
}

#[test]
fn arrays_are_values_too() {
    let source = "
        fn total(sums: array<u32, 5>) -> u32 { return sums[0] + sums[4]; }
        fn spread(to: Vec<u32>, sums: Vec<u32>) { let held = copy(sums); to[0] = held[held.len - 1]; }
        fn main(i: u32, v: Vec<Counts>) {
            let given = array<u32, 6>(1, 2, 3, 4, 5, 256 + 6);
            var c = Counts(given, array(7, 8, 9, 10, 11), 12, array(-1, 2), None);
            for (var k = 0u; k < c.bins.len; k++) { c.bins[k] *= 50; }
            c.size += total(c.sums);
            c.steps[i]--;
            c.best = Some(array(Particle(), Particle(vec3(1.0, 1.0, 2.0), 11, 257, true)));
            (c.best.value)[0].kind -= 1;
            v[0] = c;
            v[1].bins = v[0].bins;
            spread(v[1].sums, v[0].sums);
            v[1].best = v[0].best;
            swap(v[1].best.value[0], v[1].best.value[1]);
        }";
    let (bins, first) =
        ([50, 100, 150, 200, 250, 44], Particle { kind: 255, ..Particle::default() });
    let expected = [
        Counts {
            bins,
            sums: [7, 8, 9, 10, 11],
            size: 30,
            steps: [-2, 2],
            best: Some([first, particle(1)]),
        },
        Counts {
            bins,
            sums: [11, 0, 0, 0, 0],
            best: Some([particle(1), first]),
            ..Counts::default()
        },
    ];
    assert_eq!(apply(&vec![Counts::default(); 2], 1, source), expected);

    let rows = vec![[1u16; 7], [2; 7], [3; 7]];
    let source =
        "fn main(i: u32, v: Vec<Vec<u16>>) { let row = v[2]; swap(v[0], row); v[1] = v[0]; }";
    assert_eq!(apply(&rows, 1, source), [[3; 7], [3; 7], [1; 7]]);
}

#[test]
fn the_members_of_a_value_fault_as_a_handles_do() -> Result<()> {
    let gpu = own_gpu();
    for (statement, cause) in [
        ("c.sums[i + 5] = 1;", "index 5 is out of range for length 5"),
        ("_ = c.bins[i32(i) - 1];", "index -1"),
        ("_ = Particle().pos[i + 3];", "index 3 is out of range for length 3"),
        ("_ = c.best.value[0].mass;", "is `None`"),
        ("c.best.value[1].kind++;", "is `None`"),
        ("_ = c.size;", "does not fit"),
        ("c.steps[1] += 1;", "does not fit"),
        (
            "v[0].sums = slice(v[0].sums, 0, 4, 1);",
            "the list has length 4, and the array has length 5",
        ),
        ("var unset: Counts; swap(unset, v[0]);", "never set"),
        ("swap(v[0].sums[0], c.sums[i + 7]);", "index 7 is out of range"),
        ("var x = 5u; swap(x, v[0].size);", "does not fit"),
        ("swap(v[0], v[1]);", "index 1 is out of range"),
    ] {
        if cause == "does not fit" && usize::BITS == 32 {
            continue;
        }
        let source = format!(
            "fn main(i: u32, v: Vec<Counts>) {{ var c = copy(v[0]); c.sums[0] = 1;\n{statement} }}"
        );
        let value = vec![Counts { size: usize::MAX, steps: [0, isize::MIN], ..Counts::default() }];
        let device = gpu.upload(&value)?;
        ok(gpu.kernel::<(Vec<Counts>,)>(&source, "main")).run(1, (&device,))?;
        let (back, fault) = read_past_fault(&device);
        assert_error(fault.map_or(Ok(()), Err), &[cause]);
        assert_eq!(back, value, "{statement}");
    }
    Ok(())
}

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
struct Holder {
    boxed: Box<Particle>,
    shared: [Arc<Particle>; 2],
    by_id: BTreeMap<u32, Particle>,
    maybe: Option<Box<Particle>>,
    #[deep(atomic)]
    visits: u32,
}

#[test]
fn values_are_reached_through_pointers_maps_and_views() -> Result<()> {
    let shared = Arc::new(particle(1));
    let mut holders = vec![Holder {
        boxed: particle(0).into(),
        shared: [shared.clone(), shared],
        by_id: [(4, particle(2))].into(),
        maybe: None,
        visits: 0,
    }];
    let source = "fn main(i: u32, holders: Vec<Holder>, v: Vec<Particle>) {
        let h = holders[0];
        atomicAdd(&h.visits, 1u);
        swap(h.boxed, h.shared[0]);
        v[0] = h.shared[1];
        v[1] = value_or(h.maybe, Particle(vec3(3.0, 1.0, 2.0), 13, 3, true));
        swap(find(h.by_id, 4u).value, v[2]);
    }";
    let v = gpu().upload(&particles(6))?;
    let kernel = gpu().kernel::<(Vec<Holder>, Vec<Particle>)>(source, "main")?;
    kernel.run(1, (&mut holders, v.view(at![[..; -2]])))?;
    assert_eq!(v.download()?, [0, 2, 2, 3, 4, 0].map(particle));
    let Holder { boxed, shared, by_id, .. } = &holders[0];
    assert_eq!([**boxed, *shared[0], *shared[1], by_id[&4]], [1, 0, 0, 1].map(particle));
    Ok(())
}

#[test]
fn whole_values_agree_with_atomics_and_narrow_stores_of_the_same_thread() {
    #[derive(DeviceDeep, Clone, Debug, Default, PartialEq)]
    struct Cell {
        #[deep(atomic)]
        heat: f32,
        flag: u8,
    }
    let source = "fn main(i: u32, v: Vec<Cell>) {
        v[i] = Cell(1, 2); atomicAdd(&v[i].heat, 2.0); v[i].flag += 1;
        var c = copy(v[i]); c.heat *= 2; v[i] = c; atomicAdd(&v[i].heat, f32(v[i].flag));
    }";
    assert_eq!(
        apply(&vec![Cell::default(); 99], 99, source),
        vec![Cell { heat: 9.0, flag: 3 }; 99]
    );
}

#[test]
fn values_cross_windows_and_a_prepass() -> Result<()> {
    let limits = wgpu::Limits { max_storage_buffer_binding_size: 4 << 20, ..Default::default() };
    let source = "fn main(i: u32, old: Vec<Particle>, out: Vec<Particle>) {
        let n = old.len;
        var p = copy(old[(i + 1) % n]);
        p.mass = old[i].mass + old[i].mass + old[i].mass + old[i].mass + old[i].mass + old[i].mass;
        out[i] = p;
    }";
    let old: Vec<_> = (0..300_000).map(|n| particle(n as u8)).collect();
    for gpu in [own_gpu(), gpu_with(limits)] {
        let mut out = vec![Particle::default(); old.len()];
        let kernel = gpu.kernel::<(Vec<Particle>, Vec<Particle>)>(source, "main")?;
        kernel.run(old.len(), (&old, &mut out))?;
        let expected = |n: usize| Particle { mass: 6.0 * old[n].mass, ..old[(n + 1) % old.len()] };
        assert!((0..old.len()).all(|n| out[n] == expected(n)));
        assert_eq!(usm_core::__private::prepass_runs(&gpu), 1);
    }
    Ok(())
}

#[test]
fn a_source_that_has_the_new_names_means_what_it_did() {
    #[derive(DeviceDeep, Clone, Debug, PartialEq)]
    struct Value {
        n: u32,
    }
    #[derive(DeviceDeep, Clone, Debug, PartialEq)]
    #[deep(rename = "Some")]
    struct Other {
        value: Value,
    }
    let source = "
        const None = 1u;
        fn copy(v: Value) -> Value { return v; }
        fn swap(a: u32) -> u32 { return a + 2; }
        fn print(v: Value) { v.n += 4; }
        fn assert(v: Value) { v.n += 8; }
        alias is_nan = u32;
        struct store { is_finite: u32 }
        fn main(i: u32, v: Vec<Some>) {
            var each: Some = v[0];
            let value: Value = copy(each.value);
            value.n = swap(None) + is_nan(16) + store(32).is_finite;
            print(value);
            assert(value);
        }";
    let other = |n| vec![Other { value: Value { n } }];
    assert_eq!(apply(&other(0), 1, source), other(63));
}

#[test]
fn an_empty_constructor_is_still_an_unset_handle_where_it_was_used_as_one() -> Result<()> {
    let rebound = "var best = Particle(); best = v[1]; best.mass = 0;";
    let declared = "var best: Particle = Particle(); best = v[1]; best.mass = 0;";
    let with_numbers = format!("{rebound} swap(v[0].kind, v[2].kind); _ = copy(v[0].mass);");
    for body in [rebound, declared, &with_numbers] {
        assert_eq!(after("", body)[1].mass, 0.0);
    }
    for (more, meaning) in [("", "is a handle"), ("v[0] = v[2];", "is a value")] {
        let source = format!("fn main(i: u32, v: Vec<Particle>) {{ {rebound} {more} }}");
        let kernel = gpu().kernel::<(Vec<Particle>,)>(&source, "main")?;
        assert!(kernel.warnings()[0].message.contains(meaning));
    }

    assert_eq!(
        after("", "var sum = Particle(); sum.mass += 2; v[0].mass = sum.mass;")[0].mass,
        2.0
    );
    let stored = after("", "var best = Particle(); best = v[1]; best.mass = 0; v[0] = best;");
    assert_eq!([stored[0].mass, stored[1].mass], [0.0, 11.0]);
    Ok(())
}

#[test]
fn a_var_that_looks_like_a_copy_earns_a_warning() -> Result<()> {
    let warnings = |body: &str| {
        let source = format!("fn main(i: u32, v: Vec<Particle>) {{\n{body} }}");
        usm_core::Source::new("a.wgsl", source).check::<(Vec<Particle>,)>("main")
    };
    let body = "var t = v[i]; t.pos.x = 9;";
    let [warning] = &warnings(body)?[..] else { panic!("one warning") };
    assert_eq!((warning.line, warning.column), (2, 5));
    assert!(
        warning.message.contains("`copy(..)`") && warning.message.contains("`let`"),
        "{warning}"
    );
    assert_eq!(after("", body)[0].pos[0], 9.0);
    for body in [
        "let t = v[i]; t.mass = 1;",
        "var t = v[i]; v[1].mass = t.mass;",
        "var t = v[i]; t.mass = 1; t = v[1];",
        "var t = copy(v[i]); t.mass = 1;",
        "var t = v[i].pos; t.x = 1;",
    ] {
        assert_eq!(warnings(body)?, [], "{body}");
    }
    Ok(())
}
