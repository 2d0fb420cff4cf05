//! One description for each Rust type, made once and kept for the life of the process.

use std::any::TypeId;
use std::sync::{LazyLock, OnceLock};

use parking_lot::{Mutex, RwLock};
use rustc_hash::{FxHashMap, FxHashSet};

use super::row::Row;
use super::{Plan, Scalar};
use crate::Result;

bitflags::bitflags! {
    /// What a type asks of the code that moves it.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Traits: u16 {
        /// It may be touched on the calling thread alone.
        const LOCAL = 1;
        /// It may be read anywhere, but is made and dropped on the calling thread.
        const MADE_LOCALLY = 1 << 1;
        /// Several holders may point at its rows.
        const SHARED = 1 << 2;
        /// A download cannot build it.
        const BORROWED = 1 << 3;
        /// A raw pointer.
        const RAW = 1 << 4;
        /// Not every bit pattern is a value of it.
        const CHECKED = 1 << 5;
        /// It can change behind a shared reference.
        const MUTABLE = 1 << 6;
        /// Kernels may use atomics on it.
        const ATOMIC = 1 << 7;
        /// It refers to rows of a table.
        const LINKED = 1 << 8;
        /// Its size or variant can differ between two values.
        const RESHAPED = 1 << 9;
        /// It has a `skip` field that takes memory, which a download cannot rebuild.
        const SKIPS = 1 << 10;
        /// A `via` field, whose conversion may lose information.
        const CONVERTED = 1 << 11;
        /// It holds data that does not travel and whose type may have a lifetime.
        const MAY_BORROW = 1 << 12;
    }
}

#[derive(Debug)]
pub(crate) enum Kind {
    Scalar(Scalar),
    /// Elements that lie in the row itself.
    Array(Ty, usize),
    /// A first row and a length in the table of the element.
    List(Ty),
    /// A row in the table of the pointee.
    Link(Ty),
    /// Laid out as `inner`.
    Wrap {
        inner: Ty,
    },
    Record(Record),
}

/// A type made of named parts. Those of an enum are its variants, which share their words.
#[derive(Debug)]
pub(crate) struct Record {
    pub form: Form,
    pub name: &'static str,
    /// Its generic arguments: types, and constants as text.
    pub arguments: Vec<Result<Ty, String>>,
    pub fields: Vec<Field>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Struct,
    Map,
    Enum,
    Option,
    Variant,
}

impl Record {
    /// Whether a word of the row says which one field is there.
    pub fn is_tagged(&self) -> bool {
        matches!(self.form, Form::Enum | Form::Option)
    }

    /// Whether it is an enum with no payloads, whose tag is a value like any other.
    pub fn is_plain_enum(&self) -> bool {
        self.form == Form::Enum && self.fields.iter().all(|v| v.ty.parts().is_empty())
    }
}

/// A field, or a variant of an enum.
#[derive(Clone, Debug)]
pub struct Field {
    /// The name in Rust, and so in `at![]`.
    pub rust: &'static str,
    /// The name in kernels.
    pub name: &'static str,
    /// Its type.
    pub ty: Ty,
    /// Whether it is marked `atomic`.
    pub atomic: bool,
    /// Whether it belongs to the shape, as a map's keys and a C array's count do.
    pub fixed: bool,
}

impl Field {
    pub(crate) fn new(name: &'static str, ty: Ty) -> Self {
        Self { rust: name, name, ty, atomic: false, fixed: false }
    }

    pub(crate) fn is_atomic(&self) -> bool {
        self.atomic || self.ty.holds_atomics()
    }
}

/// What a type says of itself.
#[derive(Debug)]
pub struct About {
    pub(crate) kind: Kind,
    pub(crate) traits: Traits,
}

impl About {
    pub(crate) fn new(kind: Kind) -> Self {
        let traits = match &kind {
            Kind::Scalar(Scalar::Char) => Traits::CHECKED,
            Kind::List(_) => Traits::LINKED | Traits::RESHAPED,
            Kind::Link(_) => Traits::LINKED,
            Kind::Record(record) if record.is_plain_enum() => Traits::CHECKED,
            Kind::Record(record) if record.is_tagged() => Traits::RESHAPED,
            _ => Traits::empty(),
        };
        Self { kind, traits }
    }

    pub(crate) fn with(mut self, traits: Traits) -> Self {
        self.traits |= traits;
        self
    }

    /// Notes a `skip` field of type `F`, which `is_generic` if it names a parameter of its holder.
    pub fn with_skipped<F>(self, is_generic: bool) -> Self {
        let mut traits = Traits::MADE_LOCALLY;
        traits.set(Traits::SKIPS, size_of::<F>() > 0);
        // Even an enum that looks plain to kernels then makes and drops fields as its variant changes.
        traits.set(Traits::RESHAPED, matches!(&self.kind, Kind::Record(r) if r.is_tagged()));
        self.with(traits).with_hidden::<F>(is_generic)
    }

    /// Notes a part of type `F` that the schema cannot look into. One of no size holds no reference.
    pub fn with_hidden<F>(mut self, may_have_lifetime: bool) -> Self {
        if may_have_lifetime && size_of::<F>() > 0 {
            self.traits |= Traits::MAY_BORROW;
        }
        self
    }
}

#[derive(Default)]
struct Definition {
    rust: &'static str,
    about: OnceLock<About>,
    reach: OnceLock<(Traits, bool)>,
    owned: OnceLock<Traits>,
    row: OnceLock<Row>,
    plan: OnceLock<Result<Plan>>,
}

/// A described type. Two are equal when they describe one Rust type, lifetimes aside.
#[derive(Clone, Copy)]
pub struct Ty(&'static Definition);

/// The descriptions that are being made, which only their own thread sees.
#[derive(Default)]
pub struct Registry {
    made: FxHashMap<TypeId, Ty>,
}

static DESCRIBED: LazyLock<RwLock<FxHashMap<TypeId, Ty>>> = LazyLock::new(RwLock::default);

impl Registry {
    /// The description of `T`, which may still be empty if `T` contains itself.
    pub(crate) fn intern<T>(&mut self, describe: fn(&mut Self) -> About) -> Ty {
        let id = typeid::of::<T>();
        let known = DESCRIBED.read().get(&id).or(self.made.get(&id)).copied();
        known.unwrap_or_else(|| {
            let ty = Ty::empty(std::any::type_name::<T>());
            self.made.insert(id, ty);
            ty.0.about.get_or_init(|| describe(self));
            ty
        })
    }
}

impl Ty {
    /// The finished description of `T`.
    pub(crate) fn intern<T>(describe: fn(&mut Registry) -> About) -> Self {
        static DESCRIBING: Mutex<()> = Mutex::new(());
        if let Some(&ty) = DESCRIBED.read().get(&typeid::of::<T>()) {
            return ty;
        }
        let _alone = DESCRIBING.lock();
        let mut registry = Registry::default();
        let ty = registry.intern::<T>(describe);
        DESCRIBED.write().extend(registry.made);
        ty
    }

    /// A type that Rust has no name for, such as the payload of a variant.
    pub(crate) fn unnamed(rust: &'static str, about: About) -> Self {
        let ty = Self::empty(rust);
        ty.0.about.get_or_init(|| about);
        ty
    }

    fn empty(rust: &'static str) -> Self {
        Self(Box::leak(Box::new(Definition { rust, ..Definition::default() })))
    }

    fn about(self) -> &'static About {
        let about = self.0.about.get();
        about.expect("descriptions are published only when complete")
    }

    pub(crate) fn rust(self) -> &'static str {
        self.0.rust
    }

    pub(crate) fn kind(self) -> &'static Kind {
        &self.about().kind
    }

    /// Whether the type itself, leaving its parts aside, has one of these traits.
    pub(crate) fn is(self, traits: Traits) -> bool {
        self.about().traits.intersects(traits)
    }

    /// Whether the type, or any type that it leads to, has one of these traits.
    pub(crate) fn reaches(self, traits: Traits) -> bool {
        self.reach().0.intersects(traits)
    }

    /// The same, leaving out what lies behind shared pointers.
    pub(crate) fn owns(self, traits: Traits) -> bool {
        let owned = self.0.owned.get_or_init(|| {
            let parts = self.reachable_through(|ty| !ty.is(Traits::SHARED));
            parts.iter().map(|ty| ty.about().traits).collect()
        });
        owned.intersects(traits)
    }

    pub(crate) fn is_recursive(self) -> bool {
        self.reach().1
    }

    fn reach(self) -> &'static (Traits, bool) {
        self.0.reach.get_or_init(|| {
            let all = self.reachable();
            let traits = all.iter().map(|ty| ty.about().traits).collect();
            (traits, all.iter().any(|ty| ty.parts().contains(&self)))
        })
    }

    /// The type and all that it leads to, each once.
    pub(crate) fn reachable(self) -> Vec<Self> {
        self.reachable_through(|_| true)
    }

    fn reachable_through(self, enters: fn(Self) -> bool) -> Vec<Self> {
        let mut seen = FxHashSet::from_iter([self]);
        let mut all = vec![self];
        let mut next = 0;
        while let Some(&ty) = all.get(next) {
            if enters(ty) {
                all.extend(ty.parts().into_iter().filter(|&part| seen.insert(part)));
            }
            next += 1;
        }
        all
    }

    pub(crate) fn parts(self) -> Vec<Self> {
        match self.kind() {
            Kind::Scalar(_) => Vec::new(),
            Kind::Array(part, _) | Kind::List(part) | Kind::Link(part) => vec![*part],
            Kind::Wrap { inner } => vec![*inner],
            Kind::Record(record) => record.fields.iter().map(|field| field.ty).collect(),
        }
    }

    /// The type without the wrappers that leave no trace on the device.
    pub(crate) fn bare(self) -> Self {
        match self.kind() {
            Kind::Wrap { inner } => inner.bare(),
            _ => self,
        }
    }

    /// The type as a kernel sees it: bare, and behind every pointer.
    pub(crate) fn pointee(self) -> Self {
        match self.bare().kind() {
            Kind::Link(to) => to.pointee(),
            _ => self.bare(),
        }
    }

    /// Whether it is a std atomic, or lists of them.
    pub(crate) fn holds_atomics(self) -> bool {
        let is_record = matches!(self.kind(), Kind::Record(_));
        self.is(Traits::ATOMIC) || !is_record && self.parts().iter().any(|ty| ty.holds_atomics())
    }

    pub(crate) fn row(self) -> &'static Row {
        self.0.row.get_or_init(|| Row::of(self))
    }

    /// The tables of a value of this type.
    pub(crate) fn plan(self) -> Result<&'static Plan> {
        let plan = self.0.plan.get_or_init(|| Plan::of(self));
        plan.as_ref().map_err(Clone::clone)
    }
}

impl PartialEq for Ty {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Ty {}

impl std::hash::Hash for Ty {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

impl std::fmt::Debug for Ty {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.0.rust)
    }
}
