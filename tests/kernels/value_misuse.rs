//! Each misuse of a value or of a format is an error at its line, which says what to write.

use usm_core::{DeviceDeep, Error, Source};

use crate::common::assert_error;
use crate::support::{assert_none, unmark};
use crate::values::Particle;
use crate::variants::State;

#[derive(DeviceDeep)]
struct World {
    v: Vec<Particle>,
    state: State,
    limit: Option<u32>,
    boxed: Option<Box<u32>>,
    owner: Owner,
    noted: Noted,
    rows: Vec<Vec<u32>>,
    five: [u32; 5],
    six: [u32; 6],
    huge: [u32; 5000],
    by_id: std::collections::BTreeMap<u32, u32>,
}

#[derive(DeviceDeep)]
struct Owner {
    name: String,
}

#[derive(DeviceDeep)]
struct Noted {
    n: u32,
    #[deep(skip)]
    _note: String,
}

const ITEMS: &str = "
fn clear(limit: Option<u32>) { store(limit, None); }
fn first(v: Vec<u32>) -> u32 { return copy(v)[0]; }";

#[track_caller]
fn assert_refused(cases: &[(&str, &[&str])]) {
    assert_none(cases.iter().map(|(statement, parts)| {
        let body = format!("let kept = w.v[0];\nvar p = copy(kept);\n{statement}");
        let marked = format!("fn main(i: u32, w: World) {{\n{body}\n}}{ITEMS}");
        let (source, span) = unmark(&marked);
        match Source::new("a.wgsl", source).check::<(World,)>("main") {
            Err(Error::Compile { line, column, report, .. })
                if (span[0]..=span[1]).contains(&(line.into(), column.into()))
                    && parts.iter().all(|part| report.contains(part))
                    && !report.contains("usm_") =>
            {
                None
            }
            Err(error) => Some(format!("{statement}\n=> {error}")),
            Ok(_) => Some(format!("accepted: {statement}")),
        }
    }));
}

#[test]
fn a_lone_handle_is_not_stored() {
    let advice: &[&str] = &["declared at line 2", "`copy(..)`", "`swap`"];
    assert_refused(&[
        ("w.v[1] = «kept»;", advice),
        ("w.v[1] = «(kept)»;", advice),
        ("store(w.v[1], «kept»);", advice),
        ("var all = array(kept); w.v[1] = «all[0]»;", &["`all`", "line 4"]),
        ("var h = kept; «h = p»;", &["`store(h, ..)`"]),
        ("var h = w.limit; «h = None»;", &["`store(h, ..)`"]),
        ("store(«p», p);", &["`=`"]),
    ]);
}

#[test]
fn only_plain_types_are_values() {
    assert_refused(&[
        ("_ = copy(«w.owner»);", &["`Owner` is not plain", "`String`"]),
        ("_ = copy(«w.noted»);", &["not plain", "`skip`"]),
        ("«w.boxed = None»;", &["not plain", "pointer"]),
        ("«swap(w.rows[0], w.rows[1])»;", &["not plain", "a list"]),
        ("w.five = «w.rows[0]»;", &["not plain"]),
        ("var x: «Value<Owner>»;", &["not plain"]),
        ("var x: «Value<array<u32, 5>>»;", &["array<Value<"]),
        ("_ = Owner(«w.owner.name»);", &["lists are empty", "`Vec()`"]),
        ("_ = copy(«w.huge»);", &["5000 words", "1024"]),
        ("_ = copy(«slice(w.five, 0, 2, 1)»);", &["length is not known"]),
        ("w.limit = «find(w.by_id, 1u)»;", &["`find`", "`.value`"]),
        ("const c = «Particle()»;", &["`let`"]),
    ]);
    for calls in
        ["first(w.five) + first(w.six)", "first(w.five) + first(w.rows[0])", "first(w.rows[0])"]
    {
        let source = format!("fn main(i: u32, w: World) {{ _ = {calls}; }}{ITEMS}");
        assert_error(Source::new("a.wgsl", source).check::<(World,)>("main"), &["a.wgsl:3:"]);
    }
    let source = format!("fn main(i: u32, w: World) {{ clear(w.limit); clear(w.boxed); }}{ITEMS}");
    let error = Source::new("a.wgsl", source).check::<(World,)>("main").unwrap_err().to_string();
    assert!(error.contains("a.wgsl:2:") && error.contains("Box<u32>"), "{error}");
}

#[test]
fn fields_must_be_of_the_right_count_and_types() {
    assert_refused(&[
        (
            "p = «Particle(vec3f(), 1.0)»;",
            &["4 fields, not 2", "`Particle(pos, mass, kind, alive)`"],
        ),
        (
            "p = «Particle(vec3f(), i, 1, true)»;",
            &["expected `f32`, found `u32`", "write `f32(..)`"],
        ),
        ("p = «Particle(vec3f(), 1.0, 1.5, true)»;", &["u32"]),
        ("p = Particle(«p», 1.0, 1, true);", &["`vec3<f32>`", "`Value<Particle>`"]),
        ("w.state = «State_Moving(1, 2, 3)»;", &["`State_Moving(goal, speed)`"]),
        ("w.state = «State_Idle»;", &["parentheses", "`State_Idle()`"]),
        ("w.state = «State(1)»;", &["`State_Idle()`"]),
        ("w.limit = «3u»;", &["`Some(..)`"]),
        ("w.limit = «Some(1, 2)»;", &["one value"]),
        ("w.limit = «Some(-f32(i))»;", &["`u32`", "`f32`"]),
        ("let x = «None»;", &["Value<Option<u32>>"]),
        ("let x = «Some(1u)»;", &["Value<Option<u32>>"]),
        ("w.v[0] = «w.state»;", &["`Value<Particle>`", "`State`"]),
        ("w.five = «w.six»;", &["array<u32, 5>", "array<u32, 6>"]),
        ("w.five = «array(1, 2)»;", &["5 elements, not 2"]),
        ("«swap(w.v[0], w.state)»;", &["one type"]),
        ("«swap(w.v[0].kind, w.five[0])»;", &["`u8` and `u32`"]),
        ("«w.v[0] += p»;", &["only `=`"]),
        ("_ = «p» + 1;", &["go on to a number"]),
        ("_ = p.«mas»;", &["`mass`"]),
        ("_ = p.pos[«3»];", &["out of range"]),
        ("let q = «&p.kind»;", &["`var`"]),
        ("var s = copy(w.state); «s.tag = 0u»;", &["`tag`", "whole variant"]),
        ("«w.limit.is_some = true»;", &["`Some(..)`"]),
        ("for (; i < 0; «p.kind++») {}", &["body"]),
        ("_ = «swap(p, p)»;", &["statement"]),
        ("«copy(kept)»;", &["must be used"]),
        ("var narrow: «Value<u8>»;", &["`u32`"]),
        ("let own = copy(w.limit); «own.value» = 3;", &["`var`"]),
        ("_ = «cpy»(kept);", &["`copy`"]),
    ]);
}

#[test]
fn a_format_must_match_its_values() {
    assert_refused(&[
        (r#"«print("{} and {}", i)»;"#, &["2 values", "given 1"]),
        (r#"«assert(i > 0, "none", i)»;"#, &["0 values", "given 1"]),
        (r#"print(«"{x}"», i);"#, &["`{}`", "`{{`"]),
        (r#"print(«"\q"»);"#, &["escapes"]),
        ("«print(i)»;", &["format", r#"`print("x is {}", x)`"#]),
        ("«print()»;", &["format"]),
        ("«assert()»;", &["condition"]),
        ("«assert(i)»;", &["`bool`"]),
        (r#"print("{}", «p»);"#, &["scalar or a vector"]),
        (r#"print("{}", «kept»);"#, &["scalar or a vector"]),
        (r#"print("{}", «mat2x2f()»);"#, &["scalar or a vector"]),
        (r#"print("{}", «nothing»);"#, &["nothing"]),
        (
            r#"let v = vec4f(); «print("{}{}{}{}{}{}{}{}{}", v, v, v, v, v, v, v, v, v)»;"#,
            &["36 words"],
        ),
        (r#"for (; i < 0; «print("")») {}"#, &["body"]),
        ("_ = «is_nan(mat2x2f())»;", &["float"]),
        ("_ = is_nan(«i»);", &["float"]),
    ]);
}
