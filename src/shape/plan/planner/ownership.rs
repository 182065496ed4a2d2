//! Decides whether a table is a managed table or a user table, and checks its plan against what the database has.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use super::Planner;
use super::draft::ColumnDraft;
use super::names::check_column_name;
use crate::error::Result;
use crate::shape::feed::TableSection;
use crate::shape::plan::existing::find_column;
use crate::shape::plan::{
    ColumnId, ColumnSource, ExistingTable, Input, LINEAGE, Mode, Owner, PerColumn, TablePlan, UserTable,
};
use crate::table::StoredTable;
use crate::value::ColumnType;

/// A merge reads all of a row in one query, and PostgreSQL returns at most 1,664 columns.
const MAX_COLUMNS: usize = 1600;

impl Planner<'_> {
    /// Gives the columns the names and types that they have in the user table, if `existing` is one. Removes and
    /// returns the generated columns that the table cannot take, whose values are reported as unmapped.
    pub(super) fn fit_to_user_table(
        &self,
        existing: &ExistingTable,
        columns: &mut PerColumn<ColumnDraft>,
    ) -> Result<Vec<ColumnDraft>> {
        let ExistingTable::User(UserTable { part, .. }) = existing else { return Ok(Vec::new()) };
        let is_writable = |name: &str| find_column(&part.name, &part.columns, name).is_ok_and(|to| !to.is_generated);
        let spare = columns.raw.extract_if(.., |draft| !draft.is_listed && !is_writable(draft.column.name())).collect();
        for draft in columns {
            let stored = find_column(&part.name, &part.columns, draft.column.name());
            draft.adopt(stored.map_err(|reason| {
                self.file.error(draft.span.clone(), format!("{reason} (xmlstage did not make it, so never alters it)"))
            })?);
        }
        Ok(spare)
    }

    /// Sets the table's owner and its history.
    pub(super) fn assign_owner(
        &mut self,
        plan: &mut TablePlan,
        title: Range<usize>,
        section: &TableSection,
        existing: ExistingTable,
        columns: &PerColumn<ColumnDraft>,
    ) -> Result<()> {
        let name = &plan.name;
        let file = self.file;
        let error = |reason: String| file.error(title.clone(), reason);
        let count = columns.len();
        if count > MAX_COLUMNS {
            return Err(error(format!("{name} has {count} columns; the limit for a written table is {MAX_COLUMNS}")));
        }
        let mut seen = HashSet::new();
        if let Some(duplicate) = columns.iter().find(|draft| !seen.insert(draft.column.name().to_lowercase())) {
            let reason = format!(
                "the column {} is mapped twice, if letter case is ignored; give each its own name in columns",
                duplicate.column.name()
            );
            return Err(file.error(duplicate.span.clone(), reason));
        }
        if !matches!(existing, ExistingTable::User(_)) {
            self.check_part_names(name, title.clone())?;
        }
        match existing {
            ExistingTable::OtherFeed(feed, _) => {
                let reason = format!("the table {name} belongs to the feed {feed}; --name {feed} loads into that feed");
                return Err(error(reason));
            }
            ExistingTable::User(table) => {
                let is_unseen = |input: &Input| input.rows.selection.as_ref().is_some_and(|from| from.nodes.is_empty());
                // A table that takes all columns does not know them until a file has had its element.
                if !section.takes_all_columns() || !plan.inputs.iter().all(is_unseen) {
                    check_required_columns(plan, &table).map_err(error)?;
                }
                check_user_table(plan, &table).map_err(error)?;
                link_to_parent(plan).map_err(error)?;
                plan.owner = Owner::User(table);
            }
            existing => {
                if !self.is_provisional {
                    self.check_table_name(name).map_err(error)?;
                    let is_from_source =
                        |draft: &ColumnDraft| file.is_for_sync() && !matches!(draft.sources[..], [ColumnSource::Null]);
                    for draft in columns.iter().filter(|draft| draft.is_listed || is_from_source(draft)) {
                        check_column_name(draft.column.name()).map_err(|why| file.error(draft.span.clone(), why))?;
                    }
                }
                self.record_dimension(plan, matches!(existing, ExistingTable::Managed { has_rows: true, .. }))
                    .map_err(error)?;
                if let ExistingTable::Managed { table, .. } = &existing {
                    check_ordering_columns(plan, table).map_err(error)?;
                }
                plan.owner = Owner::Managed(self.spec(plan));
            }
        }
        if let Some(history) = section.history.as_ref().filter(|wanted| *wanted.get_ref()) {
            plan.history = Some(self.history(plan, history.span())?);
            plan.is_referred_to = true;
        }
        Ok(())
    }

    /// Records a dimension's columns in the layout. Only their checksums identify its rows, so a change to the columns
    /// that would alter the checksums of stored rows is refused.
    fn record_dimension(&mut self, plan: &TablePlan, has_rows: bool) -> Result<(), String> {
        let mapped = plan.columns.iter().filter(|column| LINEAGE.iter().all(|&(name, ..)| name != column.name()));
        let columns =
            mapped.map(|column| (column.name().to_owned(), (column.stored.column_type, column.is_checksummed)));
        let planned: Option<BTreeMap<_, _>> = matches!(plan.mode, Mode::Dimension).then(|| columns.collect());
        let entry = self.layout.main_tables.entry(plan.name.to_string()).or_default();
        let stored = std::mem::replace(&mut entry.dimension, planned.clone());
        let planned = match planned {
            Some(planned) if has_rows => planned,
            _ => return Ok(()),
        };
        let refusal = |change: String| {
            Err(format!(
                "{change}, which would change the checksums of the dimension {}; load into a table with a new name",
                plan.name
            ))
        };
        let Some(stored) = stored else { return refusal("the table was filled in another mode".to_owned()) };
        for (name, (old, was_checksummed)) in stored {
            let is_alike = |new: ColumnType| {
                new == old || (new.is_text() && old.is_text()) || (new.is_exact_number() && old.is_exact_number())
            };
            match planned.get(&name) {
                // An `_extra` column comes and goes with `on_unknown`, and counts as NULL while it is absent.
                None if name.ends_with("_extra") => {}
                None => return refusal(format!("the column {name} would be removed or renamed")),
                Some(&(new, _)) if !is_alike(new) => {
                    return refusal(format!("the column {name} would go from {old} to {new}"));
                }
                Some(&(_, is_checksummed)) if is_checksummed != was_checksummed => {
                    return refusal(format!("ignore_changes would change for the column {name}"));
                }
                Some(_) => {}
            }
        }
        Ok(())
    }
}

/// A column whose types disagree is widened to text, in which "10" sorts before "9".
fn check_ordering_columns(plan: &TablePlan, stored: &StoredTable) -> Result<(), String> {
    for &id in plan.ordering_columns().iter().chain(plan.watermark_columns()) {
        let new = &plan.columns[id].stored;
        if let Some(old) = stored.column(&new.name)
            && old.column_type.widen(new.column_type).is_text()
        {
            return Err(format!(
                "{}.{} is stored as {}, so it cannot order rows as {}; map the value to a column with a new name",
                plan.name, old.name, old.column_type, new.column_type
            ));
        }
    }
    Ok(())
}

fn check_required_columns(plan: &TablePlan, table: &UserTable) -> Result<(), String> {
    let name = &plan.name;
    if plan.columns.is_empty() {
        return Err(format!("no column of the table {name} is named like a part of the element; list the columns"));
    }
    if let Some(column) = table.unfilled_column(|column| plan.column_id(column).is_some()) {
        return Err(format!("the column {name}.{column} is NOT NULL and has no default, but nothing is mapped to it"));
    }
    Ok(())
}

fn check_user_table(plan: &TablePlan, table: &UserTable) -> Result<(), String> {
    let name = &plan.name;
    if let Some(column) = plan.columns.iter().find(|column| column.stored.is_generated) {
        return Err(format!("the database always generates {name}.{}, so nothing can be mapped to it", column.name()));
    }
    let deleted_at = table.part.column("_deleted_at");
    if plan.has_soft_deletes() && deleted_at.is_none_or(|column| column.column_type != ColumnType::Timestamp) {
        return Err(format!(
            "a soft delete needs a timestamp column _deleted_at in {name}, which xmlstage did not make and never alters"
        ));
    }
    if plan.delete_missing().is_some() && plan.key().is_empty() && table.id().is_none() {
        return Err(format!("delete_missing needs a key, or a primary key of one column in {name}"));
    }
    Ok(())
}

/// Chooses the column of a user table that holds the parent's id: the `ref` to the nearest ancestor element.
fn link_to_parent(plan: &mut TablePlan) -> Result<(), String> {
    let Mode::Child { parent, link, .. } = &mut plan.mode else { return Ok(()) };
    let levels_up = |input: &Input, column: ColumnId| match &input.sources[column] {
        ColumnSource::Reference(link, _) => link.element.selector.as_ref()?.expression.levels_up(),
        _ => None,
    };
    let candidates = plan.columns.keys().filter(|&column| plan.columns[column].refers_to == Some(*parent));
    let ranked = candidates.filter_map(|column| {
        let levels = plan.inputs.iter().map(|input| levels_up(input, column)).sum::<Option<usize>>()?;
        Some((levels == 0, levels, column))
    });
    *link = ranked.min().map(|(.., column)| column);
    if link.is_none() {
        return Err(format!(
            "the table {} needs a column that points at its parent's row, as in {{ ref = \"PARENT\", at = \"..\" }}",
            plan.name
        ));
    }
    Ok(())
}
