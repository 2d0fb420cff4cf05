//! [`Ty`], the description of a Rust type: what it is made of, and what moving it requires.
//!
//! Each type is described once, and the description is leaked, so a `Ty` is a `Copy` pointer that
//! is compared by address. A type may contain itself, so its `Ty` is registered empty before its
//! fields are described, and other threads see it only when the whole group of types is complete.

use std::any::TypeId;
use std::sync::{LazyLock, OnceLock};

use parking_lot::{Mutex, RwLock};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{RowLayout, Scalar};

bitflags::bitflags! {
    /// Facts about a type that the code which uploads, downloads or writes it must respect.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct TypeFlags: u32 {
        /// Only the calling thread may touch it, as with `Rc` and `Cell`.
        const LOCAL = 1;
        /// Any thread may read it, but only the calling thread may create or drop it.
        const MADE_LOCALLY = 1 << 1;
        /// Several pointers may lead to the same rows, as with `Arc`.
        const SHARED = 1 << 2;
        /// It borrows its contents, so a download cannot build it.
        const BORROWED = 1 << 3;
        /// A raw pointer.
        const RAW = 1 << 4;
        /// Not every bit pattern is valid, so a download must check it: `char`, `String`, an enum
        /// with no payloads, a number with a [rule](TypeInfo::with_rule).
        const CHECKED = 1 << 5;
        /// It can change behind a shared reference.
        const MUTABLE = 1 << 6;
        /// Kernels may use atomics on it.
        const ATOMIC = 1 << 7;
        /// It is a list or a link, and so refers to rows of a table.
        const LINKED = 1 << 8;
        /// Its length or variant can differ between two values.
        const RESHAPED = 1 << 9;
        /// It has a `skip` field that takes memory, which a download cannot rebuild.
        const SKIPS = 1 << 10;
        /// A `via` or `with` field, whose conversion may lose information.
        const CONVERTED = 1 << 11;
        /// It holds data that stays on the host and whose type may have a lifetime.
        const MAY_BORROW = 1 << 12;
        /// A struct that kernels see as its first field.
        const TRANSPARENT = 1 << 13;
        /// A `Weak`, which may close a cycle.
        const WEAK = 1 << 14;
        /// A write-back compares or rebuilds all of it, as with a map, and so can skip none of its fields.
        const REBUILT = 1 << 15;
        /// A `with` field. It cannot be cloned, so a copy of its holder must convert it back.
        const UNCLONED = 1 << 16;
        /// An array whose lengths are known at run time. A path's bracket goes into its first field.
        const GRID = 1 << 17;
        /// A struct that may not be stored whole, since some of its values are [fixed](Field::fixed).
        const PARTLY_FIXED = 1 << 18;
        /// A struct of `nodes` and `edges`, in which each node lists the edges that leave it.
        const GRAPH = 1 << 19;
        /// A graph whose nodes also list the edges that reach them.
        const UNDIRECTED = 1 << 20;
    }
}

/// The few forms to which every supported type is reduced.
#[derive(Debug)]
pub(crate) enum TypeKind {
    Scalar(Scalar),
    /// Elements that lie in the row itself.
    Array(Ty, usize),
    /// A first row and a length in the table of the element.
    List(Ty),
    /// A row in the table of the pointee.
    Link(Ty),
    /// A wrapper such as `Cell`, which is laid out exactly as `inner`.
    Wrap {
        inner: Ty,
    },
    Record(RecordType),
}

/// A type made of named parts. Those of an enum are its variants, which share their words.
#[derive(Debug)]
pub(crate) struct RecordType {
    pub kind: RecordKind,
    pub name: &'static str,
    /// Its generic arguments: types, and constants as text.
    pub arguments: Vec<Result<Ty, String>>,
    pub fields: Vec<Field>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum RecordKind {
    Struct,
    /// A list of keys and a list of values. A set has only the keys.
    Map,
    Enum,
    Option,
    /// The payload of one variant of an enum.
    Variant,
}

impl RecordType {
    /// Whether its fields are alternatives, of which a tag in the row selects one.
    pub fn is_tagged(&self) -> bool {
        matches!(self.kind, RecordKind::Enum | RecordKind::Option)
    }

    /// Whether it is an enum with no payloads, whose tag is a value like any other.
    pub fn has_no_payloads(&self) -> bool {
        self.kind == RecordKind::Enum && self.fields.iter().all(|v| v.ty.parts().is_empty())
    }
}

/// A field, or a variant of an enum.
#[derive(Clone, Debug)]
pub struct Field {
    /// The name in Rust, and so in `at![]`. It is empty for a part that users do not see as a field.
    pub rust: &'static str,
    /// The name in kernels.
    pub name: &'static str,
    /// Its type.
    pub ty: Ty,
    /// Whether it is marked `atomic`.
    pub atomic: bool,
    /// Whether it is part of the value's shape, which kernels cannot change, as a map's keys and a
    /// C array's count are.
    pub fixed: bool,
    /// How many levels of lists, from this field down, must keep their lengths, as a matrix's rows must.
    pub fixed_lengths: u8,
}

impl Field {
    pub(crate) fn new(name: &'static str, ty: Ty) -> Self {
        Self { rust: name, name, ty, atomic: false, fixed: false, fixed_lengths: 0 }
    }

    /// The step to it in a message's path.
    pub(crate) fn label(&self) -> String {
        if self.rust.is_empty() { String::new() } else { format!(".{}", self.rust) }
    }

    pub(crate) fn is_atomic(&self) -> bool {
        self.atomic || self.ty.holds_atomics()
    }
}

/// The contents of a description, as a type's `DeviceDeep` impl returns them.
#[derive(Debug)]
pub struct TypeInfo {
    pub(crate) kind: TypeKind,
    pub(crate) flags: TypeFlags,
    rule: Option<Rule>,
}

/// Says what is wrong with a number, given its bits, if it is not a valid value of its type.
pub(crate) type Rule = fn(u64) -> Result<(), String>;

impl TypeInfo {
    pub(crate) fn new(kind: TypeKind) -> Self {
        let flags = match &kind {
            TypeKind::Scalar(Scalar::Char) => TypeFlags::CHECKED,
            TypeKind::List(_) => TypeFlags::LINKED | TypeFlags::RESHAPED,
            TypeKind::Link(_) => TypeFlags::LINKED,
            TypeKind::Record(record) if record.has_no_payloads() => TypeFlags::CHECKED,
            TypeKind::Record(record) if record.is_tagged() => TypeFlags::RESHAPED,
            _ => TypeFlags::empty(),
        };
        Self { kind, flags, rule: None }
    }

    pub(crate) fn with(mut self, flags: TypeFlags) -> Self {
        self.flags |= flags;
        self
    }

    /// For a scalar of which only some values are valid.
    pub(crate) fn with_rule(self, rule: Rule) -> Self {
        Self { rule: Some(rule), ..self }.with(TypeFlags::CHECKED)
    }

    /// Makes these fields of a struct read-only.
    #[cfg(feature = "petgraph")]
    pub(crate) fn with_fixed(mut self, names: &[&str]) -> Self {
        if let TypeKind::Record(record) = &mut self.kind {
            record.fields.iter_mut().for_each(|field| field.fixed = names.contains(&field.name));
        }
        self.with(TypeFlags::PARTLY_FIXED)
    }

    /// Makes kernels see the struct as its one field.
    pub fn transparent(self) -> Self {
        self.with(TypeFlags::TRANSPARENT)
    }

    /// Notes a `skip` field of type `F`, which `is_generic` if it names a parameter of its holder.
    pub fn with_skipped<F>(self, is_generic: bool) -> Self {
        let mut flags = TypeFlags::MADE_LOCALLY;
        flags.set(TypeFlags::SKIPS, size_of::<F>() > 0);
        // Even an enum in which kernels see no payloads then makes and drops fields as its
        // variant changes.
        flags.set(TypeFlags::RESHAPED, matches!(&self.kind, TypeKind::Record(r) if r.is_tagged()));
        self.with(flags).with_hidden::<F>(is_generic)
    }

    /// Notes a part of type `F` that the schema cannot look into. One of no size holds no
    /// reference.
    pub fn with_hidden<F>(mut self, may_have_lifetime: bool) -> Self {
        if may_have_lifetime && size_of::<F>() > 0 {
            self.flags |= TypeFlags::MAY_BORROW;
        }
        self
    }
}

/// What is known of a type from all the types that it leads to.
struct Reach {
    flags: TypeFlags,
    /// Whether one of those types contains this one.
    is_recursive: bool,
}

/// What a [`Ty`] points at: the description, and the results that are cached from it.
#[derive(Default)]
struct TypeEntry {
    rust: &'static str,
    info: OnceLock<TypeInfo>,
    reach: OnceLock<Reach>,
    owned_flags: OnceLock<TypeFlags>,
    row: OnceLock<RowLayout>,
}

/// A described type. Two are equal when they describe one Rust type, lifetimes aside.
#[derive(Clone, Copy)]
pub struct Ty(&'static TypeEntry);

/// The descriptions that one thread is building. They are published together when all are complete.
#[derive(Default)]
pub struct Registry {
    pending: FxHashMap<TypeId, Ty>,
}

static DESCRIBED: LazyLock<RwLock<FxHashMap<TypeId, Ty>>> = LazyLock::new(RwLock::default);

impl Registry {
    /// The description of `T`, which may still be empty if `T` contains itself.
    pub(crate) fn intern<T>(&mut self, describe: fn(&mut Self) -> TypeInfo) -> Ty {
        let id = typeid::of::<T>();
        let known = DESCRIBED.read().get(&id).or(self.pending.get(&id)).copied();
        known.unwrap_or_else(|| {
            let ty = Ty::empty(std::any::type_name::<T>());
            self.pending.insert(id, ty);
            ty.0.info.get_or_init(|| describe(self));
            ty
        })
    }
}

impl Ty {
    /// The finished description of `T`.
    pub(crate) fn intern<T>(describe: fn(&mut Registry) -> TypeInfo) -> Self {
        static DESCRIBING: Mutex<()> = Mutex::new(());
        if let Some(&ty) = DESCRIBED.read().get(&typeid::of::<T>()) {
            return ty;
        }
        let _one_at_a_time = DESCRIBING.lock();
        let mut registry = Registry::default();
        let ty = registry.intern::<T>(describe);
        DESCRIBED.write().extend(registry.pending);
        ty
    }

    /// A type that Rust has no name for, such as the payload of a variant.
    pub(crate) fn unnamed(rust: &'static str, info: TypeInfo) -> Self {
        let ty = Self::empty(rust);
        ty.0.info.get_or_init(|| info);
        ty
    }

    fn empty(rust: &'static str) -> Self {
        Self(Box::leak(Box::new(TypeEntry { rust, ..TypeEntry::default() })))
    }

    fn info(self) -> &'static TypeInfo {
        let info = self.0.info.get();
        info.expect("descriptions are published only when complete")
    }

    /// Its full name in Rust.
    pub(crate) fn rust(self) -> &'static str {
        self.0.rust
    }

    pub(crate) fn kind(self) -> &'static TypeKind {
        &self.info().kind
    }

    pub(crate) fn rule(self) -> Option<Rule> {
        self.info().rule
    }

    /// Whether the type itself, leaving its parts aside, has one of these flags.
    pub(crate) fn is(self, flags: TypeFlags) -> bool {
        self.info().flags.intersects(flags)
    }

    /// Whether the type, or any type that it leads to, has one of these flags.
    pub(crate) fn reaches(self, flags: TypeFlags) -> bool {
        self.reach().flags.intersects(flags)
    }

    /// Like [`Self::reaches`], but leaving out what lies behind shared pointers.
    pub(crate) fn owns(self, flags: TypeFlags) -> bool {
        let owned = self.0.owned_flags.get_or_init(|| {
            let parts = self.reachable_through(|ty| !ty.is(TypeFlags::SHARED));
            parts.iter().map(|ty| ty.info().flags).collect()
        });
        owned.intersects(flags)
    }

    /// Whether it contains itself, at any depth.
    pub(crate) fn is_recursive(self) -> bool {
        self.reach().is_recursive
    }

    fn reach(self) -> &'static Reach {
        self.0.reach.get_or_init(|| {
            let all = self.reachable();
            let flags = all.iter().map(|ty| ty.info().flags).collect();
            let is_recursive = all.iter().any(|ty| ty.parts().contains(&self));
            Reach { flags, is_recursive }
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

    /// The types that it contains or points at directly.
    pub(crate) fn parts(self) -> Vec<Self> {
        match self.kind() {
            TypeKind::Scalar(_) => Vec::new(),
            TypeKind::Array(part, _) | TypeKind::List(part) | TypeKind::Link(part) => vec![*part],
            TypeKind::Wrap { inner } => vec![*inner],
            TypeKind::Record(record) => record.fields.iter().map(|field| field.ty).collect(),
        }
    }

    /// The type without the wrappers that leave no trace on the device.
    pub(crate) fn bare(self) -> Self {
        match self.kind() {
            TypeKind::Wrap { inner } => inner.bare(),
            _ => self,
        }
    }

    /// The type without wrappers, behind every pointer.
    pub(crate) fn pointee(self) -> Self {
        match self.bare().kind() {
            TypeKind::Link(to) => to.pointee(),
            _ => self.bare(),
        }
    }

    /// The type as a kernel sees it: its pointee, or the field of that if it is transparent. The type
    /// must have [a spelling](Self::has_spelling).
    pub(crate) fn in_kernels(self) -> Self {
        let ty = self.pointee();
        if ty.is(TypeFlags::TRANSPARENT) { ty.parts()[0].in_kernels() } else { ty }
    }

    /// Whether a kernel sees a scalar, or lists of them. The type must have a spelling.
    pub(crate) fn has_only_scalars(self) -> bool {
        match self.in_kernels().kind() {
            TypeKind::List(element) | TypeKind::Array(element, _) => element.has_only_scalars(),
            kind => matches!(kind, TypeKind::Scalar(_)),
        }
    }

    /// Whether its row is all there is to it, so that a kernel may copy it and store it whole.
    pub(crate) fn is_plain(self) -> bool {
        !self.reaches(TypeFlags::LINKED | TypeFlags::SKIPS)
    }

    /// Why values of it cannot be added to a list, taken from one or moved within one, if they cannot.
    pub(crate) fn why_not_movable(self) -> Option<String> {
        let why = if self.reaches(TypeFlags::SKIPS) {
            "has a `skip` field, which stays on the host"
        } else if self.reaches(TypeFlags::BORROWED) {
            "holds borrowed data, which a download cannot move"
        } else {
            return None;
        };
        Some(format!("`{}` {why}", self.rust()))
    }

    /// Whether it reaches a cell behind a shared pointer, a `Weak` or a converted field. A write-back keeps
    /// or updates the host's own, which it finds by their position.
    pub(crate) fn is_matched_by_position(self) -> bool {
        let is_shared_cell = |ty: &Self| ty.is(TypeFlags::SHARED) && ty.reaches(TypeFlags::MUTABLE);
        self.reaches(TypeFlags::WEAK | TypeFlags::CONVERTED)
            || self.reaches(TypeFlags::MUTABLE) && self.reachable().iter().any(is_shared_cell)
    }

    /// Whether it is a std atomic, or lists of them.
    pub(crate) fn holds_atomics(self) -> bool {
        let is_record = matches!(self.kind(), TypeKind::Record(_));
        self.is(TypeFlags::ATOMIC) || !is_record && self.parts().iter().any(|ty| ty.holds_atomics())
    }

    /// Where [`Self::row`] keeps its result.
    pub(super) fn row_cache(self) -> &'static OnceLock<RowLayout> {
        &self.0.row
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
