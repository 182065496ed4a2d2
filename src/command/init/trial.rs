//! Loads the samples by the proposals, and amends those until no value is lost or overwritten.

use std::path::{Path, PathBuf};

use super::feed;
use super::proposals::{Caution, Proposal, propose};
use super::tree::Tree;
use crate::destination::database::{LoadOptions, Loader};
use crate::error::{Error, Result};
use crate::ingest::{Reading, Report};
use crate::load::Status;
use crate::problem::some_of;
use crate::shape::feed::{FeedFile, Keys, Settings, Staging, StoredSettings, Unmapped};
use crate::sql::engine::DbUrl;

/// None, with a warning, if no amendment makes them safe.
pub fn safe_proposals(
    tree: &Tree<'_>,
    reading: &Reading,
    samples: &[PathBuf],
    scratch: &Path,
) -> Result<Vec<Proposal>> {
    let mut reason = String::new();
    for (number, caution) in [Caution::None, Caution::KeysWithinFiles, Caution::NoKeys].into_iter().enumerate() {
        let proposals = propose(tree, caution);
        let database = DbUrl::Sqlite(scratch.join(format!("trial-{number}.db")));
        // A trial's own warnings are of no use to the user.
        let silence = tracing::subscriber::NoSubscriber::default();
        let trial = || try_loading(tree, &proposals, reading, samples, &database);
        reason = match tracing::subscriber::with_default(silence, trial)? {
            None => return Ok(proposals),
            Some(loss) => loss,
        };
    }
    tracing::warn!("no tables are proposed, so the feed fills the default ones: {reason}");
    Ok(Vec::new())
}

/// Returns what would be lost.
fn try_loading(
    tree: &Tree<'_>,
    proposals: &[Proposal],
    given: &Reading,
    samples: &[PathBuf],
    database: &DbUrl,
) -> Result<Option<String>> {
    let keys = Keys { staging: Some(Staging::Mapped), unmapped: Some(Unmapped::Warn), ..given.settings.keys().clone() };
    let mut report = Report::default();
    let loaded = FeedFile::parse("the proposals".to_owned(), feed::tables(tree, proposals, "")).and_then(|file| {
        let settings = Settings::of_file(file, StoredSettings { keys, ..StoredSettings::default() })?;
        let reading = Reading::new(settings, given.options.limits)?;
        Loader::connect(database, &reading, LoadOptions { merge: true, ..LoadOptions::default() })?
            .run(samples, &mut report)
    });
    match loaded {
        Err(Error::Usage(reason)) => Ok(Some(reason)),
        other => other.map(|()| loss_in(&report, proposals)),
    }
}

fn loss_in(report: &Report, proposals: &[Proposal]) -> Option<String> {
    for file in report.files.iter().filter(|file| file.status != Status::Skipped) {
        if let Some(problem) = file.problems.listed.first() {
            return Some(problem.describe(&file.path));
        }
        if let Some(unmapped) = file.values.iter().flat_map(|values| &values.unmapped_paths).next() {
            return Some(format!("{} would not be loaded", unmapped.path));
        }
    }
    // Of several rows with one key in a file, only one is counted.
    let loses_rows = |proposal: &&Proposal| {
        let Some(counts) = report.tables.get(&proposal.name) else { return false };
        let delivered = report.staged.get(&proposal.name).copied().unwrap_or(0);
        counts.updated + counts.deleted > 0 || (!proposal.is_shared && counts.inserted + counts.unchanged < delivered)
    };
    let tables: Vec<&String> = proposals.iter().filter(loses_rows).map(|proposal| &proposal.name).collect();
    (!tables.is_empty()).then(|| format!("rows of {} would overwrite others", some_of(&tables)))
}
