//! The types of the arguments and of their parts, as a kernel sees them.
//!
//! A kernel sees less than Rust does. Pointers are followed for it, and all lists look alike, so
//! `Vec<Box<Node>>` and `[Node; 5]` are both `Vec<Node>`. A type of handle is therefore identified by
//! its *spelling* in kernel source, and several Rust types may share one.

use rustc_hash::FxHashMap;

use super::plain::{MaybePlain, PlainTypes};
use crate::schema::{NumberType, RecordKind, RecordType, Ty, TypeFlags, TypeKind};
use crate::{Error, Result};

/// The type of a path, or of one step of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum PathType {
    /// A scalar, a vector or a matrix, which a kernel can load and store.
    Number(NumberType),
    /// Anything else, by its index in [`HandleTypes::handles`].
    Handle(usize),
}

impl PathType {
    /// Its name in the lowered source.
    pub fn wgsl(self) -> String {
        match self {
            Self::Number(number) => number.widened().to_string(),
            Self::Handle(handle) => format!("usm_T{handle}"),
        }
    }
}

/// What a handle refers to, which decides the steps that can be taken from it.
#[derive(Clone, Copy)]
pub(super) enum HandleShape {
    List(PathType),
    Option(PathType),
    /// A struct, tuple, enum, variant or map, given by one of the Rust types that have this spelling.
    /// All of them have the same field names, and `solve` checks the type of each field that is used.
    Record(Ty, &'static RecordType),
}

pub(super) struct HandleType {
    pub spelling: String,
    pub shape: HandleShape,
}

/// What a name such as `Shape_Disc` stands for.
#[derive(Clone, Copy)]
pub(super) struct VariantConstant {
    /// The enum's name.
    pub owner: &'static str,
    pub tag: u32,
}

/// The types of handle that one source can name.
#[derive(Default)]
pub(super) struct HandleTypes {
    pub handles: Vec<HandleType>,
    /// Indices into `handles`.
    by_spelling: FxHashMap<String, usize>,
    /// For the name of each struct and enum, its path in Rust. Two types must not share a name.
    pub records: FxHashMap<&'static str, &'static str>,
    /// `None` for a name that could mean two tags.
    pub constants: FxHashMap<String, Option<VariantConstant>>,
    /// For the spelling of each transparent struct, the type of its field.
    transparent: FxHashMap<String, PathType>,
    /// A plain Rust type for each `Option` that has one. The spelling does not give the length of an array.
    plain_options: FxHashMap<PathType, Ty>,
    pub plain: PlainTypes,
}

impl HandleTypes {
    /// Declares every record that the arguments can reach. Fails if two have the same name.
    pub fn new(arguments: &[Ty], features: wgpu::Features) -> Result<Self> {
        let mut types = Self::default();
        types.plain.features = features;
        for argument in arguments {
            argument.plan()?;
            let reachable = argument.reachable();
            let is_endless = |ty: &&Ty| ty.is(TypeFlags::TRANSPARENT) && !ty.has_spelling();
            if let Some(ty) = reachable.iter().find(is_endless) {
                return Err(Error::usage(format!(
                    "`{}` holds itself with no other struct or enum between, so it cannot be \
                     `transparent`",
                    ty.rust()
                )));
            }
            for ty in reachable {
                if let TypeKind::Record(record) = ty.kind() {
                    types.declare(ty, record)?;
                }
            }
        }
        Ok(types)
    }

    fn declare(&mut self, ty: Ty, record: &'static RecordType) -> Result<()> {
        let path_type = self.path_type(ty);
        if record.kind == RecordKind::Option {
            if ty.is_plain() {
                self.plain_options.entry(path_type).or_insert(ty);
            }
            return Ok(());
        }
        // Rust types that are declared in different blocks of one function have the same path.
        if ty.is(TypeFlags::TRANSPARENT) {
            self.transparent.insert(ty.declared_spelling(), path_type);
        } else if let PathType::Handle(handle) = path_type
            && let HandleShape::Record(first, known) = self.shape(handle)
            && !has_same_fields(known, record)
        {
            return Err(name_clash(first.rust(), ty.rust(), record.name));
        }
        if record.kind == RecordKind::Variant {
            return Ok(());
        }
        let path = match ty.rust().split('<').next() {
            Some(path) if record.kind != RecordKind::Map && !path.starts_with('(') => path,
            _ => record.name,
        };
        let reserved = ["Vec", "Option", "String"].into_iter().find(|name| *name == record.name);
        let other = *self.records.entry(record.name).or_insert(reserved.unwrap_or(path));
        if other != path {
            return Err(name_clash(other, path, record.name));
        }
        if record.kind == RecordKind::Enum {
            for (variant, tag) in record.fields.iter().zip(0..) {
                let name = format!("{}_{}", record.name, variant.name);
                let own = VariantConstant { owner: record.name, tag };
                let constant = self.constants.entry(name).or_insert(Some(own));
                if constant.is_some_and(|first| first.tag != tag) {
                    *constant = None;
                }
            }
        }
        Ok(())
    }

    /// How a kernel sees a Rust type.
    pub fn path_type(&mut self, ty: Ty) -> PathType {
        let ty = ty.in_kernels();
        if let Some(number) = ty.number() {
            return PathType::Number(number);
        }
        let shape = match ty.kind() {
            TypeKind::Record(record) if record.kind != RecordKind::Option => {
                HandleShape::Record(ty, record)
            }
            TypeKind::Record(_) => HandleShape::Option(self.path_type(ty.parts()[0])),
            _ => HandleShape::List(self.path_type(ty.parts()[0])),
        };
        PathType::Handle(self.handle(shape))
    }

    /// The index of the type of handle that has this shape, which is added if it is new.
    pub fn handle(&mut self, shape: HandleShape) -> usize {
        let spelling = match shape {
            HandleShape::List(element) => format!("Vec<{}>", self.spelling(element)),
            HandleShape::Option(value) => format!("Option<{}>", self.spelling(value)),
            HandleShape::Record(ty, _) => ty.spelling(),
        };
        *self.by_spelling.entry(spelling.clone()).or_insert_with(|| {
            self.handles.push(HandleType { spelling, shape });
            self.handles.len() - 1
        })
    }

    pub fn named(&self, spelling: &str) -> Option<PathType> {
        let handle = self.by_spelling.get(spelling).copied().map(PathType::Handle);
        handle.or_else(|| self.transparent.get(spelling).copied())
    }

    pub fn is_transparent(&self, name: &str) -> bool {
        self.transparent.keys().any(|spelling| spelling.split('<').next() == Some(name))
    }

    /// The one instance of the generic struct or enum of this name, if there is just one.
    pub fn only_instance(&self, name: &str) -> Option<PathType> {
        let is_instance = |&handle: &usize| match self.shape(handle) {
            HandleShape::Record(_, record) => {
                record.name == name
                    && record.kind != RecordKind::Variant
                    && !record.fields.is_empty()
            }
            _ => false,
        };
        let mut instances = (0..self.handles.len()).filter(is_instance);
        instances.next().filter(|_| instances.next().is_none()).map(PathType::Handle)
    }

    /// What an index gives, if the type is a list; otherwise the type itself.
    pub fn element_of(&self, ty: PathType) -> PathType {
        match ty {
            PathType::Handle(handle) if let HandleShape::List(element) = self.shape(handle) => {
                element
            }
            other => other,
        }
    }

    /// The `Value` of a type, as far as its spelling shows.
    pub fn plain_type(&mut self, ty: PathType) -> MaybePlain {
        let handle = match ty {
            PathType::Number(number) => return Ok(self.plain.number(number)),
            PathType::Handle(handle) => handle,
        };
        match self.shape(handle) {
            HandleShape::Record(rust, _) => self.plain.of(rust),
            HandleShape::Option(_) if let Some(&rust) = self.plain_options.get(&ty) => {
                self.plain.of(rust)
            }
            HandleShape::Option(value) => {
                let value = self.plain_type(value).map_err(|_| "holds what is not")?;
                self.plain.option(value)
            }
            HandleShape::List(_) => {
                Err("is a list, or an array whose length is not known here".into())
            }
        }
    }

    pub fn shape(&self, handle: usize) -> HandleShape {
        self.handles[handle].shape
    }

    pub fn spelling(&self, ty: PathType) -> String {
        match ty {
            PathType::Number(number) => number.to_string(),
            PathType::Handle(handle) => self.handles[handle].spelling.clone(),
        }
    }
}

fn has_same_fields(one: &RecordType, other: &RecordType) -> bool {
    one.kind == other.kind
        && one.fields.iter().map(|field| field.name).eq(other.fields.iter().map(|field| field.name))
}

fn name_clash(one: &str, other: &str, name: &str) -> Error {
    Error::usage(format!(
        "`{one}` and `{other}` are both called `{name}` in this kernel; give one of them another \
         name with `#[deep(rename = \"..\")]`"
    ))
}
