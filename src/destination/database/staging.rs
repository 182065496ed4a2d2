//! The staging tables as a destination, and a validation pass that discards the rows.

use std::ops::Range;

use crate::error::Result;
use crate::ingest::{self, Destination, FeedTarget, InputFile, Reading};
use crate::load::Load;
use crate::shape::catalog::FeedCatalog;
use crate::shape::plan::Plan;
use crate::shape::sink::Batch;
use crate::store::stage::StagingSink;
use crate::value::{Capacity, Converter};

/// Reads the live files of one feed into `sink`. Without a sink, only the files' reports are filled. Returns the ids
/// that were allocated but not used.
pub(super) fn stage_files(
    reading: &Reading,
    feed: FeedTarget<'_>,
    converter: &Converter,
    sink: Option<&mut dyn StagingSink>,
    files: &mut [InputFile],
) -> Result<Range<i64>> {
    let mut staging = StagingTables { sink: sink.map(|sink| sink as _), plan: feed.plan };
    ingest::read_files(reading, &[feed], converter, &mut staging, |submit| {
        files.iter_mut().filter(|file| file.is_live()).try_for_each(|file| submit(0, file))
    })
}

/// Fails the files that break the XSD, before they can change a layout.
pub fn prevalidate(reading: &Reading, files: &mut [InputFile]) -> Result<()> {
    let converter = &Converter { zone: reading.settings.zone.clone(), capacity: Capacity::UNLIMITED };
    let no_tables = FeedTarget { catalog: &FeedCatalog::default(), plan: None, fold: None, takes_elements: true };
    let admitted: Vec<Load> = files.iter().map(|file| file.load.clone()).collect();
    stage_files(reading, no_tables, converter, None, files)?;
    // Valid files are not registered yet and will be read again, so their loads are reset.
    for (file, load) in files.iter_mut().zip(admitted).filter(|(file, _)| file.is_live()) {
        file.load = load;
    }
    Ok(())
}

struct StagingTables<'a> {
    sink: Option<&'a mut dyn StagingSink>,
    plan: Option<&'a Plan>,
}

impl<'a> Destination for StagingTables<'a> {
    type File = &'a mut InputFile;

    const TAKES_WHOLE_FILES: bool = false;

    fn allocate_ids(&mut self) -> Result<Range<i64>> {
        self.sink.as_mut().map_or(Ok(1..i64::MAX), |sink| sink.allocate_ids())
    }

    fn begin_file(&mut self, load_id: i64) -> Result<()> {
        self.sink.as_mut().map_or(Ok(()), |sink| sink.begin(load_id, self.plan))
    }

    fn write(&mut self, _: usize, batch: Batch) -> Result<()> {
        self.sink.as_mut().map_or(Ok(()), |sink| sink.write(batch))
    }

    fn end_file(&mut self, _: usize, file: &mut InputFile) -> Result<()> {
        match &mut self.sink {
            Some(sink) if file.is_live() => sink.commit(&file.mapped_rows),
            Some(sink) => sink.abort(),
            None => Ok(()),
        }
    }
}
