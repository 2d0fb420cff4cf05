//! The [sites](RowSites) of a box's tables as words, for the kernels that go through them: `reach.rs` and the two
//! here.
//!
//! ```text
//! | for each table: TABLE_WORDS | for each table: its guards, and then its sites |
//! ```

use bytemuck::{Pod, Zeroable};
use usm_derive::DeviceDeep;

use super::own_kernel::{BoundWords, OwnKernel};
use super::row_set::{self, RowSet};
use crate::Result;
use crate::path::NO_ADDRESS;
use crate::runtime::{Context, Storage, Uploader, Work};
use crate::schema::{PerTable, RowSites, Site, TableId, Tables, TypeKind};
use crate::units::WordAddress;

/// Its base, stride and pitch; the address and the number of its sites; and its [`RowSet`].
const TABLE_WORDS: usize = 7;
/// The words of a guard's test, and the address of its outer guard or 0.
const GUARD_WORDS: usize = 5;

/// Declares what reads those words, which must start the list `sites`.
pub(super) fn functions() -> String {
    format!(
        "const TABLE_WORDS = {TABLE_WORDS}u;\n{}{}",
        include_str!("sites.wgsl"),
        row_set::FUNCTIONS
    )
}

pub(in crate::store) struct EncodedSites {
    pub words: Vec<u32>,
    /// The number of sites in a row.
    pub counts: PerTable<u32>,
}

#[derive(DeviceDeep, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct SiteRows {
    table: u32,
    rows: u32,
    /// Where thread 0 stores, if there is a result for each thread.
    first: u32,
    no_address: u32,
    /// The address after the sites' own words.
    end: u32,
}

impl EncodedSites {
    /// Each site becomes its word, its guard's address or 0, and the two words that `describe` gives.
    pub fn new(
        tables: &Tables,
        sets: &PerTable<RowSet>,
        sites_of: impl Fn(TableId) -> RowSites,
        describe: impl Fn(TableId, &Site) -> [u32; 2],
    ) -> Self {
        let mut words = vec![0; TABLE_WORDS * tables.regions.len()];
        let mut counts = PerTable::new();
        for (table, region) in tables.regions.iter_enumerated() {
            let RowSites { sites, guards } = sites_of(table);
            let start = words.len();
            let address =
                |guard: Option<usize>| guard.map_or(0, |n| (start + GUARD_WORDS * n) as u32);
            for guard in guards {
                words.extend([
                    guard.word,
                    guard.mask,
                    guard.value,
                    guard.is_negated.into(),
                    address(guard.outer),
                ]);
            }
            let ([bits, ranks], count) = (sets[table], sites.len() as u32);
            let header = [
                region.base.0,
                region.stride(),
                region.pitch(),
                words.len() as u32,
                count,
                bits,
                ranks,
            ];
            words[TABLE_WORDS * table.index()..][..TABLE_WORDS].copy_from_slice(&header);
            for site in &sites {
                words.extend(
                    [[site.word, address(site.guard)], describe(table, site)].as_flattened(),
                );
            }
            counts.push(count);
        }
        Self { words, counts }
    }

    /// The lists and links, each with the table that it leads to, and the flags of `sites.wgsl`.
    pub fn links(tables: &Tables, sets: &PerTable<RowSet>) -> Self {
        let plan = tables.plan;
        Self::new(
            tables,
            sets,
            |table| RowSites::links(plan, table),
            |_, Site { layout, .. }| {
                let is_list = matches!(layout.ty.kind(), TypeKind::List(_));
                [
                    plan.target(layout).table.index() as u32,
                    u32::from(is_list) | u32::from(layout.shared) << 1,
                ]
            },
        )
    }

    /// A workspace that starts with them, and has `more` words after.
    pub fn upload(&self, context: &Context, more: u64) -> Result<Storage> {
        let len = self.words.len() as u64;
        let storage =
            context.workspace(len + more, || "the value has too many links to follow".into())?;
        Uploader::new(context, len)?.send_words(&storage, WordAddress::ZERO, &self.words)?;
        Ok(storage)
    }

    /// Runs a kernel of `sites.wgsl` for each site of the first `rows` of each table.
    pub fn run(
        &self,
        context: &Context,
        work: &mut Work,
        name: &'static str,
        rows: &PerTable<u64>,
        storages: &[BoundWords<'_>],
    ) -> Result<()> {
        let mut first = 0;
        for (table, &sites) in self.counts.iter_enumerated().filter(|(_, sites)| **sites > 0) {
            let (table, rows) = (table.index() as u32, rows[table] as u32);
            let args = SiteRows {
                table,
                rows,
                first,
                no_address: NO_ADDRESS,
                end: self.words.len() as u32,
            };
            let source = &|| functions() + include_str!("site_kernels.wgsl");
            OwnKernel { name, constants: &[], source }.run_on(
                context,
                work,
                &args,
                storages,
                rows * sites,
            )?;
            first += rows * sites;
        }
        Ok(())
    }
}
