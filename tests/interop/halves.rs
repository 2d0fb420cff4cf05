//! `f16` and `bf16`, against the conversions of the half crate.

use usm_core::{DeviceDeep, at};

use crate::common::{assert_error, gpu, gpu_with, needs, open};
use crate::support::*;

macro_rules! tests {
    ($($half:ident),*) => {$(mod $half {
        use half::$half as Half;

        use super::*;

        fn source(text: &str) -> String {
            text.replace("HALF", stringify!($half))
        }

        #[test]
        fn every_value_is_read_and_copied_exactly() -> Outcome {
            let all: Vec<Half> = (0..=u16::MAX).map(Half::from_bits).collect();
            let text = "fn k(i: u32, all: Vec<HALF>, copies: Vec<HALF>, wide: Vec<u32>) {
                wide[i] = bitcast<u32>(all[i]);
                copies[i] = all[i];
            }";
            let (mut copies, mut wide) = (vec![Half::ONE; all.len()], vec![0; all.len()]);
            let kernel = gpu_with(Default::default()).kernel::<(Vec<Half>, Vec<Half>, Vec<u32>)>(&source(text), "k")?;
            kernel.run(all.len(), (&all, &mut copies, &mut wide))?;
            for ((value, copy), wide) in all.iter().zip(copies).zip(wide) {
                let is_read = wide == value.to_f32().to_bits() || value.is_nan() && f32::from_bits(wide).is_nan();
                assert!(is_read && copy.to_bits() == value.to_bits(), "{:#x}", value.to_bits());
            }
            Ok(())
        }

        #[test]
        fn a_store_rounds_to_nearest_even() -> Outcome {
            // Every tie between neighbours, the floats on either side of it, and random bits.
            let halves = (0..u16::MAX).map(|bits| [bits, bits + 1].map(|it| Half::from_bits(it).to_f64()));
            let ties = halves.map(|[a, b]| (a.midpoint(b) as f32).to_bits());
            let mut rng = fastrand::Rng::with_seed(1);
            let bits = ties.flat_map(|tie| [tie.wrapping_sub(1), tie, tie.wrapping_add(1), rng.u32(..)]);
            let wide: Vec<f32> = bits.chain([65520f32.to_bits(), 0x7f7f_8000, 0x7f80_0001]).map(f32::from_bits).collect();
            let text = "fn k(i: u32, wide: Vec<f32>, out: Vec<HALF>) { out[i] = wide[i]; }";
            let mut out = vec![Half::ONE; wide.len()];
            gpu().kernel::<(Vec<f32>, Vec<Half>)>(&source(text), "k")?.run(wide.len(), (&wide, &mut out))?;
            for (wide, out) in wide.into_iter().zip(out) {
                let is_right = out.to_bits() == Half::from_f32(wide).to_bits() || wide.is_nan() && out.is_nan();
                assert!(is_right, "{wide:e} became {out:e}");
            }
            Ok(())
        }

        #[test]
        fn a_value_rounds_as_the_box_does() -> Outcome {
            #[derive(DeviceDeep, Clone, Debug, Default, PartialEq)]
            struct Texel(u8, Half, [Half; 3], Option<Half>);

            let [a, b] = [1.001, 300.7].map(Half::from_f32);
            let body = "var t = copy(v[0]); t._1 *= t._2[2]; t._1 += 0.3; t._3 = Some(t._1 / 8.0); t._2[0] = 0.1;
                        v[1] = t; v[0]._1 *= v[0]._2[2];";
            let device = edited(&vec![Texel(1, a, [b; 3], None); 2], "Vec<Texel>", 1, body)?;
            let sum = Half::from_f32((a * b).to_f32() + 0.3);
            let changed = Texel(1, sum, [Half::from_f32(0.1), b, b], Some(sum / Half::from_f32(8.0)));
            assert_holds(&device, &vec![Texel(1, a * b, [b; 3], None), changed], Vec::new());
            Ok(())
        }

        #[test]
        fn views_fill_reduce_and_sort_them() -> Outcome {
            let mut numbers: Vec<Half> = (0..1001).map(|n| Half::from_f32((n * 37 % 200 - 90) as f32 / 4.0)).collect();
            let mut device = gpu().upload(&numbers)?;
            assert!(device.size_in_bytes() < 2100);
            device.view(at![[1..;7]]).fill(Half::ZERO)?;
            numbers.iter_mut().skip(1).step_by(7).for_each(|it| *it = Half::ZERO);
            assert_eq!(device.view(at![]).sum()?, numbers.iter().map(|it| it.to_f32()).sum::<f32>());
            device.replace(at![[4]], &Half::NAN)?;
            numbers[4] = Half::NAN;
            let extremes = [Half::min, Half::max].map(|pick| numbers.iter().copied().reduce(pick));
            assert_eq!([device.view(at![]).min()?, device.view(at![]).max()?], extremes);
            device.sort(at![], at![])?;
            numbers.sort_by(Half::total_cmp);
            assert!(device.download()?.iter().zip(numbers).all(|(a, b)| a.to_bits() == b.to_bits()));
            Ok(())
        }
    })*};
}

tests!(f16, bf16);

#[test]
fn wgsls_own_f16_keeps_its_meaning() -> Outcome {
    let value = vec![(half::f16::ONE, half::bf16::ONE)];
    assert_error(
        edited(&value, "Vec<Tuple<f16, bf16>>", 1, "var x: f16;"),
        &["reads a `f16` as a `f32`"],
    );
    let feature = usm_core::wgpu::Features::SHADER_F16;
    if needs(crate::common::adapter().features().contains(feature), "`f16`") {
        let gpu = open(&usm_core::wgpu::DeviceDescriptor {
            required_features: feature,
            ..Default::default()
        });
        let source = "enable f16;
            fn k(i: u32, v: Vec<f16>, by: f32) { var x: vec2<f16> = vec2(f16(v[0]), 2.0h); v[0] = f32(x.x + x.y) * by; }";
        let mut numbers = vec![half::f16::ONE];
        gpu.kernel::<(Vec<half::f16>, half::f16)>(source, "k")?
            .run(1, (&mut numbers, half::f16::NEG_ONE))?;
        assert_eq!(numbers[0].to_f32(), -3.0);
    }
    Ok(())
}
