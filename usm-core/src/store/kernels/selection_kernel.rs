//! Starting a kernel that works on the parts of a selection.
//!
//! Each has the parameters `(args: SelectionArgs, data, table, slots, other)`: `data` is the box, `other` is
//! memory to read from or write to, and `locate(n, args, data, table, slots)` finds the `n`th selected part.
//! `slots` holds the selection's addresses, if it has any.
//!
//! A strided selection fits in `args`. Any other has a `table`, which is uploaded once, or if it is short travels
//! with the uniforms:
//!
//! ```text
//! | for each list: its end among all elements, at, first | the encoded address steps | the mask |
//! ```

use bytemuck::{Pod, Zeroable};
use usm_derive::DeviceDeep;

use super::own_kernel::OwnKernel;
use crate::Result;
use crate::host::describe;
use crate::path::{AddressStep, interpreter};
use crate::runtime::{BoxId, Context, Storage, Uploader, Work};
use crate::store::call::Call;
use crate::store::raw_box::RawBox;
use crate::store::selection::Selection;
use crate::units::WordAddress;

const INLINE_TABLE_WORDS: usize = 32;

#[derive(DeviceDeep, Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(in crate::store) struct SelectionArgs {
    /// The registers of the first list.
    at: u32,
    first: u32,
    step: u32,
    /// How its elements share words, if they do.
    packing_shift: u32,
    packing_pitch: u32,
    /// The numbers of lists, of address steps, and of elements.
    lists: u32,
    steps: u32,
    count: u32,
    /// The distance between the words of a part.
    pitch: u32,
    /// The first word to move of each part, and how many.
    pub word: u32,
    pub width: u32,
    /// Where thread 0 starts: among the elements or packed words, and in `other`.
    pub skip: u32,
    pub offset: u32,
    /// Two words whose meaning is the kernel's own.
    pub operands: [u32; 2],
}

pub(in crate::store) struct SelectionKernel<'a> {
    pub name: &'static str,
    /// Its WGSL, which `locate.wgsl` is added to.
    pub source: &'a [&'a str],
    pub selection: &'a Selection,
    pub args: SelectionArgs,
    /// The constant `BYTES`: the size of a selected number.
    pub bytes: u32,
    /// The constant `MODE`, whose meaning is the kernel's own.
    pub mode: u32,
    /// Whether to leave out its bounds checks.
    pub is_trusted: bool,
    /// What a fault of its own marks.
    pub also_writes: Option<&'a BoxId>,
}

impl<'a> SelectionKernel<'a> {
    /// A kernel of `movers.wgsl`.
    pub fn new(name: &'static str, selection: &'a Selection) -> Self {
        let list = selection.lists.first().copied().unwrap_or_default();
        let args = SelectionArgs {
            at: list.at.0,
            first: list.first,
            step: list.step,
            packing_shift: selection.packing.map_or(0, |packing| packing.shift),
            packing_pitch: selection.packing.map_or(0, |packing| packing.pitch),
            lists: selection.lists.len() as u32,
            steps: selection.steps.len() as u32,
            count: selection.count,
            pitch: selection.pitch,
            ..SelectionArgs::default()
        };
        let source = &[include_str!("movers.wgsl")];
        Self {
            name,
            source,
            selection,
            args,
            bytes: 4,
            mode: 0,
            is_trusted: false,
            also_writes: None,
        }
    }

    /// Adds a run of `count` threads to `work`, with all of `other`.
    pub fn run(&self, work: &mut Work, data: &RawBox, other: &Storage, count: u32) -> Result<()> {
        self.run_on_words(work, data, other, other.words, count)
    }

    /// The same, with the words of another box, or of the same one, as `other`.
    pub fn run_on_box(
        &self,
        work: &mut Work,
        data: &RawBox,
        other: &RawBox,
        count: u32,
    ) -> Result<()> {
        self.run_on_words(work, data, &other.storage, other.tables.words, count)
    }

    /// The same, with the first `other_words` of `other`. Fewer words may need fewer bindings.
    pub fn run_on_words(
        &self,
        work: &mut Work,
        data: &RawBox,
        other: &Storage,
        other_words: u32,
        count: u32,
    ) -> Result<()> {
        if count == 0 {
            return Ok(());
        }
        let Selection { lists, steps, mask, addresses, .. } = self.selection;
        let has_table = lists.len() > 1 || !steps.is_empty() || !mask.is_empty();
        let mut call = Call::default();
        call.key.trusted = self.is_trusted;
        call.subject = Some(data);
        call.also_writes = self.also_writes;
        call.add_inline(describe::<SelectionArgs>(), bytemuck::cast_slice(&[self.args]));
        call.add_words(&data.storage, data.tables.words);
        let is_inline = has_table && table_words(self.selection) as usize <= INLINE_TABLE_WORDS;
        if is_inline {
            let mut words = encode_table(self.selection);
            words.resize(INLINE_TABLE_WORDS, 0);
            call.add_inline(describe::<[u32; INLINE_TABLE_WORDS]>(), &words);
        } else if has_table {
            let table = upload_table(&data.context, self.selection)?;
            call.add_words(table, table_words(self.selection));
        } else {
            // It is never read, and this takes no further binding.
            call.add_words(&data.storage, data.tables.words);
        }
        let (slots, words) = addresses
            .as_ref()
            .map_or((&data.storage, data.tables.words), |it| (&it.storage, it.words));
        call.add_words(slots, words);
        call.add_words(other, other_words);

        let constants = &[
            ("HAS_TABLE", u32::from(has_table) + u32::from(is_inline)),
            ("IS_PACKED", self.selection.packing.is_some().into()),
            ("SLOT_WORDS", addresses.as_ref().map_or(0, |it| 1 + u32::from(it.is_narrow))),
            ("BYTES", self.bytes),
            ("MODE", self.mode),
        ];
        let source = &|| self.source.concat() + include_str!("locate.wgsl") + &interpreter();
        OwnKernel { name: self.name, constants, source }.run(&data.context, work, &call, count)
    }
}

fn table_words(selection: &Selection) -> u32 {
    (3 * selection.lists.len() + AddressStep::WORDS * selection.steps.len() + selection.mask.len())
        as u32
}

fn encode_table(selection: &Selection) -> Vec<u32> {
    let mut words = Vec::with_capacity(3 * selection.lists.len());
    let mut end = 0;
    for list in &selection.lists {
        end += list.len;
        words.extend([end, list.at.0, list.first]);
    }
    words.extend(selection.steps.iter().flat_map(|step| step.step.encode()));
    words.extend(&selection.mask);
    words
}

fn upload_table<'a>(context: &Context, selection: &'a Selection) -> Result<&'a Storage> {
    if let Some(table) = selection.on_device.get() {
        return Ok(table);
    }
    let words = encode_table(selection);
    let (len, what) = (words.len() as u64, || "the view selects too many lists".into());
    // A view that `select` has made is short-lived, and a loop may make many.
    let table = if selection.addresses.is_some() {
        context.workspace(len, what)
    } else {
        context.allocate(len, what)
    }?;
    Uploader::new(context, words.len() as u64)?.send_words(&table, WordAddress::ZERO, &words)?;
    Ok(selection.on_device.get_or_init(|| table))
}
