//! Mapped rows that stay in this process, for a merge that follows at once.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::channel::StagingSink;
use super::mapped::{MappedRows, MappedStream};
use crate::error::{Error, Result};
use crate::shape::map::row::{LOAD_ID, key_base, last_key, row_width};
use crate::shape::plan::Plan;
use crate::shape::sink::Batch;
use crate::value::{Rows, Spool};

/// Takes the rows of one load after another.
pub struct Holder {
    streams: Vec<Spool>,
    open: Option<i64>,
    live: BTreeMap<i64, Vec<u64>>,
    loads: usize,
}

impl Holder {
    pub fn new(plan: &Plan) -> Self {
        let streams = plan.streams().map(|stream| Spool::new(row_width(stream))).collect();
        Self { streams, open: None, live: BTreeMap::new(), loads: 0 }
    }

    pub(super) fn begin(&mut self, load_id: i64) {
        (self.open, self.loads) = (Some(load_id), self.loads + 1);
    }

    pub(super) fn add(&mut self, stream: usize, rows: Rows) -> Result<()> {
        self.streams[stream].append(rows)
    }

    pub(super) fn commit(&mut self, mapped_rows: &[u64]) {
        self.live.extend(self.open.take().map(|load_id| (load_id, mapped_rows.to_vec())));
    }

    /// `plan` is what the rows have been mapped by.
    pub fn finish(self, plan: &Plan) -> Held {
        let streams = self.streams.into_iter().map(Arc::new).collect();
        Held { shape: shape_of(plan), streams, live: self.live, loads: self.loads }
    }
}

pub struct Held {
    /// The names of each stream and of its fields.
    shape: Vec<Vec<String>>,
    streams: Vec<Arc<Spool>>,
    /// For each load that was read whole, the count of each stream's live rows.
    live: BTreeMap<i64, Vec<u64>>,
    /// How many loads the streams have rows of, those that have failed included.
    loads: usize,
}

fn shape_of(plan: &Plan) -> Vec<Vec<String>> {
    let fields = plan.streams().map(|stream| stream.fields.iter().map(|field| &field.name).chain([&stream.name]));
    fields.map(|names| names.cloned().collect()).collect()
}

impl Held {
    /// `live` has, for each load, the count of each stream's live rows.
    pub fn new(plan: &Plan, streams: Vec<Spool>, live: BTreeMap<i64, Vec<u64>>) -> Self {
        Holder { streams, open: None, loads: live.len(), live }.finish(plan)
    }

    /// Another process may have changed the plan since.
    pub fn fits(&self, plan: &Plan) -> bool {
        self.shape == shape_of(plan)
    }

    /// For a plan that it fits, and loads whose ids rise.
    pub fn rows_of(&self, plan: &Plan, load_ids: &[i64]) -> Result<MappedRows> {
        let mut streams = Vec::new();
        for (index, (stream, all)) in plan.streams().zip(&self.streams).enumerate() {
            let live = load_ids.iter().map(|&id| Ok(self.live_rows(id)?[index])).sum::<Result<u64>>()?;
            let mut rows = all.clone();
            if load_ids.len() < self.loads {
                let mut some = Spool::new(row_width(stream));
                each_page(all, load_ids, |page| some.append(page))?;
                rows = Arc::new(some);
            }
            streams.push((stream.name.clone(), MappedStream { rows, live }));
        }
        Ok(MappedRows::of_streams(streams))
    }

    /// Sends a load's rows as if its file were being read, given the plan that has mapped them.
    pub fn send(&self, plan: &Plan, load_id: i64, sink: &mut dyn StagingSink) -> Result<()> {
        sink.begin(load_id, Some(plan))?;
        for (index, stream) in self.streams.iter().enumerate() {
            each_page(stream, &[load_id], |page| sink.write(Batch::Mapped(index, page)))?;
        }
        sink.commit(self.live_rows(load_id)?)
    }

    fn live_rows(&self, load_id: i64) -> Result<&[u64]> {
        let counts = self.live.get(&load_id).map(Vec::as_slice);
        counts.ok_or_else(|| Error::internal(format_args!("the rows of load {load_id} are not held")))
    }
}

/// Passes on the rows of some loads.
fn each_page(stream: &Spool, load_ids: &[i64], mut each: impl FnMut(Rows) -> Result<()>) -> Result<()> {
    let Some((&first, &last)) = load_ids.first().zip(load_ids.last()) else { return Ok(()) };
    for page in stream.pages_around(key_base(first)..=last_key(last)) {
        let page = page?;
        let mut own = Rows::new(page.width());
        page.iter()
            .filter(|row| load_ids.binary_search(&row.integer(LOAD_ID)).is_ok())
            .for_each(|row| own.push_copy(row));
        if !own.is_empty() {
            each(own)?;
        }
    }
    Ok(())
}
