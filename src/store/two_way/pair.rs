//! Pairs the two tables of a two-way sync: matches their columns, checksums their rows, and builds their statements.

use std::cmp::Ordering;
use std::collections::HashSet;

use crate::error::Result;
use crate::problem::{Position, Problem, Violation};
use crate::shape::feed::{DeleteMissing, FeedFile, Settings};
use crate::shape::plan::{ColumnId, Mode, Owner, PerColumn, TablePlan};
use crate::sql::db::Db;
use crate::sql::engine::{Engine, ReadableColumn};
use crate::sql::{Ident, Sql};
use crate::store::ledger::pairs::PairHash;
use crate::store::merge::locate_by_key;
use crate::store::source::relation::Relation;
use crate::table::{StoredColumn, TableName, TableSpec};
use crate::value::{Checksum, ColumnType, Converter, Row, Rows, Value};

pub const TARGET: usize = 0;
pub const SOURCE: usize = 1;
pub const SIDE_NAMES: [&str; 2] = ["target", "source"];

pub struct SyncSide {
    pub name: TableName,
    pub engine: &'static dyn Engine,
    pub converter: Converter,
    pub columns: PerColumn<ReadableColumn>,
    /// For each foreign key among the synced tables, the condition that another row references this one.
    pub referrers: Vec<Sql>,
}

/// Builds [`SyncSide::referrers`] for the table `name`, from the foreign keys of `tables`.
pub fn referrers(db: &mut Db, name: &TableName, tables: &[TableName]) -> Result<Vec<Sql>> {
    let is_referenced = |other: &TableName| {
        other.name.eq_ignore_ascii_case(&name.name)
            && (name.schema.is_none() || other.schema.is_none() || other.schema == name.schema)
    };
    let equals = |column: &str, key: &str| sql!("referrer.{} = {name}.{}", Ident(column), Ident(key), name);
    let mut conditions = Vec::new();
    for table in tables {
        for key in db.references(table)?.iter().filter(|key| key.iter().all(|part| is_referenced(&part.table))) {
            let is_same_row = Sql::all(key.iter().map(|part| equals(&part.key, &part.key)));
            conditions.push(sql!(
                "EXISTS (SELECT 1 FROM {table} AS referrer WHERE {refers}{is_another_row})",
                table,
                refers = Sql::all(key.iter().map(|part| equals(&part.column, &part.key))),
                is_another_row = (table == name).then(|| sql!(" AND ({is_same_row}) IS NOT TRUE", is_same_row)),
            ));
        }
    }
    Ok(conditions)
}

pub struct TablePair {
    pub sides: [SyncSide; 2],
    key: Vec<ColumnId>,
    version: Vec<ColumnId>,
    /// The columns of a checksum, in the order of their names in the target.
    compared: Vec<ColumnId>,
}

/// Refuses the settings that only work in a one-way sync.
pub fn check(settings: &Settings, plan: &TablePlan, relation: &Relation<'_>) -> Result<()> {
    let section = relation.section;
    let is_plain = |column: ColumnId| Relation::origin(plan, column).is_some() && plan.columns[column].cast.is_none();
    let origins: HashSet<_> = plan.columns.keys().map(|column| Relation::origin(plan, column)).collect();
    let rules = [
        (section.source_table.is_some(), "needs source_table, since a query cannot be written to"),
        (matches!(plan.mode, Mode::Upsert { .. }), "needs mode = \"upsert\" and a key"),
        (
            section.watermark.is_none() && section.changes.is_none(),
            "compares all rows, so it takes no watermark or changes",
        ),
        (
            plan.scope().is_empty() && plan.history.is_none() && plan.chunking.is_none(),
            "takes no scope, history, partitions or chunk_rows",
        ),
        (!plan.has_row_limit(), "takes no max_deleted or max_updated"),
        (
            plan.delete_missing() != Some(DeleteMissing::Soft),
            "deletes rows for good, so it takes no delete_missing = \"soft\"",
        ),
        (
            plan.columns.keys().all(is_plain) && origins.len() == plan.columns.len(),
            "needs each column to be one of the source's, once and with no cast",
        ),
        (
            settings.keys().timezone.is_none() && !settings.empty_as_null && settings.null_values.is_empty(),
            "takes no timezone, empty_as_null or null_values, which cannot be undone",
        ),
    ];
    match rules.into_iter().find(|(holds, _)| !holds) {
        Some((_, rule)) => Err(relation.error(&settings.file, format!("--two-way {rule}"))),
        None => Ok(()),
    }
}

/// The statement that creates a missing target table. The table has no system columns, so that others can write to it.
pub fn create_statement(
    db: &mut Db,
    plan: &TablePlan,
    relation: &Relation<'_>,
    file: &FeedFile,
) -> Result<Option<Sql>> {
    let name = &plan.name;
    if matches!(plan.owner, Owner::User(_)) {
        return Ok(None);
    }
    if db.describe(name)?.is_some() {
        let reason = format!(
            "--two-way cannot use {name}, which has the columns of a one-way load; drop it or name another table"
        );
        return Err(relation.error(file, reason));
    }
    let columns = plan.columns.iter().map(|column| (column.name().to_owned(), column.stored.column_type)).collect();
    let spec = TableSpec { has_primary_key: false, ..TableSpec::new(name.clone(), columns) };
    let key: Vec<String> = plan.key().iter().map(|&column| plan.columns[column].name().to_owned()).collect();
    let statement = db.engine.create_plain(&spec, &key);
    statement.map(Some).ok_or_else(|| relation.error(file, format!("{name} has too many columns for one table")))
}

/// The source column for each column of the plan. Call after [`check`].
pub fn source_columns(plan: &TablePlan, relation: &Relation<'_>) -> Result<PerColumn<ReadableColumn>, String> {
    let label = relation.label;
    let mut columns = PerColumn::new();
    for column in plan.columns.keys() {
        columns.push(relation.column(Relation::origin(plan, column).ok_or("a column is not known")?)?.clone());
    }
    for readable in &relation.columns {
        let StoredColumn { name, is_generated, is_required, has_default, .. } = &readable.column;
        let is_mapped = columns.iter().any(|mapped| mapped.column.name == *name);
        if is_mapped && *is_generated {
            return Err(format!("the source always generates {label}.{name}, so --two-way cannot write it"));
        } else if !is_mapped && *is_required && !has_default {
            return Err(format!("{label}.{name} is NOT NULL and has no default, so --two-way needs it mapped"));
        }
    }
    Ok(columns)
}

impl TablePair {
    pub fn new(plan: &TablePlan, sides: [SyncSide; 2]) -> Self {
        let compared =
            plan.sorted_by_name(plan.columns.keys().filter(|&column| plan.columns[column].is_checksummed).collect());
        Self { sides, key: plan.key().to_vec(), version: plan.version().to_vec(), compared }
    }

    /// A query for all rows of a side, and the types of its columns.
    pub fn select(&self, side: usize) -> (Sql, Vec<ColumnType>) {
        let SyncSide { name, columns, .. } = &self.sides[side];
        let outputs = Sql::list(columns.iter().map(|readable| &readable.sql));
        (sql!("SELECT {outputs} FROM {name}", outputs, name), columns.iter().map(|readable| readable.read_as).collect())
    }

    /// Normalizes the given columns of a row, so that equal values are identical on both sides.
    fn normalize(&self, side: usize, row: Row<'_>, columns: &[ColumnId]) -> Rows {
        let mut values = Rows::new(1);
        let mut scratch = String::new();
        for &column in columns {
            let readable = &self.sides[side].columns[column];
            let counterpart = &self.sides[1 - side].columns[column].column;
            let read = readable.value(row.get(column));
            let is_plain_text = readable.column.column_type.is_text() && !counterpart.column_type.is_text();
            let column_type = if is_plain_text { counterpart.column_type } else { readable.column.column_type };
            // A value that does not convert is compared as it was read.
            match self.sides[side]
                .converter
                .cast_from_database(read, column_type, false, &mut scratch, &mut None)
                .unwrap_or(read)
            {
                Value::Boolean(truth) => values.push(i64::from(truth).into()),
                Value::Text(text) if counterpart.folds_case() => values.push(text.to_ascii_lowercase().as_str().into()),
                value => values.push(value),
            }
        }
        values
    }

    fn checksum(&self, side: usize, row: Row<'_>, columns: &[ColumnId]) -> PairHash {
        let names = columns.iter().map(|&column| self.sides[TARGET].columns[column].column.name.as_str());
        let values = self.normalize(side, row, columns);
        Checksum::default().of(names.zip(values.column(0)))
    }

    pub fn key_hash(&self, side: usize, row: Row<'_>) -> PairHash {
        self.checksum(side, row, &self.key)
    }

    pub fn row_hash(&self, side: usize, row: Row<'_>) -> PairHash {
        self.checksum(side, row, &self.compared)
    }

    pub fn has_whole_key(&self, row: Row<'_>) -> bool {
        self.key.iter().all(|&column| !row.get(column).is_null())
    }

    /// Compares the target's version with the source's. A row with no version is the older, and NaN ties.
    pub fn compare_versions(&self, rows: [Row<'_>; 2]) -> Ordering {
        let values = [TARGET, SOURCE].map(|side| self.normalize(side, rows[side], &self.version));
        let [target, source] = values.each_ref().map(|values| values.column(0).find(|value| !value.is_null()));
        match (target, source) {
            (Some(target), Some(source)) => target.compare(source).unwrap_or(Ordering::Equal),
            _ => target.is_some().cmp(&source.is_some()),
        }
    }

    /// The condition that a row of `side` has the key in `values`.
    pub fn key_condition(&self, side: usize, values: Row<'_>) -> Sql {
        let SyncSide { engine, columns, .. } = &self.sides[side];
        Sql::all(self.key.iter().map(|&id| {
            let column = &columns[id].column;
            let value = engine.literal(columns[id].value(values.get(id)));
            engine.equals_exactly(&Sql::of(Ident(&column.name)), &value, column)
        }))
    }

    /// Converts a row of the other side to the column types of `side`.
    pub fn convert(&self, side: usize, row: Row<'_>) -> Result<Rows, Box<Problem>> {
        let SyncSide { name, converter, columns, .. } = &self.sides[side];
        let mut values = Rows::new(columns.len());
        let mut scratch = String::new();
        for (id, ReadableColumn { column, .. }) in columns.iter_enumerated() {
            let read = self.sides[1 - side].columns[id].value(row.get(id));
            let mut warning = None;
            let converted = converter.cast_from_database(read, column.column_type, false, &mut scratch, &mut warning);
            let checked = converted.and_then(|value| match warning {
                Some(warning) => Err(warning.to_violation(&read.to_string())),
                None if value.is_null() && column.is_required => {
                    Err(Violation::new("required", "there is no value, but the column is NOT NULL"))
                }
                None => column.check(value).map(|()| value),
            });
            values.push(checked.map_err(|violation| {
                let message = format!("{} (for {name}.{} in the {})", violation.message, column.name, SIDE_NAMES[side]);
                self.problem(1 - side, row, Violation { message, ..violation })
            })?);
        }
        converter.capacity.check_row(2 * values.bytes()).map_err(|violation| self.problem(1 - side, row, violation))?;
        Ok(values)
    }

    /// Writes only the columns that differ between the two sides' `rows`, so that the others keep their spelling. Those
    /// are assigned to themselves, or MySQL would advance an `ON UPDATE` column.
    pub fn update(&self, side: usize, values: Row<'_>, rows: [Row<'_>; 2], condition: &Sql) -> Sql {
        let table = &self.sides[side];
        let assignment = |column: ColumnId| {
            let name = Ident(&table.columns[column].column.name);
            let [target, source] = [TARGET, SOURCE].map(|side| self.checksum(side, rows[side], &[column]));
            sql!("{name} = {}", if target == source { Sql::of(name) } else { table.literal(values, column) }, name)
        };
        let assignments = Sql::list(table.columns.keys().filter(|column| !self.key.contains(column)).map(assignment));
        sql!("UPDATE {} SET {assignments} WHERE {condition}", table.name, assignments, condition)
    }

    /// Builds a problem that names the table and the key of a row of `side`.
    pub fn problem(&self, side: usize, row: Row<'_>, violation: Violation) -> Problem {
        let SyncSide { name, columns, .. } = &self.sides[side];
        let mut problem = violation.at(Position::default(), name.to_string());
        locate_by_key(&mut problem, self.key.iter().map(|&id| (columns[id].column.name.as_str(), row.get(id))));
        problem
    }
}

impl SyncSide {
    fn literal(&self, values: Row<'_>, column: ColumnId) -> Sql {
        self.engine.write(&self.engine.literal(values.get(column)), &self.columns[column].column)
    }

    /// One row of a VALUES clause.
    pub fn tuple(&self, values: Row<'_>) -> Sql {
        sql!("({})", Sql::list(self.columns.keys().map(|column| self.literal(values, column))))
    }

    pub fn insert(&self, tuple: &Sql) -> Sql {
        let names = Sql::idents(self.columns.iter().map(|readable| &readable.column.name));
        sql!("INSERT INTO {} ({names}) VALUES\n{tuple}", self.name, names, tuple)
    }
}
