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
    /// For the table with this index: in the blueprint's fold plan if it has one, and otherwise in its layout. The rows
    /// may be of several loads.
    Elements(usize, Rows),
    /// Rows of the open load, for the stream with this index in [`Plan::streams`].
    Mapped(usize, Rows),
    Rejects(Vec<Rejected>),
    /// For each archive member: its load's id, the lowest key or id that a row of it can have, and its name.
    Members(Rows),
}

/// A fork passes no rows on, and gives up when it holds this much.
pub const FORK_BYTES: usize = 4 << 20;

/// Each load is `begin` and any number of `write`s.
pub trait Sink {
    /// A block of ids that no other row of the feed has.
    fn draw_ids(&mut self) -> Result<Range<i64>> {
        Ok(1..i64::MAX)
    }

    /// The plan is what the load is mapped by, if it has a written one.
    fn begin(&mut self, _load_id: i64, _: Option<&Plan>) -> Result<()> {
        Ok(())
    }

    fn write(&mut self, batch: Batch) -> Result<()>;
}

/// The sink of a fork, which keeps its rows until they are spliced.
pub struct NoOutlet;

impl Sink for NoOutlet {
    fn write(&mut self, _: Batch) -> Result<()> {
        Err(Error::Indivisible)
    }
}

/// For a shredder that outlives its maker. The sink has no size, so no memory is lost.
pub fn lasting<S: Sink>(sink: S) -> &'static mut S {
    const { assert!(size_of::<S>() == 0) };
    Box::leak(Box::new(sink))
}
