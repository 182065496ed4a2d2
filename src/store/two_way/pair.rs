//! Two tables that follow each other: their columns side by side, and the checksums and SQL of their rows.

use std::cmp::Ordering;

use crate::error::Result;
use crate::problem::{Position, Problem, Violation};
use crate::shape::feed::Settings;
use crate::shape::plan::{Mode, Owner, TablePlan};
use crate::shape::table::{ForeignKey, StoredColumn, TableName, TableSpec};
use crate::sql::db::Db;
use crate::sql::engine::{Engine, Readable};
use crate::sql::quote;
use crate::store::ledger::pairs::Hash;
use crate::store::merge::name_row;
use crate::store::source::relation::Relation;
use crate::value::{Checksum, ColumnType, Converter, Row, Rows, Value};

pub const TARGET: usize = 0;
pub const SOURCE: usize = 1;
pub const PLACES: [&str; 2] = ["target", "source"];

pub struct Side {
    pub name: TableName,
    pub engine: &'static dyn Engine,
    pub converter: Converter,
    pub columns: Vec<Readable>,
    /// That other rows of the synced tables refer to a row, once for each foreign key.
    pub referrers: Vec<String>,
}

/// Those of `name`, among the foreign keys of `tables`.
pub fn referrers(db: &mut Db, name: &TableName, tables: &[TableName]) -> Result<Vec<String>> {
    let (mut conditions, own) = (Vec::new(), |column: &str| format!("{}.{}", name.sql(), quote(column)));
    let is_meant = |other: &TableName| {
        other.name.eq_ignore_ascii_case(&name.name)
            && (name.schema.is_none() || other.schema.is_none() || other.schema == name.schema)
    };
    for table in tables {
        for key in db.references(table)?.into_iter().filter(|key| key.iter().all(|column| is_meant(&column.table))) {
            let equals = |side: fn(&ForeignKey) -> &String| {
                let pairs = key.iter().map(|column| format!("referrer.{} = {}", quote(side(column)), own(&column.key)));
                pairs.collect::<Vec<String>>().join(" AND ")
            };
            let is_another = if table == name {
                format!(" AND ({}) IS NOT TRUE", equals(|column| &column.key))
            } else {
                String::new()
            };
            let refers = equals(|column| &column.column);
            conditions.push(format!("EXISTS (SELECT 1 FROM {} AS referrer WHERE {refers}{is_another})", table.sql()));
        }
    }
    Ok(conditions)
}

pub struct Pair {
    pub sides: [Side; 2],
    key: Vec<usize>,
    version: Vec<usize>,
    /// The columns of a checksum, in the order of their names in the target.
    compared: Vec<usize>,
}

/// Refuses what makes sense in one direction only.
pub fn check(settings: &Settings, plan: &TablePlan, relation: &Relation<'_>) -> Result<()> {
    let section = relation.section;
    let is_plain = |index: usize| Relation::origin(plan, index).is_some() && plan.columns[index].cast.is_none();
    let origins: std::collections::HashSet<_> =
        (0..plan.columns.len()).map(|index| Relation::origin(plan, index)).collect();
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
        (!plan.is_limited(), "takes no max_deleted or max_updated"),
        (
            plan.delete_missing() != Some(crate::shape::feed::DeleteMissing::Soft),
            "deletes rows for good, so it takes no delete_missing = \"soft\"",
        ),
        (
            (0..plan.columns.len()).all(is_plain) && origins.len() == plan.columns.len(),
            "needs each column to be one of the source's, once and with no cast",
        ),
        (
            settings.keys().timezone.is_none() && !settings.empty_as_null,
            "takes no timezone or empty_as_null, which cannot be undone",
        ),
    ];
    match rules.into_iter().find(|(holds, _)| !holds) {
        Some((_, rule)) => Err(relation.error(&settings.file, format!("--two-way {rule}"))),
        None => Ok(()),
    }
}

/// The statement that makes a table which the target lacks. It gets no column of ours, so that others can write to it.
pub fn creation(db: &mut Db, plan: &TablePlan) -> Result<Result<Option<String>, String>> {
    if matches!(plan.owner, Owner::User(_)) {
        return Ok(Ok(None));
    }
    if db.describe(&plan.name)?.is_some() {
        return Ok(Err(format!(
            "--two-way cannot use {}, which has the columns of a one-way load; drop it or name another table",
            plan.name
        )));
    }
    let columns = plan.columns.iter().map(|column| (column.name().to_owned(), column.stored.column_type)).collect();
    let spec = TableSpec { has_primary_key: false, ..TableSpec::new(plan.name.clone(), columns) };
    let key: Vec<String> = plan.key().iter().map(|&index| plan.columns[index].name().to_owned()).collect();
    Ok(db
        .engine
        .create_plain(&spec, &key)
        .map(Some)
        .ok_or_else(|| format!("{} has too many columns for one table", plan.name)))
}

/// The source's columns, in the order of the plan's.
pub fn source_columns(plan: &TablePlan, relation: &Relation<'_>) -> Result<Vec<Readable>, String> {
    let column = |index: usize| relation.column(Relation::origin(plan, index).unwrap_or_default()).cloned();
    let columns: Vec<Readable> = (0..plan.columns.len()).map(column).collect::<Result<_, _>>()?;
    for StoredColumn { name, is_generated, is_required, has_default, .. } in
        relation.columns.iter().map(|own| &own.column)
    {
        let (is_mapped, label) = (columns.iter().any(|own| own.column.name == *name), relation.label);
        if is_mapped && *is_generated {
            return Err(format!("the source always generates {label}.{name}, so --two-way cannot write it"));
        } else if !is_mapped && *is_required && !has_default {
            return Err(format!("{label}.{name} is NOT NULL and has no default, so --two-way needs it mapped"));
        }
    }
    Ok(columns)
}

impl Pair {
    pub fn new(plan: &TablePlan, sides: [Side; 2]) -> Self {
        let mut compared: Vec<usize> =
            (0..plan.columns.len()).filter(|&index| plan.columns[index].is_checksummed).collect();
        compared.sort_by_key(|&index| plan.columns[index].name());
        Self { sides, key: plan.key().to_vec(), version: plan.version().to_vec(), compared }
    }

    /// A query for a side's rows, and their types.
    pub fn select(&self, side: usize) -> (String, Vec<ColumnType>) {
        let Side { name, columns, .. } = &self.sides[side];
        let (outputs, types): (Vec<&str>, _) = columns.iter().map(|own| (own.sql.as_str(), own.read_as)).unzip();
        (format!("SELECT {} FROM {}", outputs.join(", "), name.sql()), types)
    }

    /// Some values of a row, in the form in which equal values are alike on both sides.
    fn common(&self, side: usize, row: Row<'_>, columns: &[usize]) -> Rows {
        let (mut values, mut scratch) = (Rows::new(1), String::new());
        for &index in columns {
            let [own, other] = [side, 1 - side].map(|side| &self.sides[side].columns[index]);
            let read = own.value(row.get(index));
            let is_plain_text = own.column.column_type.is_text() && !other.column.column_type.is_text();
            let column_type = if is_plain_text { other.column.column_type } else { own.column.column_type };
            match self.sides[side].converter.carry(read, column_type, false, &mut scratch, &mut None).unwrap_or(read) {
                Value::Boolean(truth) => values.push(i64::from(truth).into()),
                Value::Text(text) if other.column.folds_case() => {
                    values.push(text.to_ascii_lowercase().as_str().into())
                }
                value => values.push(value),
            }
        }
        values
    }

    fn checksum(&self, side: usize, row: Row<'_>, columns: &[usize]) -> Hash {
        let (values, names) = (self.common(side, row, columns), &self.sides[TARGET].columns);
        Checksum::default()
            .of(columns.iter().zip(values.iter()).map(|(&index, own)| (names[index].column.name.as_str(), own.get(0))))
    }

    pub fn key_hash(&self, side: usize, row: Row<'_>) -> Hash {
        self.checksum(side, row, &self.key)
    }

    pub fn row_hash(&self, side: usize, row: Row<'_>) -> Hash {
        self.checksum(side, row, &self.compared)
    }

    pub fn has_whole_key(&self, row: Row<'_>) -> bool {
        self.key.iter().all(|&index| !row.get(index).is_null())
    }

    /// How the target's version compares with the source's. A row with none is the older, and NaN ties.
    pub fn compare_versions(&self, rows: [Row<'_>; 2]) -> Ordering {
        let values = [TARGET, SOURCE].map(|side| self.common(side, rows[side], &self.version));
        let [target, source] =
            values.each_ref().map(|values| values.iter().map(|own| own.get(0)).find(|value| !value.is_null()));
        match (target, source) {
            (Some(target), Some(source)) => target.compare(source).unwrap_or(Ordering::Equal),
            _ => target.is_some().cmp(&source.is_some()),
        }
    }

    /// That a row of `side` has the key in `values`.
    pub fn has_key(&self, side: usize, values: Row<'_>) -> String {
        let Side { engine, columns, .. } = &self.sides[side];
        let equals = |&index: &usize| {
            let (column, value) = (&columns[index].column, columns[index].value(values.get(index)));
            engine.equals_exactly(&quote(&column.name), &engine.literal(value), column)
        };
        self.key.iter().map(equals).collect::<Vec<_>>().join(" AND ")
    }

    /// A row of the other side as `side` takes it.
    pub fn convert(&self, side: usize, row: Row<'_>) -> Result<Rows, Box<Problem>> {
        let Side { name, converter, columns, .. } = &self.sides[side];
        let (mut values, mut scratch) = (Rows::new(columns.len()), String::new());
        for (index, (Readable { column, .. }, from)) in columns.iter().zip(&self.sides[1 - side].columns).enumerate() {
            let (read, mut remark) = (from.value(row.get(index)), None);
            let checked =
                converter.carry(read, column.column_type, false, &mut scratch, &mut remark).and_then(|value| {
                    match remark {
                        Some(remark) => Err(remark.about(&read.to_string())),
                        None if value.is_null() && column.is_required => {
                            Err(Violation::new("required", "there is no value, but the column is NOT NULL"))
                        }
                        None => column.check(value).map(|()| value),
                    }
                });
            values.push(checked.map_err(|violation| {
                let message = format!("{} (for {name}.{} in the {})", violation.message, column.name, PLACES[side]);
                self.problem(1 - side, row, Violation { message, ..violation })
            })?);
        }
        let too_long = converter.capacity.check_row(2 * values.bytes());
        too_long.map(|()| values).map_err(|violation| self.problem(1 - side, row, violation).into())
    }

    fn literals(&self, side: usize, values: Row<'_>) -> impl Iterator<Item = (usize, String, String)> {
        let Side { engine, columns, .. } = &self.sides[side];
        columns.iter().enumerate().map(move |(index, Readable { column, .. })| {
            (index, quote(&column.name), engine.write(&engine.literal(values.get(index)), column))
        })
    }

    /// The start of an INSERT, and a row of values for it.
    pub fn insert(&self, side: usize, values: Row<'_>) -> (String, String) {
        let (names, literals): (Vec<String>, Vec<String>) =
            self.literals(side, values).map(|(_, name, sql)| (name, sql)).unzip();
        (
            format!("INSERT INTO {} ({}) VALUES\n", self.sides[side].name.sql(), names.join(", ")),
            format!("({})", literals.join(", ")),
        )
    }

    /// Writes only what differs between the two sides' `rows`, so that the rest keeps its spelling. The rest is still
    /// named, or MySQL would move an `ON UPDATE` column by itself.
    pub fn update(&self, side: usize, values: Row<'_>, rows: [Row<'_>; 2], condition: &str) -> String {
        let assign = |(index, name, sql): (usize, String, String)| {
            let [target, source] = [TARGET, SOURCE].map(|side| self.checksum(side, rows[side], &[index]));
            format!("{name} = {}", if target == source { &name } else { &sql })
        };
        let assignments: Vec<String> =
            self.literals(side, values).filter(|(index, ..)| !self.key.contains(index)).map(assign).collect();
        format!("UPDATE {} SET {} WHERE {condition}", self.sides[side].name.sql(), assignments.join(", "))
    }

    /// A problem that names the table and the key of a row of `side`.
    pub fn problem(&self, side: usize, row: Row<'_>, violation: Violation) -> Problem {
        let Side { name, columns, .. } = &self.sides[side];
        let mut problem = violation.at(Position::default(), name.to_string());
        name_row(&mut problem, self.key.iter().map(|&index| (columns[index].column.name.as_str(), row.get(index))));
        problem
    }
}
