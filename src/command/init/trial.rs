//! Test-loads the samples with the proposed tables, and retries with fewer keys until no value is lost or overwritten.

use std::path::Path;

use super::feed;
use super::proposals::{KeyPolicy, Proposal, propose};
use super::tree::PathTree;
use crate::destination::database::{LoadOptions, Loader};
use crate::error::{Error, Result};
use crate::ingest::{Reading, Report};
use crate::load::Status;
use crate::problem::abbreviated_list;
use crate::read::input::Input;
use crate::shape::feed::{FeedFile, Keys, Settings, Staging, StoredSettings, Unmapped};
use crate::sql::engine::DbUrl;

/// Returns no proposals, and logs a warning, if every key policy loses data.
pub fn safe_proposals(
    tree: &PathTree<'_>,
    reading: &Reading,
    samples: &[Input],
    scratch: &Path,
) -> Result<Vec<Proposal>> {
    let mut reason = String::new();
    for (number, key_policy) in
        [KeyPolicy::AllKeys, KeyPolicy::KeysWithinFiles, KeyPolicy::NoKeys].into_iter().enumerate()
    {
        let proposals = propose(tree, key_policy);
        let database = DbUrl::Sqlite(scratch.join(format!("trial-{number}.db")));
        // Warnings from a trial load are of no use to the user.
        let silence = tracing::subscriber::NoSubscriber::default();
        let trial = || trial_load(tree, &proposals, reading, samples, &database);
        reason = match tracing::subscriber::with_default(silence, trial)? {
            None => return Ok(proposals),
            Some(loss) => loss,
        };
    }
    tracing::warn!("no tables are proposed, so the feed fills the default ones: {reason}");
    Ok(Vec::new())
}

/// Returns a description of the data that would be lost, if any.
fn trial_load(
    tree: &PathTree<'_>,
    proposals: &[Proposal],
    given: &Reading,
    samples: &[Input],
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
        other => other.map(|()| find_loss(&report, proposals)),
    }
}

fn find_loss(report: &Report, proposals: &[Proposal]) -> Option<String> {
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
    (!tables.is_empty()).then(|| format!("rows of {} would overwrite others", abbreviated_list(&tables)))
}
