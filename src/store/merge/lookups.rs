//! The queries and inserts of lookups.

use super::counts::Merged;
use super::job::Job;
use super::journal::Journal;
use crate::error::Result;
use crate::rows::{InputRow, LookupSource, Page, Reader};
use crate::shape::plan::Lookup;
use crate::shape::table::StoredColumn;
use crate::sql::db::Db;
use crate::sql::engine::Engine;
use crate::sql::quote;
use crate::value::{ColumnType, Row, Rows};

struct StoredTables<'a> {
    db: &'a mut Db,
    journal: &'a Journal,
}

impl Job<'_> {
    /// Answers a reader's lookups for the rows of a page that `is_needed`.
    pub fn look_up(
        &self,
        db: &mut Db,
        reader: &mut Reader<'_>,
        page: &Page,
        is_needed: impl Fn(&InputRow<'_>) -> bool,
    ) -> Result<()> {
        let mut tables = StoredTables { db, journal: self.journal };
        let source: &mut dyn LookupSource = &mut tables;
        let source = self.purpose.resolves_lookups().then_some(source);
        reader.look_up(source, self.provenance(), &mut self.caster(), page, is_needed)
    }
}

impl Merged {
    /// Counts the rows that a reader's lookups have inserted.
    pub(super) fn count_lookup_rows(&mut self, reader: &Reader<'_>) {
        for (table, load_id, rows) in reader.inserted_by_lookups() {
            self.counts(table).inserted += rows;
            self.counts_of_load(load_id, table).inserted += rows;
        }
    }
}

impl StoredTables<'_> {
    fn literals(&self, keys: &[Row<'_>]) -> Vec<Vec<String>> {
        keys.iter().map(|key| (0..key.width()).map(|index| self.db.literal(key.get(index))).collect()).collect()
    }
}

impl LookupSource for StoredTables<'_> {
    fn search(&mut self, lookup: &Lookup, keys: &[Row<'_>], each: &mut dyn FnMut(Rows) -> Result<()>) -> Result<()> {
        let engine = self.db.engine;
        let mut columns: Vec<&StoredColumn> = lookup.keys.iter().map(|(column, _)| &column.stored).collect();
        let condition = is_among(engine, &columns, &self.literals(keys));
        columns.push(&lookup.value);
        let outputs: Vec<String> = columns.iter().map(|column| engine.read(&quote(&column.name), column)).collect();
        let types: Vec<ColumnType> = columns.iter().map(|column| column.column_type).collect();
        let sql = format!("SELECT {} FROM {} WHERE {condition}", outputs.join(", "), lookup.table.sql());
        self.db.query(&sql, &types, each)
    }

    fn insert(&mut self, lookup: &Lookup, keys: &[Row<'_>], load_ids: &[i64]) -> Result<()> {
        let literals = self.literals(keys);
        let names: Vec<String> = lookup.keys.iter().map(|(column, _)| quote(column.name())).collect();
        let tuples: Vec<String> = literals.iter().map(|key| format!("({})", key.join(", "))).collect();
        let table = lookup.table.sql();
        self.db.execute(&format!("INSERT INTO {table} ({}) VALUES {}", names.join(", "), tuples.join(", ")))?;
        let rows: Vec<(i64, &[String])> = load_ids.iter().copied().zip(literals.iter().map(Vec::as_slice)).collect();
        self.journal.note_lookup_rows(self.db, lookup, &rows)
    }
}

/// That a row has one of the keys, by the columns' own collations and so by their indexes.
fn is_among(engine: &dyn Engine, columns: &[&StoredColumn], keys: &[Vec<String>]) -> String {
    let stored = |column: &&StoredColumn| {
        let name = quote(&column.name);
        if column.is_foreign { engine.read(&name, column) } else { name }
    };
    let sought = |(literal, column): (&String, &&StoredColumn)| {
        if column.is_foreign { literal.clone() } else { engine.collated(literal, column) }
    };
    let names: Vec<String> = columns.iter().map(stored).collect();
    let tuples: Vec<Vec<String>> =
        keys.iter().map(|literals| literals.iter().zip(columns).map(sought).collect()).collect();
    match names.as_slice() {
        [name] => format!("{name} IN ({})", tuples.concat().join(", ")),
        _ => engine.is_among_tuples(&names, &tuples),
    }
}
