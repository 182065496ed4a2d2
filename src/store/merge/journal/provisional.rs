//! Finds the columns whose values would differ from one dry run to the next: the facts of the load, and the ids that
//! a database counts on through a rollback.

use crate::shape::feed::Meta;
use crate::shape::plan::{Lookup, Source};
use crate::shape::table::StoredColumn;
use crate::sql::quote;
use crate::store::journal::entry::{LookupEntry, Provisional, TableEntry};
use crate::store::journal::shadow::Kind;
use crate::store::ledger::loads::FIRST_UNDRAWN_ID;
use crate::store::merge::job::Job;

pub(super) fn note(job: &Job<'_>, tables: &mut [TableEntry], lookups: &[LookupEntry]) {
    for target in job.targets {
        let finder = Finder { job, tables, lookups };
        let mut found = Vec::new();
        for (index, column) in target.columns.iter().enumerate() {
            let sources = target.plan.inputs.iter().map(|input| &input.sources[index]);
            found.extend(sources.flat_map(|source| finder.of_source(&column.name, source)));
        }
        if let Some((parent, link)) = target.plan.parent().zip(target.link.as_ref()) {
            found.extend(finder.of_pointer(&link.name, parent));
        }
        tables[target.index].provisional = found;
    }
}

struct Finder<'a> {
    job: &'a Job<'a>,
    tables: &'a [TableEntry],
    lookups: &'a [LookupEntry],
}

impl Finder<'_> {
    fn of_source(&self, column: &str, source: &Source) -> Vec<Provisional> {
        match source {
            Source::Meta(Meta::LoadId | Meta::LoadedAt) => {
                vec![Provisional { column: column.to_owned(), values: None }]
            }
            Source::Reference(link, _) => self.of_pointer(column, link.table).into_iter().collect(),
            Source::Lookup(lookup) => {
                let table = self.job.plan.tables.iter().position(|table| table.name == lookup.table);
                let written = table.and_then(|table| self.generated(table, &lookup.value));
                let queries = written.into_iter().chain(self.added_by_lookups(lookup));
                queries.map(|query| provisional(column, query, &lookup.value)).collect()
            }
            _ => Vec::new(),
        }
    }

    fn of_pointer(&self, column: &str, table: usize) -> Option<Provisional> {
        let id = self.job.targets[table].id.as_ref()?;
        Some(provisional(column, self.generated(table, id)?, id))
    }

    /// A query for the values that the database has given a column in the new rows of a user's table.
    fn generated(&self, table: usize, column: &StoredColumn) -> Option<String> {
        let table = &self.tables[table];
        let shadow = table.shadows.first().filter(|_| !table.is_ours() && !table.columns.contains(&column.name))?;
        Some(format!("SELECT j.{} AS _new FROM {shadow} AS j WHERE {}", quote(&column.name), is_new(Kind::Inserted)))
    }

    /// Queries for the values that a lookup finds in the rows which lookups have added.
    fn added_by_lookups(&self, lookup: &Lookup) -> Vec<String> {
        let (engine, value) = (self.job.targets[0].engine, &lookup.value);
        let adds_value = |own: &&LookupEntry| own.table == lookup.table.to_string() && !own.keys.contains(&value.name);
        let query = |own: &LookupEntry| {
            let all = self.job.plan.tables.iter().flat_map(|table| table.lookups());
            let columns = all.filter(|other| other.table == lookup.table).flat_map(|other| &other.keys);
            let has_keys =
                columns.filter(|(column, _)| own.keys.iter().any(|key| key == column.name())).map(|(column, _)| {
                    let name = quote(column.name());
                    engine.equals_exactly(&format!("m.{name}"), &format!("j.{name}"), &column.stored)
                });
            format!(
                "SELECT {} AS _new FROM {} AS j JOIN {} AS m ON {} WHERE {}",
                engine.read(&format!("m.{}", quote(&value.name)), value),
                own.shadow,
                lookup.table.sql(),
                has_keys.collect::<Vec<String>>().join(" AND "),
                is_new(Kind::LookedUp)
            )
        };
        self.lookups.iter().filter(adds_value).map(query).collect()
    }
}

fn is_new(kind: Kind) -> String {
    format!("j._undo_load >= ({FIRST_UNDRAWN_ID}) AND j._undo_kind = {kind}")
}

fn provisional(column: &str, query: String, value: &StoredColumn) -> Provisional {
    Provisional { column: column.to_owned(), values: Some((query, value.column_type)) }
}
