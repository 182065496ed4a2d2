//! The interface through which a source stages its loads.

use crate::error::Result;
use crate::shape::sink::Sink;
use crate::value::Rows;

/// Every load that is begun on this sink must be committed or aborted.
pub trait StagingSink: Sink {
    /// `source` is an index into the layout's sources.
    fn write_source_rows(&mut self, source: usize, rows: Rows) -> Result<()>;

    /// Ends a load. `mapped_rows` counts each stream's rows, without those of rejected records.
    fn commit(&mut self, mapped_rows: &[u64]) -> Result<()>;

    /// Ends a failed load.
    fn abort(&mut self) -> Result<()>;
}
