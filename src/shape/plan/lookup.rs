//! Columns that take their value from the one row of another table that matches.

use std::ops::Range;

use super::columns::{Mapped, Unfinished};
use super::existing::find_column;
use super::origins::Origin;
use super::written::Planner;
use super::{ColumnPlan, Existing, Lookup, Owner, Source};
use crate::error::Result;
use crate::problem::suggestion;
use crate::shape::feed::{ColumnOptions, Missing};
use crate::shape::table::{StoredColumn, TableName};
use crate::value::ColumnType;

impl Planner<'_> {
    pub(super) fn lookup(
        &mut self,
        options: &ColumnOptions,
        span: Range<usize>,
        origins: &[Origin<'_>],
        own: Unfinished<'_>,
    ) -> Result<Mapped> {
        let wrong = |reason: String| self.file.error(span.clone(), reason);
        let (Some(table), Some(matches), Some(value)) =
            (&options.lookup, options.matches.as_ref().filter(|matches| !matches.is_empty()), &options.value)
        else {
            return Err(wrong("a lookup needs match and value, as in { lookup = \"country\", match = { iso = \"@country\" }, value = \"id\" }".to_owned()));
        };
        let (table, missing) = (TableName::parse(table), options.missing.unwrap_or_default());
        let planned = self.tables.iter().find(|planned| planned.name == table).map(|planned| match &planned.owner {
            Owner::Ours(spec) => {
                spec.columns.iter().map(|(name, column_type)| StoredColumn::new(name, *column_type)).collect()
            }
            Owner::User(_) => Vec::new(),
        });
        let so_far = || {
            own.columns
                .iter()
                .map(|mapped| mapped.column.stored.clone())
                .chain([StoredColumn::new("_id", ColumnType::BigInt)])
                .collect()
        };
        let planned: Option<Vec<StoredColumn>> = planned.or_else(|| (table == *own.name).then(so_far));
        let columns: Vec<StoredColumn> = match (self.database.table(&table)?, planned) {
            (Existing::Users(user), _) => {
                let unfilled = user
                    .unfilled(|name| matches.keys().any(|key| key.eq_ignore_ascii_case(name)))
                    .filter(|_| missing == Missing::Insert);
                if let Some(column) = unfilled {
                    return Err(wrong(format!(
                        "missing = \"insert\" cannot fill {table}.{column}, which is NOT NULL and has no default"
                    )));
                }
                user.part.columns
            }
            (Existing::Unknown, None) => {
                matches.keys().chain([value]).map(|name| StoredColumn::new(name, ColumnType::Text)).collect()
            }
            (Existing::Absent(others), None) => {
                return Err(wrong(format!(
                    "the database has no table {table}{}",
                    suggestion(&table.name, others.iter().map(String::as_str))
                )));
            }
            (Existing::Unknown, Some(_)) if missing == Missing::Insert => {
                matches.keys().chain([value]).map(|name| StoredColumn::new(name, ColumnType::Text)).collect()
            }
            _ if missing == Missing::Insert => {
                return Err(wrong(format!(
                    "missing = \"insert\" adds rows only to a table of your own, and xmlstage makes {table}"
                )));
            }
            // What is stored may be wider than what is planned.
            (Existing::Ours { table: stored, .. } | Existing::OtherFeeds(_, stored), planned) => stored
                .parts
                .into_iter()
                .take(1)
                .flat_map(|part| part.columns)
                .chain(planned.unwrap_or_default())
                .collect(),
            (_, Some(planned)) => planned,
        };
        let value = find_column(&table, &columns, value).map_err(wrong)?.clone();
        let mut keys = Vec::new();
        for (name, spec) in matches {
            let stored = find_column(&table, &columns, name).map_err(|reason| self.file.error(span.clone(), reason))?;
            if spec.0.lookup.is_some() {
                return Err(self.file.error(span, "a lookup cannot match on another lookup"));
            }
            let mut key = self.mapped(name, &spec.0, span.clone(), origins, own)?;
            key.adopt(stored);
            keys.push(key);
        }
        let source = |input: usize| {
            let keys = keys.iter().map(|key| (key.column.clone(), key.sources[input].clone())).collect();
            Source::Lookup(Box::new(Lookup { table: table.clone(), keys, value: value.clone(), missing }))
        };
        let inputs = keys.first().map_or(0, |key| key.sources.len());
        Ok(Mapped::new(ColumnPlan::new("", value.column_type), (0..inputs).map(source).collect(), span))
    }
}
