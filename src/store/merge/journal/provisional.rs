//! Finds the columns whose values would differ from one dry run to the next: the load's id and time, and the ids from a
//! database sequence, which a rollback does not reset.

use crate::shape::feed::Meta;
use crate::shape::plan::{ColumnSource, Lookup, PerTable, TableId};
use crate::sql::engine::Engine;
use crate::sql::{Ident, Sql};
use crate::store::journal::entry::{LookupEntry, ProvisionalColumn, TableEntry};
use crate::store::journal::shadow::CopyKind;
use crate::store::ledger::loads::NEXT_LOAD_ID;
use crate::store::merge::job::Job;
use crate::table::StoredColumn;

pub(super) fn note(job: &Job<'_>, tables: &mut PerTable<TableEntry>, lookups: &[LookupEntry]) {
    for target in job.targets {
        let finder = ProvisionalFinder { job, engine: target.engine, tables, lookups };
        let mut found = Vec::new();
        for (id, column) in target.columns.iter_enumerated() {
            let sources = target.plan.inputs.iter().map(|input| &input.sources[id]);
            found.extend(sources.flat_map(|source| finder.of_source(&column.name, source)));
        }
        if let Some((parent, link)) = target.plan.parent().zip(target.link.as_ref()) {
            found.extend(finder.of_reference(&link.name, parent));
        }
        let new_ids = target.id.as_ref().and_then(|id| Some((finder.generated(target.index, id)?, id)));
        tables[target.index].provisional = found;
        for facts in tables[target.index].versions.iter_mut().flat_map(|versions| &mut versions.facts) {
            facts.provisional.extend(new_ids.clone().map(|(query, id)| provisional(&facts.column, query, id)));
        }
    }
}

struct ProvisionalFinder<'a> {
    job: &'a Job<'a>,
    engine: &'static dyn Engine,
    tables: &'a PerTable<TableEntry>,
    lookups: &'a [LookupEntry],
}

impl ProvisionalFinder<'_> {
    fn of_source(&self, column: &str, source: &ColumnSource) -> Vec<ProvisionalColumn> {
        match source {
            ColumnSource::Meta(Meta::LoadId | Meta::LoadedAt) => {
                vec![ProvisionalColumn { column: column.to_owned(), values: None }]
            }
            ColumnSource::Reference(link, _) => self.of_reference(column, link.table).into_iter().collect(),
            ColumnSource::Lookup(lookup) => {
                let table = self.job.plan.tables.position(|table| table.name == lookup.table);
                let written = table.and_then(|table| self.generated(table, &lookup.value));
                let queries = written.into_iter().chain(self.added_by_lookups(lookup));
                queries.map(|query| provisional(column, query, &lookup.value)).collect()
            }
            _ => Vec::new(),
        }
    }

    fn of_reference(&self, column: &str, table: TableId) -> Option<ProvisionalColumn> {
        let id = self.job.targets[table].id.as_ref()?;
        Some(provisional(column, self.generated(table, id)?, id))
    }

    /// A query for the values that the database has generated for a column in the new rows of a user table.
    fn generated(&self, table: TableId, column: &StoredColumn) -> Option<Sql> {
        let table = &self.tables[table];
        if table.is_managed() || table.columns.contains(&column.name) {
            return None;
        }
        let shadow = Ident(table.shadows.first()?);
        Some(sql!(
            "SELECT j.{} AS _new FROM {shadow} AS j WHERE {}",
            Ident(&column.name),
            is_new(CopyKind::Inserted),
            shadow
        ))
    }

    /// Queries for the values that a lookup finds in the rows which lookups have added.
    fn added_by_lookups(&self, lookup: &Lookup) -> Vec<Sql> {
        let value = &lookup.value;
        let query = |entry: &LookupEntry| {
            let lookups = self.job.plan.tables.iter().flat_map(|table| table.lookups());
            let keys = lookups.filter(|other| other.table == lookup.table).flat_map(|other| &other.keys);
            let columns = keys.map(|(column, _)| &column.stored).filter(|column| entry.keys.contains(&column.name));
            let has_keys = Sql::all(columns.map(|column| {
                let name = Ident(&column.name);
                self.engine.equals_exactly(&sql!("m.{name}", name), &sql!("j.{name}", name), column)
            }));
            sql!(
                "SELECT {value} AS _new FROM {shadow} AS j JOIN {table} AS m ON {has_keys} WHERE {is_new}",
                value = self.engine.read(&sql!("m.{}", Ident(&value.name)), value),
                shadow = Ident(&entry.shadow),
                table = lookup.table,
                has_keys,
                is_new = is_new(CopyKind::LookedUp)
            )
        };
        let of_table = self.lookups.iter().filter(|entry| entry.table == lookup.table.to_string());
        of_table.filter(|entry| !entry.keys.contains(&value.name)).map(query).collect()
    }
}

fn is_new(kind: CopyKind) -> Sql {
    sql!("j._undo_load >= ({NEXT_LOAD_ID}) AND j._undo_kind = {kind}", NEXT_LOAD_ID, kind)
}

fn provisional(column: &str, query: Sql, value: &StoredColumn) -> ProvisionalColumn {
    ProvisionalColumn { column: column.to_owned(), values: Some((query.to_string(), value.column_type)) }
}
