//! The versions that the ledger keeps for a table. Each has a subject: the digest of the key or scope that it is about.

use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::rows::Version;
use crate::shape::plan::{ColumnId, TablePlan};
use crate::sql::db::Db;
use crate::store::ledger::versions::{self, BATCH_SIZE, NewVersion};
use crate::store::merge::job::Job;
use crate::value::{Checksum, Digest, Row, Value, digest};

/// Computes the digests that identify a table's keys and scopes in the ledger. A stored format.
pub struct Subjects<'a> {
    pub table: &'a TablePlan,
    /// Both are sorted by name, so that their order in the feed file does not matter.
    key: Vec<ColumnId>,
    scope: Vec<ColumnId>,
    /// The version column's name is part of a subject, since versions from different columns are not comparable.
    version_name: Value<'a>,
    checksum: Checksum,
}

impl<'a> Subjects<'a> {
    pub fn new(table: &'a TablePlan) -> Self {
        Self {
            table,
            key: table.sorted_by_name(table.key().to_vec()),
            scope: table.sorted_by_name(table.scope().to_vec()),
            version_name: table.version().first().map(|&column| table.columns[column].name()).into(),
            checksum: Checksum::default(),
        }
    }

    /// The subject of the deletes of a row's key.
    pub fn key(&mut self, values: Row<'_>) -> Digest {
        let named = self.key.iter().map(|&column| (self.table.columns[column].name(), values.get(column)));
        digest(self.checksum.of([("_delete", self.version_name)].into_iter().chain(named)))
    }

    /// The digest of a row's scope, from which the two subjects below follow.
    pub fn scope(&mut self, values: Row<'_>) -> Digest {
        digest(self.table.scope_checksum(&mut self.checksum, &self.scope, |column| values.get(column)))
    }

    /// The subject whose version is that of a scope's newest snapshot.
    pub fn snapshot(&mut self, scope: &Digest) -> Digest {
        digest(self.checksum.of([("_scope", Value::Bytes(scope)), ("_snapshot", self.version_name)].into_iter()))
    }

    /// The subject whose version is the id of the last load that has delivered a scope.
    pub fn delivery(&mut self, scope: &Digest) -> Digest {
        digest(self.checksum.of([("_delivery", Value::Bytes(scope))].into_iter()))
    }
}

/// The ledger's versions for one table. Deletes and snapshots are never merged in groups, so there is one load.
#[derive(Clone, Copy)]
pub struct VersionHistory<'a> {
    pub job: &'a Job<'a>,
    pub table: &'a TablePlan,
}

impl VersionHistory<'_> {
    pub fn is_empty(self, db: &mut Db) -> Result<bool> {
        Ok(!versions::any_of_table(db, &self.table.name)?)
    }

    /// The highest version that any feed has recorded for each of the subjects that has one.
    pub fn find(self, db: &mut Db, subjects: &[Digest]) -> Result<FxHashMap<Digest, Version>> {
        let mut highest = FxHashMap::<Digest, Version>::default();
        for batch in subjects.chunks(BATCH_SIZE) {
            for stored in versions::find(db, &self.table.name, batch)? {
                let version = Version::parse(Some(&stored.version))?;
                let known = highest.entry(stored.subject).or_default();
                if version > *known {
                    *known = version;
                }
            }
        }
        Ok(highest)
    }

    /// Records each version that is higher than the feed's last one for its subject. No subject may appear twice.
    pub fn raise<'v>(self, db: &mut Db, delivered: impl Iterator<Item = (Digest, &'v Version)>) -> Result<()> {
        let job = self.job;
        let name = &self.table.name;
        let mut delivered = delivered.peekable();
        while delivered.peek().is_some() {
            let mut batch: FxHashMap<Digest, &Version> = delivered.by_ref().take(BATCH_SIZE).collect();
            let subjects: Vec<Digest> = batch.keys().copied().collect();
            for stored in versions::find(db, name, &subjects)?.iter().filter(|stored| stored.feed_id == job.feed.id) {
                let known = Version::parse(Some(&stored.version))?;
                if batch.get(&stored.subject).is_some_and(|version| **version <= known) {
                    batch.remove(&stored.subject);
                }
            }
            let risen = batch.into_iter().filter_map(|(subject, version)| {
                Some(NewVersion { subject, version: version.as_text()?, load_id: job.load().id })
            });
            versions::replace(db, job.feed.id, name, &risen.collect::<Vec<_>>(), job.journal.entry_id())?;
        }
        Ok(())
    }
}
