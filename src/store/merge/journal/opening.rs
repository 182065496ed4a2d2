//! Builds a merge's journal entry from its targets, and creates the shadow tables that the entry needs.

use super::{Journal, NOT_KEPT, provisional};
use crate::error::{Error, Result};
use crate::shape::feed::Missing;
use crate::shape::plan::{Lookup, Mode, PerTable};
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::store::facts::FactColumn;
use crate::store::journal::entry::{
    self, EntryPlan, FactsEntry, HistoryEntry, JournalEntry, LookupEntry, MappingEdit, ParentEntry, TableEntry,
    VersionsEntry,
};
use crate::store::journal::shadow;
use crate::store::merge::job::Job;
use crate::store::merge::target::Target;
use crate::store::privacy;
use crate::table::{StoredColumn, TableName, TablePart};
use crate::value::ColumnType;

impl Journal {
    /// Call before the merge's transaction, since this may create tables.
    pub fn open(db: &mut Db, job: &Job<'_>) -> Result<Self> {
        let journal = Self::begin(db, job)?;
        // The merge's shadows, work tables and histories now exist, and the new ones are still empty.
        privacy::restrict_feed(db, job.feed)?;
        Ok(journal)
    }

    fn begin(db: &mut Db, job: &Job<'_>) -> Result<Self> {
        if job.settings.keep_undo.is_zero() {
            return Ok(Self::Off(NOT_KEPT.to_owned()));
        }
        match create(db, job) {
            // A login that may not create shadow tables must still be able to load.
            Err(Error::SetUp(cause) | Error::Data(cause)) if !db.is_dry_run() => {
                let reason = format!("its journal could not be made: {cause}");
                tracing::warn!(
                    "{} cannot be undone, since {reason}; keep_undo = \"0s\" asks for none",
                    job.load().title()
                );
                Ok(Self::Off(reason))
            }
            other => other,
        }
    }

    /// Reopens the journal of a merge in chunks that an earlier run began.
    pub fn resume(db: &mut Db, job: &Job<'_>) -> Result<Self> {
        let Some(entry) = entry::of_load(db, job.feed.id, job.load().id)? else {
            return Ok(Self::Off("its merge was begun with no journal".to_owned()));
        };
        let mut shadows = PerTable::new();
        for (table, target) in entry.tables().iter().zip(job.targets) {
            let open = |name: &String| match table.is_managed() {
                true => shadow::open_widened(db, name, &target.table),
                false => shadow::open(db, name),
            };
            shadows.push(table.shadows.iter().map(open).collect::<Result<_>>()?);
        }
        Ok(Self::Kept { entry, shadows })
    }
}

fn create(db: &mut Db, job: &Job<'_>) -> Result<Journal> {
    let mut tables = PerTable::new();
    let mut shadows = PerTable::new();
    for target in job.targets {
        let parts = shadows_of(db, job, target)?;
        tables.push(table_entry(db, job, target, &parts)?);
        shadows.push(parts);
    }
    let mut lookups = Vec::new();
    let all_lookups = job.plan.tables.iter().flat_map(|table| table.lookups());
    for lookup in all_lookups.filter(|lookup| lookup.missing == Missing::Insert) {
        let columns: Vec<StoredColumn> = lookup.keys.iter().map(|(column, _)| column.stored.clone()).collect();
        let shadow = shadow::ensure(db, job.feed.id, &lookup.table, &columns)?.name.name;
        let entry = LookupEntry { table: lookup.table.to_string(), keys: key_names(lookup), shadow };
        if !lookups.contains(&entry) {
            lookups.push(entry);
        }
    }
    if db.is_dry_run() {
        provisional::note(job, &mut tables, &lookups);
    }
    let loads = job.delivery.loads.iter().map(|load| load.id).collect();
    Ok(Journal::Kept {
        entry: JournalEntry::new(loads, job.now, EntryPlan::Written { tables: tables.raw, lookups }),
        shadows,
    })
}

pub(super) fn key_names(lookup: &Lookup) -> Vec<String> {
    lookup.keys.iter().map(|(column, _)| column.name().to_owned()).collect()
}

fn shadows_of(db: &mut Db, job: &Job<'_>, target: &Target<'_>) -> Result<Vec<TablePart>> {
    let plan = target.plan;
    let only_inserts = matches!(plan.mode, Mode::Append(_) | Mode::Dimension) && plan.delete_missing().is_none();
    if target.strategy.is_managed && (only_inserts || db.count_up_to(&plan.name, 1)? == 0) {
        return Ok(Vec::new());
    }
    if let Some(table) = plan.user_table() {
        // The login may be allowed to read only some columns.
        let columns = Sql::idents(table.part.columns.iter().map(|column| &column.name));
        db.execute(&sql!("SELECT {columns} FROM {} WHERE 1 = 0", plan.name, columns))?;
    }
    let parts = target.table.parts.iter().enumerate();
    parts.map(|(index, part)| shadow::ensure(db, job.feed.id, &plan.name.part(index), &part.columns)).collect()
}

fn table_entry(db: &mut Db, job: &Job<'_>, target: &Target<'_>, shadows: &[TablePart]) -> Result<TableEntry> {
    let plan = target.plan;
    let first_id = target.id_base + 1;
    // A version that resumes gets its id, and those of its children, only during the pass.
    let is_open_ended = job.plan.is_versioned(target.index);
    let new_ids =
        first_id..if is_open_ended { i64::MAX } else { first_id + job.delivery.max_rows(plan)?.cast_signed() };
    let parent = plan.parent().map(|table| -> Result<ParentEntry> {
        Ok(ParentEntry {
            table: table.into(),
            link: target.required_link()?.name.clone(),
            id: job.targets[table].required_id()?.name.clone(),
        })
    });
    let history = plan.history.as_ref().map(|spec| -> Result<HistoryEntry> {
        let was_empty = db.count_up_to(&spec.name, 1)? == 0;
        let catches_up = target.revision.needs_history && !was_empty;
        let stopped_at = if catches_up { latest_time(db, &spec.name)? } else { None };
        Ok(HistoryEntry { name: spec.name.to_string(), was_empty, stopped_at })
    });
    let mut table = TableEntry {
        name: plan.name.to_string(),
        new_ids: target.strategy.is_managed.then_some(new_ids),
        shadows: shadows.iter().map(|part| part.name.name.clone()).collect(),
        identity: Vec::new(),
        shares_identity: false,
        columns: target.columns.iter().map(|column| column.name.clone()).collect(),
        copied_on_update: None,
        key: plan.column_names(&plan.unique_columns()),
        parent: parent.transpose()?,
        history: history.transpose()?,
        edit: target
            .revision
            .mapping
            .as_ref()
            .map(|_| MappingEdit { old_mapping: target.revision.old_mapping.clone() }),
        provisional: Vec::new(),
        versions: versions_entry(db, job, target)?,
        followers: plan.followers.clone(),
    };
    table.identity = primary_key(target).unwrap_or_else(|| table.full_key());
    if table.identity.is_empty()
        && let Some(parent) = &table.parent
    {
        table.identity = vec![parent.link.clone()];
        table.shares_identity = true;
    }
    table.copied_on_update = Some(copied_on_update(target, &table)?);
    Ok(table)
}

fn versions_entry(db: &mut Db, job: &Job<'_>, target: &Target<'_>) -> Result<Option<VersionsEntry>> {
    let plan = target.plan;
    let Some(scd2) = plan.scd2() else { return Ok(None) };
    let mut facts: Vec<FactsEntry> = Vec::new();
    for fact in FactColumn::all_of(db, &plan.name)? {
        let shadow =
            shadow::ensure(db, job.feed.id, &fact.name.with_suffix(" facts"), &fact.journalled_columns())?.name.name;
        if facts.iter().all(|known| known.shadow != shadow) {
            facts.push(FactsEntry {
                table: fact.name.to_string(),
                column: fact.column.name,
                as_of: fact.as_of.name,
                id: fact.id.map(|id| id.name),
                shadow,
                provisional: Vec::new(),
            });
        }
    }
    Ok(Some(VersionsEntry { key: plan.column_names(&scd2.key), validity: scd2.validity.clone(), facts }))
}

fn latest_time(db: &mut Db, history: &TableName) -> Result<Option<i64>> {
    let query = sql!("SELECT max(coalesce(_valid_to, _valid_from)) FROM {history}", history);
    db.fetch(&query, &[ColumnType::Timestamp])?.first().map(|row| row.integer(0)).transpose()
}

/// The columns that an update writes, and the columns that find its row.
fn copied_on_update(target: &Target<'_>, table: &TableEntry) -> Result<Vec<String>> {
    let is_needed = |column: &&StoredColumn| {
        table.columns.contains(&column.name)
            || table.identity.contains(&column.name)
            || column.is_set_on_update
            || (column.name == "_deleted_at" && target.marks_deletion)
            || (table.is_managed() && column.name.starts_with('_'))
    };
    Ok(target.table.first()?.columns.iter().filter(is_needed).map(|column| column.name.clone()).collect())
}

/// The primary key, if each of its columns gets a value. SQLite does not enforce that.
fn primary_key(target: &Target<'_>) -> Option<Vec<String>> {
    let Some(table) = target.plan.user_table() else { return Some(vec!["_id".to_owned()]) };
    let is_filled = |name: &String| {
        let is_always_there = |column: &StoredColumn| column.has_default || column.is_required;
        target.plan.column_id(name).is_some() || table.part.column(name).is_some_and(is_always_there)
    };
    let key = table.keys.iter().find(|key| key.is_primary)?;
    key.columns.iter().all(is_filled).then(|| key.columns.clone())
}
