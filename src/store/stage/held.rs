//! Buffers mapped rows in this process instead of staging them, for a merge that follows immediately.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::mapped::{MappedRows, MappedStream};
use super::sink::StagingSink;
use crate::error::{Error, Result};
use crate::shape::map::row::{LOAD_ID, key_base, last_key, row_width};
use crate::shape::plan::Plan;
use crate::shape::sink::Batch;
use crate::value::{Rows, Spool};

/// Collects the mapped rows of consecutive loads.
pub struct RowBuffer {
    streams: Vec<Spool>,
    open_load: Option<i64>,
    live: BTreeMap<i64, Vec<u64>>,
    load_count: usize,
}

impl RowBuffer {
    pub fn new(plan: &Plan) -> Self {
        let streams = plan.streams().map(|stream| Spool::new(row_width(stream))).collect();
        Self { streams, open_load: None, live: BTreeMap::new(), load_count: 0 }
    }

    pub(super) fn begin(&mut self, load_id: i64) {
        self.open_load = Some(load_id);
        self.load_count += 1;
    }

    pub(super) fn add(&mut self, stream: usize, rows: Rows) -> Result<()> {
        self.streams[stream].append(rows)
    }

    pub(super) fn commit(&mut self, mapped_rows: &[u64]) {
        self.live.extend(self.open_load.take().map(|load_id| (load_id, mapped_rows.to_vec())));
    }

    /// `plan` is the plan that mapped the rows.
    pub fn finish(self, plan: &Plan) -> BufferedRows {
        let streams = self.streams.into_iter().map(Arc::new).collect();
        BufferedRows { shape: shape_of(plan), streams, live: self.live, load_count: self.load_count }
    }
}

pub struct BufferedRows {
    /// The names of each stream and of its fields.
    shape: Vec<Vec<String>>,
    streams: Vec<Arc<Spool>>,
    /// For each committed load, the number of rows in each stream that are not rejected.
    live: BTreeMap<i64, Vec<u64>>,
    /// The number of loads in the streams, including failed ones.
    load_count: usize,
}

fn shape_of(plan: &Plan) -> Vec<Vec<String>> {
    let fields = plan.streams().map(|stream| stream.fields.iter().map(|field| &field.name).chain([&stream.name]));
    fields.map(|names| names.cloned().collect()).collect()
}

impl BufferedRows {
    /// `live` has, for each load, the number of rows in each stream that are not rejected.
    pub fn new(plan: &Plan, streams: Vec<Spool>, live: BTreeMap<i64, Vec<u64>>) -> Self {
        RowBuffer { streams, open_load: None, load_count: live.len(), live }.finish(plan)
    }

    /// Whether the rows match `plan`, which another process may have changed since they were mapped.
    pub fn fits(&self, plan: &Plan) -> bool {
        self.shape == shape_of(plan)
    }

    /// Requires [`Self::fits`] for `plan`, and `load_ids` in ascending order.
    pub fn rows_of(&self, plan: &Plan, load_ids: &[i64]) -> Result<MappedRows> {
        let mut streams = Vec::new();
        for (index, (stream, spool)) in plan.streams().zip(&self.streams).enumerate() {
            let live = load_ids.iter().map(|&id| Ok(self.live_rows(id)?[index])).sum::<Result<u64>>()?;
            let mut rows = spool.clone();
            if load_ids.len() < self.load_count {
                let mut subset = Spool::new(row_width(stream));
                for_each_page(spool, load_ids, |page| subset.append(page))?;
                rows = Arc::new(subset);
            }
            streams.push((stream.name.clone(), MappedStream { rows, accepted_rows: live }));
        }
        Ok(MappedRows::of_streams(streams))
    }

    /// Sends a load's rows to `sink`, as if its file were being read. `plan` is the plan that mapped the rows.
    pub fn send(&self, plan: &Plan, load_id: i64, sink: &mut dyn StagingSink) -> Result<()> {
        sink.begin(load_id, Some(plan))?;
        for (index, stream) in self.streams.iter().enumerate() {
            for_each_page(stream, &[load_id], |page| sink.write(Batch::Mapped(index, page)))?;
        }
        sink.commit(self.live_rows(load_id)?)
    }

    fn live_rows(&self, load_id: i64) -> Result<&[u64]> {
        let counts = self.live.get(&load_id).map(Vec::as_slice);
        counts.ok_or_else(|| Error::internal(format_args!("the rows of load {load_id} are not held")))
    }
}

/// Calls `on_page` with the rows of the given loads.
fn for_each_page(stream: &Spool, load_ids: &[i64], mut on_page: impl FnMut(Rows) -> Result<()>) -> Result<()> {
    let Some((&first, &last)) = load_ids.first().zip(load_ids.last()) else { return Ok(()) };
    for page in stream.pages_around(key_base(first)..=last_key(last)) {
        let page = page?;
        let mut selected = Rows::new(page.width());
        for row in page.iter() {
            if load_ids.binary_search(&row.integer(LOAD_ID)?).is_ok() {
                selected.push_copy(row);
            }
        }
        if !selected.is_empty() {
            on_page(selected)?;
        }
    }
    Ok(())
}
