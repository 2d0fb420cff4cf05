//! Structs, enums and tuples. The derive only lists their fields; the passes over them are here.

use super::stack::is_large;
use super::{Counter, DeviceDeep, Flow, Reader, Writer, check, with_room_for};
use crate::schema::{self, About, At, Field, Form, Kind, Site, Ty};

/// A type that lists its fields. A struct counts as an enum of one variant that has no tag.
pub trait Record: Sized {
    /// Whether it is an enum.
    const TAGGED: bool;
    /// The number of the variant.
    fn tag(&self) -> usize;
    /// Shows `visit` each field of the variant.
    fn visit(&self, visit: &mut impl Visit) -> Flow;
    /// Updates each field of the variant.
    fn update_fields(&mut self, fields: &mut Fields<'_, '_>) -> Flow;
    /// Builds a variant.
    fn build(tag: usize, fields: &mut Fields<'_, '_>) -> Flow<Self>;
}

/// A pass over the fields of a record.
pub trait Visit {
    /// Visits field number `n`.
    fn field<F: DeviceDeep>(&mut self, n: usize, value: &F) -> Flow;
}

/// Runs a pass over field `n`. Only the first lists of a wide record are inlined, since the time to
/// optimise a function grows faster than its length.
#[inline(always)]
pub(super) fn on_field<F: DeviceDeep, R>(n: usize, pass: impl FnOnce() -> R) -> R {
    #[inline(never)]
    fn apart<R>(pass: impl FnOnce() -> R) -> R {
        pass()
    }
    if F::COUNTED && n >= 24 { apart(pass) } else { pass() }
}

/// The generic arguments of a type: types, and constants as text.
type Arguments = Vec<Result<Ty, String>>;

pub(crate) fn record(
    form: Form,
    name: &'static str,
    arguments: Arguments,
    fields: Vec<Field>,
) -> About {
    About::new(Kind::Record(schema::Record { form, name, arguments, fields }))
}

/// The argument for a const parameter.
pub fn constant(value: impl std::fmt::Display) -> Result<Ty, String> {
    Err(value.to_string())
}

/// The argument for a type parameter that does not travel: its name without any module.
pub fn marker<T: ?Sized>() -> Result<Ty, String> {
    let words =
        std::any::type_name::<T>().split_inclusive(|c: char| !c.is_alphanumeric() && c != '_');
    Err(words.filter(|word| !word.ends_with(':')).collect())
}

/// Describes a struct.
pub fn describe_struct(name: &'static str, arguments: Arguments, fields: Vec<Field>) -> About {
    record(Form::Struct, name, arguments, fields)
}

/// Describes the enum `this`, from the name and fields of each variant.
pub fn describe_enum(
    this: Ty,
    name: &'static str,
    arguments: Arguments,
    variants: Vec<(&'static str, Vec<Field>)>,
) -> About {
    let variant = |(name, fields)| {
        let payload = record(Form::Variant, name, vec![Ok(this)], fields);
        Field::new(name, Ty::unnamed(this.rust(), payload))
    };
    record(Form::Enum, name, arguments, variants.into_iter().map(variant).collect())
}

/// Runs `pass` on the site that holds the fields of variant `tag`, with its offset.
#[inline(always)]
fn in_variant<T: Record, R>(
    site: &Site,
    tag: usize,
    pass: impl FnOnce(&Site, u32) -> Flow<R>,
) -> Flow<R> {
    if !T::TAGGED {
        return pass(site, 0);
    }
    let payload = &site.parts[tag];
    pass(payload, payload.offset).map_err(|problem| problem.in_field(site, tag))
}

/// [`DeviceDeep::deep_count`] for a record.
#[inline]
pub fn count<T: Record>(value: &T, site: &Site, counter: &mut Counter<'_>) -> Flow {
    struct Count<'s, 'c>(&'s Site, &'s mut Counter<'c>);
    impl Visit for Count<'_, '_> {
        #[inline(always)]
        fn field<F: DeviceDeep>(&mut self, n: usize, value: &F) -> Flow {
            if !F::COUNTED {
                return Ok(());
            }
            value
                .deep_count(&self.0.parts[n], self.1)
                .map_err(|problem| problem.in_field(self.0, n))
        }
    }
    // Only a tree is sure to look at what it points to in this pass.
    let is_tree = T::TAGGED && site.niche.is_some();
    in_variant::<T, _>(site, value.tag(), |site, _| {
        if is_tree {
            prefetch_variant(value);
        }
        value.visit(&mut Count(site, counter))
    })
}

struct Prefetch;

impl Visit for Prefetch {
    #[inline(always)]
    fn field<F: DeviceDeep>(&mut self, _: usize, value: &F) -> Flow {
        value.deep_prefetch();
        Ok(())
    }
}

/// [`DeviceDeep::deep_prefetch`] for a record. For an enum, choosing the variant twice would cost more than
/// the miss that it saves.
#[inline]
pub fn prefetch<T: Record>(value: &T) {
    if !T::TAGGED {
        let _ = value.visit(&mut Prefetch);
    }
}

/// So an enum asks once its variant is known, and a tree's later branches arrive during the first.
#[inline(always)]
fn prefetch_variant<T: Record>(value: &T) {
    if T::TAGGED {
        let _ = value.visit(&mut Prefetch);
    }
}

/// [`DeviceDeep::deep_write`] for a record.
#[inline]
pub fn write<T: Record>(value: &T, site: &Site, at: usize, writer: &mut Writer<'_>) -> Flow {
    struct Write<'s, 'w>(&'s Site, usize, &'s mut Writer<'w>);
    impl Visit for Write<'_, '_> {
        #[inline(always)]
        fn field<F: DeviceDeep>(&mut self, n: usize, value: &F) -> Flow {
            let site = &self.0.parts[n];
            let written = value.deep_write(site, self.1 + site.offset as usize, self.2);
            written.map_err(|problem| problem.in_field(self.0, n))
        }
    }
    let tag = value.tag();
    if T::TAGGED {
        // In the variant that has a niche, its link overwrites this.
        let (word, bits) = site.niche.map_or((0, tag as u32), |niche| (niche.word, !(tag as u32)));
        writer.put(at + 4 * word as usize, bits.to_le_bytes());
    }
    in_variant::<T, _>(site, tag, |site, offset| {
        prefetch_variant(value);
        value.visit(&mut Write(site, at + offset as usize, writer))
    })
}

/// The fields of one row, to read from.
pub struct Fields<'s, 'r> {
    site: &'s Site,
    at: At,
    reader: &'s mut Reader<'r>,
    same: bool,
}

impl Fields<'_, '_> {
    #[inline(always)]
    fn part<R>(
        &mut self,
        n: usize,
        pass: impl FnOnce(&Site, At, &mut Reader<'_>) -> Flow<R>,
    ) -> Flow<R> {
        let site = &self.site.parts[n];
        pass(site, self.at.part(site), self.reader)
            .map_err(|problem| problem.in_field(self.site, n))
    }

    /// Builds field number `n`.
    #[inline]
    pub fn read<F: DeviceDeep>(&mut self, n: usize) -> Flow<F> {
        self.part(n, F::deep_read)
    }

    /// Updates field number `n`.
    #[inline]
    pub fn update<F: DeviceDeep>(&mut self, n: usize, value: &mut F) -> Flow {
        self.part(n, |site, at, reader| value.deep_update(site, at, reader))
    }
}

impl Visit for Fields<'_, '_> {
    fn field<F: DeviceDeep>(&mut self, n: usize, value: &F) -> Flow {
        self.same &= self.part(n, |site, at, reader| value.deep_refresh(site, at, reader))?;
        Ok(())
    }
}

#[inline(always)]
fn with_fields<T: Record, R>(
    site: &Site,
    at: At,
    reader: &mut Reader<'_>,
    pass: impl FnOnce(usize, &mut Fields<'_, '_>) -> Flow<R>,
) -> Flow<R> {
    let tag = if T::TAGGED { check::variant(site, at, reader)? } else { 0 };
    in_variant::<T, _>(site, tag, |site, offset| {
        let (at, same) = (at.plus(offset), true);
        pass(tag, &mut Fields { site, at, reader, same })
    })
}

/// [`DeviceDeep::deep_read`] for a record.
#[inline]
pub fn read<T: Record>(site: &Site, at: At, reader: &mut Reader<'_>) -> Flow<T> {
    if const { is_large::<T>() } {
        return with_room_for::<T, _>(|| with_fields::<T, _>(site, at, reader, T::build));
    }
    with_fields::<T, _>(site, at, reader, T::build)
}

/// [`DeviceDeep::deep_update`] for a record.
#[inline]
pub fn update<T: Record>(value: &mut T, site: &Site, at: At, reader: &mut Reader<'_>) -> Flow {
    with_fields::<T, _>(site, at, reader, |tag, fields| {
        if tag == value.tag() {
            return value.update_fields(fields);
        }
        fields.reader.may_reshape(site)?;
        with_room_for::<T, _>(|| T::build(tag, fields).map(|built| *value = built))
    })
}

/// [`DeviceDeep::deep_refresh`] for a record.
pub fn refresh<T: Record>(value: &T, site: &Site, at: At, reader: &mut Reader<'_>) -> Flow<bool> {
    with_fields::<T, _>(site, at, reader, |tag, fields| {
        Ok(tag == value.tag() && value.visit(fields).map(|()| fields.same)?)
    })
}

/// The passes of `DeviceDeep` for a type that implements [`Record`].
#[doc(hidden)]
#[macro_export]
macro_rules! __record_passes {
    () => {
        #[inline]
        fn deep_count(
            &self,
            __site: &$crate::__private::Site,
            __pass: &mut $crate::__private::Counter<'_>,
        ) -> $crate::__private::Flow {
            $crate::__private::record::count(self, __site, __pass)
        }
        #[inline]
        fn deep_prefetch(&self) {
            $crate::__private::record::prefetch(self)
        }
        #[inline]
        fn deep_write(
            &self,
            __site: &$crate::__private::Site,
            __at: ::core::primitive::usize,
            __pass: &mut $crate::__private::Writer<'_>,
        ) -> $crate::__private::Flow {
            $crate::__private::record::write(self, __site, __at, __pass)
        }
        #[inline]
        fn deep_read(
            __site: &$crate::__private::Site,
            __at: $crate::__private::At,
            __pass: &mut $crate::__private::Reader<'_>,
        ) -> $crate::__private::Flow<Self> {
            $crate::__private::record::read(__site, __at, __pass)
        }
        #[inline]
        fn deep_update(
            &mut self,
            __site: &$crate::__private::Site,
            __at: $crate::__private::At,
            __pass: &mut $crate::__private::Reader<'_>,
        ) -> $crate::__private::Flow {
            $crate::__private::record::update(self, __site, __at, __pass)
        }
        fn deep_refresh(
            &self,
            __site: &$crate::__private::Site,
            __at: $crate::__private::At,
            __pass: &mut $crate::__private::Reader<'_>,
        ) -> $crate::__private::Flow<::core::primitive::bool> {
            $crate::__private::record::refresh(self, __site, __at, __pass)
        }
    };
}
