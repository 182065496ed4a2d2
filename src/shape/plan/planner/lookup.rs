//! Plans lookups: columns that take their value from the one matching row of another table.

use std::ops::Range;

use super::Planner;
use super::draft::{ColumnDraft, FromPath, PartialTable};
use crate::error::Result;
use crate::problem::suggestion;
use crate::shape::feed::{ColumnOptions, Missing};
use crate::shape::plan::existing::find_column;
use crate::shape::plan::{ColumnPlan, ColumnSource, ExistingTable, Lookup, Owner};
use crate::table::{StoredColumn, TableName};
use crate::value::ColumnType;

impl Planner<'_> {
    pub(super) fn lookup_column(
        &mut self,
        options: &ColumnOptions,
        span: Range<usize>,
        origins: &[FromPath<'_>],
        partial: PartialTable<'_>,
    ) -> Result<ColumnDraft> {
        let file = self.file;
        let error = |reason: String| file.error(span.clone(), reason);
        let matches = options.matches.as_ref().filter(|matches| !matches.is_empty());
        let (Some(table), Some(matches), Some(value)) = (&options.lookup, matches, &options.value) else {
            let example = "{ lookup = \"country\", match = { iso = \"@country\" }, value = \"id\" }";
            return Err(error(format!("a lookup needs match and value, as in {example}")));
        };
        let table = TableName::parse(table);
        let missing = options.missing.unwrap_or_default();
        let inserts = missing == Missing::Insert;
        let columns: Vec<StoredColumn> = match (self.database.table(&table)?, self.planned_columns(&table, partial)) {
            (ExistingTable::User(user), _) => {
                let is_matched = |name: &str| matches.keys().any(|key| key.eq_ignore_ascii_case(name));
                if inserts && let Some(column) = user.unfilled_column(is_matched) {
                    return Err(error(format!(
                        "missing = \"insert\" cannot fill {table}.{column}, which is NOT NULL and has no default"
                    )));
                }
                user.part.columns
            }
            (ExistingTable::Unknown, planned) => match planned {
                Some(planned) if !inserts => planned,
                _ => matches.keys().chain([value]).map(|name| StoredColumn::new(name, ColumnType::Text)).collect(),
            },
            (ExistingTable::Absent(others), None) => {
                let nearest = suggestion(&table.name, others.iter().map(String::as_str));
                return Err(error(format!("the database has no table {table}{nearest}")));
            }
            _ if inserts => {
                return Err(error(format!(
                    "missing = \"insert\" adds rows only to a table of your own, and xmlstage makes {table}"
                )));
            }
            // The stored columns come first, since they may be wider than the planned ones.
            (ExistingTable::Managed { table: stored, .. } | ExistingTable::OtherFeed(_, stored), planned) => {
                let stored = stored.parts.into_iter().take(1).flat_map(|part| part.columns);
                stored.chain(planned.into_iter().flatten()).collect()
            }
            (ExistingTable::Absent(_), Some(planned)) => planned,
        };
        let value = find_column(&table, &columns, value).map_err(error)?.clone();
        let mut keys = Vec::new();
        for (name, spec) in matches {
            let stored = find_column(&table, &columns, name).map_err(error)?;
            if spec.0.lookup.is_some() {
                return Err(error("a lookup cannot match on another lookup".to_owned()));
            }
            let mut key = self.column(name, &spec.0, span.clone(), origins, partial)?;
            key.adopt(stored);
            keys.push(key);
        }
        let sources = (0..keys[0].sources.len()).map(|input| {
            let keys = keys.iter().map(|key| (key.column.clone(), key.sources[input].clone())).collect();
            ColumnSource::Lookup(Box::new(Lookup { table: table.clone(), keys, value: value.clone(), missing }))
        });
        Ok(ColumnDraft::new(ColumnPlan::new("", value.column_type), sources.collect(), span))
    }

    /// The columns that the plan so far gives a table. `None` if the plan does not write the table.
    fn planned_columns(&self, table: &TableName, partial: PartialTable<'_>) -> Option<Vec<StoredColumn>> {
        match self.plan.tables.iter().find(|planned| planned.name == *table).map(|planned| &planned.owner) {
            Some(Owner::Managed(spec)) => {
                Some(spec.columns.iter().map(|(name, column_type)| StoredColumn::new(name, *column_type)).collect())
            }
            Some(Owner::User(_)) => Some(Vec::new()),
            None if table == partial.name => {
                let columns = partial.columns.iter().map(|draft| draft.column.stored.clone());
                Some(columns.chain([StoredColumn::new("_id", ColumnType::BigInt)]).collect())
            }
            None => None,
        }
    }
}
