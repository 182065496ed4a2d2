//! Decides for each delivered scope whether the file is its newest snapshot.
//!
//! A scope's version is the highest among its stored rows. The ledger records the version too if those rows can be
//! deleted, or if the snapshot was empty.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::Precedence;
use super::history::{Subjects, VersionHistory};
use super::scan::{ColumnScan, ScannedColumns, ScannedRow};
use crate::error::{Error, Result};
use crate::problem::{Position, Violation};
use crate::rows::Version;
use crate::shape::plan::{ColumnId, SnapshotVersion};
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::store::ledger::{reject_keys, versions};
use crate::store::merge::conditions::{has_scope, row_column};
use crate::store::merge::workspace::work_column;
use crate::value::{ColumnType, Digest, OpenRow, Row, Rows, Value};

/// What keeps a load from deleting all the rows that its scopes lack.
#[derive(Default, Clone)]
pub struct ScopeLimits {
    /// The scopes in which nothing is deleted as missing.
    pub withheld: FxHashSet<Digest>,
    /// Where deltas come between snapshots: the version of each delivered snapshot. Newer rows stay.
    pub versions: FxHashMap<Digest, Version>,
}

/// Only the exceptions are listed. A file that arrives in order has none.
#[derive(Default)]
pub(super) struct ScopeVerdicts {
    /// The scopes that have had a newer snapshot.
    pub late: FxHashSet<Digest>,
    pub limits: ScopeLimits,
    /// Where deltas come between snapshots: the version of each scope's newest snapshot before this load.
    floors: FxHashMap<Digest, Version>,
    /// In a retry, the scopes whose earlier snapshots are all older.
    newer: FxHashSet<Digest>,
    /// The snapshots that are replaced by another in the same file, by scope and version.
    replaced: FxHashSet<(Digest, Version)>,
}

impl ScopeVerdicts {
    #[inline]
    pub fn precedence(&self, subjects: &mut Subjects<'_>, values: Row<'_>, is_delta: bool) -> Precedence {
        if self.late.is_empty() && self.newer.is_empty() && self.replaced.is_empty() && self.floors.is_empty() {
            return Precedence::Undecided;
        }
        let scope = subjects.scope(values);
        let version = Version::of_row(subjects.table.version(), values);
        let is_below =
            |versions: &FxHashMap<Digest, Version>| versions.get(&scope).is_some_and(|floor| version < *floor);
        if self.late.contains(&scope) || is_below(&self.floors) {
            Precedence::Older
        } else if (is_delta && is_below(&self.limits.versions)) || self.replaced.contains(&(scope, version)) {
            Precedence::Replaced
        } else if self.newer.contains(&scope) {
            Precedence::Newer
        } else {
            Precedence::Undecided
        }
    }
}

#[derive(Default)]
struct ScopeVersions {
    /// The line on which the scope first appears.
    line: u64,
    /// The scope's highest version in the file.
    version: Version,
    /// Whether some row has `version`.
    has_rows: bool,
    has_several_versions: bool,
    /// The scope's highest version before this load.
    stored_version: Version,
}

impl ScopeVersions {
    fn note(&mut self, version: Version, is_row: bool) {
        // A scope with neither a row nor a version takes effect in order of arrival.
        if !is_row && version.is_absent() {
            return;
        }
        self.has_several_versions |= self.is_dated() && version != self.version;
        if version > self.version {
            self.version = version;
            self.has_rows = is_row;
        } else if version == self.version {
            self.has_rows |= is_row;
        }
    }

    /// Rows with no version count as older than any other.
    fn is_dated(&self) -> bool {
        self.has_rows || !self.version.is_absent()
    }
}

struct SnapshotSurvey<'s, 'a, 'p> {
    scan: &'s mut ColumnScan<'a, 'p>,
    history: VersionHistory<'p>,
    subjects: Subjects<'a>,
    /// A scope's index here is its number in the workspace.
    scopes: IndexMap<Digest, ScopeVersions, FxBuildHasher>,
    /// For each scope, the columns in which it has NULL.
    null_patterns: BTreeSet<Vec<ColumnId>>,
    verdicts: ScopeVerdicts,
}

/// `is_followed` means that this is a retry, and another file has been loaded since the retried load.
pub(super) fn survey(db: &mut Db, scan: &mut ColumnScan<'_, '_>, is_followed: bool) -> Result<ScopeVerdicts> {
    let ColumnScan { job, target, .. } = *scan;
    let table = target.plan;
    if !target.strategy.is_snapshot || !job.delivery.extracts.is_empty() {
        return Ok(ScopeVerdicts::default());
    }
    let file_load_id = job.delivery.file_load_id();
    let may_be_overtaken = target.strategy.completes_file && is_followed;
    let may_overtake = reject_keys::any_rejects_before(db, job.feed.id, file_load_id)?;
    if table.snapshot_version.is_none() && !may_be_overtaken && !may_overtake {
        return Ok(ScopeVerdicts::default());
    }
    let mut survey = SnapshotSurvey {
        scan,
        history: VersionHistory { job, table },
        subjects: Subjects::new(table),
        scopes: IndexMap::default(),
        null_patterns: BTreeSet::new(),
        verdicts: ScopeVerdicts::default(),
    };
    survey.read_delivered_scopes(db)?;
    if let Some(kind) = table.snapshot_version {
        // A stored row's version may be that of a delta.
        if !table.has_dated_deltas() {
            survey.read_stored_versions(db)?;
        }
        survey.read_recorded_versions(db)?;
        survey.compare_versions(kind);
        if kind == SnapshotVersion::OfScope {
            survey.find_replaced_snapshots(db)?;
        }
        survey.record_versions(db)?;
    }
    if may_be_overtaken {
        survey.withhold_overtaken_scopes(db, file_load_id)?;
    }
    if may_overtake {
        survey.record_deliveries(db, file_load_id)?;
    }
    // The pass lists the scopes again, without the withheld ones.
    db.clear_scratch(&target.workspace.scopes)?;
    Ok(survey.verdicts)
}

impl SnapshotSurvey<'_, '_, '_> {
    /// Collects the delivered scopes, and lists them in the workspace.
    fn read_delivered_scopes(&mut self, db: &mut Db) -> Result<()> {
        let target = self.scan.target;
        let table = target.plan;
        let version = if table.snapshot_version.is_some() { table.version() } else { &[] };
        let row_columns = [table.scope(), version].concat();
        let scope_names = table.scope().iter().map(|&column| work_column(column));
        let names: Vec<String> = ["_id".to_owned()].into_iter().chain(scope_names).collect();
        let snapshots = &self.scan.job.delivery.snapshots[target.index];
        let Self { scan, subjects, scopes, null_patterns, .. } = self;
        let mut add = |db: &mut Db, rows: &[ScannedRow<'_>], are_rows: bool| {
            let mut new_scopes = Rows::new(names.len());
            for ScannedRow { line, element, values, .. } in rows {
                let number = Value::count(scopes.len() as u64);
                let scope = scopes.entry(subjects.scope(*values)).or_insert_with(|| {
                    new_scopes.push(number);
                    table.scope().iter().for_each(|&column| new_scopes.push(values.get(column)));
                    null_patterns.insert(table.null_scope_columns(*values));
                    ScopeVersions { line: *line, ..ScopeVersions::default() }
                });
                if snapshots.contain(*element) {
                    scope.note(Version::of_row(version, *values), are_rows);
                }
            }
            db.insert(&target.workspace.scopes, &names, &new_scopes)
        };
        for (index, input) in table.inputs.iter().enumerate().take_while(|(_, input)| !input.is_delete) {
            if let Some(stream) = &input.scopes {
                let scope_columns = ScannedColumns { input: index, stream, columns: &input.scope_stream_columns };
                scan.run(db, scope_columns, |db, rows| add(db, rows, false))?;
            }
            let rows = ScannedColumns { input: index, stream: &input.rows, columns: &row_columns };
            scan.run(db, rows, |db, rows| add(db, rows, true))?;
        }
        if table.scope().is_empty() {
            let mut values = OpenRow::default();
            values.reset(table.columns.len());
            add(db, &[ScannedRow { serial: 0, line: 0, element: 0, parent: None, values: values.view() }], false)?;
        }
        Ok(())
    }

    fn read_stored_versions(&mut self, db: &mut Db) -> Result<()> {
        let target = self.scan.target;
        let columns = || target.plan.version().iter().map(|&column| &target.columns[column]);
        let versions = Sql::list(columns().map(|column| db.engine.read(&row_column(target, &column.name), column)));
        let mut types = vec![ColumnType::BigInt];
        types.extend(target.types_of(target.plan.version()));
        let version_places: Vec<usize> = (1..types.len()).collect();
        for nulls in &self.null_patterns {
            let query = sql!(
                "SELECT DISTINCT _d._id, {versions} FROM {scopes} JOIN {table} ON {in_scope}",
                versions,
                scopes = target.workspace.scope_rows(),
                table = target.plan.name,
                in_scope =
                    Sql::all(has_scope(target, nulls, |column| row_column(target, &target.columns[column].name)))
            );
            db.query(&query, &types, &mut |page| {
                for row in page.iter() {
                    let scope = self.scopes.get_index_mut(row.count(0)? as usize);
                    let (_, scope) = scope.ok_or_else(|| Error::internal("a stored version has no delivered scope"))?;
                    let version = Version::of(row.first_of(&version_places).into());
                    if version > scope.stored_version {
                        scope.stored_version = version;
                    }
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    fn read_recorded_versions(&mut self, db: &mut Db) -> Result<()> {
        if self.history.is_empty(db)? {
            return Ok(());
        }
        let subjects: Vec<Digest> = self.scopes.keys().map(|scope| self.subjects.snapshot(scope)).collect();
        let mut recorded = self.history.find(db, &subjects)?;
        for (scope, subject) in self.scopes.values_mut().zip(&subjects) {
            if let Some(version) = recorded.remove(subject).filter(|version| *version > scope.stored_version) {
                scope.stored_version = version;
            }
        }
        Ok(())
    }

    fn compare_versions(&mut self, kind: SnapshotVersion) {
        let job = self.scan.job;
        let table = self.scan.target.plan;
        for (&digest, scope) in self.scopes.iter().filter(|_| table.has_dated_deltas()) {
            self.verdicts.floors.insert(digest, scope.stored_version.clone());
            self.verdicts.limits.versions.insert(digest, scope.version.clone());
        }
        for (&digest, scope) in self.scopes.iter().filter(|(_, scope)| scope.is_dated()) {
            if scope.version > scope.stored_version && job.load().retry_of.is_some() {
                self.verdicts.newer.insert(digest);
            }
            if scope.version >= scope.stored_version {
                continue;
            }
            self.verdicts.limits.withheld.insert(digest);
            // Otherwise the parts of the scope have separate versions, and each row is judged alone.
            if kind == SnapshotVersion::OfScope || !scope.has_several_versions {
                // A delta in the same load may be newer than the stored snapshot.
                if !table.has_dated_deltas() {
                    self.verdicts.late.insert(digest);
                }
                let message =
                    format!("{} has had a newer snapshot than this one, which is stale as a whole", table.name);
                let position = Position { line: scope.line, column: 0 };
                self.scan.merged.warn(job.load().id, Violation::new("stale", message).at(position, table.path()));
            }
        }
    }

    /// A file may have a scope in several versions. Where two of them have a key in common, the newer corrects the
    /// older and replaces it whole. Where they have none, they are parts of one snapshot, unless the newest is empty.
    fn find_replaced_snapshots(&mut self, db: &mut Db) -> Result<()> {
        if !self.scopes.values().any(|scope| scope.has_several_versions) {
            return Ok(());
        }
        let job = self.scan.job;
        let table = self.scan.target.plan;
        let columns = [table.scope(), table.key(), table.version()].concat();
        let snapshots = &job.delivery.snapshots[self.scan.target.index];
        let Self { scan, subjects, scopes, verdicts, .. } = self;
        // By scope and key: the highest version so far, and its line.
        let mut newest = FxHashMap::<(Digest, Digest), (Version, u64)>::default();
        let mut replaced_lines = Vec::new();
        for (index, input) in table.inputs.iter().enumerate().take_while(|(_, input)| !input.is_delete) {
            scan.run(db, ScannedColumns { input: index, stream: &input.rows, columns: &columns }, |_, rows| {
                for row in rows.iter().filter(|row| snapshots.contain(row.element)) {
                    let scope = subjects.scope(row.values);
                    let Some(delivered) = scopes.get(&scope).filter(|scope| scope.has_several_versions) else {
                        continue;
                    };
                    let mut loser = (Version::of_row(table.version(), row.values), row.line);
                    if !delivered.has_rows && verdicts.replaced.insert((scope, loser.0.clone())) {
                        replaced_lines.push(row.line);
                    }
                    let winner = newest.entry((scope, subjects.key(row.values))).or_insert_with(|| loser.clone());
                    if loser.0 > winner.0 {
                        std::mem::swap(winner, &mut loser);
                    }
                    if loser.0 < winner.0 && verdicts.replaced.insert((scope, loser.0)) {
                        replaced_lines.push(loser.1);
                    }
                }
                Ok(())
            })?;
        }
        for line in replaced_lines {
            let message =
                format!("the file has a newer snapshot of {} than this one, and that replaces it", table.name);
            let warning = Violation::new("stale", message).at(Position { line, column: 0 }, table.path());
            scan.merged.warn(job.load().id, warning);
        }
        Ok(())
    }

    fn record_versions(&mut self, db: &mut Db) -> Result<()> {
        let table = self.scan.target.plan;
        let may_lose_rows =
            table.announced_deletes.is_some() || table.watermark().is_some() || table.has_dated_deltas();
        let unrecoverable = self.scopes.iter().filter(|(digest, scope)| {
            (may_lose_rows || !scope.has_rows) && !self.verdicts.limits.withheld.contains(*digest)
        });
        self.history.raise(db, unrecoverable.map(|(digest, scope)| (self.subjects.snapshot(digest), &scope.version)))
    }

    /// A retry must not delete what a later file has delivered, unless the retry has the newer version.
    fn withhold_overtaken_scopes(&mut self, db: &mut Db, file_load_id: i64) -> Result<()> {
        let are_deliveries_recorded = file_load_id >= versions::first_load_id(db)?;
        let subjects: Vec<Digest> = self.scopes.keys().map(|scope| self.subjects.delivery(scope)).collect();
        let last_loads = self.history.find(db, &subjects)?;
        let this_load = Version::of(file_load_id.into());
        for (scope, subject) in self.scopes.keys().zip(&subjects) {
            let is_overtaken =
                !are_deliveries_recorded || last_loads.get(subject).is_some_and(|last| *last > this_load);
            if is_overtaken && !self.verdicts.newer.contains(scope) {
                self.verdicts.limits.withheld.insert(*scope);
            }
        }
        Ok(())
    }

    /// Records the delivered scopes, so that the retry of an earlier file can tell that this file has overtaken it.
    fn record_deliveries(&mut self, db: &mut Db, file_load_id: i64) -> Result<()> {
        let this_load = Version::of(file_load_id.into());
        let delivered = self.scopes.keys().filter(|scope| !self.verdicts.late.contains(*scope));
        self.history.raise(db, delivered.map(|scope| (self.subjects.delivery(scope), &this_load)))
    }
}
