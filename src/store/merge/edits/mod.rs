//! Makes an edited feed give right rows, or refuses it.
//!
//! The ledger has each table's mapping as of its last merge. Where the plan's differs, `guards` refuse what would
//! double rows, `checksums` and the history are brought up to date, and `overlap` allows for the columns that older
//! rows lack.

mod checksums;
mod guards;
mod overlap;

pub use overlap::OlderRows;

use super::pass::Job;
use super::target::Target;
use super::{Staged, history};
use crate::error::Result;
use crate::shape::feed::Settings;
use crate::shape::plan::{Level, Mode, Plan, TablePlan};
use crate::shape::table::Table;
use crate::store::db::Db;
use crate::store::evolve;
use crate::store::ledger::Feed;
use crate::store::ledger::mappings::{self, ColumnMapping, Mapping};

/// What a merge does about one table before it writes any row.
#[derive(Debug, Clone, Default)]
pub struct Revision {
    /// The mapping to store, if it has changed.
    mapping: Option<Mapping>,
    /// The stored checksums cover other columns than the delivered ones.
    pub needs_checksums: bool,
    /// The table has been written while its history was off.
    needs_history: bool,
    /// The columns that were added to an `append` table, each with the level of the newest row that lacks it.
    added: Vec<(usize, Level)>,
}

/// One table under review.
struct Review<'a> {
    feed: &'a Feed,
    plan: &'a Plan,
    table: &'a TablePlan,
    settings: &'a Settings,
    staged: &'a Staged<'a>,
    /// As it is before this merge alters it.
    stored: Table,
}

/// What the settings of earlier loads show, for a table whose mapping is not stored.
struct Past {
    was_edited: bool,
    is_edited_now: bool,
    /// The hashes of the settings that had no `[tables]`.
    default_plans: Vec<String>,
}

/// A revision for each table of the plan. This comes before any table is altered.
pub fn review(
    db: &mut Db,
    feed: &Feed,
    plan: &Plan,
    settings: &Settings,
    staged: &Staged<'_>,
) -> Result<Vec<Revision>> {
    if !settings.has_tables() {
        return Ok(vec![Revision::default(); plan.tables.len()]);
    }
    let (mut known, mut revisions) = (mappings::of_feed(db, feed.id)?, Vec::new());
    for table in &plan.tables {
        let old = known.remove(&table.name.to_string());
        let mut new = mapping(plan, table, old.as_ref());
        let mut revision = Revision::default();
        if old.as_ref() != Some(&new) {
            let stored = match table.user_table() {
                Some(users) => Table { parts: vec![users.part.clone()] },
                None => evolve::own_table(db, feed, &table.name)?,
            };
            if !stored.parts.is_empty() && db.count_up_to(&table.name, 1)? > 0 {
                revision = Review { feed, plan, table, settings, staged, stored }.revise(db, old.as_ref(), &mut new)?;
            } else {
                revision.needs_history = new.history;
                new.columns.values_mut().for_each(|column| column.added_at = None);
            }
            revision.mapping = Some(new.clone());
        }
        revision.added = overlap::added_columns(table, &new, staged.converter);
        revisions.push(revision);
    }
    Ok(revisions)
}

/// Carries a revision out, in the merge's transaction.
pub fn apply(db: &mut Db, job: &Job<'_>, target: &Target<'_>) -> Result<()> {
    let revision = &target.revision;
    if revision.needs_checksums {
        checksums::recompute(db, target)?;
    }
    history::catch_up(db, job, target, revision.needs_history)?;
    let name = target.plan.name.to_string();
    revision.mapping.iter().try_for_each(|mapping| mappings::save(db, job.feed.id, &name, mapping))
}

fn mapping(plan: &Plan, table: &TablePlan, old: Option<&Mapping>) -> Mapping {
    let names = |columns: &[usize]| columns.iter().map(|&index| table.columns[index].name().to_owned()).collect();
    let columns = table.columns.iter().map(|column| {
        let added_at = old.and_then(|old| old.columns.get(column.name())?.added_at.clone());
        let family = column.value_type().family();
        (column.name().to_owned(), ColumnMapping { family, is_checksummed: column.is_checksummed, added_at })
    });
    let mode = match table.mode {
        Mode::Copy { .. } | Mode::Append(_) => "append",
        Mode::Replace { .. } => "replace",
        Mode::Upsert { .. } => "upsert",
        Mode::Dimension => "dimension",
        Mode::Child { .. } => "child",
    };
    Mapping {
        mode: mode.to_owned(),
        parent: table.parent().map(|parent| plan.tables[parent].name.to_string()),
        key: names(table.key()),
        scope: names(table.scope()),
        watermark: names(table.watermark().map_or(&[], |watermark| &watermark.columns)),
        history: table.history.is_some(),
        columns: columns.collect(),
    }
}

impl Review<'_> {
    /// For a table that has rows.
    fn revise(&self, db: &mut Db, old: Option<&Mapping>, new: &mut Mapping) -> Result<Revision> {
        let has_checksums =
            self.table.user_table().is_none() && matches!(self.table.mode, Mode::Upsert { .. } | Mode::Child { .. });
        let (covers_others, was_unrecorded) = match old {
            Some(old) => {
                guards::check_edit(db, self, old, new)?;
                (self.covers_other_columns(old, new), !old.history)
            }
            None => {
                let past = self.past(db)?;
                if past.is_edited_now {
                    guards::check_all(db, self, &past.default_plans)?;
                }
                if !past.was_edited {
                    return Ok(Revision::default());
                }
                (true, true)
            }
        };
        overlap::note_added_columns(db, self, old, new)?;
        Ok(Revision {
            needs_checksums: has_checksums && covers_others,
            needs_history: new.history && was_unrecorded,
            ..Revision::default()
        })
    }

    /// A column that is new to the table is NULL in every row, and so changes no checksum.
    fn covers_other_columns(&self, old: &Mapping, new: &Mapping) -> bool {
        let coverage = |mapping: &Mapping, name: &str| {
            mapping.columns.get(name).filter(|column| column.is_checksummed).map(|column| column.family)
        };
        old.mode != new.mode || self.stored.columns().any(|own| coverage(old, &own.name) != coverage(new, &own.name))
    }

    fn past(&self, db: &mut Db) -> Result<Past> {
        let earlier = self.feed.merged_settings(db)?;
        let differs = |(_, other): &(String, Settings)| {
            other.file.text != self.settings.file.text || other.keys().xsd != self.settings.keys().xsd
        };
        let default_plans = earlier.iter().filter(|(_, other)| !other.has_tables()).map(|(hash, _)| hash.clone());
        Ok(Past {
            was_edited: earlier.iter().any(differs),
            is_edited_now: earlier.last().is_some_and(differs),
            default_plans: default_plans.collect(),
        })
    }

    /// Whether a stored row `m` meets a condition.
    fn has_row(&self, db: &mut Db, condition: &str) -> Result<bool> {
        Ok(db.integer(&format!("SELECT 1 FROM {} WHERE {condition} LIMIT 1", self.stored.joined("m")))?.is_some())
    }
}
