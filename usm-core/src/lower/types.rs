//! The types that a kernel's arguments lead to, as the kernel sees them.

use rustc_hash::FxHashMap;

use crate::schema::{Form, Kind, Number, Record, Ty};
use crate::{Error, Result};

/// What a step of a path gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Part {
    Number(Number),
    Handle(usize),
}

#[derive(Clone, Copy)]
pub(super) enum Shape {
    List(Part),
    Option(Part),
    /// One of the Rust types that have this spelling. All have the same names of fields, and
    /// `solve` checks the type of each field that is used.
    Record(Ty, &'static Record),
}

#[derive(Default)]
pub(super) struct Types {
    /// The spelling and shape of each type of handle.
    pub handles: Vec<(String, Shape)>,
    numbers: FxHashMap<String, usize>,
    /// The Rust path of each name of a struct or an enum.
    pub records: FxHashMap<&'static str, &'static str>,
    /// The tag that each name such as `Shape_Disc` stands for, unless it stands for two.
    pub constants: FxHashMap<String, Option<u32>>,
}

impl Types {
    pub fn new(arguments: &[Ty]) -> Result<Self> {
        let mut types = Self::default();
        for argument in arguments {
            argument.plan()?;
            for ty in argument.reachable() {
                if let Kind::Record(record) = ty.kind() {
                    types.declare(ty, record)?;
                }
            }
        }
        Ok(types)
    }

    fn declare(&mut self, ty: Ty, record: &'static Record) -> Result<()> {
        let part = self.part(ty);
        if record.form == Form::Option {
            return Ok(());
        }
        // Types that are declared in different blocks of one function have the same path.
        if let Part::Handle(handle) = part
            && let Shape::Record(first, known) = self.shape(handle)
            && !has_same_fields(known, record)
        {
            return Err(name_clash(first.rust(), ty.rust(), record.name));
        }
        if record.form == Form::Variant {
            return Ok(());
        }
        let path = match ty.rust().split('<').next() {
            Some(path) if record.form != Form::Map && !path.starts_with('(') => path,
            _ => record.name,
        };
        let reserved = ["Vec", "Option", "String"].into_iter().find(|name| *name == record.name);
        let other = *self.records.entry(record.name).or_insert(reserved.unwrap_or(path));
        if other != path {
            return Err(name_clash(other, path, record.name));
        }
        for (variant, tag) in record.fields.iter().zip(0..).filter(|_| record.form == Form::Enum) {
            let known = self.constants.entry(format!("{}_{}", record.name, variant.name));
            known.or_insert(Some(tag)).take_if(|known| *known != tag);
        }
        Ok(())
    }

    pub fn part(&mut self, ty: Ty) -> Part {
        let ty = ty.pointee();
        if let Some(number) = ty.number() {
            return Part::Number(number);
        }
        let shape = match ty.kind() {
            Kind::Record(record) if record.form != Form::Option => Shape::Record(ty, record),
            Kind::Record(_) => Shape::Option(self.part(ty.parts()[0])),
            _ => Shape::List(self.part(ty.parts()[0])),
        };
        Part::Handle(self.handle(shape))
    }

    pub fn handle(&mut self, shape: Shape) -> usize {
        let spelling = match shape {
            Shape::List(element) => format!("Vec<{}>", self.spelling(element)),
            Shape::Option(value) => format!("Option<{}>", self.spelling(value)),
            Shape::Record(ty, _) => ty.spelling(),
        };
        *self.numbers.entry(spelling.clone()).or_insert_with(|| {
            self.handles.push((spelling, shape));
            self.handles.len() - 1
        })
    }

    pub fn named(&self, spelling: &str) -> Option<usize> {
        self.numbers.get(spelling).copied()
    }

    pub fn shape(&self, handle: usize) -> Shape {
        self.handles[handle].1
    }

    pub fn spelling(&self, part: Part) -> String {
        match part {
            Part::Number(number) => number.to_string(),
            Part::Handle(handle) => self.handles[handle].0.clone(),
        }
    }
}

fn has_same_fields(one: &Record, other: &Record) -> bool {
    one.form == other.form
        && one.fields.iter().map(|field| field.name).eq(other.fields.iter().map(|field| field.name))
}

fn name_clash(one: &str, other: &str, name: &str) -> Error {
    Error::usage(format!(
        "`{one}` and `{other}` are both called `{name}` in this kernel; give one of them another \
         name with `#[deep(rename = \"..\")]`"
    ))
}

impl Part {
    /// Its type in the lowered source.
    pub fn wgsl(self) -> String {
        match self {
            Self::Number(number) => number.widened().to_string(),
            Self::Handle(handle) => format!("usm_T{handle}"),
        }
    }
}
