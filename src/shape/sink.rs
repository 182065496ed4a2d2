//! Where a source's rows go. An XML file and a SQL table are both sources, and neither knows which sink it has.

use std::ops::Range;

use super::plan::Plan;
use crate::error::{Error, Result};
use crate::problem::Problem;
use crate::value::Rows;

#[derive(Debug)]
pub struct RejectedRecord {
    pub load_id: i64,
    /// The record's position among the file's records, from 1.
    pub ordinal: u64,
    pub problems: Vec<Problem>,
    pub xml: Option<String>,
    /// The row that would have been the record's parent under the default plan.
    pub parent_id: Option<i64>,
}

pub enum Batch {
    /// Element rows for the table with this index: in the config's fold plan if it has one, and otherwise in its
    /// layout. The rows may be from several loads.
    Elements(usize, Rows),
    /// Rows of the open load, for the stream with this index in [`Plan::streams`].
    Mapped(usize, Rows),
    Rejects(Vec<RejectedRecord>),
    /// For each archive member: its load's id, the lowest key or id that a row of it can have, and its name.
    Members(Rows),
}

/// A fork passes no rows on, and gives up when it holds this much.
pub const FORK_BYTES: usize = 4 << 20;

/// Each load is `begin` and any number of `write`s.
pub trait Sink {
    /// A block of ids that no other row of the feed has.
    fn allocate_ids(&mut self) -> Result<Range<i64>> {
        Ok(1..i64::MAX)
    }

    /// Starts a load. The plan is given if the feed has `[tables]`.
    fn begin(&mut self, _load_id: i64, _: Option<&Plan>) -> Result<()> {
        Ok(())
    }

    fn write(&mut self, batch: Batch) -> Result<()>;
}

/// The sink of a fork, which keeps its rows until they are spliced.
pub struct ForkSink;

impl Sink for ForkSink {
    fn write(&mut self, _: Batch) -> Result<()> {
        Err(Error::Indivisible)
    }
}

/// Leaks a sink, for a shredder that outlives its creator. The sink is zero-sized, so no memory is lost.
pub fn leak_sink<S: Sink>(sink: S) -> &'static mut S {
    const { assert!(size_of::<S>() == 0) };
    Box::leak(Box::new(sink))
}
