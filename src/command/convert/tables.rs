//! The tables that a conversion writes, and each feed's way to their rows.

use super::outline::{FeedOutline, Outline};
use super::reports::rejects_schema;
use crate::columnar::{Column, TableSchema, check_table_name};
use crate::command::{Reading, schema};
use crate::error::Result;
use crate::shape::layout::Tally;
use crate::shape::plan::{self, Database, Existing, FoldPlan, Mode, Plan, TablePlan};
use crate::shape::table::TableName;
use crate::store::ledger::Catalog;
use crate::value::ColumnType;

pub struct Tables {
    /// Those of each feed in turn, and last `_rejects`.
    pub schemas: Vec<TableSchema>,
    pub feeds: Vec<FeedTables>,
    pub now: i64,
}

pub struct FeedTables {
    pub catalog: Catalog,
    pub shaping: Shaping,
    /// The index of its first schema.
    pub first: usize,
}

pub enum Shaping {
    Folded(FoldPlan),
    Mapped(Plan),
}

/// A plan is checked as it would be for its first load.
struct EmptyDatabase;

impl Database for EmptyDatabase {
    fn table(&mut self, _: &TableName) -> Result<Existing> {
        Ok(Existing::Absent(Vec::new()))
    }
}

impl Tables {
    pub fn new(reading: &Reading, outline: Outline) -> Result<Self> {
        let (settings, mut schemas, mut feeds) = (&reading.settings, Vec::new(), Vec::new());
        for FeedOutline { mut catalog, has_spare_columns } in outline.feeds {
            let (first, layout) = (schemas.len(), &mut catalog.layout);
            let shaping = if settings.has_tables() {
                let plan = plan::written_plan(layout, settings, &mut EmptyDatabase, false)?;
                schemas.extend(plan.tables.iter().map(written_schema));
                Shaping::Mapped(plan)
            } else {
                let tally = if has_spare_columns { Tally::filling_all(layout) } else { Tally::default() };
                let tables = schema::default_tables(layout, settings, &tally);
                schemas.extend(tables.iter().map(|(_, described)| default_schema(described)));
                Shaping::Folded(FoldPlan::new(layout, tables.iter().map(|(table, _)| table)))
            };
            feeds.push(FeedTables { catalog, shaping, first });
        }
        schemas.iter().try_for_each(|schema| check_table_name(&schema.name))?;
        schemas.push(rejects_schema());
        Ok(Self { schemas, feeds, now: outline.now })
    }

    /// Of the paths in the feed file that no input has.
    pub fn warn(&self, reading: &Reading) {
        for feed in self.feeds.iter().filter(|feed| !feed.catalog.layout.roots.is_empty()) {
            if let Shaping::Mapped(plan) = &feed.shaping {
                plan.unmatched.iter().for_each(|warning| tracing::warn!("{warning}"));
            }
            if let Some(doubt) = reading.doubt_about_record(&reading.model_for(&feed.catalog.shapes)) {
                tracing::warn!("{doubt}");
            }
        }
    }

    pub fn dimensions(&self) -> impl Iterator<Item = String> {
        let plans = self
            .feeds
            .iter()
            .filter_map(|feed| if let Shaping::Mapped(plan) = &feed.shaping { Some(plan) } else { None });
        let tables = plans.flat_map(|plan| &plan.tables);
        tables.filter(|table| matches!(table.mode, Mode::Dimension)).map(|table| table.name.to_string())
    }
}

fn default_schema(table: &schema::Described) -> TableSchema {
    let column = |(name, column_type): &(String, ColumnType)| Column {
        name: name.clone(),
        column_type: *column_type,
        path: table.origins.get(name).cloned(),
    };
    TableSchema::new(&table.spec.name.to_string(), table.spec.columns.iter().map(column))
}

/// `mapped` fills its rows in this order.
fn written_schema(table: &TablePlan) -> TableSchema {
    let is_child = table.parent().is_some();
    let system = [
        ("_id", ColumnType::BigInt, true),
        ("_parent_id", ColumnType::BigInt, is_child),
        ("_load_id", ColumnType::BigInt, true),
        ("_pos", ColumnType::Integer, is_child),
        ("_hash", ColumnType::Checksum, true),
    ];
    let system = system.into_iter().filter(|&(.., applies)| applies);
    let system = system.map(|(name, column_type, _)| Column { name: name.to_owned(), column_type, path: None });
    let own = table.columns.iter().enumerate().map(|(index, column)| Column {
        name: column.name().to_owned(),
        column_type: column.stored.column_type,
        path: table.paths_of(index),
    });
    TableSchema::new(&table.name.to_string(), system.chain(own))
}
