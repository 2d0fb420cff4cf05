//! Finds what a kernel has made invalid, before a download touches the host's value.
//!
//! A kernel can store any bits, but a `char`, a `String`, a `NonZero`, an enum's tag and the order of a map's
//! keys have rules. A write-back that found a broken one half way would leave the value half
//! updated, so they are all checked first.

use rustc_hash::FxHashSet;

use super::state::ListRowsKey;
use super::{ListRows, Reader, RowSource};
use crate::Result;
use crate::host::{PartError, PartResult, RowVisitor, visit_row};
use crate::schema::{
    Location, PartLayout, RecordKind, Scalar, SegmentId, TableId, TypeFlags, TypeKind,
};
use crate::units::{ByteOffset, RowIndex};

pub(super) fn check_validity(source: RowSource<'_>) -> Result<()> {
    let root = &source.tables.plan.segments[SegmentId::ROOT];
    let mut checker = ValidityChecker {
        reader: Reader::new(source),
        row: source.tables.regions[TableId::ROOT].location(RowIndex::ZERO),
        queue: Vec::new(),
        seen: FxHashSet::default(),
        text: Vec::new(),
    };
    visit_row(&mut checker, &root.layout).map_err(|error| error.at(&root.label))?;
    while let Some(rows) = checker.queue.pop() {
        for index in 0..rows.len {
            checker.row = rows.location(index);
            visit_row(&mut checker, rows.layout)
                .map_err(|error| error.at_row(rows.segment, index))?;
        }
    }
    Ok(())
}

struct ValidityChecker<'a> {
    reader: Reader<'a>,
    /// The row that is being visited.
    row: Location,
    /// The lists and pointees that have yet to be checked.
    queue: Vec<ListRows>,
    /// The shared rows that have been queued, so that a cycle ends.
    seen: FxHashSet<ListRowsKey>,
    /// The text that was read last.
    text: Vec<u8>,
}

impl RowVisitor for ValidityChecker<'_> {
    fn enters(layout: &PartLayout) -> bool {
        layout.ty.reaches(TypeFlags::CHECKED)
    }

    fn tag(&mut self, layout: &PartLayout, at: ByteOffset) -> PartResult<u32> {
        let word = self.reader.words.word(self.row.plus(at.0 + layout.tag_offset().0))?;
        Ok(layout.tag(word))
    }

    fn link(&mut self, layout: &PartLayout, at: ByteOffset) -> PartResult {
        let at = self.row.plus(at.0);
        let rows = match layout.ty.kind() {
            TypeKind::List(_) if layout.ty.is(TypeFlags::CHECKED) => {
                self.read_text(layout, at)?;
                return str::from_utf8(&self.text).map(drop).map_err(invalid_text);
            }
            TypeKind::List(_) => self.reader.list(layout, at)?,
            _ => self.reader.link(layout, at)?,
        };
        if !layout.shared || self.seen.insert(rows.key()) {
            self.queue.push(rows);
        }
        Ok(())
    }

    fn scalar(&mut self, layout: &PartLayout, at: ByteOffset) -> PartResult {
        if let TypeKind::Scalar(Scalar::Char) = layout.ty.kind() {
            checked_char(self.reader.words.word(self.row.plus(at.0))?)?;
        }
        if let Some(rule) = layout.ty.rule() {
            let (words, at) = (&mut self.reader.words, self.row.plus(at.0));
            let bits = match layout.bytes {
                1 => u8::from_le_bytes(words.scalar(at)?).into(),
                2 => u16::from_le_bytes(words.scalar(at)?).into(),
                4 => words.word(at)?.into(),
                _ => u64::from_le_bytes(words.scalar(at)?),
            };
            rule(bits).map_err(PartError::new)?;
        }
        Ok(())
    }

    fn record(&mut self, layout: &PartLayout, at: ByteOffset) -> PartResult {
        match layout.ty.kind() {
            TypeKind::Record(record) if record.kind == RecordKind::Map => {
                let keys = &layout.parts[0];
                self.check_key_order(keys, self.row.plus(at.0).part(keys))
            }
            _ => Ok(()),
        }
    }
}

impl ValidityChecker<'_> {
    fn read_text(&mut self, layout: &PartLayout, at: Location) -> PartResult {
        let rows = self.reader.list(layout, at)?;
        self.text.clear();
        self.reader.words.runs(rows.location(0), rows.len, |_, bytes| self.text.extend(bytes))
    }

    /// Kernels cannot store to a map's keys. But a key such as an `Arc<str>` may share its text
    /// with another field, through which they can.
    fn check_key_order(&mut self, keys: &PartLayout, at: Location) -> PartResult {
        let keys = self.reader.list(keys, at)?;
        if !keys.layout.shared {
            return Ok(());
        }
        let mut previous = Vec::new();
        for i in 0..keys.len {
            self.read_text(keys.layout, keys.location(i))?;
            if i > 0 && previous >= self.text {
                let before = String::from_utf8_lossy(&previous);
                let after = String::from_utf8_lossy(&self.text);
                return Err(PartError::new(format!(
                    "text that its keys share has been written, so that the key {before:?} no longer \
                     comes before {after:?}; write the old text back, or `replace` the map"
                )));
            }
            std::mem::swap(&mut previous, &mut self.text);
        }
        Ok(())
    }
}

#[inline]
pub(crate) fn checked_char(code: u32) -> PartResult<char> {
    char::from_u32(code).ok_or_else(|| PartError::new(format!("{code:#x} is not a valid `char`")))
}

#[cold]
pub(crate) fn invalid_text(error: std::str::Utf8Error) -> Box<PartError> {
    PartError::new(format!("the text is not valid UTF-8, from byte {}", error.valid_up_to()))
}
