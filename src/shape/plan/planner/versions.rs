//! Plans `mode = "scd2"`: the columns that bound each version, and what the table and its descendants must have.

use std::ops::Range;

use toml::Spanned;

use super::draft::ColumnDraft;
use super::{Planner, snapshots};
use crate::error::{Error, Result};
use crate::problem::Quoted;
use crate::shape::feed::{ModeName, TableSection};
use crate::shape::plan::{ColumnId, ColumnPlan, ExistingTable, Increment, PerColumn, Scd2, TablePlan, column_index};
use crate::table::validity::{MICROS_PER_DAY, instant};
use crate::table::{TableName, Validity};
use crate::value::{ColumnType, Value};

const VALID_TO: &str = "_valid_to";
const IS_CURRENT: &str = "_is_current";

fn name_or<'a>(given: &'a Option<Spanned<String>>, default: &'a str) -> &'a str {
    given.as_ref().map_or(default, |name| name.get_ref())
}

fn is_time(column_type: ColumnType) -> bool {
    matches!(column_type, ColumnType::Date | ColumnType::Timestamp)
}

impl Planner<'_> {
    /// Adds `valid_to` and `is_current`, which the merge fills. A user table need not have the second.
    pub(super) fn add_bound_columns(
        &self,
        section: &TableSection,
        existing: &ExistingTable,
        columns: &mut PerColumn<ColumnDraft>,
        origins: usize,
    ) -> Result<()> {
        let (ModeName::Scd2, Some(valid_from)) = (section.mode_name(), &section.valid_from) else { return Ok(()) };
        let time_type = columns[self.named_column(valid_from, columns)?].column.stored.column_type;
        let is_available = |name: &str| match existing {
            ExistingTable::User(table) => table.part.column(name).is_some(),
            _ => true,
        };
        if section.valid_to.is_none() && !is_available(VALID_TO) {
            let reason = "valid_to must name the column of your table in which a version ends";
            return Err(self.file.error(valid_from.span(), reason));
        }
        let derived =
            [(&section.valid_to, VALID_TO, time_type), (&section.is_current, IS_CURRENT, ColumnType::Boolean)];
        for (given, default, column_type) in derived {
            if given.is_none() && !is_available(default) {
                continue;
            }
            let name = name_or(given, default);
            let span = given.as_ref().unwrap_or(valid_from).span();
            let is_same = |draft: &ColumnDraft| draft.column.name().eq_ignore_ascii_case(name);
            if columns.iter().any(|draft| is_same(draft) && draft.is_listed) {
                return Err(self.file.error(span, format!("xmlstage fills {name}, so nothing can be mapped to it")));
            }
            columns.retain(|draft| !is_same(draft));
            let column = ColumnPlan { is_checksummed: false, ..ColumnPlan::new(name, column_type) };
            // A sync has no origins, and one input.
            let draft = ColumnDraft::null(column, origins.max(1), span);
            columns.push(ColumnDraft { is_listed: given.is_some(), ..draft });
        }
        Ok(())
    }

    fn named_column(&self, name: &Spanned<String>, columns: &PerColumn<ColumnDraft>) -> Result<ColumnId> {
        let index = column_index("this table", columns.iter().map(|draft| draft.column.name()), name.get_ref());
        index.map(ColumnId::from).map_err(|reason| self.file.error(name.span(), reason))
    }

    pub(super) fn scd2(
        &self,
        section: &TableSection,
        key: Vec<ColumnId>,
        increment: Increment,
        columns: &mut PerColumn<ColumnDraft>,
    ) -> Result<Scd2> {
        let start = section.valid_from.as_ref().ok_or_else(|| Error::internal("scd2 has no valid_from"))?;
        let valid_from = self.named_column(start, columns)?;
        let find = |name: &str| columns.position(|draft| draft.column.name().eq_ignore_ascii_case(name));
        let valid_to = find(name_or(&section.valid_to, VALID_TO)).ok_or_else(|| Error::internal("no valid_to"))?;
        let is_current = find(name_or(&section.is_current, IS_CURRENT));
        let name = |id: ColumnId| columns[id].column.name().to_owned();

        let time_type = self.time_type(&columns[valid_from], start.span())?;
        check_bound_types(time_type, &columns[valid_to], is_current.map(|id| &columns[id]), self.is_provisional)
            .map_err(|(span, reason)| self.file.error(span, reason))?;
        let validity = Validity {
            valid_from: name(valid_from),
            valid_to: name(valid_to),
            is_current: is_current.map(name),
            open_end: self.open_end(section, &columns[valid_to])?,
            time_type,
        };
        let overwrite = self.column_ids(&section.overwrite, columns)?;
        let scd2 = Scd2 { key, valid_from, valid_to, is_current, overwrite, validity, increment };

        let is_bound = |id: ColumnId| id == valid_from || scd2.derives(id);
        let mut identifying = scd2.key.iter().chain(&scd2.increment.scope);
        if let Some(&id) = identifying.find(|&&id| is_bound(id)) {
            let reason = format!("{} bounds a version, so it cannot be in the key or the scope", name(id));
            return Err(self.file.error(start.span(), reason));
        }
        let is_fixed = |id: &&ColumnId| is_bound(**id) || scd2.key.contains(id) || scd2.increment.scope.contains(id);
        if let Some((&id, names)) = scd2.overwrite.iter().find(is_fixed).zip(section.overwrite.as_ref()) {
            let reason = format!("overwrite cannot name {}, which is a key, scope or validity column", name(id));
            return Err(self.file.error(names.span(), reason));
        }
        // A later time alone is no change.
        let times = scd2.increment.watermark.iter().flat_map(|watermark| &watermark.columns).chain([&valid_from]);
        for &id in times.filter(|id| !scd2.key.contains(id)) {
            columns[id].column.is_checksummed = false;
        }
        for &id in &scd2.overwrite {
            columns[id].column.is_checksummed = true;
        }
        Ok(scd2)
    }

    fn time_type(&self, valid_from: &ColumnDraft, span: Range<usize>) -> Result<ColumnType> {
        let time_type = valid_from.column.value_type();
        let xsd_may_give_type = !self.is_strict && valid_from.is_unseen && self.settings.has_xsd();
        if is_time(time_type) {
            Ok(time_type)
        } else if self.is_provisional || xsd_may_give_type {
            Ok(ColumnType::Timestamp)
        } else {
            let example = "{ path = \"@day\", type = \"date\" }";
            Err(self
                .file
                .error(span, format!("valid_from must be a date or a timestamp; give it a type, as in {example}")))
        }
    }

    /// A time with no zone is read as UTC here, so that 9999-12-31 is in range in every zone.
    fn open_end(&self, section: &TableSection, valid_to: &ColumnDraft) -> Result<Option<i64>> {
        let stored = &valid_to.column.stored;
        let Some(open_end) = &section.open_end else {
            if stored.is_required {
                let reason = format!("{} is NOT NULL, so the table needs an open_end, such as 9999-12-31", stored.name);
                return Err(self.file.error(valid_to.span.clone(), reason));
            }
            return Ok(None);
        };
        let error = |reason: String| self.file.error(open_end.span(), format!("open_end: {reason}"));
        let text = &open_end.get_ref().text;
        let end =
            instant(text.as_str().into()).ok_or_else(|| error(format!("{} is no date or timestamp", Quoted(text))))?;
        if stored.column_type == ColumnType::Timestamp {
            stored.check(Value::Timestamp(end)).map_err(|violation| error(violation.message))?;
        }
        Ok(Some(if stored.column_type == ColumnType::Date { end - end.rem_euclid(MICROS_PER_DAY) } else { end }))
    }

    /// Refuses what an `scd2` table, or a descendant of one, cannot be combined with.
    pub(super) fn check_versions(&self, table: &TablePlan, title: Range<usize>, section: &TableSection) -> Result<()> {
        let is_top = table.scd2().is_some();
        if !is_top && !table.parent().is_some_and(|parent| self.plan.is_versioned(parent)) {
            return Ok(());
        }
        let deletes_missing = is_top && table.delete_missing().is_some();
        let is_family = |name: &TableName| {
            let top = table.parent().map(|parent| self.plan.top_of(parent));
            let relative = self.plan.tables.position(|other| other.name == *name);
            *name == table.name || relative.is_some_and(|relative| Some(self.plan.top_of(relative)) == top)
        };
        let refs_parent = |id: ColumnId| table.columns[id].refers_to.is_some_and(|to| Some(to) == table.parent());
        let rules = [
            (table.history.is_some(), "it keeps its own versions, so history would only repeat them"),
            (
                table.chunking.is_some(),
                "its versions and their facts change in one transaction, so it takes no partitions or chunk_rows",
            ),
            (is_top && table.id().is_none(), "each version needs an id, so it must have a primary key of one column"),
            (
                table.mapped_id().is_some(),
                "each version has rows of its own, so the database must generate the primary key; map no value to that",
            ),
            (
                table.rejects_without_parent(),
                "a version must be loaded with all its children, so record must name its element or one above",
            ),
            (
                deletes_missing && table.watermark().is_some(),
                "a snapshot has every current row, so delete_missing does not go with watermark",
            ),
            (
                deletes_missing && table.scd2().is_some_and(|scd2| !snapshots::is_above_rows(table, scd2.valid_from)),
                "a missing row has no time of its own, so with delete_missing, valid_from must be read above the rows, \
                 as ../@day is, or be { meta = \"loaded_at\" }",
            ),
            (
                table.lookups().any(|lookup| is_family(&lookup.table)),
                "a version is compared before any of its rows is written, so no lookup can read those rows",
            ),
            (
                table.columns.keys().any(|id| refs_parent(id) && table.link().is_some_and(|link| link != id)),
                "only one column may ref the parent",
            ),
        ];
        let Some((_, reason)) = rules.into_iter().find(|(is_broken, _)| *is_broken) else { return Ok(()) };
        let role = if is_top { "is an scd2 table" } else { "belongs to the versions of an scd2 table" };
        let span = section.history.as_ref().filter(|_| table.history.is_some()).map_or(title, Spanned::span);
        Err(self.file.error(span, format!("{} {role}: {reason}", table.name)))
    }
}

fn check_bound_types(
    time_type: ColumnType,
    valid_to: &ColumnDraft,
    is_current: Option<&ColumnDraft>,
    is_provisional: bool,
) -> Result<(), (Range<usize>, String)> {
    let end_type = valid_to.column.stored.column_type;
    let holds_times = end_type == time_type || end_type == ColumnType::Timestamp || end_type.is_text();
    if !holds_times && !is_provisional {
        let reason =
            format!("{} is {end_type}, so it cannot hold the {time_type} of valid_from", valid_to.column.name());
        return Err((valid_to.span.clone(), reason));
    }
    match is_current.map(|draft| (draft, draft.column.stored.column_type)) {
        Some((draft, flag_type))
            if flag_type != ColumnType::Boolean && !flag_type.is_exact_number() && !flag_type.is_text() =>
        {
            Err((draft.span.clone(), format!("is_current must be a boolean, a number or text, not {flag_type}")))
        }
        _ => Ok(()),
    }
}
