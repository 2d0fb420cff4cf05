//! Finding the rows that the root of a box leads to, on the device.
//!
//! A queue holds ranges of rows that have been reached. In each *round*, a thread takes one. It splits a long range
//! into shorter ones; of a short one it marks the rows, and adds what their links lead to. It goes on with the last
//! of those by itself for a while, so that a long chain takes few rounds.

use bytemuck::{Pod, Zeroable};
use usm_derive::DeviceDeep;

use super::own_kernel::OwnKernel;
use super::row_set;
use super::sites::{self, EncodedSites};
use crate::Result;
use crate::runtime::{BoxId, Download, Fetch, Work};
use crate::schema::{PerTable, RowSites, Tables, TypeFlags};
use crate::store::call::Call;
use crate::store::path_cache::LiveRows;
use crate::store::raw_box::RawBox;
use crate::units::{WordAddress, WordRange};

/// The most links that a thread follows for one entry of the queue.
const LINKS_PER_ENTRY: u32 = 32;
/// The most rows without links that it marks for one.
const LEAVES_PER_ENTRY: u32 = 512;
/// The host looks whether the queue is empty after this many rounds, and then after twice as many, up to the second.
const ROUNDS_PER_WAIT: [u32; 2] = [8, 512];
const ENTRY_WORDS: u64 = 3;

#[derive(DeviceDeep, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Search {
    /// The address of three counts: the entries before this round's, those up to its end, and all. The queue follows.
    counts: u32,
    /// The address of two bits for each row, which say that a shared link or list to it has been followed.
    claims: u32,
    /// The most entries that a round takes.
    threads: u32,
}

/// The most entries that the queue can come to hold.
fn max_entries(tables: &Tables) -> u64 {
    let mut links: PerTable<u64> = tables.regions.iter().map(|_| 0).collect();
    let mut spans = PerTable::<u64>::new();
    let mut entries = 1;
    for (table, region) in tables.regions.iter_enumerated() {
        let sites = RowSites::links(tables.plan, table).sites;
        for site in &sites {
            links[tables.plan.target(site.layout).table] += u64::from(region.rows);
        }
        let count = sites.len() as u32;
        spans.push(
            LINKS_PER_ENTRY.checked_div(count).map_or(LEAVES_PER_ENTRY, |it| it.max(1)).into(),
        );
        entries += u64::from(region.rows) * u64::from(count.saturating_sub(1) / LINKS_PER_ENTRY);
    }
    for ((region, links), span) in tables.regions.iter().zip(links).zip(spans) {
        let rows = u64::from(region.rows);
        // A raw pointer may lead into a list, so a row can be reached twice. Short lists of leaves take no entry.
        let reached = if span == u64::from(LEAVES_PER_ENTRY) { rows / span } else { 2 * rows };
        entries += links.min(reached) + 4 * rows / span;
    }
    entries
}

impl LiveRows {
    pub(in crate::store) async fn of(raw_box: &RawBox) -> Result<Self> {
        let RawBox { context, tables, storage: data, .. } = raw_box;
        let lens = tables.regions.iter().map(|region| row_set::words_for(region.rows));
        let words = lens.clone().map(u64::from).sum::<u64>() + 1;
        let storage =
            context.workspace(2 * words, || "the value has too many rows to follow".into())?;
        let (words, mut next) = (words as u32, 0);
        let sets = lens.map(|len| (next += len, [next - len, next - len + words]).1).collect();
        let live = Self { storage, words, sets };

        let links = EncodedSites::links(tables, &live.sets);
        let claims = if tables.plan.root.reaches(TypeFlags::SHARED) { 2 * words } else { 0 };
        let entries = max_entries(tables);
        let state = links.upload(context, u64::from(claims) + 3 + ENTRY_WORDS * entries)?;
        let start = links.words.len() as u32;
        let mut search = Search { claims: start, counts: start + claims, threads: entries as u32 };
        let state_words = search.counts + 3 + (ENTRY_WORDS * entries) as u32;
        let mut work = Work::default();
        work.clear(&live.storage, WordRange::first(words));
        work.clear(&state, WordRange::new(WordAddress(start), claims));
        work.write(&state, WordAddress(search.counts), &[0, 0, 1, 0, 0, 1]);

        // A driver that cuts a loop short would leave rows out, so such a fault must be seen here.
        let id = BoxId::default();
        let [mut rounds, max_rounds] = ROUNDS_PER_WAIT;
        loop {
            {
                let mut call = Call::default();
                call.also_reads.push(&id);
                call.add_plain(&search);
                call.add_words(data, tables.words);
                call.add_words(&state, state_words);
                call.add_words(&live.storage, words);
                let constants =
                    &[("LINKS_PER_ENTRY", LINKS_PER_ENTRY), ("LEAVES_PER_ENTRY", LEAVES_PER_ENTRY)];
                let source = &|| sites::functions() + include_str!("reach.wgsl");
                for _ in 0..rounds {
                    for (name, threads) in [("start_round", 1), ("reach", search.threads)] {
                        OwnKernel { name, constants, source }
                            .run(context, &mut work, &call, threads)?;
                    }
                }
            }
            let counts = vec![WordRange::new(WordAddress(search.counts), 3)];
            let download = Download::of_ranges(context, work, &state, counts, Fetch::Streamed)?;
            context.report_fault(&id, &download.submission).await?;
            let counts = download.to_vec().await?;
            let waiting = u64::from(counts[2] - counts[1]);
            if waiting == 0 {
                return Ok(live);
            }
            let threads = (32 * waiting).max(context.target.workgroup.into()).min(entries);
            let affordable =
                (u64::from(ROUNDS_PER_WAIT[0]) * entries / threads).min(max_rounds.into());
            (search.threads, rounds) = (threads as u32, (2 * rounds).min(affordable as u32));
            work = Work::default();
        }
    }

    /// Works out the ranks, and waits for the number of live rows in each table.
    pub(in crate::store) async fn count(&self, raw_box: &RawBox) -> Result<PerTable<u64>> {
        let mut work = Work::default();
        row_set::rank(&raw_box.context, &mut work, self.bound(), 0, self.words)?;
        let ranks = self.sets.iter().map(|[_, ranks]| *ranks).chain([2 * self.words - 1]);
        let ranks = ranks.map(|at| WordRange::new(WordAddress(at), 1)).collect();
        let download =
            Download::of_ranges(&raw_box.context, work, &self.storage, ranks, Fetch::Streamed)?;
        let ranks = download.to_vec().await?;
        Ok(ranks
            .array_windows()
            .map(|[before, after]| after.wrapping_sub(*before).into())
            .collect())
    }
}
