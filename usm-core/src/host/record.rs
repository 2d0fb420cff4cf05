//! The passes over structs, enums and tuples.
//!
//! The derive generates as little as it can: a [`Record`] impl that only lists the fields. The
//! passes are written once, here, where they can be read and tested. Each implements [`Visit`], and
//! after inlining it is the code that one would write by hand.
//!
//! ```text
//! struct Node { id: u32, edges: Vec<u32> }
//!
//! fn visit(&self, pass) { pass.field(0, &self.id)?; pass.field(1, &self.edges) }
//! ```

use std::marker::PhantomData;

pub use super::device_deep::{Fields, Visit, VisitMut};
use super::download::{ColumnBlock, ListRows, for_each_element};
use super::stack::{is_large, with_room_for};
use super::{Counter, DeviceDeep, PartResult, Reader, Writer};
use crate::schema::{
    Field, Location, PartLayout, RecordKind, RecordType, Registry, Ty, TypeInfo, TypeKind,
};
use crate::units::ByteOffset;

/// A type that lists its fields. A struct counts as an enum of one variant that has no tag.
pub trait Record: Sized {
    /// Whether it is an enum.
    const TAGGED: bool;
    /// The number of the variant.
    fn tag(&self) -> usize;
    /// Shows `visit` each field of the variant.
    fn visit(&self, visit: &mut impl Visit) -> PartResult;
    /// Shows `visit` each field of the variant that a download may change.
    fn visit_mut(&mut self, visit: &mut impl VisitMut) -> PartResult;
    /// Builds a variant.
    fn build(tag: usize, fields: &mut Fields<'_, '_>) -> PartResult<Self>;
}

/// The generic arguments of a type: types, and constants as text.
type GenericArguments = Vec<Result<Ty, String>>;

pub(super) fn describe_record(
    kind: RecordKind,
    name: &'static str,
    arguments: GenericArguments,
    fields: Vec<Field>,
) -> TypeInfo {
    TypeInfo::new(TypeKind::Record(RecordType { kind, name, arguments, fields }))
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

/// Gives the argument for a type parameter whose bounds the user wrote. `describe` is the inherent function if those
/// show that `T` travels, and otherwise that of [`AsMarker`].
pub struct TypeArgument<T: ?Sized>(PhantomData<T>);

impl<T: DeviceDeep> TypeArgument<T> {
    /// The type's description.
    pub fn describe(registry: &mut Registry) -> Result<Ty, String> {
        Ok(T::deep_type(registry))
    }
}

/// See [`TypeArgument`].
pub trait AsMarker {
    /// The type's name.
    fn describe(registry: &mut Registry) -> Result<Ty, String>;
}

impl<T: ?Sized> AsMarker for TypeArgument<T> {
    fn describe(_: &mut Registry) -> Result<Ty, String> {
        marker::<T>()
    }
}

/// Describes a struct.
pub fn describe_struct(
    name: &'static str,
    arguments: GenericArguments,
    fields: Vec<Field>,
) -> TypeInfo {
    describe_record(RecordKind::Struct, name, arguments, fields)
}

/// Describes the enum `this`, from the name and fields of each variant.
pub fn describe_enum(
    this: Ty,
    name: &'static str,
    arguments: GenericArguments,
    variants: Vec<(&'static str, Vec<Field>)>,
) -> TypeInfo {
    let variant = |(name, fields)| {
        let payload = describe_record(RecordKind::Variant, name, vec![Ok(this)], fields);
        Field::new(name, Ty::unnamed(this.rust(), payload))
    };
    describe_record(RecordKind::Enum, name, arguments, variants.into_iter().map(variant).collect())
}

/// Runs `pass` with the layout that holds the fields of variant `tag`, and its offset in the
/// record.
#[inline(always)]
fn in_variant<T: Record, R>(
    layout: &PartLayout,
    tag: usize,
    pass: impl FnOnce(&PartLayout, ByteOffset) -> PartResult<R>,
) -> PartResult<R> {
    if !T::TAGGED {
        return pass(layout, ByteOffset::ZERO);
    }
    let payload = &layout.parts[tag];
    pass(payload, payload.offset).map_err(|error| error.in_field(layout, tag))
}

struct CountPass<'s, 'c> {
    layout: &'s PartLayout,
    counter: &'s mut Counter<'c>,
}

impl Visit for CountPass<'_, '_> {
    #[inline(always)]
    fn field<F: DeviceDeep>(&mut self, n: usize, value: &F) -> PartResult {
        if !F::COUNTED || self.layout.parts[n].is_skipped {
            return Ok(());
        }
        let counted = value.deep_count(&self.layout.parts[n], self.counter);
        counted.map_err(|error| error.in_field(self.layout, n))
    }
}

/// [`DeviceDeep::deep_count`] for a record.
#[inline]
pub fn count<T: Record>(value: &T, layout: &PartLayout, counter: &mut Counter<'_>) -> PartResult {
    // Counting a list of numbers never reads them, so a prefetch would be wasted. Only in a tree is
    // this pass sure to read what the fields point at.
    let is_tree = T::TAGGED && layout.niche.is_some();
    in_variant::<T, _>(layout, value.tag(), |layout, _| {
        if is_tree {
            prefetch_variant(value);
        }
        value.visit(&mut CountPass { layout, counter })
    })
}

struct PrefetchPass;

impl Visit for PrefetchPass {
    #[inline(always)]
    fn field<F: DeviceDeep>(&mut self, _: usize, value: &F) -> PartResult {
        value.deep_prefetch();
        Ok(())
    }
}

/// [`DeviceDeep::deep_prefetch`] for a record. It skips an enum, where branching on the variant a
/// second time would cost more than the cache miss that it saves.
#[inline]
pub fn prefetch<T: Record>(value: &T) {
    if !T::TAGGED {
        let _ = value.visit(&mut PrefetchPass);
    }
}

/// Prefetches for an enum, inside a pass that has branched on the variant already. A tree's later
/// branches then arrive while its first is being walked.
#[inline(always)]
fn prefetch_variant<T: Record>(value: &T) {
    if T::TAGGED {
        let _ = value.visit(&mut PrefetchPass);
    }
}

struct WritePass<'s, 'w> {
    layout: &'s PartLayout,
    at: usize,
    writer: &'s mut Writer<'w>,
}

impl Visit for WritePass<'_, '_> {
    #[inline(always)]
    fn field<F: DeviceDeep>(&mut self, n: usize, value: &F) -> PartResult {
        let field = &self.layout.parts[n];
        // A skipped number is written all the same, which is quicker than asking.
        if !F::PLAIN && field.is_skipped {
            return Ok(());
        }
        let written = value.deep_write(field, self.at + field.offset.index(), self.writer);
        written.map_err(|error| error.in_field(self.layout, n))
    }
}

/// [`DeviceDeep::deep_write`] for a record.
#[inline]
pub fn write<T: Record>(
    value: &T,
    layout: &PartLayout,
    at: usize,
    writer: &mut Writer<'_>,
) -> PartResult {
    let tag = value.tag();
    if T::TAGGED {
        // In the variant that has a niche, its link overwrites this.
        let word = if layout.niche.is_some() { !(tag as u32) } else { tag as u32 };
        writer.put(at + layout.tag_offset().index(), word.to_le_bytes());
    }
    in_variant::<T, _>(layout, tag, |layout, offset| {
        prefetch_variant(value);
        value.visit(&mut WritePass { layout, at: at + offset.index(), writer })
    })
}

/// Runs `pass` with the tag and the fields of the variant that is stored at `at`.
#[inline(always)]
fn with_fields<T: Record, R>(
    layout: &PartLayout,
    at: Location,
    reader: &mut Reader<'_>,
    pass: impl FnOnce(usize, &mut Fields<'_, '_>) -> PartResult<R>,
) -> PartResult<R> {
    let tag = if T::TAGGED { reader.variant(layout, at)? } else { 0 };
    in_variant::<T, _>(layout, tag, |layout, offset| {
        pass(tag, &mut Fields { layout, at: at.plus(offset.0), reader, same: true })
    })
}

/// [`DeviceDeep::deep_read`] for a record.
#[inline]
pub fn read<T: Record>(
    layout: &PartLayout,
    at: Location,
    reader: &mut Reader<'_>,
) -> PartResult<T> {
    if const { is_large::<T>() } {
        return with_room_for::<T, _>(|| with_fields::<T, _>(layout, at, reader, T::build));
    }
    with_fields::<T, _>(layout, at, reader, T::build)
}

/// [`DeviceDeep::deep_update`] for a record.
#[inline]
pub fn update<T: Record>(
    value: &mut T,
    layout: &PartLayout,
    at: Location,
    reader: &mut Reader<'_>,
) -> PartResult {
    with_fields::<T, _>(layout, at, reader, |tag, fields| {
        if tag == value.tag() {
            prefetch_variant(value);
            return value.visit_mut(fields);
        }
        fields.reader.check_can_reshape(layout)?;
        let replaced = with_room_for::<T, _>(|| T::build(tag, fields).map(|built| *value = built));
        fields.reader.unless_dropped(replaced)
    })
}

/// [`DeviceDeep::deep_update_many`] for a record. A long list of structs goes a block at a time.
#[inline]
pub fn update_many<T: Record + DeviceDeep>(
    items: &mut [T],
    rows: ListRows,
    first: usize,
    reader: &mut Reader<'_>,
) -> Option<PartResult> {
    #[inline(never)]
    fn in_blocks<T: Record + DeviceDeep>(
        items: &mut [T],
        rows: ListRows,
        first: usize,
        reader: &mut Reader<'_>,
    ) -> PartResult {
        let (mut block, end) = (ColumnBlock::new(), first + items.len());
        for_each_element(items, rows, first, |item, index| {
            let row = (index - first) % ColumnBlock::ROWS;
            let (layout, at) = (rows.layout, rows.location(index));
            if row == 0 {
                item.visit_mut(
                    &mut block.load(Fields { layout, at, reader, same: true }, end - index),
                )?;
            }
            item.visit_mut(&mut block.update(Fields { layout, at, reader, same: true }, row))
        })
    }
    if const { T::TAGGED } || items.len() < ColumnBlock::ROWS || !rows.is_columnar() {
        return None;
    }
    Some(in_blocks(items, rows, first, reader))
}

/// [`DeviceDeep::deep_refresh`] for a record.
pub fn refresh<T: Record>(
    value: &T,
    layout: &PartLayout,
    at: Location,
    reader: &mut Reader<'_>,
) -> PartResult<bool> {
    with_fields::<T, _>(layout, at, reader, |tag, fields| {
        if tag != value.tag() {
            return Ok(false);
        }
        value.visit(fields)?;
        Ok(fields.same)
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
            __layout: &$crate::__private::PartLayout,
            __pass: &mut $crate::__private::Counter<'_>,
        ) -> $crate::__private::PartResult {
            $crate::__private::record::count(self, __layout, __pass)
        }
        #[inline]
        fn deep_prefetch(&self) {
            $crate::__private::record::prefetch(self)
        }
        #[inline]
        fn deep_write(
            &self,
            __layout: &$crate::__private::PartLayout,
            __at: ::core::primitive::usize,
            __pass: &mut $crate::__private::Writer<'_>,
        ) -> $crate::__private::PartResult {
            $crate::__private::record::write(self, __layout, __at, __pass)
        }
        #[inline]
        fn deep_read(
            __layout: &$crate::__private::PartLayout,
            __at: $crate::__private::Location,
            __pass: &mut $crate::__private::Reader<'_>,
        ) -> $crate::__private::PartResult<Self> {
            $crate::__private::record::read(__layout, __at, __pass)
        }
        #[inline]
        fn deep_update(
            &mut self,
            __layout: &$crate::__private::PartLayout,
            __at: $crate::__private::Location,
            __pass: &mut $crate::__private::Reader<'_>,
        ) -> $crate::__private::PartResult {
            $crate::__private::record::update(self, __layout, __at, __pass)
        }
        #[inline]
        fn deep_update_many(
            __items: &mut [Self],
            __rows: $crate::__private::ListRows,
            __first: ::core::primitive::usize,
            __pass: &mut $crate::__private::Reader<'_>,
        ) -> ::core::option::Option<$crate::__private::PartResult> {
            $crate::__private::record::update_many(__items, __rows, __first, __pass)
        }
        fn deep_refresh(
            &self,
            __layout: &$crate::__private::PartLayout,
            __at: $crate::__private::Location,
            __pass: &mut $crate::__private::Reader<'_>,
        ) -> $crate::__private::PartResult<::core::primitive::bool> {
            $crate::__private::record::refresh(self, __layout, __at, __pass)
        }
    };
}
