//! The columns, indexes and foreign keys of a written table that xmlstage makes, and of its history.

use std::ops::Range;

use super::written::Planner;
use super::{Existing, Mode, TablePlan};
use crate::error::Result;
use crate::shape::layout::MAX_NAME_BYTES;
use crate::shape::table::{ForeignKey, TableSpec};
use crate::value::ColumnType;

/// What a table's name gains to name its history.
pub(super) const HISTORY: &str = "_history";

impl Planner<'_> {
    fn parent_column(&self, plan: &TablePlan) -> Option<(String, ColumnType)> {
        Some(("_parent_id".to_owned(), self.tables[plan.parent()?].id()?.column_type))
    }

    pub(super) fn spec(&self, plan: &TablePlan) -> TableSpec {
        let system =
            |name: &str, column_type: ColumnType, applies: bool| applies.then(|| (name.to_owned(), column_type));
        let parent = self.parent_column(plan);
        let first = [
            system("_id", ColumnType::BigInt, true),
            parent.clone(),
            system("_load_id", ColumnType::BigInt, true),
            system("_pos", ColumnType::Integer, parent.is_some()),
            system("_hash", ColumnType::Checksum, plan.mode.has_checksums()),
            system("_deleted_at", ColumnType::Timestamp, plan.marks_deletion()),
        ];
        let own = plan.columns.iter().map(|column| (column.name().to_owned(), column.stored.column_type));
        let mut spec = TableSpec::new(plan.name.clone(), first.into_iter().flatten().chain(own).collect());
        let names = |columns: &[usize]| {
            columns.iter().map(|&index| plan.columns[index].name().to_owned()).collect::<Vec<String>>()
        };
        let mut pointers: Vec<(String, usize)> =
            plan.parent().map(|parent| ("_parent_id".to_owned(), parent)).into_iter().collect();
        pointers.extend(plan.columns.iter().filter_map(|column| Some((column.name().to_owned(), column.refers_to?))));
        spec.indexes = match plan.mode {
            Mode::Dimension => vec![vec!["_hash".to_owned()]],
            Mode::Upsert { .. } => vec![names(plan.key())],
            _ => Vec::new(),
        };
        let by_scope = names(plan.scope());
        spec.indexes.extend((!by_scope.is_empty() && !names(plan.key()).starts_with(&by_scope)).then_some(by_scope));
        spec.indexes.extend(
            plan.watermark().into_iter().flat_map(|watermark| names(&watermark.columns)).map(|column| vec![column]),
        );
        if plan.parent().is_some() {
            // With the parent alone, finding each of its keyed children would read all of them.
            spec.indexes.push([vec!["_parent_id".to_owned()], names(plan.key())].concat());
        }
        let references = pointers.iter().filter(|(column, _)| column != "_parent_id");
        spec.indexes.extend(references.map(|(column, _)| vec![column.clone()]));
        let declared = pointers.into_iter().filter(|_| self.settings.foreign_keys);
        spec.foreign_keys = declared
            .filter_map(|(column, target)| {
                Some(ForeignKey {
                    column,
                    table: self.tables[target].name.clone(),
                    key: self.tables[target].id()?.name,
                })
            })
            .collect();
        spec
    }

    pub(super) fn history(&mut self, plan: &TablePlan, span: Range<usize>) -> Result<TableSpec> {
        let (name, file) = (plan.name.with_suffix(HISTORY), self.file);
        let id = plan.id().ok_or_else(|| {
            file.error(span.clone(), format!("history needs {} to have a primary key of one column", plan.name))
        })?;
        let is_taken = matches!(self.database.table(&name)?, Existing::Users(_) | Existing::OtherFeeds(..))
            || file.tables().contains_key(name.to_string().as_str());
        if is_taken || name.name.len() > MAX_NAME_BYTES {
            return Err(file.error(span, format!("history needs the name {name}, which is taken or too long")));
        }
        let own = plan.columns.iter().map(|column| (column.name().to_owned(), column.stored.column_type));
        let system = [
            ("_load_id", ColumnType::BigInt),
            ("_valid_from", ColumnType::Timestamp),
            ("_valid_to", ColumnType::Timestamp),
        ];
        let first = std::iter::once(("_id".to_owned(), id.column_type))
            .chain(self.parent_column(plan).filter(|_| plan.user_table().is_none()));
        let columns =
            first.chain(system.map(|(name, column_type)| (name.to_owned(), column_type))).chain(own).collect();
        Ok(TableSpec { has_primary_key: false, indexes: vec![vec!["_id".to_owned()]], ..TableSpec::new(name, columns) })
    }
}
