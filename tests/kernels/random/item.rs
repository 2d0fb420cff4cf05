//! The plain struct that random programs copy, and the host's model of its numbers.

use fastrand::Rng;
use usm_core::DeviceDeep;

#[derive(DeviceDeep, Clone, Default, PartialEq)]
pub struct Item {
    pub tiny: i8,
    pub short: i16,
    pub bytes: [i8; 5],
    pub at: [i32; 2],
    pub limit: Option<i32>,
    pub mode: Mode,
}

#[derive(DeviceDeep, Clone, Default, PartialEq)]
pub enum Mode {
    #[default]
    Off,
    One(i32),
    Two {
        low: i8,
        high: Option<i32>,
    },
}

#[derive(Clone, Copy)]
pub enum Part {
    Tiny,
    Short,
    Byte(usize),
    At(usize),
    Limit,
    One,
    Low,
    High,
}

impl Item {
    pub fn random(rng: &mut Rng) -> Self {
        let option = |rng: &mut Rng| (rng.u8(..4) > 0).then(|| rng.i32(..));
        Item {
            tiny: rng.i8(..),
            short: rng.i16(..),
            bytes: std::array::from_fn(|_| rng.i8(..)),
            at: [rng.i32(..), rng.i32(..)],
            limit: option(rng),
            mode: match rng.u8(..4) {
                0 => Mode::Off,
                1 => Mode::One(rng.i32(..)),
                _ => Mode::Two { low: rng.i8(..), high: option(rng) },
            },
        }
    }

    /// `None` if the part belongs to another variant.
    pub fn get(&self, part: Part) -> Option<i32> {
        match (part, &self.mode) {
            (Part::Tiny, _) => Some(self.tiny.into()),
            (Part::Short, _) => Some(self.short.into()),
            (Part::Byte(k), _) => Some(self.bytes[k].into()),
            (Part::At(k), _) => Some(self.at[k]),
            (Part::Limit, _) => self.limit,
            (Part::One, &Mode::One(one)) => Some(one),
            (Part::Low, &Mode::Two { low, .. }) => Some(low.into()),
            (Part::High, &Mode::Two { high, .. }) => high,
            (Part::One | Part::Low | Part::High, _) => None,
        }
    }

    /// The part must be there.
    pub fn set(&mut self, part: Part, value: i32) {
        match (part, &mut self.mode) {
            (Part::Tiny, _) => self.tiny = value as i8,
            (Part::Short, _) => self.short = value as i16,
            (Part::Byte(k), _) => self.bytes[k] = value as i8,
            (Part::At(k), _) => self.at[k] = value,
            (Part::Limit, _) => self.limit = Some(value),
            (Part::One, Mode::One(one)) => *one = value,
            (Part::Low, Mode::Two { low, .. }) => *low = value as i8,
            (Part::High, Mode::Two { high, .. }) => *high = Some(value),
            (Part::One | Part::Low | Part::High, _) => panic!("the variant has gone"),
        }
    }
}
