//! Settles whose a written table is: ours, to be made to measure, or the user's, to be filled as it stands.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use super::columns::Mapped;
use super::existing::find_column;
use super::names::check_column_name;
use super::written::Planner;
use super::{Existing, Input, LINEAGE, Mode, Owner, Source, TablePlan, UserTable};
use crate::error::Result;
use crate::shape::feed::TableSection;
use crate::shape::table::Table;
use crate::value::ColumnType;

/// A merge reads all of a row in one query, and PostgreSQL returns at most 1,664 columns.
const MAX_COLUMNS: usize = 1600;

impl Planner<'_> {
    /// Gives the columns the names and types that the user's table has, if it is one.
    /// Returns those of an element's own that it has no place for.
    pub(super) fn fit_to_user_table(&self, existing: &Existing, columns: &mut Vec<Mapped>) -> Result<Vec<Mapped>> {
        let Existing::Users(UserTable { part, .. }) = existing else { return Ok(Vec::new()) };
        // What it has no column for is reported as unmapped, if it holds data.
        let is_spare = |mapped: &mut Mapped| {
            !mapped.is_listed
                && !find_column(&part.name, &part.columns, mapped.column.name()).is_ok_and(|own| !own.is_generated)
        };
        let spare = columns.extract_if(.., is_spare).collect();
        for mapped in columns {
            let stored = find_column(&part.name, &part.columns, mapped.column.name());
            mapped.adopt(stored.map_err(|reason| {
                self.file.error(mapped.span.clone(), format!("{reason} (xmlstage did not make it, so never alters it)"))
            })?);
        }
        Ok(spare)
    }

    /// Gives a table its owner and its history. `mapped` are its columns.
    pub(super) fn settle_owner(
        &mut self,
        plan: &mut TablePlan,
        title: Range<usize>,
        section: &TableSection,
        existing: Existing,
        mapped: &[Mapped],
    ) -> Result<()> {
        let name = &plan.name;
        let file = self.file;
        let wrong = |reason: String| file.error(title.clone(), reason);
        if mapped.len() > MAX_COLUMNS {
            return Err(wrong(format!(
                "{name} has {} columns; the limit for a written table is {MAX_COLUMNS}",
                mapped.len()
            )));
        }
        let mut seen = HashSet::new();
        if let Some(twice) = mapped.iter().find(|mapped| !seen.insert(mapped.column.name().to_lowercase())) {
            return Err(file.error(
                twice.span.clone(),
                format!(
                    "the column {} is mapped twice, if letter case is ignored; give each its own name in columns",
                    twice.column.name()
                ),
            ));
        }
        if !matches!(existing, Existing::Users(_)) {
            self.check_part_names(&plan.name, title.clone(), matches!(existing, Existing::Unknown))?;
        }
        match existing {
            Existing::OtherFeeds(feed, _) => {
                return Err(wrong(format!(
                    "the table {} belongs to the feed {feed}; --name {feed} loads into that feed",
                    plan.name
                )));
            }
            Existing::Users(table) => {
                plan.owner = Owner::User(table);
                let is_unseen = |input: &Input| input.rows.selection.as_ref().is_some_and(|own| own.spots.is_empty());
                let knows_columns = !section.takes_all_columns() || !plan.inputs.iter().all(is_unseen);
                check_user_table(plan, knows_columns).map_err(wrong)?;
            }
            existing => {
                if !matches!(existing, Existing::Unknown) {
                    self.check_table_name(&plan.name).map_err(wrong)?;
                    for each in mapped.iter().filter(|each| each.is_listed || file.is_for_sync()) {
                        check_column_name(each.column.name())
                            .map_err(|reason| file.error(each.span.clone(), reason))?;
                    }
                }
                self.check_stored(plan, matches!(existing, Existing::Ours { has_rows: true, .. })).map_err(wrong)?;
                if let Existing::Ours { table, .. } = &existing {
                    check_order(plan, table).map_err(wrong)?;
                }
                plan.owner = Owner::Ours(self.spec(plan));
            }
        }
        if let Some(history) = section.history.as_ref().filter(|wanted| *wanted.get_ref()) {
            plan.history = Some(self.history(plan, history.span())?);
            plan.is_referred_to = true;
        }
        Ok(())
    }

    /// A dimension's rows are known by their checksums alone, so nothing may change those.
    fn check_stored(&mut self, plan: &TablePlan, has_rows: bool) -> Result<(), String> {
        let columns = plan
            .columns
            .iter()
            .filter(|column| LINEAGE.iter().all(|&(name, ..)| name != column.name()))
            .map(|column| (column.name().to_owned(), (column.stored.column_type, column.is_checksummed)));
        let planned: Option<BTreeMap<String, (ColumnType, bool)>> =
            matches!(plan.mode, Mode::Dimension).then(|| columns.collect());
        let entry = self.layout.main_tables.entry(plan.name.to_string()).or_default();
        let stored = std::mem::replace(&mut entry.dimension, planned.clone());
        let Some(planned) = planned.filter(|_| has_rows) else { return Ok(()) };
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
                // It comes and goes with on_unknown, and is NULL whenever it is not there.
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

/// A column whose types disagree becomes text, in which "10" comes before "9".
fn check_order(plan: &TablePlan, stored: &Table) -> Result<(), String> {
    let ordering = plan.version().iter().chain(plan.watermark().into_iter().flat_map(|watermark| &watermark.columns));
    let mut pairs =
        ordering.filter_map(|&index| Some((&plan.columns[index].stored, stored.column(plan.columns[index].name())?)));
    match pairs.find(|(new, old)| old.column_type.widen(new.column_type).is_text()) {
        Some((new, old)) => Err(format!(
            "{}.{} is stored as {}, so it cannot order rows as {}; map the value to a column with a new name",
            plan.name, old.name, old.column_type, new.column_type
        )),
        None => Ok(()),
    }
}

/// A table that takes all of its element does not know its columns until a file has had that.
fn check_user_table(plan: &mut TablePlan, knows_columns: bool) -> Result<(), String> {
    let (Owner::User(table), name) = (&plan.owner, &plan.name) else { return Ok(()) };
    if plan.columns.is_empty() && knows_columns {
        return Err(format!("no column of the table {name} is named like a part of the element; list the columns"));
    }
    if let Some(column) =
        table.unfilled(|column| plan.columns.iter().any(|mapped| mapped.name() == column)).filter(|_| knows_columns)
    {
        return Err(format!("the column {name}.{column} is NOT NULL and has no default, but nothing is mapped to it"));
    }
    if let Some(column) = plan.columns.iter().find(|column| column.stored.is_generated) {
        return Err(format!("the database always generates {name}.{}, so nothing can be mapped to it", column.name()));
    }
    if plan.marks_deletion()
        && table.part.column("_deleted_at").is_none_or(|column| column.column_type != ColumnType::Timestamp)
    {
        return Err(format!(
            "a soft delete needs a timestamp column _deleted_at in {name}, which xmlstage did not make and never alters"
        ));
    }
    if plan.delete_missing().is_some() && plan.key().is_empty() && table.id().is_none() {
        return Err(format!("delete_missing needs a key, or a primary key of one column in {name}"));
    }
    if let Mode::Child { parent, link, .. } = &mut plan.mode {
        // Of several that point upwards, the nearest is the parent.
        let levels_up = |input: &Input, column: usize| match &input.sources[column] {
            Source::Reference(link, _) => link.element.selector.as_ref()?.expression.levels_up(),
            _ => None,
        };
        let candidates = (0..plan.columns.len()).filter(|&column| plan.columns[column].refers_to == Some(*parent));
        let ranked = candidates.filter_map(|column| {
            let levels: Option<usize> = plan.inputs.iter().map(|input| levels_up(input, column)).sum();
            Some((levels? == 0, levels?, column))
        });
        *link = ranked.min().map(|(.., column)| column);
        if link.is_none() {
            return Err(format!(
                "the table {name} needs a column that points at its parent's row, as in {{ ref = \"PARENT\", at = \"..\" }}"
            ));
        }
    }
    Ok(())
}
