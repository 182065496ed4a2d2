//! Works out a merge's entry from its targets, and makes the shadows that it needs.

use super::{Journal, NOT_KEPT, provisional};
use crate::error::{Error, Result};
use crate::shape::feed::Missing;
use crate::shape::plan::{Lookup, Mode};
use crate::shape::table::{Part, StoredColumn, TableName};
use crate::sql::db::Db;
use crate::sql::quoted_list;
use crate::store::journal::entry::{self, Edit, Entry, History, LookupEntry, Parent, Planned, TableEntry};
use crate::store::journal::shadow;
use crate::store::merge::job::Job;
use crate::store::merge::target::Target;
use crate::store::privacy;
use crate::value::ColumnType;

impl Journal {
    /// Comes before the merge's transaction, since it may make tables.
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
            // A login that has loaded without a journal must be able to go on.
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

    /// For a merge in chunks that an earlier run has begun.
    pub fn resume(db: &mut Db, job: &Job<'_>) -> Result<Self> {
        let Some(entry) = entry::of_load(db, job.feed.id, job.load().id)? else {
            return Ok(Self::Off("its merge was begun with no journal".to_owned()));
        };
        let mut shadows = Vec::new();
        for (table, target) in entry.tables().iter().zip(job.targets) {
            let open = |name: &String| match table.is_ours() {
                true => shadow::open_widened(db, name, &target.table),
                false => shadow::open(db, name),
            };
            shadows.push(table.shadows.iter().map(open).collect::<Result<_>>()?);
        }
        Ok(Self::Kept { entry, shadows })
    }
}

fn create(db: &mut Db, job: &Job<'_>) -> Result<Journal> {
    let (mut tables, mut shadows) = (Vec::new(), Vec::new());
    for target in job.targets {
        let own = shadows_of(db, job, target)?;
        tables.push(table_entry(db, job, target, &own)?);
        shadows.push(own);
    }
    let mut lookups = Vec::new();
    for lookup in job.plan.tables.iter().flat_map(|table| table.lookups()).filter(|own| own.missing == Missing::Insert)
    {
        let columns: Vec<StoredColumn> = lookup.keys.iter().map(|(column, _)| column.stored.clone()).collect();
        let shadow = shadow::ensure(db, job.feed.id, &lookup.table, &columns)?.name.name;
        let own = LookupEntry { table: lookup.table.to_string(), keys: key_names(lookup), shadow };
        if !lookups.contains(&own) {
            lookups.push(own);
        }
    }
    if db.is_dry_run() {
        provisional::note(job, &mut tables, &lookups);
    }
    let loads = job.delivery.loads.iter().map(|load| load.id).collect();
    Ok(Journal::Kept { entry: Entry::new(loads, job.now, Planned::Written { tables, lookups }), shadows })
}

pub(super) fn key_names(lookup: &Lookup) -> Vec<String> {
    lookup.keys.iter().map(|(column, _)| column.name().to_owned()).collect()
}

fn shadows_of(db: &mut Db, job: &Job<'_>, target: &Target<'_>) -> Result<Vec<Part>> {
    let plan = target.plan;
    let only_inserts = matches!(plan.mode, Mode::Append(_) | Mode::Dimension) && plan.delete_missing().is_none();
    if target.strategy.has_bookkeeping && (only_inserts || db.count_up_to(&plan.name, 1)? == 0) {
        return Ok(Vec::new());
    }
    if let Some(table) = plan.user_table() {
        // The login may be allowed to read only some columns.
        let columns: Vec<&str> = table.part.columns.iter().map(|column| column.name.as_str()).collect();
        db.execute(&format!("SELECT {} FROM {} WHERE 1 = 0", quoted_list(&columns), target.name()))?;
    }
    let parts = target.table.parts.iter().enumerate();
    parts.map(|(index, part)| shadow::ensure(db, job.feed.id, &plan.name.part(index), &part.columns)).collect()
}

fn table_entry(db: &mut Db, job: &Job<'_>, target: &Target<'_>, shadows: &[Part]) -> Result<TableEntry> {
    let (plan, first_id) = (target.plan, target.id_base + 1);
    let new_ids = first_id..first_id + job.delivery.rows_for(plan)?.cast_signed();
    let parent = plan.parent().map(|table| -> Result<Parent> {
        Ok(Parent {
            table,
            link: target.required_link()?.name.clone(),
            id: job.targets[table].required_id()?.name.clone(),
        })
    });
    let history = plan.history.as_ref().map(|spec| -> Result<History> {
        let was_empty = db.count_up_to(&spec.name, 1)? == 0;
        let catches_up = target.revision.needs_history && !was_empty;
        let stopped_at = if catches_up { latest_time(db, &spec.name)? } else { None };
        Ok(History { name: spec.name.to_string(), was_empty, stopped_at })
    });
    let mut table = TableEntry {
        name: plan.name.to_string(),
        new_ids: target.strategy.has_bookkeeping.then_some(new_ids),
        shadows: shadows.iter().map(|part| part.name.name.clone()).collect(),
        identity: Vec::new(),
        shares_identity: false,
        columns: target.columns.iter().map(|column| column.name.clone()).collect(),
        copied_on_update: None,
        key: plan.key().iter().map(|&index| target.columns[index].name.clone()).collect(),
        parent: parent.transpose()?,
        history: history.transpose()?,
        edit: target.revision.mapping.as_ref().map(|_| Edit { old_mapping: target.revision.old_mapping.clone() }),
        provisional: Vec::new(),
    };
    table.identity = primary_key(target).unwrap_or_else(|| table.full_key());
    if let Some(parent) = table.parent.as_ref().filter(|_| table.identity.is_empty()) {
        (table.identity, table.shares_identity) = (vec![parent.link.clone()], true);
    }
    table.copied_on_update = Some(copied_on_update(target, &table)?);
    Ok(table)
}

fn latest_time(db: &mut Db, history: &TableName) -> Result<Option<i64>> {
    let sql = format!("SELECT max(coalesce(_valid_to, _valid_from)) FROM {}", history.sql());
    Ok(db.fetch(&sql, &[ColumnType::Timestamp])?.first().map(|row| row.integer(0)))
}

/// The columns that an update writes, and the columns that find its row.
fn copied_on_update(target: &Target<'_>, table: &TableEntry) -> Result<Vec<String>> {
    let is_needed = |column: &&StoredColumn| {
        table.columns.contains(&column.name)
            || table.identity.contains(&column.name)
            || column.is_set_on_update
            || (column.name == "_deleted_at" && target.marks_deletion)
            || (table.is_ours() && column.name.starts_with('_'))
    };
    Ok(target.table.first()?.columns.iter().filter(is_needed).map(|column| column.name.clone()).collect())
}

/// If each of its columns gets a value, which SQLite does not insist on.
fn primary_key(target: &Target<'_>) -> Option<Vec<String>> {
    let Some(table) = target.plan.user_table() else { return Some(vec!["_id".to_owned()]) };
    let is_filled = |name: &String| {
        let is_always_there = |column: &StoredColumn| column.has_default || column.is_required;
        target.plan.column_index(name).is_some() || table.part.column(name).is_some_and(is_always_there)
    };
    let key = table.keys.iter().find(|key| key.is_primary)?;
    key.columns.iter().all(is_filled).then(|| key.columns.clone())
}
