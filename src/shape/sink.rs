//! Where a source's rows go. An XML file and a SQL table are both sources, and neither knows which sink it has.

use std::ops::Range;

use super::plan::Plan;
use crate::error::{Error, Result};
use crate::problem::Problem;
use crate::value::Rows;

/// A record that is set aside.
#[derive(Debug)]
pub struct Rejected {
    pub load_id: i64,
    /// Its place among the file's records, from 1.
    pub ordinal: u64,
    pub problems: Vec<Problem>,
    pub xml: Option<String>,
    /// The row that the default plan would have made its parent.
    pub parent_id: Option<i64>,
}

pub enum Batch {
    /// For the element type with this index in the layout. They may be of several loads.
    Elements(usize, Rows),
    /// For the table with this index in the fold plan, if the source has been given one.
    MainRows(usize, Rows),
    /// For the SQL source with this index in the layout.
    SourceRows(usize, Rows),
    /// Rows of the open load, for the stream with this index in [`Plan::streams`].
    Mapped(usize, Rows),
    Rejects(Vec<Rejected>),
    /// For each archive member: its load's id, the lowest key or id that a row of it can have, and its name.
    Members(Rows),
}

/// Each load is `begin`, any number of `write`s, and then `commit` or `abort`.
pub trait Sink {
    /// A block of ids that no other row of the feed has.
    fn draw_ids(&mut self) -> Result<Range<i64>>;
    /// `plan` is what the load is mapped by, if it has a written one.
    fn begin(&mut self, load_id: i64, plan: Option<&Plan>) -> Result<()>;
    fn write(&mut self, batch: Batch) -> Result<()>;
    /// `mapped_rows` counts the rows of each stream, less those of records that are set aside.
    fn commit(&mut self, mapped_rows: &[u64]) -> Result<()>;
    fn abort(&mut self) -> Result<()>;
}

/// The sink of a run that only checks.
pub struct NullSink;

impl NullSink {
    pub fn lend() -> &'static mut Self {
        // It has no size, so nothing is lost.
        Box::leak(Box::new(Self))
    }
}

impl Sink for NullSink {
    fn draw_ids(&mut self) -> Result<Range<i64>> {
        Ok(1..i64::MAX)
    }

    fn begin(&mut self, _: i64, _: Option<&Plan>) -> Result<()> {
        Ok(())
    }

    fn write(&mut self, _: Batch) -> Result<()> {
        Ok(())
    }

    fn commit(&mut self, _: &[u64]) -> Result<()> {
        Ok(())
    }

    fn abort(&mut self) -> Result<()> {
        Ok(())
    }
}

/// The sink of a fork, which keeps its rows until they are spliced. One that has more than it can keep gives up.
pub struct NoOutlet;

impl NoOutlet {
    pub fn lend() -> &'static mut Self {
        // It has no size, so nothing is lost.
        Box::leak(Box::new(Self))
    }
}

impl Sink for NoOutlet {
    fn draw_ids(&mut self) -> Result<Range<i64>> {
        Ok(1..i64::MAX)
    }

    fn begin(&mut self, _: i64, _: Option<&Plan>) -> Result<()> {
        Ok(())
    }

    fn write(&mut self, _: Batch) -> Result<()> {
        Err(Error::broken("a fork has more rows than it can keep"))
    }

    fn commit(&mut self, _: &[u64]) -> Result<()> {
        Ok(())
    }

    fn abort(&mut self) -> Result<()> {
        Ok(())
    }
}
