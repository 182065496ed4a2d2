//! The `check` command, which finds every problem that a load would, except those that need a database.

use crate::destination::nowhere::Nowhere;
use crate::error::Result;
use crate::ingest::{self, CompiledFeed, FeedTarget, Manifest, Reading, Report, SurveyedFiles};
use crate::load::Status;
use crate::read::input::Input;
use crate::shape::account::ValueCounts;
use crate::shape::plan::NoDatabase;
use crate::value::{Capacity, Converter};

pub fn check(reading: &Reading, inputs: &[Input], report: &mut Report) -> Result<()> {
    let reading = &reading.without_database();
    // The default tables accept whatever a scan has found. But a scan ignores payload envelopes, and does not
    // reject records for their embedded XML.
    let takes_any_value = !reading.settings.has_tables() && reading.settings.chosen_types.is_empty();
    let sees_all = reading.options.payload.is_empty() && reading.options.embedded.is_empty();
    let scan_suffices = reading.scans() && takes_any_value && sees_all;
    let _task = ingest::reading_task("checking", inputs, 1 + u64::from(reading.scans() && !scan_suffices));
    let mut manifest = Manifest::new(false);
    let files = SurveyedFiles::new(reading, inputs, false, |file| {
        if scan_suffices && let Some(scan) = &file.scan {
            file.values.counts = ValueCounts { read: scan.values, mapped: scan.values, ..ValueCounts::default() };
        }
        let input = manifest.register(file, reading);
        if scan_suffices { None } else { input }
    })?;
    report.files = manifest.failures()?;
    let outline = manifest.outline(reading)?;
    let now = outline.now;
    let feeds = outline.compile(reading, &mut NoDatabase)?;
    feeds.iter().for_each(|feed| feed.warn_of_unmatched_paths(reading));

    let converter = &Converter { zone: reading.settings.zone.clone(), capacity: Capacity::UNLIMITED };
    let targets: Vec<FeedTarget<'_>> = feeds.iter().map(|feed| target_of(feed, reading)).collect();
    ingest::in_background(&mut Nowhere::new(reading, &feeds, converter, now, &mut manifest), |destination| {
        ingest::read_files(reading, &targets, converter, destination, |submit| files.submit(reading, submit))
    })?;

    report.files = manifest.reports()?;
    for file in &mut report.files {
        file.load_id = None;
        if file.status != Status::Failed {
            file.status = Status::Valid;
        }
    }
    report.warn_of_unmapped(&reading.settings);
    Ok(())
}

/// Element rows are built only if records may be rejected, since the size of its rows can keep a record from that.
fn target_of<'a>(feed: &'a CompiledFeed, reading: &Reading) -> FeedTarget<'a> {
    if reading.settings.rejects_records() {
        feed.target()
    } else {
        FeedTarget { fold: None, takes_elements: false, ..feed.target() }
    }
}
