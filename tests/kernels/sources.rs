//! `Source`: named files, constants from the host, and checking with no adapter.

use usm_core::{Constant, Error, Result, Source, source};

use crate::common::{assert_error, gpu, own_gpu, shade};

type Numbers = (Vec<u32>,);

const HELPERS: &str =
    "\u{feff}// Helpers.\r\nfn at(v: Vec<u32>, k: u32) -> u32 {\r\n\treturn v[k];\r\n}// The end";
const MAIN: &str = "\u{feff}fn main(i: u32, v: Vec<u32>) {\n    v[i] = at(v, i + 1);\n}\n";

#[test]
fn a_fault_names_its_file_and_its_thread() -> Result<()> {
    let gpu = own_gpu();
    for source in [
        Source::new("helpers.wgsl", HELPERS).and("main.wgsl", MAIN),
        Source::new("main.wgsl", MAIN).and("empty.wgsl", "").and("helpers.wgsl", HELPERS),
    ] {
        let error = source.kernel::<Numbers>(&gpu, "main")?.run(3, (&mut vec![0; 3],)).unwrap_err();
        assert!(
            error.to_string().ends_with("length 3 (helpers.wgsl, thread [2, 0, 0])"),
            "{error}"
        );
        assert!(
            matches!(error, Error::Fault { file, line: 3, thread: [2, 0, 0], .. } if file == "helpers.wgsl")
        );
    }
    let kernel = Source::new("helpers.wgsl", HELPERS)
        .and("main.wgsl", MAIN)
        .kernel::<Numbers>(&gpu, "main")?;
    assert_error(kernel.run(1, (vec![0],)), &["line 2 of main.wgsl"]);
    Ok(())
}

#[test]
fn errors_name_their_files_and_display_as_rustcs_do() {
    let source = Source::new("helpers.wgsl", HELPERS.replace("v[k]", "v.size"))
        .and("main.wgsl", MAIN.replace("i + 1", "v"));
    let Err(Error::Compile { line: 3, column: 11, diagnostics, report, .. }) =
        source.check::<Numbers>("main")
    else {
        panic!("{:?}", source.check::<Numbers>("main"));
    };
    let places: Vec<_> =
        diagnostics.iter().map(|it| (it.file.as_str(), it.line, it.column)).collect();
    assert_eq!(places, [("helpers.wgsl", 3, 11), ("main.wgsl", 2, 18)]);
    let shown = "\
error: `Vec<u32>` has no field `size`; there is `len`
 --> helpers.wgsl:3:11
  |
3 | return v.size;
  |          ^^^^";
    assert_eq!(diagnostics[0].to_string(), shown);
    assert!(report.starts_with(shown) && report.contains("main.wgsl:2:18"), "{report}");

    let check =
        |first| Source::new("first.wgsl", first).and("main.wgsl", MAIN).check::<Numbers>("main");
    assert_error(check("fn at(v: Vec<u32>, k: u32) -> u32 { return 1.5; }"), &["first.wgsl:1:"]);
    assert_error(check("fn at(v: Vec<u32>, k: u32) -> u32 {\n"), &["first.wgsl:2:1"]);
    assert_error(check("\n/* open"), &["first.wgsl:2:1", "never closed"]);
}

#[test]
fn the_macro_names_files_by_their_paths() {
    let source = source!["random/prelude.wgsl", "snapshots/walk.wgsl",];
    assert_error(source.check::<Numbers>("sum"), &["--> random/prelude.wgsl:"]);
}

/// The bits of the constant `C`, which is declared so.
fn bits_of(declaration: &str, value: impl Constant) -> Result<u32> {
    let main =
        "const BITS = array(C, C); fn main(i: u32, v: Vec<u32>) { v[0] = bitcast<u32>(BITS[i]); }";
    let source = Source::new("c.wgsl", declaration).and("main.wgsl", main).constant("C", value);
    let mut v = vec![0];
    source.kernel::<Numbers>(&gpu(), "main")?.run(1, (&mut v,)).map(|()| v[0])
}

#[test]
fn a_constant_takes_the_place_of_an_override() -> Result<()> {
    assert_eq!(bits_of("override C: u32;", u32::MAX)?, u32::MAX);
    assert_eq!(bits_of("@id(3) override C = 1;", i32::MIN)?, 1 << 31);
    assert_eq!(bits_of("override B = 2u; override C = B * 2;", 7u32)?, 7);
    // The standard lets a browser drop the sign of a zero.
    let zero = if cfg!(target_arch = "wasm32") { 0.0 } else { -0.0 };
    for float in [0.1, zero, f32::MAX, f32::MIN, f32::MIN_POSITIVE] {
        assert_eq!(bits_of("alias F = f32; override C: F = 2;", float)?, float.to_bits());
    }
    assert_error(bits_of("override C: u32;", 1), &["c.wgsl:1:10", "`u32`", "`i32`"]);
    assert_error(bits_of("override C = 64;", 1u32), &["`i32`", "`u32`"]);
    assert_error(bits_of("override C = 1.0;", f32::NAN), &["NaN"]);
    assert_error(bits_of("const C = 1u; override CC = 1u;", 1u32), &["`override C`", "`CC`"]);
    Ok(())
}

#[test]
fn constants_size_arrays_and_workgroups_in_kernels_and_shaders() -> Result<()> {
    let text = "
        override TILE = 1u; override max: bool;
        var<workgroup> tile: array<u32, TILE * 2>;
        @compute @workgroup_size(TILE) fn main(@builtin(local_invocation_index) i: u32, v: Vec<u32>) {
            var own: array<u32, TILE>;
            own[i] = select(1u, TILE, max);
            tile[2 * i] = own[i];
            v[i] += tile[2 * i];
        }";
    let source = Source::new("tile.wgsl", text).constant("TILE", 9u32).constant("max", true);
    let source = source.constant("TILE", 3u32);
    let (gpu, v) = (gpu(), gpu().upload(&vec![0u32; 4])?);
    source.kernel::<Numbers>(&gpu, "main")?.dispatch([1, 1, 1], (&v,))?;
    let shader = source.shader::<Numbers>(&gpu, 0)?;
    shade(&gpu, &shader, &Default::default(), &shader.bind_group((&v,))?);
    assert_eq!(v.download()?, [6, 6, 6, 0]);
    Ok(())
}
