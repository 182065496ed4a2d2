//! Reads admitted files, and hands their rows to a destination. Every command reads its files through here.

use std::borrow::{BorrowMut, Cow};
use std::cell::RefCell;
use std::ops::Range;

use super::feed_check::extra_columns;
use super::file::InputFile;
use super::parallel::shred_all;
use super::reading::Reading;
use crate::error::Result;
use crate::read::model::Model;
use crate::shape::catalog::FeedCatalog;
use crate::shape::feed::Staging;
use crate::shape::plan::{FoldPlan, Plan};
use crate::shape::shred::{ShredConfig, Shredder};
use crate::shape::sink::{Batch, Sink};
use crate::value::Converter;

/// Receives the rows of files. A feed is identified by its index among the task's [`FeedTarget`]s.
pub trait Destination {
    type File: BorrowMut<InputFile> + Send;

    /// Whether all rows of a file must be written before [`Self::end_file`]. Otherwise small files share batches of
    /// element rows.
    const TAKES_WHOLE_FILES: bool = true;

    /// Allocates a block of unused ids for element rows.
    fn allocate_ids(&mut self) -> Result<Range<i64>> {
        Ok(1..i64::MAX)
    }

    fn begin_file(&mut self, _load_id: i64) -> Result<()> {
        Ok(())
    }

    fn write(&mut self, feed: usize, batch: Batch) -> Result<()>;

    /// Keeps the rows of a file that is still live, and drops those of one that has failed.
    fn end_file(&mut self, feed: usize, file: Self::File) -> Result<()>;
}

/// Which rows a destination wants for the files of one feed.
#[derive(Clone, Copy)]
pub struct FeedTarget<'a> {
    pub catalog: &'a FeedCatalog,
    /// If set, the destination receives mapped rows.
    pub plan: Option<&'a Plan>,
    /// If set, the destination receives the rows of the default main tables instead of element rows.
    pub fold: Option<&'a FoldPlan>,
    /// The destination has a use for element rows, if the feed stages them.
    pub takes_elements: bool,
}

/// A callback that receives the index of a file's feed, and the file.
pub type Submit<'a, File> = &'a mut dyn FnMut(usize, File) -> Result<()>;

/// Reads the files that `files` submits in ascending load id order. Returns the ids that were allocated but not used.
pub fn read_files<D: Destination>(
    reading: &Reading,
    feeds: &[FeedTarget<'_>],
    converter: &Converter,
    destination: &mut D,
    files: impl FnOnce(Submit<'_, D::File>) -> Result<()>,
) -> Result<Range<i64>> {
    let Reading { settings, options, .. } = reading;
    let inline_models = reading.inline_models.as_deref();
    let destination = &RefCell::new(destination);
    let models: Vec<Cow<'_, Model>> = feeds.iter().map(|feed| reading.model_for(&feed.catalog.shapes)).collect();
    let mut sinks: Vec<FeedSink<'_, '_, D>> = (0..feeds.len()).map(|feed| FeedSink { feed, destination }).collect();
    let mut shredders = Vec::new();
    let mut extras = Vec::new();
    for ((&FeedTarget { catalog, plan, fold, takes_elements }, model), sink) in
        feeds.iter().zip(&models).zip(&mut sinks)
    {
        let layout = &catalog.layout;
        let sends_rows = takes_elements && settings.staging == Staging::All;
        shredders.push(Shredder::new(
            ShredConfig { model, inline_models, layout, plan, fold, sends_rows, settings, options, converter },
            sink,
        )?);
        extras.push(plan.and_then(|plan| extra_columns(plan, layout, settings)));
    }
    shred_all(&mut shredders, options.threads, files, |feed, shredder, mut file: D::File, shredded| {
        if D::TAKES_WHOLE_FILES {
            shredder.flush()?;
        }
        let input: &mut InputFile = file.borrow_mut();
        input.apply_shredded(shredded);
        input.explain_undeclared(extras[feed].as_ref());
        if let Some(plan) = feeds[feed].plan
            && settings.staging == Staging::Mapped
            && input.is_live()
        {
            input.load.staged_rows = plan.rows_by_table(&input.mapped_rows).map(|(_, rows)| rows).sum();
        }
        destination.borrow_mut().end_file(feed, file)
    })?;
    shredders.into_iter().try_fold(0..0, |_, shredder| shredder.finish())
}

/// The sink of one feed's shredder.
struct FeedSink<'a, 'd, D> {
    feed: usize,
    destination: &'a RefCell<&'d mut D>,
}

impl<D: Destination> Sink for FeedSink<'_, '_, D> {
    fn allocate_ids(&mut self) -> Result<Range<i64>> {
        self.destination.borrow_mut().allocate_ids()
    }

    fn begin(&mut self, load_id: i64, _: Option<&Plan>) -> Result<()> {
        self.destination.borrow_mut().begin_file(load_id)
    }

    fn write(&mut self, batch: Batch) -> Result<()> {
        self.destination.borrow_mut().write(self.feed, batch)
    }
}
