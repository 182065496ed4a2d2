//! Runs the queries and inserts that resolve lookups against the database.

use super::counts::MergeResult;
use super::job::Job;
use super::journal::Journal;
use crate::error::Result;
use crate::rows::{InputPage, InputRow, LookupSource, Reader};
use crate::shape::plan::Lookup;
use crate::sql::db::Db;
use crate::sql::{Ident, Sql};
use crate::store::key_search::has_any_key;
use crate::store::placeholders;
use crate::table::StoredColumn;
use crate::value::{ColumnType, Row, Rows};

struct LookupTables<'a> {
    db: &'a mut Db,
    journal: &'a Journal,
}

impl Job<'_> {
    /// Resolves a reader's lookups for the rows of a page that `is_needed`.
    pub fn look_up(
        &self,
        db: &mut Db,
        reader: &mut Reader<'_>,
        page: &InputPage,
        is_needed: impl Fn(&InputRow<'_>) -> bool,
    ) -> Result<()> {
        let mut tables = LookupTables { db, journal: self.journal };
        let source: &mut dyn LookupSource = &mut tables;
        let source = self.purpose.resolves_lookups().then_some(source);
        reader.look_up(source, self.provenance(), &mut self.caster(), page, is_needed)
    }
}

impl MergeResult {
    /// Counts the rows that a reader's lookups have inserted.
    pub(super) fn count_lookup_rows(&mut self, reader: &Reader<'_>) {
        for (table, load_id, rows) in reader.inserted_by_lookups() {
            self.counts(table).inserted += rows;
            self.counts_of_load(load_id, table).inserted += rows;
        }
    }
}

impl LookupTables<'_> {
    fn literals(&self, keys: &[Row<'_>]) -> Vec<Vec<Sql>> {
        keys.iter().map(|key| (0..key.width()).map(|index| self.db.literal(key.get(index))).collect()).collect()
    }
}

impl LookupSource for LookupTables<'_> {
    fn search(&mut self, lookup: &Lookup, keys: &[Row<'_>], on_rows: &mut dyn FnMut(Rows) -> Result<()>) -> Result<()> {
        let engine = self.db.engine;
        let mut columns: Vec<&StoredColumn> = lookup.keys.iter().map(|(column, _)| &column.stored).collect();
        let condition = has_any_key(engine, &columns, &self.literals(keys));
        columns.push(&lookup.value);
        columns.extend(lookup.as_of.iter().flat_map(|as_of| &as_of.bounds));
        let outputs = Sql::list(columns.iter().map(|column| engine.read(&Sql::of(Ident(&column.name)), column)));
        let types: Vec<ColumnType> = columns.iter().map(|column| column.column_type).collect();
        self.db.query(
            &sql!("SELECT {outputs} FROM {} WHERE {condition}", lookup.table, outputs, condition),
            &types,
            on_rows,
        )
    }

    fn insert(&mut self, lookup: &Lookup, keys: &[Row<'_>], load_ids: &[i64]) -> Result<()> {
        let literals = self.literals(keys);
        placeholders::insert(self.db, lookup, &literals, load_ids)?;
        let rows: Vec<(i64, &[Sql])> = load_ids.iter().copied().zip(literals.iter().map(Vec::as_slice)).collect();
        self.journal.note_lookup_rows(self.db, lookup, &rows)
    }
}
