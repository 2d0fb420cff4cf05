//! Scalars of up to one word, `usize`, vectors and matrices.

use glam::{IVec3, Mat2, Mat3, Mat3A, Mat4, Quat, UVec4, Vec2, Vec3, Vec3A, Vec4};
use usm_core::{DeviceDeep, at};

use crate::common::{assert_error, gpu};
use crate::support::*;

#[derive(DeviceDeep, Clone, Debug, Default, PartialEq)]
struct Scalars {
    byte: u8,
    word: u32,
    flag: bool,
    short: i16,
    tiny: i8,
    real: f32,
    half: u16,
    letter: char,
    signed: i32,
    size: usize,
    offset: isize,
}

fn extremes() -> Scalars {
    Scalars {
        byte: u8::MAX,
        word: u32::MAX,
        flag: true,
        short: i16::MIN,
        tiny: i8::MIN,
        real: f32::MAX,
        half: u16::MAX,
        letter: char::MAX,
        signed: i32::MIN,
        size: u32::MAX as usize,
        offset: i32::MIN as isize,
    }
}

#[test]
fn kernels_read_the_extremes() -> Outcome {
    let rows = vec![Scalars::default(), extremes(), Scalars::default()];
    let device = gpu().upload(&rows)?;
    let claims = [
        "v[1].byte == 255u",
        "v[1].word == 0xffffffffu",
        "v[1].flag && !v[0].flag && !v[2].flag",
        "v[1].short == -32768i",
        "v[1].tiny == -128i",
        "bitcast<u32>(v[1].real) == 0x7f7fffffu",
        "v[1].half == 65535u",
        "v[1].letter == 0x10ffffu",
        "v[1].signed == i32(-2147483648)",
        "v[1].size == 0xffffffffu",
        "v[1].offset == i32(-2147483648)",
        "v[0].byte + v[2].byte + v[0].half + v[2].half == 0u",
    ];
    assert_sees(&device, "Vec<Scalars>", &claims);
    assert_holds(&device, &rows, vec![extremes()]);
    Ok(())
}

#[test]
fn a_store_keeps_the_low_bits_and_spares_the_neighbours() -> Outcome {
    let body = "let s = v[1];
        s.byte = 0x1234u; s.tiny = 200; s.half = 0xabcdef01u; s.short = -65537;
        s.flag = false; s.letter = 0xe9u; s.size = 7u; s.offset = -7;
        v[2].byte++; v[2].tiny--; v[2].half += 2u; v[2].short -= 1;";
    let device = edited(&vec![extremes(); 4], "Vec<Scalars>", 1, body)?;
    let mut rows = vec![extremes(); 4];
    rows[1] = Scalars {
        byte: 0x34,
        tiny: -56,
        half: 0xef01,
        short: -1,
        flag: false,
        letter: 'é',
        size: 7,
        offset: -7,
        ..extremes()
    };
    rows[2] = Scalars { byte: 0, tiny: i8::MAX, half: 1, short: i16::MAX, ..extremes() };
    assert_holds(&device, &rows, vec![]);
    Ok(())
}

#[test]
fn views_select_each_scalar() -> Outcome {
    let mut rows = vec![extremes(); 7];
    let device = gpu().upload(&rows)?;
    macro_rules! check {
        ($($field:ident: $filled:expr, $written:expr;)*) => {$(
            device.view(at![[1..;2].$field]).fill($filled)?;
            device.view(at![[2].$field]).write(&$written)?;
            rows.iter_mut().skip(1).step_by(2).for_each(|row| row.$field = $filled);
            rows[2].$field = $written;
            let column: Vec<_> = rows.iter().rev().map(|row| row.$field).collect();
            assert_eq!(device.view(at![[..;-1].$field]).read()?, column);
            assert_eq!(device.view(at![[2].$field]).read()?, $written);
        )*};
    }
    check! {
        byte: 1u8, 2u8;
        short: -1i16, 2i16;
        tiny: -1i8, 2i8;
        letter: 'ß', '語';
        size: usize::MAX, 2usize;
        offset: -1isize, isize::MIN;
    }
    device.view(at![[5..].flag]).fill(false)?;
    rows[5..].iter_mut().for_each(|row| row.flag = false);
    assert_holds(&device, &rows, vec![]);
    Ok(())
}

#[test]
fn scalars_are_roots_and_arguments() -> Outcome {
    assert_holds(&gpu().upload(&-5i8)?, &-5, 0);
    assert_holds(&gpu().upload(&'語')?, &'語', 'a');
    let source = "fn k(i: u32, out: Vec<i32>, a: u32, b: i32, c: bool, d: u32, e: u32, f: vec2<i32>) {
        out[0] = i32(a); out[1] = b; out[2] = i32(c); out[3] = i32(d); out[4] = i32(e); out[5] = f.y;
    }";
    let kernel = gpu().kernel::<(Vec<i32>, u8, i16, bool, char, usize, [i32; 2])>(source, "k")?;
    let mut out = vec![0; 6];
    kernel.run(1, (&mut out, 200u8, -300i16, true, 'é', 9usize, [1, -2]))?;
    assert_eq!(out, [200, -300, 1, 0xe9, 9, -2]);
    let narrow = gpu().kernel::<(u8,)>("fn k(i: u32, a: u8) {}", "k");
    assert_error(narrow, &["column 17", "reads a `u8` as a `u32`"]);
    Ok(())
}

#[test]
fn floats_travel_bit_for_bit() -> Outcome {
    let bits = [0x8000_0000, 1, 0x007f_ffff, 0x7f80_0000, 0x7fa0_0001, 0xffc1_2345u32];
    let device = gpu().upload(&bits.map(f32::from_bits).to_vec())?;
    let copy = gpu().zeros::<f32>(6)?;
    copy.view(at![[..; -1]]).copy_from(&device.view(at![[..; -1]]))?;
    for values in [device.download()?, copy.download()?] {
        assert_eq!(values.into_iter().map(f32::to_bits).collect::<Vec<_>>(), bits);
    }
    Ok(())
}

#[cfg(target_pointer_width = "64")]
#[test]
fn a_size_that_does_not_fit_travels_and_faults_when_read() -> Outcome {
    let sizes = (vec![1usize, 1 << 32], vec![-1isize, 1 << 31, -(1 << 31) - 1]);
    let device = gpu().upload(&sizes)?;
    let ty = "Tuple<Vec<usize>, Vec<isize>>";
    assert_sees(&device, ty, &["v._0[0] == 1u", "v._1[0] == -1"]);
    for path in ["v._0[1]", "v._1[1]", "v._1[2]"] {
        edit(&device, ty, 1, &format!("v._0[0] = 1u + u32({path});"))?;
        let error = device.download().unwrap_err();
        assert!(
            matches!(error, usm_core::Error::Fault { .. }) && error.to_string().contains(path),
            "{error}"
        );
        assert_holds(&device, &sizes, Default::default());
    }
    edit(&device, ty, 1, "v._0[1] = 5u; v._1[1] = -5; v._1[2] = 5;")?;
    assert_eq!(device.download()?, (vec![1, 5], vec![-1, -5, 5]));
    Ok(())
}

#[test]
fn short_arrays_are_vectors_and_matrices() -> Outcome {
    #[derive(DeviceDeep, Clone, Debug, Default, PartialEq)]
    struct Linear {
        pair: [u32; 2],
        triple: [i32; 3],
        quad: [f32; 4],
        tall: [[f32; 3]; 2],
        long: [[f32; 2]; 4],
    }
    let start = Linear {
        pair: [1, 2],
        triple: [-3, 4, -5],
        quad: [6.0, 7.0, 8.0, 9.0],
        tall: [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]],
        long: [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0], [7.0, 8.0]],
    };
    let body = "let s = v[1];
        let tall: mat2x3<f32> = s.tall;
        let long: mat4x2<f32> = s.long;
        s.pair = s.pair.yx; s.triple.y = 40; s.triple[i + 2u] *= 2; s.quad += vec4f(tall * long[1], 0);
        s.tall[1] = tall[0]; s.long[3].x = 70.0; s.long[i][i + 1u] = 20.0;";
    let device = edited(&vec![start.clone(); 2], "Vec<Linear>", 1, body)?;
    let end = Linear {
        pair: [2, 1],
        triple: [-3, 40, -10],
        quad: [25.0, 33.0, 41.0, 9.0],
        tall: [[1.0, 2.0, 3.0]; 2],
        long: [[1.0, 20.0], [3.0, 4.0], [5.0, 6.0], [70.0, 8.0]],
    };
    assert_holds(&device, &vec![start, end], vec![]);

    assert_eq!(device.view(at![[..].triple]).read()?, [[-3, 4, -5], [-3, 40, -10]]);
    assert_eq!(device.view(at![[..].triple[1]]).read()?, [4, 40]);
    assert_eq!(device.view(at![[1].quad[..;-2]]).read()?, vec![9.0, 33.0]);
    assert_eq!(device.view(at![[1].long[..][0]]).read()?, [1.0, 3.0, 5.0, 70.0]);
    device.view(at![[..].tall]).fill(0.5)?;
    assert_sees(
        &device,
        "Vec<Linear>",
        &["all(v[1].tall[1] == vec3f(0.5))", "v[1].long[0].x == 1.0"],
    );
    Ok(())
}

#[test]
fn glam_types_are_vectors_and_matrices() -> Outcome {
    #[derive(DeviceDeep, Clone, Debug, Default, PartialEq)]
    struct Pose {
        uv: Vec2,
        place: Vec3,
        aligned: Vec3A,
        colour: Vec4,
        cell: IVec3,
        ids: UVec4,
        turn: Quat,
        flat: Mat2,
        basis: Mat3,
        padded: Mat3A,
        world: Mat4,
    }
    let counting = std::array::from_fn(|n| n as f32);
    let mut pose = Pose {
        uv: Vec2::new(1.0, 2.0),
        place: Vec3::new(3.0, 4.0, 5.0),
        aligned: Vec3A::new(6.0, 7.0, 8.0),
        colour: Vec4::new(9.0, 10.0, 11.0, 12.0),
        cell: IVec3::new(-1, 2, -3),
        ids: UVec4::new(4, 5, 6, 7),
        turn: Quat::from_xyzw(0.0, 1.0, 0.0, 0.0),
        flat: Mat2::from_cols_array(&[1.0, 2.0, 3.0, 4.0]),
        basis: Mat3::from_cols_array(&counting),
        padded: Mat3A::from_cols_array(&counting),
        world: Mat4::from_translation(Vec3::new(1.0, 2.0, 3.0)),
    };
    let body = "v.uv = v.flat * v.uv; v.place = v.basis * v.place; v.aligned = v.padded * v.aligned;
        v.colour = v.world * v.colour + v.turn; v.cell += vec3i(v.ids.wzy); v.padded = transpose(v.basis);";
    let device = edited(&pose, "Pose", 1, body)?;
    pose.uv = pose.flat * pose.uv;
    pose.place = pose.basis * pose.place;
    pose.aligned = pose.padded * pose.aligned;
    pose.colour = pose.world * pose.colour + Vec4::Y;
    pose.cell += IVec3::new(7, 6, 5);
    pose.padded = pose.padded.transpose();
    assert_holds(&device, &pose, Pose::default());
    device.view(at![aligned]).write(&Vec3A::NEG_ONE)?;
    assert_eq!(device.view(at![aligned]).read()?, Vec3A::NEG_ONE);
    assert_eq!(device.view(at![colour]).read()?, pose.colour);
    Ok(())
}
